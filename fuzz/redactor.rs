//! No text around a secret lets it through.
#![no_main]

use git_regression_proof::model::redact::Redactor;

const VALUE: &str = "\u{1f511}secret value\u{1f511}";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let redactor =
        Redactor::new([("A_PASSWORD".to_owned(), VALUE.to_owned()), ("HOME".to_owned(), "/h".to_owned())]);
    let body = "aB3d".repeat(9);
    let Some((before, after)) = text.split_once('§').filter(|_| !text.contains("aB3d")) else { return };
    for secret in [format!("ghp_{body}"), VALUE.to_owned()] {
        let clean = redactor.for_output_of(after, "/w").redact(&format!("{before}{secret}{after}"));
        assert!(!clean.contains(&body) && !clean.contains(VALUE), "{clean}");
    }
});
