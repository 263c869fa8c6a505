//! What is particular to each language. A new ecosystem is one module and one line in [`ECOSYSTEMS`].
//!
//! Ecosystems only read. They answer with data, which `system` and `workflow` act on.

mod blocks;
pub mod changed_tests;
pub mod code;
pub mod erasure;
mod go;
pub mod home;
pub mod imports;
mod javascript;
mod jvm;
mod kinds;
pub mod ladder;
mod language;
pub mod loan;
mod lua;
mod manifest;
pub mod names;
mod native;
pub mod offline;
mod outline;
pub mod outside;
mod perl;
mod php;
mod python;
mod readers;
#[cfg(test)]
mod recipe_tests;
mod ruby;
mod rust;
mod shell;
pub mod signs;
pub mod sketch;
mod syntax;
mod targets;
mod tasks;
pub mod test_file;
mod traits;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

pub use self::kinds::*;
pub use self::language::{Language, Names};
pub use self::targets::{Selection, Target};
pub use self::traits::{Ecosystem, Packages, Shortcuts, Sides};
use crate::model::content::Files;
use crate::model::host::Host;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::Step;

pub const ECOSYSTEMS: &[&dyn Ecosystem] = &[
    &javascript::JavaScript,
    &rust::Rust,
    &python::Python,
    &go::Go,
    &jvm::Jvm,
    &ruby::Ruby,
    &php::Php,
    &perl::Perl,
    &shell::Shell,
    &lua::Lua,
    &native::Native,
];

/// Requirements by name.
pub type Dependencies = BTreeMap<String, String>;

/// A file that holds both tests and code, taken apart. A digest is present if that part changed.
#[derive(Debug)]
pub struct SplitFile {
    pub tests: Option<String>,
    pub fix: Option<String>,
    /// The old file with the new tests.
    pub red: String,
}

/// Packages, each with a version that is asked for.
pub type Pins = BTreeSet<(String, String)>;

/// Stands for the packages of a file that cannot be read.
pub const ANY_PACKAGE: &str = "*";

/// One test in a source file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TestBlock {
    /// Text that the runner's name for this test contains, with a line break if the name ends there.
    /// Empty if that cannot be known.
    pub name: String,
    /// The same for its class or group.
    pub group: String,
    /// How a command picks this test. Empty if it cannot.
    pub selector: String,
    pub source: String,
    /// The first and the last, from 1.
    pub lines: (usize, usize),
    /// Whether only a type checker can fail it.
    pub checks_types: bool,
}

impl TestBlock {
    /// A file that is one test.
    pub fn whole(source: &str) -> Self {
        Self { source: source.to_owned(), lines: (1, source.lines().count()), ..Self::default() }
    }
}

/// The project that steps are inferred for.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub files: &'a dyn Files,
    pub host: &'a dyn Host,
    pub checkout: &'a Utf8Path,
    /// The checkout's ignored files and folders.
    pub ignored: &'a [RepoPath],
    pub may_download: bool,
    pub style: Style,
}

impl Project<'_> {
    /// Whether the checkout has this path, tracked or not.
    pub fn is_installed(&self, path: &RepoPath) -> bool {
        self.host.real_path(&self.checkout.join(path.as_str())).is_some()
    }
}

/// Where a change is tested.
pub struct Work<'a> {
    /// Those of the changed tests, then the command's, then those of the other changed files.
    pub folders: &'a [RepoPath],
    pub tests: &'a [RepoPath],
    /// The files in which a side differs from the checkout.
    pub differing: &'a [RepoPath],
    /// The user's command, if they gave one.
    pub typed: Option<&'a str>,
}

/// How a project makes what its tests import.
pub struct Build {
    pub steps: Vec<Step>,
    /// If not, it runs only once green has failed without it.
    pub is_needed: bool,
}

/// An inferred `line` for a run in the checkout, where the project's environment may not be active.
pub fn for_the_checkout(line: &str, cwd: &RepoPath, project: Project) -> String {
    let interpreters = cwd.ancestors().map(|folder| folder.join(".venv/bin/python3"));
    let own = interpreters
        .into_iter()
        .find(|path| project.is_installed(path) && project.host.variable("VIRTUAL_ENV").is_none());
    own.map_or(line.to_owned(), |own| line.replacen("python3 ", &format!("{} ", own.seen_from(cwd)), 1))
}

#[cfg(test)]
pub mod fixture {
    use super::{BTreeMap, Files, RepoPath};

    /// A tree in memory.
    pub struct Tree(BTreeMap<RepoPath, String>, Vec<RepoPath>);

    pub fn tree(files: &[(&str, &str)]) -> Tree {
        let files: BTreeMap<RepoPath, _> =
            files.iter().map(|&(path, text)| (path.into(), text.to_owned())).collect();
        let paths = files.keys().cloned().collect();
        Tree(files, paths)
    }

    impl Files for Tree {
        fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
            self.0.get(path).map(|text| text.clone().into_bytes())
        }

        fn paths(&self) -> &[RepoPath] {
            &self.1
        }
    }
}
