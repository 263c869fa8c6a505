//! The options that several commands share.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::model::spec::{ArtifactPolicy, Expect, MAX_TIMEOUT_MS};

#[derive(Debug, Clone, Default, Args)]
pub struct RunOptions {
    /// The test command. One argument goes to `sh -c`; several after `--` keep their boundaries
    #[arg(value_name = "COMMAND")]
    pub command: Vec<String>,

    /// Take the command, its folder, its setup and its patterns from the policy file
    #[arg(long, value_name = "ID")]
    pub command_id: Option<String>,

    /// Run in this folder, given from the top level [default: the current folder]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,

    /// Stop a run after this many milliseconds [default: 600000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_TIMEOUT_MS))]
    pub timeout_ms: Option<u64>,

    /// Run each side N times; all runs must agree [default: 3, or 2 if a run is slow; 1 for red and green]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub repeat: Option<u32>,

    /// Read results from the JUnit XML or TRX files that the run writes, given from the command's folder
    #[arg(long, value_name = "GLOB", value_parser = NonEmptyStringValueParser::new())]
    pub junit: Option<String>,

    /// Show no test output and no progress, only the answer
    #[arg(long, short)]
    pub quiet: bool,

    #[command(flatten)]
    pub split: SplitOptions,
}

#[derive(Debug, Clone, Default, Args)]
pub struct SplitOptions {
    /// Count these changed files as tests (repeatable)
    #[arg(long = "test", value_name = "GLOB")]
    pub test_globs: Vec<String>,

    /// Count these changed files as the fix (repeatable)
    #[arg(long = "fix", value_name = "GLOB")]
    pub fix_globs: Vec<String>,
}

#[derive(Debug, Clone, Default, Args)]
pub struct RedOptions {
    /// Red's output must match this regular expression (repeatable)
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    pub red_match: Vec<String>,

    /// Red's output must not match this regular expression (repeatable)
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    pub red_not_match: Vec<String>,

    /// Red's output must contain this text (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub red_contains: Vec<String>,

    /// Declare that the bug is a build error, a crash, a hang, a missing name, or shows only sometimes
    #[arg(long, value_name = "KIND")]
    pub expect: Option<Expect>,
}

#[derive(Debug, Clone, Default, Args)]
pub struct BaseOption {
    /// The branch that the change is for [default: the stored base, else the nearest of the tracked and default branches]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
}

#[derive(Debug, Clone, Default, Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are the command line's switches")]
pub struct WorktreeOptions {
    /// Run this on each side before the test, in the test's folder (repeatable)
    #[arg(long, value_name = "CMD")]
    pub setup_command: Vec<String>,

    /// What setup commands may change [default: ignored-only]
    #[arg(long, value_name = "POLICY")]
    pub setup_artifact_policy: Option<ArtifactPolicy>,

    /// Under allow-listed, setup may also change these files (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub allow_setup_change: Vec<String>,

    /// Also copy these ignored files from the checkout (repeatable)
    #[arg(long, value_name = "GLOB", conflicts_with = "no_borrow")]
    pub borrow: Vec<String>,

    /// Use nothing that is installed in the checkout
    #[arg(long)]
    pub no_borrow: bool,

    /// Let each side download and install its own dependencies
    #[arg(long)]
    pub install: bool,

    /// Let the steps that the tool chooses write to this folder too (repeatable)
    #[arg(long, value_name = "DIR")]
    pub allow_write: Vec<String>,

    /// Also run the project's whole suite, to find every test that the change breaks or drops
    #[arg(long)]
    pub suite: bool,
    /// Show the tests' output on a terminal too, and not only a line for each step
    #[arg(long, short, conflicts_with = "quiet")]
    pub verbose: bool,
    /// Also run the base's tests on the fixed code, to show rewritten expectations
    #[arg(long)]
    pub old_tests: bool,

    /// Also undo each hunk of the fix alone, to show which ones the test pins
    #[arg(long)]
    pub hunks: bool,

    /// The time that --hunks may take in all, in milliseconds [default: 120000]
    #[arg(long, value_name = "N", requires = "hunks", value_parser = clap::value_parser!(u64).range(..=MAX_TIMEOUT_MS))]
    pub hunks_budget_ms: Option<u64>,
}

/// The options of `verify-commits`, `prove` and `audit`.
#[derive(Debug, Clone, Default, Args)]
pub struct CommitOptions {
    #[command(flatten)]
    pub base: BaseOption,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub red: RedOptions,
    #[command(flatten)]
    pub worktree: WorktreeOptions,
}

#[derive(Debug, Clone, Default, Args)]
pub struct RefOption {
    /// Use the evidence about this branch or commit [default: the latest made on the current branch]
    #[arg(long = "ref", value_name = "REF")]
    pub name: Option<String>,
}
