//! What a file seems to be, going by its path. These are guesses: they choose what to run, and prove nothing.

use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::split::Why;

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "__test__",
    "spec",
    "specs",
    "_test",
    "testdata",
    "test-data",
    "test_data",
    "test-d",
    "testsuite",
    "fixtures",
    "__fixtures__",
    "snapshots",
    "__snapshots__",
    "__mocks__",
    "e2e",
    "cypress",
    "unittests",
    "unit_tests",
    "integration_tests",
    "integration-tests",
    "test-utils",
    "test_utils",
    "testutil",
    "proptest-regressions",
    "step_definitions",
];
/// Deeper down, these are as likely to be product code.
const TOP_TEST_FOLDERS: &[&str] = &["t", "testing"];
/// Below these, even source code is something to read and not part of the product.
pub const EXAMPLE_FOLDERS: &[&str] = &["example", "examples", "samples", "cases", "corpus", "demo", "demos"];
/// What these hold serves the project's developers, unless they lie within the product.
pub const TOOL_FOLDERS: &[&str] =
    &["scripts", "script", "tools", "bench", "benches", "benchmark", "benchmarks", "docs", "doc", "fuzz"];
/// These mostly do too, but not so surely that a file's side may rest on it.
const LIKELY_TOOL_FOLDERS: &[&str] = &["site", "website", "docs-site", "changes", "fuzzing", "contrib"];
/// Wherever these lie, what they hold is read by some test and is no test itself.
const SAMPLE_FOLDERS: &[&str] = &[
    "cases",
    "samples",
    "corpus",
    "fixtures",
    "fixture",
    "testdata",
    "test-data",
    "snapshots",
    "golden",
    "goldens",
    "inputs",
    "testcases",
    "test-cases",
];
const PRODUCT_FOLDERS: &[&str] = &[
    "src",
    "lib",
    "app",
    "bin",
    "migrations",
    "migrate",
    "templates",
    "locale",
    "locales",
    "static",
    "public",
    "assets",
];
const SNAPSHOT_EXTENSIONS: &[&str] = &["snap", "snapshot", "ambr", "golden", "expected"];
const TEST_EXTENSIONS: &[&str] = &["bats", "feature", "t"];
/// In the name of a file that is no source code.
const EXPECTATION_WORDS: &[&str] = &["expected", "golden", "approved", "fixture", "fixtures"];
const TEST_WORDS: &[&str] = &["test", "tests", "spec", "conftest", "unittest", "runtests"];

const SOURCE_EXTENSIONS: &[&str] = &[
    "asm", "astro", "awk", "bash", "c", "cc", "cjs", "clj", "cljs", "cmake", "coffee", "cpp", "cr", "cs",
    "css", "cts", "cu", "cxx", "d", "dart", "el", "elm", "erl", "ex", "exs", "f", "f90", "fish", "fs", "go",
    "groovy", "h", "hh", "hpp", "hrl", "hs", "java", "jl", "js", "jsx", "kt", "kts", "l", "less", "lisp",
    "lua", "m", "mjs", "mk", "ml", "mli", "mm", "mts", "nim", "nix", "php", "pl", "pm", "proto", "ps1",
    "pxd", "py", "pyi", "pyx", "r", "rb", "rkt", "rs", "s", "scala", "scm", "scss", "sh", "sol", "svelte",
    "swift", "tcl", "tf", "ts", "tsx", "v", "vb", "vim", "vue", "y", "zig", "zsh",
];
const STYLE_EXTENSIONS: &[&str] = &["css", "less", "scss"];
const PROSE_EXTENSIONS: &[&str] = &["md", "mdx", "markdown", "rst", "adoc", "org", "rdoc", "pod"];
const PROJECT_DOCUMENTS: &[&str] = &[
    "readme",
    "changelog",
    "changes",
    "news",
    "history",
    "license",
    "licence",
    "contributing",
    "authors",
    "notes",
    "todo",
];
const DOCUMENTATION_FOLDERS: &[&str] = &[
    "doc",
    "docs",
    "documentation",
    ".changeset",
    "changelog",
    "changelog.d",
    "changes",
    "news",
    "newsfragments",
];

const FRAGMENT_FOLDERS: &[&str] =
    &["changelog", "changelog.d", "changes", "CHANGES", "news", "newsfragments"];

fn has_extension(path: &RepoPath, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| extension.eq_ignore_ascii_case(path.extension()))
}

pub fn is_snapshot(path: &RepoPath) -> bool {
    has_extension(path, SNAPSHOT_EXTENSIONS)
}

pub fn is_a_style_sheet(path: &RepoPath) -> bool {
    has_extension(path, STYLE_EXTENSIONS)
}

pub fn may_hold_tools(folder: &str) -> bool {
    TOOL_FOLDERS.contains(&folder) || LIKELY_TOOL_FOLDERS.contains(&folder)
}

/// In these languages `spec` is no word for a test.
fn has_no_specs(path: &RepoPath) -> bool {
    has_extension(path, &["py", "rs", "go"])
}

fn has_test_name(path: &RepoPath) -> bool {
    let stem = path.name().rsplit_once('.').map_or(path.name(), |(stem, _)| stem);
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    let says_test = |word: Option<&&str>| word.is_some_and(|word| TEST_WORDS.contains(word));
    // `spec.py` and `spec_parser.rb` are as likely to be about specifications.
    let starts_as_one = says_test(words.first()) && words[0] != "spec";
    let ends_as_one =
        words.len() > 1 && says_test(words.last()) && (words.last() != Some(&"spec") || !has_no_specs(path));
    let is_class = ["Test", "Tests", "Spec", "IT"].iter().any(|end| stem.ends_with(end))
        && has_extension(path, &["java", "kt", "scala", "groovy", "cs", "php", "swift", "cpp"]);
    let is_expectation = words.iter().any(|word| EXPECTATION_WORDS.contains(word))
        && !has_source_extension(path)
        && !is_documentation(path);
    has_extension(path, TEST_EXTENSIONS)
        || is_snapshot(path)
        || is_expectation
        || [".test.", ".spec.", ".test-d."].iter().any(|mark| path.name().contains(mark))
        || is_class
        || has_extension(path, &["sh", "bash"])
            && words.iter().any(|word| ["check", "checks"].contains(word))
            && path
                .folders()
                .next()
                .is_some_and(|folder| ["scripts", "script", "ci", ".ci", "tools"].contains(&folder))
        || starts_as_one
        || ends_as_one && has_extension(path, SOURCE_EXTENSIONS)
}

/// The outermost test folder above `path`, with its depth.
fn test_folder(path: &RepoPath) -> Option<(usize, &str)> {
    path.folders().enumerate().find(|&(depth, folder)| {
        let is_a_package = depth > 0 && folder.starts_with("spec") && has_no_specs(path);
        TEST_FOLDERS.iter().any(|name| name.eq_ignore_ascii_case(folder)) && !is_a_package
            || depth == 0 && TOP_TEST_FOLDERS.contains(&folder)
            || [".Tests", ".Test", "Tests"].iter().any(|end| folder.ends_with(end))
    })
}

pub fn is_in_a_test_folder(path: &RepoPath) -> bool {
    test_folder(path).is_some()
}

/// Why the path alone makes this a test, if it does.
pub fn test_by_name(path: &RepoPath) -> Option<Why> {
    if path.as_str().starts_with(".github/") {
        None
    } else if has_test_name(path) {
        Some(Why::TestName)
    } else {
        is_in_a_test_folder(path).then_some(Why::TestFolder)
    }
}

/// Whether only its folder makes this a test, and the product could have a folder of that name.
pub fn may_be_product(path: &RepoPath) -> bool {
    let is_vague = |(depth, folder): (usize, &str)| {
        let is_a_library =
            depth > 0 && ["test", "testing", "test-utils", "test_utils", "testutil"].contains(&folder);
        !folder.to_lowercase().contains("test") && !folder.starts_with("__")
            || is_a_library && !path.as_str().contains("src/test/")
    };
    test_by_name(path) == Some(Why::TestFolder) && test_folder(path).is_some_and(is_vague)
}

pub fn is_plainly_among_tests(path: &RepoPath) -> bool {
    is_in_a_test_folder(path) && !may_be_product(path)
}

pub fn lies_among_sources(path: &RepoPath) -> bool {
    path.folders().any(|folder| PRODUCT_FOLDERS.contains(&folder))
}

/// Whether a test would read this file, and not run or import it.
pub fn is_data(path: &RepoPath) -> bool {
    !has_source_extension(path) || is_sample(path)
}

pub fn has_source_extension(path: &RepoPath) -> bool {
    has_extension(path, SOURCE_EXTENSIONS)
}

/// Whether it lies among samples that a driver reads, or among examples.
pub fn is_sample(path: &RepoPath) -> bool {
    let is_among_tests = path.folders().any(|folder| folder.contains("test"));
    let holds_samples = |(depth, folder): (usize, &str)| {
        let name = folder.trim_matches('_');
        SAMPLE_FOLDERS.contains(&name) && (is_among_tests || depth == 0 || name != "cases")
            || depth == 0 && EXAMPLE_FOLDERS.contains(&name)
            || folder == "_test"
            || is_among_tests
                && depth > 0
                && ["data", "resources", "example_scripts"].contains(&name)
                && !has_test_name(path)
    };
    path.folders().enumerate().any(holds_samples)
}

pub fn is_source(path: &RepoPath, files: &dyn Files) -> bool {
    let is_script =
        || path.extension().is_empty() && files.read(path).is_some_and(|bytes| bytes.starts_with(b"#!"));
    let is_example = path.folders().next().is_some_and(|folder| EXAMPLE_FOLDERS.contains(&folder));
    !is_example && (has_source_extension(path) || is_script())
}

/// Documents that no test is likely to read, such as a changelog entry.
pub fn is_about_the_project(path: &RepoPath) -> bool {
    let is_text = has_extension(path, PROSE_EXTENSIONS) || has_extension(path, &["txt", ""]);
    let is_named_so = PROJECT_DOCUMENTS.iter().any(|name| name.eq_ignore_ascii_case(path.stem()));
    let is_filed_so = path.folders().next().is_some_and(|folder| DOCUMENTATION_FOLDERS.contains(&folder));
    // A fragment of a changelog may end in its kind, as `123.bugfix` does.
    let is_a_fragment = path.folders().any(|folder| FRAGMENT_FOLDERS.contains(&folder))
        && !has_source_extension(path)
        && path.name().starts_with(|first: char| first.is_ascii_digit() || first == '+');
    is_a_fragment
        || is_text && is_named_so && path.stem().starts_with(char::is_uppercase)
        || has_extension(path, PROSE_EXTENSIONS) && (is_named_so || is_filed_so)
}

pub fn is_documentation(path: &RepoPath) -> bool {
    let is_in_docs = path.folders().next().is_some_and(|folder| DOCUMENTATION_FOLDERS.contains(&folder));
    has_extension(path, PROSE_EXTENSIONS)
        || is_about_the_project(path)
        || is_in_docs && has_extension(path, &["txt", "png", "svg", "html", ""])
        || path.as_str().starts_with(".github/") && !has_source_extension(path)
}
