//! Looks for red's patterns in output that is never held whole.

use crate::model::redact::Redactor;
use crate::model::run::Sighting;
use crate::model::spec::Pattern;
use crate::model::text::tail;

/// A match up to this long is found even where it crosses from one batch into the next.
const OVERLAP_BYTES: usize = 16 << 10;

pub struct Watch<'a> {
    patterns: &'a [Pattern],
    found: Vec<bool>,
    window: String,
    was_cut: bool,
}

impl<'a> Watch<'a> {
    pub fn new(patterns: &'a [Pattern]) -> Self {
        Self { patterns, found: vec![false; patterns.len()], window: String::new(), was_cut: false }
    }

    pub fn search(&mut self, text: &str, is_last: bool) {
        if self.found.iter().all(|&found| found) {
            return;
        }
        self.window.push_str(text);
        let window = &self.window;
        // The window's own edges are no line's start or end.
        let from = window.chars().next().filter(|_| self.was_cut).map_or(0, char::len_utf8);
        for (pattern, found) in self.patterns.iter().zip(&mut self.found).filter(|(_, found)| !**found) {
            let first = pattern.regex.find_at(window, from);
            *found =
                first.is_some_and(|it| is_last || it.end() < window.len() || it.len() > OVERLAP_BYTES / 2);
        }
        let dropped = window.len() - tail(window, OVERLAP_BYTES).len();
        self.was_cut |= dropped > 0;
        self.window.drain(..dropped);
    }

    pub fn finish(self, redactor: &Redactor) -> Vec<Sighting> {
        let sighting = |(pattern, found): (&Pattern, bool)| Sighting {
            kind: pattern.kind,
            pattern: redactor.redact(&pattern.text),
            found,
        };
        self.patterns.iter().zip(self.found).map(sighting).collect()
    }
}
