//! Content, told as its difference from a commit.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::RepoPath;
use super::text::decode;

/// The id of a git object, in hex.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Id(String);

impl Id {
    /// Only hex passes, so an id can never be taken for an option.
    pub fn parse(text: &str) -> Option<Self> {
        let valid = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        valid.then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not an object id")
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }

    pub fn from_octal(octal: &str) -> Option<Self> {
        [Self::File, Self::Executable, Self::Link, Self::Submodule]
            .into_iter()
            .find(|mode| mode.octal() == octal)
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub mode: Mode,
    pub id: Id,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    pub fn is_added(&self) -> bool {
        self.old.is_none()
    }

    pub fn is_deleted(&self) -> bool {
        self.new.is_none()
    }

    /// Whether it is an ordinary file before and after.
    pub fn is_edit(&self) -> bool {
        [&self.old, &self.new].iter().all(|side| side.as_ref().is_some_and(|entry| entry.mode.is_file()))
    }

    #[must_use]
    pub fn reversed(&self) -> Self {
        Self { old: self.new.clone(), new: self.old.clone() }
    }
}

pub type Changes = BTreeMap<RepoPath, Change>;

/// A tree's identity. It is the same whether or not the changes are committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Content {
    pub anchor: Id,
    pub changes: Changes,
}

/// The paths at which two sets of changes from one commit differ.
pub fn differing(one: &Changes, other: &Changes) -> Vec<RepoPath> {
    let mut paths: Vec<_> =
        one.keys().chain(other.keys()).filter(|path| one.get(path) != other.get(path)).cloned().collect();
    paths.sort();
    paths.dedup();
    paths
}

/// Files above this size are never parsed or diffed.
pub const FILE_LIMIT: usize = 8 << 20;

/// Read access to one tree, for the rules that must look inside files.
pub trait Files {
    /// `None` if there is no such file, or it is larger than [`FILE_LIMIT`].
    fn read(&self, path: &RepoPath) -> Option<Vec<u8>>;

    /// Every file, sorted.
    fn paths(&self) -> &[RepoPath];

    /// The files below `folder`.
    fn paths_within(&self, folder: &RepoPath) -> &[RepoPath] {
        let (paths, start) = (self.paths(), folder.join(""));
        let from = &paths[paths.partition_point(|path| *path < start)..];
        &from[..from.partition_point(|path| path.as_str().starts_with(start.as_str()))]
    }

    /// An error if git could not answer, so that files which seemed absent may not be.
    fn check(&self) -> crate::error::Result<()> {
        Ok(())
    }

    fn text(&self, path: &RepoPath) -> Option<String> {
        self.read(path).map(|bytes| decode(&bytes))
    }

    /// The files that hold any of `words`.
    fn holding(&self, words: &[&str]) -> Vec<RepoPath> {
        let holds_one = |path: &&RepoPath| {
            self.text(path).is_some_and(|text| words.iter().any(|word| text.contains(word)))
        };
        self.paths().iter().filter(holds_one).cloned().collect()
    }

    fn has(&self, path: &RepoPath) -> bool {
        self.read(path).is_some()
    }

    /// The innermost folder above `file` that holds one of `names`.
    fn nearest_folder_with(&self, file: &RepoPath, names: &[&str]) -> Option<RepoPath> {
        file.parent().ancestors().find(|folder| names.iter().any(|name| self.has(&folder.join(name))))
    }
}

/// One tree with some `paths` of another.
pub struct Overlay<'a> {
    pub below: &'a dyn Files,
    pub above: &'a dyn Files,
    pub paths: &'a [RepoPath],
}

impl Files for Overlay<'_> {
    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        if self.paths.contains(path) { self.above.read(path) } else { self.below.read(path) }
    }

    fn paths(&self) -> &[RepoPath] {
        self.below.paths()
    }

    fn holding(&self, words: &[&str]) -> Vec<RepoPath> {
        self.below.holding(words)
    }
}

/// A change together with the trees on both ends of it.
#[derive(Clone, Copy)]
pub struct Diff<'a> {
    pub changes: &'a Changes,
    pub old: &'a dyn Files,
    pub new: &'a dyn Files,
}

impl Diff<'_> {
    /// The old and the new text of `path`. A version that is not there is empty.
    pub fn texts(self, path: &RepoPath) -> [String; 2] {
        [self.old, self.new].map(|files| files.text(path).unwrap_or_default())
    }
}
