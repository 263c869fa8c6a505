use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::gate::Gate;
use crate::options::CommitOptions;
use crate::render::json::Document;
use crate::render::terminal;
use crate::system::cache::Cache;
use crate::system::console;
use crate::system::git::Repo;
use crate::workflow::Context;
use crate::workflow::prove::{self, Aim, Switches};

/// Prove a fix that is already written
///
/// Splits the change into tests and fix, and runs the tests in a scratch copy: with the fix (green),
/// and on the merge base without it (red). The change is everything since the merge base,
/// uncommitted and untracked files included.
///
/// With no COMMAND, one is inferred from the project's own scripts and build files. It runs the
/// changed tests, and is widened if those prove nothing.
///
/// The scratch copy uses the packages that are installed in your checkout where they fit, and builds
/// what the tests need on each side. Your repository is left as it was.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof prove
  git regression-proof prove --dry-run
  git regression-proof prove --commit HEAD~2
  git regression-proof prove --gate --install --base origin/main
  git regression-proof prove --if-stale --quiet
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

    /// Exit 1 only if the change claims to be a fix and the answer is one that the policy's gate refuses
    #[arg(long, conflicts_with = "dry_run")]
    gate: bool,

    /// If there is fresh evidence for these arguments, answer with it and run nothing
    #[arg(long, conflicts_with = "dry_run")]
    if_stale: bool,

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
            return record(
                &aim,
                &self.options,
                Switches { gate: self.gate, if_stale: self.if_stale },
                format,
            );
        }
        let plan = prove::dry_run(&Context::open(&Repo::discover()?)?, &aim, &self.options)?;
        match format {
            Format::Text => console::print(&terminal::dry_run(&plan))?,
            Format::Json => console::print_json(Document::DryRun(plan))?,
        }
        Ok(Exit::Done)
    }
}

pub fn record(aim: &Aim, options: &CommitOptions, switches: Switches, format: Format) -> Result<Exit> {
    console::hide_progress(options.run.quiet);
    let loaded =
        prove::record(&Context::open(&Repo::discover()?)?, &Cache::of_user()?, aim, options, switches)?;
    format.verdict_after_running(&loaded, options.run.quiet, |assessment| match assessment.gate() {
        None => assessment.exit_after_running(),
        Some(Gate::Failed) => Exit::NotProven,
        Some(Gate::Passed | Gate::Unchecked | Gate::Waived | Gate::NotApplicable) => Exit::Done,
    })
}
