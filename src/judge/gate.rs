//! Whether a change should be held up.

mod claims;
mod doubt;
pub mod merge;
mod prose;
pub mod scope;
pub mod title;
mod upkeep;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::doubt::Doubt;
use self::scope::Depth;
use super::Assessment;
use crate::error::Result;
use crate::exit::Exit;
use crate::model::claim::{Claim, Description, Upkeep};
use crate::model::evidence::{Demand, GateRecord};
use crate::model::finding::{Finding, Verdict};
use crate::model::job::Role;
use crate::model::redact::Redactor;
use crate::model::run::Outcome;
use crate::model::settings::GatePolicy;
use crate::model::text::name_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    NotApplicable,
    Waived,
    Failed,
    Passed,
    Unchecked,
}

/// Decides, with nothing run, whether the change needs a proof. `depth` reads the change, so it is asked late.
pub fn screen(
    description: &Description,
    policy: &GatePolicy,
    redactor: &Redactor,
    depth: impl FnOnce() -> Result<Depth>,
) -> Result<GateRecord> {
    let claim = if policy.always { Some(Claim::Always) } else { description.claim(policy, redactor) };
    let Some(claim) = claim else { return Ok(GateRecord::NoClaim) };
    let depth = match depth()? {
        Depth::NoCode => return Ok(GateRecord::NoCode),
        Depth::NoBehaviour => return Ok(GateRecord::NoBehaviour),
        deeper => deeper,
    };
    if let Some(label) = description.waiver_label(policy) {
        return Ok(GateRecord::WaivedByLabel(redactor.redact(label)));
    }
    let written = description.written_waiver();
    let has_one = !matches!(written, Ok(None));
    if policy.waivers
        && let Some(reason) = written?
    {
        return Ok(GateRecord::Waived(redactor.redact(reason)));
    }
    let title = redactor.without_secrets(description.title().unwrap_or_default());
    Ok(GateRecord::Applies(Demand {
        fail_on: policy.fail_on.clone(),
        refused_waiver: has_one,
        upkeep: upkeep::sign(&claim, &title, depth),
        claim: Some(claim),
        forbids_waivers: !policy.waivers,
        waiver_label: policy.waiver_label.as_deref().map(|it| redactor.redact(it)),
        is_in_a_pull_request: description.pull_request.is_some(),
    }))
}

impl Assessment<'_> {
    /// The verdict, reason and warnings that the gate holds a change up for.
    pub fn gate_objections(&self) -> Vec<String> {
        let Some(GateRecord::Applies(demand)) = &self.report.gate else { return Vec::new() };
        let (verdict, reason) = match self.gate_doubt() {
            None => (self.verdict(), self.finding().map(|finding| name_of(finding.reason()))),
            Some(Doubt::Upkeep(_)) => (Verdict::Inconclusive, Some(Upkeep::NAME.to_owned())),
            Some(Doubt::Machine | Doubt::Names) => (Verdict::Inconclusive, None),
        };
        let warnings = self.warnings.iter().map(|warning| name_of(warning.code));
        let said = [name_of(verdict)].into_iter().chain(reason).chain(warnings);
        // Evidence that is stale, damaged or cut short is no answer, whatever the policy lists.
        let is_no_answer = |name: &str| ["stale", "incompatible", "missing", "interrupted"].contains(&name);
        said.filter(|name| demand.fail_on.contains(name) || is_no_answer(name)).collect()
    }

    /// Whether the tests load and run without the fix, and not with it.
    pub fn fix_breaks_loading(&self) -> bool {
        let green_does_not_load =
            self.found.findings.contains(&Finding::NoResult(Role::Green, Outcome::DidNotLoad));
        let red_runs = matches!(self.found.red.outcome(), Some(Outcome::Passed | Outcome::Failed));
        let changes_packages =
            self.report.review.as_ref().is_some_and(|it| !it.hints.dependencies.is_empty());
        let lacks_packages =
            changes_packages && !self.found.attempt.installs || self.found.green.lacks_a_download();
        green_does_not_load && red_runs && !lacks_packages
    }

    pub fn gate(&self) -> Option<Gate> {
        let is_held_up = || {
            !self.gate_objections().is_empty()
                || self.exit_after_running() == Exit::CouldNotRun
                || self.fix_breaks_loading()
        };
        self.report.gate.as_ref().map(|record| match record {
            GateRecord::NoClaim
            | GateRecord::NoCode
            | GateRecord::NoBehaviour
            | GateRecord::MergeQueue
            | GateRecord::NoCommonHistory => Gate::NotApplicable,
            GateRecord::Waived(_) | GateRecord::WaivedByLabel(_) => Gate::Waived,
            GateRecord::Applies(_) if is_held_up() => Gate::Failed,
            GateRecord::Applies(_) if self.verdict() == Verdict::Proven => Gate::Passed,
            GateRecord::Applies(_) => Gate::Unchecked,
        })
    }
}
