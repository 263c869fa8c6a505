//! The scratch worktree, in a private repository that reads the user's objects through `alternates`.
//!
//! A worktree of the user's own repository would share its config and its object store.

mod compose;
mod private;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::{Cache, Slot};
use super::disk::{self, Stamp};
use super::environment;
use super::git::{Git, Repo, fields};
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::path::RepoPath;

/// The folders above the worktree, where links to the checkout's siblings go.
pub const FOLDERS_ABOVE: [&str; 3] = ["work", "2", "1"];

/// Files with a stamp of their content, or `None` for a deleted one.
pub type Dirt = BTreeMap<RepoPath, Option<Stamp>>;

pub struct Worktree<'a> {
    repo: &'a Repo,
    slot: Slot,
    git_dir: Utf8PathBuf,
    pub root: Utf8PathBuf,
    pub git: Git,
}

/// It has the checkout's name, since some tools take the project's name from its folder.
pub fn root_in(slot: &Utf8Path, repo: &Repo) -> Utf8PathBuf {
    slot.join(FOLDERS_ABOVE.join("/")).join(repo.top.file_name().unwrap_or("checkout"))
}

impl<'a> Worktree<'a> {
    pub fn open(repo: &'a Repo, cache: &Cache) -> Result<Self> {
        let slot = cache.claim(&repo.top)?;
        cache.drop_unused();
        let (git_dir, root) = (slot.folder.join("git"), root_in(&slot.folder, repo));
        let git = Git::new(&root, environment::without(&repo.git_variables))
            .with("GIT_DIR", &git_dir)
            .with("GIT_WORK_TREE", &root);
        let worktree = Self { repo, slot, git_dir, root, git: git.with("GIT_OPTIONAL_LOCKS", "1") };
        if private::is_foreign(&worktree.git_dir, repo) {
            worktree.slot.empty()?;
        }
        fs::create_dir_all(&worktree.root).doing("create", &worktree.root)?;
        private::lay_out(&worktree.git_dir, repo)?;
        Ok(worktree)
    }

    /// A private folder beside the worktree.
    pub fn scratch(&self) -> &Utf8Path {
        &self.slot.folder
    }

    pub fn objects(&self) -> Utf8PathBuf {
        self.git_dir.join("objects")
    }

    /// Leaves exactly `commit` and the paths in `keep`. Changed files get a new time, so builds notice.
    pub fn switch(&self, commit: &Id, keep: &BTreeSet<RepoPath>) -> Result<()> {
        self.check_out(commit).or_else(|_| {
            // A killed run or a test may have left the index or the files in any state.
            super::signals::check()?;
            for broken in [self.git_dir.join("index"), self.root.clone()] {
                disk::remove(broken.as_ref()).doing("remove", &broken)?;
            }
            self.check_out(commit)
        })?;
        // A link in a loan's place could lead the next copy out of the worktree.
        let is_plain = |path: &&RepoPath| {
            path.ancestors().all(|above| above.is_top() || !above.under(&self.root).is_symlink())
        };
        self.remove_untracked(&keep.iter().filter(is_plain).cloned().collect())
    }

    /// Ignored ones too, and a folder in place of all that it holds.
    pub fn untracked(&self) -> Result<Vec<RepoPath>> {
        let listed = self.git.output(&["ls-files", "-z", "--others", "--directory"])?;
        Ok(fields(&listed)
            .map(|path| RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path)))
            .collect())
    }

    pub fn remove_untracked(&self, keep: &BTreeSet<RepoPath>) -> Result<()> {
        let holds_kept: BTreeSet<_> = keep.iter().flat_map(|path| path.parent().ancestors()).collect();
        let mut doomed = self.untracked()?;
        while let Some(path) = doomed.pop() {
            let on_disk = path.under(&self.root);
            if path.ancestors().any(|above| keep.contains(&above)) {
                continue;
            }
            if holds_kept.contains(&path)
                && !on_disk.is_symlink()
                && let Ok(entries) = on_disk.read_dir()
            {
                doomed.extend(
                    entries
                        .flatten()
                        .map(|entry| path.join(RepoPath::from_bytes(entry.file_name().as_bytes()).as_str())),
                );
            } else {
                disk::remove(&on_disk).doing("remove", on_disk.display())?;
            }
        }
        Ok(())
    }

    fn check_out(&self, commit: &Id) -> Result<()> {
        fs::create_dir_all(&self.root).doing("create", &self.root)?;
        private::reset(&self.git_dir, &self.root, self.repo, commit)?;
        let lock = self.slot.lock.try_clone().doing("share the lock of", &self.slot.folder)?;
        self.git.holding(
            lock,
            &[
                "-c",
                "core.sparseCheckout=false",
                "-c",
                "index.sparse=false",
                "read-tree",
                "--reset",
                "-u",
                commit.as_str(),
            ],
        )
    }

    fn status(&self, commit: &Id, untracked: &str) -> Result<Dirt> {
        // A command may have hidden its changes in a commit.
        private::set_head(&self.git_dir, commit)?;
        let listed = self.git.output(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=all",
            untracked,
        ])?;
        let paths = fields(&listed).map(|line| RepoPath::from_bytes(line.get(3..).unwrap_or_default()));
        Ok(paths.map(|path| (path.clone(), Stamp::at(&path.under(&self.root)))).collect())
    }

    pub fn changed_tracked_files(&self, commit: &Id) -> Result<Dirt> {
        self.status(commit, "--untracked-files=no")
    }

    pub fn changed_unignored_files(&self, commit: &Id) -> Result<Dirt> {
        self.status(commit, "--untracked-files=all")
    }

    pub fn all_files(&self) -> Dirt {
        let relative = |entry: walkdir::DirEntry| {
            let path = entry.path().strip_prefix(&self.root).ok()?;
            Some((RepoPath::from_bytes(path.as_os_str().as_bytes()), Stamp::at(entry.path())))
        };
        disk::files_under(self.root.as_ref()).filter_map(relative).collect()
    }
}

/// The paths that differ between two looks at the worktree.
pub fn changed_between(before: &Dirt, after: &Dirt) -> Vec<RepoPath> {
    let paths: BTreeSet<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(path) != after.get(path)).collect();
    paths.into_iter().cloned().collect()
}
