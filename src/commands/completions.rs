use clap::CommandFactory;

use super::Cli;
use crate::error::Result;
use crate::exit::Exit;
use crate::system::console;

const NAME: &str = "git-regression-proof";

/// Git's bash completion calls this function, which clap does not define.
const BASH_BRIDGE: &str = r#"
_git_regression_proof() {
    local COMP_WORDS=(git-regression-proof "${words[@]:__git_cmd_idx+1}") COMP_CWORD=$((cword - __git_cmd_idx))
    _git__regression__proof git-regression-proof "$cur" "$prev"
}
"#;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Print a completion script for bash, zsh or fish
///
/// The script completes after `git regression-proof`. Save it under the name that your shell loads
/// on demand, as in the examples. For zsh, the folder must be on fpath.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof completions bash > ~/.local/share/bash-completion/completions/git-regression-proof
  git regression-proof completions zsh > ~/.zfunc/_git-regression-proof
  git regression-proof completions fish > ~/.config/fish/completions/git-regression-proof.fish")]
pub struct Completions {
    /// The shell
    #[arg(value_name = "SHELL")]
    shell: Shell,
}

fn generated(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), NAME, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

impl Completions {
    pub fn run(&self) -> Result<Exit> {
        let script = match self.shell {
            // clap spells a name with hyphens in two ways, and then finds no subcommand.
            Shell::Bash => {
                generated(clap_complete::Shell::Bash)
                    .replace("git__subcmd__regression__subcmd__proof", "git__regression__proof")
                    + BASH_BRIDGE
            }
            Shell::Zsh => generated(clap_complete::Shell::Zsh),
            Shell::Fish => generated(clap_complete::Shell::Fish),
        };
        console::print_exactly(&script)?;
        Ok(Exit::Done)
    }
}
