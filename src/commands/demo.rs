use camino::Utf8Path;

use super::Format;
use crate::error::{Doing, Error, Result};
use crate::exit::Exit;
use crate::options::{CommitOptions, RunOptions};
use crate::render::{json, markdown, terminal};
use crate::system::cache::Cache;
use crate::system::console;
use crate::system::environment::Environment;
use crate::system::git::{Git, Repo};
use crate::workflow::Context;
use crate::workflow::prove::{self, Aim, Switches};

const LIBRARY: &str = include_str!("../../templates/demo/plural.sh");
const TEST: &str = include_str!("../../templates/demo/test-plural.sh");
/// The bug, and the fix that the library has in its place.
const BUG: (&str, &str) = ("-le 1", "-eq 1");

/// Prove a small fix in a temporary repository
///
/// Makes a repository with a bug, adds a test and the fix, runs prove for real, and prints the
/// Markdown. It needs only git and sh, and leaves nothing behind.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof demo")]
pub struct Demo {}

#[expect(clippy::disallowed_methods, reason = "the folder is new, and holds no link")]
fn make_repository(folder: &Utf8Path) -> Result<Repo> {
    let write =
        |name: &str, text: &str| std::fs::write(folder.join(name), text).doing("write", folder.join(name));
    let environment: Environment =
        std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("GIT_")).collect();
    let git = Git::new(folder, environment.clone())
        .with("GIT_CONFIG_GLOBAL", "/dev/null")
        .with("GIT_CONFIG_NOSYSTEM", "1");
    std::fs::create_dir(folder).doing("create", folder)?;
    write("plural.sh", &LIBRARY.replace(BUG.1, BUG.0))?;
    git.output(&["init", "--quiet", "--initial-branch=main"])?;
    git.output(&["add", "--force", "plural.sh"])?;
    git.output(&["-c", "user.name=demo", "-c", "user.email=", "commit", "--quiet", "--message=Add plural"])?;
    write("plural.sh", LIBRARY)?;
    write("test-plural.sh", TEST)?;
    Repo::open(folder, environment)
}

pub fn run(format: Format) -> Result<Exit> {
    let temporary = tempfile::tempdir().doing("create", "a temporary folder")?;
    let folder = Utf8Path::from_path(temporary.path()).ok_or_else(|| Error::usage("TMPDIR is not UTF-8"))?;
    let repo = make_repository(&folder.join("demo"))?;
    console::progress("plural.sh says \"0 file\". The fix and a new test are written, and not committed.");
    console::progress("git regression-proof prove 'sh test-plural.sh'");
    let mut options = CommitOptions {
        run: RunOptions { command: vec!["sh test-plural.sh".to_owned()], ..RunOptions::default() },
        ..CommitOptions::default()
    };
    options.base.base = Some("main".to_owned());
    let loaded = prove::record(
        &Context::open(&repo)?,
        &Cache { folder: folder.join("cache") },
        &Aim::Checkout,
        &options,
        Switches::default(),
    )?;
    let assessment = loaded.assess();
    let view = loaded.view(&assessment);
    let body = markdown::body(&view, markdown::Options::default());
    console::blank_line();
    format.print(
        || format!("{}\n{body}", terminal::status(&view, console::width())),
        || json::judgement(&view, Some(body.clone())),
    )?;
    Ok(assessment.exit_after_running())
}
