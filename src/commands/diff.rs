use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::options::{BaseOption, SplitOptions};
use crate::render::{json, terminal};
use crate::system::git::Repo;
use crate::workflow::{Context, record};

/// Record and print the review hints
///
/// Looks at the change from the merge base to the checkout: its size, lockfiles, each dependency
/// that was added, removed or bumped, generated and binary files, deleted tests, and changes to CI
/// files or the policy. Hints advise; they never change the verdict. green and prove record them too.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof diff
  git regression-proof diff --base origin/release --json")]
pub struct Diff {
    #[command(flatten)]
    base: BaseOption,
    #[command(flatten)]
    split: SplitOptions,
}

impl Diff {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let loaded =
            record::diff(&Context::open(&Repo::discover()?)?, self.base.base.as_deref(), &self.split)?;
        let assessment = loaded.assess();
        let view = loaded.view(&assessment);
        format.print(|| terminal::hints(&view), || json::judgement(&view, None))?;
        Ok(Exit::Done)
    }
}
