//! `--old-tests`, `--hunks`, `audit` and `action-summary`.

use serde_json::{Value, json};

use crate::harness::{BASE, FIX, RUN, Repo, TEST};

fn tap(name: &str, check: &str) -> String {
    format!(
        ". ./lib.sh\necho 1..1\n{check} && echo 'ok 1 - {name}' || {{ echo 'not ok 1 - {name}'; exit 1; }}\n"
    )
}

#[test]
fn old_tests_show_a_rewritten_expectation() {
    let repo = Repo::new(&[BASE, &[("tests/add.sh", &tap("pins the bug", "[ $(add 2 2) = 0 ]"))]].concat());
    repo.write(FIX).write(&[("tests/add.sh", &tap("sums", "[ $(add 2 2) = 4 ]"))]);
    assert_eq!(
        repo.prove(&["--old-tests", RUN]).proves().value()["oldTests"]["broken"],
        json!(["pins the bug"])
    );
    repo.rp(&["body"]).says("`pins the bug`");
}

#[test]
fn hunks_show_what_the_test_pins_within_a_budget() {
    let library = |sign: &str| {
        format!(
            "add() {{ echo $(($1 {sign} $2)); }}\n{0}# {sign}\n{0}plus() {{ echo $(($1 {sign} $2)); }}\n",
            ":\n".repeat(5)
        )
    };
    let repo = Repo::new(&[("lib.sh", &library("-"))]);
    repo.write(TEST).write(&[("lib.sh", &library("+"))]);
    let hunks = |arguments: &[&str]| {
        repo.prove(&[arguments, &["--hunks", RUN]].concat()).proves().value()["hunks"].clone()
    };
    assert_eq!(
        hunks(&[]),
        json!([{"path": "lib.sh", "line": 1, "result": "pinned"}, {"path": "lib.sh", "line": 13, "result": "unpinned"}])
    );
    repo.rp(&["body"]).says("does not mean that they are unneeded");
    assert_eq!(hunks(&["--hunks-budget-ms", "0"])[0]["result"], "not-tried");
}

#[test]
fn audit_judges_each_commit_and_goes_on_after_a_bad_one() {
    let repo = Repo::new(BASE);
    repo.commit(&[TEST, FIX].concat())
        .commit(&[("tests/add.sh", ". ./lib.sh\n"), ("lib.sh", "\n")])
        .sh("git commit -q --amend -m 'fix: nothing'");
    let audit = |arguments: &[&str]| -> Vec<Value> {
        let lines =
            repo.isolated(&[&["audit", "--repeat", "1"], arguments, &["fix", RUN]].concat()).exits(0).out;
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .map(|line| json!([line["commit"], line["verdict"], line["error"]["code"]]))
            .collect()
    };
    let commits = repo.sh("git rev-list --reverse fix").out;
    let commits: Vec<_> = commits.lines().collect();
    let all = [
        json!([commits[0], null, 3]),
        json!([commits[1], "proven", null]),
        json!([commits[2], "refuted", null]),
    ];
    assert_eq!(audit(&[]), all);
    assert_eq!(
        [audit(&["--shard", "1/2"]), audit(&["--shard", "2/2"])],
        [vec![all[0].clone(), all[2].clone()], vec![all[1].clone()]]
    );
    assert_eq!(audit(&["--grep", "^fix:"]), all[2..]);
    repo.rp(&["audit", "main..fix", RUN]).says("1  refuted         red-passed").says("2  in all");
    repo.rp(&["audit", "nosuch..fix"]).exits(3);
    assert!(!repo.path.join(".regression-proof").exists());
}

#[test]
fn test_output_can_neither_issue_workflow_commands_nor_write_to_the_job() {
    let mut repo = Repo::fixed();
    let (summary, outputs) = (repo.outside.join("summary"), repo.outside.join("outputs"));
    repo.set("GITHUB_ACTIONS", "true").set("GITHUB_STEP_SUMMARY", summary).set("GITHUB_OUTPUT", outputs);
    let loud = format!(
        "echo '::error::forged ##[error]forged'\necho forged=1 >> \"${{GITHUB_OUTPUT:-/dev/null}}\"; printf '```\\n# Forged'; {RUN}"
    );
    let log = repo
        .sh(&format!(
            "git regression-proof prove {} 2>&1; git regression-proof action-summary",
            git_regression_proof::model::text::quote(&loud)
        ))
        .out;
    let mut resume = None;
    for line in log.lines() {
        match (&resume, line.strip_prefix("::stop-commands::")) {
            (None, Some(token)) => resume = Some(format!("::{token}::")),
            (None, None) => assert!(!line.trim_start().starts_with("::") && !line.contains("##["), "{line}"),
            (Some(_), _) => resume = resume.filter(|resume| resume != line),
        }
    }
    assert_eq!((resume, repo.read("../outputs")), (None, "verdict=proven\nreason=\ngate=\n".to_owned()));
    let summary = repo.read("../summary");
    assert!(
        summary.contains("wrong sum") && !summary.contains("Ran in CI") && !summary.contains("\n# Forged"),
        "{summary}"
    );
}
