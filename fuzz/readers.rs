//! Any output can be read, and a non-zero exit is never a pass.
#![no_main]

use git_regression_proof::capture::Capture;
use git_regression_proof::judge::{outcome, transitions};
use git_regression_proof::model::redact::Redactor;
use git_regression_proof::model::run::{Ending, Outcome};
use git_regression_proof::runner::junit::Junit;

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let (redactor, ending) = (Redactor::default(), Ending::Exited(1));
    let mut capture = Capture::new(&[], &redactor, None);
    capture.feed(output);
    let run = capture.finish(ending, None).into_run(ending, 0);
    assert_ne!(outcome(&run), Outcome::Passed);
    assert!(transitions::between(&run.results, &run.results).passed.is_empty());

    let mut junit = Junit::default();
    junit.read("fuzz.xml", output);
    junit.finish(&redactor);
});
