//! Picks the next run, and draws the verdict from all runs. Every output and exit code comes from [`assess`].

mod absence;
mod blame;
mod compare;
mod extras;
mod finding;
mod freshness;
pub mod gate;
mod generated;
pub mod hints;
mod inquiry;
mod outcome;
pub mod repeats;
pub mod search;
mod side;
#[cfg(test)]
mod tests;
pub mod transitions;
pub mod verdict;
mod warnings;

pub use self::absence::{SET_UP, new_names};
pub use self::finding::{Finding, Reason, Strength, Verdict};
use self::gate::Gate;
use self::inquiry::Inquiry;
pub use self::outcome::outcome;
pub use self::side::{Side, outcome_of};
pub use self::warnings::{ROW_LIMIT, TestResult, TestRow, Warning, WarningCode};
use crate::exit::Exit;
use crate::model::content::Changes;
use crate::model::evidence::{Carried, GateRecord, Hunk, OldTests, Report};
use crate::model::job::{Attempt, JobId, Observation, Role};
use crate::model::plan::Plan;
use crate::model::results::{Test, Trouble};
use crate::model::run::{Ending, Outcome};
use crate::model::spec::Expect;
use crate::model::text::name_of;

/// The content as it is now, against the anchors of green and of the review.
/// `None` where that anchor is gone, or there is nothing to compare.
#[derive(Debug, Default)]
pub struct Now {
    pub green: Option<Changes>,
    pub review: Option<Changes>,
}

/// What the runs show, however old they are.
#[derive(Debug, Clone, Default)]
pub struct Conclusion<'a> {
    /// The first is the verdict. With none, the claim is proven.
    pub findings: Vec<Finding<'a>>,
    /// The attempt that decides.
    pub attempt: Attempt,
    pub red: Side<'a>,
    pub green: Side<'a>,
    pub merge_base: Side<'a>,
    /// The tests that failed on red and passed on green, sorted.
    pub flipped: Vec<&'a Test>,
    /// Tests that were failing before the change, sorted.
    pub left_out: Vec<&'a Test>,
}

impl<'a> Conclusion<'a> {
    pub fn finding(&self) -> Option<&Finding<'a>> {
        self.findings.first()
    }

    fn against(mut self, finding: Finding<'a>) -> Self {
        self.findings.push(finding);
        self
    }
}

#[derive(Debug)]
pub struct Assessment<'a> {
    pub report: &'a Report,
    pub found: Conclusion<'a>,
    pub tests: Vec<TestRow<'a>>,
    pub warnings: Vec<Warning>,
    pub old_tests: Option<OldTests>,
    pub hunks: Option<Vec<Hunk>>,
    pub review_is_stale: bool,
}

/// The job to run now. `None` once no other could change what is said.
pub fn next(plan: &Plan, seen: &[Observation]) -> Option<JobId> {
    if seen.iter().any(|seen| seen.run.ending == Ending::Interrupted) {
        return None;
    }
    let inquiry = Inquiry { plan, seen, is_open: true };
    inquiry.conclude().and_then(|found| inquiry.old_tests(&found).and(inquiry.hunks(&found))).err()
}

/// `damage` says why the stored report could not be read, in which case `report` is empty.
pub fn assess<'a>(report: &'a Report, damage: Option<&str>, now: &Now) -> Assessment<'a> {
    let evidence = &report.evidence;
    let (plan, seen) = (&evidence.plan, &evidence.runs[..]);
    let inquiry = Inquiry { plan, seen, is_open: false };
    let mut found = match evidence.subject() {
        Some(_) => inquiry.conclude().unwrap_or_else(|_| unreachable!("a closed inquiry asks for no job")),
        None => Conclusion::default().against(Finding::NoRed),
    };
    let (mut old_tests, mut hunks) =
        (inquiry.old_tests(&found).ok().flatten(), inquiry.hunks(&found).ok().flatten());
    // The controls that were still to come might have spoken against what the other runs show.
    let is_an_extra = |role| matches!(role, Role::OldTests | Role::WithoutHunk(_));
    let stopped = seen
        .iter()
        .take_while(|it| !is_an_extra(it.job.role))
        .find(|it| it.run.ending == Ending::Interrupted);
    found.findings.extend(stopped.map(|it| Finding::NoResult(it.job.role, Outcome::Interrupted)));
    if let Some(carried) = &evidence.carried {
        carry_over(carried, plan, &mut found.findings);
        (old_tests, hunks) = (carried.old_tests.clone(), carried.hunks.clone());
    }
    found.findings.extend(freshness::of(evidence, now.green.as_ref()));
    found.findings.extend(damage.map(|cause| Finding::UnreadableReport(cause.to_owned())));
    found.findings.sort_by_key(Finding::reason);
    let tests = warnings::rows(inquiry, &found);
    let warnings = warnings::gather(evidence, &found, &tests);
    let review_is_stale =
        report.review.as_ref().is_some_and(|review| now.review.as_ref() != Some(&review.content.changes));
    Assessment { report, found, tests, warnings, old_tests, hunks, review_is_stale }
}

/// The names of all verdicts, reasons and warnings.
pub fn public_names() -> Vec<String> {
    let schemas =
        [schemars::schema_for!(Verdict), schemars::schema_for!(Reason), schemars::schema_for!(WarningCode)];
    let names = schemas.iter().filter_map(|schema| schema.get("enum")?.as_array()).flatten();
    names.filter_map(|name| Some(name.as_str()?.to_owned())).collect()
}

/// Format 1 kept the answers of its controls, and not their runs.
fn carry_over<'a>(carried: &Carried, plan: &'a Plan, findings: &mut Vec<Finding<'a>>) {
    if let Some(unchecked) = findings.iter_mut().find(|it| matches!(it, Finding::FixNotLoaded(_))) {
        *unchecked = Finding::RedPassed;
    }
    findings.extend(carried.dissent.iter().map(|(role, _)| Finding::NoResult(*role, Outcome::Flaky)));
    findings.extend(
        (carried.fix_loaded == Some(false)).then(|| Finding::FixNotLoaded(plan.fix.iter().collect())),
    );
    findings.extend((carried.new_tests_ran == Some(false)).then_some(Finding::NewTestsNotRun));
    findings.extend(carried.passes_elsewhere.then_some(Finding::WorktreeIncomplete));
}

/// Whether a run that is no ordinary failure is the one that was declared to be the bug.
fn is_as_declared(expect: Expect, seen: &Observation) -> bool {
    let (wanted, trouble) = match expect {
        Expect::BuildError => (Outcome::DidNotLoad, Trouble::DidNotLoad),
        Expect::Crash => (Outcome::Crashed, Trouble::Crashed),
        Expect::Timeout => (Outcome::TimedOut, Trouble::TimedOut),
        Expect::NewName | Expect::Intermittent => return false,
    };
    outcome_of(seen) == wanted
        || outcome_of(seen) == Outcome::Failed && seen.run.results.trouble == Some(trouble)
}

impl<'a> Assessment<'a> {
    pub fn finding(&self) -> Option<&Finding<'a>> {
        self.found.finding()
    }

    pub fn verdict(&self) -> Verdict {
        self.finding().map_or(Verdict::Proven, |finding| finding.reason().verdict())
    }

    pub fn strength(&self) -> Option<Strength> {
        self.finding().is_none().then_some(match self.report.evidence.plan.expect {
            Some(_) => Strength::Declared,
            None if self.found.flipped.is_empty() => Strength::ExitCode,
            None => Strength::Tests,
        })
    }

    /// Red's and green's, as they count. `None` for a side that was not run.
    pub fn outcomes(&self) -> [Option<Outcome>; 2] {
        let (found, evidence) = (&self.found, &self.report.evidence);
        [(Role::Red, &found.red), (Role::Green, &found.green)].map(|(role, side)| {
            let dissented =
                evidence.carried.iter().flat_map(|it| &it.dissent).any(|(other, _)| *other == role);
            let only_old_tests_fail =
                !found.left_out.is_empty() && side.failures().len() == found.left_out.len();
            side.outcome().map(|outcome| match outcome {
                _ if dissented => Outcome::Flaky,
                Outcome::Failed if only_old_tests_fail => Outcome::Passed,
                Outcome::Flaky if role == Role::Red && evidence.plan.expect == Some(Expect::Intermittent) => {
                    Outcome::Failed
                }
                other => other,
            })
        })
    }

    /// Empty unless the claim is proven.
    pub fn fail_to_pass(&self) -> &[&'a Test] {
        if self.finding().is_none() { &self.found.flipped } else { &[] }
    }

    /// The verdict, reason and warnings that the gate holds a change up for.
    pub fn gate_objections(&self) -> Vec<String> {
        let Some(GateRecord::Applies { fail_on, .. }) = &self.report.gate else { return Vec::new() };
        let reason = self.finding().map(|finding| name_of(finding.reason()));
        let warnings = self.warnings.iter().map(|warning| name_of(warning.code));
        let said = [name_of(self.verdict())].into_iter().chain(reason).chain(warnings);
        // Evidence that is stale, damaged or cut short is no answer, whatever the policy lists.
        let is_no_answer = |name: &str| ["stale", "incompatible", "missing", "interrupted"].contains(&name);
        said.filter(|name| fail_on.contains(name) || is_no_answer(name)).collect()
    }

    pub fn gate(&self) -> Option<Gate> {
        self.report.gate.as_ref().map(|record| match record {
            GateRecord::NoClaim | GateRecord::NoCode => Gate::NotApplicable,
            GateRecord::Waived(_) => Gate::Waived,
            GateRecord::Applies { .. }
                if self.gate_objections().is_empty() && self.exit_after_running() != Exit::CouldNotRun =>
            {
                Gate::Passed
            }
            GateRecord::Applies { .. } => Gate::Failed,
        })
    }

    /// For commands that run nothing.
    pub fn exit(&self) -> Exit {
        if self.finding().is_none() { Exit::Done } else { Exit::NotProven }
    }

    /// For commands that ran both sides.
    pub fn exit_after_running(&self) -> Exit {
        let runs = self.found.findings.iter().map(Finding::exit).filter(|exit| *exit != Exit::NotProven);
        runs.max_by_key(|exit| exit.code()).unwrap_or(self.exit())
    }

    /// Whether one step went as expected, whatever the other did.
    pub fn exit_of_step(&self, role: Role) -> Exit {
        let differs = self.found.findings.contains(&Finding::CommandDiffers);
        let counts = |finding: &&Finding| {
            finding.side() == Some(role) && !(differs && finding.reason() == Reason::TestNotRun)
        };
        self.found.findings.iter().find(counts).map_or(Exit::Done, Finding::exit)
    }
}
