//! A rough reading of a test file, to tell which names a test comes to. It can only cast doubt on a failure.

use std::ops::Range;

use crate::model::text::{has_word, regex};

/// How far above a line the definition that holds it is looked for.
const DEFINITION_LINES: usize = 2000;

/// The variable or function that `line` starts to define.
fn defined_by(line: &str) -> Option<&str> {
    let found = regex!(
        r"^\s*(?:(?:export|async|pub|const|let|var|def|function|func|fn|static|my|our) +)*[$@%]?([A-Za-z_]\w*)\s*(?::[^=]*)?(=[^=>]|=$|\()"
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
    has_word(line, name) && has_word(&regex!(r"(?:^|\s)(?:#|//)\s.*").replace(line, ""), name)
}

/// Whether the lines `body` use `name`, by themselves or through a helper that lies outside all `tests`.
pub fn uses(lines: &[&str], body: Range<usize>, tests: &[Range<usize>], name: &str) -> bool {
    let uses_directly = |name: &str| {
        let first = lines.iter().take(body.end).skip(body.start).find(|line| mentions(line, name));
        // A variable of the test's own may be called the same.
        first.is_some_and(|line| {
            defined_by(line) != Some(name) || line.split_once('=').is_some_and(|it| mentions(it.1, name))
        })
    };
    let is_shared = |at: &usize| mentions(lines[*at], name) && !tests.iter().any(|test| test.contains(at));
    let mut helpers = (0..lines.len()).filter(is_shared).filter_map(|at| name_around(lines, at));
    uses_directly(name) || helpers.any(uses_directly)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_uses_what_its_helpers_do_and_not_what_it_only_calls_the_same() {
        let shared = "CODE = 'calc.total()'\ndef run():\n    out = start('calc.total()')\n";
        for (body, expected) in [
            ("calc.total(1)", true),
            ("total = calc.total(1)", true),
            ("start(CODE)", true),
            ("assert run()", true),
            ("total = add(1)\nassert total == 1", false),
            ("add(1)  # The total is wrong.", false),
            ("assert out", false),
        ] {
            let source = format!("{shared}{body}");
            let lines: Vec<_> = source.lines().collect();
            let test = 3..lines.len();
            assert_eq!(uses(&lines, test.clone(), &[test], "total"), expected, "{body}");
        }
    }
}
