//! Paths inside a repository.

use std::fmt;

use std::path::PathBuf;

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{escaped_byte, exact_bytes, exact_text};

/// A path from the top level, with `/` between its parts. The top level itself is empty.
///
/// Git's paths are bytes. They are held losslessly as text, so that all rules can work on `str`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(exact_text(bytes))
    }

    pub fn from_path(relative: impl AsRef<std::path::Path>) -> Self {
        Self::from_bytes(relative.as_ref().as_os_str().as_encoded_bytes())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        exact_bytes(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// Where this path is on disk, in the tree at `root`.
    pub fn under(&self, root: &Utf8Path) -> PathBuf {
        if self.is_top() {
            return root.into();
        }
        root.as_std_path().join(super::text::exact_os_string(&self.0))
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The name up to its first dot.
    pub fn stem(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub fn extension(&self) -> &str {
        self.name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    #[must_use]
    pub fn parent(&self) -> Self {
        self.0.rsplit_once('/').map_or("", |(parent, _)| parent).into()
    }

    /// This path, then each folder above it, ending with the top level.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |path| (!path.is_top()).then(|| path.parent()))
    }

    /// The names of the folders that hold this file, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
    }

    /// A path below this one. `below` holds no `..`.
    #[must_use]
    pub fn join(&self, below: &str) -> Self {
        if self.is_top() { below.into() } else { Self(format!("{}/{below}", self.0)) }
    }

    /// Follows `relative` from this folder. `None` if that leaves the repository.
    pub fn resolve(&self, relative: &str) -> Option<Self> {
        if relative.starts_with('/') {
            return None;
        }
        relative.split('/').try_fold(self.clone(), |path, part| match part {
            "" | "." => Some(path),
            ".." => (!path.is_top()).then(|| path.parent()),
            name => Some(path.join(name)),
        })
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(&self, folder: &Self) -> bool {
        folder.is_top()
            || self.0.strip_prefix(&folder.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// This path as typed in `folder`. It never starts with a dash, which would make it an option.
    pub fn seen_from(&self, folder: &Self) -> String {
        let (ups, shared) =
            folder.ancestors().enumerate().find(|(_, above)| self.is_within(above)).unwrap_or_default();
        let below = self.0[shared.0.len()..].trim_start_matches('/');
        match format!("{}{below}", "../".repeat(ups)).trim_end_matches('/') {
            "" => ".".to_owned(),
            typed if typed.starts_with('-') => format!("./{typed}"),
            typed => typed.to_owned(),
        }
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_top() {
            return out.write_str(".");
        }
        self.0.chars().try_for_each(|character| match escaped_byte(character) {
            Some(byte) => write!(out, "\\x{byte:02x}"),
            None => write!(out, "{character}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back() {
        let pieces: [&[u8]; 6] = [b"a", b"/", b"\xff", b"\xc3", "é".as_bytes(), "\u{10FFFF}".as_bytes()];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..6).flat_map(|_| pieces[random.usize(..6)]).copied().collect();
            assert_eq!(RepoPath::from_bytes(&bytes).to_bytes(), bytes);
        }
    }

    #[test]
    fn paths_are_typed_from_a_folder() {
        let seen = |path: &str, folder: &str| RepoPath::from(path).seen_from(&folder.into());
        assert_eq!(seen("a/b/c", "a"), "b/c");
        assert_eq!(seen("ab/c", "a/x"), "../../ab/c");
        assert_eq!(seen("a", "a"), ".");
        assert_eq!(seen("-x", ""), "./-x");
    }

    #[test]
    fn a_path_cannot_leave_the_repository() {
        assert_eq!(RepoPath::from("a").resolve("../b/./c"), Some("b/c".into()));
        assert_eq!(RepoPath::from("a").resolve("../.."), None);
    }
}
