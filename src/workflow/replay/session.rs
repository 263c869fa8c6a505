//! Runs commands on trees in the scratch worktree: stage, set up, run, look for damage.

use camino::Utf8Path;

use super::trees::Trees;
use super::{Study, Workshop};
use crate::ecosystem::is_lockfile;
use crate::ecosystem::loan::{Lender, Loan};
use crate::error::{Error, Result};
use crate::judge::absence;
use crate::model::content::Id;
use crate::model::evidence::Obstacle;
use crate::model::path::RepoPath;
use crate::model::routes::Routes;
use crate::model::run::{Ending, Run};
use crate::model::spec::{ArtifactPolicy, Command, RunSpec};
use crate::system::git::{Repo, lfs};
use crate::system::host::Machine;
use crate::system::scratch::{BorrowPlan, LayerKind, Staging, changed_between};
use crate::workflow::execute::{Occasion, Place, Repeats, Show};
use crate::workflow::orders::Orders;

/// Why a side gave no run.
pub enum Halt {
    /// This is evidence, and is stored.
    Obstacle(Obstacle),
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub struct Session<'s, 'a> {
    pub workshop: &'s mut Workshop<'a>,
    pub orders: &'s Orders,
    pub study: &'s Study<'s>,
    pub trees: Trees,
    pub furnishing: BorrowPlan,
    /// The command whose evidence is kept.
    pub command: Option<Command>,
    /// Allow-listed files that setup changed.
    pub setup_changes: Vec<RepoPath>,
}

/// What `study` borrows, for a worktree at `worktree` in the slot `scratch`.
pub fn furnishing(
    repo: &Repo,
    (scratch, worktree): (&Utf8Path, &Utf8Path),
    ignored: &[RepoPath],
    orders: &Orders,
    study: &Study,
) -> Result<BorrowPlan> {
    let mut folders: Vec<_> = study
        .ladder
        .iter()
        .map(|command| command.cwd.clone())
        .chain(study.diff.changes.keys().map(RepoPath::parent))
        .collect();
    folders.dedup();
    let may_borrow = !orders.choices.no_borrow;
    let lender = Lender {
        host: &Machine { checkout: &repo.top, may_run: scratch.exists() },
        routes: &Routes::new(&repo.worktrees(), worktree, scratch.join("outside")),
        checkout: &repo.top,
        worktree,
        scratch,
        may_borrow,
        ignored: if may_borrow { ignored } else { &[] },
        files: study.diff.new,
        folders: &folders,
    };
    BorrowPlan::new(repo, &lender, ignored, &orders.borrow)
}

impl<'s, 'a> Session<'s, 'a> {
    pub fn new(
        workshop: &'s mut Workshop<'a>,
        orders: &'s Orders,
        study: &'s Study<'s>,
        trees: Trees,
    ) -> Result<Self> {
        let (context, worktree) = (workshop.context, &workshop.scratch);
        if workshop.show == Show::Output {
            context.store.prepare()?;
            context.store.remove_logs(&["red", "green"])?;
        }
        let mut furnishing = furnishing(
            context.repo,
            (&worktree.files().folder, &worktree.root),
            &worktree.survey.ignored,
            orders,
            study,
        )?;
        furnishing.loans.extend(
            workshop
                .inputs
                .iter()
                .filter(|path| !study.diff.changes.contains_key(path))
                .cloned()
                .map(Loan::Copy),
        );
        Ok(Self { workshop, orders, study, trees, furnishing, command: None, setup_changes: Vec::new() })
    }

    fn place(&self) -> Place<'_> {
        let workshop = &*self.workshop;
        Place {
            context: workshop.context,
            root: &workshop.scratch.root,
            environment: &self.furnishing.environment,
            since: workshop.since,
        }
    }

    /// The runs of `side` that are evidence. They are shown and logged.
    pub fn side(&mut self, side: &str, tree: &Id, spec: &RunSpec, repeats: Repeats) -> Result<Run, Halt> {
        let show = self.workshop.show;
        let log = (show == Show::Output).then_some(if side.starts_with("green") { "green" } else { "red" });
        repeats.run(side, spec, |label| {
            let occasion = Occasion { label, show, log };
            self.prepare(tree, spec, occasion)?;
            let (mut run, end) = self.place().execute(spec, occasion)?;
            let is_red = *tree != self.trees.green;
            run.rewrote = self.workshop.scratch.take_changes()?;
            run.rewrote.retain(|path| !(is_red && self.trees.may_rewrite_lockfiles && is_lockfile(path)));
            run.missed = absence::missed_file(&run, &end, self.absent_on_red()).filter(|_| is_red);

            Ok(run)
        })
    }

    /// One run that only answers a question. `None` if setup failed on that tree.
    pub fn probe(&mut self, label: &str, tree: &Id, spec: &RunSpec) -> Result<Option<Run>> {
        let occasion = Occasion { label, show: self.workshop.show.without_output(), log: None };
        match self.prepare(tree, spec, occasion) {
            Ok(_) if spec.command.cwd.under(&self.workshop.scratch.root).is_dir() => {
                Ok(Some(self.place().execute(spec, occasion)?.0))
            }
            Ok(_) | Err(Halt::Obstacle(_)) => Ok(None),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    /// The files that the fix adds.
    fn absent_on_red(&self) -> impl Iterator<Item = &RepoPath> {
        let added = self.study.diff.changes.iter().filter(|(_, change)| change.is_added());
        added.map(|(path, _)| path).filter(|path| !self.study.divided.red.contains_key(path))
    }

    /// Returns the tracked files that setup was allowed to change.
    fn prepare(&mut self, tree: &Id, spec: &RunSpec, occasion: Occasion) -> Result<(), Halt> {
        let side = if *tree == self.trees.green { "green" } else { "red" }.to_owned();
        let staging =
            Staging { tree: tree.clone(), side, layers: vec!["setup".to_owned()], ignored: Vec::new() };
        self.workshop.scratch.stage(&staging, &self.furnishing)?;
        let root = &self.workshop.scratch.root;
        lfs::require_content(self.workshop.context.repo, root, self.study.diff.changes.keys())?;
        if self.orders.setup.is_empty() || self.workshop.scratch.has_layer("setup") {
            return Ok(());
        }
        let worktree = &self.workshop.scratch;
        let protected = || match self.orders.choices.artifact_policy {
            ArtifactPolicy::NoChanges => Ok(worktree.all_files()),
            ArtifactPolicy::IgnoredOnly | ArtifactPolicy::AllowListed => worktree.changed_unignored_files(),
        };
        let before = protected()?;
        for line in &self.orders.setup {
            let command = Command::opaque(line.clone(), spec.command.cwd.clone());
            let setup = RunSpec { command, junit: None, ..spec.for_green() };
            let (run, _) = self
                .place()
                .execute(&setup, Occasion { label: &format!("{}, setup", occasion.label), ..occasion })?;
            if run.ending != Ending::Exited(0) {
                let command = self.workshop.context.redactor.redact(line);
                return Err(Halt::Obstacle(Obstacle::SetupFailed {
                    command,
                    ending: run.ending,
                    excerpt: run.excerpt,
                }));
            }
        }
        let (allowed, files): (Vec<_>, Vec<_>) = changed_between(&before, &protected()?)
            .into_iter()
            .partition(|path| self.orders.allowed_setup_changes.matches(path));
        if !files.is_empty() {
            return Err(Halt::Obstacle(Obstacle::SetupBreach { files }));
        }
        self.setup_changes.extend(allowed);
        self.setup_changes.sort();
        self.setup_changes.dedup();
        Ok(self.workshop.scratch.keep_layer("setup", LayerKind::Passing, &[], &self.furnishing)?)
    }
}
