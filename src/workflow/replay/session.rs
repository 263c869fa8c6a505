//! Runs commands on trees in the scratch worktree: stage, set up, run, look for damage.

use std::collections::BTreeSet;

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
use crate::model::run::{Ending, Run};
use crate::model::spec::{ArtifactPolicy, Command, RunSpec};
use crate::system::borrow::Furnishing;
use crate::system::git::{Repo, lfs};
use crate::system::host::Machine;
use crate::system::worktree::{Dirt, changed_between};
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
    pub furnishing: Furnishing,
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
) -> Result<Furnishing> {
    let mut folders: Vec<_> = study
        .ladder
        .iter()
        .map(|command| command.cwd.clone())
        .chain(study.diff.changes.keys().map(RepoPath::parent))
        .collect();
    folders.dedup();
    let may_borrow = !orders.choices.no_borrow;
    let lender = Lender {
        host: &Machine { checkout: &repo.top },
        checkout: &repo.top,
        worktree,
        scratch,
        may_borrow,
        ignored: if may_borrow { ignored } else { &[] },
        files: study.diff.new,
        folders: &folders,
    };
    Furnishing::plan(repo, &lender, ignored, &orders.borrow)
}

impl<'s, 'a> Session<'s, 'a> {
    pub fn new(
        workshop: &'s mut Workshop<'a>,
        orders: &'s Orders,
        study: &'s Study<'s>,
        trees: Trees,
    ) -> Result<Self> {
        let (context, worktree) = (workshop.context, &workshop.installer.worktree);
        if workshop.show == Show::Output {
            context.store.prepare()?;
            context.store.remove_logs(&["red", "green"])?;
        }
        let mut furnishing =
            furnishing(context.repo, (worktree.scratch(), &worktree.root), &workshop.ignored, orders, study)?;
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
            root: &workshop.installer.worktree.root,
            environment: &self.furnishing.environment,
            since: workshop.since,
        }
    }

    /// The runs of `side` that are evidence. They are shown and logged.
    pub fn side(&mut self, side: &str, tree: &Id, spec: &RunSpec, repeats: Repeats) -> Result<Run, Halt> {
        let show = self.workshop.show;
        let log = (show == Show::Output).then_some(if side.starts_with("green") { "green" } else { "red" });
        let mut after_setup = None;
        repeats.run(side, spec, |label| {
            let occasion = Occasion { label, show, log };
            // Each run starts from a clean tree. Setup is slow, so what it made stays for the side's next run.
            let (before, made) = match after_setup.take() {
                Some((dirt, made)) => {
                    self.workshop.installer.worktree.remove_untracked(&made)?;
                    (dirt, Some(made))
                }
                None => {
                    (self.prepare(tree, spec, Occasion { label: side, ..occasion })?, self.made_by_setup()?)
                }
            };
            let (mut run, end) = self.place().execute(spec, occasion)?;
            let after = self.workshop.installer.worktree.changed_tracked_files(tree)?;
            let is_red = *tree != self.trees.green;
            run.rewrote = changed_between(&before, &after);
            run.rewrote.retain(|path| !(is_red && self.trees.may_rewrite_lockfiles && is_lockfile(path)));
            run.missed = absence::missed_file(&run, &end, self.absent_on_red()).filter(|_| is_red);
            after_setup = made.map(|made| (after, made));
            Ok(run)
        })
    }

    /// One run that only answers a question. `None` if setup failed on that tree.
    pub fn probe(&mut self, label: &str, tree: &Id, spec: &RunSpec) -> Result<Option<Run>> {
        let occasion = Occasion { label, show: self.workshop.show.without_output(), log: None };
        match self.prepare(tree, spec, occasion) {
            Ok(_) if spec.command.cwd.under(&self.workshop.installer.worktree.root).is_dir() => {
                Ok(Some(self.place().execute(spec, occasion)?.0))
            }
            Ok(_) | Err(Halt::Obstacle(_)) => Ok(None),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    /// The untracked paths, loans included. `None` where there is no setup.
    fn made_by_setup(&self) -> Result<Option<BTreeSet<RepoPath>>> {
        let worktree = &self.workshop.installer.worktree;
        let loans = self.furnishing.paths(&worktree.root);
        let made = || Ok(worktree.untracked()?.into_iter().chain(loans).collect());
        (!self.orders.setup.is_empty()).then(made).transpose()
    }

    /// The files that the fix adds.
    fn absent_on_red(&self) -> impl Iterator<Item = &RepoPath> {
        let added = self.study.diff.changes.iter().filter(|(_, change)| change.is_added());
        added.map(|(path, _)| path).filter(|path| !self.study.divided.red.contains_key(path))
    }

    /// Returns the tracked files that setup was allowed to change.
    fn prepare(&mut self, tree: &Id, spec: &RunSpec, occasion: Occasion) -> Result<Dirt, Halt> {
        self.workshop.installer.stage(tree, &self.furnishing)?;
        let root = &self.workshop.installer.worktree.root;
        lfs::require_content(self.workshop.context.repo, root, self.study.diff.changes.keys())?;
        if self.orders.setup.is_empty() {
            return Ok(Dirt::new());
        }
        self.workshop.installer.distrust_packages()?;
        let worktree = &self.workshop.installer.worktree;
        let protected = || match self.orders.choices.artifact_policy {
            ArtifactPolicy::NoChanges => Ok(worktree.all_files()),
            ArtifactPolicy::IgnoredOnly | ArtifactPolicy::AllowListed => {
                worktree.changed_unignored_files(tree)
            }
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
        Ok(worktree.changed_tracked_files(tree)?)
    }
}
