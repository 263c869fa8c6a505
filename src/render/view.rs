//! An assessment, put into words once for all outputs.

use std::borrow::Cow;
use std::collections::HashSet;

use super::explain::explain;
use super::invocation::Invocation;
use super::phrase::{Phrase, code};
use super::{name_of, notes};
use crate::judge::{Assessment, Finding, Verdict, Which, hints, outcome};
use crate::model::evidence::{Evidence, Method, Obstacle, Side};
use crate::model::hints::{Hints, Level};
use crate::model::results::{SCOPE_END, Test};
use crate::model::run::{Ending, Outcome, Run};
use crate::model::text::counted;

const LISTED_TESTS: usize = 10;

pub struct View<'a> {
    pub assessment: &'a Assessment<'a>,
    pub verdict: Verdict,
    /// Such as `Refuted`.
    pub heading: String,
    pub reason: Option<String>,
    pub why: Phrase,
    pub advice: Option<Phrase>,
    pub next: String,
    pub commit: Option<Phrase>,
    /// Red, then green.
    pub sides: Vec<SideView>,
    pub patterns: Vec<Phrase>,
    pub fail_to_pass: Vec<Phrase>,
    pub rerun: Option<String>,
    pub provenance: Vec<Phrase>,
    pub overrides: Vec<Phrase>,
    pub review: Option<ReviewView<'a>>,
    pub extra_checks: Vec<Phrase>,
    /// Output that shows the failure, with whose it is.
    pub excerpt: Option<(&'static str, &'a str)>,
}

pub struct SideView {
    pub name: &'static str,
    pub command: String,
    pub folder: Option<Phrase>,
    pub result: Phrase,
}

pub struct ReviewView<'a> {
    pub hints: &'a Hints,
    pub level: Level,
    pub reasons: Vec<Phrase>,
    pub is_stale: bool,
}

impl ReviewView<'_> {
    /// For output that also lists the overrides, which tell of an edited policy.
    pub fn reasons_beside_overrides(&self) -> Vec<Phrase> {
        let told = Phrase::from(notes::POLICY_EDITED);
        self.reasons.iter().filter(|reason| **reason != told).cloned().collect()
    }
}

pub fn capitalised(word: &str) -> String {
    let mut characters = word.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub fn outcome_words(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "passed",
        Outcome::Failed => "failed",
        Outcome::DidNotLoad => "did not load",
        Outcome::NoTests => "ran no test",
        Outcome::AllSkipped => "skipped all tests",
        Outcome::Crashed => "crashed",
        Outcome::TimedOut => "timed out",
        Outcome::Interrupted => "was interrupted",
        Outcome::NotStarted => "did not start",
        Outcome::Flaky => "was flaky",
    }
}

/// A name carries its scope only where that tells two tests apart.
pub fn test_names<'a>(tests: &[&'a Test]) -> impl Iterator<Item = Cow<'a, str>> {
    let mut names: Vec<_> = tests.iter().map(|test| test.name()).collect();
    names.sort_unstable();
    let shared: HashSet<_> = names.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect();
    tests.iter().map(move |test| {
        if shared.contains(test.name()) {
            test.id.replacen(SCOPE_END, ": ", 1).into()
        } else {
            test.name().into()
        }
    })
}

fn result(run: &Run) -> Phrase {
    let total = run.results.total();
    let counts = [(total.failed, "failed"), (total.passed, "passed"), (total.skipped, "skipped")];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    let mut details = Vec::from_iter(match run.ending {
        Ending::Exited(code) => Some(format!("exit {code}")),
        Ending::Signalled(signal) => Some(format!("signal {signal}")),
        Ending::TimedOut | Ending::Interrupted => None,
    });
    details.extend(run.results.runner.iter().map(|runner| {
        if counts.is_empty() { runner.clone() } else { format!("{runner}: {}", counts.join(", ")) }
    }));
    details.push(match run.dissent {
        Some(last) => format!("but run {} {}", run.runs, outcome_words(last)),
        None => counted(run.runs as usize, "run"),
    });
    format!("{} ({})", outcome_words(outcome(run)), details.join("; ")).into()
}

fn side(name: &'static str, side: &Side) -> SideView {
    let folder = Some(&side.spec.cwd).filter(|cwd| !cwd.is_top()).map(|cwd| code(cwd).into());
    SideView { name, command: side.spec.command.to_string(), folder, result: result(&side.run) }
}

fn fail_to_pass(tests: &[&Test]) -> Vec<Phrase> {
    let how = |test: &Test| {
        test.how.as_ref().map(|how| {
            if &**how == "assertion" { " (assertion)".to_owned() } else { format!(" ({})", code(how)) }
        })
    };
    let named = tests.iter().zip(test_names(tests)).take(LISTED_TESTS);
    let lines = named.map(|(test, name)| format!("{}{}", code(name), how(test).unwrap_or_default()));
    lines
        .chain(
            tests
                .len()
                .checked_sub(LISTED_TESTS)
                .filter(|&more| more > 0)
                .map(|more| format!("and {more} more")),
        )
        .map(Phrase::from)
        .collect()
}

fn excerpt<'a>(assessment: &Assessment<'a>) -> Option<(&'static str, &'a str)> {
    let evidence = &assessment.report().evidence;
    if let Some(Obstacle::SetupFailed { excerpt, .. }) =
        evidence.replay().and_then(|replay| replay.trial.obstacle.as_ref())
    {
        return Some(("Setup", excerpt.as_ref()?));
    }
    let (name, side) = match assessment.finding().and_then(Finding::side) {
        Some(Which::Green) => ("Green", evidence.green()),
        _ => ("Red", evidence.red()),
    };
    Some((name, side?.run.excerpt.as_ref()?))
}

fn commit(evidence: &Evidence) -> Option<Phrase> {
    let replay = evidence.replay()?;
    let green = code(replay.commit.as_ref()?.short());
    Some(
        if let Method::VerifyCommits { red } = &replay.method {
            format!("{green} (red: {})", code(red.short()))
        } else {
            green
        }
        .into(),
    )
}

impl<'a> View<'a> {
    pub fn new(assessment: &'a Assessment<'a>) -> Self {
        let report = assessment.report();
        let evidence = &report.evidence;
        let explanation = explain(assessment);
        let sides = [("Red", evidence.red()), ("Green", evidence.green())];
        Self {
            assessment,
            verdict: assessment.verdict(),
            heading: capitalised(&name_of(assessment.verdict())),
            reason: assessment.finding().map(|finding| name_of(finding.reason())),
            why: explanation.why,
            advice: explanation.advice,
            next: explanation.next,
            commit: commit(evidence),
            sides: sides.into_iter().filter_map(|(name, found)| Some(side(name, found?))).collect(),
            patterns: evidence.red().iter().flat_map(|red| &red.run.sightings).map(notes::pattern).collect(),
            fail_to_pass: fail_to_pass(assessment.fail_to_pass()),
            rerun: Invocation::for_maintainer(evidence).map(|invocation| invocation.to_string()),
            provenance: notes::provenance(assessment),
            overrides: notes::overrides(assessment),
            review: report.review.as_ref().map(|review| ReviewView {
                hints: &review.hints,
                level: hints::level(&review.hints),
                reasons: notes::hint_reasons(&review.hints),
                is_stale: assessment.review_is_stale(),
            }),
            extra_checks: notes::missing_name(assessment)
                .into_iter()
                .chain(evidence.replay().into_iter().flat_map(notes::extra_checks))
                .collect(),
            excerpt: excerpt(assessment),
        }
    }

    pub fn is_proven(&self) -> bool {
        self.verdict == Verdict::Proven
    }

    /// Whether both sides ran the same command in the same folder.
    pub fn has_one_command(&self) -> bool {
        self.sides
            .windows(2)
            .all(|pair| (&pair[0].command, &pair[0].folder) == (&pair[1].command, &pair[1].folder))
    }
}
