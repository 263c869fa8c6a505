//! What is particular to each language. A new ecosystem is one module and one line in [`ECOSYSTEMS`].
//!
//! Ecosystems only read. They answer with data, which `system` and `workflow` act on.

mod blocks;
pub mod changed_tests;
mod go;
pub mod home;
mod javascript;
mod jvm;
pub mod ladder;
mod language;
pub mod loan;
mod lua;
mod manifest;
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
pub mod syntax;
mod targets;
mod tasks;
pub mod test_file;
mod traits;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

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

pub fn owner_of_manifest(path: &RepoPath) -> Option<&'static dyn Ecosystem> {
    ECOSYSTEMS.iter().copied().find(|ecosystem| ecosystem.language().manifests.has(path.name()))
}

pub fn is_a_build_file(path: &RepoPath) -> bool {
    ECOSYSTEMS.iter().any(|ecosystem| ecosystem.language().build_files.has(path.name()))
}

/// Where the tests begin in a source file that has its own.
pub fn start_of_inline_tests(source: &str) -> Option<usize> {
    ECOSYSTEMS
        .iter()
        .flat_map(|ecosystem| ecosystem.language().inline_test_marks)
        .find_map(|mark| source.find(mark))
}

pub fn is_lockfile(path: &RepoPath) -> bool {
    let elsewhere = ["mix.lock", "flake.lock", "packages.lock.json", "pubspec.lock"];
    let known = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.language().lockfiles);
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

/// Whether code is usually generated from such a file.
pub fn is_generator_input(path: &RepoPath) -> bool {
    let extensions = [
        "proto", "graphql", "gql", "prisma", "thrift", "fbs", "capnp", "avsc", "y", "l", "g4", "peg",
        "pegjs", "ne", "idl", "in", "tmpl", "ui",
    ];
    extensions.contains(&path.extension())
        || ["schema", "openapi", "swagger", "grammar"].iter().any(|word| path.stem().contains(word))
            && !crate::paths::has_source_extension(path)
}

pub fn is_compiled(path: &RepoPath) -> bool {
    ["so", "dylib", "a", "node", "wasm", "jar", "class"].contains(&path.extension())
}

/// Whether `source` could have gone into the `compiled` file.
pub fn is_compiled_into(source: &RepoPath, compiled: &RepoPath) -> bool {
    let is_for_the_jvm = |path: &RepoPath| ["java", "kt", "jar", "class"].contains(&path.extension());
    is_compiled(compiled)
        && if is_for_the_jvm(compiled) { is_for_the_jvm(source) } else { python::is_native_source(source) }
}

/// A build folder with such a file holds the path of its sources.
pub fn marks_a_configured_build(name: &str) -> bool {
    ["CMakeCache.txt", "build.ninja", "config.status"].contains(&name)
}

pub fn environment_marks() -> impl Iterator<Item = &'static str> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.language().environment_marks).copied()
}

pub fn installed() -> impl Iterator<Item = &'static str> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.language().installed).copied()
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
