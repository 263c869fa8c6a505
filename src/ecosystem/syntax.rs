//! Parsing with tree-sitter, which copes with syntax that is newer or older than it knows.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

/// Deeper nesting of modules, classes or groups is not looked into.
pub const DEPTH_LIMIT: usize = 32;

/// Work on a tree can grow with the square of its depth, so a file with more open brackets is not parsed.
const BRACKET_LIMIT: usize = 5000;

/// A file gets this long, and as long again for each MiB. Recovering from many syntax errors can take minutes.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// How many trees are kept, and up to which size of their source.
const KEPT_TREES: usize = 16;
const KEPT_BYTES: usize = 256 << 10;

thread_local! {
    /// The split, the search for new names and the outline all read the same few files.
    static RECENT: RefCell<VecDeque<(Language, String, Option<Tree>)>> = RefCell::default();
    static PARSER: RefCell<Parser> = RefCell::default();
}

pub fn parse(language: impl Into<Language>, source: &str) -> Option<Tree> {
    let language = language.into();
    RECENT.with_borrow_mut(|recent| {
        if let Some((.., tree)) = recent.iter().find(|(other, text, _)| *other == language && text == source)
        {
            return tree.clone();
        }
        let tree = parse_anew(&language, source);
        if source.len() <= KEPT_BYTES || tree.is_none() {
            recent.truncate(KEPT_TREES - 1);
            recent.push_front((language, source.to_owned(), tree.clone()));
        }
        tree
    })
}

/// `None` if the parser does not understand all of `source`.
pub fn parse_whole(language: Language, source: &str) -> Option<Tree> {
    parse(language, source).filter(|tree| !tree.root_node().has_error())
}

fn parse_anew(language: &Language, source: &str) -> Option<Tree> {
    let step = |depth: &mut usize, byte| {
        *depth = match byte {
            b'(' | b'[' | b'{' => *depth + 1,
            b')' | b']' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    };
    if source.bytes().scan(0, step).any(|depth| depth > BRACKET_LIMIT) {
        return None;
    }
    let deadline = Instant::now() + TIME_LIMIT * u32::try_from(1 + (source.len() >> 20)).ok()?;
    let mut go_on = |_: &ParseState| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
    PARSER.with_borrow_mut(|parser| {
        // This also drops what is left of a parse that was stopped.
        parser.set_language(language).ok()?;
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut go_on)))
    })
}

pub fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub fn field<'a>(node: Node, name: &str, source: &'a str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| text(child, source))
}

/// The first and the last, from 1.
pub fn lines(node: Node) -> (usize, usize) {
    (node.start_position().row + 1, node.end_position().row + 1)
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// With keywords and punctuation.
pub fn all_children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// Visits `root` and all below it, without recursion. `enter` says whether to go into a node.
pub fn walk<'tree>(root: Node<'tree>, mut enter: impl FnMut(Node<'tree>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if enter(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// `source` with each range replaced. Ranges must not overlap; insertions keep their order.
pub fn splice(source: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut spliced = String::with_capacity(source.len());
    let mut done = 0;
    for (range, replacement) in edits {
        spliced.push_str(source.get(done..range.start).unwrap_or_default());
        spliced.push_str(&replacement);
        done = done.max(range.end);
    }
    spliced + source.get(done..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_would_take_minutes_is_not_parsed_and_the_next_one_is() {
        assert!(parse(tree_sitter_c::LANGUAGE, &"/* a\n".repeat(200_000)).is_none());
        assert!(parse_whole(tree_sitter_c::LANGUAGE.into(), "int a;").is_some());
    }
}
