//! The gate, evidence for each branch, short answers, and `bisect`.

use serde_json::{Value, json};

use crate::harness::{BASE, FIX, Files, RUN, Repo, TEST, VACUOUS};

const POLICY: &str = ".regression-proof-policy.json";

fn branch(repo: &Repo, name: &str, files: Files, message: &str) {
    repo.sh(&format!("git switch -q -C {name} main"));
    repo.write(files).sh(&format!("git add -A && git commit -q -m '{message}'"));
}

#[test]
fn the_gate_holds_up_only_a_claimed_fix_without_evidence() {
    let (real, vacuous) = (&[TEST, FIX].concat()[..], &[VACUOUS, FIX].concat()[..]);
    let waiver = "fix: sums\n\nRegression-Proof: skip needs <b>hardware</b>";
    for (gate, files, message, expected, code) in [
        (json!({}), real, "fix: sums", "passed", 0),
        (json!({}), vacuous, "fix: sums", "failed", 1),
        (json!({}), FIX, "Sum properly\n\nFixes #7", "failed", 1),
        (json!({}), FIX, "Tidy", "not-applicable", 0),
        (json!({}), &[("README.md", "typo"), TEST[0]], "fix: typo", "not-applicable", 0),
        (json!({}), FIX, waiver, "waived", 0),
        (json!({"waivers": false}), FIX, waiver, "failed", 1),
        (json!({"always": true}), FIX, "Tidy", "failed", 1),
        (json!({"skipPaths": ["lib.*"]}), FIX, "fix: sums", "not-applicable", 0),
        (json!({"failOn": ["exit-code-only"]}), real, "fix: sums", "failed", 1),
        (json!({"failOn": ["no-test"]}), vacuous, "fix: sums", "unchecked", 0),
    ] {
        let repo = Repo::new(&[BASE, &[(POLICY, &json!({"version": 1, "gate": gate}).to_string())]].concat());
        branch(
            &repo,
            "work",
            &[files, &[(POLICY, r#"{"version": 1, "gate": {"failOn": []}}"#)]].concat(),
            message,
        );
        assert_eq!(repo.prove(&["--gate"]).exits(code).value()["gate"], expected, "{gate} {message}");
        if expected == "waived" {
            repo.rp(&["action-summary"]).says("for this reason: `needs <b>hardware</b>`.");
        }
    }
}

#[test]
fn mistakes_about_the_gate_and_branches_are_named() {
    let repo = Repo::new(BASE);
    branch(&repo, "work", FIX, "fix: sums\n\nRegression-Proof: skip");
    repo.prove(&["--gate"]).exits(2).says("with no reason");
    repo.rp(&["audit", "--branches", "pr/*"]).exits(2).says("matches no branch");
    repo.rp(&["bisect"]).exits(1).says("bisect needs a proof");
    repo.write(&[(POLICY, r#"{"version": 1, "gate": {"failOn": ["refutd"]}}"#)])
        .rp(&["prove", "--gate"])
        .exits(2)
        .says("`refuted`");
}

#[test]
fn each_branch_keeps_its_evidence_and_says_when_it_is_about_another() {
    let repo = Repo::new(BASE);
    branch(&repo, "pr/good", &[TEST, FIX].concat(), "fix");
    repo.prove(&[]).proves();
    branch(&repo, "pr/bad", &[VACUOUS, FIX].concat(), "fix");
    repo.status().gives("missing", "no-red");
    repo.prove(&[]).gives("refuted", "red-passed");
    assert!(
        repo.rp(&["status", "--ref", "pr/good"])
            .exits(0)
            .says("body --ref pr/good")
            .out
            .starts_with("Proven for branch pr/good, not the checkout: ")
    );
    repo.rp(&["body", "--ref", "pr/good"]).exits(0).says("**Proven** for branch `pr/good`");
    repo.rp(&["status", "--ref", "main"]).exits(1).says("prove --green-ref main");
    repo.sh("git switch -q pr/good");
    repo.status().proves();

    let judged = |arguments: &[&str]| -> Vec<_> {
        let lines = repo.isolated(&[&["audit"], arguments].concat()).exits(0).out;
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .map(|it| json!([it["branch"], it["verdict"]]))
            .collect()
    };
    assert_eq!(judged(&["--branches", "pr/*"]), [json!(["pr/bad", "refuted"]), json!(["pr/good", "proven"])]);
    assert_eq!(judged(&["^main", "pr/good", "pr/bad", RUN]).len(), 2);
}

#[test]
fn a_quiet_run_prints_only_the_answer_and_fresh_evidence_is_not_made_again() {
    let (repo, command) = (Repo::fixed(), format!("echo >> \"$OUTSIDE/runs\"; seq 500; {RUN}"));
    let runs_after = |options: &[&str], code| {
        let ran = repo.rp(&[&["prove", "--quiet", "--if-stale"], options, &[&command]].concat()).exits(code);
        assert!(ran.err.is_empty() && ran.out.lines().count() <= 15, "{ran:?}");
        repo.read("../runs").len()
    };
    assert_eq!([runs_after(&[], 0), runs_after(&[], 0), runs_after(&["--repeat", "1"], 0)], [6, 6, 8]);
    repo.write(&[("lib.sh", "add() { echo 4; }")]);
    assert_eq!([runs_after(&["--repeat", "1"], 1), runs_after(&["--repeat", "1"], 1)], [12, 12]);
}

#[test]
fn a_branch_on_top_of_another_is_told_which_base_to_use() {
    let repo = Repo::new(BASE);
    repo.commit(&[TEST, FIX].concat()).sh("git switch -q -c second");
    repo.commit(&[("other.sh", "true")])
        .prove(&[])
        .proves()
        .warns(&["stacked", "exit-code-only"])
        .says("--base fix");
}

/// Forty commits, of which the 23rd brings the bug, and those in `broken` do not load.
fn history(broken: &[usize]) -> (Repo, Vec<String>) {
    let repo = Repo::new(FIX);
    let commit = |number: usize| {
        let library = if broken.contains(&number) {
            "add() {"
        } else if number >= 23 {
            BASE[0].1
        } else {
            FIX[0].1
        };
        repo.commit(&[("lib.sh", &format!("N={number}\n{library}"))])
            .sh("git rev-parse HEAD")
            .out
            .trim()
            .to_owned()
    };
    let ids: Vec<_> = (0..40).map(commit).collect();
    repo.sh(&format!(
        "git branch -f main && git tag v1.0 {} && git tag v1.1 {} && git tag v1.2",
        ids[15], ids[25]
    ));
    repo.write(TEST).write(FIX).prove(&["--repeat", "1"]).proves();
    (repo, ids)
}

#[test]
fn bisect_names_the_commit_and_the_releases() {
    let (repo, ids) = history(&[8, 32]);
    let found = repo.isolated(&["bisect"]).exits(0).value();
    assert_eq!(
        json!([found["firstBad"], found["lastGood"], found["affectedTags"]]),
        json!([ids[23], ids[22], ["v1.1", "v1.2"]])
    );
    repo.rp(&["body"]).exits(0).says(&format!("The bug came in with commit `{}`", &ids[23][..12]));
    repo.rp(&["bisect", "--good", "v1.1"]).exits(2).says("already there");
    repo.sh("git rev-parse HEAD~3 > .git/shallow");
    repo.rp(&["bisect"]).exits(3).says("git fetch --unshallow");
}

#[test]
fn bisect_gives_a_range_where_commits_cannot_be_tested() {
    let (repo, ids) = history(&[22, 23]);
    let found = repo.json(&["bisect"]).says("The commits between cannot be tested").value();
    assert_eq!(
        json!([found["firstBad"], found["lastGood"], found["oldestBad"]]),
        json!([null, ids[21], ids[24]])
    );
}

#[test]
#[ignore = "needs python3"]
fn bisect_sees_past_other_tests_that_need_newer_code() {
    let library = |sign: &str, more: &str| format!("def add(a, b):\n    return a {sign} b\n{more}");
    let tests = |names: &str, more: &str| {
        format!(
            "import unittest\nfrom calc import {names}\nclass T(unittest.TestCase):\n    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n{more}"
        )
    };
    let (later, sums) =
        ("def later(): pass\n", "    def test_sum(self):\n        self.assertEqual(add(2, 3), 5)\n");
    let repo = Repo::new(&[
        (".gitignore", "__pycache__\n"),
        ("calc.py", &library("+", "")),
        ("test_calc.py", &tests("add", "")),
    ]);
    let origin = repo.commit(&[("calc.py", &library("-", ""))]).sh("git rev-parse HEAD").out;
    repo.commit(&[("calc.py", &library("-", later)), ("test_calc.py", &tests("add, later", ""))]);
    repo.sh("git branch -f main");
    repo.write(&[("calc.py", &library("+", later)), ("test_calc.py", &tests("add, later\n\n", sums))]);
    repo.prove(&["--repeat", "1"]).proves();
    assert_eq!(repo.json(&["bisect"]).value()["firstBad"], origin.trim());
}
