//! Puts one side in the scratch copy: its files, what it borrows, and what it built before.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::layers::LayerKind;
use super::likeness::Tracked;
use super::{BorrowPlan, Scratch, private};
use crate::ecosystem;
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::system::git::both;
use crate::system::signals;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Staging {
    pub tree: Id,
    /// Names the side whose incremental builds this continues.
    pub side: String,
    /// The keys of the layers that it uses, where they exist.
    pub layers: Vec<String>,
    /// Ignored files of the checkout to copy, beyond the plan's.
    pub ignored: Vec<RepoPath>,
}

impl Scratch<'_> {
    /// Leaves the tree, the loans, the layers and nothing else.
    pub fn stage(&mut self, staging: &Staging, plan: &BorrowPlan) -> Result<()> {
        if !std::mem::take(&mut self.must_restage) && self.staged.as_ref() == Some(staging) {
            self.remove_all(self.untracked_besides(&self.kept(plan))?)?;
            return self.copy_files(plan, &staging.ignored);
        }
        let wanted = [&staging.layers[..], std::slice::from_ref(&staging.side)].concat();
        self.layers.park_all_but(&self.slot.files, &wanted).doing("put aside the builds in", &self.root)?;
        self.staged = None;
        let replaced =
            if plan.builds().next().is_some() { self.about_to_replace(&staging.tree) } else { Vec::new() };
        self.check_out(&staging.tree).or_else(|_| {
            // A killed run or a test may have left the index or the files in any state.
            signals::check()?;
            self.layers = super::Layers::default();
            for broken in [self.git_dir.join("index"), self.root.clone()] {
                self.files().remove(&broken).doing("remove", &broken)?;
            }
            self.check_out(&staging.tree)
        })?;
        let (git, keep) = (self.git.clone(), self.kept(plan));
        let (tracked, untracked) = both(|| Tracked::list(&git), || self.untracked_besides(&keep));
        self.remove_all(untracked?)?;
        self.layers.restore(&self.slot.files, &wanted).doing("bring back the builds in", &self.root)?;
        let tracked = tracked?;
        self.accepted.clear();
        self.continue_builds(&staging.side, plan, &tracked, replaced)
            .doing("prepare the builds in", &self.root)?;
        self.match_the_checkout(plan, &tracked)?;
        self.install_loans(plan)?;
        self.copy_files(plan, &staging.ignored)?;
        self.staged = Some(staging.clone());
        Ok(())
    }

    /// Changed files get a new time, so builds notice.
    fn check_out(&self, commit: &Id) -> Result<()> {
        if !self.git_dir.join("index").exists() {
            self.slot.note_growth().doing("write", &self.root)?;
        }
        private::reset(self.files(), &self.git_dir, &self.root, self.repo)?;
        self.set_head(commit)?;
        let lock = self.slot.lock.try_clone().doing("share the lock of", &self.files().folder)?;
        let whole =
            self.git.clone().setting("core.sparseCheckout=false".into()).setting("index.sparse=false".into());
        whole.holding(lock, &["read-tree", "--reset", "-u", commit.as_str()])
    }

    /// The paths in the copy that loans and layers take up.
    fn kept(&self, plan: &BorrowPlan) -> BTreeSet<RepoPath> {
        let layered = self.layers.present_paths(self.files());
        let inside =
            layered.iter().filter_map(|path| path.strip_prefix(&self.root).ok()).map(RepoPath::from_path);
        inside.chain(plan.paths(&self.root)).collect()
    }

    fn remove_all(&self, paths: Vec<RepoPath>) -> Result<()> {
        paths
            .into_iter()
            .try_for_each(|path| self.files().remove(path.under(&self.root)).doing("remove", &path))
    }

    /// A step that failed may have left anything behind, so the next run is staged from the start.
    pub fn force_restage(&mut self) {
        self.must_restage = true;
    }

    /// The sides' own packages were installed on top of the checkout's, which the user may now put right.
    pub fn install_anew_next_time(&mut self) {
        self.layers.mark_unused(LayerKind::Install);
    }

    pub fn has_layer(&self, key: &str) -> bool {
        self.layers.is_present(key)
    }

    /// Keeps what the last steps made, and the borrowed folders that they `changed`, for later runs with this key.
    pub fn keep_layer(
        &mut self,
        key: &str,
        kind: LayerKind,
        (changed, is_only_packages): (&[Utf8PathBuf], bool),
        plan: &BorrowPlan,
    ) -> Result<()> {
        let made = self.untracked_besides(&self.kept(plan))?;
        let ignored = self.staged.iter().flat_map(|staged| &staged.ignored).collect::<BTreeSet<_>>();
        // An install script may build the project too, and that would not hold for another tree.
        let installed = Globs::new(ecosystem::installed().chain(ecosystem::INSTALL_OUTPUTS.iter().copied()))?;
        let made = made
            .iter()
            .filter(|path| !ignored.contains(path) && (!is_only_packages || installed.matches(path)))
            .map(|path| path.under(&self.root));
        let paths = made.chain(changed.iter().map(Into::into)).collect::<Vec<_>>();
        // A tracked file that a build rewrote is lost when the sides change, so such a build is made anew.
        let is_whole = self.take_changes()?.is_empty() || kind == LayerKind::Install;
        let kind = if is_whole { kind } else { LayerKind::Temporary };
        self.slot
            .note_growth()
            .and_then(|()| self.layers.add(&self.slot.files, key, kind, &paths))
            .doing("keep the build in", &self.root)
    }

    /// Drops what this run did not use, and the copies of ignored files, which may hold secrets.
    pub fn close(mut self) -> Result<()> {
        let Some(staged) = self.staged.take() else { return Ok(()) };
        if !staged.ignored.is_empty() {
            let caches = self.files().folder.join(super::RUNNER_CACHES);
            self.files().remove(&caches).doing("remove", &caches)?;
        }
        self.remove_all(
            staged
                .ignored
                .into_iter()
                .filter(|path| !self.files().is_blocked(path.under(&self.root)))
                .collect(),
        )?;
        self.layers
            .drop_unused(&self.slot.files)
            .and_then(|()| self.drop_unused_copies())
            .doing("tidy", &self.root)
    }
}
