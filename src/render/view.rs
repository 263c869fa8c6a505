//! An assessment, put into words once for all outputs.

use std::borrow::Cow;
use std::collections::HashSet;

use super::explain::explain;
use super::invocation::Invocation;
use super::notes;
use super::phrase::{Phrase, code};
use crate::judge::{Assessment, Side, hints};
use crate::model::conclusion::{Remark, TestResult, TestRow};
use crate::model::content::Id;
use crate::model::evidence::Method;
use crate::model::finding::{Finding, Verdict};
use crate::model::hints::{Hints, Level};
use crate::model::job::{Observation, Role};
use crate::model::results::{SCOPE_END, Test};
use crate::model::run::{Ending, Outcome};
use crate::model::text::{counted, name_of};

/// What is true of a report now, and is not stored in it.
#[derive(Debug, Clone, Default)]
pub struct Circumstances {
    /// Whether the evidence is about something other than the checkout.
    pub is_elsewhere: bool,
    /// That branch, by its full name.
    pub other_branch: Option<String>,
    /// Red's, then green's.
    pub logs: [Option<String>; 2],
    /// The commit that now holds what was tested.
    pub commit: Option<Id>,
    /// The argument of `--ref`.
    pub asked_for: Option<String>,
}

impl Circumstances {
    pub fn branch(&self) -> Option<&str> {
        let name = self.other_branch.as_deref()?;
        ["refs/heads/", "refs/remotes/", "refs/"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))
            .or(Some(name))
    }
}

pub struct View<'a> {
    pub assessment: &'a Assessment<'a>,
    pub circumstances: &'a Circumstances,
    pub verdict: Verdict,
    /// Such as `Refuted`.
    pub heading: String,
    pub reason: Option<String>,
    /// The branch or commit, where that is not the checkout.
    pub elsewhere: Option<Phrase>,
    pub why: Phrase,
    /// The line of output that says what went wrong.
    pub error: Option<String>,
    pub advice: Option<Phrase>,
    pub next: String,
    /// Each with its code.
    pub warnings: Vec<(String, Phrase)>,
    pub gate: Option<Phrase>,
    /// How to clear a hold-up.
    pub ways_out: Vec<Phrase>,
    /// The commit or tree that was tested.
    pub content: Option<Phrase>,
    /// Red, then green.
    pub sides: Vec<SideView>,
    pub patterns: Vec<Phrase>,
    pub rerun: Option<String>,
    pub origin: Option<Phrase>,
    pub provenance: Vec<Phrase>,
    pub overrides: Vec<Phrase>,
    pub review: Option<ReviewView<'a>>,
    pub extra_checks: Vec<Phrase>,
    /// How many other tests still pass.
    pub other_tests: Option<String>,
    /// Output that shows the failure, with whose it is.
    pub excerpt: Option<(&'static str, &'a str)>,
}

pub struct SideView {
    pub name: &'static str,
    pub command: String,
    pub folder: Option<Phrase>,
    pub result: Phrase,
}

pub struct TestView<'a> {
    pub name: Cow<'a, str>,
    pub row: &'a TestRow,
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

impl TestView<'_> {
    /// What its results alone do not say.
    pub fn remark(&self) -> Option<&'static str> {
        match self.row.remark? {
            Remark::PassesOnBoth => None,
            Remark::NewCode => Some("needs the new code, so it is no evidence"),
            Remark::Crashed => Some("it crashed"),
            Remark::ExpectationChanged => Some("its expectation changed"),
        }
    }
    /// Where it failed, and that line of the test.
    pub fn place(&self) -> Option<Phrase> {
        let failure = self.row.test.failure.as_ref()?;
        let (path, line) = failure.place.as_ref()?;
        let source = failure.source.as_ref().map(|source| format!(": {}", code(source))).unwrap_or_default();
        Some(format!("{}{source}", code(format!("{path}:{line}"))).into())
    }

    pub fn message(&self) -> Option<String> {
        self.row.test.failure.as_ref()?.message.as_deref().and_then(crate::runner::cause::in_message)
    }

    /// Whether `place` and `message` are about the run with the fix.
    pub fn fails_on_green(&self) -> bool {
        matches!(self.row.green, TestResult::Failed | TestResult::Flaky)
    }
}

pub fn capitalised(word: &str) -> String {
    let mut characters = word.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub fn result_words(result: TestResult) -> String {
    name_of(result).replace('-', " ")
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

/// The names of some tests. One carries its scope only where that tells two tests apart.
pub struct TestNames<'a> {
    tests: Cow<'a, [&'a Test]>,
    shared: HashSet<&'a str>,
}

impl<'a> TestNames<'a> {
    pub fn of(tests: impl Into<Cow<'a, [&'a Test]>>) -> Self {
        let tests = tests.into();
        let mut sorted = tests.to_vec();
        sorted.sort_unstable_by_key(|test| test.name());
        let namesakes = sorted.windows(2).filter(|pair| pair[0].name() == pair[1].name());
        Self { shared: namesakes.map(|pair| pair[0].name()).collect(), tests }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.tests.iter().map(|test| {
            if self.shared.contains(test.name()) {
                test.id.replacen(SCOPE_END, ": ", 1).into()
            } else {
                test.name().into()
            }
        })
    }
}

fn side(name: &'static str, side: &Side, outcome: Option<Outcome>) -> Option<SideView> {
    // If only a wider command failed, that is the one to show.
    let telling = if outcome == Some(Outcome::Failed) { side.telling_run()? } else { side.first()? };
    let wider = Side { runs: side.runs.iter().copied().filter(|seen| seen.job == telling.job).collect() };
    let side = if telling.job == side.first()?.job { side } else { &wider };
    let Observation { spec, run, .. } = side.first()?;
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
    details.push(match side.dissenter() {
        Some(_)
            if outcome == Some(Outcome::Failed)
                && side.only(Outcome::Failed).runs.len() < side.runs.len() =>
        {
            format!("in {} of {} runs", side.only(Outcome::Failed).runs.len(), side.runs.len())
        }
        Some((number, last)) if outcome == Some(Outcome::Flaky) => {
            format!("but run {number} {}", outcome_words(last))
        }
        _ => counted(side.runs.len(), "run"),
    });
    let result = format!("{} ({})", outcome_words(outcome?), details.join("; ")).into();
    Some(SideView {
        name,
        command: spec.command.to_string(),
        folder: (!spec.cwd.is_top()).then(|| code(&spec.cwd).into()),
        result,
    })
}

fn excerpt<'a>(
    assessment: &Assessment<'a>,
    cause: Option<&'a Observation>,
) -> Option<(&'static str, &'a str)> {
    let found = &assessment.found;
    let side = if assessment.finding().and_then(Finding::side) == Some(Role::Green) {
        &found.green
    } else {
        &found.red
    };
    let seen = cause.or(side.telling_run())?;
    Some((
        if seen.job.role.has_the_fix() { "with the fix" } else { "without the fix" },
        seen.run.excerpt.as_ref()?,
    ))
}

impl<'a> View<'a> {
    pub fn new(assessment: &'a Assessment<'a>, circumstances: &'a Circumstances) -> Self {
        let (report, found) = (assessment.report, &assessment.found);
        let (evidence, mut explanation) = (&report.evidence, explain(assessment));
        let commit = evidence
            .commit
            .as_ref()
            .or(circumstances.commit.as_ref())
            .map(|id| format!("commit {}", code(id.short())));

        let content = match &evidence.method {
            Method::VerifyCommits { red } => {
                commit.as_ref().map(|commit| format!("{commit}, against {}", code(red.short())))
            }
            _ => commit.clone().or(evidence
                .remarks
                .tree
                .as_ref()
                .map(|id| format!("tree {}, not yet committed", code(id.short())))),
        };
        let elsewhere = circumstances
            .branch()
            .map(|name| format!("branch {}", code(name)))
            .or(commit)
            .filter(|_| circumstances.is_elsewhere);
        if let Some(name) = &circumstances.asked_for {
            match assessment.verdict() {
                Verdict::Proven => {
                    explanation.next = Invocation::of("body").with("--ref", [name]).to_string();
                }
                Verdict::Missing | Verdict::Stale if circumstances.is_elsewhere => {
                    (explanation.advice, explanation.next) = (
                        None,
                        Invocation::of("prove").with("--green-ref", [name]).choosing(evidence).to_string(),
                    );
                }
                _ => {}
            }
        }
        let [red, green] = assessment.outcomes();
        let gate = super::gate::answer(assessment);
        let mut view = Self {
            assessment,
            circumstances,
            verdict: assessment.verdict(),
            heading: capitalised(&name_of(assessment.verdict())),
            reason: assessment.finding().map(|finding| name_of(finding.reason())),
            elsewhere: elsewhere.map(Phrase::from),
            why: match assessment.skip_reason() {
                Some(reason) => {
                    explanation.why.and(&format!("The runner's reason for the skip: {}.", code(reason)))
                }
                None => explanation.why,
            },
            error: explanation.cause.and_then(super::cause::of_run),
            advice: explanation.advice,
            next: explanation.next,
            warnings: assessment
                .warnings
                .iter()
                .map(|warning| (name_of(warning.code), notes::warning(warning)))
                .collect(),
            content: content.map(Phrase::from),
            sides: [side("without the fix", &found.red, red), side("with the fix", &found.green, green)]
                .into_iter()
                .flatten()
                .collect(),
            patterns: found
                .red
                .first()
                .iter()
                .flat_map(|red| &red.run.sightings)
                .map(notes::pattern)
                .collect(),
            rerun: evidence.subject().map(|_| Invocation::by_proving(evidence).to_string()),
            origin: report.origin.as_ref().filter(|_| assessment.finding().is_none()).map(super::origin::of),
            provenance: notes::provenance(assessment),
            overrides: notes::overrides(assessment),
            review: report.review.as_ref().map(|review| ReviewView {
                hints: &review.hints,
                level: hints::level(&review.hints),
                reasons: notes::hint_reasons(&review.hints),
                is_stale: assessment.review_is_stale,
            }),
            extra_checks: notes::extra_checks(assessment),
            other_tests: assessment
                .conclusion
                .others
                .filter(|_| assessment.finding().is_none())
                .map(notes::other_tests),
            excerpt: excerpt(assessment, explanation.cause),
            gate,
            ways_out: super::gate::ways_out(assessment),
        };
        if let Some(gate) = view.gate.clone().filter(|_| view.needs_no_proof()) {
            (view.why, view.advice) = (gate, None);
        }
        view
    }

    pub fn is_proven(&self) -> bool {
        self.verdict == Verdict::Proven
    }

    /// Whether the gate let the change through with nothing run.
    pub fn needs_no_proof(&self) -> bool {
        let report = self.assessment.report;
        report.evidence.subject().is_none() && report.gate.as_ref().is_some_and(|gate| !gate.applies())
    }

    /// The first `limit` tests of the table.
    pub fn tests(&self, limit: usize) -> Vec<TestView<'a>> {
        let rows = &self.assessment.conclusion.rows[..limit.min(self.assessment.conclusion.rows.len())];
        let names = TestNames::of(rows.iter().map(|row| &row.test).collect::<Vec<_>>());
        rows.iter().zip(names.iter()).map(|(row, name)| TestView { name, row }).collect()
    }

    pub fn tests_beyond(&self, limit: usize) -> Option<usize> {
        let (rows, flipped) = (&self.assessment.conclusion.rows, self.assessment.found.flipped.len());
        let without_a_row = flipped.saturating_sub(rows.iter().filter(|row| row.flips()).count());
        (rows.len() + without_a_row).checked_sub(limit).filter(|more| *more > 0)
    }

    /// Whether both sides ran the same command in the same folder.
    pub fn has_one_command(&self) -> bool {
        self.sides
            .windows(2)
            .all(|pair| (&pair[0].command, &pair[0].folder) == (&pair[1].command, &pair[1].folder))
    }
}
