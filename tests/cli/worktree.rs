//! Setup and runs in the scratch worktree, and its expiry.

use crate::harness::{RUN, Repo};

#[test]
fn what_one_side_leaves_behind_never_reaches_the_other() {
    let repo = Repo::fixed();
    let build_once = "[ -e out/lib.sh ] || { mkdir out; cp lib.sh out/; chmod 500 out; }; . out/lib.sh; [ $(add 2 3) = 5 ]";
    repo.prove(&[build_once]).proves();
    repo.prove(&[build_once]).proves();
}

#[test]
fn a_commit_in_the_worktree_hides_no_change() {
    let repo = Repo::fixed();
    let edit = "echo more >> README.md && git commit -qam more";
    repo.prove(&[&format!("{edit} && {RUN}")]).gives("inconclusive", "tree-changed");
    repo.prove(&["--setup-command", edit, RUN]).gives("inconclusive", "setup-failed");
}

#[test]
fn a_repeat_starts_from_what_setup_left() {
    let command = format!("mkdir made && test -L out/link && {RUN}");
    Repo::fixed().prove(&["--setup-command", "mkdir out && ln -s . out/link", &command]).proves();
}

#[test]
fn setup_obeys_its_artifact_policy() {
    let repo = Repo::with_red_commit();
    let (ignored, unignored) =
        (["--setup-command", "mkdir out; touch out/x"], ["--setup-command", "echo more >> README.md"]);
    let listing = |glob| {
        [&unignored[..], &["--setup-artifact-policy", "allow-listed", "--allow-setup-change", glob]].concat()
    };
    repo.verify(&ignored).proves();
    repo.verify(&[&ignored[..], &["--setup-artifact-policy", "no-changes"]].concat()).exits(4).says("out/x");
    repo.verify(&unignored).gives("inconclusive", "setup-failed").exits(4).says("README.md");
    repo.status().gives("inconclusive", "setup-failed").exits(1);
    repo.verify(&listing("*.txt")).exits(4);
    repo.verify(&listing("*.md")).proves().says("allow-listed files: README.md");
    repo.verify(&["--setup-command", "exit 1"]).gives("inconclusive", "setup-failed").exits(4);
}

#[test]
fn git_in_the_worktree_works_and_stays_there() {
    let repo = Repo::with_red_commit();
    repo.sh("git tag -a -m v1 v1 main; printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout");
    repo.verify(&[
        "--setup-command",
        "git describe | grep ^v1 && git config core.hooksPath x && git tag mine-$$",
    ])
    .proves();
}

#[test]
fn the_worktree_goes_with_clean_or_after_thirty_days() {
    let (repo, slots) = (Repo::fixed(), "ls \"$XDG_CACHE_HOME\"/git-regression-proof | wc -l | tr -d ' '");
    repo.prove(&[RUN]).proves();
    repo.sh("find \"$XDG_CACHE_HOME\" -exec touch -t 202001010000 {} + && cp -R . ../other && cd ../other && git regression-proof prove 'sh tests/add.sh'");
    assert_eq!(repo.sh(slots).out, "1\n");
    repo.try_sh("cd ../other && git regression-proof clean").exits(2);
    repo.sh("cd ../other && git regression-proof clean --yes && test ! -e .regression-proof");
    assert_eq!(repo.sh(slots).out, "0\n");
}
