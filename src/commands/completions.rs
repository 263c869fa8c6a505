use clap::CommandFactory;

use super::Cli;
use crate::error::Result;
use crate::exit::Exit;
use crate::system::console;

const NAME: &str = "git-regression-proof";

/// Git's bash completion calls this function, which clap does not define. It does so for an alias too, but leaves
/// out the words that the alias adds.
const BASH_BRIDGE: &str = r#"
_git_regression_proof() {
    case $prev in --base | --commit | --good | --green-ref | --red-ref | --ref) __git_complete_refs; return ;; esac
    local expansion added=()
    expansion=$(git config --get "alias.${COMP_WORDS[__git_cmd_idx]}" 2>/dev/null) && read -ra added <<<"${expansion#*regression-proof}"
    local COMP_WORDS=(git-regression-proof "${added[@]}" "${words[@]:__git_cmd_idx+1}")
    local COMP_CWORD=$((cword - __git_cmd_idx + ${#added[@]}))
    _git__regression__proof git-regression-proof "$cur" "$prev"
}
"#;

const REFS: &str = "git for-each-ref --format='%(refname:short)' 2>/dev/null";

/// Some versions of fish do not pass `git NAME` on to the completion of `git-NAME`.
const FISH_BRIDGE: &str = "
function __git_regression_proof_words
    set -l words (commandline -opc)
    set -l expansion (git config --get alias.$words[2] 2>/dev/null | string split ' ')
    set -q expansion[1]; and set words $expansion $words[3..-1]
    set -l at (contains -i -- regression-proof $words); or return
    set -e words[1..$at]
    string join ' ' -- git-regression-proof (string escape -- $words) (commandline -ct)' ' | string replace -r ' $' ''
end
complete -c git -f -n '__git_regression_proof_words >/dev/null' -a '(complete -C (__git_regression_proof_words))'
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
            Shell::Zsh => {
                let refs = format!("\n_git_regression_proof_refs() {{ compadd -- $({REFS}) }}\n");
                generated(clap_complete::Shell::Zsh)
                    .replace(":REF:_default", ":REF:_git_regression_proof_refs")
                    .replacen('\n', &refs, 1)
            }
            Shell::Fish => {
                let refs = format!(
                    "complete -c {NAME} -l base -l commit -l good -l green-ref -l red-ref -l ref -x -a \"({REFS})\"\n"
                );
                generated(clap_complete::Shell::Fish) + &refs + FISH_BRIDGE
            }
        };
        console::print_exactly(&script)?;
        Ok(Exit::Done)
    }
}
