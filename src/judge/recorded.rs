//! Judges what `red` and `green` recorded in the checkout. There are no other runs, so there are no controls to ask for.

use super::controls::Controls;
use super::decide::Decision;
use super::inquiry::{Asking, Inquiry};
use super::side::Side;
use super::table::Table;
use super::validity;
use super::verdict::{self, Answer, Control};
use crate::model::finding::Finding;
use crate::model::job::{Attempt, Role};
use crate::model::run::Outcome;
use crate::model::spec::Expect;

/// Each side has its own findings, since each is a command with its own exit code.
pub fn decide(inquiry: Inquiry) -> Asking<Decision> {
    let attempt = Attempt::default();
    let (red, green) = (inquiry.side(Role::Red, attempt), inquiry.side(Role::Green, attempt));
    let about_green = match green.outcome() {
        Some(Outcome::Failed) => Some(Finding::GreenFailed(
            green.steady_failures().into_iter().take(super::ROW_LIMIT).cloned().collect(),
        )),
        Some(Outcome::Flaky) => Some(Finding::NoResult(Role::Green, Outcome::Flaky)),
        _ => inquiry.green_has_no_result(&green),
    };
    let working_green = if about_green.is_none() { green.clone() } else { Side::default() };
    let reading = inquiry.read_red(&red, &working_green, attempt)?;
    let about_red = match (&reading, red.outcome()) {
        (Err(finding), _) => Some(finding.clone()),
        (_, Some(Outcome::Passed)) => Some(Finding::RedPassed),
        (_, Some(Outcome::Flaky)) if inquiry.plan.expect != Some(Expect::Intermittent) => {
            Some(Finding::NoResult(Role::Red, Outcome::Flaky))
        }
        _ => None,
    };
    let table: Table = inquiry.table(attempt, reading.unwrap_or(validity::RedFailure::Ordinary))?;
    let mut findings: Vec<_> = about_red.into_iter().chain(about_green).collect();
    if findings.is_empty() {
        let controls = Controls { inquiry, attempt, table: &table };
        let ask = |control| {
            if control == Control::FailsOftenEnough { controls.answer(control) } else { Ok(Answer::Confirms) }
        };
        findings.extend(controls.finding_of(verdict::verdict(&table.meanings(), ask)?)?);
    }
    findings.extend(validity::breaks_a_pattern(&red).then_some(Finding::PatternBroken));
    let rewrote = |(role, side): (Role, &Side)| {
        side.runs.iter().any(|it| !it.run.rewrote.is_empty()).then_some(Finding::TreeChanged(role))
    };
    findings.extend([(Role::Red, &red), (Role::Green, &green)].into_iter().filter_map(rewrote));
    findings.sort_by_key(Finding::reason);
    Ok(Decision { findings, table, ..Decision::default() })
}
