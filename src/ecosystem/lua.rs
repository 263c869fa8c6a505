//! Lua, with busted.

use super::{
    Ecosystem, Language, Names, Packages, Project, Shortcuts, Sides, Target, TestBlock, outline, targets,
};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Channel, Part, Step};
use crate::paths::{is_sample, test_by_name};

pub struct Lua;

const LANGUAGE: Language = Language {
    extensions: &["lua"],
    grammars: &[(&["lua"], || tree_sitter_lua::LANGUAGE.into())],
    tests_query: include_str!("queries/lua.scm"),
    is_interpreted: true,
    test_settings: Names(&[".busted"]),
    installed: &["lua_modules/", ".luarocks/"],
    test_calls: &["busted"],
    ..Language::EMPTY
};

/// `text` as a Lua pattern.
fn escaped(text: &str) -> String {
    text.chars().flat_map(|it| it.is_ascii_punctuation().then_some('%').into_iter().chain([it])).collect()
}

/// busted finds its settings and the project's modules from the folder that it starts in.
fn home(path: &RepoPath, files: &dyn Files) -> RepoPath {
    let above_the_specs =
        || path.ancestors().find(|folder| folder.name() == "spec").map(|folder| folder.parent());
    files.nearest_folder_with(path, &[".busted"]).or_else(above_the_specs).unwrap_or_default()
}

impl Ecosystem for Lua {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        if !LANGUAGE.is_source(path) || test_by_name(path).is_none() || is_sample(path) {
            return None;
        }
        let titled = |title: &str| TestBlock {
            name: format!("{title}\n"),
            selector: escaped(title) + "$",
            ..TestBlock::default()
        };
        let tests = outline::by_query(&LANGUAGE, path, &files.text(path)?, |test, _| {
            outline::title(test.name).map(titled).unwrap_or_default()
        })?;
        Some(tests).filter(|tests| !tests.is_empty())
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let part = |(cwd, targets): (RepoPath, Vec<&Target>)| {
            let filters =
                targets::selectors(&targets).into_iter().flatten().map(|title| format!("--filter={title}"));
            let step = Step::new(Phase::Test, &cwd, ["busted", "--output=TAP"]).args(filters);
            step.args(targets::typed_paths(&targets, &cwd)).reporting(Channel::Console).into()
        };
        targets::grouped(targets, |target| Some(home(&target.path, project.files)))
            .into_iter()
            .map(part)
            .collect()
    }
}

impl Sides for Lua {}
impl Packages for Lua {}
impl Shortcuts for Lua {}
