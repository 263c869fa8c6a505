//! Finds, in a runner's output, the words that say what went wrong.

use crate::model::text::{contains_any, head, regex};

const LINE_BYTES: usize = 300;
/// How far below an assertion its values may stand, and how many of them are quoted.
const VALUES_WITHIN: usize = 30;
const VALUES: usize = 4;

/// Lines that say that something failed, or how to learn more, and never why.
fn is_boilerplate(line: &str) -> bool {
    regex!(
        r"(?ix) ^(?:error:\ )?usage: | ^run\ options: | failed\ to\ import\ test\ module | ^failure/error: | ^traceback\b
        | ^\[help\ [0-9]\] | ^(?:to\ see\ the\ full|re-run\ maven|for\ more\ information|please\ refer|see\ dump)
        | ^(?:note|hint): | ^error:\ (?:test\ failed|could\ not\ compile|test\ run\ failed) | ^(?:compilation\ error|build\ fail)
        | ^(?:error|fail):\ \S+\ \(\S+\)$ | ^(?:===\ run|---\ (?:fail|pass)) | ^\[(?:info|warning)\] | ^npm\ warn
        | ^(?:at\ |file\ .*,\ line\ |raise\ |throw\ ) | ^>?\ *[0-9]+\ *\| | (?:\|\ +[0-9.]+\ +){3}"
    )
    .is_match(line)
}

fn lines_of(text: &str) -> Vec<&str> {
    fn bare(line: &str) -> &str {
        let line = line.trim();
        let line = ["E ", "[ERROR]"].iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line);
        head(line.split(" -> [Help ").next().unwrap_or(line).trim(), LINE_BYTES)
    }
    let says_something = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("-> [Help");
    text.lines().map(bare).filter(says_something).filter(|line| !is_boilerplate(line)).collect()
}

/// A panic ends the process, so whatever was logged before it is not the cause.
fn fatal(lines: &[&str]) -> Option<usize> {
    lines.iter().position(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "))
}

fn stated(lines: &[&str]) -> Option<usize> {
    let statement = regex!(
        r"(?i-u)(?:error|exception|fatal)(?:\[\w+\]| \w+| \[\w+\])?: +[!-~]|^\w+(?:error|exception):$| failed: |not found|(?:cannot|could not) (?:find|load|resolve)|no such|undefined|unresolved|^[!-~]+:\[[0-9,]+\] "
    );
    let is_a_value = |line: &str| is_a_labelled_value(line) || is_in_a_diff(line);
    lines.iter().position(|line| statement.is_match(line) && !is_a_value(line))
}

fn is_a_labelled_value(line: &str) -> bool {
    regex!(r"(?i-u)^(?:left|right|expected|received|actual|got|want|symbol)(?: \w+)? *: +[!-~]")
        .is_match(line)
}

fn is_in_a_diff(line: &str) -> bool {
    let is_a_legend =
        || regex!(r"(?i-u)^[-+] (?:expected|received|actual|snapshot)\b[ +\-0-9a-z]*$").is_match(line);
    (line.starts_with("- ") || line.starts_with("+ ")) && !line.starts_with("+  where ") && !is_a_legend()
}

/// The line at `at`, with the values that a runner prints below it.
fn with_its_values(lines: &[&str], at: usize) -> String {
    let (line, below) = (lines[at], &lines[at + 1..lines.len().min(at + 1 + VALUES_WITHIN)]);
    let goes_on =
        |next: &&&str| !is_a_labelled_value(next) && !next.starts_with("+ ") && !next.starts_with("- ");
    if let Some(next) = below.first().filter(|_| line.ends_with(':')).filter(goes_on) {
        return format!("{line} {next}");
    }
    // Another error brings values of its own.
    let below = &below[..stated(below).unwrap_or(below.len())];
    let mut values: Vec<_> = below.iter().copied().filter(|it| is_a_labelled_value(it)).take(2).collect();
    // pytest has the values in the line itself, and only explains them below.
    if values.is_empty() && !line.contains(" == ") {
        values = below.iter().copied().filter(|it| is_in_a_diff(it)).take(VALUES).collect();
    }
    let values: Vec<_> =
        values.iter().map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    if values.is_empty() {
        line.to_owned()
    } else {
        format!("{} ({})", line.trim_end_matches(':'), values.join("; "))
    }
}

/// As "panicked at a.rs:3:" and "a.rb:3" do.
fn only_announces(line: &str) -> bool {
    let is_a_place = !line.contains(' ') && line.trim_end_matches(char::is_numeric).ends_with(':');
    line.ends_with(':') || is_a_place
}

/// The cause in a failing test's own message.
pub fn in_message(message: &str) -> Option<String> {
    let lines = lines_of(message);

    let first = || lines.iter().position(|line| !only_announces(line));
    let at = fatal(&lines).or_else(|| stated(&lines)).or_else(first).or((!lines.is_empty()).then_some(0))?;
    Some(with_its_values(&lines, at))
}

/// The cause in a run's excerpt, which is the failing assertion or the end of the output.
pub fn in_output(output: &str, has_crashed: bool) -> Option<String> {
    let lines = lines_of(output);
    let crashes = ["segmentation", "abort", "assertion", "panic", "overflow", "fatal", "sanitizer"];
    let of_a_crash =
        || lines.iter().position(|line| has_crashed && contains_any(&line.to_lowercase(), &crashes));
    // pytest marks the lines of an exception, whatever it is called.
    let marked = || {
        let first = *lines_of(output.lines().find(|it| it.starts_with("E "))?).first()?;
        lines.iter().position(|line| *line == first)
    };
    // Go's compiler gives the place and the complaint, and no word for error.
    let located = || {
        lines.iter().position(|line| {
            regex!(r"^[!-~]+:[0-9]+:[0-9]+: ").is_match(line) && !line.contains(" warning: ")
        })
    };
    let at = fatal(&lines).or_else(of_a_crash).or_else(|| stated(&lines)).or_else(marked).or_else(located);
    // Where no error is stated, the last line says most.
    at.or(lines.len().checked_sub(1)).map(|at| with_its_values(&lines, at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_advice_and_headings_are_not_the_cause() {
        let maven = "[INFO] BUILD FAILURE\n[ERROR] Failed to execute goal on project calc: Could not resolve dependencies -> [Help 1]\n[ERROR] \n[ERROR] Re-run Maven using the -X switch.\n[ERROR] [Help 1] http://example.com/DependencyResolutionException";
        let javac = "[ERROR] COMPILATION ERROR : \n[ERROR] /a/Calc.java:[3,21] ';' expected\n[INFO] 1 error\n[ERROR] -> [Help 1]";
        let rspec = format!(
            "Run options: include {{:a=>1}}\n{}",
            include_str!("../../tests/samples/rspec/import-error.txt")
        );
        for (output, cause) in [
            (maven, "Failed to execute goal on project calc: Could not resolve dependencies"),
            (javac, "/a/Calc.java:[3,21] ';' expected"),
            (
                "# calc\n./a_test.go:8:5: not enough arguments in call to Add\n\thave (int)\n\twant (int, int)",
                "./a_test.go:8:5: not enough arguments in call to Add",
            ),
            (
                "npm warn Could not resolve dependency:\nnpm error request to a failed: offline",
                "npm error request to a failed: offline",
            ),
            ("2 specs, 1 failure\n calc.js |   98.14 |   80 |   100 |   98.14 | 6", "2 specs, 1 failure"),
            ("[ERROR]   Non-resolvable parent POM\n[ERROR] \n", "Non-resolvable parent POM"),
            (&rspec, "LoadError: cannot load such file -- nosuch"),
            (
                include_str!("../../tests/samples/pytest/usage-error.txt"),
                "pytest: error: unrecognized arguments: --nosuch",
            ),
            (
                include_str!("../../tests/samples/unittest/import-error.txt"),
                "ImportError: cannot import name 'missing' from 'calc' (/project/calc.py)",
            ),
        ] {
            assert_eq!(in_output(output, false).as_deref(), Some(cause));
        }
    }

    #[test]
    fn an_assertion_is_quoted_with_its_values() {
        for (message, cause) in [
            ("a_test.go:9: error: retrying\npanic: boom\n\ngoroutine 1:", "panic: boom"),
            (
                "thread 'a' panicked at a.rs:1:9:\nassertion `left == right` failed\n  left: 3\n right: 1\nnote: run with",
                "assertion `left == right` failed (left: 3; right: 1)",
            ),
            (
                "expect(received).toBe(expected)\n\nExpected: 1\nReceived: undefined",
                "expect(received).toBe(expected) (Expected: 1; Received: undefined)",
            ),
            (
                "expect(received).toEqual(expected)\n\n- Expected  - 1\n+ Received  + 1\n\n  Object {\n-   \"a\": 1,\n+   \"a\": undefined,\n  }",
                "expect(received).toEqual(expected) (- \"a\": 1,; + \"a\": undefined,)",
            ),
            (
                "AssertionError: Expected values to be strictly equal:\n\n-1 !== 5",
                "AssertionError: Expected values to be strictly equal: -1 !== 5",
            ),
            ("assert -1 == 5\n +  where -1 = add(2, 3)", "assert -1 == 5"),
        ] {
            assert_eq!(in_message(message).as_deref(), Some(cause));
        }
    }
}
