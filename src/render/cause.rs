//! The words of a run that an answer quotes.

use crate::judge::{Assessment, outcome_of};
use crate::model::conclusion::TestResult;
use crate::model::finding::Reason;
use crate::model::job::Observation;
use crate::model::run::Outcome;
use crate::runner::cause::{in_message, in_output};

/// What the runner gave as its reason, where a skipped test is why there is no proof.
pub fn of_a_skip<'a>(assessment: &Assessment<'a>) -> Option<&'a str> {
    let all_are_skipped = match assessment.finding()?.reason() {
        Reason::AllSkipped => true,
        Reason::TestNotRun => false,
        _ => return None,
    };
    let rows =
        assessment.conclusion.rows.iter().filter(|row| [row.red, row.green].contains(&TestResult::Skipped));
    let is_in_the_table = |name: &str| rows.clone().any(|row| row.test.id.ends_with(name));
    let reasons = || {
        assessment.found.green.results().chain(assessment.found.red.results()).flat_map(|it| &it.skip_reasons)
    };
    let found =
        reasons().find(|(name, _)| is_in_the_table(name)).or(reasons().next().filter(|_| all_are_skipped));
    found.map(|(_, reason)| &**reason)
}

pub fn of_run(seen: &Observation) -> Option<String> {
    let outcome = outcome_of(seen);
    let has_an_error =
        !matches!(outcome, Outcome::Passed | Outcome::TimedOut | Outcome::NoTests | Outcome::AllSkipped);
    let message = seen.run.results.failures.iter().find_map(|test| test.failure.as_ref()?.message.as_deref());
    let in_the_excerpt =
        || in_output(seen.run.excerpt.as_deref().filter(|_| has_an_error)?, outcome == Outcome::Crashed);
    message.and_then(in_message).or_else(in_the_excerpt)
}
