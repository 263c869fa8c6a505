//! Shell tests: bats, or a script whose exit code is its result.

use super::{
    Ecosystem, Language, Names, Packages, Project, Shortcuts, Sides, Target, TestBlock, outline, targets,
};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{Channel, Part, Step};
use crate::model::text::{has_any_word, regex};
use crate::paths::{is_sample, test_by_name};

pub struct Shell;

const LANGUAGE: Language = Language {
    extensions: &["sh", "bash", "bats"],
    grammars: &[(&["sh", "bash"], || tree_sitter_bash::LANGUAGE.into())],
    directives: &["shellcheck"],
    is_interpreted: true,
    test_calls: &["bats"],
    ..Language::EMPTY
};

/// Words in the paths of scripts that set tests up, or run all of them.
const SUPPORT_WORDS: Names = Names(&[
    "run*",
    "setup",
    "teardown",
    "helper*",
    "common",
    "lib*",
    "util*",
    "functions",
    "env",
    "install",
    "build",
    "ci",
    "all",
    "docker*",
    "gen*",
    "update*",
    "support",
    "script",
    "scripts",
]);

fn is_a_test_script(path: &RepoPath, source: &str) -> bool {
    let is_support =
        path.as_str().to_lowercase().split(['/', '_', '.', '-']).any(|word| SUPPORT_WORDS.has(word));
    // Confinement does not reach these.
    let mut commands = source.lines().filter_map(|line| line.split('#').next());
    let acts_elsewhere = commands.any(|command| has_any_word(command, &["docker", "curl", "wget", "sudo"]));
    !is_support && !acts_elsewhere
}

/// The words of a script's `#!` line, with the program as `PATH` would find it.
fn interpreter(source: &str) -> Option<Vec<&str>> {
    let mut words = source.lines().next()?.strip_prefix("#!")?.split_whitespace();
    let program = words.next()?.rsplit('/').next();
    let words: Vec<_> =
        program.into_iter().chain(words).skip_while(|word| ["env", "-S"].contains(word)).collect();
    (!words.is_empty()).then_some(words)
}

fn step(target: &Target, project: Project) -> Step {
    // A script may expect to start in its own folder.
    let cwd = if project.style == Style::Project { RepoPath::default() } else { target.path.parent() };
    let path = target.path.seen_from(&cwd);
    if target.path.extension() == "bats" {
        let picked = targets::selectors(&[target])
            .map(|titles| ["--filter".to_owned(), format!("^({})$", titles.join("|"))]);
        return Step::new(Phase::Test, &cwd, ["bats", "--tap"])
            .args(picked.into_iter().flatten())
            .args([if targets::is_suite(&[target]) { target.path.parent().seen_from(&cwd) } else { path }])
            .reporting(Channel::Console);
    }
    let source = project.files.text(&target.path).unwrap_or_default();
    let usual = if target.path.extension() == "bash" { "bash" } else { "sh" };
    Step::new(Phase::Test, &cwd, interpreter(&source).unwrap_or(vec![usual])).args([path])
}

impl Ecosystem for Shell {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        let source = (["sh", "bash", "bats"].contains(&path.extension())
            && test_by_name(path).is_some()
            && !is_sample(path))
        .then(|| files.text(path))??;
        if path.extension() != "bats" {
            return is_a_test_script(path, &source).then(|| vec![TestBlock::whole(&source)]);
        }
        Some(outline::blocks(
            &source,
            regex!(r#"(?m)^[ \t]*@test +["']?(.*?)["']? *\{"#),
            |found| match &found[1] {
                title if title.contains(['$', '\\']) => TestBlock::default(),
                title => TestBlock {
                    name: format!("{title}\n"),
                    selector: outline::escaped(title),
                    ..TestBlock::default()
                },
            },
        ))
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        // Scripts have no runner to say which of them make up the suite.
        let has_a_command =
            |target: &&Target| target.path.extension() == "bats" || !targets::is_suite(&[target]);
        targets.iter().filter(has_a_command).map(|target| step(target, project).into()).collect()
    }
}

impl Sides for Shell {}

impl Packages for Shell {}

impl Shortcuts for Shell {}
