//! Perl, with `prove`. A test file is a script, so it always runs whole.

use super::loan::{Borrowing, Lender};
use super::manifest::grouped;
use super::{
    Dependencies, Ecosystem, Language, Names, Packages, Project, Shortcuts, Sides, SplitFile, Target,
    TestBlock, blocks, targets,
};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Channel, Part, Step};
use crate::model::text::regex;

pub struct Perl;

const LANGUAGE: Language = Language {
    extensions: &["pm", "pl", "t"],
    manifests: Names(&["cpanfile"]),
    lockfiles: &["cpanfile.snapshot"],
    mixed_files: Names(&["cpanfile"]),
    test_calls: &["prove"],
    ..Language::EMPTY
};

impl Ecosystem for Perl {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        let source = (path.extension() == "t").then(|| files.text(path))??;
        // Other test tools use this extension too.
        let is_perl = |line: &str| Names(&["use *", "require *", "#!*perl*"]).has(line.trim_start());
        source.lines().any(is_perl).then(|| vec![TestBlock::whole(&source)])
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let home = |target: &Target| {
            Some(
                target
                    .path
                    .ancestors()
                    .find(|folder| ["t", "xt"].contains(&folder.name()))
                    .map(|it| it.parent())
                    .unwrap_or_default(),
            )
        };
        let part = |(cwd, targets): (RepoPath, Vec<&Target>)| {
            let below = || project.files.paths().iter().filter(|path| path.is_within(&cwd));
            let is_compiled =
                project.files.has(&cwd.join("Makefile.PL")) && below().any(|path| path.extension() == "xs");
            let builds = [
                Step::new(Phase::Build, &cwd, ["perl", "Makefile.PL"]),
                Step::new(Phase::Build, &cwd, ["make"]),
            ];
            let has = |folder: &&str| {
                project.is_installed(&cwd.join(folder))
                    || below().any(|path| path.is_within(&cwd.join(folder)))
            };
            let test = Step::new(Phase::Test, &cwd, ["prove", if is_compiled { "-bv" } else { "-lv" }])
                .args(
                    ["t/lib", "local/lib/perl5"].into_iter().filter(has).map(|folder| format!("-I{folder}")),
                )
                .args(targets::typed_paths(&targets, &cwd))
                .args(targets::is_suite(&targets).then_some("--recurse"))
                .reporting(Channel::Console);
            Part { builds: builds.into_iter().filter(|_| is_compiled).collect(), test, is_incremental: false }
        };
        targets::grouped(targets, home).into_iter().map(part).collect()
    }
}

impl Sides for Perl {
    fn divide(&self, _path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        blocks::divide(
            blocks::matching(regex!(
                r#"(?m)^on +["']?(?:test|develop)(?s:.*?)\n\};\r?\n|^test_requires.*\n"#
            )),
            |line| line.starts_with('#'),
            old,
            new,
        )
    }
}

impl Packages for Perl {
    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let declared =
            regex!(r#"(?m)^\s*(?:(\w+)_)?requires +["']([\w:]+)["'][ ,=>"']*([^;"']*)"#).captures_iter(text);
        Some(
            declared
                .map(|it| {
                    (
                        grouped(&it[2], it.get(1).map_or("", |phase| phase.as_str())),
                        if it[3].is_empty() { "any" } else { &it[3] }.to_owned(),
                    )
                })
                .collect(),
        )
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let installed =
            lender.ignored_named(&["local"]).filter(|path| lender.files.has(&path.parent().join("cpanfile")));
        Borrowing {
            loans: installed.map(|path| lender.packages(&path, Vec::new())).collect(),
            ..Borrowing::default()
        }
    }
}

impl Shortcuts for Perl {}
