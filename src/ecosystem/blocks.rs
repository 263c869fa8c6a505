//! Divides a plain text file whose test parts a pattern can find.

use regex::{Captures, Regex};

use super::Division;
use crate::model::text::digest;

/// Each block stays in its place, since order can matter: a Makefile's first rule is its default.
pub fn divide(test_block: &Regex, old: &str, new: &str) -> Option<Division> {
    let blocks = |text| test_block.find_iter(text).map(|block| block.as_str().trim_end()).collect::<Vec<_>>();
    let rest = |text| {
        let rest = test_block.replace_all(text, "");
        rest.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
    };
    let new_blocks = blocks(new);
    if blocks(old) == new_blocks {
        return None;
    }
    let mut unplaced = new_blocks.iter();
    let red = test_block.replace_all(old, |_: &Captures| format!("{}\n", unplaced.next().unwrap_or(&"")));
    Some(Division {
        tests: Some(digest(new_blocks.join("\n"))),
        fix: (rest(old) != rest(new)).then(|| digest(rest(new))),
        red: unplaced.fold(red.into_owned(), |red, block| format!("{red}\n{block}\n")),
    })
}
