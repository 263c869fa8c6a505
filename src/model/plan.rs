//! What is known about a change before anything runs. With the observations, it is all that the judge sees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::job::{Attempt, Unsure};
use super::path::RepoPath;
use super::results::without_ordinal;
use super::spec::Expect;
use super::text::{has_word, regex};

/// Which tests a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// One of several changed tests, to find which of them crashes.
    OneTest,
    ChangedTests,
    /// Those that were picked from the runner's listing.
    Listed,
    /// The changed test files, and those that name changed data. A typed command counts as this.
    Files,
    /// The runner on the whole package or project.
    Suite,
    /// The project's own test task.
    Task,
    TypeCheck,
    /// The changed test files, with a filter that matches nothing.
    NoTest,
    /// It only lists the tests.
    Listing,
    /// The base's version of the changed test files, beside a typed command.
    OldTests,
}

impl Scope {
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::OneTest | Self::ChangedTests | Self::Listed)
    }

    /// Whether it runs only some of the change's tests. These can prove a change, but not show that it proves nothing.
    pub fn is_a_pick(self) -> bool {
        matches!(self, Self::OneTest | Self::Listed)
    }

    /// What was picked from a listing may be no test that the project would run so.
    pub fn can_refute(self) -> bool {
        self != Self::Listed
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::Suite | Self::Task)
    }

    pub fn runs_tests(self) -> bool {
        self.is_narrow() || self.is_wide() || self == Self::Files
    }
}

/// How far the tool looks for tests that the change breaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    #[default]
    Files,
    /// The whole suite too, as far as it gets within the usual limit.
    SuiteForAWhile,
    Suite,
}

/// Which options a command has. The later ones are tried if green fails with the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// Those that the project's scripts and workflows test with.
    #[default]
    Project,
    /// Only those that the tests are seen to need.
    Plain,
    /// Every optional feature, or the project's other way of testing.
    Everything,
    /// With assertions and the compiler's sanitizers.
    Checked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CommandKind {
    pub scope: Scope,
    pub style: Style,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestKind {
    /// The change adds or edits it.
    Edited,
    /// The change edits a table, helper or data file that it names.
    Fed,
    /// The change adds or edits it, and only a type checker can fail it.
    Types,
    /// A changed data file, after which a test may be named.
    Case,
    /// It reads changed data, among cases that did not change.
    Reader,
}

/// One of the change's own tests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedTest {
    pub kind: TestKind,
    /// Text that the runner's name for it contains. Empty if that cannot be known.
    pub name: String,
    /// The same for its class or group.
    pub group: String,
    pub path: RepoPath,
    /// Its first and last line in green.
    pub lines: (usize, usize),
    /// Whether the base has no test of this name in its file.
    #[serde(default, rename = "isNew")]
    pub is_new: bool,
}

impl ChangedTest {
    /// Whether a runner's `id` for a test could mean this one.
    pub fn is_called(&self, id: &str) -> bool {
        if !id.contains(self.title()) {
            return false;
        }
        let id = without_ordinal(id);
        let names_another_file = || {
            let file = regex!(r"^\S*?([^/\s]+\.(?:py|[cm]?[jt]sx?|rb))(?:::|\t| > )").captures(id);
            self.kind != TestKind::Case && file.is_some_and(|file| &file[1] != self.path.name())
        };
        // `test_sum` must not stand for `test_sum_of_three`, nor "adds" for "adds three".
        let ends_the_title = || {
            !self.name.ends_with('\n')
                || id.ends_with(self.title())
                || id.contains(&format!("{} > ", self.title()))
        };
        // A test may have the name of its module, which starts the names of all the others.
        let id = id
            .split_once(&format!("{}.", self.name))
            .filter(|_| self.name == self.path.stem())
            .map_or(id, |(_, inside)| inside);
        !self.name.is_empty()
            && has_word(id, self.name.trim_end())
            && ends_the_title()
            && (self.group.is_empty() || has_word(id, &self.group))
            && !names_another_file()
    }

    /// Whether `id`, which is one of its names, is that of one row of its table.
    pub fn has_as_a_row(&self, id: &str) -> bool {
        self.kind == TestKind::Case || !without_ordinal(id).trim_end_matches("()").ends_with(self.title())
    }

    /// Whether the change is seen to have written it or its input, so that it must run.
    pub fn is_written(&self) -> bool {
        matches!(self.kind, TestKind::Edited | TestKind::Fed)
    }

    /// A whole title is stored with a line break after it.
    pub fn title(&self) -> &str {
        self.name.trim_end()
    }
}

/// How the sides' dependencies compare with the checkout's.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Packages {
    /// The files in which a side asks for a version that the checkout does not have.
    pub differing: Vec<RepoPath>,
    /// Whether a proof can stand on the checkout's packages even so: both sides ask for the same,
    /// and no changed file uses a package that differs.
    pub checkout_suffices: bool,
    /// Whether `--install` would find anything to install.
    #[serde(default)]
    pub can_be_installed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HunkPlace {
    pub path: RepoPath,
    /// The first changed line, in green.
    pub line: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Plan {
    /// The runs are made in the checkout, so there are no others than the user asks for.
    pub is_recorded: bool,
    pub is_inferred: bool,
    /// The ids of the policy's commands that are for some changed test.
    pub declared: Vec<String>,
    pub commands: Vec<CommandKind>,
    pub first: Attempt,
    pub repeat: Option<u32>,
    pub expect: Option<Expect>,
    /// The time limit of a run, unless `limits_red` cuts it short.
    pub timeout_ms: u64,
    /// Whether a run without the fix gets only a multiple of green's time.
    pub limits_red: bool,

    /// The files in which red and green differ in more than tests, comments and documentation.
    pub fix: Vec<RepoPath>,
    /// The groups of fixed files that must each be loaded before a test is blamed.
    pub sources: Vec<Vec<RepoPath>>,
    pub changes_only_types: bool,
    /// Whether the tests are about behaviour, so that the type checker runs only before they would be blamed.
    pub type_check_is_a_control: bool,
    /// Files that the fix adds.
    pub absent_on_red: Vec<RepoPath>,
    /// Names that the tests use and that only the fix has.
    pub new_names: Vec<String>,
    /// Those of them that a module offers to others.
    pub new_exports: Vec<String>,
    /// Programs that the fix adds, each with a test that starts it.
    pub new_programs: Vec<(String, ChangedTest)>,
    pub tests: Vec<ChangedTest>,
    /// The changed files that hold tests, their helpers or their data.
    pub test_files: Vec<RepoPath>,
    /// Those that are named like tests, and that no inferred command can run.
    pub passed_over: Vec<RepoPath>,
    /// The same in groups, each of which must be in use before a test is blamed.
    pub test_groups: Vec<Vec<RepoPath>>,
    /// Whether the test files change only outside their tests.
    pub edits_no_test: bool,
    /// Functions that the change adds among the tests, and that are no tests and are never called.
    pub uncollected: Vec<String>,
    /// The commands that start a task of the project's, which may do more than test.
    pub tasks: Vec<usize>,
    /// The names of the changed data files, after which tests may be named.
    pub data_names: Vec<String>,
    /// Functions whose parameters the fix changes.
    pub new_signatures: Vec<String>,
    /// Another operating system that the fix names.
    pub other_platform: Option<String>,
    /// Files that could be tests or fix. Red has their new versions.
    pub uncertain: Vec<RepoPath>,
    /// Those of the fix that say how the tests are built and run.
    pub build_files: Vec<RepoPath>,
    pub reach: Reach,
    /// Whether broken and dropped tests are looked for whatever the verdict.
    pub guards_other_tests: bool,
    /// Whether the answer is for the gate.
    pub is_gated: bool,
    /// Whether the change does more to the base's tests than add to them.
    pub edits_old_tests: bool,
    /// Whether it adds something like `.only`, which may shut out tests in other files.
    pub may_focus: bool,
    pub deleted_test_files: Vec<RepoPath>,
    /// The tests in the changed files that the change leaves alone.
    #[serde(skip)]
    pub kept_tests: Vec<ChangedTest>,
    /// The base's tests from which the change takes a check, or in which it alters one.
    #[serde(skip)]
    pub altered_tests: Vec<ChangedTest>,
    /// Scripts of the fix in which the change seems to leave a syntax error.
    #[serde(skip)]
    pub unparsed: Vec<RepoPath>,
    /// Changed tests that read a fixed file as text.
    pub source_readers: Vec<ChangedTest>,
    /// Changed tests that assert only how a mock was called.
    pub mock_checkers: Vec<ChangedTest>,

    pub has_merge_base: bool,
    pub has_merge_base_helpers: bool,
    /// The project's build, as a user would type it.
    pub build: Option<String>,
    /// Ignored files of the checkout that an attempt may borrow.
    pub borrowable: Vec<RepoPath>,
    /// Those that it may not, since they may have been made from the fix or are too large.
    pub withheld: Vec<RepoPath>,
    pub packages: Packages,

    pub checks_old_tests: bool,
    /// Test files that the change edits or deletes.
    pub edited_test_files: Vec<RepoPath>,
    pub hunks: Option<Vec<HunkPlace>>,
    pub hunks_budget_ms: u64,
}

impl Plan {
    pub fn kind(&self, attempt: Attempt) -> CommandKind {
        self.commands
            .get(attempt.command)
            .copied()
            .unwrap_or(CommandKind { scope: Scope::Files, style: Style::Project })
    }

    /// Whether a failure over a name that only the change defines is no evidence.
    pub fn minds_new_names(&self) -> bool {
        matches!(self.expect, None | Some(Expect::Intermittent))
    }

    pub fn unsure(&self, files: Unsure) -> Vec<RepoPath> {
        let build_files = self.build_files.iter().filter(|_| files == Unsure::FilesAndBuildFiles);
        self.uncertain.iter().chain(build_files).cloned().collect()
    }

    /// The change's own test that a runner calls `id`.
    pub fn own(&self, id: &str) -> Option<&ChangedTest> {
        self.tests.iter().find(|test| test.is_called(id))
    }
}
