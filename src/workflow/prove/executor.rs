//! Runs a job in the scratch copy. It is the only part that touches the copy, and it knows no language.

use std::time::Instant;

use camino::Utf8PathBuf;

use crate::ecosystem::is_lockfile;
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::job::{JobId, Observation, Phase, Role};
use crate::model::path::RepoPath;
use crate::model::redact::Redacted;
use crate::model::results::{Results, Trouble};
use crate::model::run::{Ending, Run};
use crate::model::spec::{ArtifactPolicy, Pattern, StoredSpec};
use crate::model::step::{Part, Step, shown};
use crate::model::text::digest;
use crate::runner::channel::{CHECKED_COMPILERS, REPORTERS};
use crate::runner::failure::Sources;
use crate::system::git::lfs;
use crate::system::scratch::{BorrowPlan, Bounds, Home, LayerKind, Scratch, Staging, changed_between};
use crate::workflow::Context;
use crate::workflow::execute::{self, Enclosure, Place, Show, StepOptions};
use crate::workflow::request::Request;

const SETUP: &str = "setup";

pub struct Job {
    pub id: JobId,
    pub tree: Id,
    pub install: Vec<Step>,
    /// The same for any two trees that ask for the same packages.
    pub install_key: String,
    /// The project's own build.
    pub build: Vec<Step>,
    pub parts: Vec<Part>,
    /// Ignored files to copy from the checkout.
    pub ignored: Vec<RepoPath>,
    pub may_rewrite_lockfiles: bool,
    pub timeout_ms: u64,
    /// The limit of each step before the tests.
    pub build_timeout_ms: u64,
}

pub struct Executor<'e, 'a> {
    pub context: &'a Context<'a>,
    pub scratch: &'e mut Scratch<'a>,
    pub request: &'e Request,
    pub patterns: &'e [Pattern],
    pub borrowed: &'e BorrowPlan,
    pub home: &'e Home,
    pub bounds: Option<&'e Bounds>,
    pub links_home: bool,
    pub sources: Sources<'e>,
    pub changed: Vec<&'e RepoPath>,
    pub since: Instant,
}

/// Steps whose output is kept as one layer.
struct Preparation<'j> {
    key: String,
    kind: LayerKind,
    steps: Vec<&'j Step>,
}

impl<'j> Preparation<'j> {
    fn new(kind: LayerKind, made_from: &str, steps: impl IntoIterator<Item = &'j Step>) -> Self {
        let steps: Vec<_> = steps.into_iter().collect();
        Self { key: digest(format!("{made_from} {steps:?}")), kind, steps }
    }
}

/// The preparations of one job.
struct Preparations<'j> {
    /// Those that all its parts need.
    shared: Vec<Preparation<'j>>,
    /// One for each part.
    own: Vec<Preparation<'j>>,
}

/// A step before the tests that failed.
struct Stop {
    phase: Phase,
    line: Redacted,
    run: Run,
}

impl Executor<'_, '_> {
    pub fn run(&mut self, job: &Job, label: &str, show: Show) -> Result<Observation> {
        let (started, choices, role) = (Instant::now(), &self.request.choices, job.id.role);
        let preparations = self.preparations(job);
        self.stage(job, &preparations)?;
        let is_a_side = matches!(role, Role::Red | Role::Green);
        let options = StepOptions {
            label,
            show,
            log: (is_a_side && self.context.keeps_logs).then_some(role.side_name()),
            timeout_ms: job.build_timeout_ms,
            patterns: if role.has_the_fix() { &[] } else { self.patterns },
        };
        let (line, cwd) = shown(job.parts.iter().map(|part| &part.test));
        let spec = StoredSpec {
            timeout_ms: job.timeout_ms,
            junit: choices.junit.clone(),
            expect: choices.expect.filter(|_| !role.has_the_fix()),
            ..StoredSpec::new(&line, &cwd, &self.context.redactor)
        };
        // An old tree may lack the tests' folder. One that the user typed must be there on both sides.
        let has_its_folders = job.parts.iter().all(|part| part.test.cwd.under(&self.scratch.root).is_dir());
        let mut setup_changes = Vec::new();
        let ran = if has_its_folders || is_a_side && self.request.command.is_some() {
            self.run_steps(job, &preparations, options, &mut setup_changes)?
        } else {
            Ok(nothing(Ending::Exited(1), Some(Trouble::DidNotLoad)))
        };
        let (stopped_in, failed_step, mut run) = match ran {
            Ok(run) => (Phase::Test, None, run),
            Err(Stop { phase, line, run }) => (phase, Some(line).filter(|it| !it.is_empty()), run),
        };
        run.rewrote = self.scratch.take_changes()?;
        run.rewrote
            .retain(|path| stopped_in == Phase::Test && !(job.may_rewrite_lockfiles && is_lockfile(path)));
        let total_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Ok(Observation { job: job.id, spec, stopped_in, run, failed_step, setup_changes, total_ms })
    }

    fn preparations<'j>(&self, job: &'j Job) -> Preparations<'j> {
        let made_from =
            format!("{} {} {:?} {}", job.tree, job.install_key, job.ignored, self.request.choices.no_borrow);
        // A build may write into an incremental folder, which moves on to other trees. Then it cannot be skipped.
        let for_one_tree =
            if self.borrowed.builds().next().is_some() { LayerKind::Temporary } else { LayerKind::Build };
        let shared = if job.build.iter().any(|step| step.changes_packages_with.is_some()) {
            vec![Preparation::new(LayerKind::Install, &made_from, job.install.iter().chain(&job.build))]
        } else {
            vec![
                Preparation::new(LayerKind::Install, &job.install_key, &job.install),
                Preparation::new(for_one_tree, &made_from, &job.build),
            ]
        };
        // Which targets such a build makes depends on the tests that the command is for.
        let has_late_arguments =
            job.parts.iter().flat_map(|part| &part.builds).any(|step| step.late_arguments.is_some());
        let made_from = format!("{made_from} {:?}", has_late_arguments.then_some(job.id.attempt.command));
        let kind = |part: &Part| if part.is_incremental { LayerKind::Temporary } else { for_one_tree };
        let own =
            job.parts.iter().map(|part| Preparation::new(kind(part), &made_from, &part.builds)).collect();
        Preparations { shared, own }
    }

    fn stage(&mut self, job: &Job, preparations: &Preparations) -> Result<()> {
        let with_steps =
            preparations.shared.iter().chain(&preparations.own).filter(|it| !it.steps.is_empty());
        let staging = Staging {
            tree: job.tree.clone(),
            side: job.id.role.side_name().to_owned()
                + if self.request.choices.no_borrow { "-own" } else { "" },
            layers: with_steps.map(|it| it.key.clone()).chain([SETUP.to_owned()]).collect(),
            ignored: job.ignored.clone(),
        };
        self.scratch.stage(&staging, self.borrowed)?;
        lfs::require_content(self.context.repo, &self.scratch.root, self.changed.iter().copied())
    }

    fn run_steps(
        &mut self,
        job: &Job,
        preparations: &Preparations,
        options: StepOptions,
        setup_changes: &mut Vec<RepoPath>,
    ) -> Result<Result<Run, Stop>> {
        for preparation in &preparations.shared {
            if let Some(stop) = self.prepare(preparation, options)? {
                return Ok(Err(stop));
            }
        }
        let (_, cwd) = shown(job.parts.iter().map(|part| &part.test));
        if let Some(stop) = self.set_up(&cwd, options, setup_changes)? {
            return Ok(Err(stop));
        }
        let (mut runs, mut stops) = (Vec::new(), Vec::new());
        let for_tests = StepOptions { timeout_ms: job.timeout_ms, ..options };
        for (part, preparation) in job.parts.iter().zip(&preparations.own) {
            match self.prepare(preparation, options)? {
                Some(stop) => stops.push(stop),
                None => runs.push((part.test.line(), self.execute(&part.test, for_tests)?)),
            }
            if crate::system::signals::received().is_some() {
                break;
            }
        }
        if runs.is_empty() && !stops.is_empty() {
            return Ok(Err(stops.swap_remove(0)));
        }
        // Beside parts that ran, one that was not built counts as tests that did not load.
        for Stop { line, run, .. } in stops {
            let results = nothing(run.ending, Some(Trouble::DidNotLoad)).results;
            runs.push((line.to_string(), Run { results, duration_ms: 0, ..run }));
        }
        let joined = execute::joined(runs, &self.context.redactor);
        Ok(Ok(joined.unwrap_or_else(|| nothing(Ending::Exited(0), Some(Trouble::NoTests)))))
    }

    fn execute(&self, step: &Step, options: StepOptions) -> Result<Run> {
        let (home, bounds, links_home) = (self.home, self.bounds, self.links_home);
        let enclosure = Enclosure {
            files: self.scratch.files(),
            home,
            links_home,
            bounds,
            may_download: self.request.may_download,
        };
        let place = Place {
            context: self.context,
            root: &self.scratch.root,
            environment: &self.borrowed.environment,
            scratch: Some(enclosure),
            since: self.since,
        };
        let (mut run, end) = place.execute(step, options)?;
        execute::complete(&mut run, &end, &self.sources, self.context.config.output_capture);
        Ok(run)
    }

    /// Runs `steps` until one fails.
    fn run_until_one_fails<'s>(
        &self,
        steps: impl IntoIterator<Item = &'s Step>,
        options: StepOptions,
    ) -> Result<Option<Stop>> {
        for step in steps {
            let label = format!("{}, {}", options.label, crate::model::text::name_of(step.phase));
            let run = self.execute(step, StepOptions { label: &label, ..options })?;
            if run.ending != Ending::Exited(0) {
                return Ok(Some(Stop {
                    phase: step.phase,
                    line: self.context.redactor.redact(&step.line()),
                    run,
                }));
            }
        }
        Ok(None)
    }

    fn prepare(&mut self, preparation: &Preparation, options: StepOptions) -> Result<Option<Stop>> {
        if preparation.steps.is_empty() || self.scratch.has_layer(&preparation.key) {
            return Ok(None);
        }
        if let Some(stop) = self.run_until_one_fails(preparation.steps.iter().copied(), options)? {
            self.scratch.force_restage();
            return Ok(Some(stop));
        }
        let marks: Vec<_> = preparation.steps.iter().filter_map(|step| step.changes_packages_with).collect();
        let is_changed = |folder: &&camino::Utf8Path| {
            marks.iter().any(|mark| folder.ends_with(mark) || folder.join(mark).exists())
        };
        let changed: Vec<Utf8PathBuf> =
            self.borrowed.package_folders().filter(is_changed).map(Into::into).collect();
        let is_only_packages = preparation.steps.iter().all(|step| step.phase == Phase::Install);
        self.scratch
            .keep_layer(&preparation.key, preparation.kind, (&changed, is_only_packages), self.borrowed)
            .map(|()| None)
    }

    /// Runs the user's setup commands, once for each time that a side is staged.
    fn set_up(
        &mut self,
        cwd: &RepoPath,
        options: StepOptions,
        changes: &mut Vec<RepoPath>,
    ) -> Result<Option<Stop>> {
        let request = self.request;
        if request.setup.is_empty() || self.scratch.has_layer(SETUP) {
            return Ok(None);
        }
        let protected = || match request.choices.artifact_policy {
            ArtifactPolicy::NoChanges => Ok(self.scratch.all_files()),
            ArtifactPolicy::IgnoredOnly | ArtifactPolicy::AllowListed => {
                self.scratch.changed_unignored_files()
            }
        };
        let before = protected()?;
        let steps: Vec<_> = request.setup.iter().map(|line| Step::typed(Phase::Setup, line, cwd)).collect();
        if let Some(stop) = self.run_until_one_fails(&steps, options)? {
            return Ok(Some(stop));
        }
        let changed = changed_between(&before, &protected()?);
        let (allowed, forbidden): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|path| request.allowed_setup_changes.matches(path));
        if !forbidden.is_empty() {
            *changes = forbidden;
            return Ok(Some(Stop {
                phase: Phase::Setup,
                line: Redacted::default(),
                run: nothing(Ending::Exited(0), None),
            }));
        }
        *changes = allowed;
        self.scratch.keep_layer(SETUP, LayerKind::Temporary, (&[], false), self.borrowed).map(|()| None)
    }
}

/// A run in which no test ran.
fn nothing(ending: Ending, trouble: Option<Trouble>) -> Run {
    let results = Results { trouble, own: Some(Vec::new()), names_passes: true, ..Results::default() }.into();
    Run { results, ..Run::ended(ending) }
}

/// Puts the tool's reporters where runners can load them.
pub fn write_reporters(scratch: &Scratch) -> Result<()> {
    for (name, text) in REPORTERS {
        let path = scratch.files().folder.join("support").join(name);
        if !std::fs::read_to_string(&path).is_ok_and(|known| known == *text) {
            scratch.files().write(&path, text).doing("write", &path)?;
        }
    }
    let wrappers = scratch.files().folder.join("support/checked");
    for link in CHECKED_COMPILERS.iter().map(|name| wrappers.join(name)).filter(|it| !it.exists()) {
        scratch.files().link(&link, "../checked-compiler.sh").doing("write", &link)?;
    }
    let script = scratch.files().folder.join("support/checked-compiler.sh");
    scratch.files().set_mode(&script, 0o755).doing("write", &script)
}
