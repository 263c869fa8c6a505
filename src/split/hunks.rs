//! A file with one hunk undone.

use std::ops::Range;

use crate::model::lines::{changed_ranges, lines};

/// Changes that are at most this many lines apart are one hunk.
const NEAR_LINES: usize = 3;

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
