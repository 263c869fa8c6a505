use std::io::{IsTerminal, Read};

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::Format;
use crate::error::{Doing, Error, Result};
use crate::exit::Exit;
use crate::model::text::decode;
use crate::options::CommitOptions;
use crate::render::json::Document;
use crate::system::console;
use crate::system::git::Repo;
use crate::workflow::Context;
use crate::workflow::prove::stop_hook;

/// Send a coding agent back to work if its change takes a shortcut
///
/// For the hook that an agent runs when it is about to stop. It reads the hook's JSON on stdin, and
/// looks at everything since the merge base, uncommitted work included.
///
/// A fix must be proven. A change counts as one unless it says otherwise, by the type of its first
/// commit or of its branch (feat, refactor, chore and so on), or is new code. Any change is sent
/// back for a test that it breaks, drops or weakens, and for code that no longer loads. No waiver
/// clears that, and no option that the agent gave to prove.
///
/// To send the agent back it exits 2, with a few lines on stderr. It exits 0 the second time, and
/// where there is no repository, base or change. Any error exits 1, which does not hold an agent.
/// The evidence that prove stored is left as it is.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof stop-hook
  echo '{}' | git regression-proof stop-hook --only-claimed")]
pub struct StopHook {
    /// Ask for a proof only if a commit claims a fix, as the gate does
    #[arg(long)]
    only_claimed: bool,

    #[command(flatten)]
    options: CommitOptions,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
struct Input {
    /// Whether the agent goes on only because a stop hook sent it back.
    stop_hook_active: Option<bool>,
    cwd: Option<Utf8PathBuf>,
}

impl Input {
    fn parse(text: &str) -> Result<Self, serde_json::Error> {
        // Serde would also take a list for a struct.
        serde_json::from_value(serde_json::Value::Object(serde_json::from_str(text)?))
    }

    fn from_stdin() -> Result<Self> {
        let help = "an agent passes it; by hand, run `echo '{}' | git regression-proof stop-hook`";
        let (mut stdin, mut bytes) = (std::io::stdin(), Vec::new());
        if !stdin.is_terminal() {
            stdin.read_to_end(&mut bytes).doing("read", "standard input")?;
        }
        Self::parse(&decode(&bytes)).map_err(|cause| {
            Error::usage(format!("stdin is not the JSON object of a stop hook: {cause}")).help(help)
        })
    }
}

impl StopHook {
    /// Agents take the code of a usage error as an order to go on, and could then never stop.
    pub const ON_ERROR: Exit = Exit::NotProven;
    const SEND_BACK: Exit = Exit::Usage;

    pub fn run(&self, format: Format) -> Result<Exit> {
        let objection = self.objection().map_err(|mut error| {
            error.exit = Self::ON_ERROR;
            error
        })?;
        console::tell(objection.as_deref().unwrap_or_default());
        let exit = if objection.is_some() { Self::SEND_BACK } else { Exit::Done };
        if format == Format::Json {
            console::print_json(Document::Done {
                done: objection.unwrap_or("The agent may stop.".to_owned()),
            })?;
        }
        Ok(exit)
    }

    fn objection(&self) -> Result<Option<String>> {
        let input = Input::from_stdin()?;
        if input.stop_hook_active == Some(true) {
            return Ok(None);
        }
        // The agent may have moved to another worktree than the one in which hooks start.
        if let Some(folder) = input.cwd.filter(|folder| folder.is_dir()) {
            std::env::set_current_dir(&folder).doing("enter", &folder)?;
        }
        let Ok(repo) = Repo::discover() else { return Ok(None) };
        console::hide_progress(true);
        let context = Context { keeps_logs: false, ..Context::open(&repo)? };
        stop_hook::objection(&context, &self.options, self.only_claimed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_object_is_input() {
        let text = r#"{"last_assistant_message": "\"stop_hook_active\": true", "stop_hook_active": false}"#;
        assert_eq!(Input::parse(text).unwrap(), Input { stop_hook_active: Some(false), cwd: None });
        assert!((0..text.len()).all(|end| Input::parse(&text[..end]).is_err()));
        for other in ["[true, null]", "true", r#"{"stop_hook_active": "yes"}"#] {
            assert!(Input::parse(other).is_err(), "{other}");
        }
    }
}
