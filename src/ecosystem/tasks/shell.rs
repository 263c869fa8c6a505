//! The commands of shell scripts, Makefiles and justfiles.

use std::collections::HashMap;

use super::{Call, Variables, is_literal, variable};
use crate::model::text::is_in_a_word;

/// The two sides of `NAME=value`, or of Make's `NAME := value`.
pub fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let name = name.trim_end_matches([':', '?', '+']).trim();
    (!name.is_empty() && name.chars().all(is_in_a_word)).then_some((name, value))
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default()
}

/// The commands of `script`, each with the variables that reach it.
pub fn calls(script: &str, mut variables: Variables) -> Vec<Call> {
    let (script, mut calls) = (script.replace("\\\n", " "), Vec::new());
    let lines = script.lines().map(|line| line.trim_start().trim_start_matches(['@', '-']));
    for line in lines.filter(|line| !line.starts_with('#')) {
        let exported = without_comment(line).strip_prefix("export ").and_then(assignment);
        variables.extend(exported.and_then(|(name, value)| variable(name, value)));
        for mut words in line.split(['&', ';', '|']).filter_map(shlex::split) {
            let settings =
                words.iter().take_while(|word| *word == "env" || assignment(word).is_some()).count();
            let own = words
                .drain(..settings)
                .filter_map(|word| assignment(&word).and_then(|(name, value)| variable(name, value)));
            let variables = variables.iter().cloned().chain(own).collect();
            calls.push(Call { variables, words });
        }
    }
    calls
}

/// Fills in the variables to which a Makefile gives one plain value.
fn with_make_variables(text: &str) -> String {
    let mut values = HashMap::new();
    for (name, value) in text.lines().map(without_comment).filter_map(assignment) {
        let plain = Some(value.trim()).filter(|it| is_literal(it) && !it.ends_with('\\'));
        values.entry(name).and_modify(|known| *known = None).or_insert(plain);
    }
    let filled = |after_the_mark: &str| {
        let known = after_the_mark
            .split_once(')')
            .and_then(|(name, rest)| Some(format!("{}{rest}", (*values.get(name)?)?)));
        known.unwrap_or_else(|| format!("$({after_the_mark}"))
    };
    let mut pieces = text.split("$(");
    pieces.next().map(str::to_owned).into_iter().chain(pieces.map(filled)).collect()
}

/// What a task file exports holds for all its rules, also those above that line.
pub fn calls_of_a_task_file(text: &str) -> Vec<Call> {
    let text = with_make_variables(text);
    let exports = text.lines().filter(|line| line.starts_with("export "));
    calls(&exports.chain(text.lines()).collect::<Vec<_>>().join("\n"), Vec::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(calls: &[Call]) -> Vec<String> {
        let of = |call: &Call| {
            let variables = call.variables.iter().map(|(name, value)| format!("{name}={value}"));
            variables.chain(call.words.clone()).collect::<Vec<_>>().join(" ")
        };
        calls.iter().filter(|call| !call.words.is_empty()).map(of).collect()
    }

    #[test]
    fn a_variable_before_a_command_reaches_only_that_command() {
        let script = "# pytest -x\nenv MODE=fast pytest \\\n  -q && mypy";
        assert_eq!(shown(&calls(script, Vec::new())), ["MODE=fast pytest -q", "mypy"]);
    }

    #[test]
    fn what_a_makefile_exports_reaches_the_rules_above_it() {
        let calls = calls_of_a_task_file("test:\n\t@pytest\nexport MODE := fast\n");
        assert!(shown(&calls).contains(&"MODE=fast pytest".to_owned()));
    }

    #[test]
    fn only_a_variable_with_one_plain_value_is_filled_in() {
        let text = with_make_variables("A = one\nB = two\nB += three\nrun $(A) $(B) $(C)");
        assert_eq!(text.lines().last(), Some("run one $(B) $(C)"));
    }
}
