use super::{Format, prove};
use crate::error::Result;
use crate::exit::Exit;
use crate::options::CommitOptions;
use crate::workflow::prove::{Aim, Switches};

/// Run a red commit and a green commit, and record both
///
/// Both run in the scratch copy. Only local refs are used. If the tests differ
/// between the two, red runs with green's tests, so a test that was weakened is refuted.
///
/// If red holds more than tests, or green holds newer commits of the base, the merge base runs with
/// green's tests too, and a pass there refutes the claim. The merge base is taken between the base
/// and red, so a fix that is already merged can be verified. With no COMMAND, one is inferred as for
/// prove.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof verify-commits --red-ref HEAD~1 'npm test'
  git regression-proof verify-commits --red-ref 1a2b3c4 --green-ref fix --command-id lexer")]
pub struct VerifyCommits {
    /// The commit that has the test, but not the fix
    #[arg(long, value_name = "REF")]
    red_ref: String,

    /// The commit that has the fix
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    green_ref: String,

    #[command(flatten)]
    options: CommitOptions,
}

impl VerifyCommits {
    pub fn run(&self, format: Format) -> Result<Exit> {
        prove::record(
            &Aim::Pair { red: self.red_ref.clone(), green: self.green_ref.clone() },
            &self.options,
            Switches::default(),
            format,
        )
    }
}
