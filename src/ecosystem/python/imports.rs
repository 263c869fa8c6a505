//! Takes the imports of some names out of a test file, so that its other tests load without them.

use crate::ecosystem::syntax::{field, parse, splice, text, walk};

/// Every line keeps its number, by which failures are placed.
pub fn without(source: &str, names: &[String]) -> Option<String> {
    let is_omitted =
        |dotted: &str| dotted.split([' ', '.']).any(|part| names.iter().any(|name| name == part));
    let mut edits = Vec::new();
    walk(parse(tree_sitter_python::LANGUAGE, source)?.root_node(), |node| {
        if !["import_statement", "import_from_statement"].contains(&node.kind()) {
            return true;
        }
        let imported: Vec<_> = node.children_by_field_name("name", &mut node.walk()).collect();
        let omitted: Vec<_> = imported.iter().filter(|name| is_omitted(text(**name, source))).collect();
        if is_omitted(field(node, "module_name", source))
            || node.kind() == "import_statement" && !omitted.is_empty()
        {
            edits.push((
                node.byte_range(),
                format!("pass{}", "\n".repeat(text(node, source).matches('\n').count())),
            ));
        } else {
            // Every module has this name, so the list around it stays valid.
            edits.extend(omitted.iter().map(|name| (name.byte_range(), "__name__ as _omitted".to_owned())));
        }
        false
    });
    Some(splice(source, edits))
}
