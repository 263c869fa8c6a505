//! Python's unittest.

use super::ledger::Ledger;
use super::words::{how_it_failed, number_after, number_before};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner = Runner {
    name: "unittest",
    first_bytes: b"=-t",
    reader: new_reader::<Unittest>,
    // Else what the tests print lands after the summary.
    asks: &[("PYTHONUNBUFFERED", "1")],
};

#[derive(Default, PartialEq)]
enum Awaiting {
    #[default]
    Nothing,
    /// Under `-v`, the result of a test that has a docstring or prints.
    Result(String),
    Heading,
    Traceback,
    Exception,
    Verdict(u32),
}

#[derive(Default)]
struct Unittest {
    awaiting: Awaiting,
    last_failure: String,
    /// The summary counts each failing subtest, so tests are counted here.
    failed: u32,
    /// Failures of a class's or module's set-up, which are not among the tests that ran.
    failed_fixtures: u32,
}

fn is_rule(line: &str, of: u8) -> bool {
    line.len() == 70 && line.bytes().all(|byte| byte == of)
}

/// The full name in `test_x (module.Class.test_x)`. Before Python 3.11 the last part is left out.
fn test_name(text: &str) -> Option<String> {
    let (method, rest) = text.split_once(' ')?;
    let (place, _) = rest.strip_prefix('(')?.split_once(')')?;
    if place.contains(' ') {
        return None;
    }
    Some(if place.ends_with(&format!(".{method}")) { place.to_owned() } else { format!("{place}.{method}") })
}

impl Reader for Unittest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        self.awaiting = match std::mem::take(&mut self.awaiting) {
            _ if is_rule(line, b'=') => Awaiting::Heading,
            _ if is_rule(line, b'-') => Awaiting::Traceback,
            Awaiting::Heading => self.heading(line, ledger),
            Awaiting::Traceback if regex!(r"^Ran [0-9]+ tests? in ").is_match(line) => {
                Awaiting::Verdict(number_before(line, &["test", "tests"]))
            }
            Awaiting::Traceback | Awaiting::Exception
                if line.starts_with([' ', 'T']) && is_traceback(line) =>
            {
                ledger.quote(line);
                Awaiting::Exception
            }
            Awaiting::Exception => {
                ledger.quote(line);
                ledger.explain(how_it_failed(line));
                Awaiting::Nothing
            }
            Awaiting::Verdict(ran) if line.is_empty() => Awaiting::Verdict(ran),
            Awaiting::Verdict(ran) => {
                self.verdict(line, ran, ledger);
                Awaiting::Nothing
            }
            Awaiting::Result(name) if !line.starts_with("test") => result(name, line, ledger),
            _ if line.starts_with("test") && ledger.has_room_for(Status::Passed) => match test_name(line) {
                Some(name) if line.ends_with(')') => Awaiting::Result(name),
                Some(name) => result(name, line, ledger),
                None => Awaiting::Nothing,
            },
            _ => Awaiting::Nothing,
        };
        self.awaiting != Awaiting::Nothing
    }
}

fn is_traceback(line: &str) -> bool {
    line.starts_with("  ") || line.starts_with("Traceback")
}

fn result(name: String, line: &str, ledger: &mut Ledger) -> Awaiting {
    match line.rsplit_once(" ... ").map_or(line, |(_, result)| result) {
        "ok" => ledger.record(&name, Status::Passed),
        result if result.starts_with("skipped ") || result == "expected failure" => {
            ledger.record(&name, Status::Skipped);
        }
        _ if line.ends_with(" ... ") => return Awaiting::Result(name),
        _ => {}
    }
    Awaiting::Nothing
}

impl Unittest {
    fn heading(&mut self, line: &str, ledger: &mut Ledger) -> Awaiting {
        let heading =
            ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "].iter().find_map(|word| line.strip_prefix(word));
        let Some(name) = heading.and_then(test_name) else { return Awaiting::Nothing };
        ledger.open();
        ledger.quote(line);
        if regex!(r"\.(?:setUp|tearDown)(?:Class|Module)$").is_match(&name) {
            self.failed_fixtures += 1;
        } else if name != self.last_failure {
            self.failed += 1;
            ledger.mention_failure(&name);
            if name.contains("._FailedTest") {
                ledger.excuse(Trouble::DidNotLoad);
            }
            self.last_failure = name;
        }
        Awaiting::Nothing
    }

    fn verdict(&mut self, line: &str, ran: u32, ledger: &mut Ledger) {
        let failed = match line.split(" (").next() {
            Some("OK" | "NO TESTS RAN") => 0,
            Some("FAILED") => (self.failed + self.failed_fixtures).max(1),
            _ => return,
        };
        let skipped = number_after(line, &["skipped", "expected failures"]);
        let passed = ran.saturating_sub(failed.saturating_sub(self.failed_fixtures)).saturating_sub(skipped);
        ledger.open();
        ledger.close(Counts { passed, failed, skipped });
        *self = Self::default();
    }
}
