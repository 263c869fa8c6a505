//! `--hunks`: undoes each hunk of a proven fix alone, to see whether the test notices. It never changes the verdict.

use super::decide::Decision;
use super::inquiry::{Asking, Inquiry};
use super::repeats;
use super::side::Side;
use super::verdict::{Meaning, Status};
use crate::model::evidence::{Hunk, HunkResult};
use crate::model::job::{JobId, Role};
use crate::model::run::Outcome;
use crate::model::spec::Expect;

impl Inquiry<'_> {
    pub fn hunks(&self, decision: &Decision) -> Asking<Option<Vec<Hunk>>> {
        let (plan, table, attempt) = (self.plan, &decision.table, decision.attempt.omitting_nothing());
        let Some(places) = plan.hunks.as_ref().filter(|_| decision.findings.is_empty()) else {
            return Ok(None);
        };
        let (mut hunks, mut left_ms) = (Vec::new(), plan.hunks_budget_ms);
        for (index, place) in places.iter().enumerate() {
            let role = Role::WithoutHunk(index);
            let limit_ms = repeats::time_limit_ms(plan, self.seen, JobId { role, attempt }).min(left_ms);
            let side =
                if left_ms > 0 { self.within(Some(limit_ms)).once(role, attempt)? } else { Side::default() };
            left_ms = left_ms.saturating_sub(side.first().map_or(0, |seen| seen.total_ms));
            let passes = |test: &crate::model::results::Test| {
                side.status(&test.id, table.red.results().next()) == Status::Passed
            };
            let only_old_tests_fail =
                table.has(Meaning::LeftOut) && table.tests(Meaning::Evidence).all(passes);
            let result = match side.outcome() {
                Some(Outcome::Passed) => HunkResult::Unpinned,
                Some(Outcome::Failed) if only_old_tests_fail => HunkResult::Unpinned,
                Some(Outcome::TimedOut) if left_ms == 0 => HunkResult::NotTried,
                Some(Outcome::Failed | Outcome::Crashed | Outcome::TimedOut) => HunkResult::Pinned,
                Some(Outcome::DidNotLoad) if plan.expect == Some(Expect::BuildError) => HunkResult::Pinned,
                Some(Outcome::DidNotLoad | Outcome::NotStarted) => HunkResult::DidNotLoad,
                _ => HunkResult::NotTried,
            };
            hunks.push(Hunk { path: place.path.clone(), line: place.line, result });
        }
        Ok(Some(hunks))
    }
}
