//! How a project's task files and workflows call its test runner: with which variables and options.

mod python;
mod shell;
mod yaml;

use std::collections::BTreeMap;

pub use self::python::tox_calls;
pub use self::shell::assignment;
use super::{Names, Project};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::Step;
use crate::model::text::{has_any_word, has_word, words};

const TASK_FILES: &[&str] = &[
    "Makefile",
    "GNUmakefile",
    "justfile",
    "Justfile",
    ".justfile",
    "tox.ini",
    "noxfile.py",
    "Taskfile.yml",
    "scripts/test",
    "scripts/test.sh",
    "script/test",
    "test.sh",
    ".gitlab-ci.yml",
];

/// Variables that are about coverage, colour, installing or a service that only CI has.
const FOR_CI_ONLY: Names = Names(&[
    "CI*",
    "PATH*",
    "HOME*",
    "SHELL*",
    "PIP_*",
    "UV_*",
    "POETRY_*",
    "CARGO_*",
    "RUSTFLAGS",
    "RUSTDOCFLAGS",
    "RUSTUP*",
    "GOFLAGS",
    "GOPROXY",
    "GO111*",
    "GITHUB*",
    "TOX*",
    "PYTEST_ADDOPTS",
    "PYTHONDONT*",
    "*CACHE*",
    "*COV*",
    "*COLOR*",
    "*TOKEN*",
    "*SECRET*",
    "*PASSWORD*",
    "*VERSION*",
    "*_URL*",
    "*_HOST*",
    "*_DSN*",
    "*UPDATE*",
    "*BLESS*",
    "*OVERWRITE*",
]);
/// Variables that a job sets for its installs and builds.
const FOR_OTHER_STEPS: Names = Names(&[
    "NODE*",
    "NPM*",
    "YARN*",
    "JAVA*",
    "MAVEN*",
    "GRADLE*",
    "BUNDLE*",
    "COMPOSER*",
    "HUSKY*",
    "*_ENV",
    "*INSTALL*",
    "*DOWNLOAD*",
]);
const LINTERS: Names = Names(&[
    "*lint",
    "prettier",
    "biome",
    "xo",
    "standard",
    "tsc",
    "tsd",
    "typecheck",
    "audit",
    "format",
    "fmt",
    "style",
    "flake8",
    "ruff",
    "mypy",
    "black",
    "isort",
    "rubocop",
    "phpstan",
    "psalm",
    "phpcs",
    "fixer",
    "shellcheck",
    "cppcheck",
]);

type Variables = Vec<(String, String)>;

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

/// `NAME=value`, if it could matter to the tests.
pub fn variable(name: &str, value: &str) -> Option<(String, String)> {
    let is_in_capitals = name.starts_with(char::is_uppercase)
        && name.chars().all(|it| matches!(it, 'A'..='Z' | '0'..='9' | '_'));
    let value = value.trim().trim_matches(['"', '\'']);
    (is_in_capitals && !FOR_CI_ONLY.has(name) && is_literal(value))
        .then(|| (name.to_owned(), value.to_owned()))
}

/// Whether a command, a script or a rule only checks the code's form.
pub fn lints(command: &str) -> bool {
    // A compiler that writes its output builds the tests.
    let compiles = has_word(command, "tsc") && !command.contains("noEmit");
    let program =
        command.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('=')).take(3);
    let is_a_path_of_tests = |word: &&str| word.contains('/') && word.contains("test");
    !compiles
        && program
            .filter(|word| !is_a_path_of_tests(word))
            .flat_map(words)
            .any(|word| LINTERS.has(&word.to_lowercase()))
}

fn calls_in(path: &RepoPath, text: &str) -> Vec<Call> {
    match path.extension() {
        "yml" | "yaml" => yaml::calls(text),
        "ini" => python::tox_calls(text),
        "py" => python::nox_calls(text),
        _ => shell::calls_of_a_task_file(text),
    }
}

/// The calls that have one of `signs`, in the task files at and above `folder` and then in the workflows.
pub fn calls(folder: &RepoPath, files: &dyn Files, signs: &[&str]) -> Vec<Call> {
    let workflows = files.paths_within(&".github/workflows".into()).iter().cloned();
    let paths = folder
        .ancestors()
        .flat_map(|above| TASK_FILES.iter().map(move |name| above.join(name)))
        .chain(workflows);
    let may_have_one =
        |text: &String| signs.iter().any(|sign| text.contains(sign.rsplit(' ').next().unwrap_or(sign)));
    let runs_the_tests = |call: &Call| {
        let is_other_work = |word: &String| {
            ["install", "add", "echo", "="].contains(&word.as_str()) || word.contains("bench")
        };
        has_any_word(&call.words[..call.words.len().min(8)].join(" "), signs)
            && !call.words.iter().any(is_other_work)
    };
    let all =
        paths.filter_map(|path| Some(calls_in(&path, &files.text(&path).filter(may_have_one)?))).flatten();
    all.filter(runs_the_tests)
        .map(|call| Call { variables: BTreeMap::from_iter(call.variables).into_iter().collect(), ..call })
        .collect()
}

/// Gives `step` the variables of the first call that has one of `signs`, where it has none of that name.
pub fn with_variables(step: Step, signs: &[&str], project: Project) -> Step {
    if signs.is_empty() || project.style != Style::Project {
        return step;
    }
    let mut variables =
        calls(&step.cwd, project.files, signs).into_iter().next().unwrap_or_default().variables;

    variables.retain(|(name, _)| !FOR_OTHER_STEPS.has(name) && step.env.iter().all(|(own, _)| own != name));
    step.variables(variables)
}
