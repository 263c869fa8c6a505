//! Picks each run, and draws the conclusion from all of them.
//!
//! `search` finds a way to run the tests. `table` makes rows of its runs, and `verdict` decides on those.

mod absence;
mod assessment;
pub mod bisection;
mod controls;
mod decide;
mod findings;
mod freshness;
pub mod gate;
mod generated;
pub mod hints;
mod hunks;
mod inherited;
mod inquiry;
mod listing;
mod losses;
mod others;
mod outcome;
mod progress;
mod recorded;
pub mod repeats;
mod search;
pub mod shortcuts;
mod side;
mod status;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod validity;
pub mod verdict;

pub use self::absence::{SET_UP, new_names};
pub use self::assessment::{Assessment, Found, Now, assess, public_names};
use self::decide::Decision;
pub use self::inquiry::Need;
use self::inquiry::{Asking, Inquiry};
pub use self::outcome::outcome;
pub use self::side::{Side, outcome_of};
use self::verdict::Meaning;
use crate::model::conclusion::Conclusion;
use crate::model::finding::Finding;
use crate::model::job::{Attempt, JobId, Observation, Role};
use crate::model::plan::{Plan, Reach};
use crate::model::results::Test;
use crate::model::run::{Ending, Outcome};

/// No output has a table with more rows than this.
pub const ROW_LIMIT: usize = 1000;

/// The conclusion, or the run that must be made first.
pub fn conclude(plan: &Plan, seen: &[Observation]) -> Result<Conclusion, Need> {
    let stopped = seen.iter().find(|seen| seen.run.ending == Ending::Interrupted);
    let inquiry = Inquiry::new(plan, seen, stopped.is_none());
    let decision = match obstacle(plan) {
        Some(obstacle) => guard_other_tests(inquiry, obstacle)?,
        None => inquiry.decide(search::best_attempt(inquiry)?)?,
    };
    let hunks = inquiry.hunks(&decision)?;
    let mut conclusion = Conclusion { hunks, ..summary::summarise(inquiry, &decision) };
    // The runs that were still to come might have spoken against what the others show. Hunks only advise.
    if let Some(seen) = stopped.filter(|seen| !matches!(seen.job.role, Role::WithoutHunk(_))) {
        conclusion.findings.insert(0, Finding::NoResult(seen.job.role, Outcome::Interrupted));
    }
    Ok(conclusion)
}

/// For runs that are all there will be: those of `red` and `green`, or of a report that has no conclusion.
pub fn conclude_from(plan: &Plan, seen: &[Observation], attempt: Attempt) -> Conclusion {
    let inquiry = Inquiry::new(plan, seen, false);
    let decision = match obstacle(plan) {
        _ if plan.is_recorded => recorded::decide(inquiry),
        Some(obstacle) => Ok(Decision { findings: vec![obstacle], ..Decision::default() }),
        None => inquiry.decide(attempt),
    };
    let decision = decision.unwrap_or_else(|_| unreachable!("an inquiry that cannot run asks for nothing"));
    Conclusion { hunks: inquiry.hunks(&decision).ok().flatten(), ..summary::summarise(inquiry, &decision) }
}

/// The tests that a command of `Scope::Listed` is to run.
pub fn listed_tests<'a>(plan: &'a Plan, seen: &'a [Observation], job: JobId) -> Vec<&'a Test> {
    let inquiry = Inquiry::new(plan, seen, false);
    let listed = if job.role == Role::Base {
        inquiry.listed_on_base(job.attempt)
    } else {
        inquiry.listed_tests(job.attempt)
    };
    listed.unwrap_or_default()
}

/// What is plain before anything runs.
fn obstacle(plan: &Plan) -> Option<Finding> {
    let has_no_test = plan.test_files.is_empty() && plan.is_inferred;
    if plan.fix.is_empty() {
        Some(Finding::NoFix)
    } else if has_no_test && (plan.reach != Reach::Suite || plan.commands.is_empty()) {
        Some(Finding::NoTest)
    } else {
        plan.commands.is_empty().then_some(Finding::NoCommand)
    }
}

/// There is nothing to prove, but the change can still break or drop a test.
fn guard_other_tests(inquiry: Inquiry, obstacle: Finding) -> Asking<Decision> {
    let mut decision =
        Decision { findings: vec![obstacle], attempt: inquiry.plan.first, ..Decision::default() };
    if !inquiry.plan.guards_other_tests || inquiry.plan.commands.is_empty() {
        return Ok(decision);
    }
    inquiry.add_failures_elsewhere(&mut decision.table, None, &inquiry.checks(decision.attempt))?;
    let broken = findings::tests_meaning(&decision.table, Meaning::Broken);
    if !broken.is_empty() {
        decision.findings = vec![Finding::GreenFailed(broken)];
    } else if decision.table.meaning(Meaning::FailsOnBoth).any(|entry| entry.test().is_none()) {
        decision.findings = vec![Finding::NoResult(Role::Green, Outcome::DidNotLoad)];
    }
    inquiry.look_at_other_tests(&mut decision)?;
    Ok(decision)
}
