//! Opens reports of formats 1 and 2. They hold runs but no conclusion, so their deciding runs are judged here, once.
//!
//! No other code knows of these formats. Today's table may prove what they did not, and never does so here.

mod format_1;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::judge::{Side, conclude_from, outcome_of};
use crate::model::conclusion::Conclusion;
use crate::model::evidence::{Evidence, FORMAT_VERSION, Hunk, OldTests, Report};
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Observation, Role, Unsure};
use crate::model::plan::Scope;
use crate::model::run::{Ending, Outcome};
use crate::model::spec::Expect;

/// What format 1 knew about runs that it did not keep. Format 2 carried it along.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Carried {
    /// For each side whose last run disagreed with the others, how that one ended.
    dissent: Vec<(Role, Outcome)>,
    fix_loaded: Option<bool>,
    new_tests_ran: Option<bool>,
    passes_elsewhere: bool,
    old_tests: Option<OldTests>,
    hunks: Option<Vec<Hunk>>,
}

/// `None` if `version` is no earlier format.
pub fn open(version: u32, stored: Value) -> Option<serde_json::Result<Report>> {
    let opened = match version {
        1 => format_1::open(stored).map(|(report, carried)| (report, Some(carried))),
        2 => open_format_2(stored),
        _ => return None,
    };
    Some(opened.map(|(mut report, carried)| {
        report.evidence.conclusion = conclude(&mut report.evidence, carried);
        Report { version: FORMAT_VERSION, ..report }
    }))
}

fn each<'v>(value: &'v mut Value, pointer: &str) -> impl Iterator<Item = &'v mut Value> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn rename(value: &mut Value, pointer: &str, (old, new): (&str, &str)) {
    if let Some(object) = value.pointer_mut(pointer).and_then(Value::as_object_mut) {
        let moved = object.remove(old);
        object.extend(moved.map(|it| (new.to_owned(), it)));
    }
}

fn open_format_2(mut stored: Value) -> serde_json::Result<(Report, Option<Carried>)> {
    for role in each(&mut stored, "/evidence/runs").filter_map(|run| run.pointer_mut("/job/role")) {
        match role.as_str() {
            Some("other-red") => *role = json!(Role::RedTheOtherWay(Unsure::Files)),
            Some("broken-tests") => *role = json!(Role::BrokenTests(0)),
            _ => {}
        }
    }
    for scope in each(&mut stored, "/evidence/plan/commands").filter_map(|it| it.get_mut("scope")) {
        match scope.as_str() {
            Some("neighbours") => *scope = json!(Scope::Suite),
            Some("one-file") => *scope = json!(Scope::OneTest),
            _ => {}
        }
    }
    rename(&mut stored, "/evidence/plan", ("doubtful", "uncertain"));
    rename(&mut stored, "/evidence/plan/packages", ("areBesideThePoint", "checkoutSuffices"));
    let carried =
        stored.pointer_mut("/evidence/carried").map(|it| serde_json::from_value(it.take())).transpose()?;
    Ok((serde_json::from_value(stored)?, carried.flatten()))
}

/// Only the attempt that decided was repeated. With no repeats it is the last, unless that was a file tried in vain.
fn deciding_attempt(evidence: &Evidence) -> Attempt {
    let is_a_side = |seen: &&Observation| matches!(seen.job.role, Role::Red | Role::Green);
    let rank = |red: &&Observation| {
        let attempt = red.job.attempt;
        let runs = evidence.runs.iter().filter(is_a_side).filter(|seen| seen.job.attempt == attempt).count();
        let is_a_fallback =
            attempt.command != evidence.plan.first.command && outcome_of(red) != Outcome::Failed;
        (runs, !is_a_fallback)
    };
    evidence.runs_of(Role::Red).max_by_key(rank).map_or(evidence.plan.first, |seen| seen.job.attempt)
}

fn conclude(evidence: &mut Evidence, carried: Option<Carried>) -> Conclusion {
    if evidence.subject().is_none() {
        return Conclusion::default();
    }
    evidence.plan.test_groups = vec![evidence.plan.test_files.clone()];
    evidence.plan.edits_old_tests = !evidence.plan.edited_test_files.is_empty();

    let mut conclusion = conclude_from(&evidence.plan, &evidence.runs, deciding_attempt(evidence));
    if conclusion.findings.is_empty() {
        conclusion.findings.extend(finding_under_the_old_rules(evidence, &conclusion));
    }
    let is_an_extra = |seen: &&Observation| matches!(seen.job.role, Role::OldTests | Role::WithoutHunk(_));
    let stopped = evidence
        .runs
        .iter()
        .take_while(|seen| !is_an_extra(seen))
        .find(|seen| seen.run.ending == Ending::Interrupted);
    conclusion.findings.extend(stopped.map(|seen| Finding::NoResult(seen.job.role, Outcome::Interrupted)));
    if let Some(carried) = carried {
        carry_over(carried, evidence, &mut conclusion);
    }
    conclusion.findings.sort_by_key(Finding::reason);
    conclusion
}

/// What kept these runs from being a proof under the rules by which they were made.
fn finding_under_the_old_rules(evidence: &Evidence, conclusion: &Conclusion) -> Option<Finding> {
    let side = |job| Side { runs: evidence.runs.iter().filter(|seen| seen.job == job).collect() };
    let may_vary = |role| role != Role::Green && evidence.plan.expect == Some(Expect::Intermittent);
    let is_flaky =
        |seen: &&Observation| !may_vary(seen.job.role) && side(seen.job).outcome() == Some(Outcome::Flaky);
    let flaky =
        evidence.runs.iter().find(is_flaky).map(|seen| Finding::NoResult(seen.job.role, Outcome::Flaky));
    let rewrote = evidence.runs_of(Role::Red).any(|seen| !seen.run.rewrote.is_empty());

    let other_red = Side { runs: evidence.runs_of(Role::RedTheOtherWay(Unsure::Files)).collect() };
    let flipped = || conclusion.rows.iter().filter(|row| row.flips());
    let fails_there = flipped().any(|row| other_red.results().any(|it| it.has_failure(&row.test.id)));
    let passes_the_other_way =
        other_red.outcome() == Some(Outcome::Passed) || !other_red.failures().is_empty() && !fails_there;

    let failing_on_green =
        evidence.runs_of(Role::Green).filter(|seen| seen.job.attempt == conclusion.attempt);
    let mut failing_on_green = failing_on_green.flat_map(|seen| &seen.run.results.failures);
    let is_old = |test: &&crate::model::results::Test| {
        evidence.plan.own(&test.id).is_none()
            && evidence.runs_of(Role::Base).any(|it| it.run.results.has_failure(&test.id))
    };
    let own_failure =
        failing_on_green.find(|test| !is_old(test)).map(|test| Finding::FailsOnBoth(vec![test.clone()]));
    let has_trouble = evidence
        .runs_of(Role::Green)
        .any(|seen| seen.job.attempt == conclusion.attempt && outcome_of(seen) == Outcome::DidNotLoad);
    let by_a_parent = Some(&conclusion.evidence.others).filter(|it| !it.is_empty() && !may_vary(Role::Red));
    flaky
        .or(rewrote.then_some(Finding::TreeChanged(Role::Red)))
        .or(passes_the_other_way.then(|| Finding::UnclearSplit(evidence.plan.uncertain.clone())))
        .or(own_failure)
        .or(has_trouble.then_some(Finding::NoResult(Role::Green, Outcome::DidNotLoad)))
        .or(by_a_parent.map(|tests| Finding::TestNotRun(tests.clone())))
}

/// Format 1 kept the answers of its controls, and not their runs.
fn carry_over(carried: Carried, evidence: &Evidence, conclusion: &mut Conclusion) {
    let findings = &mut conclusion.findings;
    if let Some(unchecked) = findings.iter_mut().find(|it| matches!(it, Finding::FixNotLoaded(_))) {
        *unchecked = Finding::RedPassed;
    }
    findings.extend(
        (carried.fix_loaded == Some(false)).then(|| Finding::FixNotLoaded(evidence.plan.fix.clone())),
    );
    findings.extend((carried.new_tests_ran == Some(false)).then_some(Finding::NewTestsNotRun(Vec::new())));
    findings.extend(carried.passes_elsewhere.then_some(Finding::WorktreeIncomplete));
    for (role, _) in carried.dissent {
        findings.push(Finding::NoResult(role, Outcome::Flaky));
        let side = if role == Role::Green { &mut conclusion.green } else { &mut conclusion.red };
        side.outcome = Some(Outcome::Flaky);
    }
    (conclusion.old_tests, conclusion.hunks) = (carried.old_tests, carried.hunks);
}
