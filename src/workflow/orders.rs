//! Options, policy and config, checked and merged into one set of orders before anything runs.

use super::Context;
use crate::error::{Error, Result};
use crate::model::evidence::Choices;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::settings::{Policy, PolicyCommand};
use crate::model::spec::{ArtifactPolicy, Command, DEFAULT_TIMEOUT_MS, Pattern, PatternKind, RunSpec};
use crate::model::split::Why;
use crate::model::text::shell_line;
use crate::options::{RedOptions, RunOptions, WorktreeOptions};
use crate::split::Rules;
use crate::split::classify::Mentions;
use crate::system::git::Repo;

pub struct Orders {
    /// `None` if it is to be inferred or reused.
    pub command: Option<Command>,
    /// The folder that was asked for, if any.
    pub cwd: Option<RepoPath>,
    pub setup: Vec<String>,
    pub allowed_setup_changes: Globs,
    pub borrow: Globs,
    pub choices: Choices,
    /// With an empty command.
    spec: RunSpec,
    overrides: Vec<(Globs, Why)>,
}

impl Orders {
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
        let line = entry.map(|entry| entry.command.clone()).or(typed_line(&run.command)?);
        let setup = entry.map_or(&worktree.setup_command, |entry| &entry.setup_commands).clone();
        let artifact_policy = worktree.setup_artifact_policy.unwrap_or_default();
        if !worktree.allow_setup_change.is_empty() && artifact_policy != ArtifactPolicy::AllowListed {
            return Err(Error::usage("--allow-setup-change needs the allow-listed policy")
                .help("add `--setup-artifact-policy allow-listed`"));
        }
        let redacted = |texts: &[String]| texts.iter().map(|text| context.redactor.redact(text)).collect();
        let overrides = [
            (&run.split.fix_globs, Why::FixOption),
            (&run.split.test_globs, Why::TestOption),
            (&policy.fix, Why::FixOption),
            (&policy.tests, Why::TestOption),
        ];
        Ok(Self {
            command: line.map(|line| Command::opaque(line, cwd.clone().unwrap_or(context.repo.cwd.clone()))),
            cwd,
            allowed_setup_changes: Globs::new(&worktree.allow_setup_change)?,
            borrow: Globs::new(worktree.borrow.iter().chain(&policy.borrow).filter(|_| !worktree.no_borrow))?,
            overrides: overrides
                .into_iter()
                .map(|(globs, why)| Ok((Globs::new(globs)?, why)))
                .collect::<Result<_>>()?,
            spec: RunSpec {
                command: Command::opaque(String::new(), RepoPath::default()),
                timeout_ms: run.timeout_ms.or(context.config.timeout_ms).unwrap_or(DEFAULT_TIMEOUT_MS),
                junit: run.junit.clone(),
                expect: red.expect,
                patterns: patterns(entry, red)?,
            },
            choices: Choices {
                command_id: run.command_id.clone(),
                repeat: run.repeat,
                test_globs: redacted(&run.split.test_globs),
                fix_globs: redacted(&run.split.fix_globs),
                setup_commands: redacted(&setup),
                artifact_policy,
                allowed_setup_changes: redacted(&worktree.allow_setup_change),
                borrow_globs: redacted(&worktree.borrow),
                no_borrow: worktree.no_borrow,
            },
            setup,
        })
    }

    /// For a command that is to run on the checkout's files.
    pub fn require_folder(&self, repo: &Repo) -> Result<()> {
        let folder = self.command.as_ref().map(|command| &command.cwd).or(self.cwd.as_ref());
        match folder.filter(|folder| !folder.under(&repo.top).is_dir()) {
            Some(folder) => Err(Error::usage(format!("the folder {folder} does not exist"))
                .help("--cwd is given from the top level")),
            None => Ok(()),
        }
    }

    /// Red's spec for `command`.
    pub fn spec(&self, command: &Command) -> RunSpec {
        RunSpec { command: command.clone(), ..self.spec.clone() }
    }

    pub fn rules(&self) -> Rules {
        let cwd = self.command.as_ref().map(|command| command.cwd.clone()).unwrap_or_default();
        let lines: Vec<_> =
            self.command.iter().map(|command| &command.line).chain(&self.setup).map(String::as_str).collect();
        Rules {
            overrides: self.overrides.clone(),
            mentions: Mentions::of(&Command::opaque(lines.join("\n"), cwd)),
            ..Rules::default()
        }
    }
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
