//! Gives each failure its message and its place in the test, whichever way the runner reported it.

use std::sync::Arc;

use super::missing;
use super::reach::TestSource;
use super::words::how_it_failed;
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::plan::ChangedTest;
use crate::model::redact::{Redacted, Redactor};
use crate::model::results::Failure;
use crate::model::run::Run;
use crate::model::text::{has_word, head, regex};

/// Failures past this many keep only their names.
pub const DESCRIBED: usize = 200;

/// The part of `excerpt` that is about `test`: from its name to the next failure's.
fn section<'a>(excerpt: &'a str, test: &str, all: &[String]) -> Vec<&'a str> {
    let lines = excerpt.lines().skip_while(|line| all.len() > 1 && !has_word(line, test));
    let is_anothers = |line: &&str| !has_word(line, test) && all.iter().any(|other| has_word(line, other));
    lines.take_while(|line| !is_anothers(line)).collect()
}

fn message_in(lines: &[&str], title: &str) -> String {
    let bare = |line: &&'_ str| {
        line.trim().trim_start_matches("E  ").trim_start_matches("error: ").trim().to_owned()
    };
    let is_a_heading = |line: &String| {
        has_word(line, title)
            || line.starts_with("> ")
            || line.starts_with("location: ")
            || line.starts_with("thread '")
    };
    let lines: Vec<_> = lines.iter().map(bare).filter(|line| !is_a_heading(line)).collect();
    let start = lines.iter().position(|line| how_it_failed(line).is_some()).unwrap_or(0);
    lines[start..].iter().take(8).cloned().collect::<Vec<_>>().join("\n")
}

/// Each line of `file` that `trace` points at, as `a.py:5`, `"a.py", line 5` or `a.t line 5`.
fn lines_named(trace: &str, file: &RepoPath) -> Vec<usize> {
    let after = trace.match_indices(file.name()).map(|(at, name)| &trace[at + name.len()..]);
    after
        .filter_map(|rest| regex!(r#"^(?:"?,? line |:line |:|\()([0-9]+)"#).captures(rest)?[1].parse().ok())
        .collect()
}

/// Whether the nearest block that opens at or above `line` runs before each test.
fn lies_in_set_up(source: &str, line: usize) -> bool {
    let opening = regex!(
        r"^\s*(?:(before\w*|setup|def setup)\b|(?:def|it|@?test|let|subject|function|describe|context|after\w*)\b)"
    );
    let above: Vec<_> = source.lines().take(line).collect();
    above.iter().rev().find_map(|line| opening.captures(line)).is_some_and(|found| found.get(1).is_some())
}

pub struct Sources<'a> {
    pub tests: &'a [ChangedTest],
    /// The changed ones.
    pub test_files: &'a [RepoPath],
    pub files: &'a dyn Files,
    /// The names that only the fix offers.
    pub new_exports: &'a [String],
    pub redactor: &'a Redactor,
}

/// Notes what the judge must know of a message, which may not be stored.
fn read_message(failure: &mut Failure) {
    let message = failure.message.as_deref().unwrap_or_default();
    let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    failure.signature = Some(super::signature::of(message));
    failure.has_wrong_arguments = says(&[
        "positional argument",
        "wrong number of arguments",
        "Too few arguments",
        "Too many arguments",
    ]);
    failure.was_expected_to_fail = says(&[
        "Failing test passed even though",
        "Expect test to fail",
        ".failing()",
        "marked as failing",
        "Test was expected to fail",
    ]);
}

/// For a runner that gives no details of its own: what the `excerpt` says about the test called `title`.
fn failure_in(excerpt: &str, title: &str, titles: &[String], redactor: &Redactor) -> Failure {
    let lines = section(excerpt, title, titles);
    let message = Some(redactor.redact(&message_in(&lines, title))).filter(|it| !it.is_empty());
    let trace = lines.join("\n");
    Failure { message, missing: missing::names(&trace, redactor), trace, ..Failure::default() }
}

impl Sources<'_> {
    /// Whether a changed helper file in the language of `own` has `name`. Any test may call it.
    fn is_in_a_helper_file(&self, own: &ChangedTest, name: &str) -> bool {
        let holds_tests =
            |path: &RepoPath| self.tests.iter().any(|it| it.path == *path && !it.name.is_empty());
        let is_a_helper = |path: &&RepoPath| {
            **path != own.path && path.extension() == own.path.extension() && !holds_tests(path)
        };
        let mut texts = self.test_files.iter().filter(is_a_helper).filter_map(|path| self.files.text(path));
        texts.any(|text| has_word(&text, name))
    }

    /// Notes the names that `own` uses and may have failed over, though its message does not say so.
    fn add_suspects(
        &self,
        own: &ChangedTest,
        trace: &str,
        missed_in_the_run: &[Redacted],
        failure: &mut Failure,
    ) {
        if missed_in_the_run.is_empty() && self.new_exports.is_empty() {
            return;
        }
        let (text, (first, last)) = (self.files.text(&own.path).unwrap_or_default(), own.lines);
        let lines_up_to = |first: usize, last: usize| first.saturating_sub(1)..last;
        // A test with no name stands for the whole file.
        let in_its_file = self.tests.iter().filter(|test| test.path == own.path && !test.name.is_empty());
        let tests = in_its_file.map(|test| lines_up_to(test.lines.0, test.lines.1)).collect();
        let source = TestSource { lines: text.lines().collect(), tests };
        let uses = |name: &str, up_to: usize| {
            source.reaches(lines_up_to(first, up_to), name) || self.is_in_a_helper_file(own, name)
        };
        let said = [failure.message.as_deref().unwrap_or_default(), trace];
        if ["undefined", "NaN", "(nil)"].iter().any(|word| said.iter().any(|text| has_word(text, word))) {
            let may_be_used = |name: &&String| uses(name, last) || source.shares(name);
            failure.undefined_in = self.new_exports.iter().filter(may_be_used).cloned().collect();
        }
        // A child process or a thread prints its error elsewhere. What follows the failing line never ran.
        let reached = match &failure.place {
            Some((path, line)) if *path == own.path && (first..=last).contains(line) => *line,
            _ => last,
        };
        let is_unsaid = |name: &&Redacted| uses(name, reached) && !failure.missing.contains(name);
        let unsaid: Vec<_> = missed_in_the_run.iter().filter(is_unsaid).cloned().collect();
        failure.missing.extend(unsaid);
    }
}

/// `output` is the end of what the run printed. The runner's traces are dropped here.
pub fn describe(run: &mut Run, output: &str, sources: &Sources) {
    let (results, excerpt) = (Arc::make_mut(&mut run.results), run.excerpt.as_deref().unwrap_or_default());
    let titles: Vec<_> =
        results.failures.iter().take(DESCRIBED).map(|test| test.title().to_owned()).collect();
    for (test, title) in results.failures.iter_mut().zip(&titles) {
        let failed_an_assertion = test.failed_an_assertion();
        let failure =
            test.failure.get_or_insert_with(|| failure_in(excerpt, title, &titles, sources.redactor).into());
        read_message(failure);
        let trace = std::mem::take(&mut failure.trace);
        let own = sources.tests.iter().find(|own| own.is_called(&test.id));
        let inside = |own: &ChangedTest, trace: &str| {
            lines_named(trace, &own.path).into_iter().find(|line| (own.lines.0..=own.lines.1).contains(line))
        };
        let in_its_body = own.and_then(|own| Some((own, inside(own, &trace)?)));
        let in_the_output = || own.and_then(|own| Some((own, inside(own, output)?)));
        let in_a_changed_file =
            || sources.tests.iter().find_map(|own| Some((own, *lines_named(&trace, &own.path).first()?)));
        if let Some((holder, line)) = in_its_body.or_else(in_a_changed_file).or_else(in_the_output) {
            let text = sources.files.text(&holder.path).unwrap_or_default();
            failure.in_set_up |= in_its_body.is_none() && !failed_an_assertion && lies_in_set_up(&text, line);
            let source = text.lines().nth(line.saturating_sub(1));
            failure.source = source.map(|it| sources.redactor.redact(head(it.trim(), 300)));
            failure.place = Some((holder.path.clone(), line));
        }
        if let Some(own) = own {
            sources.add_suspects(own, &trace, &run.missing.names, failure);
        }
    }
}
