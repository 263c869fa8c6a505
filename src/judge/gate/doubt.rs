//! Where a missing proof may not be the author's doing. The gate then says `unchecked`, and the verdict stays as it is.

use crate::judge::{Assessment, Side, outcome_of};
use crate::model::claim::Upkeep;
use crate::model::conclusion::TestResult;
use crate::model::evidence::GateRecord;
use crate::model::finding::{Finding, Reason};
use crate::model::job::{Observation, Role};
use crate::model::redact::Redactor;
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::runner::missing;

/// The reasons that say only that no test shows a bug.
const SHOWS_NO_BUG: [Reason; 7] = [
    Reason::NoTest,
    Reason::NoFix,
    Reason::NoTests,
    Reason::AllSkipped,
    Reason::TestNotRun,
    Reason::FixNotLoaded,
    Reason::RedPassed,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt<'a> {
    /// There may be no bug to show.
    Upkeep(&'a Upkeep),
    /// The tests fail or skip for a cause that the change did not bring, such as a missing package or database.
    Machine,
    /// Some test shows the bug, but red has a failure under a name that green's runner never gives.
    Names,
}

impl Assessment<'_> {
    pub fn gate_doubt(&self) -> Option<Doubt<'_>> {
        let Some(GateRecord::Applies(demand)) = &self.report.gate else { return None };
        let finding = self.finding()?;
        match finding {
            _ if self.conclusion.is_inherited => Some(Doubt::Machine),
            Finding::FailsOnBoth(tests) if self.fail_for_want_of_a_module(tests) => Some(Doubt::Machine),
            _ if self.skip_for_want_of_a_module() => Some(Doubt::Machine),
            Finding::FailsWithoutTheTests => Some(Doubt::Machine),
            Finding::NewTestsNotRun(files) if !files.is_empty() && self.suite_fails() => Some(Doubt::Machine),
            Finding::TestNotRun(_) if self.are_only_unmatched() => Some(Doubt::Names),
            _ => {
                demand.upkeep.as_ref().filter(|_| SHOWS_NO_BUG.contains(&finding.reason())).map(Doubt::Upkeep)
            }
        }
    }

    fn fail_for_want_of_a_module(&self, tests: &[Test]) -> bool {
        let [on_red, on_green] = [&self.found.red, &self.found.green].map(Side::missing_modules);
        on_green.iter().any(|module| on_red.contains(module)) && !tests.iter().any(Test::failed_an_assertion)
    }

    /// If red has the module, it is the fix that asks for one that is not there.
    fn skip_for_want_of_a_module(&self) -> bool {
        let Some(reason) = self.skip_reason() else { return false };
        let is_so_on_red =
            self.found.red.results().flat_map(|it| &it.skip_reasons).any(|(_, it)| &**it == reason);
        is_so_on_red && missing::all(reason, &Redactor::default()).modules().next().is_some()
    }

    /// A suite that fails here may have stopped before it came to the changed files.
    fn suite_fails(&self) -> bool {
        let evidence = &self.report.evidence;
        let is_wide = |seen: &&Observation| evidence.plan.kind(seen.job.attempt).scope.is_wide();
        evidence.runs_of(Role::Green).filter(is_wide).any(|seen| outcome_of(seen) != Outcome::Passed)
    }

    /// Runners report an error outside any test as if it were one. A real test that green skips is named there.
    fn are_only_unmatched(&self) -> bool {
        let names_a_skip = self.conclusion.rows.iter().any(|row| row.green == TestResult::Skipped);
        let counts_a_skip = self.found.green.results().any(|it| !it.names_all() && it.total().skipped > 0);
        !self.found.flipped.is_empty() && !names_a_skip && !counts_a_skip
    }
}
