//! Whether the tests fail or skip with the fix just as the base's own tests do. Then the cause is older than the change.

use super::inquiry::{Asking, Inquiry};
use super::side::{Side, outcome_of};
use super::table::{Table, fails_as_a_whole_alike};
use crate::model::finding::{Finding, Reason};
use crate::model::job::{Attempt, Observation};
use crate::model::results::{Results, Test};
use crate::model::run::Outcome;

fn fails_alike(green: &Observation, red: &Side, base: &Observation) -> bool {
    let (now, then) = (&green.run.results, &base.run.results);
    // Unrelated assertions often fail with the same words.
    let has_an_old_error = |test: &Test| {
        let is_the_same = |old: &Test| old.signature().is_some() && old.signature() == test.signature();
        !test.failed_an_assertion() && then.failures.iter().any(is_the_same)
    };
    // Where the fix changes the error, it is the code that fails.
    let failed_before = |test: &Test| {
        let mut on_red = red.results().filter_map(|results| results.failure(&test.id));
        then.has_failure(&test.id) && on_red.all(|it| it.signature() == test.signature())
    };
    if now.failures.is_empty() {
        outcome_of(base) == Outcome::Failed && green.run.signature == base.run.signature
    } else {
        now.failures.iter().all(|test| failed_before(test) || has_an_old_error(test))
    }
}

fn skips_alike(now: &Results, then: &Results) -> bool {
    let is_skipped =
        |results: &Results, test: &Test| results.counts_of(&test.id).is_some_and(|it| it.ran() == 0);
    let has_an_old_reason = |test: &Test| {
        let mut reasons = now.skip_reasons.iter().filter(|(name, _)| test.id.ends_with(&**name));
        reasons.any(|(_, reason)| then.skip_reasons.iter().any(|(_, old)| old == reason))
    };
    let mut skipped = now.own.iter().flatten().filter(|test| is_skipped(now, test));
    skipped.any(|test| is_skipped(then, test) || has_an_old_reason(test))
}

impl Inquiry<'_> {
    /// This costs a run of the base, so it is asked only for the gate, which would hold the change up.
    pub fn is_inherited(&self, finding: &Finding, table: &Table, attempt: Attempt) -> Asking<bool> {
        let Some(green) = table.green.first().filter(|_| self.plan.is_gated) else { return Ok(false) };
        let results = &green.run.results;
        Ok(match finding.reason() {
            Reason::FailsOnBoth => {
                // A suite that names no test and fails on the base too says nothing about the change's tests.
                let is_mute = self.plan.kind(attempt).scope.is_wide() && !table.green.names_tests();
                self.base(attempt)?.first().is_some_and(|base| {
                    fails_alike(green, &table.red, base) || is_mute && fails_as_a_whole_alike(green, base)
                })
            }
            Reason::AllSkipped | Reason::TestNotRun if results.total().skipped > 0 => {
                self.base(attempt)?.results().any(|base| skips_alike(results, base))
            }
            _ => false,
        })
    }
}
