//! What a reviewer is told beside the verdict: overrides, hints and the extra checks.

use std::collections::BTreeSet;

use super::phrase::{Phrase, code, listed};
use super::view::outcome_words;
use crate::judge::hints::{Concern, concerns};
use crate::judge::{Assessment, Strength, outcome};
use crate::model::evidence::{Choices, Evidence, HunkResult, Replay};
use crate::model::hints::{DependencyChange, Hints};
use crate::model::run::Sighting;
use crate::model::spec::{ArtifactPolicy, DEFAULT_TIMEOUT_MS, PatternKind};
use crate::model::split::Why;
use crate::model::text::counted;
use crate::split::classify::is_documentation;

pub const POLICY_EDITED: &str = "This change edits the policy file.";
const MISSING_NAME_ERRORS: &[&str] = &[
    "AttributeError",
    "ImportError",
    "NameError",
    "ReferenceError",
    "TypeError",
    "NoMethodError",
    "NoSuchMethodError",
    "NoClassDefFoundError",
    "ClassNotFoundException",
];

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
        "Red's output {demand} {}: {}.",
        code(&sighting.pattern),
        if sighting.found { "found" } else { "not found" }
    )
    .into()
}

/// Where and how the evidence was made.
pub fn provenance(assessment: &Assessment) -> Vec<Phrase> {
    let evidence = &assessment.report().evidence;
    let in_ci = match evidence {
        Evidence::Recorded { red, green } => red.iter().chain(green).map(|recording| recording.in_ci).min(),
        Evidence::Replayed(replay) => Some(replay.in_ci),
    };
    let manner = if evidence.replay().is_some() { "in a scratch worktree" } else { "in the checkout" };
    let place = in_ci.map(|in_ci| {
        if in_ci {
            format!("Ran in CI, {manner}.")
        } else {
            format!("Ran locally, {manner}. Until it is rerun, this is the author's word.")
        }
    });
    let strength = assessment.strength().map(|strength| {
        let meaning = match strength {
            Strength::Tests => "named tests failed, then passed",
            Strength::ExitCode => "no runner named a failing test, so only the exit codes speak",
            Strength::Declared => "red is no ordinary test failure, and was declared to be the bug",
        };
        format!("Strength {}: {meaning}.", code(super::name_of(strength)))
    });
    let source = match (
        choices(evidence).first().and_then(|choices| choices.command_id.as_ref()),
        evidence.replay(),
    ) {
        (Some(id), _) => Some(format!("The command is the policy's {}.", code(id))),
        (None, Some(replay)) if replay.typed.is_none() && replay.trial.green.is_some() => {
            Some("The command was inferred from the change.".to_owned())
        }
        _ => None,
    };
    let mut notes: Vec<Phrase> = [place, strength, source].into_iter().flatten().map(Phrase::from).collect();
    if let Some(replay) = evidence.replay() {
        notes.extend(about(
            "The tests differ between the refs, so red ran with green's",
            &replay.grafted_tests,
        ));
        if let Some(run) = &replay.trial.merge_base {
            let cause = match &replay.later_base {
                Some(later) => {
                    format!("Green holds newer commits of the base, up to {}", code(later.short()))
                }
                None => format!("Red holds more than tests ({})", listed(&replay.red_extras)),
            };
            notes.push(
                format!("{cause}, so the merge base was run too: it {}.", outcome_words(outcome(run))).into(),
            );
        }
        let fix = replay.fix.iter().filter(|path| replay.trial.red.is_some() && !is_documentation(path));
        notes.extend(about("Red is without the changes to", fix));
        notes.extend(about(
            "New files that are neither source nor test stayed on both sides",
            replay.subject.split.new_data(),
        ));
    }
    notes
}

fn choices(evidence: &Evidence) -> Vec<&Choices> {
    match evidence {
        Evidence::Recorded { red, green } => {
            red.iter().chain(green).map(|recording| &recording.choices).collect()
        }
        Evidence::Replayed(replay) => vec![&replay.choices],
    }
}

/// A test can flip just by using a name that the change adds.
pub fn missing_name(assessment: &Assessment) -> Option<Phrase> {
    let kinds: Option<BTreeSet<_>> = assessment
        .fail_to_pass()
        .iter()
        .map(|test| {
            test.how.as_deref().filter(|how| MISSING_NAME_ERRORS.iter().any(|error| how.ends_with(error)))
        })
        .collect();
    about(
        "No test failed an assertion. Check that this is the bug, and not just a name that the change adds",
        kinds?,
    )
}

/// Every departure from the defaults that could sway the verdict.
pub fn overrides(assessment: &Assessment) -> Vec<Phrase> {
    let report = assessment.report();
    let evidence = &report.evidence;
    let mut notes = Vec::new();
    if report.review.as_ref().is_some_and(|review| review.hints.policy_changed) {
        let effect = if evidence.replay().is_some_and(|replay| !replay.policy_from_checkout) {
            " The base's policy was used."
        } else {
            ""
        };
        notes.push(format!("{POLICY_EDITED}{effect}").into());
    }
    if let Some(replay) = evidence.replay() {
        notes.extend(
            replay
                .policy_from_checkout
                .then(|| "The base has no policy file, so the checkout's was read.".into()),
        );

        notes.extend(about("Setup changed these allow-listed files", &replay.trial.setup_changes));
    }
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
    let mut options = Vec::new();
    for spec in evidence.red().into_iter().chain(evidence.green()).map(|side| &side.spec) {
        options.extend(spec.expect.map(|expect| format!("--expect {}", expect.name())));
        options.extend(spec.junit.iter().map(|glob| format!("--junit {glob}")));
        options.extend(
            (spec.timeout_ms != DEFAULT_TIMEOUT_MS).then(|| format!("--timeout-ms {}", spec.timeout_ms)),
        );
    }
    for choices in choices(evidence) {
        let lists = [
            ("--test", &choices.test_globs),
            ("--fix", &choices.fix_globs),
            ("--borrow", &choices.borrow_globs),
            ("--allow-setup-change", &choices.allowed_setup_changes),
        ];
        options.extend(
            lists.iter().flat_map(|(option, globs)| globs.iter().map(move |glob| format!("{option} {glob}"))),
        );
        options.extend(choices.repeat.map(|runs| format!("--repeat {runs}")));
        options.extend(choices.no_borrow.then(|| "--no-borrow".to_owned()));
        options.extend(
            (choices.artifact_policy != ArtifactPolicy::default())
                .then(|| format!("--setup-artifact-policy {}", choices.artifact_policy.name())),
        );
        notes.extend(about("Setup on each side", &choices.setup_commands));
    }
    options.sort();
    options.dedup();
    notes.extend(options.chunks(10).filter_map(|some| about("Options", some)));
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
pub fn extra_checks(replay: &Replay) -> Vec<Phrase> {
    let mut notes = Vec::new();
    if let Some(old) = &replay.old_tests {
        notes.push(match about("These tests passed on the base and fail on the fixed code, so the change rewrote or deleted their expectations", &old.broken) {
            Some(broken) => broken,
            None if old.checked => "The change rewrote or deleted no test that would fail on the fixed code.".into(),
            None => "The base's tests were not run on the fixed code, or gave no result.".into(),
        });
    }
    if let Some(hunks) = &replay.hunks {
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
