use super::Format;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::system::cache::Cache;
use crate::system::console;
use crate::system::git::Repo;
use crate::system::store::Store;

/// Remove this checkout's evidence and scratch copy
///
/// Removes .regression-proof/, with its config and logs, and this checkout's part of the cache.
/// Without --yes it asks on a terminal, and elsewhere exits 2.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof clean --yes")]
pub struct Clean {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Clean {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let repo = Repo::discover()?;
        let store = Store::open(&repo)?;
        let answer = if self.yes {
            Some(true)
        } else {
            console::confirm("Remove this checkout's evidence and scratch copy?")
        };
        if !answer.ok_or_else(|| {
            Error::usage("there is no terminal to ask on").help("run `git regression-proof clean --yes`")
        })? {
            return format.done("Nothing was removed.");
        }
        if let Ok(cache) = Cache::of_user() {
            if cache.slot_folder(&repo.top).exists() {
                cache.claim(&repo.worktrees())?.remove()?;
            }
            cache.trim(u64::MAX);
        }
        store.remove()?;
        format.done("Removed the evidence and the scratch copy.")
    }
}
