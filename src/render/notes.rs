//! What a reviewer is told beside the verdict: overrides, hints and the extra checks.

use std::collections::BTreeSet;

use super::invocation::Invocation;
use super::phrase::{Phrase, code, first_of, listed};
use super::view::outcome_words;
use crate::judge::Assessment;
use crate::judge::hints::{Concern, concerns};
use crate::model::conclusion::{OtherTests, Warning, WarningCode};
use crate::model::evidence::HunkResult;
use crate::model::finding::Strength;
use crate::model::hints::{DependencyChange, Hints};
use crate::model::job::Phase;
use crate::model::run::Sighting;
use crate::model::spec::PatternKind;
use crate::model::split::Why;
use crate::model::text::{counted, name_of, shell_line};

pub const POLICY_EDITED: &str = "This change edits the policy file.";

fn about<T: std::fmt::Display>(label: &str, items: impl IntoIterator<Item = T>) -> Option<Phrase> {
    Some(listed(items)).filter(|list| !list.is_empty()).map(|list| format!("{label}: {list}.").into())
}

pub fn pattern(sighting: &Sighting) -> Phrase {
    let demand = match sighting.kind {
        PatternKind::Match => "must match",
        PatternKind::NotMatch => "must not match",
        PatternKind::Contains => "must contain",
    };
    format!(
        "The output without the fix {demand} {}: {}.",
        code(&sighting.pattern),
        if sighting.found { "found" } else { "not found" }
    )
    .into()
}

pub fn other_tests(others: OtherTests) -> String {
    let (count, verb) =
        (counted(others.passed as usize, "other test"), if others.passed == 1 { "passes" } else { "pass" });
    let place = if others.is_suite { "in the whole suite" } else { "beside the change's" };
    let ending = if others.was_cut_short { ", as far as the run got before it was cut short" } else { "" };
    format!("{count} {place} still {verb}{ending}.")
}

pub fn warning(warning: &Warning) -> Phrase {
    let about = first_of(5, &warning.about);
    match warning.code {
        WarningCode::PassesWithoutFix => {
            format!("These tests of the change pass without the fix too: {about}.")
        }
        WarningCode::LeftOut => {
            format!("These tests already fail on the base or are flaky, and are left out: {about}.")
        }
        WarningCode::DropsTests => {
            format!(
                "These tests passed on the base, and the change deletes, skips or shuts them out: {about}."
            )
        }
        WarningCode::RewritesTests => {
            format!(
                "The base's version of these tests fails with the change, which edits them to pass: {about}."
            )
        }
        WarningCode::Declared => format!(
            "The author declared the bug with {}, and the runs did not find that out.",
            code(format!("--expect {}", warning.about.concat()))
        ),
        WarningCode::Skipped => format!("These tests of the change were skipped or did not run: {about}."),
        WarningCode::ReadsSource => {
            format!("These tests read the fixed source as text, so they may not check what it does: {about}.")
        }
        WarningCode::MockOnly => format!("These tests check only how a mock was called: {about}."),
        WarningCode::ExitCodeOnly => {
            "No runner named a failing test, so the proof rests on the command's exit code alone.".to_owned()
        }
        WarningCode::OtherPackages => {
            format!("Both sides ran with the checkout's packages, which differ from those in {about}.")
        }
        WarningCode::Stacked => {
            let option = code(shell_line(&["--base", &warning.about.concat()]));
            format!(
                "The change includes the branch {about}. To judge only what comes after it, add {option}."
            )
        }
    }
    .into()
}

/// Where and how the evidence was made.
pub fn provenance(assessment: &Assessment) -> Vec<Phrase> {
    let (evidence, found) = (&assessment.report.evidence, &assessment.found);
    let (plan, remarks) = (&evidence.plan, &evidence.remarks);
    let manner = if evidence.is_recorded() { "in the checkout" } else { "in a scratch copy" };
    let place =
        evidence.red.iter().chain(&evidence.green).map(|subject| subject.ci.as_ref()).min().map(|run| {
            match run {
                Some(run) => format!("Ran in CI ({}), {manner}.", code(run)),
                None => format!("Ran locally, {manner}. Until it is rerun, this is the author's word."),
            }
        });
    let strength = assessment.strength().map(|strength| {
        let meaning = match strength {
            Strength::Tests => "named tests failed, then passed",
            Strength::ExitCode => "the command failed, then passed",
            Strength::Declared => {
                "what happens without the fix is no ordinary test failure, and was declared to be the bug"
            }
        };
        format!("Strength {}: {meaning}.", code(name_of(strength)))
    });
    let has_run = !found.green.runs.is_empty();
    let source = match evidence.choices().and_then(|choices| choices.command_id.as_ref()) {
        Some(id) => Some(format!("The command is the policy's {}.", code(id))),
        None if !plan.declared.is_empty() => {
            Some(format!("The command is the policy's {}.", listed(&plan.declared)))
        }
        None => (plan.is_inferred && has_run).then(|| "The command was inferred from the change.".to_owned()),
    };
    let installed = (has_run && found.attempt.installs)
        .then(|| "A side that needs other packages than the checkout installed its own.".to_owned());
    let built = plan
        .build
        .as_ref()
        .filter(|_| has_run && found.attempt.builds)
        .map(|build| format!("Each side was built with {}.", code(build)));
    let mut notes: Vec<Phrase> =
        [place, strength, source, installed, built].into_iter().flatten().map(Phrase::from).collect();
    notes.extend(about(
        "These ignored files were copied from the checkout",
        plan.borrowable.iter().filter(|_| found.attempt.borrows),
    ));
    notes
        .extend(found.attempt.links_home.then(|| "The tests could read all of the real home folder.".into()));
    notes.extend(about(
        "The tests differ between the two commits, so both ran the later version of",
        &remarks.grafted_tests,
    ));
    if let Some(outcome) = found.merge_base.outcome() {
        let cause = match &remarks.later_base {
            Some(later) => {
                format!("The fixed commit holds newer commits of the base, up to {}", code(later.short()))
            }
            None => {
                format!("The commit without the fix holds more than tests ({})", listed(&remarks.red_extras))
            }
        };
        notes.push(format!("{cause}, so the merge base was run too: it {}.", outcome_words(outcome)).into());
    }
    if let Some(subject) = evidence.subject().filter(|_| !evidence.is_recorded() && has_run) {
        notes.extend(about("The fix is the change to", &plan.fix));
        notes.extend(about(
            "These files could be test or fix, and both sides had their new version",
            subject.split.uncertain(),
        ));
    }
    notes
}

/// Every departure from the defaults that could sway the verdict.
pub fn overrides(assessment: &Assessment) -> Vec<Phrase> {
    let (report, mut notes) = (assessment.report, Vec::new());
    let evidence = &report.evidence;
    if report.review.as_ref().is_some_and(|review| review.hints.policy_changed) {
        let effect = if evidence.is_recorded() || evidence.remarks.policy_from_checkout {
            ""
        } else {
            " The base's policy was used."
        };
        notes.push(format!("{POLICY_EDITED}{effect}").into());
    }
    notes.extend(
        evidence
            .remarks
            .policy_from_checkout
            .then(|| "The base has no policy file, so the checkout's was read.".into()),
    );
    notes.extend(evidence.remarks.was_unconfined.then(|| {
        "This system cannot confine a step, so the tests ran unconfined and could write anywhere.".into()
    }));
    let allowed: BTreeSet<_> = evidence
        .runs
        .iter()
        .filter(|seen| seen.stopped_in != Phase::Setup)
        .flat_map(|seen| &seen.setup_changes)
        .collect();
    notes.extend(about("Setup changed these allow-listed files", allowed));
    for (why, label) in [
        (Why::TestOption, "Counted as tests by an override"),
        (Why::FixOption, "Counted as the fix by an override"),
    ] {
        let placements = evidence.subject().into_iter().flat_map(|subject| &subject.split.0);
        notes.extend(about(
            label,
            placements.filter(|(_, placement)| placement.why == why).map(|(path, _)| path),
        ));
    }
    let choices = || evidence.red.iter().chain(&evidence.green).map(|subject| &subject.choices);
    notes.extend(about("Setup on each side", choices().flat_map(|it| &it.setup_commands)));
    let options: BTreeSet<_> = choices().flat_map(Invocation::options).collect();
    notes.extend(Vec::from_iter(options).chunks(10).filter_map(|some| about("Options", some)));
    notes
}

fn dependency(change: &DependencyChange) -> Phrase {
    let (name, manifest) = (code(&change.name), code(&change.manifest));
    match (&change.old, &change.new) {
        (Some(old), Some(new)) => {
            format!("Dependency {name} went from {} to {} in {manifest}.", code(old), code(new))
        }
        (None, Some(new)) => format!("Dependency {name} {} was added to {manifest}.", code(new)),
        (_, None) => format!("Dependency {name} was removed from {manifest}."),
    }
    .into()
}

/// The reasons for the review level.
pub fn hint_reasons(hints: &Hints) -> Vec<Phrase> {
    let reason = |concern| match concern {
        Concern::Policy => vec![POLICY_EDITED.into()],
        Concern::VeryLarge | Concern::Large => {
            vec![
                format!(
                    "The change is large: {}, {}.",
                    counted(hints.changed_files, "file"),
                    counted(hints.added_lines + hints.deleted_lines, "line")
                )
                .into(),
            ]
        }
        Concern::Dependencies => hints.dependencies.iter().map(dependency).collect(),
        Concern::CheckFiles => Vec::from_iter(about("CI files or attributes changed", &hints.check_files)),
        Concern::DeletedTests => Vec::from_iter(about("Tests were deleted", &hints.deleted_tests)),
        Concern::Lockfiles => Vec::from_iter(about("Lockfiles changed", &hints.lockfiles)),
        Concern::Unlocked => {
            Vec::from_iter(about("Dependencies changed without their lockfile", &hints.unlocked_manifests))
        }
        Concern::Unreadable => {
            Vec::from_iter(about("Manifests could not be parsed", &hints.unreadable_manifests))
        }
        Concern::Generated => Vec::from_iter(about("Generated files", &hints.generated)),
        Concern::Binary => Vec::from_iter(about("Binary or very large files", &hints.binary)),
    };
    let mut concerns = concerns(hints);
    // Dependencies can be many, and must not push the rest out of a list that is cut.
    concerns.sort_by_key(|concern| *concern == Concern::Dependencies);
    concerns.into_iter().flat_map(reason).collect()
}

/// The results of `--old-tests` and `--hunks`.
pub fn extra_checks(assessment: &Assessment) -> Vec<Phrase> {
    let mut notes = Vec::new();
    if let Some(old) = &assessment.conclusion.old_tests {
        notes.push(match about("These tests passed on the base and fail on the fixed code, so the change rewrote or deleted their expectations", &old.broken) {
            Some(broken) => broken,
            None if old.checked => "The change rewrote or deleted no test that would fail on the fixed code.".into(),
            None => "The base's tests were not run on the fixed code, or gave no result.".into(),
        });
    }
    if let Some(hunks) = &assessment.conclusion.hunks {
        let with = |result| {
            hunks
                .iter()
                .filter(move |hunk| hunk.result == result)
                .map(|hunk| format!("{}:{}", hunk.path, hunk.line))
        };
        notes.push(
            format!(
                "The test pins {} of {} in the fix.",
                with(HunkResult::Pinned).count(),
                counted(hunks.len(), "hunk")
            )
            .into(),
        );
        notes.extend(about(
            "The test still passes without each of these, which does not mean that they are unneeded",
            with(HunkResult::Unpinned),
        ));
        notes.extend(about(
            "The code does not build or load without each of these",
            with(HunkResult::DidNotLoad),
        ));
        notes.extend(about("Not tried", with(HunkResult::NotTried)));
    }
    notes
}
