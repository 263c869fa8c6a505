//! Ruby's minitest.

use super::ledger::Ledger;
use super::words::{ASSERTION, how_it_failed, number_before, numbered, starts_with_digit};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status};
use crate::model::text::regex;

pub const RUNNER: Runner = Runner {
    name: "minitest",
    first_bytes: b"#0123456789",
    reader: new_reader::<Minitest>,
    asks: &[("TESTOPTS", "-v")],
};

#[derive(Default, PartialEq)]
enum Minitest {
    #[default]
    Outside,
    FailureName,
    ErrorName,
    Message,
}

impl Reader for Minitest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line == "# Running:" {
            ledger.announce();
        } else if starts_with_digit(line) && line.ends_with(" skips") && is_summary(line) {
            let (failed, skipped) =
                (number_before(line, &["failures", "errors"]), number_before(line, &["skips"]));
            let passed = number_before(line, &["runs"]).saturating_sub(failed).saturating_sub(skipped);
            ledger.close(Counts { passed, failed, skipped });
        } else if ledger.is_open() {
            *self = self.within_run(line, ledger);
        }
        ledger.is_open()
    }
}

fn is_summary(line: &str) -> bool {
    regex!(r"^[0-9]+ runs, [0-9]+ assertions, ").is_match(line)
}

impl Minitest {
    fn within_run(&self, line: &str, ledger: &mut Ledger) -> Self {
        match (numbered(line.trim_start()).unwrap_or(line), self) {
            ("Failure:", _) => Self::FailureName,
            ("Error:", _) => Self::ErrorName,
            ("", _) => Self::Outside,
            (_, Self::FailureName | Self::ErrorName) => {
                ledger.mention_failure(&regex!(r"(?: \[[^\[\]]*:[0-9]+\])?:$").replace(line, ""));
                ledger.explain((*self == Self::FailureName).then_some(ASSERTION));
                ledger.quote(line);
                Self::Message
            }
            (_, Self::Message) => {
                ledger.explain(how_it_failed(line));
                ledger.quote(line);
                Self::Message
            }
            (_, Self::Outside) => {
                for (mark, status) in [(" s = .", Status::Passed), (" s = S", Status::Skipped)] {
                    if let Some((name, _)) = line.strip_suffix(mark).and_then(|rest| rest.rsplit_once(" = "))
                    {
                        ledger.record(name, status);
                    }
                }
                Self::Outside
            }
        }
    }
}
