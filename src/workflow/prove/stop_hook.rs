//! `stop-hook`: proves the checkout for a coding agent, apart from the evidence that the agent made.

use super::revisions::{Aim, Revisions};
use super::{Prover, gate, study};
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::gate::scope::Depth;
use crate::judge::shortcuts::{self, Burden};
use crate::model::claim::{Claim, Description};
use crate::model::evidence::{Binding, RunArtifacts};
use crate::model::plan::Reach;
use crate::model::text::digest;
use crate::options::CommitOptions;
use crate::render;
use crate::system::cache::Cache;
use crate::system::git::both;
use crate::system::git::snapshot::Snapshot;
use crate::system::signals;
use crate::system::store::HookAnswer;
use crate::workflow::execute::Show;
use crate::workflow::status::{self, LoadedReport};
use crate::workflow::{Context, checkout};

/// What to tell the agent. `None` if it may stop.
pub fn objection(context: &Context, options: &CommitOptions, only_claimed: bool) -> Result<Option<String>> {
    let mut revisions = match Revisions::resolve(context, &Aim::Checkout, options) {
        // With no commit or no base there is no change. A base that the hook's own line names must exist.
        Err(error) if error.exit == Exit::Repository && options.base.base.is_none() => return Ok(None),
        resolved => resolved?,
    };
    let stored = context.store.read()?.report;
    let (mut artifacts, start) = (stored.artifacts, &revisions.merge_base);
    checkout::prune(context.repo, &mut artifacts);
    let (messages, change) =
        both(|| gate::messages(context, start, "HEAD"), || revisions.change(context, &mut artifacts, None));
    let (description, change) = (Description { pull_request: None, commit_messages: messages? }, change?);
    if change.changes.is_empty() {
        return Ok(None);
    }
    // A new run of `prove` counts too, since the agent may have installed what was missing.
    let agents_runs: Vec<_> = stored.evidence.runs.iter().map(|seen| seen.total_ms).collect();
    let settings = (env!("CARGO_PKG_VERSION"), options, only_claimed, &revisions.gate);
    let question = digest(format!(
        "{:?}",
        (settings, start, &revisions.branch, &description, &change.changes, agents_runs)
    ));
    if let Some(last) = context.store.hook_answer().filter(|last| last.question == question) {
        return Ok(last.objection);
    }
    revisions.request.guards_other_tests = true;
    if revisions.request.reach != Reach::Suite {
        revisions.request.reach = Reach::SuiteForAWhile;
    }
    let is_documentation = study::divided(context, &revisions, &change, |_, sides| {
        Ok(sides.split.0.values().all(|it| it.why.is_documentation() && it.tests.is_none()))
    })?;
    let objection = if is_documentation {
        None
    } else {
        let burden = burden(context, &revisions, &description, &change, only_claimed)?;
        run_the_tests(context, &revisions, &burden, artifacts)?
    };
    context.store.keep_hook_answer(&HookAnswer { question, objection: objection.clone() })?;
    Ok(objection)
}

/// Waivers are not read, since nothing tells the agent's from its user's.
fn burden(
    context: &Context,
    revisions: &Revisions,
    description: &Description,
    change: &Snapshot,
    only_claimed: bool,
) -> Result<Burden> {
    let claim = description
        .claim(&revisions.gate, &context.redactor)
        .or(revisions.gate.always.then_some(Claim::Always));
    let burden = match claim {
        Some(claim) => Burden::Claimed(claim),
        None if only_claimed => Burden::None,
        None => Burden::without_a_claim(description, revisions.branch.as_deref()),
    };
    let is_exempt = burden == Burden::None || gate::depth(context, revisions, change)? <= Depth::NoBehaviour;
    Ok(if is_exempt { Burden::None } else { burden })
}

fn run_the_tests(
    context: &Context,
    revisions: &Revisions,
    burden: &Burden,
    mut artifacts: RunArtifacts,
) -> Result<Option<String>> {
    signals::catch()?;
    let cache = Cache::of_user()?;
    let mut prover = Prover::open(context, &cache, Show::Nothing)?;
    let report = prover.prove(revisions, &mut artifacts, false)?;
    prover.close()?;
    signals::check()?;
    let (own, agents) = (LoadedReport::fresh(context, report), status::of_store(context, None)?);
    let evidence = &agents.stored.report.evidence;
    let is_about_this_change = evidence.binding == Binding::Checkout
        && evidence.green.as_ref().is_some_and(|green| green.content.anchor == revisions.merge_base);
    let has_other_proof = is_about_this_change && shortcuts::is_a_plain_proof(&agents.assess());
    let assessment = own.assess();
    let found = shortcuts::of(&assessment, burden, &revisions.gate.fail_on, has_other_proof);
    Ok(render::stop_hook::objection(&found, &own.view(&assessment), burden))
}
