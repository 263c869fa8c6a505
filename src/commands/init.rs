use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::options::BaseOption;
use crate::system::git::Repo;
use crate::workflow::Context;

/// Create the evidence folder and store the base
///
/// Creates .regression-proof/ and adds it to git's info/exclude. The first recording does the
/// same, so this is needed only to choose a base other than the default branch.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof init --base origin/develop")]
pub struct Init {
    #[command(flatten)]
    base: BaseOption,
}

impl Init {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let repo = Repo::discover()?;
        let context = Context::open(&repo)?;
        let (base, _) = context.base(self.base.base.as_deref())?;
        context.store_base(&base)?;
        format.done(&format!("Ready. The base is {}.", base.name))
    }
}
