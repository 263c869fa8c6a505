//! Mocha's spec reporter, and the summary of its other console reporters.

use super::ledger::Ledger;
use super::words::{how_it_failed, indented, number_before, numbered, starts_with_digit};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "mocha", first_bytes: b" \n", reader: new_reader::<Mocha>, asks: &[] };

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Tree,
    Summary,
    /// A failure's title, which runs over several lines and ends with a colon.
    Title(Vec<String>),
    ErrorHeadline,
    Error,
}

#[derive(Default)]
struct Mocha {
    section: Section,
    groups: Vec<String>,
    /// Groups and tests' own output look alike. A group follows a blank line or a line of the tree.
    blank_line: u64,
    tree_line: u64,
    summary: Option<Counts>,
    detailed: u32,
}

impl Reader for Mocha {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        let (indent, text) = indented(line);
        if text.is_empty() {
            self.blank_line = ledger.line_number;
        } else if indent == 2
            && starts_with_digit(text)
            && regex!(r"^[0-9]+ passing \([0-9]+m?[smh]\)$").is_match(text)
        {
            self.finish(ledger);
            self.summary = Some(Counts { passed: number_before(text, &["passing"]), ..Counts::default() });
            self.section = Section::Summary;
        } else if let Some(title) = numbered(text).filter(|_| indent == 2 && self.awaits_details()) {
            self.detailed += 1;
            self.title(Vec::new(), title, ledger);
        } else {
            self.within_section(indent, text, ledger);
        }
        false
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        if let Some(summary) = self.summary.take() {
            ledger.open();
            ledger.close(summary);
            self.detailed = 0;
            self.groups.clear();
        }
    }
}

impl Mocha {
    fn awaits_details(&self) -> bool {
        self.summary.is_some_and(|summary| self.detailed < summary.failed)
    }

    fn within_section(&mut self, indent: usize, text: &str, ledger: &mut Ledger) {
        let awaits_details = self.awaits_details();
        match (std::mem::take(&mut self.section), &mut self.summary) {
            (Section::Summary, Some(summary)) if regex!(r"^[0-9]+ (?:pending|failing)$").is_match(text) => {
                summary.skipped = summary.skipped.max(number_before(text, &["pending"]));
                summary.failed = summary.failed.max(number_before(text, &["failing"]));
                self.section = Section::Summary;
            }
            (Section::Title(parts), _) if parts.len() < 100 => self.title(parts, text, ledger),
            (section @ (Section::ErrorHeadline | Section::Error), _) if indent > 2 => {
                if section == Section::ErrorHeadline {
                    ledger.explain(how_it_failed(text));
                }
                if !text.starts_with("at ") {
                    ledger.quote(text);
                }
                self.section = Section::Error;
            }
            (Section::Error, _) if awaits_details => self.section = Section::Error,
            _ => {
                self.finish(ledger);
                self.tree(indent, text, ledger);
            }
        }
        if self.section == Section::Summary {
            ledger.current.end = Some(ledger.line_number);
        }
    }

    fn title(&mut self, mut parts: Vec<String>, text: &str, ledger: &mut Ledger) {
        let Some(last) = text.strip_suffix(':') else {
            parts.push(text.to_owned());
            self.section = Section::Title(parts);
            return;
        };
        // A hook that fails stands for the test that it ran for.
        parts.push(regex!(r#"^"\w+ \w+" hook.* for "(.*)"$"#).replace(last, "$1").into_owned());
        ledger.mention_failure(&parts.join(" "));
        ledger.quote(&parts.join(" "));
        self.section = Section::ErrorHeadline;
    }

    fn tree(&mut self, indent: usize, text: &str, ledger: &mut Ledger) {
        let depth = indent / 2;
        if depth == 0
            || indent % 2 == 1
            || depth > self.groups.len() + 1
            || !ledger.has_room_for(Status::Passed)
        {
            return;
        }
        let previous_line = ledger.line_number - 1;
        if let Some(title) = text.strip_prefix("✔ ").or(text.strip_prefix("✓ ")) {
            self.groups.truncate(depth - 1);
            let groups: String = self.groups.iter().flat_map(|group| [group, " "]).collect();
            let title = regex!(r" \([0-9]+ms\)$").replace(title, "");
            ledger.record(&format!("{groups}{title}"), Status::Passed);
        } else if numbered(text).is_none() && !text.starts_with("- ") {
            if previous_line != if depth == 1 { self.blank_line } else { self.tree_line } {
                return;
            }
            self.groups.resize(depth, String::new());
            text.clone_into(&mut self.groups[depth - 1]);
        }
        self.tree_line = ledger.line_number;
    }
}
