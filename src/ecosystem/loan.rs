//! What the scratch copy borrows. `system::scratch` carries these plans out.

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::content::Files;
use crate::model::host::Host;
use crate::model::path::RepoPath;
use crate::model::routes::Routes;

pub struct Lender<'a> {
    pub host: &'a dyn Host,
    pub checkout: &'a Utf8Path,
    pub worktree: &'a Utf8Path,
    /// A private folder beside the worktree.
    pub scratch: &'a Utf8Path,
    pub routes: &'a Routes,
    /// False under `--no-borrow`.
    pub may_borrow: bool,
    /// The checkout's ignored files and folders that may be borrowed.
    pub ignored: &'a [RepoPath],
    /// Green.
    pub files: &'a dyn Files,
    /// The command's folder, then the folders of the changed files.
    pub folders: &'a [RepoPath],
}

impl Lender<'_> {
    pub fn has_file(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.files.paths().iter().any(|path| wanted(path.name()))
    }

    /// A loan of the checkout's ignored `path`, which may be a link to where the packages really are.
    pub fn packages(&self, path: &RepoPath, overrides: Vec<(String, Made)>) -> Loan {
        let from = self.host.real_path(&self.checkout.join(path.as_str()));
        Loan::Packages { from, to: self.worktree.join(path.as_str()), overrides }
    }

    pub fn ignored_named(&self, names: &'static [&str]) -> impl Iterator<Item = RepoPath> {
        self.ignored.iter().filter(|path| names.contains(&path.name())).cloned()
    }
}

#[derive(Hash)]
pub enum Made {
    File(String),
    Script(String),
    Link(Utf8PathBuf),
}

/// Takes a file's text, its old folder and its new one.
pub type Relocate = fn(&str, &Utf8Path, &Utf8Path) -> String;

/// The folder of a build tool that can tell what changed. Each side keeps its own.
pub struct BuildFolder {
    pub path: RepoPath,
    /// The user's build, if it can give this one a start.
    pub seed: Option<Utf8PathBuf>,
    /// Takes a path below the folder.
    pub is_worth_copying: fn(&std::path::Path) -> bool,
    /// Whether the build tool only ever replaces this file as a whole, so that the sides can share one.
    pub is_never_edited: fn(&std::path::Path) -> bool,
    pub notices: Notices,
}

impl BuildFolder {
    /// One that starts empty, and that each side has a whole copy of.
    pub fn at(path: RepoPath, notices: Notices) -> Self {
        Self { path, seed: None, is_worth_copying: |_| true, is_never_edited: |_| false, notices }
    }
}

/// Which changes a build tool is sure to notice. After any other, its folder is made anew.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notices {
    Everything,
    /// It leaves behind what it made from a file that is gone.
    Edits,
    /// Settings that the tool cannot see decide how much it compiles again.
    Nothing,
}

pub enum Loan {
    /// A copy of an ignored file or folder, made equal to the checkout's before each side.
    Copy(RepoPath),
    /// A copy of installed packages, with `overrides` in place of some files. It is compared with its source for each side.
    Packages {
        from: Option<Utf8PathBuf>,
        to: Utf8PathBuf,
        overrides: Vec<(String, Made)>,
    },
    /// A copy of an ignored text file that depends on its folder.
    Relocated {
        path: RepoPath,
        relocate: Relocate,
    },
    Build(BuildFolder),
    /// A file that a tool makes in the worktree, and that may stay between sides.
    Keep(RepoPath),
    /// A folder that mirrors the worktree with compiled forms of its `extension` files.
    Compiled {
        folder: Utf8PathBuf,
        extension: &'static str,
    },
}

#[derive(Default)]
pub struct Borrowing {
    pub loans: Vec<Loan>,
    /// `None` unsets.
    pub variables: Vec<(&'static str, Option<String>)>,
    /// Folders to put first on `PATH`.
    pub path: Vec<Utf8PathBuf>,
}

impl Borrowing {
    pub fn set(&mut self, name: &'static str, value: impl AsRef<str>) {
        self.variables.push((name, Some(value.as_ref().to_owned())));
    }
}
