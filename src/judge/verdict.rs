//! The verdict. It sees only results, and never a language, a file name or a line of output.
//!
//! Each test is a row, with its result on three trees: the base as it is, red (the base with the change's tests), and
//! green (the change). A command that names no test is one row. [`Row::meaning`] says what one row shows, and
//! [`verdict`] what they show together. Before it proves or blames, it asks for controls: further runs that rule out
//! any other cause.

/// One test's result on one tree, over all runs there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Passed,
    Failed(Cause),
    /// Or marked as expected to fail.
    Skipped,
    Absent,
    /// The runs disagree, or it passed only when it was retried.
    Flaky,
    /// The tree was not run, or the run stopped before this test.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Behaviour,
    /// It failed in its set-up, or over a name that only the change defines.
    NewCode,
}

/// What the change did to a test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    None,
    /// It edited a table or a data file that the test reads. This row of it may be an old one.
    Data,
    /// It added or edited this very test.
    Edited,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Row {
    pub touch: Touch,
    /// False under a typed command, which must pass as a whole.
    pub may_be_left_out: bool,
    pub base: Status,
    pub red: Status,
    pub green: Status,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// It shows the bug.
    Evidence,
    /// It fails without the change only because that lacks the new code.
    NewCode,
    /// The change broke it.
    Broken,
    /// It fails with the change, and nothing shows that it did before.
    FailsOnBoth,
    /// It failed on red, and green did not run it.
    NotRun,
    FlakyOnGreen,
    FlakyOnRed,
    /// It was failing before the change, or is flaky and untouched.
    LeftOut,
    /// The change's own test, which does not show the bug.
    PassesOnBoth,
    Nothing,
}

impl Row {
    /// Whether the base could change what this row means. Only then is it run.
    pub fn needs_base(self) -> bool {
        let fails_on_green = matches!(self.green, Status::Failed(_));
        fails_on_green && self.red != Status::Passed && self.may_be_left_out && self.touch != Touch::Edited
    }

    pub fn meaning(self) -> Meaning {
        use Status::{Absent, Failed, Flaky, Passed, Skipped, Unknown};

        let is_a_bystander = self.may_be_left_out && self.touch == Touch::None;
        let failed_before = self.needs_base() && matches!(self.base, Failed(_));
        match (self.red, self.green) {
            (Flaky, _) | (_, Flaky) if is_a_bystander => Meaning::LeftOut,
            (_, Flaky) => Meaning::FlakyOnGreen,
            (Passed, Failed(_)) => Meaning::Broken,
            (_, Failed(_)) if failed_before => Meaning::LeftOut,
            (_, Failed(_)) => Meaning::FailsOnBoth,
            (Failed(Cause::Behaviour), Passed) => Meaning::Evidence,
            (Failed(Cause::Behaviour), _) | (Failed(Cause::NewCode), Skipped) => Meaning::NotRun,
            // One that fails while its cases are being listed has another name than those cases.
            (Failed(Cause::NewCode), _) => Meaning::NewCode,
            (Flaky, _) => Meaning::FlakyOnRed,
            (Passed, Passed) if self.touch == Touch::Edited => Meaning::PassesOnBoth,
            (Passed | Skipped | Absent | Unknown, _) => Meaning::Nothing,
        }
    }
}

/// A question that further runs answer. One that does not apply to a change confirms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// Green ran the change's tests, and it is they that fail on red.
    FailureIsTheTests,
    /// A bug that shows only sometimes showed too often for chance.
    FailsOftenEnough,
    /// The tests fail on the merge base too, where red is a commit of the author's.
    MergeBaseFails,
    /// With the base's version of the files that could be either tests or fix, the new code passes.
    NewCodePassesWithOldFiles,
    /// With those, the old code fails just as it does with their new version.
    OldCodeFailsAlike,
    /// With those, the old code passes too.
    OldCodePassesWithOldFiles,
    /// Some test is new or edited and ran on red, and every changed test file is in use.
    TestsRan,
    /// The fix is not for another operating system.
    IsForThisSystem,
    /// The tests load the changed source files.
    FixIsLoaded,
    /// Red passes again and again, so the bug is not one that shows only sometimes.
    RedKeepsPassing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Confirms,
    Contradicts,
    /// Its run gave no result.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Proven,
    /// Refuted: the change breaks a test.
    Breaks,
    /// Refuted: the tests pass without the change.
    PassesWithoutTheChange,
    /// Inconclusive, because of the rows that mean this.
    Doubtful(Meaning),
    /// Inconclusive, because this control did not confirm.
    Unconfirmed(Control, Answer),
}

/// Any row that means one of these settles the verdict, whatever the others show.
const OBJECTIONS: [Meaning; 4] =
    [Meaning::FlakyOnGreen, Meaning::Broken, Meaning::FailsOnBoth, Meaning::NotRun];

const BEFORE_PROOF: [Control; 3] =
    [Control::FailureIsTheTests, Control::FailsOftenEnough, Control::MergeBaseFails];

/// Repeats cost most, so they come last.
const BEFORE_BLAME: [Control; 5] = [
    Control::IsForThisSystem,
    Control::TestsRan,
    Control::OldCodePassesWithOldFiles,
    Control::FixIsLoaded,
    Control::RedKeepsPassing,
];

/// `ask` fails with the run that it needs, if that has not been made yet.
pub fn verdict<Need>(
    rows: &[Meaning],
    mut ask: impl FnMut(Control) -> Result<Answer, Need>,
) -> Result<Verdict, Need> {
    let first_among = |wanted: &[Meaning]| wanted.iter().copied().find(|meaning| rows.contains(meaning));
    match first_among(&OBJECTIONS) {
        Some(Meaning::Broken) => return Ok(Verdict::Breaks),
        Some(objection) => return Ok(Verdict::Doubtful(objection)),
        None => {}
    }
    if rows.contains(&Meaning::Evidence) {
        return proof(&mut ask);
    }
    // Red did fail, so the tests cannot be blamed for passing.
    if let Some(doubt) = first_among(&[Meaning::FlakyOnRed, Meaning::NewCode]) {
        return Ok(Verdict::Doubtful(doubt));
    }
    Ok(first_unconfirmed(&BEFORE_BLAME, &mut ask)?.unwrap_or(Verdict::PassesWithoutTheChange))
}

fn proof<Need>(ask: &mut impl FnMut(Control) -> Result<Answer, Need>) -> Result<Verdict, Need> {
    if let Some(unconfirmed) = first_unconfirmed(&BEFORE_PROOF, ask)? {
        return Ok(unconfirmed);
    }
    // Either shows that the failure is the old code's own, and not a mismatch between old code and new files.
    if ask(Control::NewCodePassesWithOldFiles)? == Answer::Confirms {
        return Ok(Verdict::Proven);
    }
    Ok(first_unconfirmed(&[Control::OldCodeFailsAlike], ask)?.unwrap_or(Verdict::Proven))
}

fn first_unconfirmed<Need>(
    controls: &[Control],
    ask: &mut impl FnMut(Control) -> Result<Answer, Need>,
) -> Result<Option<Verdict>, Need> {
    for &control in controls {
        let answer = ask(control)?;
        if answer != Answer::Confirms {
            return Ok(Some(Verdict::Unconfirmed(control, answer)));
        }
    }
    Ok(None)
}

/// A test that passed on the base.
#[derive(Debug, Clone, Copy)]
pub struct OldTest {
    /// The base's version of it, on the new code.
    pub old_version: Status,
    /// The change's version of it, on red and on green.
    pub red: Status,
    pub green: Status,
}

/// What the change did to it. This gives warnings, and never the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Dropped,
    /// It was edited to fit the new code, and now passes on the old code too.
    Rewritten,
    /// It held the wrong behaviour in place, and now shows the bug.
    Corrected,
}

impl OldTest {
    pub fn fate(self) -> Fate {
        match (self.old_version, self.red, self.green) {
            (_, _, Status::Skipped | Status::Absent) => Fate::Dropped,
            (Status::Failed(_), Status::Failed(Cause::Behaviour), Status::Passed) => Fate::Corrected,
            (Status::Failed(_), _, Status::Passed) => Fate::Rewritten,
            _ => Fate::Kept,
        }
    }
}

#[cfg(test)]
mod tests;
