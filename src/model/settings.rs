//! The policy and config files, and errors that point into them.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::globs::Globs;
use super::path::RepoPath;
use super::spec::{MAX_TIMEOUT_MS, Pattern, PatternKind};
use super::text::{decode, head, nearest, regex};
use crate::error::{Error, Result};

pub const EVIDENCE_FOLDER: &str = ".regression-proof";
pub const CONFIG_FILE: &str = ".regression-proof/config.json";
pub const POLICY_FILE: &str = ".regression-proof-policy.json";
/// In a command that has `for`, it stands for the changed files that match.
pub const FILES_MARK: &str = "{files}";
pub const SETTINGS_LIMIT: usize = 1 << 20;

/// How much of a command's output is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutputCapture {
    /// The failing assertion, or else the last lines.
    #[default]
    Tail,
    /// Nothing but test names.
    None,
    /// Also the whole output, in `.regression-proof/logs`.
    Full,
}

/// One checkout's settings, in `.regression-proof/config.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// The branch that the change is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The time limit of one run, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_TIMEOUT_MS))]
    pub timeout_ms: Option<u64>,
    #[serde(default)]
    pub output_capture: OutputCapture,
    /// The size that the cache stays under, in megabytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_limit_mb: Option<u64>,
}

impl Config {
    pub fn cache_limit_mb(&self) -> u64 {
        self.cache_limit_mb.unwrap_or(10_000)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let source = Source::new(CONFIG_FILE, bytes)?;
        let config: Self = source.parse()?;
        if config.timeout_ms.is_some_and(|ms| !(1..=MAX_TIMEOUT_MS).contains(&ms)) {
            let error = Error::usage(format!("timeoutMs must be from 1 to {MAX_TIMEOUT_MS}"));
            return Err(source.blame(error, "timeoutMs"));
        }
        Ok(config)
    }
}

/// A project's approved commands, in `.regression-proof-policy.json`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Policy {
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    #[schemars(range(min = 1, max = 1))]
    version: u32,
    /// The commands, by the id that `--command-id` takes.
    #[serde(default, deserialize_with = "without_repeated_ids")]
    commands: BTreeMap<String, PolicyCommand>,
    /// Globs of files that count as tests.
    #[serde(default)]
    pub tests: Vec<String>,
    /// Globs of files that count as the fix.
    #[serde(default)]
    pub fix: Vec<String>,
    /// Globs of ignored files to copy into the scratch copy.
    #[serde(default)]
    pub borrow: Vec<String>,
    /// As `--install`: each side may download its own dependencies.
    #[serde(default)]
    pub install: bool,
    /// As `--suite`: the project's whole suite runs too.
    #[serde(default)]
    pub suite: bool,
    #[serde(default)]
    pub gate: GatePolicy,
    #[serde(skip)]
    source: Option<Source>,
}

/// When `prove --gate` holds a change up.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GatePolicy {
    /// Apply it to every change, whether or not it claims to be a fix.
    pub always: bool,
    /// The labels that mark a fix. By default, those that end in the word bug or bugfix.
    pub labels: Option<Vec<String>>,
    /// A regular expression for the titles of fixes. By default, those that start with a word for fix or bug.
    #[schemars(with = "Option<String>")]
    pub fix_pattern: Option<FixPattern>,
    /// Accept the line `Regression-Proof: skip REASON` in a commit or in the pull request's text.
    pub waivers: bool,
    /// A label that waives the gate, whatever `waivers` is.
    pub waiver_label: Option<String>,
    /// Globs of files that need no proof.
    pub skip_paths: Vec<String>,
    /// The verdicts, reasons and warnings that fail it.
    pub fail_on: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct FixPattern(pub regex::Regex);

impl<'de> Deserialize<'de> for FixPattern {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        if text.is_empty() {
            return Err(D::Error::custom(
                "fixPattern is empty; to ask a proof of every change, set `always`",
            ));
        }
        regex::Regex::new(&text).map(Self).map_err(|cause| {
            // The lines before the last only draw the pattern again.
            let cause = cause.to_string();
            let cause = cause.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
            D::Error::custom(format!("fixPattern is no valid regular expression: {cause}"))
        })
    }
}

impl Default for GatePolicy {
    fn default() -> Self {
        let fail_on = [
            "refuted",
            "no-test",
            "no-fix",
            "test-not-run",
            "fix-not-loaded",
            "fails-on-both",
            "all-skipped",
            "no-tests",
        ];
        Self {
            always: false,
            labels: None,
            fix_pattern: None,
            waiver_label: None,
            waivers: true,
            skip_paths: Vec::new(),
            fail_on: fail_on.map(str::to_owned).to_vec(),
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PolicyCommand {
    /// For readers of the policy.
    pub description: Option<String>,
    /// A line for `sh -c`.
    pub command: String,
    /// Globs of the test files that `prove` runs with this command. `{files}` in it stands for those that changed.
    #[serde(default, rename = "for")]
    pub for_files: Vec<String>,
    /// As `--junit`: a glob of the files that the command writes its results to.
    pub junit: Option<String>,
    /// The folder to run in, from the top level.
    #[serde(default)]
    cwd: String,
    /// Run on each side before the test, in the scratch copy only.
    #[serde(default)]
    pub setup_commands: Vec<String>,
    /// Regular expressions that red's output must match.
    #[serde(default)]
    red_match: Vec<String>,
    /// Regular expressions that red's output must not match.
    #[serde(default)]
    red_not_match: Vec<String>,
    /// Plain text that red's output must contain.
    #[serde(default)]
    red_contains: Vec<String>,
}

impl PolicyCommand {
    pub fn cwd(&self) -> Result<RepoPath> {
        RepoPath::default().resolve(&self.cwd).ok_or_else(|| {
            Error::usage("cwd is outside the repository").help("give a folder relative to the top level")
        })
    }

    pub fn patterns(&self) -> impl Iterator<Item = (PatternKind, &String)> {
        [
            (PatternKind::Match, &self.red_match),
            (PatternKind::NotMatch, &self.red_not_match),
            (PatternKind::Contains, &self.red_contains),
        ]
        .into_iter()
        .flat_map(|(kind, texts)| texts.iter().map(move |text| (kind, text)))
    }
}

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let source = Source::new(POLICY_FILE, bytes)?;
        let policy: Self = source.parse()?;
        if policy.version != 1 {
            let error = Error::usage(format!("version {} is not known", policy.version));
            return Err(source.blame(error.help("write 1, or upgrade git-regression-proof"), "version"));
        }
        for glob in
            policy.tests.iter().chain(&policy.fix).chain(&policy.borrow).chain(&policy.gate.skip_paths)
        {
            Globs::new([glob]).map_err(|error| source.blame(error, glob))?;
        }
        if let Some(label) = policy
            .gate
            .labels
            .iter()
            .flatten()
            .chain(&policy.gate.waiver_label)
            .find(|it| it.trim().is_empty())
        {
            return Err(
                source.blame(Error::usage("a label is empty").help("write its name, or remove it"), label)
            );
        }
        for (id, entry) in &policy.commands {
            if entry.command.trim().is_empty() {
                return Err(source.blame(Error::usage(format!("the command of `{id}` is empty")), id));
            }
            if entry.command.contains(FILES_MARK) && entry.for_files.is_empty() {
                let error = Error::usage(format!("the command of `{id}` has {FILES_MARK}, but no `for`"));
                return Err(source.blame(
                    error.help(r#"say which files it stands for, as in "for": ["test/**/*_test.exs"]"#),
                    &entry.command,
                ));
            }
            for glob in entry.for_files.iter().chain(&entry.junit) {
                Globs::new([glob]).map_err(|error| source.blame(error, glob))?;
            }
            entry.cwd().map_err(|error| source.blame(error, &entry.cwd))?;
            for (kind, text) in entry.patterns() {
                Pattern::new(kind, text).map_err(|error| source.blame(error, text))?;
            }
        }
        Ok(Self { source: Some(source), ..policy })
    }

    /// `known` has the names of all verdicts, reasons and warnings.
    pub fn check_fail_on(&self, known: &[String]) -> Result<()> {
        let Some((unknown, source)) =
            self.gate.fail_on.iter().find(|name| !known.contains(name)).zip(self.source.as_ref())
        else {
            return Ok(());
        };
        let error = Error::usage(format!("`{unknown}` in failOn is no verdict, reason or warning"));
        let nearest = nearest(unknown, known.iter().map(String::as_str)).unwrap_or_default();
        Err(source.blame(error.help(format!("did you mean `{nearest}`?")), unknown))
    }

    /// The commands that have `for`, each with its id.
    pub fn commands_for_files(&self) -> impl Iterator<Item = (&String, &PolicyCommand)> {
        self.commands.iter().filter(|(_, entry)| !entry.for_files.is_empty())
    }

    /// Points `error` at the first string in the file that is `value`.
    pub fn blame(&self, error: Error, value: &str) -> Error {
        match &self.source {
            Some(source) => source.blame(error, value),
            None => error,
        }
    }

    pub fn exists(&self) -> bool {
        self.source.is_some()
    }

    pub fn command(&self, id: &str) -> Result<&PolicyCommand> {
        self.commands.get(id).ok_or_else(|| {
            let entry = format!(r#"{}: {{ "command": "YOUR TEST COMMAND" }}"#, serde_json::Value::from(id));
            let Some(source) = &self.source else {
                return Error::usage(format!("--command-id needs {POLICY_FILE}, and there is none"))
                    .help(format!(r#"create it with: {{ "version": 1, "commands": {{ {entry} }} }}"#));
            };
            let add =
                format!(r#"add this under "commands" (prove reads the base's copy of the file): {entry}"#);
            let error = Error::usage(format!("there is no command `{id}`"));
            match nearest(id, self.commands.keys().map(String::as_str)) {
                Some(known) => {
                    source.blame(error.help(format!("did you mean `{known}`? If not, {add}")), known)
                }
                None => source.blame(error.help(add), "commands"),
            }
        })
    }
}

/// A plain map would silently keep the last of two commands with one id.
fn without_repeated_ids<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<BTreeMap<String, PolicyCommand>, D::Error> {
    struct Commands;
    impl<'de> Visitor<'de> for Commands {
        type Value = BTreeMap<String, PolicyCommand>;

        fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str("an object of commands by id")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut commands = BTreeMap::new();
            while let Some(id) = entries.next_key::<String>()? {
                if commands.contains_key(&id) {
                    return Err(A::Error::custom(format!("the id `{id}` is used twice")));
                }
                commands.insert(id, entries.next_value()?);
            }
            Ok(commands)
        }
    }
    input.deserialize_map(Commands)
}

pub fn too_large(file: &str) -> Error {
    Error::usage(format!("{file} is larger than the limit of 1 MiB"))
}

#[derive(Debug, Clone)]
struct Source {
    file: &'static str,
    text: String,
}

impl Source {
    fn new(file: &'static str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > SETTINGS_LIMIT {
            return Err(too_large(file));
        }
        Ok(Self { file, text: decode(bytes) })
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.text).map_err(|cause| {
            let line_start: usize =
                self.text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
            let read = head(&self.text, line_start + cause.column());
            let message = cause.to_string();
            let message = message.rsplit_once(" at line ").map_or(&*message, |(before, _)| before);
            let Some(unknown) =
                regex!(r"(?s)^unknown (field|variant) `(.*)`, expected (.*)").captures(message)
            else {
                let last = read.char_indices().next_back().map_or(0, |(at, _)| at);
                return Error::usage(message).at(self.file, &self.text, last..read.len());
            };
            let kind = if &unknown[1] == "field" { "key" } else { "value" };
            let known = nearest(&unknown[2], unknown[3].split('`').skip(1).step_by(2)).unwrap_or_default();
            let start = read.rfind(&format!("\"{}\"", &unknown[2])).unwrap_or(read.len());
            Error::usage(format!("unknown {kind} `{}`", &unknown[2]))
                .help(format!("did you mean `{known}`?"))
                .at(self.file, &self.text, start..read.len())
        })
    }

    /// Points `error` at the JSON string `value`.
    fn blame(&self, error: Error, value: &str) -> Error {
        error.at(self.file, &self.text, self.find(value).unwrap_or(0..0))
    }

    fn find(&self, value: &str) -> Option<Range<usize>> {
        regex!(r#""(?:[^"\\]|\\.)*""#)
            .find_iter(&self.text)
            .find(|string| serde_json::from_str::<String>(string.as_str()).is_ok_and(|text| text == value))
            .map(|string| string.range())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_shown_at_their_line() {
        for (entry, message, help) in [
            (r#""command": "x", "redmatch": []"#, "line 2: unknown key `redmatch`", "`redMatch`"),
            (r#""command": "x", "redMatch": ["("]"#, "line 2: invalid pattern", "--red-contains"),
            (r#""command": "x", "cwd": "../up""#, "line 2: cwd is outside", "top level"),
            (r#""command": "x"}, "a": {"command": "y""#, "line 2: the id `a` is used twice", ""),
            (r#""command": "é","#, "line 2: trailing comma", ""),
        ] {
            let text = format!("{{\"version\": 1, \"commands\": {{\"a\":\r\n{{{entry}}}}}}}");
            let error = Policy::parse(text.as_bytes()).unwrap_err();
            assert!(error.message.contains(message), "{}", error.message);
            assert!(error.help.unwrap_or_default().contains(help), "{entry}");
        }
    }

    #[test]
    fn a_misspelt_setting_is_never_a_default() {
        let error = Config::parse(br#"{"outputCapture": "nonee"}"#).unwrap_err();
        assert_eq!(error.help.as_deref(), Some("did you mean `none`?"));
        assert!(Config::parse(br#"{"timeoutMs": 0}"#).is_err());
    }

    #[test]
    fn a_policy_cut_anywhere_is_an_error() {
        let text = r#"{"$schema": "s", "version": 1, "commands": {"é": {"command": "x"}}}"#.as_bytes();
        assert!(Policy::parse(text).is_ok());
        assert!((0..text.len()).all(|end| Policy::parse(&text[..end]).is_err()));
    }
}
