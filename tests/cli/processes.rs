//! Running commands safely: no process left behind, and no secret stored.

use crate::harness::{BASE, BINARY, FIX, RUN, Ran, Repo, TEST, eventually};

const DAEMON: &str =
    "setsid sh -c 'echo $$ > \"$OUTSIDE/pid\"; exec sleep 600' & until [ -s \"$OUTSIDE/pid\" ]; do :; done";

#[test]
fn a_timeout_ends_even_a_child_that_ignores_it() {
    let repo = Repo::new(BASE);
    repo.json(&["red", "--timeout-ms", "500", "trap '' TERM; sleep 600 & echo $! > \"$OUTSIDE/pid\"; wait"])
        .gives("inconclusive", "timed-out")
        .exits(5);
    assert!(!repo.is_alive(&repo.pid()));
}

#[test]
fn a_background_child_neither_hangs_nor_survives() {
    let repo = Repo::new(BASE);
    repo.rp(&["red", "sleep 600 & echo $! > \"$OUTSIDE/pid\"; read nothing"]).exits(0);
    assert!(!repo.is_alive(&repo.pid()));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux lets a process adopt orphans")]
fn a_daemon_does_not_survive() {
    let repo = Repo::new(BASE);
    repo.rp(&["green", DAEMON]).exits(0);
    assert!(!repo.is_alive(&repo.pid()));
}

/// A container's entry script may start a database, and then become the tool.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs setsid")]
fn a_daemon_from_before_the_run_survives() {
    let repo = Repo::fixed();
    repo.sh(&format!("exec > /dev/null 2>&1; {DAEMON}; exec git-regression-proof prove '{RUN}'"));
    assert!(repo.is_alive(&repo.pid()));
    repo.sh(&format!("kill {}", repo.pid()));
}

/// As under `docker exec`, the session and the process group began outside, so their ids read as 0.
#[test]
#[ignore = "needs unshare"]
fn a_pid_namespace_changes_nothing() {
    let repo = Repo::fixed();
    let inside = |arguments: &[&str]| {
        Ran::of(repo.command("unshare").args(["--map-root-user", "--pid", "--fork"]).args(arguments))
    };
    inside(&["--mount-proc", BINARY, "--json", "prove", RUN]).proves();
    // Here /proc still lists the processes outside.
    inside(&["git", "regression-proof", "--json", "prove", RUN]).proves();
    let script = "git regression-proof green \"$0\" && ! kill -0 $(cat \"$OUTSIDE/pid\")";
    inside(&["--mount-proc", "sh", "-c", script, DAEMON]).exits(0);
}

#[test]
fn a_signal_ends_the_test_and_is_recorded() {
    for (subcommand, signal) in [("red", "INT"), ("prove", "TERM")] {
        let repo = Repo::fixed();
        let mut tool = repo.spawn(&[subcommand, "echo $$ > \"$OUTSIDE/pid\"; exec sleep 600"]);
        let pid = repo.pid();
        repo.sh(&format!("kill -{signal} {0}; kill -{signal} {0}", tool.id()));
        assert_eq!(tool.wait().unwrap().code(), Some(5));
        assert!(!repo.is_alive(&pid));
        repo.status().gives("inconclusive", "interrupted");
    }
}

#[test]
fn killing_the_tool_ends_the_test_too() {
    let repo = Repo::fixed();
    let mut tool = repo.spawn(&["prove", "sleep 0.3; echo $$ > \"$OUTSIDE/pid\"; exec sleep 600"]);
    let pid = repo.pid();
    tool.kill().and_then(|()| tool.wait()).unwrap();
    eventually(|| !repo.is_alive(&pid));
}

#[test]
fn binary_output_and_a_closed_pipe_do_no_harm() {
    let repo = Repo::recorded(&format!("head -c 300000 /dev/urandom; {RUN}"));
    repo.sh("git regression-proof green 2>&1 | true; git regression-proof body --excerpt | true");
    repo.status().proves();
}

#[test]
fn the_users_own_runner_flags_are_kept() {
    let mut repo = Repo::new(BASE);
    repo.set("GOFLAGS", "-mod=mod")
        .set("PYTEST_ADDOPTS", "-x")
        .rp(&["green", "echo \"[$GOFLAGS|$PYTEST_ADDOPTS]\""])
        .logs("[-test.v -count=1 -mod=mod|-rap -x]");
}

fn stored(repo: &Repo) -> String {
    repo.sh("cat .regression-proof/report.json .regression-proof/logs/* 2>/dev/null; git regression-proof body --excerpt; git regression-proof status --json").out
}

#[test]
fn secrets_reach_neither_disk_nor_body() {
    let (token, key) = (format!("ghp_{}", "aB3d".repeat(9)), "x7Kq".repeat(16));
    let pem = format!(
        "-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\n",
        format!("{key}\n").repeat(2000)
    );
    let mut repo = Repo::new(BASE);
    repo.write(&[
        ("../leak", &pem.repeat(3)),
        (".regression-proof/config.json", r#"{"outputCapture": "full"}"#),
    ])
    .write(TEST);
    let command = format!(
        "cat ../leak; echo 1..1; A_TOKEN={token} {RUN} || n='not '; echo \"${{n}}ok 1 - $DB_PASSWORD $HOME/x\"; [ -z \"$n\" ]"
    );
    repo.set("DB_PASSWORD", "correct-horse").rp(&["red", &command]).exits(0);
    repo.write(FIX).rp(&["green"]).exits(2).says("secret");
    repo.json(&["green", "--test", &token, &command]).proves_by(&["[redacted] ~/x"]);
    let stored = stored(&repo);
    assert!(
        stored.contains("wrong sum")
            && ![&*token, &key, "correct-horse"].iter().any(|secret| stored.contains(secret))
    );
}

#[test]
fn no_output_is_stored_under_none() {
    let repo = Repo::new(BASE);
    repo.write(&[(".regression-proof/config.json", r#"{"outputCapture": "none"}"#)])
        .write(TEST)
        .rp(&["red", "--red-match", "wr.ng", RUN])
        .exits(0);
    repo.write(FIX).rp(&["green"]).exits(0);
    assert!(!stored(&repo).contains("wrong sum"));
}

#[test]
fn a_command_with_the_home_folder_is_stored_without_it_and_reused() {
    let mut repo = Repo::new(BASE);
    let home = repo.outside.clone();
    let command = format!("test -e {}/gitconfig && {RUN}", home.display());
    repo.set("HOME", home).write(TEST).rp(&["red", &command]).exits(0);
    repo.write(FIX).json(&["green"]).proves().says("test -e ~/gitconfig");
}
