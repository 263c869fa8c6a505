//! Finds the tests in a file: by a tree-sitter query, or by their first lines where there is no grammar.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use regex::{Captures, Regex};
use tree_sitter::{Node, Query, QueryCursor, QueryMatch, StreamingIterator};

use super::syntax::{lines, parse, text};
use super::{Language, TestBlock};
use crate::model::path::RepoPath;

/// What a query captures a node as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Test,
    Group,
    /// No test inside it counts.
    Hidden,
}

/// A test or a group of tests, as a query found it.
#[derive(Clone, Copy)]
pub struct Found<'s> {
    /// The text of `@name`. Empty if there is none.
    pub name: &'s str,
    /// The text of `@head`, such as the function that is called or a class's bases.
    pub head: &'s str,
    pub source: &'s str,
}

thread_local! {
    /// Compiling a query takes longer than parsing most files.
    static QUERIES: RefCell<HashMap<tree_sitter::Language, Rc<Query>>> = RefCell::default();
}

fn compiled(grammar: &tree_sitter::Language, query: &str) -> Rc<Query> {
    let compile = || Rc::new(Query::new(grammar, query).expect("a built-in query is valid"));
    QUERIES.with_borrow_mut(|known| known.entry(grammar.clone()).or_insert_with(compile).clone())
}

fn read_match<'t, 's>(
    found: &QueryMatch<'_, 't>,
    query: &Query,
    source: &'s str,
) -> Option<(Node<'t>, Role, Found<'s>)> {
    let capture = |name| found.nodes_for_capture_index(query.capture_index_for_name(name)?).next();
    let text_of = |name| capture(name).map_or("", |node| text(node, source));
    let roles = [("test", Role::Test), ("group", Role::Group), ("hidden", Role::Hidden)];
    let (node, role) = roles.into_iter().find_map(|(name, role)| Some((capture(name)?, role)))?;
    Some((node, role, Found { name: text_of("name"), head: text_of("head"), source: text(node, source) }))
}

/// One block for each `@test` of the language's query that lies in no other test and in nothing `@hidden`.
///
/// `named` gives a test's names, from the test and each `@group` around it, the outermost first.
pub fn by_query(
    language: &Language,
    path: &RepoPath,
    source: &str,
    named: impl Fn(Found, &[Found]) -> TestBlock,
) -> Option<Vec<TestBlock>> {
    let grammar = language.grammar(path)?;
    let (query, tree) = (compiled(&grammar, language.tests_query), parse(grammar, source)?);
    let mut matches = Vec::new();
    QueryCursor::new()
        .matches(&query, tree.root_node(), source.as_bytes())
        .for_each(|found| matches.extend(read_match(found, &query, source)));
    matches.sort_by_key(|(node, role, _)| (node.start_byte(), Reverse(node.end_byte()), *role));

    let (mut tests, mut groups, mut group_ends, mut hidden_until) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (node, role, found) in matches {
        if node.start_byte() < hidden_until {
            continue;
        }
        let depth = group_ends.partition_point(|end| *end > node.start_byte());
        groups.truncate(depth);
        group_ends.truncate(depth);
        if role == Role::Group {
            groups.push(found);
            group_ends.push(node.end_byte());
            continue;
        }
        hidden_until = node.end_byte();
        if role == Role::Test {
            tests.push(TestBlock {
                source: found.source.trim_end().to_owned(),
                lines: lines(node),
                ..named(found, &groups)
            });
        }
    }
    Some(tests)
}

/// What a string literal says, if it has no escapes and nothing is filled into it.
pub fn title(literal: &str) -> Option<&str> {
    let inner = ['"', '\''].into_iter().find_map(|quote| literal.strip_prefix(quote)?.strip_suffix(quote))?;
    Some(inner.trim()).filter(|inner| !inner.is_empty() && !inner.contains(['#', '\\', '"', '\n']))
}

/// One block for each match of `header`, which starts at the start of a line. `named` gives its names.
pub fn blocks(source: &str, header: &Regex, named: impl Fn(&Captures) -> TestBlock) -> Vec<TestBlock> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let headers: Vec<_> = header.captures_iter(source).collect();
    let (mut line_number, mut counted_until) = (1, 0);
    let block = |(index, found): (usize, &Captures)| {
        let (start, next) = (
            found.get_match().start(),
            headers.get(index + 1).map_or(source.len(), |it| it.get_match().start()),
        );
        line_number += source[counted_until..start].matches('\n').count();
        counted_until = start;
        let lines: Vec<_> = source[start..next].lines().collect();
        let (depth, header_lines) = (indent(lines[0]), found[0].lines().count());
        let closes = |line: &&str| {
            indent(line) == depth && (line.trim_start().starts_with('}') || line.trim() == "end")
        };
        let leaves = |line: &&str| line.trim().is_empty() || indent(line) <= depth;
        let body = || lines.iter().skip(header_lines);
        let length = header_lines
            + body()
                .position(closes)
                .map(|at| at + 1)
                .or_else(|| body().position(leaves))
                .unwrap_or(lines.len() - header_lines);
        TestBlock {
            source: lines[..length].join("\n"),
            lines: (line_number, line_number + length - 1),
            ..named(found)
        }
    };
    headers.iter().enumerate().map(block).collect()
}

/// A test that the runner names and picks by the same word.
pub fn called(name: &str) -> TestBlock {
    TestBlock { name: name.to_owned(), selector: name.to_owned(), ..TestBlock::default() }
}

/// `text` for a regular expression of any usual dialect.
pub fn escaped(text: &str) -> String {
    text.chars()
        .flat_map(|it| r"\^$.*+?()[]{}|".contains(it).then_some('\\').into_iter().chain([it]))
        .collect()
}
