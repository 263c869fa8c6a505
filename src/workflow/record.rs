//! `red`, `green` and `diff`, which work on the checkout as it is.

use std::time::Instant;

use super::execute::{Occasion, Place, Repeats, Show};
use super::orders::Orders;
use super::status::{self, Standing};
use super::{Context, checkout};
use crate::ecosystem::ECOSYSTEMS;
use crate::error::{Error, Result};
use crate::judge::{Which, absence, hints};
use crate::model::content::{Changes, Content, Diff, Id};
use crate::model::evidence::{Binding, Evidence, Litter, Recording, Report, Review, Side, Subject};
use crate::model::hints::Hints;
use crate::model::path::RepoPath;
use crate::model::spec::{Command, Expect};
use crate::model::split::Split;
use crate::options::{RedOptions, RunOptions, SplitOptions, WorktreeOptions};
use crate::split::divide;
use crate::system::disk::CheckoutFiles;
use crate::system::git::objects::{Objects, require_whole};
use crate::system::git::{Repo, both};
use crate::system::store::Stored;
use crate::system::{environment, signals};

fn orders_for(context: &Context, run: &RunOptions, red: &RedOptions) -> Result<Orders> {
    Orders::new(context, &context.checkout_policy()?, run, red, &WorktreeOptions::default())
}

pub fn red(context: &Context, run: &RunOptions, red: &RedOptions) -> Result<Standing> {
    let litter = context.store.read()?.report.litter;
    let orders = orders_for(context, run, red)?;
    let command = orders.command.clone().ok_or_else(|| {
        Error::usage("red needs the command that runs the test").help(
            "for example `git regression-proof red 'npm test'`; `git regression-proof prove` infers one",
        )
    })?;
    let (recording, _, litter) = record(context, &orders, &command, Which::Red, litter)?;
    let report = context.store.update(|report| {
        report.evidence = Evidence::Recorded { red: Some(recording), green: None };
        report.review = None;
        report.litter = litter;
    })?;
    Ok(Standing::fresh(report))
}

pub fn green(context: &Context, typed: &RunOptions) -> Result<Standing> {
    let Report { evidence, litter, .. } = context.store.read()?.report;
    let run = inheriting(context, typed, &evidence);
    let mut orders = orders_for(context, &run, &RedOptions::default())?;
    let command = match orders.command.clone() {
        Some(command) => command,
        None => reused(context, &evidence, &orders)?,
    };
    drop(evidence);
    orders.command = Some(command.clone());
    let (recording, review, litter) = record(context, &orders, &command, Which::Green, litter)?;
    let report = context.store.update(|report| {
        // A red from the scratch worktree lacked the checkout's ignored files, so it is no match for this green.
        let red = match std::mem::take(&mut report.evidence) {
            Evidence::Recorded { red, .. } => red.map(|red| in_the_light_of(&recording, red)),
            Evidence::Replayed(_) => None,
        };
        report.evidence = Evidence::Recorded { red, green: Some(recording) };
        report.review = Some(review);
        report.litter = litter;
    })?;
    Ok(Standing::fresh(report))
}

pub fn diff(context: &Context, given_base: Option<&str>, split: &SplitOptions) -> Result<Standing> {
    let (base, anchor) = context.merge_base(given_base)?;
    let run = RunOptions { split: split.clone(), ..RunOptions::default() };
    let orders = orders_for(context, &run, &RedOptions::default())?;
    let changes =
        checkout::look(context.repo, &anchor, &mut context.store.read()?.report.litter, None)?.changes;
    let (_, hints) = examine(context, &orders, &anchor, &changes)?;
    context.init_once(given_base.is_none().then_some(&base))?;
    let review = Review { base, content: Content { anchor, changes }, binding: Binding::Checkout, hints };
    let report = context.store.update(|report| report.review = Some(review))?;
    status::of(context, Stored { report, damage: None })
}

/// Only green shows which files the fix adds, and so whether red failed for want of one.
fn in_the_light_of(green: &Recording, mut red: Box<Recording>) -> Box<Recording> {
    let Subject { content, split, .. } = &green.subject;
    let added = content.changes.iter().filter(|(path, change)| {
        let is_fix = split.0.get(path).is_some_and(|placement| placement.fix.is_some());
        is_fix && change.is_added() && !red.subject.content.changes.contains_key(path)
    });
    let run = &mut red.side.run;
    run.missed = None;
    run.missed =
        absence::missed_file(run, run.excerpt.as_deref().unwrap_or_default(), added.map(|(path, _)| path));
    red
}

/// Green reads results and splits the change as red did, unless it is told otherwise.
fn inheriting(context: &Context, typed: &RunOptions, evidence: &Evidence) -> RunOptions {
    let mut run = typed.clone();
    if let Evidence::Recorded { red: Some(red), .. } = evidence {
        let spec = &red.side.spec;
        let is_reusing = typed.command.is_empty() && typed.command_id.is_none();
        run.junit = run.junit.or(spec.junit.as_ref().map(|glob| context.redactor.restore_home(glob)));
        run.timeout_ms = run
            .timeout_ms
            .or((is_reusing || spec.expect == Some(Expect::Timeout)).then_some(spec.timeout_ms));
        if run.split.test_globs.is_empty() && run.split.fix_globs.is_empty() {
            let [test_globs, fix_globs] = [&red.choices.test_globs, &red.choices.fix_globs]
                .map(|globs| globs.iter().map(ToString::to_string).collect());
            run.split = SplitOptions { test_globs, fix_globs };
        }
    }
    run
}

fn reused(context: &Context, evidence: &Evidence, orders: &Orders) -> Result<Command> {
    let give_it = "give it: `git regression-proof green 'YOUR TEST COMMAND'`";
    let red = evidence.red().ok_or_else(|| {
        Error::usage("there is no recorded red whose command could be reused").help(give_it)
    })?;
    let command = red.spec.recover(&context.redactor).ok_or_else(|| {
        Error::usage("red's command cannot be reused, since a secret or the home folder was removed from it")
            .help(give_it)
    })?;
    Ok(Command { cwd: orders.cwd.clone().unwrap_or(command.cwd), ..command })
}

fn examine(context: &Context, orders: &Orders, anchor: &Id, changes: &Changes) -> Result<(Split, Hints)> {
    require_whole(context.repo, anchor, Some(changes))?;
    let objects = Objects::open(&context.repo.git)?;
    let diff =
        Diff { changes, old: &objects.before(anchor, changes), new: &CheckoutFiles::new(context.repo) };
    let split = divide(diff, &orders.rules()).split;
    let hints = hints::gather(diff, &split, &context.redactor);
    objects.check()?;
    Ok((split, hints))
}

/// Removes cached forms of changed files that are older than the file, and could be taken for it.
fn drop_outdated_caches<'a>(repo: &Repo, changed: impl Iterator<Item = &'a RepoPath>) {
    let modified = |path: &std::path::Path| path.metadata().and_then(|found| found.modified()).ok();
    for path in changed {
        for (folder, prefix) in ECOSYSTEMS.iter().filter_map(|ecosystem| ecosystem.compiled_forms(path)) {
            let forms = folder.under(&repo.top).read_dir().into_iter().flatten().flatten();
            for form in forms.filter(|form| form.file_name().to_string_lossy().starts_with(&prefix)) {
                if modified(&form.path()) <= modified(&path.under(&repo.top)) {
                    let _ = std::fs::remove_file(form.path());
                }
            }
        }
    }
}

fn record(
    context: &Context,
    orders: &Orders,
    command: &Command,
    which: Which,
    mut litter: Litter,
) -> Result<(Box<Recording>, Review, Litter)> {
    signals::catch()?;
    let (repo, since) = (context.repo, Instant::now());
    let (side, outdated_logs) =
        if which == Which::Red { ("red", &["red", "green"][..]) } else { ("green", &["green"][..]) };
    orders.require_folder(repo)?;
    // The redactor's patterns are compiled while git works.
    let spec = orders.spec(command);
    let (stored_spec, found) = both(
        || spec.stored(&context.redactor),
        || {
            let (base, anchor) = context.merge_base(None)?;
            checkout::prune(repo, &mut litter);
            Ok::<_, Error>((checkout::look(repo, &anchor, &mut litter, None)?, base, anchor))
        },
    );
    let (mut before, base, anchor) = found?;
    before.require_no_conflicts()?;
    context.init_once(Some(&base))?;
    context.store.remove_logs(outdated_logs)?;
    drop_outdated_caches(repo, before.changes.keys());

    let place = Place {
        context,
        root: &repo.top,
        environment: &environment::for_commands(&repo.git_variables),
        since,
    };
    let once = |label: &str| {
        place.execute(&spec, Occasion { label, show: Show::Output, log: Some(side) }).map(|(run, _)| run)
    };
    let repeats = Repeats::exactly(orders.choices.repeat.unwrap_or(1));
    let (examined, run) =
        both(|| examine(context, orders, &anchor, &before.changes), || repeats.run(side, &spec, once));
    let mut run = run?;

    let count_before = before.changes.len();
    let mut after = checkout::look(repo, &anchor, &mut litter, None)?;
    run.rewrote = checkout::sweep(&mut before, &mut after, &mut litter);
    let was_undisturbed = before.changes.len() == count_before;
    let (split, hints) = examined
        .ok()
        .filter(|_| was_undisturbed)
        .map_or_else(|| examine(context, orders, &anchor, &before.changes), Ok)?;

    // With the content as the run left it, a rewritten file reads as the run's doing and not as an edit.
    let content = Content { anchor, changes: after.changes };
    let review = Review { base: base.clone(), content: content.clone(), binding: Binding::Checkout, hints };
    let (subject, side) = (Subject { base, content, split }, Side { spec: stored_spec, run });
    Ok((
        Box::new(Recording { subject, side, choices: orders.choices.clone(), in_ci: environment::in_ci() }),
        review,
        litter,
    ))
}
