//! Takes the imports of some names out of a test file, so that its other tests load without them.

use crate::ecosystem::syntax::{field, parse, splice, text, walk};
use crate::model::path::RepoPath;

/// Every line keeps its number, by which failures are placed.
pub fn without(path: &RepoPath, source: &str, names: &[String]) -> Option<String> {
    let is_omitted = |name: &str| names.iter().any(|it| it == name);
    let is_an_omitted_module =
        |quoted: &str| is_omitted(RepoPath::from(quoted.trim_matches(['(', ')', '"', '\''])).stem());
    let mut edits = Vec::new();
    walk(parse(super::LANGUAGE.grammar(path)?, source)?.root_node(), |node| {
        let replacement = match node.kind() {
            "import_statement" if is_an_omitted_module(field(node, "source", source)) => {
                "\n".repeat(text(node, source).matches('\n').count())
            }
            "call_expression"
                if field(node, "function", source) == "require"
                    && is_an_omitted_module(field(node, "arguments", source)) =>
            {
                "({})".to_owned()
            }
            "import_specifier" if is_omitted(field(node, "name", source)) => String::new(),
            _ => return true,
        };
        let comma =
            node.next_sibling().filter(|next| node.kind() == "import_specifier" && next.kind() == ",");
        edits.push((node.start_byte()..comma.unwrap_or(node).end_byte(), replacement));
        false
    });
    Some(splice(source, edits))
}
