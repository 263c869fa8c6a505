//! The one procedure behind both [`super::next`] and [`super::assess`].
//!
//! It reads like a script that runs tests, but it only looks up observations. Where one is lacking, it stops with the
//! job that would make it. So what is run and what is concluded cannot drift apart.

use super::finding::Finding;
use super::side::Side;
use super::{Conclusion, repeats};
use crate::model::job::{Attempt, JobId, Observation, Phase, Role};
use crate::model::plan::{CommandKind, Plan, Scope, Style, TestKind};
use crate::model::run::{Ending, Outcome};

/// The answer, or the job that must run first.
pub type Asking<T> = Result<T, JobId>;

#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub plan: &'a Plan,
    pub seen: &'a [Observation],
    /// If not, no more can be run, and the conclusion rests on what there is.
    pub is_open: bool,
}

/// How far green got. A later attempt takes the place of an earlier one only if it gets further.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    NoResult,
    TestsFail,
    SomeDidNotRun,
    Complete,
}

impl<'a> Inquiry<'a> {
    /// The runs of a job so far.
    pub fn side(&self, role: Role, attempt: Attempt) -> Side<'a> {
        let job = JobId { role, attempt };
        let has_green = self.seen.iter().position(|seen| seen.job == JobId { role: Role::Green, attempt });
        let is_too_short =
            |seen: &Observation| seen.spec.timeout_ms < repeats::time_limit_ms(self.plan, self.seen, job);
        // Red goes first, before its time limit is known. If that turns out longer, it has not had its chance.
        let was_cut_short = |at: usize, seen: &Observation| {
            seen.run.ending == Ending::TimedOut
                && has_green.is_some_and(|green| at < green)
                && self.plan.limits_red
                && is_too_short(seen)
        };
        let runs =
            self.seen.iter().enumerate().filter(|(at, seen)| seen.job == job && !was_cut_short(*at, seen));
        Side { runs: runs.map(|(_, seen)| seen).collect() }
    }

    /// Asks for runs until there are as many as `wanted`, or another could tell nothing.
    pub fn repeated(
        &self,
        role: Role,
        attempt: Attempt,
        wanted: impl Fn(&Plan, &Side) -> usize,
    ) -> Asking<Side<'a>> {
        let side = self.side(role, attempt);
        if self.is_open && side.runs.len() < wanted(self.plan, &side) && repeats::can_go_on(self.plan, &side)
        {
            return Err(JobId { role, attempt });
        }
        Ok(side)
    }

    pub fn once(&self, role: Role, attempt: Attempt) -> Asking<Side<'a>> {
        self.repeated(role, attempt, |_, _| 1)
    }

    /// The same attempt with each other command that is `wanted`.
    pub fn others(&self, attempt: Attempt, wanted: impl Fn(CommandKind) -> bool) -> Vec<Attempt> {
        let all = (0..self.plan.commands.len()).map(|command| Attempt { command, ..attempt });
        all.filter(|other| *other != attempt && wanted(self.plan.kind(*other))).collect()
    }

    pub fn conclude(&self) -> Asking<Conclusion<'a>> {
        let plan = self.plan;
        let obstacle = match () {
            () if plan.is_recorded => return self.compare(plan.first),
            () if plan.fix.is_empty() => Finding::NoFix,
            () if plan.commands.is_empty() && plan.test_files.is_empty() => Finding::NoTest,
            () if plan.commands.is_empty() => Finding::NoCommand,
            () => {
                // What green leaves in the home folder could make old code fail, so red has one run before it.
                self.once(Role::Red, plan.first)?;
                let conclusion = self.settle(self.working_attempt(plan.first)?)?;
                return Ok(self.with_packages_in_mind(conclusion));
            }
        };
        Ok(Conclusion::default().against(obstacle))
    }

    /// Finds the way of running under which green gets furthest: with a build, more files, or a wider command.
    fn working_attempt(&self, start: Attempt) -> Asking<Attempt> {
        let plan = self.plan;
        let could_not_install =
            |role| self.side(role, start).first().is_some_and(|seen| seen.stopped_in == Phase::Install);
        if start.installs && (could_not_install(Role::Red) || could_not_install(Role::Green)) {
            let borrowed = Attempt { installs: false, ..start };
            return if plan.packages.are_beside_the_point {
                self.working_attempt(borrowed)
            } else {
                Ok(start)
            };
        }
        let Some(green) = self.once(Role::Green, start)?.first() else { return Ok(start) };
        if matches!(green.stopped_in, Phase::Install | Phase::Setup) || green.run.ending == Ending::TimedOut {
            return Ok(start);
        }
        let lacks_something =
            !plan.borrowable.is_empty() || !plan.withheld.is_empty() || self.may_lack_files(start);
        let mut best = start;
        for change in 0..5 {
            let (progress, kind) = (self.progress(best)?, plan.kind(best));
            let is_its_file = |other: CommandKind| {
                kind.scope == Scope::ChangedTests && other == CommandKind { scope: Scope::Files, ..kind }
            };
            let restyled =
                self.others(best, |other| other.scope == kind.scope && other.scope != Scope::OneFile);
            let candidate = match change {
                _ if progress == Progress::Complete => break,
                0 if best.builds => {
                    (green.stopped_in == Phase::Build).then_some(Attempt { builds: false, ..best })
                }
                0 => (plan.build.is_some() && lacks_something).then_some(Attempt { builds: true, ..best }),
                1 => Some(Attempt { borrows: true, links_home: true, ..best }),
                2 => self.others(best, is_its_file).first().copied(),
                _ => restyled.get(change - 3).copied(),
            };
            let Some(candidate) = candidate.filter(|candidate| *candidate != best) else { continue };
            let further = self.progress(candidate)?;
            let has_built = change == 0
                && candidate.builds
                && self.side(Role::Green, candidate).first().is_some_and(|it| it.stopped_in == Phase::Test);
            if further > progress || further == progress && has_built {
                // The failure that is left behind must be this attempt's doing, and not chance.
                let again = self.repeated(Role::Green, best, |plan, side| repeats::usual(plan, side).min(2));
                if progress == Progress::TestsFail
                    && further > progress
                    && again?.outcome() == Some(Outcome::Flaky)
                {
                    break;
                }
                best = candidate;
            }
        }
        Ok(best)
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

    fn progress(&self, attempt: Attempt) -> Asking<Progress> {
        let green = self.once(Role::Green, attempt)?;
        let is_narrow = self.plan.kind(attempt).scope == Scope::ChangedTests;
        let must_run = |kind| kind == TestKind::Edited || kind == TestKind::Case && is_narrow;
        Ok(match green.outcome() {
            Some(Outcome::Flaky) => Progress::Complete,
            Some(Outcome::Failed) if self.old_failures(attempt)?.is_none() => Progress::TestsFail,
            Some(Outcome::Passed | Outcome::Failed) => {
                let has_all = self.not_run(&green).iter().all(|test| !must_run(test.kind));
                if has_all || !self.plan.is_inferred { Progress::Complete } else { Progress::SomeDidNotRun }
            }
            _ => Progress::NoResult,
        })
    }

    /// Tries other commands where the first settles nothing. They can prove the change, but never blame its test.
    fn settle(&self, attempt: Attempt) -> Asking<Conclusion<'a>> {
        let (first, kind) = (self.compare(attempt)?, self.plan.kind(attempt));
        let is_wider = |other: CommandKind| {
            other.scope > kind.scope
                && (other.scope == Scope::TypeCheck
                    || other.scope < Scope::TypeCheck && other.style == kind.style)
        };
        let further = match first.finding() {
            Some(Finding::RedPassed | Finding::NoResult(_, Outcome::NoTests | Outcome::AllSkipped)) => {
                // That a broken file stops the build does not show that these options make the tests use it.
                self.others(attempt, |other| is_wider(other) || attempt.builds && other.scope == kind.scope)
            }
            // One file that uses a new function keeps the others from loading, and one of those may show the bug.
            Some(Finding::NoResult(Role::Red, Outcome::DidNotLoad)) => {
                self.others(attempt, |other| other == CommandKind { scope: Scope::OneFile, ..kind })
            }
            _ => Vec::new(),
        };
        let mut kept = first;
        for other in further {
            let wider = self.compare(other)?;
            if self.plan.type_check_is_a_control && self.plan.kind(other).scope == Scope::TypeCheck {
                match (wider.finding(), self.plan.expect) {
                    (None, Some(_)) | (Some(Finding::NewName(_)), _) => return Ok(wider),
                    (None, None) => {
                        return Ok(Conclusion { findings: vec![Finding::OnlyTypesFail], ..wider });
                    }
                    _ => continue,
                }
            }
            // A test that passed on red before green had ever run may fail now only over what green left behind.
            if wider.finding().is_none() && wider.flipped.iter().any(|test| kept.red.passed(test)) {
                self.repeated(Role::Red, attempt, |_, _| 2)?;
            }
            let ran_nothing = matches!(kept.finding(), Some(Finding::NoResult(_, Outcome::NoTests)));
            let is_type_check =
                self.plan.changes_only_types && self.plan.kind(other).scope == Scope::TypeCheck;
            match wider.finding() {
                None
                | Some(
                    Finding::GreenFailed(_) | Finding::NewName(_) | Finding::NoResult(_, Outcome::Flaky),
                ) => return Ok(wider),
                Some(Finding::FailsOnBoth(tests))
                    if tests.iter().any(|test| self.plan.own(&test.id).is_some()) =>
                {
                    return Ok(wider);
                }
                _ if ran_nothing || is_type_check => kept = wider,
                _ => {}
            }
        }
        if kept.finding() != Some(&Finding::RedPassed) {
            return Ok(kept);
        }
        let blamed = self.blame(kept)?;
        if !matches!(blamed.finding(), Some(Finding::FixNotLoaded(_))) {
            return Ok(blamed);
        }
        // The tests may run a stale build, or the fix may be in code that only other options reach.
        let built =
            (self.plan.build.is_some() && !attempt.builds).then_some(Attempt { builds: true, ..attempt });
        for other in built
            .into_iter()
            .chain(self.others(attempt, |other| other == CommandKind { style: Style::Everything, ..kind }))
        {
            if self.progress(other)? >= Progress::SomeDidNotRun {
                return self.settle(other);
            }
        }
        Ok(blamed)
    }

    /// Where a side ran with packages that are not its own, they and not the change could explain the result.
    fn with_packages_in_mind(&self, conclusion: Conclusion<'a>) -> Conclusion<'a> {
        let packages = &self.plan.packages;
        let could_be_their_doing = match conclusion.finding() {
            None => !packages.are_beside_the_point,
            Some(Finding::NoResult(_, outcome)) => *outcome == Outcome::DidNotLoad,
            Some(finding) => {
                matches!(finding, Finding::RedPassed | Finding::GreenFailed(_) | Finding::FailsOnBoth(_))
            }
        };
        if could_be_their_doing && !packages.differing.is_empty() && !conclusion.attempt.installs {
            return Conclusion { findings: vec![Finding::DependenciesDiffer], ..conclusion };
        }
        conclusion
    }
}
