//! Finds the tests that name a changed data file or helper. This only saves time: without them, the suite runs.

use super::test_file::TestFile;
use super::{ECOSYSTEMS, TestBlock};
use crate::model::content::{Change, Diff, Files};
use crate::model::path::RepoPath;
use crate::model::text::has_word;
use crate::paths::{has_source_extension, is_data, is_sample, test_by_name};

/// How many changed files are followed, and how many of the files that name one are opened.
const FOLLOWED: usize = 200;
const OPENED: usize = 300;
/// A word that more test files have tells nothing.
const FEW_USERS: usize = 5;
/// A file with such a name belongs to the case that its folder is named after.
const GENERIC_STEMS: &[&str] = &[
    "input",
    "output",
    "expected",
    "index",
    "main",
    "_config",
    "config",
    "options",
    "actual",
    "source",
    "in",
    "out",
    "_expected",
];

pub fn case_name(path: &RepoPath) -> &str {
    let mut names = [path.stem()].into_iter().chain(path.as_str().rsplit('/').skip(1));
    names.find(|name| !GENERIC_STEMS.contains(name)).unwrap_or_default()
}

/// The words by which a test could name `path`, the most telling first, each with whether it is the file's own.
fn clues(path: &RepoPath) -> Vec<(&str, bool)> {
    let own = [if is_data(path) { path.name() } else { path.stem() }]
        .into_iter()
        .filter(|_| !GENERIC_STEMS.contains(&path.stem()));
    let folders = path
        .as_str()
        .rsplit('/')
        .skip(1)
        .filter(|folder| is_data(path) && !["test", "tests", "src", "spec"].contains(folder));
    own.map(|name| (name, true))
        .chain(folders.map(|name| (name, false)))
        .filter(|(name, _)| name.len() > 2)
        .collect()
}

/// The nearest folder with a manifest. One among the tests is only their data.
fn package_of(path: &RepoPath, files: &dyn Files) -> RepoPath {
    let manifests = || ECOSYSTEMS.iter().flat_map(|it| it.language().manifests.0);
    let is_a_package = |folder: &RepoPath| {
        manifests().map(|name| folder.join(name)).any(|it| test_by_name(&it).is_none() && files.has(&it))
    };
    path.parent().ancestors().find(is_a_package).unwrap_or_default()
}

/// The test files that have `word` and are the nearest to `path`.
fn nearest_users<'u>(
    path: &RepoPath,
    (word, is_own): (&str, bool),
    all: &[&'u (TestFile, String)],
) -> Vec<&'u TestFile> {
    let is_quoted =
        |text: &str| ['"', '\'', '/'].iter().any(|before| has_word(text, &format!("{before}{word}")));
    let is_its_snapshot = |file: &TestFile| is_own && path.name().starts_with(file.path.name());
    let names_it = |(file, text): &&(TestFile, String)| {
        is_its_snapshot(file) || if is_own { has_word(text, word) } else { is_quoted(text) }
    };
    let mut users: Vec<_> = all.iter().copied().filter(names_it).map(|(file, _)| file).collect();
    let nearest = path
        .ancestors()
        .find(|folder| users.iter().any(|file| file.path.is_within(folder)))
        .unwrap_or_default();
    users.retain(|file| file.path.is_within(&nearest));
    users
}

/// Adds the tests that name any of `support` to `changed`.
pub fn add(changed: &mut Vec<TestFile>, support: &[RepoPath], diff: Diff) {
    let edited: Vec<_> = changed
        .iter()
        .map(|file| (file.path.clone(), diff.new.text(&file.path).unwrap_or_default()))
        .collect();
    let belongs_to_an_edited_test = |path: &RepoPath| {
        let is_new = diff.changes.get(path).is_some_and(Change::is_added);
        edited.iter().any(|(file, text)| {
            is_new && has_word(text, case_name(path)) || path.name().starts_with(file.name())
        })
    };
    let followed: Vec<_> =
        support.iter().filter(|path| !belongs_to_an_edited_test(path)).take(FOLLOWED).collect();
    let words: std::collections::BTreeSet<_> =
        followed.iter().flat_map(|path| clues(path)).map(|(word, _)| word).collect();
    if words.is_empty() {
        return;
    }
    let snapshot_owners =
        followed.iter().filter_map(|path| Some(path.parent().parent().join(path.name().rsplit_once('.')?.0)));
    let mut holding: Vec<_> =
        diff.new.holding(&Vec::from_iter(words)).into_iter().chain(snapshot_owners).collect();
    holding.retain(|path| (has_source_extension(path) || test_by_name(path).is_some()) && !is_sample(path));
    holding.sort_by_key(|path| {
        (!followed.iter().any(|it| it.is_within(&path.parent())), test_by_name(path).is_none(), path.clone())
    });
    holding.dedup();
    let all: Vec<_> = holding
        .iter()
        .take(OPENED)
        .filter_map(|path| Some((TestFile::read(path, diff.new)?, diff.new.text(path)?)))
        .collect();

    for path in followed {
        let package = package_of(path, diff.new);
        let all: Vec<_> = all.iter().filter(|(file, _)| file.path.is_within(&package)).collect();
        let found = clues(path)
            .into_iter()
            .map(|clue| (clue, nearest_users(path, clue, &all)))
            .find(|(_, users)| !users.is_empty());
        let Some(((word, is_own), users)) = found.filter(|(_, users)| users.len() <= FEW_USERS) else {
            continue;
        };
        for user in users {
            let at = changed.iter().position(|known| known.path == user.path).unwrap_or_else(|| {
                changed.push(TestFile { old_tests: user.tests.clone(), ..user.clone() });
                changed.len() - 1
            });
            note_use(&mut changed[at], path, word, is_own);
        }
    }
}

fn note_use(file: &mut TestFile, path: &RepoPath, word: &str, is_own: bool) {
    let naming: Vec<TestBlock> =
        file.tests.iter().filter(|test| is_data(path) && has_word(&test.source, word)).cloned().collect();
    if is_own {
        file.is_affected_whole |= naming.is_empty();
        let new: Vec<_> =
            naming.into_iter().filter(|test| file.changed().all(|known| known != test)).collect();
        file.fed.extend(new);
    } else {
        let new: Vec<_> = naming.into_iter().filter(|test| !file.readers.contains(test)).collect();
        file.readers.extend(new);
        file.cases.extend(Some(case_name(path).to_owned()).filter(|case| !file.cases.contains(case)));
    }
}
