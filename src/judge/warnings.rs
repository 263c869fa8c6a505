//! The change's own tests on both sides, and what a reader should know beside the verdict.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Conclusion;
use super::inquiry::Inquiry;
use super::side::Side;
use crate::model::evidence::Evidence;
use crate::model::job::Role;
use crate::model::plan::{ChangedTest, Scope, TestKind};
use crate::model::results::{Test, Trouble};
use crate::model::run::Outcome;

/// No output has a table with more rows than this.
pub const ROW_LIMIT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WarningCode {
    PassesWithoutFix,
    LeftOut,
    Skipped,
    ReadsSource,
    MockOnly,
    ExitCodeOnly,
    OtherPackages,
    Stacked,
}

#[derive(Debug)]
pub struct Warning {
    pub code: WarningCode,
    /// The tests, files or branch that it is about.
    pub about: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestResult {
    Passed,
    Failed,
    Skipped,
    Flaky,
    DidNotLoad,
    NotRun,
}

#[derive(Debug)]
pub struct TestRow<'a> {
    pub test: &'a Test,
    pub red: TestResult,
    pub green: TestResult,
    pub own: Option<&'a ChangedTest>,
}

fn result_on(side: &Side, test: &Test) -> TestResult {
    let failed = side.results().filter(|results| results.has_failure(&test.id)).count();
    let named = |own: &'_ Vec<Test>| own.iter().find(|it| it.id == test.id).map(|it| it.counts);
    let counts =
        side.results().next().and_then(|it| it.own.as_ref().and_then(named).or(it.counts_of(&test.id)));
    let did_not_load = side.outcome() == Some(Outcome::DidNotLoad)
        || side.results().any(|it| it.trouble == Some(Trouble::DidNotLoad));
    match counts {
        _ if failed > 0 && failed == side.runs.len() => TestResult::Failed,
        _ if failed > 0 => TestResult::Flaky,
        Some(counts) if counts.passed > 0 => TestResult::Passed,
        Some(_) => TestResult::Skipped,
        None if side.passed(test) => TestResult::Passed,
        None if did_not_load => TestResult::DidNotLoad,
        None => TestResult::NotRun,
    }
}

/// The tests that flip, those that fail with the fix, and the change's own. Those that flip come first, and of very many only some.
pub fn rows<'a>(inquiry: Inquiry<'a>, found: &Conclusion<'a>) -> Vec<TestRow<'a>> {
    let plan = inquiry.plan;
    let is_listed = |test: &&Test| plan.own(&test.id).is_some_and(|own| own.kind != TestKind::Reader);
    let sides = [&found.red, &found.green];
    let own = sides
        .into_iter()
        .flat_map(|side| side.results().take(1).flat_map(|it| it.own.iter().flatten()))
        .filter(is_listed);
    let failing = if found.flipped.is_empty() { found.red.failures() } else { Vec::new() };
    // The first of a name is kept, so a test that fails with the fix shows that failure.
    let mut others: Vec<_> = found.green.failures().into_iter().chain(failing).chain(own).collect();
    let is_among = |tests: &[&Test], test: &Test| tests.binary_search_by(|it| it.id.cmp(&test.id)).is_ok();
    others.retain(|test| !is_among(&found.flipped, test) && !is_among(&found.left_out, test));
    others.sort_by_key(|test| &test.id);
    others.dedup_by_key(|test| &test.id);
    let row = |test: &'a Test, green| TestRow {
        test,
        red: result_on(&found.red, test),
        green,
        own: plan.own(&test.id),
    };
    let flipped = found.flipped.iter().map(|test| row(test, TestResult::Passed)).enumerate();
    let flipped = flipped.filter(|(at, row)| *at < ROW_LIMIT || row.own.is_some()).map(|(_, row)| row);
    let mut rows: Vec<_> =
        flipped.chain(others.into_iter().map(|test| row(test, result_on(&found.green, test)))).collect();
    // The command that decides may run other tests than the change's own, or only some of them.
    for attempt in inquiry.others(found.attempt, |kind| kind.scope <= Scope::Files) {
        let [red, green] = [Role::Red, Role::Green].map(|role| inquiry.side(role, attempt));
        let known: BTreeSet<_> = rows.iter().map(|row| &row.test.id).collect();
        let own = green
            .results()
            .take(1)
            .flat_map(|it| it.own.iter().flatten())
            .filter(|test| is_listed(test) && !known.contains(&test.id));
        rows.extend(own.map(|test| TestRow {
            test,
            red: result_on(&red, test),
            green: result_on(&green, test),
            own: plan.own(&test.id),
        }));
    }
    rows
}

impl TestRow<'_> {
    pub fn flips(&self) -> bool {
        matches!(self.red, TestResult::Failed | TestResult::Flaky) && self.green == TestResult::Passed
    }

    pub fn passes_on_both(&self) -> bool {
        self.own.is_some() && self.red == TestResult::Passed && self.green == TestResult::Passed
    }
}

pub fn gather(evidence: &Evidence, found: &Conclusion, rows: &[TestRow]) -> Vec<Warning> {
    let plan = &evidence.plan;
    let is_proven = found.findings.is_empty();
    let names =
        |tests: &mut dyn Iterator<Item = &Test>| tests.map(|test| test.name().to_owned()).collect::<Vec<_>>();
    let flipped_among = |suspects: &[ChangedTest]| {
        let is_suspect =
            |test: &&Test| suspects.iter().any(|it| it.name.is_empty() || it.is_called(&test.id));
        match found.flipped.is_empty() {
            true => suspects.iter().map(|test| test.path.to_string()).collect(),
            false if suspects.is_empty() => Vec::new(),
            false => names(&mut found.flipped.iter().copied().filter(is_suspect)),
        }
    };
    // With one file of several, the others ran on green under the first command.
    let not_run = Inquiry { plan, seen: &evidence.runs, is_open: false }.not_run(&found.green).into_iter();
    let ran_elsewhere = |test: &ChangedTest| {
        let own = evidence.runs_of(Role::Green).flat_map(|seen| seen.run.results.own.iter().flatten());
        own.into_iter().any(|it| it.counts.passed > 0 && test.is_called(&it.id))
    };
    let skipped = not_run
        .filter(|test| test.kind == TestKind::Edited && !ran_elsewhere(test))
        .map(|test| test.title().to_owned());
    let with_other_packages = plan.packages.differing.iter().filter(|_| !found.attempt.installs);
    let for_a_proof = [
        (
            WarningCode::PassesWithoutFix,
            names(&mut rows.iter().filter(|row| row.passes_on_both()).map(|row| row.test)),
        ),
        (WarningCode::Skipped, skipped.chain(plan.passed_over.iter().map(ToString::to_string)).collect()),
        (WarningCode::ReadsSource, flipped_among(&plan.source_readers)),
        (WarningCode::MockOnly, flipped_among(&plan.mock_checkers)),
        (WarningCode::OtherPackages, with_other_packages.map(ToString::to_string).collect()),
    ];
    let always = [
        (WarningCode::LeftOut, names(&mut found.left_out.iter().copied())),
        (WarningCode::Stacked, Vec::from_iter(evidence.remarks.stacked_on.clone())),
    ];
    let all =
        for_a_proof.into_iter().filter(|_| is_proven).chain(always).filter(|(_, about)| !about.is_empty());
    let names_no_test = is_proven && found.flipped.is_empty() && plan.expect.is_none();
    let all = all.chain(names_no_test.then(|| (WarningCode::ExitCodeOnly, Vec::new())));
    all.map(|(code, about)| Warning { code, about }).collect()
}
