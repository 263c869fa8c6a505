//! For each finding: what happened, what to do, and the command to type.

use super::invocation::Invocation;
use super::phrase::{Phrase, code, listed};
use crate::judge::{Assessment, Finding, Strength, Which};
use crate::model::evidence::{Binding, Evidence, Method, Obstacle, Probes, Side};
use crate::model::path::RepoPath;
use crate::model::results::Test;
use crate::model::run::{Ending, Outcome};
use crate::model::spec::{MAX_TIMEOUT_MS, PatternKind};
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
            Finding::WorktreeIncomplete => self.furnish("green failed in the scratch worktree", ""),
            Finding::DependenciesDiffer => self.install("the claim would be refuted", ""),
            Finding::NoFix => self.no_fix(),
            Finding::NoTest => say(
                "the change has no test.",
                format!("Add one, mark one with {}, or name a command.", code("--test")),
                &again.clone().running(PLACEHOLDER),
            ),
            Finding::NoCommand => say(
                "no test command can be inferred for this change.",
                "Name one.",
                &again.clone().running(PLACEHOLDER),
            ),
            Finding::SetupFailed => self.setup_failed(),
            Finding::RedPassed => self.red_passed("the test passes without the fix."),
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
                    .flat_map(|green| green.run.results.failures())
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

    fn content_changed(&self, files: &[RepoPath]) -> Explanation {
        let moved = self
            .evidence
            .replay()
            .and_then(|replay| if let Binding::Branch(name) = &replay.binding { Some(name) } else { None });
        let what =
            moved.map_or("the checkout".to_owned(), |branch| code(branch.trim_start_matches("refs/heads/")));
        let why = if files.is_empty() {
            "the commit that green was measured from no longer exists.".to_owned()
        } else {
            format!("{what} differs from what green ran on: {}.", listed(files))
        };
        let mut next = Invocation::green_again(self.evidence);
        if let Some(replay) = self.evidence.replay().filter(|replay| replay.commit.is_some()) {
            // The old commit would only give the old evidence again.
            let mut renewed = replay.clone();
            renewed.commit = None;
            if matches!(renewed.method, Method::ProveCommit) || moved.is_none() {
                renewed.method = Method::Prove;
                renewed.subject.base.is_default |= matches!(replay.method, Method::ProveCommit);
            }
            next = Invocation::again(&Evidence::Replayed(Box::new(renewed))).with("--green-ref", moved);
        }
        say(why, "", &next)
    }

    fn no_result(&self, which: Which, outcome: Outcome) -> Explanation {
        let name = match which {
            Which::Red => "red",
            Which::Green => "green",
            Which::MergeBase => "the merge base",
            Which::Setup => "setup",
        };
        let declare = |bug: &str| {
            if which == Which::Red {
                format!(" If that is the bug, say {}.", code(format!("--expect {bug}")))
            } else {
                String::new()
            }
        };
        let (what, advice) = match outcome {
            Outcome::DidNotLoad => (
                "did not build or load, so no test failed or passed",
                format!("Mend the error in its output.{}", declare("build-error")),
            ),
            Outcome::NoTests => ("ran no test", "Check the command's paths and filters.".to_owned()),
            Outcome::AllSkipped => {
                ("skipped all its tests", "Check the command's filters and the tests' conditions.".to_owned())
            }
            Outcome::Crashed => (
                "crashed or stopped before its tests were done",
                format!("Read the end of its output.{}", declare("crash")),
            ),
            Outcome::TimedOut => {
                ("timed out", format!("Allow more time with {}.{}", code("--timeout-ms"), declare("timeout")))
            }
            Outcome::Interrupted => ("was interrupted", String::new()),
            Outcome::NotStarted => (
                "could not start: a command was not found or is not executable",
                "Check its spelling, and that it is installed.".to_owned(),
            ),
            Outcome::Flaky | Outcome::Passed | Outcome::Failed => (
                "gave different results when it was repeated",
                "Make the test independent of time, order and earlier runs.".to_owned(),
            ),
        };
        if let Some(file) = self
            .side(which)
            .and_then(|side| side.run.missed.as_ref())
            .filter(|_| outcome == Outcome::DidNotLoad)
        {
            return say(
                format!("red failed only because it lacks {}, which the change adds.", code(file)),
                format!("If only tests use that file, count it as one.{}", declare("build-error")),
                &self.again.clone().with("--test", [file]),
            );
        }
        if let Some(side) = self.side(which).filter(|side| side.run.ending == Ending::TimedOut) {
            let longer = (side.spec.timeout_ms * 5).min(MAX_TIMEOUT_MS);
            return say(
                format!("{name} {what}."),
                advice,
                &self.retry(which).without("--timeout-ms").with("--timeout-ms", [longer]),
            );
        }
        if !self.probes.differing_manifests.is_empty() {
            return self.install(&format!("{name} did not build or load"), &declare("build-error"));
        }
        if which == Which::Green && !self.probes.lacking.is_empty() {
            return self.furnish(&format!("green {what} in the scratch worktree"), &format!("{advice} "));
        }
        say(format!("{name} {what}."), advice, &self.retry(which))
    }

    /// Green went wrong, and the worktree lacks some of the checkout's ignored files.
    fn furnish(&self, what: &str, advice: &str) -> Explanation {
        let Probes { lacking, build_command, .. } = self.probes;
        let next = match build_command {
            Some(build) => self.again.clone().with("--setup-command", [build]),
            None => self.again.clone().with("--borrow", lacking.iter().take(SUGGESTED_FILES)),
        };
        say(
            format!("{what}, which lacks these ignored files of the checkout: {}.", listed(lacking)),
            format!(
                "{advice}Build them on each side with {}, or copy them with {} if they do not hold the fix.",
                code("--setup-command"),
                code("--borrow")
            ),
            &next,
        )
    }

    fn install(&self, what: &str, advice: &str) -> Explanation {
        say(
            format!(
                "{what} with the checkout's packages, but a side declares others in {}.",
                listed(&self.probes.differing_manifests)
            ),
            format!("Install each side's own with {}.{advice}", code("--setup-command")),
            &self.again.clone().with("--setup-command", &self.probes.install_command),
        )
    }

    fn exit_code_disagrees(&self) -> Explanation {
        if self.evidence.red().is_some_and(|red| red.run.ending == Ending::Exited(0)) {
            say(
                "red's runner reports failures, but the command exits 0.",
                "Take away the pipe or wrapper that hides the exit code.",
                &self.again,
            )
        } else {
            say(
                "red's runner reports no failure, but the command exits non-zero.",
                "Leave out steps such as lint or a coverage limit.",
                &self.again,
            )
        }
    }

    fn fix_not_loaded(&self) -> Explanation {
        let fix = self.evidence.replay().into_iter().flat_map(|replay| &replay.fix);
        let why = format!("red passed, and the command does not use the fixed files: {}.", listed(fix));
        let advice = format!(
            "It may run a stale build, a copy installed elsewhere or an unrelated test. Build or install on each side with {}.",
            code("--setup-command")
        );
        if self.new_data().is_empty() {
            say(
                why,
                advice,
                &self.again.clone().with(
                    "--setup-command",
                    [self.probes.build_command.as_deref().unwrap_or("YOUR BUILD COMMAND")],
                ),
            )
        } else {
            self.offer_new_data(why, &advice)
        }
    }

    /// The files of the fix that may list which tests there are.
    fn build_files(&self) -> Vec<&RepoPath> {
        let fix = self.evidence.replay().into_iter().flat_map(|replay| &replay.fix);
        fix.filter(|path| ["CMakeLists", "Makefile", "meson", "BUILD"].contains(&path.stem()))
            .take(SUGGESTED_FILES)
            .collect()
    }

    fn new_data(&self) -> Vec<RepoPath> {
        self.evidence.subject().map(|subject| subject.split.new_data()).unwrap_or_default()
    }

    fn offer_new_data(&self, why: impl Into<Phrase>, advice: &str) -> Explanation {
        let files = self.new_data();
        if files.is_empty() {
            return say(why, advice, &self.again);
        }
        let advice = format!(
            "{advice} These new files stayed on both sides: {}. If they are the fix, say {}.",
            listed(&files),
            code("--fix")
        );
        say(
            why,
            advice,
            &Invocation::by_proving(self.evidence).with("--fix", files.iter().take(SUGGESTED_FILES)),
        )
    }

    fn red_passed(&self, why: &str) -> Explanation {
        let has_fix_already =
            self.evidence.red_subject().is_some_and(|red| !red.split.fix_without_documentation().is_empty());
        if has_fix_already {
            return say(
                "the test passes on the branch as it stands.",
                "If the fix is already written, let the tool build red.",
                &Invocation::by_proving(self.evidence),
            );
        }
        self.offer_new_data(
            why,
            &format!(
                "Make the test reproduce the bug. {} shows what was taken for the fix.",
                code("prove --dry-run")
            ),
        )
    }

    fn no_fix(&self) -> Explanation {
        if self.evidence.replay().is_none() {
            let next = Invocation::green_again(self.evidence);
            return say(
                "tests and documentation aside, green is the same as red or as the base.",
                "Write the fix first.",
                &next,
            );
        }
        match self.evidence.subject().filter(|subject| subject.split.0.is_empty()) {
            Some(subject) => say(
                format!("nothing differs from the base, {}.", code(&subject.base.name)),
                "If the fix is already committed there, name its commit.",
                &Invocation::of("prove").with("--commit", ["HEAD"]),
            ),
            None => self.offer_new_data(
                "tests aside, green is the same as red or as the base.",
                &format!("If a fixed file was taken for a test, name it with {}.", code("--fix")),
            ),
        }
    }

    fn setup_failed(&self) -> Explanation {
        match self.evidence.replay().and_then(|replay| replay.trial.obstacle.as_ref()) {
            Some(Obstacle::SetupFailed { command, ending, .. }) => {
                let how = ending.exit_code().map_or(
                    if *ending == Ending::TimedOut { "timed out" } else { "was killed" }.to_owned(),
                    |exit| format!("exited {exit}"),
                );
                say(
                    format!("the setup command {} {how}.", code(command)),
                    "It must succeed on both sides.",
                    &self.again,
                )
            }
            Some(Obstacle::SetupBreach { files }) => say(
                format!("setup changed files that its artifact policy protects: {}.", listed(files)),
                "Have git ignore them, or allow them.",
                &self
                    .again
                    .clone()
                    .without("--setup-artifact-policy")
                    .with("--setup-artifact-policy", ["allow-listed"])
                    .with("--allow-setup-change", files.iter().take(SUGGESTED_FILES)),
            ),
            _ => say("setup failed.", "", &self.again),
        }
    }

    fn pattern_broken(&self) -> Explanation {
        let broken = |forbidden: bool| -> Vec<_> {
            let sightings = self.evidence.red().into_iter().flat_map(|red| &red.run.sightings);
            sightings
                .filter(|it| !it.holds() && (it.kind == PatternKind::NotMatch) == forbidden)
                .map(|it| &it.pattern)
                .collect()
        };
        let parts = [("lacks", broken(false)), ("has the forbidden", broken(true))];
        let said: Vec<_> = parts
            .iter()
            .filter(|(_, patterns)| !patterns.is_empty())
            .map(|(verb, patterns)| format!("{verb} {}", listed(patterns)))
            .collect();
        say(
            format!("red failed, but its output {}.", said.join(" and ")),
            "It may have failed for another reason than the bug.",
            &self.again,
        )
    }
}
