//! What was observed when a command ran.

use std::sync::Arc;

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

/// What an error says is not there. The judge reads this and never the output, which users may choose not to store.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Missing {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<Redacted>,
    /// Paths and modules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Redacted>,
    /// A package that could not be downloaded, since the tool runs offline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub download: bool,
    /// The changed test files that an error names, where the tests did not load.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub test_files: Vec<RepoPath>,
    /// Whether a process was ended with SIGKILL, as when memory runs out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_killed: bool,
}

impl Missing {
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(|named| named.strip_prefix("module "))
    }
}

/// A write outside the scratch copy, which the system refused.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RefusedWrite {
    /// `None` if the error does not name it.
    pub path: Option<Redacted>,
    /// The folder for `--allow-write`. `None` where that would be the checkout or the home folder.
    pub folder: Option<Redacted>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub ending: Ending,
    /// Repeats with equal results share them, since they can be large.
    pub results: Arc<Results>,
    pub sightings: Vec<Sighting>,
    /// The failing assertion or the error, else the last lines of output.
    pub excerpt: Option<Redacted>,
    /// Tracked files that the run changed.
    pub rewrote: Vec<RepoPath>,
    #[serde(default)]
    pub missing: Missing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_write: Option<RefusedWrite>,
    /// The same for two runs whose output ends in the same words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    pub duration_ms: u64,
}

impl Run {
    /// A run of which nothing is known but how it ended.
    pub fn ended(ending: Ending) -> Self {
        let (results, sightings, rewrote, missing) = Default::default();
        Self {
            ending,
            results,
            sightings,
            excerpt: None,
            rewrote,
            missing,
            refused_write: None,
            signature: None,
            duration_ms: 0,
        }
    }
}
