//! Merges repeated runs. They must agree: a repeat is never a retry.

use super::outcome;
use crate::model::run::{Ending, Outcome, Run};

/// Adds `next` to `merged`. Only what held in every run remains.
pub fn merge(merged: &mut Run, next: Run) {
    let (so_far, now) = (outcome(merged), outcome(&next));
    if now == Outcome::Interrupted {
        merged.ending = Ending::Interrupted;
        return;
    }
    let came_from_a_cache = next.results.uncounted_passes && !merged.results.uncounted_passes;
    if came_from_a_cache && so_far == now {
        return;
    }
    merged.runs += 1;
    merged.duration_ms = merged.duration_ms.max(next.duration_ms);
    merged.rewrote.extend(next.rewrote);
    merged.rewrote.sort();
    merged.rewrote.dedup();

    let fails_again = |id| next.results.find(id).is_some_and(crate::model::results::Test::failed);
    let mut failures = merged.results.failures().peekable();
    let agrees = so_far == now
        && merged.sightings == next.sightings
        && (merged.ending == Ending::Exited(0)) == (next.ending == Ending::Exited(0))
        && (now != Outcome::Passed || merged.results.total() == next.results.total())
        && (failures.peek().is_none() || failures.any(|test| fails_again(&test.id)));
    drop(failures);
    if agrees {
        merged.results.tests.retain(|test| match next.results.find(&test.id) {
            Some(again) => again.failed() == test.failed() && again.counts.skipped == test.counts.skipped,
            None => !test.failed() && !next.results.names_passes,
        });
    } else {
        merged.dissent = Some(now);
        if so_far == Outcome::Passed {
            merged.excerpt = next.excerpt;
        }
    }
}
