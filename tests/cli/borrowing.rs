//! What the scratch worktree takes from the checkout, and what it lacks.

use crate::harness::{BASE, FIX, RUN, Repo, TEST, VACUOUS};

#[test]
fn an_ignored_file_that_green_needs_is_copied_unasked() {
    let repo = Repo::fixed();
    let command =
        "{ read sum < out/sum; } 2>/dev/null && echo 0 > out/sum; . ./lib.sh; [ $(add 2 3) = \"$sum\" ]";
    repo.write(&[("out/sum", "5\n")]).prove(&[command]).proves().says("copied from the checkout: out");
    repo.prove(&["--no-borrow", command]).gives("inconclusive", "worktree-incomplete").next(&repo).proves();
    repo.prove(&["--borrow", "out/**", command]).proves();
}

#[test]
fn packages_are_copied_once_and_again_when_they_change() {
    let repo = Repo::fixed();
    let command = format!("grep -q \"$WANTED\" node_modules/a/lib/deep && {RUN}");
    let mut repo = repo;
    repo.write(&[("node_modules/a/lib/deep", "one")]).sh("ln -s \"$PWD/lib.sh\" node_modules/self");
    repo.set("WANTED", "one").prove(&[&command]).proves().logs("copying node_modules");
    assert!(!repo.prove(&["grep -q + node_modules/self"]).proves().err.contains("copying"));
    repo.set("WANTED", "two")
        .write(&[("node_modules/a/lib/deep", "two")])
        .prove(&["--setup-command", "echo two >> node_modules/a/lib/deep", &command])
        .proves();
    assert_eq!(repo.prove(&["--no-borrow", "test -e node_modules"]).value()["green"]["outcome"], "failed");
}

#[test]
fn a_refutation_with_other_dependencies_is_inconclusive() {
    let manifest = |version: &str| format!(r#"{{"dependencies": {{"a": "{version}"}}}}"#);
    let repo =
        Repo::new(&[BASE, &[("package.json", &manifest("1")), (".gitignore", "node_modules")]].concat());
    repo.commit(&[VACUOUS, FIX].concat())
        .commit(&[("package.json", &manifest("2")), ("node_modules/a/index.js", "")]);
    repo.prove(&["--commit", "HEAD~", RUN]).gives("inconclusive", "dependencies-differ");
    repo.prove(&["--commit", "HEAD~", "--setup-command", "true", RUN]).gives("refuted", "red-passed");
}

#[test]
fn old_code_that_breaks_on_the_changes_new_package_shows_no_bug() {
    let library = |sum: &str| format!(". ./node_modules/a/a.sh; add() {{ echo $(({sum})); }}");
    let repo = Repo::new(&[
        ("package.json", r#"{"dependencies": {"a": "1"}}"#),
        (".gitignore", "node_modules"),
        ("lib.sh", &library("$1 + $2 * ONE")),
    ]);
    repo.write(TEST).write(&[("lib.sh", &library("$1 + $2 * UNIT")), ("node_modules/a/a.sh", "UNIT=1")]);
    for bumped_or_removed in [r#"{"dependencies": {"a": "2"}}"#, "{}"] {
        repo.write(&[("package.json", bumped_or_removed)])
            .prove(&[RUN])
            .gives("inconclusive", "dependencies-differ")
            .says("prove --install");
    }
}

#[test]
fn a_side_needs_the_versions_that_it_asks_for_but_minds_no_extra_package() {
    let repo = Repo::new(
        &[BASE, &[("package.json", r#"{"dependencies": {"a": "1"}}"#), (".gitignore", "node_modules")]]
            .concat(),
    );
    repo.write(TEST).write(FIX).write(&[("node_modules/a/index.js", "")]);
    repo.write(&[("package.json", r#"{"dependencies": {"a": "1", "added": "1"}}"#)]).prove(&[RUN]).proves();
    repo.commit(&[("package.json", r#"{"dependencies": {"a": "2"}}"#)]).sh("git switch -q main");
    repo.prove(&["--green-ref", "fix", RUN]).gives("inconclusive", "dependencies-differ");
}

#[test]
fn whatever_git_cannot_see_is_borrowed_when_green_needs_it() {
    for (make, needed) in [
        ("mkdir out && touch out/a", "out"),
        ("touch tests/a.log", "tests/a.log"),
        ("git init -q lib && touch lib/a", "lib"),
    ] {
        let (repo, command) =
            (Repo::fixed(), format!("test -e {needed} && git rev-parse -q --verify main && {RUN}"));
        repo.sh(&format!("echo '*.log' >> .git/info/exclude; {make}"));
        repo.prove(&[&command]).proves();
        repo.prove(&["--borrow", needed, &command]).proves();
    }
}

#[test]
fn a_configured_build_folder_is_never_borrowed() {
    let repo = Repo::fixed();
    let answer = repo
        .write(&[("out/CMakeCache.txt", "")])
        .prove(&["test -e out"])
        .gives("inconclusive", "fails-on-both");
    assert_eq!(answer.value()["next"], "test -e out");
    repo.prove(&["--borrow", "out", RUN]).exits(2).says("cannot be borrowed");
}

#[test]
fn a_bundle_of_the_fixed_code_is_not_borrowed_unasked() {
    let repo = Repo::fixed();
    repo.sh("echo dist >> .git/info/exclude && mkdir dist && cp lib.sh dist/all.sh");
    repo.prove(&[". dist/all.sh; [ $(add 2 3) = 5 ]"]).exits(1).says("--borrow dist");
}
