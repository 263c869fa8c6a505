//! The one way in which git is called: no hooks, no network, no writes that were not asked for.
#![expect(clippy::disallowed_methods, reason = "this is one of the two places that start programs")]

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};

use std::process::Output;
use std::sync::LazyLock;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Error, Result};
use crate::model::path::RepoPath;
use crate::system::environment::{self, Environment};
use crate::system::{process, signals};

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    // From git 2.54, hooks in the config run whatever the path says.
    "hook.post-index-change.enabled=false",
    "hook.reference-transaction.enabled=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "advice.sparseIndexExpanded=false",
    "submodule.recurse=false",
];

const VARIABLES: &[(&str, &str)] = &[
    ("LC_ALL", "C"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // A partial clone would otherwise fetch by itself.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", "none"),
];

/// With a bare name and an environment of its own, each start would be a full fork, which takes a millisecond more.
static PROGRAM: LazyLock<OsString> = LazyLock::new(|| {
    let found = process::find_program("git".as_ref(), "".as_ref(), environment::inherited());
    found.filter(|file| file.is_absolute()).map_or("git".into(), Into::into)
});

/// Git, in one folder with one environment.
#[derive(Debug, Clone)]
pub struct Git {
    folder: Utf8PathBuf,
    environment: Environment,
    settings: Vec<String>,
}

impl Git {
    pub fn new(folder: &Utf8Path, mut environment: Environment) -> Self {
        environment.extend(VARIABLES.iter().map(|&(name, value)| (name.into(), value.into())));
        Self { folder: folder.to_owned(), environment, settings: Vec::new() }
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.into(), value.as_ref().to_owned());
        self
    }

    /// As `git -c`, which reaches filters too.
    #[must_use]
    pub fn setting(mut self, setting: String) -> Self {
        self.settings.push(setting);
        self
    }

    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    fn expression(&self, arguments: &[&str]) -> duct::Expression {
        let settings = SETTINGS
            .iter()
            .copied()
            .chain(self.settings.iter().map(String::as_str))
            .flat_map(|setting| ["-c", setting]);
        duct::cmd(&*PROGRAM, settings.chain(arguments.iter().copied()))
            .dir(&self.folder)
            .full_env(&self.environment)
            .unchecked()
    }

    fn complete(expression: &duct::Expression) -> Result<Output> {
        let output = expression.stderr_capture().run().map_err(cannot_start)?;
        // Ctrl-C reaches git too, and its death must not read as an answer.
        if !output.status.success() {
            signals::check()?;
        }
        Ok(output)
    }

    /// For calls whose failure is an answer.
    pub fn attempt(&self, arguments: &[&str]) -> Result<Output> {
        Self::complete(&self.expression(arguments).stdin_null().stdout_capture())
    }

    pub fn output(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        succeeded(arguments, self.attempt(arguments)?)
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.output(arguments)?.to_str_lossy().trim_end_matches('\n').to_owned())
    }

    pub fn feed(&self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        succeeded(arguments, Self::complete(&self.expression(arguments).stdin_bytes(input).stdout_capture())?)
    }

    /// The text files that hold any of `words`: in `commit`, or else in the checkout.
    pub fn grep(&self, words: &[&str], commit: Option<&str>) -> Result<Vec<RepoPath>> {
        let patterns = words
            .iter()
            .filter(|word| !word.is_empty() && !word.contains('\n'))
            .flat_map(|word| [word, "\n"]);
        let patterns: String = patterns.collect();
        let place = commit.unwrap_or("--");
        let arguments = [
            "grep",
            "-l",
            "-z",
            "-I",
            "-F",
            "--no-color",
            "--no-textconv",
            "--no-recurse-submodules",
            "-f",
            "-",
            place,
        ];
        let output =
            Self::complete(&self.expression(&arguments).stdin_bytes(patterns.clone()).stdout_capture())?;
        let listed = if patterns.is_empty() || output.status.code() == Some(1) {
            Vec::new()
        } else {
            succeeded(&arguments, output)?
        };
        let skipped = commit.map_or(0, |commit| commit.len() + 1);
        Ok(fields(&listed).map(|path| RepoPath::from_bytes(&path[skipped..])).collect())
    }

    /// Git gets `lock` as its input, so the lock is held until git ends, even if we are killed.
    pub fn holding(&self, lock: File, arguments: &[&str]) -> Result<()> {
        let output = Self::complete(&self.expression(arguments).stdin_file(lock).stdout_capture())?;
        // Some gits exit 0 after failing to write a file.
        if output.stderr.lines().any(|line| line.starts_with(b"error: unable to")) {
            return Err(failure(arguments, &output));
        }
        succeeded(arguments, output).map(drop)
    }

    /// For output that is too long to hold.
    pub fn write_into(&self, file: File, arguments: &[&str]) -> Result<()> {
        succeeded(arguments, Self::complete(&self.expression(arguments).stdin_null().stdout_file(file))?)
            .map(drop)
    }

    /// A git that answers one request after another.
    pub fn converse(&self, arguments: &[&str]) -> Result<(duct::Handle, PipeWriter, PipeReader)> {
        let ((its_input, requests), (answers, its_output)) =
            (io::pipe().map_err(cannot_start)?, io::pipe().map_err(cannot_start)?);
        let started =
            self.expression(arguments).stdin_file(its_input).stdout_file(its_output).stderr_null().start();
        Ok((started.map_err(cannot_start)?, requests, answers))
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to map_err")]
fn cannot_start(cause: io::Error) -> Error {
    Error::repository(format!("cannot run git: {cause}"))
        .help("install git 2.39 or later, and put it on PATH")
}

fn failure(arguments: &[&str], output: &Output) -> Error {
    Error::repository(format!(
        "git {} failed: {}",
        arguments.first().unwrap_or(&""),
        output.stderr.to_str_lossy().trim()
    ))
}

fn succeeded(arguments: &[&str], output: Output) -> Result<Vec<u8>> {
    if output.status.success() { Ok(output.stdout) } else { Err(failure(arguments, &output)) }
}

/// The fields of output that was asked for with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str(b"\0").filter(|field| !field.is_empty())
}

/// A path for git's line-based input.
pub fn quoted(path: &RepoPath) -> Vec<u8> {
    let escaped = path.to_bytes().replace(b"\\", b"\\\\").replace(b"\"", b"\\\"").replace(b"\n", b"\\n");
    [b"\"", escaped.as_slice(), b"\""].concat()
}

/// Runs two things at once. A git call mostly waits, so this halves the time of a pair.
pub fn both<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let started = scope.spawn(one);
        let second = other();
        (started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}
