//! Turns the runs of one attempt into the rows that the verdict reads.

use std::collections::HashMap;

use super::absence;
use super::inquiry::{Asking, Inquiry};
use super::side::{Side, outcome_of};
use super::status::{FAILED, agreed, counts_cover, trouble};
use super::validity::RedFailure;
use super::verdict::{Cause, Meaning, Row, Status, Touch};
use crate::model::job::{Attempt, Observation, Role};
use crate::model::plan::TestKind;
use crate::model::results::{Results, Test, Trouble};
use crate::model::run::{Ending, Outcome};
use crate::model::spec::Expect;

/// What a row is about.
#[derive(Debug, Clone)]
pub enum Subject<'a> {
    Named(&'a Test),
    /// A test that failed though its runner did not say so: it crashed, or it is the parent of a subtest.
    Implied(Box<Test>),
    /// Whatever the command did that no named test accounts for.
    Command,
}

#[derive(Debug, Clone)]
pub struct Entry<'a> {
    pub subject: Subject<'a>,
    pub row: Row,
}

impl Entry<'_> {
    pub fn test(&self) -> Option<&Test> {
        match &self.subject {
            Subject::Named(test) => Some(test),
            Subject::Implied(test) => Some(test),
            Subject::Command => None,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Table<'a> {
    pub red: Side<'a>,
    pub green: Side<'a>,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Table<'a> {
    pub fn meaning(&self, wanted: Meaning) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |entry| entry.row.meaning() == wanted)
    }

    pub fn has(&self, wanted: Meaning) -> bool {
        self.meaning(wanted).next().is_some()
    }

    pub fn tests(&self, wanted: Meaning) -> impl Iterator<Item = &Test> {
        self.meaning(wanted).filter_map(Entry::test)
    }

    pub fn entry_of(&self, test: &Test) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.test().is_some_and(|it| it.id == test.id))
    }

    pub fn has_named_evidence(&self) -> bool {
        self.tests(Meaning::Evidence).next().is_some()
    }

    /// Apart from what is left out.
    pub fn green_fails(&self) -> bool {
        self.has(Meaning::FailsOnBoth) || self.has(Meaning::Broken)
    }

    /// On both sides, apart from what is left out.
    pub fn all_pass(&self) -> bool {
        self.entries
            .iter()
            .all(|it| matches!(it.row.meaning(), Meaning::Nothing | Meaning::PassesOnBoth | Meaning::LeftOut))
    }

    pub fn meanings(&self) -> Vec<Meaning> {
        self.entries.iter().map(|entry| entry.row.meaning()).collect()
    }
}

/// Whether a run failed in a way that none of its named tests accounts for.
pub fn fails_unnamed(seen: &Observation) -> bool {
    let results = &seen.run.results;
    let named: u32 = results.failures.iter().map(|test| test.counts.failed).sum();
    let only_exits_badly = seen.run.ending != Ending::Exited(0) && results.total().failed == 0;
    named < results.total().failed || only_exits_badly || trouble(results).is_some()
}

fn failing_in<'r>(side: &Side<'r>, test: &Test) -> Option<&'r Results> {
    side.results().find(|results| results.has_failure(&test.id))
}

impl<'a> Inquiry<'a> {
    /// Green's first run must have been made. `failure` says how red's runs are to be read.
    pub fn table(&self, attempt: Attempt, failure: RedFailure) -> Asking<Table<'a>> {
        let (red, green) =
            (self.once(Role::Red, attempt)?, self.side(Role::Green, attempt.omitting_nothing()));
        let mut table = Table { red, green, entries: Vec::new() };
        let sides = [&table.green, &table.red];
        let own =
            sides.into_iter().flat_map(|side| side.results().take(1).flat_map(|it| it.own.iter().flatten()));
        // The first of a name is kept, so a test that fails with the fix shows that failure.
        let mut tests: Vec<_> = sides.into_iter().flat_map(Side::failures).chain(own).collect();
        tests.sort_by_key(|test| &test.id);
        tests.dedup_by_key(|test| &test.id);
        table.entries = tests.into_iter().map(|test| self.entry(test, &table, attempt)).collect();
        table.entries.push(self.command_entry(&table, attempt, failure));
        if failure == RedFailure::CrashInOwnTest {
            blame_the_crash(&mut table);
        }
        // With every failure left out, a run in which nothing passed would count as one that passes.
        if !table.green.results().any(|it| it.total().passed > 0 || it.uncounted_passes) {
            table.entries.iter_mut().for_each(|entry| entry.row.may_be_left_out = false);
        }
        if attempt.omissions > 0 {
            self.mark_what_was_omitted(&mut table, attempt)?;
        }
        self.add_base(&mut table, attempt)?;
        Ok(table)
    }

    /// The rows of the tests that fail with the fix under `attempt`, and that are not `cleared`.
    pub fn failures_under(&self, attempt: Attempt, cleared: impl Fn(&Test) -> bool) -> Asking<Table<'a>> {
        let mut table = Table { green: self.side(Role::Green, attempt), ..Table::default() };
        let open: Vec<_> = table.green.failures().into_iter().filter(|test| !cleared(test)).collect();
        if !open.is_empty() {
            table.red = self.once(Role::Red, attempt)?;
            table.entries = open.into_iter().map(|test| self.entry(test, &table, attempt)).collect();
            self.add_base(&mut table, attempt)?;
        }
        Ok(table)
    }

    /// The row of a wider run that failed as a whole, as when one of its files does not load.
    pub fn unnamed_failure_under(&self, attempt: Attempt) -> Asking<Table<'a>> {
        let mut table = Table { green: self.side(Role::Green, attempt), ..Table::default() };
        let has_failed = |seen: &Observation| {
            !matches!(outcome_of(seen), Outcome::TimedOut | Outcome::NoTests | Outcome::AllSkipped)
                && fails_unnamed(seen)
        };
        if table.green.first().is_some_and(has_failed) {
            let row = Row {
                touch: Touch::None,
                may_be_left_out: true,
                base: Status::Unknown,
                red: Status::Unknown,
                green: FAILED,
            };
            table.entries.push(Entry { subject: Subject::Command, row });
            self.add_base(&mut table, attempt)?;
        }
        Ok(table)
    }

    fn may_leave_out(&self, attempt: Attempt) -> bool {
        self.plan.is_inferred || self.plan.kind(attempt).scope.is_wide()
    }

    fn entry(&self, test: &'a Test, table: &Table<'a>, attempt: Attempt) -> Entry<'a> {
        let (on_red, on_green) = (failing_in(&table.red, test), failing_in(&table.green, test));
        let red = self.red_status(test, &table.red, on_green);
        let mut entry = Entry {
            subject: Subject::Named(test),
            row: Row {
                touch: self.touch(test, attempt),
                may_be_left_out: self.may_leave_out(attempt),
                base: Status::Unknown,
                red,
                green: table.green.status(&test.id, on_red.or(on_green)),
            },
        };
        if test.failure.as_ref().is_some_and(|it| it.was_expected_to_fail)
            && entry.row.green == Status::Passed
        {
            entry.row.green = Status::Skipped;
        } else if red == FAILED && matches!(entry.row.green, Status::Skipped | Status::Absent) {
            let parent = test.parents().find(|parent| table.green.status(parent, None) == Status::Passed);
            if let Some(id) = parent {
                (entry.subject, entry.row.green) =
                    (Subject::Implied(Box::new(Test { id, ..test.clone() })), Status::Passed);
            }
        }
        entry
    }

    fn red_status(&self, test: &Test, red: &Side, on_green: Option<&Results>) -> Status {
        let failing = red.runs.iter().find_map(|seen| Some((&seen.run, seen.run.results.failure(&test.id)?)));
        let status = red.status(&test.id, failing.map(|(run, _)| &*run.results).or(on_green));
        let is_a_failure =
            status == FAILED || status == Status::Flaky && self.plan.expect == Some(Expect::Intermittent);
        match failing.filter(|_| is_a_failure) {
            Some((run, test))
                if self.plan.minds_new_names() && absence::new_name(self.plan, run, test).is_some() =>
            {
                Status::Failed(Cause::NewCode)
            }
            Some(_) => FAILED,
            None => status,
        }
    }

    fn touch(&self, test: &Test, attempt: Attempt) -> Touch {
        match self.plan.own(&test.id) {
            Some(own) if own.is_new => Touch::Edited,
            Some(own)
                if matches!(own.kind, TestKind::Edited | TestKind::Types) && !own.has_as_a_row(&test.id) =>
            {
                Touch::Edited
            }
            Some(_) => Touch::Data,
            // A narrow command runs the change's tests, also those whose names could not be known.
            None if self.plan.kind(attempt).scope.is_narrow() => Touch::Data,
            None => Touch::None,
        }
    }

    fn command_entry(&self, table: &Table<'a>, attempt: Attempt, failure: RedFailure) -> Entry<'a> {
        let is_declared = failure == RedFailure::AsDeclared;
        let fails_on_red = |seen: &Observation| {
            is_declared || outcome_of(seen) == Outcome::Failed && seen.run.results.failures.is_empty()
        };
        let failing = table.red.runs.iter().copied().find(|seen| fails_on_red(seen));
        let red = match failing {
            None => Status::Unknown,
            Some(_)
                if self.plan.expect != Some(Expect::Intermittent)
                    && !table.red.runs.iter().all(|seen| fails_on_red(seen)) =>
            {
                Status::Flaky
            }
            Some(seen)
                if self.plan.minds_new_names() && !absence::new_names(self.plan, &seen.run).is_empty() =>
            {
                Status::Failed(Cause::NewCode)
            }
            Some(_) => FAILED,
        };
        // What failed on red without a name must not simply be skipped on green.
        let unnamed =
            table.red.runs.iter().find(|seen| outcome_of(seen) == Outcome::Failed && fails_unnamed(seen));
        let unnamed = unnamed.filter(|_| !is_declared).map(|seen| &*seen.run.results);
        let on_green = |seen: &&Observation| {
            let results = &*seen.run.results;
            let has_lost_some = |red: &Results| match (&results.runner, red.failures.is_empty()) {
                (None, _) => results.skips_mentioned > red.skips_mentioned,
                (Some(_), true) => !counts_cover(results, red),
                // A run that crashed never came to the tests that both sides skip.
                (Some(_), false) => {
                    red.trouble != Some(Trouble::Crashed) && results.total().skipped > red.total().skipped
                }
            };
            if fails_unnamed(seen) {
                FAILED
            } else if unnamed.is_some_and(has_lost_some) {
                Status::Skipped
            } else {
                Status::Passed
            }
        };
        let is_fresh =
            |(number, seen): &(usize, &&Observation)| *number == 0 || !seen.run.results.uncounted_passes;
        let green =
            agreed(table.green.runs.iter().enumerate().filter(is_fresh).map(|(_, seen)| on_green(seen)));
        let red = if green == Status::Skipped && red == Status::Unknown { FAILED } else { red };
        // Only an error that keeps some file from loading can be told to be an old one.
        let names_its_tests = table.green.results().all(|it| it.total().ran() > 0 && trouble(it).is_some());
        let may_be_left_out = names_its_tests && self.may_leave_out(attempt);
        Entry {
            subject: Subject::Command,
            row: Row { touch: Touch::Data, may_be_left_out, base: Status::Unknown, red, green },
        }
    }

    /// Red ran without what needs the new names. A failure there counts only if the fix alone cures it.
    fn mark_what_was_omitted(&self, table: &mut Table<'a>, attempt: Attempt) -> Asking<()> {
        let alike =
            if table.has(Meaning::Evidence) { self.once(Role::Green, attempt)? } else { Side::default() };
        for entry in &mut table.entries {
            let passes_alike = match entry.test() {
                Some(test) => alike.status(&test.id, failing_in(&table.red, test)) == Status::Passed,
                None => alike.outcome() == Some(Outcome::Passed),
            };
            let was_omitted = matches!(entry.row.red, Status::Absent | Status::Unknown);
            if entry.row.green == Status::Passed && (was_omitted || entry.row.red == FAILED && !passes_alike)
            {
                entry.row.red = Status::Failed(Cause::NewCode);
            }
        }
        Ok(())
    }

    fn add_base(&self, table: &mut Table<'a>, attempt: Attempt) -> Asking<()> {
        if !table.entries.iter().any(|entry| entry.row.needs_base()) {
            return Ok(());
        }
        let Some(base) = self.base(attempt)?.first() else { return Ok(()) };
        let mut old_failures = OldFailures::of(&base.run.results);
        // An old failure that the change cures cannot stand for another row.
        let red = table.red.telling_results();
        let on_red = |test: &Test| red.and_then(|results| results.failure(&test.id));
        for cured in table.tests(Meaning::Evidence).filter_map(on_red) {
            old_failures.claim(cured, Likeness::Same);
        }
        let mut open: Vec<_> = table.entries.iter_mut().filter(|entry| entry.row.needs_base()).collect();
        for likeness in [Likeness::Same, Likeness::Shifted, Likeness::SameName] {
            for entry in open.iter_mut().filter(|entry| entry.row.base != FAILED) {
                let failed_before = match entry.test() {
                    // An edited row that still fails, but with another message, is the change's own.
                    Some(_) if likeness == Likeness::SameName && entry.row.touch != Touch::None => false,
                    // The fix may change the message, so red's counts too.
                    Some(test) => {
                        [test].into_iter().chain(on_red(test)).any(|it| old_failures.claim(it, likeness))
                    }
                    None => table.green.runs.iter().all(|green| fails_as_a_whole_alike(green, base)),
                };
                entry.row.base = if failed_before { FAILED } else { Status::Absent };
            }
        }
        Ok(())
    }
}

pub fn fails_as_a_whole_alike(green: &Observation, base: &Observation) -> bool {
    let (now, then) = (&green.run.results, &base.run.results);
    // A command may name a file that the base lacks. Then its failure there says nothing about the old tests.
    let lacks_more = base.run.missing.files.iter().any(|file| !green.run.missing.files.contains(file));
    fails_unnamed(base)
        && !(then.runner.is_none() && lacks_more)
        && trouble(now) == trouble(then)
        && now.unloaded.iter().all(|file| then.unloaded.contains(file))
}

/// Red ran one test, and crashed in it.
fn blame_the_crash(table: &mut Table) {
    let crash = table.red.first().map(|seen| &seen.run);
    let has_names = table.entries.len() > 1;
    for entry in &mut table.entries {
        let may_have_crashed = entry.row.green == Status::Passed && entry.row.red == Status::Unknown;
        match (entry.test(), crash) {
            (Some(test), Some(run)) if may_have_crashed => {
                (entry.subject, entry.row.red) = (Subject::Implied(Box::new(test.crashed(run))), FAILED);
                // The other rows of its table were never reached.
                return;
            }
            (None, _) if !has_names => entry.row.red = FAILED,
            _ => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Same,
    /// The same message, under a name that differs only in its numbers. Those may be positions in a table.
    Shifted,
    SameName,
}

/// The base's failures by their names without numbers. Each can stand for only one of today's.
struct OldFailures<'a>(HashMap<String, Vec<&'a Test>>);

impl<'a> OldFailures<'a> {
    fn of(results: &'a Results) -> Self {
        let mut families = HashMap::<_, Vec<_>>::new();
        for test in results.failures.iter().rev() {
            families.entry(test.family()).or_default().push(test);
        }
        Self(families)
    }

    fn claim(&mut self, test: &Test, likeness: Likeness) -> bool {
        let Some(family) = self.0.get_mut(&test.family()) else { return false };
        let is_alike = |old: &&Test| match likeness {
            Likeness::Same => old.id == test.id && old.signature() == test.signature(),
            Likeness::Shifted => old.signature() == test.signature(),
            Likeness::SameName => old.id == test.id,
        };
        family.iter().rposition(is_alike).map(|at| family.remove(at)).is_some()
    }
}
