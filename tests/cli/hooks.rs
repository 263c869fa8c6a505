//! The hooks of `docs/hooks.md`, as they stand there.

use crate::harness::{BASE, FIX, Repo, TEST, VACUOUS};

fn script(number: usize) -> &'static str {
    include_str!("../../docs/hooks.md").split("```sh\n").nth(number).unwrap().split("```").next().unwrap()
}

/// A push of a fix is refused until its test shows the bug.
fn guards_a_push(install: impl Fn(&Repo)) {
    let repo = Repo::new(BASE);
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    install(&repo);
    repo.write(VACUOUS).write(FIX).sh("git add -A && git commit -qm 'fix: sums'");
    repo.try_sh("git push -q origin fix").exits(1).says("Refuted");
    repo.try_sh("git switch -q main && git push -q origin fix").exits(1).says("Refuted");
    repo.sh("git switch -q fix");
    repo.commit(TEST).sh("git push -q origin fix && git push -q origin :fix");
}

#[test]
fn the_pre_push_hook_holds_up_a_fix_without_evidence() {
    guards_a_push(|repo| {
        drop(repo.write(&[(".git/hooks/pre-push", script(1))]).sh("chmod +x .git/hooks/pre-push"));
    });
}

#[test]
#[ignore = "needs pytest"]
fn the_entry_for_pre_commit_does_the_same() {
    guards_a_push(|repo| {
        repo.write(&[("../tool/.pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"))]);
        let commit = repo
            .sh("cd ../tool && git init -q && git add . && git commit -qm hooks && git rev-parse HEAD")
            .out;
        let config = format!(
            "repos:\n- repo: {}/tool\n  rev: '{}'\n  hooks:\n  - id: regression-proof\n",
            repo.outside.display(),
            commit.trim()
        );
        repo.commit(&[(".pre-commit-config.yaml", &config)])
            .sh("git branch -f main && pre-commit install --hook-type pre-push");
    });
}

#[test]
fn the_pre_push_hook_lets_an_orphan_branch_through() {
    let repo = Repo::new(BASE);
    repo.write(&[(".git/hooks/pre-push", script(1))])
        .sh("chmod +x .git/hooks/pre-push && git init -q --bare ../remote");
    repo.sh("git switch -q --orphan pages && echo a > a.sh && git add a.sh && git commit -qm 'fix: a'");
    repo.sh("git push -q ../remote pages").says("shares no history");
}

#[test]
fn a_stop_script_around_the_gate_sends_an_agent_back_once() {
    let script = "grep -q '\"stop_hook_active\": *true' && exit 0\ngit regression-proof prove --gate --if-stale --quiet >&2 || exit 2\n";
    sends_back_once(script);
}

#[test]
fn the_stop_hook_sends_an_agent_back_once() {
    sends_back_once(script(2));
}

fn sends_back_once(script: &str) {
    let repo = Repo::new(BASE);
    repo.write(&[("../stop", script)]).write(FIX).sh("git commit -qam 'fix: sums'");
    let stop =
        |is_active: bool| repo.try_sh(&format!("echo '{{\"stop_hook_active\": {is_active}}}' | sh ../stop"));
    stop(false).exits(2).logs("The change has no test.");
    stop(true).exits(0);
    repo.write(TEST);
    stop(false).exits(0);
}
