//! What the runs were found to show. It is stored beside them, so a later version need not judge again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::{Hunk, OldTests};
use super::finding::Finding;
use super::job::Attempt;
use super::path::RepoPath;
use super::results::Test;
use super::run::Outcome;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Conclusion {
    /// The first is the verdict. With none, the claim is proven.
    pub findings: Vec<Finding>,
    /// The way of running that decides.
    pub attempt: Attempt,
    pub red: SideRuns,
    pub green: SideRuns,
    pub merge_base: SideRuns,
    pub evidence: Flips,
    /// Whether red's failure is a crash in one of the change's own tests.
    pub has_crashed: bool,
    /// Whether the tests fail or skip with the fix just as the base's do. Only the gate asks.
    pub is_inherited: bool,
    /// The tests to show: the evidence, the change's own, and those that fail with the fix.
    pub rows: Vec<TestRow>,
    pub warnings: Vec<Warning>,
    /// What the wider run with the fix showed of the other tests.
    pub others: Option<OtherTests>,
    pub old_tests: Option<OldTests>,
    pub hunks: Option<Vec<Hunk>>,
}

impl Conclusion {
    pub fn against(finding: Finding) -> Self {
        Self { findings: vec![finding], ..Self::default() }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SideRuns {
    /// Their places among all runs.
    pub runs: Vec<usize>,
    /// As it counts, so without the tests that are left out. `None` if the side was not run.
    pub outcome: Option<Outcome>,
}

/// The tests that show the bug. They can be very many, so they are told by their places.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Flips {
    pub run: usize,
    /// Places among that run's failures.
    pub failures: Vec<u32>,
    /// Those that the run does not name as failures: one that crashed, or the parent of a subtest.
    pub others: Vec<Test>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestResult {
    Passed,
    Failed,
    Skipped,
    Flaky,
    DidNotLoad,
    NotRun,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Remark {
    /// It is the change's own, and passes without the fix too.
    PassesOnBoth,
    /// It fails without the fix only for want of the new code.
    NewCode,
    /// It crashed without the fix.
    Crashed,
    /// Its old version fails with the fix.
    ExpectationChanged,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TestRow {
    /// With its failure on green if it has one there, and else that on red.
    pub test: Test,
    pub red: TestResult,
    pub green: TestResult,
    /// Its file and first line, if it is the change's own.
    pub place: Option<(RepoPath, usize)>,
    pub remark: Option<Remark>,
}

impl TestRow {
    pub fn flips(&self) -> bool {
        let failed = matches!(self.red, TestResult::Failed | TestResult::Flaky);
        failed && self.green == TestResult::Passed && self.remark != Some(Remark::NewCode)
    }

    pub fn passes_on_both(&self) -> bool {
        self.remark == Some(Remark::PassesOnBoth)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WarningCode {
    DropsTests,
    RewritesTests,
    Declared,
    PassesWithoutFix,
    LeftOut,
    Skipped,
    ReadsSource,
    MockOnly,
    ExitCodeOnly,
    OtherPackages,
    Stacked,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub code: WarningCode,
    /// The tests, files or branch that it is about.
    pub about: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OtherTests {
    /// How many tests beside the change's own pass with the fix.
    pub passed: u32,
    /// Whether they are the whole suite's, and not only those of the changed test files.
    pub is_suite: bool,
    /// Whether the run was stopped at its time limit.
    pub was_cut_short: bool,
}
