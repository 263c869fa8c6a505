//! Whether a change holds anything that a test could prove.

use std::collections::HashSet;

use crate::ecosystem::{
    Names, VENDOR_FOLDER, code, is_a_manifest, is_lockfile, is_never_built, owner_of_manifest,
};
use crate::judge::hints::is_check_file;
use crate::model::content::{Diff, Mode};
use crate::model::evidence::GateRecord;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::split::{Split, Why};
use crate::model::text::{has_word, regex};
use crate::paths::EXAMPLE_FOLDERS;

/// Why the `fix` needs no proof. `None` if it needs one.
pub fn exemption(fix: &[RepoPath], split: &Split, diff: Diff, skipped: &Globs) -> Option<GateRecord> {
    let has_a_test = || split.tests().iter().any(|path| !holds_dependencies(path, diff));
    let moves_a_version = || fix.iter().any(|path| changes_only_versions(path, diff));
    let mut found = GateRecord::NoCode;
    for path in fix.iter().filter(|path| !skipped.matches(path) && !is_check_file(path)) {
        let is_the_products = matches!(split.0[path].why, Why::ReadByProduct | Why::FixOption);
        let top_folder = path.folders().next().filter(|_| !is_the_products);
        let only_explains =
            |folder| ["doc", "docs", ".github"].contains(&folder) || EXAMPLE_FOLDERS.contains(&folder);
        if top_folder.is_some_and(only_explains)
            || is_never_built(path)
            || both_texts(path, diff, code::differs_only_in_prose)
            || both_texts(path, diff, is_a_manifest_with_other_comments)
        {
            continue;
        }
        let is_a_setting = is_a_tools_setting(path, split.0[path].why);
        let is_a_bump =
            || changes_only_versions(path, diff) || top_folder == Some(VENDOR_FOLDER) && moves_a_version();
        if !(is_a_setting
            || both_texts(path, diff, code::differs_only_in_types)
            || is_a_bump() && !has_a_test())
        {
            return None;
        }
        found = GateRecord::NoBehaviour;
    }
    Some(found)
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
    let [old, new] = [diff.old, diff.new].map(|files| files.text(path).unwrap_or_default());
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
    use super::*;
    use crate::ecosystem::fixture::tree;
    use crate::split::fixture::split_of;

    #[test]
    fn settings_types_and_bare_bumps_need_no_proof() {
        let base = [
            ("calc.py", "def add(a, b):\n    return a - b\n"),
            ("package.json", r#"{"main": "a.js", "dependencies": {"ms": "2.1.2"}}"#),
            ("go.mod", "module m\n\nrequire (\n\ta.example/b v1.0.0\n)\n"),
            (".eslintrc.json", "{}"),
            ("tsconfig.json", "{}"),
            ("tool.py", "'''Sumz.'''\nprint(__doc__)\n"),
            ("config.json", "{}"),
            ("src/.settings.json", "{}"),
            ("docs/conf.py", "a = 1"),
            ("examples/sums.py", "a = 1"),
            ("Gemfile", "gem 'a'\n"),
            ("requirements/dev.txt", "mypy==1.0\n"),
        ];
        let bump = ("package.json", r#"{"main": "a.js", "dependencies": {"ms": "^2.1.3"}}"#);
        let more_modules =
            ("go.mod", "module m\n\nrequire (\n\ta.example/b v1.1.0\n\ta.example/c v0.1.0\n)\n");
        let (no_code, no_behaviour) = (Some(GateRecord::NoCode), Some(GateRecord::NoBehaviour));
        for (change, expected) in [
            (&[("docs/conf.py", "a = 2"), ("tests/test_a.py", "a")][..], &no_code),
            (&[("calc.py", "def add(a, b):\n    # Wrong.\n    return a - b\n")], &no_code),
            (&[("calc.py", "def add(a: int, b: int):\n    return a - b\n")], &no_behaviour),
            (&[(".eslintrc.json", "[]"), bump], &no_behaviour),
            (&[more_modules, ("vendor/a.example/c/c.go", "package c")], &no_behaviour),
            (&[("vendor/a.example/c/c.go", "package c")], &None),
            (&[bump, ("a.test.js", "test('a', () => {})")], &None),
            (&[("package.json", r#"{"main": "b.js", "dependencies": {"ms": "2.1.3"}}"#)], &None),
            (&[("tsconfig.json", "[]")], &no_behaviour),
            (&[("examples/sums.py", "a = 2")], &no_code),
            (&[("Gemfile", "# Pinned\ngem 'a'\n"), ("a.test.js", "test('a', () => {})")], &no_code),
            (&[("requirements/dev.txt", "mypy==1.1\n")], &no_behaviour),
            (&[("config.json", "[]")], &None),
            (&[("_codegen/main.go", "package main")], &no_code),
            (&[("go.mod", "module m\n\nrequire (\n\ta.example/b v1.0.0 // Pinned\n)\n")], &no_behaviour),
            (&[("tool.py", "'''Sums.'''\nprint(__doc__)\n")], &no_code),
            (&[("tool.py", "'''Sumz.'''\nprint('''Sums.''')\n")], &None),
            (&[("src/.settings.json", "[]")], &None),
            (&[(".eslintrc.json", "[]"), ("calc.py", "def add(a, b):\n    return a + b\n")], &None),
        ] {
            let (old, new) = (tree(&base), tree(&[&base[..], change].concat()));
            let (changes, split) = split_of(&old, &new);
            let diff = Diff { changes: &changes, old: &old, new: &new };
            let found = exemption(&split.fix_without_documentation(), &split, diff, &Globs::default());
            assert_eq!(&found, expected, "{change:?}");
        }
    }
}
