//! What a reviewer should know about the diff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::RepoPath;
use super::redact::Redacted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Low,
    Medium,
    High,
}

/// Added if `old` is null, removed if `new` is, else bumped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DependencyChange {
    pub manifest: RepoPath,
    pub name: String,
    pub old: Option<Redacted>,
    pub new: Option<Redacted>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hints {
    pub changed_files: usize,
    /// Lockfiles and generated files are not counted.
    pub added_lines: usize,
    pub deleted_lines: usize,
    pub lockfiles: Vec<RepoPath>,
    pub dependencies: Vec<DependencyChange>,
    pub unreadable_manifests: Vec<RepoPath>,
    /// Manifests whose dependencies changed while their lockfile did not.
    pub unlocked_manifests: Vec<RepoPath>,
    pub generated: Vec<RepoPath>,
    pub binary: Vec<RepoPath>,
    pub deleted_tests: Vec<RepoPath>,
    /// CI files and `.gitattributes`.
    pub check_files: Vec<RepoPath>,
    pub policy_changed: bool,
}
