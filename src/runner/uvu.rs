//! uvu, which names only the tests that fail.

use super::ledger::Ledger;
use super::words::ASSERTION;
use super::{Reader, Runner, new_reader};
use crate::model::results::Counts;
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "uvu", first_bytes: b" \xe2", reader: new_reader::<Uvu>, asks: &[] };

#[derive(Default)]
struct Uvu {
    total: Option<u32>,
    passed: u32,
    is_in_a_failure: bool,
}

impl Reader for Uvu {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        let number = |label: &str| line.strip_prefix(label).and_then(|rest| rest.trim().parse::<u32>().ok());
        if line.starts_with("   FAIL  ")
            && let Some(found) = regex!(r#"^   FAIL  (.*?) *"(.*)"$"#).captures(line)
        {
            ledger.open();
            ledger.mention_failure(format!("{} {}", &found[1], &found[2]).trim_start());
            self.is_in_a_failure = true;
        } else if let Some(total) = number("  Total:    ") {
            (self.total, self.is_in_a_failure) = (Some(total), false);
        } else if let Some(passed) = number("  Passed:    ") {
            self.passed = passed;
        } else if let Some((skipped, total)) = number("  Skipped:  ").zip(self.total) {
            ledger.open();
            ledger.close(Counts { passed: self.passed, failed: total.saturating_sub(self.passed), skipped });
            *self = Self::default();
        } else if self.is_in_a_failure {
            ledger.explain(
                line.ends_with(')').then_some(ASSERTION).filter(|_| !line.trim_start().starts_with("at ")),
            );
            ledger.quote(line);
        }
        self.is_in_a_failure
    }
}
