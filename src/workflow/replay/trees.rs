//! Builds the commits that are run.

use super::Study;
use super::ends::Ends;
use crate::ecosystem::is_lockfile;
use crate::error::Result;
use crate::model::content::{Diff, Id};
use crate::model::evidence::{Method, Replay};
use crate::model::path::RepoPath;
use crate::model::split::Why;
use crate::split::classify::is_documentation;
use crate::split::{Divided, Edits, Rules, all_of, divide};
use crate::system::git::objects::Objects;
use crate::system::git::snapshot;
use crate::system::scratch::Scratch;

/// Commits in the private repository.
pub struct Trees {
    pub green: Id,
    pub red: Id,
    /// The merge base with green's tests, where red is more than that or the base has moved on.
    pub merge_base: Option<Id>,
    /// The same with red's helpers, for when the tests do not load without them.
    pub merge_base_with_helpers: Option<Id>,
    pub may_rewrite_lockfiles: bool,
}

/// Also notes in `replay` how a given red commit differs from the others.
pub fn build(
    worktree: &Scratch,
    ends: &Ends,
    study: &Study,
    objects: &Objects,
    replay: &mut Replay,
) -> Result<Trees> {
    let green = match &ends.green {
        Some(commit) => worktree.compose(commit, &Edits::new())?,
        None => worktree.compose(&ends.merge_base, &all_of(study.diff.changes))?,
    };
    let base_with_tests = worktree.compose(&ends.merge_base, &study.divided.red)?;
    let mut trees = Trees {
        green,
        red: base_with_tests,
        merge_base: None,
        merge_base_with_helpers: None,
        may_rewrite_lockfiles: study.divided.has_grafted_manifest(),
    };
    if let (Method::VerifyCommits { red }, Some(green)) = (&ends.method, &ends.green) {
        let between = red_to_green(worktree, (red, green), ends.orders.rules(), study, objects)?;
        let grafted = worktree.compose(red, &between.red)?;
        replay.fix = between.split.fix();
        replay.grafted_tests = between.split.tests();
        let extras = snapshot::between(&worktree.git, &trees.red, &grafted)?.into_keys();
        replay.red_extras = extras
            .filter(|path| !is_documentation(path) && !is_lockfile(path) || replay.fix.contains(path))
            .collect();
        trees.may_rewrite_lockfiles |= between.has_grafted_manifest();
        let base_with_tests = std::mem::replace(&mut trees.red, grafted);
        let is_helper = |path: &RepoPath| replay.red_extras.contains(path) && !replay.fix.contains(path);
        let helpers: Edits =
            all_of(study.diff.changes).into_iter().filter(|(path, _)| is_helper(path)).collect();
        trees.merge_base_with_helpers =
            (!helpers.is_empty()).then(|| worktree.compose(&base_with_tests, &helpers)).transpose()?;
        trees.merge_base = Some(base_with_tests).filter(|_| !replay.red_extras.is_empty());
        if let Some(later) = &ends.later_base {
            let own = red_to_green(worktree, (later, green), ends.orders.rules(), study, objects)?;
            (trees.merge_base, trees.merge_base_with_helpers) =
                (Some(worktree.compose(later, &own.red)?), None);
        }
    }
    Ok(trees)
}

/// A file that the whole change puts on red stays there, even if red's commit already had a version of it.
fn red_to_green(
    worktree: &Scratch,
    (red, green): (&Id, &Id),
    mut rules: Rules,
    study: &Study,
    objects: &Objects,
) -> Result<Divided> {
    let on_red = study
        .divided
        .split
        .0
        .iter()
        .filter(|(_, placement)| placement.fix.is_none() && placement.why != Why::OnlyTestsChanged);
    rules.settled = on_red.map(|(path, placement)| (path.clone(), placement.why)).collect();
    let changes = snapshot::between(&worktree.git, red, green)?;
    Ok(divide(
        Diff { changes: &changes, old: &objects.before(red, &changes), new: &objects.after(green, &changes) },
        &rules,
    ))
}
