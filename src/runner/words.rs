//! Scraps of parsing that the readers share.

use crate::model::text::regex;

pub const ASSERTION: &str = "assertion";

/// The indentation, and the rest.
pub fn indented(line: &str) -> (usize, &str) {
    let spaces = line.bytes().take_while(|&byte| byte == b' ').count();
    (spaces, &line[spaces..])
}

pub fn starts_with_digit(text: &str) -> bool {
    text.bytes().next().is_some_and(|byte| byte.is_ascii_digit())
}

/// The sum of the numbers that stand before any of `words`, as in `3 passed, 1 failed`.
pub fn number_before(text: &str, words: &[&str]) -> u32 {
    regex!(r"([0-9]+) ([a-z]+)")
        .captures_iter(text)
        .filter(|found| words.contains(&&found[2]))
        .fold(0, |sum, found| sum.saturating_add(found[1].parse().unwrap_or(0)))
}

/// The sum of the numbers that follow any of `labels`, as in `failures=3` or `Tests: 4`.
pub fn number_after(text: &str, labels: &[&str]) -> u32 {
    regex!(r"([A-Za-z][A-Za-z ]*)(?:=|: )([0-9]+)")
        .captures_iter(text)
        .filter(|found| labels.contains(&&found[1]))
        .fold(0, |sum, found| sum.saturating_add(found[2].parse().unwrap_or(0)))
}

/// The rest of a line such as `12) name`.
pub fn numbered(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(") ").filter(|_| rest.len() < text.len())
}

/// How a test failed, from the first line of its error.
pub fn how_it_failed(error: &str) -> Option<&str> {
    let error = error.trim_start();
    if regex!(r"^(?:assert\b|expect[(.]|Failed asserting|Failed: |Error: Snapshot |[\w.:\\]*(?:Assertion|ExpectationFailed|ComparisonFailure))")
        .is_match(error)
    {
        return Some(ASSERTION);
    }
    let exception =
        regex!(r"^((?:\w+(?:\.|::|\\))*(?:[A-Z]\w*|error))(?: \[\w+\])?(?::|$)").captures(error)?;
    exception.get(1).map(|name| name.as_str())
}
