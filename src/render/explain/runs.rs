//! Findings about a run that gave no result, or not the one that was asked for.

use super::{Case, Explanation, SUGGESTED_FILES, names, say};
use crate::judge::{SET_UP, new_names};
use crate::model::job::{Phase, Role};
use crate::model::results::Test;
use crate::model::run::{Ending, Outcome};
use crate::model::spec::{ArtifactPolicy, Expect, MAX_TIMEOUT_MS, PatternKind};
use crate::render::phrase::{code, listed};

fn place(role: Role) -> &'static str {
    match role {
        Role::Green => "With the fix",
        Role::Red => "Without the fix",
        Role::MergeBase | Role::MergeBaseWithHelpers => "On the merge base",
        _ => "In a control run",
    }
}

impl<'a> Case<'a> {
    #[expect(clippy::too_many_lines, reason = "it is a table with one entry for each outcome")]
    pub(super) fn no_result(&self, role: Role, outcome: Outcome) -> Explanation<'a> {
        let (place, run, retry) = (place(role), self.run(role), self.retry(role));
        let is_in_the_copy = role == Role::Green && !self.plan.is_recorded;
        let green_passes = self.evidence.conclusion.green.outcome == Some(Outcome::Passed);
        let may_be_the_bug = role == Role::Red && (green_passes || self.evidence.green.is_none());
        let junit = run
            .and_then(|seen| seen.spec.junit.as_ref())
            .filter(|_| run.is_some_and(|seen| seen.run.results.runner.is_some()));
        let narrower = || self.with_the_inferred_command().unwrap_or_else(|| retry.clone());
        match outcome {
            Outcome::Interrupted => say(format!("{place}, the run was interrupted."), "", retry),
            Outcome::NoTests if junit.is_some() => say(
                format!("{place}, the command wrote no test to a file that matches {}.", listed(junit)),
                "Check the command's filters, and the glob, which starts in the command's folder. Older files do not count.",
                retry,
            ),
            Outcome::DidNotLoad
                if junit.is_some() && run.is_some_and(|seen| seen.stopped_in == Phase::Test) =>
            {
                say(
                    format!(
                        "{place}, a file that matches {} is no readable report, or says that the tests did not load.",
                        listed(junit)
                    ),
                    "Narrow the glob, or correct the error.",
                    retry,
                )
            }
            Outcome::DidNotLoad => {
                let why = format!("{place}, the tests did not build or load, so none failed or passed.");
                match &run.map(|seen| new_names(self.plan, &seen.run)).unwrap_or_default()[..] {
                    _ if is_in_the_copy => self.green_did_not_run(why),
                    [name, ..] if may_be_the_bug => say(
                        format!("{why} They use {}, which only the change defines.", code(name)),
                        "Show the bug through code that the base has too. If the missing name is the bug, declare that.",
                        self.expecting(Expect::NewName),
                    ),
                    _ if may_be_the_bug && green_passes => say(
                        why,
                        "Make the tests load on the old code too. If this error is the bug, declare that.",
                        self.expecting(Expect::BuildError),
                    ),
                    _ if may_be_the_bug => say(
                        why,
                        format!("Correct the error. If it is the bug, add {}.", code("--expect build-error")),
                        retry,
                    ),
                    _ if role == Role::MergeBase => say(
                        why,
                        format!(
                            "{} builds the side without the fix from the merge base itself.",
                            code("prove")
                        ),
                        self.prove_the_same_commit(),
                    ),
                    _ => say(why, "Correct the error.", retry),
                }
            }
            Outcome::NotStarted if is_in_the_copy => {
                self.green_did_not_run(format!("{place}, a command was not found or is not executable."))
            }
            Outcome::NotStarted => say(
                format!("{place}, a command was not found or is not executable."),
                "Check its spelling, and that it is installed.",
                retry,
            ),
            Outcome::NoTests if self.plan.is_inferred => say(
                format!("{place}, the inferred command ran no test."),
                "Name the command that runs the test.",
                retry.asking_for_a_command(),
            ),
            Outcome::NoTests => {
                say(format!("{place}, the command ran no test."), "Check its paths and filters.", narrower())
            }
            Outcome::AllSkipped => say(
                format!("{place}, every test was skipped."),
                "Check the command's filters and the tests' conditions.",
                narrower(),
            ),
            Outcome::Crashed => {
                let why = format!("{place}, the run crashed or stopped before its tests were done.");
                if may_be_the_bug {
                    say(why, "If the crash is the bug, declare that.", self.expecting(Expect::Crash))
                } else if is_in_the_copy {
                    self.try_in_the_checkout(why)
                } else {
                    say(why, "Read the end of its output, and correct the cause.", retry)
                }
            }
            Outcome::TimedOut if may_be_the_bug && green_passes => say(
                format!(
                    "{place}, the run was stopped after {} s. With the fix, it passes.",
                    run.map_or(0, |seen| seen.spec.timeout_ms.div_ceil(1000))
                ),
                format!(
                    "If the hang is the bug, declare that. If the old code is only slow, add {} instead.",
                    code("--timeout-ms")
                ),
                self.expecting(Expect::Timeout),
            ),
            Outcome::TimedOut
                if run.is_some_and(|seen| {
                    seen.run.results.total().ran() > 0 && seen.run.results.trouble.is_none()
                }) =>
            {
                say(
                    format!("{place}, the tests ran to their end, but the command did not exit."),
                    "Turn off watch mode, or close what keeps the runner alive.",
                    narrower(),
                )
            }
            Outcome::TimedOut => self.allow_more_time(&format!("{place}, the run timed out."), role),
            Outcome::Flaky | Outcome::Passed | Outcome::Failed => {
                let why = format!("{place}, the test gave different results when it was repeated.");
                if may_be_the_bug && self.plan.expect.is_none() {
                    say(
                        why,
                        "If the bug shows only sometimes, declare that. Else make the test independent of time and order.",
                        self.expecting(Expect::Intermittent),
                    )
                } else {
                    say(why, "Make the test independent of time, order and earlier runs.", retry)
                }
            }
        }
    }

    pub(super) fn allow_more_time(&self, why: &str, role: Role) -> Explanation<'a> {
        let longest =
            self.evidence.runs.iter().map(|seen| seen.spec.timeout_ms).max().unwrap_or(self.plan.timeout_ms);
        let declare = if role == Role::Red {
            format!(" If a hang is the bug, add {} instead.", code("--expect timeout"))
        } else {
            String::new()
        };
        let start =
            if role == Role::Red && self.evidence.green.is_some() { &self.prove } else { self.retry(role) };
        say(
            why,
            format!("Allow more time.{declare}"),
            start.changing(|it| it.timeout_ms = Some((longest * 5).min(MAX_TIMEOUT_MS))),
        )
    }

    pub(super) fn new_name(&self, names: &[String]) -> Explanation<'a> {
        let named: Vec<_> = names.iter().filter(|name| **name != SET_UP).collect();
        let cause = match (named.is_empty(), named.len() < names.len()) {
            (true, _) => "in their set-up, before they check anything".to_owned(),
            (false, true) => {
                format!("in their set-up or over {}, which only the change defines", listed(named))
            }
            (false, false) => format!("over {}, which only the change defines", listed(named)),
        };
        say(
            format!("Without the fix, the tests fail only {cause}. That shows new code, and not a bug."),
            "Show the bug through code that the base has too. If the missing name is the bug, declare that.",
            self.expecting(Expect::NewName),
        )
    }

    pub(super) fn too_rare(&self) -> Explanation<'a> {
        let runs = u32::try_from(self.found.red.runs.len() * 4).ok().map(|runs| runs.clamp(50, 10_000));
        say(
            format!("The test fails too seldom to rule out chance. {}", self.counts()),
            "Run it more often, or make the bug show more often.",
            self.prove.changing(|it| it.repeat = runs),
        )
    }

    pub(super) fn test_not_run(&self, tests: &[Test]) -> Explanation<'a> {
        if tests.is_empty() {
            return say(
                "The runner's counts do not show that the tests that failed without the fix ran and passed with it.",
                format!(
                    "Have the runner name its tests, as {} often does, and keep it from using cached results.",
                    code("-v")
                ),
                self.with_the_inferred_command().unwrap_or_else(|| self.again.clone()),
            );
        }
        say(
            format!(
                "What failed without the fix is skipped, absent or expected to fail with it: {}.",
                names(tests)
            ),
            "A test that does not run proves nothing. Make it run with the fix.",
            &self.green_again,
        )
    }

    pub(super) fn tree_changed(&self, role: Role) -> Explanation<'a> {
        let files = self.evidence.runs_of(role).map(|seen| &seen.run.rewrote).find(|it| !it.is_empty());
        say(
            format!("The run changed tracked files: {}.", listed(files.into_iter().flatten())),
            "Turn off snapshot updates and formatting, or make those changes first.",
            self.retry(role),
        )
    }

    pub(super) fn write_refused(&self, role: Role) -> Explanation<'a> {
        let seen = self.evidence.runs_of(role).filter(|seen| seen.run.refused_write.is_some()).last();
        let refused = seen.and_then(|seen| seen.run.refused_write.clone()).unwrap_or_default();
        let tried = |path| {
            format!(
                "{}, a step tried to write to {}, outside the scratch copy, and was refused.",
                place(role),
                code(path)
            )
        };
        match (&refused.path, &refused.folder) {
            (Some(path), Some(folder)) => say(
                tried(path),
                "If it is meant to write there, allow that.",
                self.again.changing(|it| it.allowed_writes.push(folder.clone())),
            ),
            (Some(path), None) => say(
                tried(path),
                format!("Have it write to the current folder, {} or {} instead.", code("$HOME"), code("$TMPDIR")),
                &self.again,
            ),
            (None, _) => say(
                format!("{}, a step was denied access to a file. It may have tried to write outside the scratch copy.", place(role)),
                format!("If so, name the folder with {}. A command that you type is not confined.", code("--allow-write")),
                seen.map_or(self.again.clone(), |seen| self.again.running(&seen.spec)),
            ),
        }
        .quoting(seen)
    }

    pub(super) fn exit_code_disagrees(&self) -> Explanation<'a> {
        let next = self.with_the_inferred_command().unwrap_or_else(|| self.again.clone());
        if self.found.red.first().is_some_and(|red| red.run.ending == Ending::Exited(0)) {
            say(
                "Without the fix, the runner reports failures, but the command exits 0.",
                "Take away the pipe or wrapper that hides the exit code.",
                next,
            )
        } else {
            say(
                "Without the fix, the runner reports no failure, but the command fails.",
                "Leave out steps such as lint or a coverage limit.",
                next,
            )
            .quoting(self.run(Role::Red))
        }
    }

    pub(super) fn setup_failed(&self, role: Role) -> Explanation<'a> {
        let Some(seen) = self.evidence.runs_of(role).find(|seen| seen.stopped_in == Phase::Setup) else {
            return say("Setup failed.", "", &self.again);
        };
        let Some(command) = &seen.failed_step else {
            let allowing = self.again.changing(|it| it.artifact_policy = ArtifactPolicy::AllowListed);
            return say(
                format!(
                    "Setup changed files that its artifact policy protects: {}.",
                    listed(&seen.setup_changes)
                ),
                "Have git ignore them, or allow them.",
                allowing.with("--allow-setup-change", seen.setup_changes.iter().take(SUGGESTED_FILES)),
            );
        };
        let how = match seen.run.ending {
            Ending::Exited(code) => format!("exited {code}"),
            Ending::TimedOut => "timed out".to_owned(),
            Ending::Signalled(_) | Ending::Interrupted => "was killed".to_owned(),
        };
        say(
            format!("{}, the setup command {} {how}.", place(role), code(command)),
            "Make it succeed on both sides.",
            &self.again,
        )
        .quoting(Some(seen))
    }

    pub(super) fn pattern_broken(&self) -> Explanation<'a> {
        let broken = |forbidden: bool| -> Vec<_> {
            let sightings = self.run(Role::Red).into_iter().flat_map(|red| &red.run.sightings);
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
            format!("The test fails without the fix, but its output {}.", said.join(" and ")),
            "It may fail for another reason than the bug. Correct the test or the pattern.",
            &self.again,
        )
    }
}
