//! What the rest of the tool asks of a language. Only [`Ecosystem`] has anything that a new one must write.

use super::loan::{Borrowing, Lender};
use super::{Build, Dependencies, Language, Pins, Project, SplitFile, Target, TestBlock, Work, manifest};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::plan::ChangedTest;
use crate::model::step::{Part, Step};

/// A language: its table of constants, where its tests are, and the commands that run them.
pub trait Ecosystem: Sides + Packages + Shortcuts {
    fn language(&self) -> &'static Language;

    /// The tests in a file. `None` if it is no file that this ecosystem's runners take.
    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>>;

    /// Runs `targets`, for all of which [`Ecosystem::tests_in`] answered.
    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part>;

    /// The project's own test task, for the package that `near` is in.
    fn task(&self, _near: &RepoPath, _project: Project) -> Vec<Part> {
        Vec::new()
    }

    /// The project's own build, for tests that import what it makes.
    fn build(&self, _work: &Work, _project: Project) -> Option<Build> {
        None
    }
}

/// Telling tests from fix, where a file's path is not enough.
pub trait Sides {
    /// Those of `paths` whose side the language's own rule gives, each with whether it is a test.
    fn own_rule(&self, _paths: &[&RepoPath], _files: &dyn Files) -> Vec<(RepoPath, bool)> {
        Vec::new()
    }

    /// Whether two versions of a task file give their commands other variables. That could be tests or fix.
    fn sets_other_variables(&self, _path: &RepoPath, _old: &str, _new: &str) -> bool {
        false
    }

    /// Those of `paths` that the runner is told to load before the tests.
    fn set_up_files(&self, _paths: &[&RepoPath], _files: &dyn Files) -> Vec<RepoPath> {
        Vec::new()
    }

    /// Takes one of [`Language::mixed_files`] apart. `None` if its tests did not change.
    fn divide(&self, _path: &RepoPath, _old: &str, _new: &str) -> Option<SplitFile> {
        None
    }

    /// Whether a node documents the code, though it is no comment.
    fn is_a_docstring(&self, _node: tree_sitter::Node) -> bool {
        false
    }

    /// What is gone at run time: the node itself, or parts of it. Each node that is left is asked in its turn.
    fn types_in<'a>(&self, _node: tree_sitter::Node<'a>, _source: &str) -> Vec<tree_sitter::Node<'a>> {
        Vec::new()
    }
}

/// The packages that the tests need: which each side asks for, and how it gets them.
pub trait Packages {
    /// `None` if the manifest cannot be parsed.
    fn dependencies(&self, _name: &str, _text: &str) -> Option<Dependencies> {
        None
    }

    /// A pattern whose group is a folder that a file with this name depends on.
    fn path_dependency(&self, _name: &str) -> Option<&'static regex::Regex> {
        None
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

    /// How the scratch copy gets the checkout's dependencies and still runs its own code.
    fn borrow(&self, _lender: &Lender) -> Borrowing {
        Borrowing::default()
    }

    /// The folder and name prefix of cached forms of `path` that can outlive a quick edit.
    fn compiled_forms(&self, _path: &RepoPath) -> Option<(RepoPath, String)> {
        None
    }
}

/// Further ways to run tests, each of which saves time or an `inconclusive`.
pub trait Shortcuts {
    /// Has the runner name the tests of `targets`, and run none. [`Ecosystem::commands`] then takes `Selection::Listed`.
    fn listing(&self, _targets: &[Target], _project: Project) -> Vec<Part> {
        Vec::new()
    }

    /// Whether [`Ecosystem::commands`] knows `Style::Checked` for these.
    fn has_checked_style(&self, _targets: &[Target], _project: Project) -> bool {
        false
    }

    /// Runs the project's type checker on those of `tests` that are this ecosystem's.
    fn type_check(&self, _tests: &[ChangedTest], _project: Project) -> Option<Part> {
        None
    }

    /// `source` without its imports of these names and modules. `None` where tests cannot load without them.
    fn without_imports(&self, _path: &RepoPath, _source: &str, _names: &[String]) -> Option<String> {
        None
    }

    /// A glob of the JUnit XML files that a command in `cwd` is likely to write.
    fn usual_reports(&self, _cwd: &RepoPath, _files: &dyn Files) -> Option<&'static str> {
        None
    }
}
