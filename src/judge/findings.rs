//! Gives a verdict that is no proof its reason, with the tests, files or names that it is about.

use std::collections::BTreeSet;

use super::controls::Controls;
use super::inquiry::{Asking, Inquiry};
use super::side::outcome_of;
use super::table::{Entry, Table};
use super::verdict::{Answer, Control, Meaning, Status, Verdict};
use super::{ROW_LIMIT, absence};
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Role, Unsure};
use crate::model::plan::Scope;
use crate::model::results::Test;
use crate::model::run::Outcome;

pub fn tests_meaning(table: &Table, meaning: Meaning) -> Vec<Test> {
    table.tests(meaning).take(ROW_LIMIT).cloned().collect()
}

impl Controls<'_, '_> {
    /// `None` for a proof.
    pub fn finding_of(&self, verdict: Verdict) -> Asking<Option<Finding>> {
        let (plan, table) = (self.inquiry.plan, self.table);
        // The type checker ran only so that no test is blamed for a fix to types.
        let only_types_fail = plan.type_check_is_a_control
            && plan.kind(self.attempt).scope == Scope::TypeCheck
            && plan.minds_new_names();
        Ok(Some(match verdict {
            Verdict::Proven if only_types_fail => Finding::OnlyTypesFail,
            Verdict::Proven => return Ok(None),
            Verdict::Breaks => Finding::GreenFailed(tests_meaning(table, Meaning::Broken)),
            Verdict::PassesWithoutTheChange => Finding::RedPassed,
            Verdict::Doubtful(Meaning::FlakyOnGreen) => Finding::NoResult(Role::Green, Outcome::Flaky),
            Verdict::Doubtful(Meaning::FlakyOnRed) => Finding::NoResult(Role::Red, Outcome::Flaky),
            Verdict::Doubtful(Meaning::NotRun) => Finding::TestNotRun(tests_meaning(table, Meaning::NotRun)),
            Verdict::Doubtful(Meaning::NewCode) => {
                self.inquiry.before_omissions(Finding::NewName(self.new_names()), self.attempt)
            }
            Verdict::Doubtful(_) => self.fails_on_both(),
            Verdict::Unconfirmed(control, answer) => self.unconfirmed(control, answer)?,
        }))
    }

    fn fails_on_both(&self) -> Finding {
        let table = self.table;
        if table.meaning(Meaning::FailsOnBoth).all(|it| it.row.red == Status::Flaky) {
            return Finding::NoResult(Role::Red, Outcome::Flaky);
        }
        let tests = tests_meaning(table, Meaning::FailsOnBoth);
        let last_green = self
            .inquiry
            .seen
            .iter()
            .rfind(|seen| seen.job.role == Role::Green && seen.job.attempt.omissions == 0);
        let does_not_load =
            [last_green.map(outcome_of), table.green.outcome()].contains(&Some(Outcome::DidNotLoad));
        if tests.is_empty() && does_not_load && table.green.names_tests() {
            Finding::NoResult(Role::Green, Outcome::DidNotLoad)
        } else {
            Finding::FailsOnBoth(tests)
        }
    }

    fn unconfirmed(&self, control: Control, answer: Answer) -> Asking<Finding> {
        let plan = self.inquiry.plan;
        let only_build_files = self.unsure_files() == Some(Unsure::FilesAndBuildFiles)
            && plan.fix.iter().all(|path| plan.build_files.contains(path));
        let has_no_test = plan.test_files.is_empty() || plan.edits_no_test && plan.uncollected.is_empty();
        Ok(match control {
            Control::FailureIsTheTests if self.rests_on_exit_codes() => Finding::FailsWithoutTheTests,
            Control::FailureIsTheTests => Finding::NewTestsNotRun(Vec::new()),
            Control::FailsOftenEnough => Finding::TooRare,
            Control::MergeBaseFails if answer == Answer::Contradicts => Finding::MergeBasePassed,
            Control::MergeBaseFails => {
                let outcome = self.merge_base()?.0.outcome().filter(|it| *it != Outcome::Failed);
                Finding::NoResult(Role::MergeBase, outcome.unwrap_or(Outcome::DidNotLoad))
            }
            Control::OldCodeFailsAlike if only_build_files => Finding::NoFix,
            Control::NewCodePassesWithOldFiles
            | Control::OldCodeFailsAlike
            | Control::OldCodePassesWithOldFiles => {
                Finding::UnclearSplit(self.unsure_files().map(|files| plan.unsure(files)).unwrap_or_default())
            }
            Control::TestsRan if has_no_test => Finding::NoTest,
            Control::TestsRan if !self.own_tests_ran() => Finding::NewTestsNotRun(Vec::new()),
            Control::TestsRan => Finding::NewTestsNotRun(self.unused_test_files()?.0),
            Control::IsForThisSystem => Finding::OtherPlatform,
            Control::FixIsLoaded => Finding::FixNotLoaded(self.unloaded_sources()?.0),
            Control::RedKeepsPassing => Finding::NoResult(Role::Red, Outcome::Flaky),
        })
    }

    fn new_names(&self) -> Vec<String> {
        let plan = self.inquiry.plan;
        let Some(red) = self.table.red.telling_run().map(|seen| &seen.run) else { return Vec::new() };
        let of_entry = |entry: &Entry| match entry.test() {
            Some(test) => Vec::from_iter(absence::new_name(plan, red, test).map(str::to_owned)),
            None => absence::new_names(plan, red),
        };
        Vec::from_iter(self.table.meaning(Meaning::NewCode).flat_map(of_entry).collect::<BTreeSet<_>>())
    }
}

impl Inquiry<'_> {
    /// What is left after omissions may fail in any way. The cause is what kept the whole from loading.
    pub fn before_omissions(&self, finding: Finding, attempt: Attempt) -> Finding {
        let whole =
            self.side(Role::Red, attempt.omitting_nothing()).first().filter(|_| attempt.omissions > 0);
        match whole.map(|seen| absence::new_names(self.plan, &seen.run)) {
            None => finding,
            Some(names) if names.is_empty() => Finding::NoResult(Role::Red, Outcome::DidNotLoad),
            Some(names) => Finding::NewName(names),
        }
    }

    /// Puts what the scratch copy lacked in the place of a `finding` that this could explain.
    pub fn with_its_likely_cause(&self, finding: Option<Finding>, attempt: Attempt) -> Option<Finding> {
        match &finding {
            Some(found) if self.may_be_for_want_of_files(found, attempt) => Some(Finding::WorktreeIncomplete),
            _ if self.may_be_for_want_of_packages(finding.as_ref(), attempt) => {
                Some(Finding::DependenciesDiffer)
            }
            _ => finding,
        }
    }

    /// Green may fail for want of ignored files that were not copied.
    fn may_be_for_want_of_files(&self, finding: &Finding, attempt: Attempt) -> bool {
        let (withheld, green) = (&self.plan.withheld, self.side(Role::Green, attempt));
        let lacks_them = match finding {
            Finding::FailsOnBoth(_) | Finding::GreenFailed(_) => {
                green.outcome() == Some(Outcome::Failed)
                    && (green.failures().is_empty() || green.may_lack_files())
            }
            Finding::NoResult(Role::Green, Outcome::DidNotLoad) => {
                green.runs.iter().any(|seen| absence::missed_among(withheld, &seen.run).is_some())
            }
            _ => false,
        };
        lacks_them && !withheld.is_empty() && !attempt.builds
    }

    /// Where a side runs with packages that are not its own, they and not the change could explain the result.
    fn may_be_for_want_of_packages(&self, finding: Option<&Finding>, attempt: Attempt) -> bool {
        let packages = &self.plan.packages;
        let has_other_packages = !packages.differing.is_empty() && !attempt.installs;
        match finding {
            None => has_other_packages && !packages.checkout_suffices,
            // A wide run goes on past a package that lacks a download, and so never gets to the tests in it.
            Some(Finding::NewTestsNotRun(_)) => self.side(Role::Green, attempt).lacks_a_download(),
            Some(
                Finding::NoResult(_, Outcome::DidNotLoad)
                | Finding::RedPassed
                | Finding::GreenFailed(_)
                | Finding::FailsOnBoth(_),
            ) => has_other_packages,
            Some(_) => false,
        }
    }
}
