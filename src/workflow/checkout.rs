//! The change in the checkout, without what runs and the tool itself have left there.

use camino::Utf8Path;

use crate::error::Result;
use crate::model::content::{Changes, Id, differing};
use crate::model::evidence::{Artifact, RunArtifacts};
use crate::model::path::RepoPath;
use crate::paths::has_source_extension;
use crate::render::markdown;
use crate::split::classify::by_name;
use crate::system::console::PROGRESS_MARK;
use crate::system::disk;
use crate::system::git::Repo;
use crate::system::git::snapshot::{self, Snapshot};
use crate::system::unix::files;

/// A body is at most this long, and its author may have written above it.
const BODY_BYTES: usize = 128 << 10;

/// A file that could sway a test, so that an edit to it must never go unseen.
fn is_code_or_test(path: &RepoPath) -> bool {
    has_source_extension(path) || by_name(path).is_some()
}

fn is_left_by_a_file_manager(path: &RepoPath) -> bool {
    [".DS_Store", "Thumbs.db", "desktop.ini"].contains(&path.name())
}

fn is_own_markdown(repo: &Repo, path: &RepoPath, is_untracked: bool) -> bool {
    // A body that is committed among the tests is a fixture.
    let could_be = !has_source_extension(path) && (is_untracked || by_name(path).is_none());
    // Under `| tee body.md` the file is still empty.
    let awaits_one = is_untracked && path.extension() == "md" && path.parent() == repo.cwd;
    let is_one = |text: Vec<u8>| if text.is_empty() { awaits_one } else { markdown::is_a_body(&text) };
    could_be && disk::read_start(&path.under(&repo.top), BODY_BYTES).is_ok_and(is_one)
}

/// Without artifacts. Files that our own output goes to count as such.
pub fn look(
    repo: &Repo,
    anchor: &Id,
    artifacts: &mut RunArtifacts,
    objects: Option<&Utf8Path>,
) -> Result<Snapshot> {
    Ok(without_artifacts(repo, snapshot::of_checkout(repo, anchor, objects)?, artifacts))
}

/// The same for a run elsewhere. That needs every tracked file, even one that began as an artifact.
pub fn look_for_a_copy(
    repo: &Repo,
    anchor: &Id,
    artifacts: &mut RunArtifacts,
    objects: Option<&Utf8Path>,
) -> Result<Snapshot> {
    let snapshot = snapshot::of_checkout(repo, anchor, objects)?;
    snapshot.require_no_conflicts()?;
    artifacts.retain(|path, _| !snapshot.changes.contains_key(path) || snapshot.untracked.contains(path));
    Ok(without_artifacts(repo, snapshot, artifacts))
}

fn without_artifacts(repo: &Repo, mut snapshot: Snapshot, artifacts: &mut RunArtifacts) -> Snapshot {
    snapshot.changes.retain(|path, change| {
        let Some(new) = change.new.as_ref().filter(|_| change.is_added()) else { return true };
        if is_left_by_a_file_manager(path) && snapshot.untracked.contains(path) {
            return false;
        }
        if files::is_own_output(&path.under(&repo.top)) {
            artifacts.insert(path.clone(), Artifact::default());
        }
        match artifacts.get_mut(path).map(|left| left.id.as_mut()) {
            // Running the tests by hand rewrites an artifact. Once it is tracked, an edit counts like any other.
            Some(Some(left)) if snapshot.untracked.contains(path) && !is_code_or_test(path) => {
                left.clone_from(&new.id);
                false
            }
            Some(left) => left.is_some_and(|left| *left != new.id),
            None => {
                !is_own_markdown(repo, path, snapshot.untracked.contains(path))
                    || !snapshot.bodies.insert(path.clone())
            }
        }
    });
    snapshot
}

/// Sorts what a run changed into artifacts, which leave both snapshots, and files that it rewrote.
pub fn sweep(before: &mut Snapshot, after: &mut Snapshot, artifacts: &mut RunArtifacts) -> Vec<RepoPath> {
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
                artifacts.insert(path.clone(), Artifact { id: Some(left.id.clone()), was_there: !is_new });
                before.changes.remove(&path);
                after.changes.remove(&path);
            }
            None => rewrote.push(path),
        }
    }
    rewrote
}

/// Under `| tee log`, the log grows in the checkout while the tests run elsewhere.
pub fn sweep_logs(repo: &Repo, before: &mut Changes, after: &mut Snapshot, artifacts: &mut RunArtifacts) {
    for path in differing(before, &after.changes) {
        let holds_our_progress = || disk::starts_with(&path.under(&repo.top), PROGRESS_MARK.as_bytes());
        let is_a_log =
            || ["log", "out"].contains(&path.extension()) && !is_code_or_test(&path) || holds_our_progress();
        if after.untracked.contains(&path) && is_a_log() {
            artifacts.insert(path.clone(), Artifact::default());
            before.remove(&path);
            after.changes.remove(&path);
        }
    }
}

/// Forgets artifacts that are gone, so that real files can take their names.
pub fn prune(repo: &Repo, artifacts: &mut RunArtifacts) {
    artifacts.retain(|path, _| path.under(&repo.top).symlink_metadata().is_ok());
}
