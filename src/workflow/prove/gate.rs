//! Gathers what the gate decides on before anything runs.

use bstr::ByteSlice;

use super::revisions::{Aim, Revisions};
use super::study;
use crate::error::{Error, Result};
use crate::judge::gate;
use crate::judge::gate::scope::{self, Depth};
use crate::model::claim::{Description, PullRequest};
use crate::model::content::Id;
use crate::model::evidence::{GateRecord, RunArtifacts};
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::split::{Placement, Why};
use crate::options::CommitOptions;
use crate::paths::is_about_the_project;
use crate::split::Rules;
use crate::split::classify::by_name;
use crate::system::git::fields;
use crate::system::git::snapshot::Snapshot;
use crate::system::pull_request::{self, Trigger};
use crate::workflow::Context;

/// The messages of the commits after `start` and up to `ends`, the oldest first.
pub fn messages(context: &Context, start: &Id, ends: &str) -> Result<Vec<String>> {
    let list = [
        "rev-list",
        "--reverse",
        "--topo-order",
        "--no-commit-header",
        "--encoding=UTF-8",
        "--format=%B%x00",
    ];
    let listed = context.repo.git.output(&[&list[..], &[ends, &format!("^{start}"), "--"]].concat())?;
    let messages = fields(&listed).map(|message| message.to_str_lossy().trim().to_owned());
    Ok(messages.filter(|message| !message.is_empty()).collect())
}

/// Whether it is the README, the changelog or the like, and no option or policy says otherwise.
fn is_a_front_page(path: &RepoPath, rules: &Rules) -> bool {
    path.parent().is_top()
        && is_about_the_project(path)
        && !rules.overrides.iter().any(|(globs, _)| globs.matches(path))
}

/// How far the fix reaches, going by the split that `prove` would make.
pub fn depth(context: &Context, revisions: &Revisions, change: &Snapshot) -> Result<Depth> {
    let (rules, skipped) = (revisions.request.rules(), Globs::new(&revisions.gate.skip_paths)?);
    // The split would search every file for one that reads these, but nobody wants a test for their wording.
    if change.changes.keys().all(|path| is_a_front_page(path, &rules)) {
        return Ok(Depth::NoCode);
    }
    study::divided(context, revisions, change, |diff, sides| {
        let (split, mut fix) = (&sides.split, sides.split.fix_without_documentation());
        // A policy that comes with the change could call all of it tests.
        let may_be_the_fix = |(path, placement): &(&RepoPath, &Placement)| match placement.why {
            Why::TestOption => revisions.policy_from_checkout,
            Why::Unclear | Why::NewData => by_name(path).is_none(),
            _ => false,
        };
        fix.extend(split.0.iter().filter(may_be_the_fix).map(|(path, _)| path.clone()));
        Ok(scope::depth(&fix, split, diff, &skipped))
    })
}

fn screen(
    context: &Context,
    revisions: &Revisions,
    description: &Description,
    artifacts: &RunArtifacts,
) -> Result<GateRecord> {
    gate::screen(description, &revisions.gate, &context.redactor, || {
        depth(context, revisions, &revisions.change(context, &mut artifacts.clone(), None)?)
    })
}

fn described(
    context: &Context,
    revisions: &Revisions,
    pull_request: Option<PullRequest>,
) -> Result<Description> {
    Ok(Description {
        pull_request,
        commit_messages: messages(context, &revisions.merge_base, revisions.tip())?,
    })
}

/// For `prove --gate`, which in a CI job also reads the pull request.
pub fn screen_this_job(
    context: &Context,
    revisions: &Revisions,
    artifacts: &RunArtifacts,
) -> Result<GateRecord> {
    let pull_request = match pull_request::trigger()? {
        Trigger::MergeQueue => return Ok(GateRecord::MergeQueue),
        Trigger::PullRequest(request) => Some(request),
        Trigger::Other => None,
    };
    screen(context, revisions, &described(context, revisions, pull_request)?, artifacts)
}

/// For `audit --gate`. A commit stands for the pull request that was merged or squashed into it.
pub fn screen_in_history(context: &Context, revisions: &Revisions, aim: &Aim) -> Result<GateRecord> {
    let mut description = described(context, revisions, None)?;
    if matches!(aim, Aim::Commit(_)) {
        let own = description.commit_messages.pop().unwrap_or_default();
        description.pull_request =
            Some(gate::merge::pull_request(&own, !description.commit_messages.is_empty()));
    }
    screen(context, revisions, &description, &RunArtifacts::new())
}

/// Whether `error` arose because the change is on an orphan branch, such as `gh-pages`.
pub fn has_no_common_history(context: &Context, aim: &Aim, options: &CommitOptions, error: &Error) -> bool {
    let repo = context.repo;
    let end = match aim {
        Aim::Checkout => "HEAD",
        Aim::Ref(name) => name,
        Aim::Commit(_) | Aim::Pair { .. } => return false,
    };
    let look = || {
        let ((_, base), end) = (context.base(options.base.base.as_deref())?, repo.commit(end)?);
        repo.find_merge_base(base.as_str(), end.as_str())
    };
    // A shallow clone may only lack the common commits.
    error.exit == crate::exit::Exit::Repository && !repo.is_shallow && matches!(look(), Ok(None))
}
