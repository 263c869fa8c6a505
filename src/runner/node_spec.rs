//! The spec reporter of `node:test`. Its TAP reporter is read by `tap`.

use super::ledger::Ledger;
use super::words::{how_it_failed, indented};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const NAME: &str = "node:test";
pub const SEPARATOR: &str = " > ";

pub const RUNNER: Runner =
    Runner { name: NAME, first_bytes: b" \xe2\xef", reader: new_reader::<NodeSpec>, asks: &[] };

const EXPLAINED_LIMIT: usize = 100;

#[derive(Default)]
struct NodeSpec {
    groups: Vec<String>,
    seen: Counts,
    trailer: Counts,
    /// After the summary the failures come again, each with its error.
    in_recap: bool,
    follows_location: bool,
    awaiting_error: Option<String>,
    explained: usize,
}

/// Node reports a file that is empty or does not load as one test, named after the file.
pub fn names_a_file(name: &str) -> bool {
    name.ends_with(['s', 'x']) && regex!(r"^(?:/.*|\S+)\.[cm]?[jt]sx?$").is_match(name)
}

/// Takes a line of node's closing counts, such as `pass 3`.
pub fn read_trailer(text: &str, trailer: &mut Counts) {
    let Some((label, Ok(count))) = text.split_once(' ').map(|(label, count)| (label, count.trim().parse()))
    else {
        return;
    };
    *trailer += match label {
        "pass" => Counts { passed: count, ..Counts::default() },
        "fail" | "cancelled" => Counts { failed: count, ..Counts::default() },
        "skipped" | "todo" => Counts { skipped: count, ..Counts::default() },
        _ => Counts::default(),
    };
}

impl Reader for NodeSpec {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        let (indent, text) = indented(line);
        if line == "✖ failing tests:" {
            self.in_recap = true;
        } else if self.in_recap && self.recap(line, ledger) {
            self.follows_location = line.starts_with("test at ");
        } else if let Some(text) = line.strip_prefix("ℹ ") {
            self.trailer(text, ledger);
        } else if text.starts_with(['▶', '✔', '✖', '﹣', '⚠']) {
            self.in_recap = false;
            self.result(indent / 2, text, ledger);
        }
        self.in_recap
    }
}

/// The mark and title of a line such as `✔ title (1.5ms) # SKIP`, and whether it has such a directive.
fn timed(text: &str) -> Option<(char, &str, bool)> {
    let (timed, has_directive) = match text.strip_suffix("ms)") {
        Some(timed) => (timed, false),
        None => (text.split_once("ms) # ")?.0, true),
    };
    let mut characters =
        timed.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').strip_suffix(" (")?.chars();
    Some((characters.next()?, characters.as_str().strip_prefix(' ')?, has_directive))
}

impl NodeSpec {
    fn result(&mut self, depth: usize, text: &str, ledger: &mut Ledger) {
        let Some((mark, title, has_directive)) = timed(text) else {
            if let Some(group) = text.strip_prefix("▶ ") {
                self.groups.truncate(depth);
                self.groups.push(group.to_owned());
            }
            return;
        };
        if depth > self.groups.len() {
            return;
        }
        self.groups.truncate(depth);
        let status = match mark {
            '▶' => return,
            '✔' if !has_directive => Status::Passed,
            '✖' if !has_directive => Status::Failed,
            _ => Status::Skipped,
        };
        ledger.open();
        let is_file = depth == 0 && names_a_file(title);
        if is_file {
            return ledger.report(if status == Status::Failed {
                Trouble::DidNotLoad
            } else {
                Trouble::NoTests
            });
        }
        if ledger.has_room_for(status) {
            let groups: String = self.groups.iter().flat_map(|group| [group, SEPARATOR]).collect();
            ledger.record(&(groups + title), status);
        }
        self.seen += Counts::one(status);
    }

    fn trailer(&mut self, text: &str, ledger: &mut Ledger) {
        read_trailer(text, &mut self.trailer);
        if text.starts_with("duration_ms ") {
            // An empty group looks like a test, and only the trailer knows that nothing passed.
            let passed = if self.trailer.passed == 0 { 0 } else { self.seen.passed };
            let counts = if ledger.is_open() { Counts { passed, ..self.seen } } else { self.trailer };
            ledger.close_nested(SEPARATOR, counts);
            *self = Self::default();
        }
    }

    /// Returns whether the line belongs to the recap.
    fn recap(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if let Some(title) = self.awaiting_error.take() {
            self.explained += 1;
            if self.explained <= EXPLAINED_LIMIT {
                ledger.explain_closed(
                    |name| name.rsplit(SEPARATOR).next() == Some(&title),
                    how_it_failed(line),
                );
            }
        } else if self.follows_location {
            self.awaiting_error = timed(line).map(|(_, title, _)| title.to_owned());
        } else if !(line.is_empty() || line.starts_with([' ', '✖']) || line.starts_with("test at ")) {
            self.in_recap = false;
            return false;
        }
        if !line.trim_start().starts_with("at ") {
            ledger.quote(line);
        }
        true
    }
}
