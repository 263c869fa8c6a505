//! The documents that `--json` prints. Their keys are public interface.

use std::borrow::Cow;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::phrase::Phrase;
use super::view::{View, test_names};
use crate::error::Error;
use crate::judge::{Finding, Reason, Strength, Verdict, outcome};
use crate::model::content::Id;
use crate::model::evidence::{Hunk, OldTests, Side};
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
    /// What happened, in one sentence.
    message: String,
    advice: Option<String>,
    /// The command to type next.
    next: String,
    command: Option<String>,
    cwd: Option<String>,
    base: Option<String>,
    merge_base: Option<Id>,
    /// Present when green was a ref.
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<Id>,
    red: Option<SideSummary<'a>>,
    green: Option<SideSummary<'a>>,
    fail_to_pass: Vec<Cow<'a, str>>,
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
    failed: Vec<Cow<'a, str>>,
    /// Null if the runner was not recognised.
    runner: Option<String>,
    counts: Counts,
    duration_ms: u64,
    patterns: Vec<Sighting>,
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

impl<'a> From<&'a Side> for SideSummary<'a> {
    fn from(Side { run, .. }: &'a Side) -> Self {
        Self {
            outcome: outcome(run),
            exit_code: run.ending.exit_code(),
            runs: run.runs,
            failed: test_names(&run.results.failures.iter().collect::<Vec<_>>()).collect(),
            runner: run.results.runner.clone(),
            counts: run.results.total(),
            duration_ms: run.duration_ms,
            patterns: run.sightings.clone(),
        }
    }
}

pub fn judgement<'a>(view: &View<'a>, markdown: Option<String>) -> Document<'a> {
    let assessment = view.assessment;
    let evidence = &assessment.report().evidence;
    let (replay, subject) = (evidence.replay(), evidence.subject());
    let spec = evidence
        .red()
        .or(evidence.green())
        .map(|side| &side.spec)
        .or(replay.and_then(|replay| replay.typed.as_ref()));
    Document::Judgement(Box::new(Judgement {
        verdict: view.verdict,
        reason: assessment.finding().map(Finding::reason),
        strength: assessment.strength(),
        message: view.why.plain(),
        advice: view.advice.as_ref().map(Phrase::plain),
        next: view.next.clone(),
        command: spec.map(|spec| spec.command.to_string()),
        cwd: spec.map(|spec| spec.cwd.to_string()),
        base: subject
            .map(|subject| &subject.base)
            .or(assessment.report().review.as_ref().map(|review| &review.base))
            .map(|base| base.name.clone()),
        merge_base: subject.map(|subject| subject.content.anchor.clone()),
        commit: replay.and_then(|replay| replay.commit.clone()),
        red: evidence.red().map(Into::into),
        green: evidence.green().map(Into::into),
        fail_to_pass: test_names(assessment.fail_to_pass()).collect(),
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
        notes: view.provenance.iter().chain(&view.overrides).map(Phrase::plain).collect(),
        rerun: view.rerun.clone(),
        old_tests: replay.and_then(|replay| replay.old_tests.clone()),
        hunks: replay.and_then(|replay| replay.hunks.clone()),
        markdown,
    }))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub error: ErrorSummary,
    /// In `audit`, the commit that could not be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Id>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ErrorSummary {
    /// The exit code.
    pub code: u8,
    pub message: String,
    pub help: Option<String>,
}

pub fn failure(error: &Error, commit: Option<Id>) -> Document<'static> {
    let error =
        ErrorSummary { code: error.exit.code(), message: error.message.clone(), help: error.help.clone() };
    Document::Failure(Failure { error, commit })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DryRun {
    pub base: String,
    pub merge_base: String,
    /// The first of `commands`.
    pub command: Option<String>,
    /// Each is tried if those before it prove nothing.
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
            Why::TestsAndFix => "red gets its new tests and its old code",
            Why::NewData => "new, and neither source code nor a test",
            Why::NewDocumentation => "new documentation",
            Why::Documentation => "documentation",
            Why::NotATest => "not a test",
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
