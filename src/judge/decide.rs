//! Gathers the rows of the attempt that the search found, and asks the verdict about them.

use super::controls::Controls;
use super::inquiry::{Asking, Inquiry};
use super::others::{Check, Losses};
use super::side::{Side, outcome_of};
use super::status::{FAILED, agreed};
use super::table::{Entry, Table};
use super::validity::{self, RedFailure};
use super::verdict::{self, Answer, Control, Meaning, Status, Verdict};
use super::{ROW_LIMIT, absence, repeats};
use crate::model::conclusion::OtherTests;
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Role};
use crate::model::plan::Scope;
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::model::spec::Expect;

/// All that is known about a change, before it is put in the form that is stored.
#[derive(Default)]
pub struct Decision<'a> {
    pub findings: Vec<Finding>,
    pub attempt: Attempt,
    pub table: Table<'a>,
    pub merge_base: Side<'a>,
    pub has_crashed: bool,
    pub others: Option<OtherTests>,
    pub losses: Option<Losses<'a>>,
}

fn tests_meaning(table: &Table, meaning: Meaning) -> Vec<Test> {
    table.tests(meaning).take(ROW_LIMIT).cloned().collect()
}

impl<'a> Inquiry<'a> {
    pub fn decide(&self, attempt: Attempt) -> Asking<Decision<'a>> {
        let mut decision = Decision { attempt, ..Decision::default() };
        let finding =
            self.first_finding(&mut decision)?.map(|finding| self.with_its_likely_cause(finding, attempt));
        // With no evidence, what there is to show is the error of the run that left nothing out.
        if attempt.omissions > 0
            && matches!(finding, Some(Finding::NewName(_) | Finding::NoResult(Role::Red, _)))
        {
            decision.table.red = self.side(Role::Red, attempt.omitting_nothing());
        }
        let Table { red, green, .. } = &decision.table;
        let needs_other_packages = self.may_be_the_packages_doing(finding.as_ref()) && !attempt.installs;
        decision.findings =
            if needs_other_packages { vec![Finding::DependenciesDiffer] } else { Vec::from_iter(finding) };
        decision.findings.extend(validity::rewrote_files(red, green));
        let green_works = self.green_has_no_result(green).is_none();
        decision
            .findings
            .extend((green_works && validity::breaks_a_pattern(red)).then_some(Finding::PatternBroken));
        decision.findings.sort_by_key(Finding::reason);
        let wants_losses =
            decision.findings.is_empty() || self.plan.guards_other_tests || self.plan.checks_old_tests;
        if wants_losses && green_works {
            self.look_at_other_tests(&mut decision)?;
        }
        Ok(decision)
    }

    fn first_finding(&self, decision: &mut Decision<'a>) -> Asking<Option<Finding>> {
        let (plan, attempt) = (self.plan, decision.attempt);
        let (red, green) =
            (self.side(Role::Red, attempt), self.side(Role::Green, attempt.omitting_nothing()));
        decision.table = Table { red: red.clone(), green: green.clone(), entries: Vec::new() };
        if let Some(obstacle) =
            validity::obstacle(&green, Role::Green).or_else(|| validity::obstacle(&red, Role::Red))
        {
            return Ok(Some(obstacle));
        }
        if let Some(no_result) = self.green_has_no_result(&green) {
            // If the tests load without the fix, it is the fix that keeps them from it.
            if green.outcome() == Some(Outcome::DidNotLoad) {
                decision.table.red = self.once(Role::Red, attempt)?;
            }
            return Ok(Some(no_result));
        }
        let reading = self.read_red(&self.once(Role::Red, attempt)?, &green, attempt)?;
        decision.has_crashed = reading == Ok(RedFailure::CrashInOwnTest);
        decision.table = self.table(attempt, reading.clone().unwrap_or(RedFailure::Ordinary))?;
        let table = &mut decision.table;
        let green_fails = table.has(Meaning::FailsOnBoth) || table.has(Meaning::Broken);
        if reading.is_err() && !green_fails && !plan.guards_other_tests {
            return Ok(reading.err().map(|finding| self.before_omissions(finding, attempt)));
        }
        let all_pass = table
            .meanings()
            .iter()
            .all(|it| matches!(it, Meaning::Nothing | Meaning::PassesOnBoth | Meaning::LeftOut));
        let is_promising = !green_fails && (table.has(Meaning::Evidence) || plan.guards_other_tests);
        let checks = if is_promising { self.checks(attempt) } else { Vec::new() };
        if reading.is_ok() && (!all_pass || plan.expect == Some(Expect::Intermittent)) {
            self.repeat(attempt, table, &checks)?;
        }
        if !green_fails {
            self.add_failures_elsewhere(table, attempt, &checks)?;
        }
        if let Some(finding) = reading.err().filter(|_| !green_fails && !table.has(Meaning::Broken)) {
            return Ok(Some(self.before_omissions(finding, attempt)));
        }
        let controls = Controls { inquiry: *self, attempt, table };
        let verdict = verdict::verdict(&table.meanings(), |control| controls.answer(control))?;
        let finding = self.finding_of(verdict, &controls)?;
        decision.merge_base = Inquiry { can_run: false, ..*self }.merge_base_runs(attempt, table);
        Ok(finding)
    }

    fn merge_base_runs(&self, attempt: Attempt, table: &Table<'a>) -> Side<'a> {
        Controls { inquiry: *self, attempt, table }.merge_base().map(|(side, _)| side).unwrap_or_default()
    }

    /// What is left after omissions may fail in any way. The cause is what kept the whole from loading.
    fn before_omissions(&self, finding: Finding, attempt: Attempt) -> Finding {
        let Some(whole) =
            self.side(Role::Red, attempt.omitting_nothing()).first().filter(|_| attempt.omissions > 0)
        else {
            return finding;
        };
        match absence::new_names(self.plan, &whole.run) {
            names if names.is_empty() => Finding::NoResult(Role::Red, Outcome::DidNotLoad),
            names => Finding::NewName(names),
        }
    }

    /// Green's last run is the wider one, if that gets as far as the tests in the table.
    fn repeat(&self, attempt: Attempt, table: &mut Table<'a>, checks: &[Check]) -> Asking<()> {
        let (plan, whole) = (self.plan, attempt.omitting_nothing());
        let is_broken = table.has(Meaning::Broken);
        let wanted = |side: &Side| {
            if is_broken { repeats::before_calling_broken(plan, side) } else { repeats::usual(plan, side) }
        };
        let wider = checks.first().filter(|check| check.attempt != whole);
        self.repeated(Role::Green, whole, |side| wanted(side) - usize::from(wider.is_some()))?;
        self.repeated(Role::Red, attempt, wanted)?;
        let Some(check) = wider else { return Ok(()) };
        let last = self.within(check.limit_ms).once(Role::Green, check.attempt)?;
        let red = table.red.telling_run().map(|seen| &*seen.run.results);
        let mut is_a_repeat = table.tests(Meaning::Evidence).next().is_some();
        for entry in &mut table.entries {
            match entry.test().map(|test| last.status(&test.id, red)) {
                Some(status @ (Status::Passed | Status::Failed(_) | Status::Flaky)) => {
                    entry.row.green = agreed([entry.row.green, status]);
                }
                Some(_) if entry.row.meaning() == Meaning::Evidence => is_a_repeat = false,
                _ => {}
            }
        }
        if is_a_repeat {
            table.green.runs.extend(last.first());
        } else {
            self.repeated(Role::Green, whole, wanted)?;
        }
        Ok(())
    }

    /// A test that failed with the fix under any command stays in the table until it is seen to pass.
    pub fn add_failures_elsewhere(
        &self,
        table: &mut Table<'a>,
        attempt: Attempt,
        checks: &[Check],
    ) -> Asking<()> {
        let plan = self.plan;
        for check in checks {
            self.within(check.limit_ms).once(Role::Green, check.attempt)?;
        }
        let mut others: Vec<Attempt> = Vec::new();
        for seen in self.seen.iter().filter(|seen| seen.job.role == Role::Green) {
            let other = seen.job.attempt;
            let runs_tests = other.omissions == 0 && plan.kind(other).scope.runs_tests();
            others.extend(
                (runs_tests && other != attempt.omitting_nothing() && !others.contains(&other))
                    .then_some(other),
            );
        }
        for other in others {
            let check = checks.iter().find(|check| check.attempt == other);
            // Red and the base must get as far as green did.
            let inquiry = self.within(check.and_then(|it| it.limit_ms).map(|limit| limit.saturating_mul(3)));
            let runner = |side: &Side| side.results().next().and_then(|it| it.runner.clone());
            let is_another_runner = runner(&self.side(Role::Green, other)) != runner(&table.green);
            let is_cleared = |test: &Test| self.is_seen_elsewhere(test, table, is_another_runner);
            let mut found = inquiry.failures_under(other, is_cleared)?;
            if plan.kind(other).scope == Scope::Listed {
                found.entries.iter_mut().for_each(|entry| entry.row.red = Status::Unknown);
            } else if found.has(Meaning::Broken) {
                inquiry.repeated(Role::Green, other, |side| repeats::before_calling_broken(plan, side))?;
                inquiry.repeated(Role::Red, other, |_| 2)?;
            }
            if check.is_none() {
                self.doubt_own_failures(table, other)?;
            } else {
                found.entries.extend(inquiry.unnamed_failure_under(other)?.entries);
            }
            table.entries.extend(found.entries);
        }
        Ok(())
    }

    /// Whether the table has the test already, or shows that it passes. Another runner may call it by another name.
    fn is_seen_elsewhere(&self, test: &Test, table: &Table, is_another_runner: bool) -> bool {
        let own = self.plan.own(&test.id).filter(|own| is_another_runner && !own.has_as_a_row(&test.id));
        let is_the_same = |entry: &Entry| {
            let is_it = |other: &Test| other.id == test.id || own.is_some_and(|own| own.is_called(&other.id));
            matches!(entry.row.green, Status::Passed | Status::Failed(_) | Status::Flaky)
                && entry.test().is_some_and(is_it)
        };
        table.green.status(&test.id, None) == Status::Passed || table.entries.iter().any(is_the_same)
    }

    /// An own test's failure under an attempt that was given up must be that attempt's doing, and not chance.
    fn doubt_own_failures(&self, table: &mut Table<'a>, other: Attempt) -> Asking<()> {
        let failed_there =
            |test: &Test| self.side(Role::Green, other).results().any(|it| it.has_failure(&test.id));
        let is_in_doubt = |entry: &&mut Entry| {
            entry.row.meaning() == Meaning::Evidence && entry.test().is_some_and(failed_there)
        };
        for entry in table.entries.iter_mut().filter(is_in_doubt) {
            let again = self.repeated(Role::Green, other, |side| repeats::usual(self.plan, side).min(2))?;
            if entry.test().is_some_and(|test| again.status(&test.id, None) != FAILED) {
                entry.row.green = Status::Flaky;
            }
        }
        Ok(())
    }

    pub fn finding_of(&self, verdict: Verdict, controls: &Controls<'_, 'a>) -> Asking<Option<Finding>> {
        let (plan, table, attempt) = (self.plan, controls.table, controls.attempt);
        // The type checker ran only so that no test is blamed for a fix to types.
        let only_types_fail = plan.type_check_is_a_control
            && plan.kind(attempt).scope == Scope::TypeCheck
            && plan.minds_new_names();
        Ok(Some(match verdict {
            Verdict::Proven if only_types_fail => Finding::OnlyTypesFail,
            Verdict::Proven => return Ok(None),
            Verdict::Breaks => Finding::GreenFailed(tests_meaning(table, Meaning::Broken)),
            Verdict::PassesWithoutTheChange => Finding::RedPassed,
            Verdict::Doubtful(Meaning::FlakyOnGreen) => Finding::NoResult(Role::Green, Outcome::Flaky),
            Verdict::Doubtful(Meaning::FlakyOnRed) => Finding::NoResult(Role::Red, Outcome::Flaky),
            Verdict::Doubtful(Meaning::NotRun) => Finding::TestNotRun(tests_meaning(table, Meaning::NotRun)),
            Verdict::Doubtful(Meaning::NewCode) => {
                self.before_omissions(Finding::NewName(self.new_names_in(table)), attempt)
            }
            Verdict::Doubtful(_)
                if table.meaning(Meaning::FailsOnBoth).all(|it| it.row.red == Status::Flaky) =>
            {
                Finding::NoResult(Role::Red, Outcome::Flaky)
            }
            Verdict::Doubtful(_) => {
                let tests = tests_meaning(table, Meaning::FailsOnBoth);
                let greens = self
                    .seen
                    .iter()
                    .filter(|seen| seen.job.role == Role::Green && seen.job.attempt.omissions == 0);
                let does_not_load = greens.map(outcome_of).next_back() == Some(Outcome::DidNotLoad)
                    || table.green.outcome() == Some(Outcome::DidNotLoad);
                let has_names = table.green.results().any(|it| it.runner.is_some());
                if tests.is_empty() && does_not_load && has_names {
                    Finding::NoResult(Role::Green, Outcome::DidNotLoad)
                } else {
                    Finding::FailsOnBoth(tests)
                }
            }
            Verdict::Unconfirmed(control, answer) => Self::unconfirmed(control, answer, controls)?,
        }))
    }

    fn unconfirmed(control: Control, answer: Answer, controls: &Controls<'_, 'a>) -> Asking<Finding> {
        let plan = controls.inquiry.plan;
        let only_build_files = controls.unsure_files() == Some(crate::model::job::Unsure::FilesAndBuildFiles)
            && plan.fix.iter().all(|path| plan.build_files.contains(path));
        Ok(match control {
            Control::FailureIsTheTests if controls.table.green.results().all(|it| it.runner.is_none()) => {
                Finding::FailsWithoutTheTests
            }
            Control::FailureIsTheTests => Finding::NewTestsNotRun(Vec::new()),
            Control::FailsOftenEnough => Finding::TooRare,
            Control::MergeBaseFails if answer == Answer::Contradicts => Finding::MergeBasePassed,
            Control::MergeBaseFails => {
                let outcome = controls.merge_base()?.0.outcome().filter(|it| *it != Outcome::Failed);
                Finding::NoResult(Role::MergeBase, outcome.unwrap_or(Outcome::DidNotLoad))
            }
            Control::OldCodeFailsAlike if only_build_files => Finding::NoFix,
            Control::NewCodePassesWithOldFiles
            | Control::OldCodeFailsAlike
            | Control::OldCodePassesWithOldFiles => Finding::UnclearSplit(
                controls.unsure_files().map(|files| plan.unsure(files)).unwrap_or_default(),
            ),
            Control::TestsRan
                if plan.test_files.is_empty() || plan.edits_no_test && plan.uncollected.is_empty() =>
            {
                Finding::NoTest
            }
            Control::TestsRan if !controls.own_tests_ran() => Finding::NewTestsNotRun(Vec::new()),
            Control::TestsRan => Finding::NewTestsNotRun(controls.unused_test_files()?.0),
            Control::IsForThisSystem => Finding::OtherPlatform,
            Control::FixIsLoaded => Finding::FixNotLoaded(controls.unloaded_sources()?.0),
            Control::RedKeepsPassing => Finding::NoResult(Role::Red, Outcome::Flaky),
        })
    }

    fn new_names_in(&self, table: &Table) -> Vec<String> {
        let Some(red) = table.red.telling_run().map(|seen| &seen.run) else { return Vec::new() };
        let of_entry = |entry: &Entry| match entry.test() {
            Some(test) => Vec::from_iter(absence::new_name(self.plan, red, test).map(str::to_owned)),
            None => absence::new_names(self.plan, red),
        };
        let names: std::collections::BTreeSet<_> =
            table.meaning(Meaning::NewCode).flat_map(of_entry).collect();
        names.into_iter().collect()
    }

    /// Green may fail for want of ignored files that were not copied.
    fn with_its_likely_cause(&self, finding: Finding, attempt: Attempt) -> Finding {
        let (withheld, green) = (&self.plan.withheld, self.side(Role::Green, attempt));
        // A wide run goes on past a package that lacks a download, and so never gets to the tests in it.
        if matches!(finding, Finding::NewTestsNotRun(_))
            && green.runs.iter().any(|seen| seen.run.missing.download)
        {
            return Finding::DependenciesDiffer;
        }
        let lacks_them = match &finding {
            Finding::FailsOnBoth(_) | Finding::GreenFailed(_) => {
                green.outcome() == Some(Outcome::Failed)
                    && (green.failures().is_empty() || self.may_lack_files(attempt))
            }
            Finding::NoResult(Role::Green, Outcome::DidNotLoad) => {
                green.runs.iter().any(|seen| absence::missed_among(withheld, &seen.run).is_some())
            }
            _ => false,
        };
        if lacks_them && !withheld.is_empty() && !attempt.builds {
            Finding::WorktreeIncomplete
        } else {
            finding
        }
    }

    /// Where a side runs with packages that are not its own, they and not the change could explain the result.
    fn may_be_the_packages_doing(&self, finding: Option<&Finding>) -> bool {
        let packages = &self.plan.packages;
        !packages.differing.is_empty()
            && match finding {
                None => !packages.checkout_suffices,
                Some(Finding::NoResult(_, outcome)) => *outcome == Outcome::DidNotLoad,
                Some(other) => {
                    matches!(other, Finding::RedPassed | Finding::GreenFailed(_) | Finding::FailsOnBoth(_))
                }
            }
    }

    pub fn look_at_other_tests(&self, decision: &mut Decision<'a>) -> Asking<()> {
        let has_run = |check: &Check| self.side(Role::Green, check.attempt).first();
        let checks: Vec<_> =
            self.checks(decision.attempt).into_iter().filter(|it| has_run(it).is_some()).collect();
        decision.others = checks.last().and_then(|check| self.other_tests(*check, &decision.table));
        let has_ended =
            |check: &&Check| has_run(check).is_some_and(|seen| outcome_of(seen) != Outcome::TimedOut);
        let widest = checks.iter().rfind(has_ended).or(checks.first()).copied();
        if let Some(check) = widest {
            decision.losses = Some(self.losses(check, &decision.table)?);
        } else if self.plan.checks_old_tests {
            decision.losses = Some(self.losses_as_asked(decision)?);
        }
        Ok(())
    }

    /// For `--old-tests`, where no wider run was made. A typed command may name a test that the base does not have.
    fn losses_as_asked(&self, decision: &Decision<'a>) -> Asking<Losses<'a>> {
        let attempt = decision.attempt.omitting_nothing();
        let whole =
            self.at_scope(attempt, Scope::Files).filter(|_| self.plan.kind(attempt).scope.is_narrow());
        let mut losses = Losses::default();
        for attempt in [whole.unwrap_or(attempt)].into_iter().chain(self.at_scope(attempt, Scope::OldTests)) {
            if self.plan.kind(attempt).scope != Scope::OldTests && self.plan.edits_old_tests {
                self.once(Role::Green, attempt)?;
            }
            losses = self.losses(Check { attempt, limit_ms: None }, &decision.table)?;
            if losses.failing.is_some() {
                break;
            }
        }
        Ok(losses)
    }
}
