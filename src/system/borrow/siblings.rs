//! Path dependencies such as `../sibling`.

use std::io;
use std::os::unix::fs::symlink;

use camino::Utf8Path;

use crate::ecosystem::owner_of_manifest;
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::regex;
use crate::system::disk;
use crate::system::worktree::FOLDERS_ABOVE;

/// How many folders above the checkout its manifests reach.
pub fn levels(files: &dyn Files) -> usize {
    let reach = |path: &RepoPath| {
        let text = files.text(path).unwrap_or_default();
        let ups = regex!(r"(?:\.\./)+").find_iter(&text).map(|ups| ups.len() / 3).max();
        ups.unwrap_or(0).saturating_sub(path.folders().count())
    };
    let manifests =
        files.paths().iter().filter(|path| owner_of_manifest(path).is_some() || path.name() == "go.work");
    manifests.map(reach).max().unwrap_or(0).min(FOLDERS_ABOVE.len())
}

/// Links every sibling folder, since a sibling may have path dependencies of its own.
pub fn link(checkout: &Utf8Path, worktree: &Utf8Path, levels: usize) -> io::Result<()> {
    for (level, (own, stand_in)) in
        checkout.ancestors().zip(worktree.ancestors()).take(FOLDERS_ABOVE.len()).enumerate()
    {
        let (Some(from), Some(to)) = (own.parent(), stand_in.parent()) else { break };
        for entry in to.read_dir_utf8()?.flatten().filter(|entry| entry.path() != stand_in) {
            disk::remove(entry.path().as_ref())?;
        }
        for entry in from.read_dir_utf8().into_iter().flatten().flatten().filter(|_| level < levels) {
            let (name, link) = (entry.file_name(), to.join(entry.file_name()));
            // Tools search upward for these, and would find the checkout's.
            let is_searched_for = name.starts_with('.') || name == "node_modules";
            if entry.path() != own && link != stand_in && !is_searched_for && entry.path().is_dir() {
                symlink(entry.path(), link)?;
            }
        }
    }
    Ok(())
}
