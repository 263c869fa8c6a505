//! Test helpers that lie outside the test folders. An expectation that is edited in one is no fix.

use std::collections::HashSet;

use super::classify::{by_name, has_source_extension};
use crate::ecosystem::owner_of_manifest;
use crate::model::content::Files;
use crate::model::path::RepoPath;

const HELPER_WORDS: &[&str] = &[
    "assertions",
    "cases",
    "expectations",
    "expected",
    "factories",
    "fakes",
    "fixture",
    "fixtures",
    "golden",
    "helper",
    "helpers",
    "mocks",
    "stubs",
    "support",
    "testdata",
    "testing",
    "testlib",
    "testutil",
    "testutils",
];
/// Elsewhere a file can be used without its name being written.
const LOADED_BY_NAME: &[&str] =
    &["py", "js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "rb", "sh", "bash"];
const PRODUCT_FOLDERS: &[&str] = &["src", "lib", "app", "bin"];

/// The files that are named like helpers, are not shipped, and that only tests use.
/// Use alone cannot tell, since only tests use a library's top module.
pub fn among(paths: &[&RepoPath], files: &dyn Files) -> Vec<RepoPath> {
    let candidates: Vec<_> = paths.iter().copied().filter(|path| looks_like_one(path, files)).collect();
    let is_product = |path: &RepoPath| by_name(path).is_none() && !looks_like_one(path, files);
    let has_a_product = || files.paths().iter().any(|path| has_source_extension(path) && is_product(path));
    if candidates.is_empty() || !has_a_product() {
        return Vec::new();
    }
    let names: HashSet<_> = candidates.iter().map(|path| path.stem()).collect();
    let (mut by_tests, mut by_product) = (HashSet::new(), HashSet::new());
    for user in
        files.paths().iter().filter(|path| has_source_extension(path) || owner_of_manifest(path).is_some())
    {
        let named = if by_name(user).is_some() { &mut by_tests } else { &mut by_product };
        let text = files.text(user).unwrap_or_default();
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        named.extend(words.filter(|word| *word != user.stem()).filter_map(|word| names.get(word).copied()));
    }
    let is_helper = |path: &&RepoPath| by_tests.contains(path.stem()) && !by_product.contains(path.stem());
    candidates.into_iter().filter(is_helper).cloned().collect()
}

fn looks_like_one(path: &RepoPath, files: &dyn Files) -> bool {
    LOADED_BY_NAME.contains(&path.extension())
        && path.stem().split(['_', '-']).any(|word| HELPER_WORDS.contains(&word))
        && !path.folders().any(|folder| PRODUCT_FOLDERS.contains(&folder))
        && !files.has(&path.parent().join("__init__.py"))
}
