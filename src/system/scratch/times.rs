//! Keeps each side's incremental build warm, though both sides use one folder.
//!
//! Build tools go by the times of files. So a file gets back the time that it had when this side last saw the same
//! content, and is as new as can be otherwise. That is what a worktree of the side's own would show.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::layers::LayerKind;
use super::likeness::Tracked;
use super::{BorrowPlan, Scratch};
use crate::ecosystem::loan::BuildFolder;
use crate::ecosystem::loan::Notices;
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::path::RepoPath;
use crate::system::console;
use crate::system::disk;
use crate::system::git::snapshot;

const FILE: &str = "times.json";

/// A file's content and time. `None` if it was absent.
pub type Version = Option<(Id, SystemTime)>;

/// For each side, what it last saw of the files that have ever differed between two trees.
#[derive(Default, Serialize, Deserialize)]
struct Times(BTreeMap<String, BTreeMap<RepoPath, Version>>);

impl Scratch<'_> {
    fn times(&self) -> Times {
        let stored = std::fs::read(self.files().folder.join(FILE)).ok();
        stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn store_times(&self, times: &Times) -> io::Result<()> {
        self.files().write(self.files().folder.join(FILE), serde_json::to_vec(times)?)
    }

    fn modified(&self, path: &RepoPath) -> Option<SystemTime> {
        path.under(&self.root).symlink_metadata().ok().filter(std::fs::Metadata::is_file)?.modified().ok()
    }

    /// The files that checking out `tree` will replace. If git cannot say, they all get a new time, which is safe.
    pub(super) fn about_to_replace(&self, tree: &Id) -> Vec<(RepoPath, Version)> {
        let is_first = !self.git_dir.join("index").exists();
        let changes = if is_first { None } else { snapshot::of_index(&self.git, tree).ok() };
        let version = |path: &RepoPath, id: Option<Id>| id.zip(self.modified(path));
        let changes = changes.into_iter().flatten();
        changes
            .map(|(path, change)| (path.clone(), version(&path, change.new.map(|entry| entry.id))))
            .collect()
    }

    /// A build may have used what a command wrote into these files.
    pub(super) fn forget_times_of(&self, paths: &[RepoPath]) -> Result<()> {
        let Some(staged) = self.staged.as_ref().filter(|_| !paths.is_empty()) else { return Ok(()) };
        let mut times = self.times();
        let Some(seen) = times.0.get_mut(&staged.side) else { return Ok(()) };
        seen.extend(paths.iter().map(|path| (path.clone(), None)));
        self.store_times(&times).doing("write", FILE)
    }

    pub(super) fn continue_builds(
        &mut self,
        side: &str,
        plan: &BorrowPlan,
        tracked: &Tracked,
        replaced: Vec<(RepoPath, Version)>,
    ) -> io::Result<()> {
        if plan.builds().next().is_none() {
            return Ok(());
        }
        let mut times = self.times();
        for (path, version) in replaced {
            for seen in times.0.values_mut() {
                seen.entry(path.clone()).or_insert(version.clone());
            }
        }
        let mut seen = match times.0.remove(side).filter(|_| self.layers.is_present(side)) {
            Some(seen) => seen,
            None => self.inherit_builds(side, plan, &times)?,
        };
        let (now, ids) = (SystemTime::now(), tracked.ids_of(|path| seen.contains_key(path)));
        let (mut has_lost_a_file, mut has_changed) = (false, false);
        for (path, version) in &mut seen {
            has_lost_a_file |= version.is_some() && !ids.contains_key(path);
            has_changed |= version.as_ref().map(|(id, _)| id) != ids.get(path);
            let known = version.take();
            *version =
                ids.get(path).map(|id| known.filter(|(old, _)| old == id).unwrap_or((id.clone(), now)));
        }
        let mut is_seeded = false;
        for build in plan.builds() {
            let folder = build.path.under(&self.root);
            if self.files().is_blocked(&folder) {
                continue;
            }
            let may_be_stale = match build.notices {
                Notices::Everything => false,
                Notices::Edits => has_lost_a_file,
                Notices::Nothing => has_changed,
            };
            if folder.is_symlink() || may_be_stale {
                self.files().remove(&folder)?;
            }
            if let Some(seed) = build.seed.as_ref().filter(|_| !folder.exists()) {
                console::progress(&format!("copying compiled dependencies from {}, once", build.path));
                self.copy_whole(seed.as_ref(), &folder, build.is_worth_copying, plan)?;
                is_seeded = true;
            }
        }
        if is_seeded {
            // Sources that are older than the user's build would pass for compiled, and red would run the fix.
            let now = SystemTime::now();
            tracked.files().try_for_each(|path| self.files().set_modified(path.under(&self.root), now))?;
            seen.values_mut().flatten().for_each(|(_, time)| *time = now);
        }
        for (path, version) in &seen {
            if let Some((_, time)) =
                version.as_ref().filter(|(_, time)| self.modified(path).is_some_and(|it| it != *time))
            {
                self.files().set_modified(path.under(&self.root), *time)?;
            }
        }
        times.0.insert(side.to_owned(), seen);
        self.store_times(&times)?;
        let folders: Vec<_> = plan.builds().map(|build| build.path.under(&self.root)).collect();
        self.layers.add(&self.slot.files, side, LayerKind::Incremental, &folders)
    }

    /// A side's first build starts from the other side's, as it would after a `git switch`.
    fn inherit_builds(
        &mut self,
        side: &str,
        plan: &BorrowPlan,
        times: &Times,
    ) -> io::Result<BTreeMap<RepoPath, Version>> {
        self.slot.note_growth()?;
        let borrows_alike = |other: &str| other.split('-').nth(1) == side.split('-').nth(1);
        let other =
            self.layers.parked_side(&self.slot.files, |key| borrows_alike(key) && times.0.contains_key(key));
        let parked: Vec<_> =
            plan.builds().map(|it| other.as_ref().map(|(_, at)| at(&it.path.under(&self.root)))).collect();
        let seen = other.map(|(key, _)| times.0[&key].clone()).unwrap_or_default();
        for (build, parked) in plan.builds().zip(parked) {
            let folder = build.path.under(&self.root);
            if !self.files().is_blocked(&folder) {
                self.files().remove(&folder)?;
                parked.map(|parked| self.copy_a_build(&parked, build, plan)).transpose()?;
            }
        }
        Ok(seen)
    }

    /// Compiled dependencies are most of a build, so the sides share them through hard links.
    fn copy_a_build(&mut self, from: &Path, build: &BuildFolder, plan: &BorrowPlan) -> io::Result<()> {
        let to = build.path.under(&self.root);
        self.copy_whole(
            from,
            &to,
            |below| (build.is_worth_copying)(below) && !(build.is_never_edited)(below),
            plan,
        )?;
        for file in disk::files_under(from) {
            if let Some(below) =
                file.path().strip_prefix(from).ok().filter(|below| (build.is_never_edited)(below))
            {
                self.files().hard_link(&to.join(below), file.path())?;
            }
        }
        Ok(())
    }
}
