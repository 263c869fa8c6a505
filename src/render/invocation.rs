//! Command lines that repeat a piece of evidence.

use std::fmt::{self, Display};

use super::PROGRAM;
use crate::model::content::Id;
use crate::model::evidence::{Choices, Evidence, Method};
use crate::model::spec::{ArtifactPolicy, StoredSpec};
use crate::model::text::{name_of, quote, shell_line};

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The subcommand, then the options that say which change it is about.
    words: Vec<String>,
    choices: Choices,
    /// Stands for a command that the user must supply.
    placeholder: Option<&'static str>,
}

/// A line that runs `spec` in the checkout, without the tool.
pub fn by_hand(spec: &StoredSpec) -> String {
    if spec.cwd.is_top() {
        spec.command.to_string()
    } else {
        format!("(cd {} && {})", quote(&format!("./{}", spec.cwd)), spec.command)
    }
}

impl Invocation {
    pub fn of(subcommand: &str) -> Self {
        Self { words: vec![subcommand.to_owned()], ..Self::default() }
    }

    #[must_use]
    pub fn with<T: Display>(mut self, option: &str, values: impl IntoIterator<Item = T>) -> Self {
        for value in values.into_iter().map(|value| value.to_string()) {
            self.words.extend(if value.starts_with('-') {
                vec![format!("{option}={value}")]
            } else {
                vec![option.to_owned(), value]
            });
        }
        self
    }

    #[must_use]
    pub fn switch(mut self, option: &str, is_on: bool) -> Self {
        self.words.extend(is_on.then(|| option.to_owned()));
        self
    }

    #[must_use]
    pub fn changing(&self, change: impl FnOnce(&mut Choices)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.choices);
        changed
    }

    #[must_use]
    pub fn running(&self, spec: &StoredSpec) -> Self {
        self.changing(|it| (it.command, it.command_id, it.cwd) = (Some(spec.clone()), None, None))
    }

    #[must_use]
    pub fn asking_for_a_command(&self) -> Self {
        Self {
            placeholder: Some("YOUR TEST COMMAND"),
            ..self.changing(|it| (it.command, it.command_id) = (None, None))
        }
    }

    #[must_use]
    pub fn choosing(self, evidence: &Evidence) -> Self {
        Self { choices: evidence.choices().cloned().unwrap_or_default(), ..self }
    }

    /// What makes the same evidence in the scratch copy.
    pub fn by_proving(evidence: &Evidence) -> Self {
        let commit = evidence.commit.as_ref().map(Id::short);
        let base = evidence
            .subject()
            .map(|subject| &subject.base)
            .filter(|base| !base.is_default)
            .map(|base| &base.name);
        let start = match &evidence.method {
            Method::Recorded | Method::Prove => {
                Self::of("prove").with("--base", base).with("--green-ref", commit)
            }
            Method::ProveCommit => Self::of("prove").with("--commit", commit),
            Method::VerifyCommits { red } => Self::of("verify-commits")
                .with("--base", base)
                .with("--red-ref", [red.short()])
                .with("--green-ref", commit),
        };
        start.choosing(evidence)
    }

    /// Each option that could sway the verdict, with its value.
    pub fn options(choices: &Choices) -> Vec<String> {
        // A side that has its own packages is nearer the truth, so `--install` is no override.
        let words = Self::swaying(&Choices { install: false, ..choices.clone() }).words;
        words.chunk_by(|_, next| !next.starts_with("--")).map(|option| option.join(" ")).collect()
    }

    fn swaying(choices: &Choices) -> Self {
        let artifact_policy =
            Some(choices.artifact_policy).filter(|policy| *policy != ArtifactPolicy::default());
        Self::default()
            .with("--expect", choices.expect.map(name_of))
            .with("--junit", &choices.junit)
            .with("--timeout-ms", choices.timeout_ms)
            .with("--repeat", choices.repeat)
            .with("--test", &choices.test_globs)
            .with("--fix", &choices.fix_globs)
            .with("--setup-artifact-policy", artifact_policy.map(name_of))
            .with("--allow-setup-change", &choices.allowed_setup_changes)
            .with("--borrow", &choices.borrow_globs)
            .with("--allow-write", &choices.allowed_writes)
            .switch("--no-borrow", choices.no_borrow)
            .switch("--install", choices.install)
    }
}

impl Display for Invocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let choices = &self.choices;
        let mut line = self.clone().with("--command-id", &choices.command_id);
        line.words.extend(Self::swaying(choices).words);
        line = line
            .switch("--suite", choices.suite)
            .switch("--old-tests", choices.old_tests)
            .switch("--hunks", choices.hunks)
            .with("--hunks-budget-ms", choices.hunks_budget_ms);
        // A command from the policy brings its own patterns, setup and folder.
        if choices.command_id.is_none() {
            for (kind, pattern) in &choices.patterns {
                line = line.with(kind.option(), [pattern]);
            }
            let typed = choices.command.as_ref();
            let folder = choices.cwd.as_ref().or(typed.map(|spec| &spec.cwd).filter(|cwd| !cwd.is_top()));
            let command = typed.map(|spec| &*spec.command).or(self.placeholder);
            line = line.with("--setup-command", &choices.setup_commands).with("--cwd", folder);
            line = line.switch("--", command.is_some_and(|command| command.starts_with('-')));
            line.words.extend(command.map(str::to_owned));
        }
        write!(out, "{PROGRAM} {}", shell_line(&line.words))
    }
}
