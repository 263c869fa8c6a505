//! The runs of one job, seen together. They must agree: a repeat is never a retry.

use super::outcome;
use crate::model::job::{Observation, Phase};
use crate::model::results::{Results, Test};
use crate::model::run::{Ending, Outcome};

#[derive(Debug, Clone, Default)]
pub struct Side<'a> {
    pub runs: Vec<&'a Observation>,
}

/// A step before the tests that fails is no test result, whatever it prints.
pub fn outcome_of(seen: &Observation) -> Outcome {
    match (seen.stopped_in, outcome(&seen.run)) {
        (Phase::Test, found)
        | (_, found @ (Outcome::Interrupted | Outcome::TimedOut | Outcome::NotStarted)) => found,
        _ => Outcome::DidNotLoad,
    }
}

impl<'a> Side<'a> {
    pub fn first(&self) -> Option<&'a Observation> {
        self.runs.first().copied()
    }

    /// The first run that did not pass, or else the first.
    pub fn telling_run(&self) -> Option<&'a Observation> {
        self.runs.iter().copied().find(|seen| outcome_of(seen) != Outcome::Passed).or(self.first())
    }

    pub fn telling_results(&self) -> Option<&'a Results> {
        self.telling_run().map(|seen| &*seen.run.results)
    }

    pub fn names_tests(&self) -> bool {
        self.results().any(|results| results.runner.is_some())
    }

    pub fn lacks_a_download(&self) -> bool {
        self.runs.iter().any(|seen| seen.run.missing.download)
    }

    pub fn missing_modules(&self) -> Vec<&'a str> {
        self.runs.iter().flat_map(|seen| seen.run.missing.modules()).collect()
    }

    /// Whether it went wrong as it would for want of a file.
    pub fn may_lack_files(&self) -> bool {
        let says_so = self.runs.iter().any(|seen| !seen.run.missing.files.is_empty());
        says_so
            || matches!(self.outcome(), Some(Outcome::DidNotLoad | Outcome::AllSkipped | Outcome::NotStarted))
    }

    pub fn results(&self) -> impl Iterator<Item = &'a Results> + use<'a, '_> {
        self.runs.iter().map(|seen| &*seen.run.results)
    }

    /// `None` if it was not run.
    pub fn outcome(&self) -> Option<Outcome> {
        let first = outcome_of(self.first()?);
        Some(if self.runs.iter().any(|seen| seen.run.ending == Ending::Interrupted) {
            Outcome::Interrupted
        } else if self.dissenter().is_some()
            || first == Outcome::Passed && self.results().any(|it| it.was_retried)
        {
            Outcome::Flaky
        } else {
            first
        })
    }

    /// The number and outcome of the first run that disagrees with those before it.
    /// Which tests fail may vary, as with random inputs, as long as one fails every time.
    pub fn dissenter(&self) -> Option<(usize, Outcome)> {
        let first = self.first()?;
        let (expected, results) = (outcome_of(first), &first.run.results);
        let mut steady: Vec<_> = results.failures.iter().collect();
        self.runs.iter().zip(1..).skip(1).find_map(|(seen, number)| {
            let (found, again) = (outcome_of(seen), &seen.run.results);
            steady.retain(|test| again.has_failure(&test.id));
            let came_from_a_cache = again.uncounted_passes && !results.uncounted_passes;
            let agrees = found == expected
                && seen.run.sightings == first.run.sightings
                && (seen.run.ending == Ending::Exited(0)) == (first.run.ending == Ending::Exited(0))
                && (found != Outcome::Passed || came_from_a_cache || again.total() == results.total())
                && steady.is_empty() == results.failures.is_empty();
            (!agrees).then_some((number, found))
        })
    }

    /// The tests that failed in every run.
    pub fn steady_failures(&self) -> Vec<&'a Test> {
        let first = self.results().take(1).flat_map(|results| &results.failures);
        first.filter(|test| self.results().skip(1).all(|results| results.has_failure(&test.id))).collect()
    }

    /// The tests that failed in any run, sorted.
    pub fn failures(&self) -> Vec<&'a Test> {
        let mut all: Vec<&Test> = Vec::new();
        for results in self.results() {
            let known = all.len();
            for test in &results.failures {
                if all[..known].binary_search_by(|other| other.id.cmp(&test.id)).is_err() {
                    all.push(test);
                }
            }
            all.sort_by(|a, b| a.id.cmp(&b.id));
        }
        all
    }

    #[must_use]
    pub fn only(&self, wanted: Outcome) -> Self {
        Self { runs: self.runs.iter().copied().filter(|seen| outcome_of(seen) == wanted).collect() }
    }
}
