//! `prove --dry-run`: the plan, with nothing run and nothing written.

use super::packages;
use super::revisions::{Aim, Revisions};
use super::study::{Study, study};
use crate::ecosystem::for_the_checkout;
use crate::ecosystem::ladder::Command;
use crate::error::Result;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Scope;
use crate::model::spec::TypedCommand;
use crate::model::step::{Step, shown};
use crate::options::CommitOptions;
use crate::render::json::{DryRun, PlannedCommand, PlannedFile};
use crate::system::cache::Cache;
use crate::system::disk::CheckoutFiles;
use crate::system::scratch::Survey;
use crate::workflow::Context;

/// The command that `prove` would start with, as a line for the checkout.
pub fn first_command(context: &Context, options: &CommitOptions) -> Result<Option<TypedCommand>> {
    let revisions = Revisions::resolve(context, &Aim::Checkout, options)?;
    let change = revisions.change(context, &mut context.store.read()?.report.artifacts, None)?;
    study(context, &revisions, &change, (&Survey::of(context.repo)?.ignored, true), |study| {
        let Some(command) = study.commands.iter().find(|it| it.kind.scope != Scope::Listed) else {
            return Ok(None);
        };
        let (line, cwd) = shown(command.parts.iter().flat_map(|part| part.builds.iter().chain([&part.test])));
        Ok(Some(TypedCommand { line: for_the_checkout(&line, &cwd, study.project), cwd }))
    })
}

/// Each step that could run before the tests, once.
fn preparations(context: &Context, study: &Study) -> Vec<Step> {
    let (request, checkout) = (&study.revisions.request, CheckoutFiles::new(context.repo));
    let sides = [study.diff.new, study.diff.old].into_iter().filter(|_| request.setup.is_empty());
    let installs = sides.filter_map(|side| packages::needs(side, &checkout, study).steps).flatten();
    let build = study.build(&study.plan.fix).into_iter().flat_map(|build| build.steps);
    let folder = study.commands.first().map(|command| command.shown().1).unwrap_or_default();
    let setup = request.setup.iter().map(|line| Step::typed(Phase::Setup, line, &folder));
    let own = study.commands.iter().flat_map(|command| &command.parts).flat_map(|part| part.builds.clone());
    let mut known = std::collections::HashSet::new();
    installs
        .chain(build)
        .chain(setup)
        .chain(own)
        .filter(|step| known.insert((step.line(), step.cwd.clone())))
        .collect()
}

pub fn dry_run(context: &Context, aim: &Aim, options: &CommitOptions) -> Result<DryRun> {
    let (repo, revisions) = (context.repo, Revisions::resolve(context, aim, options)?);
    let change = revisions.change(context, &mut context.store.read()?.report.artifacts, None)?;
    revisions.request.require_matches(&change.changes)?;
    let ignored = Survey::of(repo)?.ignored;
    study(context, &revisions, &change, (&ignored, false), |study| {
        let borrowed = study.borrow_plan(context, &Cache::of_user()?.slot_folder(&repo.top), &ignored)?;
        let safe = |text: &str| context.redactor.redact(text).to_string();
        let planned =
            |(line, cwd): (String, RepoPath)| PlannedCommand { line: safe(&line), cwd: cwd.to_string() };
        let commands: Vec<_> = study.commands.iter().map(Command::shown).map(planned).collect();
        let preparations = preparations(context, study)
            .iter()
            .map(|step| planned((step.line(), step.cwd.clone())))
            .collect();
        let split = &study.sides.split;
        Ok(DryRun {
            base: revisions.base.name.clone(),
            merge_base: revisions.merge_base.short().to_owned(),
            command: commands.first().map(|command| command.line.clone()),
            preparations,
            commands,
            split: split.into(),
            files: split.0.iter().map(|(path, placement)| PlannedFile::new(path, placement)).collect(),
            borrowed: borrowed.describe(&repo.top).iter().map(|path| safe(path)).collect(),
        })
    })
}
