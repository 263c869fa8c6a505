//! The Test Anything Protocol, as bats, tape and `node:test` speak it.

use super::ledger::Ledger;
use super::node_spec::{self, SEPARATOR, names_a_file, read_trailer};
use super::words::{ASSERTION, how_it_failed, indented};
use super::{Reader, Runner, new_reader};
use crate::model::results::{Counts, Status, Trouble};
use crate::model::text::{regex, starts_with_any};

pub const RUNNER: Runner =
    Runner { name: "TAP", first_bytes: b"on1T#", reader: new_reader::<Tap>, asks: &[] };

/// A result, held until the diagnostics below it have been read.
struct Point {
    name: String,
    status: Status,
    how: Option<String>,
    /// Set where this is a whole file, and no test.
    trouble: Option<Trouble>,
    is_group: bool,
}

#[derive(Default)]
struct Tap {
    plan: Option<u32>,
    points: u32,
    seen: Counts,
    trailer: Counts,
    subtests: Vec<String>,
    /// For each depth, the results whose parent has not been reported yet.
    children: Vec<Counts>,
    /// Tape numbers assertions. Its tests are the comments above them.
    comment: Option<String>,
    held: Option<Point>,
    /// The indentation of the YAML block being read.
    yaml: Option<usize>,
    in_stack_trace: bool,
}

impl Reader for Tap {
    fn line(&mut self, line: &str, ledger: &mut Ledger) -> bool {
        let (indent, text) = indented(line);
        if let Some(depth) = self.yaml.filter(|&depth| indent >= depth || text.is_empty()) {
            self.yaml = (indent != depth || text != "...").then_some(depth);
            self.diagnostic(indent <= depth + 2, text, ledger);
            return true;
        }
        self.yaml = None;
        if line.starts_with("TAP version ") {
            self.finish(ledger);
            ledger.announce();
        } else if let Some(rest) = text.strip_prefix("ok").or(text.strip_prefix("not ok")) {
            // Perl's `prove -v` ends each file with a bare `ok`.
            let ends_a_file = line == "ok" && self.plan.is_some_and(|plan| plan <= self.points);
            if ends_a_file {
                self.finish(ledger);
            } else if rest.is_empty() || rest.starts_with(' ') && !rest.starts_with("  \t") {
                self.point(indent / 4, text.starts_with("ok"), rest, ledger);
            }
        } else if let Some(comment) = text.strip_prefix("# ") {
            self.comment(indent / 4, comment, ledger);
        } else if let Some(Ok(plan)) =
            line.strip_prefix("1..").and_then(|rest| rest.split(' ').next()).map(str::parse)
        {
            if self.plan.is_some() {
                self.finish(ledger);
            }
            ledger.open();
            ledger.current.end = Some(ledger.line_number);
            self.plan = Some(plan);
        } else if text == "---" && self.held.is_some() {
            (self.yaml, self.in_stack_trace) = (Some(indent), false);
        } else if line.starts_with("Dubious, test returned") && self.plan.is_none() && self.points > 0 {
            // Perl's `prove` says so of a script that died before its plan.
            self.plan = Some(self.points.saturating_add(1));
            self.finish(ledger);
        } else if line.starts_with("Bail out!") {
            ledger.report(Trouble::Crashed);
        }
        // Perl announces nothing, so its first results may be a subtest's indented ones.
        ledger.is_open() || !self.subtests.is_empty()
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        self.release(ledger);
        match self.plan {
            // With neither a version nor a result, `1..3` could be anything.
            Some(1..) if self.points == 0 && !ledger.current.is_announced => {}
            Some(plan) => {
                if plan != self.points {
                    ledger.report(Trouble::Crashed);
                }
                ledger.close_nested(SEPARATOR, self.seen);
            }
            // Tape stops at an exception, and what failed before it still did.
            None if self.seen.failed > 0 && ledger.current.is_announced && self.comment.is_some() => {
                ledger.report(Trouble::Crashed);
                ledger.close_nested(SEPARATOR, self.seen);
            }
            None => ledger.current.end = None,
        }
        *self = Self::default();
    }
}

impl Tap {
    fn point(&mut self, depth: usize, is_ok: bool, rest: &str, ledger: &mut Ledger) {
        ledger.open();
        ledger.current.end = Some(ledger.line_number);
        self.points = self.points.saturating_add(u32::from(depth == 0));
        let described = rest.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
        let directive = described
            .contains('#')
            .then(|| regex!(r"(?i)(?:^| )# ?(skip|todo|time=)").find(described))
            .flatten();
        let children = self.children.get(depth + 1).copied().unwrap_or_default();
        let status = match directive {
            Some(directive) if !directive.as_str().ends_with('=') => Status::Skipped,
            _ if is_ok && children.skipped > 0 && children.ran() == 0 => Status::Skipped,
            _ if is_ok => Status::Passed,
            _ => Status::Failed,
        };
        self.children.resize(depth + 1, Counts::default());
        self.children[depth] += Counts::one(status);
        if !ledger.has_room_for(status) && self.comment.is_none() {
            self.release(ledger);
            self.seen += Counts::one(status);
            return;
        }
        let title = &described[..directive.map_or(described.len(), |directive| directive.start())];
        let tape_test =
            self.comment.clone().filter(|_| ledger.current.is_announced && !title.starts_with("- "));
        let is_assertion = tape_test.is_some();
        let name = tape_test.unwrap_or_else(|| self.full_name(depth, title));
        match self.held.as_mut().filter(|held| is_assertion && held.name == name) {
            Some(held) if held.status != Status::Failed && status != Status::Passed => held.status = status,
            Some(_) => {}
            None => {
                self.release(ledger);
                let trouble = self.trouble_of(&name, depth, is_ok, rest.ends_with('{'));
                let how = is_assertion.then(|| ASSERTION.to_owned());
                self.held = Some(Point { name, status, how, trouble, is_group: false });
            }
        }
        if status == Status::Failed {
            ledger.quote(&format!("not ok{rest}"));
        }
    }

    /// Runners report an empty file, or one that does not load, as if it were a test.
    fn trouble_of(&self, name: &str, depth: usize, is_ok: bool, opens_subtests: bool) -> Option<Trouble> {
        let is_a_file = depth == 0 && names_a_file(name);
        if is_ok {
            let is_empty = is_a_file && self.subtests.first().is_some_and(|it| it == name);
            return is_empty.then_some(Trouble::NoTests);
        }
        let by_vitest = is_a_file && !opens_subtests && self.subtests.is_empty();
        let by_ava = depth == 0
            && (name.starts_with("Uncaught exception")
                || name.contains(" exited with a non-zero exit code")
                || name.starts_with("No tests found in"));
        let by_bats = ["setup_file failed", "setup_suite", "bats-gather-tests"].contains(&name);
        (by_vitest || by_ava || by_bats).then_some(Trouble::DidNotLoad)
    }

    fn full_name(&self, depth: usize, title: &str) -> String {
        let groups: String = self.subtests.iter().take(depth).flat_map(|group| [group, SEPARATOR]).collect();
        match title.strip_prefix("- ").unwrap_or(title) {
            "" | "-" => format!("{groups}test {}", self.points),
            // Perl renames a subtest that dies before its first check.
            title => {
                match title.strip_prefix("No tests run for subtest \"").and_then(|it| it.strip_suffix('"')) {
                    Some(subtest) => groups + &unescaped(subtest),
                    None => groups + &unescaped(title),
                }
            }
        }
    }

    fn comment(&mut self, depth: usize, text: &str, ledger: &mut Ledger) {
        if let Some(name) = text.strip_prefix("Subtest: ") {
            self.subtests.truncate(depth);
            self.subtests.push(unescaped(name));
        } else if depth == 0 && text.starts_with("duration_ms ") {
            ledger.runner = node_spec::NAME;
            if !ledger.is_open() {
                ledger.close(self.trailer);
            }
            self.finish(ledger);
        } else {
            if text.starts_with("tests ") {
                self.trailer = Counts::default();
            }
            read_trailer(text, &mut self.trailer);
            if self.plan.is_none() && ledger.is_open() {
                text.clone_into(self.comment.get_or_insert_default());
            }
            if self.plan > Some(self.points) || !ledger.current.is_announced {
                self.held
                    .iter()
                    .filter(|held| held.status == Status::Failed)
                    .for_each(|_| ledger.quote(text));
            }
        }
    }

    fn diagnostic(&mut self, may_be_key: bool, text: &str, ledger: &mut Ledger) {
        let is_of_interest = |held: &&mut Point| held.status == Status::Failed || text.starts_with("type: ");
        let Some(held) = self.held.as_mut().filter(is_of_interest) else { return };
        let field =
            text.split_once(": ").filter(|_| may_be_key).map(|(key, value)| (key, value.trim_matches('\'')));
        match field {
            Some(("type", kind)) => held.is_group = kind == "suite",
            Some(("exitCode", _)) => held.trouble = Some(Trouble::DidNotLoad),
            Some(("signal", signal)) if signal != "~" => held.trouble = Some(Trouble::Crashed),
            // AVA reports an unhandled rejection under its message, as if it were a test.
            Some(("name", exception))
                if self.subtests.is_empty()
                    && held
                        .name
                        .strip_prefix(exception)
                        .is_some_and(|rest| starts_with_any(rest, &[": ", " ["])) =>
            {
                held.trouble = Some(Trouble::DidNotLoad);
            }
            Some(("name", exception)) => held.how = how_it_failed(exception).map(str::to_owned),
            // node-tap reports an exception under its message, which no passing run has. Its test fails too.
            Some(("tapCaught", _)) => held.is_group = held.name.contains(SEPARATOR),
            Some(("stack", _)) => self.in_stack_trace = true,
            Some(("duration_ms" | "failureType" | "code" | "signal", _)) => {}
            _ if held.status == Status::Failed && !held.is_group && !self.in_stack_trace && text != "..." => {
                ledger.quote(&format!("  {text}"));
            }
            _ => {}
        }
    }

    fn release(&mut self, ledger: &mut Ledger) {
        let Some(point) = self.held.take() else { return };
        if let Some(trouble) = point.trouble {
            ledger.report(trouble);
        } else if !point.is_group {
            ledger.record(&point.name, point.status);
            ledger.explain(point.how.as_deref());
            self.seen += Counts::one(point.status);
        }
    }
}

fn unescaped(title: &str) -> String {
    if title.contains('\\') {
        regex!(r"\\([#\\])").replace_all(title, "$1").into_owned()
    } else {
        title.to_owned()
    }
}
