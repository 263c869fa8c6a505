use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::options::CommitOptions;
use crate::render::json::Document;
use crate::render::terminal;
use crate::system::cache::Cache;
use crate::system::console;
use crate::system::git::Repo;
use crate::workflow::Context;
use crate::workflow::replay::{self, Aim};

/// Prove a fix that is already written
///
/// Splits the change into tests and fix, and runs the tests twice in a scratch worktree: with the
/// fix (green), and on the merge base without it (red). The change is everything since the merge
/// base, uncommitted and untracked files included.
///
/// With no COMMAND, one is inferred for pytest, unittest, jest, vitest, mocha, node:test, ava, tsd,
/// tape, cargo or go. It runs the changed tests, and is widened if those prove nothing.
///
/// The worktree borrows the checkout's virtual environment, node_modules, compiled Rust
/// dependencies and submodules, and still runs its own code. Your repository is left as it was.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof prove
  git regression-proof prove --dry-run
  git regression-proof prove --commit HEAD~2
  git regression-proof prove --setup-command 'npm run build' 'node --test test/parser.test.js'")]
pub struct Prove {
    /// Prove this commit against its first parent
    #[arg(long, value_name = "REF", conflicts_with = "green_ref")]
    commit: Option<String>,

    /// Prove this ref against the base, instead of the checkout
    #[arg(long, value_name = "REF")]
    green_ref: Option<String>,

    /// Print the split, the command and what would be borrowed, and run nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    options: CommitOptions,
}

impl Prove {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let aim = self
            .commit
            .clone()
            .map(Aim::Commit)
            .or(self.green_ref.clone().map(Aim::Ref))
            .unwrap_or(Aim::Checkout);
        if !self.dry_run {
            return record(&aim, &self.options, format);
        }
        let plan = replay::dry_run(&Context::open(&Repo::discover()?)?, &aim, &self.options)?;
        match format {
            Format::Text => console::print(&terminal::dry_run(&plan))?,
            Format::Json => console::print_json(Document::DryRun(plan))?,
        }
        Ok(Exit::Done)
    }
}

pub fn record(aim: &Aim, options: &CommitOptions, format: Format) -> Result<Exit> {
    let standing = replay::record(&Context::open(&Repo::discover()?)?, &Cache::of_user()?, aim, options)?;
    let assessment = standing.assess();
    format.verdict_after_running(&assessment)?;
    Ok(assessment.exit_after_running())
}
