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

/// Some versions of fish do not pass `git NAME` on to the completion of `git-NAME`.
const FISH_BRIDGE: &str = "
function __git_regression_proof_complete
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- regression-proof $words)]
    complete -C (string join ' ' -- git-regression-proof (string escape -- $words) (commandline -ct))
end
complete -c git -f -n '__fish_seen_subcommand_from regression-proof' -a '(__git_regression_proof_complete)'
";

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Print a completion script for bash, zsh or fish
///
/// The script completes after `git regression-proof`. Save it where your shell loads it, as in the
/// examples. For zsh, the folder must be on fpath.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  folder=~/.local/share/bash-completion/completions; mkdir -p $folder
  git regression-proof completions bash > $folder/git-regression-proof
  mkdir -p ~/.zfunc
  git regression-proof completions zsh > ~/.zfunc/_git-regression-proof
  mkdir -p ~/.config/fish/conf.d
  git regression-proof completions fish > ~/.config/fish/conf.d/git-regression-proof.fish")]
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
            Shell::Fish => generated(clap_complete::Shell::Fish) + FISH_BRIDGE,
        };
        console::print_exactly(&script)?;
        Ok(Exit::Done)
    }
}
