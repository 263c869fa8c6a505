use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::system::git::Repo;
use crate::workflow::{Context, status};

/// Show the verdict, why, and the next command
///
/// Runs nothing. Evidence is bound to content, so committing, rewording or squashing keeps it
/// fresh, and so does undoing an edit. Exits 0 if the claim is proven, else 1.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof status
  git regression-proof status --json")]
pub struct Status {}

pub fn run(format: Format) -> Result<Exit> {
    let standing = status::of_store(&Context::open(&Repo::discover()?)?)?;
    let assessment = standing.assess();
    format.verdict(&assessment)?;
    Ok(assessment.exit())
}
