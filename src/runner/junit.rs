//! JUnit XML, and .NET's TRX.

use std::collections::HashMap;
use std::io::BufRead;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::channel::{Case, Collector};
use super::ledger::Detail;
use crate::model::results::{Status, Trouble};
use crate::model::text::regex;

pub const NAME: &str = "JUnit XML";
const TEXT_LIMIT: usize = 20_000;

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let value = element.try_get_attribute(name).ok()??.normalized_value(XmlVersion::default()).ok()?;
    Some(value.into_owned()).filter(|value| !value.is_empty())
}

#[derive(Default)]
struct Reader {
    cases: Vec<Case>,
    /// Each name in the current suite, with its place in `cases`.
    by_name: HashMap<String, usize>,
    open: Option<Case>,
    /// Node marks a `todo` that fails as both skipped and failed.
    is_todo: bool,
    takes_text: bool,
    trouble: Option<(Trouble, String)>,
}

/// Every `testcase` counts, wherever it stands: reporters disagree on the nesting.
pub fn read(xml: impl BufRead, collector: &mut Collector) -> Result<(), String> {
    let mut events = quick_xml::Reader::from_reader(xml);
    events.config_mut().expand_empty_elements = true;
    let (mut buffer, mut reader, mut depth) = (Vec::new(), Reader::default(), 0_usize);
    loop {
        match events.read_event_into(&mut buffer).map_err(|cause| cause.to_string())? {
            Event::Start(element) => {
                depth += 1;
                reader.start(&element);
            }
            Event::Text(text) => reader.text(&text),
            Event::CData(text) => reader.text(&text),
            Event::GeneralRef(name) => {
                reader.text(quick_xml::escape::resolve_xml_entity(&name).unwrap_or(" "));
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                reader.end(element.local_name().as_ref());
            }
            Event::Eof if depth > 0 => return Err("the XML ends early".to_owned()),
            Event::Eof => break,
            _ => {}
        }
        buffer.clear();
    }
    reader.trouble.inspect(|(trouble, cause)| collector.add_error(*trouble, cause));
    reader.cases.into_iter().for_each(|case| collector.add(case));
    Ok(())
}

impl Reader {
    fn begin(&mut self, name: String, status: Status) {
        (self.open, self.is_todo) =
            (Some(Case { name, status, detail: Detail::default(), was_retried: false }), false);
    }

    fn start(&mut self, element: &BytesStart) {
        let value = |name| attribute(element, name).unwrap_or_default();
        match (element.local_name().as_ref(), self.open.as_mut()) {
            ("testcase", _) => {
                let mut parts: Vec<_> =
                    ["classname", "name"].iter().filter_map(|key| attribute(element, key)).collect();
                parts.dedup();
                let not_run = ["notrun", "disabled", "skipped"].contains(&&*value("status"));
                self.begin(parts.join("."), if not_run { Status::Skipped } else { Status::Passed });
            }
            ("UnitTestResult", _) => self.begin(
                value("testName"),
                match &*value("outcome") {
                    "Passed" => Status::Passed,
                    "Failed" | "Error" | "Timeout" => Status::Failed,
                    _ => Status::Skipped,
                },
            ),
            // PHPUnit 9 writes a test that asserts nothing as an error, though it passes.
            ("error", _) if value("type").ends_with("RiskyTestError") => {}
            ("failure" | "error", Some(case)) if !self.is_todo && case.status != Status::Failed => {
                let (kind, message) = (value("type"), value("message"));
                case.status = Status::Failed;
                let has_its_kind = kind.is_empty() || message.starts_with(&kind);
                case.detail.message = if has_its_kind { message } else { format!("{kind}: {message}") };
                self.takes_text = true;
            }
            ("flakyFailure" | "flakyError", Some(case)) => case.was_retried = true,
            ("skipped", Some(case)) => {
                self.is_todo = value("type") == "todo";
                if value("message").starts_with("Unable to find executable") {
                    self.trouble = Some((Trouble::DidNotLoad, format!("{} was not built", case.name)));
                }
                if self.is_todo || case.status == Status::Passed {
                    (case.status, case.detail.message) = (Status::Skipped, value("message"));
                }
            }
            ("ErrorInfo" | "system-out" | "system-err", Some(case)) => {
                self.takes_text = case.status == Status::Failed;
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        if let Some(case) =
            self.open.as_mut().filter(|case| self.takes_text && case.detail.trace.len() < TEXT_LIMIT)
        {
            case.detail.trace.push_str(text);
        }
    }

    fn end(&mut self, element: &str) {
        match element {
            "testcase" | "UnitTestResult" => self.close(),
            "testsuite" => self.by_name.clear(),
            "Message" => self.text("\n"),
            "StackTrace" => {}
            _ => self.takes_text = false,
        }
    }

    fn close(&mut self) {
        let Some(mut case) = self.open.take() else { return };
        let Detail { message, trace, in_set_up } = &mut case.detail;
        let has_crashed =
            regex!(r"^(?:SEGFAULT|Timeout|ILLEGAL|NUMERICAL|Bus error)$|killed by signal (?:4|7|8|9|11) ")
                .is_match(message);
        // Old versions of Surefire report a filter that they cannot read as a failing test of their own.
        if has_crashed
            || case.name.ends_with(".initializationError")
            || case.name.starts_with("org.apache.maven.surefire.junit")
        {
            let trouble = match message.as_str() {
                "Timeout" => Trouble::TimedOut,
                _ if has_crashed => Trouble::Crashed,
                _ => Trouble::DidNotLoad,
            };
            return self.trouble = Some((trouble, format!("{}: {message}\n{trace}", case.name)));
        }
        // Some runners say only that it failed, and leave the cause in the text.
        if message.is_empty()
            || message.ends_with(": ")
            || ["Failed", "Subprocess aborted"].contains(&message.as_str())
        {
            let lines =
                trace.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains("::test"));
            let cause = lines.take(8).collect::<Vec<_>>().join("\n");
            *message = if cause.starts_with(message.as_str()) {
                cause
            } else {
                format!("{}: {cause}", message.trim_end_matches(": "))
            };
        }
        *in_set_up = regex!(r"\.set[uU]p\w*\(|invokeBefore(?:Each|All)").is_match(trace);
        // A retry plug-in writes a test again for each try.
        match self.by_name.get(&case.name).map(|&at| &mut self.cases[at]) {
            Some(earlier) if earlier.status == Status::Failed && case.status == Status::Passed => {
                (earlier.was_retried, case.was_retried) = (true, true);
            }
            _ => drop(self.by_name.insert(case.name.clone(), self.cases.len())),
        }
        self.cases.push(case);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::redact::Redactor;
    use crate::model::results::Results;
    use crate::model::step::Format;

    fn results(xml: &str) -> Results {
        let mut collector = Collector::new(&Format::Junit);
        collector.file("r.xml", "", xml.as_bytes());
        collector.finish(false, &Redactor::default()).unwrap().results
    }

    #[test]
    fn a_todo_that_fails_is_skipped_and_a_retry_is_noted() {
        let todo =
            results("<a><testcase name='t'><skipped type='todo'/><failure message='x'/></testcase></a>");
        assert_eq!((todo.total().skipped, todo.total().failed), (1, 0));
        assert!(results("<a><testcase name='t'><flakyFailure/></testcase></a>").was_retried);
        assert!(results("<a><testcase name='t'><failure/></testcase><testcase name='t'/></a>").was_retried);
        assert!(!results("<a><testcase name='t'/><testcase name='t'/></a>").was_retried);
    }

    #[test]
    fn the_kind_of_an_error_is_said_once() {
        let said = |text: &str| {
            let xml = format!(r#"<testcase name="a"><error type="Error">{text}</error></testcase>"#);
            results(&xml).failures[0].failure.as_ref().unwrap().message.clone()
        };
        assert_eq!(said("Error: no such class"), said("no such class"));
    }

    #[test]
    fn trx_names_its_tests_and_their_failures() {
        let trx = results(
            "\u{feff}<TestRun xmlns='http://microsoft.com/schemas/VisualStudio/TeamTest/2010'><Results>
            <UnitTestResult testName='Calc.Sums' outcome='Failed'><Output><ErrorInfo><Message>Assert.Equal() Failure: 5 &lt;&gt; -1</Message>
            <StackTrace>at Calc.Sums() in Calc.cs:line 9</StackTrace></ErrorInfo></Output></UnitTestResult>
            <UnitTestResult testName='Calc.Zero' outcome='Passed'/><UnitTestResult testName='Calc.Later' outcome='NotExecuted'/>
            </Results></TestRun>",
        );
        let total = trx.total();
        assert_eq!(
            (total.passed, total.failed, total.skipped, trx.failures[0].name()),
            (1, 1, 1, "Calc.Sums")
        );
        assert!(
            trx.failures[0]
                .failure
                .as_ref()
                .unwrap()
                .message
                .as_ref()
                .unwrap()
                .starts_with("Assert.Equal() Failure: 5 <> -1")
        );
    }
}
