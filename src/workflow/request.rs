//! Options, policy and config, checked and merged into one request before anything runs.

use super::Context;
use crate::ecosystem::ladder::Declared;
use crate::error::{Error, Result};
use crate::model::content::{Changes, Files};
use crate::model::evidence::{Choices, GateRecord};
use crate::model::globs::Globs;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Reach;
use crate::model::settings::{FILES_MARK, Policy, PolicyCommand};
use crate::model::spec::{
    ArtifactPolicy, DEFAULT_TIMEOUT_MS, Pattern, PatternKind, StoredSpec, TypedCommand,
};
use crate::model::split::Why;
use crate::model::step::{Channel, Format, Step};
use crate::model::text::shell_line;
use crate::options::{CommitOptions, RedOptions, RunOptions, SplitOptions, WorktreeOptions};
use crate::split::Rules;
use crate::split::classify::CommandWords;
use crate::system::git::Repo;
use crate::system::scratch::allowed_folder;

pub struct Request {
    /// `None` if it is to be inferred or reused.
    pub command: Option<TypedCommand>,
    pub setup: Vec<String>,
    pub allowed_setup_changes: Globs,
    pub borrow: Globs,
    pub may_download: bool,
    pub allowed_writes: Vec<std::path::PathBuf>,
    pub timeout_ms: u64,
    pub junit: Option<String>,
    pub patterns: Vec<Pattern>,
    pub choices: Choices,
    /// The policy's commands that are for some files, unless a command was given.
    pub declared: Vec<Declared>,
    pub reach: Reach,
    /// Whether broken and dropped tests are looked for whatever the verdict.
    pub guards_other_tests: bool,
    pub is_gated: bool,
    policy: Policy,
    split: SplitOptions,
    overrides: Vec<(Globs, Why)>,
}

impl Request {
    pub fn new(
        context: &Context,
        policy: &Policy,
        run: &RunOptions,
        red: &RedOptions,
        worktree: &WorktreeOptions,
    ) -> Result<Self> {
        let entry = run
            .command_id
            .as_deref()
            .map(|id| refuse_shaping(run, red, worktree).and_then(|()| policy.command(id)))
            .transpose()?;
        let cwd = match entry {
            Some(entry) => Some(entry.cwd()?),
            None => run.cwd.as_deref().map(|cwd| folder(context, cwd)).transpose()?,
        };
        // A command that takes files is made once they are known.
        let line = entry
            .map(|entry| entry.command.clone())
            .filter(|line| !line.contains(FILES_MARK))
            .or(typed_line(&run.command)?);
        let declared = if line.is_some() { Vec::new() } else { declared(policy, run.command_id.as_ref())? };
        let for_files: Vec<_> =
            policy.commands_for_files().flat_map(|(_, entry)| entry.for_files.clone()).collect();
        let setup = entry.map_or(&worktree.setup_command, |entry| &entry.setup_commands).clone();
        let artifact_policy = worktree.setup_artifact_policy.unwrap_or_default();
        if !worktree.allow_setup_change.is_empty() && artifact_policy != ArtifactPolicy::AllowListed {
            return Err(Error::usage("--allow-setup-change needs the allow-listed policy")
                .help("add `--setup-artifact-policy allow-listed`"));
        }
        let redact = |text: &String| context.redactor.redact(text);
        let redacted = |texts: &[String]| texts.iter().map(redact).collect();
        let overrides = [
            (&run.split.fix_globs, Why::FixOption),
            (&run.split.test_globs, Why::TestOption),
            (&policy.fix, Why::FixOption),
            (&policy.tests, Why::TestOption),
            (&for_files, Why::NamedByCommand),
        ];
        let patterns = patterns(entry, red)?;
        let allowed_writes = worktree.allow_write.iter().map(|typed| allowed_folder(context.repo, typed));
        let allowed_writes = allowed_writes.collect::<Result<Vec<_>>>()?;
        Ok(Self {
            command: line
                .map(|line| TypedCommand { line, cwd: cwd.clone().unwrap_or(context.repo.cwd.clone()) }),
            allowed_setup_changes: Globs::new(&worktree.allow_setup_change)?,
            borrow: Globs::new(worktree.borrow.iter().chain(&policy.borrow).filter(|_| !worktree.no_borrow))?,
            may_download: worktree.install || policy.install,
            overrides: overrides
                .into_iter()
                .map(|(globs, why)| Ok((Globs::new(globs)?, why)))
                .collect::<Result<_>>()?,
            timeout_ms: run.timeout_ms.or(context.config.timeout_ms).unwrap_or(DEFAULT_TIMEOUT_MS),
            junit: run.junit.clone().or(entry.and_then(|it| it.junit.clone())),
            split: run.split.clone(),
            declared,
            reach: if worktree.suite || policy.suite { Reach::Suite } else { Reach::Files },
            guards_other_tests: false,
            is_gated: false,
            policy: policy.clone(),
            choices: Choices {
                command: None,
                command_id: run.command_id.clone(),
                cwd,
                timeout_ms: run.timeout_ms.or(context.config.timeout_ms),
                junit: run.junit.as_ref().map(redact),
                expect: red.expect,
                patterns: patterns.iter().map(|it| (it.kind, redact(&it.text))).collect(),
                repeat: run.repeat,
                test_globs: redacted(&run.split.test_globs),
                fix_globs: redacted(&run.split.fix_globs),
                setup_commands: redacted(&setup),
                artifact_policy,
                allowed_setup_changes: redacted(&worktree.allow_setup_change),
                borrow_globs: redacted(&worktree.borrow),
                no_borrow: worktree.no_borrow,
                install: worktree.install,
                allowed_writes: allowed_writes
                    .iter()
                    .map(|it| context.redactor.redact(&it.to_string_lossy()))
                    .collect(),
                suite: worktree.suite,
                old_tests: worktree.old_tests,
                hunks: worktree.hunks,
                hunks_budget_ms: worktree.hunks_budget_ms,
            },
            patterns,
            setup,
            allowed_writes,
        })
    }

    /// The options to store. Redacting the command compiles patterns, so callers do it while git works.
    pub fn stored_choices(&self, context: &Context) -> Choices {
        let command =
            self.command.as_ref().map(|typed| StoredSpec::new(&typed.line, &typed.cwd, &context.redactor));
        Choices { command, ..self.choices.clone() }
    }

    /// For a command that is to run on the checkout's files.
    pub fn require_folder(&self, repo: &Repo) -> Result<()> {
        let folder = self.command.as_ref().map(|command| &command.cwd).or(self.choices.cwd.as_ref());
        match folder.filter(|folder| !folder.under(&repo.top).is_dir()) {
            Some(folder) => Err(Error::usage(format!("the folder {folder} does not exist"))
                .help("--cwd is given from the top level")),
            None => Ok(()),
        }
    }

    /// A glob that matches nothing is a typing mistake, and would leave the split as it was in silence.
    pub fn require_matches(&self, changes: &Changes) -> Result<()> {
        for (option, globs) in [("--fix", &self.split.fix_globs), ("--test", &self.split.test_globs)] {
            for glob in globs {
                let matcher = Globs::new([glob])?;
                if !changes.keys().any(|path| matcher.matches(path)) {
                    let help = "globs are matched from the top level, and `git regression-proof prove --dry-run` lists the changed files";
                    return Err(Error::usage(format!("{option} {glob} matches no changed file")).help(help));
                }
            }
        }
        Ok(())
    }

    /// The policy's commands for the changed files. A file may have only one.
    pub fn declared_for(&self, changes: &Changes) -> Result<Vec<&Declared>> {
        for path in changes.keys() {
            if let [one, other, ..] =
                self.declared.iter().filter(|it| it.globs.matches(path)).collect::<Vec<_>>()[..]
            {
                let error = Error::usage(format!("both `{}` and `{}` are for {path}", one.id, other.id));
                return Err(self.policy.blame(error.help("narrow the `for` of one of them"), &other.id));
            }
        }
        Ok(self.declared.iter().filter(|it| changes.keys().any(|path| it.globs.matches(path))).collect())
    }

    /// Red's patterns, with those of the policy's commands that are `used`.
    pub fn patterns_with(&self, used: &[&Declared]) -> Result<Vec<Pattern>> {
        let mut all = self.patterns.clone();
        for command in used.iter().filter(|_| self.choices.command_id.is_none()) {
            all.extend(patterns(Some(self.policy.command(&command.id)?), &RedOptions::default())?);
        }
        Ok(all)
    }

    /// The step for a typed command, whose results are read from `--junit`, a build tool's usual reports, or the console.
    pub fn typed_step(&self, files: &dyn Files) -> Option<Step> {
        let typed = self.command.as_ref()?;
        let usual = || {
            crate::ecosystem::ECOSYSTEMS
                .iter()
                .find_map(|ecosystem| ecosystem.usual_reports(&typed.cwd, files))
        };
        let results = usual().map_or(Channel::None, |glob| Channel::Files(Format::Junit, glob.to_owned()));
        Some(
            Step::typed(Phase::Test, &typed.line, &typed.cwd)
                .reporting(results)
                .reading_junit(self.junit.as_deref()),
        )
    }

    /// Asks for the runs that the gate needs, if there is one.
    pub fn serve(&mut self, gate: Option<&GateRecord>) {
        let Some(GateRecord::Applies(demand)) = gate else { return };
        self.is_gated = true;
        // Upkeep is let through with no proof, so it must be seen to break nothing.
        self.guards_other_tests = demand.upkeep.is_some();
    }

    pub fn rules(&self) -> Rules {
        let cwd = self.command.as_ref().map(|command| command.cwd.clone()).unwrap_or_default();
        let lines: Vec<_> =
            self.command.iter().map(|command| &command.line).chain(&self.setup).map(String::as_str).collect();
        Rules {
            overrides: self.overrides.clone(),
            mentions: CommandWords::of(&TypedCommand { line: lines.join("\n"), cwd }),
            ..Rules::default()
        }
    }
}

/// With `only`, the request has that command's setup already.
fn declared(policy: &Policy, only: Option<&String>) -> Result<Vec<Declared>> {
    let wanted = policy.commands_for_files().filter(|(id, _)| only.is_none_or(|only| only == *id));
    let declared = |(id, entry): (&String, &PolicyCommand)| {
        let setup = if only.is_some() { Vec::new() } else { entry.setup_commands.clone() };
        let (id, line, junit) = (id.clone(), entry.command.clone(), entry.junit.clone());
        Ok(Declared { id, globs: Globs::new(&entry.for_files)?, line, cwd: entry.cwd()?, junit, setup })
    };
    wanted.map(declared).collect()
}

/// The options that would make stored evidence again.
pub fn options_of(choices: &Choices, context: &Context) -> Result<CommitOptions> {
    let plain = |text| context.redactor.restore_home(text);
    let all = |texts: &[crate::model::redact::Redacted]| {
        texts.iter().map(|it| context.redactor.restore_home(it)).collect::<Vec<_>>()
    };
    let is_own = choices.command_id.is_none();
    let typed = choices.command.as_ref().filter(|_| is_own).map(|spec| {
        spec.recover(&context.redactor).ok_or_else(|| {
            Error::usage("the proof's command cannot be run again, since a secret was removed from it")
                .help("pass the secret in a variable instead, and prove again")
        })
    });
    let typed = typed.transpose()?;
    let patterns = |wanted| {
        choices
            .patterns
            .iter()
            .filter(|(kind, _)| is_own && *kind == wanted)
            .map(|(_, text)| text.to_string())
            .collect()
    };
    Ok(CommitOptions {
        run: RunOptions {
            cwd: typed
                .as_ref()
                .map(|it| &it.cwd)
                .or(choices.cwd.as_ref())
                .filter(|_| is_own)
                .map(|cwd| cwd.as_str().to_owned()),
            command: Vec::from_iter(typed.map(|it| it.line)),
            command_id: choices.command_id.clone(),
            timeout_ms: choices.timeout_ms,
            repeat: choices.repeat,
            junit: choices.junit.as_ref().map(plain),
            split: SplitOptions { test_globs: all(&choices.test_globs), fix_globs: all(&choices.fix_globs) },
            quiet: false,
        },
        red: RedOptions {
            red_match: patterns(PatternKind::Match),
            red_not_match: patterns(PatternKind::NotMatch),
            red_contains: patterns(PatternKind::Contains),
            expect: choices.expect,
        },
        worktree: WorktreeOptions {
            setup_command: if is_own { all(&choices.setup_commands) } else { Vec::new() },
            setup_artifact_policy: Some(choices.artifact_policy),
            allow_setup_change: all(&choices.allowed_setup_changes),
            borrow: all(&choices.borrow_globs),
            no_borrow: choices.no_borrow,
            install: choices.install,
            suite: choices.suite,
            allow_write: all(&choices.allowed_writes),
            ..WorktreeOptions::default()
        },
        ..CommitOptions::default()
    })
}

fn typed_line(words: &[String]) -> Result<Option<String>> {
    match words {
        [] => Ok(None),
        [line] if line.trim().is_empty() => {
            Err(Error::usage("the command is empty").help("give the command that runs the test"))
        }
        [line] => Ok(Some(line.clone())),
        _ => Ok(Some(shell_line(words))),
    }
}

fn folder(context: &Context, typed: &str) -> Result<RepoPath> {
    let relative =
        camino::Utf8Path::new(typed).strip_prefix(&context.repo.top).map_or(typed, camino::Utf8Path::as_str);
    RepoPath::default().resolve(relative).ok_or_else(|| {
        Error::usage(format!("--cwd {typed} is outside the repository"))
            .help("give a folder relative to the top level")
    })
}

fn patterns(entry: Option<&PolicyCommand>, red: &RedOptions) -> Result<Vec<Pattern>> {
    let lists = [
        (PatternKind::Match, &red.red_match),
        (PatternKind::NotMatch, &red.red_not_match),
        (PatternKind::Contains, &red.red_contains),
    ];
    let typed = lists.into_iter().flat_map(|(kind, texts)| texts.iter().map(move |text| (kind, text)));
    entry
        .into_iter()
        .flat_map(PolicyCommand::patterns)
        .chain(typed)
        .map(|(kind, text)| Pattern::new(kind, text))
        .collect()
}

fn refuse_shaping(run: &RunOptions, red: &RedOptions, worktree: &WorktreeOptions) -> Result<()> {
    let given = [
        ("a command", !run.command.is_empty()),
        ("--cwd", run.cwd.is_some()),
        ("--setup-command", !worktree.setup_command.is_empty()),
        ("--red-match", !red.red_match.is_empty()),
        ("--red-not-match", !red.red_not_match.is_empty()),
        ("--red-contains", !red.red_contains.is_empty()),
    ];
    given.into_iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(what, _)| {
        Err(Error::usage(format!("{what} cannot be given with --command-id")).help(
            "the policy owns the command, its folder, its setup and its patterns: leave one of the two out",
        ))
    })
}
