//! The one operation: run a spec in a folder, and say what was observed.

use std::io::Write;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use super::Context;
use crate::capture::{Capture, Log};
use crate::error::{Doing, Error, Result};
use crate::judge::{agreement, is_worth_repeating};
use crate::model::redact::Redacted;
use crate::model::run::Run;
use crate::model::settings::OutputCapture;
use crate::model::spec::RunSpec;
use crate::system::console::{self, Relay};
use crate::system::environment::Environment;
use crate::system::junit::Reports;
use crate::system::process::{self, Launch};
use crate::system::signals;

/// How often a silent command is said to be still running.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Show {
    Output,
    /// For runs whose output would mislead, such as those on broken code.
    Progress,
    Nothing,
}

impl Show {
    /// For a run that only answers a question.
    #[must_use]
    pub fn without_output(self) -> Self {
        if self == Self::Output { Self::Progress } else { self }
    }
}

/// A tree on disk, ready to run commands in.
pub struct Place<'a> {
    pub context: &'a Context<'a>,
    pub root: &'a Utf8Path,
    pub environment: &'a Environment,
    /// When the tool began its work.
    pub since: Instant,
}

#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    /// Such as `green, run 2 of 3`.
    pub label: &'a str,
    pub show: Show,
    /// The log that gets the output under `"outputCapture": "full"`.
    pub log: Option<&'a str>,
}

impl Place<'_> {
    /// Also returns the last part of the output, which is never stored.
    pub fn execute(&self, spec: &RunSpec, occasion: Occasion) -> Result<(Run, Redacted)> {
        signals::check()?;
        let folder = spec.command.cwd.under(self.root);
        if !folder.is_dir() {
            return Err(Error::could_not_run(format!(
                "the folder {} does not exist for {}",
                spec.command.cwd, occasion.label
            ))
            .help("choose one that both sides have, with --cwd"));
        }
        let reports = spec.junit.as_deref().map(|glob| Reports::watch(glob, &folder)).transpose()?;
        let redactor = self.context.redactor.for_output_of(&spec.command.line, self.root.as_str());
        let mode = self.context.config.output_capture;
        let log_path = occasion
            .log
            .filter(|_| mode == OutputCapture::Full)
            .map(|side| self.context.store.log_path(side));
        let mut log_file = occasion
            .log
            .filter(|_| log_path.is_some())
            .map(|side| self.context.store.open_log(side))
            .transpose()?;
        let (is_logged, mut logged) = (log_file.is_some(), Ok(()));
        let mut log = |text: &Redacted| {
            if let (Some(file), Ok(())) = (&mut log_file, &logged) {
                logged = file.write_all(text.as_bytes());
            }
        };
        let mut capture = Capture::new(&spec.patterns, &redactor, is_logged.then_some(&mut log as Log));

        let tell = |what: &str| {
            if occasion.show != Show::Nothing {
                console::progress(&format!(
                    "{} [{:.1} s]: {what}",
                    occasion.label,
                    self.since.elapsed().as_secs_f32()
                ));
            }
        };
        tell(&redactor.redact(&spec.command.line));
        let mut relay = (occasion.show == Show::Output).then(Relay::open);
        let (started, mut last_sign) = (Instant::now(), Instant::now());
        let launch = Launch {
            line: &spec.command.line,
            folder: &folder,
            environment: self.environment,
            timeout: Duration::from_millis(spec.timeout_ms),
        };
        let ending = process::run(&launch, &mut |bytes| {
            capture.feed(bytes);
            if let Some(relay) = relay.as_mut().filter(|_| !bytes.is_empty()) {
                relay.show(bytes);
                last_sign = Instant::now();
            } else if last_sign.elapsed() > HEARTBEAT {
                relay.iter_mut().for_each(Relay::end_line);
                tell("still running");
                last_sign = Instant::now();
            }
        })?;
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        drop(relay);

        let mut captured = capture.finish(ending, reports.map(|reports| reports.read_new(&redactor)));
        logged.doing("write", log_path.unwrap_or_default())?;
        captured.excerpt.take_if(|_| mode == OutputCapture::None);
        let end = std::mem::take(&mut captured.end);
        Ok((captured.into_run(ending, duration_ms), end))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Repeats {
    pub most: u32,
    /// No further run starts once the side has used this much.
    pub budget_ms: u64,
}

impl Repeats {
    pub const ONCE: Self = Self::exactly(1);
    pub const UNLESS_SLOW: Self = Self { most: 3, budget_ms: 5000 };

    pub const fn exactly(runs: u32) -> Self {
        Self { most: runs, budget_ms: u64::MAX }
    }

    /// Calls `once` with each run's label, until the runs are done or disagree.
    pub fn run<E>(
        self,
        side: &str,
        spec: &RunSpec,
        mut once: impl FnMut(&str) -> Result<Run, E>,
    ) -> Result<Run, E> {
        let label = |number: u32| {
            if self.most == 1 { side.to_owned() } else { format!("{side}, run {number} of {}", self.most) }
        };
        let mut merged = once(&label(1))?;
        let mut used_ms = merged.duration_ms;
        for number in 2..=self.most {
            if used_ms >= self.budget_ms || !is_worth_repeating(&merged, spec.expect) {
                break;
            }
            let next = once(&label(number))?;
            used_ms += next.duration_ms;
            agreement::merge(&mut merged, next);
        }
        Ok(merged)
    }
}
