//! Makes the runs that answer the verdict's controls.

use super::inquiry::{Asking, Inquiry};
use super::side::{Side, outcome_of};
use super::status::FAILED;
use super::table::Table;
use super::validity::{has_a_result, is_as_declared};
use super::verdict::{Answer, Control, Meaning, Status};
use super::{absence, repeats};
use crate::model::job::{Attempt, Observation, Phase, Role, Unsure};
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, Scope, TestKind};
use crate::model::results::{Results, Test};
use crate::model::run::Outcome;
use crate::model::spec::Expect;

/// With more groups of test files than this to check, no test is blamed.
const TEST_GROUP_LIMIT: usize = 8;

pub struct Controls<'t, 'a> {
    pub inquiry: Inquiry<'a>,
    pub attempt: Attempt,
    pub table: &'t Table<'a>,
}

fn confirms_if(holds: bool) -> Answer {
    if holds { Answer::Confirms } else { Answer::Contradicts }
}

/// Whether a run ended in its tests or their build, so that it says something about its tree.
fn is_telling(seen: &Observation) -> bool {
    let was_stopped = matches!(outcome_of(seen), Outcome::TimedOut | Outcome::Interrupted);
    !was_stopped && matches!(seen.stopped_in, Phase::Build | Phase::Test) && seen.run.refused_write.is_none()
}

/// The change's named tests that a side did not run, where its runner names all that it ran.
pub fn not_run<'p>(tests: &'p [ChangedTest], side: &Side) -> Vec<&'p ChangedTest> {
    let Some(results) = side.results().next().filter(|it| it.names_all()) else { return Vec::new() };
    let ran = |test: &ChangedTest| results.named().any(|it| it.counts.ran() > 0 && test.is_called(&it.id));
    tests.iter().filter(|test| !test.name.is_empty() && !ran(test)).collect()
}

impl<'a> Controls<'_, 'a> {
    pub fn answer(&self, control: Control) -> Asking<Answer> {
        let (plan, table) = (self.inquiry.plan, self.table);
        match control {
            Control::FailureIsTheTests => self.failure_is_the_tests(),
            Control::FailsOftenEnough => {
                let failures = table.red.only(Outcome::Failed).runs.len();
                let is_significant =
                    repeats::is_significant(failures, table.red.runs.len(), table.green.runs.len());
                Ok(confirms_if(plan.expect != Some(Expect::Intermittent) || is_significant))
            }
            Control::MergeBaseFails => Ok(self.merge_base()?.1),
            Control::NewCodePassesWithOldFiles if plan.kind(self.attempt).scope == Scope::Listed => {
                self.old_cases_pass()
            }
            Control::NewCodePassesWithOldFiles => {
                self.with_unsure_files(Role::GreenWithOld, |seen| self.passes(seen))
            }
            Control::OldCodeFailsAlike => {
                self.with_unsure_files(Role::RedTheOtherWay, |seen| self.fails_alike(seen))
            }
            Control::OldCodePassesWithOldFiles => {
                self.with_unsure_files(Role::RedTheOtherWay, |seen| self.passes(seen))
            }
            Control::TestsRan if !self.own_tests_ran() => Ok(Answer::Contradicts),
            Control::TestsRan => Ok(self.unused_test_files()?.1),
            Control::IsForThisSystem => Ok(confirms_if(plan.other_platform.is_none())),
            Control::FixIsLoaded => Ok(self.unloaded_sources()?.1),
            Control::RedKeepsPassing => self.red_keeps_passing(),
        }
    }

    fn run(&self, role: Role, holds: impl Fn(&Observation) -> bool) -> Asking<Answer> {
        Ok(match self.inquiry.once(role, self.attempt)?.first() {
            Some(seen) if !is_telling(seen) => Answer::Unknown,
            // It can be missing only where nothing more can be run, and then it was never called for.
            seen => confirms_if(seen.is_none_or(holds)),
        })
    }

    /// Whether a control passes, apart from the tests that are left out.
    fn passes(&self, seen: &Observation) -> bool {
        let (results, green) = (&seen.run.results, self.table.green.results().next());
        let is_left_out =
            |test: &Test| self.table.tests(Meaning::LeftOut).any(|it| it.family() == test.family());
        let loads_alike =
            green.is_some_and(|it| (it.trouble, &it.unloaded) == (results.trouble, &results.unloaded));
        let ran_as_much = green.is_some_and(|it| it.total().ran() <= results.total().ran());
        let fails_only_as_green_does = self.table.has(Meaning::LeftOut)
            && loads_alike
            && ran_as_much
            && results.failures.iter().all(is_left_out);
        outcome_of(seen) == Outcome::Passed || fails_only_as_green_does
    }

    fn fails_alike(&self, seen: &Observation) -> bool {
        let fails_there = |test: &Test| {
            seen.run.results.failure(&test.id).is_some_and(|it| it.signature() == test.signature())
        };
        let ends_alike = |red: &Observation| {
            (red.run.ending, &red.run.signature) == (seen.run.ending, &seen.run.signature)
        };
        let Some(red) = self.table.red.telling_run() else { return false };
        if red.run.results.failures.is_empty() {
            ends_alike(red)
        } else {
            self.table.tests(Meaning::Evidence).any(fails_there)
        }
    }

    /// Where only the exit code speaks, a build file can turn a test off unseen.
    pub fn unsure_files(&self) -> Option<Unsure> {
        let plan = self.inquiry.plan;
        if self.rests_on_exit_codes() && !plan.build_files.is_empty() {
            Some(Unsure::FilesAndBuildFiles)
        } else {
            (!plan.uncertain.is_empty()).then_some(Unsure::Files)
        }
    }

    fn with_unsure_files(
        &self,
        role: fn(Unsure) -> Role,
        holds: impl Fn(&Observation) -> bool,
    ) -> Asking<Answer> {
        self.unsure_files().map_or(Ok(Answer::Confirms), |files| self.run(role(files), holds))
    }

    /// The old files lack the cases that were picked from a listing, so their own cases run, for a while.
    fn old_cases_pass(&self) -> Asking<Answer> {
        let Some(files) = self.unsure_files() else { return Ok(Answer::Confirms) };
        let inquiry = self.inquiry.within(Some(repeats::wider_limit_ms(&self.table.green)));
        let wider = inquiry
            .at_scope(self.attempt, Scope::Files)
            .or_else(|| inquiry.at_scope(self.attempt, Scope::Suite));
        let Some(wider) = wider else { return Ok(Answer::Unknown) };
        let control = inquiry.once(Role::GreenWithOld(files), wider)?;
        let failures = control.failures();
        let base = if failures.is_empty() { Side::default() } else { inquiry.once(Role::Base, wider)? };
        let failed_before = failures.iter().all(|test| base.status(&test.id, None) == FAILED);
        Ok(confirms_if(failed_before && control.results().any(|it| it.total().passed > 0)))
    }

    /// Whether no runner names a test that shows the bug, or any test at all.
    pub fn rests_on_exit_codes(&self) -> bool {
        let has_only_steps =
            self.table.has_named_evidence() && self.table.tests(Meaning::Evidence).all(Test::is_a_whole_step);
        has_only_steps || !self.table.green.names_tests()
    }

    fn failure_is_the_tests(&self) -> Asking<Answer> {
        let (plan, table) = (self.inquiry.plan, self.table);
        // A task may lint as well. If it fails just so without the change's tests, they are not what fails.
        let may_do_more = plan.tasks.contains(&self.attempt.command) && !plan.test_files.is_empty();
        if may_do_more && plan.expect.is_none() && self.rests_on_exit_codes() {
            // Nor are they, if another part of the task has shown all of them to pass.
            if table.green.names_tests() && self.unseen_test_groups().is_empty() {
                return Ok(Answer::Contradicts);
            }
            return self.run(Role::Base, |seen| !self.fails_alike(seen));
        }
        // With no failing test to follow, green could pass by leaving the new tests out.
        let written: Vec<_> =
            plan.tests.iter().filter(|test| test.is_written() && !test.name.is_empty()).collect();
        let missing = not_run(&plan.tests, &table.green);
        let ran_some = written.is_empty() || written.iter().any(|test| !missing.contains(test));
        Ok(confirms_if(table.has_named_evidence() || ran_some))
    }

    /// A given red commit may have broken the code itself, so the tests must fail on the merge base too.
    pub fn merge_base(&self) -> Asking<(Side<'a>, Answer)> {
        let (inquiry, plan) = (self.inquiry, self.inquiry.plan);
        if !plan.has_merge_base {
            return Ok((Side::default(), Answer::Confirms));
        }
        let needs_helpers = plan.has_merge_base_helpers
            && inquiry.once(Role::MergeBase, self.attempt)?.outcome() == Some(Outcome::DidNotLoad);
        let role = if needs_helpers { Role::MergeBaseWithHelpers } else { Role::MergeBase };
        let is_declared =
            |seen: &&Observation| plan.expect.is_some_and(|expect| is_as_declared(expect, seen));
        let may_go_on = |side: &Side| side.runs.iter().all(|seen| has_a_result(seen) || is_declared(seen));
        let side = inquiry.repeated(role, self.attempt, |side| {
            if may_go_on(side) { repeats::usual(plan, side) } else { 1 }
        })?;
        let evidence: Vec<_> = self.table.tests(Meaning::Evidence).collect();
        let red = self.table.red.telling_results();
        let shows_the_bug = |seen: &&Observation| {
            let is_old_code =
                |test: &Test| !plan.minds_new_names() || absence::new_name(plan, &seen.run, test).is_none();
            let lacks_nothing = absence::missed_file(plan, &seen.run).is_none()
                && absence::new_names(plan, &seen.run).is_empty();
            let fails_as_a_whole = evidence.is_empty() && (lacks_nothing || !plan.minds_new_names());
            let has_evidence =
                evidence.iter().filter_map(|test| seen.run.results.failure(&test.id)).any(is_old_code);
            is_declared(seen) || outcome_of(seen) == Outcome::Failed && (fails_as_a_whole || has_evidence)
        };
        let is_intermittent = plan.expect == Some(Expect::Intermittent);
        let all_pass =
            !evidence.is_empty() && evidence.iter().all(|test| side.status(&test.id, red) == Status::Passed);
        let answer = if side.runs.iter().all(shows_the_bug)
            || is_intermittent && side.runs.iter().any(shows_the_bug)
        {
            Answer::Confirms
        } else if all_pass || side.outcome() == Some(Outcome::Passed) {
            Answer::Contradicts
        } else {
            Answer::Unknown
        };
        Ok((side, answer))
    }

    /// Whether some test is new or edited, and all such tests ran on red.
    pub fn own_tests_ran(&self) -> bool {
        let (plan, table) = (self.inquiry.plan, self.table);
        let (Some(red), Some(green)) = (table.red.results().next(), table.green.results().next()) else {
            return true;
        };
        // A runner executes tests, so a test of types alone passes there whatever the types are.
        let only_has_type_tests =
            !plan.tests.is_empty() && plan.tests.iter().all(|test| test.kind == TestKind::Types);
        let needs_a_type_checker = (plan.changes_only_types || only_has_type_tests)
            && plan.kind(self.attempt).scope != Scope::TypeCheck;
        let has_no_test = plan.test_files.is_empty()
            || red.runner.is_some() && (plan.edits_no_test || needs_a_type_checker);
        if has_no_test || !plan.uncollected.is_empty() {
            return false;
        }
        if red.names_all() {
            let was_skipped = red.own.iter().flatten().any(|test| test.counts.ran() == 0);
            let has_named_tests = plan.tests.iter().any(|test| test.is_written() && !test.name.is_empty());
            return not_run(&plan.tests, &table.red).iter().all(|test| !test.is_written())
                && (has_named_tests || !was_skipped && red.total().ran() >= green.total().ran());
        }
        // Where only counts are known, any skip could be the new test.
        red.total().ran() >= green.total().ran() && red.total().skipped == 0
    }

    /// The groups of changed test files in which no named test was seen to run on red, each with its number.
    fn unseen_test_groups(&self) -> Vec<(usize, &'a Vec<RepoPath>)> {
        let (plan, red) = (self.inquiry.plan, &self.table.red);
        let (names_all, missing) = (red.results().any(Results::names_all), not_run(&plan.tests, red));
        let ran: Vec<_> = plan
            .tests
            .iter()
            .filter(|test| names_all && !test.name.is_empty() && !missing.contains(test))
            .collect();
        let was_seen = |file: &RepoPath| ran.iter().any(|test| test.path == *file);
        plan.test_groups.iter().enumerate().filter(|(_, files)| !files.iter().all(was_seen)).collect()
    }

    /// Breaks each changed test file in which no named test was seen to run. Red must notice.
    pub fn unused_test_files(&self) -> Asking<(Vec<RepoPath>, Answer)> {
        for (number, (group, files)) in self.unseen_test_groups().into_iter().enumerate() {
            let answer = if number < TEST_GROUP_LIMIT {
                self.run(Role::BrokenTests(group), |seen| !self.passes(seen))?
            } else {
                Answer::Unknown
            };
            if answer != Answer::Confirms {
                return Ok((files.clone(), answer));
            }
        }
        Ok((Vec::new(), Answer::Confirms))
    }

    /// Breaks each changed source file. Green must notice.
    pub fn unloaded_sources(&self) -> Asking<(Vec<RepoPath>, Answer)> {
        let plan = self.inquiry.plan;
        // A fix to manifests alone is in use only if each side has its own packages.
        if plan.sources.is_empty() && !self.attempt.installs {
            return Ok((plan.fix.clone(), Answer::Contradicts));
        }
        let (mut unloaded, mut worst) = (Vec::new(), Answer::Confirms);
        for (group, files) in plan.sources.iter().enumerate() {
            let answer = self.run(Role::BrokenFix(group), |seen| !self.passes(seen))?;
            if answer != Answer::Confirms {
                unloaded.extend_from_slice(files);
                worst = answer;
            }
        }
        Ok((unloaded, worst))
    }

    fn red_keeps_passing(&self) -> Asking<Answer> {
        let (inquiry, plan) = (self.inquiry, self.inquiry.plan);
        let elsewhere =
            inquiry.seen.iter().filter(|seen| seen.job.role == Role::Red && seen.job.attempt != self.attempt);
        let passed_elsewhere = elsewhere.clone().filter(|seen| outcome_of(seen) == Outcome::Passed).count();
        // A failure among these shows in the table when it is next made.
        inquiry
            .repeated(Role::Red, self.attempt, |side| repeats::before_blame(plan, side, passed_elsewhere))?;
        inquiry.repeated(Role::Green, self.attempt, |side| repeats::usual(plan, side))?;
        let may_show_the_bug = |seen: &Observation| {
            let green = inquiry.side(Role::Green, seen.job.attempt);
            let is_cured =
                |test: &Test| plan.own(&test.id).is_some() && green.status(&test.id, None) != FAILED;
            plan.kind(seen.job.attempt).scope != Scope::TypeCheck
                && seen.run.results.failures.iter().any(is_cured)
        };
        Ok(confirms_if(!elsewhere.into_iter().any(may_show_the_bug)))
    }
}
