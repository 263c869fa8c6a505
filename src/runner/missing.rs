//! What an error says is not there: a name, a file, or a package that would have to be downloaded.

use crate::model::redact::{Redacted, Redactor};
use crate::model::run::Missing;
use crate::model::text::{contains_any, head, quoted, regex, tail, words};

const LIMIT: usize = 30;

/// Each has the name as its one group.
const NAMES: &[&str] = &[
    r#"(?:has no attribute|have the attribute|import name|keyword argument|fixture|(?:global )?name|export named|exported member(?: named)?|[Pp]roperty|object method|forgot to load|[Cc]lass|[Uu]nresolved reference:?|member named|undefined reference to|declaration of function|undeclared identifier|undefined (?:local variable or )?method|unresolved import) \\?['"`‘](?:[\w\\]+(?:::|\\))*(\w+)[?!=\\]?['"`’]"#,
    r#"(?:[Uu]nknown|[Uu]nrecognized|[Nn]o such|unexpected) (?:option|flag|argument)s?:? ['"]?--(\w+)"#,
    r"not ok [0-9]+ - \S+->can\('(\w+)'\)",
    r"(?:to respond to [:`]|does not implement(?: the \w+ method)?: )(\w+)",
    r"command `(\w+)[^`]*` exited with code 127",
    r"(\w+)\)? is not (?:a function|a constructor|defined|iterable)",
    r"(?:cannot find \w[\w ,]*|no (?:method|variant|function)[\w ]* named|no field) `(\w+)`",
    r"(?:uninitialized constant |unknown keywords?: :|undefined: |symbol: +\w+ |Unresolved reference: |unknown field )(?:\w+(?:::|\.))*(\w+)",
    r#"[Uu]ndefined (?:function|method|constant|property:|subroutine) [&"]?(?:[\w\\]+(?:::\$?|\\))*(\w+)"#,
    r"(\w+) undefined \(",
    r"['‘](\w+)['’] (?:undeclared|was not declared|is not a member)",
    r"NoSuch(?:Method|Field)(?:Error|Exception): .*?(\w+)(?:\(|$)",
    r"(\w+): (?:command )?not found$",
];

const COMPLAINTS: &[&str] = &[
    "nil value",
    "never defined",
    "' not defined",
    "is undefined or private",
    "undefined function",
    "not contain a definition",
];

/// Text with none of these names nothing missing. Compiling the patterns takes longer than most runs take to read.
const SIGNS: &[&str] = &[
    "not",
    "no ",
    "ndefined",
    "unexpected",
    "nknown",
    "nrecognized",
    "No such",
    "nresolved",
    "NoSuch",
    "undecl",
    "forgot to load",
    "uninit",
    "implicit",
    "symbol",
    "respond",
    "nil value",
    "never defined",
];

fn distinct(found: impl Iterator<Item = String>, redactor: &Redactor) -> Vec<Redacted> {
    let mut all: Vec<_> = found.take(10 * LIMIT).map(|it| redactor.redact(head(&it, 200))).collect();
    all.sort();
    all.dedup();
    all.truncate(LIMIT);
    all
}

pub fn names(text: &str, redactor: &Redactor) -> Vec<Redacted> {
    if !contains_any(text, SIGNS) {
        return Vec::new();
    }
    let found =
        regex!(&format!("(?m){}", NAMES.join("|").replace(r"\w", "[A-Za-z0-9_]"))).captures_iter(text);
    let named = found.filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str()));
    // In other languages the name may stand anywhere on such a line. The judge looks only for those that are new.
    let complaints = text.lines().filter(|line| COMPLAINTS.iter().any(|it| line.contains(it))).take(2);
    distinct(named.chain(complaints.flat_map(|line| words(tail(line, 100)))).map(str::to_owned), redactor)
}

pub fn all(text: &str, redactor: &Redactor) -> Missing {
    let complaint = regex!(
        r"(?i-u:no such file|ENOENT|not found|can(?:not|'t) (?:open|find (?:module|package)|load such|locate [!-~]+ in)|does not exist|no module named|failed to (?:resolve|load url))"
    );
    let files = text.lines().filter(|line| complaint.is_match(line)).flat_map(|line| {
        let is_a_module = line.contains(" module ") || line.contains(" package ");
        let modules = quoted(line).filter(move |_| is_a_module).map(|name| format!("module {name}"));
        let words =
            line.split([' ', '\'', '"', '`', ':', ',', '(', ')']).map(|word| word.trim_end_matches('.'));
        let by_ruby = line.split_once(" file -- ").and_then(|(_, rest)| rest.split(' ').next());
        modules
            .chain(by_ruby.map(|name| format!("module {name}")))
            .chain(words.filter(|word| word.contains(['/', '.'])).map(str::to_owned))
            .chain(["a file".to_owned()])
    });
    let download = [
        "--offline",
        "offline mode",
        "GOPROXY=off",
        "GOFLAGS=-mod=mod",
        "ENOTCACHED",
        "network was disabled",
        "Network access disabled",
        "Error resolving version for plugin",
        "rustup toolchain install",
        // What a step is told by the proxy that `ecosystem::offline` gives it.
        "127.0.0.1 port 9",
        "127.0.0.1:9:",
        "t connect to server",
    ];
    let lines = text.lines().filter(|line| !line.starts_with("$ "));
    Missing {
        names: names(text, redactor),
        files: distinct(files, redactor),
        download: lines.into_iter().any(|line| download.iter().any(|sign| line.contains(sign))),
        was_killed: ["SIGKILL", "signal: killed", "Killed"].iter().any(|sign| text.contains(sign)),
        test_files: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_that_perl_cannot_locate_is_no_module() {
        let files = |error| all(error, &Redactor::default()).files;
        assert!(files(r#"Can't locate object method "add" via package "Calc" at t/a.t line 3."#).is_empty());
        assert!(files("Can't locate Calc/Sums.pm in @INC").iter().any(|it| &**it == "Calc/Sums.pm"));
    }

    #[test]
    fn each_language_says_which_name_is_missing() {
        for error in [
            "AttributeError: module 'calc' has no attribute 'triple'",
            r#"stderr=b'File "a"\nAttributeError: module \'calc\' has no attribute \'triple\'\n'"#,
            "TypeError: add() got an unexpected keyword argument 'triple'",
            "TypeError: (0 , _calc.triple) is not a function",
            "error TS2305: Module '\"./a\"' has no exported member 'triple'.",
            "error[E0425]: cannot find function `triple` in this scope",
            "./a_test.go:5:9: undefined: calc.triple",
            "  symbol:   method triple(int)",
            "NoMethodError: undefined method `triple' for Calc:Module",
            "Error: Call to undefined method Calc\\Sums::triple()",
            r#"via package "triple" (perhaps you forgot to load "triple"?) at t/a.t line 3."#,
            "Undefined subroutine &Calc::triple called at t/a.t line 3.",
            "t.c:2:1: error: ‘struct point’ has no member named ‘triple’",
            "tests/a.sh: 2: triple: not found",
            "NoMethodError: undefined method `triple?' for #<Calc>",
            "expected Calc to respond to :triple",
            "expected #<Calc> to respond to `triple?`",
            "not ok 1 - Calc->can('triple')",
            "calc: error: unrecognized arguments: --triple",
            "TypeError: Unknown option '--triple'",
            "BW01: `run`'s command `triple 2` exited with code 127, indicating 'Command not found'.",
        ] {
            assert_eq!(
                names(error, &Redactor::default()).iter().map(|it| &**it).collect::<Vec<_>>(),
                ["triple"],
                "{error}"
            );
        }
    }
}
