//! A Rust file as a tree of items, each with its attributes and doc comment.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::cfg::Gate;
use crate::ecosystem::Names;
use crate::ecosystem::syntax::{DEPTH_LIMIT, children, field, parse, text, walk};
use crate::model::text::{starts_with_any, words};

const TEST_ATTRIBUTES: Names =
    Names(&["test", "*_test", "rstest", "test_case", "test_matrix", "quickcheck", "proptest", "bench"]);
/// The words after a fence of code with which it is still a doc test.
const RUNNING_FENCES: Names = Names(&[
    "",
    "rust",
    "should_panic",
    "no_run",
    "compile_fail",
    "test_harness",
    "standalone_crate",
    "edition*",
    "E0*",
]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    TestFunction,
    /// A macro call that declares tests, such as `proptest!`.
    TestMacro,
    Module,
    Other,
}

#[derive(Debug, Default)]
pub struct Docs {
    pub ranges: Vec<Range<usize>>,
    /// The code of the examples that run as doc tests.
    pub examples: String,
}

#[derive(Debug)]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// What identifies the item in another version of the file.
    pub key: String,
    pub range: Range<usize>,
    pub gate: Gate,
    pub path_attribute: Option<String>,
    pub docs: Docs,
    /// The item's tokens, without comments and without the items in `body`.
    pub tokens: String,
    pub body: Option<Body>,
}

impl Item {
    pub fn is_test_code(&self) -> bool {
        self.gate.only_in_tests || matches!(self.kind, Kind::TestFunction | Kind::TestMacro)
    }
}

/// A file, or the inside of a module, `impl` or trait.
#[derive(Debug, Default)]
pub struct Body {
    /// Where the inside begins.
    pub open: usize,
    /// Where an item may go first: after the inner attributes.
    pub start: usize,
    pub gate: Gate,
    pub docs: Docs,
    pub attributes: String,
    pub items: Vec<Item>,
}

pub fn parse_file(source: &str) -> Option<Body> {
    Some(body(parse(tree_sitter_rust::LANGUAGE, source)?.root_node(), 0, source, 0))
}

fn is_comment(node: Node) -> bool {
    node.kind().ends_with("_comment")
}

fn is_outer_doc(comment: &str) -> bool {
    starts_with_any(comment, &["///", "/**"]) && !starts_with_any(comment, &["////", "/***", "/**/"])
}

fn tokens(node: Node, skipped: Option<Node>, source: &str) -> String {
    let mut tokens = String::new();
    walk(node, |part| {
        let is_atom = part.child_count() == 0 || part.kind().ends_with("_literal");
        let is_skipped = Some(part) == skipped || is_comment(part) && !is_outer_doc(text(part, source));
        if !is_skipped && (is_atom || is_comment(part)) {
            tokens.extend([text(part, source), " "]);
        }
        !is_atom && !is_skipped && !is_comment(part)
    });
    tokens
}

fn body(node: Node, open: usize, source: &str, depth: usize) -> Body {
    let mut body = Body { open, start: open, ..Body::default() };
    let (mut leading, mut inner_docs) = (Vec::new(), Vec::new());
    let mut namesakes = HashMap::<String, usize>::new();
    for child in children(node) {
        let written = text(child, source);
        match child.kind() {
            "inner_attribute_item" | "shebang" => {
                body.gate = body.gate.and(&Gate::of(written));
                body.attributes += &tokens(child, None, source);
                body.start = child.end_byte();
            }
            "attribute_item" => leading.push(child),
            "empty_statement" => {
                body.items.last_mut().into_iter().for_each(|item| item.range.end = child.end_byte());
            }
            _ if is_comment(child) && (written.starts_with("//!") || written.starts_with("/*!")) => {
                inner_docs.push(child);
                body.start = child.end_byte();
            }
            _ if is_comment(child) => leading.extend(is_outer_doc(written).then_some(child)),
            _ => {
                let mut item = item(child, &std::mem::take(&mut leading), source, depth);
                let seen = namesakes.entry(item.key.clone()).and_modify(|seen| *seen += 1).or_default();
                item.key = format!("{} {seen}", item.key);
                body.items.push(item);
            }
        }
    }
    body.docs = docs(&inner_docs, source);
    body
}

/// For the text of an attribute, after its `#[`.
fn marks_a_test(attribute: &str) -> bool {
    let path = attribute.split(['(', ']']).next().unwrap_or_default().trim();
    TEST_ATTRIBUTES.has(path.rsplit("::").next().unwrap_or_default())
}

fn declares_tests(macro_call: &str) -> bool {
    let name = macro_call.split('!').next().unwrap_or_default();
    name.ends_with("quickcheck") || macro_call.split("#[").skip(1).any(marks_a_test)
}

fn item(node: Node, leading: &[Node], source: &str, depth: usize) -> Item {
    let (comments, attributes): (Vec<Node>, Vec<Node>) = leading.iter().partition(|node| is_comment(**node));
    let written = || attributes.iter().map(|attribute| text(*attribute, source));
    let holds_items = ["mod_item", "impl_item", "trait_item"].contains(&node.kind()) && depth < DEPTH_LIMIT;
    let inside = node.child_by_field_name("body").filter(|_| holds_items);
    let body = inside.map(|inside| body(inside, inside.start_byte() + 1, source, depth + 1));
    let gate = written().fold(Gate::default(), |gate, attribute| gate.and(&Gate::of(attribute)));
    let gate = body.iter().fold(gate, |gate, body| gate.and(&body.gate));

    let kind = match node.kind() {
        "function_item" if written().any(|attribute| marks_a_test(attribute.trim_start_matches("#["))) => {
            Kind::TestFunction
        }
        "macro_invocation" | "expression_statement" if declares_tests(text(node, source)) => Kind::TestMacro,
        "mod_item" => Kind::Module,
        _ => Kind::Other,
    };
    let own_tokens = tokens(node, inside, source);
    let name = field(node, if node.kind() == "impl_item" { "type" } else { "name" }, source);
    let conditions: String = written().filter(|attribute| attribute.starts_with("#[cfg(")).collect();
    let key = if name.is_empty() || node.kind() == "impl_item" {
        own_tokens.clone()
    } else {
        format!("{} {name}", node.kind())
    };
    Item {
        kind,
        name: name.to_owned(),
        key: key + &conditions,
        range: leading.first().unwrap_or(&node).start_byte()..node.end_byte(),
        gate,
        path_attribute: written()
            .find(|it| words(it).next() == Some("path"))
            .and_then(|it| it.split('"').nth(1))
            .map(str::to_owned),
        docs: docs(&comments, source),
        tokens: attributes.iter().map(|attribute| tokens(*attribute, None, source)).collect::<String>()
            + &own_tokens,
        body,
    }
}

fn docs(comments: &[Node], source: &str) -> Docs {
    let mut examples = String::new();
    let mut fence_runs = None;
    for line in comments.iter().flat_map(|comment| text(*comment, source).lines()) {
        let line = line.trim_start().trim_start_matches(['/', '!', '*']).trim();
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        if is_fence {
            let mut words = line.trim_start_matches(['`', '~']).split([',', ' ']);
            fence_runs = fence_runs.is_none().then(|| words.all(|word| RUNNING_FENCES.has(word)));
        }
        if fence_runs == Some(true) {
            examples.extend([line, "\n"]);
        }
    }
    Docs { ranges: comments.iter().map(Node::byte_range).collect(), examples }
}
