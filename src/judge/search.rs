//! Looks for the way of running that shows the change's tests at work. It only proposes runs, so it may guess.

use super::inquiry::{Asking, Inquiry};
use super::progress::Progress;
use super::repeats;
use super::side::outcome_of;
use crate::model::job::{Attempt, Phase, Role};
use crate::model::plan::{CommandKind, Reach, Scope, Style};
use crate::model::run::Outcome;

/// How often more of the tests is left out, where red still does not load.
const OMISSION_LIMIT: u8 = 3;

/// One way to make another attempt from the best so far.
#[derive(Clone, Copy)]
enum Move {
    /// The commands that have one of these scopes.
    To(&'static [Scope]),
    /// The runner on the whole suite, or else the project's task.
    OneSuite,
    /// The same scope, with each other set of options.
    OtherOptions,
    EveryFeature,
    Sanitizers,
    /// With the project's build, if green may lack what it makes. Without it, if it failed.
    OtherBuild,
    Build,
    IgnoredFiles,
    IgnoredFilesAndHome,
    CheckoutsPackages,
    /// Without what keeps red from loading.
    Omit,
}

const FILES: Move = Move::To(&[Scope::Files]);
const NARROW: Move = Move::To(&[Scope::Listed, Scope::Files, Scope::TypeCheck]);
const FILES_OR_TYPES: Move = Move::To(&[Scope::Files, Scope::TypeCheck]);
const WIDE: Move = Move::To(&[Scope::Suite, Scope::Task]);
const TASK: Move = Move::To(&[Scope::Task]);

pub fn best_attempt(inquiry: Inquiry) -> Asking<Attempt> {
    let inquiry = Inquiry { runs_per_job: 1, ..inquiry };
    let mut best = inquiry.plan.first;
    // A typed command's time is not limited by green's, so red can go first, before green has left anything behind.
    if !inquiry.plan.limits_red {
        inquiry.once(Role::Red, best)?;
    }
    let (mut reached, mut tried) = (inquiry.progress(best)?, vec![best]);
    while let Some(next) = inquiry.next_attempt(best, reached, &tried) {
        tried.push(next);
        if !inquiry.is_worth_trying(next, best, reached)? {
            continue;
        }
        let further = inquiry.progress(next)?;
        if further > reached || inquiry.says_more(next, best, further == reached) {
            (best, reached) = (next, further);
        }
    }
    Ok(best)
}

impl Inquiry<'_> {
    fn next_attempt(&self, best: Attempt, reached: Progress, tried: &[Attempt]) -> Option<Attempt> {
        let mut attempts = self.moves(best, reached).iter().flat_map(|it| self.make(*it, best));
        attempts.find(|attempt| !tried.contains(attempt))
    }

    /// What to try after `best`, in order.
    fn moves(&self, best: Attempt, reached: Progress) -> &'static [Move] {
        use Move::{
            Build, EveryFeature, IgnoredFiles, IgnoredFilesAndHome, OneSuite, OtherBuild, OtherOptions,
            Sanitizers, To,
        };

        let (scope, green) = (self.plan.kind(best).scope, self.side(Role::Green, best));
        let own_test_is_at_work = !scope.is_wide()
            && green.failures().iter().any(|it| it.failed_an_assertion() && self.plan.own(&it.id).is_some());
        // A filter that matches nothing lacks no file.
        let ran_nothing = green.outcome() == Some(Outcome::NoTests) || scope == Scope::Listed;
        match reached {
            Progress::Blocked | Progress::Differs => &[],
            Progress::CannotInstall => &[Move::CheckoutsPackages],
            Progress::PartlyDiffers => &[OtherBuild, IgnoredFilesAndHome, FILES, OtherOptions],
            Progress::TestsFail if own_test_is_at_work => {
                &[OtherBuild, IgnoredFilesAndHome, FILES, OtherOptions]
            }
            Progress::NoResult | Progress::TestsFail | Progress::SomeNotRun if ran_nothing => {
                &[NARROW, OtherBuild, IgnoredFilesAndHome, OtherOptions, WIDE]
            }
            Progress::NoResult | Progress::TestsFail | Progress::SomeNotRun => {
                &[OtherBuild, IgnoredFilesAndHome, NARROW, OtherOptions, WIDE]
            }
            Progress::NotInUse => &[To(&[Scope::TypeCheck]), NARROW, WIDE],
            Progress::RedHasNoResult => match self.side(Role::Red, best).first().map(outcome_of) {
                _ if self.plan.expect.is_some() => &[],
                Some(Outcome::DidNotLoad) => &[Move::Omit],
                Some(Outcome::Crashed) => &[To(&[Scope::OneTest])],
                Some(Outcome::NoTests | Outcome::AllSkipped) => &[FILES],
                _ => &[],
            },
            // The tests may run a stale build, or the fix may be in code that only other options reach.
            Progress::FixNotLoaded => &[Build, EveryFeature, FILES_OR_TYPES, OneSuite, TASK],
            // That a broken file stops the build does not show that these options make the tests use it.
            Progress::NoDifference if best.builds => {
                &[FILES_OR_TYPES, OtherOptions, IgnoredFiles, Sanitizers, OneSuite, TASK]
            }
            Progress::NoDifference => &[FILES_OR_TYPES, IgnoredFiles, Sanitizers, OneSuite, TASK],
        }
    }

    fn make(&self, wanted: Move, best: Attempt) -> Vec<Attempt> {
        let (plan, scope) = (self.plan, self.plan.kind(best).scope);
        let only_if = |holds: bool, attempt: Attempt| Vec::from_iter(holds.then_some(attempt));
        match wanted {
            Move::To(scopes) => self.with_commands(best, |other| {
                scopes.contains(&other.scope) && self.is_on_the_way(other, best)
            }),
            Move::OneSuite => {
                Vec::from_iter(self.at_scope(best, Scope::Suite).or_else(|| self.at_scope(best, Scope::Task)))
            }
            Move::OtherOptions => {
                self.with_commands(best, |other| other.scope == scope && other.style != Style::Checked)
            }
            Move::EveryFeature => {
                self.with_commands(best, |other| other.scope == scope && other.style == Style::Everything)
            }
            Move::Sanitizers => self.with_commands(best, |other| other.style == Style::Checked),
            Move::OtherBuild => {
                only_if(self.may_need_the_other_build(best), Attempt { builds: !best.builds, ..best })
            }
            Move::Build => only_if(plan.build.is_some(), Attempt { builds: true, ..best }),
            Move::IgnoredFiles => only_if(!plan.borrowable.is_empty(), Attempt { borrows: true, ..best }),
            Move::IgnoredFilesAndHome => vec![Attempt { borrows: true, links_home: true, ..best }],
            Move::CheckoutsPackages => {
                only_if(plan.packages.checkout_suffices, Attempt { installs: false, ..best })
            }
            Move::Omit => {
                let red = self.side(Role::Red, best).first();
                let lacks_new_names = red.is_some_and(|seen| !super::new_names(plan, &seen.run).is_empty());
                only_if(
                    lacks_new_names && best.omissions < OMISSION_LIMIT,
                    Attempt { omissions: best.omissions + 1, ..best },
                )
            }
        }
    }

    /// The files are run with one set of options only, and never after something wider.
    fn is_on_the_way(&self, other: CommandKind, best: Attempt) -> bool {
        match other.scope {
            Scope::Files => self.with_whole_files(best).is_some_and(|files| self.plan.kind(files) == other),
            _ => other.style != Style::Checked,
        }
    }

    fn may_need_the_other_build(&self, best: Attempt) -> bool {
        let (plan, green) = (self.plan, self.side(Role::Green, best));
        if best.builds {
            return green.first().is_some_and(|seen| seen.stopped_in == Phase::Build);
        }
        let lacks_something =
            !plan.borrowable.is_empty() || !plan.withheld.is_empty() || green.may_lack_files();
        plan.build.is_some() && lacks_something
    }

    /// Whether `next` is the better one to go on from, though it got no further than `best`.
    fn says_more(&self, next: Attempt, best: Attempt, got_as_far: bool) -> bool {
        let green = |attempt: Attempt| self.side(Role::Green, attempt.omitting_nothing()).first();
        let has_built =
            next.builds && !best.builds && green(next).is_some_and(|it| it.stopped_in == Phase::Test);
        // An empty listing leaves no run to show, so any attempt that has one says more.
        let is_the_first_to_run = green(best).is_none() && green(next).is_some();
        got_as_far && (has_built || next.omissions > best.omissions) || is_the_first_to_run
    }

    fn is_worth_trying(&self, next: Attempt, best: Attempt, reached: Progress) -> Asking<bool> {
        let (kind, green) = (self.plan.kind(next), self.side(Role::Green, best));
        // The whole suite needs every package that a part of it does.
        if kind.scope.is_wide() && super::validity::lacks_packages(&green) {
            return Ok(false);
        }
        let is_another_build = next.builds != best.builds || kind.style == Style::Everything;
        match reached {
            Progress::FixNotLoaded if is_another_build => Ok(true),
            Progress::FixNotLoaded | Progress::NoDifference => self.red_fails_under(next, best),
            _ => Ok(true),
        }
    }

    /// The tests were seen at work, so another attempt is looked at on red alone, and a whole suite only for a while.
    fn red_fails_under(&self, next: Attempt, best: Attempt) -> Asking<bool> {
        let plan = self.plan;
        let is_a_glance = plan.kind(next).scope.is_wide() && plan.reach != Reach::Suite;
        let limit_ms = if is_a_glance {
            Some(repeats::wider_limit_ms(&self.side(Role::Green, best)))
        } else {
            plan.kind(next).scope.is_wide().then_some(plan.timeout_ms)
        };
        let Some(red) = self.within(limit_ms).once(Role::Red, next)?.first() else { return Ok(false) };
        let results = &red.run.results;
        let has_own_failure =
            results.runner.is_none() || results.failures.iter().any(|test| plan.own(&test.id).is_some());
        Ok(matches!(outcome_of(red), Outcome::Failed | Outcome::Crashed) && (has_own_failure || !is_a_glance))
    }
}
