//! The outcome of one run.

use crate::model::results::Trouble;
use crate::model::run::{Ending, Outcome, Run};

pub fn outcome(run: &Run) -> Outcome {
    let (results, total) = (&run.results, run.results.total());
    let code = match run.ending {
        Ending::Interrupted => return Outcome::Interrupted,

        Ending::TimedOut => return Outcome::TimedOut,
        Ending::Signalled(_) => return Outcome::Crashed,

        Ending::Exited(code) => code,
    };
    let ran_some = total.passed > 0 || results.uncounted_passes;
    match (code, results.trouble) {
        // Mocha exits with the number of its failures.
        (1.., _) if u32::try_from(code) == Ok(total.failed) => Outcome::Failed,
        (126 | 127, _) => Outcome::NotStarted,
        // Shells report death by signal n as 128 + n.
        (129..=159, _) => Outcome::Crashed,
        _ if total.failed > 0 => Outcome::Failed,
        (_, Some(Trouble::DidNotLoad)) => Outcome::DidNotLoad,
        (_, Some(Trouble::Crashed)) => Outcome::Crashed,
        (_, Some(Trouble::TimedOut)) => Outcome::TimedOut,
        _ if !ran_some && total.skipped > 0 => Outcome::AllSkipped,
        (_, Some(Trouble::NoTests)) if !ran_some || code != 0 => Outcome::NoTests,
        _ if !ran_some && results.runner.is_some() => Outcome::NoTests,
        (0, _) => Outcome::Passed,
        _ => Outcome::Failed,
    }
}
