//! `prove` and `verify-commits`, on a project in shell.

use serde_json::json;

use crate::harness::{BASE, FIX, RUN, Ran, Repo, TEST};

const VACUOUS: crate::harness::Files = &[("tests/add.sh", ". ./lib.sh\n[ \"$(add 2 0)\" = 2 ]\n")];

fn with_red_commit() -> Repo {
    let repo = Repo::new(BASE);
    repo.commit(TEST).sh("git branch red");
    repo.commit(FIX);
    repo
}

#[track_caller]
fn verify(repo: &Repo, arguments: &[&str]) -> Ran {
    repo.isolated(&[&["verify-commits", "--red-ref", "red"], arguments, &[RUN]].concat())
}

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
    repo.write(TEST).prove(&[]).gives("inconclusive", "no-command").says("YOUR TEST COMMAND");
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
fn a_test_that_minds_the_caches_hidden_folder_is_not_refuted() {
    let mut repo = Repo::fixed();
    let outside = repo.outside.clone();
    repo.set("XDG_CACHE_HOME", outside.join(".cache")).set("HOME", outside);
    let command = format!("pwd | grep -qv '/\\.' && {RUN}");
    let doubt = repo.prove(&[&command]).gives("inconclusive", "worktree-incomplete").value();
    repo.sh(&format!("{} --json", doubt["next"].as_str().unwrap())).proves();
    repo.prove(&["false"]).gives("refuted", "green-failed");
    repo.set("TMPDIR", "/no/such/folder").prove(&["false"]).gives("refuted", "green-failed");
}

#[test]
fn what_one_side_leaves_behind_never_reaches_the_other() {
    let repo = Repo::fixed();
    let build_once = "[ -e out/lib.sh ] || { mkdir out; cp lib.sh out/; chmod 500 out; }; . out/lib.sh; [ $(add 2 3) = 5 ]";
    repo.prove(&[build_once]).proves();
    repo.prove(&[build_once]).proves();
}

#[test]
fn an_ignored_file_is_named_when_missed_and_copied_when_asked() {
    let repo = Repo::fixed();
    let command =
        "{ read sum < out/sum; } 2>/dev/null && echo 0 > out/sum; . ./lib.sh; [ $(add 2 3) = \"$sum\" ]";
    repo.write(&[("out/sum", "5\n")])
        .prove(&[command])
        .gives("inconclusive", "worktree-incomplete")
        .says("--borrow out");
    repo.prove(&["--borrow", "out/**", command]).proves();
    repo.prove(&[command]).gives("inconclusive", "worktree-incomplete");
}

#[test]
fn packages_are_copied_once_and_again_when_they_change() {
    let repo = Repo::fixed();
    let command = format!("grep -q \"$WANTED\" node_modules/a/lib/deep && {RUN}");
    let mut repo = repo;
    repo.write(&[("node_modules/a/lib/deep", "one")]).sh("ln -s \"$PWD/lib.sh\" node_modules/self");
    repo.set("WANTED", "one").prove(&[&command]).proves().says("copying node_modules");
    assert!(!repo.prove(&["grep -q + node_modules/self"]).proves().err.contains("copying"));
    repo.set("WANTED", "two")
        .write(&[("node_modules/a/lib/deep", "two")])
        .prove(&["--setup-command", "echo two >> node_modules/a/lib/deep", &command])
        .proves();
    repo.prove(&["--no-borrow", "test -e node_modules"]).gives("inconclusive", "worktree-incomplete");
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
fn a_missing_build_is_suspected_before_other_dependencies() {
    let manifest =
        |version: &str| format!(r#"{{"scripts": {{"build": ""}}, "dependencies": {{"a": "{version}"}}}}"#);
    let repo =
        Repo::new(&[BASE, &[("package.json", &manifest("1")), (".gitignore", "node_modules\nout")]].concat());
    repo.commit(&[TEST, FIX].concat()).commit(&[
        ("package.json", &manifest("2")),
        ("node_modules/a/index.js", ""),
        ("out/run.sh", ""),
    ]);
    repo.prove(&["--commit", "HEAD~", "sh out/run.sh"])
        .gives("inconclusive", "did-not-load")
        .says("--setup-command 'npm run build'");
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
            .says("red failed with the checkout's packages");
    }
    repo.prove(&["sh nosuch.sh"])
        .gives("inconclusive", "did-not-load")
        .says("--setup-command 'npm install --no-package-lock'");
}

#[test]
fn a_proof_stands_if_red_had_the_packages_that_the_change_replaces() {
    let repo = Repo::new(
        &[BASE, &[("package.json", r#"{"dependencies": {"a": "1"}}"#), (".gitignore", "node_modules")]]
            .concat(),
    );
    repo.write(TEST).write(FIX).write(&[("node_modules/a/index.js", "")]);
    repo.write(&[("package.json", r#"{"dependencies": {"a": "1", "added": "1"}}"#)]).prove(&[RUN]).proves();
    repo.commit(&[("package.json", r#"{"dependencies": {"a": "2"}}"#)]).sh("git switch -q main");
    repo.prove(&["--green-ref", "fix", RUN]).proves();
}

#[test]
fn an_expectation_that_is_edited_in_a_helper_is_no_fix() {
    let test = ("tests/add.sh", ". ./lib.sh; . ./helpers.sh; [ \"$(add 2 3)\" = \"$SUM\" ]");
    let repo = Repo::new(&[BASE, &[test, ("helpers.sh", "SUM=5")]].concat());
    repo.write(&[("helpers.sh", "SUM=-1")]).prove(&[RUN]).gives("inconclusive", "no-fix");
    repo.write(&[("lib.sh", &format!("# Adds.\n{}", BASE[0].1))])
        .prove(&[RUN])
        .gives("refuted", "red-passed")
        .says("--fix helpers.sh");
}

#[test]
fn evidence_for_a_ref_is_judged_against_that_ref() {
    let repo = with_red_commit();
    repo.sh("git switch -q main");
    let commit =
        repo.prove(&["--green-ref", "fix", RUN]).proves().value()["commit"].as_str().unwrap().to_owned();
    repo.write(&[("README.md", "edited")]).rp(&["body"]).exits(0).says(&commit[..12]);
    repo.sh("git branch -f fix red");
    repo.status().gives("stale", "content-changed");
}

#[test]
fn evidence_for_a_clean_head_goes_stale_with_the_checkout() {
    let repo = with_red_commit();
    verify(&repo, &[]).proves();
    repo.write(BASE).status().gives("stale", "content-changed");
}

#[test]
fn a_red_from_the_worktree_is_not_paired_with_a_recorded_green() {
    let repo = Repo::fixed();
    repo.write(&[("out/needed", "")])
        .prove(&["test -e out/needed"])
        .gives("inconclusive", "worktree-incomplete");
    repo.json(&["green"]).gives("missing", "no-red");
}

#[test]
fn red_runs_with_greens_tests() {
    let repo = with_red_commit();
    repo.commit(&[("tests/add.sh", &format!("# tidied\n{}", TEST[0].1))]);
    verify(&repo, &[]).proves().says("red ran with green's");
    verify(repo.commit(VACUOUS), &[]).gives("refuted", "red-passed");
}

#[test]
fn breaking_the_code_first_proves_nothing() {
    for (breakage, undo) in [
        ("echo 'add() { :; }' > lib.sh", "git checkout -q main lib.sh"),
        ("touch broken.conf", "rm broken.conf"),
    ] {
        let repo = Repo::new(FIX);
        repo.write(&[("tests/add.sh", &format!("[ ! -e broken.conf ] || exit 1\n{}", TEST[0].1))])
            .sh(breakage);
        repo.commit(&[]).sh(&format!("git branch red && {undo}"));
        verify(&repo, &[]).gives("inconclusive", "no-fix");
        verify(repo.commit(&[("other.sh", "")]), &["--green-ref", "HEAD"]).gives("refuted", "red-passed");
    }
}

#[test]
fn a_helper_that_the_merge_base_lacks_does_not_hide_the_breaking() {
    let repo = Repo::new(FIX);
    repo.commit(&[BASE[0], ("common.sh", ""), ("tests/add.sh", &format!(". ./common.sh\n{}", TEST[0].1))])
        .sh("git branch red");
    verify(repo.commit(FIX), &[]).gives("refuted", "red-passed");
}

#[test]
fn a_test_that_only_greens_build_file_lists_is_not_refuted() {
    let repo =
        Repo::new(&[BASE, &[("meson.build", "tests/old.sh"), ("tests/old.sh", ". ./lib.sh")]].concat());
    repo.write(&[TEST, FIX, &[("meson.build", "tests/old.sh tests/add.sh")]].concat());
    let refusal = repo
        .prove(&["for each in $(cat meson.build); do sh $each || exit; done"])
        .gives("inconclusive", "test-not-run");
    repo.sh(&format!("{} --json", refusal.value()["next"].as_str().unwrap())).proves();
}

#[test]
fn whatever_git_cannot_see_is_named_when_green_fails() {
    for (make, needed) in [
        ("mkdir out", "out"),
        ("touch tests/a.log", "tests/a.log"),
        ("git init -q lib && touch lib/a", "lib"),
    ] {
        let (repo, command) =
            (Repo::fixed(), format!("test -e {needed} && git rev-parse -q --verify main && {RUN}"));
        repo.sh(&format!("echo '*.log' >> .git/info/exclude; {make}"));
        repo.prove(&[&command])
            .gives("inconclusive", "worktree-incomplete")
            .says(&format!("--borrow {needed}"));
        repo.prove(&["--borrow", needed, &command]).proves();
    }
}

#[test]
fn a_configured_build_folder_is_never_borrowed() {
    let repo = Repo::fixed();
    repo.write(&[("CMakeLists.txt", ""), ("out/CMakeCache.txt", "")])
        .prove(&["test -e out"])
        .says("--setup-command 'cmake -B build");
    repo.prove(&["--borrow", "out", RUN]).exits(2).says("cannot be borrowed");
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
fn an_ignored_log_is_missed_only_if_something_names_it() {
    let repo = Repo::new(&[BASE, &[(".gitignore", "*.log")]].concat());
    repo.write(&[TEST, FIX, &[("input.log", "")]].concat());
    repo.prove(&["false"]).gives("refuted", "green-failed");
    repo.prove(&["test -f input.log"]).gives("inconclusive", "worktree-incomplete");
}

#[test]
fn a_fix_that_came_from_the_base_is_not_the_branchs() {
    let repo = with_red_commit();
    repo.sh("git reset -q --hard red");
    repo.commit(&[("other.sh", "# No fix.")]).sh("git switch -q main");
    repo.commit(FIX).sh("git switch -q fix && git merge -q --no-commit main");
    repo.prove(&[RUN]).gives("inconclusive", "fix-not-loaded");
    verify(repo.commit(&[]), &[]).gives("refuted", "red-passed");
}

#[test]
fn merging_the_base_does_not_spoil_a_real_fix() {
    let repo = with_red_commit();
    repo.sh("git switch -q main");
    repo.commit(&[("other.sh", "")]).sh("git switch -q fix && git merge -q --no-edit main");
    verify(&repo, &[]).proves().says("newer commits of the base");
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
fn code_that_is_a_test_only_by_its_folder_is_named_when_red_passes() {
    let repo = Repo::new(&[("lib.sh", ". ./fixtures/add.sh"), ("fixtures/add.sh", BASE[0].1)]);
    repo.write(TEST).write(&[("lib.sh", ". ./fixtures/add.sh # Adds."), ("fixtures/add.sh", FIX[0].1)]);
    let next = repo.prove(&[RUN]).exits(1).value()["next"].as_str().unwrap().to_owned();
    repo.sh(&format!("{next} --json")).proves();
}

#[test]
fn a_folder_that_does_not_exist_is_a_usage_error() {
    Repo::fixed().prove(&["--cwd", "nope", RUN]).exits(2).says("nope does not exist");
}

#[test]
fn a_fix_that_is_already_merged_can_be_verified() {
    let repo = with_red_commit();
    repo.sh("git switch -q main && git merge -q fix");
    verify(&repo, &[]).proves();
}

#[test]
fn setup_obeys_its_artifact_policy() {
    let repo = with_red_commit();
    let (ignored, unignored) =
        (["--setup-command", "mkdir out; touch out/x"], ["--setup-command", "echo more >> README.md"]);
    let listing = |glob| {
        [&unignored[..], &["--setup-artifact-policy", "allow-listed", "--allow-setup-change", glob]].concat()
    };
    verify(&repo, &ignored).proves();
    verify(&repo, &[&ignored[..], &["--setup-artifact-policy", "no-changes"]].concat())
        .exits(4)
        .says("out/x");
    verify(&repo, &unignored).gives("inconclusive", "setup-failed").exits(4).says("README.md");
    repo.status().gives("inconclusive", "setup-failed").exits(1);
    verify(&repo, &listing("*.txt")).exits(4);
    verify(&repo, &listing("*.md")).proves().says("allow-listed files: README.md");
    verify(&repo, &["--setup-command", "exit 1"]).gives("inconclusive", "setup-failed").exits(4);
}

#[test]
fn git_in_the_worktree_works_and_stays_there() {
    let repo = with_red_commit();
    repo.sh("git tag -a -m v1 v1 main; printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout");
    verify(
        &repo,
        &["--setup-command", "git describe | grep ^v1 && git config core.hooksPath x && git tag mine-$$"],
    )
    .proves();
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
