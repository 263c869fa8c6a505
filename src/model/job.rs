//! A run as a value: a job goes in, and an observation comes out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::RepoPath;
use super::redact::Redacted;
use super::run::Run;
use super::spec::StoredSpec;

/// Which tree a job runs on, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// With the fix.
    Green,
    /// Without the fix, with the change's tests.
    Red,
    /// Green with red's or the base's version of the files whose side is unsure, whichever is the older.
    GreenWithOld(Unsure),
    /// Red with the other version of each of those files.
    RedTheOtherWay(Unsure),
    /// The merge base with green's tests, where a given red commit is more than that.
    MergeBase,
    /// The same with red's helpers, for when the tests do not load without them.
    MergeBaseWithHelpers,
    /// The merge base as it is. A test that fails there was failing before the change.
    Base,
    /// Green with one group of `Plan::sources` broken on purpose. If it still passes, they are not loaded.
    BrokenFix(usize),
    /// Red with one group of `Plan::test_groups` broken on purpose.
    BrokenTests(usize),
    /// Green with one of `Plan::hunks` undone.
    WithoutHunk(usize),
    /// Green with the base's tests.
    OldTests,
}

/// The files that could be tests or fix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unsure {
    Files,
    FilesAndBuildFiles,
}

impl Role {
    /// Of the side whose code it has.
    pub fn side_name(self) -> &'static str {
        if self.has_the_fix() { "green" } else { "red" }
    }
    pub fn has_the_fix(self) -> bool {
        matches!(
            self,
            Self::Green | Self::GreenWithOld(_) | Self::BrokenFix(_) | Self::WithoutHunk(_) | Self::OldTests
        )
    }
}

/// One way to run the tests. Only runs of the same attempt are compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_excessive_bools, reason = "each can be tried with any other")]
pub struct Attempt {
    /// An index into `Plan::commands`.
    pub command: usize,
    /// Whether a side whose dependencies differ from the checkout's installs its own.
    pub installs: bool,
    /// Whether the project's build runs first.
    pub builds: bool,
    /// Whether the checkout's other ignored files are copied.
    pub borrows: bool,
    /// Whether all of the real home folder can be read through the new one.
    #[serde(default, rename = "linksHome")]
    pub links_home: bool,
    /// How many times the tests have lost what kept red from loading.
    #[serde(default)]
    pub omissions: u8,
}

impl Attempt {
    #[must_use]
    pub fn omitting_nothing(self) -> Self {
        Self { omissions: 0, ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct JobId {
    pub role: Role,
    pub attempt: Attempt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Install,
    /// The user's own setup commands.
    Setup,
    Build,
    Test,
}

/// One run. It is never merged with another, nor dropped.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    pub job: JobId,
    pub spec: StoredSpec,
    /// `run` describes this phase.
    pub stopped_in: Phase,
    pub run: Run,
    /// The step that failed, if it was no test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_step: Option<Redacted>,
    /// What setup changed among the files that its artifact policy protects, if it stopped there, and else allows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup_changes: Vec<RepoPath>,
    /// With installing and building.
    pub total_ms: u64,
}

impl Observation {
    /// For a run that is only its test.
    pub fn of(role: Role, spec: StoredSpec, run: Run) -> Self {
        let (job, total_ms) = (JobId { role, attempt: Attempt::default() }, run.duration_ms);
        Self {
            job,
            spec,
            stopped_in: Phase::Test,
            run,
            failed_step: None,
            setup_changes: Vec::new(),
            total_ms,
        }
    }
}
