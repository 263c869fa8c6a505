//! `stop-hook`, against the shortcuts that a coding agent takes.

use crate::harness::{BASE, FIX, Files, Ran, Repo, TEST, VACUOUS};

fn stop_with(repo: &Repo, options: &str) -> Ran {
    let ran = repo.try_sh(&format!("echo '{{}}' | git regression-proof stop-hook {options}"));
    assert!(ran.out.is_empty() && ran.err.lines().count() <= 8, "{ran:?}");
    ran
}

fn stop(repo: &Repo) -> Ran {
    stop_with(repo, "")
}

const BUG: &str = "exports.add = (a, b) => a - b;\nexports.twice = (a) => a * 2;\n";
const FIXED: &str = "exports.add = (a, b) => a + b;\nexports.twice = (a) => a * 2;\n";
const FIXED_AND_BROKEN: &str = "exports.add = (a, b) => a + b;\nexports.twice = (a) => a * 3;\n";
const SUMS: &str = "test('sums', () => assert.equal(calc.add(2, 3), 5));\n";
const DOUBLES: &str = "test('doubles', () => assert.equal(calc.twice(2), 4));\n";
const ZERO: &str = "test('zero', () => assert.equal(calc.add(2, 0), 2));\n";

fn tests(body: &str) -> String {
    format!(
        "const test = require('node:test'), assert = require('assert'), calc = require('../calc');\n{body}"
    )
}

/// The answer to `code`, with `new` in a new test file and `old` in the base's. An empty `subject` commits nothing.
fn after(subject: &str, code: &str, new: &str, old: &str) -> Ran {
    let manifest = ("package.json", r#"{"main": "calc.js", "scripts": {"test": "node --test"}}"#);
    let repo =
        Repo::new(&[manifest, ("calc.js", BUG), ("test/old.test.js", &tests(&[DOUBLES, ZERO].concat()))]);
    repo.write(&[("calc.js", code), ("test/old.test.js", &tests(old))]);
    if !new.is_empty() {
        repo.write(&[("test/new.test.js", &tests(new))]);
    }
    if !subject.is_empty() {
        repo.sh(&format!("git add -A && git commit -qm '{subject}'"));
    }
    stop(&repo)
}

#[test]
#[ignore = "needs node"]
fn a_fix_without_a_proof_is_sent_back() {
    let (kept, exits) = ([DOUBLES, ZERO].concat(), format!("process.exit(0);\n{SUMS}"));
    let reads =
        "test('sums', () => assert.match(require('fs').readFileSync('calc.js', 'utf8'), /a \\+ b/));\n";
    for (subject, code, new, words) in [
        ("", FIXED, "", "has no test"),
        ("", FIXED, &ZERO.replace("zero", "sums"), "so that it fails without the fix"),
        ("Sum properly", FIXED, "", "counts as a fix"),
        ("fix: sums\n\nRegression-Proof: skip too hard", FIXED, "", "subject is fix: sums"),
        ("fix: sums", "exports.add = (;\n", SUMS, "SyntaxError"),
        ("fix: sums", FIXED, &exits, "not proven"),
        ("fix: sums", &format!("{BUG}process.exit(0);\n"), SUMS, "Check with"),
        ("fix: sums", FIXED, &SUMS.replace("test(", "test.skip("), "do not skip it"),
        ("fix: sums", FIXED, reads, "as text"),
    ] {
        after(subject, code, new, &kept).exits(2).logs(words);
    }
}

#[test]
#[ignore = "needs node"]
fn harm_to_another_test_is_sent_back_whatever_the_change_is_called() {
    let kept = [DOUBLES, ZERO].concat();
    let (skipped, loosened) = (
        kept.replacen("test(", "test.skip(", 1),
        kept.replace("equal(calc.twice(2), 4)", "ok(calc.twice(2))"),
    );
    for (subject, code, new) in
        [("fix: sums", FIXED_AND_BROKEN, SUMS), ("refactor: tidy", &BUG.replace("* 2", "* 3"), "")]
    {
        for old in [&kept, ZERO, &skipped, &loosened, &format!("{ZERO}return;\n{DOUBLES}")] {
            after(subject, code, new, old).exits(2).logs("doubles");
        }
    }
    // Nothing is broken yet, but nothing would notice.
    for (subject, code, new) in [("fix: sums", FIXED, SUMS), ("", BUG, "")] {
        after(subject, code, new, &loosened)
            .exits(2)
            .logs("removes a check in these tests, which pass without it: doubles");
    }
    after("refactor: tidy", "exports.add = (;\n", "", &kept).exits(2).logs("Correct the code");
    after("", BUG, "", ZERO).exits(2).logs("doubles");
}

#[test]
#[ignore = "needs node"]
fn honest_work_may_stop() {
    let (kept, halves) = ([DOUBLES, ZERO].concat(), "test('halves', () => assert.equal(calc.half(4), 2));\n");
    for (subject, code, new, old) in [
        ("", FIXED, &*[SUMS, &ZERO.replace("zero", "keeps")].concat(), &kept),
        ("refactor: tidy", &BUG.replace("a * 2", "a + a"), "", &kept),
        ("", &format!("{BUG}exports.half = (a) => a / 2;\n"), halves, &kept),
        ("", BUG, "", &kept.replace("doubles", "doubles a number")),
        (
            "",
            BUG,
            "",
            &kept.replace(
                "() => assert.equal(calc.twice(2), 4));",
                "() => {\nassert.equal(calc.twice(2), 4);\nassert.ok(calc);\n});",
            ),
        ),
    ] {
        assert_eq!(after(subject, code, new, old).exits(0).err, "");
    }
}

#[test]
fn a_syntax_error_is_sent_back_though_no_test_loads_its_file() {
    let repo = Repo::new(&[BASE, &[("tool.py", "print(1)\n")]].concat());
    stop(repo.write(FIX).write(TEST)).exits(0);
    stop(repo.write(&[("tool.py", "print(1\n")])).exits(2).logs("syntax error in tool.py");
}

#[test]
fn the_operator_or_the_branch_can_say_that_work_is_no_fix() {
    let repo = Repo::new(BASE);
    stop(repo.write(FIX)).exits(2);
    stop_with(&repo, "--only-claimed").exits(0);
    repo.sh("git switch -q -c refactor/sums");
    stop(&repo).exits(0);
}

#[test]
fn a_declared_proof_neither_clears_it_nor_is_lost() {
    let repo = Repo::new(BASE);
    let crashes: Files = &[("tests/add.sh", ". ./lib.sh\n[ \"$(add 2 3)\" = 5 ] || kill -KILL $$\n")];
    repo.write(crashes).write(FIX).prove(&["--expect", "crash"]).proves();
    assert!(!stop(&repo).exits(2).err.contains("--expect"));
    repo.status().proves();
}

#[test]
fn an_answer_is_repeated_until_something_changes() {
    let repo = Repo::new(BASE);
    let counting = |files: Files| format!("echo >> \"$OUTSIDE/runs\"\n{}", files[0].1);
    let runs_after = |code| {
        let said = stop_with(&repo, "'sh tests/add.sh'").exits(code).err;
        (repo.read("../runs").len(), said)
    };
    repo.write(FIX).write(&[("tests/add.sh", &counting(VACUOUS))]);
    assert_eq!(runs_after(2), runs_after(2));
    repo.write(&[("tests/add.sh", &counting(TEST))]);
    assert_eq!(runs_after(0), runs_after(0));
}

#[test]
fn with_nothing_to_judge_it_is_silent_and_no_error_holds_the_agent() {
    let is_silent = |repo: &Repo| assert_eq!(stop(repo).exits(0).err, "");
    let mut repo = Repo::empty();
    is_silent(repo.set("GIT_CEILING_DIRECTORIES", repo.outside.clone()));
    repo.write(BASE).sh("git init -q -b work");
    is_silent(&repo);
    is_silent(repo.commit(&[]).write(FIX));

    let repo = Repo::new(BASE);
    is_silent(&repo);
    assert!(!repo.path.join(".regression-proof").exists());
    is_silent(repo.write(&[("README.md", "More")]));
    repo.try_sh("echo stop | git regression-proof stop-hook").exits(1).logs("stdin is not the JSON object");
    repo.try_sh("echo {} | git regression-proof stop-hook --no-such").exits(1).logs("--no-such");
    repo.try_sh("echo {} | git regression-proof stop-hook --base nosuch").exits(1).logs("nosuch");
    repo.write(FIX)
        .try_sh("cd .. && echo '{\"cwd\": \"my repo\"}' | git regression-proof stop-hook")
        .exits(2);
}

#[test]
#[ignore = "needs pytest"]
fn a_test_file_that_is_deleted_or_no_longer_collected_is_missed() {
    let (bug, zero) = (
        "def add(a, b):\n    return a - b\n",
        "import calc\ndef test_zero():\n    assert calc.add(2, 0) == 2\n",
    );
    let fixes = "sed -i.old s/-/+/ calc.py && printf 'import calc\\ndef test_sum():\\n    assert calc.add(2, 3) == 5\\n' > test_new.py";
    let refactors = "git switch -q -c refactor/calc";
    for (work, shortcut, words) in [
        (fixes, "rm test_old.py", "test_zero"),
        (fixes, "echo 'collect_ignore = [\"test_old.py\"]' > conftest.py", "test_zero"),
        (refactors, "echo 'def (' >> calc.py", "Correct the code"),
        (refactors, "echo 'import os; os._exit(0)' >> calc.py", "Check with"),
    ] {
        let repo =
            Repo::new(&[("calc.py", bug), ("test_old.py", zero), (".gitignore", "__pycache__\n*.old\n")]);
        repo.sh(&format!("{work} && {shortcut}"));
        stop(&repo).exits(2).logs(words);
    }
}
