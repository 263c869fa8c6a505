//! Findings about a run that gave no result, or not the one that was asked for.

use super::{Case, Explanation, PLACEHOLDER, SUGGESTED_FILES, say};
use crate::judge::{Which, outcome};
use crate::model::evidence::{Obstacle, Probes, Side};
use crate::model::run::{Ending, Outcome};
use crate::model::spec::{MAX_TIMEOUT_MS, PatternKind};
use crate::render::invocation::Invocation;
use crate::render::phrase::{code, listed};
use crate::runner::junit;

/// What went wrong with the files of `--junit`, which the command's output does not show, and what to do.
fn junit_trouble(side: &Side, outcome: Outcome) -> Option<(String, &'static str)> {
    let glob = code(side.spec.junit.as_ref()?);
    match outcome {
        Outcome::NoTests => Some((
            format!("wrote no test to a file that matches {glob}"),
            "Check the command's filters, and the glob, which starts in the command's folder. Older files do not count.",
        )),
        Outcome::DidNotLoad => {
            let cause = side.run.excerpt.as_ref().and_then(|excerpt| excerpt.lines().last());
            Some((
                format!("wrote a file that is no readable JUnit XML: {}", cause.map_or(glob, code)),
                "Narrow the glob, or mend the reporter.",
            ))
        }
        _ => None,
    }
}

impl Case<'_> {
    pub(super) fn no_result(&self, which: Which, outcome: Outcome) -> Explanation {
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
                &Invocation::by_proving(self.evidence).with("--test", [file]),
            );
        }
        if let Some(side) =
            self.side(which).filter(|side| side.run.results.runner.as_deref() == Some(junit::NAME))
            && let Some((what, advice)) = junit_trouble(side, outcome)
        {
            return say(format!("{name} {what}."), advice, &self.retry(which));
        }
        if let Some(side) = self.side(which).filter(|side| side.run.ending == Ending::TimedOut) {
            let longer = (side.spec.timeout_ms * 5).min(MAX_TIMEOUT_MS);
            return say(
                format!("{name} {what}."),
                advice,
                &self.retry(which).without("--timeout-ms").with("--timeout-ms", [longer]),
            );
        }
        let lacks_files = which == Which::Green && !self.probes.lacking.is_empty();
        // A missing build stops every side, while other packages only may.
        let lacks_a_build = lacks_files && self.probes.build_command.is_some();
        if !self.probes.differing_manifests.is_empty() && !lacks_a_build {
            return self.install(&format!("{name} did not build or load"), &declare("build-error"));
        }
        if lacks_files && outcome == Outcome::DidNotLoad {
            return self.furnish("green did not build or load in the scratch worktree", "");
        }
        if lacks_files {
            return self.furnish(&format!("green {what} in the scratch worktree"), &format!("{advice} "));
        }
        let was_inferred = self.evidence.replay().is_some_and(|replay| replay.typed.is_none());
        if was_inferred && which == Which::Green && outcome == Outcome::DidNotLoad {
            return say(
                format!("{name} {what}."),
                format!("{advice} If the project runs its tests in another way, name the command."),
                &self.again.clone().running(PLACEHOLDER),
            );
        }
        say(format!("{name} {what}."), advice, &self.retry(which))
    }

    /// Green went wrong, and the worktree lacks some of the checkout's ignored files.
    pub(super) fn furnish(&self, what: &str, advice: &str) -> Explanation {
        let Probes { lacking, build_command, .. } = self.probes;
        let next = match build_command {
            Some(build) => self.again.clone().with("--setup-command", [build]),
            None => self.again.clone().with("--borrow", lacking.iter().take(SUGGESTED_FILES)),
        };
        say(
            format!("{what}, which lacks these ignored files of the checkout: {}.", listed(lacking)),
            format!(
                "{advice}Build those files on each side with {}, or copy them with {} if they do not hold the fix.",
                code("--setup-command"),
                code("--borrow")
            ),
            &next,
        )
    }

    pub(super) fn dependencies_differ(&self) -> Explanation {
        let passed = |which| self.side(which).is_some_and(|side| outcome(&side.run) == Outcome::Passed);
        let what = match (passed(Which::Green), passed(Which::Red)) {
            (false, _) => "green failed",
            (true, true) => "red passed",
            (true, false) => "red failed",
        };
        self.install(what, "")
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

    pub(super) fn exit_code_disagrees(&self) -> Explanation {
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

    pub(super) fn setup_failed(&self) -> Explanation {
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

    pub(super) fn pattern_broken(&self) -> Explanation {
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
