//! Reads files. All writing goes through `sandbox`.

use std::borrow::Cow;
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
use crate::model::text::contains_any;
use crate::system::git::snapshot::Snapshot;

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
    listing: OnceCell<Cow<'a, [u8]>>,
    paths: OnceCell<Vec<RepoPath>>,
    failure: Cell<Option<Error>>,
}

impl<'a> CheckoutFiles<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, listing: OnceCell::new(), paths: OnceCell::new(), failure: Cell::default() }
    }

    /// With the files that git has already listed for `snapshot`.
    pub fn as_in(snapshot: &'a Snapshot, repo: &'a Repo) -> Self {
        Self { listing: Cow::from(&snapshot.listing).into(), ..Self::new(repo) }
    }

    /// An error is kept for [`Files::check`].
    fn or_empty<T: Default>(&self, result: Result<T>) -> T {
        result.map_err(|error| self.failure.set(Some(error))).unwrap_or_default()
    }

    fn listing(&self) -> &[u8] {
        self.listing.get_or_init(|| self.or_empty(self.repo.listing()).into())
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
        self.paths.get_or_init(|| self.repo.paths_in(self.listing()))
    }

    fn holding(&self, words: &[&str]) -> Vec<RepoPath> {
        let repo = self.repo;
        let (tracked, paths) = both(|| repo.git.grep(words, None), || self.paths());
        // Git would read an untracked file whole, however large it is.
        let untracked =
            fields(self.listing()).filter_map(|line| line.strip_prefix(b"? ")).map(RepoPath::from_bytes);
        let is_listed = |path: &RepoPath| paths.binary_search(path).is_ok();
        let holds_one = |path: &RepoPath| self.text(path).is_some_and(|text| contains_any(&text, words));
        let untracked = untracked.filter(is_listed).filter(holds_one);
        self.or_empty(tracked).into_iter().filter(is_listed).chain(untracked).collect()
    }

    fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

pub fn starts_with(file: &Path, prefix: &[u8]) -> bool {
    read_start(file, prefix.len()).is_ok_and(|start| start == prefix)
}
