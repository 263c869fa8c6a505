//! A rough reading of a test file, to tell which names a test uses.

use std::collections::HashSet;
use std::ops::Range;

use crate::model::text::{has_word, regex, starts_with_any};

/// How far above a line the definition that holds it is looked for.
const DEFINITION_LINES: usize = 2000;
/// How many helpers are followed for one name.
const HELPER_LIMIT: usize = 20;

/// The variable or function that `line` starts to define.
fn defined_by(line: &str) -> Option<&str> {
    let found = regex!(
        r"^\s*(?:(?:export|async|pub|const|let|local|var|def|function|func|fn|static|my|our) +)*[$@%]?([A-Za-z_]\w*)\s*(?::[^=]*)?(=[^=>]|=$|\()"
    )
    .captures(line)?;
    let name = found.get(1)?.as_str();
    let is_a_bare_call = &found[2] == "(" && line.trim_start().starts_with(name);
    (!is_a_bare_call).then_some(name)
}

/// The table, constant or helper that the line `at` is part of.
pub fn name_around<'a>(lines: &[&'a str], at: usize) -> Option<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut depth, mut name) = (usize::MAX, None);
    let above = lines[at.saturating_sub(DEFINITION_LINES)..=at].iter().rev();
    for line in above.filter(|line| !line.trim().is_empty()) {
        if indent(line) < depth {
            depth = indent(line);
            // A variable inside a helper is not the test's.
            name = defined_by(line).or(name);
        }
    }
    name
}

fn mentions(line: &str, name: &str) -> bool {
    has_word(line, name) && !starts_with_any(line.trim_start(), &["# ", "// "])
}

/// Whether `line` brings in names under their own spelling, and does nothing with them.
fn only_imports(line: &str) -> bool {
    regex!(r"^\s*(?:\w+,?\s*$|(?:import|from) |[\w\s{},]+= require\()").is_match(line)
        && !line.contains(" as ")
}

/// The lines of a test file, and which of them are the change's tests.
pub struct TestSource<'a> {
    pub lines: Vec<&'a str>,
    pub tests: Vec<Range<usize>>,
}

impl TestSource<'_> {
    /// The lines outside the tests that use `name`.
    fn shared_uses(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(move |at| {
            let line = self.lines[*at];
            mentions(line, name) && !only_imports(line) && !self.tests.iter().any(|test| test.contains(at))
        })
    }

    /// Whether set-up code or a helper uses `name`, so that any test may.
    pub fn shares(&self, name: &str) -> bool {
        self.shared_uses(name).next().is_some()
    }

    /// Whether the lines `body` use `name`, by themselves or through helpers.
    pub fn reaches(&self, body: Range<usize>, name: &str) -> bool {
        let (mut open, mut seen) = (vec![name], HashSet::from([name]));
        while let Some(name) = open.pop() {
            if self.lines.iter().take(body.end).skip(body.start).any(|line| mentions(line, name)) {
                return true;
            }
            let helpers = self.shared_uses(name).filter_map(|at| name_around(&self.lines, at));
            open.extend(helpers.filter(|helper| seen.len() < HELPER_LIMIT && seen.insert(*helper)));
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `body` is the only test.
    fn source<'a>(shared: &'a str, body: &'a str) -> TestSource<'a> {
        let lines: Vec<_> = shared.lines().chain(body.lines()).collect();
        TestSource { tests: Vec::from_iter(Some(shared.lines().count()..lines.len())), lines }
    }

    #[test]
    fn a_test_reaches_what_its_helpers_do() {
        let shared = "CODE = 'calc.total()'\ndef run():\n    out = start(CODE)\n";
        for (body, expected) in [
            ("total = start(\n    'calc.total()')", true),
            ("echo('a # b', calc.total)", true),
            ("start(CODE)", true),
            ("assert run()", true),
            ("# The total is wrong.\nadd(1)", false),
            ("assert out", false),
        ] {
            let source = source(shared, body);
            assert_eq!(source.reaches(source.tests[0].clone(), "total"), expected, "{body}");
        }
    }

    #[test]
    fn any_use_outside_the_tests_but_a_plain_import_is_shared() {
        for (shared, expected) in [
            ("beforeEach(() => { max = calc.limit; })", true),
            ("const { limit: max } = require('./calc')", true),
            ("import { limit as max } from './calc'", true),
            ("const { add, limit } = require('./calc')", false),
            ("import {\n  limit,\n} from './calc'", false),
        ] {
            assert_eq!(source(shared, "f(limit)").shares("limit"), expected, "{shared}");
        }
    }
}
