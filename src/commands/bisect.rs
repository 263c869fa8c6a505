use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::system::console;
use crate::system::git::Repo;
use crate::workflow::Context;
use crate::workflow::prove::bisect;

/// Find the commit that brought the bug in
///
/// Runs the tests of the stored proof on older commits of the base, in the scratch copy. It tries
/// the tags first, from the newest back and at most ten, until the test passes on one. It then goes
/// back in growing steps until the bug is gone, and halves the range. Last, it tries a few commits
/// between failures, in case the bug was fixed and came back.
///
/// Where today's test files do not load, only the tests that show the bug are put into that commit's
/// own files. A commit on which they still do not load, or fail with another message, is skipped. If
/// that hides the answer, a range is given. If the test passes nowhere, no commit is blamed.
///
/// The result is stored, and the body gains one line with the commit and the tags on which the test
/// failed. Your checkout and git's own bisect state are left as they were.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof bisect
  git regression-proof bisect --good v1.2.0 --install")]
pub struct Bisect {
    /// Search no further back than this commit, which does not have the bug
    #[arg(long, value_name = "REF")]
    good: Option<String>,

    /// Let old commits download and install their own dependencies
    #[arg(long)]
    install: bool,

    /// Show no progress, only the answer
    #[arg(long, short)]
    quiet: bool,
}

impl Bisect {
    pub fn run(&self, format: Format) -> Result<Exit> {
        console::hide_progress(self.quiet);
        let loaded = bisect::run(&Context::open(&Repo::discover()?)?, self.good.as_deref(), self.install)?;
        format.verdict_after_running(&loaded, self.quiet, |_| Exit::Done)
    }
}
