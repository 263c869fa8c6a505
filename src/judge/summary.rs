//! Puts a decision in the form that is stored and shown: its runs, its table of tests and its warnings.

use super::ROW_LIMIT;
use super::controls::not_run;
use super::decide::Decision;
use super::inquiry::Inquiry;
use super::side::Side;
use super::status::trouble;
use super::table::{Entry, Subject, fails_unnamed};
use super::verdict::{Meaning, Status, Touch};
use crate::model::conclusion::{
    Conclusion, Flips, Remark, SideRuns, TestResult, TestRow, Warning, WarningCode,
};
use crate::model::evidence::OldTests;
use crate::model::finding::Finding;
use crate::model::job::Role;
use crate::model::plan::ChangedTest;
use crate::model::results::{Test, Trouble};
use crate::model::run::Outcome;
use crate::model::spec::Expect;
use crate::model::text::name_of;

pub fn summarise(inquiry: Inquiry, decision: &Decision) -> Conclusion {
    let rows = rows(inquiry, decision);
    let failing = decision.losses.as_ref().map(|losses| losses.failing.clone());
    Conclusion {
        findings: decision.findings.clone(),
        attempt: decision.attempt,
        red: side_runs(inquiry, &decision.table.red, outcome(inquiry, decision, Role::Red)),
        green: side_runs(inquiry, &decision.table.green, outcome(inquiry, decision, Role::Green)),
        merge_base: side_runs(inquiry, &decision.merge_base, decision.merge_base.outcome()),
        evidence: flips(inquiry, decision),
        has_crashed: decision.has_crashed,
        is_inherited: decision.is_inherited,
        warnings: warnings(inquiry, decision, &rows),
        rows,
        others: decision.others,
        old_tests: failing
            .filter(|_| inquiry.plan.checks_old_tests)
            .map(|failing| OldTests { checked: failing.is_some(), broken: failing.unwrap_or_default() }),
        hunks: None,
    }
}

fn side_runs(inquiry: Inquiry, side: &Side, outcome: Option<Outcome>) -> SideRuns {
    let is_among_them =
        |at: &usize| side.runs.iter().any(|seen| std::ptr::eq(*seen, &raw const inquiry.seen[*at]));
    SideRuns { runs: (0..inquiry.seen.len()).filter(is_among_them).collect(), outcome }
}

/// A side's outcome as it counts.
fn outcome(inquiry: Inquiry, decision: &Decision, role: Role) -> Option<Outcome> {
    let table = &decision.table;
    let side = if role == Role::Red { &table.red } else { &table.green };
    let said = decision.findings.iter().find_map(|finding| match finding {
        Finding::NoResult(about, outcome @ (Outcome::Flaky | Outcome::Interrupted)) if *about == role => {
            Some(*outcome)
        }
        _ => None,
    });
    let counted = table.entries.iter().filter(|entry| entry.row.meaning() != Meaning::LeftOut);
    let fails = counted
        .map(|entry| if role == Role::Red { entry.row.red } else { entry.row.green })
        .any(|it| matches!(it, Status::Failed(_)));
    let has_rows = !table.entries.is_empty() && !inquiry.plan.is_recorded;
    let is_intermittent = role == Role::Red && inquiry.plan.expect == Some(Expect::Intermittent);
    side.outcome().map(|outcome| match (said, outcome) {
        (Some(said), _) => said,
        (_, Outcome::Flaky) if is_intermittent => Outcome::Failed,
        (_, Outcome::Passed | Outcome::Flaky) if has_rows && fails => Outcome::Failed,
        (_, Outcome::Flaky) if has_rows => Outcome::Passed,
        (_, Outcome::Failed | Outcome::DidNotLoad) if has_rows && !fails && table.has(Meaning::LeftOut) => {
            Outcome::Passed
        }
        _ => outcome,
    })
}

/// Where the merge base was run, a test must fail there too.
fn is_evidence(entry: &Entry, decision: &Decision) -> bool {
    let base = &decision.merge_base;
    let fails_on_the_merge_base =
        |test: &Test| base.failures().is_empty() || base.results().any(|it| it.has_failure(&test.id));
    entry.row.meaning() == Meaning::Evidence && entry.test().is_some_and(fails_on_the_merge_base)
}

fn flips(inquiry: Inquiry, decision: &Decision) -> Flips {
    let Some(red) = decision.table.red.telling_run() else { return Flips::default() };
    let run = inquiry.seen.iter().position(|seen| std::ptr::eq(seen, red)).unwrap_or_default();
    let mut flips = Flips { run, ..Flips::default() };
    for entry in decision.table.entries.iter().filter(|entry| is_evidence(entry, decision)) {
        let at = match &entry.subject {
            Subject::Named(test) => red.run.results.failures.binary_search_by(|it| it.id.cmp(&test.id)).ok(),
            _ => None,
        };
        match at.and_then(|at| u32::try_from(at).ok()) {
            Some(at) => flips.failures.push(at),
            None => flips.others.extend(entry.test().cloned()),
        }
    }
    flips.others.dedup_by(|a, b| a.id == b.id);
    flips
}

fn shown(status: Status, side: &Side) -> TestResult {
    let did_not_load = side.outcome() == Some(Outcome::DidNotLoad)
        || side.results().any(|it| trouble(it) == Some(Trouble::DidNotLoad));
    match status {
        Status::Passed => TestResult::Passed,
        Status::Failed(_) => TestResult::Failed,
        Status::Skipped => TestResult::Skipped,
        Status::Flaky => TestResult::Flaky,
        Status::Absent | Status::Unknown if did_not_load => TestResult::DidNotLoad,
        Status::Absent | Status::Unknown => TestResult::NotRun,
    }
}

fn remark(entry: &Entry, test: &Test, decision: &Decision) -> Option<Remark> {
    let (table, losses) = (&decision.table, decision.losses.as_ref());
    let is_among = |tests: &[&Test]| tests.iter().any(|it| it.id == test.id);
    // A row of an edited table is the change's own if the base lacks it, unless it only shifted to make room for evidence.
    let is_a_new_row = || {
        let is_absent = losses.is_some_and(|it| it.old.status(&test.id, None) == Status::Absent);
        is_absent && !table.tests(Meaning::Evidence).any(|it| it.family() == test.family())
    };
    let passes_on_both = (entry.row.red, entry.row.green) == (Status::Passed, Status::Passed);
    match entry.row.meaning() {
        Meaning::NewCode => Some(Remark::NewCode),
        Meaning::Evidence if decision.has_crashed => Some(Remark::Crashed),
        Meaning::Evidence if losses.is_some_and(|it| is_among(&it.corrected)) => {
            Some(Remark::ExpectationChanged)
        }
        _ if losses.is_some_and(|it| is_among(&it.moved)) => None,
        Meaning::PassesOnBoth => Some(Remark::PassesOnBoth),
        _ if passes_on_both
            && entry.row.touch == Touch::Data
            && (!decision.findings.is_empty() || is_a_new_row()) =>
        {
            Some(Remark::PassesOnBoth)
        }
        _ => None,
    }
}

/// What failed on the base and is no named test: the files that did not load, or else the command.
fn old_errors(inquiry: Inquiry) -> impl Iterator<Item = String> {
    let on_the_base = inquiry.seen.iter().filter(|seen| seen.job.role == Role::Base);
    on_the_base.flat_map(|seen| match &seen.run.results.unloaded[..] {
        [] => Vec::from_iter(fails_unnamed(seen).then(|| seen.spec.command.to_string())),
        files => files.iter().map(ToString::to_string).collect(),
    })
}

/// Those that fail with the fix come first, then the evidence. Of very many, only some are kept.
fn rows(inquiry: Inquiry, decision: &Decision) -> Vec<TestRow> {
    let (plan, table) = (inquiry.plan, &decision.table);
    let has_evidence = table.has(Meaning::Evidence);
    let rank = |entry: &Entry| match entry.row.meaning() {
        Meaning::Broken | Meaning::FailsOnBoth | Meaning::FlakyOnGreen | Meaning::NotRun => Some(0),
        Meaning::Evidence => {
            is_evidence(entry, decision).then_some(1 + u8::from(entry.row.touch == Touch::None))
        }
        Meaning::LeftOut => None,
        _ if entry.row.touch == Touch::None && has_evidence => None,
        _ => Some(3),
    };
    let row = |entry: &Entry| {
        let test = entry.test()?;
        let (remark, own) = (remark(entry, test, decision), plan.own(&test.id));
        let is_an_old_row =
            remark.is_none() && (entry.row.red, entry.row.green) == (Status::Passed, Status::Passed);
        let was_omitted = remark == Some(Remark::NewCode) && test.counts.failed == 0;
        (!is_an_old_row).then(|| TestRow {
            test: test.clone(),
            red: if was_omitted { TestResult::DidNotLoad } else { shown(entry.row.red, &table.red) },
            green: shown(entry.row.green, &table.green),
            place: own.map(|own| (own.path.clone(), own.lines.0)),
            remark,
        })
    };
    let of_rank = |wanted| {
        table.entries.iter().filter(move |entry| rank(entry) == Some(wanted)).filter_map(row).take(ROW_LIMIT)
    };
    let mut rows: Vec<_> = (0..=3).flat_map(of_rank).collect();
    rows.dedup_by(|a, b| a.test.id == b.test.id);
    rows
}

fn warnings(inquiry: Inquiry, decision: &Decision, rows: &[TestRow]) -> Vec<Warning> {
    let (plan, table, is_proven) = (inquiry.plan, &decision.table, decision.findings.is_empty());
    let name = |test: &Test| test.name().to_owned();
    let names_no_test = !table.has_named_evidence();
    let evidence_among = |suspects: &[ChangedTest]| {
        let is_suspect =
            |test: &&Test| suspects.iter().any(|it| it.name.is_empty() || it.is_called(&test.id));
        let files = suspects.iter().filter(|_| names_no_test).map(|test| test.path.to_string());
        files.chain(table.tests(Meaning::Evidence).filter(is_suspect).map(name)).collect()
    };
    // The command that decides may run only some of the change's tests.
    let ran_elsewhere = |test: &ChangedTest| {
        let greens = inquiry.seen.iter().filter(|seen| seen.job.role == Role::Green);
        greens
            .flat_map(|seen| seen.run.results.own.iter().flatten())
            .any(|it| it.counts.passed > 0 && test.is_called(&it.id))
    };
    let skipped = not_run(&plan.tests, &table.green)
        .into_iter()
        .filter(|test| test.is_written() && !ran_elsewhere(test));
    // A parent may be evidence for a subtest that green skips.
    let has_a_parent = table.entries.iter().any(|entry| matches!(entry.subject, Subject::Implied(_)));
    let subtests = has_a_parent.then(|| table.red.failures()).into_iter().flatten();
    let subtests = subtests.filter(|test| table.green.status(&test.id, None) == Status::Skipped).map(name);
    let passed_over = plan.passed_over.iter().filter(|_| !plan.kind(decision.attempt).scope.is_wide());
    let with_other_packages = plan.packages.differing.iter().filter(|_| !decision.attempt.installs);
    let for_a_proof = [
        (WarningCode::Declared, Vec::from_iter(plan.expect.map(name_of))),
        (
            WarningCode::PassesWithoutFix,
            rows.iter().filter(|row| row.passes_on_both()).map(|row| name(&row.test)).collect(),
        ),
        (
            WarningCode::Skipped,
            skipped
                .map(|test| test.title().to_owned())
                .chain(subtests)
                .chain(passed_over.map(ToString::to_string))
                .collect(),
        ),
        (WarningCode::ReadsSource, evidence_among(&plan.source_readers)),
        (WarningCode::MockOnly, evidence_among(&plan.mock_checkers)),
        (WarningCode::OtherPackages, with_other_packages.map(ToString::to_string).collect()),
    ];
    let losses = decision.losses.iter();
    let about_old_tests = [
        (WarningCode::DropsTests, losses.clone().flat_map(|it| it.dropped.clone()).collect()),
        (WarningCode::RewritesTests, losses.flat_map(|it| it.rewritten.clone()).collect()),
    ];
    let has_old_errors = table.meaning(Meaning::LeftOut).any(|entry| entry.test().is_none());
    let left_out =
        table.tests(Meaning::LeftOut).map(name).chain(old_errors(inquiry).filter(|_| has_old_errors));
    let all = about_old_tests.into_iter().chain(for_a_proof.into_iter().filter(|_| is_proven));
    let all = all
        .chain([(WarningCode::LeftOut, left_out.collect::<Vec<_>>())])
        .filter(|(_, about)| !about.is_empty());
    let rests_on_the_exit_code =
        is_proven && plan.expect.is_none() && table.tests(Meaning::Evidence).all(Test::is_a_whole_step);
    let all = all.chain(rests_on_the_exit_code.then(|| (WarningCode::ExitCodeOnly, Vec::new())));
    all.map(|(code, about)| Warning { code, about }).collect()
}
