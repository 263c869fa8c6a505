//! How a project's task files and workflows call its test runner: with which variables and options.

use std::collections::{BTreeMap, HashMap};

use yaml_rust2::{Yaml, YamlLoader};

use super::Project;
use super::manifest::ini_value;
use super::syntax::DEPTH_LIMIT;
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
    "scripts/test",
    "scripts/test.sh",
    "script/test",
    "test.sh",
    ".gitlab-ci.yml",
];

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

/// `NAME=value`, unless it is about coverage, colour, installing or a service that only CI has.
pub fn variable(name: &str, value: &str) -> Option<(String, String)> {
    let is_for_ci_only = regex!(
        r"^(?:CI|PATH|HOME|SHELL|PIP_|UV_|POETRY_|CARGO_|RUSTFLAGS|RUSTDOCFLAGS|RUSTUP|GOFLAGS|GOPROXY|GO111|GITHUB|TOX|PYTEST_ADDOPTS|PYTHONDONT)|CACHE|COV|COLOR|TOKEN|SECRET|PASSWORD|VERSION|_URL|_HOST|_DSN|UPDATE|BLESS|OVERWRITE"
    );
    let value = value.trim().trim_matches(['"', '\'']);
    (regex!("^[A-Z][A-Z0-9_]*$").is_match(name) && !is_for_ci_only.is_match(name) && is_literal(value))
        .then(|| (name.to_owned(), value.to_owned()))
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

/// Whether a command, a script or a rule only checks the code's form.
pub fn lints(command: &str) -> bool {
    let linter = regex!(
        r"(?i)lint\b|\b(?:prettier|biome|xo|standard|tsc|tsd|typecheck|audit|format|fmt|style|flake8|ruff|mypy|black|isort|rubocop|phpstan|psalm|phpcs|php-cs-fixer|shellcheck|cppcheck)\b"
    );
    // A compiler that writes its output builds the tests.
    let compiles = has_word(command, "tsc") && !command.contains("noEmit");
    let program: Vec<_> = command
        .split_whitespace()
        .filter(|word| !word.starts_with('-') && !word.contains('='))
        .take(3)
        .collect();
    let is_a_path_of_tests = |word: &&&str| word.contains('/') && word.contains("test");
    !compiles && program.iter().filter(|word| !is_a_path_of_tests(word)).any(|word| linter.is_match(word))
}

/// The commands of a shell script, each with the variables that reach it.
fn shell_calls(script: &str, mut variables: Variables) -> Vec<Call> {
    let (script, mut calls) = (script.replace("\\\n", " "), Vec::new());
    for line in script
        .lines()
        .map(|line| line.trim_start().trim_start_matches(['@', '-']))
        .filter(|line| !line.starts_with('#'))
    {
        if let Some(export) = regex!(r"^export +(\w+) *[:?]?= *([^#\n]+)").captures(line) {
            variables.extend(variable(&export[1], &export[2]));
        }
        for mut words in line.split(['&', ';', '|']).filter_map(shlex::split) {
            let assigned =
                words.iter().take_while(|word| *word == "env" || regex!(r"^\w+=").is_match(word)).count();
            let inline: Vec<_> = words
                .drain(..assigned)
                .filter_map(|word| word.split_once('=').and_then(|(name, value)| variable(name, value)))
                .collect();
            calls.push(Call { variables: [variables.clone(), inline].concat(), words });
        }
    }
    calls
}

/// A variable reaches only the commands at or below the place where it is set.
fn yaml_calls(node: &Yaml, inherited: &Variables, depth: usize, calls: &mut Vec<Call>) {
    let scalar = |value: &Yaml| match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(switch) => Some(switch.to_string()),
        _ => None,
    };
    let set_here = ["env", "variables"].into_iter().filter_map(|key| node[key].as_hash()).flatten();
    let set_here = set_here.filter_map(|(name, value)| variable(name.as_str()?, &scalar(value)?));
    let variables: Variables = inherited.iter().cloned().chain(set_here).collect();
    for commands in ["run", "script", "cmd", "cmds"].map(|key| &node[key]) {
        let lines: Vec<_> =
            commands.as_vec().into_iter().flatten().chain([commands]).filter_map(Yaml::as_str).collect();
        calls.extend(shell_calls(&lines.join("\n"), variables.clone()));
    }
    let below =
        node.as_vec().into_iter().flatten().chain(node.as_hash().into_iter().flat_map(|hash| hash.values()));
    for inner in below.filter(|_| depth < DEPTH_LIMIT) {
        yaml_calls(inner, &variables, depth + 1, calls);
    }
}

/// The commands of tox's default environment. A line with a condition is for some environments only.
pub fn tox_calls(text: &str) -> Vec<Call> {
    let value =
        |keys: [&str; 2]| keys.iter().find_map(|key| ini_value(text, &["testenv"], key)).unwrap_or_default();
    let variables = value(["setenv", "set_env"])
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter_map(|(name, value)| variable(name.trim(), value))
        .collect();
    let commands = regex!(r"(?m)^[\w!,{}.-]+: .*$|\{posargs:?((?:[^{}]|\{\w+\})*)\}")
        .replace_all(&value(["commands"; 2]), "$1")
        .into_owned();
    shell_calls(
        &commands.replace("{envpython}", "python").replace("{toxinidir}", ".").replace("{tox_root}", "."),
        variables,
    )
}

fn nox_calls(text: &str) -> Vec<Call> {
    let of_session = |session: &str| {
        let settings =
            regex!(r#"["']([A-Z][A-Z0-9_]*)["']\]? *[:=] *(["'][^"']*["'])"#).captures_iter(session);
        let variables: Variables = settings.filter_map(|found| variable(&found[1], &found[2])).collect();
        let call = |run: regex::Captures| {
            let words = regex!(r#"["']([^"'\n]*)["']"#)
                .captures_iter(run[1].split("env=").next().unwrap_or_default());
            Call { variables: variables.clone(), words: words.map(|it| it[1].to_owned()).collect() }
        };
        regex!(r"(?s)\.run\((.*?)\)\n").captures_iter(session).map(call).collect::<Vec<_>>()
    };
    text.split("\ndef ").flat_map(of_session).collect()
}

fn calls_in(path: &RepoPath, text: &str) -> Vec<Call> {
    match path.extension() {
        "yml" | "yaml" => {
            let mut calls = Vec::new();
            for document in YamlLoader::load_from_str(text).unwrap_or_default() {
                yaml_calls(&document, &Vec::new(), 0, &mut calls);
            }
            calls
        }
        "ini" => tox_calls(text),
        "py" => nox_calls(text),
        // What a task file exports holds for all its rules, also those above that line.
        _ => {
            let text = with_make_variables(text);
            let exports = text.lines().filter(|line| line.starts_with("export "));
            shell_calls(&exports.chain(text.lines()).collect::<Vec<_>>().join("\n"), Vec::new())
        }
    }
}

/// The calls that have one of `signs`, in the task files at and above `folder` and then in the workflows.
pub fn calls(folder: &RepoPath, files: &dyn Files, signs: &[&str]) -> Vec<Call> {
    let workflows = RepoPath::from(".github/workflows");
    let from = files.paths().partition_point(|path| *path < workflows);
    let workflows = files.paths()[from..]
        .iter()
        .take_while(|path| path.as_str().starts_with(workflows.as_str()))
        .cloned();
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
        signs.iter().any(|sign| has_word(&call.words[..call.words.len().min(8)].join(" "), sign))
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
    // A job sets these for its installs and builds as well.
    let is_for_other_steps =
        regex!(r"^(?:NODE|NPM|YARN|JAVA|MAVEN|GRADLE|BUNDLE|COMPOSER|HUSKY)|_ENV$|INSTALL|DOWNLOAD");
    variables.retain(|(name, _)| {
        !is_for_other_steps.is_match(name) && step.env.iter().all(|(own, _)| own != name)
    });
    step.variables(variables)
}
