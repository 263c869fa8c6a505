//! What kind of file a path is, going by the tables of all languages.

use super::{ECOSYSTEMS, Ecosystem, Language, Names, python};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::paths::has_source_extension;

/// The lockfiles of package managers that have no table.
const OTHER_LOCKFILES: &[&str] = &["mix.lock", "flake.lock", "packages.lock.json", "pubspec.lock"];
/// The stems of files that start a program or a library.
const ENTRY_POINTS: &[&str] = &["index", "__init__", "__main__", "main", "lib", "mod"];
const GENERATED_FILES: Names = Names(&[
    "*.min.js",
    "*.min.css",
    "*.min.mjs",
    "*.js.map",
    "*.css.map",
    "*.pb.go",
    "*_pb2.py",
    "*.pb.cc",
    "*.pb.h",
    "*.g.dart",
    "*.generated.*",
]);
const GENERATED_FOLDERS: &[&str] = &["dist", "generated", "__generated__", "node_modules"];
/// What generators add to the stem of their input.
const GENERATED_ENDINGS: &[&str] = &["_pb2_grpc", "_pb2", "_pb", "_generated", "_gen", "_string"];
const GENERATOR_INPUTS: &[&str] = &[
    "proto", "graphql", "gql", "prisma", "thrift", "fbs", "capnp", "avsc", "y", "l", "g4", "peg", "pegjs",
    "ne", "idl", "in", "tmpl", "ui",
];

/// Folders in which each package finds the others.
pub const PACKAGE_FOLDERS: &[&str] = &["node_modules"];
/// Build caches at the top of a folder of packages. They could carry one side's code into the other.
pub const PACKAGE_CACHES: &[&str] = &[".cache", ".vite", ".vite-temp", ".vitest"];
/// The folder in which a project keeps copies of its dependencies.
pub const VENDOR_FOLDER: &str = "vendor";
/// What an install leaves, beside what [`installed`] names.
pub const INSTALL_OUTPUTS: &[&str] = &[".pnp.*", ".yarn", VENDOR_FOLDER];

pub fn languages() -> impl Iterator<Item = &'static Language> {
    ECOSYSTEMS.iter().map(|ecosystem| ecosystem.language())
}

/// [`Language::EMPTY`] for a file in no language that has a table.
pub fn language_of(path: &RepoPath) -> &'static Language {
    languages().find(|language| language.is_source(path)).unwrap_or(&Language::EMPTY)
}

pub fn grammar_of(path: &RepoPath) -> Option<(&'static dyn Ecosystem, tree_sitter::Language)> {
    ECOSYSTEMS.iter().find_map(|&ecosystem| Some((ecosystem, ecosystem.language().grammar(path)?)))
}

pub fn owner_of_manifest(path: &RepoPath) -> Option<&'static dyn Ecosystem> {
    ECOSYSTEMS.iter().copied().find(|ecosystem| ecosystem.language().is_a_manifest(path))
}

pub fn is_a_manifest(path: &RepoPath) -> bool {
    owner_of_manifest(path).is_some()
}

pub fn is_lockfile(path: &RepoPath) -> bool {
    languages().flat_map(|it| it.lockfiles).chain(OTHER_LOCKFILES).any(|name| *name == path.name())
}

pub fn is_a_build_file(path: &RepoPath) -> bool {
    languages().any(|it| it.build_files.has(path.name()))
}

pub fn is_a_tool_script(path: &RepoPath) -> bool {
    language_of(path).tool_scripts.has(path.name())
}

pub fn only_declares_types(path: &RepoPath) -> bool {
    language_of(path).declaration_files.has(path.name())
}

pub fn is_never_built(path: &RepoPath) -> bool {
    path.folders().any(|folder| language_of(path).unbuilt_folders.has(folder))
}

pub fn is_an_entry_point(path: &RepoPath) -> bool {
    ENTRY_POINTS.contains(&path.stem())
}

/// Whether a file in `folder` or above it marks it as a package that can be imported.
pub fn is_in_a_package(folder: &RepoPath, files: &dyn Files) -> bool {
    let is_marked =
        |above: &RepoPath| languages().flat_map(|it| it.package_marks).any(|it| files.has(&above.join(it)));
    folder.ancestors().any(|above| !above.is_top() && is_marked(&above))
}

/// Where the tests begin in a source file that has its own.
pub fn start_of_inline_tests(source: &str) -> Option<usize> {
    languages().flat_map(|it| it.inline_test_marks).find_map(|mark| source.find(mark))
}

/// Python's bytecode goes to a folder of its own in the scratch copy.
pub fn is_never_read(path: &std::path::Path) -> bool {
    path.ends_with("__pycache__")
}

/// By its own name. A folder such as `dist` is a weaker sign.
pub fn is_a_generators_output(path: &RepoPath) -> bool {
    GENERATED_FILES.has(path.name())
}

pub fn is_named_as_generated(path: &RepoPath) -> bool {
    is_a_generators_output(path) || path.folders().any(|folder| GENERATED_FOLDERS.contains(&folder))
}

/// The stem of the file that one with this `stem` may have been generated from.
pub fn input_stem(stem: &str) -> &str {
    GENERATED_ENDINGS.iter().find_map(|ending| stem.strip_suffix(ending)).unwrap_or(stem)
}

/// Whether code is usually generated from such a file.
pub fn is_generator_input(path: &RepoPath) -> bool {
    let is_named_so = Names(&["*schema*", "*openapi*", "*swagger*", "*grammar*"]).has(path.stem());
    GENERATOR_INPUTS.contains(&path.extension()) || is_named_so && !has_source_extension(path)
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
    languages().flat_map(|it| it.environment_marks).copied()
}

/// Globs of installed packages and caches.
pub fn installed() -> impl Iterator<Item = &'static str> {
    languages().flat_map(|it| it.installed).copied()
}
