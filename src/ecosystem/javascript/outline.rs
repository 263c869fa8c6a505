//! The tests in a JavaScript or TypeScript file.

use tree_sitter::Node;

use crate::ecosystem::TestBlock;
use crate::ecosystem::syntax::{field, lines, parse, text, walk};
use crate::model::path::RepoPath;
use crate::model::text::regex;

/// Text that every name from this title contains. `each` and templates fill in the rest.
fn fixed_part(title: Node, is_table: bool, source: &str) -> Option<String> {
    let written = text(title, source);
    let inner = written
        .get(1..written.len().checked_sub(1)?)
        .filter(|_| ["string", "template_string"].contains(&title.kind()))?;
    let unquoted = regex!(r#"\\(['"`])"#).replace_all(inner, "$1");
    let variable = if is_table {
        regex!(r"\$\{[^}]*\}+|\\.\w*|%.|\$[\w.#]+")
    } else {
        regex!(r"\$\{[^}]*\}+|\\.\w*|\n")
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

pub fn tests(path: &RepoPath, source: &str) -> Option<Vec<TestBlock>> {
    let tree = parse(super::LANGUAGE.grammar(path)?, source)?;
    let mut tests = Vec::new();
    // The groups around the current place, each with where it ends.
    let mut groups: Vec<(usize, Option<String>)> = Vec::new();
    walk(tree.root_node(), |node| {
        if node.kind() != "call_expression" {
            return true;
        }
        let callee = field(node, "function", source);
        let called = regex!(r"^(?:(x?it|x?test|specify|tape|(?:t|tap|Deno)\.test)|describe|suite|context)(?:\.(?:only|skip|todo|each|for|concurrent|sequential|serial|fails|failing|skipIf|runIf)\b|$)").captures(callee);
        let title = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
        let (Some(called), Some(title)) = (called, title) else { return true };
        groups.truncate(groups.partition_point(|(end, _)| *end > node.start_byte()));
        let written = text(title, source).trim_matches(['\'', '"', '`']);
        let title = fixed_part(title, callee.contains(".each") || callee.contains(".for"), source);
        if called.get(1).is_none() {
            groups.push((node.end_byte(), title));
            return true;
        }
        let is_whole_title = title.as_deref() == Some(written);
        let group = groups.iter().rev().find_map(|(_, title)| title.clone()).unwrap_or_default();
        let name = title.unwrap_or_else(|| group.clone());
        let source = text(node, source);
        let checks_types =
            regex!(r"\b(?:expectTypeOf|assertType|expectType)\b|@ts-expect-error|\bassertEqual<")
                .is_match(source)
                && !regex!(r"\bexpect\(|\bassert[.(]").is_match(source);
        let escaped = regex!(r"[\\^$.*+?()\[\]{}|/]").replace_all(&name, r"\$0");
        let selector = format!("{escaped}{}", if is_whole_title { "$" } else { "" });
        let name = if is_whole_title { name + "\n" } else { name };
        tests.push(TestBlock {
            name,
            group,
            selector,
            source: source.to_owned(),
            lines: lines(node),
            checks_types,
        });
        false
    });
    Some(tests)
}
