//! One file of tests, and what the change does to it.

use std::collections::{HashMap, HashSet};

use super::{ECOSYSTEMS, Names, Selection, Target, TestBlock, start_of_inline_tests};
use crate::model::content::{Diff, Files};
use crate::model::path::RepoPath;
use crate::model::text::{has_word, regex, words};
use crate::runner::reach::name_around;

/// With more tests than this, naming each would make the command unreadable.
const NARROW_LIMIT: usize = 40;

/// The functions that a runner calls by their names, in lower case and without underscores.
const HOOKS: Names = Names(&[
    "setup*",
    "teardown*",
    "before*",
    "after*",
    "main*",
    "init*",
    "pytest*",
    "testmain",
    "benchmark*",
]);

/// Who knows how to run a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// By its place among the policy's commands.
    Policy(usize),
    /// By its place in [`ECOSYSTEMS`].
    Ecosystem(usize),
}

#[derive(Clone)]
pub struct TestFile {
    pub owner: Owner,
    pub path: RepoPath,
    pub tests: Vec<TestBlock>,
    /// The base's.
    pub old_tests: Vec<TestBlock>,
    /// Those that the change adds or edits.
    pub edited: Vec<TestBlock>,
    /// Those that name a table, helper or data file that it edits.
    pub fed: Vec<TestBlock>,
    /// Those that read changed data among other data.
    pub readers: Vec<TestBlock>,
    /// What tests that are made from the changed data may be called.
    pub cases: Vec<String>,
    /// Whether something changed that any of its tests could depend on.
    pub is_affected_whole: bool,
    /// Whether the change takes away or edits a line that is in no test.
    pub loses_lines: bool,
    /// New functions that are no tests and are never called.
    pub uncollected: Vec<String>,
}

impl TestFile {
    pub fn new(owner: Owner, path: &RepoPath, tests: Vec<TestBlock>) -> Self {
        let (old_tests, edited, fed, readers, cases, uncollected) = Default::default();
        let path = path.clone();
        Self {
            owner,
            path,
            tests,
            old_tests,
            edited,
            fed,
            readers,
            cases,
            uncollected,
            is_affected_whole: false,
            loses_lines: false,
        }
    }

    pub fn read(path: &RepoPath, files: &dyn Files) -> Option<Self> {
        let mut found =
            ECOSYSTEMS.iter().enumerate().filter_map(|(at, it)| Some((at, it.tests_in(path, files)?)));
        found.next().map(|(at, tests)| Self::new(Owner::Ecosystem(at), path, tests))
    }

    pub fn changed(&self) -> impl Iterator<Item = &TestBlock> {
        self.edited.iter().chain(&self.fed)
    }

    pub fn has_news(&self) -> bool {
        self.changed().next().is_some() || !self.cases.is_empty() || self.is_affected_whole
    }

    /// The base's tests that have no namesake now.
    pub fn lost(&self) -> impl Iterator<Item = &TestBlock> {
        // Tests may share a name, and then each of today's stands for one of the base's.
        let mut left = HashMap::<_, usize>::new();
        for test in &self.tests {
            *left.entry((&test.name, &test.group)).or_default() += 1;
        }
        self.old_tests.iter().filter(move |old| {
            let namesakes = left.entry((&old.name, &old.group)).or_default();
            std::mem::replace(namesakes, namesakes.saturating_sub(1)) == 0
        })
    }

    pub fn is_new(&self, test: &TestBlock) -> bool {
        self.old_tests.iter().all(|old| (&old.name, &old.group) != (&test.name, &test.group))
    }

    /// Finds what the change does to it. In a file that `holds_code_too`, only the tests themselves are looked at.
    pub fn compare(&mut self, diff: Diff, holds_code_too: bool) {
        let [old, new] = diff.texts(&self.path);
        let whole = || Vec::from_iter((!old.is_empty()).then(|| TestBlock::whole(&old)));
        self.old_tests = Self::read(&self.path, diff.old).map_or_else(whole, |it| it.tests);
        let known: HashSet<_> =
            self.old_tests.iter().map(|test| (&test.name, &test.group, &test.source)).collect();
        let is_edited = |test: &&TestBlock| !known.contains(&(&test.name, &test.group, &test.source));
        self.edited = self.tests.iter().filter(is_edited).cloned().collect();
        let inline_tests = start_of_inline_tests(&new);
        self.uncollected =
            self.uncalled(&old, &new, if holds_code_too { inline_tests.unwrap_or(new.len()) } else { 0 });
        if holds_code_too {
            return;
        }
        let (old_rest, new_rest) = (outside(&old, &self.old_tests), outside(&new, &self.tests));
        let (added, removed) =
            (definitions_that_differ(&new_rest, &old_rest), definitions_that_differ(&old_rest, &new_rest));
        // Its tests may be declared in a way that is not known here.
        self.is_affected_whole = self.tests.is_empty();
        let kept: HashSet<_> = new_rest.iter().map(|line| line.trim()).collect();
        self.loses_lines = !removed.is_empty()
            || old_rest.iter().any(|line| line.contains("import") && !kept.contains(line.trim()));
        for name in added.into_iter().chain(removed).collect::<HashSet<_>>() {
            let names_it = |test: &&TestBlock| name.as_ref().is_some_and(|name| has_word(&test.source, name));
            let is_new = name.as_ref().is_some_and(|name| !has_word(&old, name));
            let is_for_new_tests = self.edited.iter().any(|it| names_it(&it))
                || name.as_ref().is_some_and(|it| self.uncollected.contains(it));
            self.is_affected_whole |= !(is_new && is_for_new_tests);
            let fed: Vec<_> = self
                .tests
                .iter()
                .filter(names_it)
                .filter(|it| self.changed().all(|known| known != *it))
                .cloned()
                .collect();
            self.fed.extend(fed);
        }
    }

    /// A runner may call a function that has a decorator, or that has the name of a hook.
    fn uncalled(&self, old: &str, new: &str, from: usize) -> Vec<String> {
        let definition = regex!(r"(?m)^(.*)\n[ \t]*(?:\w+ +)*(?:def|fn|func|function|void) +(\w+)");
        let is_a_hook =
            |name: &str| name.starts_with('_') || HOOKS.has(&name.to_lowercase().replace('_', ""));
        let has_a_decorator =
            |above: &str| above.trim_start().starts_with('@') || above.trim_start().starts_with("#[");
        let defined = definition
            .captures_iter(&new[from..])
            .filter(|it| !has_a_decorator(&it[1]) && !is_a_hook(&it[2]));
        let is_unused = |name: &String| {
            let is_a_test =
                self.tests.iter().any(|test| has_word(&test.name, name) || has_word(&test.selector, name));
            !is_a_test && !has_word(old, name) && words(new).filter(|word| word == name).count() == 1
        };
        defined.map(|it| it[2].to_owned()).filter(is_unused).take(NARROW_LIMIT).collect()
    }

    /// Its changed tests, as far as a command can pick them.
    pub fn narrow_target(&self) -> Target {
        let mut selectors: Vec<_> = self.changed().map(|test| test.selector.clone()).collect();
        selectors.sort();
        selectors.dedup();
        let selection = match (selectors.len(), self.cases.len()) {
            _ if self.is_affected_whole => Selection::All,
            (1..=NARROW_LIMIT, 0) if !selectors[0].is_empty() => Selection::Tests,
            (0, 1..=NARROW_LIMIT) => Selection::Cases(self.cases.clone()),
            _ => Selection::All,
        };
        Target { path: self.path.clone(), selectors, selection }
    }

    pub fn whole_target(&self) -> Target {
        // Selectors bring back tests that the project leaves out by default. That must not pull in all the slow ones.
        let selectors = if self.is_affected_whole { self.narrow_target().selectors } else { Vec::new() };
        Target { path: self.path.clone(), selectors, selection: Selection::All }
    }
}

/// For each of `lines` that `others` lacks and that does something, the name that it is part of the definition of.
fn definitions_that_differ(lines: &[&str], others: &[&str]) -> Vec<Option<String>> {
    let same: HashSet<_> = others.iter().map(|line| line.trim().trim_end_matches(',')).collect();
    let is_inert = regex!(
        r"^\s*(?:$|#[ !]|#$|//|/?\*|import\b|from \S+ import|use |using |#include|package |.*\brequire\b|[\])};,]+$|end$|class |mod |#\[|(?:RSpec\.)?(?:describe|context|suite)\b|\w+,?$)"
    );
    let mut statement = "";
    let differs = |at: &usize| {
        let line = lines[*at];
        if line.starts_with(|first: char| !first.is_whitespace()) {
            statement = line;
        }
        let is_in_a_list_of_imports = statement.trim_end() == "import (";
        !same.contains(line.trim().trim_end_matches(','))
            && !is_inert.is_match(line)
            && !is_in_a_list_of_imports
    };
    (0..lines.len()).filter(differs).map(|at| name_around(lines, at).map(str::to_owned)).collect()
}

/// The lines of `source` that belong to none of its `tests`.
fn outside<'s>(source: &'s str, tests: &[TestBlock]) -> Vec<&'s str> {
    let mut lines: Vec<_> = source.lines().map(Some).collect();
    for test in tests {
        lines
            .iter_mut()
            .take(test.lines.1)
            .skip(test.lines.0.saturating_sub(1))
            .for_each(|line| *line = None);
    }
    lines.into_iter().flatten().collect()
}
