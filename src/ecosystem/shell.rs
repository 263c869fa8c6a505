//! Shell tests: bats, or a script whose exit code is its result.

use super::{Ecosystem, Language, Packages, Project, Shortcuts, Sides, Target, TestBlock, outline, targets};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{Channel, Part, Step};
use crate::model::text::regex;
use crate::paths::{is_sample, test_by_name};

pub struct Shell;

const LANGUAGE: Language = Language {
    extensions: &["sh", "bash", "bats"],
    grammars: &[(&["sh", "bash"], || tree_sitter_bash::LANGUAGE.into())],
    test_calls: &["bats"],
    ..Language::EMPTY
};

/// A script among tests may also set them up, or run all of them.
fn is_a_test_script(path: &RepoPath, source: &str) -> bool {
    let is_support = regex!(
        r"(?i)(?:^|[/_.-])(?:run\w*|setup|teardown|helpers?|common|lib\w*|utils?|functions|env|install|build|ci|all|docker\w*|gen\w*|update\w*|support|scripts?)(?:[/_.-]|$)"
    );
    // Confinement does not reach these.
    let acts_elsewhere = regex!(r"(?m)^[^#]*\b(?:docker|curl|wget|sudo)\b");
    ["sh", "bash"].contains(&path.extension())
        && !is_support.is_match(path.as_str())
        && !acts_elsewhere.is_match(source)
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
    let asked = regex!(r"\A#! *(?:\S*/env +(?:-S +)?|\S*/)(.+)").captures(&source);
    Step::new(Phase::Test, &cwd, asked.as_ref().map_or(usual, |found| &found[1]).split_whitespace())
        .args([path])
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
