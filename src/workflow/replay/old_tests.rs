//! `--old-tests`: the base's tests on the fixed code.

use super::session::Session;
use crate::ecosystem::Project;
use crate::ecosystem::infer::ChangedTests;
use crate::error::Result;
use crate::judge::{outcome, transitions};
use crate::model::content::{Changes, Diff, Id};
use crate::model::evidence::OldTests;
use crate::model::path::RepoPath;
use crate::model::results::Test;
use crate::model::run::{Outcome, Run};
use crate::split::{Edits, divide};
use crate::system::signals;

pub fn check(session: &mut Session, merge_base: &Id) -> Result<OldTests> {
    let study = session.study;
    let edited: Vec<_> =
        study.divided.split.tests().into_iter().filter(|path| !study.diff.changes[path].is_added()).collect();
    if edited.is_empty() {
        return Ok(OldTests { broken: Vec::new(), checked: true });
    }
    // Red is the old code with the new tests, so red of the reverse change is the new code with the old tests.
    let changes: Changes =
        study.diff.changes.iter().map(|(path, change)| (path.clone(), change.reversed())).collect();
    let reverse = Diff { changes: &changes, old: study.diff.new, new: study.diff.old };
    let divided = divide(reverse, &session.orders.rules());
    let inferred = ChangedTests::find(reverse, &divided.split, &RepoPath::default())
        .whole_files(Project { files: reverse.new, ..study.project });
    let worktree = &session.workshop.scratch;
    let (fixed, base) =
        (worktree.compose(&session.trees.green, &divided.red)?, worktree.compose(merge_base, &Edits::new())?);

    let has_result = |run: &Run| matches!(outcome(run), Outcome::Passed | Outcome::Failed);
    // The user's command may name a test that the base does not have.
    for command in session.orders.command.iter().chain(&inferred) {
        let spec = session.orders.spec(command).for_green();
        let mut probe = |label, tree| {
            if signals::received().is_some() { Ok(None) } else { session.probe(label, tree, &spec) }
        };
        let Some(on_fixed) = probe("the base's tests on the fixed code", &fixed)?.filter(has_result) else {
            continue;
        };
        if outcome(&on_fixed) == Outcome::Passed {
            return Ok(OldTests { broken: Vec::new(), checked: true });
        }
        if let Some(on_base) = probe("the base's tests on the base", &base)?.filter(has_result) {
            return Ok(OldTests { broken: broken(&on_base, &on_fixed, &edited), checked: true });
        }
    }
    Ok(OldTests::default())
}

/// Where the runner names no test, the edited test files stand for them.
fn broken(on_base: &Run, on_fixed: &Run, edited: &[RepoPath]) -> Vec<String> {
    let all_passed = outcome(on_base) == Outcome::Passed;
    if on_fixed.results.failures.is_empty() {
        return edited.iter().filter(|_| all_passed).map(ToString::to_string).collect();
    }
    let passed = |test: &&Test| {
        transitions::passed_in(test, &on_base.results) || all_passed && !on_base.results.names_passes
    };
    on_fixed.results.failures.iter().filter(passed).map(|test| test.name().to_owned()).collect()
}
