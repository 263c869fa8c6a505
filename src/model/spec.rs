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
}

impl Expect {
    pub fn name(self) -> &'static str {
        match self {
            Self::BuildError => "build-error",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
        }
    }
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

impl ArtifactPolicy {
    pub fn name(self) -> &'static str {
        match self {
            Self::IgnoredOnly => "ignored-only",
            Self::NoChanges => "no-changes",
            Self::AllowListed => "allow-listed",
        }
    }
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

/// A command line for `sh -c`, and the folder that it runs in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    pub line: String,
    pub cwd: RepoPath,
    /// Whether the tool built it to call a runner whose output it reads.
    pub calls_a_runner: bool,
}

impl Command {
    /// A command of which nothing is known.
    pub fn opaque(line: String, cwd: RepoPath) -> Self {
        Self { line, cwd, calls_a_runner: false }
    }
}

/// Everything about a run but its tree. It may hold secrets, so it is never stored.
#[derive(Debug, Clone)]
pub struct RunSpec {
    pub command: Command,
    pub timeout_ms: u64,
    pub junit: Option<String>,
    pub expect: Option<Expect>,
    pub patterns: Vec<Pattern>,
}

impl RunSpec {
    /// Patterns and expectations describe red alone.
    #[must_use]
    pub fn for_green(&self) -> Self {
        Self { expect: None, patterns: Vec::new(), ..self.clone() }
    }

    pub fn stored(&self, redactor: &Redactor) -> StoredSpec {
        StoredSpec {
            command: redactor.redact(&self.command.line),
            command_hash: digest(&self.command.line),
            cwd: self.command.cwd.clone(),
            timeout_ms: self.timeout_ms,
            junit: self.junit.as_deref().map(|glob| redactor.redact(glob)),
            expect: self.expect,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
    /// The command as it was typed, unless a secret was removed from it.
    pub fn recover(&self, redactor: &Redactor) -> Option<Command> {
        [self.command.to_string(), redactor.restore_home(&self.command)]
            .into_iter()
            .find(|line| digest(line) == self.command_hash)
            .map(|line| Command::opaque(line, self.cwd.clone()))
    }

    pub fn runs_the_same_as(&self, other: &Self) -> bool {
        self.command_hash == other.command_hash && self.cwd == other.cwd
    }
}
