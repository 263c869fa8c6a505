//! Make. What a Makefile says about tests is test code: red needs it, and weakening it proves nothing.

use super::jobs;
use crate::ecosystem::tasks::lints;
use crate::ecosystem::{Names, SplitFile, blocks};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Part, Step};
use crate::model::text::{has_word, regex};

pub const FILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

/// What `configure` writes a Makefile from.
pub const TEMPLATES: &[&str] = &["Makefile.in", "Makefile.am"];

const TESTING_GOALS: Names = Names(&["test-*", "tests-*", "check-*", "run-*", "*-tests", "*-check"]);

/// Options for the compiler are part of the build.
pub fn exports(makefile: &str) -> impl Iterator<Item = &str> {
    makefile.lines().filter(|line| line.starts_with("export ") && !line.contains("FLAGS")).map(str::trim_end)
}

pub struct Rule {
    pub name: String,
    prerequisites: Vec<String>,
    recipe: String,
}

fn text(folder: &RepoPath, files: &dyn Files) -> String {
    FILES
        .iter()
        .chain(TEMPLATES)
        .find_map(|name| files.text(&folder.join(name)))
        .unwrap_or_default()
        .replace("\\\n", " ")
}

fn rules(folder: &RepoPath, files: &dyn Files) -> Vec<Rule> {
    let rule = |found: regex::Captures| Rule {
        name: found[1].to_owned(),
        prerequisites: found[2].split_whitespace().filter(|word| *word != "|").map(str::to_owned).collect(),
        recipe: found[3].to_owned(),
    };
    regex!(r"(?m)^([\w./-]+) *:([^=\n#;]*)(?:[#;].*)?$((?:\n\t.*)*)")
        .captures_iter(&text(folder, files))
        .map(rule)
        .collect()
}

pub fn test_rule(folder: &RepoPath, files: &dyn Files) -> Option<Rule> {
    rules(folder, files)
        .into_iter()
        .filter_map(|rule| {
            Some((["test", "check", "tests"].iter().position(|name| *name == rule.name)?, rule))
        })
        .min_by_key(|it| it.0)
        .map(|it| it.1)
}

pub fn mentions(folder: &RepoPath, path: &RepoPath, files: &dyn Files) -> bool {
    has_word(&text(folder, files), path.stem())
}

/// Whether the test rule runs this file's program with no arguments, and nothing ships it.
pub fn runs_bare(folder: &RepoPath, path: &RepoPath, files: &dyn Files) -> bool {
    let ships_it = |rule: &Rule| {
        ["all", "install"].contains(&&*rule.name)
            && (has_word(&rule.recipe, path.stem()) || rule.prerequisites.iter().any(|it| it == path.stem()))
    };
    let runs_it = |line: &str| line.trim().trim_start_matches('@').strip_prefix("./") == Some(path.stem());
    test_rule(folder, files).is_some_and(|rule| rule.recipe.lines().any(runs_it))
        && !rules(folder, files).iter().any(ships_it)
}

pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    let for_tests = regex!(
        r"(?mi)^(?:(?:[\w./$()-]*[_/(-])?(?:unit)?(?:tests?|check)(?:[-_./)][\w./$()-]*)? *(?::(?:[^=\n](?:.*\\\r?\n)*.*)?(?:\n\t.*)*|[:+?]?=(?:.*\\\r?\n)*.*)|check_\w+ *\+?=(?:.*\\\r?\n)*.*|export +\w+ *[:?]?= *[^-\s$].*)(?:\n|\z)"
    );
    blocks::divide(
        blocks::matching(for_tests),
        |line| line.starts_with('#') || line.starts_with(".PHONY"),
        old,
        new,
    )
}

pub fn part(root: &RepoPath, files: &dyn Files) -> Option<Part> {
    let (rule, all) = (test_rule(root, files)?, rules(root, files));
    let is_phony =
        |name: &String| all.iter().any(|rule| rule.name == ".PHONY" && rule.prerequisites.contains(name));
    // A prerequisite may itself run tests, and then its failure would pass for a build error.
    let is_a_file = |name: &&String| {
        !name.contains('$')
            && (*name == "all" || !is_phony(name) && !TESTING_GOALS.has(&name.replace('_', "-")))
    };
    // Make takes a goal that `-o` names to be done already.
    let linting = rule.prerequisites.iter().filter(|name| !name.contains(['$', '.', '/']) && lints(name));
    let goals: Vec<_> = rule
        .prerequisites
        .iter()
        .filter(is_a_file)
        .filter(|name| linting.clone().all(|it| it != *name))
        .collect();
    let build = (!goals.is_empty())
        .then(|| Step::new(Phase::Build, root, ["make"]).hidden(["-j", &jobs()]).args(goals));
    Some(Part {
        builds: Vec::from_iter(build),
        test: Step::new(Phase::Test, root, ["make"])
            .args(linting.flat_map(|name| ["-o", name]))
            .args([&rule.name]),
        is_incremental: false,
    })
}
