//! The GitHub Action's script, on an imitation of a `pull_request` checkout.

use std::collections::BTreeSet;

use crate::harness::{BASE, BINARY, FIX, Files, RUN, Ran, Repo, TEST, source_folder};

/// As actions/checkout leaves it: detached at the merge commit, with the base only as a remote branch.
fn pull_request(change: Files, base_gains: Files, depth: &str) -> Repo {
    let mut repo = Repo::new(BASE);
    repo.commit(change).sh("git update-ref refs/pull/1/head fix && git switch -q main");
    let head = repo.commit(base_gains).sh("git switch -q --detach && git merge -q --no-edit fix && git update-ref refs/pull/1/merge HEAD && git rev-parse fix").out;
    let refs = if depth.is_empty() { "+refs/heads/main:refs/remotes/origin/main" } else { "" };
    repo.sh(&format!("git init -q ../job && cd ../job && git fetch -q {depth} \"file://$OUTSIDE/my repo\" +refs/pull/1/merge:refs/remotes/pull/1/merge {refs} && git checkout -q pull/1/merge"));
    let outside = repo.outside.clone();
    repo.path = outside.join("job");
    repo.set("GITHUB_ACTIONS", "true")
        .set("GITHUB_STEP_SUMMARY", outside.join("summary"))
        .set("GITHUB_OUTPUT", outside.join("outputs"))
        .set("RUNNER_TEMP", outside);
    repo.set("PROOF_BINARY", BINARY).set("PULL_HEAD", head.trim()).set("PULL_BASE", "main");
    repo
}

fn run(repo: &Repo, inputs: &[(&str, &str)]) -> Ran {
    repo.sh("rm -f ../summary ../outputs");
    Ran::of(repo.command("bash").arg(source_folder().join("action/run.sh")).envs(inputs.iter().copied()))
}

#[test]
fn inputs_with_quotes_substitutions_and_line_breaks_stay_text() {
    let repo = pull_request(&[TEST, FIX].concat(), &[("other.txt", "")], "");
    let command = format!("echo '$(touch \"$OUTSIDE/injected\") \"quoted\"'\n{RUN}");
    let inputs = [
        ("INPUT_COMMAND", &*command),
        ("INPUT_RED_CONTAINS", "$(touch \"$OUTSIDE/injected\") \"quoted\"\r\n\nwrong sum\n"),
        ("INPUT_RED_NOT_MATCH", "--json"),
        ("INPUT_SETUP_COMMAND", "mkdir out\ntest -d 'out'"),
        ("INPUT_HUNKS", "true"),
    ];
    run(&repo, &inputs).exits(0);
    assert_eq!(repo.read("../outputs"), "verdict=proven\nreason=\ngate=\n");
    assert!(
        repo.read("../summary").contains("> - Setup on each side: `mkdir out`, `test -d 'out'`.")
            && !repo.outside.join("injected").exists()
    );
}

#[test]
fn the_head_is_proven_and_not_the_merge() {
    let repo = pull_request(&[TEST, &[("unrelated.sh", "")]].concat(), FIX, "");
    run(&repo, &[("INPUT_COMMAND", RUN)]).exits(1);
    assert_eq!(repo.read("../outputs"), "verdict=inconclusive\nreason=fails-on-both\ngate=\n");
    run(&repo, &[("INPUT_COMMAND", RUN), ("INPUT_ADVISORY", "true")]).exits(0);
    assert!(repo.read("../summary").contains("**Inconclusive (fails-on-both)**"));
}

#[test]
#[ignore = "needs python3"]
fn the_gate_takes_the_pull_requests_word_and_marks_a_test_that_shows_nothing() {
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert calc.A == 2\n    def test_b(self):\n        assert calc.A\n";
    let mut repo = pull_request(&[("calc.py", "def f(): pass\nA = 2\n"), ("test_a,b.py", "")], &[], "");
    repo.set("GITHUB_EVENT_PATH", repo.outside.join("event")).set("GITHUB_RUN_ID", "77");
    let with = |event: serde_json::Value, inputs: &[(&str, &str)]| {
        repo.write(&[("../event", &serde_json::json!({"pull_request": event}).to_string())]);
        run(&repo, &[&[("INPUT_GATE", "true")], inputs].concat())
    };
    with(serde_json::json!({"title": "Tidy"}), &[]).exits(0);
    assert!(repo.read("../outputs").ends_with("gate=not-applicable\n"));
    for claim in [
        serde_json::json!({"title": "Fix it"}),
        serde_json::json!({"body": "Closes #3"}),
        serde_json::json!({"labels": [{"name": "bug"}]}),
    ] {
        with(claim, &[("INPUT_COMMAND", "test -z \"$INPUT_GATE$PROOF_BINARY\"")]).exits(1);
        assert!(
            repo.read("../outputs").ends_with("reason=test-not-run\ngate=failed\n")
                && repo.read("../summary").contains("Ran in CI (`GitHub Actions run 77`)")
        );
    }

    let base = repo.commit(&[("calc.py", "def f(): pass\nA = 1\n")]).sh("git rev-parse HEAD").out;
    repo.commit(&[("calc.py", "def f(): pass\nA = 2\n"), ("a,b/test_a.py", test)]);
    let in_a_queue = [
        ("QUEUE_BASE", base.trim()),
        ("PULL_HEAD", "HEAD"),
        ("INPUT_COMMAND", "python3 -m unittest discover -v -s a,b"),
    ];
    with(serde_json::json!({"title": "Fix"}), &in_a_queue)
        .exits(0)
        .says("::warning file=a%2Cb/test_a.py,line=5,title=Passes without the fix::");
}

#[test]
fn a_red_ref_means_verify_commits() {
    let repo = pull_request(&[TEST, FIX].concat(), &[], "");
    run(&repo, &[("INPUT_COMMAND", RUN), ("INPUT_RED_REF", "main"), ("INPUT_BASE", "main")]).exits(0);
    assert!(repo.read("../summary").contains("verify-commits --red-ref"));
}

#[test]
fn a_set_up_mistake_fails_with_the_line_to_add() {
    let change = [TEST, FIX].concat();
    let (shallow, whole) = (pull_request(&change, &[], "--depth=1"), pull_request(&change, &[], ""));
    run(&whole, &[("INPUT_COMMAND", RUN)]).exits(0);
    for (repo, input, code, line) in [
        (&shallow, ("INPUT_COMMAND", RUN), 3, "fetch-depth: 0"),
        (&whole, ("INPUT_BASE", "release"), 3, "git fetch origin release:refs/remotes/origin/release"),
        (&whole, ("INPUT_COMMAND_ID", "lexer"), 2, r#""lexer": { "command""#),
        (&whole, ("INPUT_HUNKS", "yes"), 2, "hunks"),
    ] {
        run(repo, &[input, ("INPUT_ADVISORY", "true")]).exits(code).says(line);
        assert!(
            repo.read("../summary").contains(line) && repo.read("../outputs").starts_with("verdict=error\n")
        );
    }
}

#[test]
fn every_input_reaches_the_script_through_the_environment_alone() {
    let action = include_str!("../../action.yml");
    let names = |pattern: &str, text: &str| -> BTreeSet<String> {
        regex::Regex::new(pattern)
            .unwrap()
            .captures_iter(text)
            .map(|found| found[1].to_lowercase().replace('_', "-"))
            .collect()
    };
    let declared = names(r"(?m)^  ([a-z-]+):$", action.split("\noutputs:").next().unwrap());
    assert_eq!(declared, names(r"(?m)^ +INPUT_[A-Z_]+: \$\{\{ inputs\.([a-z-]+) \}\}$", action));
    assert_eq!(declared, names(r"INPUT_([A-Z_]+)", include_str!("../../action/run.sh")));
    assert!(
        action
            .lines()
            .filter(|line| line.contains("run:"))
            .all(|line| !line.contains("${{") && !line.ends_with('|'))
    );
}

#[test]
fn only_build_proves_nothing() {
    let repo = pull_request(FIX, &[], "");
    run(&repo, &[("INPUT_ONLY_BUILD", "true")]).exits(0);
    assert!(!repo.outside.join("outputs").exists());
}

#[test]
fn a_windows_runner_is_told_that_wsl_is_needed() {
    let mut repo = Repo::empty();
    repo.write(&[("../bin/uname", "#!/bin/sh\necho MINGW64_NT-10.0\n")]).sh("chmod +x ../bin/uname");
    repo.put_first_on_path(&repo.outside.join("bin"));
    Ran::of(repo.command("bash").arg(source_folder().join("action/install.sh")).arg("download"))
        .exits(1)
        .logs("needs WSL");
}

#[test]
#[ignore = "needs node"]
fn the_npm_launcher_says_so_too() {
    let on_windows = "Object.defineProperty(process, 'platform', {value: 'win32'}); require(process.argv[1])";
    let launcher = source_folder().join("packaging/npm/launcher.cjs");
    Ran::of(Repo::empty().command("node").args(["-e", on_windows]).arg(launcher)).exits(4).logs("needs WSL");
}

#[test]
fn every_action_that_the_action_uses_is_pinned_to_a_commit() {
    let used: Vec<_> =
        include_str!("../../action.yml").lines().filter(|line| line.contains("uses:")).collect();
    let pinned = regex::Regex::new("@[0-9a-f]{40} ").unwrap();
    assert!(!used.is_empty() && used.iter().all(|line| pinned.is_match(line)), "{used:?}");
}
