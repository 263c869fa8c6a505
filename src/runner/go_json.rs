//! `go test -json`. Packages interleave, so the whole run is one session.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::ledger::{Detail, Ledger};
use super::words::ASSERTION;
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, SCOPE_END, Status, Trouble};

pub const RUNNER: Runner =
    Runner { name: "go test -json", first_bytes: b"{", reader: new_reader::<GoJson>, asks: &[] };

const MESSAGE_LINES: usize = 12;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event<'a> {
    action: &'a str,
    #[serde(default, borrow)]
    package: Cow<'a, str>,
    #[serde(default, borrow)]
    test: Cow<'a, str>,
    #[serde(default, borrow)]
    output: Cow<'a, str>,
}

#[derive(Default)]
pub struct GoJson {
    seen: Counts,
    /// By package and test, since tests may run in parallel.
    messages: HashMap<String, Vec<String>>,
    panicked: bool,
    packages: Counts,
    is_cached: bool,
}

impl Reader for GoJson {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        if (line.starts_with(r#"{"Time":"#) || line.starts_with(r#"{"ImportPath":"#))
            && let Ok(event) = serde_json::from_str::<Event>(line)
        {
            self.event(&event, ledger);
        }
        false
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        if self.packages == Counts::default() && self.seen == Counts::default() {
            return;
        }
        if self.packages.failed > 0 && self.seen.failed == 0 || self.packages == Counts::default() {
            ledger.report(Trouble::Crashed);
        }
        if self.is_cached {
            ledger.current.uncounted_passes = true;
            ledger.forget(Status::Passed);
            self.seen.passed = 0;
        }
        ledger.close_nested("/", self.seen);
    }
}

impl GoJson {
    /// Reads a line, and returns the output that it wraps.
    pub fn unwrap_line<'l>(&mut self, line: &'l str, ledger: &mut Ledger) -> Cow<'l, str> {
        let Ok(event) = serde_json::from_str::<Event>(line) else { return line.into() };
        self.event(&event, ledger);
        event.output
    }

    fn event(&mut self, event: &Event, ledger: &mut Ledger) {
        ledger.open();
        let status = match event.action {
            "pass" => Status::Passed,
            "fail" => Status::Failed,
            "skip" => Status::Skipped,
            "build-fail" => return ledger.report(Trouble::DidNotLoad),
            _ => return self.output(event, ledger),
        };
        if event.test.is_empty() {
            self.packages += Counts::one(status);
            return;
        }
        self.seen += Counts::one(status);
        let id = format!("{}{SCOPE_END}{}", event.package, event.test);
        ledger.record(&id, status);
        let messages = self.messages.remove(&id).unwrap_or_default();
        if let Some(reason) =
            messages.iter().rfind(|line| status == Status::Skipped && !line.contains("--- SKIP"))
        {
            ledger.explain_skip(&id, reason);
        }
        if status == Status::Failed {
            ledger.explain(Some(if self.panicked { "panic" } else { ASSERTION }));
            for message in &messages {
                ledger.quote(message);
            }
            let said = messages.iter().filter(|line| !line.trim_start().starts_with("--- "));
            let message = said.map(|line| line.trim()).collect::<Vec<_>>().join("\n");
            ledger.describe(Detail { trace: message.clone(), message, in_set_up: false });
        }
        self.panicked = false;
    }

    fn output(&mut self, event: &Event, ledger: &mut Ledger) {
        let text = event.output.trim_end();
        self.panicked |= text.starts_with("panic: ");
        self.is_cached |= text.starts_with("ok  \t") && text.contains("(cached)");
        if text.starts_with("FAIL\t") && text.ends_with(" failed]") {
            ledger.current.unloaded.push(event.package.to_string());
            ledger.report(Trouble::DidNotLoad);
        } else if text.starts_with("panic: test timed out") {
            ledger.report(Trouble::TimedOut);
        } else if event.action == "build-output" {
            ledger.quote(text);
        } else if !text.is_empty() && !text.starts_with("=== ") && self.messages.len() < 1000 {
            let messages =
                self.messages.entry(format!("{}{SCOPE_END}{}", event.package, event.test)).or_default();
            messages.extend((messages.len() < MESSAGE_LINES).then(|| text.to_owned()));
        }
    }
}
