//! Vitest's default and verbose reporters.

use super::ledger::Ledger;
use super::words::{how_it_failed, number_before};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "vitest", first_bytes: b" ", reader: new_reader::<Vitest>, asks: &[] };

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Results,
    FailedSuites,
    FailedTests,
    Error,
    /// Between `Test Files` and `Tests`.
    Summary,
}

#[derive(Default)]
struct Vitest {
    section: Section,
    /// Tests that failed alike are listed together, above their one error.
    awaiting_error: Vec<String>,
}

/// A project's name is `|name|` without colour, and ` name ` with it.
fn identity(text: &str) -> String {
    let text = regex!(r" \((?:initial run.*|[0-9]+\w\w retry.*|[0-9]+ times)\)$").replace(text, "");
    regex!(r"^(?:\|([^|]+)\|| (\S.*?) ) ").replace(&text, "$1$2 ").into_owned()
}

impl Reader for Vitest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line.starts_with(" RUN  v") {
            ledger.announce();
            self.section = Section::Results;
        } else if line.starts_with("Error: [vitest-pool]: ") {
            // The files of a worker that is lost are in no count.
            ledger.report(if line.contains("Failed to start") {
                Trouble::DidNotLoad
            } else {
                Trouble::Crashed
            });
        } else if line.starts_with(" Test Files ") {
            counts_of(line, ledger);
            self.section = Section::Summary;
        } else if self.section == Section::Summary {
            self.section = Section::Results;
            if line.starts_with("      Tests ") {
                let counts = counts_of(line, ledger);
                ledger.close(counts);
            }
        } else if line.starts_with('⎯') {
            self.rule(line, ledger);
        } else if let Some(name) = line.strip_prefix(" FAIL  ").filter(|_| self.section != Section::Results) {
            if self.section != Section::FailedSuites && self.awaiting_error.len() < 10_000 {
                self.awaiting_error.push(identity(name));
                ledger.quote(line);
            }
        } else if line.starts_with("No test files found") && ledger.is_open() {
            ledger.close(Counts::default());
        } else {
            self.within_section(line, ledger);
        }
        ledger.is_open()
    }
}

/// If the counts fall short of the total in brackets, the run ended early.
fn counts_of(line: &str, ledger: &mut Ledger) -> Counts {
    let counts = Counts {
        passed: number_before(line, &["passed"]),
        failed: number_before(line, &["failed"]),
        skipped: number_before(line, &["skipped", "todo", "expected"]),
    };
    let collected =
        line.rsplit_once('(').and_then(|(_, total)| total.trim_end_matches(')').parse::<u32>().ok());
    if collected.is_some_and(|collected| collected > counts.ran().saturating_add(counts.skipped)) {
        ledger.report(Trouble::Crashed);
    }
    counts
}

impl Vitest {
    fn rule(&mut self, line: &str, ledger: &mut Ledger) {
        if line.contains(" Failed Suites ") {
            self.section = Section::FailedSuites;
        } else if line.contains(" Startup Error ") {
            ledger.report(Trouble::DidNotLoad);
        } else if line.contains(" Failed Tests ") || self.section == Section::Error {
            self.section = Section::FailedTests;
        }
    }

    fn within_section(&mut self, line: &str, ledger: &mut Ledger) {
        match self.section {
            Section::Results if ledger.is_open() => {
                let marks = [(" ✓ ", Status::Passed), (" × ", Status::Failed), (" ↓ ", Status::Skipped)];
                let marked =
                    marks.iter().find_map(|(mark, status)| Some((line.strip_prefix(mark)?, *status)));
                if let Some((name, status)) =
                    marked.filter(|(name, status)| ledger.has_room_for(*status) && name.contains(" > "))
                {
                    let remarks =
                        regex!(r"(?: [0-9]+ms)?(?: \((?:retry|repeat) x[0-9]+\))*(?: [0-9]+ MB heap used)?$");
                    ledger.current.was_retried |= status == Status::Passed && name.contains("(retry x");
                    ledger.record(&identity(&remarks.replace(name, "")), status);
                }
            }
            Section::FailedSuites if how_it_failed(line).is_some() => {
                ledger.report(if line.contains("No test ") { Trouble::NoTests } else { Trouble::DidNotLoad });
            }
            Section::FailedTests if !self.awaiting_error.is_empty() => {
                for name in self.awaiting_error.drain(..) {
                    ledger.mention_failure(&name);
                    ledger.explain(how_it_failed(line));
                }
                ledger.quote(line);
                self.section = Section::Error;
            }
            Section::Error => ledger.quote(line),
            _ => {}
        }
    }
}
