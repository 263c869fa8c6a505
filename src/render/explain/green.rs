//! Findings about tests that do not pass with the fix.

use super::{Case, Explanation, SUGGESTED_FILES, names, say};
use crate::model::job::{Phase, Role};
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::render::invocation::by_hand;
use crate::render::phrase::{code, listed};

impl<'a> Case<'a> {
    /// Asks the user to run green's command themselves, since it may be the scratch copy that is at fault.
    pub(super) fn try_in_the_checkout(&self, why: String) -> Explanation<'a> {
        let Some(green) = self.run(Role::Green) else { return say(why, "", &self.green_again) };
        let hidden = if self.evidence.remarks.is_under_hidden_folder {
            format!(" Code that ignores hidden folders needs {} outside one.", code("XDG_CACHE_HOME"))
        } else {
            String::new()
        };
        let advice = format!(
            "Try the command in your checkout. If it passes there, give the scratch copy what it lacks with {} or {}.{hidden}",
            code("--setup-command"),
            code("--borrow")
        );
        let step = green
            .failed_step
            .clone()
            .map(|command| crate::model::spec::StoredSpec { command, ..green.spec.clone() });
        say(why, advice, by_hand(step.as_ref().unwrap_or(&green.spec)))
    }

    pub(super) fn fails_on_both(&self, tests: &[Test]) -> Explanation<'a> {
        let are_old = !tests.is_empty() && tests.iter().all(|test| self.plan.own(&test.id).is_none());
        if let Some(narrower) = self.with_the_inferred_command().filter(|_| are_old) {
            let why = format!(
                "Tests that the change did not touch fail both with and without the fix: {}.",
                names(tests)
            );
            return say(why, "Run only the change's tests.", narrower);
        }
        let fails_on_red =
            |test: &Test| self.evidence.runs_of(Role::Red).any(|it| it.run.results.has_failure(&test.id));
        let too = if self.found.red.outcome() == Some(Outcome::Failed) && tests.iter().all(fails_on_red) {
            "both with and without the fix"
        } else {
            "with the fix"
        };
        self.try_in_the_checkout(match tests {
            [] if self.found.green.names_tests() => {
                format!("The command fails {too}, though its runner names no failing test.")
            }
            [] => format!("The command fails {too}."),
            _ => format!("The test fails {too}: {}.", names(tests)),
        })
    }

    pub(super) fn green_failed(&self, tests: &[Test]) -> Explanation<'a> {
        let next = &self.green_again;
        match tests {
            [] if self.found.green.results().any(|it| it.runner.is_some() && it.total().failed == 0) => say(
                "The command fails with the fix, though its runner names no failing test.",
                "Read the end of its output, and leave out steps such as lint or a coverage limit.",
                next,
            ),
            [] => say(
                "The test fails with the fix.",
                "Correct the fix, or narrow the command if the failure is unrelated.",
                next,
            ),
            _ if self.plan.is_recorded => say(
                format!("The test fails with the fix: {}.", names(tests)),
                "Correct the fix, or narrow the command if the failure is unrelated.",
                next,
            ),
            _ => say(
                format!("The change breaks a test that passes without it: {}.", names(tests)),
                "Correct the fix or the test.",
                next,
            ),
        }
    }

    pub(super) fn worktree_incomplete(&self) -> Explanation<'a> {
        let (files, green) = (&self.plan.withheld, self.run(Role::Green));
        if files.is_empty() {
            return self.try_in_the_checkout(
                "The test failed in the scratch copy, and may depend on its path.".to_owned(),
            );
        }
        say(
            format!("The test does not pass in the scratch copy, which lacks these ignored files of your checkout: {}.", listed(files)),
            format!(
                "They may have been made from the fix, or are too large to copy unasked. Make them on each side with {}, or copy them if they do not hold the fix.",
                code("--setup-command")
            ),
            self.again.changing(|it| it.no_borrow = false).with("--borrow", files.iter().take(SUGGESTED_FILES)),
        )
        .quoting(green)
    }

    pub(super) fn dependencies_differ(&self) -> Explanation<'a> {
        let stopped = self
            .evidence
            .runs
            .iter()
            .rfind(|seen| seen.stopped_in == Phase::Install || seen.run.missing.download);
        let may_download = self.evidence.choices().is_some_and(|choices| choices.install);
        let why = match &self.plan.packages.differing[..] {
            [] => "The tests need packages that are not on this machine".to_owned(),
            files => format!("The tests need other packages than your checkout has ({})", listed(files)),
        };
        match stopped {
            _ if !may_download => say(
                format!("{why}, and they could not be installed offline."),
                "Allow each side to download its own.",
                self.again.changing(|it| it.install = true),
            ),
            _ => say(
                format!("{why}, and they could not be installed."),
                "Give the command that installs them. It runs on each side.",
                self.again.clone().with(
                    "--setup-command",
                    [stopped.and_then(|seen| seen.failed_step.as_deref()).unwrap_or("YOUR INSTALL COMMAND")],
                ),
            ),
        }
        .quoting(stopped)
    }

    /// Green did not load or start.
    pub(super) fn green_did_not_run(&self, why: String) -> Explanation<'a> {
        let Some(green) = self.run(Role::Green) else { return say(why, "", &self.green_again) };
        let lacks_a_package = self.found.green.outcome() == Some(Outcome::NotStarted)
            || green.run.missing.modules().next().is_some();
        if self.found.red.results().any(|it| it.total().ran() > 0) {
            say(
                format!("{why} Without the fix, they run."),
                "Correct the error in the fix.",
                &self.green_again,
            )
        } else if lacks_a_package && self.plan.packages.can_be_installed {
            let advice = "If the project's dependencies are not installed, let the tool download them.";
            say(why, advice, self.again.changing(|it| it.install = true))
        } else if !self.plan.withheld.is_empty() && !self.found.attempt.builds {
            Explanation { why: why.into(), ..self.worktree_incomplete() }
        } else {
            self.try_in_the_checkout(why)
        }
    }
}
