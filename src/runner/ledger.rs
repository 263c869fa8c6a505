//! Where a reader writes down what its runner said.
//!
//! A session runs from a runner's opening line to its summary. Tests can print imitations of both,
//! so a summary that nothing opened takes the place of the one before it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem::take;

use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::regex;

const NAME_LIMIT: usize = 100_000;
const NAME_BYTES_LIMIT: usize = 8 << 20;
/// Failures may use this many names beyond the limits, since a proof is about them.
const FAILURE_RESERVE: usize = 1000;
const SESSION_LIMIT: usize = 10_000;
const EXCERPT_LINES: usize = 40;
pub const SKIP_REASONS: usize = 20;

/// What a runner's own channel says about a failure.
#[derive(Debug, Default)]
pub struct Detail {
    pub message: String,
    pub trace: String,
    pub in_set_up: bool,
}

#[derive(Debug)]
pub struct Entry {
    pub name: Box<str>,
    pub how: Option<Box<str>>,
    pub status: Status,
    /// From a list of failures, which may repeat a result that was already given.
    pub is_mention: bool,
}

#[derive(Debug, Default)]
pub struct Session {
    pub scope: String,
    pub begin: Option<u64>,
    pub end: Option<u64>,
    /// Whether the opening line leaves no doubt about the runner.
    pub is_announced: bool,
    pub summary: Option<Counts>,
    pub entries: Vec<Entry>,
    /// Reported failures that are no failing tests.
    pub excused: Vec<(Box<str>, Trouble)>,
    pub trouble: Option<Trouble>,
    pub uncounted_passes: bool,
    pub was_retried: bool,
    /// The tests that passed only when they were tried again, where the runner names them.
    pub retries: Vec<String>,
    /// The files or packages that did not load, where the runner names them.
    pub unloaded: Vec<String>,
    pub details: HashMap<Box<str>, Detail>,
    /// Tests by name, each with why it was skipped.
    pub skip_reasons: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub struct Ledger {
    pub runner: &'static str,
    pub line_number: u64,
    pub current: Session,
    closed: Vec<Session>,
    /// Sessions that were still open when another began.
    suspended: Vec<Session>,
    excerpt: Vec<String>,
    names: usize,
    name_bytes: usize,
}

/// An object's address differs from run to run, and the number of a Minitest spec shifts when one is added.
fn without_counters(name: &str) -> Cow<'_, str> {
    if name.contains("0x") || name.contains("#test_0") {
        regex!(r"(0x)[0-9a-f]{9,}|(#test_)[0-9]{4}_").replace_all(name, "$1$2")
    } else {
        name.into()
    }
}

impl Ledger {
    pub fn new(runner: &'static str) -> Self {
        Self { runner, ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.current.begin.is_some()
    }

    /// Whether a summary is still to come.
    pub fn awaits_summary(&self) -> bool {
        self.is_open() || !self.suspended.is_empty()
    }

    /// A line that may belong to this runner. Without a summary, it comes to nothing.
    pub fn open(&mut self) {
        self.current.begin.get_or_insert(self.line_number);
    }

    /// The runner's own opening line. Without a summary, the run crashed.
    pub fn announce(&mut self) {
        let before = take(&mut self.current);
        if before.is_announced && self.suspended.len() < SESSION_LIMIT {
            self.suspended.push(before);
        }
        self.current.is_announced = true;
        self.open();
    }

    pub fn record(&mut self, name: &str, status: Status) {
        self.push(name, status, false);
    }

    pub fn explain_skip(&mut self, name: &str, reason: &str) {
        let reason = reason.trim().lines().next().unwrap_or_default();
        if !reason.is_empty() && self.current.skip_reasons.len() < SKIP_REASONS {
            self.current.skip_reasons.push((name.to_owned(), reason.to_owned()));
        }
    }

    pub fn mention_failure(&mut self, name: &str) {
        self.push(name, Status::Failed, true);
    }

    /// If not, a reader can spare itself the work of making a name.
    pub fn has_room_for(&self, status: Status) -> bool {
        let reserve = if status == Status::Failed { FAILURE_RESERVE } else { 0 };
        self.names < NAME_LIMIT + reserve && self.name_bytes < NAME_BYTES_LIMIT + reserve * 1000
    }

    fn push(&mut self, name: &str, status: Status, is_mention: bool) {
        if self.has_room_for(status) {
            self.names += 1;
            self.name_bytes += name.len();
            self.current.entries.push(Entry {
                name: without_counters(name).into(),
                how: None,
                status,
                is_mention,
            });
        }
    }

    fn last_failure(&mut self) -> Option<&mut Entry> {
        let has_room = self.has_room_for(Status::Failed);
        self.current.entries.last_mut().filter(|entry| has_room && entry.status == Status::Failed)
    }

    /// Says how the failure that was just written down came about. The first answer stands.
    pub fn explain(&mut self, how: Option<&str>) {
        if let Some(entry) = self.last_failure().filter(|entry| entry.how.is_none()) {
            entry.how = how.filter(|how| how.len() <= 100).map(Into::into);
        }
    }

    pub fn describe(&mut self, detail: Detail) {
        if let Some(name) =
            self.last_failure().map(|entry| entry.name.clone()).filter(|_| self.current.details.len() < 1000)
        {
            self.current.details.entry(name).or_insert(detail);
        }
    }

    /// Explains a failure of the last closed session, for runners that give details at the end.
    pub fn explain_closed(&mut self, is_meant: impl Fn(&str) -> bool, how: Option<&str>) {
        let mut entries = self.closed.last_mut().into_iter().flat_map(|session| &mut session.entries);
        if let Some(entry) = entries
            .find(|entry| entry.status == Status::Failed && entry.how.is_none() && is_meant(&entry.name))
        {
            entry.how = how.map(Into::into);
        }
    }

    /// The failure that was just written down is `trouble`, not a failing test.
    pub fn excuse(&mut self, trouble: Trouble) {
        match self.last_failure().map(|entry| entry.name.clone()) {
            Some(name) if self.current.excused.len() < NAME_LIMIT => {
                self.current.excused.push((name, trouble));
            }
            _ => self.report(trouble),
        }
    }

    pub fn report(&mut self, trouble: Trouble) {
        if self.current.trouble.is_none_or(|known| known == Trouble::NoTests) {
            self.current.trouble = Some(trouble);
        }
    }

    /// Drops the session's names of one status, as a better list is about to come.
    pub fn forget(&mut self, status: Status) {
        self.current.entries.retain(|entry| {
            if entry.status == status {
                self.names -= 1;
                self.name_bytes -= entry.name.len();
            }
            entry.status != status
        });
    }

    /// Adds a line to the excerpt of the failures.
    pub fn quote(&mut self, line: &str) {
        if self.excerpt.len() < EXCERPT_LINES && !line.trim().is_empty() {
            self.excerpt.push(line.to_owned());
        }
    }

    pub fn close(&mut self, summary: Counts) {
        let mut session = take(&mut self.current);
        if session.begin.is_none()
            && let Some(mut earlier) = self.suspended.pop().or_else(|| self.closed.pop())
        {
            earlier.entries.append(&mut session.entries);
            earlier.excused.append(&mut session.excused);
            session = Session { trouble: session.trouble, end: None, ..earlier };
        }
        session.end.get_or_insert(self.line_number);
        session.summary = Some(summary);
        let is_full = self.closed.len() >= SESSION_LIMIT;
        match self.closed.last_mut().filter(|_| is_full) {
            Some(last) => {
                last.summary = last.summary.map(|earlier| [earlier, summary].into_iter().sum());
                last.trouble = last.trouble.or(session.trouble);
                last.entries.append(&mut session.entries);
            }
            None => self.closed.push(session),
        }
    }

    /// Closes a session whose tests nest, with `separator` in their names. `seen` counts parents too.
    pub fn close_nested(&mut self, separator: &str, mut seen: Counts) {
        let (mut parents, mut failed_through_a_child) = (HashSet::new(), HashSet::new());
        for entry in &self.current.entries {
            for (at, _) in entry.name.match_indices(separator) {
                parents.insert(&entry.name[..at]);
                if entry.status == Status::Failed {
                    failed_through_a_child.insert(&entry.name[..at]);
                }
            }
        }
        // A test may expect one of its subtests to fail.
        let with = |status| {
            let parents = self
                .current
                .entries
                .iter()
                .filter(|it| it.status == status && failed_through_a_child.contains(&*it.name));
            parents.map(|it| &*it.name).collect::<HashSet<_>>()
        };
        let passed_even_so = &with(Status::Passed) - &with(Status::Failed);
        let is_forgiven =
            |name: &str| name.match_indices(separator).any(|(at, _)| passed_even_so.contains(&name[..at]));
        let mut keep = Vec::with_capacity(self.current.entries.len());
        for entry in &self.current.entries {
            let is_echo = entry.status == Status::Failed
                && (failed_through_a_child.contains(&*entry.name) || is_forgiven(&entry.name));
            let only_holds_others = entry.status == Status::Passed
                && parents.contains(&*entry.name)
                && !passed_even_so.contains(&*entry.name);
            seen.failed = seen.failed.saturating_sub(u32::from(is_echo));
            seen.passed = seen.passed.saturating_sub(u32::from(only_holds_others));
            keep.push(!is_echo);
        }
        let mut keep = keep.into_iter();
        self.current.entries.retain(|_| keep.next().unwrap_or(true));
        self.open();
        self.close(seen);
    }

    /// Takes back the last summary, which was an imitation.
    pub fn retract(&mut self) {
        if let Some(mut imitation) = self.closed.pop() {
            imitation.entries.retain(|entry| entry.status != Status::Failed);
            self.current.entries.append(&mut imitation.entries);
        }
    }

    /// The sessions that count, in order, and the excerpt.
    pub fn into_parts(mut self) -> (Vec<Session>, Vec<String>) {
        let last = self.closed.len().saturating_sub(1);
        let is_imitation = |session: &Session| {
            let names_a_failure = session.entries.iter().any(|entry| entry.status == Status::Failed);
            let claims_a_failure = session.summary.is_some_and(|summary| summary.failed > 0);
            session.begin.is_none() || (claims_a_failure && !names_a_failure && !session.is_announced)
        };
        let closed = self.closed.into_iter().enumerate();
        let real = closed.filter(|(index, session)| *index == last || !is_imitation(session));
        self.suspended.push(self.current);
        let unfinished = self.suspended.into_iter().filter(|session| session.is_announced);
        (real.map(|(_, session)| session).chain(unfinished).collect(), self.excerpt)
    }
}
