//! A package's `test` script as it stands, without the parts that lint.

use serde_json::Value;

use super::command::with_programs;
use super::install::manager;
use super::packages;
use super::scripts::scripts_run_by;
use crate::ecosystem::Project;
use crate::ecosystem::tasks::lints;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Part, Step};

const NESTING_LIMIT: usize = 6;

/// The commands of a script and of those that it only passes on to, each with whether it lints.
fn commands_of(name: &str, manifest: &Value, depth: usize) -> Vec<(String, bool)> {
    let scripts = [format!("pre{name}"), name.to_owned(), format!("post{name}")];
    let commands = scripts
        .iter()
        .filter_map(|name| manifest["scripts"][name].as_str())
        .flat_map(|script| script.split("&&"));
    let expand = |command: &str| {
        let words = shlex::split(command).unwrap_or_default();
        let inner = scripts_run_by(&words, manifest);
        let only_passes_on = !inner.is_empty()
            && inner.iter().all(|(_, arguments)| arguments.is_empty())
            && !command.contains('=');
        if only_passes_on && depth < NESTING_LIMIT {
            let of_script = |name: &str| {
                commands_of(name, manifest, depth + 1)
                    .into_iter()
                    .map(|(line, it)| (line, it || lints(name)))
                    .collect::<Vec<_>>()
            };
            inner.iter().flat_map(|(name, _)| of_script(name)).collect()
        } else {
            vec![(command.trim().to_owned(), lints(command))]
        }
    };
    commands.flat_map(expand).collect()
}

pub fn part(near: &RepoPath, project: Project) -> Option<Part> {
    let has_one = |(_, manifest): &(RepoPath, Value)| {
        manifest["scripts"]["test"].as_str().is_some_and(|it| !it.contains("no test specified"))
    };
    let (folder, manifest) = packages(&near.parent(), project.files).into_iter().find(has_one)?;
    let commands = commands_of("test", &manifest, 0);
    let kept: Vec<_> = commands.iter().filter(|(_, lints)| !lints).map(|(line, _)| line.as_str()).collect();
    let step = if kept.len() == commands.len() {
        let (manager, _) = manager(&folder, project.files);
        Step::new(
            Phase::Test,
            &folder,
            [if project.host.has_program(manager) { manager } else { "npm" }, "run", "test"],
        )
    } else {
        with_programs(Step::shell(Phase::Test, &kept.join(" && "), &folder))
    };
    // Runners watch for edits unless they are in CI.
    (!kept.is_empty()).then(|| step.hidden_variable("CI", "true").into())
}
