//! The policy file and `--command-id`.

use crate::harness::{BASE, FIX, RUN, Repo, TEST};

const FILE: &str = ".regression-proof-policy.json";

fn policy(command: &str, more: &str) -> String {
    format!("{{\n\"version\": 1,\n\"commands\": {{\"add\": {{\n\"command\": \"{command}\"{more}\n}}}}\n}}\n")
}

#[test]
fn the_policy_owns_its_command() {
    let saved_on_windows = format!(
        "\u{feff}{}",
        policy(RUN, r#", "redMatch": ["wrong sum"], "setupCommands": ["exit 1"]"#).replace('\n', "\r\n")
    );
    let repo = Repo::new(&[BASE, &[(FILE, &saved_on_windows)]].concat());
    for shaping in [
        &["true"][..],
        &["--cwd", "."],
        &["--red-match", "x"],
        &["--red-not-match", "x"],
        &["--red-contains", "x"],
        &["--setup-command", "x"],
    ] {
        repo.rp(&[&["prove", "--command-id", "add"], shaping].concat())
            .exits(2)
            .says("cannot be given with --command-id");
    }
    repo.write(TEST).sh("cd tests && git regression-proof red --command-id add");
    repo.write(FIX).rp(&["green", "--command-id", "add"]).exits(0);
    assert_eq!(repo.rp(&["body"]).says("prove --command-id add\n").row("Red failure matched"), "Yes");
    repo.prove(&["--command-id", "add"]).gives("inconclusive", "setup-failed");
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    let repo = Repo::new(BASE);
    repo.rp(&["red", "--command-id", "add"]).exits(2).says("create it with");
    repo.write(&[(FILE, &policy(RUN, ""))])
        .rp(&["red", "--command-id", "ad"])
        .exits(2)
        .says("did you mean `add`?");
    repo.write(&[(FILE, &policy(RUN, ", \"cdw\": \".\""))])
        .rp(&["red", "true"])
        .exits(2)
        .says("line 4")
        .says("\"cdw\": \".\"")
        .says("`cwd`");
}

#[test]
fn a_change_cannot_rewrite_its_own_check() {
    let repo = Repo::new(&[BASE, TEST, &[(FILE, &policy(RUN, ""))]].concat());
    repo.commit(&[(FILE, &policy("test -e fixed.sh", ""))]).commit(&[("fixed.sh", "")]);
    repo.prove(&["--command-id", "add"]).gives("inconclusive", "fails-on-both");
    repo.rp(&["action-summary"]).says("> - This change edits the policy file. The base's policy was used.");
    for command in ["status", "body", "action-summary", "diff"] {
        assert_eq!(repo.rp(&[command]).out.matches("policy file").count(), 1, "{command}");
    }
    repo.prove(&["--command-id", "add", "--commit", "HEAD"]).gives("inconclusive", "fails-on-both");
}

#[test]
fn without_a_policy_in_the_base_the_checkouts_is_read_and_reported() {
    let repo = Repo::fixed();
    repo.write(&[(FILE, r#"{"version": 1, "tests": ["lib.sh"]}"#)]);
    repo.prove(&[RUN]).gives("inconclusive", "no-fix").says("the checkout's was read");
    repo.prove(&["--fix", "lib.sh", RUN]).proves();
}
