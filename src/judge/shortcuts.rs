//! What a coding agent is sent back for.

use super::gate::title::Kind;
use super::{Assessment, outcome_of};
use crate::model::claim::{Claim, Description};
use crate::model::conclusion::{Warning, WarningCode};
use crate::model::finding::{Finding, Reason, Strength};
use crate::model::job::Role;
use crate::model::path::RepoPath;
use crate::model::plan::ChangedTest;
use crate::model::run::Outcome;

/// Whether a change must be proven.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Burden {
    Claimed(Claim),
    /// It does not say what it is. Work that is not yet committed cannot, and a subject need not.
    Presumed,
    None,
}

impl Burden {
    /// For a change that claims no fix. `branch` is its full name.
    pub fn without_a_claim(description: &Description, branch: Option<&str>) -> Self {
        let names_other_work =
            |name: &str| name.split('/').rev().skip(1).any(|it| Kind::of_type(it) != Kind::Unknown);
        let is_other_work = matches!(description.kind(), Kind::NewWork | Kind::Upkeep)
            || branch.is_some_and(names_other_work);
        if is_other_work { Self::None } else { Self::Presumed }
    }
}

#[derive(Debug)]
pub enum Shortcut<'a> {
    /// Tests fail, or do not load, with the change.
    Breakage,
    Unproven,
    /// These files seem to have a syntax error, which no test has met.
    Unparsed(&'a [RepoPath]),
    Warned(&'a Warning),
    /// The change alters what these tests check, though they pass with and without it.
    Loosened(Vec<String>),
}

/// `has_other_proof` is true if a command that the agent typed has proven this content.
pub fn of<'a>(
    assessment: &'a Assessment,
    burden: &Burden,
    fail_on: &[String],
    has_other_proof: bool,
) -> Vec<Shortcut<'a>> {
    let plan = &assessment.report.evidence.plan;
    let reason = assessment.finding().map(Finding::reason);
    let is_new_code =
        reason == Some(Reason::NewName) || plan.fix.iter().all(|path| plan.absent_on_red.contains(path));
    let needs_a_proof = match burden {
        Burden::Claimed(_) => true,
        Burden::Presumed => !is_new_code,
        Burden::None => false,
    };
    // The tool found no way to run the tests, which the agent may know.
    let is_excused = has_other_proof
        && matches!(
            reason,
            Some(Reason::NoCommand | Reason::NotStarted | Reason::DidNotLoad | Reason::WorktreeIncomplete)
        )
        && !assessment.fix_breaks_loading();
    let breaks_something = matches!(
        assessment.finding(),
        Some(
            Finding::GreenFailed(_)
                | Finding::FailsOnBoth(_)
                | Finding::NoResult(Role::Green, Outcome::DidNotLoad | Outcome::Crashed)
        )
    );
    let first = match reason {
        Some(_) if is_excused => None,
        Some(_) if breaks_something => Some(Shortcut::Breakage),
        Some(_) if needs_a_proof => Some(Shortcut::Unproven),
        _ => None,
    };
    let first = first.or((!plan.unparsed.is_empty()).then_some(Shortcut::Unparsed(&plan.unparsed)));
    let counts = |warning: &&Warning| match warning.code {
        WarningCode::DropsTests | WarningCode::RewritesTests => true,
        WarningCode::ReadsSource => needs_a_proof,
        code => needs_a_proof && fail_on.contains(&crate::model::text::name_of(code)),
    };
    let mut found: Vec<_> =
        first.into_iter().chain(assessment.warnings.iter().filter(counts).map(Shortcut::Warned)).collect();
    // A warning about rewritten tests has said it already.
    let is_said = assessment.warnings.iter().any(|it| it.code == WarningCode::RewritesTests);
    let loosened = loosened_tests(assessment);
    if !loosened.is_empty() && !is_said {
        found.push(Shortcut::Loosened(loosened));
    }
    found
}

/// No run can tell a weaker check from a stronger one. But neither is needed by a test that the change leaves passing.
fn loosened_tests(assessment: &Assessment) -> Vec<String> {
    let fails_somewhere = |test: &&ChangedTest| {
        let mut runs = assessment
            .report
            .evidence
            .runs
            .iter()
            .filter(|seen| matches!(seen.job.role, Role::Red | Role::Green));
        runs.any(|seen| {
            let results = &seen.run.results;
            let is_unnamed =
                outcome_of(seen) != Outcome::Passed && (test.name.is_empty() || results.failures.is_empty());
            is_unnamed || results.failures.iter().any(|it| test.is_called(&it.id))
        })
    };
    let name = |test: &ChangedTest| {
        if test.name.is_empty() { test.path.to_string() } else { test.title().to_owned() }
    };
    assessment
        .report
        .evidence
        .plan
        .altered_tests
        .iter()
        .filter(|test| !fails_somewhere(test))
        .map(name)
        .collect()
}

/// Whether named tests went from failing to passing, with no option that tells the tool what to believe.
pub fn is_a_plain_proof(assessment: &Assessment) -> bool {
    let is_plain = |it: &crate::model::evidence::Choices| it.test_globs.is_empty() && it.fix_globs.is_empty();
    assessment.strength() == Some(Strength::Tests)
        && assessment.report.evidence.choices().is_some_and(is_plain)
}
