//! A language's constants. They are data, so that adding a language takes little code.

use crate::model::path::RepoPath;

/// Names of files, options or the like, in which `*` stands for any text.
#[derive(Clone, Copy)]
pub struct Names(pub &'static [&'static str]);

impl Names {
    pub fn has(self, name: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, name))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let Some(name) = name.strip_prefix(start) else { return false };
    // The earliest place for each piece leaves the most room for the others.
    let mut pieces = rest.split('*');
    let end = pieces.next_back().unwrap_or_default();
    pieces
        .try_fold(name, |left, piece| Some(left.split_once(piece)?.1))
        .is_some_and(|left| left.ends_with(end))
}

/// A tree-sitter grammar, with the extensions that it is for.
pub type Grammar = (&'static [&'static str], fn() -> tree_sitter::Language);

pub struct Language {
    /// Those of its source files.
    pub extensions: &'static [&'static str],
    /// Without one, no change to a file is taken for "only comments".
    pub grammars: &'static [Grammar],
    /// The tree-sitter query that finds its tests. See [`super::outline::by_query`].
    pub tests_query: &'static str,
    /// Text by which a comment is seen to be one that a compiler or a tool obeys.
    pub directives: &'static [&'static str],
    /// Whether its files run as they are, so that one may be nothing but a table of values.
    pub is_interpreted: bool,
    /// The files that an import calls by the name of their folder.
    pub folder_modules: Names,
    /// Files that make their folder a package.
    pub package_marks: &'static [&'static str],
    /// Folders that its tools pass over.
    pub unbuilt_folders: Names,
    /// Source files that configure or drive tools, and are no part of the product.
    pub tool_scripts: Names,
    /// Source files that a type checker reads and the tests' runner does not check.
    pub typed_files: Names,
    /// Source files that only declare types.
    pub declaration_files: Names,
    /// How a test asserts a type.
    pub type_assertions: &'static [&'static str],
    /// Folders beside a manifest whose files say which packages are installed.
    pub pinning_folders: &'static [&'static str],
    /// Words by which a file is seen to read its own comments or docstrings.
    pub reflection_marks: &'static [&'static str],
    pub manifests: Names,
    /// Folders in which every `.txt` or `.in` file is a manifest.
    pub manifest_folders: &'static [&'static str],
    pub lockfiles: &'static [&'static str],
    /// Files beside the manifests that can name a folder to depend on.
    pub workspace_files: Names,
    /// Files that only configure tests.
    pub test_settings: Names,
    /// Files that can hold both tests and code. [`super::Sides::divide`] takes them apart.
    pub mixed_files: Names,
    /// Files that say how tests are built and which there are.
    pub build_files: Names,
    /// The text with which the tests begin, in a source file that has its own.
    pub inline_test_marks: &'static [&'static str],
    /// Globs of installed packages and caches. Untracked, they are no part of a change.
    pub installed: &'static [&'static str],
    /// Files that mark their folder as an environment of installed packages.
    pub environment_marks: &'static [&'static str],
    /// How task files and workflows start its tests, unless its commands read those files themselves.
    pub test_calls: &'static [&'static str],
    /// Whether its build and its task may serve tests in any language, as a Makefile's may.
    pub builds_for_any_language: bool,
}

impl Language {
    /// A table with nothing in it, from which each language takes what it does not say.
    pub const EMPTY: Self = Self {
        extensions: &[],
        grammars: &[],
        tests_query: "",
        directives: &[],
        is_interpreted: false,
        folder_modules: Names(&[]),
        package_marks: &[],
        unbuilt_folders: Names(&[]),
        tool_scripts: Names(&[]),
        typed_files: Names(&[]),
        declaration_files: Names(&[]),
        type_assertions: &[],
        pinning_folders: &[],
        reflection_marks: &[],
        manifests: Names(&[]),
        manifest_folders: &[],
        lockfiles: &[],
        workspace_files: Names(&[]),
        test_settings: Names(&[]),
        mixed_files: Names(&[]),
        build_files: Names(&[]),
        inline_test_marks: &[],
        installed: &[],
        environment_marks: &[],
        test_calls: &[],
        builds_for_any_language: false,
    };

    pub fn is_source(&self, path: &RepoPath) -> bool {
        self.extensions.contains(&path.extension())
    }

    pub fn is_a_manifest(&self, path: &RepoPath) -> bool {
        let is_a_list = ["txt", "in"].contains(&path.extension());
        self.manifests.has(path.name()) || is_a_list && self.manifest_folders.contains(&path.parent().name())
    }

    pub fn grammar(&self, path: &RepoPath) -> Option<tree_sitter::Language> {
        self.grammars
            .iter()
            .find(|(extensions, _)| extensions.contains(&path.extension()))
            .map(|(_, grammar)| grammar())
    }

    pub fn may_name_paths(&self, name: &str) -> bool {
        self.manifests.has(name) || self.workspace_files.has(name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_star_stands_for_any_text(pattern in "[aé.*]{0,5}", name in "[aé.]{0,6}") {
            let as_regex = regex::Regex::new(&format!("^{}$", pattern.replace('.', r"\.").replace('*', ".*"))).unwrap();
            prop_assert_eq!(super::matches(&pattern, &name), as_regex.is_match(&name));
        }
    }
}
