//! Carries out the loans of a [`BorrowPlan`].

use std::io;

use std::path::Path;

use camino::Utf8Path;

use super::layers::Layers;
use super::{BorrowPlan, FOLDERS_ABOVE, Scratch};
use crate::ecosystem::loan::Loan;
use crate::error::{Doing, Result};
use crate::model::path::RepoPath;
use crate::system::signals;
use crate::system::unix::files::changed_at;

impl Scratch<'_> {
    /// The loans that are too large to renew for every run of a side.
    pub(super) fn install_loans(&mut self, plan: &BorrowPlan) -> Result<()> {
        let layered = self.layers.present_paths(self.files());
        let packages: Vec<_> = plan.package_folders().collect();
        for level in self.root.ancestors().skip(1).take(FOLDERS_ABOVE.len()) {
            let is_wanted =
                |path: &Path| self.root.starts_with(path) || packages.iter().any(|it| it.starts_with(path));
            self.files().prune(level, is_wanted).doing("clear", level)?;
        }
        for loan in &plan.loans {
            let installed = match loan {
                Loan::Packages { to, .. }
                    if self.files().is_blocked(to) || layered.iter().any(|it| it == to) =>
                {
                    Ok(())
                }
                Loan::Packages { from, to, overrides } => Layers::restore_borrowed(self.files(), to.as_ref())
                    .and_then(|()| if to.is_symlink() { self.files().remove(to) } else { Ok(()) })
                    .and_then(|()| self.keep_equal(from.as_deref(), to, overrides, &plan.routes))
                    .doing("copy", from.as_ref().unwrap_or(to)),
                Loan::Compiled { folder, extension } => {
                    self.drop_outdated(folder, extension, &packages).doing("clear", folder)
                }
                _ => Ok(()),
            };
            signals::check()?;
            installed?;
        }
        Ok(())
    }

    /// The loans that each run gets anew, with the `ignored` files that it asks for.
    pub(super) fn copy_files(&mut self, plan: &BorrowPlan, ignored: &[RepoPath]) -> Result<()> {
        let planned = plan.loans.iter().filter_map(|loan| match loan {
            Loan::Copy(path) => Some((path, None)),
            Loan::Relocated { path, relocate } => Some((path, Some(*relocate))),
            _ => None,
        });
        let layered = self.layers.present_paths(self.files());
        for (path, relocate) in planned.chain(ignored.iter().map(|path| (path, None))) {
            let (from, to) = (path.under(&self.repo.top), path.under(&self.root));
            // What a side has built or tracks is its own.
            let is_own = layered.iter().any(|it| it.starts_with(&to) || to.starts_with(it))
                || ignored.contains(path) && to.exists();
            if is_own || self.files().is_blocked(&to) {
                continue;
            }
            let copied = match relocate {
                Some(relocate) => std::fs::read_to_string(from).and_then(|text| {
                    let [old, new] =
                        [&self.repo.top, &self.root].map(|root| root.join(path.parent().as_str()));
                    self.files().write(to, relocate(&text, &old, &new))
                }),
                None => self
                    .copy_whole(&from, &to, |_| true, plan)
                    .and_then(|()| self.point_at_the_copy(&to, plan)),
            };
            signals::check()?;
            copied.doing("copy", path)?;
        }
        for folder in self.survey.empty_folders.iter().map(|path| path.under(&self.root)) {
            if !self.files().is_blocked(&folder) && folder.symlink_metadata().is_err() {
                self.files().create_folder(&folder).doing("create", folder.display())?;
            }
        }
        self.copy_link_targets(&plan.routes).doing("copy what links lead to into", &self.root)
    }

    /// Local settings, such as `.env`, may hold a path in the checkout.
    fn point_at_the_copy(&self, copied: &Path, plan: &BorrowPlan) -> io::Result<()> {
        const SETTINGS_BYTES: u64 = 64 << 10;
        let is_small = |entry: &walkdir::DirEntry| {
            entry.metadata().is_ok_and(|it| it.is_file() && it.len() < SETTINGS_BYTES)
        };
        for entry in walkdir::WalkDir::new(copied)
            .follow_root_links(false)
            .max_depth(2)
            .into_iter()
            .flatten()
            .take(200)
            .filter(is_small)
        {
            let Ok(text) = std::fs::read_to_string(entry.path()) else { continue };
            let routed = plan.routes.rewrite(&text);
            if routed != text {
                let permissions = entry.path().metadata()?.permissions();
                self.files().write(entry.path(), &*routed)?;
                std::fs::set_permissions(entry.path(), permissions)?;
            }
        }
        Ok(())
    }

    /// Removes each compiled file whose source was written since. Packages look after their own.
    fn drop_outdated(&self, folder: &Utf8Path, extension: &str, packages: &[&Utf8Path]) -> io::Result<()> {
        let changed = |path: &Path| {
            // A link that now leads to another file has changed, however old that file is.
            [path.metadata(), path.symlink_metadata()]
                .into_iter()
                .map(|it| it.ok().as_ref().map(changed_at))
                .max()?
        };
        let source_of =
            |compiled: &Path| self.root.as_std_path().join(compiled.strip_prefix(folder).unwrap_or(compiled));
        let walk = walkdir::WalkDir::new(folder).into_iter();
        let entries = walk.filter_entry(|entry| !packages.iter().any(|it| **it == source_of(entry.path())));
        for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
            let stem = entry.file_name().to_string_lossy().split('.').next().unwrap_or_default().to_owned();
            let source = source_of(entry.path()).with_file_name(format!("{stem}.{extension}"));
            if changed(&source).is_none_or(|source| Some(source) >= changed(entry.path())) {
                self.files().remove(entry.path())?;
            }
        }
        Ok(())
    }
}
