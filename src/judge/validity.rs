//! Whether a side's runs gave results at all. What is found here keeps them out of the table.

use super::absence;
use super::inquiry::{Asking, Inquiry};
use super::side::{Side, outcome_of};
use super::status::trouble;
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Observation, Phase, Role};
use crate::model::plan::Scope;
use crate::model::results::Trouble;
use crate::model::run::{Ending, Outcome, Sighting};
use crate::model::spec::Expect;

/// How red's runs are to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RedFailure {
    /// By their tests or their exit code, whether or not they fail.
    Ordinary,
    /// They are the build error, crash or hang of `--expect`.
    AsDeclared,
    CrashInOwnTest,
}

/// Whether a run that is no ordinary failure is the one that was declared to be the bug.
pub fn is_as_declared(expect: Expect, seen: &Observation) -> bool {
    let (wanted, trouble) = match expect {
        Expect::BuildError => (Outcome::DidNotLoad, Trouble::DidNotLoad),
        Expect::Crash => (Outcome::Crashed, Trouble::Crashed),
        Expect::Timeout => (Outcome::TimedOut, Trouble::TimedOut),
        Expect::NewName | Expect::Intermittent => return false,
    };
    outcome_of(seen) == wanted
        || outcome_of(seen) == Outcome::Failed && seen.run.results.trouble == Some(trouble)
}

/// What kept a side from being run as it should, whichever side it is.
pub fn obstacle(side: &Side, role: Role) -> Option<Finding> {
    side.runs.iter().filter(|seen| seen.run.ending != Ending::Interrupted).find_map(|seen| {
        let lacked_a_download = seen.run.missing.download && outcome_of(seen) == Outcome::DidNotLoad;
        match seen.stopped_in {
            Phase::Setup => Some(Finding::SetupFailed(role)),
            _ if seen.run.refused_write.is_some() => Some(Finding::WriteRefused(role)),
            Phase::Install => Some(Finding::DependenciesDiffer),
            Phase::Build | Phase::Test => lacked_a_download.then_some(Finding::DependenciesDiffer),
        }
    })
}

pub fn lacks_packages(green: &Side) -> bool {
    obstacle(green, Role::Green) == Some(Finding::DependenciesDiffer)
}

/// Red may rewrite golden files, if that is how it fails and green leaves them alone.
pub fn rewrote_files(red: &Side, green: &Side) -> Option<Finding> {
    let has_rewritten = |seen: &&Observation| !seen.run.rewrote.is_empty();
    let shows_the_bug = |seen: &&Observation| !green.runs.is_empty() && outcome_of(seen) == Outcome::Failed;
    let on_green = green.runs.iter().any(has_rewritten).then_some(Finding::TreeChanged(Role::Green));
    let on_red = red.runs.iter().any(|seen| has_rewritten(seen) && !shows_the_bug(seen));
    on_red.then_some(Finding::TreeChanged(Role::Red)).or(on_green)
}

pub fn has_a_result(seen: &Observation) -> bool {
    matches!(outcome_of(seen), Outcome::Passed | Outcome::Failed)
}

/// Some files did not load, but the runner went on with the others.
fn went_on(seen: &Observation) -> bool {
    outcome_of(seen) == Outcome::DidNotLoad
        && seen.stopped_in == Phase::Test
        && seen.run.results.total().ran() > 0
}

impl<'a> Inquiry<'a> {
    /// `None` if green's runs have results.
    pub fn green_has_no_result(&self, green: &Side) -> Option<Finding> {
        let counts = |seen: &&Observation| has_a_result(seen) || self.plan.is_inferred && went_on(seen);
        let Some(first) = green.first() else { return Some(Finding::NoGreen) };
        let odd = green.runs.iter().find(|seen| !counts(seen))?;
        let outcome = if counts(&first) && odd.run.ending != Ending::Interrupted {
            Outcome::Flaky
        } else {
            outcome_of(odd)
        };
        Some(Finding::NoResult(Role::Green, outcome))
    }

    /// `green` is empty, or has results.
    pub fn read_red(
        &self,
        red: &Side<'a>,
        green: &Side<'a>,
        attempt: Attempt,
    ) -> Asking<Result<RedFailure, Finding>> {
        let Some(first) = red.first() else { return Ok(Err(Finding::NoRed)) };
        let reading = self.read_red_run(first, green, attempt)?;
        for again in &red.runs[1..] {
            let is_intermittent = self.plan.expect == Some(Expect::Intermittent);
            let has_other_sightings = again.run.sightings != first.run.sightings && !is_intermittent;
            if self.read_red_run(again, green, attempt)? != reading || has_other_sightings {
                return Ok(Err(Finding::NoResult(Role::Red, Outcome::Flaky)));
            }
        }
        Ok(reading)
    }

    fn read_red_run(
        &self,
        seen: &Observation,
        green: &Side<'a>,
        attempt: Attempt,
    ) -> Asking<Result<RedFailure, Finding>> {
        let (plan, run, outcome) = (self.plan, &seen.run, outcome_of(seen));
        if let Some(expect) =
            plan.expect.filter(|it| *it != Expect::Intermittent && outcome != Outcome::Passed)
        {
            return Ok(self.read_declared(expect, seen, green, attempt));
        }
        let new_names = if green.runs.is_empty() { Vec::new() } else { absence::new_names(plan, run) };
        let has_greens_trouble =
            green.results().any(|it| trouble(it).is_some() && it.unloaded == run.results.unloaded);
        Ok(match outcome {
            Outcome::Passed => Ok(RedFailure::Ordinary),
            Outcome::Failed => self.read_failure(seen, green),
            Outcome::DidNotLoad if went_on(seen) && has_greens_trouble => Ok(RedFailure::Ordinary),
            Outcome::DidNotLoad | Outcome::Crashed if !new_names.is_empty() => {
                Err(Finding::NewName(new_names))
            }
            Outcome::Crashed if self.crashed_in_own_test(seen, green, attempt)? => {
                Ok(RedFailure::CrashInOwnTest)
            }
            other => Err(Finding::NoResult(Role::Red, other)),
        })
    }

    fn read_failure(&self, seen: &Observation, green: &Side) -> Result<RedFailure, Finding> {
        let (run, results) = (&seen.run, &seen.run.results);
        let hides_its_failures = (results.total().failed > 0) == (run.ending == Ending::Exited(0));
        if stopped_early(seen, green) {
            Err(Finding::RedStoppedEarly)
        } else if results.runner.is_some() && hides_its_failures {
            Err(Finding::ExitCodeDisagrees)
        } else {
            let missed = absence::missed_file(self.plan, run).filter(|_| self.plan.minds_new_names());
            let is_a_module = |file| absence::is_a_module(file) && absence::missed_as_a_module(file, run);
            match missed {
                // Each row says for itself whether it fails for want of a module.
                Some(file) if is_a_module(file) && !results.failures.is_empty() => Ok(RedFailure::Ordinary),
                Some(file) => Err(Finding::MissedFile(file.clone())),
                None => Ok(RedFailure::Ordinary),
            }
        }
    }

    fn read_declared(
        &self,
        expect: Expect,
        seen: &Observation,
        green: &Side,
        attempt: Attempt,
    ) -> Result<RedFailure, Finding> {
        let (plan, run, outcome) = (self.plan, &seen.run, outcome_of(seen));
        let is_declared = match (expect, outcome) {
            _ if is_as_declared(expect, seen) => true,
            (Expect::NewName, Outcome::DidNotLoad | Outcome::Crashed) => {
                !absence::new_names(plan, run).is_empty()
            }
            (Expect::BuildError | Expect::Crash, Outcome::Failed) => stopped_early(seen, green),
            _ => false,
        };
        let is_a_build_error =
            plan.kind(attempt).scope == Scope::TypeCheck || absence::missed_file(plan, run).is_some();
        let green_is_as_slow = green.runs.iter().any(|it| it.run.duration_ms >= seen.spec.timeout_ms);
        match outcome {
            _ if run.ending == Ending::TimedOut && is_declared && green_is_as_slow => {
                Err(Finding::GreenAsSlow)
            }
            _ if is_declared => Ok(RedFailure::AsDeclared),
            Outcome::Failed
                if expect == Expect::NewName || expect == Expect::BuildError && is_a_build_error =>
            {
                self.read_failure(seen, green)
            }
            Outcome::Failed => self.read_failure(seen, green).and(Err(Finding::NotAsDeclared(expect))),
            other => Err(Finding::NoResult(Role::Red, other)),
        }
    }

    /// A crash is a test's own if that test ran alone, and its file loads without one.
    fn crashed_in_own_test(&self, seen: &Observation, green: &Side<'a>, attempt: Attempt) -> Asking<bool> {
        let plan = self.plan;
        let was_killed = matches!(seen.run.ending, Ending::Signalled(9) | Ending::Exited(0 | 137))
            || seen.run.missing.was_killed;
        let Some(passing) = green.results().next().filter(|_| plan.is_inferred && !was_killed) else {
            return Ok(false);
        };
        let mut owners: Vec<_> = passing.own.iter().flatten().filter_map(|test| plan.own(&test.id)).collect();
        let runs_only_own_tests = u32::try_from(owners.len()) == Ok(passing.total().ran());
        owners.dedup();
        let is_one_program =
            passing.total().ran() <= 1 && matches!(&plan.tests[..], [only] if only.name.is_empty());
        let is_alone = runs_only_own_tests && owners.len() == 1 || is_one_program;
        if !is_alone || plan.kind(attempt).scope.is_wide() || !self.can_run {
            return Ok(false);
        }
        let Some(without_tests) = self.at_scope(attempt, Scope::NoTest) else { return Ok(is_one_program) };
        let control = self.once(Role::Red, without_tests)?.outcome();
        Ok(!matches!(control, Some(Outcome::Crashed | Outcome::TimedOut | Outcome::Interrupted)))
    }
}

/// If only green shows a runner, then red failed in a step before the tests.
fn stopped_early(red: &Observation, green: &Side) -> bool {
    red.run.results.runner.is_none() && green.names_tests()
}

/// Whether red's output breaks `--red-match` or its kin. For a bug that shows only sometimes, where it showed.
pub fn breaks_a_pattern(red: &Side) -> bool {
    red.telling_run().is_some_and(|seen| !seen.run.sightings.iter().all(Sighting::holds))
}
