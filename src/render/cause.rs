//! The words of a run that an answer quotes.

use crate::judge::outcome_of;
use crate::model::job::Observation;
use crate::model::run::Outcome;
use crate::runner::cause::{in_message, in_output};

pub fn of_run(seen: &Observation) -> Option<String> {
    let outcome = outcome_of(seen);
    let has_an_error =
        !matches!(outcome, Outcome::Passed | Outcome::TimedOut | Outcome::NoTests | Outcome::AllSkipped);
    let message = seen.run.results.failures.iter().find_map(|test| test.failure.as_ref()?.message.as_deref());
    let in_the_excerpt =
        || in_output(seen.run.excerpt.as_deref().filter(|_| has_an_error)?, outcome == Outcome::Crashed);
    // One package's tests may fail while another lacks a download, and it is the download that stops the proof.
    message.filter(|_| !seen.run.missing.download).and_then(in_message).or_else(in_the_excerpt)
}
