//! Any two versions of a file can be divided, and a file has no fix against itself.
#![no_main]

use git_regression_proof::ecosystem::ECOSYSTEMS;
use git_regression_proof::model::path::RepoPath;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((old, new)) = text.split_once('§') else { return };
    for path in ["lib.rs", "Cargo.toml", "a.py", "package.json", "Makefile", "go.mod"].map(RepoPath::from) {
        for ecosystem in
            ECOSYSTEMS.iter().filter(|ecosystem| ecosystem.language().mixed_files.has(path.name()))
        {
            ecosystem.divide(&path, old, new);
            assert!(ecosystem.divide(&path, new, new).is_none());
        }
    }
});
