//! Tables and properties of the judge.

mod world;

use proptest::prelude::*;

use self::world::{check, commands, in_world, judged, observe, plan, play, text};
use super::gate::Gate;
use super::*;
use crate::exit::Exit;
use crate::model::content::Changes;
use crate::model::content::{Content, Id};
use crate::model::evidence::{Base, Choices, Evidence, HunkResult, Method, Subject};
use crate::model::evidence::{Demand, GateRecord, Report};
use crate::model::finding::Verdict;
use crate::model::job::JobId;
use crate::model::job::Phase;
use crate::model::plan::{ChangedTest, CommandKind, HunkPlace, Packages, Scope, Style, TestKind};
use crate::model::redact::{Redacted, Redactor};
use crate::model::results::Trouble;
use crate::model::results::{Counts, Failure, Key, Results, Status};
use crate::model::run::{Missing, Run};
use crate::model::spec::Expect;
use crate::model::spec::StoredSpec;
use crate::model::split::Split;
use crate::model::text::name_of;

#[test]
fn each_of_the_changes_tests_counts_on_both_sides() {
    check(
        |_| (),
        &[
            ("red: -a -b | green: +a +b", "proven a b"),
            ("red: -a +b | green: +a +b", "proven a passes-without-fix"),
            ("red: +a +b -old | green: +a +b +old", "proven old passes-without-fix"),
            ("red: -a ~b | green: +a ~b", "proven a skipped"),
            ("red: -a -b | green: +a -b", "fails-on-both"),
            ("red: -a +b | green: +a -b", "green-failed"),
            ("red: -a -b | green: +a ~b", "test-not-run"),
            ("red: -a -b | green: +a", "test-not-run"),
            ("red: -a -b | green: ~a ~b", "all-skipped"),
            ("red: -a -b -old | green: +a +b -old | base: -old", "proven a b left-out"),
            ("red: +a +b -old | green: +a +b -old | base: -old", "red-passed left-out"),
            (
                "red: +a +b -old | green: +a +b -old | base: -old | broken-fix: +a +b -old",
                "fix-not-loaded left-out",
            ),
            ("red: -a -b -old | green: +a +b -old | base: +old", "fails-on-both"),
            ("red: -a -b +old | green: +a +b -old | base: -old", "green-failed"),
            ("red: -a -b -old | green: +a +b -old UNLOADED | base: -old", "fails-on-both left-out"),
            ("red: FAIL | green: OK", "proven exit-code-only"),
            ("red: FAIL | green: FAIL", "fails-on-both"),
            ("red: OK | green: FAIL", "fails-on-both"),
        ],
    );
    check(
        |plan| plan.is_inferred = false,
        &[("red: -a -b -old | green: +a +b -old | base: -old", "fails-on-both")],
    );
}

#[test]
fn a_failure_must_show_a_bug() {
    check(
        |_| (),
        &[
            ("red: ?a ?b | green: +a +b", "new-name"),
            ("red: !a ?b | green: +a +b", "new-name"),
            ("red: -a ?b | green: +a +b", "proven a"),
            ("red: FAIL NAMELESS | green: OK", "new-name"),
            ("red: FAIL NOFILE | green: OK", "did-not-load"),
            ("red: =a NOFILE | green: +a +b", "did-not-load"),
            ("red: -a -b NOFILE | green: +a +b", "did-not-load"),
            ("red: =a -b NOFILE | green: +a +b", "proven a b"),
            ("red: -a +b NAMELESS | green: +a +b", "new-name"),
            ("red: -a -b NAMELESS | green: +a +b", "proven a b"),
            ("red: CRASH NAMELESS | green: +a +b", "new-name"),
            ("red: ?cases | green: +a +b", "new-name"),
            ("red: -cases | green: +a +b", "test-not-run"),
            ("red: ?cases -a | green: +a +b", "proven a"),
            ("red: -a -b OFFLINE | green: +a +b", "proven a b"),
            ("red: BUILD | green: +a +b", "did-not-load"),
            ("red: FAIL | green: +a +b", "did-not-load"),
            ("red: -a OK | green: +a +b", "exit-code-disagrees"),
            ("red: +a +b FAIL | green: +a +b", "exit-code-disagrees"),
            ("red: CRASH | green: +a +b", "crashed"),
            ("red: HANG | green: +a +b", "timed-out"),
            ("red: -a -b | green: +a +b REWRITE", "tree-changed"),
            ("red: SETUP | green: +a +b", "setup-failed"),
            ("red: -a -b | green: SETUP", "setup-failed"),
            ("red: UNLOADED OFFLINE | green: UNLOADED OFFLINE", "dependencies-differ"),
            ("red: -a -b | green: STOP", "interrupted"),
        ],
    );

    for (name, expected) in [("a", "new-name"), ("", "new-name"), ("b", "proven a passes-without-fix")] {
        let starts_it = |plan: &mut Plan| {
            let test = ChangedTest { name: name.to_owned(), ..plan.tests[0].clone() };
            plan.new_programs = vec![("tool".to_owned(), test)];
        };
        check(starts_it, &[("red: =a +b | green: +a +b", expected)]);
    }
    check(
        |plan| plan.tasks = vec![0],
        &[
            ("red: FAIL | green: OK | base: OK", "proven exit-code-only"),
            ("red: FAIL | green: OK | base: FAIL", "test-not-run"),
            ("red: FAIL | green: OK | base: HANG", "test-not-run"),
        ],
    );
    check(|plan| plan.fix.clear(), &[("red: -a | green: +a", "no-fix")]);
    check(|plan| plan.commands.clear(), &[("red: -a | green: +a", "no-command")]);
    check(
        |plan| (plan.commands, plan.test_files) = Default::default(),
        &[("red: -a | green: +a", "no-test")],
    );
    check(
        |plan| plan.source_readers = plan.tests[..1].to_vec(),
        &[("red: -a -b | green: +a +b", "proven a b reads-source")],
    );
    check(
        |plan| plan.mock_checkers = plan.tests[1..].to_vec(),
        &[("red: -a +b | green: +a +b", "proven a passes-without-fix")],
    );
}

#[test]
fn an_error_may_name_a_missing_file_as_a_module() {
    let paths = ["pkg/sums/add.py".into()];
    for (named, is_meant) in [
        ("module pkg.sums.add", true),
        ("module ./add.py", true),
        ("module pkg.sums", true),
        ("module pkg.other", false),
        ("lib/add.py", true),
        ("lib/sub.py", false),
    ] {
        let mut run = observe(JobId { role: Role::Red, attempt: Attempt::default() }, "FAIL", &plan()).run;
        run.missing.files.push(text(named));
        assert_eq!(absence::missed_among(&paths, &run).is_some(), is_meant, "{named}");
    }
}

#[test]
fn a_failure_over_an_undefined_value_names_the_new_export_that_the_test_uses() {
    let plan = Plan { new_exports: vec!["LIMIT".to_owned()], ..plan() };
    let run = observe(JobId { role: Role::Red, attempt: Attempt::default() }, "-a -b NAMELESS", &plan).run;
    let names = |failure: Option<Failure>, how: &str| {
        let test =
            Test { failure: failure.map(Box::new), how: Some(text(how)), ..run.results.failures[0].clone() };
        absence::new_name(&plan, &run, &test).unwrap_or_default().to_owned()
    };
    let on_the_line = |line| Some(Failure { source: Some(text(line)), ..Failure::default() });
    let in_the_body =
        |name: &str| Some(Failure { undefined_in: vec![name.to_owned()], ..Failure::default() });
    assert_eq!([on_the_line("is(LIMIT)"), in_the_body("LIMIT")].map(|it| names(it, "")), ["LIMIT"; 2]);
    assert_eq!([on_the_line("is(OLD)"), in_the_body("OLD")].map(|it| names(it, "")), [""; 2]);
    assert_eq!([names(None, "NameError"), names(None, "assertion")], ["fresh", ""]);
}

#[test]
fn only_the_declared_failure_stands_for_the_bug() {
    for (expect, declared) in [
        (Expect::Crash, "CRASH"),
        (Expect::Timeout, "HANG"),
        (Expect::BuildError, "BUILD"),
        (Expect::NewName, "BUILD NAMELESS"),
    ] {
        check(
            |plan| plan.expect = Some(expect),
            &[
                (&format!("red: {declared} | green: +a +b"), "proven declared"),
                (&format!("red: {declared} | green: ~a ~b +old"), "test-not-run"),
                (&format!("red: {declared} / +a +b | green: +a +b"), "flaky"),
                ("red: +a +b | green: +a +b", "red-passed"),
                (
                    "red: -a -b | green: +a +b",
                    if expect == Expect::NewName { "proven a b declared" } else { "red-pattern" },
                ),
            ],
        );
    }
    check(
        |plan| plan.expect = Some(Expect::Timeout),
        &[("red: HANG | green: +a +b SLOW", "timed-out"), ("red: CRASH | green: +a +b", "crashed")],
    );
    check(
        |plan| plan.expect = Some(Expect::NewName),
        &[("red: BUILD | green: +a +b", "did-not-load"), ("red: ?cases | green: +a +b", "test-not-run")],
    );
    check(
        |plan| (plan.expect, plan.tests) = (Some(Expect::Crash), Vec::new()),
        &[("red: CRASH | green: +a", "proven declared")],
    );
    check(
        |plan| plan.expect = Some(Expect::BuildError),
        &[
            ("red: FAIL | green: +a +b", "proven declared"),
            ("red: FAIL NOFILE | green: OK", "proven declared"),
        ],
    );
}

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

#[test]
fn another_command_can_prove_but_hides_no_failure() {
    use {Scope::*, Style::*};
    check(
        |plan| plan.commands = commands(&[(ChangedTests, Project), (Files, Project), (Suite, Project)]),
        &[
            ("red: +a +b | green: +a +b | red@2: -a +b", "proven a passes-without-fix"),
            ("red: +a +b / -a -b | green: +a +b", "flaky"),
            ("red@0: +a +b | red: -a -b | green: +a +b", "proven a b"),
            ("red: -a -b | green@0: -a +b | green@1: +a +b", "proven a b"),
            ("red: -a -b | green@0: -a +b / +a +b | green@1: +a +b", "flaky"),
            ("red: -a -b | green@0: EMPTY | green@1: +a +b", "proven a b"),
            ("red: -a | green@0: +a | green@1: +a -old", "fails-on-both"),
            ("red: -a -b | green@0: +a | green@1: +a +b", "proven a b"),
            ("red: -a -b +old | green: +a +b | green@1: +a +b -old", "green-failed"),
            ("red: +a +b | green: +a +b | red@2: UNLOADED", "red-passed"),
            ("red: EMPTY | green: EMPTY | red@2: -a -b | green@2: +a +b", "proven a b"),
        ],
    );
    check(
        |plan| {
            plan.commands = commands(&[(Files, Project), (Files, Plain)]);
        },
        &[
            ("red: -a -b | green@0: UNLOADED | green@1: +a +b", "proven a b"),
            ("red: -a | green@0: +a -b | green@1: +a | green: +a", "fails-on-both"),
            ("red: -a | green@0: +a | green@1: +a -old | base: -old", "proven a skipped left-out"),
            ("red: -a | green@0: +a | green@1: +a -b", "fails-on-both"),
            ("red: -a -b | green@0: -a -old | green@1: +a +b", "fails-on-both"),
        ],
    );
    check(
        |plan| {
            (plan.commands, plan.changes_only_types) =
                (commands(&[(Files, Project), (TypeCheck, Project)]), true);
        },
        &[
            ("red: +a +b | green: +a +b | red@1: -a -b", "proven a b"),
            ("red: +a +b | green: +a +b", "red-passed"),
        ],
    );
}

#[test]
fn a_type_error_in_a_test_of_behaviour_neither_proves_nor_refutes() {
    let with_a_control = |plan: &mut Plan| {
        plan.commands = commands(&[(Scope::Files, Style::Project), (Scope::TypeCheck, Style::Project)]);
        plan.type_check_is_a_control = true;
    };
    let rejected = "red: +a +b | green: +a +b | red@1: -a -b";
    check(
        with_a_control,
        &[
            (rejected, "did-not-load"),
            ("red: +a +b | green: +a +b | red@1: -a +b | green@1: -a +b", "red-passed"),
        ],
    );
    let declared = |plan: &mut Plan| {
        with_a_control(plan);
        plan.expect = Some(Expect::BuildError);
    };
    check(declared, &[(rejected, "proven a b declared")]);
}

#[test]
fn green_gets_the_build_and_the_files_that_it_turns_out_to_need() {
    check(
        |plan| plan.build = Some("make".to_owned()),
        &[
            ("red@builds: -a -b | green@builds: +a +b", "proven a b"),
            ("red: +a +b | green: +a +b | broken-fix: +a +b | red@builds: -a -b", "proven a b"),
            ("red: +a +b | green: +a +b | broken-fix: +a +b | green@builds: BUILD", "fix-not-loaded"),
            ("red: -a -b | green: -a -b | green@builds: +a +b", "fails-on-both"),
        ],
    );
    check(
        |plan| plan.commands = commands(&[(Scope::Files, Style::Project), (Scope::Files, Style::Everything)]),
        &[
            ("red: +a +b | green: +a +b | broken-fix@0: +a +b | red@1: -a -b", "proven a b"),
            ("red: +a +b | green: +a +b | broken-fix: +a +b", "fix-not-loaded"),
        ],
    );
    check(
        |plan| {
            plan.commands = commands(&[(Scope::Files, Style::Project), (Scope::Files, Style::Plain)]);
            plan.first.builds = true;
        },
        &[("red: +a +b | green: +a +b | broken-fix: BUILD | red@1: -a -b", "proven a b")],
    );
    check(
        |plan| plan.first.builds = true,
        &[("red: -a -b | green: +a +b | green@builds: BUILD", "proven a b")],
    );
    check(
        |plan| plan.borrowable = vec![".env".into()],
        &[("red: -a -b | green: -a -b | green@borrows: +a +b", "proven a b")],
    );
    check(
        |plan| plan.withheld = vec!["data/new.json".into()],
        &[
            ("green: UNLOADED NOFILE", "worktree-incomplete"),
            ("green: UNLOADED", "did-not-load"),
            ("red: -a -b | green: -a -b NOFILE", "worktree-incomplete"),
            ("red: FAIL | green: FAIL", "worktree-incomplete"),
            ("red: -a -b | green: -a -b", "fails-on-both"),
        ],
    );
}

/// The attempts under which green ran, in order, and then the one that decides.
fn attempts(plan: &Plan, world: &str) -> String {
    let name = |attempt: Attempt| {
        let marks = [(attempt.builds, "+builds"), (attempt.borrows, "+borrows")];
        marks.into_iter().filter(|it| it.0).fold(attempt.command.to_string(), |name, mark| name + mark.1)
    };
    let report = in_world(Plan { repeat: Some(1), ..plan.clone() }, world);
    let tried: Vec<_> = report.evidence.runs_of(Role::Green).map(|seen| name(seen.job.attempt)).collect();
    format!("{} => {}", tried.join(" "), name(judged(&report).found.attempt))
}

#[test]
fn another_way_of_running_is_tried_only_where_it_could_help() {
    use {Scope::*, Style::*};
    let all = [
        (ChangedTests, Project),
        (ChangedTests, Plain),
        (Files, Project),
        (Files, Plain),
        (OneTest, Project),
    ];
    let several = Plan { commands: commands(&all), ..plan() };
    let mut cases = several.clone();
    cases.tests.iter_mut().for_each(|test| test.kind = TestKind::Case);
    let whole_cases = Plan { commands: commands(&all[2..4]), ..cases.clone() };
    let built = Plan { build: Some("make".to_owned()), ..plan() };
    let borrowing = Plan { borrowable: vec![".env".into()], ..built.clone() };
    for (plan, world, expected) in [
        (&several, "red: -a | green: +a +b", "0 => 0"),
        (&several, "red: -a | green: HANG", "0 => 0"),
        (&several, "red: -a | green: SETUP", "0 => 0"),
        (&several, "red: -a | green: -a", "0 0+borrows 2 1 => 0"),
        (&several, "red: -a -old | green: +a +b -old | base: -old", "0 => 0"),
        (&several, "red: +a +b | green: +a +b", "0 => 0"),
        (
            &several,
            "red: +a +b | green: +a +b | green@2: +a +b -old | red@2: +a +b -old | base: -old",
            "0 2 => 0",
        ),
        (&several, "red: +a +b | green: +a +b | red@2: +a +b -old | green@2: +a +b +old", "0 2 => 2"),
        (&cases, "red: -a | green: +a", "0 0+borrows 2 => 2"),
        (&cases, "red: -a | green: +a +b", "0 => 0"),
        (&whole_cases, "red: -a | green: +a", "0 => 0"),
        (&built, "red: -a | green: UNLOADED", "0 0+builds 0+builds+borrows => 0+builds"),
        (&built, "red: -a | green: UNLOADED | green@builds: BUILD", "0 0+builds 0+borrows => 0"),
        (&borrowing, "red: -a | green: -a", "0 0+builds 0+builds+borrows => 0+builds"),
        (&borrowing, "red: -a | green: -a | green@builds: UNLOADED", "0 0+builds 0+borrows => 0"),
    ] {
        assert_eq!(attempts(plan, world), expected, "{world}");
    }
}

#[test]
fn a_runs_outcome_follows_from_its_exit_code_and_its_results() {
    use Outcome::*;
    let many_failures: Vec<_> = (0..127).map(|number| format!("-t{number}")).collect();
    for (form, code, trouble, expected) in [
        ("", 127, None, NotStarted),
        (&many_failures.join(" "), 127, None, Failed),
        ("-a", 139, None, Crashed),
        ("+a", 1, Some(Trouble::Crashed), Crashed),
        ("+a", 1, Some(Trouble::TimedOut), TimedOut),
        ("", 0, Some(Trouble::NoTests), NoTests),
        ("+a", 5, Some(Trouble::NoTests), NoTests),
        ("+a", 0, Some(Trouble::NoTests), Passed),
        ("EMPTY", 0, None, NoTests),
        ("CACHED", 0, None, Passed),
    ] {
        let mut run = observe(JobId { role: Role::Red, attempt: Attempt::default() }, form, &plan()).run;
        (run.ending, std::sync::Arc::make_mut(&mut run.results).trouble) = (Ending::Exited(code), trouble);
        assert_eq!(outcome(&run), expected, "{form} {code} {trouble:?}");
    }
}

#[test]
fn where_names_cannot_tell_greens_counts_must_cover_reds() {
    // Each summary is what passed, failed and was skipped.
    let results = |summaries: &[[u32; 3]]| {
        let summaries = summaries.iter().map(|&[passed, failed, skipped]| Counts { passed, failed, skipped });
        Results { summaries: summaries.collect(), ..Results::default() }
    };
    let (one, two) = (&[[1, 1, 0]][..], &[[1, 1, 0], [3, 0, 0]][..]);
    for (red, green, is_covered) in [
        (one, &[[2, 0, 0]][..], true),
        (one, &[[1, 0, 0]], false),
        (one, &[[2, 0, 1]], false),
        (one, &[[2, 0, 0], [0, 0, 4]], true),
        (one, &[[1, 0, 0], [9, 0, 0]], false),
        (two, &[[3, 0, 0], [2, 0, 0]], true),
        (two, &[[5, 0, 0]], false),
    ] {
        assert_eq!(status::counts_cover(&results(green), &results(red)), is_covered, "{red:?} {green:?}");
    }
}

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

const FORMS: &[&str] = &[
    "+a +b",
    "+a +b",
    "+a +b",
    "-a -b",
    "-a +b",
    "+a -b",
    "+a ~b",
    "+a",
    "+a +b -old",
    "-a -old",
    "?a",
    "UNLOADED",
    "BUILD",
    "CRASH",
    "EMPTY",
    "STOP",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..crate::seeded() })]
    #[test]
    fn in_any_world_a_verdict_has_the_runs_that_it_claims(
        usual in prop::collection::vec(prop::sample::select(FORMS), 24),
        odd in (0..40_usize, prop::sample::select(FORMS)),
        (has_more_commands, has_a_build, has_merge_base) in any::<(bool, bool, bool)>(),
    ) {
        let mut plan = Plan { build: has_a_build.then(String::new), has_merge_base, ..plan() };
        if has_more_commands {
            plan.commands = commands(&[(Scope::ChangedTests, Style::Project), (Scope::Files, Style::Project), (Scope::Files, Style::Plain), (Scope::Suite, Style::Project)]);
        }
        let mut count = 0;
        let report = play(plan, |JobId { role, attempt }, _| {
            count += 1;
            let side = [Role::Green, Role::Red].iter().position(|it| *it == role).unwrap_or(2);
            if count == odd.0 { odd.1 } else { usual[side * 8 + attempt.command * 2 + usize::from(attempt.builds)] }.to_owned()
        });
        let (assessment, runs) = (judged(&report), &report.evidence.runs);
        let (found, fails) = (&assessment.found, |seen: &Observation, name| seen.run.results.has_failure(&text(name)));
        if matches!(assessment.verdict(), Verdict::Proven | Verdict::Refuted) {
            prop_assert!(runs.iter().all(|seen| seen.run.ending != Ending::Interrupted));
        }
        match assessment.finding() {
            None => {
                prop_assert!(found.red.runs.len() >= 3 && found.green.runs.len() >= 3 && !found.flipped.is_empty());
                for test in &found.flipped {
                    prop_assert!(found.red.runs.iter().chain(&found.merge_base.runs).all(|seen| fails(seen, test.name())) && found.green.status(&test.id, None) == verdict::Status::Passed);
                }
                for name in ["a", "b"].into_iter().filter(|name| report.evidence.runs_of(Role::Green).any(|seen| fails(seen, name))) {
                    prop_assert!(found.green.results().all(|it| it.counts_of(&text(name)).is_some_and(|it| it.passed == 1)), "{name} was hidden");
                }
            }
            Some(Finding::RedPassed) => {
                prop_assert!(report.evidence.runs_of(Role::Red).count() >= 10 && found.red.runs.iter().all(|seen| !fails(seen, "a") && !fails(seen, "b")));
                prop_assert!(report.evidence.runs_of(Role::BrokenFix(0)).any(|seen| outcome_of(seen) != Outcome::Passed));
            }
            Some(Finding::GreenFailed(tests)) => {
                let passed_on_red = |test: &Test| report.evidence.runs_of(Role::Red).any(|it| it.run.results.counts_of(&test.id).is_some_and(|it| it.passed > 0));
                prop_assert!(!tests.is_empty() && tests.iter().all(passed_on_red));
            }
            Some(_) => {}
        }
    }
}
