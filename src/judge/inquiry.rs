//! Looks up runs. Where one is lacking, the answer is the job that would make it.
//!
//! So the search and the verdict read like scripts that run tests, though they only read observations.

use super::repeats;
use super::side::Side;
use crate::model::job::{Attempt, JobId, Observation, Role};
use crate::model::plan::{CommandKind, Plan, Scope};

/// A run that must be made first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Need {
    pub job: JobId,
    pub timeout_ms: u64,
    /// Whether it only looks further, so that it may be cut short.
    pub is_a_look: bool,
}

pub type Asking<T> = Result<T, Need>;

#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub plan: &'a Plan,
    pub seen: &'a [Observation],
    /// If not, no more can be run, and the conclusion rests on what there is.
    pub can_run: bool,
    /// The search looks only at each job's first run, so that a repeat cannot change its path.
    pub runs_per_job: usize,
    /// For runs that only look further, and may be cut short.
    pub limit_ms: Option<u64>,
}

impl<'a> Inquiry<'a> {
    pub fn new(plan: &'a Plan, seen: &'a [Observation], can_run: bool) -> Self {
        Self { plan, seen, can_run, runs_per_job: usize::MAX, limit_ms: None }
    }

    #[must_use]
    pub fn within(self, limit_ms: Option<u64>) -> Self {
        Self { limit_ms, ..self }
    }

    /// The runs of a job so far.
    pub fn side(&self, role: Role, attempt: Attempt) -> Side<'a> {
        let job = JobId { role, attempt };
        Side { runs: self.seen.iter().filter(|seen| seen.job == job).take(self.runs_per_job).collect() }
    }

    pub fn repeated(
        &self,
        role: Role,
        attempt: Attempt,
        wanted: impl Fn(&Side) -> usize,
    ) -> Asking<Side<'a>> {
        let (side, job) = (self.side(role, attempt), JobId { role, attempt });
        if self.can_run && side.runs.len() < wanted(&side).min(self.runs_per_job) {
            let usual = repeats::time_limit_ms(self.plan, self.seen, job);
            let timeout_ms = self.limit_ms.map_or(usual, |limit| limit.min(self.plan.timeout_ms));
            return Err(Need { job, timeout_ms, is_a_look: self.limit_ms.is_some() });
        }
        Ok(side)
    }

    pub fn once(&self, role: Role, attempt: Attempt) -> Asking<Side<'a>> {
        self.repeated(role, attempt, |_| 1)
    }

    /// The same attempt with each command that is `wanted`, the narrowest first.
    pub fn with_commands(&self, attempt: Attempt, wanted: impl Fn(CommandKind) -> bool) -> Vec<Attempt> {
        let all = (0..self.plan.commands.len()).map(|command| Attempt { command, ..attempt });
        all.filter(|other| wanted(self.plan.kind(*other))).collect()
    }

    /// The same attempt at another scope, with the same options where there is such a command.
    pub fn at_scope(&self, attempt: Attempt, scope: Scope) -> Option<Attempt> {
        let all = self.with_commands(attempt, |kind| kind.scope == scope);
        all.into_iter().min_by_key(|other| self.plan.kind(*other).style != self.plan.kind(attempt).style)
    }

    /// `attempt`, or what runs the whole of its files if it picks from them.
    pub fn with_whole_files(&self, attempt: Attempt) -> Option<Attempt> {
        if self.plan.kind(attempt).scope.is_narrow() {
            self.at_scope(attempt, Scope::Files)
        } else {
            Some(attempt)
        }
    }

    /// `attempt`, or what runs all the project's tests if it does not.
    pub fn with_the_suite(&self, attempt: Attempt) -> Option<Attempt> {
        let wider = || self.at_scope(attempt, Scope::Suite).or_else(|| self.at_scope(attempt, Scope::Task));
        Some(attempt).filter(|it| self.plan.kind(*it).scope.is_wide()).or_else(wider)
    }

    /// The base lacks the change's tests, so there only a listing can pick from their files.
    pub fn base(&self, attempt: Attempt) -> Asking<Side<'a>> {
        let attempt = attempt.omitting_nothing();
        match self.plan.kind(attempt).scope {
            Scope::Listed if self.listed_on_base(attempt)?.is_empty() => Ok(Side::default()),
            Scope::Listed => self.once(Role::Base, attempt),
            _ => self.once(Role::Base, self.with_whole_files(attempt).unwrap_or(attempt)),
        }
    }
}
