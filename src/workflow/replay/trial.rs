//! Tries commands on both sides, from the narrowest to the widest, until one settles the claim.

use super::probes;
use super::session::{Halt, Session};
use crate::error::Result;
use crate::judge::{Finding, Which, agreement, is_worth_repeating, objection, outcome, transitions};
use crate::model::evidence::{Evidence, Probes, Replay, Side, Trial};
use crate::model::results::{Test, Trouble};
use crate::model::run::{Ending, Outcome};
use crate::model::spec::Command;
use crate::workflow::execute::Repeats;

/// The evidence of one command.
struct Attempt {
    command: Command,
    replay: Box<Replay>,
    objection: Option<Finding>,
}

impl Attempt {
    fn is_final(&self) -> bool {
        matches!(self.objection, None | Some(Finding::NoResult(_, Outcome::Interrupted)))
    }
}

/// `blank` describes the change, and has no runs yet.
pub fn climb(session: &mut Session, blank: Box<Replay>) -> Result<Box<Replay>> {
    let mut kept: Option<Attempt> = None;
    for command in &session.study.ladder {
        let mut attempt = attempt(session, &blank, command)?;
        if let Some(narrower) = without_old_failures(session, &attempt) {
            attempt = self::attempt(session, &blank, &narrower)?;
        }
        let ran_nothing =
            |attempt: &Attempt| matches!(attempt.objection, Some(Finding::NoResult(_, Outcome::NoTests)));

        let may_widen = ran_nothing(&attempt)
            || matches!(
                attempt.objection,
                Some(Finding::RedPassed | Finding::NoResult(_, Outcome::AllSkipped))
            );
        // A wider command may prove the change, but only the narrowest one that ran may speak against it.
        if attempt.is_final() || kept.as_ref().is_none_or(ran_nothing) {
            kept = Some(attempt);
        }
        if !may_widen {
            break;
        }
    }
    let Some(mut kept) = kept else { return Ok(blank) };
    // One file that uses a new function keeps the others from loading, and one of those may show the bug.
    if session.orders.command.is_none()
        && kept.objection == Some(Finding::NoResult(Which::Red, Outcome::DidNotLoad))
    {
        for command in session.study.tests.file_by_file(session.study.project) {
            let attempt = attempt(session, &blank, &command)?;
            if attempt.is_final() {
                kept = attempt;
                break;
            }
        }
    }
    let Attempt { command, mut replay, objection } = kept;
    probes::before_blaming(session, &command, objection.as_ref(), &mut replay)?;
    session.command = Some(command);
    Ok(replay)
}

fn judged(replay: Box<Replay>) -> (Box<Replay>, Option<Finding>) {
    let evidence = Evidence::Replayed(replay);
    let found = objection(&evidence);
    let Evidence::Replayed(replay) = evidence else { unreachable!("it was made just above") };
    (replay, found)
}

fn attempt(session: &mut Session, blank: &Replay, command: &Command) -> Result<Attempt> {
    let mut replay = Box::new(blank.clone());
    match run_sides(session, command, &mut replay.trial, &mut replay.probes) {
        Ok(()) => {}
        Err(Halt::Obstacle(obstacle)) => {
            (replay.trial, replay.probes) =
                (Trial { obstacle: Some(obstacle), ..Trial::default() }, Probes::default());
        }
        Err(Halt::Error(error)) => return Err(error),
    }
    replay.trial.setup_changes.clone_from(&session.setup_changes);
    let (replay, objection) = judged(replay);
    Ok(Attempt { command: command.clone(), replay, objection })
}

/// Green goes first: a worktree that lacks something then fails green, instead of faking red.
fn run_sides(
    session: &mut Session,
    command: &Command,
    trial: &mut Trial,
    probes: &mut Probes,
) -> Result<(), Halt> {
    let red_spec = session.orders.spec(command);
    let green_spec = red_spec.for_green();
    let redactor = &session.workshop.context.redactor;
    let asked = session.orders.choices.repeat;
    let repeats = asked.map_or(Repeats::UNLESS_SLOW, Repeats::exactly);
    let (green_tree, red_tree) = (session.trees.green.clone(), session.trees.red.clone());

    let mut run = session.side("green", &green_tree, &green_spec, repeats)?;
    // A runner that fails without a word about tests never reached them, which is no fault of the fix.
    if command.calls_a_runner && run.results.runner.is_none() && outcome(&run) == Outcome::Failed {
        run.results.trouble = Some(Trouble::DidNotLoad);
    }
    let green = &mut trial.green.insert(Side { spec: green_spec.stored(redactor), run }).run;
    let on_green = outcome(green);
    if !matches!(on_green, Outcome::Passed | Outcome::Flaky | Outcome::Interrupted | Outcome::TimedOut) {
        probes::after_a_bad_green(session, command, green, probes)?;
    }
    if !matches!(on_green, Outcome::Passed | Outcome::Failed) {
        return Ok(());
    }

    let run = session.side("red", &red_tree, &red_spec, repeats)?;
    let red = &trial.red.insert(Side { spec: red_spec.stored(redactor), run }).run;
    let could_be_proven = on_green == Outcome::Passed
        && outcome(red) != Outcome::Passed
        && is_worth_repeating(red, red_spec.expect);
    let could_be_refuted = on_green == Outcome::Failed && red.ending != Ending::Interrupted;
    if !could_be_proven && !could_be_refuted {
        return Ok(());
    }
    if let Some(tree) = session.trees.merge_base.clone().filter(|_| could_be_proven) {
        let mut run = session.side("merge base", &tree, &red_spec, repeats)?;
        if let Some(tree) =
            session.trees.merge_base_with_helpers.clone().filter(|_| outcome(&run) == Outcome::DidNotLoad)
        {
            run = session.side("merge base with red's helpers", &tree, &red_spec, repeats)?;
        }
        if trial.merge_base.insert(run).ending == Ending::Interrupted {
            return Ok(());
        }
    }
    // One run could be a test that passes only the first time, or that failed by chance.
    if asked.is_none() && green.runs == 1 {
        agreement::merge(green, session.side("green, again", &green_tree, &green_spec, Repeats::ONCE)?);
    }
    Ok(())
}

/// An inferred command can take in tests that were failing all along. This one leaves them out.
fn without_old_failures(session: &Session, attempt: &Attempt) -> Option<Command> {
    let Trial { red: Some(red), green: Some(green), .. } = &attempt.replay.trial else { return None };
    let (red, green) = (&red.run.results, &green.run.results);
    let tests = &session.study.tests;
    let is_old_failure =
        |test: &Test| red.has_failure(&test.id) && !tests.blocks().any(|block| block.is_called(test.name()));
    if session.orders.command.is_some()
        || green.failures.is_empty()
        || !green.failures.iter().all(is_old_failure)
    {
        return None;
    }
    let fixed: Vec<_> =
        red.failures.iter().filter(|test| transitions::passed_in(test, green)).map(Test::name).collect();
    tests.only(&fixed, session.study.project).filter(|narrower| *narrower != attempt.command)
}
