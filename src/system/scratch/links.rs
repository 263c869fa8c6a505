//! Where a link in the scratch copy may lead.

use std::path::{Component, Path, PathBuf};

use camino::Utf8Path;

use super::Scratch;
use crate::ecosystem;
use crate::model::routes::{Routes, normalised};
use crate::system::disk;
use crate::system::unix::files;

/// These belong to the machine, though root could write to them.
const SYSTEM_FOLDERS: &[&str] = &[
    "/bin",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/nix",
    "/proc",
    "/run",
    "/sbin",
    "/sys",
    "/usr",
    "/Applications",
    "/Library",
    "/System",
    "/private/etc",
];

/// A program finds its libraries from where it lies, so a copy of it would not run.
fn stays_where_it_is(path: &Path) -> bool {
    let is_a_program = path.parent().is_some_and(|folder| folder.ends_with("bin")) && files::can_run(path);
    is_a_program
        || SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || path.is_file() && !files::can_write(path)
}

impl Scratch<'_> {
    /// The target for the `copy` of the link `original`. What it needs from outside is noted, to be copied later.
    pub(super) fn route_link(
        &mut self,
        (original, copy): (&Path, &Path),
        target: &Path,
        routes: &Routes,
    ) -> PathBuf {
        let from = |link: &Path| link.parent().unwrap_or(link).join(target);
        // A `..` after a name may follow another link, and so end anywhere.
        let mut after_the_ups = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        let is_plain = !after_the_ups.any(|part| part == Component::ParentDir);
        let written = normalised(&from(original));
        if is_plain
            && written.starts_with(&self.files().folder)
            && !original.starts_with(&self.files().folder)
        {
            return target.to_owned();
        }
        let in_a_copy =
            |path: &Path| routes.copy_of(path).filter(|routed| self.stands_in_for(path, routed, copy));
        let routed = is_plain.then(|| in_a_copy(&written)).flatten();
        if routed.as_ref().is_some_and(|routed| *routed == normalised(&from(copy))) {
            return target.to_owned();
        }
        let real = disk::resolved(&from(original));
        routed.or_else(|| in_a_copy(&real)).unwrap_or_else(|| self.route_outside(&real, routes))
    }

    /// Another worktree may have what this one lacks, such as the `.env` that it shares.
    fn stands_in_for(&self, path: &Path, routed: &Path, link: &Path) -> bool {
        let Ok(inside) = routed.strip_prefix(&self.root) else { return true };
        let own = self.repo.top.as_std_path().join(inside);
        own == path || routed != link && (own.exists() || !path.exists())
    }

    fn route_outside(&mut self, real: &Path, routes: &Routes) -> PathBuf {
        if stays_where_it_is(real) || real.starts_with(&self.files().folder) {
            return real.to_owned();
        }
        // A package finds its own dependencies beside it.
        let is_a_package_folder =
            |above: &&Path| ecosystem::PACKAGE_FOLDERS.iter().any(|name| above.ends_with(name));
        let whole = real.ancestors().find(is_a_package_folder).unwrap_or(real);
        let Some(whole) = Utf8Path::from_path(whole) else {
            return self.files().folder.join("nowhere/else").into();
        };
        let place = routes.place_for(whole);
        self.copies.want(whole, &place);
        place.as_std_path().join(real.strip_prefix(whole).unwrap_or(real)).components().collect()
    }
}
