//! Follows a package's scripts to the calls of its test runner. `npm test` itself often chains lint and audits.

use serde_json::Value;

use super::tool::Tool;
use crate::ecosystem::Names;
use crate::ecosystem::manifest::entries;
use crate::ecosystem::syntax::DEPTH_LIMIT;
use crate::ecosystem::tasks::{assignment, variable};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::text::{contains_any, has_any_word, starts_with_any, words};

/// Options whose value is a path that is no test.
const TAKE_A_PATH: &[&str] = &[
    "-r",
    "--require",
    "-c",
    "--config",
    "--import",
    "--loader",
    "--file",
    "--root",
    "--dir",
    "--rootDir",
    "--setupFiles",
    "--env-file",
    "--project",
    "--preload",
    "--ignore",
    "--exclude",
    "--testPathIgnorePatterns",
    "--setupFilesAfterEnv",
    "--opts",
];
/// Coverage, watching, reporting, picking tests and updating snapshots are the tool's to decide.
const LEFT_OUT_WITH_A_VALUE: Names = Names(&[
    "-R",
    "-O",
    "-t",
    "-g",
    "-f",
    "--reporter*",
    "--test-reporter*",
    "--grep",
    "--fgrep",
    "--outputFile*",
    "--testNamePattern",
    "--test-name-pattern",
    "--testPathPattern*",
    "--shard",
    "--coverageDirectory",
    "--coverageReporters",
    "--coverageThreshold",
    "--coverageProvider",
    "--collectCoverageFrom",
    "--spec",
]);
const LEFT_OUT_SWITCHES: Names = Names(&[
    "-w",
    "-u",
    "-b",
    "--bail",
    "--watch*",
    "--cov*",
    "--*-cov*",
    "--collectCoverage",
    "--update*",
    "--invert",
    "--ui",
    "--json",
    "--verbose",
    "--silent",
    "--run",
    "--test",
    "--100",
    "--exit",
    "--forceExit",
    "--tap",
    "--onlyChanged",
    "--changed",
    "--parallel",
    "--forbid-pending",
]);
/// Programs that start a runner and are part of its call. Others, such as coverage tools, only wrap it.
const LAUNCHERS: &[&str] =
    &["node", "tsx", "ts-node", "dotenv", "env-cmd", "react-scripts", "craco", "tsdx", "bun", "deno"];
const TEST_PATHS: Names = Names(&[
    "test", "tests", "spec", "specs", "src", "lib", "run", "*/*", "*.*js", "*.*ts", "*.jsx", "*.tsx",
]);
const BUILD_WORDS: &[&str] = &["build", "compile", "bundle", "generate", "codegen", "transpile", "dist"];
const OTHER_BUILDS: Names = Names(&["*doc*", "*watch*", "*site*", "*bench*", "*example*", "*type", "*types"]);
const COMPILERS: &[&str] =
    &["tsc", "tsup", "rollup", "esbuild", "babel", "webpack", "tshy", "unbuild", "cp", "swc"];
/// Programs that run one of a package's scripts, and those that run several.
const MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun", "node"];
const SCRIPT_RUNNERS: &[&str] = &["run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub tool: Tool,
    pub variables: Vec<(String, String)>,
    /// The words that start the runner, where the script does more than name it.
    pub launcher: Vec<String>,
    pub options: Vec<String>,
    /// The files, folders or globs that it is limited to.
    pub paths: Vec<String>,
}

impl Call {
    pub fn plain(tool: Tool) -> Self {
        Self { tool, variables: Vec::new(), launcher: Vec::new(), options: Vec::new(), paths: Vec::new() }
    }

    /// Whether its paths take in `file`, which is given from the package.
    pub fn names(&self, file: &str) -> bool {
        let takes = |path: &String| {
            // Globs know `{a,b}`, but not the shell's `@(a|b)`.
            let glob = if contains_any(path, &["@(", "+("]) {
                path.replace("@(", "{").replace("+(", "{").replace('|', ",").replace(')', "}")
            } else {
                path.clone()
            };
            let is_a_fragment = matches!(self.tool, Tool::Jest | Tool::Vitest)
                && file.contains(path.trim_start_matches("./"));
            let glob = glob.trim_start_matches("./");
            let could_match = file.starts_with(glob.split(['*', '?', '{', '[']).next().unwrap_or_default());
            is_a_fragment
                || could_match
                    && Globs::new([format!("/{glob}")])
                        .is_ok_and(|globs| globs.matches(&RepoPath::from(file)))
        };
        self.paths.iter().any(takes)
    }

    fn parse(words: &[String], variables: Vec<(String, String)>) -> Option<Self> {
        let (tool, at) = (0..words.len()).find_map(|at| Some((Tool::called_by(&words[..=at])?, at)))?;
        let start = words[..=at].iter().position(|word| LAUNCHERS.contains(&word.as_str()));
        let start = start.or(words[at].contains('/').then_some(at)).unwrap_or(at + 1);
        let mut call = Self { variables, launcher: words[start..=at].to_vec(), ..Self::plain(tool) };
        call.launcher.retain(|word| {
            !starts_with_any(word, &["--experimental-test-coverage", "--test-reporter", "--watch"])
        });
        let mut rest = words[at + 1..].iter().filter(|word| !word.contains('$') && *word != "--").peekable();
        while let Some(word) = rest.next() {
            let is_a_subcommand = tool == Tool::Vitest && ["run", "watch", "dev"].contains(&word.as_str());
            if word.starts_with('-') {
                call.add_option(word, rest.next_if(|next| is_the_value_of(word, next)));
            } else if !is_a_subcommand {
                call.paths.push(word.clone());
            }
        }
        Some(call)
    }

    fn add_option(&mut self, word: &str, value: Option<&String>) {
        let option = word.split('=').next().unwrap_or_default();
        let is_kept = match (self.tool, option) {
            // These are its time limit and its interface.
            (Tool::Mocha, "-t" | "-u" | "--ui") => true,
            // It inverts a filter, which is left out.
            (Tool::Mocha, "-i") => false,
            _ => !LEFT_OUT_WITH_A_VALUE.has(option) && !LEFT_OUT_SWITCHES.has(option),
        };
        if is_kept {
            self.options.push(word.to_owned());
            self.options.extend(value.cloned());
        } else if option == "--spec" {
            self.paths.extend(value.cloned());
        }
    }
}

/// Whether the word after `option` is its value, and not a test to run.
fn is_the_value_of(option: &str, next: &str) -> bool {
    let could_be_a_test = next.contains('*') || TEST_PATHS.has(next);
    let takes_any = TAKE_A_PATH.contains(&option) || LEFT_OUT_WITH_A_VALUE.has(option);
    !option.contains('=') && !next.starts_with('-') && (takes_any || !could_be_a_test)
}

/// What running one script comes to.
#[derive(Default)]
pub struct Script {
    pub calls: Vec<Call>,
    /// The scripts that build, and that run before the first call.
    pub builds: Vec<String>,
}

pub fn is_a_build(name: &str) -> bool {
    words(name).next().is_some_and(|first| BUILD_WORDS.contains(&first)) && !OTHER_BUILDS.has(name)
}

impl Script {
    pub fn of(name: &str, manifest: &Value) -> Self {
        let mut script = Self::default();
        script.follow(name, &[], &[], manifest, 0);
        script
    }

    fn follow(
        &mut self,
        name: &str,
        inherited: &[(String, String)],
        arguments: &[String],
        manifest: &Value,
        depth: usize,
    ) {
        let Some(text) = manifest["scripts"][name].as_str().filter(|_| depth < DEPTH_LIMIT / 4) else {
            return;
        };
        if depth > 0 && is_a_build(name) {
            return self.builds.extend(self.calls.is_empty().then(|| name.to_owned()));
        }
        let before = format!("pre{name}");
        let known = self.builds.len();
        self.follow(&before, inherited, &[], manifest, depth + 1);
        let compiles = |text: &str| has_any_word(text, COMPILERS) && !text.contains("noEmit");
        if self.builds.len() == known && manifest["scripts"][&before].as_str().is_some_and(compiles) {
            self.builds.push(before);
        }
        let words = shlex::split(&text.replace(';', " ; ")).unwrap_or_default();
        let commands: Vec<_> =
            words.split(|word| ["&&", "||", ";", "|", "&"].contains(&word.as_str())).collect();
        for (number, command) in commands.iter().enumerate() {
            let is_a_prefix = |word: &&String| {
                assignment(word).is_some() || ["cross-env", "env", "npx", "exec"].contains(&word.as_str())
            };
            let (prefix, words) = command.split_at(command.iter().take_while(is_a_prefix).count());
            let own = prefix
                .iter()
                .filter_map(|word| word.split_once('=').and_then(|(name, value)| variable(name, value)));
            let variables: Vec<_> = inherited.iter().cloned().chain(own).collect();
            let passed_on = arguments.iter().filter(|_| number + 1 == commands.len());
            let words: Vec<_> = words.iter().chain(passed_on).cloned().collect();
            let names = scripts_run_by(&words, manifest);
            for (name, arguments) in &names {
                self.follow(name, &variables, arguments, manifest, depth + 1);
            }
            self.calls.extend(names.is_empty().then(|| Call::parse(&words, variables)).flatten());
        }
    }
}

/// The scripts that `pattern` stands for, in a call of a program that runs several.
fn scripts_matching(pattern: &str, manifest: &Value) -> Vec<String> {
    // `concurrently` has the package manager in front, as in `npm:lint`.
    let pattern = pattern
        .split_once(':')
        .filter(|(first, _)| MANAGERS.contains(first))
        .map_or(pattern, |(_, rest)| rest);
    let names = entries(&manifest["scripts"]).map(|(name, _)| name.clone());
    // Compiling a glob takes far longer than matching it, and most have no wildcard.
    if !pattern.contains(['*', '{']) {
        return names.filter(|name| name == pattern).collect();
    }
    let glob = globset::GlobBuilder::new(&pattern.replace(':', "/")).literal_separator(true).build();
    let matcher = glob.ok().map(|glob| glob.compile_matcher());
    names.filter(|name| matcher.as_ref().is_some_and(|it| it.is_match(name.replace(':', "/")))).collect()
}

/// The package's own scripts that a command runs, each with its arguments.
pub fn scripts_run_by<'w>(words: &'w [String], manifest: &Value) -> Vec<(String, &'w [String])> {
    let runs_scripts = |word: &String| MANAGERS.iter().chain(SCRIPT_RUNNERS).any(|program| program == word);
    let Some(at) = words.iter().position(runs_scripts) else { return Vec::new() };
    let (program, rest) = (words[at].as_str(), &words[at + 1..]);
    if SCRIPT_RUNNERS.contains(&program) {
        let patterns = rest.iter().filter(|word| !word.starts_with('-'));
        return patterns
            .flat_map(|it| scripts_matching(it, manifest))
            .map(|name| (name, &rest[..0]))
            .collect();
    }
    let says_run = rest.first().is_some_and(|word| word.trim_start_matches('-').starts_with("run"));
    // `node test` and `bun test` run no script.
    let may_run_one = says_run || !["node", "bun"].contains(&program);
    let name = rest
        .iter()
        .position(|word| !word.starts_with('-') && !["run", "run-script"].contains(&word.as_str()));
    let name = name.filter(|&name| may_run_one && manifest["scripts"].get(&rest[name]).is_some());
    Vec::from_iter(name.map(|name| (rest[name].clone(), &rest[name + 1..])))
}

/// The scripts that are named like tests, the plainest first.
fn test_scripts(manifest: &Value) -> Vec<&String> {
    let names = entries(&manifest["scripts"]).map(|(name, _)| name);
    let mut names: Vec<_> =
        names.filter(|name| contains_any(name, &["test", "unit", "spec", "jest", "mocha"])).collect();
    let special = ["watch", "cov", "e2e", "browser", "update", "debug", "bench", "build", "prod"];
    names.sort_by_key(|name| (contains_any(name, &special), !name.contains("unit"), name.len()));
    names
}

/// The calls of `tool` that the project would run `file` with: those under `test`, else the best of another script.
pub fn calls_for(tool: Option<Tool>, file: &str, manifest: &Value) -> Vec<Call> {
    let of = |name: &str| {
        Script::of(name, manifest).calls.into_iter().filter(|call| tool.is_none_or(|tool| call.tool == tool))
    };
    let takes_it = |call: &Call| call.paths.is_empty() || call.names(file);
    let usual: Vec<_> = of("test").filter(takes_it).take(8).collect();
    let others: Vec<_> = test_scripts(manifest).into_iter().flat_map(|name| of(name)).collect();
    let named = others.iter().find(|call| call.names(file));
    // A script that names the file knows it better than one that finds tests by itself. For these two, a path only filters.
    let finds_all_tests = matches!(tool, Some(Tool::Jest | Tool::Vitest));
    let another_knows_it_better =
        named.is_some() && !finds_all_tests && !usual.iter().any(|call| call.names(file));
    if !usual.is_empty() && !another_knows_it_better {
        return usual;
    }
    Vec::from_iter(named.or(others.iter().find(|call| takes_it(call))).or(others.first()).cloned())
}
