//! CMake's ctest.

use super::ledger::Ledger;
use super::words::starts_with_digit;
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "ctest", first_bytes: b"T", reader: new_reader::<Ctest>, asks: &[] };

#[derive(Default)]
struct Ctest {
    seen: Counts,
    follows_failure: bool,
}

impl Reader for Ctest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line.starts_with("Test project ") {
            ledger.announce();
            *self = Self::default();
        } else if !ledger.is_open() {
            return false;
        } else if line.starts_with("No tests were found") || starts_with_digit(line) && is_summary(line) {
            ledger.close(self.seen);
        } else if let Some(found) = result(line) {
            self.record(&found[1], &found[2], ledger);
        } else if line.starts_with("    Start ") {
            self.follows_failure = false;
        }
        if self.follows_failure && ledger.is_open() {
            ledger.quote(line);
        }
        ledger.is_open()
    }
}

fn is_summary(line: &str) -> bool {
    regex!(r"^[0-9]+% tests passed").is_match(line)
}

fn result(line: &str) -> Option<regex::Captures<'_>> {
    line.ends_with(" sec").then(|| {
        regex!(r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: (.+?) \.+ *([A-Z*].*?) +[0-9.]+ sec$").captures(line)
    })?
}

impl Ctest {
    fn record(&mut self, name: &str, result: &str, ledger: &mut Ledger) {
        let status = match result {
            "Passed" => Status::Passed,
            "***Skipped" | "***Not Run (Disabled)" => Status::Skipped,
            _ => Status::Failed,
        };
        ledger.record(name, status);
        self.seen += Counts::one(status);
        self.follows_failure = status == Status::Failed;
        match result {
            "***Not Run" => ledger.excuse(Trouble::DidNotLoad),
            "***Timeout" => ledger.excuse(Trouble::TimedOut),
            // A failed `assert` in C aborts, so that is an ordinary failure.
            _ if result.contains("aborted") => ledger.explain(Some("abort")),
            _ if result.contains("***Exception") => ledger.excuse(Trouble::Crashed),
            _ => {}
        }
    }
}
