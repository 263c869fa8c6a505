//! Which changed files are tests, going by their names and by the command.

use std::collections::HashSet;

use crate::ecosystem::{imports, languages};
use crate::model::content::Change;
use crate::model::path::RepoPath;
use crate::model::spec::TypedCommand;
use crate::model::split::Why;
use crate::paths::test_by_name;

/// Why the name alone makes this a test or a setting for tests, if it does.
pub fn by_name(path: &RepoPath) -> Option<Why> {
    let name = path.name();
    let is_setting = || {
        languages().any(|it| it.test_settings.has(name))
            || name.starts_with(".env.") && name.split('.').any(|word| ["test", "testing"].contains(&word))
    };
    test_by_name(path).or_else(|| is_setting().then_some(Why::TestSettings))
}

/// The files that a command names. The command itself stays opaque: these are only its words.
#[derive(Debug, Default)]
pub struct CommandWords(HashSet<RepoPath>);

impl CommandWords {
    pub fn of(command: &TypedCommand) -> Self {
        let pieces =
            command.line.split(|c: char| c.is_whitespace() || ";&|<>()'\"=:".contains(c)).map(str::to_owned);
        let words: Vec<_> = pieces
            .chain(shlex::split(&command.line).into_iter().flatten())
            .filter(|word| !word.is_empty())
            .collect();
        let mut folders = vec![command.cwd.clone()];
        folders.extend(
            words
                .windows(2)
                .filter(|pair| pair[0] == "cd")
                .filter_map(|pair| command.cwd.resolve(&pair[1]))
                .take(20),
        );
        let modules = words.windows(2).filter(|pair| pair[0] == "-m").map(|pair| imports::file_of(&pair[1]));
        let typed: Vec<_> = words.iter().cloned().chain(modules).collect();
        Self(folders.iter().flat_map(|folder| typed.iter().filter_map(|word| folder.resolve(word))).collect())
    }

    pub fn names(&self, path: &RepoPath) -> bool {
        self.0.contains(path)
    }

    /// A new file is a test if the command names it. An old one may be the program under test.
    pub fn makes_a_test(&self, path: &RepoPath, change: &Change) -> bool {
        let checking = [
            "check",
            "checks",
            "verify",
            "repro",
            "reproduce",
            "regression",
            "smoke",
            "assert",
            "ci",
            "run",
            "t",
        ];
        let is_a_check =
            || path.stem().split(['_', '-']).any(|word| checking.contains(&word) || word.contains("test"));
        self.0.contains(path) && (change.is_added() || is_a_check())
    }
}
