//! What a change says of itself, and what in that made it count as a fix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::redact::Redacted;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PullRequest {
    /// Empty if it is not known, as for a merge made by hand.
    pub title: String,
    /// Markdown.
    pub text: String,
    pub labels: Vec<String>,
    /// GitLab closes issues on more words than GitHub does.
    pub is_on_gitlab: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Description {
    pub pull_request: Option<PullRequest>,
    /// The oldest first.
    pub commit_messages: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    Label(Redacted),
    Title(Redacted),
    /// A commit's subject.
    Subject(Redacted),
    /// Such as `Fixes #7`, in the pull request.
    KeywordInText(Redacted),
    KeywordInCommit(Redacted),
    /// The policy asks a proof of every change.
    Always,
}

/// Why a change that claims to be a fix may cure no bug that a test could show.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Upkeep {
    /// It changes only build files, tools, styles, comments or data that the product does not read.
    NoProductCode,
    /// It changes only quoted text that people read, such as messages and translations.
    Wording,
    /// Only a closing keyword calls it a fix, and it is no small change to the logic.
    OnlyClosesAnIssue,
    /// It leaves the logic as it is in many places, as a renaming does.
    Sweep,
    /// Its title has this word, such as `typo` or `lint`.
    Word(String),
}

impl Upkeep {
    /// What the policy's `failOn` and `audit` call it.
    pub const NAME: &str = "upkeep";
}
