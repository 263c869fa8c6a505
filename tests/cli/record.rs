//! `red`, `green`, `diff` and `status`.

use serde_json::json;

use git_regression_proof::judge::{Now, assess};
use git_regression_proof::legacy;
use git_regression_proof::model::evidence::Report;
use git_regression_proof::model::finding::{Finding, Verdict};

use crate::harness::{BASE, FIX, RUN, Repo, TEST};

#[test]
fn red_then_green_ends_in_a_ready_body() {
    let repo = Repo::new(BASE);
    repo.status().gives("missing", "no-red").exits(1);
    repo.write(TEST).json(&["red", "--red-match", "^wrong s.m$", RUN]).gives("missing", "no-green").exits(0);
    repo.write(FIX).rp(&["green"]).exits(0);
    let body = repo.rp(&["body", "--issue", "7"]).exits(0);
    let rows = [
        "Regression test failed before fix",
        "Red failure matched",
        "Regression test passed after fix",
        "Changed files",
        "Diff evidence stale",
        "Diff review hint",
    ];
    assert_eq!(rows.map(|label| body.row(label)), ["Yes", "Yes", "Yes", "2", "No", "Low"]);
    assert!(body.out.contains("\n\nFixes #7\n"));
    assert_eq!(repo.status().value()["strength"], "exit-code");
    assert_eq!(
        repo.sh("git status --porcelain; grep -c regression-proof .git/info/exclude").out,
        " M lib.sh\n?? tests/\n1\n"
    );
}

#[test]
fn each_step_exits_by_its_own_result() {
    let repo = Repo::new(BASE);
    for (step, command, code) in [
        ("red", "exit 1", 0),
        ("red", "true", 1),
        ("green", "true", 0),
        ("green", "exit 1", 1),
        ("red", "sh nosuch.sh", 1),
        ("red", "no-such-runner", 4),
        ("red", "./README.md", 4),
        ("red", "kill -KILL $$", 5),
        ("red", "exit 139", 5),
        ("red", " ", 2),
    ] {
        repo.rp(&[step, command]).exits(code);
    }
}

#[test]
fn committing_rewording_and_undoing_keep_evidence_fresh() {
    let repo = Repo::recorded(RUN);
    repo.commit(&[]).sh("git commit -q --amend -m reworded");
    repo.status().proves();
    repo.write(BASE).status().gives("stale", "content-changed").says("lib.sh");
    repo.write(FIX).sh("git switch -q main && git merge -q fix");
    repo.status().proves();
    repo.sh("git switch -q fix && chmod +x lib.sh");
    repo.status().gives("stale", "content-changed");
}

#[test]
fn litter_and_the_tools_own_output_are_no_part_of_the_change() {
    let repo = Repo::recorded(&format!("echo $$ > litter.txt; {RUN}"));
    repo.sh("git regression-proof body > note.md && git regression-proof body -o pr-body.md && git regression-proof body | tee tee.md");
    repo.sh("git regression-proof body -o .pr-body && cd tests && git regression-proof body > a.md");
    repo.sh("git regression-proof status && rm tests/a.md");
    repo.sh("git regression-proof green --json > result.json");
    assert_eq!(repo.commit(&[]).status().proves().value()["hints"]["changedFiles"], 2);
}

#[test]
fn a_recorded_red_that_only_lacked_a_new_file_did_not_load() {
    let repo = Repo::new(BASE);
    repo.write(&[("tests/add.sh", "test -e src/moved.sh || ! echo 'src/moved.sh not found'")]);
    repo.rp(&["red", RUN]).exits(0);
    repo.write(&[("src/moved.sh", "")]).json(&["green"]).gives("inconclusive", "did-not-load");
}

#[test]
fn a_snapshot_that_red_wrote_counts_once_it_is_edited() {
    let repo = Repo::new(BASE);
    let command = "[ -e tests/a.snap ] || echo wrong > tests/a.snap; grep -q right tests/a.snap";
    repo.write(TEST).rp(&["red", command]).exits(0);
    repo.write(FIX).write(&[("tests/a.snap", "right")]).json(&["green"]).gives("stale", "tests-changed");
}

#[test]
fn only_the_fix_may_change_between_red_and_green() {
    for (edit, verdict, reason) in [
        ("echo true > tests/add.sh", "stale", "tests-changed"),
        ("echo 5 > answer.txt", "stale", "tests-changed"),
        ("git commit -q --allow-empty -m moved && git branch -f main", "stale", "base-changed"),
        ("echo Fixed > CHANGELOG.md", "proven", ""),
    ] {
        let repo = Repo::new(BASE);
        repo.write(TEST).rp(&["red", RUN]).exits(0);
        repo.write(FIX).sh(edit);
        repo.json(&["green"]).gives(verdict, reason);
    }
}

#[test]
fn editing_the_checking_script_is_no_fix() {
    let repo = Repo::new(&[("check.sh", "exit 1\n")]);
    repo.rp(&["red", "sh check.sh"]).exits(0);
    repo.write(&[("check.sh", "true\n")]).json(&["green"]).gives("stale", "tests-changed");
}

#[test]
fn documentation_alone_is_no_fix() {
    let repo = Repo::new(BASE);
    repo.rp(&["red", "grep -q fixed README.md"]).exits(0);
    repo.write(&[("README.md", "fixed")]).json(&["green"]).gives("inconclusive", "no-fix");
}

#[test]
fn another_command_or_folder_is_incompatible() {
    let repo = Repo::recorded("grep -qr + \"$OUTSIDE/my repo/lib.sh\"");
    repo.json(&["green", "--cwd", "tests"]).gives("incompatible", "command-differs").exits(0);
    repo.json(&["green", "true"]).gives("incompatible", "command-differs");
}

#[test]
fn a_red_with_more_than_tests_claims_less() {
    let repo = Repo::new(BASE);
    repo.write(TEST).write(&[("stub.sh", "")]).rp(&["red", RUN]).exits(0);
    repo.write(FIX)
        .rp(&["green"])
        .says("on the branch as it stood, not on the base, with changes to stub.sh");
}

#[test]
fn overrides_move_a_file_and_are_reported() {
    let repo = Repo::new(BASE);
    repo.rp(&["red", "--fix", "*.conf", "test -e $(echo a.conf)x || test -e a.c*"]).exits(0);
    assert_eq!(
        repo.write(&[("a.conf", "")]).json(&["green"]).proves().value()["split"]["fix"],
        json!(["a.conf"])
    );
    repo.rp(&["body"]).says("Counted as the fix by an override: `a.conf`");
}

#[test]
fn a_run_that_rewrites_tracked_files_is_inconclusive() {
    let repo = Repo::new(BASE);
    repo.json(&["green", "echo more >> README.md"])
        .gives("inconclusive", "tree-changed")
        .exits(1)
        .says("README.md");
}

#[test]
fn patterns_see_all_of_the_output() {
    let repo = Repo::new(BASE);
    let noisy = "printf 'Cannot \\033[31mfind\\033[0m it\\r\\n'; yes filler | head -c 2000000; echo '-1 != {'; exit 1";
    repo.rp(&["red", "--red-match", "^Cannot find it$", "--red-contains", "-1 != {", noisy]).exits(0);
    repo.json(&["red", "--red-not-match", "find", noisy]).gives("refuted", "red-pattern").exits(1);
    repo.json(&["red", "--red-match", "(", noisy]).exits(2).says("--red-contains");
}

#[test]
fn arguments_after_two_dashes_keep_their_boundaries() {
    let repo = Repo::new(BASE);
    repo.rp(&["green", "--", "test", "a $(b) 'c'", "=", "a $(b) 'c'"]).exits(0);
    repo.rp(&["green", "--", "test", "a b", "=", "a  b"]).exits(1);
}

#[test]
fn repeats_must_agree() {
    let repo = Repo::new(BASE);
    repo.json(&["red", "--repeat", "3", "! mkdir \"$OUTSIDE/once\""]).gives("inconclusive", "flaky").exits(1);
    assert_eq!(repo.json(&["red", "--repeat", "3", "exit 1"]).exits(0).value()["red"]["runs"], 3);
    repo.json(&["red", "--repeat", "2", "echo 1..1; echo not ok 1 - $$; exit 1"])
        .gives("inconclusive", "flaky");
}

#[test]
fn a_build_error_crash_or_hang_is_red_only_when_declared() {
    let repo = Repo::new(BASE);
    for (expect, bug) in
        [("build-error", "sh nosuch.sh"), ("crash", "kill -SEGV $$"), ("timeout", "sleep 60")]
    {
        let command = format!("grep -q + lib.sh || {bug}");
        repo.write(BASE).rp(&["red", "--timeout-ms", "1000", &command]).says(&format!("--expect {expect}"));
        repo.rp(&["red", "--timeout-ms", "1000", "--expect", expect, &command]).exits(0);
        assert_eq!(repo.write(FIX).json(&["green"]).proves().value()["strength"], "declared");
        repo.json(&["red", "--expect", expect, "exit 1"]).gives("refuted", "red-pattern");
    }
}

#[test]
fn a_short_timeout_on_red_alone_proves_nothing() {
    let repo = Repo::new(BASE);
    repo.rp(&["red", "--expect", "timeout", "--timeout-ms", "50", "sleep 0.5"]).exits(0);
    repo.write(FIX).json(&["green", "--timeout-ms", "60000"]).gives("inconclusive", "timed-out");
}

#[test]
fn a_step_that_fails_before_the_runner_is_no_red() {
    Repo::recorded("grep -q + lib.sh && printf '1..1\\nok 1\\n'")
        .status()
        .gives("inconclusive", "did-not-load");
}

#[test]
fn a_hidden_exit_code_is_noticed_on_both_sides() {
    let (repo, hidden) = (Repo::new(BASE), "printf '1..1\\nnot ok 1 - a\\n'");
    repo.json(&["green", hidden]).gives("refuted", "green-failed").exits(1);
    repo.json(&["red", hidden]).gives("inconclusive", "exit-code-disagrees").exits(1);
    repo.json(&["red", "printf '1..1\\nok 1\\n'; exit 1"]).gives("inconclusive", "exit-code-disagrees");
}

#[test]
fn junit_files_name_tests_and_old_ones_do_not_count() {
    let repo = Repo::new(BASE);
    let xml = "<testsuites><testcase classname='Calc' name='a &amp; b'>$f</testcase></testsuites>";
    let command = format!(
        "mkdir -p out/x; {RUN} || f=\"<error type='java.io.IOException'/>\"; echo \"{xml}\" > out/x/r.xml; [ -z \"$f\" ]"
    );
    repo.write(TEST).rp(&["red", "--junit", "out/**/*.xml", &command]).exits(0);
    repo.write(FIX).json(&["green"]).proves_by(&["Calc.a & b"]);
    repo.rp(&["body"]).says("failed with `java.io.IOException`");
    repo.json(&["red", "--junit", "out/*.xml", "false"]).says("no test to a file that matches out/*.xml");
    repo.json(&["red", "--junit", "out/*.xml", "echo '<a>' > out/r.xml"]).says("r.xml: the XML ends early");
    assert_eq!(repo.json(&["green", "true"]).exits(1).value()["green"]["outcome"], "no-tests");
    assert_eq!(
        repo.json(&["green", "echo '<a><testcase/>' > out/r.xml"]).value()["green"]["outcome"],
        "did-not-load"
    );
}

#[test]
fn diff_records_hints_that_go_stale() {
    let repo = Repo::new(&[("package.json", "{}")]);
    repo.write(&[
        ("package.json", r#"{"dependencies": {"left-pad": "1"}}"#),
        ("yarn.lock", ""),
        ("é.png", "\0"),
        ("a.min.js", ""),
    ]);
    let hints = &repo.json(&["diff"]).exits(0).says("left-pad").value()["hints"];
    assert_eq!(
        [&hints["binary"], &hints["generated"], &hints["lockfileChanged"]],
        [&json!(["é.png"]), &json!(["a.min.js"]), &json!(true)]
    );
    assert_eq!(repo.write(FIX).rp(&["body"]).exits(1).row("Diff evidence stale"), "Yes");
}

#[test]
fn a_damaged_or_newer_report_is_kept_under_another_name() {
    let repo = Repo::recorded(RUN);
    let good = repo.read(".regression-proof/report.json");
    for (number, bad) in [(1, &good[..good.len() / 2]), (2, r#"{"version": 2}"#)] {
        repo.write(&[(".regression-proof/report.json", bad)])
            .status()
            .gives("incompatible", "unreadable-report")
            .exits(1);
        repo.rp(&["red", "exit 1"]).exits(0);
        assert_eq!(repo.read(&format!(".regression-proof/report.unreadable-{number}.json")), bad);
    }
}

#[test]
fn reports_of_format_2_keep_their_runs_and_their_verdicts() {
    for (stored, reason) in [
        (include_str!("../reports/v2-proven.json"), json!(null)),
        (include_str!("../reports/v2-recorded.json"), json!(null)),
        (include_str!("../reports/v2-red-passed.json"), json!("red-passed")),
        (include_str!("../reports/v2-crashed.json"), json!("crashed")),
        (include_str!("../reports/v2-fails-on-both.json"), json!("fails-on-both")),
    ] {
        let old: serde_json::Value = serde_json::from_str(stored).unwrap();
        let report = legacy::open(2, old.clone()).unwrap().unwrap();
        let changes = report.evidence.green.as_ref().map(|green| green.content.changes.clone());
        let assessment = assess(&report, None, &Now { green: changes.clone(), review: changes });
        assert_eq!(json!(assessment.finding().map(Finding::reason)), reason);
        assert_eq!(assessment.fail_to_pass().len(), usize::from(reason.is_null()));
        let new = serde_json::to_value(&report).unwrap();
        for part in ["/review", "/artifacts", "/evidence/runs", "/evidence/green", "/evidence/remarks"] {
            assert!(holds(new.pointer(part).unwrap(), old.pointer(part).unwrap()), "{part} of {reason}");
        }
    }
}

/// Whether `new` has every value of `old`, in the same place.
fn holds(new: &serde_json::Value, old: &serde_json::Value) -> bool {
    match old {
        serde_json::Value::Object(fields) => fields.iter().all(|(key, value)| holds(&new[key], value)),
        serde_json::Value::Array(items) => items.iter().enumerate().all(|(at, item)| holds(&new[at], item)),
        value => new == value,
    }
}

#[test]
fn reports_of_format_1_open_whole() {
    for stored in [include_str!("../reports/v1-recorded.json"), include_str!("../reports/v1-replayed.json")] {
        let old: serde_json::Value = serde_json::from_str(stored).unwrap();
        let report = legacy::open(1, old.clone()).unwrap().unwrap();
        let changes = report.evidence.green.as_ref().map(|green| green.content.changes.clone());
        let now = Now { green: changes.clone(), review: changes };
        let assessment = assess(&report, None, &now);
        assert_eq!((assessment.verdict(), assessment.review_is_stale), (Verdict::Proven, false));
        let new = serde_json::to_value(&report).unwrap();
        assert_eq!((&new["review"], &new["artifacts"]), (&old["review"], &old["litter"]));
        assert_eq!(
            serde_json::to_value(serde_json::from_value::<Report>(new.clone()).unwrap()).unwrap(),
            new
        );

        let repo = Repo::new(BASE);
        repo.sh("git regression-proof init");
        repo.write(&[(".regression-proof/report.json", stored)]);
        let shown = repo.status().gives("stale", "content-changed").value();
        assert!(stored.contains(shown["command"].as_str().unwrap()) && shown["red"]["outcome"] == "failed");
        assert_eq!(repo.read(".regression-proof/report.json"), stored);
    }
}

#[test]
fn planted_evidence_is_refused() {
    let repo = Repo::recorded(RUN);
    repo.sh("git add -f .regression-proof");
    repo.rp(&["green"]).exits(3).says("tracked");
    repo.sh("git rm -qr --cached .regression-proof && mv .regression-proof ../moved && ln -s ../moved .regression-proof");
    repo.rp(&["clean", "--yes"]).exits(3).says("link");
    assert!(repo.outside.join("moved/report.json").exists());
}
