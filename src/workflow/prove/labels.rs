//! What the progress lines call each run.

use crate::model::job::{Attempt, JobId, Role};
use crate::model::plan::{Plan, Reach, Scope, Style};

/// Why a whole suite is about to run.
pub fn reason_for_a_wide_run(plan: &Plan, is_a_look: bool) -> &'static str {
    match plan.reach {
        Reach::Suite | Reach::SuiteForAWhile => "running the whole suite, to see that nothing else breaks",
        Reach::Files if is_a_look => "trying the whole suite, in case the bug shows only there",
        Reach::Files => "running the project's own tests, as no narrower command ran the changed ones",
    }
}

pub fn label(job: JobId, plan: &Plan, number: usize) -> String {
    let kind = plan.kind(job.attempt);
    let what = match job.role {
        Role::Green if kind.scope == Scope::Listing => "listing the tests".to_owned(),
        Role::OldTests if kind.scope == Scope::Listing => "listing the base's tests".to_owned(),
        Role::Red if kind.scope == Scope::NoTest => "checking that the test file loads".to_owned(),
        Role::Green => "with the fix".to_owned(),
        Role::Red => "without the fix".to_owned(),
        Role::GreenWithOld(_) => "with the fix and the old uncertain files".to_owned(),
        Role::RedTheOtherWay(_) => "without the fix, with the other uncertain files".to_owned(),
        Role::MergeBase => "on the merge base".to_owned(),
        Role::MergeBaseWithHelpers => "on the merge base, with the red commit's helpers".to_owned(),
        Role::Base => "on the base, with its own tests".to_owned(),
        Role::BrokenFix(group) => format!("checking that the tests load {}", plan.sources[group][0]),
        Role::BrokenTests(group) => format!("checking that {} is used", plan.test_groups[group][0]),
        Role::WithoutHunk(at) => {
            let hunk = plan.hunks.iter().flatten().nth(at);
            hunk.map(|it| format!("without the hunk at {}:{}", it.path, it.line)).unwrap_or_default()
        }
        Role::OldTests => "with the fix and the base's tests".to_owned(),
    };
    let Attempt { links_home, borrows, omissions, .. } = job.attempt;
    let remarks = [
        (links_home, ", with ignored files and your home folder"),
        (borrows && !links_home, ", with ignored files"),
        (omissions > 0, ", leaving out new names"),
        (kind.style == Style::Checked, ", with extra checks"),
    ];
    let remarks: String = remarks.into_iter().filter_map(|(holds, remark)| holds.then_some(remark)).collect();
    if number == 1 { format!("{what}{remarks}") } else { format!("{what}{remarks}, run {number}") }
}
