//! For each finding: what happened, what to do, and the command to type.

mod change;
mod runs;

use super::invocation::Invocation;
use super::phrase::{Phrase, code, listed};
use crate::judge::{Assessment, Finding, Strength, Which};
use crate::model::evidence::{Evidence, Probes, Side};
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::model::text::counted;

/// More files than this make a suggested command unreadable.
const SUGGESTED_FILES: usize = 5;
const PLACEHOLDER: &str = "YOUR TEST COMMAND";

pub struct Explanation {
    /// One sentence that continues `Verdict: `.
    pub why: Phrase,
    pub advice: Option<Phrase>,
    pub next: String,
}

fn say(why: impl Into<Phrase>, advice: impl Into<Phrase>, next: &Invocation) -> Explanation {
    Explanation {
        why: why.into(),
        advice: Some(advice.into()).filter(|advice| *advice != Phrase::default()),
        next: next.to_string(),
    }
}

pub fn explain(assessment: &Assessment) -> Explanation {
    let evidence = &assessment.report().evidence;
    let no_probes = Probes::default();
    let case = Case {
        evidence,
        probes: evidence.replay().map_or(&no_probes, |replay| &replay.probes),
        again: Invocation::again(evidence),
    };
    match assessment.finding() {
        None => say(case.proof(assessment), "", &Invocation::of("body")),
        Some(finding) => case.objection(finding),
    }
}

struct Case<'a> {
    evidence: &'a Evidence,
    probes: &'a Probes,
    again: Invocation,
}

impl Case<'_> {
    fn side(&self, which: Which) -> Option<&Side> {
        if which == Which::Green { self.evidence.green() } else { self.evidence.red() }
    }

    fn retry(&self, which: Which) -> Invocation {
        if which == Which::Green { Invocation::green_again(self.evidence) } else { self.again.clone() }
    }

    fn proof(&self, assessment: &Assessment) -> String {
        let count = assessment.fail_to_pass().len();
        let (subject, fails, passes) = match assessment.strength() {
            Some(Strength::Tests) if count > 1 => (counted(count, "test"), "fail", "pass"),
            Some(Strength::Tests) => ("1 test".to_owned(), "fails", "passes"),
            _ => ("the test command".to_owned(), "fails", "passes"),
        };
        let expect = self.evidence.red().and_then(|red| red.spec.expect);
        let declared = expect
            .map(|expect| format!(" (by the declared {})", expect.name().replace('-', " ")))
            .unwrap_or_default();
        let extras =
            self.evidence.red_subject().map(|red| red.split.fix_without_documentation()).unwrap_or_default();
        if extras.is_empty() {
            format!("{subject} {fails} without this change{declared} and {passes} with it.")
        } else {
            format!(
                "{subject} failed{declared} on the branch as it stood, not on the base, with changes to {} already made, and {passes} with the fix.",
                listed(&extras)
            )
        }
    }

    #[expect(clippy::too_many_lines, reason = "it is a table with one entry for each finding")]
    fn objection(&self, finding: &Finding) -> Explanation {
        let (again, green) = (&self.again, &Invocation::green_again(self.evidence));
        let prove = &Invocation::by_proving(self.evidence);
        match finding {
            Finding::CommandDiffers => say(
                "red and green ran different commands, or in different folders.",
                "With no command, green reuses red's.",
                green,
            ),
            Finding::UnreadableReport(cause) => say(
                format!("the stored report cannot be read: {}.", code(cause)),
                "Recording again keeps it under another name.",
                again,
            ),
            Finding::ContentChanged(files) => self.content_changed(files),
            Finding::TestsChanged(files) => say(
                format!("the tests or their inputs changed between red and green: {}.", listed(files)),
                format!("{} runs today's tests on the base.", code("prove")),
                prove,
            ),
            Finding::BaseChanged => say("the merge base moved between red and green.", "", prove),
            Finding::RedStoppedEarly => say(
                "red failed before its test runner reported anything.",
                format!(
                    "Leave out steps such as lint. If not building is the bug, say {}.",
                    code("--expect build-error")
                ),
                again,
            ),
            Finding::GreenAsSlow => say(
                "red timed out, but green took longer than red was given.",
                "Give both sides the same time.",
                again,
            ),
            Finding::TestNotRun(names) if names.is_empty() => say(
                "green's counts do not show that the tests that failed on red ran and passed.",
                format!(
                    "Have the runner name its tests ({}), and keep it from using cached results.",
                    code("-v")
                ),
                again,
            ),
            Finding::TestNotRun(names) => say(
                format!("what failed on red is skipped or absent on green: {}.", listed(names)),
                "A test that does not run proves nothing.",
                green,
            ),
            Finding::NewTestsNotRun | Finding::NoResult(Which::Red, Outcome::NoTests)
                if !self.build_files().is_empty() =>
            {
                say(
                    "the change's new tests did not run without the fix.",
                    format!(
                        "If these files register them, red needs them too: {}.",
                        listed(self.build_files())
                    ),
                    &again.clone().with("--test", self.build_files()),
                )
            }
            Finding::NoResult(which, outcome) => self.no_result(*which, *outcome),
            Finding::NewTestsNotRun => say(
                "the change's new tests did not run without the fix.",
                "Check the command's filter and features. A test in a new source file cannot run on the base, and a test of types needs the type checker.",
                &again.clone().running(PLACEHOLDER),
            ),
            Finding::ExitCodeDisagrees => self.exit_code_disagrees(),
            Finding::FixNotLoaded => self.fix_not_loaded(),
            Finding::TreeChanged(which) => say(
                format!(
                    "the run changed tracked files: {}.",
                    listed(self.side(*which).iter().flat_map(|side| &side.run.rewrote))
                ),
                "Turn off snapshot updates and formatting, or make those changes first.",
                &self.retry(*which),
            ),
            Finding::WorktreeIncomplete if self.probes.passes_elsewhere => Explanation {
                why: "green failed in the scratch worktree, which is under a hidden folder, and passed in one that is not.".into(),
                advice: Some("The test minds its path, or is flaky. Put the cache elsewhere.".into()),
                next: format!("XDG_CACHE_HOME=~/cache {again}"),
            },
            Finding::WorktreeIncomplete => self.furnish("green failed in the scratch worktree", ""),
            Finding::DependenciesDiffer => self.dependencies_differ(),
Finding::NoFix => self.no_fix(),
            Finding::NoTest => self.no_test(),
            Finding::NoCommand => say(
                "no test command can be inferred for this change.",
                "Name one.",
                &again.clone().running(PLACEHOLDER),
            ),
            Finding::SetupFailed => self.setup_failed(),
            Finding::RedPassed => self.red_passed("the test passes without the fix."),
            Finding::MergeBasePassed
                if self.evidence.replay().is_some_and(|replay| replay.later_base.is_some()) =>
            {
                self.red_passed("the test passes on the newer commits of the base that green holds.")
            }
            Finding::MergeBasePassed => {
                self.red_passed("the test passes on the merge base, so only red's own changes made it fail.")
            }
            Finding::NotAsDeclared(expect) => say(
                format!("red is an ordinary failure, not the declared {}.", code(expect.name())),
                format!("Leave out {}.", code("--expect")),
                &again.clone().without("--expect"),
            ),
            Finding::PatternBroken => self.pattern_broken(),
            Finding::GreenFailed
                if self.evidence.green().is_some_and(|green| {
                    green.run.results.runner.is_some() && green.run.results.total().failed == 0
                }) =>
            {
                say(
                    "the command fails with the fix, though its runner names no failing test.",
                    "Read the end of its output, and leave out steps such as lint or a coverage limit.",
                    green,
                )
            }
            Finding::GreenFailed => {
                let failed: Vec<_> = self
                    .evidence
                    .green()
                    .iter()
                    .flat_map(|green| green.run.results.failures.iter())
                    .map(Test::name)
                    .collect();
                let names = if failed.is_empty() { String::new() } else { format!(": {}", listed(failed)) };
                say(
                    format!("the test fails with the fix{names}."),
                    "Mend the fix, or narrow the command if the failure is unrelated.",
                    green,
                )
            }
            Finding::NoRed if self.evidence.green().is_some() => say(
                "no red run is recorded.",
                "The fix is already written, so let the tool build red.",
                prove,
            ),
            Finding::NoRed => say(
                "nothing is recorded yet.",
                format!(
                    "If the fix is not written yet, start with {}.",
                    code("git regression-proof red COMMAND")
                ),
                prove,
            ),
            Finding::NoGreen => say(
                "red failed as expected, and no green run is recorded yet.",
                "Fix the bug, and leave the tests as they are.",
                green,
            ),
        }
    }
}
