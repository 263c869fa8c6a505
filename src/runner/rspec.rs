//! Ruby's rspec.

use super::ledger::Ledger;
use super::words::{ASSERTION, how_it_failed, indented, number_before, numbered};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "rspec", first_bytes: b"F", reader: new_reader::<Rspec>, asks: &[] };

#[derive(Default, PartialEq)]
enum Rspec {
    #[default]
    Outside,
    Failures,
    Summary,
}

impl Reader for Rspec {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line == "Failures:" {
            ledger.open();
            *self = Self::Failures;
        } else if line.starts_with("Finished in ") && line.contains("(files took ") {
            *self = Self::Summary;
        } else if *self == Self::Summary {
            *self = Self::Outside;
            summary(line, ledger);
        } else if *self == Self::Failures {
            failure(line, ledger);
        }
        *self != Self::Outside
    }
}

fn summary(line: &str, ledger: &mut Ledger) {
    if !regex!(r"^[0-9]+ examples?, [0-9]+ failures?").is_match(line) {
        return;
    }
    if line.contains("outside of examples") {
        ledger.report(Trouble::DidNotLoad);
    }
    let (failed, skipped) =
        (number_before(line, &["failure", "failures"]), number_before(line, &["pending"]));
    let passed = number_before(line, &["example", "examples"]).saturating_sub(failed).saturating_sub(skipped);
    ledger.open();
    ledger.close(Counts { passed, failed, skipped });
}

fn failure(line: &str, ledger: &mut Ledger) {
    let (indent, text) = indented(line);
    if let Some(name) = numbered(text).filter(|_| indent == 2) {
        ledger.mention_failure(name);
    } else if text.starts_with("# ") {
        // The backtrace has begun, and no exception was named.
        return ledger.explain(Some(ASSERTION));
    } else if indent <= 6 && text.ends_with(':') && text != "Failure/Error:" {
        ledger.explain(how_it_failed(text));
    }
    ledger.quote(line);
}
