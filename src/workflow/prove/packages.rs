//! Whether the checkout's packages can serve a tree, and how it gets its own if not.

use std::collections::BTreeSet;

use super::study::Study;
use crate::ecosystem::{ANY_PACKAGE, ECOSYSTEMS, Ecosystem, Pins, Project, imports, languages};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::step::Step;
use crate::model::text::{digest, regex};

/// What one tree asks for that the checkout does not have.
#[derive(Default, Clone)]
pub struct Needs {
    pub files: BTreeSet<RepoPath>,
    pub packages: BTreeSet<String>,
    /// `None` if they cannot be installed.
    pub steps: Option<Vec<Step>>,
    /// The same for any two trees that ask for the same.
    pub key: String,
}

/// The files at and above the work that say which packages it needs.
pub fn pinning_files(study: &Study) -> Vec<(&'static dyn Ecosystem, Vec<RepoPath>)> {
    let near: BTreeSet<_> = study.folders.iter().flat_map(RepoPath::ancestors).collect();
    let is_near = |path: &RepoPath| {
        let folder = path.parent();
        near.contains(&folder)
            || languages().any(|it| it.pinning_folders.contains(&folder.name()))
                && near.contains(&folder.parent())
    };
    let deleted = study.diff.changes.iter().filter(|(_, change)| change.is_deleted()).map(|(path, _)| path);
    let all: Vec<_> = study
        .diff
        .new
        .paths()
        .iter()
        .chain(deleted)
        .filter(|path| ECOSYSTEMS.iter().any(|it| it.is_pinning(path)) && is_near(path))
        .collect();
    let of = |ecosystem: &'static dyn Ecosystem| {
        let mut own: Vec<_> =
            all.iter().filter(|path| ecosystem.is_pinning(path)).map(|path| (*path).clone()).collect();
        own.sort_by_key(|path| std::cmp::Reverse(path.folders().count()));
        // A repository may hold other languages' files beside the tests that are run.
        let is_used = study.plan.tests.is_empty()
            || study
                .ladder()
                .ecosystems()
                .any(|it| it.language().extensions == ecosystem.language().extensions);
        (!own.is_empty() && (is_used || study.revisions.request.command.is_some()))
            .then_some((ecosystem, own))
    };
    ECOSYSTEMS.iter().copied().filter_map(of).collect()
}

pub fn needs(tree: &dyn Files, checkout: &dyn Files, study: &Study) -> Needs {
    let (mut needs, mut asked) = (Needs { steps: Some(Vec::new()), ..Needs::default() }, Vec::new());
    let project = Project { files: tree, ..study.project };
    // If the fix is nothing but a change of dependencies, one that red lacks matters too.
    let is_the_fix = study.plan.sources.is_empty();
    for (ecosystem, paths) in pinning_files(study) {
        let has_some = !study.revisions.request.choices.no_borrow
            && study.folders.iter().any(|it| ecosystem.has_packages(it, project));
        if !has_some && !project.may_download {
            continue;
        }
        let mut differing = Vec::new();
        for path in &paths {
            let (own, borrowed) = (tree.text(path), checkout.text(path).filter(|_| has_some));
            if own == borrowed {
                asked.push(format!("{path} {}", digest(own.unwrap_or_default())));
                continue;
            }
            // A file that cannot be parsed could ask for anything.
            let pins = |text: Option<String>| {
                text.map(|text| {
                    ecosystem
                        .pins(path, &text)
                        .unwrap_or_else(|| Pins::from([(ANY_PACKAGE.to_owned(), digest(&text))]))
                })
            };
            let (own, borrowed) = (pins(own).unwrap_or_default(), pins(borrowed).unwrap_or_default());
            let is_patched = |(_, version): &&(String, String)| {
                version.starts_with("patch ") || is_the_fix && study.plan.fix.contains(path)
            };
            // A list of dependencies may have moved to another manifest, as from `setup.py` to `pyproject.toml`.
            let has_moved =
                has_some && ecosystem.language().manifests.has(path.name()) && !checkout.has(path);
            let beside = paths.iter().filter(|it| {
                has_moved && it.parent() == path.parent() && ecosystem.language().manifests.has(it.name())
            });
            let offered: Pins = beside
                .filter_map(|it| ecosystem.pins(it, &checkout.text(it)?))
                .flatten()
                .chain(borrowed.clone())
                .collect();
            // An older commit asks for less than the checkout has. Where the change itself moves the range, that may be the fix.
            let is_satisfied = |(name, range): &(String, String)| {
                let later =
                    offered.range((name.clone(), String::new())..).take_while(|(other, _)| other == name);
                !study.diff.changes.contains_key(path)
                    && later.into_iter().any(|(_, other)| lies_within(other, range))
            };
            let mut names: BTreeSet<_> = own
                .difference(&borrowed)
                .filter(|pin| !is_satisfied(pin))
                .chain(borrowed.difference(&own).filter(is_patched))
                .map(|(name, _)| name.clone())
                .collect();
            if !names.is_empty() {
                let own = ecosystem.own_packages(tree);
                names.retain(|name| !own.contains(name));
            }
            differing.extend((!names.is_empty() || !has_some).then(|| path.clone()));
            needs.packages.extend(names);
            asked.push(format!("{path} {own:?}"));
        }
        if !differing.is_empty() {
            needs.steps = needs
                .steps
                .take()
                .zip(ecosystem.install(&differing, project))
                .map(|(steps, more)| [steps, more].concat());
            needs.files.extend(differing);
        }
    }
    Needs { key: digest(format!("{asked:?}{}", project.may_download)), ..needs }
}

/// Whether every version that `narrow` allows is one that `wide` allows. Only `^1.2` and `>=1.2` are understood.
fn lies_within(narrow: &str, wide: &str) -> bool {
    let parse = |range: &str| {
        let found = regex!(r"^(\^|~|>=|==|) *([0-9]+(?:\.[0-9]+)*)$").captures(range)?;
        Some((
            found[1].to_owned(),
            found[2].split('.').filter_map(|it| it.parse().ok()).collect::<Vec<u64>>(),
        ))
    };
    let Some(((operator, version), (wide_operator, floor))) = parse(narrow).zip(parse(wide)) else {
        return false;
    };
    let fixed_digits = floor.iter().position(|digit| *digit > 0).map_or(floor.len(), |at| at + 1);
    version >= floor
        && (wide_operator == ">="
            || wide_operator == "^" && operator != ">=" && version.starts_with(&floor[..fixed_digits]))
}

/// Whether a changed file imports any of `packages`.
pub fn are_used(packages: &BTreeSet<String>, study: &Study) -> bool {
    let sources = study.plan.sources.iter().flatten();
    let texts: Vec<_> =
        sources.flat_map(|path| [study.diff.old.text(path), study.diff.new.text(path)]).flatten().collect();
    let lines: Vec<_> =
        texts.iter().flat_map(|text| text.lines()).filter(|line| imports::may_import(line)).collect();
    packages
        .iter()
        .any(|name| name == ANY_PACKAGE || lines.iter().any(|line| imports::imports_package(line, name)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_later_range_serves_only_if_the_earlier_one_allows_all_of_it() {
        for (narrow, wide, expected) in [
            ("^1.10.0", "^1.2.0", true),
            ("1.3.0", "^1.2.0", true),
            ("^2.0.0", "^1.2.0", false),
            ("^0.3.0", "^0.2.0", false),
            ("^1.1.0", "^1.2.0", false),
            (">=1.3", "^1.2", false),
            ("==4.1", ">=3", true),
            ("1.3.0", "1.2.0", false),
            ("^1.3.0", "~1.2.0", false),
        ] {
            assert_eq!(super::lies_within(narrow, wide), expected, "{narrow} {wide}");
        }
    }
}
