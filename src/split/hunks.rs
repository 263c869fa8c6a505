//! Line differences: their size, and a file with one hunk undone.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

/// Changes that are at most this many lines apart are one hunk.
const NEAR_LINES: usize = 3;
/// A diff can cost the square of its length, so a longer changed region is taken as one hunk.
const DIFF_LINE_LIMIT: usize = 20_000;

fn lines(text: &str) -> Vec<&str> {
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

pub struct Hunks<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    ranges: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Hunks<'a> {
    /// Hunks that change only blank lines, spacing within a line or comments are left out.
    pub fn new(old: &'a str, new: &'a str) -> Self {
        let (old, new) = (lines(old), lines(new));
        let mut ranges: Vec<(Range<usize>, Range<usize>)> = Vec::new();
        for (old_range, new_range) in changed_ranges(&old, &new) {
            match ranges.last_mut().filter(|(_, last)| new_range.start - last.end <= NEAR_LINES) {
                Some((last_old, last_new)) => (last_old.end, last_new.end) = (old_range.end, new_range.end),
                None => ranges.push((old_range, new_range)),
            }
        }
        ranges.retain(|(old_range, new_range)| {
            substance(&old[old_range.clone()]) != substance(&new[new_range.clone()])
        });
        Self { old, new, ranges }
    }

    /// The first line of each hunk in the new text, from 1.
    pub fn first_lines(&self) -> Vec<usize> {
        self.ranges.iter().map(|(_, new)| new.start + 1).collect()
    }

    /// The new text with one hunk undone.
    pub fn without(&self, index: usize) -> String {
        let (old, new) = self.ranges[index].clone();
        [&self.new[..new.start], &self.old[old], &self.new[new.end..]].concat().concat()
    }
}

/// Indentation stays, since in some languages it is the logic.
fn substance(lines: &[&str]) -> Vec<String> {
    let is_comment = |text: &str| {
        ["//", "# ", "/*", "* ", "*/", "-- "].iter().any(|mark| text.starts_with(mark)) || text == "#"
    };
    let squeezed = |line: &&str| {
        let text = line.trim();
        let indent = &line[..line.len() - line.trim_start().len()];
        (!text.is_empty() && !is_comment(text))
            .then(|| format!("{indent}{}", text.split_whitespace().collect::<Vec<_>>().join(" ")))
    };
    lines.iter().filter_map(squeezed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_changes_merge_and_comments_drop_out() {
        let gap = "x\ny\nz\nw\n";
        let (old, new) = (format!("a\n-\nb\n{gap}// c\n{gap}d\n"), format!("A\n-\nB\n{gap}// C\n{gap}D\n"));
        let hunks = Hunks::new(&old, &new);
        assert_eq!(hunks.first_lines(), [1, 13]);
        assert_eq!(hunks.without(1), new.replace('D', "d"));
    }

    #[test]
    fn undoing_every_hunk_gives_the_old_text() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let mut text = || {
                (0..random.usize(..30)).map(|_| ["a\n", "b\n", "c\n"][random.usize(..3)]).collect::<String>()
            };
            let (old, new) = (text(), text());
            let hunks = Hunks::new(&old, &new);
            let mut undone = hunks.new.clone();
            for (old_range, new_range) in hunks.ranges.iter().rev() {
                undone.splice(new_range.clone(), hunks.old[old_range.clone()].iter().copied());
            }
            assert_eq!(undone.concat(), old);
        }
    }
}
