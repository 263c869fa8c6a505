//! Carries out loans, before each side.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use camino::Utf8Path;

use super::{Furnishing, siblings};
use crate::ecosystem::loan::{Loan, Made, Relocate};
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::path::RepoPath;
use crate::model::text::digest;
use crate::system::disk::{self, Stamp};
use crate::system::git::{Repo, fields};
use crate::system::mirror::Mirror;
use crate::system::worktree::Worktree;
use crate::system::{console, signals};

/// Build caches among installed packages. They could carry one side's code into the other.
const PACKAGE_CACHES: &[&str] = &[".cache", ".vite", ".vite-temp", ".vitest"];

pub struct Installer<'a> {
    repo: &'a Repo,
    pub worktree: Worktree<'a>,
    /// The state of each folder of packages in the checkout, which is looked at once a run.
    sources: HashMap<RepoPath, u64>,
}

impl<'a> Installer<'a> {
    pub fn new(repo: &'a Repo, worktree: Worktree<'a>) -> Self {
        Self { repo, worktree, sources: HashMap::new() }
    }

    /// Puts `commit` in the worktree, with the loans and nothing else.
    pub fn stage(&mut self, commit: &Id, furnishing: &Furnishing) -> Result<()> {
        let root = self.worktree.root.clone();
        let marker = self.worktree.scratch().join("borrowing");
        let may_keep = furnishing.may_borrow || !marker.exists();
        self.worktree.switch(commit, &furnishing.paths(&root).into_iter().filter(|_| may_keep).collect())?;
        if furnishing.may_borrow { fs::write(&marker, "") } else { disk::remove(marker.as_ref()) }
            .doing("write", &marker)?;
        siblings::link(&self.repo.top, &root, furnishing.sibling_levels)
            .doing("link the siblings of", &self.repo.top)?;
        for loan in &furnishing.loans {
            let installed = self.install(loan);
            signals::check()?;
            installed?;
        }
        Ok(())
    }

    /// Setup commands can change installed packages anywhere, so the next side compares them all.
    pub fn distrust_packages(&self) -> Result<()> {
        let stamps = self.worktree.scratch().join("stamps");
        disk::remove(stamps.as_ref()).doing("remove", &stamps)
    }

    fn install(&mut self, loan: &Loan) -> Result<()> {
        match loan {
            Loan::Copy(path) => self.copy(path, &|_| true).doing("copy", path),
            Loan::Packages(path) => self.packages(path).doing("copy", path),
            Loan::Relocated { path, relocate } => self.relocated(path, *relocate).doing("copy", path),
            Loan::Seed { from: Some(from), to, wanted } if !to.under(&self.worktree.root).exists() => {
                let tracked = self.worktree.git.output(&["ls-files", "-z"])?;
                self.seed(from, to, *wanted, &tracked).doing("copy", from)
            }
            Loan::Overlay { at, files, .. } => write_overlay(at, files).doing("write", at),
            Loan::Compiled { folder, extension } => {
                drop_outdated(folder, &self.worktree.root, extension).doing("clear", folder)
            }
            Loan::Seed { .. } | Loan::Keep(_) => Ok(()),
        }
    }

    /// Makes the folders above `path`. False if one is a link, which could lead out of the worktree.
    fn make_way(&self, path: &RepoPath) -> io::Result<bool> {
        let is_blocked = |above: RepoPath| {
            above.under(&self.worktree.root).symlink_metadata().is_ok_and(|found| !found.is_dir())
        };
        if path.parent().ancestors().any(is_blocked) {
            return Ok(false);
        }
        fs::create_dir_all(path.parent().under(&self.worktree.root)).map(|()| true)
    }

    fn mirror<'m>(&'m self, wanted: &'m dyn Fn(&Path) -> bool) -> Mirror<'m> {
        Mirror { checkout: &self.repo.top, worktree: &self.worktree.root, wanted }
    }

    fn copy(&self, path: &RepoPath, wanted: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        if self.make_way(path)? {
            self.mirror(wanted).copy(&path.under(&self.repo.top), &path.under(&self.worktree.root))?;
        }
        Ok(())
    }

    fn relocated(&self, path: &RepoPath, relocate: Relocate) -> io::Result<()> {
        if !self.make_way(path)? {
            return Ok(());
        }
        let [from, to] = [&self.repo.top, &self.worktree.root].map(|root| root.join(path.parent().as_str()));
        let text = fs::read_to_string(from.join(path.name()))?;
        disk::remove(to.join(path.name()).as_ref())?;
        fs::write(to.join(path.name()), relocate(&text, &from, &to))
    }

    fn packages(&mut self, path: &RepoPath) -> io::Result<()> {
        let copy = path.under(&self.worktree.root);
        if !self.make_way(path)? {
            return Ok(());
        }
        PACKAGE_CACHES.iter().try_for_each(|cache| disk::remove(&copy.join(cache)))?;
        let source = *self
            .sources
            .entry(path.clone())
            .or_insert_with(|| state_of(&path.under(&self.repo.top), usize::MAX));
        let stamp = || format!("{source} {}", state_of(&copy, 1));
        let stamp_file = self.worktree.scratch().join("stamps").join(digest(path.as_str()));
        if fs::read_to_string(&stamp_file).is_ok_and(|known| known == stamp()) {
            return Ok(());
        }
        if !copy.exists() {
            console::progress(&format!("copying {path} into the scratch worktree, once"));
        }
        disk::remove(stamp_file.as_ref())?;
        self.copy(path, &|below| !PACKAGE_CACHES.iter().any(|cache| below == Path::new(cache)))?;
        fs::create_dir_all(self.worktree.scratch().join("stamps"))?;
        fs::write(stamp_file, stamp())
    }

    fn seed(
        &self,
        from: &Utf8Path,
        to: &RepoPath,
        wanted: fn(&Utf8Path) -> bool,
        tracked: &[u8],
    ) -> io::Result<()> {
        if !self.make_way(to)? {
            return Ok(());
        }
        console::progress(&format!("copying compiled dependencies from {to}, once"));
        let draft = self.worktree.scratch().join("seed");
        self.mirror(&|below| Utf8Path::from_path(below).is_some_and(wanted))
            .copy(from.as_ref(), draft.as_ref())?;
        // Sources that are older than the copy would pass for compiled, and red would run the fix.
        let now = SystemTime::now();
        for source in fields(tracked).map(|path| RepoPath::from_bytes(path).under(&self.worktree.root)) {
            if source.symlink_metadata().is_ok_and(|found| found.is_file()) {
                File::open(source)?.set_modified(now)?;
            }
        }
        fs::rename(draft, to.under(&self.worktree.root))
    }
}

/// A number that changes when anything within `depth` levels of `folder` does.
fn state_of(folder: &Path, depth: usize) -> u64 {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter();
    let entries = walk.filter_entry(|entry| {
        entry.depth() != 1 || !PACKAGE_CACHES.iter().any(|cache| entry.file_name() == *cache)
    });
    entries.flatten().fold(0, |state, entry| {
        let mut hasher = DefaultHasher::new();
        (entry.path(), Stamp::at(entry.path())).hash(&mut hasher);
        state.wrapping_add(hasher.finish())
    })
}

/// The first file of a name wins.
fn write_overlay(at: &Utf8Path, files: &[(String, Made)]) -> io::Result<()> {
    disk::remove(at.as_ref())?;
    for (name, made) in files {
        let path = at.join(name);
        if path.symlink_metadata().is_ok() {
            continue;
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        match made {
            Made::File(text) => fs::write(path, text)?,
            Made::Script(text) => fs::write(&path, text)
                .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))?,
            Made::Link(target) => symlink(target, path)?,
        }
    }
    fs::write(at.join(".gitignore"), "*\n")
}

/// Removes each compiled file whose source was written since.
fn drop_outdated(folder: &Utf8Path, sources: &Utf8Path, extension: &str) -> io::Result<()> {
    let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    for entry in disk::files_under(folder.as_ref()) {
        let stem = entry.file_name().to_string_lossy().split('.').next().unwrap_or_default().to_owned();
        let below = entry
            .path()
            .strip_prefix(folder)
            .unwrap_or(entry.path())
            .with_file_name(format!("{stem}.{extension}"));
        if modified(&sources.as_std_path().join(below))
            .is_none_or(|source| Some(source) >= modified(entry.path()))
        {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
