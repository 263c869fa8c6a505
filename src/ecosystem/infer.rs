//! Finds a change's own tests, and the commands that run them, from the narrowest to the widest.

use std::collections::HashSet;

use super::readers::{self, is_data};
use super::{ECOSYSTEMS, Project, Selection, Target, TestBlock, is_lockfile, owner_of_manifest, tasks};
use crate::model::content::{Change, Diff, Files};
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, CommandKind, Scope, Style, TestKind};
use crate::model::split::{Split, Why};
use crate::model::step::{Part, shown};
use crate::model::text::{has_word, regex};

/// With more tests than this, naming each would make the command unreadable.
const NARROW_LIMIT: usize = 40;
/// How many files are tried one by one, each at the cost of a whole proof.
const SEPARATE_LIMIT: usize = 6;

#[derive(Clone)]
pub struct TestFile {
    ecosystem: usize,
    pub path: RepoPath,
    pub tests: Vec<TestBlock>,
    /// Those that the change adds or edits, or whose table or data it edits.
    pub changed: Vec<TestBlock>,
    /// Those that read changed data among other data.
    pub readers: Vec<TestBlock>,
    /// What tests that are made from the changed data may be called.
    pub cases: Vec<String>,
    /// Whether something changed that any of its tests could depend on.
    pub is_affected_whole: bool,
}

pub struct Command {
    pub kind: CommandKind,
    pub parts: Vec<Part>,
}

impl TestFile {
    pub fn read(path: &RepoPath, files: &dyn Files) -> Option<Self> {
        let (ecosystem, tests) =
            ECOSYSTEMS.iter().enumerate().find_map(|(index, it)| Some((index, it.tests_in(path, files)?)))?;
        let (changed, readers, cases) = Default::default();
        Some(Self { ecosystem, path: path.clone(), tests, changed, readers, cases, is_affected_whole: false })
    }

    fn compare(&mut self, diff: Diff, holds_code_too: bool) {
        let old_tests = ECOSYSTEMS[self.ecosystem].tests_in(&self.path, diff.old).unwrap_or_default();
        let known: HashSet<_> =
            old_tests.iter().map(|test| (&test.name, &test.group, &test.source)).collect();
        let (old, new) =
            (diff.old.text(&self.path).unwrap_or_default(), diff.new.text(&self.path).unwrap_or_default());
        let (old_rest, new_rest) = (outside(&old, &old_tests), outside(&new, &self.tests));
        let mut owners = HashSet::new();
        for (lines, others) in
            [(&new_rest, &old_rest), (&old_rest, &new_rest)].into_iter().filter(|_| !holds_code_too)
        {
            let same: HashSet<_> = others.iter().map(|line| line.trim().trim_end_matches(',')).collect();
            let is_inert = regex!(
                r"^\s*(?:$|#[ !]|#$|//|/?\*|import\b|from \S+ import|use |using |#include|package |.*\brequire\b|[\])};,]+$|end$|class |mod |#\[|(?:RSpec\.)?(?:describe|context|suite)\b|\w+,?$)"
            );
            for at in (0..lines.len()).filter(|&at| {
                !same.contains(lines[at].trim().trim_end_matches(',')) && !is_inert.is_match(lines[at])
            }) {
                self.is_affected_whole = true;
                owners.extend(names_around(lines, at));
            }
        }
        let is_changed = |test: &&TestBlock| {
            !known.contains(&(&test.name, &test.group, &test.source))
                || owners.iter().any(|name| has_word(&test.source, name))
        };
        self.changed = self.tests.iter().filter(is_changed).cloned().collect();
    }

    fn target(&self, is_narrow: bool) -> (usize, Target) {
        let mut selectors: Vec<_> = self.changed.iter().map(|test| test.selector.clone()).collect();
        selectors.sort();
        selectors.dedup();
        let selection = match (selectors.len(), self.cases.len()) {
            _ if !is_narrow || self.is_affected_whole => Selection::All,
            (1..=NARROW_LIMIT, 0) if !selectors[0].is_empty() => Selection::Tests,
            (0, 1..=NARROW_LIMIT) => Selection::Cases(self.cases.clone()),
            _ => Selection::All,
        };
        // Selectors bring back tests that the project leaves out by default. That must not pull in all the slow ones.
        selectors.retain(|_| is_narrow || self.is_affected_whole);
        (self.ecosystem, Target { path: self.path.clone(), selectors, selection })
    }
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

/// The table, constant or helper that the line `at` is part of.
fn names_around(lines: &[&str], at: usize) -> Vec<String> {
    let defined = regex!(
        r"^\s*(?:(?:export|async|pub|const|let|var|def|function|func|fn|static|my|our) +)*[$@%]?([A-Za-z_]\w*)\s*(?::[^=]*)?(=[^=>]|=$|\()"
    );
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut depth, mut names) = (usize::MAX, Vec::new());
    for line in lines[at.saturating_sub(2000)..=at].iter().rev().filter(|line| !line.trim().is_empty()) {
        if indent(line) < depth {
            depth = indent(line);
            // A bare call defines nothing, and a variable inside a helper is not the test's.
            let is_a_definition =
                |found: &regex::Captures| &found[2] != "(" || !line.trim_start().starts_with(&found[1]);
            if let Some(found) = defined.captures(line).filter(is_a_definition) {
                names = vec![found[1].to_owned()];
            }
        }
    }
    names
}

/// The test side of a change.
pub struct ChangedTests {
    /// The changed test files, and those that read changed data.
    files: Vec<TestFile>,
    /// Tests that use a changed helper, or lie near a changed file that no test names.
    neighbours: Vec<TestFile>,
    /// The changed files that hold tests, their helpers or their data.
    pub paths: Vec<RepoPath>,
    /// Those of them that are named like tests, in a language whose runners are not known.
    pub passed_over: Vec<RepoPath>,
}

impl ChangedTests {
    /// Only files within `folder` are looked at. Neighbours serve only a command that is to be inferred.
    pub fn find(diff: Diff, split: &Split, folder: &RepoPath, is_inferred: bool) -> Self {
        let (mut files, mut support, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for (path, placement) in &split.0 {
            let is_a_setting =
                placement.why == Why::TestSettings || owner_of_manifest(path).is_some() || is_lockfile(path);
            let is_gone = diff.changes.get(path).is_none_or(Change::is_deleted);
            if placement.tests.is_none() || is_a_setting || is_gone || !path.is_within(folder) {
                continue;
            }
            paths.push(path.clone());
            match TestFile::read(path, diff.new) {
                Some(mut file) => {
                    file.compare(diff, matches!(placement.why, Why::TestsAndFix | Why::OnlyTestsChanged));
                    files.push(file);
                }
                None if ECOSYSTEMS.iter().any(|ecosystem| ecosystem.registers_tests(path)) => {}
                None => support.push(path),
            }
        }
        support.sort_by_key(|path| !is_data(path));
        let neighbours = if is_inferred { readers::add(&mut files, &support, diff) } else { Vec::new() };
        let is_named_as_one = regex!(r"(?:[._-](?:test|spec)|[a-z](?:Tests?|Spec))\.\w+$");
        let passed_over = support
            .into_iter()
            .filter(|it| is_inferred && !is_data(it) && is_named_as_one.is_match(it.name()));
        // Go names every helper of tests so.
        let passed_over = passed_over.filter(|it| it.extension() != "go").cloned().collect();
        Self { files, neighbours, paths, passed_over }
    }

    pub fn own(&self) -> Vec<ChangedTest> {
        let mut own = Vec::new();
        for file in &self.files {
            let test = |kind, name: &str, group: &str, lines| ChangedTest {
                kind,
                name: name.to_owned(),
                group: group.to_owned(),
                path: file.path.clone(),
                lines,
            };
            let kind =
                |block: &TestBlock| if block.checks_types { TestKind::Types } else { TestKind::Edited };
            own.extend(file.changed.iter().map(|it| test(kind(it), &it.name, &it.group, it.lines)));
            own.extend(file.cases.iter().map(|case| test(TestKind::Case, case, "", (1, usize::MAX >> 32))));
            own.extend(file.readers.iter().map(|it| test(TestKind::Reader, &it.name, &it.group, it.lines)));
            if file.is_affected_whole || file.changed.is_empty() && file.cases.is_empty() {
                own.push(test(TestKind::Reader, "", "", (1, usize::MAX >> 32)));
            }
        }
        own
    }

    /// The changed tests for which `wanted` holds, given their source.
    pub fn own_where(&self, wanted: impl Fn(&str) -> bool, files: &dyn Files) -> Vec<ChangedTest> {
        let source = |test: &ChangedTest| {
            let file = self.files.iter().find(|file| file.path == test.path)?;
            let block =
                file.changed.iter().find(|block| block.lines == test.lines).map(|block| block.source.clone());
            block.or_else(|| file.tests.is_empty().then(|| files.text(&file.path))?)
        };
        self.own().into_iter().take(1000).filter(|test| source(test).is_some_and(|it| wanted(&it))).collect()
    }

    /// `checks_types` says that a type checker may see what the runner cannot.
    pub fn commands(&self, project: Project, checks_types: bool) -> Vec<Command> {
        let has_news =
            |file: &&TestFile| !file.changed.is_empty() || !file.cases.is_empty() || file.is_affected_whole;
        let narrow: Vec<_> = self.files.iter().filter(has_news).map(|file| file.target(true)).collect();
        let whole = |files: &[TestFile]| files.iter().map(|file| file.target(false)).collect::<Vec<_>>();
        let separate = narrow
            .iter()
            .filter(|_| narrow.len() > 1)
            .take(SEPARATE_LIMIT)
            .map(|it| (Scope::OneFile, vec![it.clone()]));
        let nearby = if self.files.is_empty() { Scope::Files } else { Scope::Neighbours };
        let is_narrower =
            narrow.iter().any(|(_, it)| it.selection != Selection::All) || narrow.len() < self.files.len();
        let scopes = [
            (Scope::ChangedTests, if is_narrower { narrow.clone() } else { Vec::new() }),
            (Scope::Files, whole(&self.files)),
            (nearby, whole(&self.neighbours)),
        ];
        let mut commands: Vec<Command> = Vec::new();
        let line = |parts: &[Part]| shown(parts.iter().map(|part| &part.test));
        for (scope, targets) in scopes.into_iter().chain(separate) {
            let known = commands.len();
            for style in [Style::Project, Style::Plain, Style::Everything] {
                let parts = parts_for(&targets, Project { style, ..project });
                if !parts.is_empty()
                    && commands[known..].iter().all(|other| line(&other.parts) != line(&parts))
                {
                    commands.push(Command { kind: CommandKind { scope, style }, parts });
                }
            }
        }
        // Where a runner cannot pick tests, the first command is the second.
        let wider: Vec<_> =
            commands.iter().filter(|it| it.kind.scope == Scope::Files).map(|it| line(&it.parts)).collect();
        commands.retain(|it| it.kind.scope != Scope::ChangedTests || !wider.contains(&line(&it.parts)));
        if checks_types {
            let own = self.own();
            let parts: Vec<_> =
                ECOSYSTEMS.iter().filter_map(|ecosystem| ecosystem.type_check(&own, project)).collect();
            let at = commands.iter().position(|it| it.kind.scope == Scope::OneFile).unwrap_or(commands.len());
            let kind = CommandKind { scope: Scope::TypeCheck, style: Style::Project };
            commands.splice(at..at, (!parts.is_empty()).then_some(Command { kind, parts }));
        }
        commands
    }

    /// The files that `scope` runs, whole, as far as `project` has them.
    pub fn whole_files(&self, scope: Scope, project: Project) -> Vec<Part> {
        let files =
            if scope == Scope::Neighbours || self.files.is_empty() { &self.neighbours } else { &self.files };
        let present = files.iter().filter(|file| project.files.has(&file.path));
        parts_for(&present.map(|file| file.target(false)).collect::<Vec<_>>(), project)
    }
}

/// A runner's filter holds for all its files, so files that are picked from in different ways run apart.
fn parts_for(targets: &[(usize, Target)], project: Project) -> Vec<Part> {
    let mut parts = Vec::new();
    for (index, ecosystem) in ECOSYSTEMS.iter().enumerate() {
        for way in [Selection::Tests, Selection::Cases(Vec::new()), Selection::All]
            .map(|it| std::mem::discriminant(&it))
        {
            let is_wanted = |(owner, target): &&(usize, Target)| {
                *owner == index && std::mem::discriminant(&target.selection) == way
            };
            let own: Vec<_> = targets.iter().filter(is_wanted).map(|(_, target)| target.clone()).collect();
            let made = (!own.is_empty()).then(|| ecosystem.commands(&own, project)).into_iter().flatten();
            parts.extend(made.map(|part| Part {
                test: tasks::with_variables(part.test, ecosystem.test_calls(), project),
                ..part
            }));
        }
    }
    parts
}

/// The targets' paths as typed in `cwd`, or their common folder if they are many.
pub(super) fn typed_paths(targets: &[&Target], cwd: &RepoPath) -> Vec<String> {
    let common = |first: &Target| {
        first.path.ancestors().find(|folder| targets.iter().all(|it| it.path.is_within(folder)))
    };
    match targets.first().filter(|_| targets.len() > 5 * NARROW_LIMIT).and_then(|first| common(first)) {
        Some(folder) => vec![folder.seen_from(cwd)],
        None => targets.iter().map(|target| target.path.seen_from(cwd)).collect(),
    }
}

/// `targets` by the key that decides which command runs each.
pub(super) fn grouped<K: Ord>(
    targets: &[Target],
    key: impl Fn(&Target) -> Option<K>,
) -> std::collections::BTreeMap<K, Vec<&Target>> {
    let mut groups = std::collections::BTreeMap::<K, Vec<_>>::new();
    for target in targets {
        if let Some(key) = key(target) {
            groups.entry(key).or_default().push(target);
        }
    }
    groups
}

/// The selectors of all `targets`, if each is narrowed to its changed tests.
pub(super) fn selectors<'t>(targets: &[&'t Target]) -> Option<Vec<&'t str>> {
    let all: std::collections::BTreeSet<_> =
        targets.iter().flat_map(|it| &it.selectors).map(String::as_str).collect();
    targets.iter().all(|it| it.selection == Selection::Tests).then(|| all.into_iter().collect())
}

/// The names of the changed cases, if each of `targets` is narrowed to those.
pub(super) fn cases<'t>(targets: &[&'t Target]) -> Option<Vec<&'t str>> {
    let of = |target: &&'t Target| {
        if let Selection::Cases(cases) = &target.selection { Some(cases) } else { None }
    };
    let all: std::collections::BTreeSet<_> =
        targets.iter().map(of).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    Some(all.into_iter().map(String::as_str).collect())
}
