//! Furnishes the scratch worktree with what the checkout has installed.

mod install;
mod siblings;

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use camino::Utf8Path;

pub use self::install::Installer;
use super::disk;
use super::environment::{self, Environment};
use super::git::Repo;
use crate::ecosystem::loan::{Lender, Loan, Plan};
use crate::ecosystem::{self, ECOSYSTEMS, Ecosystem};
use crate::error::{Error, Result};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::split::classify::by_name;

/// Lists of folders that can lead a command into the checkout.
const SEARCH_PATHS: &[&str] = &[
    "PATH",
    "PYTHONPATH",
    "NODE_PATH",
    "RUBYLIB",
    "PERL5LIB",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "CLASSPATH",
];

/// Ignored files that no test needs.
const CLUTTER: &[&str] = &[
    ".DS_Store",
    "Thumbs.db",
    ".idea",
    ".vscode",
    ".zed",
    ".direnv",
    "*.swp",
    "*~",
    "*.orig",
    "*.pyc",
    "*.log",
    ".cache",
    ".coverage*",
    "coverage",
    "htmlcov",
    ".phpunit.result.cache",
    "*.dist-info",
    "target",
];

/// Everything that one change borrows.
pub struct Furnishing {
    pub loans: Vec<Loan>,
    pub environment: Environment,
    /// The ecosystems whose packages come from the checkout, whatever a side declares.
    pub with_fixed_dependencies: Vec<&'static dyn Ecosystem>,
    /// How many folders above the checkout its manifests reach.
    sibling_levels: usize,
    may_borrow: bool,
}

impl Furnishing {
    /// `ignored` is all that the checkout ignores, and `extra` is what `--borrow` asks for.
    pub fn plan(repo: &Repo, lender: &Lender, ignored: &[RepoPath], extra: &Globs) -> Result<Self> {
        let mut furnishing = Self {
            loans: Vec::new(),
            environment: environment::for_commands(&repo.git_variables),
            with_fixed_dependencies: Vec::new(),
            sibling_levels: siblings::levels(lender.files),
            may_borrow: lender.may_borrow,
        };
        furnishing.redirect_search_paths(lender);
        for &ecosystem in ECOSYSTEMS {
            let plan = ecosystem.borrow(lender);
            furnishing.with_fixed_dependencies.extend(plan.fixes_dependencies.then_some(ecosystem));
            furnishing.adopt(plan);
        }
        if !extra.is_empty() {
            let covered = furnishing.paths(lender.worktree);
            let nested = repo.nested_repositories()?;
            for path in ignored
                .iter()
                .chain(&nested)
                .filter(|path| !covered.contains(path))
                .flat_map(|path| matching(path, extra, &repo.top))
            {
                if is_tied_to_its_sources(&path, &repo.top) {
                    return Err(Error::usage(format!("{path} cannot be borrowed: a configured build folder names the checkout, and would build there"))
                        .help("configure on each side instead, as in --setup-command 'cmake -B build'"));
                }
                furnishing.loans.push(Loan::Copy(path));
            }
        }
        // What green tracks is green's own.
        furnishing.loans.retain(|loan| match loan {
            Loan::Copy(path) | Loan::Keep(path) | Loan::Relocated { path, .. } => {
                lender.files.paths().binary_search(path).is_err()
            }
            _ => true,
        });
        Ok(furnishing)
    }

    fn adopt(&mut self, plan: Plan) {
        self.loans.extend(plan.loans);
        for (name, value) in plan.variables {
            match value {
                Some(value) => self.environment.insert(name.into(), value.into()),
                None => self.environment.remove(std::ffi::OsStr::new(name)),
            };
        }
        let path = self.environment.entry("PATH".into()).or_default();
        if let Ok(joined) =
            std::env::join_paths(plan.path.into_iter().map(PathBuf::from).chain(std::env::split_paths(path)))
        {
            *path = joined;
        }
    }

    fn redirect_search_paths(&mut self, lender: &Lender) {
        let redirect = |folder: PathBuf| {
            let real = Some(&folder)
                .filter(|folder| folder.is_absolute())
                .and_then(|folder| folder.canonicalize().ok());
            let inside = real.as_ref().unwrap_or(&folder).strip_prefix(lender.checkout).map(Path::to_owned);
            inside.map_or(folder, |inside| lender.worktree.as_std_path().join(inside))
        };
        for (_, value) in
            self.environment.iter_mut().filter(|(name, _)| SEARCH_PATHS.iter().any(|known| name == known))
        {
            if let Ok(joined) = std::env::join_paths(std::env::split_paths(value).map(redirect)) {
                *value = joined;
            }
        }
    }

    /// The paths in the worktree that loans take up. They stay when the sides change.
    pub fn paths(&self, worktree: &Utf8Path) -> BTreeSet<RepoPath> {
        let path = |loan: &Loan| match loan {
            Loan::Copy(path)
            | Loan::Packages(path)
            | Loan::Relocated { path, .. }
            | Loan::Keep(path)
            | Loan::Seed { to: path, .. } => Some(path.clone()),
            Loan::Overlay { at, .. } => at.strip_prefix(worktree).ok().map(|inside| inside.as_str().into()),
            Loan::Compiled { .. } => None,
        };
        self.loans.iter().filter_map(path).collect()
    }

    pub fn describe(&self, checkout: &Utf8Path) -> Vec<String> {
        let shown = |path: &Utf8Path| path.strip_prefix(checkout).unwrap_or(path).to_string();
        let describe = |loan: &Loan| match loan {
            Loan::Copy(path) | Loan::Packages(path) | Loan::Relocated { path, .. } => Some(path.to_string()),
            Loan::Seed { from, .. } => {
                from.as_ref().map(|from| format!("{} (compiled dependencies only)", shown(from)))
            }
            Loan::Overlay { of, .. } => Some(format!("{} (through an overlay)", shown(of))),
            Loan::Keep(_) | Loan::Compiled { .. } => None,
        };
        self.loans
            .iter()
            .filter_map(describe)
            .chain((self.sibling_levels > 0).then(|| "the folders beside the checkout (as links)".to_owned()))
            .collect()
    }

    /// The checkout's ignored files that the worktree does not have, caches aside.
    /// A log counts only if it is among the tests, or `clues` name it.
    pub fn lacking(
        &self,
        ignored: &[RepoPath],
        clues: &str,
        checkout: &Utf8Path,
        worktree: &Utf8Path,
    ) -> Result<Vec<RepoPath>> {
        let unborrowed = if self.may_borrow { &[][..] } else { &["node_modules", ".venv"] };
        let (installed, clutter) = (
            Globs::new(ecosystem::installed().filter(|glob| !unborrowed.contains(glob)))?,
            Globs::new(CLUTTER)?,
        );
        let may_be_an_input = |path: &RepoPath| {
            path.extension() == "log" && (by_name(path).is_some() || clues.contains(path.name()))
        };
        let is_needless =
            |path: &RepoPath| installed.matches(path) || clutter.matches(path) && !may_be_an_input(path);
        let covered = self.paths(worktree);
        let is_lacking = |path: &RepoPath| {
            !is_needless(path)
                && !path.ancestors().any(|above| covered.contains(&above))
                && path.under(worktree).symlink_metadata().is_err()
        };
        let first_lacking = |path: &RepoPath| {
            let mut files = files_at(path, checkout).peekable();
            let file = if files.peek().is_none() {
                Some(path.clone()).filter(is_lacking)
            } else {
                files.find(is_lacking)
            }?;
            Some(if path.under(worktree).exists() { file } else { path.clone() })
        };
        Ok(ignored
            .iter()
            .filter(|path| !is_needless(path) && !covered.contains(path))
            .filter_map(first_lacking)
            .collect())
    }
}

fn files_at<'a>(path: &RepoPath, root: &'a Utf8Path) -> impl Iterator<Item = RepoPath> + use<'a> {
    disk::files_under(&path.under(root)).filter_map(move |entry| {
        Some(RepoPath::from_bytes(entry.path().strip_prefix(root).ok()?.as_os_str().as_bytes()))
    })
}

fn is_tied_to_its_sources(path: &RepoPath, checkout: &Utf8Path) -> bool {
    files_at(path, checkout)
        .any(|file| ["CMakeCache.txt", "build.ninja", "config.status"].contains(&file.name()))
}

fn matching(ignored: &RepoPath, globs: &Globs, checkout: &Utf8Path) -> Vec<RepoPath> {
    if globs.matches(ignored) {
        vec![ignored.clone()]
    } else {
        files_at(ignored, checkout).filter(|file| globs.matches(file)).collect()
    }
}
