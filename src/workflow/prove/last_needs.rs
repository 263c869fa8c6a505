//! A project that needed its build or its ignored files for one proof will again, so the next starts with them.
//!
//! No result is remembered, and no options, since those that reached one fix may miss the next.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::jobs::Jobs;
use super::study::Study;
use crate::ecosystem::ladder::Command;
use crate::error::{Doing, Result};
use crate::model::evidence::Evidence;
use crate::model::run::Outcome;
use crate::model::text::digest;
use crate::system::scratch::Scratch;

#[derive(Serialize, Deserialize)]
struct Needs {
    builds: bool,
    borrows: bool,
}

/// There is one for each typed command, and one for all inferred commands of a folder.
fn file(scratch: &Scratch, study: &Study) -> Utf8PathBuf {
    let (line, cwd) = study.commands.first().map(Command::shown).unwrap_or_default();
    let typed = if study.revisions.request.command.is_some() { &line } else { "" };
    scratch.files().folder.join("last-needs").join(digest(format!("{cwd} {typed}")))
}

pub fn apply(scratch: &Scratch, jobs: &mut Jobs) {
    let stored = std::fs::read(file(scratch, jobs.study)).unwrap_or_default();
    let Ok(Needs { builds, borrows }) = serde_json::from_slice(&stored) else { return };
    jobs.plan.first.builds |= builds && jobs.plan.build.is_some();
    jobs.plan.first.borrows = borrows && !jobs.study.revisions.request.choices.no_borrow;
}

pub fn save(scratch: &mut Scratch, evidence: &Evidence, study: &Study) -> Result<()> {
    let (attempt, file) = (evidence.conclusion.attempt, file(scratch, study));
    if evidence.conclusion.green.outcome != Some(Outcome::Passed) {
        scratch.install_anew_next_time();
    }
    let needs =
        Needs { builds: attempt.builds, borrows: attempt.borrows && !evidence.plan.borrowable.is_empty() };
    // Only a proof shows that they helped. A build that was tried in vain may break the next change's tests.
    let is_proven = evidence.conclusion.findings.is_empty();
    if is_proven && (needs.builds || needs.borrows) {
        scratch.files().write(&file, serde_json::json!(needs).to_string()).doing("write", &file)
    } else {
        scratch.files().remove(&file).doing("remove", &file)
    }
}
