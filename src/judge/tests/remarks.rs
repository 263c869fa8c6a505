//! What is said beside the verdict: other tests, packages, extra checks and the gate.

use super::*;

#[test]
fn the_wider_run_finds_what_the_change_breaks_drops_or_rewrites() {
    let narrow = "red@0: -a -b | green@0: +a +b";
    let with = |more: &str| format!("{narrow} | {more}");
    check(
        |plan| {
            plan.commands =
                commands(&[(Scope::ChangedTests, Style::Project), (Scope::Files, Style::Project)]);
            plan.edits_old_tests = true;
        },
        &[
            (&with("green: +a +b +old | old-tests: +old"), "proven a b"),
            (&with("green: +a +b -old | red: -a -b +old | old-tests: -old | base: +old"), "green-failed"),
            (
                &with("green: +a +b -old | red: -a -b -old | old-tests: -old | base: -old"),
                "proven a b left-out",
            ),
            (&with("green: +a +b | old-tests: +old | base: +old"), "proven a b drops-tests"),
            (&with("green: +a +b ~old | old-tests: +old | base: +old"), "proven a b drops-tests"),
            (&with("green: +a +b | old-tests: -old | base: -old"), "proven a b"),
            (&with("green: +a +b +renamed | old-tests: +old | base: +old"), "proven a b"),
            (
                &with("green: +a +b +old | red: -a -b +old | old-tests: -old | base: +old"),
                "proven a b rewrites-tests",
            ),
            (&with("green: +a +b | old-tests: -a | base: +a"), "proven a b"),
            (&with("green: +a +b HANG | old-tests: +old HANG | base: +old HANG"), "proven a b"),
        ],
    );
}

#[test]
fn a_wider_run_that_was_cut_short_is_said_to_be() {
    let commands = commands(&[(Scope::ChangedTests, Style::Project), (Scope::Files, Style::Project)]);
    let report =
        in_world(Plan { commands, ..plan() }, "red: -a -b | green@0: +a +b | green: +a +b +old HANG");
    let others = report.evidence.conclusion.others.unwrap();
    assert_eq!((others.passed, others.was_cut_short), (1, true));
}

#[test]
fn a_test_passed_without_the_fix_only_if_the_run_shows_it() {
    check(
        |_| (),
        &[
            ("red: ~a -b | green: -a +b", "fails-on-both"),
            ("red: -b +x COUNTS | green: -a +b", "green-failed"),
            ("red: +b +x COUNTS | green: -a +b", "green-failed"),
            ("red: +b COUNTS | green: -a +b", "fails-on-both"),
            ("red: +b ~old COUNTS | green: -a +b", "fails-on-both"),
        ],
    );
    let report = in_world(plan(), "red: -a -b | green: +a +b / -a +b");
    assert_eq!(judged(&report).found.green.telling_run().map(outcome_of), Some(Outcome::Failed));
}

#[test]
fn other_packages_stand_in_only_where_they_cannot_be_the_cause() {
    let offline = "red@installs: INSTALL | green: +a +b";
    for checkout_suffices in [true, false] {
        let packages = Packages { differing: vec!["lock".into()], checkout_suffices, ..Packages::default() };
        let proof = if checkout_suffices { "proven a b other-packages" } else { "dependencies-differ" };
        check(
            |plan| (plan.packages, plan.first.installs) = (packages.clone(), true),
            &[
                ("red: -a -b | green: +a +b", "proven a b"),
                ("red: +a +b | green: +a +b", "red-passed"),
                (&format!("{offline} | red: -a -b"), proof),
                ("red: -a -b | green@installs: INSTALL | green: +a +b", proof),
                (&format!("{offline} | red: +a +b"), "dependencies-differ"),
                (&format!("{offline} | red: UNLOADED"), "dependencies-differ"),
            ],
        );
        check(
            |plan| plan.packages = packages.clone(),
            &[("red: -a -b | green: +a +b", proof), ("red: CRASH | green: +a +b", "crashed")],
        );
    }
}

#[test]
fn extra_checks_advise_and_change_no_verdict() {
    let plan = Plan {
        commands: commands(&[(Scope::Files, Style::Project), (Scope::OldTests, Style::Project)]),
        checks_old_tests: true,
        is_inferred: false,
        edits_old_tests: true,
        edited_test_files: vec!["test".into()],
        hunks: Some(vec![HunkPlace { path: "calc".into(), line: 1 }; 3]),
        hunks_budget_ms: 20,
        ..plan()
    };
    for (more, broken, checked, result) in [
        ("old-tests: -x -y +z | base: +x -y +z | without-hunk: -a +b", &["x"][..], true, HunkResult::Pinned),
        ("old-tests: +x | without-hunk: +a +b", &[], true, HunkResult::Unpinned),
        ("old-tests: FAIL | base: OK | without-hunk: BUILD", &["test"], true, HunkResult::DidNotLoad),
        ("old-tests: -x | without-hunk: CRASH", &[], false, HunkResult::Pinned),
    ] {
        let report = in_world(plan.clone(), &format!("red: -a -b | green: +a +b | {more}"));
        let assessment = judged(&report);
        let (old, hunks) = (
            assessment.conclusion.old_tests.as_ref().unwrap(),
            assessment.conclusion.hunks.iter().flatten().map(|it| it.result),
        );
        assert_eq!(
            (assessment.verdict(), old.broken.join(" "), old.checked),
            (Verdict::Proven, broken.join(" "), checked)
        );
        assert_eq!(hunks.collect::<Vec<_>>(), [result, result, HunkResult::NotTried], "{more}");
    }
}

#[test]
fn the_gate_fails_on_what_the_policy_lists_and_on_no_answer() {
    for (fail_on, world, expected, exit) in [
        ("refuted", "red: -a +b | green: +a +b", Gate::Passed, Exit::Done),
        ("passes-without-fix", "red: -a +b | green: +a +b", Gate::Failed, Exit::Done),
        ("refuted", "red: +a +b | green: +a +b", Gate::Failed, Exit::NotProven),
        ("crashed", "red: CRASH | green: +a +b", Gate::Failed, Exit::Stopped),
        ("refuted", "red: CRASH | green: +a +b", Gate::Unchecked, Exit::Stopped),
        ("refuted", "red: SETUP", Gate::Failed, Exit::CouldNotRun),
        ("refuted", "red: STOP", Gate::Failed, Exit::Stopped),
    ] {
        let gate =
            Some(GateRecord::Applies(Demand { fail_on: vec![fail_on.to_owned()], ..Demand::default() }));
        let report = Report { gate, ..in_world(plan(), world) };
        assert_eq!(
            (judged(&report).gate(), judged(&report).exit_after_running()),
            (Some(expected), exit),
            "{world}"
        );
    }
}
