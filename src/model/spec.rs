//! What to run, and what red must look like.

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::path::RepoPath;
use super::redact::{Redacted, Redactor};
use super::text::digest;
use crate::error::{Error, Result};

pub const DEFAULT_TIMEOUT_MS: u64 = 10 * 60 * 1000;
pub const MAX_TIMEOUT_MS: u64 = 7 * 24 * 60 * 60 * 1000;
const PATTERN_LIMIT: usize = 4096;

/// A failure that is no ordinary test failure, declared to be the bug.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Expect {
    BuildError,
    Crash,
    Timeout,
    NewName,
    Intermittent,
}

/// What setup commands may change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ArtifactPolicy {
    #[default]
    IgnoredOnly,
    NoChanges,
    AllowListed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PatternKind {
    Match,
    NotMatch,
    Contains,
}

impl PatternKind {
    pub fn option(self) -> &'static str {
        match self {
            Self::Match => "--red-match",
            Self::NotMatch => "--red-not-match",
            Self::Contains => "--red-contains",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Pattern {
    pub kind: PatternKind,
    pub text: String,
    pub regex: Regex,
}

impl Pattern {
    pub fn new(kind: PatternKind, text: &str) -> Result<Self> {
        let invalid = |cause: &str| {
            Error::usage(format!("invalid pattern: {cause}"))
                .help("to look for plain text, use --red-contains (redContains in the policy)")
        };
        if text.is_empty() {
            return Err(invalid("it is empty, so it would match anything"));
        }
        if text.len() > PATTERN_LIMIT {
            return Err(Error::usage(format!("a pattern is longer than {PATTERN_LIMIT} bytes"))
                .help("match a shorter part of the output"));
        }
        let source = if kind == PatternKind::Contains { regex::escape(text) } else { text.to_owned() };
        let regex = RegexBuilder::new(&source).multi_line(true).build();
        Ok(Self { kind, text: text.to_owned(), regex: regex.map_err(|cause| invalid(&cause.to_string()))? })
    }
}

/// A line for `sh -c` as the user typed it, and the folder that it runs in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypedCommand {
    pub line: String,
    pub cwd: RepoPath,
}

/// What a run was asked to do, without secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredSpec {
    pub command: Redacted,
    pub command_hash: String,
    pub cwd: RepoPath,
    pub timeout_ms: u64,
    pub junit: Option<Redacted>,
    pub expect: Option<Expect>,
}

impl StoredSpec {
    pub fn new(line: &str, cwd: &RepoPath, redactor: &Redactor) -> Self {
        Self {
            command: redactor.redact(line),
            command_hash: digest(line),
            cwd: cwd.clone(),
            ..Self::default()
        }
    }

    /// The command as it was typed, unless a secret was removed from it.
    pub fn recover(&self, redactor: &Redactor) -> Option<TypedCommand> {
        [self.command.to_string(), redactor.restore_home(&self.command)]
            .into_iter()
            .find(|line| digest(line) == self.command_hash)
            .map(|line| TypedCommand { line, cwd: self.cwd.clone() })
    }

    pub fn runs_the_same_as(&self, other: &Self) -> bool {
        self.command_hash == other.command_hash && self.cwd == other.cwd
    }
}
