//! cargo-nextest.

use super::ledger::Ledger;
use super::words::{ASSERTION, number_before};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, SCOPE_END, Status, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "nextest", first_bytes: b" ", reader: new_reader::<Nextest>, asks: &[] };

/// Nextest aligns its status words to this column. Tests' own output is indented past it.
const STATUS_WIDTH: usize = 12;

#[derive(Default)]
struct Nextest {
    in_panic: bool,
}

impl Reader for Nextest {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line.starts_with("    Starting ") && regex!(r"^ *Starting [0-9]+ tests? across ").is_match(line) {
            ledger.announce();
        } else if line.starts_with("     Summary [") {
            ledger.current.was_retried |= number_before(line, &["flaky"]) > 0;
            ledger.close(Counts {
                passed: number_before(line, &["passed"]),
                failed: number_before(line, &["failed", "timed", "exec"]),
                skipped: number_before(line, &["skipped"]),
            });
        } else if ledger.is_open() {
            match line.split_at_checked(STATUS_WIDTH).filter(|(_, rest)| rest.starts_with(" [")) {
                Some((word, rest)) => {
                    self.in_panic = false;
                    // As in `FAIL + LEAK`, the first word is the result.
                    let result_word = word.split(" + ").next().unwrap_or_default();
                    result(result_word.rsplit(' ').next().unwrap_or_default(), rest, ledger);
                }
                None => self.output(line.trim_start(), ledger),
            }
        }
        ledger.is_open()
    }
}

fn result(word: &str, rest: &str, ledger: &mut Ledger) {
    if word == "PASS" && !ledger.has_room_for(Status::Passed) {
        return;
    }
    let Some(found) = regex!(r"^ \[[^\]]*\] (?:\([^)]*\) )? *(\S+) +(.+)").captures(rest) else { return };
    let id = format!("{}{SCOPE_END}{}", &found[1], &found[2]);
    let trouble = match word {
        "PASS" | "LEAK" => return ledger.record(&id, Status::Passed),
        "SKIP" => return ledger.record(&id, Status::Skipped),
        "FAIL" => return ledger.mention_failure(&id),
        "TIMEOUT" | "TMT" => Trouble::TimedOut,
        "XFAIL" => Trouble::DidNotLoad,
        _ if word.starts_with("SIG") || word == "ABORT" => Trouble::Crashed,
        _ => return,
    };
    ledger.mention_failure(&id);
    ledger.excuse(trouble);
}

impl Nextest {
    fn output(&mut self, text: &str, ledger: &mut Ledger) {
        if text.starts_with("thread '") && text.contains(" panicked at ") {
            self.in_panic = true;
            ledger.quote(text);
        } else if text.is_empty() || text.starts_with("note: run with") {
            self.in_panic = false;
        } else if self.in_panic {
            ledger.quote(text);
            ledger.explain(Some(if text.starts_with(ASSERTION) { ASSERTION } else { "panic" }));
        }
    }
}
