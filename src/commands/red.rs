use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::model::job::Role;
use crate::options::{RedOptions, RunOptions};
use crate::system::git::Repo;
use crate::workflow::{Context, record};

/// Run the test before the fix, expecting it to fail, and record that
///
/// Runs COMMAND in the checkout and discards any earlier green. With no COMMAND, it takes the one
/// that prove would start with. Exits 0 if a test really failed.
/// A compile error, a missing module or a filter that matches nothing is no failing test, whatever
/// the patterns say. If one of those is the bug, declare it with --expect.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof red 'npm test'
  git regression-proof red --red-contains 'unterminated string' -- pytest -k lexer
  git regression-proof red --expect crash ./build/parse-empty")]
pub struct Red {
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    red: RedOptions,
}

impl Red {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let loaded = record::red(&Context::open(&Repo::discover()?)?, &self.run, &self.red)?;
        format.verdict_after_running(&loaded, self.run.quiet, |it| it.exit_of_step(Role::Red))
    }
}
