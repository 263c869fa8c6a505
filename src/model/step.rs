//! The steps of a job. The tool builds them word by word, so it never has to guess what one of them does.

use std::fmt;
use std::rc::Rc;

use camino::Utf8Path;

use super::job::Phase;
use super::path::RepoPath;
use super::plan::ChangedTest;
use super::text::{quote, shell_line};

/// In a hidden word: an empty folder for this step's results.
pub const RESULTS: &str = "{results}";
/// In a hidden word: a folder that lasts from run to run. It holds the files of `templates/reporters`.
pub const SUPPORT: &str = "{support}";
/// In a hidden word: a folder for runners' caches. It is emptied once it may hold a file that the checkout has lost.
pub const CACHES: &str = "{caches}";
/// In a hidden word: the folder in which the step runs.
pub const FOLDER: &str = "{folder}";
/// In a hidden variable: a colon and the value that it had, if it had one.
pub const INHERITED: &str = "{inherited}";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// It only serves the tool, and is left out of the command that users see.
    pub is_hidden: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Program {
    Argv(Vec<Word>),
    /// A line for `sh -c`.
    Shell(String),
}

/// How a runner writes its results. `runner::channel` reads them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Format {
    /// One JSON object a line, from the tool's own reporters.
    Events,
    JestJson,
    RspecJson,
    Junit,
    GoJson,
    /// A runner's list of its tests: the lines that start and end so.
    List {
        before: &'static str,
        after: &'static str,
    },
    /// A type checker's errors. Each of these tests fails if one lies in it.
    Diagnostics(Vec<ChangedTest>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Channel {
    /// The exit code decides, unless the output shows a runner.
    None,
    /// A runner is known to print its results. If it prints none, it did not load.
    Console,
    Stream(Format),
    /// The files that match this glob, from the step's folder, and that the step wrote.
    Files(Format, String),
}

/// Gives the arguments that depend on what earlier steps left in the step's folder.
#[derive(Clone)]
pub struct LateArguments(pub Rc<Lookup>);

type Lookup = dyn Fn(&dyn super::host::Host, &Utf8Path) -> Vec<String>;

impl fmt::Debug for LateArguments {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("..")
    }
}

#[derive(Debug, Clone)]
pub struct Step {
    pub phase: Phase,
    pub program: Program,
    pub cwd: RepoPath,
    pub env: Vec<(String, Word)>,
    /// Files that it needs, by their names in its folder.
    pub inputs: Vec<(String, String)>,
    pub late_arguments: Option<LateArguments>,
    pub results: Channel,
    /// The borrowed packages that it changes, by the end of their folder's name or a file in them.
    pub changes_packages_with: Option<&'static str>,
    /// The user or the policy wrote it, so it is neither confined nor kept offline.
    pub is_the_users: bool,
    /// The user named the files of its results, so a run that writes none ran no test.
    pub demands_files: bool,
}

fn words<S: AsRef<str>>(texts: impl IntoIterator<Item = S>, is_hidden: bool) -> impl Iterator<Item = Word> {
    texts.into_iter().map(move |text| Word { text: text.as_ref().to_owned(), is_hidden })
}

impl Step {
    /// A line that the user or the policy gave.
    pub fn typed(phase: Phase, line: &str, cwd: &RepoPath) -> Self {
        Self { is_the_users: true, ..Self::shell(phase, line, cwd) }
    }

    pub fn shell(phase: Phase, line: &str, cwd: &RepoPath) -> Self {
        Self { program: Program::Shell(line.to_owned()), ..Self::new(phase, cwd, [""; 0]) }
    }

    pub fn new<S: AsRef<str>>(phase: Phase, cwd: &RepoPath, argv: impl IntoIterator<Item = S>) -> Self {
        Self {
            phase,
            program: Program::Argv(words(argv, false).collect()),
            cwd: cwd.clone(),
            env: Vec::new(),
            inputs: Vec::new(),
            late_arguments: None,
            results: Channel::None,
            changes_packages_with: None,
            is_the_users: false,
            demands_files: false,
        }
    }

    fn push(mut self, more: impl Iterator<Item = Word>) -> Self {
        if let Program::Argv(argv) = &mut self.program {
            argv.extend(more);
        }
        self
    }

    #[must_use]
    pub fn args<S: AsRef<str>>(self, texts: impl IntoIterator<Item = S>) -> Self {
        self.push(words(texts, false))
    }

    #[must_use]
    pub fn hidden<S: AsRef<str>>(self, texts: impl IntoIterator<Item = S>) -> Self {
        self.push(words(texts, true))
    }

    #[must_use]
    pub fn variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.env.extend(variables.into_iter().map(|(name, text)| (name, Word { text, is_hidden: false })));
        self
    }

    #[must_use]
    pub fn hidden_variable(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), Word { text: value.to_owned(), is_hidden: true }));
        self
    }

    #[must_use]
    pub fn reporting(self, results: Channel) -> Self {
        Self { results, ..self }
    }

    /// For `--junit` and the policy's `junit`.
    #[must_use]
    pub fn reading_junit(self, glob: Option<&str>) -> Self {
        match glob {
            Some(glob) => {
                Self { demands_files: true, ..self.reporting(Channel::Files(Format::Junit, glob.to_owned())) }
            }
            None => self,
        }
    }

    /// For a runner that loads one of the tool's own reporters.
    #[must_use]
    pub fn reporting_events(self) -> Self {
        let file = format!("{RESULTS}/events");
        self.hidden_variable("REGRESSION_PROOF_EVENTS", &file).reporting(Channel::Files(Format::Events, file))
    }

    #[must_use]
    pub fn later(
        self,
        arguments: impl Fn(&dyn super::host::Host, &Utf8Path) -> Vec<String> + 'static,
    ) -> Self {
        Self { late_arguments: Some(LateArguments(Rc::new(arguments))), ..self }
    }

    /// As a user would type it in its folder.
    pub fn line(&self) -> String {
        let argv = match &self.program {
            Program::Shell(line) => return line.clone(),
            Program::Argv(argv) => argv.iter().filter(|word| !word.is_hidden).map(|word| &word.text),
        };
        let shown = self.env.iter().filter(|(_, value)| !value.is_hidden);
        let variables: String =
            shown.flat_map(|(name, value)| [format!("{name}={} ", quote(&value.text))]).collect();
        variables + &shell_line(&argv.collect::<Vec<_>>())
    }
}

/// The tests of one package, with the build that only they need. If it fails, other parts still run.
#[derive(Debug, Clone)]
pub struct Part {
    pub builds: Vec<Step>,
    pub test: Step,
    /// Whether the build's tool can be trusted to notice what changed. Else its output serves one tree only.
    pub is_incremental: bool,
}

impl From<Step> for Part {
    fn from(test: Step) -> Self {
        Self { builds: Vec::new(), test, is_incremental: true }
    }
}

/// One line for all of `steps`, and the folder in which to type it.
pub fn shown<'a>(steps: impl Iterator<Item = &'a Step> + Clone) -> (String, RepoPath) {
    let first = steps.clone().next().map(|step| step.cwd.clone()).unwrap_or_default();
    let cwd = first
        .ancestors()
        .find(|folder| steps.clone().all(|step| step.cwd.is_within(folder)))
        .unwrap_or_default();
    let in_place = |step: &Step| {
        if step.cwd == cwd {
            step.line()
        } else {
            format!("(cd {} && {})", quote(&step.cwd.seen_from(&cwd)), step.line())
        }
    };
    (steps.map(in_place).collect::<Vec<_>>().join(" && "), cwd)
}
