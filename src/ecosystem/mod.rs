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
pub mod loan;
mod manifest;
mod native;
pub mod offline;
mod outline;
pub mod outside;
mod perl;
mod php;
mod python;
mod readers;
mod ruby;
mod rust;
mod shell;
pub mod syntax;
mod targets;
mod tasks;
pub mod test_file;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use self::loan::{Lender, Plan};
pub use self::targets::{Selection, Target};
use crate::model::content::Files;
use crate::model::host::Host;
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, Style};
use crate::model::step::{Part, Step};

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
    &native::Native,
];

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

pub trait Ecosystem {
    /// Those of its source files.
    fn extensions(&self) -> &'static [&'static str];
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

    /// Those of `paths` whose side the language's own rule gives, each with whether it is a test.
    fn own_rule(&self, _paths: &[&RepoPath], _files: &dyn Files) -> Vec<(RepoPath, bool)> {
        Vec::new()
    }

    /// Where the tests begin in a source file that has its own.
    fn start_of_inline_tests(&self, _source: &str) -> Option<usize> {
        None
    }

    /// Whether two versions of a task file give their commands other variables. That could be tests or fix.
    fn sets_other_variables(&self, _path: &RepoPath, _old: &str, _new: &str) -> bool {
        false
    }

    /// `source` without its imports of these names and modules. `None` where tests cannot load without them.
    fn without_imports(&self, _path: &RepoPath, _source: &str, _names: &[String]) -> Option<String> {
        None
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

    /// Those of `paths` that the runner is told to load before the tests.
    fn set_up_files(&self, _paths: &[&RepoPath], _files: &dyn Files) -> Vec<RepoPath> {
        Vec::new()
    }

    /// Whether this file only lists or configures tests, as a build file may.
    fn registers_tests(&self, _path: &RepoPath) -> bool {
        false
    }

    /// How task files and workflows start these tests, unless [`Self::commands`] reads those files itself.
    fn test_calls(&self) -> &'static [&'static str] {
        &[]
    }

    /// Runs `targets`, for all of which [`Self::tests_in`] answered.
    fn commands(&self, _targets: &[Target], _project: Project) -> Vec<Part> {
        Vec::new()
    }

    /// Has the runner name the tests of `targets`, and run none. [`Self::commands`] then takes [`Selection::Listed`].
    fn listing(&self, _targets: &[Target], _project: Project) -> Vec<Part> {
        Vec::new()
    }

    /// Whether [`Self::commands`] knows [`Style::Checked`] for these.
    fn has_checked_style(&self, _targets: &[Target], _project: Project) -> bool {
        false
    }

    /// The project's own test task, for the package that `near` is in.
    fn task(&self, _near: &RepoPath, _project: Project) -> Option<Part> {
        None
    }

    /// Runs the project's type checker on those of `tests` that are this ecosystem's.
    fn type_check(&self, _tests: &[ChangedTest], _project: Project) -> Option<Part> {
        None
    }

    fn grammar(&self, _path: &RepoPath) -> Option<tree_sitter::Language> {
        None
    }

    /// Whether a node that is no comment only documents, as a docstring does.
    fn is_documentation(&self, _node: tree_sitter::Node, _source: &str) -> bool {
        false
    }

    /// Whether a node is gone at run time.
    fn is_about_types(&self, _node: tree_sitter::Node, _source: &str) -> bool {
        false
    }

    /// Whether borrowed packages depend on this file. Not so where the test runner gets each side its own.
    fn is_pinning(&self, _path: &RepoPath) -> bool {
        false
    }

    /// `None` if the file cannot be parsed.
    fn pins(&self, path: &RepoPath, text: &str) -> Option<Pins> {
        Some(manifest::without_groups(self.dependencies(path.name(), text)?))
    }

    /// The packages that the repository itself holds, which no side has to install.
    fn own_packages(&self, _files: &dyn Files) -> Vec<String> {
        Vec::new()
    }

    /// Whether the checkout has packages installed for the work in `folder`.
    fn has_packages(&self, _folder: &RepoPath, _project: Project) -> bool {
        false
    }

    /// Installs what the `pinning` files ask for. `None` if that cannot be done, as without the network.
    fn install(&self, _pinning: &[RepoPath], _project: Project) -> Option<Vec<Step>> {
        None
    }

    fn build(&self, _work: &Work, _project: Project) -> Option<Build> {
        None
    }

    /// Whether [`Self::build`] and [`Self::task`] may serve tests in any language, as a configured CMake project's may.
    fn builds_for_any_language(&self) -> bool {
        false
    }

    /// A glob of the JUnit XML files that a command in `cwd` is likely to write.
    fn usual_reports(&self, _cwd: &RepoPath, _files: &dyn Files) -> Option<&'static str> {
        None
    }

    /// The folder and name prefix of cached forms of `path` that can outlive a quick edit.
    fn compiled_forms(&self, _path: &RepoPath) -> Option<(RepoPath, String)> {
        None
    }

    /// How the scratch copy gets the checkout's dependencies and still runs its own code.
    fn borrow(&self, _lender: &Lender) -> Plan {
        Plan::default()
    }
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
    ECOSYSTEMS.iter().copied().find(|ecosystem| ecosystem.is_manifest(path.name()))
}

pub fn is_lockfile(path: &RepoPath) -> bool {
    let elsewhere = ["mix.lock", "flake.lock", "packages.lock.json", "pubspec.lock"];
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
