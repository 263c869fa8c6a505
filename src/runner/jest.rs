//! Jest's default and verbose reporters.

use super::ledger::Ledger;
use super::words::{how_it_failed, indented, number_before};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, SCOPE_END, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "jest", first_bytes: b"PFT ", reader: new_reader::<Jest>, asks: &[] };

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Outside,
    /// The list of a file's tests, indented under their groups.
    Tree,
    Details,
    ErrorHeadline,
    SuiteErrorHeadline,
    Error,
    /// Between `Test Suites:` and `Tests:`.
    Summary,
}

#[derive(Default)]
struct Jest {
    section: Section,
    file: String,
    groups: Vec<String>,
}

impl Reader for Jest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        let badge = line.strip_prefix(' ').unwrap_or(line);
        if let Some(file) = badge.strip_prefix("PASS ").or(badge.strip_prefix("FAIL ")) {
            ledger.open();
            self.file = regex!(r" \([0-9][^()]*\)$").replace(file.trim(), "").replace("  ", " ");
            self.groups.clear();
            self.section = Section::Tree;
        } else if line.starts_with("Test Suites: ") {
            self.section = Section::Summary;
        } else if self.section == Section::Summary {
            self.section = Section::Outside;
            if line.starts_with("Tests: ") {
                ledger.open();
                ledger.close(Counts {
                    passed: number_before(line, &["passed"]),
                    failed: number_before(line, &["failed"]),
                    skipped: number_before(line, &["skipped", "todo"]),
                });
            }
        } else if self.section != Section::Outside {
            self.within_file(line, ledger);
        }
        self.section == Section::Tree
    }
}

impl Jest {
    fn within_file(&mut self, line: &str, ledger: &mut Ledger) {
        let (indent, text) = indented(line);
        match (text.strip_prefix("● ").filter(|_| indent == 2), &self.section) {
            (Some("Console"), _) => self.section = Section::Details,
            (Some("Test suite failed to run"), _) => self.section = Section::SuiteErrorHeadline,
            (Some(name), _) => {
                ledger.mention_failure(&format!("{}{SCOPE_END}{name}", self.file));
                ledger.quote(line);
                self.section = Section::ErrorHeadline;
            }
            (None, Section::Tree) if indent >= 2 => self.tree(indent, text, ledger),
            (None, Section::Tree) => self.section = Section::Details,
            (None, Section::SuiteErrorHeadline) => {
                ledger.report(match text {
                    _ if text.contains("must contain at least one test") => Trouble::NoTests,
                    _ if text.to_lowercase().contains("jest worker") => Trouble::Crashed,
                    _ => Trouble::DidNotLoad,
                });
                self.section = Section::Details;
            }
            (None, Section::ErrorHeadline) => {
                ledger.explain(how_it_failed(text));
                ledger.quote(line);
                self.section = Section::Error;
            }
            (None, Section::Error) if text.starts_with("at ") => self.section = Section::Details,
            (None, Section::Error) => ledger.quote(line),
            (None, _) => {}
        }
    }

    fn tree(&mut self, indent: usize, text: &str, ledger: &mut Ledger) {
        self.groups.truncate(indent / 2 - 1);
        let marks = [
            ("✓ ", Status::Passed),
            ("✕ ", Status::Failed),
            ("○ skipped ", Status::Skipped),
            ("✎ todo ", Status::Skipped),
        ];
        let Some((title, status)) =
            marks.iter().find_map(|(mark, status)| Some((text.strip_prefix(mark)?, *status)))
        else {
            return self.groups.push(text.to_owned());
        };
        if !ledger.has_room_for(status) {
            return;
        }
        let title = regex!(r" \([0-9.]+ ?m?s\)$").replace(title, "");
        let groups: String = self.groups.iter().flat_map(|group| [group, " › "]).collect();
        ledger.record(&format!("{}{SCOPE_END}{groups}{title}", self.file), status);
    }
}
