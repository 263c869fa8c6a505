//! Red passed. Before the test is blamed for that, these controls rule out every other cause.

use super::finding::Finding;
use super::inquiry::{Asking, Inquiry};
use super::{Conclusion, repeats};
use crate::model::job::Role;
use crate::model::plan::{Scope, TestKind};
use crate::model::run::Outcome;

/// Past this many controls, one file that is not loaded is enough to name.
const NAMED_IN_FULL: usize = 8;

impl<'a> Inquiry<'a> {
    pub fn blame(&self, passed: Conclusion<'a>) -> Asking<Conclusion<'a>> {
        let (plan, attempt) = (self.plan, passed.attempt);
        let instead = |finding| Ok(Conclusion { findings: vec![finding], ..passed.clone() });
        if plan.test_files.is_empty() {
            return instead(Finding::NoTest);
        }
        self.repeated(Role::Red, attempt, repeats::before_blame)?;
        self.repeated(Role::Green, attempt, repeats::usual)?;
        // Those runs are part of `passed`, since each of them starts the inquiry anew.
        if !self.tests_ran_on_red(&passed)? {
            return instead(Finding::NewTestsNotRun);
        }
        if !plan.doubtful.is_empty() && !self.passes(Role::OtherRed, &passed)? {
            return instead(Finding::UnclearSplit);
        }
        let mut unloaded = Vec::new();
        for (group, files) in plan.sources.iter().enumerate() {
            if group >= NAMED_IN_FULL && !unloaded.is_empty() {
                break;
            }
            if !self.side(Role::BrokenFix(group), attempt).runs.is_empty() || self.is_open {
                unloaded.extend(
                    self.passes(Role::BrokenFix(group), &passed)?.then_some(files).into_iter().flatten(),
                );
            }
        }
        // A fix to manifests alone is in use only if each side has its own packages.
        let is_only_in_manifests = plan.sources.is_empty() && !attempt.installs;
        if is_only_in_manifests {
            unloaded.extend(&plan.fix);
        }
        if unloaded.is_empty() { Ok(passed) } else { instead(Finding::FixNotLoaded(unloaded)) }
    }

    /// Whether a control passes, apart from the tests that are left out.
    fn passes(&self, role: Role, passed: &Conclusion<'a>) -> Asking<bool> {
        let control = self.once(role, passed.attempt)?;
        let total = |side: &super::Side| side.results().next().map(crate::model::results::Results::total);
        let is_like_green = control.outcome() == Some(Outcome::Failed) && !passed.left_out.is_empty();
        Ok(control.outcome() == Some(Outcome::Passed)
            || is_like_green && total(&control) == total(&passed.green))
    }

    fn tests_ran_on_red(&self, passed: &Conclusion<'a>) -> Asking<bool> {
        let plan = self.plan;
        let checks_types = plan.kind(passed.attempt).scope == Scope::TypeCheck;
        let (Some(red), Some(green)) = (passed.red.results().next(), passed.green.results().next()) else {
            return Ok(true);
        };
        // A runner executes tests, so a test of types alone passes there whatever the types are.
        let only_has_type_tests =
            !plan.tests.is_empty() && plan.tests.iter().all(|test| test.kind == TestKind::Types);
        if (plan.changes_only_types || only_has_type_tests) && !checks_types && red.runner.is_some() {
            return Ok(false);
        }
        let edited =
            plan.tests.iter().filter(|test| test.kind == TestKind::Edited && !test.name.is_empty()).count();
        let names_can_tell = red.runner.is_some() && red.names_passes && red.own.is_some();
        if names_can_tell && edited > 0 {
            return Ok(self.not_run(&passed.red).iter().all(|test| test.kind != TestKind::Edited));
        }
        // Where only counts are known, any skip could be the new test.
        if red.total().ran() < green.total().ran() || red.total().skipped > 0 && !names_can_tell {
            return Ok(false);
        }
        let was_skipped = red.own.iter().flatten().any(|test| test.counts.ran() == 0);
        let has_no_control = !self.is_open && self.side(Role::BrokenTests, passed.attempt).runs.is_empty();
        Ok(!was_skipped && (has_no_control || !self.passes(Role::BrokenTests, passed)?))
    }
}
