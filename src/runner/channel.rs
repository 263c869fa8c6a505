//! Results that come through a runner's own machine-readable channel, where a test's output cannot imitate them.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io::BufRead;

use serde::Deserialize;
use serde_json::Value;

use super::diagnostics::Diagnostics;
use super::go_json::GoJson;
use super::junit;
use super::ledger::{Detail, Ledger};
use super::tally::{Reading, tally};
use super::words::how_it_failed;
use crate::model::redact::Redactor;
use crate::model::results::{Counts, ORDINAL, SCOPE_END, Status, Trouble};
use crate::model::step::Format;

/// The reporters that runners load, by their file names.
pub const REPORTERS: &[(&str, &str)] = &[
    ("c/assert.h", "#undef NDEBUG\n#include_next <assert.h>\n"),
    ("regression_proof_events.py", include_str!("../../templates/reporters/regression_proof_events.py")),
    ("checked-compiler.sh", include_str!("../../templates/reporters/checked-compiler.sh")),
    ("events.cjs", include_str!("../../templates/reporters/events.cjs")),
    ("mocha.cjs", include_str!("../../templates/reporters/mocha.cjs")),
    ("node.cjs", include_str!("../../templates/reporters/node.cjs")),
];

/// The names under which `checked-compiler.sh` stands in for a compiler.
pub const CHECKED_COMPILERS: &[&str] = &["cc", "c++", "gcc", "g++", "clang", "clang++"];

/// One test's result.
#[derive(Debug)]
pub struct Case {
    pub name: String,
    pub status: Status,
    pub detail: Detail,
    pub was_retried: bool,
}

/// Gathers what one step reported.
pub struct Collector<'a> {
    format: &'a Format,
    pub(super) ledger: Ledger,
    seen: Counts,
    has_ended: bool,
    has_begun: bool,
    go: GoJson,
    diagnostics: Diagnostics,
    /// How often each name has come so far, by its hash.
    namesakes: HashMap<u64, u32>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Event {
    name: Option<String>,
    status: String,
    message: String,
    trace: String,
    in_set_up: bool,
    retried: bool,
    error: Option<String>,
    crashed: bool,
    /// The one that `error` kept from loading.
    file: Option<String>,
    end: Option<String>,
}

fn status_of(word: &str) -> Status {
    match word {
        "passed" => Status::Passed,
        "failed" => Status::Failed,
        _ => Status::Skipped,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn without_colour(text: &str) -> String {
    text.lines().map(|line| anstream::adapter::strip_str(line).to_string()).collect::<Vec<_>>().join("\n")
}

impl<'a> Collector<'a> {
    pub fn new(format: &'a Format) -> Self {
        let name = match format {
            Format::Events => "the test runner",
            Format::JestJson => "jest",
            Format::RspecJson => "rspec",
            Format::Junit => junit::NAME,
            Format::GoJson => "go test",
            Format::List { .. } => "the listing",
            Format::Diagnostics(_) => "the type checker",
        };
        let (seen, go, diagnostics, namesakes) = Default::default();
        Self {
            format,
            ledger: Ledger::new(name),
            seen,
            has_ended: false,
            has_begun: false,
            go,
            diagnostics,
            namesakes,
        }
    }

    pub(super) fn add(&mut self, mut case: Case) {
        // Tests that share a title stay apart. In JUnit XML, a name that comes again may be a retry.
        if *self.format != Format::Junit {
            let hash = self.namesakes.hasher().hash_one(&case.name);
            let count = *self.namesakes.entry(hash).and_modify(|count| *count += 1).or_insert(1);
            case.name.extend((count > 1).then(|| format!("{ORDINAL}{count})")));
        }
        self.seen += Counts::one(case.status);
        if case.was_retried && case.status == Status::Passed {
            self.ledger.current.was_retried = true;
            self.ledger.current.retries.push(case.name.clone());
        }
        self.ledger.record(&case.name, case.status);
        if case.status == Status::Skipped {
            self.ledger.explain_skip(&case.name, &without_colour(&case.detail.message));
        }
        if case.status == Status::Failed {
            let Detail { message, trace, in_set_up } = case.detail;
            let (message, trace) = (without_colour(&message), without_colour(&trace));
            self.ledger.explain(how_it_failed(message.lines().next().unwrap_or_default()));
            self.ledger.quote(&case.name.replace(SCOPE_END, ": "));
            message.lines().take(12).for_each(|line| self.ledger.quote(&format!("  {line}")));
            self.ledger.describe(Detail { message, trace, in_set_up });
        }
    }

    /// Tests that could not be run at all.
    pub(super) fn add_error(&mut self, trouble: Trouble, cause: &str) {
        self.ledger.report(trouble);
        let cause = without_colour(cause);
        let lines: Vec<_> = cause.lines().filter(|line| !line.trim_start().starts_with("at ")).collect();
        lines[lines.len().saturating_sub(15)..].iter().for_each(|line| self.ledger.quote(line));
    }

    /// Takes a line of a stream, and returns what a person should see in its place.
    pub fn line<'l>(&mut self, line: &'l str) -> std::borrow::Cow<'l, str> {
        self.has_begun = true;
        match self.format {
            Format::Diagnostics(_) => self.diagnostics.line(line).into(),
            Format::List { before, after } => {
                if let Some(name) =
                    line.trim_end().strip_prefix(before).and_then(|rest| rest.strip_suffix(after))
                {
                    self.add(Case {
                        name: name.to_owned(),
                        status: Status::Skipped,
                        detail: Detail::default(),
                        was_retried: false,
                    });
                }
                self.has_ended = true;
                line.into()
            }
            _ => self.go.unwrap_line(line, &mut self.ledger),
        }
    }

    /// `folder` is where the step ran, from which tests' files are named.
    pub fn file(&mut self, name: &str, folder: &str, content: impl BufRead) {
        self.has_begun = true;
        let document =
            |content| serde_json::from_reader::<_, Value>(content).map_err(|cause| cause.to_string());
        let read = match self.format {
            Format::JestJson => document(content).map(|it| self.jest(&it, folder)),
            Format::RspecJson => document(content).map(|it| self.rspec(&it)),
            Format::Junit => junit::read(content, self),
            _ => {
                content
                    .lines()
                    .map_while(Result::ok)
                    .filter_map(|line| serde_json::from_str(&line).ok())
                    .for_each(|it| self.event(it));
                return;
            }
        };
        self.has_ended = true;
        read.unwrap_or_else(|cause| self.refuse(name, &cause));
    }

    pub fn refuse(&mut self, file: &str, cause: &str) {
        (self.has_begun, self.has_ended) = (true, true);
        self.add_error(Trouble::DidNotLoad, &format!("{file}: {cause}"));
    }

    fn event(&mut self, event: Event) {
        let Event { message, trace, in_set_up, .. } = event;
        if let Some(runner) = event.end {
            self.has_ended = true;
            let known = ["pytest", "unittest", "mocha", "node:test"].into_iter().find(|name| *name == runner);
            self.ledger.runner = known.unwrap_or(self.ledger.runner);
        } else if let Some(error) = event.error {
            self.ledger.current.unloaded.extend(event.file);
            self.add_error(if event.crashed { Trouble::Crashed } else { Trouble::DidNotLoad }, &error);
        } else if let Some(name) = event.name {
            let detail = Detail { message, trace, in_set_up };
            self.add(Case { name, status: status_of(&event.status), detail, was_retried: event.retried });
        }
    }

    /// Vitest writes the same format, without jest's `wasInterrupted`. Each keeps the names of its console.
    fn jest(&mut self, report: &Value, folder: &str) {
        let is_vitest = report.get("wasInterrupted").is_none();
        self.ledger.runner = if is_vitest { "vitest" } else { "jest" };
        for file in items(&report["testResults"]) {
            let path = text(&file["name"]);
            let path = path.strip_prefix(folder).map_or(path, |inside| inside.trim_start_matches('/'));
            let (tests, message) = (&file["assertionResults"], text(&file["message"]));
            if file["status"] == "failed" && !items(tests).any(|test| test["status"] == "failed") {
                let trouble = match message {
                    _ if message.contains("at least one test") || message.starts_with("No test ") => {
                        Trouble::NoTests
                    }
                    _ if message.to_lowercase().contains("jest worker") => Trouble::Crashed,
                    _ => Trouble::DidNotLoad,
                };
                self.ledger
                    .current
                    .unloaded
                    .extend((trouble == Trouble::DidNotLoad).then(|| path.to_owned()));
                self.add_error(trouble, &message.lines().take(15).collect::<Vec<_>>().join("\n"));
            }
            for test in items(tests) {
                let titles: Vec<_> = items(&test["ancestorTitles"])
                    .chain([&test["title"]])
                    .map(text)
                    .filter(|it| !it.is_empty())
                    .collect();
                let name = if is_vitest {
                    format!("{path} > {}", titles.join(" > "))
                } else {
                    format!("{path}{SCOPE_END}{}", titles.join(" › "))
                };
                let trace = items(&test["failureMessages"]).next().map(text).unwrap_or_default().to_owned();
                let message = trace.split("\n    at ").next().unwrap_or_default();
                // Jest puts `Error: ` before what `expect` says.
                let plain = without_colour(message);
                let message = plain
                    .strip_prefix("Error: ")
                    .filter(|rest| rest.starts_with("expect"))
                    .unwrap_or(&plain)
                    .to_owned();
                let was_retried = test["invocations"].as_u64() > Some(1) || !trace.is_empty();
                let in_set_up = trace.contains("_callCircusHook") && !trace.contains("expect(")
                    || trace.contains("at callSuiteHook");
                self.add(Case {
                    name,
                    status: status_of(text(&test["status"])),
                    detail: Detail { message, trace, in_set_up },
                    was_retried,
                });
            }
        }
    }

    fn rspec(&mut self, report: &Value) {
        if report["summary"]["errors_outside_of_examples_count"].as_u64() > Some(0) {
            self.add_error(
                Trouble::DidNotLoad,
                &items(&report["messages"]).map(text).collect::<Vec<_>>().join("\n"),
            );
        }
        for example in items(&report["examples"]) {
            let error = &example["exception"];
            let message = match text(&error["class"]) {
                "" => text(&example["pending_message"]).to_owned(),
                class if class.starts_with("RSpec::") => {
                    format!("AssertionError: {}", text(&error["message"]).trim())
                }
                class => format!("{class}: {}", text(&error["message"])),
            };
            let trace = items(&error["backtrace"]).map(text).collect::<Vec<_>>().join("\n");
            let (mut name, title) =
                (text(&example["full_description"]).to_owned(), text(&example["description"]));
            // An example without a title is named after its matcher, but only if it gets that far.
            if title.is_empty() || title.starts_with("is expected ") || title.starts_with("example at ") {
                let group = name.strip_suffix(title).unwrap_or(&name).trim_end();
                name = format!("{group} (line {})", example["line_number"]);
            }
            let status = status_of(text(&example["status"]));
            self.add(Case {
                name,
                status,
                detail: Detail { message, trace, in_set_up: false },
                was_retried: false,
            });
        }
    }

    /// `None` if the runner never used its channel.
    pub fn finish(mut self, exited_zero: bool, redactor: &Redactor) -> Option<Reading> {
        match self.format {
            Format::GoJson => super::Reader::finish(&mut self.go, &mut self.ledger),
            Format::Diagnostics(tests) => {
                let cases = std::mem::take(&mut self.diagnostics).into_cases(tests, exited_zero)?;
                for case in cases {
                    self.add(case);
                }
                self.ledger.close(self.seen);
            }
            _ if self.has_begun => {
                if !self.has_ended {
                    self.ledger.report(Trouble::Crashed);
                }
                self.ledger.close(self.seen);
            }
            _ => return None,
        }
        Some(tally(vec![self.ledger], redactor)).filter(|reading| reading.results.runner.is_some())
    }
}
