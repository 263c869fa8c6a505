//! What each command costs beside the tests that it runs.

use std::time::{Duration, Instant};

use git_regression_proof::system::process::{self, Launch};
use git_regression_proof::system::sandbox::Sandbox;
use git_regression_proof::system::scratch::Home;

use crate::harness::{self, BASE, BINARY, FIX, RUN, Repo, TEST};
use crate::measure::{TOOL, compare, large, peak_memory, revert_and_rerun};

/// What the tool adds around each step, how long a slow test takes, and how many runs a refutation needs.
pub fn steps() {
    const ROUNDS: u32 = 200;
    let repo = Repo::fixed();
    let slot = Sandbox::open(repo.outside.as_path().try_into().unwrap()).unwrap();
    let (home, argv) = (Home::plan(&slot, &|_| true, &[]), ["true".into()]);
    let writable: Vec<_> =
        ["/dev", "/tmp"].into_iter().map(Into::into).chain([repo.outside.clone()]).collect();
    let [enclosed, bare] = [true, false].map(|is_enclosed| {
        let started = Instant::now();
        for _ in 0..ROUNDS {
            let mut environment = std::env::vars_os().collect();
            if is_enclosed {
                home.renew(&slot, false).unwrap();
                home.enter(&mut environment);
            }
            let (writable, timeout) = (is_enclosed.then_some(&writable[..]), Duration::from_secs(10));
            process::run(
                &Launch { argv: &argv, folder: &repo.path, environment: &environment, timeout, writable },
                &mut |_| (),
            )
            .unwrap();
        }
        started.elapsed().as_secs_f64() * 1000.0 / f64::from(ROUNDS)
    });
    println!("| What confinement and the new home add to a step | {:.1} ms | | | 5 ms |", enclosed - bare);

    repo.write(&[("tests/add.sh", &format!("sleep 4\n{}", TEST[0].1))]);
    compare(
        "Default `prove`, a test of 4 s",
        &repo,
        1,
        (&format!("{TOOL} prove"), &revert_and_rerun(RUN, "lib.sh")),
        2.3,
    );

    let repo = Repo::new(BASE);
    let write_all = |text| {
        for n in 0..30 {
            repo.write(&[(&format!("lib/{n}.sh"), &format!("f{n}() {{ {text}; }}\n"))]);
        }
    };
    write_all("true");
    repo.commit(&[]).sh("git branch -f main");
    write_all(":");
    let answer = repo
        .write(&[("tests/load.sh", "set -e\nfor file in lib/*.sh; do . \"./$file\"; done\n")])
        .json(&["prove"])
        .gives("refuted", "red-passed");
    println!("| Refuting a change of 30 files | {} runs | | | 20 |", answer.err.matches(" s]").count());
}

pub fn record() {
    let repo = Repo::recorded(RUN);
    compare(
        "`green` around a 0.5 s command",
        &repo,
        15,
        (&format!("{TOOL} green 'sleep 0.5'"), "sh -c 'sleep 0.5'"),
        1.08,
    );
    let [failing, passing] =
        ["1", "0"].map(|code| format!("{TOOL} green 'echo wrong sum; exit {code}'; true"));
    compare("A failing `green`", &repo, 15, (&failing, &passing), 1.5);
}

pub fn daily() {
    let mut repo = large(5000, 10);
    repo.commit(&[]).sh(&format!("{TOOL} prove '{RUN}' && sleep 1.1"));
    let status = format!("{TOOL} status");
    compare(
        "`prove --if-stale`, fresh",
        &repo,
        15,
        (&format!("{TOOL} prove --if-stale '{RUN}'"), &status),
        2.0,
    );
    compare("`prove --gate`, not a fix", &repo, 15, (&format!("{TOOL} prove --gate"), &status), 2.0);
    let hook = format!("{TOOL} stop-hook '{RUN}' < ../input");
    repo.write(&[("../input", "{}")]);
    compare("`stop-hook`, nothing changed", &repo, 15, (&hook, &status), 2.0);
    repo.sh(&format!("git switch -qc docs main && echo more >> README.md && git commit -qam 'Fix a typo' && {TOOL} diff; sleep 1.1; git status"));
    compare(
        "`prove --gate`, a fix to documentation",
        &repo,
        15,
        (&format!("{TOOL} prove --gate"), &format!("{status}; true")),
        2.0,
    );
    repo.sh(&format!("git switch -q fix && sleep 1.1 && git status && {TOOL} prove '{RUN}'"));
    compare("`body`", &repo, 15, (&format!("{TOOL} body"), &status), 2.0);
    let outside = repo.outside.clone();
    repo.set("PROOF_BINARY", BINARY).set("RUNNER_TEMP", outside).set("INPUT_COMMAND", RUN);
    let action = format!("bash '{}/action/run.sh'", harness::source_folder().display());
    compare(
        "The Action's script",
        &repo,
        7,
        (&action, &format!("{TOOL} prove --green-ref HEAD '{RUN}'")),
        1.5,
    );

    let repo = Repo::new(FIX);
    let history = "for n in $(seq 1000); do [ $n != 317 ] || sed -i.old s/+/-/ lib.sh; echo N=$n >> lib.sh; git commit -qam $n; done; rm lib.sh.old";
    repo.sh(&format!("{history}; git branch -f main"));
    repo.write(TEST).write(FIX).json(&["prove"]).proves();
    println!("| `bisect`, 1,000 commits | {} tried | | | 25 |", repo.json(&["bisect"]).value()["tried"]);
}

pub fn audit() {
    let repo = large(5000, 0);
    repo.sh("for n in $(seq 201); do echo \"n=$n\" > lib.sh; echo \". ./lib.sh; [ \\$n = $n ]\" > tests/add.sh; git add -A; git commit -qm $n; done");
    let arguments = |range| ["audit", range, "--repeat", "1", RUN];
    let audit = format!("{TOOL} audit HEAD~20.. --repeat 1 '{RUN}'");
    let one_by_one =
        format!("for n in $(seq 19 -1 0); do {TOOL} prove --commit HEAD~$n --repeat 1 '{RUN}' || exit; done");
    assert_eq!(repo.json(&arguments("HEAD~20..")).out.matches(r#""verdict":"proven""#).count(), 20);
    compare("`audit`, 20 commits", &repo, 3, (&audit, &one_by_one), 1.0);
    let [many, few] = ["HEAD~200..", "HEAD~20.."].map(|range| peak_memory(&repo, &arguments(range)));
    println!(
        "| Memory, `audit` of 10 times the commits (200) | {many:.1} MB | {few:.1} MB | {:.2} | |",
        many / few
    );
}
