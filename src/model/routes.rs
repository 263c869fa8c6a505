//! The one rule for paths that would lead out of the scratch copy: each has a stand-in inside the cache.

use std::path::{Component, Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use super::text::{digest, replace_folders};

#[derive(Debug, Clone)]
pub struct Routes {
    /// Each of the user's folders with its copy, the deepest first.
    copies: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// Where the copies of all other things go.
    outside: Utf8PathBuf,
}

/// `path` with its `..` taken out, whether or not it exists.
pub fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut done, part| {
        match part {
            Component::ParentDir => drop(done.pop()),
            part => done.push(part),
        }
        done
    })
}

impl Routes {
    /// Every worktree of the repository leads to the scratch copy at `root`.
    pub fn new(worktrees: &[Utf8PathBuf], root: &Utf8Path, outside: Utf8PathBuf) -> Self {
        let mut routes = Self { copies: Vec::new(), outside };
        for top in worktrees {
            routes.add(top, root);
        }
        routes
    }

    pub fn add(&mut self, from: &Utf8Path, to: &Utf8Path) {
        let at = self.copies.partition_point(|(known, _)| known.as_str().len() > from.as_str().len());
        self.copies.insert(at, (from.to_owned(), to.to_owned()));
    }

    /// Where `path` is in a folder that is copied anyway.
    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        self.copies.iter().find_map(|(from, to)| {
            Some(to.as_std_path().join(path.strip_prefix(from).ok()?).components().collect())
        })
    }

    /// Where a copy of anything else goes. It keeps its name, by which tools may know it.
    pub fn place_for(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.outside.join(&digest(path.as_str())[..12]).join(path.file_name().unwrap_or("root"))
    }

    /// Points every whole path in `text` at its copy.
    pub fn rewrite(&self, text: &str) -> String {
        let pairs: Vec<_> = self.copies.iter().map(|(from, to)| (from.as_str(), to.as_str())).collect();
        replace_folders(text, &pairs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_folder_decides_and_a_copy_is_not_routed_again() {
        let mut routes = Routes::new(&["/m/.w/a".into(), "/m".into()], "/c/m".into(), "/c/out".into());
        routes.add("/m/.venv".into(), "/c/env".into());
        assert_eq!(
            routes.rewrite("/m/.w/a/x:/m/.venv/bin sqlite:////m/db /mine -I/m/lib a-b/m"),
            "/c/m/x:/c/env/bin sqlite:////c/m/db /mine -I/c/m/lib a-b/m"
        );
        assert_eq!(routes.copy_of("/m".as_ref()).unwrap().to_str(), Some("/c/m"));
        assert_eq!(routes.copy_of("/mine".as_ref()), None);
    }
}
