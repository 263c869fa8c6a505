//! `prove`: the split and the verdict, on a project in shell.

use serde_json::json;

use crate::harness::{BASE, FIX, RUN, Repo, TEST, VACUOUS};

#[test]
fn uncommitted_work_is_split_and_proven() {
    let repo = Repo::fixed();
    let proof = repo.write(&[(".env", "A=1")]).prove(&[RUN]).proves().value();
    assert_eq!(proof["split"], json!({"tests": ["tests/add.sh"], "fix": ["lib.sh"], "bothSides": [".env"]}));
    assert_eq!(
        [&proof["red"]["runs"], &proof["green"]["runs"], &proof["commit"]],
        [&json!(3), &json!(3), &json!(null)]
    );
    repo.commit(&[]).status().proves();
}

#[test]
fn the_rerun_line_makes_the_same_evidence() {
    let repo = Repo::new(BASE);
    repo.write(TEST)
        .rp(&[
            "red",
            "--cwd",
            "tests",
            "--red-contains",
            "wrong sum",
            "--red-not-match",
            "-it's",
            "cd ..; sh 'tests/add.sh'",
        ])
        .exits(0);
    let rerun = repo.write(FIX).json(&["green"]).value()["rerun"].as_str().unwrap().to_owned();
    let again = repo.sh(&format!("{rerun} --json")).proves().value();
    assert_eq!(again["rerun"], rerun);
}

#[test]
fn renames_deletions_modes_and_links_reach_both_sides() {
    let repo = Repo::new(&[("tests/old.sh", "exit 1"), ("a.sh", "a"), ("swap", "file"), ("tool.sh", "")]);
    let test = "[ ! -e tests/old.sh ] && [ -L tests/link ] && [ -x tests/new.sh ] || exit 127\n[ -e b.sh ] && [ ! -e a.sh ] && [ -x tool.sh ] && [ -d swap ]";
    repo.sh("git mv tests/old.sh tests/new.sh && chmod +x tests/new.sh tool.sh && mv a.sh b.sh && ln -s nowhere tests/link && rm swap");
    repo.write(&[("tests/new.sh", test), ("swap/inner.sh", "")]).prove(&["tests/new.sh"]).proves();
}

#[test]
fn the_baseline_is_the_merge_base() {
    let repo = Repo::fixed();
    repo.commit(&[]).sh("git switch -q main");
    repo.commit(FIX).sh("git switch -q fix");
    repo.prove(&[RUN]).proves();
}

#[test]
fn what_is_missing_is_named() {
    let repo = Repo::new(BASE);
    repo.prove(&[]).gives("inconclusive", "no-fix").says("--commit HEAD");
    repo.write(FIX).prove(&[]).gives("inconclusive", "no-test").exits(1);
    repo.write(&[("tests/add.exs", "")])
        .prove(&[])
        .gives("inconclusive", "no-command")
        .says("YOUR TEST COMMAND");
    repo.write(BASE).prove(&[RUN]).gives("inconclusive", "no-fix");
}

#[test]
fn a_red_that_passes_is_blamed_on_the_test_only_after_the_checks() {
    let repo = Repo::new(&[BASE, &[("tests/old.sh", ". ./lib.sh\n")]].concat());
    repo.write(FIX).write(VACUOUS).prove(&[RUN]).gives("refuted", "red-passed").exits(1);
    repo.prove(&["sh tests/old.sh"]).gives("inconclusive", "test-not-run");
    repo.write(&[("tests/add.sh", ". \"$OUTSIDE/my repo/lib.sh\"\n")])
        .prove(&[RUN])
        .gives("inconclusive", "fix-not-loaded");
}

#[test]
fn the_absence_of_a_new_file_cannot_fake_red() {
    let repo = Repo::new(BASE);
    repo.write(FIX).write(&[
        ("repro.sh", ". ./lib.sh\n"),
        ("examples/case.txt", "0"),
        ("inputs/case.py", ""),
    ]);
    repo.prove(&["sh repro.sh"]).gives("refuted", "red-passed").says("--fix examples/case.txt");
    for reader in [
        "cat inputs/case.py",
        "echo 1..1; cat inputs/case.py && echo ok 1 - a || { echo not ok 1 - a; exit 1; }",
    ] {
        repo.write(&[("tests/add.sh", reader)])
            .prove(&[RUN])
            .gives("inconclusive", "did-not-load")
            .says("--test inputs/case.py");
    }
}

#[test]
fn a_test_that_passes_only_once_is_flaky_however_slow() {
    let repo = Repo::fixed();
    repo.prove(&["mkdir \"$OUTSIDE/quick\""]).gives("inconclusive", "flaky");
    repo.prove(&["mkdir \"$OUTSIDE/slow\" && sleep 5.1"]).gives("inconclusive", "flaky");
}

#[test]
fn one_slow_failure_of_green_is_not_yet_a_refutation() {
    let fails_once = "! mkdir \"$OUTSIDE/slow\" || ! sleep 5.1";
    Repo::fixed().prove(&[fails_once]).gives("inconclusive", "flaky");
}

#[test]
fn a_commit_without_a_test_is_told_how_to_take_in_the_one_before() {
    let repo = Repo::new(BASE);
    let commit = repo.commit(TEST).commit(FIX).sh("git rev-parse --short=12 HEAD").out;
    let both = format!("prove --base {0}~2 --green-ref {0}", commit.trim());
    repo.rp(&["prove", "--commit", "HEAD"]).exits(1).says(&both);
    repo.sh(&format!("git regression-proof {both} --json '{RUN}'")).proves();
}

#[test]
fn an_expectation_that_is_edited_in_a_helper_is_no_fix() {
    let test = ("tests/add.sh", ". ./lib.sh; . ./helpers.sh; [ \"$(add 2 3)\" = \"$SUM\" ]");
    let repo = Repo::new(&[BASE, &[test, ("helpers.sh", "SUM=5")]].concat());
    repo.write(&[("helpers.sh", "SUM=-1")]).prove(&[RUN]).gives("inconclusive", "no-fix");
    repo.write(&[("lib.sh", &format!("# Adds.\n{}", BASE[0].1))])
        .prove(&[RUN])
        .gives("inconclusive", "no-fix")
        .says("--fix helpers.sh");
}

#[test]
fn evidence_for_a_ref_is_judged_against_that_ref() {
    let repo = Repo::with_red_commit();
    repo.sh("git switch -q main");
    let commit =
        repo.prove(&["--green-ref", "fix", RUN]).proves().value()["commit"].as_str().unwrap().to_owned();
    repo.write(&[("README.md", "edited")]).rp(&["body"]).exits(0).says(&commit[..12]);
    repo.sh("git branch -f fix red");
    repo.status().gives("stale", "content-changed");
}

#[test]
fn a_red_from_the_worktree_is_not_paired_with_a_recorded_green() {
    let repo = Repo::fixed();
    repo.write(&[("out/needed", "")]).prove(&["test -e out/needed"]).gives("inconclusive", "test-not-run");
    repo.json(&["green"]).gives("missing", "no-red");
}

#[test]
fn a_test_that_only_greens_build_file_lists_is_not_refuted() {
    let repo =
        Repo::new(&[BASE, &[("meson.build", "tests/old.sh"), ("tests/old.sh", ". ./lib.sh")]].concat());
    repo.write(&[TEST, FIX, &[("meson.build", "tests/old.sh tests/add.sh")]].concat());
    let refusal = repo
        .prove(&["for each in $(cat meson.*); do sh $each || exit; done"])
        .gives("inconclusive", "test-not-run");
    repo.sh(&format!("{} --json", refusal.value()["next"].as_str().unwrap())).proves();
}

#[test]
fn an_input_that_runs_rewrite_is_still_there_and_counts_once_tracked() {
    let (repo, command) = (Repo::fixed(), format!("test -s cases.txt && echo >> cases.txt && {RUN}"));
    repo.write(&[("cases.txt", "2 3")]).rp(&["green", &command]).exits(0);
    repo.prove(&[&command]).proves();
    repo.commit(&[]).status().proves();
    repo.commit(&[("cases.txt", "")]).status().gives("stale", "content-changed");
}

#[test]
fn green_has_what_only_looks_like_litter_or_a_body() {
    let repo = Repo::fixed();
    repo.rp(&["green", "echo 5 > made.txt; echo 5 > tests/a.snap"]).exits(0);
    repo.write(&[("examples/empty.md", ""), ("template.md", "## Regression Evidence\n")])
        .sh("git add made.txt");
    repo.prove(&[&format!("cat made.txt tests/a.snap examples/empty.md template.md && {RUN}")]).proves();
}

#[test]
fn a_log_of_the_tools_output_is_no_part_of_the_change() {
    let repo = Repo::fixed();
    repo.sh(&format!("git regression-proof prove '{RUN}' 2>&1 | tee out.txt"));
    repo.status().proves();
}

#[test]
fn code_that_the_product_loads_is_the_fix_in_any_folder() {
    let repo = Repo::new(&[("lib.sh", ". ./fixtures/add.sh"), ("fixtures/add.sh", BASE[0].1)]);
    repo.write(TEST).write(&[("lib.sh", ". ./fixtures/add.sh # Adds."), ("fixtures/add.sh", FIX[0].1)]);
    repo.prove(&[RUN]).proves();
}

#[test]
fn a_folder_that_does_not_exist_is_a_usage_error() {
    Repo::fixed().prove(&["--cwd", "nope", RUN]).exits(2).says("nope does not exist");
}

#[test]
fn a_dry_run_shows_the_plan_and_does_nothing() {
    let repo = Repo::fixed();
    repo.write(&[("node_modules/a", "")])
        .rp(&["prove", "--dry-run", "touch \"$OUTSIDE/ran\""])
        .exits(0)
        .says("tests/add.sh  (in a test folder)")
        .says("node_modules");
    assert_eq!(repo.sh("ls -A .. . | grep -cE 'ran|cache|regression' || true").out, "0\n");
}
