//! Draws the verdict from the observations. Every output and exit code comes from [`assess`].

pub mod absence;
pub mod agreement;
mod finding;
mod freshness;
mod generated;
pub mod hints;
mod outcome;
pub mod transitions;

pub use self::finding::{Finding, Reason, Strength, Verdict, Which};
pub use self::outcome::outcome;
use self::transitions::Transitions;
use crate::exit::Exit;
use crate::model::content::Changes;
use crate::model::evidence::{Evidence, Obstacle, Replay, Report, Side};
use crate::model::results::{Test, Trouble};
use crate::model::run::{Ending, Outcome, Run, Sighting};
use crate::model::spec::Expect;

/// The content as it is now, against the anchors of green and of the review.
/// `None` where that anchor is gone, or there is nothing to compare.
#[derive(Debug, Default)]
pub struct Now {
    pub green: Option<Changes>,
    pub review: Option<Changes>,
}

#[derive(Debug)]
pub struct Assessment<'a> {
    report: &'a Report,
    /// The first is the verdict. With none, the claim is proven.
    findings: Vec<Finding>,
    fail_to_pass: Vec<&'a Test>,
    review_is_stale: bool,
}

/// `damage` says why the stored report could not be read, in which case `report` is empty.
pub fn assess<'a>(report: &'a Report, damage: Option<&str>, now: &Now) -> Assessment<'a> {
    let (mut findings, fail_to_pass) = weigh(&report.evidence);
    findings.extend(damage.map(|cause| Finding::UnreadableReport(cause.to_owned())));
    findings.extend(freshness::since_green(&report.evidence, now.green.as_ref()));
    findings.sort_by_key(Finding::reason);
    let review_is_stale =
        report.review.as_ref().is_some_and(|review| now.review.as_ref() != Some(&review.content.changes));
    Assessment { report, findings, fail_to_pass, review_is_stale }
}

/// What would be said of `evidence` while it is fresh. `None` means proven.
pub fn objection(evidence: &Evidence) -> Option<Finding> {
    weigh(evidence).0.into_iter().min_by_key(Finding::reason)
}

impl<'a> Assessment<'a> {
    pub fn report(&self) -> &'a Report {
        self.report
    }

    pub fn finding(&self) -> Option<&Finding> {
        self.findings.first()
    }

    pub fn verdict(&self) -> Verdict {
        self.finding().map_or(Verdict::Proven, |finding| finding.reason().verdict())
    }

    pub fn strength(&self) -> Option<Strength> {
        self.findings.is_empty().then(|| match self.report.evidence.red().and_then(|red| red.spec.expect) {
            Some(_) => Strength::Declared,
            None if self.fail_to_pass.is_empty() => Strength::ExitCode,
            None => Strength::Tests,
        })
    }

    /// Empty unless the claim is proven.
    pub fn fail_to_pass(&self) -> &[&'a Test] {
        if self.findings.is_empty() { &self.fail_to_pass } else { &[] }
    }

    pub fn review_is_stale(&self) -> bool {
        self.review_is_stale
    }

    /// For commands that run nothing.
    pub fn exit(&self) -> Exit {
        if self.findings.is_empty() { Exit::Done } else { Exit::NotProven }
    }

    /// For commands that ran both sides.
    pub fn exit_after_running(&self) -> Exit {
        let runs = self.findings.iter().map(Finding::exit).filter(|exit| *exit != Exit::NotProven);
        runs.max_by_key(|exit| exit.code()).unwrap_or(self.exit())
    }

    /// Whether one step went as expected, whatever the other did.
    pub fn exit_of_step(&self, which: Which) -> Exit {
        let differs = self.findings.iter().any(|finding| matches!(finding, Finding::CommandDiffers));
        let counts = |finding: &&Finding| {
            finding.side() == Some(which) && !(differs && finding.reason() == Reason::TestNotRun)
        };
        self.findings.iter().find(counts).map_or(Exit::Done, Finding::exit)
    }
}

fn weigh(evidence: &Evidence) -> (Vec<Finding>, Vec<&Test>) {
    let (red, green) = (evidence.red(), evidence.green());
    let mut findings = Vec::new();
    findings.extend(red.map_or(vec![Finding::NoRed], |red| about_red(red, green)));
    findings.extend(green.map_or(vec![Finding::NoGreen], about_green));

    let mut fail_to_pass = Vec::new();
    if let Some((red, green)) = red.zip(green) {
        if !red.spec.runs_the_same_as(&green.spec) {
            findings.push(Finding::CommandDiffers);
        }
        if outcome(&green.run) == Outcome::Passed {
            fail_to_pass = compare(red, green, &mut findings);
        }
    }
    match evidence {
        Evidence::Recorded { red: Some(red), green: Some(green) } => {
            findings.extend(freshness::between(&red.subject, &green.subject));
        }
        Evidence::Recorded { .. } => {}
        Evidence::Replayed(replay) => about_replay(replay, &mut fail_to_pass, &mut findings),
    }
    (findings, fail_to_pass)
}

fn is_as_declared(expect: Expect, run: &Run) -> bool {
    let (wanted, trouble) = match expect {
        Expect::BuildError => (Outcome::DidNotLoad, Trouble::DidNotLoad),
        Expect::Crash => (Outcome::Crashed, Trouble::Crashed),
        Expect::Timeout => (Outcome::TimedOut, Trouble::TimedOut),
    };
    outcome(run) == wanted || outcome(run) == Outcome::Failed && run.results.trouble == Some(trouble)
}

/// Whether running it again could tell anything: it gave a result, or what was declared.
pub fn is_worth_repeating(run: &Run, expect: Option<Expect>) -> bool {
    matches!(outcome(run), Outcome::Passed | Outcome::Failed)
        || expect.is_some_and(|expect| is_as_declared(expect, run))
}

fn about_red(red: &Side, green: Option<&Side>) -> Vec<Finding> {
    let run = &red.run;
    let mut findings = Vec::from_iter((!run.rewrote.is_empty()).then_some(Finding::TreeChanged(Which::Red)));
    // If only green shows a runner, then red failed in a step before the tests.
    let stopped_early =
        run.results.runner.is_none() && green.is_some_and(|green| green.run.results.runner.is_some());
    let reports_failures = run.results.total().failed > 0;
    findings.extend(match (outcome(run), red.spec.expect) {
        (_, Some(expect)) if is_as_declared(expect, run) => None,
        (Outcome::Passed, _) => Some(Finding::RedPassed),
        (Outcome::Failed, None)
            if stopped_early && green.is_some_and(|green| outcome(&green.run) == Outcome::Passed) =>
        {
            Some(Finding::RedStoppedEarly)
        }
        (Outcome::Failed, Some(Expect::BuildError | Expect::Crash)) if stopped_early => None,
        (Outcome::Failed, _)
            if run.results.runner.is_some() && reports_failures == (run.ending == Ending::Exited(0)) =>
        {
            Some(Finding::ExitCodeDisagrees)
        }
        (Outcome::Failed, Some(expect)) => Some(Finding::NotAsDeclared(expect)),
        (Outcome::Failed, None) => None,
        (other, _) => Some(Finding::NoResult(Which::Red, other)),
    });
    findings.extend((!run.sightings.iter().all(Sighting::holds)).then_some(Finding::PatternBroken));
    findings
}

fn about_green(green: &Side) -> Vec<Finding> {
    let result = match outcome(&green.run) {
        Outcome::Passed => None,
        Outcome::Failed => Some(Finding::GreenFailed),
        other => Some(Finding::NoResult(Which::Green, other)),
    };
    result
        .into_iter()
        .chain((!green.run.rewrote.is_empty()).then_some(Finding::TreeChanged(Which::Green)))
        .collect()
}

/// Green passed. Returns the tests that went from fail to pass.
fn compare<'a>(red: &'a Side, green: &Side, findings: &mut Vec<Finding>) -> Vec<&'a Test> {
    if red.run.ending == Ending::TimedOut && green.run.duration_ms >= red.spec.timeout_ms {
        findings.push(Finding::GreenAsSlow);
    }
    if outcome(&red.run) != Outcome::Failed {
        return Vec::new();
    }
    let Transitions { passed, not_run, counts_fall_short } =
        transitions::between(&red.run.results, &green.run.results);
    if counts_fall_short || !not_run.is_empty() {
        findings.push(Finding::TestNotRun(not_run.iter().map(|test| test.name().to_owned()).collect()));
    }
    passed
}

fn about_replay(replay: &Replay, fail_to_pass: &mut Vec<&Test>, findings: &mut Vec<Finding>) {
    if let Some(base) = &replay.trial.merge_base {
        let named_some = !fail_to_pass.is_empty();
        fail_to_pass.retain(|test| !transitions::passed_in(test, &base.results));
        match outcome(base) {
            Outcome::Passed => findings.push(Finding::MergeBasePassed),
            unknown @ (Outcome::Interrupted | Outcome::Flaky) => {
                findings.push(Finding::NoResult(Which::MergeBase, unknown));
            }
            _ if named_some && fail_to_pass.is_empty() => findings.push(Finding::MergeBasePassed),
            _ => {}
        }
    }
    let probes = &replay.probes;

    let green_failed = findings.iter().any(|finding| matches!(finding, Finding::GreenFailed));
    let holding = [
        (probes.new_tests_ran == Some(false), Finding::NewTestsNotRun),
        (probes.fix_loaded == Some(false), Finding::FixNotLoaded),
        (
            green_failed && (!probes.lacking.is_empty() || probes.passes_elsewhere),
            Finding::WorktreeIncomplete,
        ),
        (!probes.differing_manifests.is_empty(), Finding::DependenciesDiffer),
        (replay.fix.is_empty() || replay.subject.split.fix().is_empty(), Finding::NoFix),
    ];
    findings.extend(holding.into_iter().filter_map(|(holds, finding)| holds.then_some(finding)));
    findings.extend(replay.trial.obstacle.as_ref().map(|obstacle| match obstacle {
        Obstacle::NoTest => Finding::NoTest,
        Obstacle::NoCommand => Finding::NoCommand,
        Obstacle::SetupFailed { ending: Ending::Interrupted, .. } => {
            Finding::NoResult(Which::Setup, Outcome::Interrupted)
        }
        Obstacle::SetupFailed { .. } | Obstacle::SetupBreach { .. } => Finding::SetupFailed,
    }));
}
