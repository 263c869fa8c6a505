//! A package's `test` script as it stands, without the parts that lint.

use serde_json::Value;

use super::command::with_programs;
use super::install::manager;
use super::packages;
use super::scripts::{is_a_build, scripts_run_by};
use crate::ecosystem::Project;
use crate::ecosystem::tasks::lints;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Part, Step};

const NESTING_LIMIT: usize = 6;

struct Package<'a> {
    folder: RepoPath,
    manifest: Value,
    project: Project<'a>,
}

impl Package<'_> {
    /// The commands of a script, with those of its `pre` and `post` scripts.
    fn commands(&self, script: &str) -> Vec<&str> {
        let names = [format!("pre{script}"), script.to_owned(), format!("post{script}")];
        let texts = names.iter().filter_map(|name| self.manifest["scripts"][name].as_str());
        texts.flat_map(|text| text.split("&&")).map(str::trim).collect()
    }

    /// The scripts that `command` runs, if that is all it does. An option may tie them together, as a server to its tests.
    fn passes_on_to(&self, command: &str) -> Option<Vec<String>> {
        let words = shlex::split(command)?;
        let scripts = scripts_run_by(&words, &self.manifest);
        let is_an_option =
            |word: &String| word.starts_with('-') && !["-s", "--silent", "--run"].contains(&word.as_str());
        let does_more = command.contains('=')
            || words.iter().any(is_an_option)
            || scripts.iter().any(|(_, arguments)| !arguments.is_empty())
            || words.iter().skip(1).filter(|word| !word.starts_with('-') && *word != "run").count()
                > scripts.len();
        (!scripts.is_empty() && !does_more).then(|| scripts.into_iter().map(|(name, _)| name).collect())
    }

    /// The commands that `script` comes to, each with whether it lints.
    fn expanded(&self, script: &str, depth: usize) -> Vec<(&str, bool)> {
        let expand = |command| match self.passes_on_to(command).filter(|_| depth < NESTING_LIMIT) {
            Some(inner) => inner.iter().flat_map(|name| self.expanded(name, depth + 1)).collect(),
            None => vec![(command, lints(command))],
        };
        let all = self.commands(script).into_iter().flat_map(expand);
        all.map(|(command, is_a_linter)| (command, is_a_linter || lints(script))).collect()
    }

    /// The scripts that `script` is made of, or itself if it has commands of its own.
    fn parts_of(&self, script: &str, depth: usize) -> Vec<String> {
        let kept = self.commands(script).into_iter().filter(|command| !lints(command));
        let inner: Option<Vec<_>> = kept.map(|command| self.passes_on_to(command)).collect();
        match inner.filter(|_| depth < NESTING_LIMIT && !is_a_build(script)) {
            Some(inner) => inner.concat().iter().flat_map(|name| self.parts_of(name, depth + 1)).collect(),
            None => vec![script.to_owned()],
        }
    }

    /// `None` if `script` only lints.
    fn step(&self, phase: Phase, script: &str) -> Option<Step> {
        let commands = self.expanded(script, 0);
        let kept: Vec<_> = commands.iter().filter(|(_, lints)| !lints).map(|(command, _)| *command).collect();
        let step = if kept.len() == commands.len() {
            Step::new(phase, &self.folder, [manager(&self.folder, self.project), "run", script])
        } else {
            with_programs(Step::shell(phase, &kept.join(" && "), &self.folder))
        };
        // Runners watch for edits unless they are in CI.
        (!kept.is_empty()).then(|| step.hidden_variable("CI", "true"))
    }
}

/// A task that is made of several scripts runs each apart, so that an old failure in one does not hide the others.
pub fn parts(near: &RepoPath, project: Project) -> Vec<Part> {
    let has_one = |(_, manifest): &(RepoPath, Value)| {
        manifest["scripts"]["test"].as_str().is_some_and(|it| !it.contains("no test specified"))
    };
    let Some((folder, manifest)) = packages(&near.parent(), project.files).into_iter().find(has_one) else {
        return Vec::new();
    };
    let package = Package { folder, manifest, project };
    let scripts = package.parts_of("test", 0);
    let (builds, tests) = scripts.split_at(scripts.iter().take_while(|name| is_a_build(name)).count());
    let steps = |phase, scripts: &[String]| -> Vec<_> {
        scripts.iter().filter_map(|it| package.step(phase, it)).collect()
    };
    let apart = steps(Phase::Test, tests);
    // A build between two scripts makes the second depend on it.
    if apart.len() < 2 || tests.iter().any(|name| is_a_build(name)) {
        return Vec::from_iter(package.step(Phase::Test, "test").map(Part::from));
    }
    apart
        .into_iter()
        .map(|test| Part { builds: steps(Phase::Build, builds), test, is_incremental: false })
        .collect()
}
