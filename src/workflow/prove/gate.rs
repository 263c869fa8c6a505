//! Gathers what the gate decides on before anything runs.

use bstr::ByteSlice;

use super::revisions::Revisions;
use crate::error::Result;
use crate::judge::gate::{self, Claims};
use crate::model::evidence::{GateRecord, RunArtifacts};
use crate::system::environment;
use crate::system::git::{both, fields};
use crate::workflow::Context;

pub fn screen(context: &Context, revisions: &Revisions, artifacts: &RunArtifacts) -> Result<GateRecord> {
    let range = format!("{}..{}", revisions.merge_base, revisions.tip());
    let list = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%B%x00", &range, "--"];
    let (messages, change) =
        both(|| context.repo.git.output(&list), || revisions.change(context, &mut artifacts.clone(), None));
    let (description, labels) = environment::pull_request();
    let claims = Claims {
        commit_messages: fields(&messages?).map(|message| message.to_str_lossy().into_owned()).collect(),
        description,
        is_labelled_a_bug: labels.iter().any(|label| label.eq_ignore_ascii_case("bug")),
    };
    gate::screen(&claims, change?.changes.keys(), &revisions.gate, &context.redactor)
}
