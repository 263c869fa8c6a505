//! How often a side runs, and for how long it may.

use super::side::{Side, outcome_of};
use crate::model::job::{JobId, Observation, Role};
use crate::model::plan::Plan;
use crate::model::run::Outcome;
use crate::model::spec::Expect;

const SLOW_RUN_MS: u64 = 3000;
/// What extra runs may take: the repeats before blame, or one wider run.
const SPARE_MS: u64 = 10_000;
const SHORTEST_LIMIT_MS: u64 = 30_000;
const INTERMITTENT_RUNS: u32 = 50;
/// The chance that red fails this often and green never, if the change made no difference.
const SIGNIFICANCE: f64 = 0.01;

/// Three runs, or two if one is slow.
pub fn usual(plan: &Plan, side: &Side) -> usize {
    let is_slow = side.runs.iter().any(|seen| seen.run.duration_ms >= SLOW_RUN_MS);
    let default = match plan.expect {
        Some(Expect::Intermittent) => INTERMITTENT_RUNS,
        _ if plan.is_recorded => 1,
        _ if is_slow => 2,
        _ => 3,
    };
    plan.repeat.unwrap_or(default) as usize
}

fn longest_ms(side: &Side) -> u64 {
    side.runs.iter().map(|seen| seen.run.duration_ms).max().unwrap_or(0)
}

/// As many runs as fit in the spare time, from two to `most`.
fn as_many_as_fit(side: &Side, most: usize) -> usize {
    usize::try_from(SPARE_MS / longest_ms(side).max(1)).unwrap_or(usize::MAX).clamp(2, most)
}

/// Before a test is blamed, a bug that shows only sometimes gets ten chances. It had some of them `elsewhere`.
pub fn before_blame(plan: &Plan, red: &Side, elsewhere: usize) -> usize {
    if plan.repeat.is_some() || plan.expect == Some(Expect::Intermittent) {
        return usual(plan, red);
    }
    as_many_as_fit(red, 10).saturating_sub(elsewhere).max(usual(plan, red))
}

/// Before a change is blamed for breaking a test, that test gets a chance to show that it is only flaky.
pub fn before_calling_broken(plan: &Plan, side: &Side) -> usize {
    let has_the_fix = side.first().is_some_and(|seen| seen.job.role.has_the_fix());
    let least = if has_the_fix && plan.repeat.is_none() { as_many_as_fit(side, 5) } else { 2 };
    usual(plan, side).max(least)
}

/// The time for a run that only looks further than the `narrow` one.
pub fn wider_limit_ms(narrow: &Side) -> u64 {
    narrow.first().map_or(0, |seen| seen.run.duration_ms).saturating_mul(3).max(SPARE_MS)
}

/// Whether one more run could tell anything: those so far gave a result, or what was declared.
pub fn can_go_on(plan: &Plan, side: &Side) -> bool {
    let has_a_result = |outcome| matches!(outcome, Outcome::Passed | Outcome::Failed);
    match (side.first(), side.outcome()) {
        (Some(first), _) if plan.expect == Some(Expect::Intermittent) && first.job.role != Role::Green => {
            side.runs.iter().all(|seen| has_a_result(outcome_of(seen)))
        }
        (Some(first), Some(Outcome::Flaky | Outcome::Interrupted)) if first.job.role != Role::Green => false,
        (Some(first), Some(Outcome::DidNotLoad)) if first.spec.expect == Some(Expect::NewName) => true,
        (Some(first), Some(found)) => {
            has_a_result(found)
                || first.spec.expect.is_some_and(|it| super::validity::is_as_declared(it, first))
        }
        _ => true,
    }
}

/// Without the fix a test may hang, so it gets twenty times green's time, and at least thirty seconds.
pub fn time_limit_ms(plan: &Plan, seen: &[Observation], job: JobId) -> u64 {
    if !plan.limits_red || matches!(job.role, Role::Green | Role::OldTests | Role::Base) {
        return plan.timeout_ms;
    }
    let greens = || seen.iter().filter(|it| it.job.role == Role::Green);
    let green = greens()
        .find(|it| it.job.attempt == job.attempt)
        .or_else(|| greens().max_by_key(|it| it.run.duration_ms));
    green
        .map_or(0, |green| green.run.duration_ms.saturating_mul(20))
        .max(SHORTEST_LIMIT_MS)
        .min(plan.timeout_ms)
}

/// A one-sided Fisher test, for a green that never failed.
pub fn is_significant(red_failures: usize, red_runs: usize, green_runs: usize) -> bool {
    let real = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
    let chance: f64 =
        (0..red_failures).map(|n| real(red_runs - n) / real(red_runs + green_runs - n)).product();
    chance <= SIGNIFICANCE
}
