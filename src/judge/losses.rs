//! What became of the tests that passed on the base: which of them the change drops or rewrites.

use super::controls::not_run;
use super::inquiry::{Asking, Inquiry};
use super::others::Check;
use super::side::Side;
use super::status::{FAILED, is_complete};
use super::table::Table;
use super::validity::has_a_result;
use super::verdict::{Fate, Meaning, OldTest, Status};
use crate::model::job::{Attempt, Observation, Role};
use crate::model::path::RepoPath;
use crate::model::plan::Reach;
use crate::model::results::{Results, Test};
use crate::model::run::Outcome;
use crate::model::text::nearest;

/// With more absent tests than this, it is not worked out which of them were renamed to which.
const PAIRING_LIMIT: usize = 200;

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

/// One command's runs on three trees.
struct Comparison<'t, 'a> {
    inquiry: Inquiry<'a>,
    attempt: Attempt,
    table: &'t Table<'a>,
    base: Side<'a>,
    /// The base's tests on the new code. Empty if the change edits none.
    old: Side<'a>,
    green: Side<'a>,
}

fn names(tests: &[&Test]) -> Vec<String> {
    tests.iter().map(|test| test.name().to_owned()).collect()
}

/// Whether the base's version of the tests ran just as the change's version does.
fn runs_like_green(old: &Observation, green: &Side) -> bool {
    let results = &old.run.results;
    let still_passes = |test: &Test| {
        test.counts.ran() == 0 || test.counts.failed == 0 && green.status(&test.id, None) == Status::Passed
    };
    let has_unnamed_failures = results.runner.is_none() && super::outcome_of(old) != Outcome::Passed;
    let ran_more = green.results().any(|it| it.total().ran() < results.total().ran());
    is_complete(old) && !has_unnamed_failures && !ran_more && results.named().all(still_passes)
}

impl<'a> Inquiry<'a> {
    /// Runs the base's version of the changed tests on the new code, and the base itself if any is then in doubt.
    pub fn losses(&self, check: Check, table: &Table<'a>) -> Asking<Losses<'a>> {
        let (attempt, inquiry) = (check.attempt, self.within(check.limit_ms));
        let green = self.side(Role::Green, attempt);
        let old =
            if self.plan.edits_old_tests { inquiry.once(Role::OldTests, attempt)? } else { Side::default() };
        if old.first().is_none_or(|old| runs_like_green(old, &green)) && !self.may_lose_tests_unseen(&green) {
            return Ok(Losses { old, failing: Some(Vec::new()), ..Losses::default() });
        }
        let base = inquiry.once(Role::Base, attempt)?;
        let on_base = base.results().next().filter(|it| it.runner.is_some() && green.names_tests());
        let mut comparison = Comparison { inquiry, attempt, table, base, old, green };
        match on_base {
            Some(on_base) => {
                comparison.repeat_failures()?;
                comparison.by_test(on_base)
            }
            None => Ok(comparison.by_file()),
        }
    }

    /// Whether tests may be gone that the base's version of the changed files would not show.
    fn may_lose_tests_unseen(&self, green: &Side) -> bool {
        let plan = self.plan;
        let suite_skips_some = plan.reach != Reach::Files && green.results().any(|it| it.total().skipped > 0);
        let misses_old_tests =
            green.first().is_some_and(is_complete) && !not_run(&plan.kept_tests, green).is_empty();
        plan.may_focus
            || plan.guards_other_tests
            || suite_skips_some
            || misses_old_tests
            || !plan.deleted_test_files.is_empty()
    }
}

impl<'a> Comparison<'_, 'a> {
    fn passed_on_base(&self, test: &Test) -> bool {
        self.base.status(&test.id, self.old.results().next()) == Status::Passed
    }

    /// An old version that fails once may only be flaky.
    fn repeat_failures(&mut self) -> Asking<()> {
        if self.old.failures().iter().any(|test| self.passed_on_base(test)) {
            let runs = if self.inquiry.plan.repeat == Some(1) { 1 } else { 2 };
            self.old = self.inquiry.repeated(Role::OldTests, self.attempt, |_| runs)?;
        }
        Ok(())
    }

    fn statuses(&self, test: &Test) -> Asking<OldTest> {
        let old_version = self.old.status(&test.id, None);
        let green = self.green.status(&test.id, self.old.results().next().filter(|_| test.counts.failed > 0));
        // Red matters only for a test that was edited to fit the new code.
        let red = match self.table.entry_of(test) {
            _ if (old_version, green) != (FAILED, Status::Passed) => Status::Unknown,
            Some(entry) => entry.row.red,
            None => self.inquiry.once(Role::Red, self.attempt)?.status(&test.id, None),
        };
        Ok(OldTest { old_version, red, green })
    }

    fn by_test(&self, on_base: &'a Results) -> Asking<Losses<'a>> {
        let failing: Vec<_> =
            self.old.steady_failures().into_iter().filter(|it| self.passed_on_base(it)).collect();
        let mut tests: Vec<_> =
            failing.iter().copied().chain(on_base.named().filter(|it| self.passed_on_base(it))).collect();
        tests.sort_by_key(|test| &test.id);
        tests.dedup_by_key(|test| &test.id);

        let (mut skipped, mut absent, mut rewritten, mut corrected) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for test in tests {
            let statuses = self.statuses(test)?;
            match statuses.fate() {
                Fate::Kept => {}
                Fate::Dropped if statuses.green == Status::Absent => absent.push(test),
                Fate::Dropped => skipped.push(test),
                Fate::Rewritten => rewritten.push(test),
                Fate::Corrected => corrected.push(test),
            }
        }
        let mut moved = Vec::new();
        for (before, now) in self.pair_off(&mut absent, on_base) {
            let is_evidence = self.table.tests(Meaning::Evidence).any(|it| it.id == now.id);
            // A new name does not excuse a test whose old version fails.
            if !is_evidence && self.old.status(&before.id, None) == FAILED {
                rewritten.push(before);
            }
            moved.push(now);
        }
        let mut dropped = names(&[skipped, absent].concat());
        // Where a runner only counts its passes, fewer of them is all that shows.
        let has_fewer =
            |seen: &Observation| is_complete(seen) && seen.run.results.total().ran() < on_base.total().ran();
        if !on_base.names_all() && dropped.is_empty() && self.green.first().is_some_and(has_fewer) {
            dropped.extend(self.inquiry.plan.edited_test_files.iter().map(ToString::to_string));
        }
        let failing = self.old.first().is_none_or(is_complete).then(|| names(&failing));
        Ok(Losses {
            dropped,
            rewritten: names(&rewritten),
            corrected,
            moved,
            old: self.base.clone(),
            failing,
        })
    }

    /// Takes one test from `absent` for each of green's new tests that stands for it, and returns the pairs.
    fn pair_off(&self, absent: &mut Vec<&'a Test>, on_base: &Results) -> Vec<(&'a Test, &'a Test)> {
        let on_green = self.green.results().take(1).flat_map(Results::named);
        let gained = on_green.filter(|test| test.counts.passed > 0 && on_base.counts_of(&test.id).is_none());
        let mut pairs = Vec::new();
        for test in gained {
            if absent.is_empty() {
                break;
            }
            pairs.extend(self.predecessor(test, absent).map(|at| (absent.remove(at), test)));
        }
        pairs
    }

    /// The place among `absent` of the test that the new `test` was called before.
    fn predecessor(&self, test: &Test, absent: &[&Test]) -> Option<usize> {
        let fails_on_red = self
            .table
            .entry_of(test)
            .is_some_and(|it| matches!(it.row.meaning(), Meaning::Evidence | Meaning::NewCode));
        if fails_on_red {
            // A row of a table is often named after its values, so a corrected one has a new name.
            let own = self.inquiry.plan.own(&test.id);
            let letters = |test: &Test| test.id.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
            absent.iter().position(|old| {
                own.is_some_and(|own| own.is_called(&old.id)) || letters(old) == letters(test)
            })
        } else if absent.len() > PAIRING_LIMIT {
            Some(absent.len() - 1)
        } else {
            let likeliest = nearest(test.title(), absent.iter().map(|old| old.title()));
            absent.iter().position(|old| Some(old.title()) == likeliest)
        }
    }

    /// Where the runner names no test, the test files stand for them.
    fn by_file(self) -> Losses<'a> {
        let (plan, base_passed) = (self.inquiry.plan, self.base.outcome() == Some(Outcome::Passed));
        let names = |files: &[RepoPath]| -> Vec<_> {
            files.iter().filter(|_| base_passed).map(ToString::to_string).collect()
        };
        let failing = match self.old.outcome() {
            Some(Outcome::Failed) if self.base.first().is_some_and(has_a_result) => {
                Some(names(&plan.edited_test_files))
            }
            Some(Outcome::Passed) | None => Some(Vec::new()),
            Some(_) => None,
        };
        let dropped = names(&plan.deleted_test_files);
        let rewritten = failing.iter().flatten().filter(|file| !dropped.contains(file)).cloned().collect();
        Losses { dropped, rewritten, old: self.old, failing, ..Losses::default() }
    }
}
