//! Repeats, and the runs that rule out other causes.

use super::*;

#[test]
fn repeats_must_agree() {
    check(
        |_| (),
        &[
            ("red: -a -b / -a -b / +a +b | green: +a +b", "flaky"),
            ("red: -a -b | green: +a +b / +a +b / -a +b", "flaky"),
            ("red: -a -b | green: +a +b / +a ~b", "flaky"),
            ("red: -a +b / +a -b | green: +a +b", "flaky"),
            ("red: -a -b / -a +b | green: +a +b", "proven a"),
            ("red: -a -b | green: +a +b RETRIED", "flaky"),
            ("red: -a -b | green: +a +b / CACHED", "proven a b"),
            ("red: -a -b | green: CACHED", "test-not-run"),
            (&format!("red: {}-a +b | green: +a +b", "+a +b / ".repeat(9)), "flaky"),
        ],
    );
    let sometimes = |failures: usize| {
        format!(
            "red: {}{}+a +b | green: +a +b",
            "-a -b / ".repeat(failures),
            "+a +b / ".repeat(49 - failures)
        )
    };
    check(
        |plan| plan.expect = Some(Expect::Intermittent),
        &[
            (&sometimes(7), "proven a b declared"),
            (&sometimes(6), "flaky"),
            (&sometimes(0), "red-passed"),
            (&format!("{} / -a +b", sometimes(30)), "flaky"),
        ],
    );
}

#[test]
fn each_side_runs_as_often_as_its_time_allows() {
    for (repeat, world, expected) in [
        (None, "red: -a | green: +a +b", [3, 3]),
        (None, "red: -a SLOW | green: +a +b", [2, 3]),
        (Some(1), "red: -a | green: +a +b", [1, 1]),
        (None, "red: +a +b | green: +a +b", [10, 3]),
        (None, "red: +a +b SECONDS | green: +a +b", [4, 3]),
        (None, "red: +a +b SLOW | green: +a +b", [2, 3]),
        (Some(5), "red: +a +b | green: +a +b", [5, 5]),
        (None, "red: BUILD | green: +a +b", [1, 1]),
        (None, "red: +a +b | green: -a +b", [4, 6]),
        (None, "red: -a / +a | green: +a +b", [3, 3]),
    ] {
        let evidence = in_world(Plan { repeat, ..plan() }, world).evidence;
        assert_eq!([Role::Red, Role::Green].map(|role| evidence.runs_of(role).count()), expected, "{world}");
    }
    let limit = |limits_red, green: &str, role| {
        let (plan, job) = (Plan { limits_red, ..plan() }, |role| JobId { role, attempt: Attempt::default() });
        repeats::time_limit_ms(&plan, &[observe(job(Role::Green), green, &plan)], job(role))
    };
    assert_eq!(
        [limit(true, "+a", Role::Red), limit(true, "SECONDS", Role::Red), limit(true, "SLOW", Role::Red)],
        [30_000, 50_000, 600_000]
    );
    assert_eq!([limit(false, "+a", Role::Red), limit(true, "+a", Role::Green)], [600_000; 2]);
    check(|plan| plan.limits_red = true, &[("red: HANG / -a -b | green: +a +b", "timed-out")]);
}

#[test]
fn blame_needs_every_control() {
    let passing = "red: +a +b | green: +a +b";
    check(
        |_| (),
        &[
            (passing, "red-passed"),
            (&format!("{passing} | broken-fix: +a +b"), "fix-not-loaded"),
            ("red: +a ~b | green: +a ~b", "test-not-run"),
            ("red: +a +old | green: +a +old", "test-not-run"),
            ("red: +a +b ~old COUNTS | green: +a +b ~old COUNTS", "test-not-run"),
            (&format!("{passing} | broken-fix: +a +b FAIL"), "red-passed"),
            ("red: OK | green: OK", "red-passed"),
            ("red: OK | green: OK | broken-tests: OK", "test-not-run"),
        ],
    );
    check(
        |plan| plan.tests.iter_mut().for_each(|test| test.kind = TestKind::Case),
        &[
            (passing, "red-passed"),
            ("red: +a +b ~old | green: +a +b ~old", "red-passed"),
            ("red: +a ~b | green: +a ~b", "test-not-run"),
            ("red: +x | green: +x | broken-tests: +x", "test-not-run"),
        ],
    );
    check(|plan| plan.test_files.clear(), &[(passing, "no-test")]);
    check(|plan| plan.sources.clear(), &[(passing, "fix-not-loaded")]);
    check(|plan| plan.changes_only_types = true, &[(passing, "test-not-run")]);
    check(
        |plan| plan.tests.iter_mut().for_each(|test| test.kind = TestKind::Types),
        &[(passing, "test-not-run")],
    );
    check(|plan| plan.tests.clear(), &[(passing, "red-passed"), ("red: +a | green: +a +b", "test-not-run")]);
    check(
        |plan| plan.uncertain = vec!["data".into()],
        &[
            (&format!("{passing} | red-the-other-way: +a +b"), "red-passed"),
            (&format!("{passing} | red-the-other-way: -a +b"), "unclear-split"),
            (&format!("{passing} | red-the-other-way: HANG"), "unclear-split"),
            ("red: -a -b | green: +a +b | green-with-old: +a +b", "proven a b"),
            ("red: -a -b | green: +a +b | green-with-old: -a -b | red-the-other-way: -a -b", "proven a b"),
            ("red: -a -b | green: +a +b | green-with-old: -a -b | red-the-other-way: +a +b", "unclear-split"),
            (
                "red: -a -b | green: +a +b | green-with-old: -a -b | red-the-other-way: +a +b -old",
                "unclear-split",
            ),
        ],
    );
    check(|plan| plan.other_platform = Some("Windows".to_owned()), &[(passing, "other-platform")]);
    check(|plan| plan.uncollected = vec!["check_sum".to_owned()], &[(passing, "test-not-run")]);
}

#[test]
fn the_merge_base_must_fail_too() {
    let with = |more: &str| format!("red: -a -b | green: +a +b | {more}");
    check(
        |plan| (plan.has_merge_base, plan.has_merge_base_helpers) = (true, true),
        &[
            (&with("merge-base: -a -b"), "proven a b"),
            (&with("merge-base: -a +b"), "proven a"),
            (&with("merge-base: +a +b"), "red-passed"),
            (&with("merge-base: +a +b -old"), "red-passed"),
            (&with("merge-base: -old"), "did-not-load"),
            (&with("merge-base: ?a ?b"), "did-not-load"),
            (&with("merge-base: CRASH"), "crashed"),
            (&with("merge-base: UNLOADED"), "did-not-load"),
            (&with("merge-base-with-helpers: -a -b"), "proven a b"),
        ],
    );
    check(
        |plan| (plan.has_merge_base, plan.expect) = (true, Some(Expect::Crash)),
        &[("red: CRASH | green: +a +b | merge-base: CRASH", "proven declared")],
    );
}
