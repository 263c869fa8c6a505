//! The checks before blame. A test is not called vacuous, nor a fix broken, on a bad set-up's word.

use super::packages;
use super::session::Session;
use crate::ecosystem::{ECOSYSTEMS, is_lockfile, owner_of_manifest};
use crate::error::Result;
use crate::judge::{Finding, Which, outcome};
use crate::model::content::Mode;
use crate::model::evidence::{Probes, Replay};
use crate::model::path::RepoPath;
use crate::model::results::{Results, Test};
use crate::model::run::{Outcome, Run};
use crate::model::spec::Command;

use crate::split::classify::has_source_extension;
use crate::split::{Edit, Edits};

use crate::system::signals;

/// Ends a shell script, and is a syntax error in everything else.
const POISON: &str = "exit 97\n)(}{ broken on purpose by git regression-proof\n";

fn build_command(session: &Session, command: &Command) -> Option<String> {
    let suggested =
        ECOSYSTEMS.iter().find_map(|ecosystem| ecosystem.build_command(&command.cwd, session.study.diff.new));
    suggested.filter(|build| !session.orders.setup.contains(build))
}

/// Call this while the worktree is still as green left it.
pub fn after_a_bad_green(
    session: &Session,
    command: &Command,
    _green: &Run,
    probes: &mut Probes,
) -> Result<()> {
    let workshop = &*session.workshop;
    probes.lacking = session.furnishing.left_behind(
        &workshop.scratch.survey.ignored,
        &workshop.context.repo.top,
        &workshop.scratch.root,
    )?;
    probes.build_command = build_command(session, command);
    Ok(())
}

pub fn before_blaming(
    session: &mut Session,
    command: &Command,
    objection: Option<&Finding>,
    replay: &mut Replay,
) -> Result<()> {
    packages::compare(session, command, objection, replay)?;
    let (Some(red), Some(green)) = (&replay.trial.red, &replay.trial.green) else { return Ok(()) };
    let probes = &mut replay.probes;
    match objection {
        // With no failing test to follow, green could pass by leaving the new tests out.
        None if red.spec.expect.is_some() => {
            probes.new_tests_ran = names_a_new_test(session, &green.run.results);
        }
        Some(Finding::RedPassed) if outcome(&green.run) == Outcome::Passed => {
            let ran_fewer = red.run.results.total().ran() < green.run.results.total().ran();
            let counts_say_no = ran_fewer || may_have_skipped_them(session, &red.run.results);
            probes.new_tests_ran =
                names_a_new_test(session, &red.run.results).or(counts_say_no.then_some(false));
            if probes.new_tests_ran != Some(false) {
                probes.fix_loaded = fix_is_loaded(session, command, &replay.fix)?;
                probes.build_command = build_command(session, command);
            }
            if probes.new_tests_ran.is_none() && probes.fix_loaded != Some(false) {
                let placements = session.study.divided.split.0.iter();
                let tests = placements.filter(|(path, placement)| {
                    placement.tests.is_some() && placement.fix.is_none() && has_source_extension(path)
                });
                probes.new_tests_ran = is_loaded(
                    session,
                    command,
                    Which::Red,
                    &tests.map(|(path, _)| path).collect::<Vec<_>>(),
                )?;
            }
        }
        _ => {}
    }

    Ok(())
}

/// `None` if names cannot tell.
fn names_a_new_test(session: &Session, results: &Results) -> Option<bool> {
    let blocks: Vec<_> = session.study.tests.blocks().collect();
    // A runner executes tests, so a test of types alone passes there whatever the types are.
    if !blocks.is_empty() && blocks.iter().all(|block| block.checks_types) && results.runner.is_some() {
        return Some(false);
    }
    let passed = results.passed_names.as_deref()?.lines();
    if passed
        .chain(results.failures.iter().map(Test::name))
        .any(|name| blocks.iter().take(100).any(|block| block.is_called(name)))
    {
        return Some(true);
    }
    let can_tell = results.runner.is_some()
        && results.names_passes
        && (1..=100).contains(&blocks.len())
        && blocks.iter().all(|block| !block.name.is_empty());
    can_tell.then_some(false)
}

/// Where only counts are known, enough skips could be the new tests.
fn may_have_skipped_them(session: &Session, results: &Results) -> bool {
    (1..=results.total().skipped as usize).contains(&session.study.tests.blocks().count())
}

fn fix_is_loaded(session: &mut Session, command: &Command, fix: &[RepoPath]) -> Result<Option<bool>> {
    // A broken manifest stops any runner, whether or not the test depends on what changed in it.
    let code: Vec<_> =
        fix.iter().filter(|path| owner_of_manifest(path).is_none() && !is_lockfile(path)).collect();
    let sources: Vec<_> = code.iter().copied().filter(|path| has_source_extension(path)).collect();
    if code.is_empty() {
        return Ok(Some(false));
    }
    is_loaded(session, command, Which::Green, if sources.is_empty() { &code } else { &sources })
}

/// Breaks `files` on a side that passed. If the command still passes, it never loaded them.
fn is_loaded(
    session: &mut Session,
    command: &Command,
    side: Which,
    files: &[&RepoPath],
) -> Result<Option<bool>> {
    let mode = |path: &RepoPath| match session.study.diff.changes.get(path) {
        Some(change) => change.new.as_ref().map(|entry| entry.mode).filter(|mode| mode.is_file()),
        None => session.study.diff.new.has(path).then_some(Mode::File),
    };
    let edits: Edits = files
        .iter()
        .filter_map(|&path| Some((path.clone(), Edit::Write(mode(path)?, POISON.into()))))
        .collect();
    if edits.is_empty() {
        return Ok(None);
    }
    let (start, what) =
        if side == Which::Red { (&session.trees.red, "test") } else { (&session.trees.green, "fixed") };
    let tree = session.workshop.scratch.compose(start, &edits)?;
    let run = session.probe(
        &format!("checking that the {what} files are used"),
        &tree,
        &session.orders.spec(command).for_green(),
    )?;
    signals::check()?;
    Ok(Some(run.is_none_or(|run| outcome(&run) != Outcome::Passed)))
}
