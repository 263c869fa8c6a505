//! What in a Python file is there only for a type checker.

use tree_sitter::Node;

use crate::ecosystem::syntax::{all_children, children, field, text, walk};
use crate::model::text::{has_word, head, regex, starts_with_any};

/// How imports start that only a type checker needs.
const IMPORTS: &[&str] = &[
    "from typing import",
    "from typing_extensions import",
    "from __future__ import",
    "from collections.abc import",
    "import typing",
];
/// How far into a file its imports are looked for.
const IMPORTS_BYTES: usize = 16 << 10;

/// A name without the module `typing` before it.
fn unqualified(name: &str) -> &str {
    ["t.", "typing.", "typing_extensions."].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name)
}

/// Other libraries have a `cast` and a `Protocol` that do something.
fn is_typings(written: &str, name: &str, source: &str) -> bool {
    let mut imports =
        regex!(r"from typing(?:_extensions)? import (?:\([^)]*|.*)").find_iter(head(source, IMPORTS_BYTES));
    unqualified(written) == name && (written != name || imports.any(|it| has_word(it.as_str(), name)))
}

pub fn types_in<'a>(node: Node<'a>, source: &str) -> Vec<Node<'a>> {
    let whole_if = |holds: bool| Vec::from_iter(holds.then_some(node));
    let (written, first) = (text(node, source), node.named_child(0));
    match node.kind() {
        "type" | "type_alias_statement" => vec![node],
        "assignment" | "function_definition" | "typed_parameter" | "typed_default_parameter" => {
            // The colon or arrow before a type.
            all_children(node)
                .windows(2)
                .filter(|pair| pair[1].kind() == "type")
                .map(|pair| pair[0])
                .collect()
        }
        kind if kind.contains("import_") => whole_if(starts_with_any(written, IMPORTS)),
        "if_statement" if unqualified(field(node, "condition", source)) == "TYPE_CHECKING" => {
            let has_an_else = node.child_by_field_name("alternative").is_some();
            Vec::from_iter(if has_an_else { node.child_by_field_name("consequence") } else { Some(node) })
        }
        "decorated_definition" => whole_if(
            first.is_some_and(|it| unqualified(text(it, source).trim_start_matches('@')) == "overload"),
        ),
        "expression_statement" => whole_if(first.is_some_and(|it| makes_a_type_variable(it, source))),
        "class_definition" => whole_if(is_a_bare_protocol(node, source)),
        "call" => around_the_value_of_a_cast(node, source).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn makes_a_type_variable(assignment: Node, source: &str) -> bool {
    let maker = assignment.child_by_field_name("right").map_or("", |it| field(it, "function", source));
    ["TypeVar", "TypeVarTuple", "ParamSpec"].contains(&unqualified(maker))
}

/// A decorator may let `isinstance` use a protocol, and a value or a method with a body may be inherited.
fn is_a_bare_protocol(class: Node, source: &str) -> bool {
    let mut bases = field(class, "superclasses", source).split(['(', '[', ',', ')']);
    if !bases.any(|base| is_typings(base.trim(), "Protocol", source)) {
        return false;
    }
    let mut is_bare = class.parent().is_some_and(|it| it.kind() != "decorated_definition");
    walk(class, |node| {
        is_bare &= match node.kind() {
            "function_definition" => is_a_stub(node),
            "assignment" => node.child_by_field_name("right").is_none(),
            _ => true,
        };
        is_bare
    });
    is_bare
}

fn is_a_stub(function: Node) -> bool {
    let does_nothing = |statement: &Node| match statement.kind() {
        "expression_statement" => {
            statement.child(0).is_some_and(|it| ["ellipsis", "string"].contains(&it.kind()))
        }
        kind => ["pass_statement", "comment"].contains(&kind),
    };
    function.child_by_field_name("body").is_some_and(|body| children(body).iter().all(does_nothing))
}

fn around_the_value_of_a_cast<'a>(call: Node<'a>, source: &str) -> Option<Vec<Node<'a>>> {
    let function =
        call.child_by_field_name("function").filter(|it| is_typings(text(*it, source), "cast", source))?;
    let arguments = call.child_by_field_name("arguments")?;
    // Without the brackets, an operator might bind otherwise.
    let value = children(arguments)
        .into_iter()
        .rfind(|it| !it.is_extra())
        .filter(|it| !it.kind().ends_with("_operator"))?;
    Some(all_children(arguments).into_iter().filter(|it| *it != value).chain([function]).collect())
}
