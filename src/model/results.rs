//! What a test runner said.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::redact::Redacted;

/// Stands between a test's scope (its file, package or binary) and its name.
pub const SCOPE_END: char = '\t';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl Counts {
    pub fn one(status: Status) -> Self {
        let is = |wanted| u32::from(status == wanted);
        Self { passed: is(Status::Passed), failed: is(Status::Failed), skipped: is(Status::Skipped) }
    }

    pub fn ran(self) -> u32 {
        self.passed.saturating_add(self.failed)
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.passed = self.passed.saturating_add(other.passed);
        self.failed = self.failed.saturating_add(other.failed);
        self.skipped = self.skipped.saturating_add(other.skipped);
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |mut total, more| {
            total += more;
            total
        })
    }
}

/// Why a run is no plain pass or failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trouble {
    DidNotLoad,
    NoTests,
    Crashed,
    TimedOut,
}

/// A name under which at least one test failed. Tests may share a name, hence the counts.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    /// The scope and a tab, where the runner has scopes, then the name.
    pub id: Redacted,
    pub counts: Counts,
    /// `assertion`, or the type of the exception.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub how: Option<Redacted>,
}

impl Test {
    pub fn name(&self) -> &str {
        self.id.split_once(SCOPE_END).map_or(&self.id, |(_, name)| name)
    }
}

/// Stands for the id of a test that did not fail. Such tests are many, and are only ever looked up.
/// Two halves pack tighter beside the counts, and survive any JSON tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Key([u32; 2]);

impl Key {
    pub fn of(id: &Redacted) -> Self {
        let hash = Sha256::digest(id.as_bytes());
        Self([0, 4].map(|at| u32::from_be_bytes([hash[at], hash[at + 1], hash[at + 2], hash[at + 3]])))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Results {
    /// `None` if no runner was recognised.
    pub runner: Option<String>,
    /// One for each summary that the runner printed.
    pub summaries: Vec<Counts>,
    /// Sorted by id.
    pub failures: Vec<Test>,
    /// The tests that passed or were skipped, sorted by key.
    pub others: Vec<(Key, Counts)>,
    /// The names of the passing tests, one a line, unless they are very many. They are not stored.
    #[serde(skip)]
    pub passed_names: Option<String>,
    /// Whether the runner named every test that passed, so that a missing name is a missing test.
    pub names_passes: bool,
    /// Whether some tests passed without being counted, as in plain `go test`.
    pub uncounted_passes: bool,
    pub trouble: Option<Trouble>,
}

impl Results {
    pub fn total(&self) -> Counts {
        self.summaries.iter().copied().sum()
    }

    fn failure(&self, id: &Redacted) -> Option<&Test> {
        self.failures.binary_search_by(|test| test.id.cmp(id)).ok().map(|at| &self.failures[at])
    }

    pub fn has_failure(&self, id: &Redacted) -> bool {
        self.failure(id).is_some()
    }

    pub fn other(&self, key: Key) -> Option<Counts> {
        self.others.binary_search_by_key(&key, |(key, _)| *key).ok().map(|at| self.others[at].1)
    }

    /// `None` if the runner did not name this test.
    pub fn counts_of(&self, id: &Redacted) -> Option<Counts> {
        let parts = [self.failure(id).map(|test| test.counts), self.other(Key::of(id))];
        parts.iter().any(Option::is_some).then(|| parts.into_iter().flatten().sum())
    }
}
