//! Plans what the scratch copy takes from the checkout, and points the environment at the copy.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};

use crate::ecosystem::loan::{BuildFolder, Lender, Loan};
use crate::ecosystem::{self, ECOSYSTEMS, outside};
use crate::error::{Error, Result};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::routes::{Routes, normalised};
use crate::system::disk;
use crate::system::environment::{self, Environment};
use crate::system::git::Repo;

/// Ignored files that no test needs.
const CLUTTER: &[&str] = &[
    ".DS_Store",
    "Thumbs.db",
    ".idea",
    ".vscode",
    ".zed",
    ".direnv",
    ".jj",
    ".claude",
    "*.swp",
    "*~",
    "*.orig",
    "*.pyc",
    "*.o",
    ".cache",
    ".coverage*",
    "coverage",
    "htmlcov",
    "*.dist-info",
    "target",
    ".husky",
];

pub struct BorrowPlan {
    pub loans: Vec<Loan>,
    pub environment: Environment,
    pub routes: Routes,
    may_borrow: bool,
    /// Tracked manifests that name a dependency by its absolute path.
    pub(super) manifests_to_route: Vec<RepoPath>,
}

impl BorrowPlan {
    /// `asked` is what `--borrow` names among the `ignored` paths.
    pub fn new(repo: &Repo, lender: &Lender, ignored: &[RepoPath], asked: &Globs) -> Result<Self> {
        let (mut loans, manifests_to_route) = outside::path_dependencies(lender);
        loans.extend(outside::files_above(lender));
        let plans: Vec<_> = ECOSYSTEMS.iter().map(|ecosystem| ecosystem.borrow(lender)).collect();
        let (mut variables, mut first_on_path) = (Vec::new(), Vec::new());
        for plan in plans {
            loans.extend(plan.loans);
            variables.extend(plan.variables);
            first_on_path.extend(plan.path.into_iter().map(PathBuf::from));
        }
        let mut routes = lender.routes.clone();
        for loan in &loans {
            if let Loan::Packages { from: Some(from), to, .. } = loan {
                routes.add(from, to);
            }
        }
        let mut environment = environment::for_commands(&repo.git_variables);
        for value in environment.values_mut() {
            *value = routed(value, &routes);
        }
        for (name, value) in variables {
            match value {
                Some(value) => environment.insert(name.into(), value.into()),
                None => environment.remove(std::ffi::OsStr::new(name)),
            };
        }
        let path = environment.entry("PATH".into()).or_default();
        if let Ok(joined) = std::env::join_paths(first_on_path.into_iter().chain(std::env::split_paths(path)))
        {
            *path = joined;
        }
        let mut plan = Self { loans, environment, routes, manifests_to_route, may_borrow: lender.may_borrow };
        let covered = plan.paths(lender.worktree);
        for path in ignored.iter().filter(|path| !asked.is_empty() && !covered.contains(path)) {
            for path in matching(path, asked, &repo.top) {
                if Self::is_tied_to_its_sources(&path, &repo.top) {
                    let message = format!(
                        "{path} cannot be borrowed: a configured build folder names the checkout, and would build there"
                    );
                    return Err(Error::usage(message)
                        .help("configure on each side instead, as in --setup-command 'cmake -B build'"));
                }
                plan.loans.push(Loan::Copy(path));
            }
        }
        // What green tracks is green's own.
        plan.loans.retain(|loan| match loan {
            Loan::Copy(path) | Loan::Keep(path) | Loan::Relocated { path, .. } => {
                lender.files.paths().binary_search(path).is_err()
            }
            _ => true,
        });
        Ok(plan)
    }

    pub fn builds(&self) -> impl Iterator<Item = &BuildFolder> {
        self.loans.iter().filter_map(|loan| if let Loan::Build(build) = loan { Some(build) } else { None })
    }

    pub fn package_folders(&self) -> impl Iterator<Item = &Utf8Path> {
        self.loans
            .iter()
            .filter_map(|loan| if let Loan::Packages { to, .. } = loan { Some(to.as_path()) } else { None })
    }

    /// The paths in the copy at `root` that loans take up.
    pub(super) fn paths(&self, root: &Utf8Path) -> BTreeSet<RepoPath> {
        let path = |loan: &Loan| match loan {
            Loan::Copy(path) | Loan::Relocated { path, .. } | Loan::Keep(path) => Some(path.clone()),
            Loan::Packages { to, .. } => to.strip_prefix(root).ok().map(RepoPath::from_path),
            Loan::Build(_) | Loan::Compiled { .. } => None,
        };
        self.loans.iter().filter_map(path).collect()
    }

    pub fn describe(&self, checkout: &Utf8Path) -> Vec<String> {
        let shown = |path: &Utf8PathBuf| path.strip_prefix(checkout).unwrap_or(path).to_string();
        let describe = |loan: &Loan| match loan {
            Loan::Copy(path) | Loan::Relocated { path, .. } => Some(path.to_string()),
            Loan::Build(build) => {
                build.seed.as_ref().map(|from| format!("{} (compiled dependencies only)", shown(from)))
            }
            Loan::Packages { from, .. } => from.as_ref().map(shown),
            Loan::Keep(_) | Loan::Compiled { .. } => None,
        };
        self.loans.iter().filter_map(describe).collect()
    }

    /// The `ignored` paths that no loan covers, and that a test could need.
    pub fn left_behind(
        &self,
        ignored: &[RepoPath],
        checkout: &Utf8Path,
        root: &Utf8Path,
    ) -> Result<Vec<RepoPath>> {
        let needless = Globs::new(ecosystem::installed().chain(CLUTTER.iter().copied()))?;
        let is_needed = |path: &RepoPath| {
            !needless.matches(path) || !self.may_borrow && ecosystem::PACKAGE_FOLDERS.contains(&path.name())
        };
        let covered: BTreeSet<_> =
            self.paths(root).into_iter().chain(self.builds().map(|it| it.path.clone())).collect();
        let is_left =
            |path: &RepoPath| is_needed(path) && !path.ancestors().any(|above| covered.contains(&above));
        let holds_something = |path: &RepoPath| disk::paths_under(path, checkout).any(|file| is_left(&file));
        let is_an_environment = |path: &RepoPath| {
            ecosystem::environment_marks().any(|mark| path.join(mark).under(checkout).exists())
        };
        Ok(ignored
            .iter()
            .filter(|it| is_left(it) && !is_an_environment(it) && holds_something(it))
            .cloned()
            .collect())
    }

    /// Whether a copy of the ignored `path` is harmless, and quick to make.
    pub fn can_copy(path: &RepoPath, checkout: &Utf8Path) -> bool {
        const LIMIT_BYTES: u64 = 200 << 20;
        let mut bytes = 0;
        disk::files_under(&disk::resolved(&path.under(checkout))).all(|entry| {
            bytes += entry.metadata().map_or(0, |found| found.len().max(4096));
            bytes < LIMIT_BYTES
        })
    }

    pub fn is_tied_to_its_sources(path: &RepoPath, checkout: &Utf8Path) -> bool {
        disk::paths_under(path, checkout).any(|file| ecosystem::marks_a_configured_build(file.name()))
    }
}

/// A variable's value with each path in it pointed at its copy, also one that gets there through a link.
fn routed(value: &OsString, routes: &Routes) -> OsString {
    let Some(text) = value.to_str().filter(|text| text.contains('/')) else { return value.clone() };
    let through_links = |part: &str| {
        let copy = part.starts_with('/').then(|| routes.copy_of(&disk::resolved(part.as_ref()))).flatten();
        copy.and_then(|copy| copy.into_os_string().into_string().ok()).unwrap_or_else(|| part.to_owned())
    };
    // `$PWD/../data` starts as a path in the checkout does, and lies beside it.
    let direct = |part: &str| {
        if part.starts_with('/') && part.contains("/../") {
            normalised(part.as_ref()).display().to_string()
        } else {
            part.to_owned()
        }
    };
    let each_part = |list: &str, change: &dyn Fn(&str) -> String| {
        list.split(':').map(change).collect::<Vec<_>>().join(":")
    };
    each_part(&routes.rewrite(&each_part(text, &direct)), &through_links).into()
}

fn matching(ignored: &RepoPath, globs: &Globs, checkout: &Utf8Path) -> Vec<RepoPath> {
    if globs.matches(ignored) {
        vec![ignored.clone()]
    } else {
        disk::paths_under(ignored, checkout).filter(|file| globs.matches(file)).collect()
    }
}
