//! The things that can stand against a proof, and which of them wins.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::exit::Exit;
use crate::model::job::Role;
use crate::model::path::RepoPath;
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::model::spec::Expect;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Proven,
    Refuted,
    Inconclusive,
    Stale,
    Incompatible,
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strength {
    Tests,
    ExitCode,
    Declared,
}

/// In order of precedence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    CommandDiffers,
    UnreadableReport,
    ContentChanged,
    TestsChanged,
    BaseChanged,
    Interrupted,
    DidNotLoad,
    NoTests,
    AllSkipped,
    Crashed,
    TimedOut,
    NotStarted,
    Flaky,
    TestNotRun,
    ExitCodeDisagrees,
    FixNotLoaded,
    TreeChanged,
    WriteRefused,
    WorktreeIncomplete,
    DependenciesDiffer,
    NoFix,
    NoTest,
    NoCommand,
    FailsOnBoth,
    NewName,
    UnclearSplit,
    OtherPlatform,
    SetupFailed,
    RedPassed,
    RedPattern,
    GreenFailed,
    NoRed,
    NoGreen,
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        match self {
            _ if self <= Self::UnreadableReport => Verdict::Incompatible,
            _ if self <= Self::BaseChanged => Verdict::Stale,
            _ if self <= Self::SetupFailed => Verdict::Inconclusive,
            _ if self <= Self::GreenFailed => Verdict::Refuted,
            _ => Verdict::Missing,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    CommandDiffers,
    UnreadableReport(String),
    /// With no files if the commit that green was measured from is gone.
    ContentChanged(Vec<RepoPath>),
    TestsChanged(Vec<RepoPath>),
    BaseChanged,
    NoResult(Role, Outcome),
    RedStoppedEarly,
    /// Red failed only because it lacks this file of the fix.
    MissedFile(RepoPath),
    /// Red timed out, but green would have too.
    GreenAsSlow,
    /// An intermittent bug showed too seldom to rule out chance.
    TooRare,
    /// With no tests if only the counts tell.
    TestNotRun(Vec<Test>),
    /// With the files that were found not to be in use, if that is the cause.
    NewTestsNotRun(Vec<RepoPath>),
    /// The command fails on the base in just the same way, so it is not the change's tests that fail.
    FailsWithoutTheTests,
    OtherPlatform,
    /// Without the fix, the tests pass when they run, and the type checker rejects them.
    OnlyTypesFail,
    ExitCodeDisagrees,
    FixNotLoaded(Vec<RepoPath>),
    TreeChanged(Role),
    WriteRefused(Role),
    WorktreeIncomplete,
    DependenciesDiffer,
    NoFix,
    NoTest,
    NoCommand,
    /// Green fails, and no named test shows that the fix is why.
    FailsOnBoth(Vec<Test>),
    NewName(Vec<String>),
    UnclearSplit(Vec<RepoPath>),
    SetupFailed(Role),
    RedPassed,
    MergeBasePassed,
    NotAsDeclared(Expect),
    PatternBroken,
    GreenFailed(Vec<Test>),
    NoRed,
    NoGreen,
}

impl Finding {
    pub fn reason(&self) -> Reason {
        match self {
            Self::CommandDiffers => Reason::CommandDiffers,
            Self::UnreadableReport(_) => Reason::UnreadableReport,
            Self::ContentChanged(_) => Reason::ContentChanged,
            Self::TestsChanged(_) => Reason::TestsChanged,
            Self::BaseChanged => Reason::BaseChanged,
            Self::NoResult(_, Outcome::Interrupted) => Reason::Interrupted,
            Self::NoResult(_, Outcome::DidNotLoad)
            | Self::RedStoppedEarly
            | Self::MissedFile(_)
            | Self::OnlyTypesFail => Reason::DidNotLoad,
            Self::NoResult(_, Outcome::NoTests) => Reason::NoTests,
            Self::NoResult(_, Outcome::AllSkipped) => Reason::AllSkipped,
            Self::NoResult(_, Outcome::Crashed) => Reason::Crashed,
            Self::NoResult(_, Outcome::TimedOut) | Self::GreenAsSlow => Reason::TimedOut,
            Self::NoResult(_, Outcome::NotStarted) => Reason::NotStarted,
            Self::NoResult(_, Outcome::Flaky | Outcome::Passed | Outcome::Failed) | Self::TooRare => {
                Reason::Flaky
            }
            Self::TestNotRun(_) | Self::NewTestsNotRun(_) | Self::FailsWithoutTheTests => Reason::TestNotRun,
            Self::ExitCodeDisagrees => Reason::ExitCodeDisagrees,
            Self::FixNotLoaded(_) => Reason::FixNotLoaded,
            Self::TreeChanged(_) => Reason::TreeChanged,
            Self::WriteRefused(_) => Reason::WriteRefused,
            Self::WorktreeIncomplete => Reason::WorktreeIncomplete,
            Self::DependenciesDiffer => Reason::DependenciesDiffer,
            Self::NoFix => Reason::NoFix,
            Self::NoTest => Reason::NoTest,
            Self::NoCommand => Reason::NoCommand,
            Self::FailsOnBoth(_) => Reason::FailsOnBoth,
            Self::NewName(_) => Reason::NewName,
            Self::OtherPlatform => Reason::OtherPlatform,
            Self::UnclearSplit(_) => Reason::UnclearSplit,
            Self::SetupFailed(_) => Reason::SetupFailed,
            Self::RedPassed | Self::MergeBasePassed => Reason::RedPassed,
            Self::NotAsDeclared(_) | Self::PatternBroken => Reason::RedPattern,
            Self::GreenFailed(_) => Reason::GreenFailed,
            Self::NoRed => Reason::NoRed,
            Self::NoGreen => Reason::NoGreen,
        }
    }

    /// The run that went wrong, where it is one run's doing.
    pub fn side(&self) -> Option<Role> {
        match self {
            Self::NoResult(role, _)
            | Self::TreeChanged(role)
            | Self::WriteRefused(role)
            | Self::SetupFailed(role) => Some(*role),
            Self::RedStoppedEarly
            | Self::MissedFile(_)
            | Self::OnlyTypesFail
            | Self::ExitCodeDisagrees
            | Self::RedPassed
            | Self::NotAsDeclared(_)
            | Self::PatternBroken => Some(Role::Red),
            Self::GreenFailed(_)
            | Self::FailsOnBoth(_)
            | Self::WorktreeIncomplete
            | Self::TestNotRun(_)
            | Self::GreenAsSlow => Some(Role::Green),
            _ => None,
        }
    }

    /// The exit code of a command that has just run into this.
    pub fn exit(&self) -> Exit {
        match self {
            Self::NoResult(_, Outcome::NotStarted) | Self::SetupFailed(_) => Exit::CouldNotRun,
            Self::NoResult(_, Outcome::Crashed | Outcome::TimedOut | Outcome::Interrupted) => Exit::Stopped,
            _ => Exit::NotProven,
        }
    }
}
