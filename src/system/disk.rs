//! Reads files. All writing goes through `sandbox`.

use std::cell::{Cell, OnceCell};
use std::fs::{File, Metadata};
use std::io::{self, Read};

use std::path::{Path, PathBuf};

use camino::Utf8Path;

use super::git::{Repo, both, fields};
use super::unix::files;
use crate::error::{Error, Result};
use crate::model::content::{FILE_LIMIT, Files};
use crate::model::path::RepoPath;
use crate::model::routes::normalised;

/// Changes whenever a file is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { inode: files::inode(metadata), size: metadata.len(), changed: files::changed_at(metadata) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }
}

/// The first `limit` bytes of a regular file.
pub fn read_start(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `None` in place of the error that a file does not exist.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// With links followed as far as the path exists.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    normalised(&path.ancestors().find_map(real).unwrap_or(path.to_owned()))
}

/// Every file and link at or below `path`, in the tree at `root`.
pub fn paths_under<'a>(path: &RepoPath, root: &'a Utf8Path) -> impl Iterator<Item = RepoPath> + use<'a> {
    files_under(&path.under(root))
        .filter_map(move |entry| entry.path().strip_prefix(root).ok().map(RepoPath::from_path))
}

/// Every file and link at or below `path`.
pub fn files_under(path: &Path) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    walkdir::WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
}

/// The checkout as it is on disk.
pub struct CheckoutFiles<'a> {
    repo: &'a Repo,
    paths: OnceCell<Vec<RepoPath>>,
    failure: Cell<Option<Error>>,
}

impl<'a> CheckoutFiles<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, paths: OnceCell::new(), failure: Cell::default() }
    }
}

impl Files for CheckoutFiles<'_> {
    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        let path = path.under(&self.repo.top);
        let is_small_file =
            path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= FILE_LIMIT as u64);
        is_small_file.then(|| read_start(&path, FILE_LIMIT).ok())?
    }

    fn has(&self, path: &RepoPath) -> bool {
        path.under(&self.repo.top).is_file()
    }

    fn paths(&self) -> &[RepoPath] {
        self.paths.get_or_init(|| {
            self.repo.paths().map_err(|error| self.failure.set(Some(error))).unwrap_or_default()
        })
    }

    fn holding(&self, words: &[&str]) -> Vec<RepoPath> {
        // Git would read an untracked file whole, however large it is.
        let repo = self.repo;
        let (tracked, untracked) = both(|| repo.git.grep(words, None), || repo.list(&["--others"]));
        let (mut found, untracked) = tracked
            .and_then(|it| Ok((it, untracked?)))
            .map_err(|error| self.failure.set(Some(error)))
            .unwrap_or_default();
        let holds_one = |path: &RepoPath| {
            self.text(path).is_some_and(|text| words.iter().any(|word| text.contains(word)))
        };
        found.extend(
            fields(&untracked)
                .map(RepoPath::from_bytes)
                .filter(|path| self.paths().binary_search(path).is_ok() && holds_one(path)),
        );
        found.retain(|path| self.paths().binary_search(path).is_ok());
        found
    }

    fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

pub fn starts_with(file: &Path, prefix: &[u8]) -> bool {
    read_start(file, prefix.len()).is_ok_and(|start| start == prefix)
}
