//! The lines in which two texts differ.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

/// A diff can cost the square of its length, so a longer changed region is taken as one hunk.
const DIFF_LINE_LIMIT: usize = 20_000;

pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The changed ranges of lines, old and new.
pub fn changed_ranges(old: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>)> {
    let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let same_end = old[same_start..]
        .iter()
        .rev()
        .zip(new[same_start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (old_rest, new_rest) = (same_start..old.len() - same_end, same_start..new.len() - same_end);
    if old_rest.len().min(new_rest.len()) > DIFF_LINE_LIMIT {
        return vec![(old_rest, new_rest)];
    }
    let operations = capture_diff_slices(Algorithm::Myers, &old[old_rest], &new[new_rest]);
    let (mut old_at, mut new_at) = (same_start, same_start);
    let place = |operation: &DiffOp| {
        let from = (old_at, new_at);
        (old_at, new_at) = (old_at + operation.old_range().len(), new_at + operation.new_range().len());
        (operation.tag() != DiffTag::Equal).then_some((from.0..old_at, from.1..new_at))
    };
    operations.iter().filter_map(place).collect()
}

/// The lines added and the lines deleted.
pub fn line_counts(old: &str, new: &str) -> (usize, usize) {
    let ranges = changed_ranges(&lines(old), &lines(new));
    ranges.iter().fold((0, 0), |(added, deleted), (old, new)| (added + new.len(), deleted + old.len()))
}
