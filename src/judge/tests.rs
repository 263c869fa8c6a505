//! Tables and properties of the judge.

mod controls;
mod evidence;
mod remarks;
mod search;
mod world;

use proptest::prelude::*;

use self::world::{check, commands, in_world, judged, observe, plan, play, text};
use super::gate::Gate;
use super::*;
use crate::exit::Exit;
use crate::model::content::Changes;
use crate::model::content::{Content, Id};
use crate::model::evidence::{Base, Choices, Evidence, HunkResult, Method, Subject};
use crate::model::evidence::{Demand, GateRecord, Report};
use crate::model::finding::Verdict;
use crate::model::job::JobId;
use crate::model::job::Phase;
use crate::model::plan::{ChangedTest, CommandKind, HunkPlace, Packages, Scope, Style, TestKind};
use crate::model::redact::{Redacted, Redactor};
use crate::model::results::Trouble;
use crate::model::results::{Counts, Failure, Key, Results, Status};
use crate::model::run::{Missing, Run};
use crate::model::spec::Expect;
use crate::model::spec::StoredSpec;
use crate::model::split::Split;
use crate::model::text::name_of;

const FORMS: &[&str] = &[
    "+a +b",
    "+a +b",
    "+a +b",
    "-a -b",
    "-a +b",
    "+a -b",
    "+a ~b",
    "+a",
    "+a +b -old",
    "-a -old",
    "?a",
    "UNLOADED",
    "BUILD",
    "CRASH",
    "EMPTY",
    "STOP",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..crate::seeded() })]
    #[test]
    fn in_any_world_a_verdict_has_the_runs_that_it_claims(
        usual in prop::collection::vec(prop::sample::select(FORMS), 24),
        odd in (0..40_usize, prop::sample::select(FORMS)),
        (has_more_commands, has_a_build, has_merge_base) in any::<(bool, bool, bool)>(),
    ) {
        let mut plan = Plan { build: has_a_build.then(String::new), has_merge_base, ..plan() };
        if has_more_commands {
            plan.commands = commands(&[(Scope::ChangedTests, Style::Project), (Scope::Files, Style::Project), (Scope::Files, Style::Plain), (Scope::Suite, Style::Project)]);
        }
        let mut count = 0;
        let report = play(plan, |JobId { role, attempt }, _| {
            count += 1;
            let side = [Role::Green, Role::Red].iter().position(|it| *it == role).unwrap_or(2);
            if count == odd.0 { odd.1 } else { usual[side * 8 + attempt.command * 2 + usize::from(attempt.builds)] }.to_owned()
        });
        let (assessment, runs) = (judged(&report), &report.evidence.runs);
        let (found, fails) = (&assessment.found, |seen: &Observation, name| seen.run.results.has_failure(&text(name)));
        if matches!(assessment.verdict(), Verdict::Proven | Verdict::Refuted) {
            prop_assert!(runs.iter().all(|seen| seen.run.ending != Ending::Interrupted));
        }
        match assessment.finding() {
            None => {
                prop_assert!(found.red.runs.len() >= 3 && found.green.runs.len() >= 3 && !found.flipped.is_empty());
                for test in &found.flipped {
                    prop_assert!(found.red.runs.iter().chain(&found.merge_base.runs).all(|seen| fails(seen, test.name())) && found.green.status(&test.id, None) == verdict::Status::Passed);
                }
                for name in ["a", "b"].into_iter().filter(|name| report.evidence.runs_of(Role::Green).any(|seen| fails(seen, name))) {
                    prop_assert!(found.green.results().all(|it| it.counts_of(&text(name)).is_some_and(|it| it.passed == 1)), "{name} was hidden");
                }
            }
            Some(Finding::RedPassed) => {
                prop_assert!(report.evidence.runs_of(Role::Red).count() >= 10 && found.red.runs.iter().all(|seen| !fails(seen, "a") && !fails(seen, "b")));
                prop_assert!(report.evidence.runs_of(Role::BrokenFix(0)).any(|seen| outcome_of(seen) != Outcome::Passed));
            }
            Some(Finding::GreenFailed(tests)) => {
                let passed_on_red = |test: &Test| report.evidence.runs_of(Role::Red).any(|it| it.run.results.counts_of(&test.id).is_some_and(|it| it.passed > 0));
                prop_assert!(!tests.is_empty() && tests.iter().all(passed_on_red));
            }
            Some(_) => {}
        }
    }
}
