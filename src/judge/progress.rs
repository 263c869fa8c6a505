//! How far one attempt gets towards showing the change's tests at work.

use super::controls::{Controls, not_run};
use super::inquiry::{Asking, Inquiry};
use super::side::Side;
use super::table::Table;
use super::verdict::{Answer, Control, Meaning};
use super::{repeats, validity};
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Phase, Role};
use crate::model::plan::{ChangedTest, Scope, TestKind};
use crate::model::results::Results;
use crate::model::run::{Ending, Outcome};
use crate::model::spec::Expect;

/// How far an attempt got. A later one takes the place of an earlier one only if it gets further.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    CannotInstall,
    /// No other way of running would help, as after a failed setup command.
    Blocked,
    NoResult,
    TestsFail,
    /// Green did not run all of the change's tests.
    SomeNotRun,
    /// Both sides pass, but the change's tests were not seen at work.
    NotInUse,
    RedHasNoResult,
    FixNotLoaded,
    NoDifference,
    /// The sides differ, though green did not run all of the change's tests.
    PartlyDiffers,
    Differs,
}

/// Where an obstacle to one side leaves the search. `None` if other ways of running may get round it.
fn stopped_by_an_obstacle(side: &Side, role: Role) -> Option<Progress> {
    match validity::obstacle(side, role)? {
        _ if side.first().is_some_and(|seen| seen.stopped_in == Phase::Install) => {
            Some(Progress::CannotInstall)
        }
        Finding::SetupFailed(_) | Finding::WriteRefused(_) => Some(Progress::Blocked),
        _ => None,
    }
}

impl<'a> Inquiry<'a> {
    pub fn progress(&self, attempt: Attempt) -> Asking<Progress> {
        if self.plan.kind(attempt).scope == Scope::Listed && self.listed_tests(attempt)?.is_empty() {
            let listing = self
                .at_scope(attempt, Scope::Listing)
                .map(|it| self.side(Role::Green, it))
                .unwrap_or_default();
            let cannot_install =
                stopped_by_an_obstacle(&listing, Role::Green) == Some(Progress::CannotInstall);
            let may_do_without = cannot_install && self.plan.packages.checkout_suffices;
            return Ok(if may_do_without { Progress::CannotInstall } else { Progress::NoResult });
        }
        if let Some(stopped) = stopped_by_an_obstacle(&self.side(Role::Red, attempt), Role::Red) {
            return Ok(stopped);
        }
        let green = self.once(Role::Green, attempt.omitting_nothing())?;
        if let Some(stopped) = stopped_by_an_obstacle(&green, Role::Green) {
            return Ok(stopped);
        }
        if green.first().is_some_and(|seen| seen.run.ending == Ending::TimedOut) {
            return Ok(Progress::Blocked);
        }
        if self.green_has_no_result(&green).is_some() || self.has_lost_the_names(attempt) {
            return Ok(Progress::NoResult);
        }
        Ok(match self.progress_with_red(&green, attempt)? {
            Progress::TestsFail | Progress::SomeNotRun | Progress::NotInUse
                if self.only_others_fail_in_a_suite(&green, attempt) =>
            {
                Progress::NoResult
            }
            progress => progress,
        })
    }

    /// That a whole suite fails says less about the change's tests than a narrower command's error does.
    fn only_others_fail_in_a_suite(&self, green: &Side, attempt: Attempt) -> bool {
        let was_widened =
            self.plan.kind(attempt).scope.is_wide() && !self.plan.kind(self.plan.first).scope.is_wide();
        was_widened
            && green.outcome() != Some(Outcome::Passed)
            && green.failures().iter().all(|test| self.plan.own(&test.id).is_none())
    }

    /// Whether green ran each of the change's tests that the command is for.
    fn ran_all(&self, green: &Side, attempt: Attempt) -> bool {
        let scope = self.plan.kind(attempt).scope;
        let must_run = |test: &ChangedTest| {
            test.is_written() || test.kind == TestKind::Case && scope == Scope::ChangedTests
        };
        !self.plan.is_inferred
            || scope.is_a_pick()
            || !not_run(&self.plan.tests, green).into_iter().any(must_run)
    }

    fn progress_with_red(&self, green: &Side<'a>, attempt: Attempt) -> Asking<Progress> {
        let (red, ran_all) = (self.once(Role::Red, attempt)?, self.ran_all(green, attempt));
        if validity::obstacle(&red, Role::Red).is_none()
            && let Ok(failure) = self.read_red(&red, green, attempt)?
        {
            return self.progress_of(&self.table(attempt, failure)?, attempt, ran_all);
        }
        let fails_on_both = green.outcome() != Some(Outcome::Passed)
            && self.table(attempt, validity::RedFailure::Ordinary)?.has(Meaning::FailsOnBoth);
        Ok(match (fails_on_both, ran_all) {
            (true, _) => Progress::TestsFail,
            (false, false) => Progress::SomeNotRun,
            (false, true) => Progress::RedHasNoResult,
        })
    }

    fn progress_of(&self, table: &Table<'a>, attempt: Attempt, ran_all: bool) -> Asking<Progress> {
        let differences = [Meaning::Evidence, Meaning::NewCode, Meaning::NotRun, Meaning::FlakyOnGreen];
        let differs = differences.into_iter().any(|it| table.has(it));
        let controls = Controls { inquiry: *self, attempt, table };
        Ok(if self.plan.kind(attempt).scope.is_a_pick() && (table.green_fails() || !differs) {
            Progress::NoResult
        } else if table.green_fails() {
            Progress::TestsFail
        } else if !ran_all {
            if differs { Progress::PartlyDiffers } else { Progress::SomeNotRun }
        } else if differs || self.shows_sometimes(attempt)? {
            Progress::Differs
        } else if controls.answer(Control::TestsRan)? != Answer::Confirms {
            Progress::NotInUse
        } else if controls.answer(Control::FixIsLoaded)? != Answer::Confirms {
            Progress::FixNotLoaded
        } else {
            Progress::NoDifference
        })
    }

    /// Only its repeats can show a bug that is declared to be intermittent.
    fn shows_sometimes(&self, attempt: Attempt) -> Asking<bool> {
        if self.plan.expect != Some(Expect::Intermittent) {
            return Ok(false);
        }
        let all_runs = Inquiry { runs_per_job: usize::MAX, ..*self };
        let red = all_runs.repeated(Role::Red, attempt, |side| repeats::usual(self.plan, side))?;
        Ok(red.outcome() != Some(Outcome::Passed))
    }

    /// Once a command has named the change's tests, one that names none says less, and cannot take its place.
    fn has_lost_the_names(&self, attempt: Attempt) -> bool {
        let names_one = |results: &Results| results.named().any(|test| self.plan.own(&test.id).is_some());
        let mut earlier = self
            .seen
            .iter()
            .filter(|seen| seen.job.role == Role::Green)
            .take_while(|seen| seen.job.attempt != attempt);
        self.side(Role::Green, attempt).results().any(|it| it.runner.is_none())
            && earlier.any(|seen| names_one(&seen.run.results))
    }
}
