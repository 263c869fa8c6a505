//! Which failures show a bug.

use super::*;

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
            ("red: -old | green: -old | base: -old", "fails-on-both"),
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
            ("red: -a -b NAMELESS | green: +a +b", "new-name"),
            ("red: -a ?b NAMELESS | green: +a +b", "proven a"),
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
    let run = observe(JobId { role: Role::Red, attempt: Attempt::default() }, "-a ?b NAMELESS", &plan).run;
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
