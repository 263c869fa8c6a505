use super::Format;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::model::text::regex;
use crate::render::json::{Check, CheckState, Document};
use crate::render::terminal;
use crate::system::cache::Cache;
use crate::system::git::Repo;
use crate::system::store::Store;
use crate::system::{console, disk, environment, process};
use crate::workflow::Context;
use crate::workflow::base::Start;

const OLDEST_GIT: (u32, u32) = (2, 39);
const LARGE_CACHE_BYTES: u64 = 10 << 30;

/// Check the set-up, and say how to cure each problem
///
/// Checks git, the repository, the base, the exclude line, the config, the policy, the report, the
/// man page, the size of the cache and confinement. It changes nothing. Advice leaves the exit code 0; a problem
/// gives the code that other commands would end with.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof doctor")]
pub struct Doctor {}

enum Found {
    Fine(String),
    Advice(String, &'static str),
}

#[derive(Default)]
struct Checks {
    done: Vec<Check>,
    exit: Option<Exit>,
}

impl Checks {
    fn add(&mut self, name: &'static str, found: Result<Found>) {
        let (state, detail, cure) = match found {
            Ok(Found::Fine(detail)) => (CheckState::Ok, detail, None),
            Ok(Found::Advice(detail, cure)) => (CheckState::Advice, detail, Some(cure.to_owned())),
            Err(error) => {
                self.exit.get_or_insert(error.exit);
                (
                    CheckState::Problem,
                    error.message,
                    error.help.or(Some("correct it at that place, or remove the file".to_owned())),
                )
            }
        };
        self.done.push(Check { name, state, detail, cure });
    }
}

pub fn run(format: Format) -> Result<Exit> {
    let mut checks = Checks::default();
    checks.add("git", git());
    match Repo::discover() {
        Ok(repo) => in_repository(&repo, &mut checks),
        Err(error) => checks.add("repository", Err(error)),
    }
    checks.add("man page", Ok(man_page()));
    checks.add("cache", cache());
    checks.add("confinement", Ok(confinement()));
    match format {
        Format::Text => console::print(&terminal::doctor(&checks.done))?,
        Format::Json => console::print_json(Document::Doctor { checks: checks.done })?,
    }
    Ok(checks.exit.unwrap_or(Exit::Done))
}

fn git() -> Result<Found> {
    let install = "install git 2.39 or later, and put it on PATH";
    let text = process::ask("git", &["--version"], ".".as_ref())
        .ok_or_else(|| Error::repository("git does not run").help(install))?;
    let version = regex!(r"([0-9]+)\.([0-9]+)")
        .captures(&text)
        .and_then(|found| Some((found[1].parse().ok()?, found[2].parse().ok()?)));
    if version < Some(OLDEST_GIT) {
        Err(Error::repository(format!("{text} is too old")).help(install))
    } else {
        Ok(Found::Fine(text))
    }
}

fn in_repository(repo: &Repo, checks: &mut Checks) {
    let store = match Store::open(repo) {
        Ok(store) => store,
        Err(error) => return checks.add("repository", Err(error)),
    };
    let shallow =
        repo.is_shallow.then(|| Found::Advice("this clone is shallow".to_owned(), "git fetch --unshallow"));
    checks.add("repository", Ok(shallow.unwrap_or(Found::Fine(repo.top.to_string()))));
    let is_visible = store.folder.exists() && !store.is_excluded();
    let hidden = if store.is_excluded() {
        "the evidence folder is hidden from git"
    } else {
        "the first recording will add it"
    };
    checks.add(
        "exclude",
        Ok(if is_visible {
            Found::Advice("git can see the evidence folder".to_owned(), "git regression-proof init")
        } else {
            Found::Fine(hidden.to_owned())
        }),
    );

    let config = store.config();
    let context = Context {
        repo,
        config: config.as_ref().ok().cloned().flatten().unwrap_or_default(),
        store,
        redactor: environment::redactor(),
        keeps_logs: false,
        output_redactor: std::sync::OnceLock::new(),
    };
    let presence = |exists| Found::Fine(if exists { "valid" } else { "none, and none is needed" }.to_owned());
    checks.add("config", config.map(|config| presence(config.is_some())));
    let start = repo.current_branch().and_then(|branch| context.start_of(None, "HEAD", branch.as_deref()));
    let tip = start.as_ref().ok().map(|start| start.tip.clone());
    let found =
        |start: Start| Found::Fine(format!("{} (merge base {})", start.base.name, start.merge_base.short()));
    checks.add("base", start.map(found));
    // The base's policy is the one in force, and the checkout's will be once it is merged.
    let policies = context.policy_for(None).and_then(|own| Ok([own, context.policy_for(tip.as_ref())?]));
    checks.add("policy", policies.map(|both| presence(both.iter().any(|(policy, _)| policy.exists()))));
    let report = context.store.read().and_then(|stored| match stored.damage {
        Some(damage) => Err(Error::not_proven(format!("it cannot be read: {damage}"))
            .help("record again, which keeps it under another name: git regression-proof prove")),
        None => Ok(Found::Fine(
            if stored.report.evidence.subject().is_some() { "readable" } else { "nothing is recorded yet" }
                .to_owned(),
        )),
    });
    checks.add("report", report);
}

fn man_page() -> Found {
    // A MANPATH without a leading or trailing colon turns off the search beside PATH.
    let is_exclusive =
        environment::variable("MANPATH").is_some_and(|path| !path.starts_with(':') && !path.ends_with(':'));
    let cure = if is_exclusive {
        "git regression-proof install-man-pages, and end MANPATH with a colon"
    } else {
        "git regression-proof install-man-pages"
    };
    let found = process::ask("man", &["-w", "git-regression-proof"], ".".as_ref())
        .filter(|path| path.starts_with('/'));
    found.map_or(
        Found::Advice("man does not find it, so `git help regression-proof` fails".to_owned(), cure),
        Found::Fine,
    )
}

fn confinement() -> Found {
    if process::can_confine(&std::env::temp_dir()) {
        Found::Fine("the steps that the tool chooses cannot write outside the scratch copy".to_owned())
    } else {
        let detail = "this system cannot confine a step, so tests and builds can write anywhere";
        Found::Advice(detail.to_owned(), "use Linux 5.19 or later with Landlock turned on, or a container")
    }
}

fn cache() -> Result<Found> {
    let folder = Cache::of_user()?.folder;
    let bytes: u64 = disk::files_under(folder.as_ref())
        .filter_map(|entry| entry.metadata().ok())
        .map(|found| found.len())
        .sum();
    let detail = format!("{} in {folder}", indicatif::HumanBytes(bytes));
    Ok(if bytes > LARGE_CACHE_BYTES {
        Found::Advice(detail, "git regression-proof clean, in checkouts that you are done with")
    } else {
        Found::Fine(detail)
    })
}
