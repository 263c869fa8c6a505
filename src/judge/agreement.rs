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

    let (results, again) = (&mut merged.results, &next.results);
    let agrees = so_far == now
        && merged.sightings == next.sightings
        && (merged.ending == Ending::Exited(0)) == (next.ending == Ending::Exited(0))
        && (now != Outcome::Passed || results.total() == again.total())
        && (results.failures.is_empty() || results.failures.iter().any(|test| again.has_failure(&test.id)));
    if agrees {
        results.failures.retain(|test| again.has_failure(&test.id));
        results
            .others
            .retain(|(key, counts)| again.other(*key).map_or(!again.names_passes, |again| again == *counts));
    } else {
        merged.dissent = Some(now);
        if so_far == Outcome::Passed {
            merged.excerpt = next.excerpt;
        }
    }
}
