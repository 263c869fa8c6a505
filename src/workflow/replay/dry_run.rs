//! `prove --dry-run`: the plan, with nothing run and nothing written.

use super::ends::{Aim, Ends};
use super::{session, study};
use crate::error::Result;
use crate::options::CommitOptions;
use crate::render::json::{DryRun, PlannedCommand, PlannedFile};
use crate::system::cache::Cache;
use crate::system::scratch::root_in;
use crate::workflow::Context;

pub fn dry_run(context: &Context, aim: &Aim, options: &CommitOptions) -> Result<DryRun> {
    let repo = context.repo;
    let ends = Ends::resolve(context, aim, options)?;
    let changes = ends.changes(context, &mut context.store.read()?.report.litter, None)?;
    study(context, &ends, &changes, |study, _| {
        let slot = Cache::of_user()?.slot_folder(&repo.top);
        let furnishing =
            session::furnishing(repo, (&slot, &root_in(&slot, repo)), &repo.ignored()?, &ends.orders, study)?;
        let shown = |text: &str| context.redactor.redact(text).to_string();
        let commands: Vec<_> = study
            .ladder
            .iter()
            .map(|command| PlannedCommand { line: shown(&command.line), cwd: command.cwd.to_string() })
            .collect();
        let split = &study.divided.split;
        Ok(DryRun {
            base: ends.base.name.clone(),
            merge_base: ends.merge_base.short().to_owned(),
            command: commands.first().map(|command| command.line.clone()),
            commands,
            split: split.into(),
            files: split.0.iter().map(|(path, placement)| PlannedFile::new(path, placement)).collect(),
            borrowed: furnishing.describe(&repo.top).iter().map(|path| shown(path)).collect(),
        })
    })
}
