//! Finds tests by their first line and their indentation, for languages that have no grammar here.

use regex::{Captures, Regex};

use super::TestBlock;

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
