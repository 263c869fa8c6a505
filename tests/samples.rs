//! Replays recorded output of real runners, and holds every reader to the same contract.
#![expect(clippy::unwrap_used, reason = "a test may panic")]

use std::collections::BTreeSet;
use std::path::Path;

use git_regression_proof::capture::Capture;
use git_regression_proof::judge::verdict::Status;
use git_regression_proof::judge::{Side, outcome};
use git_regression_proof::model::job::{Observation, Role};
use git_regression_proof::model::redact::Redactor;
use git_regression_proof::model::results::Results;
use git_regression_proof::model::run::{Ending, Outcome, Run};
use git_regression_proof::model::spec::StoredSpec;
use git_regression_proof::runner::RUNNERS;

/// Output that is, to the letter, that of a pass.
const LIKE_A_PASS: [&str; 4] =
    ["test-unit/no-match.txt", "cargo-nextest/exit-zero.txt", "go-test/skipped.txt", "mocha/exit-zero.txt"];

struct Sample {
    file: String,
    output: Vec<u8>,
    exit_code: i32,
    truth: String,
    counts: [Option<u32>; 2],
    failed: BTreeSet<String>,
}

fn samples() -> Vec<Sample> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    let sample = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        Sample {
            file: fields[0].to_owned(),
            output: std::fs::read(folder.join(fields[0])).unwrap(),
            exit_code: fields[3].parse().unwrap(),
            truth: fields[4].to_owned(),
            counts: [fields[5].parse().ok(), fields[6].parse().ok()],
            failed: serde_json::from_str(fields[8]).unwrap(),
        }
    };
    std::fs::read_to_string(folder.join("index.tsv")).unwrap().lines().skip(1).map(sample).collect()
}

fn sample(file: &str) -> Sample {
    samples().into_iter().find(|sample| sample.file == file).unwrap()
}

fn read(output: &[u8], exit_code: i32) -> Run {
    let (redactor, ending) = (Redactor::default(), Ending::Exited(exit_code));
    let mut capture = Capture::new(&[], &redactor, None);
    capture.feed(output);
    capture.finish(ending, None).into_run(ending, 0)
}

impl Sample {
    fn run(&self) -> Run {
        read(&self.output, self.exit_code)
    }
}

#[test]
fn every_sample_has_its_true_outcome() {
    let mut misread = Vec::new();
    for sample in samples().iter().filter(|sample| !LIKE_A_PASS.contains(&&*sample.file)) {
        let found = outcome(&sample.run());
        let is_right = match &*sample.truth {
            "tests-passed" => found == Outcome::Passed,
            "tests-failed" => found == Outcome::Failed,
            // Runners print the same for a filtered test as for a skipped one, and for an early exit as for an empty file.
            "no-tests" => matches!(found, Outcome::NoTests | Outcome::AllSkipped | Outcome::DidNotLoad),
            "all-skipped" => found == Outcome::AllSkipped,
            "did-not-load" => matches!(found, Outcome::DidNotLoad | Outcome::NotStarted),
            _ => matches!(found, Outcome::Crashed | Outcome::TimedOut | Outcome::NoTests),
        };
        misread.extend((!is_right).then(|| format!("{}: {found:?}", sample.file)));
    }
    assert_eq!(misread, [""; 0]);
}

#[test]
fn failing_tests_are_named_and_counted_exactly() {
    let mut misread = Vec::new();
    for sample in samples()
        .iter()
        .filter(|sample| sample.truth.starts_with("tests-") && !sample.file.contains("pipe-hidden"))
    {
        let results = sample.run().results;
        let names: BTreeSet<_> = results.failures.iter().map(|test| test.name().to_owned()).collect();
        let expected: BTreeSet<_> = sample.failed.iter().map(|name| name.replace(" (line 1)", "")).collect();
        let counts = [Some(results.total().passed), Some(results.total().failed)];
        if names != expected
            || counts != sample.counts && !results.uncounted_passes && !sample.file.starts_with("go-test/")
        {
            misread.push(format!("{}: {names:?} {counts:?}", sample.file));
        }
    }
    assert_eq!(misread, [""; 0]);
}

#[test]
fn a_test_keeps_its_identity_from_red_to_green() {
    for (red, green) in [
        ("pytest-v/assertion.txt", "pytest-v/pass.txt"),
        ("cargo-test/assertion.txt", "cargo-test/pass.txt"),
        ("cargo-test/multi-binary-fail.txt", "cargo-test/multi-binary-pass.txt"),
        ("cargo-test-q/assertion.txt", "cargo-test-q/pass.txt"),
        ("go-test-v/assertion.txt", "go-test-v/pass.txt"),
        ("jest/names-fail.txt", "npm-jest/names-pass.txt"),
        ("jest/colour.txt", "jest/pass.txt"),
        ("vitest/names-fail-verbose.txt", "vitest/names-pass.txt"),
        ("npm-mocha/names-fail.txt", "mocha/names-pass.txt"),
        ("node-test/names-fail.txt", "node-test/names-pass-spec.txt"),
        ("unittest/names-fail.txt", "unittest/names-pass-v.txt"),
        ("ctest/names-fail.txt", "ctest/names-pass.txt"),
        ("phpunit/names-fail.txt", "phpunit/names-pass.txt"),
        ("rspec/assertion.txt", "rspec/pass.txt"),
        ("tape/assertion.txt", "tape/pass.txt"),
    ] {
        assert_eq!(
            now_passing(&sample(red).run().results, sample(green).run()),
            sample(red).failed.len(),
            "{red}"
        );
    }
}

#[test]
fn a_test_that_is_left_out_on_green_did_not_pass() {
    for (red, green) in [
        ("jest/assertion.txt", "jest/only.txt"),
        ("npm-vitest/assertion.txt", "vitest/only.txt"),
        ("npm-mocha/assertion.txt", "mocha/only.txt"),
        ("node-test/assertion.txt", "node-test/only.txt"),
        ("npm-mocha/assertion.txt", "mocha/exit-zero.txt"),
        ("go-test/pipe-hidden.txt", "go-test/skipped.txt"),
        ("go-test-v/assertion.txt", "go-test/pass-cached.txt"),
    ] {
        assert_eq!(now_passing(&sample(red).run().results, sample(green).run()), 0, "{green}");
    }
}

#[test]
fn the_excerpt_is_the_assertion_and_the_way_of_failing_is_known() {
    for (file, how, quoted) in [
        ("pytest/assertion.txt", "assertion", "assert 3 == 1"),
        ("pytest/exception.txt", "ValueError", "ValueError: boom"),
        ("unittest/exception.txt", "ValueError", "ValueError: boom"),
        ("cargo-test/assertion.txt", "assertion", "left: 3"),
        ("cargo-test-q/exception.txt", "panic", "boom"),
        ("cargo-nextest/assertion.txt", "assertion", "left: 3"),
        ("go-test-v/assertion.txt", "assertion", "got 3, want 1"),
        ("go-test/exception.txt", "panic", "panic: boom"),
        ("go-json/assertion.txt", "assertion", "got 3"),
        ("jest/assertion.txt", "assertion", "Received: 3"),
        ("jest/missing-function.txt", "TypeError", "is not a function"),
        ("vitest/colour.txt", "assertion", "expected 3 to be 1"),
        ("mocha/exception.txt", "TypeError", "TypeError: boom"),
        ("node-test/assertion.txt", "assertion", "3 !== 1"),
        ("node-test/colour.txt", "assertion", "3 !== 1"),
        ("rspec/assertion.txt", "assertion", "got: 3"),
        ("rspec/exception.txt", "RuntimeError", "boom"),
        ("minitest/exception.txt", "RuntimeError", "boom"),
        ("phpunit/exception.txt", "RuntimeException", "boom"),
        ("tape/assertion.txt", "assertion", "expected: 1"),
    ] {
        let run = sample(file).run();
        assert_eq!(run.results.failures[0].how.as_deref(), Some(how), "{file}");
        assert!(run.excerpt.as_ref().unwrap().contains(quoted), "{file}: {:?}", run.excerpt);
    }
}

#[test]
fn every_runner_has_samples_of_every_kind() {
    let runs: Vec<_> =
        samples().into_iter().map(|sample| (sample.run().results.runner.clone(), sample)).collect();
    let family =
        |sample: &Sample| sample.file.trim_start_matches("npm-").split(['-', '/']).next().unwrap().to_owned();
    for runner in RUNNERS {
        let is_its_own = |name: &Option<String>| name.as_deref() == Some(runner.name);
        let families: BTreeSet<_> =
            runs.iter().filter(|(name, _)| is_its_own(name)).map(|(_, sample)| family(sample)).collect();
        // A run that does not load often shows no runner, so it is looked for among the same tool's samples.
        for truth in ["tests-passed", "tests-failed", "all-skipped", "no-tests", "did-not-load"] {
            assert!(
                runs.iter().any(|(_, sample)| sample.truth == truth && families.contains(&family(sample))),
                "{} lacks {truth}",
                runner.name
            );
        }
    }
}

/// How many of the failures in `red` count as passed in `green`.
fn now_passing(red: &Results, green: Run) -> usize {
    let green = Observation::of(Role::Green, StoredSpec::default(), green);
    red.failures
        .iter()
        .filter(|test| Side { runs: vec![&green] }.status(&test.id, Some(red)) == Status::Passed)
        .count()
}

#[test]
fn a_failing_run_cut_at_any_line_never_confirms_its_failures_as_passes() {
    for sample in samples().iter().filter(|sample| !sample.failed.is_empty()) {
        let whole = sample.run().results;
        for cut in memchr::memchr_iter(b'\n', &sample.output) {
            let part = read(&sample.output[..cut], 0);
            let is_confirmed = outcome(&part) == Outcome::Passed && now_passing(&whole, part) > 0;
            assert!(!is_confirmed, "{} cut at byte {cut}", sample.file);
        }
    }
}

#[test]
fn a_failure_in_an_earlier_summary_is_not_lost() {
    let all = samples();
    let in_folder =
        |sample: &&Sample, other: &Sample| sample.file.split('/').next() == other.file.split('/').next();
    for failing in all.iter().filter(|sample| {
        !sample.failed.is_empty()
            && !sample.file.contains("pipe-hidden")
            && !sample.file.contains("double-quiet")
    }) {
        for passing in
            all.iter().filter(|sample| sample.file.ends_with("pass.txt") && in_folder(sample, failing))
        {
            let both = read(&[&failing.output[..], &passing.output].concat(), 0);
            assert_eq!(outcome(&both), Outcome::Failed, "{} then {}", failing.file, passing.file);
        }
    }
}

#[test]
fn another_runners_output_inside_a_test_is_only_output() {
    let outer = String::from_utf8(sample("pytest/pass.txt").output).unwrap();
    let (opening, rest) = outer.split_once('\n').unwrap();
    for inner in
        ["cargo-test/assertion.txt", "jest/assertion.txt", "tape/assertion.txt", "pytest/assertion.txt"]
    {
        let output = [opening.as_bytes(), b"\n", &sample(inner).output, rest.as_bytes()].concat();
        assert_eq!(outcome(&read(&output, 0)), Outcome::Passed, "{inner}");
    }
}

#[test]
fn a_vitest_file_that_never_ran_is_no_failing_test() {
    for (middle, files, expected) in [
        ("Error: [vitest-pool]: Failed to start threads worker", "1 passed (1)", Outcome::DidNotLoad),
        ("Error: no browser", "1 passed (2)", Outcome::Crashed),
    ] {
        let output = format!(" RUN  v4.1.10 /p\n{middle}\n Test Files  {files}\n      Tests  1 passed (1)\n");
        assert_eq!(outcome(&read(output.as_bytes(), 1)), expected);
    }
}

#[test]
fn a_missing_java_class_did_not_load() {
    let output =
        b"Exception in thread \"main\" java.lang.ClassNotFoundException: New\n\tat A.main(A.java:3)\n";
    assert_eq!(outcome(&read(output, 1)), Outcome::DidNotLoad);
}

#[test]
fn whatever_lines_surround_it_a_failing_run_is_no_pass_even_at_exit_0() {
    let all = samples();
    let lines: Vec<_> =
        all.iter().flat_map(|sample| sample.output.split_inclusive(|&byte| byte == b'\n')).collect();
    let mut random = fastrand::Rng::with_seed(7);
    let failing = sample("pytest/assertion.txt").output;
    for _ in 0..300 {
        let noise = (0..20)
            .flat_map(|_| lines[random.usize(..lines.len())..].iter().take(random.usize(1..8)).copied());
        let noise = noise.collect::<Vec<_>>().concat();
        read(&noise, 0);
        // Only pytest's own summary could take the place of the one that came before.
        let noise: Vec<_> = noise
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| !line.ends_with(b"s\n") && !line.contains(&b'='))
            .collect();
        assert_ne!(outcome(&read(&[&failing[..], &noise.concat()].concat(), 0)), Outcome::Passed);
    }
}

#[test]
fn a_task_runners_labels_change_no_result() {
    for sample in samples()
        .iter()
        .filter(|sample| sample.run().results.runner.is_some() && !sample.file.contains("colour"))
    {
        let lines = sample.output.split_inclusive(|&byte| byte == b'\n');
        let labelled: Vec<u8> =
            lines.flat_map(|line| [b"calc:test: ", line, b"\nother:lint: ok\n"].concat()).collect();
        let (plain, found) = (sample.run().results, read(&labelled, sample.exit_code).results);
        assert_eq!(
            (&found.summaries, &found.failures),
            (&plain.summaries, &plain.failures),
            "{}",
            sample.file
        );
    }
}

#[test]
fn past_the_limit_of_names_the_counts_decide() {
    let output = |result: &str, summary: &str| {
        let passes: String =
            (0..110_000).flat_map(|n| ["test t", &n.to_string(), " ... ok\n"].map(str::to_owned)).collect();
        format!("running 110001 tests\n{passes}test last ... {result}\ntest result: {summary}\n")
    };
    let red = read(output("FAILED", "FAILED. 110000 passed; 1 failed; 0 ignored").as_bytes(), 101).results;
    let green = read(output("ok", "ok. 110001 passed; 0 failed; 0 ignored").as_bytes(), 0);
    let skipping = read(output("ignored", "ok. 110000 passed; 0 failed; 1 ignored").as_bytes(), 0);
    assert_eq!((green.results.others.len(), now_passing(&red, green)), (100_000, 1));
    assert_eq!(now_passing(&red, skipping), 0);
}

#[test]
fn an_unhandled_rejection_is_no_test() {
    let point = |number: u8, title: &str, error: &str| {
        format!("not ok {number} - {title}\n  ---\n    name: {error}\n  ...\n")
    };
    let points = point(1, "sums", "AssertionError")
        + &point(2, "RangeError: too large", "RangeError")
        + &point(3, "Error [ERR_MODULE_NOT_FOUND]: Cannot find module './sums'", "Error");
    let results = read(format!("TAP version 13\n{points}\n1..3\n").as_bytes(), 1).results;
    assert_eq!(results.failures.iter().map(|test| &*test.id).collect::<Vec<_>>(), ["sums"]);
}
