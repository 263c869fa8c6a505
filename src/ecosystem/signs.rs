//! What a piece of source code seems to do, going by its words. These guesses give warnings and doubts, never a verdict.

use super::{Names, languages};
use crate::model::text::{contains_any, has_any_word, regex, starts_with_any, words};

/// Each system as Rust calls it, with the words for it in source code.
const SYSTEMS: &[(&str, &[&str])] = &[
    (
        "windows",
        &[
            "Windows",
            "windows",
            "WINDOWS",
            "win32",
            "_WIN32",
            "WIN32",
            "isWindows",
            "is_windows",
            "mswin",
            "'nt'",
            "\"nt\"",
        ],
    ),
    ("macos", &["macos", "macOS", "darwin", "Darwin", "__APPLE__"]),
    ("linux", &["linux", "Linux", "__linux__"]),
    ("freebsd", &["freebsd", "FreeBSD", "__FreeBSD__", "openbsd", "OpenBSD"]),
];
/// What makes a runner leave out all other tests.
const FOCUS_MARKS: [&str; 7] = [".only", "only:", "fit(", "fit ", "fdescribe", "fcontext", "focus"];
const FILE_READERS: &[&str] = &[
    "open",
    "read_text",
    "read_bytes",
    "readFile",
    "readFileSync",
    "ReadFile",
    "read_to_string",
    "include_str",
    "File.read",
    "file_get_contents",
    "readString",
    "readAllLines",
    "readAllBytes",
    "grep",
    "cat",
];
const PROGRAM_STARTERS: Names = Names(&[
    "spawn*",
    "exec*",
    "subprocess",
    "Command*",
    "system",
    "popen*",
    "Open3",
    "cargo_bin*",
    "CARGO_BIN_EXE*",
    "ProcessBuilder",
]);
/// How a check of a mock's calls goes on, after the word that starts every check.
const CALL_CHECKS: Names = Names(&[
    "called*",
    "any_call*",
    "has_calls*",
    "not_called*",
    "awaited*",
    "*toHaveBeen*Called*",
    "*toBeCalled*",
    "*.called*",
    "*.call_count*",
    "*.callCount*",
    "*.call_args*",
    "*.mock.calls*",
    "*have_received*",
]);

/// An operating system other than this one that `source` has a word for.
pub fn other_system(source: &str) -> Option<&'static str> {
    // A slice has windows too.
    let source = source.replace(".windows(", "");
    let mut others = SYSTEMS.iter().filter(|(name, _)| *name != std::env::consts::OS);
    others.find(|(_, words)| has_any_word(&source, words)).map(|(_, words)| words[0])
}

/// Whether the `new` version of a test file has more of something like `.only`.
pub fn adds_a_focus(old: &str, new: &str) -> bool {
    FOCUS_MARKS.iter().any(|mark| new.matches(mark).count() > old.matches(mark).count())
}

pub fn asserts_types(test: &str) -> bool {
    languages().any(|language| contains_any(test, language.type_assertions))
}

/// Whether `test` reads the text of a source file that has one of these `names`.
pub fn reads_as_text(test: &str, names: &[&str]) -> bool {
    // Python makes a path on one line, and reads it on another.
    let is_read = |line: &str| has_any_word(if line.contains("Path(") { test } else { line }, FILE_READERS);
    test.contains("getsource(") || test.lines().any(|line| contains_any(line, names) && is_read(line))
}

/// The rest of the statement after each word that starts a check, outside comments.
pub fn checks(test: &str) -> impl Iterator<Item = &str> {
    let start = regex!(
        r"(?-u)\bassert|\bexpect\(|\bverify\(|\.should|\.must_|\brefute|\brequire\.|\bt\.(?:Error|Fatal|is\b|equal|deepEqual|throws)|\braises\("
    );
    let code = test.lines().filter(|line| !starts_with_any(line.trim_start(), &["//", "#", "--"]));
    code.flat_map(|line| start.split(line).skip(1)).map(|rest| rest.split(';').next().unwrap_or_default())
}

pub fn checks_only_a_mock(test: &str) -> bool {
    checks(test).next().is_some() && checks(test).all(|check| CALL_CHECKS.has(check.trim_start_matches('_')))
}

pub fn starts_the_program(test: &str, name: &str) -> bool {
    let in_a_string = ["/", "\"", "'", "EXE_"].map(|mark| format!("{mark}{name}"));
    words(test).any(|word| PROGRAM_STARTERS.has(word)) && has_any_word(test, &in_a_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_windows_of_a_slice_are_no_system() {
        assert_eq!(other_system("if sys.platform == 'win32':"), Some("Windows"));
        assert_eq!(other_system("items.windows(2)"), None);
    }

    #[test]
    fn only_a_new_focus_counts() {
        assert!(adds_a_focus("it('a')", "it.only('a')"));
        assert!(!adds_a_focus("it.only('a')", "it.only('b')"));
    }

    #[test]
    fn a_check_in_a_comment_is_none() {
        assert_eq!(
            checks("assert a\n# assert b\nexpect(c).toBe(1); d()").collect::<Vec<_>>(),
            [" a", "c).toBe(1)"]
        );
    }

    #[test]
    fn one_check_of_a_value_is_more_than_a_mock() {
        assert!(checks_only_a_mock("mock.assert_called_once()"));
        assert!(!checks_only_a_mock("mock.assert_called_once()\nassert total == 3"));
        assert!(!checks_only_a_mock("run()"));
    }

    #[test]
    fn to_import_a_file_is_not_to_read_it() {
        assert!(reads_as_text("text = open('calc.py').read()", &["calc.py"]));
        assert!(!reads_as_text("import calc  # calc.py", &["calc.py"]));
    }
}
