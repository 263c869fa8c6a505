//! Kills, races, a full disk and input past the limits.

use std::time::{Duration, Instant};

use crate::harness::{BASE, FIX, RUN, Repo};

#[test]
fn a_kill_at_any_moment_loses_nothing() {
    let repo = Repo::recorded(RUN);
    repo.write(&[("node_modules/a/index.js", "")]);
    let before = repo.contents();
    let mut random = fastrand::Rng::with_seed(8);
    let kills = std::env::var("KILLS").map_or(12, |kills| kills.parse().unwrap());
    for subcommand in ["red", "green", "prove"] {
        // The length of one run only spreads the kills over it.
        let started = Instant::now();
        repo.rp(&[subcommand, RUN]);
        let length = started.elapsed();
        for _ in 0..kills {
            if random.bool() {
                repo.sh("rm -rf \"$XDG_CACHE_HOME\" || true");
            }
            let mut tool = repo.spawn(&[subcommand, RUN]);
            std::thread::sleep(length.mul_f64(random.f64()) + Duration::from_micros(1));
            tool.kill().and_then(|()| tool.wait()).unwrap();
            let status = repo.status().value();
            assert!(status["verdict"].is_string() && status["reason"] != "unreadable-report", "{status}");
            repo.is_unchanged_since(&before);
            if subcommand == "prove" {
                repo.prove(&["--repeat", "1", RUN]).proves();
            }
        }
    }
}

#[test]
fn runs_at_once_take_turns() {
    let repo = Repo::fixed();
    let before = repo.contents();
    let command = format!("sleep 0.1; {RUN}");
    for mut tool in [(); 3].map(|()| repo.spawn(&["prove", &command])) {
        assert_eq!(tool.wait().unwrap().code(), Some(0));
    }
    repo.is_unchanged_since(&before);
    assert_eq!(repo.read(".git/info/exclude").matches(".regression-proof").count(), 1);
}

#[test]
fn a_wrecked_worktree_heals() {
    let repo = Repo::fixed();
    for wreck in [
        "echo junk > git/index",
        "touch git/index.lock",
        "rm -r work",
        "rm -r git/objects",
        "cd work/*/*/* && rm -r tests .git && git init -q",
    ] {
        repo.prove(&["--repeat", "1", RUN]).proves();
        repo.sh(&format!("cd \"$XDG_CACHE_HOME\"/*/* && {wreck}"));
    }
    repo.prove(&[RUN]).proves();
}

#[test]
fn a_write_that_fails_keeps_the_old_report() {
    let repo = Repo::recorded(RUN);
    repo.try_sh("trap '' XFSZ; ulimit -f 0; git regression-proof red 'exit 1'").exits(3).says("cannot write");
    repo.status().proves();
}

#[test]
fn a_cache_that_cannot_be_made_gives_way_to_a_private_temporary_folder() {
    let mut repo = Repo::fixed();
    let temporary = repo.outside.join("tmp");
    repo.set("XDG_CACHE_HOME", "/dev/null").set("TMPDIR", temporary).sh("mkdir ../tmp");
    repo.prove(&[RUN]).proves();
    repo.sh("chmod 755 ../tmp/git-regression-proof-*");
    repo.rp(&["prove", RUN]).exits(3).says("set XDG_CACHE_HOME");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/full")]
fn a_full_disk_is_named() {
    Repo::recorded(RUN).try_sh("git regression-proof body > /dev/full").exits(3).says("free some disk space");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux enforces ulimit -d")]
fn input_past_a_limit_is_refused_in_little_memory() {
    let repo = Repo::new(BASE);
    let capped = |file: &str, arguments: &str| {
        repo.try_sh(&format!("mkdir -p .regression-proof; truncate -s 2G {file}; ulimit -d 200000; git regression-proof {arguments}; code=$?; rm {file}; exit $code"))
    };
    capped(".regression-proof-policy.json", "red true").exits(2).says("limit of 1 MiB");
    capped(".regression-proof/config.json", "status").exits(2).says("limit of 1 MiB");
    capped(".regression-proof/report.json", "status").exits(1).says("limit of 256 MiB");
    capped("../r.xml", "green --junit ../r.xml 'touch ../r.xml'; git regression-proof action-summary")
        .says("limit of 64 MiB");
    repo.write(&[("package.json", &format!("{{{}}}", " ".repeat(9 << 20)))]).write(FIX);
    capped("../none", "diff").exits(0).says("could not be parsed");
    capped("../none", &format!("red --red-match {} true", "a".repeat(5000))).exits(2).says("4096");
    capped("../none", "red --red-match '(\\w{999}){999}' true").exits(2).says("size limit");
    capped("../none", "green 'head -c 30000000 /dev/zero' 2>/dev/null").exits(0);
}
