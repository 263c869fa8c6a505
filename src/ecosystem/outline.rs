//! Finds the tests in a file: by a tree-sitter query, or by their first lines where there is no grammar.

use regex::{Captures, Regex};
use tree_sitter::{Query, QueryCursor, StreamingIterator};

use super::TestBlock;
use super::syntax::{lines, parse, text};

/// One block for each `@test` of `query`. `named` gives its names from the text of its `@name`, which may be empty.
pub fn by_query(
    grammar: &tree_sitter::Language,
    query: &str,
    source: &str,
    named: impl Fn(&str) -> TestBlock,
) -> Vec<TestBlock> {
    let query = Query::new(grammar, query).expect("a built-in query is valid");
    let Some(tree) = parse(grammar.clone(), source) else { return Vec::new() };
    let (mut cursor, mut tests) = (QueryCursor::new(), std::collections::BTreeMap::new());
    cursor.matches(&query, tree.root_node(), source.as_bytes()).for_each(|found| {
        let capture = |name| found.nodes_for_capture_index(query.capture_index_for_name(name)?).next();
        if let Some(test) = capture("test") {
            let names = named(capture("name").map_or("", |name| text(name, source)));
            tests.insert(
                test.start_byte(),
                TestBlock { source: text(test, source).to_owned(), lines: lines(test), ..names },
            );
        }
    });
    tests.into_values().collect()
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
    crate::model::text::regex!(r"[\\^$.*+?()\[\]{}|]").replace_all(text, r"\$0").into_owned()
}
