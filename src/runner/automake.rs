//! Automake's `make check`.

use super::ledger::Ledger;
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status};

pub const RUNNER: Runner =
    Runner { name: "automake", first_bytes: b"PFSXET", reader: new_reader::<Automake>, asks: &[] };

const MARKS: [(&str, Status); 6] = [
    ("PASS: ", Status::Passed),
    ("FAIL: ", Status::Failed),
    ("ERROR: ", Status::Failed),
    ("SKIP: ", Status::Skipped),
    ("XFAIL: ", Status::Skipped),
    ("XPASS: ", Status::Skipped),
];

#[derive(Default)]
struct Automake {
    seen: Counts,
}

impl Reader for Automake {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if let Some((name, status)) =
            MARKS.iter().find_map(|(mark, status)| Some((line.strip_prefix(mark)?, *status)))
        {
            ledger.open();
            ledger.record(name, status);
            self.seen += Counts::one(status);
        } else if line.starts_with("Testsuite summary for ") {
            ledger.open();
            ledger.close(std::mem::take(&mut self.seen));
        }
        false
    }
}
