//! Any output can be read, and one in which a test fails is never a pass, even at exit code 0.
#![no_main]

use git_regression_proof::capture::Capture;
use git_regression_proof::judge::outcome;
use git_regression_proof::model::redact::Redactor;
use git_regression_proof::model::run::{Ending, Outcome};
use git_regression_proof::model::step::Format;
use git_regression_proof::runner::channel::Collector;

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let (redactor, ending) = (Redactor::default(), Ending::Exited(0));
    let mut capture = Capture::new(&[], &redactor, None);
    capture.feed(output);
    let run = capture.finish(ending, None).into_run(ending, 0);
    assert!(run.results.failures.is_empty() || outcome(&run) != Outcome::Passed);

    for format in [Format::Junit, Format::JestJson, Format::RspecJson, Format::Events] {
        let mut collector = Collector::new(&format);
        collector.file("fuzz", "", output);
        collector.finish(true, &redactor);
    }
});
