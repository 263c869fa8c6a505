//! Whether evidence still describes the content.

use crate::model::content::{Changes, differing};
use crate::model::evidence::{Evidence, Subject};
use crate::model::finding::Finding;
use crate::model::path::RepoPath;
use crate::model::split::Why;

pub fn of(evidence: &Evidence, now: Option<&Changes>) -> Vec<Finding> {
    let Some(green) = &evidence.green else { return Vec::new() };
    let changed = now.map(|now| differing(&green.content.changes, now));
    let is_stale = changed.as_ref().is_none_or(|files| !files.is_empty());
    let mut findings = Vec::from_iter(is_stale.then(|| Finding::ContentChanged(changed.unwrap_or_default())));
    if let Some(red) = &evidence.red {
        let commands = red.choices.command.as_ref().zip(green.choices.command.as_ref());
        findings.extend(
            commands.filter(|(red, green)| !red.runs_the_same_as(green)).map(|_| Finding::CommandDiffers),
        );
        findings.extend(between(red, green));
    }
    findings
}

/// A recorded red and green may differ in the fix, and in nothing else.
fn between(red: &Subject, green: &Subject) -> Vec<Finding> {
    let same_base = red.content.anchor == green.content.anchor;
    let placements = |path: &RepoPath| [red, green].map(|subject| subject.split.0.get(path));
    let mut changed = differing(&red.content.changes, &green.content.changes);
    if !same_base {
        // From different commits, only files that both sides changed can be compared.
        let new =
            |subject: &Subject, path| subject.content.changes.get(path).map(|change| change.new.clone());
        changed = changed
            .iter()
            .filter(|path| new(red, path).zip(new(green, path)).is_some_and(|(a, b)| a != b))
            .cloned()
            .collect();
    }
    let is_a_test_change = |path: &&RepoPath| {
        let [on_red, on_green] = placements(path).map(|placement| placement.and_then(|it| it.tests.as_ref()));
        on_red != on_green
            || placements(path)
                .iter()
                .flatten()
                .any(|placement| matches!(placement.why, Why::NewData | Why::Unclear | Why::LocalEdit))
    };
    let is_a_fix = |path: &RepoPath| {
        let [on_red, on_green] = placements(path).map(|placement| {
            placement.filter(|it| !it.why.is_documentation()).and_then(|it| it.fix.as_ref())
        });
        on_red != on_green
    };

    let tests: Vec<_> = changed.iter().filter(is_a_test_change).cloned().collect();
    let has_a_fix = changed.iter().any(is_a_fix) && !green.split.fix_without_documentation().is_empty();
    [
        (!tests.is_empty()).then_some(Finding::TestsChanged(tests)),
        (!same_base).then_some(Finding::BaseChanged),
        (!has_a_fix).then_some(Finding::NoFix),
    ]
    .into_iter()
    .flatten()
    .collect()
}
