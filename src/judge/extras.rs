//! `--old-tests` and `--hunks`. They advise the reviewer, and never change the verdict.

use super::Conclusion;
use super::inquiry::{Asking, Inquiry};
use super::side::Side;
use crate::model::evidence::{Hunk, HunkResult, OldTests};
use crate::model::job::{Attempt, Role};
use crate::model::plan::Scope;
use crate::model::run::Outcome;
use crate::model::spec::Expect;

impl<'a> Inquiry<'a> {
    /// The base's tests on the fixed code.
    pub fn old_tests(&self, found: &Conclusion<'a>) -> Asking<Option<OldTests>> {
        let green_works = found.green.outcome() == Some(Outcome::Passed) || !found.left_out.is_empty();
        if !self.plan.checks_old_tests || !green_works {
            return Ok(None);
        }
        let checked = |broken| Ok(Some(OldTests { broken, checked: true }));
        let edited = &self.plan.edited_test_files;
        if edited.is_empty() {
            return checked(Vec::new());
        }
        let has_a_result = |side: &Side| matches!(side.outcome(), Some(Outcome::Passed | Outcome::Failed));
        // The user's command may name a test that the base does not have.
        let typed: Option<Attempt> = (!self.plan.is_inferred).then_some(found.attempt);
        for attempt in
            typed.into_iter().chain(self.others(found.attempt, |kind| kind.scope == Scope::OldTests))
        {
            let fixed = self.once(Role::OldTests, attempt)?;
            if fixed.outcome() == Some(Outcome::Passed) {
                return checked(Vec::new());
            }
            if !has_a_result(&fixed) || !has_a_result(&self.once(Role::Base, attempt)?) {
                continue;
            }
            let (base, failures) = (self.side(Role::Base, attempt), fixed.failures());
            return checked(if failures.is_empty() {
                // Where the runner names no test, the edited test files stand for them.
                edited
                    .iter()
                    .filter(|_| base.outcome() == Some(Outcome::Passed))
                    .map(ToString::to_string)
                    .collect()
            } else {
                failures
                    .into_iter()
                    .filter(|test| base.passed(test))
                    .map(|test| test.name().to_owned())
                    .collect()
            });
        }
        Ok(Some(OldTests::default()))
    }

    /// Undoes each hunk of a proven fix alone, to see whether the test notices.
    pub fn hunks(&self, found: &Conclusion<'a>) -> Asking<Option<Vec<Hunk>>> {
        let Some(places) = self.plan.hunks.as_ref().filter(|_| found.findings.is_empty()) else {
            return Ok(None);
        };
        let (mut hunks, mut used_ms) = (Vec::new(), 0);
        for (index, place) in places.iter().enumerate() {
            let role = Role::WithoutHunk(index);
            let side = if used_ms < self.plan.hunks_budget_ms {
                self.once(role, found.attempt)?
            } else {
                Side::default()
            };
            used_ms += side.first().map_or(0, |seen| seen.total_ms);
            let still_passes =
                !found.flipped.is_empty() && found.flipped.iter().all(|test| side.passed(test));
            let result = match side.outcome() {
                Some(Outcome::Passed) => HunkResult::Unpinned,
                Some(Outcome::Failed) if still_passes && !found.left_out.is_empty() => HunkResult::Unpinned,
                Some(Outcome::TimedOut) if used_ms >= self.plan.hunks_budget_ms => HunkResult::NotTried,
                Some(Outcome::Failed | Outcome::Crashed | Outcome::TimedOut) => HunkResult::Pinned,
                Some(Outcome::DidNotLoad) if self.plan.expect == Some(Expect::BuildError) => {
                    HunkResult::Pinned
                }
                Some(Outcome::DidNotLoad | Outcome::NotStarted) => HunkResult::DidNotLoad,
                _ => HunkResult::NotTried,
            };
            hunks.push(Hunk { path: place.path.clone(), line: place.line, result });
        }
        Ok(Some(hunks))
    }
}
