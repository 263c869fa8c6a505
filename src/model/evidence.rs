//! The stored report: a plan, every run that was made, and the conclusion that was drawn from them.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::claim::{Claim, Upkeep};
use super::conclusion::Conclusion;
use super::content::{Content, Id};
use super::hints::Hints;
use super::job::{Observation, Role};
use super::path::RepoPath;
use super::plan::Plan;
use super::redact::Redacted;
use super::results::{Key, Results};
use super::spec::{ArtifactPolicy, Expect, PatternKind, StoredSpec};
use super::split::Split;

pub const FORMAT_VERSION: u32 = 3;

/// Untracked files that runs left in the checkout.
pub type RunArtifacts = BTreeMap<RepoPath, Artifact>;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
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
    /// The branch that was checked out, by its full name, or `HEAD`. Format 1 did not store it.
    pub made_on: Option<String>,
    pub evidence: Evidence,
    pub review: Option<Review>,
    pub gate: Option<GateRecord>,
    pub origin: Option<Origin>,
    pub artifacts: RunArtifacts,
}

impl Default for Report {
    fn default() -> Self {
        let (evidence, artifacts) = Default::default();
        Self {
            version: FORMAT_VERSION,
            made_on: None,
            evidence,
            review: None,
            gate: None,
            origin: None,
            artifacts,
        }
    }
}

impl Report {
    /// The branch whose content the evidence describes.
    pub fn is_about(&self) -> Option<&str> {
        match &self.evidence.binding {
            Binding::Checkout => self.made_on.as_deref(),
            Binding::Branch(name) => Some(name),
            Binding::Commit => Some("a commit"),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub method: Method,
    /// What `red` ran on. Other methods make red themselves.
    pub red: Option<Subject>,
    pub green: Option<Subject>,
    /// Green, where it was a ref.
    pub commit: Option<Id>,
    pub binding: Binding,
    pub plan: Plan,
    pub runs: Vec<Observation>,
    pub remarks: Remarks,
    #[serde(default)]
    pub conclusion: Conclusion,
}

impl Evidence {
    pub fn is_recorded(&self) -> bool {
        self.method == Method::Recorded
    }

    /// The subject of the latest step.
    pub fn subject(&self) -> Option<&Subject> {
        self.green.as_ref().or(self.red.as_ref())
    }

    /// The options with which to start again from red.
    pub fn choices(&self) -> Option<&Choices> {
        self.red.as_ref().or(self.green.as_ref()).map(|subject| &subject.choices)
    }

    pub fn runs_of(&self, role: Role) -> impl Iterator<Item = &Observation> {
        self.runs.iter().filter(move |seen| seen.job.role == role)
    }

    /// Drops what is not needed once the conclusion is drawn: the tests that failed nowhere.
    pub fn trim(&mut self) {
        let failures = self.runs.iter().flat_map(|seen| &seen.run.results.failures);
        let mut needed: Vec<_> = failures.map(|test| Key::of(&test.id)).collect();
        needed.sort_unstable();
        let is_needed = |(key, _): &(Key, _)| needed.binary_search(key).is_ok();
        for results in self.runs.iter_mut().map(|seen| &mut seen.run.results) {
            if !results.others.iter().all(is_needed) || !results.passing.is_empty() {
                let others = results.others.iter().copied().filter(is_needed).collect();
                *results = Arc::new(Results { others, ..results.without_others() });
            }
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

/// A change from the merge base, how it splits, and how it was run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub base: Base,
    pub content: Content,
    pub split: Split,
    pub choices: Choices,
    /// The CI system's name for the run.
    pub ci: Option<Redacted>,
}

/// The options that shaped the evidence, as they were typed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[expect(clippy::struct_excessive_bools, reason = "they are the command line's switches")]
pub struct Choices {
    /// `None` if the command was inferred.
    pub command: Option<StoredSpec>,
    pub command_id: Option<String>,
    pub cwd: Option<RepoPath>,
    pub timeout_ms: Option<u64>,
    pub junit: Option<Redacted>,
    pub expect: Option<Expect>,
    pub patterns: Vec<(PatternKind, Redacted)>,
    pub repeat: Option<u32>,
    pub test_globs: Vec<Redacted>,
    pub fix_globs: Vec<Redacted>,
    pub setup_commands: Vec<Redacted>,
    pub artifact_policy: ArtifactPolicy,
    pub allowed_setup_changes: Vec<Redacted>,
    pub borrow_globs: Vec<Redacted>,
    pub no_borrow: bool,
    pub install: bool,
    pub allowed_writes: Vec<Redacted>,
    pub suite: bool,
    pub old_tests: bool,
    pub hunks: bool,
    pub hunks_budget_ms: Option<u64>,
}

/// What staleness is measured against.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Binding {
    #[default]
    Checkout,
    /// A branch, by its full name.
    Branch(String),
    /// A commit, which never changes.
    Commit,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// From `red` and `green`, in the checkout.
    #[default]
    Recorded,
    Prove,
    ProveCommit,
    VerifyCommits {
        red: Id,
    },
}

/// Facts for the reader, on which no verdict depends.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Remarks {
    /// The base has no policy file, so the checkout's was read.
    pub policy_from_checkout: bool,
    /// Tests that differ between the two refs. Red ran with green's.
    pub grafted_tests: Vec<RepoPath>,
    /// Files beyond tests in which red differs from the merge base.
    pub red_extras: Vec<RepoPath>,
    /// Green's own merge base, where that is later than red's. It is then the one that is run.
    pub later_base: Option<Id>,
    /// The nearest other local branch whose tip the change holds.
    pub stacked_on: Option<String>,
    /// Whether the scratch copy lies under a hidden folder, which some code refuses.
    pub is_under_hidden_folder: bool,
    /// Where a typed command proved nothing: the command that would have been inferred.
    pub inferred: Option<StoredSpec>,
    /// The system could not confine the tool's steps, so they could write anywhere.
    pub was_unconfined: bool,
    /// Green's tree, where it was not committed.
    pub tree: Option<Id>,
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

/// What the gate found before anything ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GateRecord {
    NoClaim,
    NoCode,
    /// The fix is only tools' settings, types or versions of dependencies.
    NoBehaviour,
    MergeQueue,
    NoCommonHistory,
    Waived(Redacted),
    WaivedByLabel(Redacted),
    Applies(Demand),
}

impl GateRecord {
    pub fn applies(&self) -> bool {
        matches!(self, Self::Applies(_))
    }
}

/// Why the gate wants a proof, and on what terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Demand {
    pub fail_on: Vec<String>,
    /// The change has a waiver, which the policy does not accept.
    pub refused_waiver: bool,
    /// Format 2 did not store it.
    pub claim: Option<Claim>,
    pub upkeep: Option<Upkeep>,
    pub forbids_waivers: bool,
    pub waiver_label: Option<Redacted>,
    pub is_in_a_pull_request: bool,
}

/// Where `bisect` found that the bug came in.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// `None` if skipped commits hide it, or no commit without the bug was found.
    pub first_bad: Option<Id>,
    pub last_good: Option<Id>,
    /// The oldest commit that was seen to have the bug. With `lastGood`, it gives the range.
    pub oldest_bad: Option<Id>,
    /// The subject of `oldestBad`.
    pub subject: Redacted,
    /// Commits on which the tests did not load, or failed in another way.
    pub skipped: Vec<Id>,
    /// The tags on which the test failed, oldest first. With no `triedTags`, they were only inferred.
    pub affected_tags: Vec<String>,
    /// The tags that were run, oldest first.
    #[serde(default)]
    pub tried_tags: Vec<String>,
    /// Whether the limit on tags was reached before one passed.
    #[serde(default)]
    pub has_untried_tags: bool,
    /// How many commits were run, those of tags included.
    pub tried: usize,
}
