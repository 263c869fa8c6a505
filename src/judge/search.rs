//! Looks for the way of running that shows the change's tests at work. It only proposes runs, so it may guess.

use super::controls::{Controls, not_run};
use super::inquiry::{Asking, Inquiry};
use super::side::outcome_of;
use super::table::Table;
use super::verdict::{Answer, Control, Meaning};
use super::{repeats, validity};
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Phase, Role};
use crate::model::plan::{ChangedTest, CommandKind, Reach, Scope, Style, TestKind};
use crate::model::results::{Results, Test};
use crate::model::run::{Ending, Outcome};
use crate::model::spec::Expect;

/// How often more of the tests is left out, where red still does not load.
const OMISSION_LIMIT: u8 = 3;
/// A listing that gives more tests than this narrows nothing.
const LISTED_LIMIT: usize = 200;

/// How far an attempt got. A later one takes the place of an earlier one only if it gets further.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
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

pub fn best_attempt(inquiry: Inquiry) -> Asking<Attempt> {
    let inquiry = Inquiry { runs_per_job: 1, ..inquiry };
    let mut best = inquiry.plan.first;
    // A typed command's time is not limited by green's, so red can go first, before green has left anything behind.
    if !inquiry.plan.limits_red {
        inquiry.once(Role::Red, best)?;
    }
    let (mut reached, mut tried) = (inquiry.progress(best)?, vec![best]);
    while let Some(next) = inquiry.candidates(best, reached).into_iter().find(|it| !tried.contains(it)) {
        tried.push(next);
        // The whole suite needs every package that a part of it does.
        if inquiry.plan.kind(next).scope.is_wide() && inquiry.lacks_a_download(best) {
            continue;
        }
        if reached >= Progress::FixNotLoaded && !inquiry.is_worth_a_look(best, next, reached)? {
            continue;
        }
        let further = inquiry.progress(next)?;
        let reached_its_tests =
            || inquiry.side(Role::Green, next).first().is_some_and(|it| it.stopped_in == Phase::Test);
        let has_built_on =
            next.builds && !best.builds && reached_its_tests() || next.omissions > best.omissions;
        // An empty listing leaves no run to show, so any attempt that has one says more.
        let is_the_first_to_run = !inquiry.has_run(best) && inquiry.has_run(next);
        if further > reached || further == reached && has_built_on || is_the_first_to_run {
            (best, reached) = (next, further);
        }
    }
    Ok(best)
}

impl<'a> Inquiry<'a> {
    fn progress(&self, attempt: Attempt) -> Asking<Progress> {
        let scope = self.plan.kind(attempt).scope;
        if scope == Scope::Listed && self.listed_tests(attempt)?.is_empty() {
            let listing = self.at_scope(attempt, Scope::Listing).map(|it| self.side(Role::Green, it));
            let stopped_in = listing.and_then(|it| it.first()).map(|seen| seen.stopped_in);
            let cannot_install = stopped_in == Some(Phase::Install) && self.plan.packages.checkout_suffices;
            return Ok(if cannot_install { Progress::CannotInstall } else { Progress::NoResult });
        }
        let red_obstacle = validity::obstacle(&self.side(Role::Red, attempt), Role::Red);
        if let Some(progress) = red_obstacle.and_then(|it| self.progress_at(&it, Role::Red, attempt)) {
            return Ok(progress);
        }
        let green = self.once(Role::Green, attempt.omitting_nothing())?;
        if let Some(progress) =
            validity::obstacle(&green, Role::Green).and_then(|it| self.progress_at(&it, Role::Green, attempt))
        {
            return Ok(progress);
        }
        if green.first().is_some_and(|seen| seen.run.ending == Ending::TimedOut) {
            return Ok(Progress::Blocked);
        }
        if self.green_has_no_result(&green).is_some() || self.has_lost_the_names(attempt) {
            return Ok(Progress::NoResult);
        }
        let must_run = |test: &ChangedTest| {
            test.is_written() || test.kind == TestKind::Case && scope == Scope::ChangedTests
        };
        let is_for_some_only = !self.plan.is_inferred || matches!(scope, Scope::OneTest | Scope::Listed);
        let ran_all = is_for_some_only || !not_run(&self.plan.tests, &green).into_iter().any(must_run);
        let progress = match self.valid_table(attempt)? {
            Ok((table, _)) => self.progress_of(&table, attempt, ran_all)?,
            Err(_)
                if green.outcome() != Some(Outcome::Passed)
                    && self.table(attempt, validity::RedFailure::Ordinary)?.has(Meaning::FailsOnBoth) =>
            {
                Progress::TestsFail
            }
            Err(_) if !ran_all => Progress::SomeNotRun,
            Err(_) => Progress::RedHasNoResult,
        };
        // That a whole suite fails says less about the change's tests than a narrower command's error does.
        let has_own_failure = green.failures().iter().any(|test| self.plan.own(&test.id).is_some());
        let says_less = progress == Progress::TestsFail
            && scope.is_wide()
            && !has_own_failure
            && !self.plan.kind(self.plan.first).scope.is_wide();
        Ok(if says_less { Progress::NoResult } else { progress })
    }

    fn has_run(&self, attempt: Attempt) -> bool {
        !self.side(Role::Green, attempt.omitting_nothing()).runs.is_empty()
    }

    fn lacks_a_download(&self, attempt: Attempt) -> bool {
        validity::obstacle(&self.side(Role::Green, attempt), Role::Green) == Some(Finding::DependenciesDiffer)
    }

    fn progress_at(&self, obstacle: &Finding, role: Role, attempt: Attempt) -> Option<Progress> {
        let stopped_in = self.side(role, attempt).first().map(|seen| seen.stopped_in);
        match obstacle {
            _ if stopped_in == Some(Phase::Install) => Some(Progress::CannotInstall),
            Finding::SetupFailed(_) | Finding::WriteRefused(_) => Some(Progress::Blocked),
            _ => None,
        }
    }

    fn progress_of(&self, table: &Table<'a>, attempt: Attempt, ran_all: bool) -> Asking<Progress> {
        let scope = self.plan.kind(attempt).scope;
        let green_fails = table.has(Meaning::FailsOnBoth) || table.has(Meaning::Broken);
        let differs = [Meaning::Evidence, Meaning::NewCode, Meaning::NotRun, Meaning::FlakyOnGreen]
            .into_iter()
            .any(|it| table.has(it));
        let controls = Controls { inquiry: *self, attempt, table };
        Ok(match scope {
            // What was picked from a listing, or from several tests, can prove a change but never refute it.
            Scope::Listed | Scope::OneTest if green_fails || !differs => Progress::NoResult,
            _ if green_fails => Progress::TestsFail,
            _ if differs && ran_all => Progress::Differs,
            _ if differs => Progress::PartlyDiffers,
            _ if !ran_all => Progress::SomeNotRun,
            // Only its repeats can show such a bug, and no test is blamed on another system.
            _ if self.plan.expect == Some(Expect::Intermittent) && self.shows_sometimes(attempt)? => {
                Progress::Differs
            }
            _ if controls.answer(Control::TestsRan)? != Answer::Confirms => Progress::NotInUse,
            _ if controls.answer(Control::FixIsLoaded)? != Answer::Confirms => Progress::FixNotLoaded,
            _ => Progress::NoDifference,
        })
    }

    fn shows_sometimes(&self, attempt: Attempt) -> Asking<bool> {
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

    fn candidates(&self, best: Attempt, reached: Progress) -> Vec<Attempt> {
        let (plan, kind) = (self.plan, self.plan.kind(best));
        let wider = |scopes: &[Scope]| {
            let is_on_the_way = |other: CommandKind| match other.scope {
                Scope::Files => {
                    kind.scope.is_narrow()
                        && self.at_scope(best, Scope::Files).map(|it| plan.kind(it)) == Some(other)
                }
                _ => other.style != Style::Checked,
            };
            self.with_commands(best, |other| scopes.contains(&other.scope) && is_on_the_way(other))
        };
        let restyled = |styles: &[Style]| {
            self.with_commands(best, |other| other.scope == kind.scope && styles.contains(&other.style))
        };
        let other_options = restyled(&[Style::Project, Style::Plain, Style::Everything]);
        let built = Vec::from_iter(
            (plan.build.is_some() && !best.builds).then_some(Attempt { builds: true, ..best }),
        );
        let one_suite =
            Vec::from_iter(self.at_scope(best, Scope::Suite).or_else(|| self.at_scope(best, Scope::Task)));
        let is_at_work = self
            .side(Role::Green, best)
            .failures()
            .iter()
            .any(|it| it.failed_an_assertion() && plan.own(&it.id).is_some());
        match reached {
            Progress::Blocked | Progress::Differs => Vec::new(),
            Progress::CannotInstall => {
                Vec::from_iter(plan.packages.checkout_suffices.then_some(Attempt { installs: false, ..best }))
            }
            Progress::PartlyDiffers => {
                [self.with_more_around(best), wider(&[Scope::Files]), other_options].concat()
            }
            Progress::TestsFail if is_at_work && !kind.scope.is_wide() => {
                [self.with_more_around(best), wider(&[Scope::Files]), other_options].concat()
            }
            Progress::NoResult | Progress::TestsFail | Progress::SomeNotRun => {
                let narrow = wider(&[Scope::Listed, Scope::Files, Scope::TypeCheck]);
                // A filter that matches nothing lacks no file.
                let ran_nothing = self.side(Role::Green, best).outcome() == Some(Outcome::NoTests)
                    || kind.scope == Scope::Listed;
                let first = if ran_nothing { narrow.clone() } else { Vec::new() };
                [
                    first,
                    self.with_more_around(best),
                    narrow,
                    other_options,
                    wider(&[Scope::Suite, Scope::Task]),
                ]
                .concat()
            }
            Progress::NotInUse => [
                wider(&[Scope::TypeCheck]),
                wider(&[Scope::Listed, Scope::Files]),
                wider(&[Scope::Suite, Scope::Task]),
            ]
            .concat(),
            Progress::RedHasNoResult => {
                match self.side(Role::Red, best).first().map(|seen| (outcome_of(seen), seen)) {
                    _ if plan.expect.is_some() => Vec::new(),
                    Some((Outcome::DidNotLoad, red))
                        if best.omissions < OMISSION_LIMIT
                            && !super::new_names(plan, &red.run).is_empty() =>
                    {
                        vec![Attempt { omissions: best.omissions + 1, ..best }]
                    }
                    Some((Outcome::Crashed, _)) => wider(&[Scope::OneTest]),
                    Some((Outcome::NoTests | Outcome::AllSkipped, _)) => wider(&[Scope::Files]),
                    _ => Vec::new(),
                }
            }
            // The tests may run a stale build, or the fix may be in code that only other options reach.
            Progress::FixNotLoaded => [
                built,
                restyled(&[Style::Everything]),
                wider(&[Scope::Files, Scope::TypeCheck]),
                one_suite,
                wider(&[Scope::Task]),
            ]
            .concat(),
            Progress::NoDifference => {
                // That a broken file stops the build does not show that these options make the tests use it.
                let other_options = if best.builds { other_options } else { Vec::new() };
                let borrowing = Vec::from_iter(
                    (!plan.borrowable.is_empty()).then_some(Attempt { borrows: true, ..best }),
                );
                let checked = self.with_commands(best, |other| other.style == Style::Checked);
                [
                    wider(&[Scope::Files, Scope::TypeCheck]),
                    other_options,
                    borrowing,
                    checked,
                    one_suite,
                    wider(&[Scope::Task]),
                ]
                .concat()
            }
        }
    }

    /// The same command with what green may lack: the project's build, then ignored files and the real home.
    fn with_more_around(&self, best: Attempt) -> Vec<Attempt> {
        let plan = self.plan;
        let lacks_something =
            !plan.borrowable.is_empty() || !plan.withheld.is_empty() || self.may_lack_files(best);
        let has_failed_to_build =
            self.side(Role::Green, best).first().is_some_and(|seen| seen.stopped_in == Phase::Build);
        let may_help =
            if best.builds { has_failed_to_build } else { plan.build.is_some() && lacks_something };
        let other_build = may_help.then_some(Attempt { builds: !best.builds, ..best });
        other_build.into_iter().chain([Attempt { borrows: true, links_home: true, ..best }]).collect()
    }

    /// Whether green went wrong as it would for want of a file.
    pub fn may_lack_files(&self, attempt: Attempt) -> bool {
        let green = self.side(Role::Green, attempt);
        let says_so = green.runs.iter().any(|seen| !seen.run.missing.files.is_empty());
        says_so
            || matches!(
                green.outcome(),
                Some(Outcome::DidNotLoad | Outcome::AllSkipped | Outcome::NotStarted)
            )
    }

    /// The tests were seen at work, so another attempt is looked at on red alone, and a whole suite only for a while.
    fn is_worth_a_look(&self, best: Attempt, next: Attempt, reached: Progress) -> Asking<bool> {
        let (plan, is_wide) = (self.plan, self.plan.kind(next).scope.is_wide());
        let is_another_build = next.builds != best.builds || plan.kind(next).style == Style::Everything;
        if reached == Progress::PartlyDiffers || reached == Progress::FixNotLoaded && is_another_build {
            return Ok(true);
        }
        let limit_ms = match (is_wide, plan.reach) {
            (false, _) => None,
            (true, Reach::Suite) => Some(plan.timeout_ms),
            (true, _) => Some(repeats::wider_limit_ms(&self.side(Role::Green, best))),
        };
        let Some(red) = self.within(limit_ms).once(Role::Red, next)?.first() else { return Ok(false) };
        let results = &red.run.results;
        let has_own_failure =
            results.runner.is_none() || results.failures.iter().any(|test| plan.own(&test.id).is_some());
        let fails = matches!(outcome_of(red), Outcome::Failed | Outcome::Crashed);
        Ok(fails && (limit_ms.is_none() || has_own_failure || plan.reach == Reach::Suite))
    }

    /// The tests that the runner lists with the change's test files and not with the base's, or else those that are
    /// named after a changed data file.
    pub fn listed_tests(&self, attempt: Attempt) -> Asking<Vec<&'a Test>> {
        let Some(listing) = self.at_scope(attempt.omitting_nothing(), Scope::Listing) else {
            return Ok(Vec::new());
        };
        let Some(now) =
            self.once(Role::Green, listing)?.results().next().filter(|it| it.named().next().is_some())
        else {
            return Ok(Vec::new());
        };
        let then = self.once(Role::OldTests, listing)?.results().next();
        let mut tests: Vec<_> =
            now.named().filter(|test| then.is_some_and(|it| it.counts_of(&test.id).is_none())).collect();
        if tests.is_empty() || tests.len() > LISTED_LIMIT {
            let cases = || self.plan.data_names.iter();
            tests = now
                .named()
                .filter(|test| cases().any(|name| crate::model::text::has_word(&test.id, name)))
                .collect();
        }
        Ok(if tests.len() > LISTED_LIMIT { Vec::new() } else { tests })
    }
}
