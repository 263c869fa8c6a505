//! How a project's task files and workflows call its test runner: with which variables and options.

use std::collections::HashMap;

use super::Project;
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::Step;
use crate::model::text::{has_word, regex};

const TASK_FILES: &[&str] = &[
    "Makefile",
    "GNUmakefile",
    "justfile",
    "Justfile",
    ".justfile",
    "tox.ini",
    "noxfile.py",
    "Taskfile.yml",
    "pyproject.toml",
    "scripts/test",
    "scripts/test.sh",
    "script/test",
    "test.sh",
    ".gitlab-ci.yml",
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Call {
    pub variables: Vec<(String, String)>,
    /// From the program's name on.
    pub words: Vec<String>,
}

impl Call {
    /// Each of `switches` that it has, and each of `valued` with its value.
    pub fn options(&self, switches: &[&str], valued: &[&str]) -> Vec<String> {
        let (mut kept, mut words) = (Vec::new(), self.words.iter());
        while let Some(word) = words.next() {
            let has_its_value = |option: &&str| {
                word.strip_prefix(option)
                    .is_some_and(|rest| rest.starts_with('=') || option.len() == 2 && !rest.is_empty())
            };
            let value = valued.contains(&word.as_str()).then(|| words.next()).flatten();
            let is_wanted =
                switches.contains(&word.as_str()) || value.is_some() || valued.iter().any(has_its_value);
            if is_wanted && [Some(word), value].iter().flatten().all(|it| is_literal(it)) {
                kept.extend([Some(word), value].into_iter().flatten().cloned());
            }
        }
        kept
    }
}

fn is_literal(text: &str) -> bool {
    !text.contains(['$', '{', '`'])
}

/// `NAME=value`, unless it is about coverage, colour, installing or a service that only CI has.
pub fn variable(name: &str, value: &str) -> Option<(String, String)> {
    let is_beside_the_point = regex!(
        r"^(?:CI|PATH|HOME|SHELL|PIP_|UV_|POETRY_|CARGO_|RUSTFLAGS|RUSTDOCFLAGS|RUSTUP|GOFLAGS|GOPROXY|GO111|GITHUB|TOX|PYTEST_ADDOPTS|PYTHONDONT)|CACHE|COV|COLOR|TOKEN|SECRET|PASSWORD|VERSION|_URL|_HOST|_DSN|UPDATE|BLESS|OVERWRITE"
    );
    let value = value.trim().trim_matches(['"', '\'']);
    (regex!("^[A-Z][A-Z0-9_]*$").is_match(name) && !is_beside_the_point.is_match(name) && is_literal(value))
        .then(|| (name.to_owned(), value.to_owned()))
}

/// The parts of a file whose variables hold together: a workflow's jobs, or tox's sections. The first is shared.
fn sections<'t>(path: &RepoPath, text: &'t str) -> Vec<&'t str> {
    let heading = match path.extension() {
        "yml" | "yaml" => {
            regex!(r"(?m)^  [\w-]+:\s*\n    (?:name|runs-on|strategy|needs|if|env|steps|permissions|timeout)")
        }
        "ini" | "toml" => regex!(r"(?m)^\["),
        "py" => regex!(r"(?m)^def "),
        _ => return vec!["", text],
    };
    let starts: Vec<_> =
        [0].into_iter().chain(heading.find_iter(text).map(|it| it.start())).chain([text.len()]).collect();
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn variables_in(path: &RepoPath, section: &str) -> Vec<(String, String)> {
    let setting = match path.extension() {
        "yml" | "yaml" => regex!(r"(?m)^ +([A-Z][A-Z0-9_]*): +([^#\n]+)"),
        "ini" => regex!(r"(?m)^(?:set_?env *=)?[ \t]+([A-Z][A-Z0-9_]*) *= *([^\s]+)$"),
        "py" => regex!(r#"["']([A-Z][A-Z0-9_]*)["']\]? *[:=] *(["'][^"']*["'])"#),
        _ => regex!(r"(?m)^export +([A-Z][A-Z0-9_]*) *[:?]?= *([^#\n]+)"),
    };
    setting.captures_iter(section).filter_map(|found| variable(&found[1], &found[2])).collect()
}

/// Fills in the variables to which a Makefile gives one plain value.
fn with_make_variables(text: &str) -> String {
    let mut values = HashMap::new();
    for found in regex!(r"(?m)^[ \t]*(\w+) *[:?+]?= *([^#\n]*)").captures_iter(text) {
        let value = Some(found[2].trim().to_owned()).filter(|it| is_literal(it) && !it.ends_with('\\'));
        values.entry(found[1].to_owned()).and_modify(|known| *known = None).or_insert(value);
    }
    let filled =
        |found: &regex::Captures| values.get(&found[1]).cloned().flatten().unwrap_or(found[0].to_owned());
    regex!(r"\$\((\w+)\)").replace_all(text, filled).into_owned()
}

fn commands_in(path: &RepoPath, section: &str) -> Vec<Vec<String>> {
    let joined = section.replace("\\\n", " ");
    if path.extension() == "py" {
        let runs = regex!(r"(?s)\.run\((.*?)\)\n").captures_iter(&joined);
        let words = |run: regex::Captures| {
            let arguments = run[1].split("env=").next().unwrap_or_default().to_owned();
            regex!(r#"["']([^"'\n]*)["']"#).captures_iter(&arguments).map(|it| it[1].to_owned()).collect()
        };
        return runs.map(words).collect();
    }
    let lines = joined.lines().filter(|line| !line.trim_start().starts_with('#')).map(|line| {
        let command =
            regex!(r#"^\s*(?:- )?(?:run:|cmd:|commands *=|[\w.-]+ = ")?\s*[@-]?"#).replace(line, "");
        if path.extension() == "toml" {
            command.trim_end_matches(['"', ',']).to_owned()
        } else {
            command.into_owned()
        }
    });
    lines.flat_map(|line| line.split(['&', ';', '|']).filter_map(shlex::split).collect::<Vec<_>>()).collect()
}

/// The calls in the task files at and above `folder`, then in the workflows, for whose words `is_the_runner` holds.
pub fn calls(folder: &RepoPath, files: &dyn Files, is_the_runner: impl Fn(&[String]) -> bool) -> Vec<Call> {
    let workflows = RepoPath::from(".github/workflows");
    let from = files.paths().partition_point(|path| *path < workflows);
    let workflows = files.paths()[from..]
        .iter()
        .take_while(|path| path.as_str().starts_with(workflows.as_str()))
        .cloned();
    let mut found = Vec::new();
    for path in folder
        .ancestors()
        .flat_map(|above| TASK_FILES.iter().map(move |name| above.join(name)))
        .chain(workflows)
    {
        let Some(text) = files.text(&path) else { continue };
        let text = if path.name().ends_with("akefile") { with_make_variables(&text) } else { text };
        let sections = sections(&path, &text);
        for section in &sections {
            for mut words in commands_in(&path, section) {
                let assigned =
                    words.iter().take_while(|word| *word == "env" || regex!(r"^\w+=").is_match(word)).count();
                let inline: Vec<_> = words
                    .drain(..assigned)
                    .filter_map(|word| word.split_once('=').and_then(|(name, value)| variable(name, value)))
                    .collect();
                if !words.iter().any(|word| ["install", "add", "echo"].contains(&word.as_str()))
                    && is_the_runner(&words)
                {
                    let shared =
                        variables_in(&path, sections[0]).into_iter().chain(variables_in(&path, section));
                    let variables: std::collections::BTreeMap<_, _> = shared.chain(inline).collect();
                    found.push(Call { variables: variables.into_iter().collect(), words });
                }
            }
        }
    }
    found
}

/// Gives `step` the variables of the first call that has one of `signs`, where it has none of that name.
pub fn with_variables(step: Step, signs: &[&str], project: Project) -> Step {
    if signs.is_empty() || project.style != Style::Project {
        return step;
    }
    let has_a_sign = |words: &[String]| signs.iter().any(|sign| has_word(&words.join(" "), sign));
    let mut variables =
        calls(&step.cwd, project.files, has_a_sign).into_iter().next().unwrap_or_default().variables;
    // A job sets these for its installs and builds as well.
    let is_for_other_steps =
        regex!(r"^(?:NODE|NPM|YARN|JAVA|MAVEN|GRADLE|BUNDLE|COMPOSER|HUSKY)|_ENV$|INSTALL|DOWNLOAD");
    variables.retain(|(name, _)| {
        !is_for_other_steps.is_match(name) && step.env.iter().all(|(own, _)| own != name)
    });
    step.variables(variables)
}
