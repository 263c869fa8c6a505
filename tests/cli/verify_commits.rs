//! `verify-commits`: red, green and the merge base as refs.

use crate::harness::{BASE, FIX, RUN, Repo, TEST, VACUOUS};

#[test]
fn evidence_for_a_clean_head_goes_stale_with_the_checkout() {
    let repo = Repo::with_red_commit();
    repo.verify(&[]).proves();
    repo.write(BASE).status().gives("stale", "content-changed");
}

#[test]
fn red_runs_with_greens_tests() {
    let repo = Repo::with_red_commit();
    repo.commit(&[("tests/add.sh", &format!("# tidied\n{}", TEST[0].1))]);
    repo.verify(&[]).proves().says("both ran the later version of: tests/add.sh");
    repo.commit(VACUOUS).verify(&[]).gives("refuted", "red-passed");
}

#[test]
fn breaking_the_code_first_proves_nothing() {
    for (breakage, undo, verdict, reason) in [
        ("echo 'add() { :; }' > lib.sh", "git checkout -q main lib.sh", "refuted", "red-passed"),
        ("touch broken.conf", "rm broken.conf", "inconclusive", "fix-not-loaded"),
    ] {
        let repo = Repo::new(FIX);
        repo.write(&[("tests/add.sh", &format!("[ ! -e broken.conf ] || exit 1\n{}", TEST[0].1))])
            .sh(breakage);
        repo.commit(&[]).sh(&format!("git branch red && {undo}"));
        repo.verify(&[]).gives("inconclusive", "no-fix");
        repo.commit(&[("other.sh", "")]).verify(&["--green-ref", "HEAD"]).gives(verdict, reason);
    }
}

#[test]
fn a_helper_that_the_merge_base_lacks_does_not_hide_the_breaking() {
    let repo = Repo::new(FIX);
    repo.commit(&[BASE[0], ("common.sh", ""), ("tests/add.sh", &format!(". ./common.sh\n{}", TEST[0].1))])
        .sh("git branch red");
    repo.commit(FIX).verify(&[]).gives("refuted", "red-passed");
}

#[test]
fn a_fix_that_came_from_the_base_is_not_the_branchs() {
    let repo = Repo::with_red_commit();
    repo.sh("git reset -q --hard red");
    repo.commit(&[("other.sh", "# No fix.")]).sh("git switch -q main");
    repo.commit(FIX).sh("git switch -q fix && git merge -q --no-commit main");
    repo.prove(&[RUN]).gives("inconclusive", "fix-not-loaded");
    repo.commit(&[]).verify(&[]).gives("refuted", "red-passed");
}

#[test]
fn merging_the_base_does_not_spoil_a_real_fix() {
    let repo = Repo::with_red_commit();
    repo.sh("git switch -q main");
    repo.commit(&[("other.sh", "")]).sh("git switch -q fix && git merge -q --no-edit main");
    repo.verify(&[]).proves().says("newer commits of the base");
}

#[test]
fn a_fix_that_is_already_merged_can_be_verified() {
    let repo = Repo::with_red_commit();
    repo.sh("git switch -q main && git merge -q fix");
    repo.verify(&[]).proves();
}
