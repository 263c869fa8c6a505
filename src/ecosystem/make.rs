//! Make and CMake. What they say about tests is test code: red needs it, and weakening it proves nothing.

use std::collections::HashSet;

use super::{Division, Ecosystem, blocks};

use crate::model::path::RepoPath;
use crate::model::text::{digest, regex};

const CMAKE_LISTS: &str = "CMakeLists.txt";

pub struct Make;

/// Whether every line that was added or removed speaks of tests, as when one is registered.
fn only_concerns_tests(old: &str, new: &str) -> bool {
    let [old, new] = [old, new]
        .map(|text| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<HashSet<_>>());
    old != new && old.symmetric_difference(&new).all(|line| regex!(r"(?i)(?:^|[^a-z])test").is_match(line))
}

impl Ecosystem for Make {
    fn divides(&self, path: &RepoPath) -> bool {
        ["Makefile", "makefile", "GNUmakefile", CMAKE_LISTS].contains(&path.name())
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<Division> {
        if only_concerns_tests(old, new) {
            return Some(Division { tests: Some(digest(new)), fix: None, red: new.to_owned() });
        }
        let rules = regex!(r"(?m)^(?:tests?|check)(?:[-_][\w-]+)? *:(?:[^=\n].*)?(?:\n\t.*)*\n?");
        blocks::divide(rules, old, new).filter(|_| path.name() != CMAKE_LISTS)
    }
}
