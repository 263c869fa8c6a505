//! The gate's answer in words: why a change counted as a fix, and how its author can clear a hold-up.

use super::phrase::{Phrase, code, listed};
use crate::judge::Assessment;
use crate::judge::gate::{Doubt, Gate};
use crate::model::claim::{Claim, Upkeep};
use crate::model::evidence::{Demand, GateRecord};
use crate::model::finding::{Finding, Reason, Verdict};
use crate::model::settings::POLICY_FILE;
use crate::model::text::name_of;

pub fn answer(assessment: &Assessment) -> Option<Phrase> {
    let does_not_apply = |cause: &str| format!("The gate does not apply, since {cause}.");
    let said = match assessment.report.gate.as_ref()? {
        GateRecord::NoClaim => does_not_apply("the change does not claim to be a fix"),
        GateRecord::NoCode => {
            does_not_apply("only documentation, examples, comments, tests, CI files or skipped paths changed")
        }
        GateRecord::NoBehaviour => {
            does_not_apply("the fix is only tools' settings, types or versions of dependencies")
        }
        GateRecord::MergeQueue => {
            does_not_apply("each pull request in a merge queue has been checked already")
        }
        GateRecord::NoCommonHistory => does_not_apply("the branch shares no history with the base"),
        GateRecord::Waived(reason) => format!("The gate is waived, for this reason: {}.", code(reason)),
        GateRecord::WaivedByLabel(label) => format!("The gate is waived by the label {}.", code(label)),
        GateRecord::Applies(demand) => match assessment.gate()? {
            Gate::Failed => {
                let claim = demand.claim.as_ref().map(|it| format!(" {}", claimed(it))).unwrap_or_default();
                format!("{}{claim}", failure(assessment))
            }
            Gate::Unchecked => unchecked(assessment),
            _ => "The gate passed.".to_owned(),
        },
    };
    Some(said.into())
}

fn failure(assessment: &Assessment) -> String {
    match assessment.gate_objections() {
        _ if assessment.fix_breaks_loading() => {
            "The gate failed, since the tests load and run without the fix, and not with it.".to_owned()
        }
        objections if objections.is_empty() => {
            "The gate failed, since the tests could not be run.".to_owned()
        }
        objections => format!("The gate failed on {}.", listed(objections)),
    }
}

fn upkeep(sign: &Upkeep) -> String {
    let cause = match sign {
        Upkeep::NoProductCode => "it seems to change none of the product's code or data".to_owned(),
        Upkeep::Wording => "it seems to change only messages, translations or a version number".to_owned(),
        Upkeep::OnlyClosesAnIssue => {
            "only a closing keyword calls it a fix, and it is not just a change to a branch, an operator or a number"
                .to_owned()
        }
        Upkeep::Sweep => "it edits many places, and seems to change no branch, operator or number".to_owned(),
        Upkeep::Word(word) => format!("its title or a commit's subject has the word {}", code(word)),
    };
    format!(
        "The gate lets this change through unchecked. It may cure no bug that a test could show, since {cause}. \
         A reviewer must judge whether it needs a test."
    )
}

fn unchecked(assessment: &Assessment) -> String {
    let reason = code(assessment.finding().map(|it| name_of(it.reason())).unwrap_or_default());
    let cause = match assessment.gate_doubt() {
        Some(Doubt::Upkeep(sign)) => return upkeep(sign),
        Some(Doubt::Machine) => {
            "The tests fail or skip here for a cause that the change does not seem to bring, such as a missing package \
             or service"
                .to_owned()
        }
        Some(Doubt::Names) => {
            "A test shows the bug, but another failure has a name that the run with the fix never gives".to_owned()
        }
        None if assessment.verdict() == Verdict::Refuted => {
            format!("It is not proven, but the policy holds no change up for {reason}")
        }
        None => format!("The tool could not tell whether the test shows the bug ({reason})"),
    };
    format!("The gate lets this fix through unchecked. {cause}, so a reviewer must judge the test.")
}

pub fn claimed(claim: &Claim) -> String {
    let cause = match claim {
        Claim::Label(label) => format!("it has the label {}", code(label)),
        Claim::Title(title) => format!("its title is {}", code(title)),
        Claim::Subject(subject) => format!("a commit's subject is {}", code(subject)),
        Claim::KeywordInText(words) => format!("its description says {}", code(words)),
        Claim::KeywordInCommit(words) => format!("a commit's message says {}", code(words)),
        Claim::Always => return "The policy asks for a proof of every change.".to_owned(),
    };
    format!("The change counts as a fix because {cause}.")
}

/// What to change in the code or the tests. It names no option, which a pull request cannot pass.
pub fn remedy(assessment: &Assessment) -> &'static str {
    if assessment.fix_breaks_loading() {
        return "Correct the error that keeps the tests from loading.";
    }
    match assessment.finding().map(Finding::reason) {
        None => "Change the tests that the warning is about.",
        Some(Reason::NoTest) => "Add a test that fails without the fix and passes with it.",
        Some(Reason::NoFix) => {
            "If a changed file is the product's, ask a maintainer to list it under the policy's key fix."
        }
        Some(Reason::RedPassed | Reason::RedPattern | Reason::FixNotLoaded) => {
            "Make the test call the fixed code with an input that shows the bug, so that it fails without the fix."
        }
        Some(Reason::GreenFailed | Reason::FailsOnBoth) => {
            "Correct the fix or the test, so that the tests pass with the fix."
        }
        Some(Reason::TestNotRun | Reason::NoTests | Reason::AllSkipped) => {
            "Make the test run to its end: name and place it like the project's other tests, and do not skip it."
        }
        Some(Reason::NewName) => "Add a test that shows the bug through names that the base already has.",
        Some(Reason::Flaky) => "Make the test give the same result every time.",
        Some(Reason::Interrupted) => "Run the check again.",
        Some(reason) if reason.verdict() != Verdict::Inconclusive => "Run the check again.",
        Some(_) => {
            "Remove the cause that is given above. If it lies in how the check is set up, tell a maintainer."
        }
    }
}

/// Each way to clear a hold-up. Empty if there is none to clear.
pub fn ways_out(assessment: &Assessment) -> Vec<Phrase> {
    let Some(GateRecord::Applies(demand)) = &assessment.report.gate else { return Vec::new() };
    if assessment.gate() != Some(Gate::Failed) {
        return Vec::new();
    }
    let by_label =
        demand.waiver_label.as_ref().map(|it| format!("Ask a maintainer to add the label {}.", code(it)));
    let ways = [Some(remedy(assessment).to_owned()), withdrawal(demand), Some(waiver(demand)), by_label];
    ways.into_iter().flatten().map(Phrase::from).collect()
}

fn withdrawal(demand: &Demand) -> Option<String> {
    let titled = if demand.is_in_a_pull_request { "the title" } else { "the first commit's subject" };
    let retitle =
        format!("start {titled} with {}, {} or {}", code("feat:"), code("refactor:"), code("perf:"));
    let how = match demand.claim.as_ref()? {
        Claim::Always => return None,
        Claim::Label(label) => format!("have the label {} removed", code(label)),
        Claim::Title(_) | Claim::Subject(_) => retitle,
        Claim::KeywordInText(_) | Claim::KeywordInCommit(_) => {
            format!("name the issue without a closing keyword, or {retitle}")
        }
    };
    Some(format!("If the change fixes no bug, {how}."))
}

fn waiver(demand: &Demand) -> String {
    if demand.forbids_waivers || demand.refused_waiver {
        return format!(
            "The policy allows no waiver in writing. A maintainer can change that in {}.",
            code(POLICY_FILE)
        );
    }
    let place = if demand.is_in_a_pull_request {
        "the description or a commit's message"
    } else {
        "a commit's message"
    };
    format!(
        "If no test can show the bug, put the line {} in {place}, with your reason.",
        code("Regression-Proof: skip REASON")
    )
}
