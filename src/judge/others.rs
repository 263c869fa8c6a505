//! What the change does to the tests that are not its own: which it breaks, drops or rewrites.

use super::controls::not_run;
use super::inquiry::{Asking, Inquiry};
use super::repeats;
use super::side::Side;
use super::status::{FAILED, is_complete};
use super::table::Table;
use super::validity::has_a_result;
use super::verdict::{Fate, Meaning, OldTest, Status};
use crate::model::conclusion::OtherTests;
use crate::model::job::{Attempt, Observation, Role};
use crate::model::path::RepoPath;
use crate::model::plan::{Reach, Scope};
use crate::model::results::{Results, Test};
use crate::model::run::{Ending, Outcome};
use crate::model::text::nearest;

/// With more absent tests than this, it is not worked out which of them were renamed to which.
const PAIRING_LIMIT: usize = 200;

/// A wider run with the fix.
#[derive(Debug, Clone, Copy)]
pub struct Check {
    pub attempt: Attempt,
    pub limit_ms: Option<u64>,
}

/// What became of the tests that passed on the base.
#[derive(Debug, Default)]
pub struct Losses<'a> {
    pub dropped: Vec<String>,
    pub rewritten: Vec<String>,
    pub corrected: Vec<&'a Test>,
    /// Tests of green that stand for old ones under another name.
    pub moved: Vec<&'a Test>,
    /// The base's tests, as they were or on the new code. Empty if neither was run.
    pub old: Side<'a>,
    /// For `--old-tests`: all that fail on the new code. `None` if that could not be told.
    pub failing: Option<Vec<String>>,
}

impl<'a> Inquiry<'a> {
    /// The wider runs for a change that `attempt` decides, the narrowest first.
    pub fn checks(&self, attempt: Attempt) -> Vec<Check> {
        let (plan, attempt) = (self.plan, attempt.omitting_nothing());
        let scope = plan.kind(attempt).scope;
        let limit_ms = Some(repeats::wider_limit_ms(&self.side(Role::Green, attempt)));
        let own_files = if scope.is_narrow() { self.at_scope(attempt, Scope::Files) } else { Some(attempt) };
        let files = own_files
            .filter(|_| plan.is_inferred && scope != Scope::TypeCheck)
            .map(|attempt| Check { attempt, limit_ms });
        let suite = self.at_scope(attempt, Scope::Suite).or_else(|| self.at_scope(attempt, Scope::Task));
        let suite = if scope.is_wide() { Some(attempt) } else { suite };
        match (plan.reach, suite) {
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
        let has_its_own_row = |test: &Test| results.counts_of(&test.id).is_some_and(|it| it.passed > 0);
        let own = table
            .entries
            .iter()
            .filter_map(|entry| entry.test())
            .filter(|test| has_its_own_row(test))
            .count();
        let passed = results.total().passed.saturating_sub(own.try_into().unwrap_or(u32::MAX));
        let is_suite = self.plan.kind(check.attempt).scope.is_wide();
        (passed > 0 || was_cut_short).then_some(OtherTests { passed, is_suite, was_cut_short })
    }

    /// Runs the base's version of the changed tests on the new code, and the base itself if any is then in doubt.
    pub fn losses(&self, check: Check, table: &Table<'a>) -> Asking<Losses<'a>> {
        let (plan, attempt, inquiry) = (self.plan, check.attempt, self.within(check.limit_ms));
        let green = self.side(Role::Green, attempt);
        let old = if plan.edits_old_tests { inquiry.once(Role::OldTests, attempt)? } else { Side::default() };
        let still_passes = |test: &Test| {
            test.counts.ran() == 0
                || test.counts.failed == 0 && green.status(&test.id, None) == Status::Passed
        };
        let old_is_in_doubt = old.first().is_some_and(|seen| {
            let has_unnamed_failures =
                seen.run.results.runner.is_none() && old.outcome() != Some(Outcome::Passed);
            let ran_more = green.results().any(|it| it.total().ran() < seen.run.results.total().ran());
            !is_complete(seen)
                || has_unnamed_failures
                || ran_more
                || !seen.run.results.named().all(still_passes)
        });
        let suite_may_hide_some = plan.may_focus
            || plan.guards_other_tests
            || plan.reach != Reach::Files && green.results().any(|it| it.total().skipped > 0);
        let misses_old_tests =
            green.first().is_some_and(is_complete) && !not_run(&plan.kept_tests, &green).is_empty();
        if !(old_is_in_doubt
            || suite_may_hide_some
            || misses_old_tests
            || !plan.deleted_test_files.is_empty())
        {
            return Ok(Losses { old, failing: Some(Vec::new()), ..Losses::default() });
        }
        let base = inquiry.once(Role::Base, attempt)?;
        let Some(then) = base
            .results()
            .next()
            .filter(|it| it.runner.is_some() && green.results().all(|it| it.runner.is_some()))
        else {
            return Ok(self.unnamed_losses(&base, old));
        };
        let passed_on_base = |test: &&Test| base.status(&test.id, old.results().next()) == Status::Passed;
        // An old version that fails once may only be flaky.
        let fails = old.failures().iter().any(passed_on_base);
        let old = if fails {
            inquiry.repeated(Role::OldTests, attempt, |_| plan.repeat.map_or(2, |it| it.min(2) as usize))?
        } else {
            old.clone()
        };
        let failing: Vec<_> = old.steady_failures().into_iter().filter(passed_on_base).collect();
        let mut tests: Vec<_> = failing.iter().copied().chain(then.named().filter(passed_on_base)).collect();
        tests.sort_by_key(|test| &test.id);
        tests.dedup_by_key(|test| &test.id);

        let mut losses = Losses { old: base.clone(), ..Losses::default() };
        losses.failing = old
            .first()
            .is_none_or(is_complete)
            .then(|| failing.iter().map(|it| it.name().to_owned()).collect());
        let mut absent = Vec::new();
        for test in tests {
            let (old_version, on_green) = (
                old.status(&test.id, None),
                green.status(&test.id, old.results().next().filter(|_| test.counts.failed > 0)),
            );
            let in_the_table =
                || table.entries.iter().find(|it| it.test().is_some_and(|it| it.id == test.id));
            let red = match (old_version, on_green) {
                (FAILED, Status::Passed) => match in_the_table() {
                    Some(entry) => entry.row.red,
                    None => inquiry.once(Role::Red, attempt)?.status(&test.id, None),
                },
                _ => Status::Unknown,
            };
            match (OldTest { old_version, red, green: on_green }).fate() {
                Fate::Kept => {}
                Fate::Dropped if on_green == Status::Absent => absent.push(test),
                Fate::Dropped => losses.dropped.push(test.name().to_owned()),
                Fate::Rewritten => losses.rewritten.push(test.name().to_owned()),
                Fate::Corrected => losses.corrected.push(test),
            }
        }
        let gained = green.results().take(1).flat_map(Results::named);
        let gained = gained.filter(|test| test.counts.passed > 0 && then.counts_of(&test.id).is_none());
        for (before, now) in self.pair_off(&mut absent, gained.collect(), table) {
            let is_evidence = table.tests(Meaning::Evidence).any(|it| it.id == now.id);
            // A new name does not excuse a test whose old version fails.
            losses.rewritten.extend(
                (!is_evidence && old.status(&before.id, None) == FAILED).then(|| before.name().to_owned()),
            );
            losses.moved.push(now);
        }
        losses.dropped.extend(absent.iter().map(|test| test.name().to_owned()));
        // Where a runner only counts its passes, fewer of them is all that shows.
        let has_fewer =
            |seen: &Observation| is_complete(seen) && seen.run.results.total().ran() < then.total().ran();
        if !then.names_all() && losses.dropped.is_empty() && green.first().is_some_and(has_fewer) {
            losses.dropped.extend(plan.edited_test_files.iter().map(ToString::to_string));
        }
        Ok(losses)
    }

    /// Takes one test from `absent` for each that stands for it among `gained`, and returns the pairs.
    fn pair_off(
        &self,
        absent: &mut Vec<&'a Test>,
        gained: Vec<&'a Test>,
        table: &Table,
    ) -> Vec<(&'a Test, &'a Test)> {
        let fail_on_red: Vec<_> =
            table.tests(Meaning::Evidence).chain(table.tests(Meaning::NewCode)).map(|it| &it.id).collect();
        let mut moved = Vec::new();
        for test in gained {
            // A row of a table is often named after its values, so a corrected one has a new name.
            let own = self.plan.own(&test.id);
            let letters = |test: &Test| test.id.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
            let is_its_old_row =
                |old: &&Test| own.is_some_and(|own| own.is_called(&old.id)) || letters(old) == letters(test);
            let at = if absent.is_empty() {
                break;
            } else if fail_on_red.contains(&&test.id) {
                absent.iter().position(is_its_old_row)
            } else if absent.len() > PAIRING_LIMIT {
                Some(absent.len() - 1)
            } else {
                let likeliest = nearest(test.title(), absent.iter().map(|old| old.title()));
                absent.iter().position(|old| Some(old.title()) == likeliest)
            };
            moved.extend(at.map(|at| (absent.remove(at), test)));
        }
        moved
    }

    /// Where the runner names no test, the test files stand for them.
    fn unnamed_losses(&self, base: &Side<'a>, old: Side<'a>) -> Losses<'a> {
        let base_passed = base.outcome() == Some(Outcome::Passed);
        let names =
            |files: &[RepoPath]| files.iter().filter(|_| base_passed).map(ToString::to_string).collect();
        let failing = match old.outcome() {
            Some(Outcome::Failed) if base.first().is_some_and(has_a_result) => {
                Some(names(&self.plan.edited_test_files))
            }
            Some(Outcome::Passed) | None => Some(Vec::new()),
            Some(_) => None,
        };
        let dropped: Vec<String> = names(&self.plan.deleted_test_files);
        let rewritten = failing.iter().flatten().filter(|file| !dropped.contains(file)).cloned().collect();
        Losses { dropped, rewritten, old, failing, ..Losses::default() }
    }
}
