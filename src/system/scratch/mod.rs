//! The scratch copy: a worktree of a private repository that reads the user's objects through `alternates`.
//!
//! A worktree of the user's own repository would share its config and its object store.

mod borrow;
mod bounds;
mod compose;
mod home;
mod layers;
mod likeness;
mod links;
mod loans;
mod mirror;
mod private;
mod stage;
mod survey;
mod times;

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

pub use self::borrow::BorrowPlan;
pub use self::bounds::{Bounds, allowed_folder};
pub use self::home::Home;
pub use self::layers::LayerKind;
use self::layers::Layers;
use self::mirror::Copies;
pub use self::stage::Staging;
pub use self::survey::Survey;
use super::cache::{Cache, Slot};
use super::disk::{self, Stamp};
use super::environment;
use super::git::{Git, Repo, both, fields};
use super::sandbox::Sandbox;
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::path::RepoPath;

/// The folders above the copy, which stand in for those above the checkout.
const FOLDERS_ABOVE: [&str; 3] = ["work", "2", "1"];

/// The folder beside the copy in which runners keep what they compiled.
pub const RUNNER_CACHES: &str = "runner-caches";

/// Files with a stamp of their content, or `None` for a deleted one.
pub type Stamps = BTreeMap<RepoPath, Option<Stamp>>;

pub struct Scratch<'a> {
    repo: &'a Repo,
    slot: Slot,
    git_dir: Utf8PathBuf,
    pub root: Utf8PathBuf,
    pub git: Git,
    pub survey: Survey,
    layers: Layers,
    copies: Copies,
    staged: Option<Staging>,
    must_restage: bool,
    /// Tracked files that are meant to differ from the staged tree.
    accepted: Stamps,
}

/// It has the checkout's name, since some tools take the project's name from its folder.
pub fn root_in(slot: &Utf8Path, repo: &Repo) -> Utf8PathBuf {
    slot.join(FOLDERS_ABOVE.join("/")).join(repo.top.file_name().unwrap_or("checkout"))
}

impl<'a> Scratch<'a> {
    pub fn open(repo: &'a Repo, cache: &Cache) -> Result<Self> {
        let slot = cache.claim(&repo.worktrees())?;
        let (git_dir, root) = (slot.files.folder.join("git"), root_in(&slot.files.folder, repo));
        let git = Git::new(&root, environment::without(&repo.git_variables))
            .with("GIT_DIR", &git_dir)
            .with("GIT_WORK_TREE", &root)
            .with("GIT_OPTIONAL_LOCKS", "1");
        if private::is_foreign(&git_dir, repo) {
            slot.empty()?;
        }
        slot.files.create_folder(&root).doing("create", &root)?;
        let (survey, laid_out) = both(|| Survey::of(repo), || private::lay_out(&slot.files, &git_dir, repo));
        laid_out?;
        let scratch = Self {
            repo,
            layers: Layers::read(&slot.files),
            slot,
            git_dir,
            root,
            git,
            survey: survey?,
            copies: Copies::default(),
            staged: None,
            must_restage: false,
            accepted: Stamps::new(),
        };
        scratch.forget_the_last_run().doing("clear", &scratch.root)?;
        Ok(scratch)
    }

    /// A private folder above the copy, and the handle that writes to it.
    pub fn files(&self) -> &Sandbox {
        &self.slot.files
    }

    pub fn objects(&self) -> Utf8PathBuf {
        self.git_dir.join("objects")
    }

    /// The untracked paths that are not in `keep`, ignored ones too, with a folder in place of all that it holds.
    fn untracked_besides(&self, keep: &BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
        let holds_kept: BTreeSet<_> = keep.iter().flat_map(|path| path.parent().ancestors()).collect();
        let listed = self.git.output(&["ls-files", "-z", "--others", "--directory"])?;
        let path = |field: &[u8]| RepoPath::from_bytes(field.strip_suffix(b"/").unwrap_or(field));
        let (mut pending, mut found): (Vec<_>, _) = (fields(&listed).map(path).collect(), Vec::new());
        while let Some(path) = pending.pop() {
            let on_disk = path.under(&self.root);
            if path.ancestors().any(|above| keep.contains(&above)) {
                continue;
            }
            if holds_kept.contains(&path)
                && !on_disk.is_symlink()
                && let Ok(entries) = on_disk.read_dir()
            {
                let names = entries.flatten().map(|entry| RepoPath::from_path(entry.file_name()));
                pending.extend(names.map(|name| path.join(name.as_str())));
            } else {
                found.push(path);
            }
        }
        Ok(found)
    }

    fn status(&self, untracked: &str) -> Result<Stamps> {
        // A command may have hidden its changes in a commit.
        if let Some(staged) = &self.staged {
            self.set_head(&staged.tree)?;
        }
        let arguments = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", untracked];
        let listed = self.git.output(&arguments)?;
        let paths = fields(&listed).map(|line| RepoPath::from_bytes(line.get(3..).unwrap_or_default()));
        Ok(paths.map(|path| (path.clone(), Stamp::at(&path.under(&self.root)))).collect())
    }

    fn set_head(&self, commit: &Id) -> Result<()> {
        private::set_head(self.files(), &self.git_dir, self.survey.branch.as_deref(), commit)
    }

    /// The tracked files that have changed since the tree was staged, or since this was last asked.
    pub fn take_changes(&mut self) -> Result<Vec<RepoPath>> {
        let mut now = self.status("--untracked-files=no")?;
        now.retain(|path, stamp| self.accepted.get(path) != Some(stamp));
        let changed: Vec<_> = now.keys().cloned().collect();
        self.accepted.extend(now);
        self.forget_times_of(&changed)?;
        Ok(changed)
    }

    pub fn changed_unignored_files(&self) -> Result<Stamps> {
        self.status("--untracked-files=all")
    }

    pub fn all_files(&self) -> Stamps {
        disk::paths_under(&RepoPath::default(), &self.root)
            .map(|path| (path.clone(), Stamp::at(&path.under(&self.root))))
            .collect()
    }
}

/// The paths that differ between two looks at the copy.
pub fn changed_between(before: &Stamps, after: &Stamps) -> Vec<RepoPath> {
    let paths: BTreeSet<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(path) != after.get(path)).collect();
    paths.into_iter().cloned().collect()
}
