//! A source file without what cannot change its behaviour, and the names that it defines.

use std::collections::{BTreeSet, HashSet};

use tree_sitter::Node;

use crate::ecosystem::syntax::{parse, text, walk};
use crate::ecosystem::{ECOSYSTEMS, Ecosystem};
use crate::model::content::{Diff, Files};
use crate::model::path::RepoPath;
use crate::model::text::{regex, words};

/// A comment that a compiler, runtime or tool obeys.
fn is_a_directive(comment: &str) -> bool {
    regex!(
        r"^(?:#!|//go:|//export |//line |// ?\+build|/// ?<|//# |#\s*(?:type|cython|distutils|pragma|noqa|mypy|pyright|fmt|frozen_string_literal|encoding|shellcheck|syntax)\b)|coding[:=]|@(?:ts-|jsx|flow|vite-|vitest-|jest-|type\b|typedef|satisfies)|__PURE__|webpack[A-Z]|@[A-Z]\w+[\\(\s]|#cgo|#include|eslint-"
    )
    .is_match(comment)
}

fn grammar_of(path: &RepoPath) -> Option<(&'static dyn Ecosystem, tree_sitter::Language)> {
    ECOSYSTEMS.iter().find_map(|&ecosystem| Some((ecosystem, ecosystem.language().grammar(path)?)))
}

/// The tokens, each after a `mark` of its place in the tree. `None` if the parser does not understand all of `source`.
fn tokens(
    grammar: tree_sitter::Language,
    source: &str,
    is_left_out: impl Fn(Node) -> bool,
    is_marked: impl Fn(Node) -> bool,
) -> Option<String> {
    let tree = parse(grammar, source).filter(|tree| !tree.root_node().has_error())?;
    let (mut tokens, mut ends, mut done) = (String::new(), Vec::new(), 0);
    walk(tree.root_node(), |node| {
        while ends.pop_if(|end| *end <= node.start_byte()).is_some() {
            tokens.push_str(") ");
        }
        let is_a_comment = node.kind().ends_with("comment");
        let is_skipped = is_a_comment && !is_a_directive(text(node, source)) || is_left_out(node);
        let is_text =
            ["string", "heredoc", "regex", "_literal"].iter().any(|kind| node.kind().contains(kind));
        if !is_skipped && !is_a_comment && !is_text && node.child_count() > 0 {
            if node != tree.root_node() && is_marked(node) {
                tokens.push_str("( ");
                ends.push(node.end_byte());
            }
            return true;
        }
        // A grammar has no node for some text, such as a backslash that joins lines.
        let gap = source.get(done..node.start_byte()).filter(|gap| !gap.trim().is_empty());
        tokens.extend(
            gap.into_iter().chain((!is_skipped).then(|| text(node, source))).flat_map(|token| [token, " "]),
        );
        done = done.max(node.end_byte());
        false
    });
    Some(tokens)
}

/// `source` in a form that comments, docstrings and layout do not alter. `None` if no parser can tell.
pub fn of(path: &RepoPath, source: &str) -> Option<String> {
    let (ecosystem, grammar) = grammar_of(path)?;
    if ecosystem.language().reflection_marks.iter().any(|mark| source.contains(mark)) {
        return None;
    }
    // Line ends can be the bug, as in a shell script.
    let (has_crlf, source) = (source.contains("\r\n"), &source.replace("\r\n", "\n"));
    let tokens = tokens(grammar, source, |node| ecosystem.is_documentation(node), |_| true)?;
    Some(format!("{has_crlf} {}", tokens.trim_end_matches([')', ' '])))
}

/// Whether the two versions differ in nothing that is there at run time.
pub fn differs_only_in_types(path: &RepoPath, old: &str, new: &str) -> bool {
    let Some((ecosystem, grammar)) = grammar_of(path) else { return false };
    let at_run_time = |source: &str| {
        // The grammar stumbles over call signatures that no semicolon parts.
        let source =
            &*regex!(r"(?m)^(?:export )?interface \w.*\{\n(?:(?:[ \t].*)?\n)*\}").replace_all(source, "");
        let is_left_out = |node: Node| {
            ecosystem.is_documentation(node)
                || ecosystem.is_about_types(node, source)
                || node.kind().ends_with("comment")
        };
        let is_a_statement = |node: Node| node.kind() == "block" || node.kind().ends_with("_statement");
        tokens(grammar.clone(), source, is_left_out, is_a_statement)
            .map(|it| it.trim_end_matches([')', ' ']).to_owned())
    };
    regex!(r"\.d\.[cm]?ts$|\.pyi$").is_match(path.name())
        || at_run_time(old).is_some_and(|old| Some(old) == at_run_time(new))
}

/// Whether the two versions differ only in comments and docstrings, even such as the program could read.
pub fn differs_only_in_prose(path: &RepoPath, old: &str, new: &str) -> bool {
    let Some((_, grammar)) = grammar_of(path) else { return false };
    let without_prose = |source: &str| {
        let is_a_docstring = |node: Node| {
            let is_one_string =
                node.child_count() == 1 && node.child(0).is_some_and(|it| it.kind() == "string");
            let said = text(node, source).trim_start_matches('r');
            node.kind() == "expression_statement"
                && is_one_string
                && (said.starts_with(r#"""""#) || said.starts_with("'''"))
        };
        tokens(grammar.clone(), source, is_a_docstring, |node| node.parent().is_some())
    };
    without_prose(old).is_some_and(|old| Some(old) == without_prose(new))
}

/// Whether a script defines values and nothing that computes.
pub fn holds_only_literals(path: &RepoPath, files: &dyn Files) -> bool {
    let is_a_script = ["py", "js", "cjs", "mjs", "ts", "rb", "sh"].contains(&path.extension())
        && !path.name().ends_with(".d.ts");
    let computes = regex!(
        r"\b(?:def|class|function|lambda|if|for|while|case|interface|type|import|require|from)\b|=>|\(\) *\{|\w\("
    );
    let code = |source: String| {
        let (ecosystem, grammar) = grammar_of(path)?;
        tokens(grammar, &source, |node| ecosystem.is_documentation(node), |_| false)
    };
    is_a_script
        && files
            .text(path)
            .filter(|source| !regex!(r"(?m)^\s*(?:export )?(?:def|class|function) ").is_match(source))
            .and_then(code)
            .is_some_and(|code| {
                let unquoted = regex!(r#""(?:[^"\\]|\\.)*"|'[^']*'"#).replace_all(&code, "");
                code.contains('=')
                    && !computes
                        .is_match(&unquoted.replace("freeze (", "").replace(" (", "(").replace("=(", "= ("))
            })
}

/// The functions that `fix` has before and after, with other parameters.
pub fn new_signatures(diff: Diff, fix: &[RepoPath]) -> Vec<String> {
    let signatures = |text: Option<String>| -> BTreeSet<(String, usize)> {
        let found = regex!(r"\b(?:def|function) +(?:self\.)?(\w+)(?: *\(((?:[^()]|\([^()]*\))*)\))?");
        let count = |list: &str| list.split(',').filter(|it| !it.trim().is_empty()).count();
        found
            .captures_iter(&text.unwrap_or_default())
            .map(|it| (it[1].to_owned(), it.get(2).map_or(0, |list| count(list.as_str()))))
            .collect()
    };
    let changed = |path: &RepoPath| &signatures(diff.new.text(path)) - &signatures(diff.old.text(path));
    fix.iter().take(200).flat_map(changed).map(|(name, _)| name).collect()
}

/// The names that the change's tests use and that only its fix defines, then those of them that a module offers to others.
pub fn new_names(diff: Diff, fix: &[RepoPath], tests: &[RepoPath]) -> (Vec<String>, Vec<String>) {
    const LIMIT: usize = 200;
    let all_of = |paths: &[RepoPath], files: &dyn Files| {
        paths.iter().take(LIMIT).filter_map(|path| files.text(path)).collect::<Vec<_>>().join("\n")
    };
    let (new_tests, old_text) = (all_of(tests, diff.new), all_of(fix, diff.old) + &all_of(tests, diff.old));
    let (used, known): (HashSet<_>, HashSet<_>) = (words(&new_tests).collect(), words(&old_text).collect());
    let (mut names, mut exports) = (BTreeSet::new(), BTreeSet::new());
    for path in fix.iter().take(LIMIT) {
        let (old, new) = (diff.old.text(path).unwrap_or_default(), diff.new.text(path).unwrap_or_default());
        let here: HashSet<_> = words(&old).collect();
        // A member that is only read is defined elsewhere.
        let written = regex!(r"(\.)?\b([A-Za-z_][A-Za-z0-9_]*)(\s*[=:][^=:])?")
            .captures_iter(&new)
            .filter(|it| it.get(1).is_none() || it.get(3).is_some());
        // Where a test changed too, it may be one of a class that the file had before.
        let is_new = |name: &&str| !here.contains(name) && (used.contains(name) || tests.is_empty());
        names.extend(
            written.filter_map(|it| it.get(2)).map(|it| it.as_str()).filter(is_new).map(str::to_owned),
        );
        // A new method may have a name that the file already used for something else.
        let definition =
            regex!(r"(?m)\b(?:(?:def|fn|func|function|sub) +(?:\w+\.|\([^()]*\) *)?|attr_\w+ +:)(\w+)");
        // RSpec calls `valid?` as `be_valid`, and `has_key?` as `have_key`.
        let is_called = |name: &&str| {
            [(*name).to_owned(), format!("be_{name}"), name.replacen("has_", "have_", 1)]
                .iter()
                .any(|it| used.contains(it.as_str()))
        };
        let mut before: Vec<_> = definition.captures_iter(&old).map(|it| it.extract::<1>().1[0]).collect();
        for name in definition.captures_iter(&new).map(|it| it.extract::<1>().1[0]).filter(is_called) {
            match before.iter().position(|known| *known == name) {
                Some(at) => before[at] = "",
                None => names.extend([name.to_owned()]),
            }
        }
        let offered = regex!(
            r"(?m)^(?:export +(?:default +)?(?:async +)?(?:function\*?|class|const|let|var|enum) +|(?:module\.)?exports\.|(?:async )?(?:def|class|function) +|const +)?([A-Za-z_][A-Za-z0-9_]*) *[=(:{]|\b([A-Z][A-Z0-9_]+):|\bget +(\w+) *\(|^(?:function +)?\w+[.:](\w+) *[=(]"
        );
        let is_taken_from_a_module = |name: &&str| {
            let takes = |line: &str| {
                regex!(r"\b(?:import|require)\b").is_match(line)
                    || !line.starts_with("    ") && line.trim().trim_end_matches(',') == *name
            };
            [format!(".{name}"), format!("'{name}')"), format!("\"{name}\")")]
                .iter()
                .any(|form| new_tests.contains(form))
                || new_tests.lines().any(|line| words(line).any(|word| word == *name) && takes(line))
        };
        let offered = offered
            .captures_iter(&new)
            .filter_map(|it| it.iter().skip(1).flatten().next())
            .map(|it| it.as_str());
        let lists = regex!(r"(?m)(?:module\.exports *=|export|^return|^local \w+ *=) *\{([^{}]*)\}")
            .captures_iter(&new)
            .map(|it| it.extract::<1>().1[0]);
        let listed = lists.flat_map(|list| list.split(',').filter_map(|entry| words(entry).next()));
        exports.extend(
            offered
                .chain(listed)
                .filter(|name| !known.contains(name) && used.contains(name))
                .filter(is_taken_from_a_module)
                .map(str::to_owned),
        );
    }
    (names.into_iter().take(2000).collect(), exports.into_iter().take(LIMIT).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_layout_are_no_code_but_directives_and_strings_are() {
        for (path, old, new, is_same) in [
            (
                "a.py",
                "def f():\n  return 1\n",
                "# Why.\ndef f():\n    '''Docs.'''\n    return 1  # One.\n",
                true,
            ),
            ("a.py", "if a:\n  b\nc\n", "if a:\n  b\n  c\n", false),
            ("a.py", "a = 1\n", "# -*- coding: latin-1 -*-\na = 1\n", false),
            ("a.py", "a = '# x'\n", "a = '# y'\n", false),
            ("a.ts", "f(`//x`)", "/** Docs. */\nf(`//x`)", true),
            ("a.js", "if (x);\nf()", "if (x)\nf()", false),
            ("a.js", "function f() { return\n1 }", "function f() { return 1 }", false),
            ("a.c", "void f() { if (x);\ng(); }", "void f() { if (x)\ng(); }", false),
            ("a.rb", "A = / #{a}/x\n", "A = / #{b}/x\n", false),
            ("a.rb", "a = 1\n", "# Why.\na = 1 # One.\n", true),
            (
                "a.php",
                "<?php\n/** @Route(\"/a\") */\nfunction f() {}",
                "<?php\n/** @Route(\"/b\") */\nfunction f() {}",
                false,
            ),
            ("A.java", "class A { int a; }", "/** Docs. */\nclass A {\n  int a;\n}", true),
            ("a.sh", "echo a\r\n", "echo a\n", false),
            ("a.sh", "echo a\r\n", "# Why.\r\necho a\r\n", true),
            ("a.sh", "echo a \\ \n b\n", "echo a \\\n b\n", false),
            ("a.py", "'a'\nprint(__doc__)\n", "'b'\nprint(__doc__)\n", false),
            ("a.ts", "f(a)", "// @ts-expect-error\nf(a)", false),
            ("a.go", "package a\n", "//go:build linux\npackage a\n", false),
            ("a.rs", "fn f() {}", "/// Docs.\nfn f() { /* x */ }", true),
            ("a.c", "char *u = \"//a\"; // x\n", "/* y\n */\nchar *u = \"//a\";\n", true),
            ("a.c", "char *u = \"//a\";", "char *u = \"//b\";", false),
            ("a.sh", "echo $# a#b\n", "# Why.\necho $# a#b # x\n", true),
            ("a.sh", "cat <<END\n# a\nEND\n", "cat <<END\n# b\nEND\n", false),
        ] {
            let (old, code) = (of(&path.into(), old), of(&path.into(), new));
            assert_eq!(code.is_some() && old == code, is_same, "{new}");
        }
        assert!(!differs_only_in_types(&"a.py".into(), "b = a[1:]\n", "b = a[:1]\n"));
    }

    #[test]
    fn types_alone_are_told_from_behaviour() {
        for (path, old, new, expected) in [
            (
                "a.ts",
                "export function f(a: A) { return a as B }",
                "export type C = 1\nexport function f<T>(a?: T): C { return a as C }",
                true,
            ),
            (
                "a.ts",
                "interface F {\n\t<A>(a: A): A\n}",
                "interface F {\n\t<A>(a: A): B<A>\n\t<A>(a: A): A\n}",
                true,
            ),
            ("a.ts", "export const f = (a: A) => a", "export const f = (a: A) => a + 1", false),
            ("a.py", "def f(a): return a", "from typing import Any\ndef f(a: Any) -> int: return a", true),
            ("a.py", "def f(a: int = 1): return a", "def f(a: int = 2): return a", false),
        ] {
            assert_eq!(differs_only_in_types(&path.into(), old, new), expected, "{new}");
        }
    }
}
