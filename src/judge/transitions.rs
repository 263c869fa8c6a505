//! Whether the tests that failed on red really ran, and passed, on green.

use crate::model::results::{Counts, Results, Test};

#[derive(Debug, Default)]
pub struct Transitions<'a> {
    pub passed: Vec<&'a Test>,
    pub not_run: Vec<&'a Test>,
    /// Names could not settle it, and green's counts do not cover red's.
    pub counts_fall_short: bool,
}

/// Whether everything that ran on red can have passed on green.
fn covers(green: Counts, red: Counts) -> bool {
    green.passed >= red.ran() && green.skipped <= red.skipped
}

/// Red may stop at its first failing summary, so later ones on green cannot make up for a lost test.
fn summaries_cover(green: &Results, red: &Results) -> bool {
    let pairs = || green.summaries.iter().zip(&red.summaries);
    green.summaries.len() >= red.summaries.len() && pairs().all(|(green, red)| covers(*green, *red))
        || green.summaries.len() == red.summaries.len() && covers(green.total(), red.total())
}

pub fn between<'a>(red: &'a Results, green: &Results) -> Transitions<'a> {
    let mut transitions = Transitions::default();
    let counts_cover = summaries_cover(green, red);
    let names_all = green.names_passes && green.runner.is_some();
    let mut named_failures = 0;
    for test in &red.failures {
        named_failures = test.counts.failed.saturating_add(named_failures);
        match green.counts_of(&test.id) {
            Some(on_green) if covers(on_green, red.counts_of(&test.id).unwrap_or(test.counts)) => {
                transitions.passed.push(test);
            }
            None if !names_all && counts_cover => transitions.passed.push(test),
            None if !names_all => transitions.counts_fall_short = true,
            Some(_) | None => transitions.not_run.push(test),
        }
    }
    transitions.counts_fall_short |= green.runner.is_none() && green.skips_mentioned > red.skips_mentioned;
    if named_failures < red.total().failed {
        let skips_more = green.total().skipped > red.total().skipped;
        transitions.counts_fall_short |=
            if transitions.passed.is_empty() { !counts_cover } else { skips_more };
    }
    transitions
}

/// Whether `test` is known to have passed in a run that may have failed as a whole.
pub fn passed_in(test: &Test, results: &Results) -> bool {
    match results.counts_of(&test.id) {
        Some(counts) => counts.failed == 0 && counts.passed > 0,
        None => !results.names_passes && results.trouble.is_none() && !results.failures.is_empty(),
    }
}
