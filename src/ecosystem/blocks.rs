//! Divides a text file in which some blocks of lines belong to the tests.

use std::ops::Range;

use regex::Regex;

use super::SplitFile;
use crate::model::lines::changed_ranges;
use crate::model::text::digest;

/// Finds the blocks that `pattern` matches.
pub fn matching(pattern: &Regex) -> impl Fn(&str) -> Vec<Range<usize>> {
    |text| pattern.find_iter(text).map(|block| block.range()).collect()
}

/// `range` with the space around it on its first and last line. `None` if those lines hold more.
pub fn whole_lines(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let before = text[..range.start].trim_end_matches([' ', '\t']);
    let after = text[range.end..].trim_start_matches([' ', '\t', '\r']).strip_prefix('\n')?;
    (before.is_empty() || before.ends_with('\n')).then_some(before.len()..text.len() - after.len())
}

/// Each test block and each other line, with whether it is a block.
fn pieces<'t>(test_blocks: Vec<Range<usize>>, text: &'t str) -> (Vec<&'t str>, Vec<bool>) {
    let (mut pieces, mut done) = (Vec::new(), 0);
    let lines = |part: &'t str| part.split_inclusive('\n').map(|line| (line, false));
    for block in test_blocks {
        pieces.extend(lines(&text[done..block.start]).chain([(&text[block.clone()], true)]));
        done = block.end;
    }
    pieces.into_iter().chain(lines(&text[done..])).unzip()
}

/// Each block stays in its place, since order can matter: a Makefile's first rule is its default.
/// `is_inert` tells the lines that matter only for the blocks in them, such as `endif()`.
pub fn divide(
    test_blocks: impl Fn(&str) -> Vec<Range<usize>>,
    is_inert: impl Fn(&str) -> bool,
    old: &str,
    new: &str,
) -> Option<SplitFile> {
    let ((old_pieces, was_test), (new_pieces, is_test)) =
        (pieces(test_blocks(old), old), pieces(test_blocks(new), new));
    let part = |pieces: &[&str], marks: &[bool], wanted: bool| {
        let kept = pieces.iter().zip(marks).filter(|(piece, mark)| {
            **mark == wanted && !piece.trim().is_empty() && (wanted || !is_inert(piece.trim()))
        });
        digest(kept.map(|(piece, _)| piece.trim_end()).collect::<Vec<_>>().join("\n"))
    };
    let (tests, rest) = (part(&new_pieces, &is_test, true), part(&new_pieces, &is_test, false));
    if tests == part(&old_pieces, &was_test, true) {
        return None;
    }
    if rest == part(&old_pieces, &was_test, false) {
        return Some(SplitFile { tests: Some(tests), fix: None, red: new.to_owned() });
    }
    let (mut red, mut done) = (String::new(), 0);
    for (removed, added) in changed_ranges(&old_pieces, &new_pieces) {
        red.extend(
            (done..removed.end).filter(|&at| at < removed.start || !was_test[at]).map(|at| old_pieces[at]),
        );
        for block in added.filter(|&at| is_test[at]).map(|at| new_pieces[at]) {
            red.extend([
                if red.is_empty() || red.ends_with('\n') { "" } else { "\n" },
                block,
                if block.ends_with('\n') { "" } else { "\n" },
            ]);
        }
        done = removed.end;
    }
    Some(SplitFile { tests: Some(tests), fix: Some(rest), red: red + &old_pieces[done..].concat() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::text::regex;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn red_has_the_new_tests_and_the_old_rest(old in "((test|code) [a-c]\n){0,8}", new in "((test|code) [a-c]\n){0,8}") {
            let only = |text: &str, word| text.lines().filter(|line| line.starts_with(word)).map(str::to_owned).collect::<Vec<_>>();
            let red = divide(matching(regex!(r"(?m)^test.*\n")), |_| false, &old, &new).map_or(old.clone(), |it| it.red);
            prop_assert_eq!((only(&red, "test"), only(&red, "code")), (only(&new, "test"), only(&old, "code")));
        }
    }
}
