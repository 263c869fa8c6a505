//! The usual cache is under `~/.cache`, and some code, such as a file server's, refuses a path with a hidden folder.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Aim, Workshop, green_outcome, run};
use crate::error::Result;
use crate::model::evidence::Litter;
use crate::model::run::Outcome;
use crate::options::CommitOptions;
use crate::system::cache::Cache;
use crate::system::{console, signals};
use crate::workflow::execute::Show;

fn is_hidden(path: &Utf8Path) -> bool {
    path.iter().any(|name| name.starts_with('.'))
}

/// Whether a green that failed under a hidden folder passes in a temporary worktree that is under none.
pub fn green_passes(
    workshop: &Workshop,
    aim: &Aim,
    options: &CommitOptions,
    litter: &Litter,
) -> Result<bool> {
    let Ok(temporary) = Utf8PathBuf::try_from(std::env::temp_dir()) else { return Ok(false) };
    let checkout = &workshop.context.repo.top;
    let could_tell = !is_hidden(checkout) && !is_hidden(&temporary) && !temporary.starts_with(checkout);
    if !is_hidden(&workshop.installer.worktree.root) || !could_tell {
        return Ok(false);
    }
    let show = workshop.show.without_output();
    if show == Show::Progress {
        console::progress("checking that the worktree's hidden folder is not why green failed");
    }
    // The temporary folder may be missing or too small, which must not cost the verdict.
    let try_there = || {
        let folder = tempfile::TempDir::with_prefix_in("regression-proof-", &temporary).ok()?;
        let cache = Cache { folder: folder.path().to_owned().try_into().ok()? };
        let other = Workshop::open(workshop.context, &cache, show).ok();
        let mut other = other.filter(|other| !is_hidden(&other.installer.worktree.root))?;
        other.inputs.clone_from(&workshop.inputs);
        let mut once = options.clone();
        (once.run.repeat, once.worktree.old_tests, once.worktree.hunks) = (Some(1), false, false);
        green_outcome(&run(&mut other, aim, &once, &mut litter.clone()).ok()?.0)
    };
    let outcome = try_there();
    signals::check()?;
    Ok(outcome == Some(Outcome::Passed))
}
