//! JUnit XML, for runners whose console output is not read.

use std::io::BufRead;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::ledger::Ledger;
use super::tally::{Reading, tally};
use super::words::how_it_failed;
use crate::model::redact::Redactor;
use crate::model::results::{Counts, Status, Trouble};

pub const NAME: &str = "JUnit XML";

/// The results of all the files that one run wrote.
pub struct Junit {
    ledger: Ledger,
    seen: Counts,
}

struct Case {
    name: String,
    status: Status,
    how: Option<String>,
}

impl Default for Junit {
    fn default() -> Self {
        Self { ledger: Ledger::new(NAME), seen: Counts::default() }
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let value = element.try_get_attribute(name).ok()??.normalized_value(XmlVersion::default()).ok()?;
    Some(value.into_owned()).filter(|value| !value.is_empty())
}

impl Junit {
    /// Every `testcase` counts, wherever it stands: reporters disagree on the nesting.
    pub fn read(&mut self, file: &str, xml: impl BufRead) {
        if let Err(cause) = self.walk(xml) {
            self.refuse(file, &cause);
        }
    }

    pub fn refuse(&mut self, file: &str, cause: &str) {
        self.ledger.report(Trouble::DidNotLoad);
        self.ledger.quote(&format!("{file}: {cause}"));
    }

    fn walk(&mut self, xml: impl BufRead) -> Result<(), String> {
        let mut reader = quick_xml::Reader::from_reader(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut buffer, mut case, mut depth) = (Vec::new(), None, 0_usize);
        loop {
            match reader.read_event_into(&mut buffer).map_err(|cause| cause.to_string())? {
                Event::Start(element) => {
                    depth += 1;
                    self.start(&element, &mut case);
                }
                Event::End(element) => {
                    depth = depth.saturating_sub(1);
                    if let Some(case) = case.take_if(|_| element.local_name().as_ref() == "testcase") {
                        self.ledger.record(&case.name, case.status);
                        self.ledger.explain(case.how.as_deref());
                        self.seen += Counts::one(case.status);
                    }
                }
                Event::Eof if depth > 0 => return Err("the XML ends early".to_owned()),
                Event::Eof => return Ok(()),
                _ => {}
            }
            buffer.clear();
        }
    }

    fn start(&mut self, element: &BytesStart, case: &mut Option<Case>) {
        match (element.local_name().as_ref(), case.as_mut()) {
            ("testcase", _) => {
                let parts: Vec<_> =
                    ["classname", "name"].iter().filter_map(|key| attribute(element, key)).collect();
                let not_run = attribute(element, "status")
                    .is_some_and(|status| ["notrun", "disabled", "skipped"].contains(&&*status));
                let status = if not_run { Status::Skipped } else { Status::Passed };
                *case = Some(Case { name: parts.join("."), status, how: None });
            }
            ("failure" | "error", Some(case)) => {
                let message = attribute(element, "message").unwrap_or_default();
                let kind = attribute(element, "type").unwrap_or_default();
                case.status = Status::Failed;
                case.how = how_it_failed(&kind).or(how_it_failed(&message)).map(str::to_owned);
                self.ledger.quote(&format!("{}: {}", case.name, message.lines().next().unwrap_or(&kind)));
            }
            ("skipped", Some(case)) if case.status == Status::Passed => case.status = Status::Skipped,
            _ => {}
        }
    }

    pub fn finish(mut self, redactor: &Redactor) -> Reading {
        self.ledger.close(self.seen);
        tally(vec![self.ledger], redactor)
    }
}
