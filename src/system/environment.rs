//! The environment that the tool has, and the one that commands get.

use std::collections::BTreeMap;
use std::ffi::OsString;

use camino::Utf8PathBuf;

use crate::model::redact::Redactor;
use crate::runner::RUNNERS;

/// Through these a test could write to the CI job's summary, outputs or later steps.
const GITHUB_FILES: &[&str] =
    &["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

pub type Environment = BTreeMap<OsString, OsString>;

/// `None` if it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn in_github_actions() -> bool {
    variable("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

pub fn in_ci() -> bool {
    in_github_actions() || variable("CI").is_some_and(|value| !["0", "false"].contains(&value.as_str()))
}

pub fn redactor() -> Redactor {
    let text = |os: OsString| os.to_string_lossy().into_owned();
    Redactor::new(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
}

/// Ours, without `git_variables`. With those, any git call would act on the user's repository.
pub fn without(git_variables: &[String]) -> Environment {
    // CI sets GIT_CONFIG_COUNT on purpose, and it names no repository.
    let is_gits = |name: &str| {
        name != "GIT_CONFIG_COUNT" && git_variables.iter().any(|local| local == name)
            || name.starts_with("GIT_") && name.ends_with("_PATHSPECS")
    };
    std::env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_gits)).collect()
}

/// For test and setup commands.
pub fn for_commands(git_variables: &[String]) -> Environment {
    let mut environment = without(git_variables);
    environment.retain(|name, _| !GITHUB_FILES.iter().any(|file| name == file));
    for &(name, flags) in RUNNERS.iter().flat_map(|runner| runner.asks) {
        let value = match variable(name).or_else(|| saved_by_go(name)) {
            Some(own) if flags.starts_with('-') => format!("{flags} {own}"),
            Some(own) => own,
            None => flags.to_owned(),
        };
        environment.insert(name.into(), value.into());
    }
    environment
}

/// A variable hides what `go env -w` saved under its name, so that value is carried along.
fn saved_by_go(name: &str) -> Option<String> {
    let usual = || {
        let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        let configuration = variable("XDG_CONFIG_HOME")
            .map(Utf8PathBuf::from)
            .or(variable("HOME").map(|home| Utf8PathBuf::from(home).join(in_home)));
        configuration.map(|folder| folder.join("go/env"))
    };
    let saved = std::fs::read_to_string(variable("GOENV").map(Utf8PathBuf::from).or_else(usual)?).ok()?;
    saved.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
}
