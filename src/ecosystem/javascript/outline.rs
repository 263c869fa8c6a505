//! The tests in a JavaScript or TypeScript file.

use super::LANGUAGE;
use crate::ecosystem::TestBlock;
use crate::ecosystem::outline::{self, Found};
use crate::ecosystem::syntax::{field, parse, walk};
use crate::model::path::RepoPath;
use crate::model::text::{contains_any, has_any_word, regex};

const QUOTES: [char; 3] = ['\'', '"', '`'];

/// Text that every name from this title contains. `each` and templates fill in the rest.
fn fixed_part(found: Found) -> Option<String> {
    let quote = found.name.chars().next().filter(|first| QUOTES.contains(first))?;
    let inner = found.name[1..].strip_suffix(quote)?;
    let is_one_literal = !inner.replace(&format!("\\{quote}"), "").contains(quote);
    let unquoted =
        QUOTES.iter().fold(inner.to_owned(), |text, it| text.replace(&format!("\\{it}"), &it.to_string()));
    if !is_one_literal {
        return None;
    }
    let variable = if contains_any(found.head, &[".each", ".for"]) {
        regex!(r"(?-u)\$\{(?u:[^}])*\}+|\\(?u:.)\w*|%(?u:.)|\$[\w.#]+")
    } else {
        regex!(r"(?-u)\$\{(?u:[^}])*\}+|\\(?u:.)\w*|\n")
    };
    let longest = variable.split(&unquoted).map(str::trim).max_by_key(|part| part.len())?;
    (longest == unquoted || longest.len() >= 4).then(|| longest.to_owned()).filter(|part| !part.is_empty())
}

/// The values of `test` keys, which is where a Vite config has vitest's settings.
pub fn test_settings(source: &str) -> Vec<&str> {
    let mut settings = Vec::new();
    if let Some(tree) = parse(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, source) {
        walk(tree.root_node(), |node| {
            let is_theirs = node.kind() == "pair" && field(node, "key", source) == "test";
            settings.extend(is_theirs.then(|| field(node, "value", source)));
            !is_theirs
        });
    }
    settings
}

fn named(test: Found, groups: &[Found]) -> TestBlock {
    let title = fixed_part(test);
    let is_whole_title = title.as_deref() == Some(test.name.trim_matches(QUOTES));
    let group = groups.iter().rev().copied().find_map(fixed_part).unwrap_or_default();
    let name = title.unwrap_or_else(|| group.clone());
    let selector = outline::escaped(&name).replace('/', r"\/") + if is_whole_title { "$" } else { "" };
    let checks_values = has_any_word(test.source, &["expect(", "assert(", "assert."]);
    let checks_types = has_any_word(test.source, LANGUAGE.type_assertions) && !checks_values;
    let name = if is_whole_title { name + "\n" } else { name };
    TestBlock { name, group, selector, checks_types, ..TestBlock::default() }
}

pub fn tests(path: &RepoPath, source: &str) -> Option<Vec<TestBlock>> {
    outline::by_query(&LANGUAGE, path, source, named)
}
