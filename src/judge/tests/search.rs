//! Which way of running is tried next.

use super::*;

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
