//! Ruby's test-unit. Its two ways of naming a class disagree, so a test goes by its method alone.

use super::ledger::Ledger;
use super::words::{ASSERTION, how_it_failed, number_before, starts_with_digit};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status};
use crate::model::text::regex;

pub const RUNNER: Runner =
    Runner { name: "test-unit", first_bytes: b"L0123456789", reader: new_reader::<TestUnit>, asks: &[] };

#[derive(Default)]
struct TestUnit {
    has_loaded: bool,
    /// The test that is running, under `-v`.
    current: Option<String>,
    is_in_a_failure: bool,
}

impl Reader for TestUnit {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if line == "Started" && self.has_loaded {
            ledger.announce();
        } else if starts_with_digit(line)
            && regex!(r"^[0-9]+ tests, [0-9]+ assertions, .* omissions").is_match(line)
        {
            let (failed, skipped) = (
                number_before(line, &["failures", "errors"]),
                number_before(line, &["pendings", "omissions"]),
            );
            let passed = number_before(line, &["tests"]).saturating_sub(failed).saturating_sub(skipped);
            ledger.close(Counts { passed, failed, skipped });
        } else if ledger.is_open() {
            self.within_run(line, ledger);
        }
        self.has_loaded = line.starts_with("Loaded suite ");
        self.has_loaded || ledger.is_open()
    }
}

impl TestUnit {
    fn within_run(&mut self, line: &str, ledger: &mut Ledger) {
        if let Some(found) =
            regex!(r"^(Failure|Error):\s+(test.*?)\([^()]*\)(?::\s*(.*)|\s+\[.*)?$").captures(line)
        {
            ledger.mention_failure(&found[2]);
            ledger.explain(if &found[1] == "Failure" {
                Some(ASSERTION)
            } else {
                found.get(3).and_then(|it| how_it_failed(it.as_str()))
            });
            self.is_in_a_failure = true;
        } else if line.starts_with("=====") {
            self.is_in_a_failure = false;
        } else if let Some(found) = regex!(r"^ +(test.*?):\s*\t").captures(line) {
            self.current = Some(found[1].to_owned());
        }
        if self.is_in_a_failure {
            ledger.quote(line);
        } else if let Some(mark) = regex!(r"(?:\.: \([0-9.e-]+\)|\t[OPFE])$").find(line)
            && let Some(name) = self.current.take()
            && !mark.as_str().ends_with(['F', 'E'])
        {
            ledger
                .record(&name, if mark.as_str().starts_with('.') { Status::Passed } else { Status::Skipped });
        }
    }
}
