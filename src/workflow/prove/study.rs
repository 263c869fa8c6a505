//! Reads a change: its split, its tests, the commands that run them, and what the scratch copy would borrow.

use camino::Utf8Path;

use super::revisions::Revisions;
use crate::ecosystem::changed_tests::ChangedTests;
use crate::ecosystem::ladder::{Command, Ladder};
use crate::ecosystem::loan::Lender;
use crate::ecosystem::{Build, ECOSYSTEMS, Project, Work, language_of, signs};
use crate::error::{Error, Result};
use crate::model::content::{Diff, Files};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::plan::{Plan, Reach, Scope, Style, TestKind};
use crate::model::routes::Routes;
use crate::model::spec::Pattern;
use crate::model::split::Why;
use crate::paths::{is_documentation, is_source, test_by_name};
use crate::split::{SplitChange, divide};
use crate::system::disk::{self, CheckoutFiles};
use crate::system::git::objects::{Objects, require_whole};
use crate::system::git::snapshot::Snapshot;
use crate::system::host::Machine;
use crate::system::scratch::{BorrowPlan, root_in};
use crate::workflow::{Context, facts};

pub struct Study<'a> {
    pub revisions: &'a Revisions,

    pub diff: Diff<'a>,
    pub sides: SplitChange,
    pub tests: ChangedTests,
    pub project: Project<'a>,
    /// The facts about the fix and the tests.
    pub plan: Plan,
    pub commands: Vec<Command>,
    /// What red's output must show.
    pub patterns: Vec<Pattern>,
    /// Those of the changed tests, then the commands', then those of the other changed files.
    pub folders: Vec<RepoPath>,
}

/// Splits the change, and hands it to `then`.
pub fn divided<T>(
    context: &Context,
    revisions: &Revisions,
    change: &Snapshot,
    then: impl FnOnce(Diff, SplitChange) -> Result<T>,
) -> Result<T> {
    let (repo, changes) = (context.repo, &change.changes);
    revisions.commits().try_for_each(|commit| require_whole(repo, commit, None))?;
    let objects = Objects::open(&repo.git)?;
    let green: Box<dyn Files> = match &revisions.green {
        Some(commit) => Box::new(objects.after(commit, changes)),
        None => Box::new(CheckoutFiles::as_in(change, repo)),
    };
    let diff = Diff { changes, old: &objects.before(&revisions.merge_base, changes), new: &*green };
    let mut rules = revisions.request.rules();
    rules.settled.extend(change.local.iter().map(|path| (path.clone(), Why::LocalEdit)));
    let answer = then(diff, divide(diff, &rules))?;
    objects.check().and_then(|()| green.check()).map(|()| answer)
}

/// Reads the change, and hands it to `then`. `may_run` is false under `--dry-run`.
pub fn study<T>(
    context: &Context,
    revisions: &Revisions,
    change: &Snapshot,
    (ignored, may_run): (&[RepoPath], bool),
    then: impl FnOnce(&Study) -> Result<T>,
) -> Result<T> {
    divided(context, revisions, change, |diff, sides| {
        with_commands(context, revisions, (diff, sides), (ignored, may_run), then)
    })
}

fn with_commands<T>(
    context: &Context,
    revisions: &Revisions,
    (diff, sides): (Diff, SplitChange),
    (ignored, may_run): (&[RepoPath], bool),
    then: impl FnOnce(&Study) -> Result<T>,
) -> Result<T> {
    let (repo, request, changes) = (context.repo, &revisions.request, diff.changes);
    let is_inferred = request.command.is_none();
    let folder = request
        .choices
        .cwd
        .clone()
        .filter(|_| is_inferred && request.choices.command_id.is_none())
        .unwrap_or_default();
    let declared = request.declared_for(changes)?;
    let tests = ChangedTests::find(diff, &sides.split, &folder, &request.declared);
    let tests = if is_inferred { tests.with_readers(diff, &request.declared) } else { tests };
    let ignored = if request.choices.no_borrow { &[] } else { ignored };
    let host = &Machine { may_run };
    let project = Project {
        files: diff.new,
        host,
        checkout: &repo.top,
        ignored,
        may_download: request.may_download,
        style: Style::Project,
    };
    let mut plan = facts::gather(diff, &sides.split, &tests, sides.split.fix_without_documentation());
    plan.declared = declared.iter().map(|it| it.id.clone()).collect();
    let (fix, wants_the_suite) = (plan.fix.clone(), request.reach != Reach::Files);
    let ladder = Ladder { tests: &tests, declared: &request.declared, project, fix: &fix };
    let commands = if let Some(step) = request.typed_step(diff.new) {
        let suites = wants_the_suite
            .then(|| ladder.commands(false))
            .into_iter()
            .flatten()
            .filter(|it| it.kind.scope.is_wide());
        [Command::fixed(Scope::Files, vec![step.into()])].into_iter().chain(suites.take(1)).collect()
    } else if tests.paths.is_empty() && !wants_the_suite {
        Vec::new()
    } else {
        let is_about_types = plan.changes_only_types
            || !tests.own_where(signs::asserts_types, diff.new).is_empty()
            || plan.tests.iter().any(|it| it.kind == TestKind::Types);
        plan.type_check_is_a_control =
            !is_about_types && plan.fix.iter().any(|path| language_of(path).typed_files.has(path.name()));
        ladder.commands(is_about_types || plan.type_check_is_a_control)
    };
    if commands.is_empty() && are_only_notes(&plan.test_files, diff.new) {
        plan.test_files.clear();
    }
    plan.tasks = (0..commands.len()).filter(|at| commands[*at].is_a_task()).collect();
    let patterns = request.patterns_with(&declared)?;
    let of_commands = commands.iter().flat_map(|command| &command.parts).map(|part| part.test.cwd.clone());
    let of_tests = plan.tests.iter().map(|test| test.path.parent()).filter(|_| is_inferred);
    let mut folders: Vec<_> =
        of_tests.chain(of_commands).chain(changes.keys().map(RepoPath::parent)).collect();
    folders.dedup();
    diff.old.check().and_then(|()| diff.new.check())?;
    then(&Study { revisions, diff, sides, tests, project, plan, commands, patterns, folders })
}

/// Whether `paths` are plain text in a project that has no test code to read them.
fn are_only_notes(paths: &[RepoPath], files: &dyn Files) -> bool {
    let is_test_code = |path: &RepoPath| test_by_name(path).is_some() && is_source(path, files);
    !paths.is_empty()
        && paths.iter().all(|path| path.extension() == "txt" || is_documentation(path))
        && !files.paths().iter().any(is_test_code)
}

impl Study<'_> {
    pub fn ladder(&self) -> Ladder<'_> {
        Ladder {
            tests: &self.tests,
            declared: &self.revisions.request.declared,
            project: self.project,
            fix: &self.plan.fix,
        }
    }
    /// The project's own build. `differing` has the files in which a side differs from the checkout.
    pub fn build(&self, differing: &[RepoPath]) -> Option<Build> {
        let request = &self.revisions.request;
        let typed = request.command.as_ref().map(|it| it.line.as_str());
        let work = Work { folders: &self.folders, tests: &self.plan.test_files, differing, typed };
        let others =
            ECOSYSTEMS.iter().copied().filter(|it| typed.is_some() || it.language().builds_for_any_language);
        // Setup commands are trusted to build and install what each side needs.
        self.ladder()
            .ecosystems()
            .chain(others)
            .filter(|_| request.setup.is_empty())
            .find_map(|it| it.build(&work, self.project))
    }

    /// What the scratch copy in `slot` borrows. `ignored` is all that the checkout ignores.
    pub fn borrow_plan(
        &self,
        context: &Context,
        slot: &Utf8Path,
        ignored: &[RepoPath],
    ) -> Result<BorrowPlan> {
        let (repo, request, root) = (context.repo, &self.revisions.request, root_in(slot, context.repo));
        for glob in &request.choices.borrow_globs {
            let matcher = Globs::new([&**glob])?;
            if !ignored.iter().any(|path| {
                matcher.matches(path) || disk::paths_under(path, &repo.top).any(|file| matcher.matches(&file))
            }) {
                return Err(Error::usage(format!("--borrow {glob} matches no ignored file"))
                    .help("`git status --ignored` lists them"));
            }
        }
        let lender = Lender {
            host: self.project.host,
            checkout: &repo.top,
            worktree: &root,
            scratch: slot,
            routes: &Routes::new(&repo.worktrees(), &root, slot.join("outside")),
            may_borrow: !request.choices.no_borrow,
            ignored: self.project.ignored,
            files: self.diff.new,
            folders: &self.folders,
        };
        BorrowPlan::new(repo, &lender, ignored, &request.borrow)
    }
}
