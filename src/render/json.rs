//! The documents that `--json` prints. Their keys are public interface.

use std::borrow::Cow;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::phrase::Phrase;
use super::view::{TestNames, TestView, View};
use crate::error::Error;
use crate::judge::gate::Gate;
use crate::judge::{ROW_LIMIT, Side};
use crate::model::conclusion::{OtherTests, Remark, TestResult, WarningCode};
use crate::model::content::Id;
use crate::model::evidence::{Hunk, OldTests, Origin};
use crate::model::finding::{Finding, Reason, Strength, Verdict};
use crate::model::hints::{DependencyChange, Level};
use crate::model::path::RepoPath;
use crate::model::results::Counts;
use crate::model::run::{Outcome, Sighting};
use crate::model::split::{Placement, Split, Why};

/// What any command prints under `--json`.
#[derive(Serialize, JsonSchema)]
pub struct Output<'a> {
    pub version: u32,
    #[serde(flatten)]
    pub document: Document<'a>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Document<'a> {
    Judgement(Box<Judgement<'a>>),
    Failure(Failure),
    DryRun(DryRun),
    Doctor { checks: Vec<Check> },
    Done { done: String },
}

impl Document<'_> {
    /// On one line. It is streamed, since it can name 100,000 tests twice.
    pub fn write(self, mut out: impl Write) -> io::Result<()> {
        Output { version: 1, document: self }
            .serialize(&mut serde_json::Serializer::with_formatter(&mut out, ForCiLog))?;
        out.write_all(b"\n")
    }
}

impl Serialize for TestNames<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// The same values, but no workflow command in a CI log.
struct ForCiLog;

impl serde_json::ser::Formatter for ForCiLog {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(fragment.replace("##[", r"##\u005b").as_bytes())
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judgement<'a> {
    verdict: Verdict,
    reason: Option<Reason>,
    strength: Option<Strength>,
    /// What happened, with the error where there is one.
    message: String,
    advice: Option<String>,
    /// The command to type next.
    next: String,
    warnings: Vec<WarningSummary>,
    /// Null without `--gate`.
    gate: Option<Gate>,
    command: Option<String>,
    cwd: Option<String>,
    base: Option<String>,
    merge_base: Option<Id>,
    /// Present when green was a ref.
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<Id>,
    /// Present when the evidence is about a branch other than the checkout's.
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    red: Option<SideSummary<'a>>,
    green: Option<SideSummary<'a>>,
    #[schemars(with = "Vec<String>")]
    fail_to_pass: TestNames<'a>,
    /// The change's own tests that pass without the fix too.
    #[schemars(with = "Vec<String>")]
    pass_to_pass: TestNames<'a>,
    /// The tests that pass without the change and fail with it.
    #[schemars(with = "Vec<String>")]
    pass_to_fail: TestNames<'a>,
    /// The tests that fail without the change only for want of its new code.
    #[schemars(with = "Vec<String>")]
    new_code: TestNames<'a>,
    /// What a wider run showed of the other tests. Null if there was none.
    other_tests: Option<OtherTests>,
    /// The tests that flip, the change's own, and those that fail with the fix. At most 1,000.
    tests: Vec<TestSummary<'a>>,
    split: SplitSummary,
    hints: Option<HintSummary>,
    /// Where it ran, and every override.
    notes: Vec<String>,
    /// The line that makes this evidence again.
    rerun: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_tests: Option<OldTests>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hunks: Option<Vec<Hunk>>,
    /// From `bisect`.
    #[serde(flatten)]
    origin: Option<Origin>,
    /// From `body`, `action-summary` and `demo`.
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SideSummary<'a> {
    outcome: Outcome,
    exit_code: Option<i32>,
    runs: u32,
    #[schemars(with = "Vec<String>")]
    failed: TestNames<'a>,
    /// Null if the runner was not recognised.
    runner: Option<String>,
    counts: Counts,
    duration_ms: u64,
    patterns: Vec<Sighting>,
    /// The file that holds this side's output, while it is kept.
    log: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct WarningSummary {
    code: WarningCode,
    message: String,
}

#[derive(Serialize, JsonSchema)]
struct TestSummary<'a> {
    name: Cow<'a, str>,
    red: TestResult,
    green: TestResult,
    remark: Option<Remark>,
    /// With the fix if it fails there, and else without it.
    failure: Option<FailureSummary<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct FailureSummary<'a> {
    /// `assertion`, or the type of the exception.
    kind: Option<&'a str>,
    message: Option<&'a str>,
    path: Option<String>,
    line: Option<usize>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SplitSummary {
    tests: Vec<String>,
    fix: Vec<String>,
    both_sides: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HintSummary {
    level: Level,
    reasons: Vec<String>,
    stale: bool,
    changed_files: usize,
    added_lines: usize,
    deleted_lines: usize,
    lockfile_changed: bool,
    dependencies_changed: bool,
    dependencies: Vec<DependencyChange>,
    generated: Vec<String>,
    binary: Vec<String>,
}

fn shown(paths: &[RepoPath]) -> Vec<String> {
    paths.iter().map(ToString::to_string).collect()
}

impl From<&Split> for SplitSummary {
    fn from(split: &Split) -> Self {
        Self {
            tests: shown(&split.tests()),
            fix: shown(&split.fix()),
            both_sides: shown(&split.both_sides()),
        }
    }
}

impl<'a> SideSummary<'a> {
    fn new(side: &Side<'a>, outcome: Option<Outcome>, log: Option<&'a str>) -> Option<Self> {
        let run = &side.telling_run()?.run;
        Some(Self {
            outcome: outcome?,
            exit_code: run.ending.exit_code(),
            runs: u32::try_from(side.runs.len()).unwrap_or(u32::MAX),
            failed: TestNames::of(side.failures()),
            runner: run.results.runner.clone(),
            counts: run.results.total(),
            duration_ms: run.duration_ms,
            patterns: run.sightings.clone(),
            log,
        })
    }
}

impl<'a> From<TestView<'a>> for TestSummary<'a> {
    fn from(TestView { name, row }: TestView<'a>) -> Self {
        let (test, details) = (&row.test, row.test.failure.as_deref());
        let place = details.and_then(|it| it.place.as_ref());
        let failure = (test.counts.failed > 0).then(|| FailureSummary {
            kind: test.how.as_deref(),
            message: details.and_then(|it| it.message.as_deref()),
            path: place.map(|(path, _)| path.to_string()),
            line: place.map(|(_, line)| *line),
        });
        Self { name, red: row.red, green: row.green, remark: row.remark, failure }
    }
}

pub fn judgement<'a>(view: &View<'a>, markdown: Option<String>) -> Document<'a> {
    let (assessment, [red_log, green_log]) = (view.assessment, &view.circumstances.logs);
    let (report, found, [red, green]) = (assessment.report, &assessment.found, assessment.outcomes());
    let (evidence, subject) = (&report.evidence, report.evidence.subject());
    let spec = found
        .red
        .first()
        .or(found.green.first())
        .map(|seen| &seen.spec)
        .or(evidence.choices().and_then(|it| it.command.as_ref()));
    let with_remark = |remark| {
        let rows = assessment.conclusion.rows.iter().filter(|row| row.remark == Some(remark));
        TestNames::of(rows.map(|row| &row.test).collect::<Vec<_>>())
    };
    let warnings = assessment.warnings.iter().zip(&view.warnings);
    Document::Judgement(Box::new(Judgement {
        verdict: view.verdict,
        reason: assessment.finding().map(Finding::reason),
        strength: assessment.strength(),
        message: view.why.plain()
            + &view.error.as_ref().map(|error| format!(" The error: {error}")).unwrap_or_default(),
        advice: view.advice.as_ref().map(Phrase::plain),
        next: view.next.clone(),
        warnings: warnings
            .map(|(warning, (_, said))| WarningSummary { code: warning.code, message: said.plain() })
            .collect(),
        gate: assessment.gate(),
        command: spec.map(|spec| spec.command.to_string()),
        cwd: spec.map(|spec| spec.cwd.to_string()),
        base: subject
            .map(|subject| &subject.base)
            .or(report.review.as_ref().map(|review| &review.base))
            .map(|base| base.name.clone()),
        merge_base: subject.map(|subject| subject.content.anchor.clone()),
        commit: evidence.commit.clone(),
        branch: view.circumstances.branch().map(str::to_owned),
        red: SideSummary::new(&found.red, red, red_log.as_deref()),
        green: SideSummary::new(&found.green, green, green_log.as_deref()),
        fail_to_pass: TestNames::of(assessment.fail_to_pass()),
        pass_to_pass: with_remark(Remark::PassesOnBoth),
        pass_to_fail: TestNames::of(assessment.pass_to_fail().iter().collect::<Vec<_>>()),
        new_code: with_remark(Remark::NewCode),
        other_tests: assessment.conclusion.others,
        // The two lists above are complete, however long.
        tests: view.tests(ROW_LIMIT).into_iter().map(Into::into).collect(),
        split: subject.map(|subject| (&subject.split).into()).unwrap_or_default(),
        hints: view.review.as_ref().map(|review| HintSummary {
            level: review.level,
            reasons: review.reasons.iter().map(Phrase::plain).collect(),
            stale: review.is_stale,
            changed_files: review.hints.changed_files,
            added_lines: review.hints.added_lines,
            deleted_lines: review.hints.deleted_lines,
            lockfile_changed: !review.hints.lockfiles.is_empty(),
            dependencies_changed: !review.hints.dependencies.is_empty(),
            dependencies: review.hints.dependencies.clone(),
            generated: shown(&review.hints.generated),
            binary: shown(&review.hints.binary),
        }),
        notes: view
            .provenance
            .iter()
            .chain(&view.overrides)
            .chain(&view.extra_checks)
            .chain(&view.origin)
            .chain(&view.gate)
            .chain(&view.ways_out)
            .map(Phrase::plain)
            .collect(),
        rerun: view.rerun.clone(),
        old_tests: assessment.conclusion.old_tests.clone(),
        hunks: assessment.conclusion.hunks.clone(),
        origin: report.origin.clone().filter(|_| view.is_proven()),
        markdown,
    }))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub error: ErrorSummary,
    /// In `audit`, the commit that could not be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ErrorSummary {
    /// The exit code.
    pub code: u8,
    pub message: String,
    pub help: Option<String>,
}

pub fn failure<'a>(error: &Error, commit: Option<Id>, branch: Option<String>) -> Document<'a> {
    let error =
        ErrorSummary { code: error.exit.code(), message: error.message.clone(), help: error.help.clone() };
    Document::Failure(Failure { error, commit, branch })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DryRun {
    pub base: String,
    pub merge_base: String,
    /// The first of `commands`.
    pub command: Option<String>,
    /// The steps that could install or build before the tests.
    pub preparations: Vec<PlannedCommand>,
    /// The test commands that could run, starting with the first to be tried.
    pub commands: Vec<PlannedCommand>,
    pub split: SplitSummary,
    pub files: Vec<PlannedFile>,
    pub borrowed: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PlannedCommand {
    pub line: String,
    pub cwd: String,
}

#[derive(Serialize, JsonSchema)]
pub struct PlannedFile {
    pub path: String,
    pub side: &'static str,
    pub why: &'static str,
}

impl PlannedFile {
    pub fn new(path: &RepoPath, placement: &Placement) -> Self {
        let side = match (&placement.tests, &placement.fix) {
            (Some(_), Some(_)) => "test + fix",
            (Some(_), None) => "test",
            (None, Some(_)) => "fix",
            (None, None) => "both sides",
        };
        let why = match placement.why {
            Why::TestOption => "--test, or the policy's tests",
            Why::FixOption => "--fix, or the policy's fix",
            Why::TestName => "named like a test",
            Why::TestFolder => "in a test folder",
            Why::TestModule => "a module of tests",
            Why::TestHelper => "a helper that only tests use",
            Why::TestSettings => "only tests need it",
            Why::NamedByCommand => "the command names it",
            Why::OnlyTestsChanged => "only its tests changed",
            Why::TestsAndFix => "holds both tests and code",
            Why::NewData => "new, and neither source code nor a test",
            Why::NewDocumentation => "new documentation",
            Why::Documentation => "documentation",
            Why::NotATest => "not a test",
            Why::TestData => "data that only tests use",
            Why::ReadByProduct => "the product's code uses it",
            Why::OnlyComments => "only comments changed",
            Why::LocalEdit => "edited only in this checkout",
            Why::Unclear => "could be test or fix, so runs settle it",
        };
        Self { path: path.to_string(), side, why }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckState {
    Ok,
    /// Everything works, but could be better.
    Advice,
    Problem,
}

#[derive(Serialize, JsonSchema)]
pub struct Check {
    pub name: &'static str,
    pub state: CheckState,
    pub detail: String,
    pub cure: Option<String>,
}
