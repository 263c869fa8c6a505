//! What is left of a source file at run time, when its types are erased.

use std::collections::HashSet;

use tree_sitter::Node;

use super::code::{is_a_plain_docstring, tokens};
use super::syntax::{parse_whole, text, walk};
use super::{Ecosystem, grammar_of, only_declares_types};
use crate::model::path::RepoPath;
use crate::model::text::{regex, words};

const IMPORTS: [&str; 2] = ["import_statement", "import_from_statement"];
const IMPORTED_NAMES: [&str; 4] = ["import_specifier", "aliased_import", "dotted_name", "identifier"];

/// Whether the two versions differ in nothing that is there at run time.
pub fn differs_only_in_types(path: &RepoPath, old: &str, new: &str) -> bool {
    only_declares_types(path)
        || at_run_time(path, old, new).is_some_and(|left| Some(left) == at_run_time(path, new, old))
}

fn at_run_time(path: &RepoPath, written: &str, other_version: &str) -> Option<String> {
    let (ecosystem, grammar) = grammar_of(path)?;
    // TypeScript's grammar stumbles over call signatures that no semicolon parts.
    let interface = regex!(r"(?m)^(?:export )?interface .*\{\n(?:(?:[ \t].*)?\n)*\}");
    let source = &*interface.replace_all(written, "");
    let tree = parse_whole(grammar, source)?;
    let mut erasure = Erasure::default();
    walk(tree.root_node(), |node| erasure.visit(node, ecosystem, source));
    erasure.in_types.extend(interface.find_iter(written).flat_map(|it| words(it.as_str())));
    erasure.erase_imports_of_types(source, &words(other_version).collect());

    let is_a_statement = |node: Node| node.kind() == "block" || node.kind().ends_with("_statement");
    let left = tokens(&tree, ecosystem, source, |node| erasure.erased.contains(&node), is_a_statement);
    Some(left.trim_end_matches([')', ' ']).to_owned())
}

#[derive(Default)]
struct Erasure<'a> {
    erased: HashSet<Node<'a>>,
    imports: Vec<Node<'a>>,
    in_types: HashSet<&'a str>,
    /// The words of all that is neither erased nor an import.
    used: HashSet<&'a str>,
}

impl<'a> Erasure<'a> {
    /// Says whether to go into `node`.
    fn visit(&mut self, node: Node<'a>, ecosystem: &dyn Ecosystem, source: &'a str) -> bool {
        let types = ecosystem.types_in(node, source);
        self.in_types.extend(types.iter().flat_map(|it| words(text(*it, source))));
        self.erased.extend(types);
        if node.kind().ends_with("comment") || is_a_plain_docstring(node, ecosystem) {
            self.erased.insert(node);
        }
        if self.erased.contains(&node) {
            return false;
        }
        if IMPORTS.contains(&node.kind()) {
            self.imports.push(node);
            return false;
        }
        if node.child_count() == 0 {
            self.used.extend(words(text(node, source)));
        }
        true
    }

    /// An import runs, so one that is mended or moved may be the fix. It goes only with a type that comes or goes.
    fn erase_imports_of_types(&mut self, source: &str, in_the_other_version: &HashSet<&str>) {
        let is_a_type = |name: &Node| {
            words(text(*name, source)).last().is_some_and(|name| {
                self.in_types.contains(name)
                    && !self.used.contains(name)
                    && !in_the_other_version.contains(name)
            })
        };
        for import in &self.imports {
            let (names, punctuation) = parts_of(*import);
            let types: Vec<_> = names.iter().copied().filter(is_a_type).collect();
            let has_nothing_else = !names.is_empty() && types.len() == names.len();
            self.erased
                .extend(types.into_iter().chain(punctuation).chain(has_nothing_else.then_some(*import)));
        }
    }
}

/// The names that an import brings in, and the commas and brackets around them.
fn parts_of(import: Node) -> (Vec<Node>, Vec<Node>) {
    let (mut names, mut punctuation) = (Vec::new(), Vec::new());
    walk(import, |node| {
        if IMPORTED_NAMES.contains(&node.kind()) {
            names.push(node);
            return false;
        }
        punctuation.extend([",", "(", ")", "{", "}"].contains(&node.kind()).then_some(node));
        node.kind() != "relative_import"
    });
    names.retain(|name| Some(*name) != import.child_by_field_name("module_name"));
    (names, punctuation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(path: &str, table: &[(&str, &str, bool)]) {
        for (old, new, expected) in table {
            assert_eq!(differs_only_in_types(&path.into(), old, new), *expected, "{new}");
        }
    }

    #[test]
    fn typescripts_types_are_told_from_behaviour() {
        check(
            "a.ts",
            &[
                (
                    "export function f(a: A) { return a as B }",
                    "export type C = 1\nexport function f<T>(a?: T): C { return a as C }",
                    true,
                ),
                (
                    "interface F {\n\t<A>(a: A): A\n}",
                    "interface F {\n\t<A>(a: A): B<A>\n\t<A>(a: A): A\n}",
                    true,
                ),
                ("f(a)", "f(a! satisfies A)", true),
                ("export const f = (a: A) => a", "export const f = (a: A) => a + 1", false),
                ("f(a as A)", "f(b as A)", false),
                (
                    "import { f } from 'a'\nf()",
                    "import { f, T } from 'a'\nimport U from 'b'\nf<T, U>()",
                    true,
                ),
                ("import { f } from 'a'\nf()", "import { f } from 'b'\nf()", false),
                ("f()", "import { f } from 'a'\nf()", false),
                ("f()", "import 'a'\nf()", false),
                ("import type { A } from 'a'\nf<A>()", "import { A } from 'a'\nf<A>()", false),
            ],
        );
    }

    #[test]
    fn pythons_types_are_told_from_behaviour() {
        let protocol =
            |method: &str| format!("class P(t.Protocol[T]):\n  '''Logs.'''\n  a: int\n  def {method}\nf()");
        check(
            "a.py",
            &[
                ("def f(a): return a", "from typing import Any\ndef f(a: Any) -> int: return a", true),
                ("def f(a: int = 1): return a", "def f(a: int = 2): return a", false),
                ("b = a[1:]\n", "b = a[:1]\n", false),
                ("f()", "T = t.TypeVar('T')\nf()", true),
                ("f()", &protocol("log(self, a, /): ..."), true),
                (&protocol("log(self): return 1"), &protocol("log(self): return 2"), false),
                ("f()", &format!("@runtime_checkable\n{}", protocol("log(self): ...")), false),
                ("f(a)", "f(t.cast('A', a))", true),
                ("f(a)", "from typing import (\n  Any,\n  cast,\n)\nf(cast(A, a))", true),
                ("f(a)", "f(t.cast(A, b))", false),
                ("from sql import cast\nf(cast(a, B))", "from sql import cast\nf(cast(b, B))", false),
                (
                    "if TYPE_CHECKING:\n  a = 1\nelse:\n  a = 2",
                    "if TYPE_CHECKING:\n  a = 3\nelse:\n  a = 2",
                    true,
                ),
                (
                    "if TYPE_CHECKING:\n  a = 1\nelse:\n  a = 2",
                    "if TYPE_CHECKING:\n  a = 1\nelse:\n  a = 3",
                    false,
                ),
                ("from .a import f\nb = f()", "from .a import (\n  A,\n  f,\n)\nb: A = f()", true),
                ("from .a import f\nf()", "from .a import f, g as g\nf()", false),
                ("os.f()", "import os.path\nos.f()", false),
                ("f()", "from . import signals  # Connects the signals.\nf()", false),
                ("def f(a: A): pass", "from a import A\ndef f(a: A): pass", false),
                ("from a import A\nb: A", "if TYPE_CHECKING:\n  from a import A\nb: A", false),
                ("if not t.TYPE_CHECKING:\n  a = 1", "if not t.TYPE_CHECKING:\n  a = 2", false),
                ("class A(asyncio.Protocol):\n  a: int", "class A(asyncio.Protocol):\n  b: int", false),
                ("class A(t.Protocol):\n  a: int = 1", "class A(t.Protocol):\n  a: int = 2", false),
                ("t.cast(A, a + b) * c", "t.cast(A, a + b * c)", false),
            ],
        );
    }
}
