//! What a test runner said.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::path::RepoPath;
use super::plan::{ChangedTest, TestKind};
use super::redact::Redacted;
use super::text::regex;

/// Stands between a test's scope (its file, package or binary) and its name.
pub const SCOPE_END: char = '\t';
/// Stands for the runner, and for how it failed, of a step that names no test.
pub const EXIT_CODE: &str = "exit code";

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

/// How and where a test failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Failure {
    /// `None` where no output is stored.
    pub message: Option<Redacted>,
    /// The file and line in the test.
    pub place: Option<(RepoPath, usize)>,
    /// That line.
    pub source: Option<Redacted>,
    pub in_set_up: bool,
    /// Names that the error says are not there, or that the run says so of and the test has used.
    pub missing: Vec<Redacted>,
    /// New names that the test uses, if it failed over an undefined value.
    pub undefined_in: Vec<String>,
    /// Whether the error says that a call has too many or too few arguments.
    pub has_wrong_arguments: bool,
    /// Whether it is marked as expected to fail, and so "failed" by passing.
    pub was_expected_to_fail: bool,
    /// The same for two failures with the same message, apart from addresses, paths and times.
    pub signature: Option<String>,
    /// It serves to find `place`, and is never stored.
    #[serde(skip)]
    pub trace: String,
}

/// A test by its name. Tests may share a name, hence the counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    /// The scope and a tab, where the runner has scopes, then the name.
    pub id: Redacted,
    pub counts: Counts,
    /// `assertion`, or the type of the exception.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub how: Option<Redacted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
}

impl Test {
    pub fn name(&self) -> &str {
        self.id.split_once(SCOPE_END).map_or(&self.id, |(_, name)| name)
    }

    /// Its name without the file, class and groups around it.
    pub fn title(&self) -> &str {
        let name = self.name();
        let separator =
            regex!(r"::| > | › |#|\.(?:test|Test)").find_iter(name.split('[').next().unwrap_or(name)).last();
        separator.map_or(name, |it| name[it.start()..].trim_start_matches([':', ' ', '>', '›', '#', '.']))
    }

    /// Its id without what may be a position, as in `#12` or `case3`. The rows of a table that are named so share it.
    pub fn family(&self) -> String {
        regex!(r"(?-u)([#\[/=A-Za-z]|(?i:case|test|row|set|example)[ _-])[0-9]+")
            .replace_all(without_ordinal(&self.id), "$1")
            .into_owned()
    }

    /// The ids of the tests that it may be a subtest of, the innermost first.
    pub fn parents(&self) -> impl Iterator<Item = Redacted> {
        let start = self.id.len() - self.name().len();
        let ends = self.name().rmatch_indices('/').chain(self.name().rmatch_indices(" > "));
        ends.map(move |(at, _)| self.id.up_to(start + at))
    }

    pub fn signature(&self) -> Option<&str> {
        self.failure.as_ref()?.signature.as_deref()
    }

    /// Whether it stands for a whole step, of which only the exit code is known.
    pub fn is_a_whole_step(&self) -> bool {
        self.how.as_deref() == Some(EXIT_CODE)
    }

    pub fn failed_an_assertion(&self) -> bool {
        self.how.as_deref() == Some("assertion")
    }

    /// The same test, as having ended `run`.
    #[must_use]
    pub fn crashed(&self, run: &super::run::Run) -> Self {
        let failure = Failure { message: run.excerpt.clone(), ..Failure::default() };
        Self {
            id: self.id.clone(),
            counts: Counts::one(Status::Failed),
            how: None,
            failure: Some(failure.into()),
        }
    }
}

/// Stands between a name and its number, in the second and later of tests that share a title.
pub const ORDINAL: &str = " (no. ";

pub fn without_ordinal(id: &str) -> &str {
    id.strip_suffix(')').and_then(|it| it.rsplit_once(ORDINAL)).map_or(id, |(name, _)| name)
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

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// The tests that passed or were skipped, by name. `None` if they are very many.
    /// Once a run is over, only the change's own are kept.
    #[serde(default)]
    pub own: Option<Vec<Test>>,
    /// Once a run is over, the rest of `own`. They serve to compare runs, and are not stored.
    #[serde(skip)]
    pub passing: Vec<Test>,
    /// The files or packages that did not load, where the runner names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unloaded: Vec<Redacted>,
    /// The tests that `was_retried` is about, where the runner names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retries: Vec<Redacted>,
    /// The first tests that were skipped with a reason, each with that reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_reasons: Vec<(Redacted, Redacted)>,
    /// Whether the runner named every test that passed, so that a missing name is a missing test.
    pub names_passes: bool,
    /// Whether some tests passed without being counted, as in plain `go test`.
    pub uncounted_passes: bool,
    pub trouble: Option<Trouble>,
    /// Whether a test passed only when the runner tried it again.
    #[serde(default)]
    pub was_retried: bool,
    /// Where no runner was recognised: how many skipped tests the end of the output mentions.
    #[serde(default)]
    pub skips_mentioned: u32,
}

impl Results {
    pub fn total(&self) -> Counts {
        self.summaries.iter().copied().sum()
    }

    pub fn keep_names_of(&mut self, tests: &[ChangedTest]) {
        if let Some(named) = &mut self.own {
            let is_own =
                |test: &Test| tests.iter().any(|own| own.kind != TestKind::Reader && own.is_called(&test.id));
            self.passing.extend(named.extract_if(.., |test| !is_own(test)));
            named.shrink_to_fit();
        }
    }

    /// Every test whose name is known.
    pub fn named(&self) -> impl Iterator<Item = &Test> {
        self.failures.iter().chain(self.own.iter().flatten()).chain(&self.passing)
    }

    /// Whether a test that is not among [`Self::named`] did not run.
    pub fn names_all(&self) -> bool {
        self.runner.is_some() && self.names_passes && self.own.is_some()
    }

    pub fn retried(&self, id: &Redacted) -> bool {
        self.was_retried && (self.retries.is_empty() || self.retries.contains(id))
    }

    /// A copy without the keys, which can be many.
    #[must_use]
    pub fn without_others(&self) -> Self {
        let (runner, summaries, failures, own) =
            (self.runner.clone(), self.summaries.clone(), self.failures.clone(), self.own.clone());
        let (unloaded, retries) = (self.unloaded.clone(), self.retries.clone());
        Self {
            runner,
            summaries,
            failures,
            own,
            unloaded,
            retries,
            others: Vec::new(),
            passing: Vec::new(),
            skip_reasons: self.skip_reasons.clone(),
            ..*self
        }
    }

    /// Adds the results of another step of the same run.
    pub fn absorb(&mut self, other: Self) {
        let mut runners: Vec<_> = self.runner.take().into_iter().chain(other.runner).collect();
        runners.dedup();
        self.runner = (!runners.is_empty()).then(|| runners.join(", "));
        self.summaries.extend(other.summaries);
        self.failures.extend(other.failures);
        self.others.extend(other.others);
        self.passing.extend(other.passing);
        self.unloaded.extend(other.unloaded);
        self.retries.extend(other.retries);
        self.skip_reasons.extend(other.skip_reasons);
        self.own = self.own.take().zip(other.own).map(|(own, more)| [own, more].concat());
        self.names_passes &= other.names_passes;
        self.uncounted_passes |= other.uncounted_passes;
        self.was_retried |= other.was_retried;
        self.trouble =
            self.trouble.into_iter().chain(other.trouble).min_by_key(|trouble| *trouble == Trouble::NoTests);
        self.merge_namesakes();
    }

    /// One id can occur in several sessions.
    pub fn merge_namesakes(&mut self) {
        self.failures.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        self.failures
            .dedup_by(|later, kept| (later.id == kept.id).then(|| kept.counts += later.counts).is_some());
        self.others.sort_unstable_by_key(|(key, _)| *key);
        self.others.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 += later.1).is_some());
    }

    pub fn failure(&self, id: &Redacted) -> Option<&Test> {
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
