//! What a test runner said.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// The results under one name. Tests may share a name, hence the counts.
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

    pub fn failed(&self) -> bool {
        self.counts.failed > 0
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
    pub tests: Vec<Test>,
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

    pub fn find(&self, id: &Redacted) -> Option<&Test> {
        self.tests.binary_search_by(|test| test.id.cmp(id)).ok().map(|at| &self.tests[at])
    }

    pub fn keep_only_failures(&mut self) {
        self.tests.retain(Test::failed);
        self.tests.shrink_to_fit();
    }

    pub fn failures(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|test| test.failed())
    }
}
