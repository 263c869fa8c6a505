//! Docstrings with examples are tests, so editing an example's answer is no fix.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use crate::ecosystem::SplitFile;
use crate::ecosystem::syntax::{DEPTH_LIMIT, children, field, parse, splice};
use crate::model::text::digest;

const PROMPT: &str = ">>>";

/// For each module, class and function, where its docstring is or would be.
type Docstrings = BTreeMap<String, Range<usize>>;

fn collect(block: Node, owner: &str, source: &str, depth: usize, found: &mut Docstrings) {
    let statements: Vec<_> = children(block).into_iter().filter(|node| node.kind() != "comment").collect();
    if let Some(first) = statements.first() {
        let is_docstring =
            first.kind() == "expression_statement" && first.child(0).is_some_and(|it| it.kind() == "string");
        found.insert(
            owner.to_owned(),
            first.start_byte()..if is_docstring { first.end_byte() } else { first.start_byte() },
        );
    }
    for statement in statements.into_iter().filter(|_| depth < DEPTH_LIMIT) {
        let definition = statement.child_by_field_name("definition").unwrap_or(statement);
        if let Some(body) =
            definition.child_by_field_name("body").filter(|_| definition.kind().ends_with("_definition"))
        {
            let name = field(definition, "name", source);
            collect(body, &format!("{owner}.{name}"), source, depth + 1, found);
        }
    }
}

fn docstrings(source: &str) -> Option<Docstrings> {
    let mut found = Docstrings::new();
    collect(parse(tree_sitter_python::LANGUAGE, source)?.root_node(), "", source, 0, &mut found);
    Some(found)
}

/// The prompts and answers, without the prose between them.
fn examples(docstring: &str) -> String {
    let mut in_example = false;
    let lines = docstring.trim_end_matches(['"', '\'']).lines().map(str::trim).filter(|line| {
        in_example = line.contains(PROMPT) || in_example && !line.is_empty();
        in_example
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    if !old.contains(PROMPT) && !new.contains(PROMPT) {
        return None;
    }
    let (old_places, new_places) = (docstrings(old)?, docstrings(new)?);
    let (mut edits, mut removals, mut tests) = (Vec::new(), Vec::new(), String::new());
    for (owner, place) in &old_places {
        let Some(new_place) = new_places.get(owner) else { continue };
        let docstring = &new[new_place.clone()];
        if examples(&old[place.clone()]) != examples(docstring) {
            let before = &old[old[..place.start].rfind('\n').map_or(0, |at| at + 1)..place.start];
            let separator = match (place.is_empty(), before.trim().is_empty()) {
                (false, _) => String::new(),
                (true, true) => format!("\n{before}"),
                (true, false) => "; ".to_owned(),
            };
            edits.push((
                place.clone(),
                format!("{}{separator}", if docstring.is_empty() { "\"\"" } else { docstring }),
            ));
            removals.push((new_place.clone(), String::new()));
            tests.extend([owner.clone(), examples(docstring)]);
        }
    }
    if edits.is_empty() {
        return None;
    }
    let red = splice(old, edits);
    Some(SplitFile {
        tests: Some(digest(tests)),
        fix: (red != new).then(|| digest(splice(new, removals))),
        red,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn red_gets_the_new_example_and_keeps_the_old_code() {
        let documented = |answer, code| {
            format!("def f():\n    '''\n    >>> f()\n    {answer}\n    '''\n    return {code}\n")
        };
        assert_eq!(divide("def f():\n    return 1\n", &documented(2, 2)).unwrap().red, documented(2, 1));
        assert!(divide(&documented(2, 1), &documented(1, 1)).unwrap().fix.is_none());
        assert!(divide(&documented(2, 1), &documented(2, 2)).is_none());
    }
}
