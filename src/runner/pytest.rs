//! pytest, from `-qq` to `-v`.

use std::collections::HashMap;

use super::ledger::Ledger;
use super::words::{how_it_failed, number_before, starts_with_digit};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner = Runner {
    name: "pytest",
    first_bytes: b"=0123456789n.FEsxX",
    reader: new_reader::<Pytest>,
    // `-rA` without the captured output of passing tests.
    asks: &[("PYTEST_ADDOPTS", "-rap")],
};

const MISSING_FIXTURE: &str = "missing fixture";
const EXPLAINED_LIMIT: usize = 1000;

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    Traceback,
    Captured,
    ShortSummary,
}

#[derive(Default)]
struct Pytest {
    section: Section,
    /// The heading of the traceback being read, and how each such test failed.
    title: String,
    hows: HashMap<String, Option<String>>,
    follows_error_line: bool,
    listed_a_pass: bool,
    /// Errors in a test's fixtures, as opposed to errors of collection.
    test_errors: u32,
    /// The progress marks, which are all that `-qq` counts.
    marks: Option<Counts>,
}

impl Reader for Pytest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line.starts_with('=') {
            self.banner(line.trim_matches(['=', ' ']), ledger);
        } else if (starts_with_digit(line) || line.starts_with("no tests")) && is_summary(line) {
            // Only `-q` leaves out the rules, and it has no opening banner.
            if !ledger.current.is_announced {
                self.summary(line, ledger);
            }
        } else if line.starts_with("!!!") {
            if line.contains("KeyboardInterrupt") || line.contains("outcomes.Exit") {
                ledger.report(Trouble::Crashed);
            }
        } else {
            match self.section {
                Section::Progress => self.progress(line, ledger),
                Section::Traceback | Section::Captured => self.traceback(line, ledger),
                Section::ShortSummary => self.listed(line, ledger),
            }
        }
        ledger.current.is_announced || self.section != Section::Progress || self.marks.is_some()
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        if let Some(marks) = self.marks.filter(|_| ledger.is_open() && !ledger.current.is_announced) {
            ledger.close(marks);
        }
    }
}

fn is_summary(text: &str) -> bool {
    (text.ends_with('s') || text.ends_with(')'))
        && regex!(
            r"^(?:no tests ran|[0-9]+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?)(?:, [0-9]+ [a-z ]+)*) in [0-9.]+(?:s| seconds)(?: \([0-9:]+\))?$"
        )
        .is_match(text)
}

/// The heading that pytest gives the traceback of `id`.
fn title_of(id: &str) -> String {
    let (path, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
    path.split_once("::").map_or(path, |(_, names)| names).replace("::", ".") + parameters
}

impl Pytest {
    fn banner(&mut self, title: &str, ledger: &mut Ledger) {
        match title {
            "test session starts" => {
                ledger.announce();
                self.section = Section::Progress;
            }
            "FAILURES" | "ERRORS" => {
                if !ledger.awaits_summary() {
                    ledger.open();
                }
                self.section = Section::Traceback;
            }
            "short test summary info" => {
                ledger.forget(Status::Failed);
                ledger.current.excused.clear();
                ledger.current.trouble = None;
                (self.section, self.listed_a_pass, self.test_errors) = (Section::ShortSummary, false, 0);
            }
            _ if is_summary(title) => {
                // A summary with rules belongs to an opening banner, never to mere progress marks.
                ledger.current.begin.take_if(|_| !ledger.current.is_announced);
                self.summary(title, ledger);
            }
            _ => {}
        }
    }

    fn summary(&mut self, text: &str, ledger: &mut Ledger) {
        if number_before(text, &["error", "errors"]) > self.test_errors {
            ledger.report(Trouble::DidNotLoad);
        }
        ledger.current.was_retried |= number_before(text, &["rerun"]) > 0;
        ledger.close(Counts {
            passed: number_before(text, &["passed", "xpassed"]),
            failed: number_before(text, &["failed"]).saturating_add(self.test_errors),
            skipped: number_before(text, &["skipped", "xfailed"]),
        });
        (self.section, self.test_errors, self.marks) = (Section::Progress, 0, None);
    }

    fn progress(&mut self, line: &str, ledger: &mut Ledger) {
        let measured =
            line.strip_suffix("%]").and_then(|rest| rest.rsplit_once('[')).map(|(text, _)| text.trim_end());
        let text = measured.unwrap_or(line);
        if !text.is_empty() && text.bytes().all(|mark| b".FEsxX".contains(&mark)) {
            ledger.open();
            if measured.is_some() {
                *self.marks.get_or_insert_default() +=
                    text.bytes().map(status_of_mark).map(Counts::one).sum();
            }
        } else if measured.is_some() && ledger.is_open() {
            let verbose = [(" PASSED", Status::Passed), (" FAILED", Status::Failed)];
            if let Some((id, status)) =
                verbose.iter().find_map(|(word, status)| Some((text.strip_suffix(word)?, status)))
            {
                ledger.record(id, *status);
            }
        }
    }

    fn traceback(&mut self, line: &str, ledger: &mut Ledger) {
        let error = line.strip_prefix("E ");
        if line.starts_with('_') && line.ends_with('_') && !line.starts_with("_ _ ") {
            let title = line.trim_matches('_').trim();
            let fixture_of = title.strip_prefix("ERROR at ").and_then(|rest| rest.split_once(" of "));
            fixture_of.map_or(title, |(_, test)| test).clone_into(&mut self.title);
            self.section = Section::Traceback;
            ledger.quote(title);
        } else if line.starts_with("---") && line.contains(" Captured ") {
            self.section = Section::Captured;
        } else if self.section == Section::Traceback && (error.is_some() || line.starts_with("> ")) {
            ledger.quote(line);
            if let Some(error) =
                error.filter(|_| !self.follows_error_line && self.hows.len() < EXPLAINED_LIMIT)
            {
                let is_fixture = error.trim_start().starts_with("fixture '") && error.ends_with("not found");
                let how = if is_fixture { Some(MISSING_FIXTURE) } else { how_it_failed(error) };
                self.hows.insert(self.title.clone(), how.map(str::to_owned));
            }
        }
        self.follows_error_line = error.is_some();
    }

    /// Divides `id - message`. Parameters can hold ` - ` too.
    fn divide<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        let cuts = || {
            text.match_indices(" - ")
                .map(|(at, _)| (&text[..at], &text[at + 3..]))
                .chain([(text, "")])
                .take(20)
        };
        let is_balanced = |id: &str| id.matches('[').count() == id.matches(']').count();
        cuts()
            .find(|(id, _)| self.hows.contains_key(&title_of(id)))
            .or_else(|| cuts().find(|(id, _)| is_balanced(id)))
            .or_else(|| cuts().find(|(id, _)| id.ends_with(']')))
            .unwrap_or((text, ""))
    }

    fn listed(&mut self, line: &str, ledger: &mut Ledger) {
        let Some((word, rest)) = line.split_once(' ') else { return };
        match word {
            "PASSED" | "XPASS" => {
                if !std::mem::replace(&mut self.listed_a_pass, true) {
                    ledger.forget(Status::Passed);
                }
                ledger.record(if word == "XPASS" { self.divide(rest).0 } else { rest }, Status::Passed);
            }
            "ERROR" if !self.divide(rest).0.contains("::") => ledger.report(Trouble::DidNotLoad),
            "ERROR" | "FAILED" | "FAIL" => {
                self.test_errors += u32::from(word == "ERROR");
                self.failure(rest, ledger);
            }
            _ if word.starts_with("SUBFAIL") => {
                if let Some(id) = regex!(r"\S+\.py::.*").find(rest) {
                    self.failure(id.as_str(), ledger);
                }
            }
            _ => {}
        }
    }

    fn failure(&self, text: &str, ledger: &mut Ledger) {
        let (id, message) = self.divide(text);
        ledger.mention_failure(id);
        match self.hows.get(&title_of(id)).and_then(Option::as_deref) {
            Some(MISSING_FIXTURE) => ledger.excuse(Trouble::DidNotLoad),
            how => ledger.explain(how.or_else(|| how_it_failed(message))),
        }
    }
}

fn status_of_mark(mark: u8) -> Status {
    match mark {
        b'.' | b'X' => Status::Passed,
        b'F' | b'E' => Status::Failed,
        _ => Status::Skipped,
    }
}
