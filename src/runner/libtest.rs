//! `cargo test`, with `-q` and doc tests.

use super::ledger::Ledger;
use super::words::{ASSERTION, indented, number_before};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "cargo test", first_bytes: b" rtef-", reader: new_reader::<Libtest>, asks: &[] };

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Results,
    Captured,
    /// The line after `panicked at`.
    PanicMessage,
    Panic,
    FailureList,
}

#[derive(Default)]
struct Libtest {
    section: Section,
    /// The target that cargo has started, until it says `running N tests`.
    target: Option<String>,
    saw_results: bool,
    /// Targets with a harness of their own. Each counts as one test, beside real ones.
    custom: Vec<(String, Status)>,
}

/// Without the line of a doc test, which the fix may move, and without libtest's remarks.
fn identity(name: &str) -> &str {
    match name.rsplit_once(" (line ") {
        Some((doc_test, _)) => doc_test.trim_end_matches(" -"),
        None => name.trim_end_matches(" - should panic"),
    }
}

impl Reader for Libtest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if let Some(summary) = line.strip_prefix("test result: ") {
            ledger.close(Counts {
                passed: number_before(summary, &["passed"]),
                failed: number_before(summary, &["failed"]),
                skipped: number_before(summary, &["ignored"]),
            });
            self.section = Section::Results;
        } else if line.starts_with("running ") && regex!(r"^running [0-9]+ tests?$").is_match(line) {
            ledger.announce();
            ledger.current.scope = self.target.take().unwrap_or_default();
            (self.saw_results, self.section) = (true, Section::Results);
        } else if line == "failures:" {
            self.section = Section::FailureList;
        } else if let Some(name) =
            line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            ledger.mention_failure(identity(name));
            ledger.quote(line);
            self.section = Section::Captured;
        } else if line.starts_with("error: test failed, to rerun") {
            self.end_custom_target(Status::Failed);
            self.section = Section::Results;
        } else if self.section == Section::Results {
            self.result(line, ledger);
        } else {
            self.detail(line, ledger);
        }
        self.section != Section::Results
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        self.end_custom_target(Status::Passed);
        if self.saw_results && !self.custom.is_empty() && !ledger.is_open() {
            ledger.open();
            for (target, status) in &self.custom {
                ledger.record(target, *status);
            }
            ledger.close(self.custom.iter().map(|(_, status)| Counts::one(*status)).sum());
        }
    }
}

impl Libtest {
    fn end_custom_target(&mut self, status: Status) {
        if let Some(target) = self.target.take().filter(|_| self.custom.len() < 1000) {
            self.custom.push((target, status));
        }
    }

    fn result(&mut self, line: &str, ledger: &mut Ledger) {
        if line.ends_with(" ... ok") && !ledger.has_room_for(Status::Passed) {
            return;
        }
        if let Some((name, result)) = line.strip_prefix("test ").and_then(|rest| rest.rsplit_once(" ... ")) {
            let status = match result.split([',', ' ']).next() {
                Some("ok") => Status::Passed,
                Some("FAILED") => Status::Failed,
                Some("ignored") => Status::Skipped,
                _ => return,
            };
            ledger.record(identity(name.trim_end()), status);
            ledger.explain_skip(
                identity(name.trim_end()),
                result.strip_prefix("ignored, ").unwrap_or_default(),
            );
        } else if let Some(rest) = line.strip_prefix("     Running ") {
            // The hash in the binary's name follows the dependencies, so it is left out.
            if let Some(found) = regex!(r"^(?:unittests )?(.*) \(.*/([^/]+)-[0-9a-f]+\)$").captures(rest) {
                self.end_custom_target(Status::Passed);
                self.target = Some(format!("{} ({})", &found[1], &found[2]));
            }
        } else if let Some(library) = line.strip_prefix("   Doc-tests ") {
            self.end_custom_target(Status::Passed);
            self.target = Some(format!("doc tests of {library}"));
        }
    }

    fn detail(&mut self, line: &str, ledger: &mut Ledger) {
        match self.section {
            Section::FailureList => {
                if let (4, name) = indented(line) {
                    ledger.mention_failure(identity(name));
                }
            }
            Section::PanicMessage => {
                ledger.quote(line);
                ledger.explain(Some(if line.starts_with(ASSERTION) { ASSERTION } else { "panic" }));
                self.section = Section::Panic;
            }
            Section::Panic if line.starts_with("note: run with") || line.starts_with("stack backtrace") => {
                self.section = Section::Captured;
            }
            _ if line.starts_with("Couldn't compile the test") => ledger.excuse(Trouble::DidNotLoad),
            _ if line.starts_with("thread '") && line.contains(" panicked at ") => {
                ledger.quote(line);
                self.section = Section::PanicMessage;
            }
            _ if line.starts_with("note: test did not panic") => {
                ledger.quote(line);
                ledger.explain(Some("no panic"));
            }
            Section::Panic => ledger.quote(line),
            _ if line.starts_with("Error: ") || line.starts_with("error") => ledger.quote(line),
            Section::Results | Section::Captured => {}
        }
    }
}
