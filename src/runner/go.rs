//! `go test`, plain and with `-v`. Each package is a session.

use std::collections::{HashSet, VecDeque};

use super::ledger::Ledger;
use super::words::{ASSERTION, indented};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner = Runner {
    name: "go test",
    first_bytes: b"=-oF?ptfe",
    reader: new_reader::<Go>,
    // Plain `go test` prints a skip like a pass, and replays passes from its cache.
    // A bare `-v` would also make every `go run` inside a test print what it compiles.
    asks: &[("GOFLAGS", "-test.v -count=1")],
};

const RUNNING_LIMIT: usize = 20_000;
const MESSAGE_LINES: usize = 12;

#[derive(Default)]
struct Go {
    seen: Counts,
    /// Under `-v`: tests that began and have no result yet. A result for any other is an imitation.
    running: HashSet<Box<str>>,
    /// Under `-v`, messages come before the result that they belong to.
    messages: VecDeque<String>,
    follows_failure: bool,
    matched_nothing: bool,
    /// A package that failed, until `go` itself confirms that with `FAIL` or an exit status.
    unconfirmed: Option<String>,
    saw_exit_status: bool,
}

impl Reader for Go {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if let Some(name) = line.strip_prefix("=== RUN   ") {
            if !ledger.is_open() {
                self.running.clear();
                ledger.announce();
            }
            if self.can_track(name, ledger) {
                self.running.insert(name.into());
            }
            self.follows_failure = false;
        } else if let Some((status, name)) = result(line) {
            self.record(name, status, ledger);
        } else if let Some(found) = package_line(line) {
            self.package(&found[1], &found[2], &found[3], ledger);
        } else if line == "FAIL" && !ledger.is_open() {
            self.unconfirmed = None;
        } else if line.starts_with("exit status ") {
            self.saw_exit_status = true;
        } else if line == "testing: warning: no tests to run" {
            self.matched_nothing = true;
        } else if line.starts_with("flag provided but not defined") {
            ledger.report(Trouble::DidNotLoad);
        } else if line.starts_with("panic: test timed out") {
            ledger.report(Trouble::TimedOut);
        } else if line.starts_with("panic: ") {
            ledger.quote(line);
            ledger.current.entries.last_mut().into_iter().for_each(|entry| entry.how = Some("panic".into()));
        } else if ledger.is_open() && indented(line).0 >= 4 {
            self.message(line, ledger);
        }
        ledger.is_open()
    }
}

/// A test that prints no final newline puts its result in the middle of a line.
fn result(line: &str) -> Option<(Status, &str)> {
    let text = line
        .strip_suffix("s)")?
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .strip_suffix(" (")?;
    let (word, name) = text.rsplit_once(' ')?;
    [("--- PASS:", Status::Passed), ("--- FAIL:", Status::Failed), ("--- SKIP:", Status::Skipped)]
        .into_iter()
        .find_map(|(mark, status)| word.ends_with(mark).then_some((status, name)))
}

fn package_line(line: &str) -> Option<regex::Captures<'_>> {
    (line.as_bytes().get(4) == Some(&b'\t'))
        .then(|| regex!(r"^(ok  |FAIL|\?   )\t(\S+)(.*)$").captures(line))?
}

impl Go {
    fn can_track(&self, name: &str, ledger: &Ledger) -> bool {
        self.running.len() < RUNNING_LIMIT && name.len() < 200 && ledger.has_room_for(Status::Passed)
    }

    fn record(&mut self, name: &str, status: Status, ledger: &mut Ledger) {
        if self.can_track(name, ledger) && !self.running.is_empty() && !self.running.remove(name) {
            return;
        }
        ledger.open();
        ledger.record(name, status);
        self.seen += Counts::one(status);
        self.follows_failure = status == Status::Failed;
        if self.follows_failure {
            ledger.explain(Some(ASSERTION));
            ledger.quote(&format!("--- FAIL: {name}"));
            self.messages.iter().for_each(|message| ledger.quote(message));
        }
        self.messages.clear();
    }

    fn message(&mut self, line: &str, ledger: &mut Ledger) {
        if self.follows_failure {
            return ledger.quote(line);
        }
        let mut message = if self.messages.len() == MESSAGE_LINES {
            self.messages.pop_front().unwrap_or_default()
        } else {
            String::new()
        };
        line.clone_into(&mut message);
        self.messages.push_back(message);
    }

    fn package(&mut self, word: &str, name: &str, remark: &str, ledger: &mut Ledger) {
        if self.unconfirmed.take().is_some_and(|earlier| earlier == name) {
            ledger.retract();
        }
        let mut seen = std::mem::take(&mut self.seen);
        if word == "FAIL" {
            if remark.ends_with(" failed]") {
                ledger.report(Trouble::DidNotLoad);
            } else if seen.failed == 0 {
                ledger.report(Trouble::Crashed);
            }
            self.unconfirmed = (!self.saw_exit_status).then(|| name.to_owned());
        } else {
            ledger.forget(Status::Failed);
            seen.failed = 0;
            let ran_nothing = self.matched_nothing || remark.contains("[no test");
            let is_cached = remark.contains("(cached)");
            ledger.current.uncounted_passes = !ran_nothing && (is_cached || seen == Counts::default());
            if ran_nothing || is_cached {
                ledger.forget(Status::Passed);
                seen.passed = 0;
            }
        }
        name.clone_into(&mut ledger.current.scope);
        ledger.close_nested("/", seen);
        (self.matched_nothing, self.saw_exit_status, self.follows_failure) = (false, false, false);
    }
}
