//! Plans for furnishing the scratch worktree. `system::borrow` carries them out.

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::content::Files;
use crate::model::path::RepoPath;

/// Read access to the machine, outside any tree.
pub trait Host {
    fn variable(&self, name: &str) -> Option<String>;

    /// `None` if it is no small text file.
    fn text(&self, path: &Utf8Path) -> Option<String>;

    /// The names in a folder, sorted.
    fn list(&self, folder: &Utf8Path) -> Vec<String>;

    /// With links followed. `None` if nothing is there.
    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf>;

    /// What a program prints when it is run in a folder of the checkout. `None` if it fails.
    fn ask(&self, folder: &RepoPath, program: &str, arguments: &[&str]) -> Option<String>;
}

pub struct Lender<'a> {
    pub host: &'a dyn Host,
    pub checkout: &'a Utf8Path,
    pub worktree: &'a Utf8Path,
    /// A private folder beside the worktree.
    pub scratch: &'a Utf8Path,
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

    pub fn ignored_named(&self, names: &'static [&str]) -> impl Iterator<Item = RepoPath> {
        self.ignored.iter().filter(|path| names.contains(&path.name())).cloned()
    }
}

pub enum Made {
    File(String),
    Script(String),
    Link(Utf8PathBuf),
}

/// Takes a file's text, its old folder and its new one.
pub type Relocate = fn(&str, &Utf8Path, &Utf8Path) -> String;

pub enum Loan {
    /// A copy of an ignored file or folder, made equal to the checkout's before each side.
    Copy(RepoPath),
    /// The same for installed packages. They are many, so only the top of the folder is compared.
    Packages(RepoPath),
    /// A copy of an ignored text file that depends on its folder.
    Relocated { path: RepoPath, relocate: Relocate },
    /// A build folder that starts as a copy of `from` and then goes its own way.
    Seed { from: Option<Utf8PathBuf>, to: RepoPath, wanted: fn(&Utf8Path) -> bool },
    /// A file that a tool makes in the worktree, and that may stay between sides.
    Keep(RepoPath),
    /// A stand-in for the environment at `of`, written anew before each side.
    Overlay { of: Utf8PathBuf, at: Utf8PathBuf, files: Vec<(String, Made)> },
    /// A folder that mirrors the worktree with compiled forms of its `extension` files.
    Compiled { folder: Utf8PathBuf, extension: &'static str },
}

#[derive(Default)]
pub struct Plan {
    pub loans: Vec<Loan>,
    /// `None` unsets.
    pub variables: Vec<(&'static str, Option<String>)>,
    /// Folders to put first on `PATH`.
    pub path: Vec<Utf8PathBuf>,
    /// Whether the tests get the checkout's packages, whatever their side declares.
    pub fixes_dependencies: bool,
}

impl Plan {
    pub fn set(&mut self, name: &'static str, value: impl AsRef<str>) {
        self.variables.push((name, Some(value.as_ref().to_owned())));
    }
}
