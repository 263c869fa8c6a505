//! The wider runs that look for tests which the change breaks.

use super::inquiry::{Asking, Inquiry};
use super::repeats;
use super::side::Side;
use super::status::FAILED;
use super::table::{Entry, Table};
use super::verdict::{Meaning, Status};
use crate::model::conclusion::OtherTests;
use crate::model::job::{Attempt, Role};
use crate::model::plan::{Reach, Scope};
use crate::model::results::Test;
use crate::model::run::Ending;

/// A wider run with the fix.
#[derive(Debug, Clone, Copy)]
pub struct Check {
    pub attempt: Attempt,
    pub limit_ms: Option<u64>,
}

impl<'a> Inquiry<'a> {
    /// The wider runs for a change that `attempt` decides, the narrowest first.
    pub fn checks(&self, attempt: Attempt) -> Vec<Check> {
        let (plan, attempt) = (self.plan, attempt.omitting_nothing());
        let limit_ms = Some(repeats::wider_limit_ms(&self.side(Role::Green, attempt)));
        let has_files = plan.is_inferred && plan.kind(attempt).scope != Scope::TypeCheck;
        let files =
            self.with_whole_files(attempt).filter(|_| has_files).map(|attempt| Check { attempt, limit_ms });
        match (plan.reach, self.with_the_suite(attempt)) {
            (Reach::Suite, Some(attempt)) => vec![Check { attempt, limit_ms: Some(plan.timeout_ms) }],
            _ if plan.repeat == Some(1) => Vec::new(),
            (Reach::SuiteForAWhile, Some(attempt)) => {
                files.into_iter().chain([Check { attempt, limit_ms }]).collect()
            }
            _ => Vec::from_iter(files),
        }
    }

    pub fn other_tests(&self, check: Check, table: &Table) -> Option<OtherTests> {
        let seen = self.side(Role::Green, check.attempt).first()?;
        let (results, was_cut_short) = (&seen.run.results, seen.run.ending == Ending::TimedOut);
        let passed_there = |test: &&Test| results.counts_of(&test.id).is_some_and(|it| it.passed > 0);
        let in_the_table = table.entries.iter().filter_map(Entry::test).filter(passed_there).count();
        let passed = results.total().passed.saturating_sub(in_the_table.try_into().unwrap_or(u32::MAX));
        let is_suite = self.plan.kind(check.attempt).scope.is_wide();
        (passed > 0 || was_cut_short).then_some(OtherTests { passed, is_suite, was_cut_short })
    }

    /// Runs the `checks`. A test that failed with the fix under any command stays in the table until it is seen to pass.
    ///
    /// `decisive` is the attempt whose rows the table has already.
    pub fn add_failures_elsewhere(
        &self,
        table: &mut Table<'a>,
        decisive: Option<Attempt>,
        checks: &[Check],
    ) -> Asking<()> {
        for check in checks {
            self.within(check.limit_ms).once(Role::Green, check.attempt)?;
        }
        for other in self.attempts_on_green().into_iter().filter(|other| Some(*other) != decisive) {
            let check = checks.iter().find(|check| check.attempt == other);
            // Red and the base must get as far as green did.
            let inquiry = self.within(check.and_then(|it| it.limit_ms).map(|limit| limit.saturating_mul(3)));
            let mut found = inquiry.open_failures(other, table)?;
            match check {
                Some(_) => found.extend(inquiry.unnamed_failure_under(other)?.entries),
                None => self.doubt_own_failures(table, other)?,
            }
            table.entries.extend(found);
        }
        Ok(())
    }

    /// Each attempt that has run tests on green as it is.
    fn attempts_on_green(&self) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        for attempt in
            self.seen.iter().filter(|seen| seen.job.role == Role::Green).map(|seen| seen.job.attempt)
        {
            if attempt.omissions == 0
                && self.plan.kind(attempt).scope.runs_tests()
                && !attempts.contains(&attempt)
            {
                attempts.push(attempt);
            }
        }
        attempts
    }

    /// The rows of the tests that fail with the fix under `other`, and of which `table` knows nothing.
    fn open_failures(&self, other: Attempt, table: &Table<'a>) -> Asking<Vec<Entry<'a>>> {
        let runner = |side: &Side| side.results().next().and_then(|it| it.runner.clone());
        let is_another_runner = runner(&self.side(Role::Green, other)) != runner(&table.green);
        let mut found = self.failures_under(other, |test| self.is_known(test, table, is_another_runner))?;
        if !self.plan.kind(other).scope.can_refute() {
            found.entries.iter_mut().for_each(|entry| entry.row.red = Status::Unknown);
        } else if found.has(Meaning::Broken) {
            self.repeated(Role::Green, other, |side| repeats::before_calling_broken(self.plan, side))?;
            self.repeated(Role::Red, other, |_| 2)?;
        }
        Ok(found.entries)
    }

    /// Whether the table has the test already, or shows that it passes. Another runner may call it by another name.
    fn is_known(&self, test: &Test, table: &Table, is_another_runner: bool) -> bool {
        let own = self.plan.own(&test.id).filter(|own| is_another_runner && !own.has_as_a_row(&test.id));
        let is_it = |other: &Test| other.id == test.id || own.is_some_and(|own| own.is_called(&other.id));
        let has_its_result = |entry: &Entry| entry.row.green.has_run() && entry.test().is_some_and(is_it);
        table.green.status(&test.id, None) == Status::Passed || table.entries.iter().any(has_its_result)
    }

    /// An own test's failure under an attempt that was given up must be that attempt's doing, and not chance.
    fn doubt_own_failures(&self, table: &mut Table<'a>, other: Attempt) -> Asking<()> {
        let failed_there =
            |test: &Test| self.side(Role::Green, other).results().any(|it| it.has_failure(&test.id));
        let is_in_doubt = |entry: &&mut Entry| {
            entry.row.meaning() == Meaning::Evidence && entry.test().is_some_and(failed_there)
        };
        for entry in table.entries.iter_mut().filter(is_in_doubt) {
            let again = self.repeated(Role::Green, other, |side| repeats::usual(self.plan, side).min(2))?;
            if entry.test().is_some_and(|test| again.status(&test.id, None) != FAILED) {
                entry.row.green = Status::Flaky;
            }
        }
        Ok(())
    }
}
