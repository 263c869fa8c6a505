//! The change in the checkout, without what runs and the tool itself have left there.

use std::os::fd::AsFd;

use bstr::ByteSlice;
use camino::Utf8Path;

use crate::error::Result;
use crate::model::content::{Changes, Id, differing};
use crate::model::evidence::{Left, Litter};
use crate::model::path::RepoPath;
use crate::render::markdown::HEADING;
use crate::split::classify::{by_name, has_source_extension};
use crate::system::disk;
use crate::system::git::Repo;
use crate::system::git::snapshot::{self, Snapshot};

/// A body is at most this long, and its author may have written above it.
const BODY_BYTES: usize = 128 << 10;

/// A file that could sway a test, so that an edit to it must never go unseen.
fn is_code_or_test(path: &RepoPath) -> bool {
    has_source_extension(path) || by_name(path).is_some()
}

fn is_own_markdown(repo: &Repo, path: &RepoPath) -> bool {
    let could_be = ["md", "markdown", "txt", ""].contains(&path.extension()) && !is_code_or_test(path);
    // Under `| tee body.md` the file is still empty.
    let is_one = |text: Vec<u8>| {
        text.is_empty() && path.extension() == "md"
            || text.lines().any(|line| line.ends_with(HEADING.as_bytes()) && line.len() < HEADING.len() + 4)
    };
    could_be && disk::read_start(&path.under(&repo.top), BODY_BYTES).is_ok_and(is_one)
}

/// Whether our stdout or stderr was redirected into this file.
fn is_own_output(repo: &Repo, path: &RepoPath) -> bool {
    let identity = |found: rustix::fs::Stat| (found.st_dev, found.st_ino);
    let Ok(file) = rustix::fs::lstat(path.under(&repo.top)).map(identity) else { return false };
    [std::io::stdout().as_fd(), std::io::stderr().as_fd()]
        .iter()
        .any(|stream| rustix::fs::fstat(stream).map(identity) == Ok(file))
}

/// Without litter. Files that our own output goes to join it.
pub fn look(repo: &Repo, anchor: &Id, litter: &mut Litter, objects: Option<&Utf8Path>) -> Result<Snapshot> {
    let mut snapshot = snapshot::of_checkout(repo, anchor, objects)?;
    snapshot.changes.retain(|path, change| {
        let Some(new) = change.new.as_ref().filter(|_| change.is_added()) else { return true };
        if is_own_output(repo, path) {
            litter.insert(path.clone(), Left::default());
        }
        match litter.get_mut(path).map(|left| left.id.as_mut()) {
            // Running the tests by hand rewrites litter. Once it is tracked, an edit counts like any other.
            Some(Some(left)) if snapshot.untracked.contains(path) && !is_code_or_test(path) => {
                left.clone_from(&new.id);
                false
            }
            Some(left) => left.is_some_and(|left| *left != new.id),
            None => !is_own_markdown(repo, path),
        }
    });
    Ok(snapshot)
}

/// Sorts what a run changed into litter, which leaves both snapshots, and files that it rewrote.
pub fn sweep(before: &mut Snapshot, after: &mut Snapshot, litter: &mut Litter) -> Vec<RepoPath> {
    let mut rewrote = Vec::new();
    for path in differing(&before.changes, &after.changes) {
        let is_new = !before.changes.contains_key(&path);
        let left = after
            .changes
            .get(&path)
            .filter(|change| change.is_added())
            .and_then(|change| change.new.as_ref());
        match left.filter(|_| after.untracked.contains(&path) && (is_new || !is_code_or_test(&path))) {
            Some(left) => {
                litter.insert(path.clone(), Left { id: Some(left.id.clone()), was_there: !is_new });
                before.changes.remove(&path);
                after.changes.remove(&path);
            }
            None => rewrote.push(path),
        }
    }
    rewrote
}

/// Under `| tee log`, the log grows in the checkout while the tests run elsewhere.
pub fn sweep_logs(before: &mut Changes, after: &mut Snapshot, litter: &mut Litter) {
    for path in differing(before, &after.changes) {
        let is_a_log = ["log", "out"].contains(&path.extension())
            && after.untracked.contains(&path)
            && !is_code_or_test(&path);
        if is_a_log {
            litter.insert(path.clone(), Left::default());
            before.remove(&path);
            after.changes.remove(&path);
        }
    }
}

/// Forgets litter that is gone, so that a real file can take its name.
pub fn prune(repo: &Repo, litter: &mut Litter) {
    litter.retain(|path, _| path.under(&repo.top).symlink_metadata().is_ok());
}
