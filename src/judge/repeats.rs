//! How often a side runs, and for how long it may.

use super::side::{Side, outcome_of};
use crate::model::job::{JobId, Observation, Role};
use crate::model::plan::Plan;
use crate::model::run::Outcome;
use crate::model::spec::Expect;

const SLOW_RUN_MS: u64 = 30_000;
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

/// Before a test is blamed, a bug that shows only sometimes gets its chance: ten runs, or as many as fit in ten seconds.
pub fn before_blame(plan: &Plan, red: &Side) -> usize {
    let longest_ms = red.runs.iter().map(|seen| seen.run.duration_ms).max().unwrap_or(0).max(1);
    let fit = usize::try_from(10_000 / longest_ms).unwrap_or(usize::MAX).clamp(2, 10);
    if plan.repeat.is_some() || plan.expect == Some(Expect::Intermittent) { usual(plan, red) } else { fit }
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
            has_a_result(found) || first.spec.expect.is_some_and(|it| super::is_as_declared(it, first))
        }
        _ => true,
    }
}

/// Without the fix a test may hang, so it gets twenty times green's time, and at least thirty seconds.
pub fn time_limit_ms(plan: &Plan, seen: &[Observation], job: JobId) -> u64 {
    if !plan.limits_red || matches!(job.role, Role::Green | Role::OldTests | Role::Base) {
        return plan.timeout_ms;
    }
    let green = seen.iter().find(|it| it.job == JobId { role: Role::Green, ..job });
    green.map_or(0, |green| green.run.duration_ms.saturating_mul(20)).max(SLOW_RUN_MS).min(plan.timeout_ms)
}

/// A one-sided Fisher test, for a green that never failed.
pub fn is_significant(red_failures: usize, red_runs: usize, green_runs: usize) -> bool {
    let real = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
    let chance: f64 =
        (0..red_failures).map(|n| real(red_runs - n) / real(red_runs + green_runs - n)).product();
    chance <= SIGNIFICANCE
}
