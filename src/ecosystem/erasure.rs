//! What is left of a source file at run time, when its types are erased.

use std::collections::{HashMap, HashSet};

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
    only_declares_types(path) || at_run_time(path, old).is_some_and(|old| Some(old) == at_run_time(path, new))
}

fn at_run_time(path: &RepoPath, written: &str) -> Option<String> {
    let (ecosystem, grammar) = grammar_of(path)?;
    // TypeScript's grammar stumbles over call signatures that no semicolon parts.
    let source = &*regex!(r"(?m)^(?:export )?interface .*\{\n(?:(?:[ \t].*)?\n)*\}").replace_all(written, "");
    let tree = parse_whole(grammar, source)?;
    let mut erasure = Erasure::default();
    walk(tree.root_node(), |node| erasure.visit(node, ecosystem, source));
    erasure.erase_imports_of_types(written, source);

    let is_a_statement = |node: Node| node.kind() == "block" || node.kind().ends_with("_statement");
    let left = tokens(&tree, ecosystem, source, |node| erasure.erased.contains(&node), is_a_statement);
    Some(left.trim_end_matches([')', ' ']).to_owned())
}

#[derive(Default)]
struct Erasure<'a> {
    erased: HashSet<Node<'a>>,
    imports: Vec<Node<'a>>,
    /// The words of all that is neither erased nor an import.
    used: HashSet<&'a str>,
}

impl<'a> Erasure<'a> {
    /// Says whether to go into `node`.
    fn visit(&mut self, node: Node<'a>, ecosystem: &dyn Ecosystem, source: &'a str) -> bool {
        self.erased.extend(ecosystem.types_in(node, source));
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

    /// A name that nothing at all uses stays, since other files may import it from this one.
    fn erase_imports_of_types(&mut self, written: &str, source: &str) {
        let mut uses = HashMap::<_, isize>::new();
        let in_imports = self.imports.iter().flat_map(|it| words(text(*it, source))).map(|word| (word, -1));
        for (word, step) in words(written).map(|word| (word, 1)).chain(in_imports) {
            *uses.entry(word).or_default() += step;
        }
        let is_a_type = |name: &Node| {
            let name = text(*name, source);
            words(name).any(|it| uses.get(it) > Some(&0)) && !words(name).any(|it| self.used.contains(it))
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
            ],
        );
    }
}
