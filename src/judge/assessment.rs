//! A stored conclusion, seen beside the content as it is now. Every output and exit code comes from this.

use super::freshness;
use super::side::Side;
use crate::exit::Exit;
use crate::model::claim::Upkeep;
use crate::model::conclusion::{Conclusion, SideRuns, TestResult, Warning, WarningCode};
use crate::model::content::Changes;
use crate::model::evidence::Report;
use crate::model::finding::{Finding, Reason, Strength, Verdict};
use crate::model::job::{Attempt, Role};
use crate::model::results::Test;
use crate::model::run::Outcome;

/// The content as it is now, against the anchors of green and of the review.
/// `None` where that anchor is gone, or there is nothing to compare.
#[derive(Debug, Default)]
pub struct Now {
    pub green: Option<Changes>,
    pub review: Option<Changes>,
}

/// The conclusion, with the runs and tests that it points to.
#[derive(Debug, Default)]
pub struct Found<'a> {
    /// The first is the verdict. With none, the claim is proven.
    pub findings: Vec<Finding>,
    pub attempt: Attempt,
    pub red: Side<'a>,
    pub green: Side<'a>,
    pub merge_base: Side<'a>,
    /// The tests that failed on red and passed on green.
    pub flipped: Vec<&'a Test>,
}

#[derive(Debug)]
pub struct Assessment<'a> {
    pub report: &'a Report,
    pub conclusion: &'a Conclusion,
    pub found: Found<'a>,
    pub warnings: Vec<Warning>,
    pub review_is_stale: bool,
}

/// `damage` says why the stored report could not be read, in which case `report` is empty.
pub fn assess<'a>(report: &'a Report, damage: Option<&str>, now: &Now) -> Assessment<'a> {
    let (evidence, conclusion) = (&report.evidence, &report.evidence.conclusion);
    let side =
        |side: &SideRuns| Side { runs: side.runs.iter().filter_map(|at| evidence.runs.get(*at)).collect() };
    let failures =
        evidence.runs.get(conclusion.evidence.run).map_or(&[][..], |seen| &seen.run.results.failures);
    let flipped = conclusion.evidence.failures.iter().filter_map(|at| failures.get(*at as usize));
    let mut found = Found {
        findings: conclusion.findings.clone(),
        attempt: conclusion.attempt,
        red: side(&conclusion.red),
        green: side(&conclusion.green),
        merge_base: side(&conclusion.merge_base),
        flipped: flipped.chain(&conclusion.evidence.others).collect(),
    };
    // A proof needs both sides, whatever a damaged or empty report says.
    if found.findings.is_empty() && (found.red.runs.is_empty() || found.green.runs.is_empty()) {
        found.findings.push(Finding::NoRed);
    }
    found.findings.extend(freshness::of(evidence, now.green.as_ref()));
    found.findings.extend(damage.map(|cause| Finding::UnreadableReport(cause.to_owned())));
    found.findings.sort_by_key(Finding::reason);
    let is_for_a_proof_only = |warning: &&Warning| {
        !matches!(warning.code, WarningCode::LeftOut | WarningCode::DropsTests | WarningCode::RewritesTests)
    };
    let warnings = conclusion
        .warnings
        .iter()
        .filter(|it| found.findings.is_empty() || !is_for_a_proof_only(it))
        .cloned();
    let stacked = evidence
        .remarks
        .stacked_on
        .clone()
        .map(|branch| Warning { code: WarningCode::Stacked, about: vec![branch] });
    let warnings = stacked.into_iter().chain(warnings).collect();
    let review_is_stale =
        report.review.as_ref().is_some_and(|review| now.review.as_ref() != Some(&review.content.changes));
    Assessment { report, conclusion, found, warnings, review_is_stale }
}

/// The names of all verdicts, reasons and warnings, and the gate's own reason.
pub fn public_names() -> Vec<String> {
    let schemas =
        [schemars::schema_for!(Verdict), schemars::schema_for!(Reason), schemars::schema_for!(WarningCode)];
    let names = schemas.iter().filter_map(|schema| schema.get("enum")?.as_array()).flatten();
    names.filter_map(serde_json::Value::as_str).chain([Upkeep::NAME]).map(str::to_owned).collect()
}

impl<'a> Assessment<'a> {
    pub fn finding(&self) -> Option<&Finding> {
        self.found.findings.first()
    }

    /// What the runner gave as its reason, where a skipped test is why there is no proof.
    pub fn skip_reason(&self) -> Option<&'a str> {
        let all_are_skipped = match self.finding()?.reason() {
            Reason::AllSkipped => true,
            Reason::TestNotRun => false,
            _ => return None,
        };
        let rows =
            self.conclusion.rows.iter().filter(|row| [row.red, row.green].contains(&TestResult::Skipped));
        let is_in_the_table = |name: &str| rows.clone().any(|row| row.test.id.ends_with(name));
        let reasons =
            || self.found.green.results().chain(self.found.red.results()).flat_map(|it| &it.skip_reasons);
        let found = reasons()
            .find(|(name, _)| is_in_the_table(name))
            .or(reasons().next().filter(|_| all_are_skipped));
        found.map(|(_, reason)| &**reason)
    }

    pub fn verdict(&self) -> Verdict {
        self.finding().map_or(Verdict::Proven, |finding| finding.reason().verdict())
    }

    pub fn strength(&self) -> Option<Strength> {
        self.finding().is_none().then_some(match self.report.evidence.plan.expect {
            Some(_) => Strength::Declared,
            None if self.found.flipped.iter().all(|test| test.is_a_whole_step()) => Strength::ExitCode,
            None => Strength::Tests,
        })
    }

    /// Red's and green's, as they count. `None` for a side that was not run.
    pub fn outcomes(&self) -> [Option<Outcome>; 2] {
        [self.conclusion.red.outcome, self.conclusion.green.outcome]
    }

    /// Empty unless the claim is proven.
    pub fn fail_to_pass(&self) -> &[&'a Test] {
        if self.finding().is_none() { &self.found.flipped } else { &[] }
    }

    /// The tests that the change breaks.
    pub fn pass_to_fail(&self) -> &'a [Test] {
        let is_recorded = self.report.evidence.is_recorded();
        let broken = self.conclusion.findings.iter().find_map(|finding| match finding {
            Finding::GreenFailed(tests) if !is_recorded => Some(&tests[..]),
            _ => None,
        });
        broken.unwrap_or_default()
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
