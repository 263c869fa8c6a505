//! The test side of a change: its own tests, and what it does to the base's.

use std::collections::{BTreeMap, HashSet};

use super::ladder::Declared;
use super::test_file::{Owner, TestFile};
use super::{Names, TestBlock, is_a_build_file, is_a_manifest, is_lockfile, readers, signs};
use crate::model::content::{Diff, Files};
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, TestKind};
use crate::model::split::{Split, Why};
use crate::paths::is_data;

/// With more data files than this, those of one folder are checked together.
const SEPARATE_DATA_FILES: usize = 6;
const WHOLE_FILE: (usize, usize) = (1, u32::MAX as usize);

#[derive(Default)]
pub struct ChangedTests {
    /// The changed test files, and those that name changed data or helpers.
    pub(super) files: Vec<TestFile>,
    pub(super) deleted: Vec<TestFile>,
    /// The changed data and helpers.
    pub(super) support: Vec<RepoPath>,
    /// Source files whose documentation has changed examples. Only the project's own way of testing runs those.
    documented: Vec<RepoPath>,
    /// The changed files that hold tests, their helpers or their data.
    pub paths: Vec<RepoPath>,
    /// Whether the change edits or deletes a helper, a data file or a setting that the base's tests had.
    edits_their_surroundings: bool,
}

/// What stays of a test that is only moved or renamed.
fn fingerprint(test: &TestBlock) -> String {
    test.source.replacen(test.name.trim_end(), "", 1).split_whitespace().collect()
}

fn own_test(file: &TestFile, block: &TestBlock, kind: TestKind) -> ChangedTest {
    let (name, group, path) = (block.name.clone(), block.group.clone(), file.path.clone());
    ChangedTest {
        kind,
        name,
        group,
        path,
        lines: block.lines,
        is_new: file.is_new(block) && kind != TestKind::Reader,
    }
}

impl ChangedTests {
    /// Only files within `folder` are looked at.
    pub fn find(diff: Diff, split: &Split, folder: &RepoPath, declared: &[Declared]) -> Self {
        let mut found = Self::default();
        let read = |path: &RepoPath, files: &dyn Files| {
            let Some(at) = declared.iter().position(|it| it.globs.matches(path)) else {
                return TestFile::read(path, files);
            };
            let whole = || Some(vec![TestBlock::whole(&files.text(path)?)]);
            Some(TestFile::new(
                Owner::Policy(at),
                path,
                TestFile::read(path, files).map(|it| it.tests).or_else(whole)?,
            ))
        };
        for (path, placement) in split.0.iter().filter(|(path, _)| path.is_within(folder)) {
            let Some(change) =
                diff.changes.get(path).filter(|_| placement.tests.is_some() || placement.why == Why::Unclear)
            else {
                continue;
            };
            let is_a_setting = placement.why == Why::TestSettings || is_a_manifest(path) || is_lockfile(path);
            let file =
                read(path, if change.is_deleted() { diff.old } else { diff.new }).filter(|_| !is_a_setting);
            found.edits_their_surroundings |= file.is_none() && (!change.is_added() || is_a_setting);
            let holds_code_too = matches!(placement.why, Why::TestsAndFix | Why::OnlyTestsChanged);
            let registers_tests = is_a_build_file(path);
            match file {
                Some(file) if change.is_deleted() => found.deleted.push(file),
                _ if change.is_deleted()
                    || is_a_setting
                    || registers_tests && placement.why == Why::Unclear => {}
                Some(mut file) => {
                    file.compare(diff, holds_code_too);
                    found.paths.push(path.clone());
                    found.files.push(file);
                }
                None => {
                    found.paths.push(path.clone());
                    if holds_code_too && !registers_tests {
                        found.documented.push(path.clone());
                    } else if !registers_tests {
                        found.support.push(path.clone());
                    }
                }
            }
        }
        found.forget_moved_tests();
        found
    }

    /// Adds the tests that name the changed data and helpers. This takes a search, and serves only an inferred command.
    #[must_use]
    pub fn with_readers(mut self, diff: Diff, declared: &[Declared]) -> Self {
        readers::add(&mut self.files, &self.support, diff);
        for file in &mut self.files {
            file.owner =
                declared.iter().position(|it| it.globs.matches(&file.path)).map_or(file.owner, Owner::Policy);
        }
        self
    }

    fn forget_moved_tests(&mut self) {
        let lost = self
            .files
            .iter()
            .flat_map(TestFile::lost)
            .chain(self.deleted.iter().flat_map(|file| &file.tests));
        let lost: HashSet<_> = lost.map(fingerprint).collect();
        for file in self.files.iter_mut().filter(|_| !lost.is_empty()) {
            let moved: Vec<_> = file
                .edited
                .iter()
                .filter(|it| file.is_new(it) && lost.contains(&fingerprint(it)))
                .cloned()
                .collect();
            file.edited.retain(|test| !moved.contains(test));
            // The rest of a file that moved as a whole is no news either.
            if !moved.is_empty() && file.old_tests.is_empty() {
                (file.is_affected_whole, file.fed) = (false, Vec::new());
            }
        }
    }

    pub fn own(&self) -> Vec<ChangedTest> {
        let unnamed = |kind, name: &str, path: &RepoPath| ChangedTest {
            kind,
            name: name.to_owned(),
            group: String::new(),
            path: path.clone(),
            lines: WHOLE_FILE,
            is_new: false,
        };
        let mut own = Vec::new();
        for file in &self.files {
            let kind = |block: &TestBlock, usual| if block.checks_types { TestKind::Types } else { usual };
            own.extend(file.edited.iter().map(|it| own_test(file, it, kind(it, TestKind::Edited))));
            own.extend(
                file.fed
                    .iter()
                    .map(|it| ChangedTest { is_new: false, ..own_test(file, it, kind(it, TestKind::Fed)) }),
            );
            own.extend(file.cases.iter().map(|case| unnamed(TestKind::Case, case, &file.path)));
            own.extend(file.readers.iter().map(|it| own_test(file, it, TestKind::Reader)));
            own.extend(
                (file.is_affected_whole || !file.has_news())
                    .then(|| unnamed(TestKind::Reader, "", &file.path)),
            );
        }
        let data = self.support.iter().filter(|path| self.files.is_empty() && is_data(path));
        own.extend(data.map(|path| unnamed(TestKind::Case, readers::case_name(path), path)));
        let examples = self.documented.iter().filter(|_| self.files.is_empty() && self.support.is_empty());
        own.extend(examples.map(|path| unnamed(TestKind::Fed, path.name(), path)));
        own
    }

    /// The changed tests for which `wanted` holds, given their source.
    pub fn own_where(&self, wanted: impl Fn(&str) -> bool, files: &dyn Files) -> Vec<ChangedTest> {
        let source = |test: &ChangedTest| {
            let file = self.files.iter().find(|file| file.path == test.path)?;
            let block =
                file.changed().find(|block| block.lines == test.lines).map(|block| block.source.clone());
            block.or_else(|| file.tests.is_empty().then(|| files.text(&file.path))?)
        };
        self.own().into_iter().take(1000).filter(|test| source(test).is_some_and(|it| wanted(&it))).collect()
    }

    /// The base's tests in the changed files that the change leaves as they are.
    pub fn kept(&self) -> Vec<ChangedTest> {
        let of = |file: &TestFile| {
            let old: HashSet<_> = file.old_tests.iter().map(|test| &test.source).collect();
            let kept = file.tests.iter().filter(|test| old.contains(&test.source) && !test.checks_types);
            kept.map(|test| own_test(file, test, TestKind::Reader)).collect::<Vec<_>>()
        };
        self.files.iter().flat_map(of).collect()
    }

    /// The edited tests that had a check which no changed file has now.
    pub fn altered(&self) -> Vec<ChangedTest> {
        let plain = |check: &str| {
            check.trim_end_matches([')', '}', ' ']).replace('\'', "\"").split_whitespace().collect::<String>()
        };
        let edited = || self.files.iter().flat_map(|file| file.edited.iter().map(move |test| (file, test)));
        let kept: HashSet<_> =
            edited().flat_map(|(_, test)| signs::checks(&test.source)).map(plain).collect();
        let has_lost_one = |(file, test): &(&TestFile, &TestBlock)| {
            let mut old =
                file.old_tests.iter().filter(|old| (&old.name, &old.group) == (&test.name, &test.group));
            old.any(|old| {
                !file.tests.iter().any(|it| it.source == old.source)
                    && signs::checks(&old.source).any(|it| !kept.contains(&plain(it)))
            })
        };
        edited().filter(has_lost_one).map(|(file, test)| own_test(file, test, TestKind::Edited)).collect()
    }

    pub fn edits_no_test(&self) -> bool {
        self.support.is_empty()
            && self.documented.is_empty()
            && !self.files.is_empty()
            && !self.files.iter().any(TestFile::has_news)
    }

    pub fn edits_old_tests(&self) -> bool {
        let edits_some = |file: &TestFile| {
            let is_old = |test: &TestBlock| !file.is_new(test);
            file.loses_lines
                || file.lost().next().is_some()
                || file.edited.iter().any(is_old)
                || file.is_affected_whole && !file.old_tests.is_empty()
        };
        self.edits_their_surroundings || !self.deleted.is_empty() || self.files.iter().any(edits_some)
    }

    pub fn uncollected(&self) -> Vec<String> {
        self.files.iter().flat_map(|file| file.uncollected.clone()).collect()
    }

    /// Without those that only moved.
    pub fn deleted_files(&self) -> Vec<RepoPath> {
        let kept: HashSet<_> = self
            .files
            .iter()
            .filter(|_| !self.deleted.is_empty())
            .flat_map(|file| &file.tests)
            .map(fingerprint)
            .collect();
        let has_moved = |file: &&TestFile| {
            !file.tests.is_empty() && file.tests.iter().all(|test| kept.contains(&fingerprint(test)))
        };
        self.deleted.iter().filter(|file| !has_moved(file)).map(|file| file.path.clone()).collect()
    }

    /// What tests that are made from the changed data may be called.
    pub fn data_names(&self) -> Vec<String> {
        let names =
            self.support.iter().filter(|path| is_data(path)).map(|path| readers::case_name(path).to_owned());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The files that are named like tests, in a language whose runners are not known.
    pub fn passed_over(&self) -> Vec<RepoPath> {
        let like_tests = Names(&[
            "*.test.*", "*_test.*", "*-test.*", "*.spec.*", "*_spec.*", "*-spec.*", "*Test.*", "*Tests.*",
            "*Spec.*",
        ]);
        // Go names every helper of tests so.
        self.support
            .iter()
            .filter(|it| !is_data(it) && like_tests.has(it.name()) && it.extension() != "go")
            .cloned()
            .collect()
    }

    /// The changed files, in groups of which each must be in use before a test is blamed. A case's files are one group.
    pub fn groups(&self, uncertain: &[RepoPath]) -> Vec<Vec<RepoPath>> {
        let with_news = self.files.iter().filter(|file| file.has_news() && self.paths.contains(&file.path));
        let mut groups: Vec<_> = with_news.map(|file| vec![file.path.clone()]).collect();
        let is_an_input = |path: &&RepoPath| groups.is_empty() || !uncertain.contains(path);
        let inputs: Vec<_> = self.support.iter().filter(is_an_input).collect();
        let mut by_case = BTreeMap::<_, Vec<_>>::new();
        for path in &inputs {
            let case = if inputs.len() > SEPARATE_DATA_FILES {
                path.parent().to_string()
            } else {
                readers::case_name(path).to_owned()
            };
            by_case.entry(case).or_default().push((*path).clone());
        }
        groups.extend(by_case.into_values());
        groups
    }
}
