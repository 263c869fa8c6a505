//! Which side of a change each file is on.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::RepoPath;

/// Why a file is where it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Why {
    TestOption,
    FixOption,
    TestName,
    TestFolder,
    TestModule,
    TestHelper,
    TestSettings,
    NamedByCommand,
    OnlyTestsChanged,
    TestsAndFix,
    NewData,
    NewDocumentation,
    Documentation,
    NotATest,
    TestData,
    ReadByProduct,
    OnlyComments,
    LocalEdit,
    /// Either tests or fix, for all that can be seen. Red has its new version, and runs settle it.
    Unclear,
}

impl Why {
    /// Whether it cannot change what the program does.
    pub fn is_documentation(self) -> bool {
        matches!(self, Self::NewDocumentation | Self::Documentation | Self::OnlyComments)
    }

    pub fn is_on_both_sides(self) -> bool {
        matches!(self, Self::NewData | Self::NewDocumentation | Self::LocalEdit | Self::Unclear)
    }
}

/// A changed file. Each digest is present if that part of the file changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub why: Why,
    pub tests: Option<String>,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Split(pub BTreeMap<RepoPath, Placement>);

impl Split {
    fn paths(&self, wanted: impl Fn(&Placement) -> bool) -> Vec<RepoPath> {
        self.0.iter().filter(|(_, placement)| wanted(placement)).map(|(path, _)| path.clone()).collect()
    }

    pub fn tests(&self) -> Vec<RepoPath> {
        self.paths(|placement| placement.tests.is_some())
    }

    pub fn fix(&self) -> Vec<RepoPath> {
        self.paths(|placement| placement.fix.is_some())
    }

    pub fn fix_without_documentation(&self) -> Vec<RepoPath> {
        self.paths(|placement| placement.fix.is_some() && !placement.why.is_documentation())
    }

    pub fn both_sides(&self) -> Vec<RepoPath> {
        self.paths(|placement| {
            placement.why.is_on_both_sides() && placement.fix.is_none() && placement.tests.is_none()
        })
    }

    /// The files that could be tests or fix.
    pub fn uncertain(&self) -> Vec<RepoPath> {
        self.paths(|placement| matches!(placement.why, Why::NewData | Why::Unclear))
    }
}
