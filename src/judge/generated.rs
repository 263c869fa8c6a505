//! Recognises generated files.

use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher};

use crate::ecosystem::is_named_as_generated;
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::head;

/// Reads `linguist-generated` from the base, so that a change cannot hide its own files.
pub struct Generated<'a> {
    base: &'a dyn Files,
    rules: HashMap<RepoPath, Vec<(GlobMatcher, bool)>>,
}

impl<'a> Generated<'a> {
    pub fn new(base: &'a dyn Files) -> Self {
        Self { base, rules: HashMap::new() }
    }

    pub fn includes(&mut self, path: &RepoPath, text: &str) -> bool {
        let declared = path.parent().ancestors().find_map(|folder| {
            let read = || {
                self.base
                    .text(&folder.join(".gitattributes"))
                    .unwrap_or_default()
                    .lines()
                    .filter_map(rule)
                    .collect()
            };
            let rules = self.rules.entry(folder.clone()).or_insert_with(read);
            rules
                .iter()
                .rev()
                .find(|(glob, _)| glob.is_match(path.seen_from(&folder)))
                .map(|(_, is_set)| *is_set)
        });
        let is_marked = |line: &str| line.contains("@generated") || line.contains("DO NOT EDIT");
        declared
            .unwrap_or_else(|| is_named_as_generated(path) || head(text, 2000).lines().take(5).any(is_marked))
    }
}

fn rule(line: &str) -> Option<(GlobMatcher, bool)> {
    let mut words = line.split_whitespace();
    let pattern = words.next().filter(|pattern| !pattern.starts_with('#'))?;
    let is_set = words.rev().find_map(|attribute| match attribute {
        "linguist-generated" | "linguist-generated=true" => Some(true),
        "-linguist-generated" | "linguist-generated=false" => Some(false),
        _ => None,
    })?;
    let glob = if pattern.contains('/') {
        pattern.trim_start_matches('/').to_owned()
    } else {
        format!("**/{pattern}")
    };
    Some((GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher(), is_set))
}
