//! The commands that could run a change's tests, from the narrowest to the project's own test task.
//!
//! A narrow command only saves time. The judge goes on to the next until it has seen the change's tests at work.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::changed_tests::ChangedTests;
use super::targets::NO_TEST;
use super::test_file::{Owner, TestFile};
use super::{ECOSYSTEMS, Ecosystem, Project, Selection, Target, TestBlock, tasks};
use crate::model::content::Files;
use crate::model::globs::Globs;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::{CommandKind, Scope, Style};
use crate::model::settings::FILES_MARK;
use crate::model::step::{Part, Step, shown};
use crate::model::text::shell_line;
use crate::paths::{is_data, is_sample, test_by_name};

/// How many tests are run one by one, to find which of them crashes.
const SEPARATE_TESTS: usize = 6;
const TASK_RUNNERS: &[&str] =
    &["make", "gmake", "just", "task", "npm", "pnpm", "yarn", "rake", "tox", "nox", "composer"];
/// How many files are opened to find one that shows how the project tests.
const OPENED: usize = 50;

/// A command of the policy, with the test files that it is for.
#[derive(Debug, Clone)]
pub struct Declared {
    pub id: String,
    pub globs: Globs,
    pub line: String,
    pub cwd: RepoPath,
    pub junit: Option<String>,
    pub setup: Vec<String>,
}

impl Declared {
    fn part(&self, targets: &[Target], files: &dyn Files) -> Part {
        let paths: Vec<_> = if targets.iter().any(|target| target.selection == Selection::Suite) {
            files
                .paths()
                .iter()
                .filter(|path| self.globs.matches(path))
                .map(|path| path.seen_from(&self.cwd))
                .collect()
        } else {
            targets.iter().map(|target| target.path.seen_from(&self.cwd)).collect()
        };
        let test = Step::typed(Phase::Test, &self.line.replace(FILES_MARK, &shell_line(&paths)), &self.cwd);
        let builds = self.setup.iter().map(|line| Step::typed(Phase::Setup, line, &self.cwd)).collect();
        Part { builds, test: test.reading_junit(self.junit.as_deref()), is_incremental: true }
    }
}

pub type Targets = Vec<(Owner, Target)>;

pub struct Command {
    pub kind: CommandKind,
    pub parts: Vec<Part>,
    /// What `parts` were made from. Empty for a command that is the same whichever files there are.
    pub targets: Targets,
}

impl Command {
    pub fn fixed(scope: Scope, parts: Vec<Part>) -> Self {
        Self { kind: CommandKind { scope, style: Style::Project }, parts, targets: Vec::new() }
    }

    /// Its line and its folder.
    pub fn shown(&self) -> (String, RepoPath) {
        shown(self.parts.iter().map(|part| &part.test))
    }

    /// Whether it starts one of the project's tasks, which may do more than run tests.
    pub fn is_a_task(&self) -> bool {
        let line = self.shown().0;
        let starts = |program: &&str| line.split_whitespace().any(|word| word == *program);
        self.kind.scope == Scope::Task || TASK_RUNNERS.iter().any(starts)
    }

    fn is_like(&self, other: &Self) -> bool {
        let all_steps = |command: &Self| {
            shown(command.parts.iter().flat_map(|part| part.builds.iter().chain([&part.test])))
        };
        // What such a step picks is not in its line.
        let picks_later = self.parts.iter().any(|part| part.test.late_arguments.is_some());
        all_steps(self) == all_steps(other)
            && (!picks_later || self.kind.scope.is_wide() == other.kind.scope.is_wide())
            && (self.kind.style == Style::Checked) == (other.kind.style == Style::Checked)
    }
}

#[derive(Clone, Copy)]
pub struct Ladder<'a> {
    pub tests: &'a ChangedTests,
    pub declared: &'a [Declared],
    pub project: Project<'a>,
    /// The files of the fix. They say where to test if no test file does.
    pub fix: &'a [RepoPath],
}

fn whole(files: &[TestFile]) -> Targets {
    files.iter().map(|file| (file.owner, file.whole_target())).collect()
}

fn selecting(targets: &Targets, selection: &Selection, selectors: &[String]) -> Targets {
    let select = |target: &Target| Target {
        path: target.path.clone(),
        selectors: selectors.to_vec(),
        selection: selection.clone(),
    };
    targets.iter().map(|(owner, target)| (*owner, select(target))).collect()
}

impl Ladder<'_> {
    /// Those of the changed test files, or else those of the other changed files.
    pub fn ecosystems(&self) -> impl Iterator<Item = &'static dyn Ecosystem> {
        let files = || self.tests.files.iter().chain(&self.tests.deleted).map(|file| &file.path);
        let others = self.tests.support.iter().chain(self.fix).filter(|_| files().next().is_none());
        let paths: Vec<_> = files().chain(others).collect();
        ECOSYSTEMS.iter().copied().filter(move |it| paths.iter().any(|path| it.language().is_source(path)))
    }

    /// A file of the change, near which its tests must be.
    fn anchor(&self) -> Option<&RepoPath> {
        self.tests.paths.iter().chain(self.tests.deleted.iter().map(|file| &file.path)).chain(self.fix).next()
    }

    /// Test files that stand for the suites which the change belongs to.
    fn suites(&self) -> Targets {
        let (files, anchor) = (self.project.files, self.anchor().cloned().unwrap_or_default());
        let mut known = whole(&self.tests.files);
        if known.is_empty() {
            let first_for = |(at, it): (usize, &Declared)| {
                Some((Owner::Policy(at), files.paths().iter().find(|path| it.globs.matches(path))?))
            };
            let target = |path: &RepoPath| Target {
                path: path.clone(),
                selectors: Vec::new(),
                selection: Selection::All,
            };
            known.extend(
                self.declared
                    .iter()
                    .enumerate()
                    .filter_map(first_for)
                    .map(|(owner, path)| (owner, target(path))),
            );
        }
        for ecosystem in self.ecosystems().filter(|_| self.tests.files.is_empty() && self.declared.is_empty())
        {
            let is_a_source = |path: &&RepoPath| ecosystem.language().is_source(path) && !is_sample(path);
            let mut sources: Vec<_> = files.paths().iter().filter(is_a_source).collect();
            let distance = |path: &RepoPath| anchor.ancestors().position(|folder| path.is_within(&folder));
            sources.sort_by_cached_key(|path| {
                (test_by_name(path).is_none(), distance(path), !path.name().contains("test"))
            });
            let mut opened = sources.into_iter().take(OPENED).filter_map(|path| TestFile::read(path, files));
            known.extend(
                opened.find(|file| !file.tests.is_empty()).map(|file| (file.owner, file.whole_target())),
            );
        }
        selecting(&known, &Selection::Suite, &[])
    }

    /// `checks_types` says that a type checker may see what the runner cannot.
    pub fn commands(&self, checks_types: bool) -> Vec<Command> {
        let (tests, every_style) = (self.tests, [Style::Project, Style::Plain, Style::Everything]);
        let with_news = || tests.files.iter().filter(|file| file.has_news());
        let narrow: Targets = with_news().map(|file| (file.owner, file.narrow_target())).collect();
        let (files, suites) = (whole(&tests.files), self.suites());
        let is_narrower =
            narrow.iter().any(|(_, it)| it.selection != Selection::All) || narrow.len() < files.len();

        let mut rungs = Vec::new();
        let mut add = |scope, targets: &Targets, styles: &[Style]| {
            rungs.extend(
                styles.iter().map(|&style| self.command(CommandKind { scope, style }, targets.clone())),
            );
        };
        // Of two commands that come out the same, the first is kept.
        add(Scope::Files, &files, &[Style::Project, Style::Plain, Style::Everything, Style::Checked]);
        add(Scope::ChangedTests, &if is_narrower { narrow.clone() } else { Vec::new() }, &every_style);
        add(Scope::Suite, &suites, &every_style[..2]);
        add(Scope::NoTest, &selecting(&narrow, &Selection::Tests, &[NO_TEST.to_owned()]), &every_style[..1]);
        let picked = narrow.iter().flat_map(|it| {
            it.1.selectors.iter().filter(|it| !it.is_empty()).map(move |selector| (it, selector))
        });
        for (target, selector) in picked.take(SEPARATE_TESTS) {
            add(
                Scope::OneTest,
                &selecting(&vec![target.clone()], &Selection::Tests, std::slice::from_ref(selector)),
                &every_style[..1],
            );
        }
        rungs.extend(self.tasks());
        if checks_types {
            let own = tests.own();
            rungs.push(Command::fixed(
                Scope::TypeCheck,
                ECOSYSTEMS.iter().filter_map(|it| it.type_check(&own, self.project)).collect(),
            ));
        }
        let mut commands: Vec<Command> = Vec::new();
        for rung in rungs.into_iter().filter(|rung| !rung.parts.is_empty()) {
            commands.extend(commands.iter().all(|known| !known.is_like(&rung)).then_some(rung));
        }
        if tests.support.iter().any(is_data) || with_news().any(|file| file.changed().next().is_none()) {
            commands.extend(self.listing(if files.is_empty() { &suites } else { &files }));
        }
        let order = self.order();
        commands.sort_by_key(|command| {
            order.iter().position(|scope| *scope == command.kind.scope).unwrap_or(order.len())
        });
        commands
    }

    /// A listing takes two runs. That pays only where the changed data may be one case among many.
    fn order(&self) -> Vec<Scope> {
        let (files, support) = (&self.tests.files, &self.tests.support);
        let mut order = vec![Scope::ChangedTests, Scope::Files, Scope::TypeCheck, Scope::Suite, Scope::Task];
        if !support.is_empty() && files.iter().all(|file| file.edited.is_empty()) {
            let has_cases = |test: &TestBlock| {
                ["parametrize", ".each", "ataProvider"].iter().any(|it| test.source.contains(it))
            };
            order.insert(usize::from(!files.iter().flat_map(|file| &file.fed).any(has_cases)), Scope::Listed);
        }
        order
    }

    fn command(&self, kind: CommandKind, targets: Targets) -> Command {
        Command { kind, parts: self.parts(kind, &targets), targets }
    }

    /// The command that lists the tests, and the one that will run those that are picked from it.
    fn listing(&self, targets: &Targets) -> Vec<Command> {
        let listing =
            self.command(CommandKind { scope: Scope::Listing, style: Style::Project }, targets.clone());
        // The names in a listing do not say which of several runners they are for.
        if listing.parts.len() != 1 {
            return Vec::new();
        }
        let stand_in = Selection::Listed(vec!["LISTED_TESTS".to_owned()]);
        let listed = self.command(
            CommandKind { scope: Scope::Listed, ..listing.kind },
            selecting(targets, &stand_in, &[]),
        );
        vec![listed, listing]
    }

    fn tasks(&self) -> Vec<Command> {
        let is_declared = !self.tests.files.is_empty()
            && self.tests.files.iter().all(|file| matches!(file.owner, Owner::Policy(_)));
        let Some(anchor) = self.anchor().filter(|_| !is_declared) else { return Vec::new() };
        let own = self.ecosystems().filter(|it| !it.language().builds_for_any_language);
        let for_any_language = ECOSYSTEMS.iter().copied().filter(|it| it.language().builds_for_any_language);
        let others = ECOSYSTEMS.iter().copied().filter(|_| self.tests.files.is_empty());
        let task = |ecosystem: &dyn Ecosystem, style| {
            let parts = ecosystem.task(anchor, Project { style, ..self.project });
            let kind = CommandKind { scope: Scope::Task, style };
            (!parts.is_empty()).then_some(Command { kind, parts, targets: Vec::new() })
        };
        let mut found: Vec<_> =
            own.chain(for_any_language.clone()).filter_map(|it| task(it, Style::Project)).collect();
        if found.is_empty() {
            found.extend(others.filter_map(|it| task(it, Style::Project)).take(1));
        }
        found.extend(
            for_any_language
                .filter(|_| self.tests.files.is_empty())
                .filter_map(|it| task(it, Style::Checked)),
        );
        found
    }

    pub fn whole_files(&self) -> Targets {
        whole(&self.tests.files)
    }

    /// What stands for `targets` on a tree with the base's tests.
    pub fn old_targets(&self, targets: &Targets, base: &dyn Files) -> Targets {
        if targets.iter().any(|(_, target)| target.selection == Selection::Suite) {
            return targets.clone();
        }
        let all = [selecting(targets, &Selection::All, &[]), whole(&self.tests.deleted)].concat();
        all.into_iter().filter(|(_, target)| base.has(&target.path)).collect()
    }

    /// A runner's filter holds for all its files, so files that are picked from in different ways run apart.
    pub fn parts(&self, kind: CommandKind, targets: &Targets) -> Vec<Part> {
        let project = Project { style: kind.style, ..self.project };
        let mut groups: Vec<(Owner, Vec<Target>)> = Vec::new();
        for (owner, target) in targets {
            let goes_with = |other: &Target| {
                matches!(owner, Owner::Policy(_))
                    || discriminant(&other.selection) == discriminant(&target.selection)
            };
            match groups.iter_mut().find(|(known, others)| known == owner && goes_with(&others[0])) {
                Some((_, others)) => others.push(target.clone()),
                None => groups.push((*owner, vec![target.clone()])),
            }
        }
        groups.sort_by_key(|(owner, _)| *owner);
        let made = groups.into_iter().flat_map(|(owner, targets)| match owner {
            Owner::Policy(_) if kind.scope == Scope::Listing || kind.style == Style::Checked => Vec::new(),
            Owner::Policy(at) => vec![self.declared[at].part(&targets, project.files)],
            Owner::Ecosystem(at) => ecosystem_parts(ECOSYSTEMS[at], kind, &targets, project),
        });
        let mut lines = BTreeSet::new();
        made.filter(|part| lines.insert((part.test.cwd.clone(), part.test.line()))).collect()
    }
}

fn ecosystem_parts(
    ecosystem: &dyn Ecosystem,
    kind: CommandKind,
    targets: &[Target],
    project: Project,
) -> Vec<Part> {
    let parts = match kind {
        CommandKind { scope: Scope::Listing, .. } => ecosystem.listing(targets, project),
        CommandKind { style: Style::Checked, .. } if !ecosystem.has_checked_style(targets, project) => {
            Vec::new()
        }
        _ => ecosystem.commands(targets, project),
    };
    parts
        .into_iter()
        .map(|part| Part {
            test: tasks::with_variables(part.test, ecosystem.language().test_calls, project),
            ..part
        })
        .collect()
}
