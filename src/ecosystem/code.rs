//! A source file without what cannot change its behaviour.

use tree_sitter::{Node, Tree};

use super::syntax::{field, parse, parse_whole, text, walk};
use super::{Ecosystem, Names, grammar_of, language_of, only_declares_types};
use crate::model::content::{Diff, Files};
use crate::model::path::RepoPath;
use crate::model::text::{contains_any, starts_with_any};

/// The kinds of node, in any grammar, that do more than give a name to a literal.
const COMPUTING: Names = Names(&[
    "*function*",
    "class",
    "lambda",
    "method",
    "call*",
    "new_expression",
    "import",
    "if",
    "for",
    "while",
    "case",
    "interface",
    "type_alias_declaration",
]);

/// A comment that a compiler, runtime or tool obeys.
fn is_a_directive(comment: &str, ecosystem: &dyn Ecosystem) -> bool {
    let is_an_annotation = comment.split('@').skip(1).any(|rest| rest.starts_with(char::is_uppercase));
    comment.starts_with("#!") || is_an_annotation || contains_any(comment, ecosystem.language().directives)
}

/// The tokens, with brackets around those of each marked node.
pub(super) fn tokens(
    tree: &Tree,
    ecosystem: &dyn Ecosystem,
    source: &str,
    is_left_out: impl Fn(Node) -> bool,
    is_marked: impl Fn(Node) -> bool,
) -> String {
    let (mut tokens, mut ends, mut done) = (String::new(), Vec::new(), 0);
    walk(tree.root_node(), |node| {
        while ends.pop_if(|end| *end <= node.start_byte()).is_some() {
            tokens.push_str(") ");
        }
        let is_a_comment = node.kind().ends_with("comment");
        let is_skipped = is_a_comment && !is_a_directive(text(node, source), ecosystem) || is_left_out(node);
        let is_text = contains_any(node.kind(), &["string", "heredoc", "regex", "_literal"]);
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
    tokens
}

/// A decorator may make a help text of a docstring.
pub(super) fn is_a_plain_docstring(node: Node, ecosystem: &dyn Ecosystem) -> bool {
    let mut above = std::iter::successors(Some(node), Node::parent);
    ecosystem.is_a_docstring(node) && above.nth(3).is_none_or(|it| it.kind() != "decorated_definition")
}

/// `source` in a form that comments, docstrings and layout do not alter. `None` if no parser can tell.
pub fn of(path: &RepoPath, source: &str) -> Option<String> {
    let (ecosystem, grammar) = grammar_of(path)?;
    if contains_any(source, ecosystem.language().reflection_marks) {
        return None;
    }
    // Line ends can be the bug, as in a shell script.
    let (has_crlf, source) = (source.contains("\r\n"), &source.replace("\r\n", "\n"));
    let is_left_out = |node: Node| is_a_plain_docstring(node, ecosystem);
    let tokens = tokens(&parse_whole(grammar, source)?, ecosystem, source, is_left_out, |_| true);
    Some(format!("{has_crlf} {}", tokens.trim_end_matches([')', ' '])))
}

/// Whether the two versions differ only in comments and docstrings, even such as the program could read.
pub fn differs_only_in_prose(path: &RepoPath, old: &str, new: &str) -> bool {
    let Some((ecosystem, grammar)) = grammar_of(path) else { return false };
    let without_prose = |source: &str| {
        let tree = parse_whole(grammar.clone(), source)?;
        Some(tokens(&tree, ecosystem, source, |node| ecosystem.is_a_docstring(node), |_| true))
    };
    without_prose(old).is_some_and(|old| Some(old) == without_prose(new))
}

/// Whether a parser understands all of `source`.
pub fn is_understood(path: &RepoPath, source: &str) -> bool {
    grammar_of(path).and_then(|(_, grammar)| parse_whole(grammar, source)).is_some()
}

/// What to put in the place of `source`, to see whether anything loads it.
pub fn broken(source: &str) -> String {
    // The comments at its top may keep a file out of the build, as Go's constraints do.
    let top =
        source.split_inclusive('\n').take_while(|line| line.starts_with("//") || line.trim().is_empty());
    // This ends a shell script, and is a syntax error in everything else.
    top.chain(["exit 97\n)(}{ broken on purpose by git regression-proof\n<?php )("]).collect()
}

/// Whether the parser understood a script before the change, and does not now. No compiler would say so.
pub fn no_longer_parses(path: &RepoPath, diff: Diff) -> bool {
    let Some((_, grammar)) = grammar_of(path).filter(|(it, _)| it.language().is_interpreted) else {
        return false;
    };
    let has_errors =
        |files: &dyn Files| Some(parse(grammar.clone(), &files.text(path)?)?.root_node().has_error());
    has_errors(diff.new) == Some(true) && has_errors(diff.old) == Some(false)
}

/// Whether a script defines values and nothing that computes.
pub fn holds_only_literals(path: &RepoPath, files: &dyn Files) -> bool {
    let is_a_script = language_of(path).is_interpreted && !only_declares_types(path);
    let Some(source) = files.text(path).filter(|source| is_a_script && source.contains('=')) else {
        return false;
    };
    // Most files are told without a parser.
    let defines_code = |line: &str| {
        starts_with_any(line.trim_start().trim_start_matches("export "), &["def ", "class ", "function "])
    };
    if source.lines().any(defines_code) {
        return false;
    }
    let Some(tree) = grammar_of(path).and_then(|(_, grammar)| parse_whole(grammar, &source)) else {
        return false;
    };
    let mut computes = false;
    walk(tree.root_node(), |node| {
        let only_freezes =
            ["function", "method"].iter().any(|callee| field(node, callee, &source).ends_with("freeze"));
        computes |= COMPUTING.has(node.kind()) && !only_freezes;
        !computes
    });
    !computes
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
    }
}
