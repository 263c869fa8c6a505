//! For each finding: what happened, what to do, and the command to type.

mod change;
mod green;
mod runs;

use std::fmt::Display;

use super::invocation::Invocation;
use super::phrase::{Phrase, code, listed};
use crate::judge::{Assessment, Found};
use crate::model::conclusion::TestRow;
use crate::model::evidence::{Evidence, GateRecord};
use crate::model::finding::Finding;
use crate::model::job::{Observation, Role};
use crate::model::plan::{Plan, TestKind};
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::model::settings::{FILES_MARK, POLICY_FILE};
use crate::model::spec::Expect;
use crate::model::text::{counted, name_of};

/// More files than this make a suggested command unreadable.
const SUGGESTED_FILES: usize = 5;

pub struct Explanation<'a> {
    pub why: Phrase,
    pub advice: Option<Phrase>,
    pub next: String,
    /// The run whose error is the cause.
    pub cause: Option<&'a Observation>,
}

fn say<'a>(why: impl Into<Phrase>, advice: impl Into<Phrase>, next: impl Display) -> Explanation<'a> {
    let advice = Some(advice.into()).filter(|advice| *advice != Phrase::default());
    Explanation { why: why.into(), advice, next: next.to_string(), cause: None }
}

impl<'a> Explanation<'a> {
    fn quoting(self, cause: Option<&'a Observation>) -> Self {
        Self { cause, ..self }
    }
}

fn names(tests: &[Test]) -> String {
    listed(tests.iter().map(Test::name))
}

pub fn explain<'a>(assessment: &'a Assessment<'a>) -> Explanation<'a> {
    let evidence = &assessment.report.evidence;
    let prove = Invocation::by_proving(evidence)
        .switch("--gate", matches!(assessment.report.gate, Some(GateRecord::Applies { .. })));
    let has_a_red = evidence.is_recorded() && evidence.red.is_some();
    let case = Case {
        evidence,
        plan: &evidence.plan,
        found: &assessment.found,
        again: if has_a_red { Invocation::of("red").choosing(evidence) } else { prove.clone() },
        green_again: if has_a_red { Invocation::of("green") } else { prove.clone() },
        prove,
    };
    match assessment.finding() {
        None => say(case.proof(&assessment.conclusion.rows), "", Invocation::of("body")),
        Some(finding) => case.objection(finding),
    }
}

struct Case<'a> {
    evidence: &'a Evidence,
    plan: &'a Plan,
    found: &'a Found<'a>,
    /// Starts again from red.
    again: Invocation,
    green_again: Invocation,
    /// Runs both sides in the scratch copy.
    prove: Invocation,
}

impl<'a> Case<'a> {
    /// The latest run in this role that did not pass, else its first.
    fn run(&self, role: Role) -> Option<&'a Observation> {
        let side = match role {
            // The failure may have shown under another command than the one that came last.
            Role::Green if self.found.green.outcome() == Some(Outcome::Passed) => {
                return self
                    .evidence
                    .runs_of(role)
                    .find(|seen| !seen.run.results.failures.is_empty())
                    .or(self.found.green.first());
            }
            Role::Green => &self.found.green,
            Role::Red => &self.found.red,
            Role::MergeBase => &self.found.merge_base,
            _ => return self.evidence.runs_of(role).last(),
        };
        side.telling_run()
    }

    /// The run with the fix in which the first of `tests` failed. It may be a wider one than the one that decides.
    fn green_run_with(&self, tests: &[Test]) -> Option<&'a Observation> {
        let has_it =
            |seen: &&Observation| tests.first().is_some_and(|test| seen.run.results.has_failure(&test.id));
        self.evidence.runs_of(Role::Green).find(has_it).or(self.run(Role::Green))
    }

    /// A policy to start from, for files like the change's tests.
    fn policy_entry(&self) -> String {
        let glob = self.plan.test_files.first().map(|path| match (path.folders().next(), path.extension()) {
            (_, "") => path.to_string(),
            (Some(top), extension) => format!("{top}/**/*.{extension}"),
            (None, extension) => format!("*test*.{extension}"),
        });
        let entry = serde_json::json!({"for": [glob], "command": format!("YOUR TEST COMMAND {FILES_MARK}")});
        serde_json::json!({"version": 1, "commands": {"tests": entry}}).to_string()
    }

    fn retry(&self, role: Role) -> &Invocation {
        if role == Role::Green { &self.green_again } else { &self.again }
    }

    fn expecting(&self, expect: Expect) -> Invocation {
        // Once green is recorded the fix is written, so `red` would pass.
        let start = if self.evidence.green.is_some() { &self.prove } else { &self.again };
        start.changing(|it| it.expect = Some(expect))
    }

    /// Such as "It failed in 9 of 50 runs without the fix, and in 0 of 50 with it."
    fn counts(&self) -> String {
        let [(failed, runs), (failed_too, green_runs)] = [&self.found.red, &self.found.green]
            .map(|side| (side.only(Outcome::Failed).runs.len(), side.runs.len()));
        format!(
            "It failed in {failed} of {runs} runs without the fix, and in {failed_too} of {green_runs} with it."
        )
    }

    fn proof(&self, rows: &[TestRow]) -> String {
        let count = self.found.flipped.len();
        // A test that is fed by a changed table or file is the change's own too, though its name may not be known.
        let knows_them_all =
            self.plan.tests.iter().all(|test| test.kind != TestKind::Reader && !test.name.is_empty());
        let own_only_pass = count > 0
            && knows_them_all
            && rows.iter().filter(|row| row.flips()).all(|row| row.place.is_none())
            && rows.iter().any(TestRow::passes_on_both);
        let subject = match count {
            0 => "The test command".to_owned(),
            _ if own_only_pass => format!(
                "The change's own tests pass without it. Only {} that it did not touch",
                counted(count, "test")
            ),
            _ => counted(count, "test"),
        };
        let (fails, passes) = if count > 1 { ("fail", "pass") } else { ("fails", "passes") };
        let declared = match self.plan.expect {
            None if self.evidence.conclusion.has_crashed => " Without the change, it crashed.".to_owned(),
            None => String::new(),
            Some(Expect::Intermittent) => format!(" {}", self.counts()),
            Some(Expect::BuildError) => {
                " The bug was declared to be that the code does not build or load.".to_owned()
            }
            Some(Expect::Crash) => " The bug was declared to be a crash.".to_owned(),
            Some(Expect::Timeout) => " The bug was declared to be a hang.".to_owned(),
            Some(Expect::NewName) => " The bug was declared to be a missing name.".to_owned(),
        };
        let extras =
            self.evidence.red.as_ref().map(|red| red.split.fix_without_documentation()).unwrap_or_default();
        if extras.is_empty() {
            format!("{subject} {fails} without this change and {passes} with it.{declared}")
        } else {
            let extras = listed(&extras);
            format!(
                "{subject} failed on the branch as it stood, not on the base, with changes to {extras} already made, and {passes} with the fix.{declared}"
            )
        }
    }

    #[expect(clippy::too_many_lines, reason = "it is a table with one entry for each finding")]
    fn objection(&self, finding: &Finding) -> Explanation<'a> {
        let Self { again, green_again, prove, .. } = self;
        match finding {
            Finding::CommandDiffers => say(
                "The runs without and with the fix used different commands or folders.",
                format!("Given no command, {} reuses that of {}.", code("green"), code("red")),
                green_again,
            ),
            Finding::UnreadableReport(cause) => say(
                format!("The stored report cannot be read: {}.", code(cause)),
                "A new run keeps it under another name.",
                again,
            ),
            Finding::ContentChanged(files) => self.content_changed(files),
            Finding::TestsChanged(files) => say(
                format!("The tests or their inputs changed after they were seen to fail: {}.", listed(files)),
                format!("{} runs today's tests on the base.", code("prove")),
                prove,
            ),
            Finding::BaseChanged => say("The merge base moved between the two runs.", "", prove),
            Finding::NoResult(Role::Red, Outcome::NoTests) if !self.build_files().is_empty() => self.new_tests_not_run(&[]),
            Finding::NoResult(role, outcome) => self
                .no_result(*role, *outcome)
                .quoting(self.run(*role).filter(|_| *outcome != Outcome::Interrupted)),
            Finding::OnlyTypesFail => say(
                "Without the fix, the test passes when it runs, but the type checker rejects it.",
                "If the type error is the bug, declare that. Otherwise make the test reproduce the bug.",
                self.expecting(Expect::BuildError),
            ),
            Finding::RedStoppedEarly => say(
                "Without the fix, the command failed before its test runner reported anything.",
                "Leave out steps such as lint. If the bug is that the code does not build, declare that.",
                self.expecting(Expect::BuildError),
            )
            .quoting(self.run(Role::Red)),
            Finding::MissedFile(file) => self.missed_file(file).quoting(self.run(Role::Red)),
            Finding::GreenAsSlow => self.allow_more_time(
                "The test timed out without the fix, but took longer than that with the fix too.",
                Role::Red,
            ),
            Finding::TooRare => self.too_rare(),
            Finding::TestNotRun(tests) => self.test_not_run(tests),
            Finding::NewTestsNotRun(unused) => self.new_tests_not_run(unused),
            Finding::FailsWithoutTheTests => say(
                "The command fails in just the same way without the change's tests, so it is not they that fail.",
                "Name a command that runs only those tests, and no lint or other check.",
                again.asking_for_a_command(),
            )
            .quoting(self.run(Role::Red)),
            Finding::OtherPlatform => say(
                format!(
                    "The test passes without the fix here, but the fix names another operating system: {}.",
                    listed(&self.plan.other_platform)
                ),
                "Run this on that system, or have the test imitate it.",
                prove,
            ),
            Finding::ExitCodeDisagrees => self.exit_code_disagrees(),
            Finding::FixNotLoaded(files) => self.fix_not_loaded(files),
            Finding::TreeChanged(role) => self.tree_changed(*role),
            Finding::WriteRefused(role) => self.write_refused(*role),
            Finding::WorktreeIncomplete => self.worktree_incomplete(),
            Finding::DependenciesDiffer => self.dependencies_differ(),
            Finding::NoFix => self.no_fix(),
            Finding::NoTest => self.no_test(),
            Finding::NoCommand => say(
                format!("No test command can be inferred for {}.", listed(&self.plan.test_files)),
                format!(
                    "Name the command that runs the test. To need no argument from then on, commit {} with {}.",
                    code(POLICY_FILE),
                    code(self.policy_entry())
                ),
                again.asking_for_a_command(),
            ),
            Finding::FailsOnBoth(tests) => self.fails_on_both(tests).quoting(self.green_run_with(tests)),
            Finding::NewName(names) => self.new_name(names).quoting(self.run(Role::Red)),
            Finding::UnclearSplit(files) => self.unclear_split(files),
            Finding::SetupFailed(role) => self.setup_failed(*role),
            Finding::RedPassed => self.red_passed("The test passes without the fix."),
            Finding::MergeBasePassed if self.evidence.remarks.later_base.is_some() => {
                self.red_passed("The test passes on the base's newer commits, which the fixed commit holds.")
            }
            Finding::MergeBasePassed => self.red_passed(
                "The test passes on the merge base, so only the changes in --red-ref made it fail.",
            ),
            Finding::NotAsDeclared(expect) => say(
                format!(
                    "Without the fix there is an ordinary failure, not the declared {}.",
                    code(name_of(expect))
                ),
                format!("Leave out {}.", code("--expect")),
                again.changing(|it| it.expect = None),
            ),
            Finding::PatternBroken => self.pattern_broken().quoting(self.run(Role::Red)),
            Finding::GreenFailed(tests) => self.green_failed(tests).quoting(self.green_run_with(tests)),
            Finding::NoRed if self.evidence.green.is_some() => say(
                "No run without the fix is recorded.",
                "The fix is already written, so let the tool take it away.",
                prove,
            ),
            Finding::NoRed => say(
                "Nothing is recorded yet.",
                format!(
                    "If the fix is not written yet, start with {}.",
                    code("git regression-proof red COMMAND")
                ),
                prove,
            ),
            Finding::NoGreen => say(
                "The test failed, as expected.",
                "Now fix the bug, and leave the tests as they are.",
                green_again,
            ),
        }
    }

    /// In place of a typed command that proved nothing, the one that runs just the change's tests.
    fn with_the_inferred_command(&self) -> Option<Invocation> {
        let typed = self.evidence.choices()?.command.as_ref();
        let inferred = self
            .evidence
            .remarks
            .inferred
            .as_ref()
            .filter(|it| typed.is_none_or(|typed| !typed.runs_the_same_as(it)))?;
        Some(self.prove.running(inferred))
    }
}
