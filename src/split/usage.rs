//! Which side a changed file is on, going by who uses it. Where that is not plain, the file is uncertain and runs settle it.

use std::collections::HashMap;

use super::classify::{CommandWords, by_name};
use super::mentions::{self, Use, Uses};
use crate::ecosystem::test_file::TestFile;
use crate::ecosystem::{
    self, ECOSYSTEMS, Names, code, is_a_build_file, is_a_manifest, is_lockfile, start_of_inline_tests,
};
use crate::model::content::{Changes, Files};
use crate::model::path::RepoPath;
use crate::model::split::Why;
use crate::paths::{
    TOOL_FOLDERS, has_source_extension, is_about_the_project, is_documentation, is_plainly_among_tests,
    is_sample, is_source, lies_among_sources, may_be_product,
};

const MOCK_WORDS: &[&str] =
    &["mock", "mocks", "fake", "fakes", "stub", "stubs", "factories", "expectations", "expected", "golden"];
/// A product may have such files too, so these count only outside its folders.
const HELPER_WORDS: &[&str] =
    &["assertions", "builders", "factory", "cases", "fixture", "fixtures", "helper", "helpers", "support"];
/// Folders and files of helpers for tests, without their dashes and underscores.
const TEST_KITS: Names = Names(&[
    "testing",
    "testutil*",
    "testhelp*",
    "testsupport*",
    "testkit*",
    "testlib*",
    "testtool*",
    "testcommon*",
    "testdata*",
    "testfixture*",
]);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It lies in a test folder, or is named like a test.
    TestByName,
    /// The test runner is told to load it.
    SetUp,
    /// Source code that is named like a mock or a helper, or holds nothing but literals.
    Mock,
    Data,
    Document,
}

fn is_in_the_product(path: &RepoPath, files: &dyn Files) -> bool {
    !is_sample(path) && (lies_among_sources(path) || ecosystem::is_in_a_package(&path.parent(), files))
}

/// The words of `fakeClock.ts` or `fake_clock.py`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let spaced: String =
        name.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it])).collect();
    let is_all_capitals = !name.split('.').next().is_some_and(|stem| stem.contains(char::is_lowercase));
    (if is_all_capitals { name } else { &spaced }).split(['_', '-', '.']).map(str::to_lowercase).collect()
}

fn is_in_a_test_kit(path: &RepoPath) -> bool {
    let is_one = |name: &str| {
        let words = words_of(name);
        (0..words.len()).any(|at| TEST_KITS.has(&words[at]) || TEST_KITS.has(&words[at..].concat()))
    };
    path.as_str().split('/').any(is_one)
}

fn is_named_as_a_mock(path: &RepoPath, files: &dyn Files) -> bool {
    let words = words_of(path.name());
    let has_one_of = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    // Where a folder's files are one module, none of them serves only the tests.
    let shares_a_module = ecosystem::language_of(path).folder_modules.has(path.name());
    has_one_of(MOCK_WORDS)
        || path.folders().any(|folder| MOCK_WORDS.contains(&folder))
        || has_one_of(HELPER_WORDS) && !shares_a_module && !is_in_the_product(path, files)
}

/// `None` where no search could change the file's side.
fn kind_of(path: &RepoPath, files: &dyn Files) -> Option<Kind> {
    if let Some(why) = by_name(path) {
        let holds_tests =
            || why == Why::TestName || TestFile::read(path, files).is_some_and(|file| !file.tests.is_empty());
        let is_plainly_one = is_plainly_among_tests(path) && holds_tests() || why == Why::TestSettings;
        return (!is_plainly_one).then_some(Kind::TestByName);
    }
    if is_source(path, files) {
        let is_one = is_named_as_a_mock(path, files)
            || is_in_a_test_kit(path)
            || !ecosystem::is_an_entry_point(path) && code::holds_only_literals(path, files);
        return is_one.then_some(Kind::Mock);
    }
    if is_documentation(path) && !is_sample(path) {
        // No test reads a changelog, and most changes have one.
        let may_be_read = path.stem().eq_ignore_ascii_case("readme")
            || path.as_str().starts_with("doc") && !path.parent().is_top();
        return (may_be_read || !is_about_the_project(path)).then_some(Kind::Document);
    }
    let is_a_setting = path.name().starts_with('.')
        || path.as_str().starts_with('.')
        || path.extension().is_empty() && !is_sample(path);
    let is_for_the_build = is_a_manifest(path) || is_lockfile(path) || is_a_build_file(path);
    (!is_a_setting && !is_for_the_build).then_some(Kind::Data)
}

/// The part of a file that is the product's, and the part that is tests.
fn parts<'t>(user: &RepoPath, text: &'t str, files: &dyn Files) -> (&'t str, &'t str) {
    let is_among_tools =
        user.folders().any(|folder| TOOL_FOLDERS.contains(&folder)) && !is_in_the_product(user, files);
    let is_a_task_file = user.name().starts_with('.') || ecosystem::is_a_tool_script(user);
    if by_name(user).is_some() || is_named_as_a_mock(user, files) {
        ("", text)
    } else if is_among_tools || is_a_task_file || is_sample(user) {
        ("", "")
    } else {
        text.split_at(start_of_inline_tests(text).unwrap_or(text.len()))
    }
}

/// The folders whose name in some code may mean that it reads `path`.
fn folders_of<'p>(path: &'p RepoPath, kind: Kind, files: &dyn Files) -> Vec<&'p str> {
    let telling = path.folders().filter(|folder| !["src", "lib", "app"].contains(folder));
    match kind {
        Kind::TestByName if may_be_product(path) && !has_source_extension(path) => {
            telling.last().into_iter().collect()
        }
        Kind::Data | Kind::Document if is_in_the_product(path, files) => telling.last().into_iter().collect(),
        Kind::Data => telling.collect(),
        Kind::Document if !is_about_the_project(path) => telling.collect(),
        _ => Vec::new(),
    }
}

struct Candidate<'a> {
    path: &'a RepoPath,
    kind: Kind,
    is_added: bool,
    /// Whether the change also has a test file that is named after it.
    has_its_own_test: bool,
}

impl Candidate<'_> {
    /// `None` leaves it to the file's name and content.
    fn side(&self, uses: Uses, files: &dyn Files) -> Option<Why> {
        let (path, Uses { by_product, by_tests, is_used_by_an_old_test }) = (self.path, uses);
        let only_new_tests_name_it =
            self.is_added && by_tests > Use::Globs && !is_used_by_an_old_test && by_product <= Use::Globs;

        match self.kind {
            _ if by_product == Use::Imports => Some(Why::ReadByProduct),
            Kind::SetUp => Some(Why::TestSettings),
            Kind::TestByName if is_plainly_among_tests(path) || by_product == Use::None => None,
            // Scripts start tests by name.
            Kind::TestByName if has_source_extension(path) && !may_be_product(path) => None,
            Kind::TestByName if by_product == Use::Names && by_tests == Use::None => Some(Why::ReadByProduct),
            Kind::Mock
                if by_product > Use::None || by_tests == Use::None || is_the_only_source(path, files) =>
            {
                None
            }
            // A library's helpers for its users' tests are a part of it, and have tests of their own.
            // A new module of the product has no other users yet.
            Kind::Mock
                if (self.is_added || self.has_its_own_test)
                    && is_in_the_product(path, files)
                    && !is_named_as_a_mock(path, files) =>
            {
                None
            }
            Kind::Mock if only_new_tests_name_it => Some(Why::TestHelper),
            Kind::TestByName | Kind::Mock => Some(Why::Unclear),
            Kind::Document if by_product == Use::Names => Some(Why::ReadByProduct),
            Kind::Document if by_tests > Use::Globs && is_about_the_project(path) => {
                Some(if path.stem().eq_ignore_ascii_case("readme") {
                    Why::NewDocumentation
                } else {
                    Why::TestData
                })
            }
            Kind::Document if by_tests == Use::None => {
                (by_product == Use::Globs).then_some(Why::ReadByProduct)
            }
            Kind::Data | Kind::Document if only_new_tests_name_it && by_product == Use::None => {
                Some(Why::TestData)
            }
            // Tests have folders that are named after the product's.
            Kind::Data
                if (by_product, by_tests) == (Use::Names, Use::Globs) && is_in_the_product(path, files) =>
            {
                Some(Why::ReadByProduct)
            }
            Kind::Data | Kind::Document if by_tests > Use::None => Some(Why::Unclear),
            Kind::Data | Kind::Document => {
                (by_product > Use::None || is_in_the_product(path, files)).then_some(Why::ReadByProduct)
            }
        }
    }
}

/// Whether a changed test file is named after it, as `test_clock.py` or `ClockTest.java` is.
fn has_its_own_test(path: &RepoPath, changes: &Changes) -> bool {
    let own = words_of(path.name());
    let is_named_after_it = |test: &RepoPath| {
        let mut words = words_of(test.name());
        words.retain(|word| !["", "test", "tests", "spec"].contains(&word.as_str()));
        words.iter().eq(own.iter().filter(|word| !word.is_empty()))
    };
    let is_a_test = |other: &&RepoPath| other.extension() == path.extension() && other.name() != path.name();
    changes.keys().filter(is_a_test).any(is_named_after_it)
}

/// Only tests use a library's top module too. If there is nothing else, that is the product.
fn is_the_only_source(path: &RepoPath, files: &dyn Files) -> bool {
    let is_product = |other: &RepoPath| {
        has_source_extension(other) && by_name(other).is_none() && !is_named_as_a_mock(other, files)
    };
    !files.paths().iter().any(|other| other != path && is_product(other))
}

/// The side of each of `paths` for which use says something else than the name, or casts doubt on it.
pub fn sides<'p>(
    paths: &[&'p RepoPath],
    files: &dyn Files,
    changes: &Changes,
    command: &CommandWords,
) -> HashMap<RepoPath, Why> {
    let set_up: Vec<_> = ECOSYSTEMS.iter().flat_map(|it| it.set_up_files(paths, files)).collect();
    let candidate = |path: &&'p RepoPath| {
        let kind = if by_name(path).is_none() && set_up.contains(path) {
            Kind::SetUp
        } else {
            kind_of(path, files)?
        };
        let has_its_own_test = kind == Kind::Mock && has_its_own_test(path, changes);
        Some(Candidate { path, kind, is_added: changes[*path].is_added(), has_its_own_test })
    };
    let candidates: Vec<_> = paths.iter().filter_map(candidate).collect();
    let wanted: Vec<_> = candidates.iter().map(|it| (it.path, folders_of(it.path, it.kind, files))).collect();
    let found = mentions::find(&wanted, files, parts, |user| changes.contains_key(user));
    let side = |(candidate, mut uses): (&Candidate, Uses)| {
        if command.names(candidate.path) {
            uses.by_tests = uses.by_tests.max(Use::Names);
        }
        Some((candidate.path.clone(), candidate.side(uses, files)?))
    };
    candidates.iter().zip(found).filter_map(side).collect()
}
