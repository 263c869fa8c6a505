//! `red`, `green` and `diff`, which work on the checkout as it is.

use std::time::Instant;

use super::execute::{self, Place, Show, StepOptions};
use super::request::Request;
use super::status::{self, LoadedReport};
use super::{Context, checkout, facts};
use crate::ecosystem::ECOSYSTEMS;
use crate::ecosystem::changed_tests::ChangedTests;
use crate::error::{Error, Result};
use crate::judge::{Side, conclude_from, hints, repeats};
use crate::model::content::{Content, Diff, Id};
use crate::model::evidence::{Binding, Choices, Evidence, Report, Review, RunArtifacts, Subject};
use crate::model::finding::Finding;
use crate::model::hints::Hints;
use crate::model::job::Attempt;
use crate::model::job::{Observation, Role};
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::model::redact::Redacted;
use crate::model::run::Outcome;
use crate::model::spec::{Expect, StoredSpec, TypedCommand};
use crate::model::split::{Split, Why};
use crate::options::CommitOptions;
use crate::options::{RedOptions, RunOptions, SplitOptions, WorktreeOptions};
use crate::runner::failure::Sources;
use crate::split::divide;
use crate::system::disk::CheckoutFiles;
use crate::system::git::objects::{Objects, require_whole};
use crate::system::git::snapshot::Snapshot;
use crate::system::git::{Repo, both};
use crate::system::sandbox::Sandbox;
use crate::system::{environment, signals};

/// One side, as it ran in the checkout.
struct Recording {
    subject: Subject,
    plan: Plan,
    runs: Vec<Observation>,
    review: Review,
}

fn request_for(context: &Context, run: &RunOptions, red: &RedOptions) -> Result<Request> {
    let mut request =
        Request::new(context, &context.checkout_policy()?, run, red, &WorktreeOptions::default())?;
    // A policy's setup is for the scratch copy, and does not run here.
    request.choices.setup_commands.clear();
    Ok(request)
}

fn concluded(evidence: Evidence) -> Evidence {
    Evidence { conclusion: conclude_from(&evidence.plan, &evidence.runs, Attempt::default()), ..evidence }
}

pub fn red(context: &Context, run: &RunOptions, red: &RedOptions) -> Result<LoadedReport> {
    let mut artifacts = context.store.read()?.report.artifacts;
    let mut request = request_for(context, run, red)?;
    if request.command.is_none() {
        let options = CommitOptions { run: run.clone(), red: red.clone(), ..CommitOptions::default() };
        let none = || {
            Error::usage("red needs the command that runs the test, and none can be inferred").help(
                "write the test first, or give the command, as in `git regression-proof red 'npm test'`",
            )
        };
        request.command = Some(super::prove::first_command(context, &options)?.ok_or_else(none)?);
    }
    let Recording { subject, plan, runs, .. } =
        record(context, &request, Role::Red, red.expect, run.quiet, &mut artifacts)?;
    let evidence = concluded(Evidence { red: Some(subject), plan, runs, ..Evidence::default() });
    Ok(LoadedReport::fresh(
        context,
        context.store.replace(Report { evidence, artifacts, ..Report::default() })?,
    ))
}

pub fn green(context: &Context, typed: &RunOptions) -> Result<LoadedReport> {
    let Report { evidence: earlier, mut artifacts, .. } = context.store.read_for_this_branch()?.0.report;
    let run = inheriting(context, typed, earlier.red.as_ref().map(|red| &red.choices));
    let mut request = request_for(context, &run, &RedOptions::default())?;
    if request.command.is_none() {
        request.command = Some(reused(context, &earlier, &request)?);
    }
    // A red from the scratch copy lacked the checkout's ignored files, so it is no match for this green.
    let expect = earlier.red.as_ref().and_then(|red| red.choices.expect);
    drop(earlier);
    let Recording { subject, mut plan, runs, review } =
        record(context, &request, Role::Green, expect, run.quiet, &mut artifacts)?;
    let report = context.store.update(|report| {
        let mut earlier =
            Some(std::mem::take(&mut report.evidence)).filter(|it| it.red.is_some()).unwrap_or_default();
        // Only green shows which files the fix adds, and so whether red failed for want of one.
        plan.absent_on_red
            .retain(|path| earlier.red.as_ref().is_none_or(|red| !red.content.changes.contains_key(path)));
        plan.expect = earlier.red.as_ref().and_then(|red| red.choices.expect);
        earlier.runs.retain(|seen| seen.job.role == Role::Red);
        earlier.runs.extend(runs);
        // An old report may hold that red was flaky, and not the run that showed it.
        let was_flaky = earlier.conclusion.red.outcome == Some(Outcome::Flaky);
        let mut evidence = concluded(Evidence { green: Some(subject), plan, ..earlier });
        if was_flaky && evidence.conclusion.red.outcome != Some(Outcome::Flaky) {
            evidence.conclusion.findings.insert(0, Finding::NoResult(Role::Red, Outcome::Flaky));
            evidence.conclusion.red.outcome = Some(Outcome::Flaky);
        }
        *report = Report { evidence, review: Some(review), artifacts, ..Report::default() };
    })?;
    Ok(LoadedReport::fresh(context, report))
}

pub fn diff(context: &Context, given_base: Option<&str>, split: &SplitOptions) -> Result<LoadedReport> {
    let (base, anchor) = context.merge_base(given_base)?;
    let run = RunOptions { split: split.clone(), ..RunOptions::default() };
    let request = request_for(context, &run, &RedOptions::default())?;
    let now = checkout::look(context.repo, &anchor, &mut context.store.read()?.report.artifacts, None)?;
    request.require_matches(&now.changes)?;
    let (_, hints, _) = examine(context, &request, &anchor, &now)?;
    context.init_once()?;
    let review =
        Review { base, content: Content { anchor, changes: now.changes }, binding: Binding::Checkout, hints };
    status::of(context, context.store.update(|report| report.review = Some(review))?.into(), None)
}

/// Green reads results and splits the change as red did, unless it is told otherwise.
fn inheriting(context: &Context, typed: &RunOptions, red: Option<&Choices>) -> RunOptions {
    let mut run = typed.clone();
    if let Some(red) = red {
        let is_reusing = typed.command.is_empty() && typed.command_id.is_none();
        run.junit = run.junit.or(red.junit.as_ref().map(|glob| context.redactor.restore_home(glob)));
        run.timeout_ms =
            run.timeout_ms.or(red.timeout_ms.filter(|_| is_reusing || red.expect == Some(Expect::Timeout)));
        run.repeat = run.repeat.or(red.repeat.filter(|_| red.expect == Some(Expect::Intermittent)));
        if run.split.test_globs.is_empty() && run.split.fix_globs.is_empty() {
            let [test_globs, fix_globs] = [&red.test_globs, &red.fix_globs]
                .map(|globs| globs.iter().map(ToString::to_string).collect());
            run.split = SplitOptions { test_globs, fix_globs };
        }
    }
    run
}

fn reused(context: &Context, evidence: &Evidence, request: &Request) -> Result<TypedCommand> {
    let give_it = "give it: `git regression-proof green 'YOUR TEST COMMAND'`";
    let red = evidence.runs_of(Role::Red).next();
    let red = red.ok_or_else(|| {
        Error::usage("there is no recorded red whose command could be reused").help(give_it)
    })?;
    let command = red.spec.recover(&context.redactor).ok_or_else(|| {
        Error::usage("red's command cannot be reused, since a secret or the home folder was removed from it")
            .help(give_it)
    })?;
    Ok(TypedCommand { cwd: request.choices.cwd.clone().unwrap_or(command.cwd), ..command })
}

fn examine(
    context: &Context,
    request: &Request,
    anchor: &Id,
    now: &Snapshot,
) -> Result<(Split, Hints, Plan)> {
    let changes = &now.changes;
    require_whole(context.repo, anchor, Some(changes))?;
    let objects = Objects::open(&context.repo.git)?;
    let diff = Diff {
        changes,
        old: &objects.before(anchor, changes),
        new: &CheckoutFiles::as_in(now, context.repo),
    };
    let mut rules = request.rules();
    rules.settled.extend(now.local.iter().map(|path| (path.clone(), Why::LocalEdit)));
    let split = divide(diff, &rules).split;
    let hints = hints::gather(diff, &split, &context.redactor);
    let tests = ChangedTests::find(diff, &split, &RepoPath::default(), &[]);
    let plan = facts::gather(diff, &split, &tests, split.fix_without_documentation());
    objects.check().and_then(|()| diff.new.check())?;
    Ok((split, hints, plan))
}

/// Removes cached forms of changed files that are older than the file, and could be taken for it.
fn drop_outdated_caches<'a>(repo: &Repo, changed: impl Iterator<Item = &'a RepoPath>) {
    let modified = |path: &std::path::Path| path.metadata().and_then(|found| found.modified()).ok();
    for path in changed {
        for (folder, prefix) in ECOSYSTEMS.iter().filter_map(|ecosystem| ecosystem.compiled_forms(path)) {
            let forms = folder.under(&repo.top).read_dir().into_iter().flatten().flatten();
            for form in forms.filter(|form| form.file_name().to_string_lossy().starts_with(&prefix)) {
                if modified(&form.path()) <= modified(&path.under(&repo.top)) {
                    let _ = Sandbox::open(&repo.top).and_then(|checkout| checkout.remove(form.path()));
                }
            }
        }
    }
}

/// Runs the command as often as `rules` say. Each run comes with the end of its output, if it names a failure.
fn run_repeats(
    context: &Context,
    request: &Request,
    choices: &Choices,
    (role, rules): (Role, &Plan),
    (show, since): (Show, Instant),
) -> Result<(Vec<Observation>, Vec<Redacted>)> {
    let (repo, side) = (context.repo, role.side_name());
    let (timeout_ms, patterns) = (request.timeout_ms, &request.patterns[..]);
    let command = choices.command.clone().unwrap_or_default();
    let spec = StoredSpec { timeout_ms, junit: choices.junit.clone(), expect: choices.expect, ..command };
    let environment = &environment::for_commands(&repo.git_variables);
    let place = Place { context, root: &repo.top, environment, scratch: None, since };
    let step =
        request.typed_step(&CheckoutFiles::new(repo)).ok_or_else(|| Error::usage("there is no command"))?;
    let wants_another = |runs: &[Observation]| {
        let so_far = Side { runs: runs.iter().collect() };
        runs.len() < repeats::usual(rules, &so_far) && repeats::can_go_on(rules, &so_far)
    };
    let (mut runs, mut ends) = (Vec::new(), Vec::new());
    while wants_another(&runs) {
        let (label, shown) = match runs.len() {
            0 => (side.to_owned(), show),
            done => (format!("{side}, run {}", done + 1), show.min(Show::Progress)),
        };
        let (run, end) = place.execute(
            &step,
            StepOptions { label: &label, show: shown, log: Some(side), timeout_ms, patterns },
        )?;
        ends.push(if run.results.failures.is_empty() { Redacted::default() } else { end });
        execute::add(&mut runs, Observation::of(role, spec.clone(), run), show);
    }
    Ok((runs, ends))
}

fn record(
    context: &Context,
    request: &Request,
    role: Role,
    expect: Option<Expect>,
    is_quiet: bool,
    artifacts: &mut RunArtifacts,
) -> Result<Recording> {
    signals::catch()?;
    let (repo, since) = (context.repo, Instant::now());
    let outdated_logs: &[&str] = if role == Role::Red { &["red", "green"] } else { &["green"] };
    request.require_folder(repo)?;
    let (choices, found) = both(
        || {
            let (listing, ignored) = both(|| repo.listing(), || repo.ignored());
            context.learn_secrets(&repo.paths_in(&listing.unwrap_or_default()), &ignored.unwrap_or_default());
            request.stored_choices(context)
        },
        || {
            let (base, anchor) = context.merge_base(None)?;
            checkout::prune(repo, artifacts);
            Ok::<_, Error>((checkout::look(repo, &anchor, artifacts, None)?, base, anchor))
        },
    );
    let (mut before, base, anchor) = found?;
    before.require_no_conflicts()?;
    context.init_once()?;
    context.store.remove_logs(outdated_logs)?;
    drop_outdated_caches(repo, before.changes.keys());
    let rules = Plan { is_recorded: true, repeat: choices.repeat, expect, ..Plan::default() };
    let show = if is_quiet { Show::Nothing } else { Show::Output };
    let run_all = || run_repeats(context, request, &choices, (role, &rules), (show, since));
    let (examined, ran) = both(|| examine(context, request, &anchor, &before), run_all);
    let ((mut runs, ends), count_before) = (ran?, before.changes.len());
    let mut after = checkout::look(repo, &anchor, artifacts, None)?;
    let rewrote = checkout::sweep(&mut before, &mut after, artifacts);
    let was_undisturbed = before.changes.len() == count_before;
    let (split, hints, facts) = examined
        .ok()
        .filter(|_| was_undisturbed)
        .map_or_else(|| examine(context, request, &anchor, &before), Ok)?;
    let sources = Sources {
        tests: &facts.tests,
        test_files: &[],
        files: &CheckoutFiles::new(repo),
        new_exports: &facts.new_exports,
        redactor: &context.redactor,
    };
    for (seen, end) in runs.iter_mut().zip(ends) {
        execute::complete(&mut seen.run, &end, &sources, context.config.output_capture);
        seen.run.rewrote.clone_from(&rewrote);
    }
    // With the content as the run left it, a rewritten file reads as the run's doing and not as an edit.
    let content = Content { anchor, changes: after.changes };
    let review = Review { base: base.clone(), content: content.clone(), binding: Binding::Checkout, hints };
    let ci = environment::ci_run().map(|run| context.redactor.redact(&run));
    let plan = Plan { is_recorded: true, expect, ..facts };
    Ok(Recording { subject: Subject { base, content, split, choices, ci }, plan, runs, review })
}
