//! `prove` and `verify-commits`: builds red and green, and runs in the scratch copy whatever the judge asks for.

pub mod bisect;
mod dry_run;
mod executor;
mod gate;
mod ignored;
mod jobs;
mod labels;
mod last_needs;
mod omissions;
mod packages;
mod revisions;
pub mod stop_hook;
mod study;
mod trees;

use std::cell::OnceCell;
use std::time::Instant;

pub use self::dry_run::{dry_run, first_command};
use self::executor::{Executor, Job};
use self::jobs::Jobs;
pub use self::revisions::Aim;
use self::revisions::Revisions;
use self::study::Study;
use super::execute::{self, Show};
use super::status::{self, LoadedReport};
use super::{Context, checkout};
use crate::ecosystem::changed_tests::ChangedTests;
use crate::ecosystem::ladder::Ladder;
use crate::ecosystem::loan::Loan;
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::{self, Now, hints, outcome_of};
use crate::model::conclusion::Conclusion;
use crate::model::content::{Content, Files, Id};
use crate::model::evidence::{Binding, Evidence, GateRecord, Report, Review, RunArtifacts, Subject};
use crate::model::finding::{Finding, Reason, Verdict};
use crate::model::job::{Observation, Role};
use crate::model::path::RepoPath;
use crate::model::plan::Scope;
use crate::model::run::Outcome;
use crate::model::spec::StoredSpec;
use crate::options::CommitOptions;
use crate::paths::is_snapshot;
use crate::runner::failure::Sources;
use crate::system::cache::Cache;
use crate::system::git::both;
use crate::system::git::snapshot::Snapshot;
use crate::system::scratch::Scratch;
use crate::system::{console, environment, process, signals};

/// The scratch copy, for as many changes as there are to prove.
pub struct Prover<'a> {
    context: &'a Context<'a>,
    cache: &'a Cache,
    scratch: Scratch<'a>,
    show: Show,
    since: Instant,
    /// Whether the system can confine a step. It is found out when the first one needs it.
    can_confine: OnceCell<bool>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Switches {
    pub gate: bool,
    pub if_stale: bool,
}

/// Proves the change, and stores the evidence.
pub fn record(
    context: &Context,
    cache: &Cache,
    aim: &Aim,
    options: &CommitOptions,
    switches: Switches,
) -> Result<LoadedReport> {
    signals::catch()?;
    let let_through = |gate: GateRecord| {
        // Earlier evidence stays, but this answer does not rest on it.
        context.store.update(|report| report.gate = Some(gate.clone()))?;
        Ok(LoadedReport::fresh(context, Report { gate: Some(gate), ..Report::default() }))
    };
    let mut revisions = match Revisions::resolve(context, aim, options) {
        Err(error) if switches.gate && gate::has_no_common_history(context, aim, options, &error) => {
            return let_through(GateRecord::NoCommonHistory);
        }
        resolved => resolved?,
    };
    let mut artifacts = context.store.read()?.report.artifacts;
    checkout::prune(context.repo, &mut artifacts);
    let gate =
        match switches.gate.then(|| gate::screen_this_job(context, &revisions, &artifacts)).transpose()? {
            Some(gate) if !gate.applies() => return let_through(gate),
            gate => gate,
        };
    revisions.request.serve(gate.as_ref());
    if let Some(fresh) =
        switches.if_stale.then(|| fresh_evidence(context, &revisions, gate.as_ref())).transpose()?.flatten()
    {
        return Ok(fresh);
    }
    // The lock on the scratch copy is held until the report is written, so that runs are stored in order.
    let mut prover = Prover::open(context, cache, what_to_show(options))?;
    context.init_once()?;
    context.store.remove_logs(&["red", "green"])?;
    let mut report = prover.prove(&revisions, &mut artifacts, true)?;
    let mut now = None;
    if let Some((green, review)) = report
        .evidence
        .green
        .as_mut()
        .zip(report.review.as_mut())
        .filter(|(_, it)| it.binding == Binding::Checkout)
    {
        let mut after = checkout::look(context.repo, &review.content.anchor, &mut artifacts, None)?;
        checkout::sweep_logs(context.repo, &mut review.content.changes, &mut after, &mut artifacts);
        green.content = review.content.clone();
        now = Some(after.changes);
    }
    let report = context.store.replace(Report { gate, artifacts, ..report })?;
    prover.close()?;
    match now {
        Some(now) => Ok(LoadedReport {
            now: Now { green: Some(now.clone()), review: Some(now) },
            ..LoadedReport::fresh(context, report)
        }),
        None => status::of(context, report.into(), None),
    }
}

/// For `--if-stale`: stored evidence that the same arguments would only make again.
fn fresh_evidence(
    context: &Context,
    revisions: &Revisions,
    gate: Option<&GateRecord>,
) -> Result<Option<LoadedReport>> {
    let choices = revisions.request.stored_choices(context);
    let is_alike = |report: &Report| {
        let evidence = &report.evidence;
        let is_about_it = evidence.commit == revisions.green
            || revisions.green.is_none() && evidence.binding == Binding::Checkout;
        let has_the_same_base =
            |green: &Subject| green.content.anchor == revisions.merge_base && green.choices == choices;
        is_about_it
            && evidence.method == revisions.method
            && evidence.green.as_ref().is_some_and(has_the_same_base)
    };
    let here = revisions.branch.as_deref().unwrap_or("HEAD");
    let found = context.store.find(|report| {
        is_alike(report) && (revisions.green.is_some() || report.is_about().is_none_or(|it| it == here))
    })?;
    let Some(mut loaded) = found.map(|stored| status::of(context, stored, None)).transpose()? else {
        return Ok(None);
    };
    let assessment = loaded.assess();
    if assessment.verdict() == Verdict::Stale
        || assessment.finding().map(Finding::reason) == Some(Reason::Interrupted)
    {
        return Ok(None);
    }
    if !loaded.stored.is_latest || loaded.stored.report.gate.as_ref() != gate {
        context.store.remove_logs(if loaded.stored.is_latest { &[] } else { &["red", "green"] })?;
        loaded.stored.report =
            context.store.replace(Report { gate: gate.cloned(), ..loaded.stored.report })?;
    }
    Ok(Some(loaded))
}

/// A log gets the tests' output, since nobody can ask for it later. A terminal gets a line for each step.
fn what_to_show(options: &CommitOptions) -> Show {
    if options.run.quiet {
        Show::Nothing
    } else if console::is_on_a_terminal() && !options.worktree.verbose {
        Show::Progress
    } else {
        Show::Output
    }
}

/// Ignored files may be what green lacks, or what makes the bug show on red.
fn may_need_ignored_files(seen: &Observation) -> bool {
    let has_passed = outcome_of(seen) == Outcome::Passed;
    let has_skipped = seen.run.results.own.iter().flatten().any(|it| it.counts.ran() == 0);
    if seen.job.role == Role::Green { !has_passed || has_skipped } else { has_passed }
}

impl<'a> Prover<'a> {
    pub fn open(context: &'a Context<'a>, cache: &'a Cache, show: Show) -> Result<Self> {
        let (since, scratch) = (Instant::now(), Scratch::open(context.repo, cache)?);
        executor::write_reporters(&scratch)?;
        Ok(Self { context, cache, scratch, show, since, can_confine: OnceCell::new() })
    }

    pub fn close(self) -> Result<()> {
        self.scratch.close()?;
        self.cache.trim(self.context.config.cache_limit_mb());
        Ok(())
    }

    /// For evidence that is not stored. The outer error is in the options or the policy, and the inner in the change.
    pub fn audit(&mut self, aim: &Aim, options: &CommitOptions, has_a_gate: bool) -> Result<Result<Report>> {
        let mut revisions = match Revisions::resolve(self.context, aim, options) {
            Err(error) if error.exit != Exit::Usage => return Ok(Err(error)),
            resolved => resolved?,
        };

        let gate =
            match has_a_gate.then(|| gate::screen_in_history(self.context, &revisions, aim)).transpose() {
                Ok(gate) => gate,
                Err(error) => return Ok(Err(error)),
            };
        if gate.as_ref().is_some_and(|gate| !gate.applies()) {
            let binding = revisions.branch.clone().map_or(Binding::Commit, Binding::Branch);
            let evidence = Evidence { commit: revisions.green, binding, ..Evidence::default() };
            return Ok(Ok(Report { evidence, gate, ..Report::default() }));
        }
        revisions.request.serve(gate.as_ref());
        match self.prove(&revisions, &mut RunArtifacts::new(), false) {
            Err(error) if error.exit == Exit::Usage => Err(error),
            proved => Ok(proved.map(|report| Report { gate, ..report })),
        }
    }

    /// Reads the change, and hands its jobs to `then`.
    fn with_jobs<T>(
        &mut self,
        revisions: &Revisions,
        change: &Snapshot,
        artifacts: &RunArtifacts,
        then: impl FnOnce(&mut Self, Jobs) -> Result<T>,
    ) -> Result<T> {
        let (context, ignored) = (self.context, self.scratch.survey.ignored.clone());
        self.scratch.remove_next_time(change.untracked.iter())?;
        self.scratch.clear_caches_of_lost_files(change)?;
        study::study(context, revisions, change, (&ignored, true), |study| {
            context.learn_secrets(study.diff.new.paths(), &ignored);
            let mut jobs = Jobs::new(context, &self.scratch, study)?;
            // Untracked files that tests read and rewrite are no part of the change, but are needed.
            let inputs = artifacts.iter().filter(|(path, it)| {
                (it.was_there || is_snapshot(path)) && !change.changes.contains_key(path)
            });
            jobs.borrowed.loans.extend(inputs.map(|(path, _)| Loan::Copy(path.clone())));
            then(self, jobs)
        })
    }

    /// A failing test's line is quoted from `files`.
    fn execute(
        &mut self,
        jobs: &Jobs,
        job: &Job,
        files: &dyn Files,
        (label, show): (&str, Show),
    ) -> Result<Observation> {
        let (study, context) = (jobs.study, self.context);
        let sources = Sources {
            tests: &jobs.plan.tests,
            test_files: &jobs.plan.test_files,
            files,
            new_exports: &jobs.plan.new_exports,
            redactor: &context.redactor,
        };
        let (request, changed) = (&study.revisions.request, study.diff.changes.keys().collect());
        let steps = job.install.iter().chain(&job.build).chain(job.parts.iter().map(|part| &part.test));
        let needs_bounds = steps.into_iter().any(|step| !step.is_the_users);
        let slot = self.scratch.files().folder.as_std_path();
        let is_confined = needs_bounds && *self.can_confine.get_or_init(|| process::can_confine(slot));
        Executor {
            context,
            home: &jobs.home,
            bounds: is_confined.then_some(&jobs.bounds),
            links_home: job.id.attempt.links_home,
            scratch: &mut self.scratch,
            request,
            patterns: &study.patterns,
            borrowed: &jobs.borrowed,
            sources,
            changed,
            since: self.since,
        }
        .run(job, label, show)
    }

    /// Makes each run that the judge asks for, until it can conclude.
    fn run_all(&mut self, jobs: &mut Jobs) -> Result<(Vec<Observation>, Conclusion)> {
        let mut seen: Vec<Observation> = Vec::new();
        loop {
            let need = match judge::conclude(&jobs.plan, &seen) {
                Ok(conclusion) => return Ok((seen, conclusion)),
                Err(need) => need,
            };
            let (id, scope) = (need.job, jobs.plan.kind(need.job.attempt).scope);
            if scope.is_wide() && !seen.iter().any(|it| jobs.plan.kind(it.job.attempt).scope.is_wide()) {
                console::progress(labels::reason_for_a_wide_run(&jobs.plan, need.is_a_look));
            }
            let number = seen.iter().filter(|it| it.job == id).count() + 1;
            let is_a_side = matches!(id.role, Role::Red | Role::Green)
                && !matches!(scope, Scope::Listing | Scope::NoTest);
            let shows_output = number == 1 && is_a_side && !need.is_a_look;
            let show = if shows_output { self.show } else { self.show.min(Show::Progress) };
            let (job, label) = (jobs.job(need, &seen, &self.scratch)?, labels::label(id, &jobs.plan, number));
            let observation = self.execute(jobs, &job, jobs.study.diff.new, (&label, show))?;
            if is_a_side && may_need_ignored_files(&observation) {
                jobs.look_at_ignored_files(&self.scratch)?;
            }
            execute::add(&mut seen, observation, self.show);
        }
    }

    fn prove(
        &mut self,
        revisions: &Revisions,
        artifacts: &mut RunArtifacts,
        is_kept: bool,
    ) -> Result<Report> {
        let (context, objects) = (self.context, self.scratch.objects());
        let (choices, change) = both(
            || revisions.request.stored_choices(context),
            || revisions.change(context, artifacts, Some(&objects)),
        );
        let change = change?;
        is_kept.then(|| revisions.request.require_matches(&change.changes)).transpose()?;
        let binding = if is_kept {
            revisions.binding(context, &change.changes, artifacts)?
        } else {
            revisions.branch.clone().map_or(Binding::Commit, Binding::Branch)
        };
        self.with_jobs(revisions, &change, artifacts, |prover, mut jobs| {
            let study = jobs.study;
            last_needs::apply(&prover.scratch, &mut jobs);
            let (green, git, is_committed) =
                (jobs.trees.green.clone(), prover.scratch.git.clone(), revisions.green.is_some());
            let ask_git = || {
                let tree = (!is_committed)
                    .then(|| git.text(&["rev-parse", &format!("{green}^{{tree}}")]))
                    .transpose()?;
                Ok::<_, crate::error::Error>((
                    tree.and_then(|it| Id::parse(&it)),
                    revisions.stacked_on(context, &change.changes)?,
                ))
            };
            let (answers, hints) =
                both(ask_git, || hints::gather(study.diff, &study.sides.split, &context.redactor));
            (jobs.remarks.tree, jobs.remarks.stacked_on) = answers?;
            let (runs, conclusion) = prover.run_all(&mut jobs)?;
            jobs.remarks.was_unconfined = prover.can_confine.get() == Some(&false);
            let content = Content { anchor: revisions.merge_base.clone(), changes: change.changes.clone() };
            let review = Review {
                base: revisions.base.clone(),
                content: content.clone(),
                binding: binding.clone(),
                hints,
            };
            let ci = environment::ci_run().map(|run| context.redactor.redact(&run));
            let green = Some(Subject {
                base: revisions.base.clone(),
                content,
                split: study.sides.split.clone(),
                choices,
                ci,
            });
            let (method, commit, Jobs { plan, remarks, .. }) =
                (revisions.method.clone(), revisions.green.clone(), jobs);
            let evidence =
                Evidence { method, green, commit, binding, plan, runs, remarks, conclusion, red: None };
            let mut report = Report { evidence, review: Some(review), ..Report::default() };
            last_needs::save(&mut prover.scratch, &report.evidence, study)?;
            report.evidence.remarks.inferred = prover.inferred_instead(&report.evidence, study);
            Ok(report)
        })
    }

    /// Where a typed command proved nothing, the one that runs just the change's tests.
    fn inferred_instead(&self, evidence: &Evidence, study: &Study) -> Option<StoredSpec> {
        if evidence.conclusion.findings.is_empty() || evidence.plan.is_inferred {
            return None;
        }
        let tests = ChangedTests::find(study.diff, &study.sides.split, &RepoPath::default(), &[]);
        let commands = Ladder { tests: &tests, ..study.ladder() }.commands(false);
        let (line, cwd) =
            commands.iter().find(|it| matches!(it.kind.scope, Scope::ChangedTests | Scope::Files))?.shown();
        Some(StoredSpec::new(&line, &cwd, &self.context.redactor))
    }
}
