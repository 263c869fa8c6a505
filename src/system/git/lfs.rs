//! Git LFS, which keeps its files outside git's objects. The tool never downloads them.

use std::path::Path;

use camino::Utf8Path;
use tempfile::TempDir;

use super::{Git, Repo};
use crate::error::{Doing, Error, Result};
use crate::model::path::RepoPath;
use crate::system::disk;

const POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

fn is_installed(repo: &Repo) -> bool {
    repo.settings.iter().any(|(name, _)| name.starts_with("filter.lfs."))
}

/// LFS stores each file that git hashes. This git has it do so beside `objects`, or in a temporary folder.
pub fn storing_elsewhere(repo: &Repo, objects: Option<&Utf8Path>) -> Result<(Git, Option<TempDir>)> {
    let git = repo.git.clone();
    let storing_in = |folder: &Path| git.clone().setting(format!("lfs.storage={}", folder.display()));
    Ok(match objects {
        _ if !is_installed(repo) => (git, None),
        Some(objects) => (storing_in(objects.with_file_name("lfs").as_ref()), None),
        None => {
            let folder = tempfile::tempdir().doing("create", "a temporary folder")?;
            (storing_in(folder.path()), Some(folder))
        }
    })
}

/// For the private repository. It is its own server, so a file that the user lacks stays a pointer.
pub fn offline_settings(git_dir: &Utf8Path) -> [(&'static str, String); 2] {
    [("url", format!("file://{git_dir}")), ("skipdownloaderrors", "true".to_owned())]
}

/// How many files the user's store holds.
pub fn stock(repo: &Repo) -> usize {
    disk::files_under(repo.common_dir.join("lfs/objects").as_ref()).count()
}

/// A pointer in place of a changed file would fail a test, whatever the file held.
pub fn require_content<'a>(
    repo: &Repo,
    worktree: &Utf8Path,
    mut changed: impl Iterator<Item = &'a RepoPath>,
) -> Result<()> {
    if !is_installed(repo) {
        return Ok(());
    }
    let is_pointer = |path: &RepoPath, root| disk::starts_with(&path.under(root), POINTER);
    match changed.find(|path| is_pointer(path, worktree) && !is_pointer(path, &repo.top)) {
        Some(path) => Err(Error::repository(format!(
            "Git LFS lacks one side's version of {path}, and the tool never fetches"
        ))
        .help("fetch it: `git lfs fetch --all`")),
        None => Ok(()),
    }
}
