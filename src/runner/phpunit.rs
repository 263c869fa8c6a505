//! PHP's phpunit.

use super::ledger::Ledger;
use super::words::{ASSERTION, how_it_failed, number_after, number_before, numbered};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Trouble};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "phpunit", first_bytes: b"PTO", reader: new_reader::<Phpunit>, asks: &[] };

#[derive(Default, PartialEq)]
enum Phpunit {
    /// Also the lists of risky and skipped tests.
    #[default]
    Other,
    Failures,
    Errors,
}

impl Reader for Phpunit {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line.starts_with("PHPUnit ") && line.contains(" by Sebastian Bergmann") {
            ledger.announce();
        } else if line.starts_with("Tests: ") && line.contains(", Assertions: ") {
            let failed = number_after(line, &["Failures", "Errors"]);
            let skipped = number_after(line, &["Skipped", "Incomplete"]);
            let passed = number_after(line, &["Tests"]).saturating_sub(failed).saturating_sub(skipped);
            self.close(Counts { passed, failed, skipped }, ledger);
        } else if line.starts_with("OK (") && line.contains(" assertion") {
            self.close(
                Counts { passed: number_before(line, &["test", "tests"]), ..Counts::default() },
                ledger,
            );
        } else if line.starts_with("There w") {
            *self = match line.trim_end_matches(['s', ':']).rsplit(' ').next() {
                _ if line.contains("PHPUnit") => Self::Other,
                Some("failure") => Self::Failures,
                Some("error") => Self::Errors,
                _ => Self::Other,
            };
        } else if *self != Self::Other {
            self.detail(line, ledger);
        } else if ledger.is_open() && line == "No tests executed!" {
            self.close(Counts::default(), ledger);
        } else if ledger.is_open() && line.starts_with(['U', 'C', 'T', 'M']) && is_refusal(line) {
            ledger.report(Trouble::DidNotLoad);
        }
        ledger.is_open() || *self != Self::Other
    }
}

fn is_refusal(line: &str) -> bool {
    regex!(r"^(?:Unknown option|Cannot open |Test (?:file|directory) .* not found|Message: )").is_match(line)
}

impl Phpunit {
    fn close(&mut self, summary: Counts, ledger: &mut Ledger) {
        *self = Self::Other;
        ledger.close(summary);
    }

    fn detail(&self, line: &str, ledger: &mut Ledger) {
        match numbered(line) {
            Some(name) => {
                // The data set's values follow its name, and may differ between runs.
                ledger.mention_failure(
                    &regex!(r#"( with data set (?:#[0-9]+|".*?")) \(.*$"#).replace(name, "$1"),
                );
                ledger.explain((*self == Self::Failures).then_some(ASSERTION));
            }
            None => ledger.explain(how_it_failed(line)),
        }
        ledger.quote(line);
    }
}
