//! Made-up worlds, in which the inquiry is played with no git and no process.

#[allow(clippy::wildcard_imports, reason = "it is part of the tests")]
use super::*;

pub fn text(text: &str) -> Redacted {
    Redactor::default().redact(text)
}

/// A run from a short form. `+a` passed, `-a` failed, `~a` was skipped, `?a` failed over the name `fresh`, `!a` failed
/// in its set-up, and `=a` failed an assertion. A word in capitals says how a run without results ended.
pub fn observe(job: JobId, form: &str, plan: &Plan) -> Observation {
    let mut results = Results { own: Some(Vec::new()), names_passes: true, ..Results::default() };
    let (mut ending, mut stopped_in, mut duration_ms, mut missing, mut rewrote) =
        (None, Phase::Test, 10, Missing::default(), Vec::new());
    let mut total = Counts::default();
    for word in form.split_whitespace() {
        let (mark, name) = word.split_at(1);
        let status = match (mark, word) {
            ("+", _) => Status::Passed,
            ("~", _) => Status::Skipped,
            ("-" | "?" | "!" | "=", _) => Status::Failed,
            (_, other) => {
                match other {
                    "OK" => ending = Some(Ending::Exited(0)),
                    "FAIL" => ending = Some(Ending::Exited(1)),
                    "CRASH" => ending = Some(Ending::Signalled(11)),
                    "HANG" => ending = Some(Ending::TimedOut),
                    "STOP" => ending = Some(Ending::Interrupted),
                    "SLOW" => duration_ms = 31_000,
                    "SECONDS" => duration_ms = 2500,
                    "REWRITE" => rewrote.push("a".into()),
                    "RETRIED" => results.was_retried = true,
                    "NAMELESS" => missing.names.push(text("fresh")),
                    "NOFILE" => missing.files.push(text("data/new.json")),
                    "OFFLINE" => missing.download = true,
                    "COUNTS" => results.names_passes = false,
                    "CACHED" => {
                        (results.runner, results.names_passes, results.uncounted_passes) =
                            (Some("runner".to_owned()), false, true);
                    }
                    "UNLOADED" => {
                        (ending, results.trouble) = (Some(Ending::Exited(1)), Some(Trouble::DidNotLoad));
                    }
                    "EMPTY" => results.runner = Some("runner".to_owned()),
                    phase => {
                        (ending, stopped_in) = (
                            Some(Ending::Exited(1)),
                            serde_json::from_value(phase.to_lowercase().into()).unwrap(),
                        );
                    }
                }
                continue;
            }
        };
        let failure = Failure {
            missing: Vec::from_iter((mark == "?").then(|| text("fresh"))),
            in_set_up: mark == "!",
            ..Failure::default()
        };
        let test = Test {
            id: text(name),
            counts: Counts::one(status),
            how: (mark == "=").then(|| text("assertion")),
            failure: Some(failure.into()),
        };
        (results.runner, total) = (Some("runner".to_owned()), [total, test.counts].into_iter().sum());
        if status == Status::Failed {
            results.failures.push(test);
        } else {
            results.others.push((Key::of(&test.id), test.counts));
            results.own.as_mut().unwrap().push(test);
        }
    }
    results.summaries.extend(results.runner.is_some().then_some(total));
    results.merge_namesakes();
    results.keep_names_of(&plan.tests);
    let ending = ending.unwrap_or(Ending::Exited(i32::from(total.failed > 0)));
    let run = Run { results: results.into(), rewrote, missing, duration_ms, ..Run::ended(ending) };
    let spec = StoredSpec {
        timeout_ms: 30_000,
        expect: plan.expect.filter(|_| !job.role.has_the_fix()),
        ..StoredSpec::default()
    };
    Observation { job, stopped_in, ..Observation::of(job.role, spec, run) }
}

/// A change to `calc`, with the new tests `a` and `b`, and an inferred command.
pub fn plan() -> Plan {
    let test = |name: &str| ChangedTest {
        kind: TestKind::Edited,
        name: name.to_owned(),
        group: String::new(),
        path: "test".into(),
        lines: (1, 2),
        is_new: true,
    };
    Plan {
        is_inferred: true,
        commands: vec![CommandKind { scope: Scope::Files, style: Style::Project }],
        timeout_ms: 600_000,
        fix: vec!["calc".into()],
        sources: vec![vec!["calc".into()]],
        absent_on_red: vec!["data/new.json".into()],
        new_names: vec!["fresh".to_owned()],
        tests: vec![test("a"), test("b")],
        test_files: vec!["test".into()],
        test_groups: vec![vec!["test".into()]],
        ..Plan::default()
    }
}

pub fn play(plan: Plan, mut world: impl FnMut(JobId, usize) -> String) -> Report {
    let mut runs: Vec<Observation> = Vec::new();
    let conclusion = loop {
        let job = match conclude(&plan, &runs) {
            Ok(conclusion) => break conclusion,
            Err(need) => need.job,
        };
        assert!(runs.len() < 1000, "the inquiry does not end");
        runs.push(observe(job, &world(job, runs.iter().filter(|seen| seen.job == job).count()), &plan));
    };
    let content = Content { anchor: Id::parse(&"0".repeat(40)).unwrap(), changes: Changes::new() };
    let green = Subject {
        base: Base { name: String::new(), is_default: true },
        content,
        split: Split::default(),
        choices: Choices::default(),
        ci: None,
    };
    Report {
        evidence: Evidence {
            method: Method::Prove,
            green: Some(green),
            plan,
            runs,
            conclusion,
            ..Evidence::default()
        },
        ..Report::default()
    }
}

pub fn judged(report: &Report) -> Assessment<'_> {
    assess(report, None, &Now { green: Some(Changes::new()), review: None })
}

/// `world` is such as `red: -a | green: +a / -a`. A job's repeats go round the forms between slashes. A key may end in
/// `@1` for the second command, or `@builds`, and the most exact key wins. Broken code does not load unless it is given.
pub fn in_world(plan: Plan, world: &str) -> Report {
    let entries: Vec<_> = world.split('|').map(|entry| entry.split_once(':').unwrap()).collect();
    play(plan, |JobId { role, attempt }, number| {
        let role = serde_json::to_value(role).unwrap();
        let role = role.as_str().or_else(|| role.as_object()?.keys().next().map(String::as_str)).unwrap();
        let switches =
            [("builds", attempt.builds), ("borrows", attempt.borrows), ("installs", attempt.installs)];
        let marks = switches
            .into_iter()
            .filter(|it| it.1)
            .map(|it| it.0.to_owned())
            .rev()
            .chain([attempt.command.to_string()]);
        let mut keys = marks.map(|mark| format!("{role}@{mark}")).chain([role.to_owned()]);
        let forms = keys
            .find_map(|key| entries.iter().find(|(known, _)| known.trim() == key))
            .map_or("UNLOADED", |it| it.1);
        forms.split('/').cycle().nth(number).unwrap().to_owned()
    })
}

/// The reason or `proven`, then the tests that flip, then the warnings.
pub fn answer(report: &Report) -> String {
    let assessment = judged(report);
    let reason = assessment.finding().map_or("proven".to_owned(), |finding| name_of(finding.reason()));
    let flipped = assessment.fail_to_pass().iter().map(|test| test.name().to_owned());
    [reason]
        .into_iter()
        .chain(flipped)
        .chain(assessment.warnings.iter().map(|it| name_of(it.code)))
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
pub fn check(change: impl Fn(&mut Plan), table: &[(&str, &str)]) {
    let mut plan = plan();
    change(&mut plan);
    let found: Vec<_> =
        table.iter().map(|(world, _)| (*world, answer(&in_world(plan.clone(), world)))).collect();
    let wrong: Vec<_> =
        found.iter().zip(table).filter(|(found, expected)| found.1 != expected.1).map(|it| it.0).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

pub fn commands(kinds: &[(Scope, Style)]) -> Vec<CommandKind> {
    kinds.iter().map(|&(scope, style)| CommandKind { scope, style }).collect()
}
