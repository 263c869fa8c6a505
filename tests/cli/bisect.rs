//! `bisect` claims only what it ran.

use serde_json::{Value, json};

use crate::harness::{FIX, Repo};

const SUMS: &str = ". ./lib.sh\n[ \"$(add 2 3)\" = 5 ] || { echo \"got $(add 2 3) in $PWD\"; exit 1; }\n";

/// One commit for each sign, which `add` uses there. `-` is the bug, and `*` another one.
fn history(signs: &str) -> (Repo, Vec<String>) {
    let repo = Repo::empty();
    repo.sh("git init -q -b main");
    let commit = |(number, sign): (usize, char)| {
        repo.commit(&[("lib.sh", &format!("N={number}\nadd() {{ echo $(($1 {sign} $2)); }}\n"))]);
        repo.sh("git rev-parse HEAD").out.trim().to_owned()
    };
    let ids = signs.chars().enumerate().map(commit).collect();
    (repo, ids)
}

fn bisect(repo: &Repo) -> Value {
    repo.sh("git switch -q -c fix");
    repo.write(FIX).write(&[("tests/add.sh", SUMS)]).prove(&["--repeat", "1"]).proves();
    repo.isolated(&["bisect"]).exits(0).value()
}

#[test]
fn a_bug_that_came_back_is_traced_from_the_newest_tag_that_passes() {
    let (repo, ids) = history("++------+-------------");
    repo.sh(&format!(
        "git tag -a -m old v1 {} && git tag v2 {} && git tag -a -m new v3 {}",
        ids[4], ids[8], ids[15]
    ));
    // A release from a branch that has its own fix, and a tag that is no commit.
    repo.sh(&format!("git tag a-tree HEAD^{{tree}} && git switch -q --detach {}", ids[15]));
    repo.commit(FIX).sh("git tag v3.1 && git switch -q main");
    let found = bisect(&repo);
    assert_eq!(
        json!([found["firstBad"], found["affectedTags"], found["triedTags"]]),
        json!([ids[9], ["v3"], ["v2", "v3", "v3.1"]])
    );
    repo.rp(&["body"]).says("The test fails on `v3`.");
}

#[test]
fn another_failure_is_skipped_and_never_listed() {
    let (repo, ids) = history("********+-----");
    repo.sh(&format!("git tag v1 {} && git tag v2 {}", ids[3], ids[11]));
    let found = bisect(&repo);
    assert_eq!(json!([found["firstBad"], found["affectedTags"]]), json!([ids[9], ["v2"]]));
}

#[test]
fn with_no_passing_commit_there_is_no_culprit_and_ten_tags_at_most() {
    let (repo, ids) = history("***------------");
    for (number, id) in ids.iter().enumerate().skip(3) {
        repo.sh(&format!("git tag v{number} {id}"));
    }
    let found = bisect(&repo);
    let newest: Vec<_> = (5..15).map(|number| format!("v{number}")).collect();
    assert_eq!(
        json!([found["firstBad"], found["oldestBad"], found["affectedTags"]]),
        json!([null, ids[3], newest])
    );
    let body = repo
        .rp(&["body"])
        .says(&format!("fails as far back as commit `{}`", &ids[3][..12]))
        .says("Older tags were not tried");
    assert!(!body.out.contains("came in with"));
}

#[test]
fn a_merge_is_followed_to_the_commit_on_its_branch() {
    let (repo, _) = history("++");
    repo.sh("git switch -q -c topic");
    let origin = repo
        .commit(&[("a.txt", "")])
        .commit(&[("lib.sh", "add() { echo $(($1 - $2)); }\n")])
        .sh("git rev-parse HEAD")
        .out;
    repo.commit(&[("b.txt", "")]).sh("git switch -q main");
    repo.commit(&[("c.txt", "")]).sh("git merge -q --no-edit topic");
    assert_eq!(bisect(&repo)["firstBad"], origin.trim());
}
