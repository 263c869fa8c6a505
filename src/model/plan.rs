//! What is known about a change before anything runs. With the observations, it is all that the judge sees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::job::Attempt;
use super::path::RepoPath;
use super::spec::Expect;
use super::text::{has_word, regex};

/// Which tests a command runs. The first four go from narrow to wide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    ChangedTests,
    /// The changed test files, and those that read changed data. A typed command counts as this.
    Files,
    /// All tests near a changed helper or data file.
    Neighbours,
    TypeCheck,
    /// One of several changed test files.
    OneFile,
    /// The base's version of the changed test files.
    OldTests,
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CommandKind {
    pub scope: Scope,
    pub style: Style,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestKind {
    /// The change adds or edits it, or a table or helper in its file that it uses.
    Edited,
    /// The same, but only a type checker can fail it.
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
}

impl ChangedTest {
    /// Whether a runner's `id` for a test could mean this one.
    pub fn is_called(&self, id: &str) -> bool {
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
    pub are_beside_the_point: bool,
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
    /// Files that could be tests or fix.
    pub doubtful: Vec<RepoPath>,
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

    /// The change's own test that a runner calls `id`.
    pub fn own(&self, id: &str) -> Option<&ChangedTest> {
        self.tests.iter().find(|test| test.is_called(id))
    }
}
