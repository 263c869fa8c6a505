//! Man pages, completion, `doctor` and `demo`.

use std::fs;

use crate::harness::{BASE, Ran, Repo, source_folder};

/// With `UPDATE=1`, the file is written instead.
#[track_caller]
pub fn matches_checked_in(file: &str, generated: &str) {
    let path = source_folder().join(file);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|text| text == generated),
        "{file} has drifted: run `UPDATE=1 cargo test`"
    );
}

#[test]
fn the_checked_in_man_pages_are_those_that_get_installed() {
    let repo = Repo::empty();
    repo.rp(&["install-man-pages", "man"]).exits(0);
    let pages = repo.sh("ls man/*/*").out;
    for page in pages.lines() {
        matches_checked_in(&format!("man/{}", page.rsplit('/').next().unwrap()), &repo.read(page));
    }
    assert_eq!(pages.lines().count(), fs::read_dir(source_folder().join("man")).unwrap().count());
}

#[test]
fn the_page_of_verdicts_has_every_reason() {
    let page = include_str!("../../templates/man/verdicts.roff").replace(r"\-", "-").to_lowercase();
    let mut absent = git_regression_proof::judge::public_names();
    assert!(absent.len() > 40);
    absent.retain(|name| !page.contains(name));
    assert_eq!(absent, [""; 0]);
}

#[test]
fn bash_completes_an_option_with_git_in_front() {
    let repo = Repo::empty();
    repo.sh("git regression-proof completions bash > script");
    // These are the variables that git's own completion sets.
    let complete = "source ./script; words=(git -p regression-proof red --red-m) cword=4 __git_cmd_idx=2 cur=--red-m prev=red; _git_regression_proof; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Ran::of(repo.command("bash").args(["-c", complete])).out, "--red-match\n");
    repo.sh("git config --global alias.p 'regression-proof prove'");
    let aliased = "source ./script; COMP_WORDS=(git p --dry) words=(git regression-proof --dry) cword=2 __git_cmd_idx=1 cur=--dry prev=p; _git_regression_proof; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Ran::of(repo.command("bash").args(["-c", aliased])).out, "--dry-run\n");
}

#[test]
fn the_demo_proves_its_fix_outside_any_repository() {
    let mut repo = Repo::empty();
    repo.sh("git config --global commit.gpgSign true && git config --global regressionProof.base nosuch");
    let temporary = repo.path.clone();
    repo.set("TMPDIR", temporary)
        .json(&["demo"])
        .proves_by(&["zero is plural"])
        .says("## Regression Evidence");
    assert_eq!(repo.sh("ls -A . \"$XDG_CACHE_HOME\" 2>/dev/null | grep -c proof || ls -A").out, "0\n");
}

#[test]
fn doctor_gives_each_problem_its_cure() {
    let repo = Repo::new(BASE);
    repo.rp(&["doctor"]).exits(0);
    repo.write(&[
        (".regression-proof/config.json", r#"{"bse": 1}"#),
        (".regression-proof/report.json", "{"),
        (".regression-proof-policy.json", "["),
    ]);
    let checks = repo.json(&["doctor"]).exits(2).value()["checks"].as_array().unwrap().clone();
    let problems: Vec<_> = checks
        .iter()
        .filter(|check| check["state"] == "problem" && check["cure"].is_string())
        .map(|check| &check["name"])
        .collect();
    assert_eq!(problems, ["config", "policy", "report"]);
}
