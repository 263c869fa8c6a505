//! Whole answers as users read them. `INSTA_UPDATE=always cargo test` rewrites them.

use crate::harness::{BASE, FIX, Repo};

/// A test that speaks TAP, so that it needs no runner.
fn test(checks: &[(&str, &str)]) -> String {
    let check = |(name, condition): &(&str, &str)| {
        [format!("if {condition}; then echo 'ok - {name}'; else echo 'not ok - {name}'; code=1; fi\n")]
    };
    format!(
        ". ./lib.sh\necho 1..{}\n{}exit ${{code:-0}}\n",
        checks.len(),
        checks.iter().flat_map(check).collect::<String>()
    )
}

fn transcript(change: &[(&str, &str)], lines: &[&str]) -> String {
    let mut repo = Repo::empty();
    repo.set("GIT_AUTHOR_DATE", "2020-01-01T00:00Z")
        .set("GIT_COMMITTER_DATE", "2020-01-01T00:00Z")
        .sh("git init -q -b main");
    repo.commit(BASE).sh("git switch -q -c fix");
    repo.commit(change);
    let step = |line: &&str| {
        let ran = repo.try_sh(&format!("git regression-proof {line}"));
        [format!("$ git regression-proof {line}\n{}{}[exit {}]\n\n", ran.err, ran.out, ran.code.unwrap())]
    };
    lines.iter().flat_map(step).collect()
}

const SUMS: (&str, &str) = ("adds two and three", "[ $(add 2 3) = 5 ]");

#[test]
fn a_proof() {
    insta::assert_snapshot!(transcript(
        &[FIX[0], ("tests/add.sh", &test(&[SUMS]))],
        &["prove --dry-run", "prove --quiet", "body --issue 7"]
    ));
}

#[test]
fn a_test_that_does_not_show_the_bug() {
    let test = test(&[("adds zero", "[ $(add 2 0) = 2 ]")]);
    insta::assert_snapshot!(transcript(
        &[FIX[0], ("tests/add.sh", &test)],
        &["prove --quiet", "action-summary", "prove --gate"]
    ));
}

#[test]
fn answers_that_cannot_tell() {
    let lines = [
        "prove -q --cwd nowhere",
        "prove -q 'echo cannot connect to the database; false'",
        "prove -q 'grep -q + lib.sh || kill -SEGV $$'",
        "prove -q --test lib.sh",
        "prove -q true",
        "prove -q '. ./lib.sh; grep -q + lib.sh || { echo >> \"$OUTSIDE/n\"; [ $(wc -l < \"$OUTSIDE/n\") = 2 ]; }'",
    ];
    insta::assert_snapshot!(transcript(&[FIX[0], ("tests/add.sh", &test(&[SUMS]))], &lines));
}

#[test]
fn writing_the_test_first() {
    let lines = ["status", "red -q 'sh tests/add.sh'", "green -q"];
    insta::assert_snapshot!(transcript(&[("tests/add.sh", &test(&[SUMS]))], &lines));
}
