//! Runs one step in a folder, and says what was observed.

use std::ffi::OsString;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use super::Context;
use crate::capture::{Capture, Log, Unwrapper};
use crate::ecosystem::offline;
use crate::error::{Doing, Error, Result};
use crate::judge::outcome;
use crate::model::job::{Observation, Phase};
use crate::model::path::RepoPath;
use crate::model::redact::{Redacted, Redactor};
use crate::model::results::Trouble;
use crate::model::run::RefusedWrite;
use crate::model::run::{Ending, Outcome, Run};
use crate::model::settings::OutputCapture;
use crate::model::spec::Pattern;
use crate::model::step::CACHES;
use crate::model::step::{Channel, FOLDER, INHERITED, Program, RESULTS, SUPPORT, Step, Word};
use crate::model::text::{exact_os_string, has_word};
use crate::runner::channel::Collector;
use crate::runner::denials;
use crate::runner::failure::{self, Sources};
use crate::system::console::{self, Relay};
use crate::system::environment::Environment;
use crate::system::host::Machine;
use crate::system::process::{self, Launch};
use crate::system::result_files::ResultFiles;
use crate::system::sandbox::Sandbox;
use crate::system::scratch::{self, Bounds, Home};
use crate::system::signals;

/// How often a silent command is said to be still running.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Show {
    Nothing,
    /// One line, for repeats and for runs whose output would mislead, such as those on broken code.
    Progress,
    Output,
}

/// A tree on disk, ready to run steps in.
pub struct Place<'a> {
    pub context: &'a Context<'a>,
    pub root: &'a Utf8Path,
    pub environment: &'a Environment,
    /// `None` in the checkout, where only typed commands run.
    pub scratch: Option<Enclosure<'a>>,
    /// When the tool began its work.
    pub since: Instant,
}

/// What keeps a step in the scratch copy to itself.
#[derive(Clone, Copy)]
pub struct Enclosure<'a> {
    /// The private folder around the copy, where runners write their results.
    pub files: &'a Sandbox,
    pub home: &'a Home,
    pub links_home: bool,
    /// `None` where the system cannot confine a step.
    pub bounds: Option<&'a Bounds>,
    pub may_download: bool,
}

#[derive(Clone, Copy)]
pub struct StepOptions<'a> {
    /// Such as `with the fix, run 2`.
    pub label: &'a str,
    pub show: Show,
    /// The log that gets the output.
    pub log: Option<&'a str>,
    pub timeout_ms: u64,
    pub patterns: &'a [Pattern],
}

impl Place<'_> {
    fn files(&self) -> Option<&Sandbox> {
        self.scratch.map(|it| it.files)
    }

    fn expanded(&self, word: &Word, folder: &Utf8Path) -> String {
        match self.files().filter(|_| word.is_hidden) {
            Some(files) => [
                (RESULTS, files.folder.join("results")),
                (SUPPORT, files.folder.join("support")),
                (CACHES, files.folder.join(scratch::RUNNER_CACHES)),
                (FOLDER, folder.to_owned()),
            ]
            .iter()
            .fold(word.text.clone(), |text, (mark, path)| text.replace(mark, path.as_str())),
            None => word.text.clone(),
        }
    }

    /// The step's words and its environment, once its home and its own files are written.
    fn prepare(&self, step: &Step, folder: &Utf8Path) -> Result<(Vec<OsString>, Environment)> {
        let mut environment = self.environment.clone();
        // A setup command may need the user's credentials, and may install where the user would.
        if let Some(scratch) = self.scratch.filter(|_| step.phase != Phase::Setup) {
            scratch
                .home
                .renew(scratch.files, scratch.links_home)
                .doing("make", scratch.home.folder.display())?;
            scratch.home.enter(&mut environment);
            if !scratch.may_download && !step.is_the_users {
                environment
                    .extend(offline::variables(step.phase).map(|(name, value)| (name.into(), value.into())));
            }
        }
        for (name, value) in &step.env {
            let inherited = environment.get(std::ffi::OsStr::new(name)).filter(|it| !it.is_empty());
            let inherited = inherited.map(|it| format!(":{}", it.to_string_lossy())).unwrap_or_default();
            environment
                .insert(name.into(), self.expanded(value, folder).replace(INHERITED, &inherited).into());
        }
        if let Some(files) = self.files().filter(|_| !step.is_the_users) {
            let results = files.folder.join("results");
            files.remove(&results).and_then(|()| files.create_folder(&results)).doing("clear", &results)?;
            step.inputs
                .iter()
                .try_for_each(|(name, text)| files.write(folder.join(name), text).doing("write", name))?;
        }
        let argv = match &step.program {
            Program::Shell(line) => return Ok((process::shell(line), environment)),
            Program::Argv(argv) => argv,
        };
        let late = step.late_arguments.iter().flat_map(|late| late.0(&Machine { may_run: true }, folder));
        let words = argv.iter().map(|word| self.expanded(word, folder)).chain(late);
        Ok((words.map(|word| exact_os_string(&word)).collect(), environment))
    }

    /// The write that confinement refused, if the `output` of a run that failed shows one.
    fn refused_write(&self, bounds: &Bounds, output: &str, folder: &Utf8Path) -> Option<RefusedWrite> {
        let redactor = &self.context.redactor;
        // Stored output has `.` for the scratch copy and `~` for the real home folder.
        let real = |named: &str| match named.strip_prefix("./") {
            Some(below) => self.root.join(below),
            None => folder.join(redactor.restore_home(&redactor.redact(named))),
        };
        let shown = |path: &std::path::Path| redactor.redact(&path.to_string_lossy());
        let denials = denials::find(output);
        let refused = denials.iter().flatten().find_map(|named| bounds.refuses(real(named).as_ref()));
        match refused {
            Some(path) => Some(RefusedWrite {
                path: Some(shown(&path)),
                folder: bounds.folder_to_allow(&path).as_deref().map(shown),
            }),
            None => denials.iter().any(Vec::is_empty).then(RefusedWrite::default),
        }
    }

    /// Starts to watch the files in which `step` will report, if it has any.
    fn watch_result_files(&self, step: &Step, folder: &Utf8Path) -> Result<Option<ResultFiles>> {
        let Channel::Files(_, glob) = &step.results else { return Ok(None) };
        let glob = self.expanded(&Word { text: glob.clone(), is_hidden: true }, folder);
        let watched = ResultFiles::watch(&glob, folder.as_ref())?;
        // A build tool that finds its last report may call the tests up to date, and not run them.
        if let Some(files) = self.files().filter(|_| !step.demands_files) {
            watched.earlier().try_for_each(|path| files.remove(path).doing("remove", path.display()))?;
        }
        Ok(Some(watched))
    }

    /// Also returns the last part of the output.
    pub fn execute(&self, step: &Step, options: StepOptions) -> Result<(Run, Redacted)> {
        signals::check()?;
        let folder = self.root.join(step.cwd.as_str()).components().collect::<camino::Utf8PathBuf>();
        if !folder.is_dir() {
            let message = format!("the folder {} does not exist {}", step.cwd, options.label);
            return Err(Error::could_not_run(message).help("choose one that both sides have, with --cwd"));
        }
        let (argv, environment) = self.prepare(step, &folder)?;
        let bounds = self.scratch.and_then(|it| it.bounds).filter(|_| !step.is_the_users);
        let launch = Launch {
            argv: &argv,
            writable: bounds.map(|it| &it.writable[..]),
            folder: folder.as_ref(),
            environment: &environment,
            timeout: Duration::from_millis(options.timeout_ms),
        };
        let (run, end) = self.run_with_a_log(step, &launch, &folder, options)?;
        let mut run = mark_missing_report(step, run);
        if let Some(bounds) = bounds.filter(|_| outcome(&run) != Outcome::Passed) {
            let failures =
                run.results.failures.iter().filter_map(|test| test.failure.as_ref()?.message.as_deref());
            let output: Vec<_> = failures.chain(run.excerpt.as_deref()).chain([&*end]).collect();
            run.refused_write = self.refused_write(bounds, &output.join("\n"), &folder);
        }
        if let Some(scratch) = self.scratch {
            scratch.files.remove(&scratch.home.folder).doing("remove", scratch.home.folder.display())?;
        }
        Ok((run, end))
    }

    /// The log gets all of the output, only its end or nothing, as the config says.
    fn run_with_a_log(
        &self,
        step: &Step,
        launch: &Launch,
        folder: &Utf8Path,
        options: StepOptions,
    ) -> Result<(Run, Redacted)> {
        let mode = self.context.config.output_capture;
        let Some(side) = options.log.filter(|_| mode != OutputCapture::None) else {
            return self.run_and_read(step, launch, folder, options, None);
        };
        let (mut file, mut written) = (self.context.store.open_log(side)?, Ok(()));
        let mut log = |text: &Redacted| {
            if written.is_ok() {
                written = file.write_all(text.as_bytes());
            }
        };
        let logs_all = mode == OutputCapture::Full;
        let (run, end) =
            self.run_and_read(step, launch, folder, options, logs_all.then_some(&mut log as Log))?;
        if !logs_all {
            log(&end);
        }
        written.doing("write the log of", options.label).map(|()| (run, end))
    }

    fn run_and_read(
        &self,
        step: &Step,
        launch: &Launch,
        folder: &Utf8Path,
        options: StepOptions,
        log: Option<Log>,
    ) -> Result<(Run, Redacted)> {
        let result_files = self.watch_result_files(step, folder)?;
        let mut collector = match &step.results {
            Channel::Stream(format) | Channel::Files(format, _) => Some(Collector::new(format)),
            Channel::None | Channel::Console => None,
        };
        let redactor = self.context.output_redactor().for_output_of(&step.line(), self.root.as_str());
        let mut capture = Capture::new(options.patterns, &redactor, log.map(|log| log as Log));
        let mut unwrapper =
            collector.as_mut().filter(|_| matches!(step.results, Channel::Stream(_))).map(Unwrapper::new);
        let started = Instant::now();
        let ending = self.watch(launch, &redactor.redact(&step.line()), options, |bytes, show| {
            let mut take = |text: &[u8]| {
                capture.feed(text);
                show(text);
            };
            match &mut unwrapper {
                Some(unwrapper) => unwrapper.feed(bytes, &mut take),
                None => take(bytes),
            }
        })?;
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        if let Some((files, collector)) = result_files.zip(collector.as_mut()) {
            files.read_new(folder.as_str(), collector);
            // An empty report keeps the console from standing in for the files that the user named.
            if step.demands_files {
                collector.file("", "", &b"<none/>"[..]);
            }
        }
        let reported = collector.and_then(|it| it.finish(ending == Ending::Exited(0), &redactor));
        let mut captured = capture.finish(ending, reported);
        let end = std::mem::take(&mut captured.end);
        Ok((captured.into_run(ending, duration_ms), end))
    }

    /// Runs the command. `take` gets its output, and a function that shows output to the user.
    fn watch(
        &self,
        launch: &Launch,
        shown: &str,
        options: StepOptions,
        mut take: impl FnMut(&[u8], &mut dyn FnMut(&[u8])),
    ) -> Result<Ending> {
        let tell = |what: &str| {
            if options.show != Show::Nothing {
                let line = format!("{} [{:.1} s]: {what}", options.label, self.since.elapsed().as_secs_f32());
                console::progress(line.trim_end_matches([':', ' ']));
            }
        };
        // A repeat has the command of the line before it.
        tell(if options.label.contains(", run ") { "" } else { shown });
        let (mut relay, mut last_sign) = ((options.show == Show::Output).then(Relay::open), Instant::now());
        process::run(launch, &mut |bytes| {
            take(bytes, &mut |text| {
                if let Some(relay) = relay.as_mut().filter(|_| !text.is_empty()) {
                    relay.show(text);
                    last_sign = Instant::now();
                }
            });
            if last_sign.elapsed() > HEARTBEAT {
                relay.iter_mut().for_each(Relay::end_line);
                tell("still running");
                last_sign = Instant::now();
            }
        })
    }
}

/// A runner that the tool chose, and that ends without a word about tests, never reached them.
fn mark_missing_report(step: &Step, mut run: Run) -> Run {
    let was_to_report = step.phase == Phase::Test
        && step.results != Channel::None
        && matches!(step.program, Program::Argv(_));
    if was_to_report && run.results.runner.is_none() {
        let trouble = match outcome(&run) {
            Outcome::Failed => Some(Trouble::DidNotLoad),
            Outcome::Passed => Some(Trouble::NoTests),
            _ => run.results.trouble,
        };
        Arc::make_mut(&mut run.results).trouble = trouble;
    }
    run
}

/// Finds where each test failed, and keeps only the names and the output that are to be stored.
pub fn complete(run: &mut Run, end: &Redacted, sources: &Sources, mode: OutputCapture) {
    failure::describe(run, end, sources);
    let results = Arc::make_mut(&mut run.results);
    results.keep_names_of(sources.tests);
    if run.ending != Ending::Exited(0) && results.total().failed == 0 {
        let is_named = |path: &&RepoPath| {
            has_word(end, path.name()) || run.excerpt.as_ref().is_some_and(|it| has_word(it, path.name()))
        };
        run.missing.test_files = sources.test_files.iter().filter(is_named).cloned().collect();
    }
    for failure in results.failures.iter_mut().filter_map(|test| test.failure.as_mut()) {
        failure.trace = String::new();
        failure.message.take_if(|_| mode == OutputCapture::None);
    }
    results.skip_reasons.retain(|_| mode != OutputCapture::None);
    run.excerpt.take_if(|_| mode == OutputCapture::None);
}

/// Adds a run to those before it. If it repeats one and disagrees, its output was not shown, so its excerpt is.
pub fn add(seen: &mut Vec<Observation>, mut new: Observation, show: Show) {
    if let Some(earlier) = seen.iter().find(|earlier| earlier.job == new.job) {
        if earlier.run.results == new.run.results {
            new.run.results = earlier.run.results.clone();
        }
        if let Some(excerpt) = new
            .run
            .excerpt
            .as_ref()
            .filter(|_| show == Show::Output && outcome(&earlier.run) != outcome(&new.run))
        {
            Relay::open().show(excerpt.as_bytes());
        }
    }
    seen.push(new);
}

/// One run from the steps that ran for several packages.
pub fn joined(runs: Vec<(String, Run)>, redactor: &Redactor) -> Option<Run> {
    let has_several = runs.len() > 1;
    let runs = runs.into_iter().map(|(line, mut run)| {
        // Beside named tests, a step that names none counts as one test.
        if has_several && run.results.runner.is_none() {
            run.results = Arc::new(crate::runner::as_one_test(&line, &run, outcome(&run), redactor));
        }
        run
    });
    runs.reduce(|mut all, run| {
        let lacks_a_download = run.missing.download && run.ending != Ending::Exited(0);
        if all.ending == Ending::Exited(0) || run.ending.exit_code().is_none() || lacks_a_download {
            (all.ending, all.excerpt) = (run.ending, run.excerpt.or(all.excerpt));
        }
        Arc::make_mut(&mut all.results).absorb(Arc::unwrap_or_clone(run.results));
        all.sightings.iter_mut().zip(run.sightings).for_each(|(all, one)| all.found |= one.found);
        all.missing.names.extend(run.missing.names);
        all.missing.files.extend(run.missing.files);
        all.missing.download |= run.missing.download;
        all.missing.was_killed |= run.missing.was_killed;
        all.missing.test_files.extend(run.missing.test_files);
        all.signature = all.signature.or(run.signature);
        all.refused_write = all.refused_write.or(run.refused_write);
        all.duration_ms += run.duration_ms;
        all
    })
}
