//! Finds the tests that read a changed data file or use a changed helper. Such a file is never run itself.

use std::collections::HashMap;

use super::infer::TestFile;
use crate::model::content::{Change, Diff, Files};
use crate::model::path::RepoPath;
use crate::model::text::{has_word, regex};
use crate::split::classify::{by_name, has_source_extension, is_sample};
use crate::split::code::holds_only_literals;

/// How many changed files are followed, and how many of a folder's files are opened for each.
const FOLLOWED: usize = 200;
const OPENED: usize = 2000;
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

pub fn is_data(path: &RepoPath) -> bool {
    !has_source_extension(path) || is_sample(path)
}

fn case_name(path: &RepoPath) -> &str {
    let is_generic = |name: &&str| GENERIC_STEMS.contains(name);
    [path.stem()]
        .into_iter()
        .chain(path.as_str().rsplit('/').skip(1))
        .find(|name| !is_generic(name))
        .unwrap_or_default()
}

struct Search<'a> {
    files: &'a dyn Files,
    /// The test files below each folder that was looked at, with their text.
    folders: HashMap<RepoPath, Vec<(TestFile, String)>>,
}

impl Search<'_> {
    fn below(&mut self, folder: &RepoPath) -> &[(TestFile, String)] {
        let files = self.files;
        self.folders.entry(folder.clone()).or_insert_with(|| {
            let could_be_one = |path: &&RepoPath| {
                has_source_extension(path) && !is_sample(path) || by_name(path).is_some() && !is_sample(path)
            };
            let mut within: Vec<_> =
                files.paths().iter().filter(|path| path.is_within(folder)).filter(could_be_one).collect();
            within.sort_by_key(|path| (by_name(path).is_none(), path.folders().count()));
            within
                .into_iter()
                .take(OPENED)
                .filter_map(|path| Some((TestFile::read(path, files)?, files.text(path)?)))
                .collect()
        })
    }

    /// The tests nearest to `path` that name it, and by which words. If none does, all of the nearest, and no words.
    fn users(&mut self, path: &RepoPath) -> (Vec<TestFile>, Option<String>) {
        let Some(nearest) = path.parent().ancestors().find(|folder| !self.below(folder).is_empty()) else {
            return (Vec::new(), None);
        };
        let between = path.parent().ancestors().take_while(|folder| *folder != nearest);
        let quoted = |word: &str| ['"', '\'', '/'].map(|before| format!("{before}{word}"));
        let is_generic = GENERIC_STEMS.contains(&path.stem());
        // A stem alone is a weak clue, since it may be any word.
        let own = |name: &str| (!is_generic).then(|| name.to_owned());
        let folders: Vec<_> = between.map(|folder| folder.name().to_owned()).collect();
        // Drivers of other cases share the outer folders, so only the innermost that any test names tells.
        let names = |text: &str, folder: &str| quoted(folder).iter().any(|it| has_word(text, it));
        let telling =
            folders.iter().find(|folder| self.below(&nearest).iter().any(|(_, text)| names(text, folder)));
        let names_a_folder = |text: &str| telling.map_or(folders.is_empty(), |folder| names(text, folder));
        let clues = [own(path.name()), own(path.stem())]
            .into_iter()
            .flatten()
            .chain(folders.clone())
            .chain(own(path.stem()));
        for (rank, clue) in clues.enumerate().filter(|(_, clue)| clue.len() > 2) {
            let needs_its_folder = rank == 1 && !is_generic && is_data(path);
            let names_it = |(file, text): &&(TestFile, String)| {
                let is_its_snapshot = clue == path.name() && path.name().starts_with(file.path.name());
                let is_a_word = clue == path.name() || !is_data(path);
                is_its_snapshot
                    || if is_a_word {
                        has_word(text, &clue)
                    } else {
                        quoted(&clue).iter().any(|it| has_word(text, it))
                    }
            };
            let found: Vec<_> = self
                .below(&nearest)
                .iter()
                .filter(names_it)
                .filter(|(_, text)| !needs_its_folder || names_a_folder(text))
                .map(|(file, _)| file.clone())
                .collect();
            if !found.is_empty() {
                return (found, Some(clue));
            }
        }
        // Data may be shared by the packages of a repository.
        let far = self
            .files
            .holding(&[path.name()])
            .into_iter()
            .filter(|_| !is_generic && is_data(path))
            .take(OPENED);
        let far: Vec<_> = far.filter_map(|user| TestFile::read(&user, self.files)).collect();
        if far.is_empty() {
            (self.below(&nearest).iter().map(|(file, _)| file.clone()).collect(), None)
        } else {
            (far, Some(path.name().to_owned()))
        }
    }
}

fn entry(changed: &mut Vec<TestFile>, file: TestFile) -> &mut TestFile {
    let at = changed.iter().position(|known| known.path == file.path).unwrap_or_else(|| {
        changed.push(file);
        changed.len() - 1
    });
    &mut changed[at]
}

/// Adds the tests that read the changed data to `changed`, and returns those that may use the rest of `support`.
pub fn add(changed: &mut Vec<TestFile>, support: &[&RepoPath], diff: Diff) -> Vec<TestFile> {
    let mut search = Search { files: diff.new, folders: HashMap::new() };
    let edited: Vec<_> = changed
        .iter()
        .map(|file| (file.path.clone(), diff.new.text(&file.path).unwrap_or_default()))
        .collect();
    let mut neighbours: Vec<TestFile> = Vec::new();
    for path in support.iter().take(FOLLOWED) {
        let is_new = diff.changes.get(*path).is_some_and(Change::is_added);
        let belongs_to = |(file, text): &(RepoPath, String)| {
            is_new && has_word(text, case_name(path)) || path.name().starts_with(file.name())
        };
        if edited.iter().any(belongs_to) {
            continue;
        }
        let (users, clue) = search.users(path);
        // An edited table or mixin changes the tests that use it, as data does. So may a helper that few tests share.
        let holds_tests = || {
            regex!(r#"(?m)^\s*(?:(?:async )?def test|(?:it|test)[ (]+['"`])"#)
                .is_match(&diff.new.text(path).unwrap_or_default())
        };
        if !is_data(path)
            && (clue.is_some() && users.len() <= FEW_USERS
                || users.len() <= 4 * FEW_USERS && (holds_tests() || holds_only_literals(path, diff.new)))
        {
            for user in users {
                entry(changed, user).is_affected_whole = true;
            }
            continue;
        }
        let is_the_only_driver = users.len() <= 3 && edited.is_empty();
        // A folder such as `fixtures` is named by many tests that have nothing to do with this file.
        let is_shared = users.len() > 3
            && !edited.is_empty()
            && clue.as_ref().is_some_and(|clue| !clue.starts_with(path.stem()));
        if !is_data(path) || is_shared || clue.is_none() && !is_the_only_driver {
            neighbours.extend(users);
            continue;
        }
        for user in users {
            let file = entry(changed, user);
            let names_it =
                |test: &&super::TestBlock| clue.as_ref().is_some_and(|clue| has_word(&test.source, clue));
            let naming: Vec<_> = file
                .tests
                .iter()
                .filter(names_it)
                .filter(|test| !file.changed.contains(test))
                .cloned()
                .collect();
            let is_named_in_full = clue.as_ref().is_some_and(|clue| clue.starts_with(path.stem()));
            if is_named_in_full && !naming.is_empty() {
                file.changed.extend(naming);
            } else if is_named_in_full {
                file.is_affected_whole = true;
            } else {
                file.readers.extend(
                    naming.into_iter().filter(|test| !file.readers.contains(test)).collect::<Vec<_>>(),
                );
                file.cases.extend(Some(case_name(path).to_owned()).filter(|case| !file.cases.contains(case)));
            }
        }
    }
    neighbours.sort_by(|a, b| a.path.cmp(&b.path));
    neighbours.dedup_by(|a, b| a.path == b.path);
    neighbours
}
