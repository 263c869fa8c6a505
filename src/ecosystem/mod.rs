//! What is particular to each language. A new ecosystem is one module and one line in [`ECOSYSTEMS`].
//!
//! Ecosystems only read. They answer with data, which `system` and `workflow` act on.

mod blocks;
mod go;
pub mod infer;
mod javascript;
pub mod loan;
mod make;
mod manifest;
pub mod outside;
mod python;
mod rust;
mod syntax;

use std::collections::BTreeMap;

use self::loan::{Lender, Plan};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::spec::Command;

pub const ECOSYSTEMS: &[&dyn Ecosystem] =
    &[&javascript::JavaScript, &rust::Rust, &python::Python, &go::Go, &make::Make];

/// Requirements by name.
pub type Dependencies = BTreeMap<String, String>;

/// A file that holds both tests and code, taken apart. A digest is present if that part changed.
#[derive(Debug)]
pub struct Division {
    pub tests: Option<String>,
    pub fix: Option<String>,
    /// The old file with the new tests.
    pub red: String,
}

/// One test in a source file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TestBlock {
    /// Text that the runner's name for this test contains. Empty if that cannot be known.
    pub name: String,
    /// How a command picks this test.
    pub selector: String,
    pub source: String,
    /// Whether only a type checker can fail it.
    pub checks_types: bool,
}

/// A test file to run.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: RepoPath,
    /// The selectors of the tests of interest.
    pub selectors: Vec<String>,
    /// Whether to run only those.
    pub is_narrow: bool,
}

/// The project that a command is inferred for.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub files: &'a dyn Files,
    /// Whether the checkout has this path, tracked or not.
    pub is_installed: &'a dyn Fn(&RepoPath) -> bool,
}

pub trait Ecosystem {
    fn is_manifest(&self, _name: &str) -> bool {
        false
    }

    fn lockfiles(&self) -> &'static [&'static str] {
        &[]
    }

    /// `None` if the manifest cannot be parsed.
    fn dependencies(&self, _name: &str, _text: &str) -> Option<Dependencies> {
        None
    }

    /// Whether [`Self::path_dependency`] has a pattern for a file with this name.
    fn may_name_paths(&self, name: &str) -> bool {
        self.is_manifest(name)
    }

    /// A pattern whose group is a folder that a file with this name depends on.
    fn path_dependency(&self, _name: &str) -> Option<&'static regex::Regex> {
        None
    }

    /// Globs of installed packages and caches. Untracked, they are no part of a change.
    fn installed(&self) -> &'static [&'static str] {
        &[]
    }

    /// Names of files that mark their folder as an environment of installed packages.
    fn environment_marks(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a file with this name only configures tests.
    fn is_test_setting(&self, _name: &str) -> bool {
        false
    }

    /// Those of `paths` that hold only tests, though their names do not say so.
    fn test_modules(&self, _paths: &[&RepoPath], _files: &dyn Files) -> Vec<RepoPath> {
        Vec::new()
    }

    /// Whether [`Self::divide`] is worth calling.
    fn divides(&self, _path: &RepoPath) -> bool {
        false
    }

    fn divide(&self, _path: &RepoPath, _old: &str, _new: &str) -> Option<Division> {
        None
    }

    /// The tests in a file. `None` if it is no file that this ecosystem's runners take.
    fn tests_in(&self, _path: &RepoPath, _files: &dyn Files) -> Option<Vec<TestBlock>> {
        None
    }

    /// Commands that run `targets`, for all of which [`Self::tests_in`] answered.
    fn commands(&self, _targets: &[Target], _project: Project) -> Vec<Command> {
        Vec::new()
    }

    /// The command, typed in `cwd`, that installs what `manifest` declares.
    fn install_command(&self, _manifest: &RepoPath, _cwd: &RepoPath, _project: Project) -> Option<String> {
        None
    }

    /// The command, typed in `cwd`, with which the project builds what its tests import.
    fn build_command(&self, _cwd: &RepoPath, _files: &dyn Files) -> Option<String> {
        None
    }

    /// The folder and name prefix of cached forms of `path` that can outlive a quick edit.
    fn compiled_forms(&self, _path: &RepoPath) -> Option<(RepoPath, String)> {
        None
    }

    /// How the scratch worktree gets the checkout's dependencies and still runs its own code.
    fn borrow(&self, _lender: &Lender) -> Plan {
        Plan::default()
    }
}

pub fn owner_of_manifest(path: &RepoPath) -> Option<&'static dyn Ecosystem> {
    ECOSYSTEMS.iter().copied().find(|ecosystem| ecosystem.is_manifest(path.name()))
}

pub fn is_lockfile(path: &RepoPath) -> bool {
    let elsewhere =
        ["Gemfile.lock", "composer.lock", "mix.lock", "flake.lock", "packages.lock.json", "pubspec.lock"];
    let known = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.lockfiles());
    known.chain(&elsewhere).any(|name| *name == path.name())
}

/// Folders in which each package finds the others.
pub fn package_folders() -> impl Iterator<Item = &'static str> {
    ["node_modules"].into_iter()
}

/// Build caches at the top of a folder of packages. They could carry one side's code into the other.
pub fn package_caches() -> impl Iterator<Item = &'static str> {
    [".cache", ".vite", ".vite-temp", ".vitest"].into_iter()
}

/// Python's bytecode goes to a folder of its own in the scratch copy.
pub fn is_never_read(path: &std::path::Path) -> bool {
    path.ends_with("__pycache__")
}

/// A build folder with such a file holds the path of its sources.
pub fn marks_a_configured_build(name: &str) -> bool {
    ["CMakeCache.txt", "build.ninja", "config.status"].contains(&name)
}

pub fn environment_marks() -> impl Iterator<Item = &'static str> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.environment_marks()).copied()
}

pub fn installed() -> impl Iterator<Item = &'static str> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.installed()).copied()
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
