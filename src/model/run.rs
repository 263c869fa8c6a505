//! What was observed when a command ran.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::RepoPath;
use super::redact::Redacted;
use super::results::Results;
use super::spec::PatternKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Interrupted,
}

impl Ending {
    pub fn exit_code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            Self::Signalled(_) | Self::TimedOut | Self::Interrupted => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    DidNotLoad,
    NoTests,
    AllSkipped,
    Crashed,
    TimedOut,
    Interrupted,
    NotStarted,
    Flaky,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    pub kind: PatternKind,
    pub pattern: Redacted,
    pub found: bool,
}

impl Sighting {
    pub fn holds(&self) -> bool {
        self.found != (self.kind == PatternKind::NotMatch)
    }
}

/// One run, or several that were merged by `judge::agreement`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub ending: Ending,
    pub results: Results,
    pub sightings: Vec<Sighting>,
    /// The failing assertion or the error, else the last lines of output.
    pub excerpt: Option<Redacted>,
    /// Tracked files that the run changed.
    pub rewrote: Vec<RepoPath>,
    /// A file that the fix adds, whose absence is all that red failed over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<RepoPath>,
    /// The longest of the runs.
    pub duration_ms: u64,
    pub runs: u32,
    /// How the last run ended, if it disagreed with the earlier ones.
    pub dissent: Option<Outcome>,
}
