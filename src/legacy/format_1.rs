//! Opens reports of format 1, which stored one merged run for each side.

use serde::Deserialize;

use super::Carried;
use crate::model::content::{Content, Id};
use crate::model::evidence::{
    Base, Binding, Choices, Evidence, Hunk, Method, OldTests, Remarks, Report, Review, RunArtifacts, Subject,
};
use crate::model::job::{Observation, Phase, Role};
use crate::model::path::RepoPath;
use crate::model::plan::{CommandKind, Packages, Plan, Scope, Style};
use crate::model::redact::{Redacted, Redactor};
use crate::model::run::{Ending, Outcome, Run};
use crate::model::spec::{DEFAULT_TIMEOUT_MS, StoredSpec};
use crate::model::split::Split;

#[derive(Deserialize)]
struct ReportV1 {
    evidence: EvidenceV1,
    review: Option<Review>,
    litter: RunArtifacts,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum EvidenceV1 {
    Recorded { red: Option<Box<Recording>>, green: Option<Box<Recording>> },
    Replayed(Box<Replay>),
}

#[derive(Deserialize)]
struct SubjectV1 {
    base: Base,
    content: Content,
    split: Split,
}

#[derive(Deserialize)]
struct MergedRun {
    #[serde(flatten)]
    run: Run,
    missed: Option<RepoPath>,
    runs: usize,
    dissent: Option<Outcome>,
}

#[derive(Deserialize)]
struct Side {
    spec: StoredSpec,
    run: MergedRun,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recording {
    subject: SubjectV1,
    side: Side,
    choices: Choices,
    in_ci: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replay {
    method: Method,
    subject: SubjectV1,
    commit: Option<Id>,
    binding: Binding,
    choices: Choices,
    typed: Option<StoredSpec>,
    in_ci: bool,
    #[serde(flatten)]
    remarks: Remarks,
    fix: Vec<RepoPath>,
    trial: Trial,
    probes: Probes,
    old_tests: Option<OldTests>,
    hunks: Option<Vec<Hunk>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trial {
    red: Option<Side>,
    green: Option<Side>,
    merge_base: Option<MergedRun>,
    obstacle: Option<Obstacle>,
    setup_changes: Vec<RepoPath>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Obstacle {
    NoTest,
    NoCommand,
    SetupFailed { command: Redacted, ending: Ending, excerpt: Option<Redacted> },
    SetupBreach { files: Vec<RepoPath> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Probes {
    fix_loaded: Option<bool>,
    new_tests_ran: Option<bool>,
    lacking: Vec<RepoPath>,
    passes_elsewhere: bool,
    build_command: Option<String>,
    differing_manifests: Vec<RepoPath>,
}

fn subject(
    old: SubjectV1,
    mut choices: Choices,
    side: Option<&Side>,
    typed: Option<StoredSpec>,
    in_ci: bool,
) -> Subject {
    if let Some(spec) = side.map(|side| &side.spec).or(typed.as_ref()) {
        (choices.junit, choices.expect) = (spec.junit.clone(), spec.expect);
        choices.timeout_ms = Some(spec.timeout_ms).filter(|&ms| ms != DEFAULT_TIMEOUT_MS);
    }
    let sightings = side.iter().flat_map(|side| &side.run.run.sightings);
    choices.patterns = sightings.map(|it| (it.kind, it.pattern.clone())).collect();
    choices.command = typed;
    let ci = in_ci.then(|| Redactor::default().redact("a run that was not named"));
    Subject { base: old.base, content: old.content, split: old.split, choices, ci }
}

/// A merged run held only what was true of every repeat, so it stands for each of them.
fn add_runs(
    (evidence, carried): (&mut Evidence, &mut Carried),
    role: Role,
    spec: &StoredSpec,
    merged: MergedRun,
) {
    let MergedRun { mut run, missed, runs, dissent } = merged;
    run.missing.files.extend(missed.iter().map(|path| Redactor::default().redact(path.as_str())));
    evidence.plan.absent_on_red.extend(missed);
    carried.dissent.extend(dissent.map(|outcome| (role, outcome)));
    evidence
        .runs
        .extend(std::iter::repeat_n(Observation::of(role, spec.clone(), run), runs.clamp(1, 10_000)));
}

fn recorded(red: Option<Box<Recording>>, green: Option<Box<Recording>>, carried: &mut Carried) -> Evidence {
    let mut evidence =
        Evidence { plan: Plan { is_recorded: true, ..Plan::default() }, ..Evidence::default() };
    for (role, recording) in [(Role::Red, red), (Role::Green, green)] {
        let Some(Recording { subject: old, side, choices, in_ci }) = recording.map(|it| *it) else {
            continue;
        };
        let new = subject(old, choices, Some(&side), Some(side.spec.clone()), in_ci);
        evidence.plan.expect = evidence.plan.expect.or(side.spec.expect);
        *(if role == Role::Red { &mut evidence.red } else { &mut evidence.green }) = Some(new);
        add_runs((&mut evidence, carried), role, &side.spec, side.run);
    }
    evidence
}

fn replayed(old: Replay, carried: &mut Carried) -> Evidence {
    let Replay { trial, probes, .. } = old;
    let side = trial.red.as_ref().or(trial.green.as_ref());
    let spec = side.map(|side| side.spec.clone()).or(old.typed.clone()).unwrap_or_default();
    let has_no_command = matches!(trial.obstacle, Some(Obstacle::NoTest | Obstacle::NoCommand));
    let plan = Plan {
        is_inferred: old.typed.is_none(),
        commands: Vec::from_iter(
            (!has_no_command).then_some(CommandKind { scope: Scope::Files, style: Style::Project }),
        ),
        expect: spec.expect,
        fix: if old.subject.split.fix().is_empty() { Vec::new() } else { old.fix },
        test_files: if matches!(trial.obstacle, Some(Obstacle::NoTest)) {
            Vec::new()
        } else {
            old.subject.split.tests()
        },
        has_merge_base: trial.merge_base.is_some(),
        build: probes.build_command,
        withheld: probes.lacking,
        packages: Packages { differing: probes.differing_manifests, ..Packages::default() },
        ..Plan::default()
    };
    *carried = Carried {
        dissent: Vec::new(),
        fix_loaded: probes.fix_loaded,
        new_tests_ran: probes.new_tests_ran,
        passes_elsewhere: probes.passes_elsewhere,
        old_tests: old.old_tests,
        hunks: old.hunks,
    };
    let mut evidence = Evidence {
        method: old.method,
        green: Some(subject(old.subject, old.choices, side, old.typed, old.in_ci)),
        commit: old.commit,
        binding: old.binding,
        plan,
        remarks: old.remarks,
        ..Evidence::default()
    };
    for (role, side) in [(Role::Green, trial.green), (Role::Red, trial.red)] {
        if let Some(side) = side {
            add_runs((&mut evidence, carried), role, &side.spec, side.run);
        }
    }
    trial
        .merge_base
        .into_iter()
        .for_each(|run| add_runs((&mut evidence, carried), Role::MergeBase, &spec, run));
    evidence.runs.iter_mut().for_each(|seen| seen.setup_changes.clone_from(&trial.setup_changes));
    let (failed_step, ending, excerpt, setup_changes) = match trial.obstacle {
        Some(Obstacle::SetupFailed { command, ending, excerpt }) => {
            (Some(command), ending, excerpt, Vec::new())
        }
        Some(Obstacle::SetupBreach { files }) => (None, Ending::Exited(0), None, files),
        _ => return evidence,
    };
    let run = Run { excerpt, ..Run::ended(ending) };
    let seen = Observation::of(Role::Green, spec, run);
    evidence.runs.push(Observation { stopped_in: Phase::Setup, failed_step, setup_changes, ..seen });
    evidence
}

pub fn open(stored: serde_json::Value) -> serde_json::Result<(Report, Carried)> {
    let (old, mut carried): (ReportV1, _) = (serde_json::from_value(stored)?, Carried::default());
    let evidence = match old.evidence {
        EvidenceV1::Recorded { red, green } => recorded(red, green, &mut carried),
        EvidenceV1::Replayed(replay) => replayed(*replay, &mut carried),
    };
    Ok((Report { evidence, review: old.review, artifacts: old.litter, ..Report::default() }, carried))
}
