//! Finds the commands that run a change's tests, from the narrowest to the widest.

use std::collections::HashSet;

use super::{ECOSYSTEMS, Project, Target, TestBlock, is_lockfile, owner_of_manifest};
use crate::model::content::{Change, Diff, Files};
use crate::model::path::RepoPath;
use crate::model::spec::Command;
use crate::model::split::{Split, Why};
use crate::model::text::quote;

/// With more tests than this, naming each would make the command unreadable.
const NARROW_LIMIT: usize = 40;
/// How many files are tried one by one, each at the cost of a whole proof.
const SEPARATE_LIMIT: usize = 6;
/// How many of a folder's files are opened to find the tests that use a helper.
const SEARCH_LIMIT: usize = 2000;

struct TestFile {
    ecosystem: usize,
    path: RepoPath,
    tests: Vec<TestBlock>,
    changed: Vec<TestBlock>,
}

impl TestFile {
    fn read(path: &RepoPath, files: &dyn Files) -> Option<Self> {
        let (ecosystem, tests) = ECOSYSTEMS
            .iter()
            .enumerate()
            .find_map(|(index, ecosystem)| Some((index, ecosystem.tests_in(path, files)?)))?;
        Some(Self { ecosystem, path: path.clone(), tests, changed: Vec::new() })
    }

    fn target<'a>(&self, tests: impl IntoIterator<Item = &'a TestBlock>, narrow: bool) -> (usize, Target) {
        let mut selectors: Vec<_> = tests.into_iter().map(|test| test.selector.clone()).collect();
        selectors.sort();
        selectors.dedup();
        let is_narrow = narrow && (1..=NARROW_LIMIT).contains(&selectors.len()) && !selectors[0].is_empty();
        (self.ecosystem, Target { path: self.path.clone(), selectors, is_narrow })
    }
}

/// The test side of a change.
pub struct ChangedTests {
    files: Vec<TestFile>,
    /// Helpers, fixtures, snapshots and data.
    support: Vec<RepoPath>,
}

impl ChangedTests {
    /// Only files within `folder` are looked at.
    pub fn find(diff: Diff, split: &Split, folder: &RepoPath) -> Self {
        let (mut files, mut support) = (Vec::new(), Vec::new());
        for (path, placement) in &split.0 {
            let is_setting =
                placement.why == Why::TestSettings || owner_of_manifest(path).is_some() || is_lockfile(path);
            let is_gone = diff.changes.get(path).is_none_or(Change::is_deleted);
            if placement.tests.is_none() || is_setting || is_gone || !path.is_within(folder) {
                continue;
            }
            match TestFile::read(path, diff.new) {
                Some(mut file) => {
                    let old: HashSet<_> =
                        ECOSYSTEMS[file.ecosystem].tests_in(path, diff.old).into_iter().flatten().collect();
                    file.changed = file.tests.iter().filter(|test| !old.contains(test)).cloned().collect();
                    files.push(file);
                }
                None => support.push(path.clone()),
            }
        }
        Self { files, support }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.support.is_empty()
    }

    /// The tests that the change adds or edits.
    pub fn blocks(&self) -> impl Iterator<Item = &TestBlock> {
        self.files.iter().flat_map(|file| &file.changed)
    }

    /// The changed tests; their files; the tests that name a changed helper; all tests near one.
    pub fn ladder(&self, project: Project) -> Vec<Command> {
        let with_changes = self.files.iter().filter(|file| !file.changed.is_empty());
        let narrow = with_changes.map(|file| file.target(&file.changed, true)).collect();
        let (users, neighbours) = self.around_support(project.files);
        let mut ladder = Vec::new();
        for targets in [narrow, whole(&self.files), whole(&users), whole(&neighbours)] {
            ladder.extend(command_for(targets, project).filter(|command| !ladder.contains(command)));
        }
        ladder
    }

    /// One command for each changed test file, where there are several.
    pub fn file_by_file(&self, project: Project) -> Vec<Command> {
        let files = self.files.iter().filter(|_| self.files.len() > 1).take(SEPARATE_LIMIT);
        files.filter_map(|file| command_for(vec![file.target(&file.changed, true)], project)).collect()
    }

    /// The changed test files, whole.
    pub fn whole_files(&self, project: Project) -> Option<Command> {
        command_for(whole(&self.files), project).or_else(|| self.ladder(project).into_iter().next())
    }

    /// A command for just the tests that a runner called `names`.
    pub fn only(&self, names: &[&str], project: Project) -> Option<Command> {
        let (_, neighbours) = self.around_support(project.files);
        let others = neighbours.iter().filter(|near| self.files.iter().all(|file| file.path != near.path));
        let targets = self.files.iter().chain(others).filter_map(|file| {
            let named = file.tests.iter().filter(|test| names.iter().any(|name| test.is_called(name)));
            Some(file.target(named, true)).filter(|(_, target)| target.is_narrow)
        });
        command_for(targets.collect(), project)
    }

    fn around_support(&self, files: &dyn Files) -> (Vec<TestFile>, Vec<TestFile>) {
        let mut neighbours: Vec<TestFile> = Vec::new();
        let mut searched = HashSet::new();
        for path in &self.support {
            for folder in path.parent().ancestors() {
                if searched.insert(folder.clone()) {
                    let known: HashSet<_> = neighbours.iter().map(|file| file.path.clone()).collect();
                    let within =
                        files.paths().iter().filter(|file| file.is_within(&folder) && !known.contains(file));
                    neighbours
                        .extend(within.filter_map(|file| TestFile::read(file, files)).take(SEARCH_LIMIT));
                }
                if neighbours.iter().any(|file| file.path.is_within(&folder)) {
                    break;
                }
            }
        }
        let texts: Vec<_> =
            neighbours.iter().map(|file| files.text(&file.path).unwrap_or_default()).collect();
        let mut users = std::collections::BTreeSet::new();
        for path in self.support.iter().take(NARROW_LIMIT) {
            let naming = |clue: &str| -> Vec<_> {
                let uses = |(file, text): &(&TestFile, &String)| {
                    text.contains(clue) || path.stem() == file.path.stem()
                };
                neighbours.iter().zip(&texts).filter(uses).map(|(file, _)| &file.path).collect()
            };
            let folders: Vec<_> = path.folders().collect();
            let clues = [
                path.name(),
                path.stem(),
                &folders[folders.len().saturating_sub(2)..].join("/"),
                folders.last().unwrap_or(&""),
            ]
            .map(str::to_owned);
            users.extend(
                clues
                    .iter()
                    .filter(|clue| clue.len() > 2)
                    .map(|clue| naming(clue))
                    .find(|found| !found.is_empty())
                    .into_iter()
                    .flatten(),
            );
        }
        (users.into_iter().filter_map(|path| TestFile::read(path, files)).collect(), neighbours)
    }
}

impl TestBlock {
    /// Whether a runner's `name` for a test could mean this one.
    pub fn is_called(&self, name: &str) -> bool {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        !self.name.is_empty()
            && name.match_indices(&self.name).any(|(at, found)| {
                let is_word = found.chars().all(in_word);
                !is_word || !name[..at].ends_with(in_word) && !name[at + found.len()..].starts_with(in_word)
            })
    }
}

fn whole(files: &[TestFile]) -> Vec<(usize, Target)> {
    files.iter().map(|file| file.target(&file.changed, false)).collect()
}

/// One command for all packages and languages.
fn command_for(targets: Vec<(usize, Target)>, project: Project) -> Option<Command> {
    let mut by_ecosystem = vec![Vec::new(); ECOSYSTEMS.len()];
    for (ecosystem, target) in targets {
        by_ecosystem[ecosystem].push(target);
    }
    let commands: Vec<_> = ECOSYSTEMS
        .iter()
        .zip(by_ecosystem)
        .flat_map(|(ecosystem, own)| ecosystem.commands(&own, project))
        .collect();
    let first = &commands.first()?.cwd;
    let cwd =
        first.ancestors().find(|folder| commands.iter().all(|command| command.cwd.is_within(folder)))?;
    let in_place = |command: &Command| {
        if command.cwd == cwd {
            command.line.clone()
        } else {
            format!("(cd {} && {})", quote(&command.cwd.seen_from(&cwd)), command.line)
        }
    };
    let line = commands.iter().map(in_place).collect::<Vec<_>>().join(" && ");
    Some(Command { line, cwd, calls_a_runner: commands.iter().all(|command| command.calls_a_runner) })
}

/// The targets' paths as typed in `cwd`, or their common folder if they are many.
pub(super) fn typed_paths(targets: &[&Target], cwd: &RepoPath) -> Vec<String> {
    let common = |first: &Target| {
        first.path.ancestors().find(|folder| targets.iter().all(|it| it.path.is_within(folder)))
    };
    match targets.first().filter(|_| targets.len() > NARROW_LIMIT).and_then(|first| common(first)) {
        Some(folder) => vec![folder.seen_from(cwd)],
        None => targets.iter().map(|target| target.path.seen_from(cwd)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystem::fixture::tree;
    use crate::split::fixture::split_of;

    /// The ladder for `change` on top of `base`, each rung as `cwd: line`.
    fn ladder(base: &[(&str, &str)], change: &[(&str, &str)]) -> Vec<String> {
        let (old, new) = (tree(base), tree(&[base, change].concat()));
        let (changes, split) = split_of(&old, &new);
        let tests = ChangedTests::find(
            Diff { changes: &changes, old: &old, new: &new },
            &split,
            &RepoPath::default(),
        );
        let project =
            Project { files: &new, is_installed: &|path| path.as_str().starts_with("node_modules") };
        tests.ladder(project).iter().map(|command| format!("{}: {}", command.cwd, command.line)).collect()
    }

    #[test]
    fn pytest_is_narrowed_then_widened() {
        let old = "def test_old():\n    pass\n";
        let new = format!("{old}class TestA:\n    @mark\n    def test_new(self):\n        pass\n");
        assert_eq!(
            ladder(
                &[("py/pyproject.toml", ""), ("py/tests/test_a.py", old)],
                &[("py/tests/test_a.py", &new)]
            ),
            [
                "py: python3 -m pytest tests/test_a.py::TestA::test_new",
                "py: python3 -m pytest tests/test_a.py"
            ]
        );
    }

    #[test]
    fn unittest_is_used_where_nothing_speaks_of_pytest() {
        let test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        pass\n";
        assert_eq!(
            ladder(&[], &[("tests/test_a.py", test)])[0],
            ".: python3 -m unittest -v tests.test_a.A.test_a"
        );
    }

    #[test]
    fn changed_data_runs_the_tests_that_name_it_then_its_neighbours() {
        let base = [
            ("tests/test_a.py", "def test_a():\n    load('cases.json')\n"),
            ("tests/test_b.py", "def test_b():\n    pass\n"),
        ];
        assert_eq!(
            ladder(&base, &[("tests/data/cases.json", "[]")]),
            [".: python3 -m pytest tests/test_a.py", ".: python3 -m pytest tests/test_a.py tests/test_b.py"]
        );
    }

    #[test]
    fn jest_keeps_the_environment_and_config_of_its_script() {
        let manifest = r#"{"scripts": {"test": "lint && cross-env TZ=UTC jest -c j.js --coverage"}}"#;
        assert_eq!(
            ladder(&[("web/package.json", manifest)], &[("web/a.test.js", "it('a (b)', () => {})")])[0],
            r"web: TZ=UTC ../node_modules/.bin/jest -c j.js --verbose --coverage=false --forceExit '--testNamePattern=a \(b\)$' a.test.js"
        );
    }

    #[test]
    fn cargo_gets_the_features_of_parent_modules() {
        let base = [
            ("c/Cargo.toml", "[package]\nname = 'c'\n"),
            ("c/src/lib.rs", "#[cfg(all(feature = \"x\", not(feature = \"y\")))]\nmod m;"),
        ];
        assert_eq!(
            ladder(&base, &[("c/src/m.rs", "fn f() {}\n#[cfg(test)]\nmod t { #[test] fn a() {} }")])[0],
            "c: cargo test --no-fail-fast --features x --lib -- --exact m::t::a"
        );
    }

    #[test]
    fn several_modules_become_one_command() {
        let test = "//go:build slow\npackage p\nfunc TestA(t *testing.T) {}\n";
        assert_eq!(
            ladder(&[("a/go.mod", ""), ("b/go.mod", "")], &[("a/p/x_test.go", test), ("b/x_test.go", test)])
                [0],
            ".: (cd a && go test -v -count=1 -tags slow -run '^(TestA)$' ./p) && (cd b && go test -v -count=1 -tags slow -run '^(TestA)$' .)"
        );
    }
}
