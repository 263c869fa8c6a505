//! Completes the plan for a change, and turns each job that the judge asks for into a tree and its steps.

use std::collections::HashMap;

use super::executor::Job;
use super::ignored::Inputs;
use super::omissions::{self, Omissions};
use super::packages::{self, Needs};
use super::study::Study;
use super::trees::{self, Trees};
use crate::ecosystem::ladder::{Command, Ladder};
use crate::ecosystem::loan::Loan;
use crate::ecosystem::test_file::Owner;
use crate::ecosystem::{self, Build, ECOSYSTEMS, Project, Selection, Target};
use crate::error::Result;
use crate::judge::{self, Need};
use crate::model::content::{Files, Id, Overlay};
use crate::model::evidence::Remarks;
use crate::model::job::{Attempt, JobId, Observation, Role};
use crate::model::path::RepoPath;
use crate::model::plan::{CommandKind, Packages, Plan, Scope, Style};
use crate::model::step::{Part, shown};
use crate::split::Edit;
use crate::system::disk::CheckoutFiles;
use crate::system::git::objects::Objects;
use crate::system::git::snapshot;
use crate::system::scratch::{BorrowPlan, Bounds, Home, Scratch};
use crate::workflow::Context;

const DEFAULT_HUNKS_BUDGET_MS: u64 = 120_000;

pub struct Jobs<'s> {
    context: &'s Context<'s>,
    pub study: &'s Study<'s>,
    pub plan: Plan,
    pub remarks: Remarks,
    pub trees: Trees,
    pub borrowed: BorrowPlan,
    pub home: Home,
    pub bounds: Bounds,
    /// The command for the base's version of the changed tests. It comes after the study's.
    old_tests: Option<Command>,
    build: Option<Build>,
    /// The files in which a side differs from the checkout.
    differing: Vec<RepoPath>,
    needs: HashMap<String, Needs>,
    has_looked_at_ignored_files: bool,
}

impl<'s> Jobs<'s> {
    pub fn new(context: &'s Context, scratch: &Scratch, study: &'s Study) -> Result<Self> {
        let (revisions, request) = (study.revisions, &study.revisions.request);
        let choices = &request.choices;
        let mut plan = Plan {
            is_inferred: request.command.is_none(),
            commands: study.commands.iter().map(|command| command.kind).collect(),
            repeat: choices.repeat,
            expect: choices.expect,
            timeout_ms: request.timeout_ms,
            limits_red: request.command.is_none() && choices.timeout_ms.is_none(),
            checks_old_tests: choices.old_tests,
            reach: request.reach,
            guards_other_tests: request.guards_other_tests,
            is_gated: request.is_gated,
            hunks_budget_ms: choices.hunks_budget_ms.unwrap_or(DEFAULT_HUNKS_BUDGET_MS),
            ..study.plan.clone()
        };
        let is_hidden = |path: &camino::Utf8Path| path.iter().any(|name| name.starts_with('.'));
        let mut remarks = Remarks {
            policy_from_checkout: revisions.policy_from_checkout,
            later_base: revisions.later_base.clone(),
            is_under_hidden_folder: is_hidden(&scratch.root) && !is_hidden(&context.repo.top),
            ..Remarks::default()
        };
        let trees = Trees::build(scratch, study, &mut plan, &mut remarks)?;
        let mut differing = plan.fix.clone();
        if let Some((green, head)) = revisions
            .green
            .as_ref()
            .zip(context.repo.find_commit("HEAD")?)
            .filter(|(green, head)| *green != head)
        {
            differing.extend(snapshot::between(&context.repo.git, green, &head)?.into_keys());
        }
        let mut borrowed = study.borrow_plan(context, &scratch.files().folder, &scratch.survey.ignored)?;
        let is_outdated = |path: &RepoPath| {
            !request.borrow.matches(path) && differing.iter().any(|it| ecosystem::is_compiled_into(it, path))
        };
        borrowed.loans.retain(|loan| !matches!(loan, Loan::Copy(path) if is_outdated(path)));
        let build = study.build(&differing);
        plan.build = build.as_ref().map(|build| shown(build.steps.iter()).0);
        plan.first.builds = build.as_ref().is_some_and(|build| build.is_needed);
        let (needs, old_tests) = (HashMap::new(), None);
        let has_file = |name: &str| study.diff.new.paths().iter().any(|path| path.name() == name);
        let home = Home::plan(scratch.files(), &has_file, &request.allowed_writes);
        let bounds =
            Bounds::new(context.repo, scratch.files().folder.as_ref(), &home, &request.allowed_writes);
        let mut jobs = Self {
            home,
            bounds,
            context,
            study,
            plan,
            remarks,
            trees,
            borrowed,
            old_tests,
            build,
            differing,
            needs,
            has_looked_at_ignored_files: false,
        };
        jobs.compare_packages(scratch)?;
        jobs.add_extras(scratch)?;
        Ok(jobs)
    }

    fn needs_of(&mut self, tree: &Id, scratch: &Scratch) -> Result<Needs> {
        if !self.needs.contains_key(tree.as_str()) {
            let objects = Objects::open(&scratch.git)?;
            let needs = packages::needs(
                &objects.files_of(tree, std::iter::empty()),
                &CheckoutFiles::new(self.context.repo),
                self.study,
            );
            objects.check()?;
            self.needs.insert(tree.to_string(), needs);
        }
        Ok(self.needs[tree.as_str()].clone())
    }

    fn compare_packages(&mut self, scratch: &Scratch) -> Result<()> {
        let request = &self.study.revisions.request;
        let may_differ = request.may_download
            || self.differing.iter().any(|path| ECOSYSTEMS.iter().any(|it| it.is_pinning(path)));
        if !may_differ || !request.setup.is_empty() {
            return Ok(());
        }
        let (red, green) = (
            self.needs_of(&self.trees.red.clone(), scratch)?,
            self.needs_of(&self.trees.green.clone(), scratch)?,
        );
        let differing: Vec<_> = red.files.union(&green.files).cloned().collect();
        self.plan.first.installs = !differing.is_empty() && red.steps.is_some() && green.steps.is_some();
        let checkout_suffices = red.packages == green.packages
            && !self.plan.fix.iter().any(|path| differing.contains(path) && red.key != green.key)
            && !request.may_download
            && !packages::are_used(&red.packages, self.study);
        self.plan.packages = Packages { differing, checkout_suffices, can_be_installed: false };
        Ok(())
    }

    fn add_extras(&mut self, scratch: &Scratch) -> Result<()> {
        let (study, choices) = (self.study, &self.study.revisions.request.choices);
        // A typed command may name a test that the base does not have.
        if choices.old_tests && !self.plan.is_inferred && self.plan.edits_old_tests {
            let (ladder, kind) =
                (study.ladder(), CommandKind { scope: Scope::OldTests, style: Style::Project });
            let targets = ladder.old_targets(&ladder.whole_files(), study.diff.old);
            let parts = ladder.parts(kind, &targets);
            self.old_tests = (!parts.is_empty()).then_some(Command { kind, parts, targets });
            self.plan.commands.extend(self.old_tests.iter().map(|command| command.kind));
        }
        self.plan.hunks = choices.hunks.then(|| self.trees.add_hunks(scratch, &self.plan.fix)).transpose()?;
        Ok(())
    }

    /// This takes a walk through them, so it waits until green has gone wrong.
    pub fn look_at_ignored_files(&mut self, scratch: &Scratch) -> Result<()> {
        if std::mem::replace(&mut self.has_looked_at_ignored_files, true) {
            return Ok(());
        }
        let (checkout, inputs) = (&self.context.repo.top, Inputs::new(&self.differing, self.study));
        let may_borrow = !self.study.revisions.request.choices.no_borrow;
        let left = self.borrowed.left_behind(&scratch.survey.ignored, checkout, &scratch.root)?;
        let is_safe = |path: &RepoPath| {
            may_borrow && BorrowPlan::can_copy(path, checkout) && !inputs.may_have_made(path, checkout)
        };
        let could_be_asked_for = |path: &RepoPath| !BorrowPlan::is_tied_to_its_sources(path, checkout);
        (self.plan.borrowable, self.plan.withheld) =
            left.into_iter().filter(could_be_asked_for).partition(is_safe);
        // Green's own build has made these.
        self.plan
            .withheld
            .retain(|path| !(ecosystem::is_compiled(path) && path.under(&scratch.root).is_file()));
        let request = &self.study.revisions.request;
        self.plan.packages.can_be_installed = request.setup.is_empty()
            && !request.may_download
            && !packages::pinning_files(self.study).is_empty();
        Ok(())
    }

    fn command(&self, attempt: Attempt) -> Option<&Command> {
        self.study.commands.iter().chain(&self.old_tests).nth(attempt.command)
    }

    /// The command's parts, made again where the job's tree has other tests or task files than green.
    fn parts(&self, JobId { role, attempt }: JobId, seen: &[Observation], omitted: &[RepoPath]) -> Vec<Part> {
        let (study, ladder) = (self.study, self.study.ladder());
        let Some(command) = self.command(attempt) else { return Vec::new() };
        let has_old_tests = matches!(role, Role::Base | Role::OldTests);
        let has_old_files = matches!(role, Role::GreenWithOld(_) | Role::RedTheOtherWay(_));
        let is_listed = command.kind.scope == Scope::Listed;
        if command.targets.is_empty() || !(has_old_tests || has_old_files || is_listed || !omitted.is_empty())
        {
            return command.parts.clone();
        }
        // A suite's runner is told from its test files, which the base's tree cannot do for a new one.
        let is_a_new_suite_file = |(owner, it): &(Owner, Target)| {
            matches!(owner, Owner::Ecosystem(_))
                && it.selection == Selection::Suite
                && !study.diff.old.has(&it.path)
        };
        if has_old_tests && command.targets.iter().any(is_a_new_suite_file) {
            return command.parts.clone();
        }
        let mut targets = if has_old_tests {
            ladder.old_targets(&command.targets, study.diff.old)
        } else {
            command.targets.clone()
        };
        targets.retain(|(_, target)| !omitted.contains(&target.path) || target.selection == Selection::Suite);
        if is_listed {
            let names: Vec<_> = judge::listed_tests(&self.plan, seen, JobId { role, attempt })
                .iter()
                .map(|test| test.id.to_string())
                .collect();
            for (_, target) in &mut targets {
                target.selection = Selection::Listed(names.clone());
            }
        }
        let with_old_files =
            Overlay { below: study.diff.new, above: study.diff.old, paths: &self.plan.uncertain };
        let files: &dyn Files = if has_old_tests { study.diff.old } else { &with_old_files };
        let files = if has_old_tests || has_old_files { files } else { study.diff.new };
        Ladder { project: Project { files, ..study.project }, ..ladder }.parts(command.kind, &targets)
    }

    fn tree(&mut self, role: Role, omissions: &Omissions, scratch: &Scratch) -> Result<Id> {
        if role == Role::OldTests && !self.trees.has(role) {
            self.trees.add(role, trees::old_tests(self.study));
        }
        let (tree, mut edits) = (self.trees.of(role, scratch)?, omissions.edits.clone());
        if role.has_the_fix() && !omissions.files.is_empty() {
            edits.extend(
                trees::old_tests(self.study).into_iter().filter(|(path, _)| omissions.files.contains(path)),
            );
        } else {
            edits.extend(
                omissions
                    .files
                    .iter()
                    .map(|path| (path.clone(), Edit::to(self.study.diff.changes[path].old.as_ref()))),
            );
        }
        if edits.is_empty() { Ok(tree) } else { scratch.compose(&tree, &edits) }
    }

    pub fn job(&mut self, need: Need, seen: &[Observation], scratch: &Scratch) -> Result<Job> {
        let id = need.job;
        let omissions = omissions::of(id.attempt, seen, &self.plan, self.study);
        let tree = self.tree(id.role, &omissions, scratch)?;
        // A file that is broken on purpose does not change which packages a side needs.
        let packages_of = match id.role {
            Role::BrokenFix(_) | Role::OldTests => self.trees.green.clone(),
            Role::BrokenTests(_) => self.trees.red.clone(),
            _ => tree.clone(),
        };
        let job = self.job_on(tree, &packages_of, id, need.timeout_ms, scratch)?;
        // Building a whole suite can take far longer than a look at it may.
        let is_limited = need.is_a_look && self.plan.kind(id.attempt).scope.is_wide();
        let build_timeout_ms = if is_limited { need.timeout_ms } else { job.build_timeout_ms };
        Ok(Job { parts: self.parts(id, seen, &omissions.files), build_timeout_ms, ..job })
    }

    pub fn job_on(
        &mut self,
        tree: Id,
        packages_of: &Id,
        id: JobId,
        timeout_ms: u64,
        scratch: &Scratch,
    ) -> Result<Job> {
        let Attempt { installs, builds, borrows, .. } = id.attempt;
        let needs = if installs { self.needs_of(packages_of, scratch)? } else { Needs::default() };
        if borrows {
            self.look_at_ignored_files(scratch)?;
        }

        Ok(Job {
            id,
            tree,
            install: needs.steps.into_iter().flatten().collect(),
            install_key: needs.key,
            build: self.build.iter().filter(|_| builds).flat_map(|build| build.steps.clone()).collect(),
            parts: self.command(id.attempt).map(|command| command.parts.clone()).unwrap_or_default(),
            build_timeout_ms: self.plan.timeout_ms,
            ignored: if borrows { self.plan.borrowable.clone() } else { Vec::new() },
            may_rewrite_lockfiles: !id.role.has_the_fix() && self.trees.may_rewrite_lockfiles,
            timeout_ms,
        })
    }
}
