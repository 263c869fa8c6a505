//! Command lines that repeat a piece of evidence.

use std::fmt::{self, Display};

use super::PROGRAM;
use crate::model::content::Id;
use crate::model::evidence::{Choices, Evidence, Method, Replay, Side};
use crate::model::spec::{ArtifactPolicy, DEFAULT_TIMEOUT_MS, Expect, StoredSpec};
use crate::model::text::shell_line;

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    words: Vec<String>,
    command: Option<String>,
}

impl Invocation {
    pub fn of(subcommand: &str) -> Self {
        Self { words: vec![subcommand.to_owned()], command: None }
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
    pub fn without(mut self, option: &str) -> Self {
        if let Some(at) = self.words.iter().position(|word| word == option) {
            self.words.drain(at..self.words.len().min(at + 2));
        }
        self
    }

    #[must_use]
    pub fn running(self, command: &str) -> Self {
        Self { command: Some(command.to_owned()), ..self }
    }

    fn spec(
        self,
        spec: Option<&StoredSpec>,
        red: Option<&Side>,
        choices: &Choices,
        shows_command: bool,
    ) -> Self {
        let mut invocation = self
            .with("--command-id", &choices.command_id)
            .with("--expect", spec.and_then(|spec| spec.expect).map(Expect::name))
            .with("--junit", spec.and_then(|spec| spec.junit.as_ref()))
            .with("--timeout-ms", spec.map(|spec| spec.timeout_ms).filter(|&ms| ms != DEFAULT_TIMEOUT_MS))
            .with("--test", &choices.test_globs)
            .with("--fix", &choices.fix_globs)
            .with(
                "--setup-artifact-policy",
                Some(choices.artifact_policy)
                    .filter(|policy| *policy != ArtifactPolicy::default())
                    .map(ArtifactPolicy::name),
            )
            .with("--allow-setup-change", &choices.allowed_setup_changes)
            .with("--borrow", &choices.borrow_globs);
        invocation.words.extend(choices.no_borrow.then(|| "--no-borrow".to_owned()));
        if choices.command_id.is_some() {
            return invocation;
        }
        for sighting in red.iter().flat_map(|red| &red.run.sightings) {
            invocation = invocation.with(sighting.kind.option(), [&sighting.pattern]);
        }
        invocation = invocation.with("--setup-command", &choices.setup_commands);
        match spec.filter(|_| shows_command) {
            Some(spec) => {
                invocation.with("--cwd", Some(&spec.cwd).filter(|cwd| !cwd.is_top())).running(&spec.command)
            }
            None => invocation,
        }
    }

    fn replay(replay: &Replay, shows_command: bool) -> Self {
        let commit = replay.commit.as_ref().map(Id::short);
        let base = Some(&replay.subject.base).filter(|base| !base.is_default).map(|base| &base.name);
        let start = match &replay.method {
            Method::Prove => Self::of("prove").with("--base", base).with("--green-ref", commit),
            Method::ProveCommit => Self::of("prove").with("--commit", commit),
            Method::VerifyCommits { red } => Self::of("verify-commits")
                .with("--base", base)
                .with("--red-ref", [red.short()])
                .with("--green-ref", commit),
        };
        let trial = &replay.trial;
        let spec = trial
            .red
            .as_ref()
            .map(|red| &red.spec)
            .or(replay.typed.as_ref())
            .or(trial.green.as_ref().map(|green| &green.spec));
        start.spec(spec, trial.red.as_ref(), &replay.choices, shows_command)
    }

    fn recorded(subcommand: &str, evidence: &Evidence) -> Option<Self> {
        let Evidence::Recorded { red, green } = evidence else { return None };
        let recording = red.as_ref().or(green.as_ref())?;
        let base = Some(&recording.subject.base).filter(|base| !base.is_default && subcommand == "prove");
        let start = Self::of(subcommand).with("--base", base.map(|base| &base.name));
        Some(start.spec(Some(&recording.side.spec), Some(&recording.side), &recording.choices, true))
    }

    /// What a maintainer types to make the same evidence.
    pub fn for_maintainer(evidence: &Evidence) -> Option<Self> {
        evidence
            .replay()
            .map(|replay| Self::replay(replay, true))
            .or_else(|| Self::recorded("prove", evidence))
    }

    /// What the user types to try again from red. An inferred command is inferred anew.
    pub fn again(evidence: &Evidence) -> Self {
        let replay = evidence.replay().map(|replay| Self::replay(replay, replay.typed.is_some()));
        replay.or_else(|| Self::recorded("red", evidence)).unwrap_or_else(|| Self::of("prove"))
    }

    /// The same in the scratch worktree.
    pub fn by_proving(evidence: &Evidence) -> Self {
        Self::recorded("prove", evidence).unwrap_or_else(|| Self::again(evidence))
    }

    /// What the user types to try again from green.
    pub fn green_again(evidence: &Evidence) -> Self {
        match evidence {
            Evidence::Recorded { red: Some(_), .. } => Self::of("green"),
            Evidence::Recorded { red: None, .. } | Evidence::Replayed(_) => Self::by_proving(evidence),
        }
    }
}

impl Display for Invocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end_of_options =
            self.command.as_ref().filter(|command| command.starts_with('-')).map(|_| "--".to_owned());
        let words: Vec<_> = self.words.iter().chain(&end_of_options).chain(&self.command).collect();
        write!(out, "{PROGRAM} {}", shell_line(&words))
    }
}
