//! `--hunks`: undoes each hunk of the fix alone, to see whether the test notices.

use std::time::{Duration, Instant};

use super::session::Session;
use crate::ecosystem::is_lockfile;
use crate::error::Result;
use crate::judge::outcome;
use crate::model::content::Files;
use crate::model::evidence::{Hunk, HunkResult};
use crate::model::path::RepoPath;
use crate::model::run::Outcome;
use crate::model::spec::{Command, Expect, RunSpec};
use crate::split::classify::is_documentation;
use crate::split::hunks::Hunks;
use crate::split::{Edit, Edits};
use crate::system::git::objects::Objects;
use crate::system::git::snapshot;
use crate::system::signals;

const DEFAULT_BUDGET_MS: u64 = 120_000;

pub fn check(
    session: &mut Session,
    command: &Command,
    fix: &[RepoPath],
    budget_ms: Option<u64>,
) -> Result<Vec<Hunk>> {
    let deadline = Instant::now() + Duration::from_millis(budget_ms.unwrap_or(DEFAULT_BUDGET_MS));
    let (git, red, green) =
        (session.workshop.scratch.git.clone(), session.trees.red.clone(), session.trees.green.clone());
    let changes = snapshot::between(&git, &red, &green)?;
    let objects = Objects::open(&git)?;
    let (old, new) = (objects.before(&red, &changes), objects.after(&green, &changes));
    let spec = session.orders.spec(command);

    let mut found = Vec::new();
    let is_code = |path: &RepoPath| {
        !is_documentation(path) && !is_lockfile(path) && path.ancestors().any(|above| fix.contains(&above))
    };
    for (path, change) in changes.iter().filter(|(path, _)| is_code(path)) {
        let text = |files: &dyn Files| String::from_utf8(files.read(path)?).ok();
        let mut try_without = |line, undo: &dyn Fn() -> Edit| -> Result<()> {
            let result = try_edit(session, &spec, deadline, (path, line), undo)?;
            found.push(Hunk { path: path.clone(), line, result });
            Ok(())
        };
        match (text(&old), text(&new), &change.new) {
            (Some(old), Some(new), Some(entry)) if old != new => {
                let hunks = Hunks::new(&old, &new);
                for (index, line) in hunks.first_lines().into_iter().enumerate() {
                    try_without(line, &|| Edit::Write(entry.mode, hunks.without(index).into_bytes()))?;
                }
            }
            _ => try_without(1, &|| Edit::to(change.old.as_ref()))?,
        }
    }
    Ok(found)
}

fn try_edit(
    session: &mut Session,
    spec: &RunSpec,
    deadline: Instant,
    (path, line): (&RepoPath, usize),
    undo: &dyn Fn() -> Edit,
) -> Result<HunkResult> {
    let left_ms =
        deadline.saturating_duration_since(Instant::now()).as_millis().try_into().unwrap_or(u64::MAX);
    if left_ms == 0 || signals::received().is_some() {
        return Ok(HunkResult::NotTried);
    }
    let tree =
        session.workshop.scratch.compose(&session.trees.green, &Edits::from([(path.clone(), undo())]))?;
    let limited = RunSpec { timeout_ms: spec.timeout_ms.min(left_ms), ..spec.for_green() };
    Ok(
        match session
            .probe(&format!("without the hunk at {path}:{line}"), &tree, &limited)?
            .as_ref()
            .map(outcome)
        {
            Some(Outcome::Passed) => HunkResult::Unpinned,
            Some(Outcome::Failed | Outcome::Crashed) => HunkResult::Pinned,
            Some(Outcome::TimedOut) if limited.timeout_ms == spec.timeout_ms => HunkResult::Pinned,
            Some(Outcome::DidNotLoad) if spec.expect == Some(Expect::BuildError) => HunkResult::Pinned,
            None if Instant::now() >= deadline => HunkResult::NotTried,
            None | Some(Outcome::DidNotLoad | Outcome::NotStarted) => HunkResult::DidNotLoad,
            Some(_) => HunkResult::NotTried,
        },
    )
}
