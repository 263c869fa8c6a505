//! Gathers the rows of the attempt that the search found, and asks the verdict about them.

use super::controls::Controls;
use super::inquiry::{Asking, Inquiry};
use super::losses::Losses;
use super::others::Check;
use super::repeats;
use super::side::{Side, outcome_of};
use super::status::agreed;
use super::table::Table;
use super::validity::{self, RedFailure};
use super::verdict::{self, Meaning};
use crate::model::conclusion::OtherTests;
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Role};
use crate::model::plan::Scope;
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
    pub is_inherited: bool,
    pub others: Option<OtherTests>,
    pub losses: Option<Losses<'a>>,
}

impl<'a> Inquiry<'a> {
    pub fn decide(&self, attempt: Attempt) -> Asking<Decision<'a>> {
        let (red, green) =
            (self.side(Role::Red, attempt), self.side(Role::Green, attempt.omitting_nothing()));
        let mut decision =
            Decision { attempt, table: Table { red, green, entries: Vec::new() }, ..Decision::default() };
        let finding = match self.why_green_is_of_no_use(&mut decision)? {
            None => self.compare_the_sides(&mut decision)?,
            found => found,
        };
        // With no evidence, what there is to show is the error of the run that left nothing out.
        if matches!(finding, Some(Finding::NewName(_) | Finding::NoResult(Role::Red, _))) {
            decision.table.red = self.side(Role::Red, attempt.omitting_nothing());
        }
        let Table { red, green, .. } = &decision.table;
        // The table's last run of green may be a wider one that was cut short.
        let green_works =
            self.green_has_no_result(&self.side(Role::Green, attempt.omitting_nothing())).is_none();
        let broken_pattern =
            (green_works && validity::breaks_a_pattern(red)).then_some(Finding::PatternBroken);
        let all = [
            self.with_its_likely_cause(finding, attempt),
            validity::rewrote_files(red, green),
            broken_pattern,
        ];
        decision.findings = all.into_iter().flatten().collect();
        decision.findings.sort_by_key(Finding::reason);

        if let Some(finding) = decision.findings.first() {
            decision.is_inherited = self.is_inherited(finding, &decision.table, attempt)?;
        }
        let wants_losses =
            decision.findings.is_empty() || self.plan.guards_other_tests || self.plan.checks_old_tests;
        if wants_losses && green_works {
            self.look_at_other_tests(&mut decision)?;
        }
        Ok(decision)
    }

    fn why_green_is_of_no_use(&self, decision: &mut Decision<'a>) -> Asking<Option<Finding>> {
        let Table { red, green, .. } = &mut decision.table;
        if let Some(obstacle) =
            validity::obstacle(green, Role::Green).or_else(|| validity::obstacle(red, Role::Red))
        {
            return Ok(Some(obstacle));
        }
        // If the tests load without the fix, it is the fix that keeps them from it. The gate asks so of a skip too.
        let may_lack_a_module = self.plan.is_gated && green.outcome() == Some(Outcome::AllSkipped);
        if green.outcome() == Some(Outcome::DidNotLoad) || may_lack_a_module {
            *red = self.once(Role::Red, decision.attempt)?;
        }
        Ok(self.green_has_no_result(green))
    }

    fn compare_the_sides(&self, decision: &mut Decision<'a>) -> Asking<Option<Finding>> {
        let (plan, attempt) = (self.plan, decision.attempt);
        let reading = self.read_red(&self.once(Role::Red, attempt)?, &decision.table.green, attempt)?;
        decision.has_crashed = reading == Ok(RedFailure::CrashInOwnTest);
        decision.table = self.table(attempt, reading.clone().unwrap_or(RedFailure::Ordinary))?;
        let about_red = reading.err().map(|finding| self.before_omissions(finding, attempt));
        let table = &mut decision.table;

        // A test that fails with the fix matters more than whatever is wrong with red.
        let green_fails = table.green_fails();
        if about_red.is_some() && !green_fails && !plan.guards_other_tests {
            return Ok(about_red);
        }
        let looks_further = !green_fails && (table.has(Meaning::Evidence) || plan.guards_other_tests);
        let checks = if looks_further { self.checks(attempt) } else { Vec::new() };
        // Where both sides pass, the controls come before the repeats.
        if about_red.is_none() && (!table.all_pass() || plan.expect == Some(Expect::Intermittent)) {
            self.repeat(attempt, table, &checks)?;
        }
        if !green_fails {
            self.add_failures_elsewhere(table, Some(attempt.omitting_nothing()), &checks)?;
            if about_red.is_some() && !table.has(Meaning::Broken) {
                return Ok(about_red);
            }
        }
        let controls = Controls { inquiry: *self, attempt, table };
        let finding =
            controls.finding_of(verdict::verdict(&table.meanings(), |control| controls.answer(control))?)?;
        let so_far = Controls { inquiry: Inquiry { can_run: false, ..*self }, ..controls };
        decision.merge_base = so_far.merge_base().map(|(side, _)| side).unwrap_or_default();
        Ok(finding)
    }

    /// Green's last run is the wider one, if that gets as far as the tests in the table.
    fn repeat(&self, attempt: Attempt, table: &mut Table<'a>, checks: &[Check]) -> Asking<()> {
        let (plan, whole) = (self.plan, attempt.omitting_nothing());
        let count = if table.has(Meaning::Broken) { repeats::before_calling_broken } else { repeats::usual };
        let wanted = |side: &Side| count(plan, side);
        let wider = checks.first().filter(|check| check.attempt != whole);
        // Red ran last, so it is still in the scratch copy.
        self.repeated(Role::Red, attempt, wanted)?;
        self.repeated(Role::Green, whole, |side| wanted(side) - usize::from(wider.is_some()))?;
        let Some(check) = wider else { return Ok(()) };

        let last = self.within(check.limit_ms).once(Role::Green, check.attempt)?;
        let (red, mut is_a_repeat) = (table.red.telling_results(), table.has_named_evidence());
        for entry in &mut table.entries {
            match entry.test().map(|test| last.status(&test.id, red)) {
                Some(status) if status.has_run() => entry.row.green = agreed([entry.row.green, status]),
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

    pub fn look_at_other_tests(&self, decision: &mut Decision<'a>) -> Asking<()> {
        let run_of = |check: &Check| self.side(Role::Green, check.attempt).first();
        let checks: Vec<_> =
            self.checks(decision.attempt).into_iter().filter(|it| run_of(it).is_some()).collect();
        decision.others = checks.last().and_then(|check| self.other_tests(*check, &decision.table));
        let has_ended =
            |check: &&Check| run_of(check).is_some_and(|seen| outcome_of(seen) != Outcome::TimedOut);
        if let Some(widest) = checks.iter().rfind(has_ended).or(checks.first()) {
            decision.losses = Some(self.losses(*widest, &decision.table)?);
        } else if self.plan.checks_old_tests {
            decision.losses = Some(self.losses_as_asked(decision)?);
        }
        Ok(())
    }

    /// For `--old-tests`, where no wider run was made.
    fn losses_as_asked(&self, decision: &Decision<'a>) -> Asking<Losses<'a>> {
        let narrow = decision.attempt.omitting_nothing();
        let attempt = self.with_whole_files(narrow).unwrap_or(narrow);
        if self.plan.edits_old_tests {
            self.once(Role::Green, attempt)?;
        }
        let losses = self.losses(Check { attempt, limit_ms: None }, &decision.table)?;
        // A typed command may name a test that the base does not have.
        match self.at_scope(narrow, Scope::OldTests).filter(|_| losses.failing.is_none()) {
            Some(attempt) => self.losses(Check { attempt, limit_ms: None }, &decision.table),
            None => Ok(losses),
        }
    }
}
