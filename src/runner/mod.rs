//! Reads test runners' output. A new runner is one file, one line in [`RUNNERS`] and its samples.

mod automake;
pub mod cause;
pub mod channel;
mod ctest;
pub mod denials;
mod diagnostics;
pub mod failure;
mod go;
mod go_json;
mod jest;
pub mod junit;
mod ledger;
mod libtest;
mod minitest;
pub mod missing;
mod mocha;
mod nextest;
mod node_spec;
mod phpunit;
mod prefix;
mod pytest;
pub mod reach;
mod rspec;
pub mod signature;
pub mod symptoms;
mod tally;
mod tap;
mod test_unit;
mod unittest;
mod uvu;
mod vitest;
mod words;

use self::ledger::Ledger;
pub use self::tally::Reading;
use crate::model::redact::Redactor;
use crate::model::results::{Counts, EXIT_CODE, Failure, Key, Results, Status, Test};
use crate::model::run::{Outcome, Run};
use crate::model::text::head;

/// No runner's result line is longer; the rest of a line is not read.
const LINE_LIMIT: usize = 16 << 10;

const TASK_LIMIT: usize = 100;

pub const RUNNERS: &[Runner] = &[
    pytest::RUNNER,
    unittest::RUNNER,
    libtest::RUNNER,
    nextest::RUNNER,
    go::RUNNER,
    go_json::RUNNER,
    jest::RUNNER,
    vitest::RUNNER,
    mocha::RUNNER,
    node_spec::RUNNER,
    tap::RUNNER,
    ctest::RUNNER,
    rspec::RUNNER,
    minitest::RUNNER,
    test_unit::RUNNER,
    uvu::RUNNER,
    phpunit::RUNNER,
    automake::RUNNER,
];

pub struct Runner {
    pub name: &'static str,
    /// The bytes that can start a line of interest. Most output then reaches no reader at all.
    first_bytes: &'static [u8],
    reader: fn() -> Box<dyn Reader>,
    /// Variables and the flags that make the runner name its tests. The user's flags come after.
    pub asks: &'static [(&'static str, &'static str)],
}

trait Reader {
    /// Takes one line without colour. Returns whether it wants the next line, however that starts.
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool;

    /// The output has ended.
    fn finish(&mut self, _ledger: &mut Ledger) {}
}

/// The results of a step that names no test, with the step itself as its one test.
pub fn as_one_test(line: &str, run: &Run, outcome: Outcome, redactor: &Redactor) -> Results {
    let results = Results { own: Some(Vec::new()), names_passes: true, ..(*run.results).clone() };
    let status = match outcome {
        Outcome::Passed => Status::Passed,
        Outcome::Failed => Status::Failed,
        Outcome::DidNotLoad => return Results { unloaded: vec![redactor.redact(line)], ..results },
        _ => return results,
    };
    let (id, counts) =
        (redactor.redact(line), Counts { skipped: results.skips_mentioned, ..Counts::one(status) });
    let mut results = Results { runner: Some(EXIT_CODE.to_owned()), summaries: vec![counts], ..results };
    if status == Status::Passed {
        results.others.push((Key::of(&id), counts));
    } else {
        let failure = Failure {
            missing: run.missing.names.clone(),
            signature: run.signature.clone(),
            ..Failure::default()
        };
        results.failures.push(Test {
            id,
            counts,
            how: Some(redactor.redact(EXIT_CODE)),
            failure: Some(failure.into()),
        });
    }
    results
}

fn new_reader<R: Reader + Default + 'static>() -> Box<dyn Reader> {
    Box::<R>::default()
}

/// Reads the output as it is, and the lines of each task in it apart.
#[derive(Default)]
pub struct Readers {
    plain: AllRunners,
    tasks: Vec<(String, AllRunners)>,
}

impl Readers {
    #[inline]
    pub fn line(&mut self, line: &str) {
        self.plain.line(line);
        let Some((label, rest)) = prefix::split(line) else { return };
        match self.tasks.iter().position(|(known, _)| known == label) {
            Some(at) => self.tasks[at].1.line(rest),
            None if self.tasks.len() < TASK_LIMIT => {
                self.tasks.push((label.to_owned(), AllRunners::default()));
                self.tasks.last_mut().into_iter().for_each(|(_, task)| task.line(rest));
            }
            None => {}
        }
    }

    pub fn finish(self, redactor: &Redactor) -> Reading {
        let plain = self.plain.finish(redactor);
        let tasks = self
            .tasks
            .into_iter()
            .filter(|_| plain.results.runner.is_none())
            .map(|(_, task)| task.finish(redactor));
        let joined = tasks.filter(|task| task.results.runner.is_some()).reduce(|mut all, task| {
            all.results.absorb(task.results);
            Reading { excerpt: all.excerpt.or(task.excerpt), ..all }
        });
        joined.unwrap_or(plain)
    }
}

/// Every reader at once, since only the output tells which runner it is.
struct AllRunners {
    all: Vec<(Box<dyn Reader>, Ledger)>,
    /// Sets of readers, one bit each.
    by_first_byte: [u64; 256],
    listening: u64,
    line_number: u64,
}

impl Default for AllRunners {
    fn default() -> Self {
        let mut by_first_byte = [0; 256];
        for (index, runner) in RUNNERS.iter().enumerate() {
            for &byte in runner.first_bytes {
                by_first_byte[usize::from(byte)] |= 1 << index;
            }
        }
        let all = RUNNERS.iter().map(|runner| ((runner.reader)(), Ledger::new(runner.name))).collect();
        Self { all, by_first_byte, listening: 0, line_number: 0 }
    }
}

impl AllRunners {
    #[inline]
    fn line(&mut self, line: &str) {
        self.line_number += 1;
        let first = line.bytes().next().unwrap_or(b'\n');
        let mut due = self.listening | self.by_first_byte[usize::from(first)];
        self.listening = 0;
        while due != 0 {
            let index = due.trailing_zeros() as usize;
            due &= due - 1;
            let (reader, ledger) = &mut self.all[index];
            ledger.line_number = self.line_number;
            let line = if line.len() > LINE_LIMIT { head(line, LINE_LIMIT) } else { line };
            self.listening |= u64::from(reader.line(line, ledger)) << index;
        }
    }

    fn finish(self, redactor: &Redactor) -> Reading {
        let ledgers = self.all.into_iter().map(|(mut reader, mut ledger)| {
            reader.finish(&mut ledger);
            ledger
        });
        tally::tally(ledgers.collect(), redactor)
    }
}
