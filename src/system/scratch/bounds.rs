//! Where the steps that the tool chooses may write.

use std::path::{Path, PathBuf};

use super::Home;
use crate::error::{Error, Result};
use crate::system::git::Repo;
use crate::system::unix::files;
use crate::system::{disk, environment};

pub struct Bounds {
    pub writable: Vec<PathBuf>,
    /// The repository and its worktrees.
    protected: Vec<PathBuf>,
}

fn protected_folders(repo: &Repo) -> Vec<PathBuf> {
    repo.worktrees()
        .into_iter()
        .chain([repo.common_dir.clone()])
        .map(|it| disk::resolved(it.as_ref()))
        .collect()
}

fn overlaps(folder: &Path, protected: &[PathBuf]) -> bool {
    protected.iter().any(|it| it.starts_with(folder) || folder.starts_with(it))
}

/// The real path of an argument of `--allow-write`.
pub fn allowed_folder(repo: &Repo, typed: &str) -> Result<PathBuf> {
    let in_home = typed
        .strip_prefix("~/")
        .zip(environment::variable("HOME"))
        .map(|(below, home)| Path::new(&home).join(below));
    let folder = disk::resolved(&in_home.unwrap_or_else(|| repo.cwd.under(&repo.top).join(typed)));
    if typed.is_empty() || !folder.is_dir() {
        return Err(Error::usage(format!("--allow-write {typed} is not a folder"))
            .help("create it, or name the folder that holds the file"));
    }
    if overlaps(&folder, &protected_folders(repo)) {
        return Err(Error::usage(format!(
            "--allow-write {typed} would let the tests write to your checkout"
        ))
        .help("name a folder outside it; the tests can already write to their copy of it"));
    }
    Ok(folder)
}

impl Bounds {
    pub fn new(repo: &Repo, slot: &Path, home: &Home, allowed: &[PathBuf]) -> Self {
        let protected = protected_folders(repo);
        // A checkout can lie in `/dev/shm`, and the devices beside that must stay usable.
        let devices: Vec<PathBuf> = if overlaps("/dev".as_ref(), &protected) {
            Path::new("/dev")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.path())
                .filter(|it| !it.is_symlink())
                .collect()
        } else {
            vec!["/dev".into()]
        };
        // A browser sets up its own sandbox by writing to its entries in `/proc`.
        let shared = devices
            .into_iter()
            .chain(["/proc".into(), "/tmp".into()])
            .chain(home.caches.iter().chain(allowed).cloned());
        let shared = shared.map(|it| disk::resolved(&it)).filter(|it| !overlaps(it, &protected));
        Self { writable: [slot.to_owned()].into_iter().chain(shared).collect(), protected }
    }

    /// The real path, if it is confinement that keeps a step from writing to `path`, and not the file's mode.
    pub fn refuses(&self, path: &Path) -> Option<PathBuf> {
        let real = disk::resolved(path);
        let is_a_steps_own = real
            .iter()
            .any(|name| name.to_string_lossy().starts_with(crate::system::process::TEMPORARY_PREFIX));
        let is_allowed = is_a_steps_own || self.writable.iter().any(|folder| real.starts_with(folder));
        let user_could = real.ancestors().find(|it| it.exists()).is_some_and(files::can_write);
        (user_could && !is_allowed).then_some(real)
    }

    /// The folder to suggest for a refused `path`. It is never the checkout, the home folder or one above them.
    pub fn folder_to_allow(&self, path: &Path) -> Option<PathBuf> {
        let folder = path.ancestors().find(|it| it.is_dir())?;
        let homes = environment::variable("HOME").map(PathBuf::from).into_iter().chain(files::account_home());
        let holds_a_home = homes.into_iter().any(|home| disk::resolved(&home).starts_with(folder));
        (!holds_a_home && !overlaps(folder, &self.protected)).then(|| folder.to_owned())
    }
}
