//! `prove --gate` in a pull request, and `audit --gate`.

use serde_json::{Value, json};

use crate::harness::{BASE, FIX, Files, Ran, Repo, TEST, VACUOUS};

const POLICY: &str = ".regression-proof-policy.json";

fn with_policy(gate: &Value) -> Repo {
    Repo::new(&[BASE, &[(POLICY, &json!({"version": 1, "gate": gate}).to_string())]].concat())
}

fn on_github(mut repo: Repo) -> Repo {
    repo.set("GITHUB_EVENT_PATH", repo.outside.join("event")).set("GITHUB_ACTIONS", "true");
    repo
}

#[track_caller]
fn gate(repo: &Repo, expected: &str) -> Ran {
    let ran = repo.prove(&["--gate", "--repeat", "1"]).exits(i32::from(expected == "failed"));
    assert_eq!(ran.value()["gate"], expected, "{}", ran.out);
    ran
}

#[track_caller]
fn gate_of(repo: &Repo, request: &Value, expected: &str) -> Ran {
    gate(repo.write(&[("../event", &json!({"pull_request": request}).to_string())]), expected)
}

fn commit(repo: &Repo, files: Files, message: &str) {
    repo.write(files).write(&[("../message", message)]).sh("git add -A && git commit -q -F ../message");
}

#[test]
fn a_hold_up_names_the_claim_and_each_way_out() {
    let repo = on_github(with_policy(&json!({"waiverLabel": "no test"})));
    repo.commit(FIX);
    gate_of(&repo, &json!({"title": "Sums", "labels": [{"name": "kind/bug"}]}), "failed");
    repo.rp(&["action-summary"])
        .says("counts as a fix because it has the label `kind/bug`. To clear it")
        .says("\n- Add a test that fails without the fix")
        .says("have the label `kind/bug` removed")
        .says("`Regression-Proof: skip REASON` in the description")
        .says("add the label `no test`")
        .says("::error title=The gate failed::");
    gate_of(&repo, &json!({"title": "Sums", "body": "Fixes #7"}), "failed");
    repo.rp(&["action-summary"]).says("its description says `Fixes #7`");
    for way_out in [
        json!({"title": "refactor: sums", "body": "Fixes #7"}),
        json!({"title": "Sums", "body": "<!-- Fixes #7 -->"}),
    ] {
        gate_of(&repo, &way_out, "not-applicable");
    }
    gate_of(&repo, &json!({"title": "Fix", "labels": [{"name": "No Test"}]}), "waived")
        .says("by the label No Test");
    gate_of(&repo, &json!({"title": "Fix", "body": "a\r\nRegression-Proof: skip needs a GPU\r\n"}), "waived");
    gate_of(
        &repo,
        &json!({"title": "Fix", "body": "```\nRegression-Proof: skip needs a GPU\n```"}),
        "failed",
    );
}

#[test]
fn a_title_stays_text_in_the_summary_and_the_annotation() {
    let mut repo = on_github(Repo::new(BASE));
    repo.set("GITHUB_STEP_SUMMARY", repo.outside.join("summary")).commit(FIX);
    gate_of(&repo, &json!({"title": "Fix <img src=x> `a` 100%0A\n::error::forged ##[error]b"}), "failed");
    let log = repo.rp(&["action-summary"]).exits(0).out;
    assert!(log.lines().filter(|line| line.trim_start().starts_with("::")).count() == 1, "{log}");
    assert!(log.contains("100%250A") && !log.contains("##["), "{log}");
    let html = comrak::markdown_to_html(&repo.read("../summary"), &comrak::Options::default());
    assert!(html.contains(">Fix &lt;img src=x&gt; `a` 100%0A"), "{html}");
}

#[test]
fn what_the_tool_cannot_tell_is_unchecked_and_says_so() {
    let repo = on_github(Repo::new(BASE));
    repo.commit(&[
        FIX[0],
        ("tests/add.unknown", "add 2 3 = 5\n"),
        ("tests/add_test.exs", "test \"sums\" do\nend\n"),
    ]);
    gate_of(&repo, &json!({"title": "Fix sums"}), "unchecked");
    let summary = repo
        .rp(&["action-summary"])
        .says("::warning title=This fix is unchecked::")
        .says("could not tell")
        .out;
    assert!(!summary.contains("The gate passed"));
    repo.sh("git rm -rq tests");
    gate(repo.write(&[("tests/notes.txt", "later")]), "failed").gives("inconclusive", "no-test");
}

#[test]
#[ignore = "needs python3"]
fn a_fix_that_does_not_load_is_held_up_and_a_missing_package_is_not() {
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert calc.A == 2\n";
    let repo = Repo::new(&[("calc.py", "A = 1\n"), (".gitignore", "__pycache__\n")]);
    commit(&repo, &[("calc.py", "A = (\n"), ("test_calc.py", test)], "fix: A");
    gate(&repo, "failed").says("load and run without the fix, and not with it").says("SyntaxError");
    repo.write(&[("calc.py", "A = 2\n"), ("test_calc.py", &format!("import not_installed\n{test}"))]);
    gate(&repo, "unchecked");
    repo.write(&[("test_calc.py", &test.replace("    def", "    @unittest.skip('needs a GPU')\n    def"))]);
    gate(&repo, "failed").says("reason for the skip: needs a GPU.");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_file_that_lacks_a_package_is_not_taken_for_one_that_does_not_run() {
    let test = "import not_installed, calc\ndef test_a():\n    assert calc.A\n";
    let others = ("tests/test_b.py", "def test_b():\n    pass\n");
    let repo = Repo::new(&[("calc.py", "A = 1\n"), ("tests/test_a.py", test), others, ("conftest.py", "")]);
    let new = format!("{test}def test_two():\n    assert calc.A == 2\n");
    commit(&repo, &[("calc.py", "A = 2\n"), ("tests/test_a.py", &new)], "fix: A");
    gate(&repo, "unchecked").gives("inconclusive", "did-not-load").says("not_installed");
    let skips = "import pytest\ndef test_a():\n    pytest.importorskip('not_installed')\n";
    gate(repo.write(&[("tests/test_a.py", skips)]), "unchecked").says("fail or skip here");
    let skips_the_product = skips.replace("not_installed", "calc").replace("')", "', exc_type=ImportError)");
    gate(repo.write(&[("tests/test_a.py", &skips_the_product), ("calc.py", "import maht\n")]), "failed");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_fails_for_what_the_machine_lacks_is_unchecked() {
    let with_a_test = |old: &str, new: &str| {
        let old = format!(
            "import calc\ndef connect():\n    raise OSError('no database')\ndef test_old():\n    {old}\n"
        );
        let repo = Repo::new(&[("calc.py", "A = 1\n"), ("test_calc.py", &old)]);
        commit(
            &repo,
            &[("calc.py", "A = 2\n"), ("test_calc.py", &format!("{old}def test_new():\n    {new}\n"))],
            "fix: A",
        );
        repo
    };
    for (old, new, expected) in [
        ("connect()", "connect()", "unchecked"),
        ("pass", "import not_installed", "unchecked"),
        ("pass", "connect()", "failed"),
        ("connect()", "calc.A / 0", "failed"),
        ("assert False", "assert False", "failed"),
    ] {
        gate(&with_a_test(old, new), expected).gives("inconclusive", "fails-on-both");
    }
    let skip = |reason: &str| format!("import pytest; pytest.skip('{reason}')");
    gate(&with_a_test(&skip("no GPU"), &skip("no GPU")), "unchecked");
    gate(&with_a_test(&skip("no GPU"), &skip("later")), "failed");
}

#[test]
#[ignore = "needs make"]
fn a_task_that_fails_on_the_base_too_is_unchecked() {
    for (check, expected) in
        [("test -d /no/such/folder", "unchecked"), ("grep -q 2,0,2 tests/sums.csv", "failed")]
    {
        let rules = format!("test:\n\t{check}\n");
        let repo = Repo::new(&[BASE, &[("Makefile", &rules), ("tests/sums.csv", "2,0,2\n")]].concat());
        commit(&repo, &[FIX[0], ("tests/sums.csv", "2,3,5\n")], "Fix sums");
        gate(&repo, expected).gives("inconclusive", "fails-on-both");
    }
}

#[test]
fn a_failure_that_green_never_names_is_unchecked_beside_evidence_and_a_skipped_one_is_held_up() {
    for (with_the_fix, expected) in
        [("echo 1..1", "unchecked"), ("echo 'ok 2 - stray # SKIP'; echo 1..2", "failed")]
    {
        let test = format!(
            ". ./lib.sh\nif [ $(add 2 3) = 5 ]; then echo 'ok 1 - sums'; {with_the_fix}\n\
             else echo 'not ok 1 - sums'; echo 'not ok 2 - stray'; echo 1..2; exit 1; fi\n"
        );
        let repo = Repo::new(BASE);
        commit(&repo, &[FIX[0], ("tests/add.sh", &test)], "Fix sums");
        gate(&repo, expected).gives("inconclusive", "test-not-run");
    }
}

#[test]
#[ignore = "needs make"]
fn a_suite_that_fails_before_it_comes_to_the_changed_data_is_unchecked() {
    for (first_step, expected) in [("false", "unchecked"), ("true", "failed")] {
        let rules = format!("test:\n\t{first_step}\n\tsh {}\n", VACUOUS[0].0);
        let repo = Repo::new(&[BASE, &[("Makefile", &rules), ("tests/sums.csv", "2,0,2\n")]].concat());
        commit(&repo, &[FIX[0], VACUOUS[0], ("tests/sums.csv", "2,3,5\n")], "Fix sums");
        gate(&repo, expected).gives("inconclusive", "test-not-run");
    }
}

#[test]
#[ignore = "needs make"]
fn a_suite_that_names_no_test_and_fails_on_the_base_too_is_unchecked() {
    for (old_sum, expected) in [("1", "unchecked"), ("2", "failed")] {
        let rules = "test:\n\t@cat tests/sums.txt\n\t@sh -e tests/sums.txt\n";
        let old = format!(". ./lib.sh\n[ $(add 2 0) = {old_sum} ]\n");
        let repo = Repo::new(&[BASE[0], ("Makefile", rules), ("tests/sums.txt", &old)]);
        commit(&repo, &[FIX[0], ("tests/sums.txt", &format!("{old}false\n"))], "Fix sums");
        gate(&repo, expected).gives("inconclusive", "fails-on-both");
    }
}

#[test]
fn what_seems_to_cure_no_bug_is_unchecked_unless_a_maintainer_says_otherwise() {
    let renamed = [("lib.sh", "add() { printf '%s\\n' $(($1 - $2)); }\n")];
    let repo = on_github(Repo::new(BASE));
    repo.commit(&renamed);
    gate_of(&repo, &json!({"title": "Fix lint errors"}), "unchecked").gives("inconclusive", "no-test");
    repo.rp(&["action-summary"]).says("has the word `lint`").says("::warning title=This fix is unchecked::");
    gate_of(&repo, &json!({"title": "Print otherwise", "body": "Closes #7"}), "unchecked")
        .says("only a closing keyword");
    gate_of(&repo, &json!({"title": "Fix sums"}), "failed");
    gate_of(&repo, &json!({"title": "Fix lint errors", "labels": [{"name": "bug"}]}), "failed");
    gate_of(repo.commit(VACUOUS), &json!({"title": "Fix a typo"}), "unchecked")
        .gives("refuted", "red-passed");
    gate_of(repo.commit(FIX), &json!({"title": "Fix a typo"}), "failed");

    let repo = Repo::new(&[BASE, &[("usage.sh", "echo 'Adds to numbers'\n")]].concat());
    commit(&repo, &[("usage.sh", "echo 'Adds two numbers'\n")], "Fix the usage line");
    gate(&repo, "unchecked").says("only messages, translations or a version number");

    for (fail_on, expected) in [("no-test", "unchecked"), ("upkeep", "failed"), ("inconclusive", "failed")] {
        let repo = with_policy(&json!({"failOn": [fail_on]}));
        commit(&repo, &[("scripts/release.sh", "git tag v1\n")], "Fix the release");
        gate(&repo, expected);
        repo.rp(&["audit", "--gate", "main..HEAD"]).says(&format!("{expected:<14}  upkeep"));
    }
}

#[test]
#[ignore = "needs pytest"]
fn upkeep_that_breaks_a_test_and_a_fix_that_only_changes_the_error_are_held_up() {
    let old = "import calc\ndef test_old():\n    assert calc.A == 'a'\n";
    let repo = Repo::new(&[("calc.py", "A = 'a'\n"), ("test_calc.py", old)]);
    let new = format!("{old}def test_new():\n    assert calc.A\n");
    commit(&repo, &[("calc.py", "A = 'b'\n"), ("test_calc.py", &new)], "Fix lint errors");
    for options in [&["--gate"][..], &["--gate", "--suite"]] {
        repo.prove(options).exits(1).gives("refuted", "green-failed");
    }

    let repo = Repo::new(&[("calc.py", "A = 'b'\n"), ("test_calc.py", old)]);
    commit(
        &repo,
        &[("calc.py", "A = 'c'\n"), ("test_calc.py", &format!("{old}    assert calc.A\n"))],
        "Fix A",
    );
    gate(&repo, "failed").gives("inconclusive", "fails-on-both");
}

#[test]
fn gitlab_and_merge_queues_are_read_from_their_variables() {
    let mut repo = Repo::new(BASE);
    repo.commit(FIX);
    gate(repo.set("CI_MERGE_REQUEST_TITLE", "Draft: Sums"), "not-applicable");
    gate(repo.set("CI_MERGE_REQUEST_DESCRIPTION", "Closing issue a/b/c#3"), "failed");
    gate(repo.set("CI_MERGE_REQUEST_LABELS", "ui,type::bug"), "failed").says("the label type::bug");
    gate(repo.set("CI_MERGE_REQUEST_EVENT_TYPE", "merge_train"), "not-applicable").says("merge queue");
    let queued = on_github(with_policy(&json!({"always": true})));
    gate(queued.commit(FIX).write(&[("../event", r#"{"merge_group": {}}"#)]), "not-applicable");
}

#[test]
fn a_change_cannot_open_the_gate_with_a_policy_of_its_own() {
    let repo = Repo::new(BASE);
    commit(&repo, &[FIX[0], (POLICY, r#"{"version": 1, "tests": ["lib.sh"]}"#)], "fix: sums");
    gate(&repo, "failed");
}

#[test]
fn bad_input_is_named_by_prove_and_doctor_alike() {
    for (gate, words) in [
        (json!({"fixPattern": "(fix"}), "line 1: fixPattern is no valid regular expression: unclosed group"),
        (json!({"failOn": ["refutd"]}), "`refutd` in failOn"),
        (json!({"waiverLabel": " "}), "a label is empty"),
    ] {
        let repo = with_policy(&gate);
        repo.rp(&["doctor"]).exits(2).says(words);
        // The base's policy still holds once the checkout's is gone.
        repo.sh(&format!("git rm -q {POLICY}"));
        repo.rp(&["doctor"]).exits(2).says(words);
        repo.rp(&["prove", "--gate"]).exits(2).says(words);
    }
    let repo = on_github(Repo::new(BASE));
    repo.rp(&["prove", "--gate"]).exits(2).says("GITHUB_EVENT_PATH");
    repo.write(&[("../event", "{\"pull_request\": {")])
        .rp(&["prove", "--gate"])
        .exits(2)
        .says("EOF while parsing");
}

#[test]
fn audit_gives_the_gates_answer_for_each_merge_and_each_branch() {
    let repo = Repo::new(BASE);
    repo.commit(TEST).commit(FIX);
    repo.sh("git switch -q main && git tag start && git merge -q --no-ff fix -m 'Merge pull request #1 from a/fix' -m 'Fix sums'");
    commit(
        &repo,
        &[("lib.sh", "add() { echo $(($2 + $1)); }\n"), ("tests/zero.sh", VACUOUS[0].1)],
        "lib: fix order (#2)",
    );
    commit(&repo, &[("more.sh", "A=1")], "Add more (#3)\n\n<!-- Fixes #1234 -->");
    commit(&repo, &[("more.sh", "A=2")], "Fix more\n\nRegression-Proof: skip");
    commit(&repo, &[("more.sh", "A=3")], "Fix more\n\nRegression-Proof: skip needs a GPU");
    let gates = |arguments: &[&str]| -> Vec<Value> {
        let lines = repo.isolated(&[&["audit", "--gate", "--repeat", "1"], arguments].concat()).exits(0).out;
        let documents = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        documents.inspect(|it| assert!(it["commit"].is_string())).map(|it| it["gate"].clone()).collect()
    };
    assert_eq!(json!(gates(&["start..main"])), json!(["passed", "failed", "not-applicable", null, "waived"]));
    repo.rp(&["audit", "--gate", "--repeat", "1", "start..main~3"])
        .says("Fix sums\n")
        .says("1  failed          red-passed");

    repo.sh("git switch -q -c pr/1");
    commit(&repo, &[("more.sh", "A=4")], "BUG: more");
    repo.sh("git switch -q -c pr/2 main");
    commit(&repo, &[("more.sh", "A=5")], "Tidy");
    assert_eq!(gates(&["--branches", "pr/*"]), ["failed", "not-applicable"]);
}

#[test]
fn a_fix_to_the_readme_or_an_example_needs_no_test_unless_it_is_declared_to_be_the_fix() {
    for path in ["README.md", "examples/sums.sh"] {
        let repo = Repo::new(&[BASE, &[("help.go", "//go:embed README.md"), (path, "Sumz")]].concat());
        commit(&repo, &[(path, "Sums")], "Fix sums");
        gate(&repo, "not-applicable");
        assert_eq!(repo.prove(&["--gate", "--fix", path]).exits(1).value()["gate"], "failed");
    }
}

#[test]
fn installing_is_no_override() {
    let repo = Repo::fixed();
    repo.prove(&["--install"]).proves();
    assert!(!repo.rp(&["action-summary"]).says("prove --install").out.contains("[!WARNING]"));
}

#[test]
fn a_document_that_nothing_reads_leaves_the_evidence_fresh() {
    let repo = Repo::new(&[BASE, &[("NOTES.md", "a"), ("notes.py", "open('NOTES.md').read()\n")]].concat());
    repo.write(TEST).write(FIX).prove(&["--repeat", "1"]).proves();
    repo.write(&[("README.md", "More"), ("CHANGELOG.md", "Sums"), ("tests/.DS_Store", "")]).status().proves();
    repo.write(&[("NOTES.md", "b")]).status().gives("stale", "content-changed");
}
