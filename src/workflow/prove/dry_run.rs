//! `prove --dry-run`: the plan, with nothing run and nothing written.

use super::revisions::{Aim, Revisions};
use super::study::study;
use crate::error::Result;
use crate::model::step::shown;
use crate::options::CommitOptions;
use crate::render::json::{DryRun, PlannedCommand, PlannedFile};
use crate::system::cache::Cache;
use crate::system::scratch::Survey;
use crate::workflow::Context;

pub fn dry_run(context: &Context, aim: &Aim, options: &CommitOptions) -> Result<DryRun> {
    let (repo, revisions) = (context.repo, Revisions::resolve(context, aim, options)?);
    let change = revisions.change(context, &mut context.store.read()?.report.artifacts, None)?;
    revisions.request.require_matches(&change.changes)?;
    let ignored = Survey::of(repo)?.ignored;
    study(context, &revisions, &change, (&ignored, false), |study| {
        let borrowed = study.borrow_plan(context, &Cache::of_user()?.slot_folder(&repo.top), &ignored)?;
        let safe = |text: &str| context.redactor.redact(text).to_string();
        let lines = study.commands.iter().map(|command| shown(command.parts.iter().map(|part| &part.test)));
        let commands: Vec<_> =
            lines.map(|(line, cwd)| PlannedCommand { line: safe(&line), cwd: cwd.to_string() }).collect();
        let split = &study.halves.split;
        Ok(DryRun {
            base: revisions.base.name.clone(),
            merge_base: revisions.merge_base.short().to_owned(),
            command: commands.first().map(|command| command.line.clone()),
            commands,
            split: split.into(),
            files: split.0.iter().map(|(path, placement)| PlannedFile::new(path, placement)).collect(),
            borrowed: borrowed.describe(&repo.top).iter().map(|path| safe(path)).collect(),
        })
    })
}
