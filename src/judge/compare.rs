//! Compares red with green, under one attempt.

use super::finding::Finding;
use super::inquiry::{Asking, Inquiry};
use super::side::{Side, outcome_of};
use super::{Conclusion, absence, is_as_declared, repeats, transitions};
use crate::model::job::{Attempt, Phase, Role};
use crate::model::plan::{ChangedTest, Scope, TestKind};
use crate::model::results::{Test, Trouble};
use crate::model::run::{Ending, Outcome, Sighting};
use crate::model::spec::Expect;

/// What stands against a side whichever side it is.
fn about_the_run<'a>(side: &Side<'a>, role: Role) -> Option<Finding<'a>> {
    if side.runs.iter().any(|seen| seen.run.refused_write.is_some()) {
        return Some(Finding::WriteRefused(role));
    }
    let stopped = side.runs.iter().find(|seen| {
        let lacked_a_download = seen.run.missing.download && outcome_of(seen) == Outcome::DidNotLoad;
        (seen.stopped_in != Phase::Test || lacked_a_download) && seen.run.ending != Ending::Interrupted
    });
    match stopped.map(|seen| (seen.stopped_in, seen.run.missing.download)) {
        Some((Phase::Setup, _)) => Some(Finding::SetupFailed(role)),
        Some((Phase::Install, _) | (_, true)) => Some(Finding::DependenciesDiffer),
        _ => side.runs.iter().any(|seen| !seen.run.rewrote.is_empty()).then_some(Finding::TreeChanged(role)),
    }
}

impl<'a> Inquiry<'a> {
    pub fn compare(&self, attempt: Attempt) -> Asking<Conclusion<'a>> {
        let mut found = Conclusion { attempt, red: self.side(Role::Red, attempt), ..Conclusion::default() };
        if let Some(
            stop @ (Finding::SetupFailed(_) | Finding::DependenciesDiffer | Finding::WriteRefused(_)),
        ) = about_the_run(&found.red, Role::Red)
        {
            return Ok(Conclusion { green: self.side(Role::Green, attempt), ..found }.against(stop));
        }
        found.green = self.once(Role::Green, attempt)?;
        let has_a_result = matches!(found.green.outcome(), Some(Outcome::Passed | Outcome::Failed));
        if has_a_result {
            found.red = self.once(Role::Red, attempt)?;
            // A red that passes is repeated later, if no wider command proves the change.
            let is_vacuous = found.red.outcome() == Some(Outcome::Passed)
                && found.green.outcome() == Some(Outcome::Passed);
            if self.plan.expect == Some(Expect::Intermittent)
                || !is_vacuous && repeats::can_go_on(self.plan, &found.red)
            {
                found.green = self.repeated(Role::Green, attempt, repeats::usual)?;
                found.red = self.repeated(Role::Red, attempt, repeats::usual)?;
            }
        }
        let about_green = self.about_green(&mut found)?;
        let green_works = about_green.is_none();
        // Without a green that works, what red did says little, and would hide the cause.
        let hides_the_cause =
            !self.plan.is_recorded && !green_works && found.red.outcome() != Some(Outcome::Flaky);
        let about_red = if hides_the_cause && found.red.outcome() != Some(Outcome::Interrupted) {
            Vec::new()
        } else {
            self.about_red(&found, green_works)
        };
        let about_runs = [about_the_run(&found.red, Role::Red), about_the_run(&found.green, Role::Green)];
        if let Some(
            stop @ (Finding::SetupFailed(_) | Finding::DependenciesDiffer | Finding::WriteRefused(_)),
        ) = about_runs.iter().flatten().next_back()
        {
            return Ok(found.against(stop.clone()));
        }
        found.findings =
            about_red.into_iter().chain(about_green).chain(about_runs.into_iter().flatten()).collect();
        if green_works && !found.red.runs.is_empty() {
            self.follow_the_failures(&mut found);
        }
        if found.findings.is_empty() {
            self.check_the_proof(&mut found)?;
        }
        found.findings.sort_by_key(Finding::reason);
        Ok(found)
    }

    /// Green's failures, if all of them were failing before the change and so are left out of an inferred command.
    pub fn old_failures(&self, attempt: Attempt) -> Asking<Option<Vec<&'a Test>>> {
        let green = self.side(Role::Green, attempt);
        let failures = green.failures();
        let is_all = green.results().all(|results| {
            let named: u32 = results.failures.iter().map(|test| test.counts.failed).sum();
            named >= results.total().failed && results.trouble.is_none_or(|it| it == Trouble::NoTests)
        });
        if !self.plan.is_inferred
            || !is_all
            || failures.is_empty()
            || failures.iter().any(|it| self.plan.own(&it.id).is_some())
        {
            return Ok(None);
        }
        for role in [Role::Red, Role::Base] {
            let side = self.once(role, attempt)?;
            let fails_there = |test: &&Test| side.results().any(|results| results.has_failure(&test.id));
            if !failures.iter().all(fails_there)
                && (role == Role::Base || failures.iter().any(|test| side.passed(test)))
            {
                return Ok(None);
            }
        }
        Ok(Some(failures))
    }

    fn about_green(&self, found: &mut Conclusion<'a>) -> Asking<Option<Finding<'a>>> {
        let Some(outcome) = found.green.outcome() else { return Ok(Some(Finding::NoGreen)) };
        let lacks_files = !self.plan.withheld.is_empty() && !found.attempt.builds;
        let failures = found.green.steady_failures();
        Ok(Some(match outcome {
            Outcome::Passed => return Ok(None),
            Outcome::Failed if self.plan.is_recorded => Finding::GreenFailed(failures),
            Outcome::Failed => {
                if let Some(old) = self.old_failures(found.attempt)? {
                    found.left_out = old;
                    return Ok(None);
                }
                let broken: Vec<_> = failures.iter().copied().filter(|test| found.red.passed(test)).collect();
                match () {
                    () if lacks_files && (failures.is_empty() || self.may_lack_files(found.attempt)) => {
                        Finding::WorktreeIncomplete
                    }
                    () if broken.is_empty() => Finding::FailsOnBoth(found.green.failures()),
                    () => Finding::GreenFailed(broken),
                }
            }
            Outcome::DidNotLoad
                if lacks_files
                    && found
                        .green
                        .runs
                        .iter()
                        .any(|it| absence::missed_among(&self.plan.withheld, &it.run).is_some()) =>
            {
                Finding::WorktreeIncomplete
            }
            other => Finding::NoResult(Role::Green, other),
        }))
    }

    /// Red's runs that count as the failure. For a bug that shows only sometimes, those in which it showed.
    fn failing(&self, red: &Side<'a>) -> Side<'a> {
        let failing = red.only(Outcome::Failed);
        let has_only_results = failing.runs.len() + red.only(Outcome::Passed).runs.len() == red.runs.len();
        let is_intermittent = self.plan.expect == Some(Expect::Intermittent) && has_only_results;
        if is_intermittent && !failing.runs.is_empty() { failing } else { red.clone() }
    }

    fn about_red(&self, found: &Conclusion<'a>, green_works: bool) -> Vec<Finding<'a>> {
        let red = self.failing(&found.red);
        let (Some(first), Some(outcome)) = (red.first(), red.outcome()) else { return vec![Finding::NoRed] };
        let (run, expect) = (&first.run, self.plan.expect);
        // If only green shows a runner, then red failed in a step before the tests.
        let stopped_early =
            run.results.runner.is_none() && found.green.results().any(|it| it.runner.is_some());
        let fails_only_as_green_does = !found.left_out.is_empty()
            && run.results.trouble.is_none()
            && red.failures().iter().all(|test| found.left_out.iter().any(|old| old.id == test.id));
        let new_names = absence::new_names(self.plan, run, &[]);
        let finding = match (outcome, expect) {
            (Outcome::Flaky | Outcome::Interrupted, _) => Some(Finding::NoResult(Role::Red, outcome)),
            (_, Some(expect)) if is_as_declared(expect, first) => None,
            (Outcome::DidNotLoad | Outcome::Crashed, Some(Expect::NewName)) if !new_names.is_empty() => None,
            (Outcome::Crashed, None) if !new_names.is_empty() && green_works => {
                Some(Finding::NewName(new_names))
            }
            (Outcome::Passed, _) => Some(Finding::RedPassed),
            (Outcome::Failed, _) if fails_only_as_green_does => Some(Finding::RedPassed),
            (Outcome::Failed, Some(Expect::BuildError | Expect::Crash)) if stopped_early => None,
            (Outcome::Failed, _) if stopped_early && green_works => Some(Finding::RedStoppedEarly),
            (Outcome::Failed, _)
                if run.results.runner.is_some()
                    && (run.results.total().failed > 0) == (run.ending == Ending::Exited(0)) =>
            {
                Some(Finding::ExitCodeDisagrees)
            }
            (Outcome::Failed, None | Some(Expect::Intermittent)) => {
                absence::missed_file(self.plan, run).map(Finding::MissedFile)
            }
            (Outcome::Failed, Some(Expect::NewName)) => None,
            (Outcome::Failed, Some(Expect::BuildError))
                if self.plan.kind(found.attempt).scope == Scope::TypeCheck =>
            {
                None
            }
            (Outcome::Failed, Some(Expect::BuildError)) if absence::missed_file(self.plan, run).is_some() => {
                None
            }
            (Outcome::Failed, Some(expect)) => Some(Finding::NotAsDeclared(expect)),
            (other, _) => Some(Finding::NoResult(Role::Red, other)),
        };
        finding
            .into_iter()
            .chain((!run.sightings.iter().all(Sighting::holds)).then_some(Finding::PatternBroken))
            .collect()
    }

    /// Each test that failed on red must have run and passed on green, every time.
    fn follow_the_failures(&self, found: &mut Conclusion<'a>) {
        let red = self.failing(&found.red);
        let Some(first) = red.first() else { return };
        if first.run.ending == Ending::TimedOut
            && found.green.runs.iter().any(|it| it.run.duration_ms >= first.spec.timeout_ms)
        {
            found.findings.push(Finding::GreenAsSlow);
        }
        if red.outcome() != Some(Outcome::Failed) {
            return;
        }
        let mut flipped = red.steady_failures();
        flipped.retain(|test| found.left_out.iter().all(|old| old.id != test.id));
        // A test that is marked as expected to fail "passes" with the fix by failing.
        let is_inverted = |test: &&Test| {
            let message = test.failure.as_ref().and_then(|it| it.message.as_deref()).unwrap_or_default();
            ["Failing test passed", "Expect test to fail"].iter().any(|sign| message.contains(sign))
        };
        let inverted: Vec<_> = flipped.iter().copied().filter(is_inverted).collect();
        if !inverted.is_empty() {
            return found.findings.push(Finding::TestNotRun(inverted));
        }
        // A repeat that came from the runner's cache names no test.
        let counted =
            found.green.results().enumerate().filter(|(number, it)| *number == 0 || !it.uncounted_passes);
        for (_, green) in counted {
            let mut lost = transitions::between(&first.run.results, green);
            lost.not_run.retain(|test| found.left_out.iter().all(|old| old.id != test.id));
            if lost.counts_fall_short && found.left_out.is_empty() || !lost.not_run.is_empty() {
                // A test that fails while its cases are listed has another name than those cases.
                let names = absence::new_names(self.plan, &first.run, &lost.not_run);
                let is_over_new_names = self.plan.expect.is_none()
                    && !lost.not_run.is_empty()
                    && lost.not_run.len() == flipped.len()
                    && !names.is_empty();
                return found.findings.push(if is_over_new_names {
                    Finding::NewName(names)
                } else {
                    Finding::TestNotRun(lost.not_run)
                });
            }
        }
        found.flipped = flipped;
    }

    /// Red failed and green passed. This looks for any other cause than the fix.
    fn check_the_proof(&self, found: &mut Conclusion<'a>) -> Asking<()> {
        let (plan, red) = (self.plan, self.failing(&found.red));
        let Some(first) = red.first() else { return Ok(()) };
        let new_names = absence::new_names(plan, &first.run, &found.flipped);
        let shows_often_enough =
            repeats::is_significant(red.runs.len(), found.red.runs.len(), found.green.runs.len());
        // With no failing test to follow, green could pass by leaving the new tests out.
        let named: Vec<_> =
            plan.tests.iter().filter(|test| test.kind == TestKind::Edited && !test.name.is_empty()).collect();
        let ran_none =
            !named.is_empty() && named.iter().all(|test| self.not_run(&found.green).contains(test));
        let hidden = self.hidden_failures(found)?;
        found.findings.push(match plan.expect {
            _ if !hidden.is_empty() => Finding::FailsOnBoth(hidden),
            Some(Expect::Intermittent) if !shows_often_enough => Finding::TooRare,
            None | Some(Expect::Intermittent) if !new_names.is_empty() => Finding::NewName(new_names),
            Some(_) if found.flipped.is_empty() && ran_none && !plan.is_recorded => Finding::NewTestsNotRun,
            _ if !plan.doubtful.is_empty() && !self.fails_too(Role::OtherRed, found)? => {
                Finding::UnclearSplit
            }
            _ if plan.has_merge_base => return self.check_the_merge_base(found),
            _ => return Ok(()),
        });
        Ok(())
    }

    /// Whether another tree without the fix fails as well.
    fn fails_too(&self, role: Role, found: &Conclusion<'a>) -> Asking<bool> {
        let other = if self.plan.expect == Some(Expect::Intermittent) {
            self.repeated(role, found.attempt, repeats::usual)
        } else {
            self.once(role, found.attempt)
        }?;
        let passes = other.outcome() == Some(Outcome::Passed)
            || !found.flipped.is_empty() && found.flipped.iter().all(|test| other.passed(test));
        Ok(!passes)
    }

    /// A given red commit may have broken the code itself, so the tests must fail on the merge base too.
    fn check_the_merge_base(&self, found: &mut Conclusion<'a>) -> Asking<()> {
        let mut role = Role::MergeBase;
        if self.plan.has_merge_base_helpers
            && self.once(role, found.attempt)?.outcome() == Some(Outcome::DidNotLoad)
        {
            role = Role::MergeBaseWithHelpers;
        }
        let base = self.failing(&self.repeated(role, found.attempt, repeats::usual)?);
        let (Some(first), Some(outcome)) = (base.first(), base.outcome()) else { return Ok(()) };
        let is_declared =
            self.plan.expect.is_some_and(|expect| is_as_declared(expect, first)) && outcome != Outcome::Flaky;
        let had_named_some = !found.flipped.is_empty();
        let all_pass = had_named_some && found.flipped.iter().all(|test| base.passed(test));
        found.flipped.retain(|test| base.results().all(|results| results.has_failure(&test.id)));
        let lacks_a_name = self.plan.expect.is_none()
            && (absence::missed_file(self.plan, &first.run).is_some()
                || !absence::new_names(self.plan, &first.run, &base.steady_failures()).is_empty());
        found.findings.extend(match outcome {
            _ if is_declared => None,
            Outcome::Passed => Some(Finding::MergeBasePassed),
            Outcome::Failed if all_pass => Some(Finding::MergeBasePassed),
            Outcome::Failed if lacks_a_name || had_named_some && found.flipped.is_empty() => {
                Some(Finding::NoResult(Role::MergeBase, Outcome::DidNotLoad))
            }
            Outcome::Failed => None,
            other => Some(Finding::NoResult(Role::MergeBase, other)),
        });
        found.merge_base = self.side(role, found.attempt);
        Ok(())
    }

    /// The tests that failed with the fix under another attempt, and that this one did not show to pass.
    fn hidden_failures(&self, found: &Conclusion<'a>) -> Asking<Vec<&'a Test>> {
        let mut hidden: Vec<&Test> = Vec::new();
        let greens =
            self.seen.iter().filter(|seen| seen.job.role == Role::Green && seen.job.attempt != found.attempt);
        for seen in greens.filter(|seen| !seen.run.results.failures.is_empty()) {
            // An attempt that got less far than the one before it was given up, as when an option breaks a test.
            let was_given_up = self.plan.kind(seen.job.attempt).style != self.plan.kind(found.attempt).style
                && seen.job.attempt.command > found.attempt.command
                && self.plan.kind(found.attempt).scope != Scope::OneFile;
            let is_cleared = |test: &Test| {
                found.green.passed(test)
                    || found.left_out.iter().chain(&hidden).any(|other| other.id == test.id)
            };
            let open: Vec<_> = seen.run.results.failures.iter().filter(|test| !is_cleared(test)).collect();
            if !open.is_empty() && self.old_failures(seen.job.attempt)?.is_none() {
                hidden.extend(
                    open.into_iter().filter(|test| !was_given_up || self.plan.own(&test.id).is_some()),
                );
            }
        }
        Ok(hidden)
    }

    /// The change's named tests that a side did not run, where its runner names all that it ran.
    pub fn not_run(&self, side: &Side<'a>) -> Vec<&'a ChangedTest> {
        let Some(results) = side.results().next().filter(|it| it.names_passes && it.runner.is_some()) else {
            return Vec::new();
        };
        let Some(own) = &results.own else { return Vec::new() };
        let ran = |test: &ChangedTest| {
            results.failures.iter().chain(own).any(|it| it.counts.ran() > 0 && test.is_called(&it.id))
        };
        self.plan.tests.iter().filter(|test| !test.name.is_empty() && !ran(test)).collect()
    }
}
