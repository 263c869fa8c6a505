use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::model::job::Role;
use crate::options::RunOptions;
use crate::system::git::Repo;
use crate::workflow::{Context, record};

/// Run the test after the fix, expecting it to pass, and record that
///
/// Runs COMMAND in the checkout, and records the result with the review hints. Exits 0 if the
/// tests ran and passed. With no COMMAND it reuses red's command, folder and timeout, unless a
/// secret was removed from the command. Red's --junit, --test and --fix carry over too.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof green
  git regression-proof green --repeat 5")]
pub struct Green {
    #[command(flatten)]
    run: RunOptions,
}

impl Green {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let loaded = record::green(&Context::open(&Repo::discover()?)?, &self.run)?;
        format.verdict_after_running(&loaded, self.run.quiet, |it| it.exit_of_step(Role::Green))
    }
}
