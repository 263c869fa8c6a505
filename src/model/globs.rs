//! Users' globs, matched against paths from the top level.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::path::RepoPath;
use crate::error::{Error, Result};

/// As in `.gitignore`: a glob without a slash matches at any depth, and a folder covers its files.
#[derive(Debug, Clone, Default)]
pub struct Globs(GlobSet);

impl Globs {
    pub fn new<S: AsRef<str>>(globs: impl IntoIterator<Item = S>) -> Result<Self> {
        let invalid = |cause: globset::Error| Error::usage(cause.to_string());
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            let glob = glob.as_ref().trim_end_matches('/');
            let anchored = match glob.strip_prefix("./").or(glob.strip_prefix('/')) {
                Some(from_top) => from_top.to_owned(),
                None if glob.contains('/') => glob.to_owned(),
                None => format!("**/{glob}"),
            };
            for form in [format!("{anchored}/**"), anchored].iter().rev() {
                set.add(GlobBuilder::new(form).literal_separator(true).build().map_err(invalid)?);
            }
        }
        Ok(Self(set.build().map_err(invalid)?))
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.0.is_match(path.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_read_as_in_gitignore() {
        for (glob, path, expected) in [
            ("*.txt", "a/b.txt", true),
            ("dist/", "dist/a/b", true),
            ("src/*.rs", "src/a/b.rs", false),
            ("./a", "b/a", false),
            ("out/**", "out/sum", true),
        ] {
            assert_eq!(Globs::new([glob]).unwrap().matches(&path.into()), expected, "{glob}");
        }
    }
}
