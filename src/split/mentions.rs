//! Searches the tree for the code that uses some changed files. What it finds is a guess.

use std::collections::HashMap;

use crate::ecosystem::imports::{imports_module, module_of};
use crate::ecosystem::owner_of_manifest;
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::{contains_any, has_word, regex, starts_with_any};
use crate::paths::{
    has_source_extension, is_about_the_project, is_documentation, is_plainly_among_tests, lies_among_sources,
    test_by_name,
};

/// With more words than this, reading every source is quicker than asking git for those that hold one.
const GREP_LIMIT: usize = 200;
const LINE_LIMIT: usize = 2000;
const PATH_WORDS: &[&str] = &["path", "join", "dir", "glob", "open", "read", "embed", "walk", "resource"];
/// Without a space after the mark, a line may be one that a compiler obeys.
const COMMENT_STARTS: &[&str] = &["// ", "///", "//!", "# ", "/* ", "/**", "* ", "**"];

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    #[default]
    None,
    /// It names a folder above the file, and may read all that is in it.
    Globs,
    Names,
    Imports,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Uses {
    pub by_product: Use,
    pub by_tests: Use,
    /// Whether a test that the change leaves alone names or imports it.
    pub is_used_by_an_old_test: bool,
}

/// A file's text, as the part that is the product's and the part that is tests.
pub type Parts = for<'t> fn(&RepoPath, &'t str, &dyn Files) -> (&'t str, &'t str);

fn use_of_file(path: &RepoPath, line: &str, user: &RepoPath) -> Use {
    let (name, folder) = module_of(path);
    // Many folders have a `helpers`, so the line must lead to this one.
    let leads_there = folder.is_top() || user.is_within(&folder) || has_word(line, folder.name());
    if is_documentation(path) && test_by_name(user).is_none() {
        // Code often points its reader at a document, and takes its own description from one.
        let says_read =
            contains_any(&line.to_lowercase().replace("readme", ""), &["embed", "include", "open", "read"]);
        let reads = says_read && !has_word(line, "doc") && !contains_any(line, &["__doc__", "description"]);
        if reads && has_word(line, path.name()) { Use::Names } else { Use::None }
    } else if imports_module(line, name)
        && (leads_there || test_by_name(path).is_none())
        && !is_documentation(path)
    {
        Use::Imports
    } else if has_word(line, path.name()) && (leads_there || !is_about_the_project(path)) {
        Use::Names
    } else {
        Use::None
    }
}

/// Whether `line` names the folder as a whole. One that goes on to another file's name does not.
fn globs(folder: &str, line: &str) -> bool {
    let handles_paths = contains_any(&line.to_lowercase(), PATH_WORDS);
    line.match_indices(folder).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + folder.len()..]);
        let is_in_a_path = before.ends_with('/') || after.starts_with('/');
        let is_quoted = before.ends_with(['"', '\'', '`']) && after.starts_with(['"', '\'', '`']);
        let names_one_file = || regex!(r#"^(?:/|["'] *[,/] *["'])[\w/-]+\.\w"#).is_match(after);
        has_word(line, folder) && (is_in_a_path || is_quoted && handles_paths) && !names_one_file()
    })
}

/// `wanted` has each file with the folders that would stand for it. `is_changed` tells the change's own files.
pub fn find(
    wanted: &[(&RepoPath, Vec<&str>)],
    files: &dyn Files,
    parts: Parts,
    is_changed: impl Fn(&RepoPath) -> bool,
) -> Vec<Uses> {
    // Each word, with the files that it is the name of.
    let mut by_word = HashMap::<&str, Vec<usize>>::new();
    for (at, (path, folders)) in wanted.iter().enumerate() {
        by_word.entry(module_of(path).0).or_default().push(at);
        for folder in folders {
            by_word.entry(folder).or_default();
        }
    }
    let words: Vec<_> = by_word.keys().copied().collect();
    let mut uses = vec![Uses::default(); wanted.len()];
    let Some(finder) = aho_corasick::AhoCorasick::new(&words).ok().filter(|_| !words.is_empty()) else {
        return uses;
    };
    let mut globbed = HashMap::<&str, Uses>::new();
    let users = if words.len() > GREP_LIMIT { files.paths().to_vec() } else { files.holding(&words) };
    let is_code = |path: &&RepoPath| has_source_extension(path) || path.folders().any(|it| it == "bin");
    let is_a_user =
        |path: &&RepoPath| is_code(path) || test_by_name(path).is_some() || owner_of_manifest(path).is_some();
    for user in users.iter().filter(is_a_user) {
        let text = files.text(user).unwrap_or_default();
        let (product, tests) = parts(user, &text, files);
        let lines = product.lines().map(|line| (line, false)).chain(tests.lines().map(|line| (line, true)));
        for (line, is_a_test) in lines.filter(|(line, _)| line.len() < LINE_LIMIT && finder.is_match(line)) {
            if starts_with_any(line.trim_start(), COMMENT_STARTS) {
                continue;
            }
            let note = |uses: &mut Uses, found: Use| {
                let known = if is_a_test { &mut uses.by_tests } else { &mut uses.by_product };
                *known = found.max(*known);
                uses.is_used_by_an_old_test |= is_a_test && found > Use::Globs && !is_changed(user);
            };
            // Manifests name test folders to leave them out, and the README to publish it.
            let is_a_manifest = owner_of_manifest(user).is_some();
            for word in finder.find_overlapping_iter(line).map(|found| words[found.pattern()]) {
                if !is_a_manifest && globs(word, line) {
                    note(globbed.entry(word).or_default(), Use::Globs);
                }
                for &at in &by_word[word] {
                    let path = wanted[at].0;
                    let only_lists_it =
                        is_a_manifest && (test_by_name(path).is_some() || is_documentation(path));
                    // What loads a file from a test folder, and is neither among the sources nor changed, runs the tests.
                    let is_a_harness = !is_a_test
                        && is_plainly_among_tests(path)
                        && !lies_among_sources(user)
                        && !is_changed(user);
                    if path != user && !only_lists_it && !is_a_harness {
                        note(&mut uses[at], use_of_file(path, line, user));
                    }
                }
            }
        }
    }
    for ((_, folders), uses) in wanted.iter().zip(&mut uses) {
        for with_others in folders.iter().filter_map(|folder| globbed.get(folder)) {
            uses.by_product = uses.by_product.max(with_others.by_product);
            uses.by_tests = uses.by_tests.max(with_others.by_tests);
        }
    }
    uses
}
