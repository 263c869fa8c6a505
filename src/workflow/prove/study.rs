//! Reads a change: its split, its tests, the commands that run them, and what the scratch copy would borrow.

use camino::Utf8Path;

use super::revisions::Revisions;
use crate::ecosystem::Project;
use crate::ecosystem::infer::{ChangedTests, Command};
use crate::ecosystem::loan::Lender;
use crate::error::{Error, Result};
use crate::model::content::{Diff, Files};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::plan::{CommandKind, Plan, Scope, Style, TestKind};
use crate::model::routes::Routes;
use crate::model::split::Why;
use crate::model::text::regex;
use crate::split::{Halves, divide};
use crate::system::disk::{self, CheckoutFiles};
use crate::system::git::objects::{Objects, require_whole};
use crate::system::git::snapshot::Snapshot;
use crate::system::host::Machine;
use crate::system::scratch::{BorrowPlan, root_in};
use crate::workflow::{Context, facts};

pub struct Study<'a> {
    pub revisions: &'a Revisions,

    pub diff: Diff<'a>,
    pub halves: Halves,
    pub tests: ChangedTests,
    pub project: Project<'a>,
    /// The facts about the fix and the tests.
    pub plan: Plan,
    pub commands: Vec<Command>,
    /// Those of the changed tests, then the commands', then those of the other changed files.
    pub folders: Vec<RepoPath>,
}

/// Reads the change, and hands it to `then`. `may_run` is false under `--dry-run`.
pub fn study<T>(
    context: &Context,
    revisions: &Revisions,
    change: &Snapshot,
    (ignored, may_run): (&[RepoPath], bool),
    then: impl FnOnce(&Study) -> Result<T>,
) -> Result<T> {
    let (repo, request, changes) = (context.repo, &revisions.request, &change.changes);
    revisions.commits().try_for_each(|commit| require_whole(repo, commit, None))?;
    let objects = Objects::open(&repo.git)?;
    let green: Box<dyn Files> = match &revisions.green {
        Some(commit) => Box::new(objects.after(commit, changes)),
        None => Box::new(CheckoutFiles::new(repo)),
    };
    let diff = Diff { changes, old: &objects.before(&revisions.merge_base, changes), new: &*green };
    let mut rules = request.rules();
    rules.settled.extend(change.local.iter().map(|path| (path.clone(), Why::LocalEdit)));
    let halves = divide(diff, &rules);
    let is_inferred = request.command.is_none();
    let tests = ChangedTests::find(
        diff,
        &halves.split,
        &request.choices.cwd.clone().filter(|_| is_inferred).unwrap_or_default(),
        is_inferred,
    );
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
    let mut plan = facts::gather(diff, &halves.split, &tests, halves.split.fix_without_documentation());
    let commands = if let Some(step) = request.typed_step(diff.new) {
        vec![Command {
            kind: CommandKind { scope: Scope::Files, style: Style::Project },
            parts: vec![step.into()],
        }]
    } else {
        let asserts_types = !tests
            .own_where(
                |test| regex!(r"expectTypeOf|[a-z]tType\b|assert_type|@ts-expect-error").is_match(test),
                diff.new,
            )
            .is_empty();
        let is_about_types = plan.changes_only_types
            || asserts_types
            || plan.tests.iter().any(|it| it.kind == TestKind::Types);
        plan.type_check_is_a_control =
            !is_about_types && plan.fix.iter().any(|path| regex!("^[cm]?tsx?$").is_match(path.extension()));
        tests.commands(project, is_about_types || plan.type_check_is_a_control)
    };
    let of_commands = commands.iter().flat_map(|command| &command.parts).map(|part| part.test.cwd.clone());
    let of_tests = plan.tests.iter().map(|test| test.path.parent()).filter(|_| is_inferred);
    let mut folders: Vec<_> =
        of_tests.chain(of_commands).chain(changes.keys().map(RepoPath::parent)).collect();
    folders.dedup();
    objects.check().and_then(|()| green.check())?;
    let answer = then(&Study { revisions, diff, halves, tests, project, plan, commands, folders })?;
    green.check().map(|()| answer)
}

impl Study<'_> {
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
