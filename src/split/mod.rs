//! Divides a change into tests and fix, and says how to build red from it.

pub mod classify;
pub mod hunks;
mod mentions;
pub mod transplant;
mod usage;

use std::collections::{BTreeMap, HashMap};

use self::classify::{CommandWords, by_name};
use crate::ecosystem::{ECOSYSTEMS, Ecosystem, code, is_a_manifest};
use crate::model::content::{Change, Changes, Diff, Entry, Files, Mode};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::split::{Placement, Split, Why};
use crate::model::text::{decode, digest, exact_bytes, exact_text};
use crate::paths::{has_source_extension, is_documentation, is_source};

/// Once this many files are known to be the fix, the others are not parsed to see whether only their comments changed.
const COMMENT_CHECK_LIMIT: usize = 200;

/// One step from a commit to the tree that is wanted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    Set(Entry),
    Write(Mode, Vec<u8>),
    Remove,
}

impl Edit {
    pub fn to(entry: Option<&Entry>) -> Self {
        entry.map_or(Self::Remove, |entry| Self::Set(entry.clone()))
    }
}

pub type Edits = BTreeMap<RepoPath, Edit>;

/// The edits that make the whole change.
pub fn all_of(changes: &Changes) -> Edits {
    changes.iter().map(|(path, change)| (path.clone(), Edit::to(change.new.as_ref()))).collect()
}

/// What the user said about the split, from the strongest word to the weakest.
#[derive(Debug, Default)]
pub struct Rules {
    /// Files whose side a wider view of the change, or the user's index, has decided.
    pub settled: BTreeMap<RepoPath, Why>,
    /// Each glob set with the side that it gives.
    pub overrides: Vec<(Globs, Why)>,
    pub mentions: CommandWords,
}

pub struct SplitChange {
    pub split: Split,
    /// From the old tree to red.
    pub red: Edits,
}

impl Rules {
    fn side_of(&self, path: &RepoPath, change: &Change) -> Option<Why> {
        let overridden = self.overrides.iter().find(|(globs, _)| globs.matches(path)).map(|(_, why)| *why);
        let is_named_by_the_command = self.mentions.makes_a_test(path, change) && by_name(path).is_none();
        overridden
            .or(self.settled.get(path).copied())
            .or(is_named_by_the_command.then_some(Why::NamedByCommand))
    }
}

/// The sides that the languages' own rules give, or else the files' users.
fn sides_by_use(diff: Diff, rules: &Rules) -> HashMap<RepoPath, Why> {
    let untold = diff
        .changes
        .iter()
        .filter(|(path, change)| rules.side_of(path, change).is_none())
        .map(|(path, _)| path);
    let (deleted, present): (Vec<_>, Vec<_>) = untold.partition(|path| diff.changes[path].is_deleted());
    let mut sides = HashMap::new();
    for (mut paths, files) in [(present, diff.new), (deleted, diff.old)] {
        for (path, is_a_test) in ECOSYSTEMS.iter().flat_map(|it| it.own_rule(&paths, files)) {
            let why = if is_a_test { by_name(&path).unwrap_or(Why::TestModule) } else { Why::ReadByProduct };
            sides.insert(path, why);
        }
        paths.retain(|path| !sides.contains_key(*path));
        sides.extend(usage::sides(&paths, files, diff.changes, &rules.mentions));
    }
    sides
}

pub fn divide(diff: Diff, rules: &Rules) -> SplitChange {
    let by_use = sides_by_use(diff, rules);
    let (mut divided, mut fixed_files) = (SplitChange { split: Split::default(), red: Edits::new() }, 0);
    for (path, change) in diff.changes {
        let why = rules.side_of(path, change).or(by_use.get(path).copied()).or_else(|| by_name(path));
        // The product's source may still hold tests, or change only in its comments.
        match why.filter(|why| *why != Why::ReadByProduct || !has_source_extension(path)) {
            Some(why) => divided.place_whole(path, change, why),
            None => divided.place_by_content(path, diff, fixed_files < COMMENT_CHECK_LIMIT),
        }
        fixed_files += usize::from(divided.split.0[path].why == Why::NotATest);
    }
    divided.let_lockfiles_follow_their_manifests(diff);
    divided
}

/// Both versions of a changed file. Red must have the base's bytes outside the tests, whatever their encoding.
struct Versions {
    /// The base's byte order mark, or nothing.
    mark: &'static str,
    old: String,
    new: String,
}

impl Versions {
    /// `None` if one is no ordinary file, or is too large.
    fn read(path: &RepoPath, diff: Diff) -> Option<Self> {
        const MARK: &str = "\u{feff}";
        let text = |entry: Option<&Entry>, files: &dyn Files| match entry {
            Some(entry) => files.read(path).filter(|_| entry.mode.is_file()).map(|bytes| exact_text(&bytes)),
            None => Some(String::new()),
        };
        let change = &diff.changes[path];
        let (old, new) = (text(change.old.as_ref(), diff.old)?, text(change.new.as_ref(), diff.new)?);
        let mark = if old.starts_with(MARK) { MARK } else { "" };
        Some(Self { mark, old: old[mark.len()..].to_owned(), new: new.trim_start_matches(MARK).to_owned() })
    }
}

fn identity(change: &Change) -> String {
    change.new.as_ref().map_or("deleted".to_owned(), |entry| format!("{} {}", entry.mode.octal(), entry.id))
}

/// Whether a lockfile changes the version of a package that the product depends on directly.
fn bumps_the_product(ecosystem: &dyn Ecosystem, lockfile: &RepoPath, diff: Diff) -> bool {
    let pins = |files: &dyn Files| {
        files
            .text(lockfile)
            .filter(|_| ecosystem.is_pinning(lockfile))
            .and_then(|it| ecosystem.pins(lockfile, &it))
    };
    let (old, new) = (pins(diff.old).unwrap_or_default(), pins(diff.new).unwrap_or_default());
    let manifests = diff
        .new
        .paths()
        .iter()
        .filter(|path| ecosystem.language().is_a_manifest(path) && path.is_within(&lockfile.parent()));
    let declared: Vec<_> =
        manifests.filter_map(|path| ecosystem.dependencies(path.name(), &diff.new.text(path)?)).collect();
    old.difference(&new).any(|(name, _)| declared.iter().any(|it| it.contains_key(name)))
}

impl SplitChange {
    fn place_whole(&mut self, path: &RepoPath, change: &Change, why: Why) {
        let is_fix = matches!(
            why,
            Why::FixOption | Why::Documentation | Why::OnlyComments | Why::NotATest | Why::ReadByProduct
        );
        let is_test = !is_fix && !why.is_on_both_sides();
        let placement = Placement {
            why,
            tests: is_test.then(|| identity(change)),
            fix: is_fix.then(|| identity(change)),
        };
        self.split.0.insert(path.clone(), placement);
        if !is_fix {
            self.red.insert(path.clone(), Edit::to(change.new.as_ref()));
        }
    }

    fn place_by_content(&mut self, path: &RepoPath, diff: Diff, checks_comments: bool) {
        let change = &diff.changes[path];
        if change.is_added() && !is_source(path, diff.new) {
            return self.place_whole(
                path,
                change,
                if is_documentation(path) { Why::NewDocumentation } else { Why::NewData },
            );
        }
        let usual = if is_documentation(path) { Why::Documentation } else { Why::NotATest };
        let Some(Versions { mark, old, new }) = Versions::read(path, diff) else {
            return self.place_whole(path, change, usual);
        };
        let keeps_its_mode = change.old.as_ref().map(|it| it.mode) == change.new.as_ref().map(|it| it.mode);
        let new_code = (checks_comments && keeps_its_mode).then(|| code::of(path, &new)).flatten();
        let is_the_same_code = |on_red: &str| new_code.is_some() && code::of(path, on_red) == new_code;

        let divider = ECOSYSTEMS.iter().find(|ecosystem| ecosystem.language().mixed_files.has(path.name()));
        let Some(mut parts) = divider.and_then(|ecosystem| ecosystem.divide(path, &old, &new)) else {
            let why =
                if usual == Why::NotATest && is_the_same_code(&old) { Why::OnlyComments } else { usual };
            // Going by the code, a comment between a recorded red and green is no fix either.
            let fix = new_code.as_ref().map_or_else(|| identity(change), digest);
            self.split.0.insert(path.clone(), Placement { why, tests: None, fix: Some(fix) });
            return;
        };
        parts.fix.take_if(|_| is_the_same_code(&parts.red));
        let why = match (&parts.tests, &parts.fix) {
            _ if divider.is_some_and(|it| it.sets_other_variables(path, &old, &new)) => Why::Unclear,
            (_, None) => Why::OnlyTestsChanged,
            (Some(_), Some(_)) => Why::TestsAndFix,
            (None, Some(_)) => Why::NotATest,
        };
        if let Some(old) = change.old.as_ref().filter(|_| change.is_edit()) {
            self.red
                .insert(path.clone(), Edit::Write(old.mode, exact_bytes(&format!("{mark}{}", parts.red))));
        } else if why == Why::OnlyTestsChanged {
            self.red.insert(path.clone(), Edit::to(change.new.as_ref()));
        }
        self.split.0.insert(path.clone(), Placement { why, tests: parts.tests, fix: parts.fix });
    }

    /// If red has all the dependencies that green has, and they are new, it needs green's lockfile.
    fn let_lockfiles_follow_their_manifests(&mut self, diff: Diff) {
        for ecosystem in ECOSYSTEMS {
            let (mut gained, mut lacks) = (false, false);
            for path in diff.changes.keys().filter(|path| ecosystem.language().is_a_manifest(path)) {
                let declared = |text: Option<String>| ecosystem.dependencies(path.name(), &text?);
                let (old, new) = (declared(diff.old.text(path)), declared(diff.new.text(path)));
                let on_red = match self.red.get(path) {
                    Some(Edit::Write(_, text)) => declared(Some(decode(text))),
                    Some(Edit::Set(_) | Edit::Remove) => new.clone(),
                    None => old.clone(),
                };
                gained |= on_red != old && self.split.0[path].tests.is_some();
                lacks |= on_red != new;
            }
            for (path, change) in
                diff.changes.iter().filter(|(path, _)| ecosystem.language().lockfiles.contains(&path.name()))
            {
                if gained
                    && !lacks
                    && self.split.0[path].why == Why::NotATest
                    && !bumps_the_product(*ecosystem, path, diff)
                {
                    self.place_whole(path, change, Why::TestSettings);
                }
            }
        }
    }

    /// Whether red has a manifest that no lockfile was made for, so that tools will rewrite the lockfile.
    pub fn has_grafted_manifest(&self) -> bool {
        self.red.iter().any(|(path, edit)| matches!(edit, Edit::Write(..)) && is_a_manifest(path))
    }
}

#[cfg(test)]
pub mod fixture {
    use super::{Change, Changes, Diff, Entry, Mode, Rules, Split, divide};
    use crate::model::content::{Files, Id};
    use crate::model::text::digest;

    pub fn split_of(old: &dyn Files, new: &dyn Files) -> (Changes, Split) {
        let entry =
            |bytes: Vec<u8>| Entry { mode: Mode::File, id: Id::parse(&digest(bytes).repeat(2)).unwrap() };
        let all = old.paths().iter().chain(new.paths());
        let changes = all.map(|path| {
            (path.clone(), Change { old: old.read(path).map(entry), new: new.read(path).map(entry) })
        });
        let changes: Changes = changes.filter(|(_, change)| change.old != change.new).collect();
        let split = divide(Diff { changes: &changes, old, new }, &Rules::default()).split;
        (changes, split)
    }
}

#[cfg(test)]
mod tests {
    use super::fixture::split_of;
    use super::*;
    use crate::ecosystem::fixture::tree;

    fn whys(base: &[(&str, &str)], change: &[(&str, &str)]) -> Vec<Why> {
        let (_, split) = split_of(&tree(base), &tree(&[base, change].concat()));
        change.iter().map(|(path, _)| split.0[&RepoPath::from(*path)].why).collect()
    }

    #[test]
    fn new_files_are_placed_by_what_they_are() {
        for (path, why) in [
            ("src/latest.py", Why::NotATest),
            ("src/pkg/testing.py", Why::NotATest),
            ("typings/index.d.ts", Why::NotATest),
            ("typings/index.test-d.ts", Why::TestName),
            ("conftest.py", Why::TestName),
            ("src/FooTest.java", Why::TestName),
            ("src/Contest.java", Why::NotATest),
            ("test/specs/a.md", Why::TestFolder),
            ("src/__snapshots__/a.txt", Why::TestFolder),
            ("expected.txt", Why::TestName),
            ("src/expected.py", Why::NotATest),
            ("pkg/spec/calc.py", Why::NotATest),
            ("gem/spec/helper.rb", Why::TestFolder),
            ("jest.config.js", Why::TestSettings),
            ("examples/case.txt", Why::NewData),
            ("examples/case.rs", Why::NewData),
            ("features/cart.js", Why::NotATest),
            ("scripts/check.sh", Why::TestName),
            (".env", Why::NewData),
            (".changeset/fix.md", Why::NewDocumentation),
        ] {
            assert_eq!(whys(&[], &[(path, "x")]), [why], "{path}");
        }
    }

    #[test]
    fn a_test_module_may_have_any_name() {
        let root =
            ("src/lib.rs", "#[cfg(test)] mod checks; #[cfg(test)] #[path = \"odd.rs\"] mod x; mod real;");
        let change = [
            ("src/checks.rs", "mod deep;"),
            ("src/checks/deep.rs", ""),
            ("src/odd.rs", ""),
            ("src/real.rs", ""),
        ];
        assert_eq!(
            whys(&[root], &change),
            [Why::TestModule, Why::TestModule, Why::TestModule, Why::NotATest]
        );
    }

    #[test]
    fn what_the_product_imports_is_fix_and_what_only_tests_use_is_uncertain() {
        let test = ("tests/test_a.py", "import calc, helpers, expected_sums\nrequire('../mocks/api-stubs')");
        let product = ("calc.py", "");
        for (others, path, why) in [
            (&[test, product][..], "helpers.py", Why::Unclear),
            (&[test, product], "qa/expected_sums.py", Why::Unclear),
            (&[test, product], "mocks/api-stubs.js", Why::Unclear),
            (&[test, ("calc.py", "import ab_test")], "ab_test.py", Why::NotATest),
            (
                &[test, ("src/api.js", "const spec = require('./api.spec.json')")],
                "src/api.spec.json",
                Why::ReadByProduct,
            ),
            (&[test, ("pom.xml", "")], "src/main/java/AbTest.java", Why::NotATest),
            (
                &[("tests/test_a.py", "glob('data/*.csv')"), ("calc.py", "open('data/out.log')")],
                "data/one.csv",
                Why::Unclear,
            ),
            (&[test, product], "calc.py", Why::NotATest),
            (&[test, product], "fixtures.py", Why::NotATest),
            (&[test, product], "src/helpers.py", Why::Unclear),
            (&[test, ("site/a.js", "require('../fixtures/rate')")], "fixtures/rate.js", Why::NotATest),
            (&[test, product], "helpers.go", Why::NotATest),
            (&[test], "helpers.py", Why::NotATest),
            (&[test, ("calc.py", "from helpers import a")], "helpers.py", Why::NotATest),
            (&[test, ("calc/__init__.py", "")], "calc/helpers.py", Why::Unclear),
            (&[test, product, ("package.json", r#"{"main": "helpers.js"}"#)], "helpers.js", Why::NotATest),
        ] {
            assert_eq!(whys(&[others, &[(path, "a = 1")]].concat(), &[(path, "a = 2")]), [why], "{path}");
        }
    }

    #[test]
    fn a_test_kit_in_the_product_is_fix_where_its_own_test_changes_and_a_fake_is_not() {
        for (name, test, why) in [
            ("testing", "tests/test_testing.py", Why::NotATest),
            ("testing", "tests/test_calc.py", Why::Unclear),
            ("fake_db", "tests/test_fake_db.py", Why::Unclear),
        ] {
            let (path, import) = (format!("src/{name}.py"), format!("import {name}"));
            let base = [(&*path, "f(1)"), ("src/calc.py", ""), (test, "")];
            assert_eq!(whys(&base, &[(&path, "f(2)"), (test, &import)])[0], why, "{test}");
        }
    }

    #[test]
    fn a_file_that_the_runner_loads_first_is_no_fix_unless_the_product_uses_it() {
        let by_a_script = ("package.json", r#"{"scripts": {"test": "mocha -r ./src/env.js src/calc.js"}}"#);
        let by_settings = ("jest.config.js", "module.exports = { setupFiles: ['<rootDir>/src/env.js'] }");
        let shipped = ("package.json", r#"{"exports": {"require": "./src/env.js"}}"#);
        for (others, path, why) in [
            (&[by_a_script][..], "src/env.js", Why::TestSettings),
            (&[by_settings], "src/env.js", Why::TestSettings),
            (&[by_a_script], "src/calc.js", Why::NotATest),
            (&[by_settings, ("src/a.js", "require('./env')")], "src/env.js", Why::NotATest),
            (&[shipped], "src/env.js", Why::NotATest),
        ] {
            assert_eq!(whys(&[others, &[(path, "f(1)")]].concat(), &[(path, "f(2)")]), [why], "{others:?}");
        }
    }

    #[test]
    fn a_document_is_on_the_side_of_whoever_reads_it() {
        for (user, path, why) in [
            (("tests/test_a.py", "open('docs/sum.md')"), "docs/sum.md", Why::TestData),
            (("tests/test_a.py", "render('sum.md')"), "docs/sum.md", Why::Documentation),
            (("calc.py", "open('docs/help.md')"), "docs/help.md", Why::ReadByProduct),
            (("calc.py", "print('See docs/help.md')"), "docs/help.md", Why::Documentation),
            (("calc.py", "open(f'prompts/{name}.md')"), "prompts/help.md", Why::ReadByProduct),
            (("calc.go", "//go:embed README.md"), "README.md", Why::ReadByProduct),
            (("src/lib.rs", "#![doc = include_str!(\"../README.md\")]"), "README.md", Why::Documentation),
        ] {
            assert_eq!(whys(&[user, (path, "a")], &[(path, "b")]), [why], "{user:?}");
        }
    }

    #[test]
    fn weakening_a_test_script_or_rule_is_no_fix() {
        let base = [
            ("package.json", r#"{"scripts": {"test": "node t.js"}}"#),
            ("Makefile", "all:\n\tcc\ncheck: all\n\t./t\n"),
        ];
        let change = [
            ("package.json", r#"{"scripts": {"test": "true"}}"#),
            ("Makefile", "all:\n\tcc\ncheck: all\n\ttrue\n"),
        ];
        assert_eq!(whys(&base, &change), [Why::OnlyTestsChanged; 2]);
    }

    #[test]
    fn test_settings_inside_other_files_are_no_fix() {
        for (path, text, why) in [
            ("setup.cfg", "[a]\nb = 1\n[tool:pytest]\n\nfilterwarnings = V\n[c]\n", Why::OnlyTestsChanged),
            ("setup.cfg", "[tool:pytest]\nb = 1\n[c]\nd = V\n", Why::NotATest),
            ("vite.config.ts", "export default { test: { setupFiles: ['V'] } }", Why::OnlyTestsChanged),
            ("vite.config.ts", "export default { test: {}, base: 'V' }", Why::NotATest),
            ("CMakeLists.txt", "project(a)\nadd_test(NAME V)\n", Why::OnlyTestsChanged),
            ("CMakeLists.txt", "set(LATEST V)\n", Why::NotATest),
            ("Makefile", "export ROUNDS=V\n", Why::Unclear),
            ("Makefile", "export CFLAGS=-OV\n", Why::NotATest),
            ("Rakefile", "Rake::TestTask.new { _1.warning = V }\ntask :build\n", Why::OnlyTestsChanged),
            ("pyproject.toml", "[tool.mypy]\ndisable_error_code = 'V'\n", Why::OnlyTestsChanged),
            (".env.test", "ROUNDS=V\n", Why::TestSettings),
            ("testcalc.py", "class T(TestCase):\n  def test_a(self): V", Why::TestModule),
        ] {
            assert_eq!(
                whys(&[(path, &text.replace('V', "1"))], &[(path, &text.replace('V', "2"))]),
                [why],
                "{text}"
            );
        }
    }

    #[test]
    fn a_lockfile_follows_a_new_development_dependency_but_not_a_bump() {
        let base = [("package.json", r#"{"dependencies": {"a": "1"}}"#), ("yarn.lock", "1")];
        let added = r#"{"dependencies": {"a": "1"}, "devDependencies": {"b": "1"}}"#;
        assert_eq!(
            whys(&base, &[("package.json", added), ("yarn.lock", "2")]),
            [Why::OnlyTestsChanged, Why::TestSettings]
        );
        assert_eq!(
            whys(&base, &[("package.json", &added.replacen('1', "2", 1)), ("yarn.lock", "2")]),
            [Why::NotATest; 2]
        );
    }
}
