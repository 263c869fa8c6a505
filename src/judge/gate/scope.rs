//! How much of a change a test could prove.

use std::cell::LazyCell;
use std::collections::HashSet;

use crate::ecosystem::sketch::{self, Edit};
use crate::ecosystem::{
    Language, Names, VENDOR_FOLDER, code, erasure, is_a_build_file, is_a_generators_output, is_a_manifest,
    is_a_tool_script, is_lockfile, is_never_built, language_of, languages, owner_of_manifest,
};
use crate::judge::hints::is_check_file;
use crate::model::content::{Diff, Files, Mode};

use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::split::{Split, Why};
use crate::model::text::{has_word, quoted, regex};
use crate::paths::{
    EXAMPLE_FOLDERS, has_source_extension, is_a_style_sheet, is_source, lies_among_sources, may_hold_tools,
    test_by_name,
};

/// A bug seldom lies in so many places.
const SWEEP_EDITS: usize = 10;
/// New work seldom lies in so few.
const NARROW_EDITS: usize = 2;

/// How much a change looks like a bug fix, from the least to the most. Only the first two are sure enough to need no proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Documentation, examples, comments, CI files and skipped paths.
    NoCode,
    /// Tools' settings, types, and versions of dependencies.
    NoBehaviour,
    /// Build files, developers' tools, styles, and data that the product does not read.
    NoProductCode,
    /// Messages, translations and version numbers.
    Wording,
    /// Names, calls or data of the product in many places, and no branch, operator or number.
    Sweep,
    Ordinary,
    /// One or two edits, with a branch, an operator or a number among them.
    Narrow,
    /// It replaces one of those on a single line, as the plainest bug fixes do.
    OneSwap,
    /// It seems to leave a script that cannot run, which no upkeep does.
    SyntaxError,
}

pub fn depth(fix: &[RepoPath], split: &Split, diff: Diff, skipped: &Globs) -> Depth {
    let has_a_test = LazyCell::new(|| split.tests().iter().any(|path| !holds_dependencies(path, diff)));
    let moves_a_version = LazyCell::new(|| fix.iter().any(|path| changes_only_versions(path, diff)));
    let (mut deepest, mut edits) = (Depth::NoCode, Vec::new());
    for path in fix.iter().filter(|path| !skipped.matches(path) && !is_check_file(path)) {
        let why = split.0[path].why;
        let top_folder =
            path.folders().next().filter(|_| !matches!(why, Why::ReadByProduct | Why::FixOption));
        let only_explains =
            |folder| ["doc", "docs", ".github"].contains(&folder) || EXAMPLE_FOLDERS.contains(&folder);
        if top_folder.is_some_and(only_explains)
            || is_never_built(path)
            || both_texts(path, diff, code::differs_only_in_prose)
            || both_texts(path, diff, is_a_manifest_with_other_comments)
        {
            continue;
        }
        let is_a_bump =
            || changes_only_versions(path, diff) || top_folder == Some(VENDOR_FOLDER) && *moves_a_version;
        let is_reworded = || both_texts(path, diff, |_, old, new| sketch::is_reworded(old, new));
        let keeps_the_behaviour = is_a_tools_setting(path, why)
            || both_texts(path, diff, erasure::differs_only_in_types)
            || is_a_bump() && !*has_a_test;
        if keeps_the_behaviour {
            deepest = deepest.max(Depth::NoBehaviour);
        } else if code::no_longer_parses(path, diff) {
            return Depth::SyntaxError;
        } else if !holds_dependencies(path, diff) && is_reworded() {
            deepest = Depth::Wording;
        } else {
            deepest = deepest.max(Depth::NoProductCode);
            edits.extend(edits_to_the_product(path, why, diff));
        }
        // A large change is known by now, and parsing the rest of it would be slow.
        if edits.len() > NARROW_EDITS && touches_logic(&edits) {
            break;
        }
    }
    match edits.len() {
        0 => deepest,
        1 if edits[0] == Edit::SwapsLogic => Depth::OneSwap,
        ..=NARROW_EDITS if touches_logic(&edits) => Depth::Narrow,
        SWEEP_EDITS.. if !touches_logic(&edits) => Depth::Sweep,
        _ => Depth::Ordinary,
    }
}

fn touches_logic(edits: &[Edit]) -> bool {
    edits.iter().any(|edit| *edit != Edit::KeepsLogic)
}

fn edits_to_the_product(path: &RepoPath, why: Why, diff: Diff) -> Vec<Edit> {
    let [old, new] = diff.texts(path);
    let one_edit_if = |holds: bool| Vec::from_iter(holds.then_some(Edit::KeepsLogic));
    // The user, or a policy that the change itself brings, has put such a file where it is.
    let is_declared = matches!(why, Why::FixOption | Why::TestOption);
    if !is_declared && holds_dependencies(path, diff) {
        return one_edit_if(changes_only_versions(path, diff) || named_sources(&old) != named_sources(&new));
    }
    if !is_declared && (is_for_the_build(path) || is_a_style_sheet(path)) {
        return Vec::new();
    }
    match sketch::edits(&old, &new) {
        // Where a file lies is a weaker sign than such an edit.
        edits if edits == [Edit::SwapsLogic] => edits,
        _ if !is_declared && !is_the_products(path, why, diff) => Vec::new(),
        // A parser knows better what a comment is. With equal texts, what changed is the mode or the line ends.
        none if none.is_empty() => one_edit_if(is_declared || old == new || code::is_understood(path, &new)),
        edits => edits,
    }
}

fn is_for_the_build(path: &RepoPath) -> bool {
    is_a_build_file(path) || languages().any(|it| it.workspace_files.has(path.name()))
}

/// Whether it is the product's source code, or data that the product may read.
fn is_the_products(path: &RepoPath, why: Why, diff: Diff) -> bool {
    let drives_a_tool = is_a_tool_script(path) && path.parent().is_top();
    if drives_a_tool || is_a_generators_output(path) || is_a_script_on_the_side(path, diff.new) {
        false
    } else if is_source(path, diff.new) || is_source(path, diff.old) {
        // Further down, a folder such as `tools` may well be a part of the product.
        !path.folders().next().is_some_and(may_hold_tools)
    } else {
        let may_be_read = matches!(why, Why::ReadByProduct | Why::Unclear) || lies_among_sources(path);
        may_be_read && !path.folders().any(may_hold_tools)
    }
}

/// Whether it is a program whose language is neither the project's main one nor any test's, as `ci.sh` beside Go is.
fn is_a_script_on_the_side(path: &RepoPath, files: &dyn Files) -> bool {
    let own = language_of(path);
    let written_in = |language: &'static Language| files.paths().iter().filter(|it| language.is_source(it));
    let count = LazyCell::new(|| written_in(own).count());
    own.is_interpreted
        && (path.parent().is_top() || files.text(path).is_some_and(|it| it.starts_with("#!")))
        && written_in(own).all(|it| test_by_name(it).is_none())
        && languages().any(|other| written_in(other).count() > *count)
}

/// The source files that a manifest points at, such as a package's entry point.
fn named_sources(manifest: &str) -> Vec<RepoPath> {
    let is_product = |path: &RepoPath| has_source_extension(path) && test_by_name(path).is_none();
    quoted(manifest).filter(|it| !it.contains(' ')).map(RepoPath::from).filter(is_product).collect()
}

/// A dotfile at the top, or a file there that is named after its tool in the same way, such as `tsconfig.json`.
fn is_a_tools_setting(path: &RepoPath, why: Why) -> bool {
    let (is_hidden, is_at_the_top) = (path.as_str().starts_with('.'), path.parent().is_top());
    let names_its_tool =
        Names(&["*.config.*", "*config.json", "*config.*.json"]).has(path.name()) && path.stem() != "config";
    match why {
        Why::ReadByProduct => is_hidden && is_at_the_top,
        _ => is_hidden || is_at_the_top && names_its_tool,
    }
}

/// Asks `compare` about the old and the new text of `path`. If they are equal, what changed is its mode or its line ends.
fn both_texts(path: &RepoPath, diff: Diff, compare: fn(&RepoPath, &str, &str) -> bool) -> bool {
    let [old, new] = diff.texts(path);
    old != new && compare(path, &old, &new)
}

fn is_a_manifest_with_other_comments(path: &RepoPath, old: &str, new: &str) -> bool {
    let is_code = |line: &&str| !line.trim_start().starts_with("# ");
    is_a_manifest(path) && old.lines().filter(is_code).eq(new.lines().filter(is_code))
}

fn holds_dependencies(path: &RepoPath, diff: Diff) -> bool {
    let is_a_submodule = diff.changes[path].new.as_ref().is_some_and(|it| it.mode == Mode::Submodule);
    is_a_submodule || is_lockfile(path) || is_a_manifest(path)
}

fn changes_only_versions(path: &RepoPath, diff: Diff) -> bool {
    let Some(ecosystem) = owner_of_manifest(path).filter(|_| !is_lockfile(path)) else {
        return holds_dependencies(path, diff);
    };
    let Some((old, new)) = diff.old.text(path).zip(diff.new.text(path)) else { return false };
    let [before, after] =
        [&old, &new].map(|text| ecosystem.dependencies(path.name(), text).unwrap_or_default());
    let keys = before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key));
    let names: HashSet<_> = keys.filter_map(|key| key.split(" (").next()).collect();
    // What is left without versions, comments and the packages that came or went must be the same.
    let rest = |text: &str| {
        let plain = regex!(
            r#"(?m)(?:^|[ \t])(?://|#) [^"\n]*$|[~^<>=! ]*v?[0-9]+(?:\.[0-9*x]+)+[[:word:].+-]*|[ \t,]"#
        )
        .replace_all(text, "");
        let lines = text.lines().zip(plain.lines());
        let is_one_entry = |line: &str| line.len() < 200 && line.matches("\":").count() < 2;
        let kept =
            lines.filter(|(line, _)| !(is_one_entry(line) && names.iter().any(|name| has_word(line, name))));
        kept.map(|(_, plain)| plain).collect::<String>()
    };
    rest(&old) == rest(&new)
}

#[cfg(test)]
mod tests {
    use super::Depth::*;
    use super::*;
    use crate::ecosystem::fixture::tree;
    use crate::split::fixture::split_of;

    fn depth_of(base: &[(&str, &str)], change: &[(&str, &str)]) -> Depth {
        let (old, new) = (tree(base), tree(&[base, change].concat()));
        let (changes, split) = split_of(&old, &new);
        let diff = Diff { changes: &changes, old: &old, new: &new };
        depth(&split.fix_without_documentation(), &split, diff, &Globs::default())
    }

    #[test]
    fn settings_types_and_bare_bumps_need_no_proof() {
        let base = [
            ("calc.py", "def add(a, b):\n    return a - b\n"),
            ("package.json", r#"{"main": "a.js", "dependencies": {"ms": "2.1.2"}}"#),
            ("go.mod", "module m\n\nrequire (\n\ta.example/b v1.0.0\n)\n"),
            (".eslintrc.json", "{}"),
            ("tsconfig.json", "{}"),
            ("tool.py", "'''Sumz.'''\nprint(__doc__)\n"),
            ("src/.settings.json", "{}"),
            ("docs/conf.py", "a = 1"),
            ("examples/sums.py", "a = 1"),
            ("Gemfile", "gem 'a'\n"),
            ("requirements/dev.txt", "mypy==1.0\n"),
        ];
        let bump = ("package.json", r#"{"main": "a.js", "dependencies": {"ms": "^2.1.3"}}"#);
        let more_modules =
            ("go.mod", "module m\n\nrequire (\n\ta.example/b v1.1.0\n\ta.example/c v0.1.0\n)\n");
        for (change, expected) in [
            (&[("docs/conf.py", "a = 2"), ("tests/test_a.py", "a")][..], NoCode),
            (&[("calc.py", "def add(a, b):\n    # Wrong.\n    return a - b\n")], NoCode),
            (&[("calc.py", "def add(a: int, b: int):\n    return a - b\n")], NoBehaviour),
            (&[(".eslintrc.json", "[]"), bump], NoBehaviour),
            (&[more_modules, ("vendor/a.example/c/c.go", "package c")], NoBehaviour),
            (&[("vendor/a.example/c/c.go", "package c")], Ordinary),
            (&[bump, ("a.test.js", "test('a', () => {})")], Ordinary),
            (&[("package.json", r#"{"main": "b.js", "dependencies": {"ms": "2.1.3"}}"#)], Ordinary),
            (&[("tsconfig.json", "[]")], NoBehaviour),
            (&[("examples/sums.py", "a = 2")], NoCode),
            (&[("Gemfile", "# Pinned\ngem 'a'\n"), ("a.test.js", "test('a', () => {})")], NoCode),
            (&[("requirements/dev.txt", "mypy==1.1\n")], NoBehaviour),
            (&[("_codegen/main.go", "package main")], NoCode),
            (&[("go.mod", "module m\n\nrequire (\n\ta.example/b v1.0.0 // Pinned\n)\n")], NoBehaviour),
            (&[("tool.py", "'''Sums.'''\nprint(__doc__)\n")], NoCode),
            (&[("tool.py", "'''Sumz.'''\nprint('''Sums.''')\n")], Ordinary),
            (&[("src/.settings.json", "[]")], Ordinary),
            (&[(".eslintrc.json", "[]"), ("calc.py", "def add(a, b):\n    return a + b\n")], OneSwap),
        ] {
            assert_eq!(depth_of(&base, change), expected, "{change:?}");
        }
    }

    #[test]
    fn a_script_is_the_products_if_most_code_or_some_test_is_in_its_language() {
        let (script, change) = (("ci.sh", "go test\n"), [("ci.sh", "go vet\n")]);
        let go = [("a.go", "package a"), ("b.go", "package a"), ("c.go", "package a")];
        assert_eq!(depth_of(&[&go[..], &[script]].concat(), &change), NoProductCode);
        assert_eq!(depth_of(&[&go[..], &[script, ("tests/ci.bats", "")]].concat(), &change), Ordinary);
        assert_eq!(depth_of(&[go[0], script], &change), Ordinary);
    }

    #[test]
    fn the_products_logic_is_told_from_what_lies_around_it() {
        let product = ("src/calc.py", "RATES = open('rates.json')\n");
        for (path, old, new, expected) in [
            ("Makefile", "all:\n\tcc -O1\n", "all:\n\tcc -O2\n", NoProductCode),
            ("package.json", r#"{"license": "MTI"}"#, r#"{"license": "MIT"}"#, NoProductCode),
            ("scripts/release.py", "f(a)", "if a: f(a)", NoProductCode),
            ("tools/calc.py", "a = b - c", "a = b + c", OneSwap),
            ("Calc.psm1", "$a - $b", "$a + $b", OneSwap),
            ("docs-site/src/a.js", "f(a)", "f(b)", NoProductCode),
            ("doc_parser/a.js", "f(a)", "f(b)", Ordinary),
            ("src/changes/changes.xml", "<a/>", "<b/>", NoProductCode),
            ("src/a.css", "a { top: 1 }", "a { top: 2 }", NoProductCode),
            ("notes.json", "{}", "[]", NoProductCode),
            ("src/a.min.js", "f(a)", "f(b)", NoProductCode),
            ("src/dist/a.py", "f(a)", "f(b)", Ordinary),
            ("src/a.hpp", "A<B>::A() {}  // Sumz", "A<B>::A() {}  // Sums", NoProductCode),
            ("rates.json", "{}", "[]", Ordinary),
            ("rates.json", "[1]", "[2]", OneSwap),
            ("src/tools/a.py", "f(a)", "f(b)", Ordinary),
            ("src/a.py", "a = b // c", "a = b // d", Ordinary),
            ("src/a.py", "f(a)", "if a:\n    f(a)", Narrow),
            ("src/a.py", "f('a tpyo in it')", "f('a typo in it')", Wording),
            ("src/a.py", "a = 1\nb\nc = d\ne\nf = g", "a = 2\nb\nc = D\ne\nf = G", Ordinary),
            ("src/a.py", "if a:\n    b\nc\n", "if a:\n    b\n    c\n", Ordinary),
            ("src/a.py", &"f(a)\nb\n".repeat(10), &"g(a)\nb\n".repeat(10), Sweep),
            ("src/a.py", "f(a)", "f(a", SyntaxError),
            ("src/a.swift", "let a = b < c", "let a = b <= c", OneSwap),
        ] {
            assert_eq!(depth_of(&[product, (path, old)], &[(path, new)]), expected, "{path}: {new}");
        }
    }
}
