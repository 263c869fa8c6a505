//! The stored report. It holds observations only; `judge::assess` draws the conclusions.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::content::{Content, Id};
use super::hints::Hints;
use super::path::RepoPath;
use super::redact::Redacted;
use super::results::Key;
use super::run::{Ending, Run};
use super::spec::{ArtifactPolicy, StoredSpec};
use super::split::Split;

pub const FORMAT_VERSION: u32 = 1;

/// Untracked files that runs left behind.
pub type Litter = BTreeMap<RepoPath, Left>;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Left {
    /// The content that it was left with. `None` for the tool's own output, which was still being written.
    pub id: Option<Id>,
    /// Whether a run only rewrote it, so that it may be a test's input.
    pub was_there: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of the stored format.
    pub version: u32,
    pub evidence: Evidence,
    pub review: Option<Review>,
    pub litter: Litter,
}

impl Default for Report {
    fn default() -> Self {
        Self { version: FORMAT_VERSION, evidence: Evidence::default(), review: None, litter: Litter::new() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// From `red` and `green`, in the checkout.
    Recorded { red: Option<Box<Recording>>, green: Option<Box<Recording>> },
    /// From commit mode, in the scratch worktree.
    Replayed(Box<Replay>),
}

impl Default for Evidence {
    fn default() -> Self {
        Self::Recorded { red: None, green: None }
    }
}

impl Evidence {
    pub fn red(&self) -> Option<&Side> {
        match self {
            Self::Recorded { red, .. } => red.as_ref().map(|recording| &recording.side),
            Self::Replayed(replay) => replay.trial.red.as_ref(),
        }
    }

    pub fn green(&self) -> Option<&Side> {
        match self {
            Self::Recorded { green, .. } => green.as_ref().map(|recording| &recording.side),
            Self::Replayed(replay) => replay.trial.green.as_ref(),
        }
    }

    pub fn replay(&self) -> Option<&Replay> {
        match self {
            Self::Recorded { .. } => None,
            Self::Replayed(replay) => Some(replay),
        }
    }

    /// What green ran on.
    pub fn green_subject(&self) -> Option<&Subject> {
        match self {
            Self::Recorded { green, .. } => green.as_ref().map(|recording| &recording.subject),
            Self::Replayed(replay) => Some(&replay.subject),
        }
    }

    /// What red ran on, where that is the checkout.
    pub fn red_subject(&self) -> Option<&Subject> {
        match self {
            Self::Recorded { red, .. } => red.as_ref().map(|recording| &recording.subject),
            Self::Replayed(_) => None,
        }
    }

    /// The subject of the latest step.
    pub fn subject(&self) -> Option<&Subject> {
        self.green_subject().or(self.red_subject())
    }

    /// Drops what no verdict can need: the tests that failed nowhere.
    pub fn trim(&mut self) {
        let failures = self.red().into_iter().flat_map(|red| &red.run.results.failures);
        let needed: HashSet<_> = failures.map(|test| Key::of(&test.id)).collect();
        let runs: Vec<_> = match self {
            Self::Recorded { red, green } => {
                red.iter_mut().chain(green).map(|recording| &mut recording.side.run).collect()
            }
            Self::Replayed(replay) => {
                let Trial { red, green, merge_base, .. } = &mut replay.trial;
                red.iter_mut().chain(green).map(|side| &mut side.run).chain(merge_base).collect()
            }
        };
        for run in runs {
            run.results.others.retain(|(key, _)| needed.contains(key));
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Base {
    pub name: String,
    /// Whether any clone would find this base unaided.
    pub is_default: bool,
}

/// A change from the merge base, and how it divides.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub base: Base,
    pub content: Content,
    pub split: Split,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    pub spec: StoredSpec,
    pub run: Run,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    pub subject: Subject,
    pub side: Side,
    pub choices: Choices,
    pub in_ci: bool,
}

/// The options that shaped the evidence, as they were typed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Choices {
    pub command_id: Option<String>,
    pub repeat: Option<u32>,
    pub test_globs: Vec<Redacted>,
    pub fix_globs: Vec<Redacted>,
    pub setup_commands: Vec<Redacted>,
    pub artifact_policy: ArtifactPolicy,
    pub allowed_setup_changes: Vec<Redacted>,
    pub borrow_globs: Vec<Redacted>,
    pub no_borrow: bool,
}

/// What staleness is measured against.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Binding {
    Checkout,
    /// A branch, by its full name.
    Branch(String),
    /// A commit, which never changes.
    Commit,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Prove,
    ProveCommit,
    VerifyCommits { red: Id },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    pub method: Method,
    pub subject: Subject,
    /// Green, where it was a ref.
    pub commit: Option<Id>,
    pub binding: Binding,
    pub choices: Choices,
    /// The command as typed, for when nothing ran.
    pub typed: Option<StoredSpec>,
    pub in_ci: bool,
    /// The base has no policy file, so the checkout's was read.
    pub policy_from_checkout: bool,
    /// The files in which red and green differ, tests aside.
    pub fix: Vec<RepoPath>,
    /// Tests that differ between the two refs. Red ran with green's.
    pub grafted_tests: Vec<RepoPath>,
    /// Files beyond tests in which red differs from the merge base.
    pub red_extras: Vec<RepoPath>,
    /// Green's own merge base, where that is later than red's. It is then the one that is run.
    pub later_base: Option<Id>,
    pub trial: Trial,
    pub probes: Probes,
    pub old_tests: Option<OldTests>,
    pub hunks: Option<Vec<Hunk>>,
}

/// The runs of one command.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub red: Option<Side>,
    pub green: Option<Side>,
    /// The merge base with green's tests, where red is more than that.
    pub merge_base: Option<Run>,
    pub obstacle: Option<Obstacle>,
    /// Allow-listed files that setup changed.
    pub setup_changes: Vec<RepoPath>,
}

/// Why the sides could not be run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    NoTest,
    NoCommand,
    SetupFailed { command: Redacted, ending: Ending, excerpt: Option<Redacted> },
    SetupBreach { files: Vec<RepoPath> },
}

/// What was found out before blaming the test or the fix. `None` means not asked.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Probes {
    pub fix_loaded: Option<bool>,
    pub new_tests_ran: Option<bool>,
    /// Ignored files of the checkout that the worktree lacks.
    pub lacking: Vec<RepoPath>,
    /// Green failed under a hidden folder, and passed in a worktree that is under none.
    pub passes_elsewhere: bool,
    /// The project's own command for building its ignored files.
    pub build_command: Option<String>,
    /// Manifests that declare other dependencies than the borrowed ones, where that could explain the result.
    pub differing_manifests: Vec<RepoPath>,
    /// The command that would install a side's own.
    pub install_command: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct OldTests {
    /// Tests that passed on the base and fail on the fixed code.
    pub broken: Vec<String>,
    /// False if the base's tests could not be run, so that `broken` says nothing.
    pub checked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HunkResult {
    Pinned,
    Unpinned,
    DidNotLoad,
    NotTried,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub path: RepoPath,
    /// The first changed line, in green.
    pub line: usize,
    pub result: HunkResult,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub base: Base,
    pub content: Content,
    pub binding: Binding,
    pub hints: Hints,
}
