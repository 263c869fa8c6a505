//! The environment that the tool has, and the one that commands get.

use std::collections::BTreeMap;
use std::ffi::OsString;

use std::path::Path;
use std::sync::LazyLock;

use crate::model::redact::Redactor;
use crate::runner::RUNNERS;

/// Through these a test could write to the CI job's summary, outputs or later steps.
const GITHUB_FILES: &[&str] = &[
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "GITHUB_ARTIFACTS",
];

pub type Environment = BTreeMap<OsString, OsString>;

/// Every JVM reads this one.
pub const JVM_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// The environment as the user has it. `uvx` and `pipx run` put one of their own on `PATH`, which is taken off again.
pub fn inherited() -> &'static Environment {
    static INHERITED: LazyLock<Environment> = LazyLock::new(|| {
        let mut environment: Environment = std::env::vars_os().collect();
        let own = std::env::current_exe().ok().and_then(|file| Some(file.parent()?.to_owned()));
        let own = own.filter(|bin| bin.parent().is_some_and(holds_only_this_tool));
        if let Some((own, path)) = own.zip(environment.get_mut(std::ffi::OsStr::new("PATH"))) {
            let others =
                std::env::split_paths(path).filter(|it| it.canonicalize().ok().as_ref() != Some(&own));
            *path = std::env::join_paths(others).unwrap_or(path.clone());
        }
        environment
    });
    &INHERITED
}

fn holds_only_this_tool(prefix: &Path) -> bool {
    let inside = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let sites = inside(&prefix.join("lib")).flat_map(|library| inside(&library.join("site-packages")));
    let mut packages = sites.filter(|path| path.extension().is_some_and(|it| it == "dist-info"));
    let is_this_tool = |path: &Path| {
        path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("git_regression_proof-"))
    };
    prefix.join("pyvenv.cfg").exists() && packages.all(|path| is_this_tool(&path))
}

/// `None` if it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    inherited().get(std::ffi::OsStr::new(name))?.to_str().filter(|value| !value.is_empty()).map(str::to_owned)
}

/// A variable, or what `go env -w` saved under its name.
pub fn setting(name: &str) -> Option<String> {
    variable(name).or_else(|| name.starts_with("GO").then(|| saved_by_a_tool(name))?)
}

pub fn in_github_actions() -> bool {
    variable("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The CI system's own name for this run. A bare `CI=1` is set on laptops too.
pub fn ci_run() -> Option<String> {
    let github = || {
        let (run, server) =
            (variable("GITHUB_RUN_ID").filter(|_| in_github_actions())?, variable("GITHUB_SERVER_URL"));
        Some(match server.zip(variable("GITHUB_REPOSITORY")) {
            Some((server, repository)) => format!("{server}/{repository}/actions/runs/{run}"),
            None => format!("GitHub Actions run {run}"),
        })
    };
    let systems = [
        ("GITLAB_CI", "GitLab CI", &["CI_JOB_URL", "CI_JOB_ID", "CI_PIPELINE_ID"][..]),
        ("BUILDKITE", "Buildkite", &["BUILDKITE_BUILD_URL", "BUILDKITE_BUILD_ID"]),
        ("CIRCLECI", "CircleCI", &["CIRCLE_BUILD_URL", "CIRCLE_BUILD_NUM"]),
        ("JENKINS_URL", "Jenkins", &["BUILD_URL", "BUILD_TAG"]),
        ("TF_BUILD", "Azure Pipelines", &["BUILD_BUILDID"]),
        ("TRAVIS", "Travis CI", &["TRAVIS_JOB_WEB_URL", "TRAVIS_JOB_ID"]),
        ("BITBUCKET_PIPELINE_UUID", "Bitbucket Pipelines", &["BITBUCKET_BUILD_NUMBER"]),
        ("CI_SYSTEM_NAME", "Woodpecker", &["CI_PIPELINE_URL"]),
    ];
    github().or_else(|| {
        let (_, system, names) = systems.into_iter().find(|(mark, ..)| variable(mark).is_some())?;
        Some(format!("{system} {}", names.iter().find_map(|name| variable(name))?))
    })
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
    inherited().clone().into_iter().filter(|(name, _)| !name.to_str().is_some_and(is_gits)).collect()
}

/// For test and setup commands.
pub fn for_commands(git_variables: &[String]) -> Environment {
    let mut environment = without(git_variables);
    environment.retain(|name, _| {
        !GITHUB_FILES.iter().any(|file| name == file)
            && !name.to_string_lossy().starts_with("REGRESSION_PROOF_")
    });
    for &(name, flags) in RUNNERS.iter().flat_map(|runner| runner.asks) {
        let value = match setting(name) {
            Some(own) if flags.starts_with('-') => format!("{flags} {own}"),
            Some(own) => own,
            None => flags.to_owned(),
        };
        environment.insert(name.into(), value.into());
    }
    environment
}

fn saved_by_a_tool(name: &str) -> Option<String> {
    let saved = std::fs::read_to_string(crate::ecosystem::home::saved_variables_file(variable)?).ok()?;
    saved.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
}
