//! `prove --dry-run`: the plan, with nothing run and nothing written.

use super::revisions::{Aim, Revisions};
use super::study::study;
use crate::ecosystem::for_the_checkout;
use crate::ecosystem::ladder::Command;
use crate::error::Result;
use crate::model::plan::Scope;
use crate::model::spec::TypedCommand;
use crate::model::step::shown;
use crate::options::CommitOptions;
use crate::render::json::{DryRun, PlannedCommand, PlannedFile};
use crate::system::cache::Cache;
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

pub fn dry_run(context: &Context, aim: &Aim, options: &CommitOptions) -> Result<DryRun> {
    let (repo, revisions) = (context.repo, Revisions::resolve(context, aim, options)?);
    let change = revisions.change(context, &mut context.store.read()?.report.artifacts, None)?;
    revisions.request.require_matches(&change.changes)?;
    let ignored = Survey::of(repo)?.ignored;
    study(context, &revisions, &change, (&ignored, false), |study| {
        let borrowed = study.borrow_plan(context, &Cache::of_user()?.slot_folder(&repo.top), &ignored)?;
        let safe = |text: &str| context.redactor.redact(text).to_string();
        let all_steps = |command: &Command| {
            shown(command.parts.iter().flat_map(|part| part.builds.iter().chain([&part.test])))
        };
        let lines = study.commands.iter().map(all_steps);
        let commands: Vec<_> =
            lines.map(|(line, cwd)| PlannedCommand { line: safe(&line), cwd: cwd.to_string() }).collect();
        let split = &study.halves.split;
        Ok(DryRun {
            base: revisions.base.name.clone(),
            merge_base: revisions.merge_base.short().to_owned(),
            command: study.commands.first().map(|command| safe(&command.shown().0)),
            commands,
            split: split.into(),
            files: split.0.iter().map(|(path, placement)| PlannedFile::new(path, placement)).collect(),
            borrowed: borrowed.describe(&repo.top).iter().map(|path| safe(path)).collect(),
        })
    })
}
