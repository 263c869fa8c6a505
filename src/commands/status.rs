use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::Assessment;
use crate::options::RefOption;
use crate::system::git::Repo;
use crate::workflow::{Context, status};

/// Show the verdict, why, and the next command
///
/// Runs nothing. Evidence is bound to content, so committing, rewording or squashing keeps it
/// fresh, and so does undoing an edit. Each branch keeps its own evidence. Exits 0 if the claim is proven, else 1.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof status
  git regression-proof status --json --ref fix/lexer")]
pub struct Status {
    #[command(flatten)]
    about: RefOption,
}

impl Status {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let loaded = status::of_store(&Context::open(&Repo::discover()?)?, self.about.name.as_deref())?;
        format.verdict(&loaded, Assessment::exit)
    }
}
