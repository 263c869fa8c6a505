//! Commit mode: builds red and green, and runs both in the scratch worktree.

mod dry_run;

mod ends;
mod hunks;
mod old_tests;
mod packages;
mod probes;
mod session;
mod trees;
mod trial;

use std::time::Instant;

pub use self::dry_run::dry_run;
pub use self::ends::Aim;
use self::ends::Ends;
use self::session::Session;
use super::execute::Show;
use super::status::{self, Standing};
use super::{Context, checkout};
use crate::ecosystem::Project;
use crate::ecosystem::infer::ChangedTests;
use crate::error::Result;
use crate::judge::{Now, hints, objection, outcome};
use crate::model::content::{Changes, Content, Diff, Files};
use crate::model::evidence::{Binding, Evidence, Litter, Obstacle, Probes, Replay, Review, Subject, Trial};
use crate::model::path::RepoPath;
use crate::model::run::Outcome;
use crate::model::spec::Command;
use crate::options::CommitOptions;
use crate::split::classify::is_snapshot;
use crate::split::{Divided, divide};

use crate::system::cache::Cache;
use crate::system::disk::CheckoutFiles;

use crate::system::git::objects::{Objects, require_whole};
use crate::system::scratch::Scratch;
use crate::system::store::Stored;
use crate::system::{environment, signals};

/// What stays the same from one change to the next.
pub struct Workshop<'a> {
    context: &'a Context<'a>,
    scratch: Scratch<'a>,
    /// Untracked files that tests read and rewrite. They are no part of the change, but are needed.
    inputs: Vec<RepoPath>,
    show: Show,
    since: Instant,
}

impl<'a> Workshop<'a> {
    pub fn open(context: &'a Context<'a>, cache: &Cache, show: Show) -> Result<Self> {
        let (since, repo) = (Instant::now(), context.repo);
        Ok(Self { context, scratch: Scratch::open(repo, cache)?, inputs: Vec::new(), show, since })
    }
}

/// Runs commit mode, and stores the evidence.
pub fn record(context: &Context, cache: &Cache, aim: &Aim, options: &CommitOptions) -> Result<Standing> {
    signals::catch()?;
    let mut litter = context.store.read()?.report.litter;
    checkout::prune(context.repo, &mut litter);
    // The workshop's lock is held until the report is written, so that runs are stored in order.
    let mut workshop = Workshop::open(context, cache, Show::Output)?;
    let inputs = litter.iter().filter(|(path, left)| left.was_there || is_snapshot(path));
    workshop.inputs = inputs.map(|(path, _)| path.clone()).collect();
    let (mut replay, mut review) = run(&mut workshop, aim, options, &mut litter)?;
    let mut now = None;
    if replay.binding == Binding::Checkout {
        let mut after = checkout::look(context.repo, &review.content.anchor, &mut litter, None)?;
        checkout::sweep_logs(context.repo, &mut review.content.changes, &mut after, &mut litter);
        replay.subject.content = review.content.clone();
        now = Some(after.changes);
    }
    context.init_once(None)?;
    let report = context.store.update(|report| {
        (report.evidence, report.review, report.litter) = (Evidence::Replayed(replay), Some(review), litter);
    })?;
    workshop.scratch.close()?;
    cache.trim(context.config.cache_limit_mb());
    let stored = Stored { report, damage: None };
    match now {
        Some(now) => Ok(Standing { stored, now: Now { green: Some(now.clone()), review: Some(now) } }),
        None => status::of(context, stored),
    }
}

/// The change from the merge base to green, and what is known about it before anything runs.
struct Study<'a> {
    diff: Diff<'a>,
    divided: Divided,
    tests: ChangedTests,
    project: Project<'a>,
    /// The commands to try, in order.
    ladder: Vec<Command>,
}

/// Reads the change, and hands it to `then`.
fn study<T>(
    context: &Context,
    ends: &Ends,
    changes: &Changes,
    then: impl FnOnce(&Study, &Objects) -> Result<T>,
) -> Result<T> {
    let repo = context.repo;
    ends.commits().try_for_each(|commit| require_whole(repo, commit, None))?;
    let objects = Objects::open(&repo.git)?;
    let green: Box<dyn Files> = match &ends.green {
        Some(commit) => Box::new(objects.after(commit, changes)),
        None => Box::new(CheckoutFiles::new(repo)),
    };
    let diff = Diff { changes, old: &objects.before(&ends.merge_base, changes), new: &*green };
    let divided = divide(diff, &ends.orders.rules());
    let orders = &ends.orders;
    let tests = ChangedTests::find(
        diff,
        &divided.split,
        &orders.cwd.clone().filter(|_| orders.command.is_none()).unwrap_or_default(),
    );
    let is_installed = |path: &RepoPath| path.under(&repo.top).exists();
    let project = Project { files: diff.new, is_installed: &is_installed };
    let ladder = orders.command.clone().map_or_else(|| tests.ladder(project), |command| vec![command]);
    objects.check().and_then(|()| green.check())?;
    then(&Study { diff, divided, tests, project, ladder }, &objects)
}

pub(super) fn run(
    workshop: &mut Workshop,
    aim: &Aim,
    options: &CommitOptions,
    litter: &mut Litter,
) -> Result<(Box<Replay>, Review)> {
    let context = workshop.context;
    let ends = Ends::resolve(context, aim, options)?;
    let changes = ends.changes(context, litter, Some(&workshop.scratch.objects()))?;
    workshop.scratch.remove_next_time(
        changes.iter().filter(|(_, it)| it.is_added() && ends.green.is_none()).map(|(path, _)| path),
    )?;
    let binding = ends.binding(context, aim, &changes, litter)?;
    study(context, &ends, &changes, |study, objects| {
        let content = Content { anchor: ends.merge_base.clone(), changes: changes.clone() };
        let hints = hints::gather(study.diff, &study.divided.split, &context.redactor);
        let review =
            Review { base: ends.base.clone(), content: content.clone(), binding: binding.clone(), hints };
        let mut replay = Box::new(Replay {
            method: ends.method.clone(),
            subject: Subject { base: ends.base.clone(), content, split: study.divided.split.clone() },
            commit: ends.green.clone(),
            binding,
            choices: ends.orders.choices.clone(),
            typed: ends
                .orders
                .command
                .as_ref()
                .map(|command| ends.orders.spec(command).stored(&context.redactor)),
            in_ci: environment::in_ci(),
            policy_from_checkout: ends.policy_from_checkout,
            fix: study.divided.split.fix(),
            grafted_tests: Vec::new(),
            red_extras: Vec::new(),
            later_base: ends.later_base.clone(),
            trial: Trial::default(),
            probes: Probes::default(),
            old_tests: None,
            hunks: None,
        });
        let trees = trees::build(&workshop.scratch, &ends, study, objects, &mut replay)?;
        if study.ladder.is_empty() {
            replay.trial.obstacle =
                Some(if study.tests.is_empty() { Obstacle::NoTest } else { Obstacle::NoCommand });
        } else if !replay.fix.is_empty() && !study.divided.split.fix().is_empty() {
            let mut session = Session::new(workshop, &ends.orders, study, trees)?;
            replay = trial::climb(&mut session, replay)?;
            extra_checks(&mut session, &ends, options, &mut replay)?;
        }
        Ok((replay, review))
    })
}

fn green_outcome(replay: &Replay) -> Option<Outcome> {
    replay.trial.green.as_ref().map(|green| outcome(&green.run))
}

fn extra_checks(
    session: &mut Session,
    ends: &Ends,
    options: &CommitOptions,
    replay: &mut Box<Replay>,
) -> Result<()> {
    let Some(command) = session.command.clone() else { return Ok(()) };
    let green_passed = green_outcome(replay) == Some(Outcome::Passed);
    if options.worktree.old_tests && green_passed && signals::received().is_none() {
        replay.old_tests = Some(old_tests::check(session, &ends.merge_base)?);
    }
    if options.worktree.hunks && objection(&Evidence::Replayed(replay.clone())).is_none() {
        replay.hunks = Some(hunks::check(session, &command, &replay.fix, options.worktree.hunks_budget_ms)?);
    }
    Ok(())
}
