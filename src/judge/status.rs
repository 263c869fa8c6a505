//! One test's status on one side, from what its runner said in each run.

use super::side::{Side, outcome_of};
use super::verdict::{Cause, Status};
use crate::model::job::{Observation, Phase};
use crate::model::redact::Redacted;
use crate::model::results::{Counts, Results, Trouble};
use crate::model::run::Outcome;

pub const FAILED: Status = Status::Failed(Cause::Behaviour);

impl Status {
    pub fn has_run(self) -> bool {
        matches!(self, Self::Passed | Self::Failed(_) | Self::Flaky)
    }
}

/// What kept some tests from running, beside any that failed.
pub fn trouble(results: &Results) -> Option<Trouble> {
    results.trouble.filter(|it| *it != Trouble::NoTests)
}

/// Whether every test that the command has was reached.
pub fn is_complete(seen: &Observation) -> bool {
    let has_ended = !matches!(outcome_of(seen), Outcome::Crashed | Outcome::TimedOut | Outcome::Interrupted);
    seen.stopped_in == Phase::Test && has_ended && trouble(&seen.run.results).is_none()
}

/// Whether everything that ran in `other` can have run in `counts`.
fn covers(counts: Counts, other: Counts) -> bool {
    counts.ran() >= other.ran() && counts.skipped <= other.skipped
}

/// A run may stop at its first failing summary, so later ones cannot make up for a lost test.
pub fn counts_cover(results: &Results, other: &Results) -> bool {
    let (own, others) = (&results.summaries, &other.summaries);
    own.len() >= others.len() && own.iter().zip(others).all(|(own, other)| covers(*own, *other))
        || own.len() == others.len() && covers(results.total(), other.total())
}

/// `failing` is a run in which the test failed. Where a runner only counts its passes, the counts are compared with it.
fn in_run(seen: &Observation, id: &Redacted, failing: Option<&Results>) -> Status {
    let results = &*seen.run.results;
    let passed = if results.retried(id) { Status::Flaky } else { Status::Passed };
    // Tests may share a name, and then as many of them must pass as ran in the other run.
    let all_passed =
        |counts| failing.and_then(|it| it.counts_of(id)).is_none_or(|other| covers(counts, other));
    match results.counts_of(id) {
        Some(counts) if counts.failed > 0 => FAILED,
        Some(counts) if counts.passed > 0 && all_passed(counts) => passed,
        Some(_) => Status::Skipped,
        None if !is_complete(seen) || results.runner.is_none() => Status::Unknown,
        None if results.names_passes => Status::Absent,
        None if failing.is_some_and(|other| counts_cover(results, other)) => passed,
        None => Status::Unknown,
    }
}

/// A repeat is never a retry: the runs must agree.
pub fn agreed(statuses: impl IntoIterator<Item = Status>) -> Status {
    let agree = |one: Status, other: Status| if one == other { one } else { Status::Flaky };
    statuses.into_iter().reduce(agree).unwrap_or(Status::Unknown)
}

impl Side<'_> {
    pub fn status(&self, id: &Redacted, failing: Option<&Results>) -> Status {
        let mut statuses = self.runs.iter().map(|seen| (seen, in_run(seen, id, failing)));
        let first = statuses.next().map(|(_, status)| status);
        // A repeat says nothing of a test that it did not reach, or whose result came from the runner's cache.
        let is_telling = |(seen, status): &(&&Observation, Status)| {
            *status != Status::Unknown || is_complete(seen) && !seen.run.results.uncounted_passes
        };
        agreed(first.into_iter().chain(statuses.filter(is_telling).map(|(_, status)| status)))
    }
}
