//! Whether the checkout's packages can serve a tree, and how it gets its own if not.

use std::collections::BTreeSet;

use super::study::Study;
use crate::ecosystem::{ANY_PACKAGE, ECOSYSTEMS, Ecosystem, Pins, Project, imports};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::step::Step;
use crate::model::text::digest;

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

/// The files at and above the work that say which packages it needs, the innermost first.
pub fn pinning_files(study: &Study) -> Vec<(&'static dyn Ecosystem, Vec<RepoPath>)> {
    let near: BTreeSet<_> = study.folders.iter().flat_map(RepoPath::ancestors).collect();
    let deleted = study.diff.changes.iter().filter(|(_, change)| change.is_deleted()).map(|(path, _)| path);
    let of = |ecosystem: &'static dyn Ecosystem| {
        let is_near = |folder: RepoPath| {
            let is_for_pins = ecosystem.language().pinning_folders.contains(&folder.name());
            near.contains(&folder) || is_for_pins && near.contains(&folder.parent())
        };
        let all = study.diff.new.paths().iter().chain(deleted.clone());
        let mut own: Vec<_> =
            all.filter(|path| ecosystem.is_pinning(path) && is_near(path.parent())).cloned().collect();
        own.sort_by_key(|path| std::cmp::Reverse(path.folders().count()));
        (!own.is_empty()).then_some((ecosystem, own))
    };
    // A repository may hold other languages' files beside the tests that are run.
    let may_run_any = study.plan.tests.is_empty() || study.revisions.request.command.is_some();
    let used: Vec<_> = if may_run_any { ECOSYSTEMS.to_vec() } else { study.ladder().ecosystems().collect() };
    used.into_iter().filter_map(of).collect()
}

/// One ecosystem's pinning files, as a tree and as the checkout have them.
struct Comparison<'a> {
    ecosystem: &'a dyn Ecosystem,
    paths: &'a [RepoPath],
    tree: &'a dyn Files,
    /// `None` if it has no packages to lend.
    checkout: Option<&'a dyn Files>,
    study: &'a Study<'a>,
}

impl Comparison<'_> {
    fn pins(&self, files: Option<&dyn Files>, path: &RepoPath) -> Pins {
        let Some(text) = files.and_then(|files| files.text(path)) else { return Pins::new() };
        // A file that cannot be parsed could ask for anything.
        self.ecosystem
            .pins(path, &text)
            .unwrap_or_else(|| Pins::from([(ANY_PACKAGE.to_owned(), digest(&text))]))
    }

    /// What the checkout has in the place of `path`. A list may have moved to another manifest in the same folder.
    fn offered(&self, path: &RepoPath) -> Pins {
        let is_a_manifest = |it: &RepoPath| self.ecosystem.language().is_a_manifest(it);
        let has_moved = is_a_manifest(path) && self.checkout.is_some_and(|checkout| !checkout.has(path));
        let stands_for_it =
            |it: &&RepoPath| *it == path || has_moved && it.parent() == path.parent() && is_a_manifest(it);
        self.paths.iter().filter(stands_for_it).flat_map(|it| self.pins(self.checkout, it)).collect()
    }

    /// The packages for which the checkout's will not do, among those that the tree's `path` asks for as `own`.
    fn unmet(&self, path: &RepoPath, own: &Pins) -> BTreeSet<String> {
        let (plan, borrowed, offered) =
            (&self.study.plan, self.pins(self.checkout, path), self.offered(path));
        // An older commit asks for less than the checkout has. Where the change itself moves the range, that may be the fix.
        let is_satisfied = |(name, range): &&(String, String)| {
            let mut versions =
                offered.range((name.clone(), String::new())..).take_while(|(other, _)| other == name);
            !self.study.diff.changes.contains_key(path)
                && versions.any(|(_, other)| lies_within(other, range))
        };
        // If the fix is nothing but a change of dependencies, one that red lacks matters too. So does a patch.
        let is_the_fix = plan.sources.is_empty() && plan.fix.contains(path);
        let must_go = |(_, version): &&(String, String)| is_the_fix || version.starts_with("patch ");
        let wanted = own.difference(&borrowed).filter(|pin| !is_satisfied(pin));
        let mut names: BTreeSet<_> =
            wanted.chain(borrowed.difference(own).filter(must_go)).map(|(name, _)| name.clone()).collect();
        if !names.is_empty() {
            let in_the_repository = self.ecosystem.own_packages(self.tree);
            names.retain(|name| !in_the_repository.contains(name));
        }
        names
    }

    /// Adds the unmet packages to `needs`, and what is asked for to its key. Returns the files that call for an install.
    fn add_to(&self, needs: &mut Needs) -> Vec<RepoPath> {
        let mut differing = Vec::new();
        for path in self.paths {
            let text = self.tree.text(path);
            if text == self.checkout.and_then(|checkout| checkout.text(path)) {
                needs.key = digest(format!("{} {path} {text:?}", needs.key));
                continue;
            }
            let own = self.pins(Some(self.tree), path);
            let unmet = self.unmet(path, &own);
            if !unmet.is_empty() || self.checkout.is_none() {
                differing.push(path.clone());
            }
            needs.packages.extend(unmet);
            needs.key = digest(format!("{} {path} {own:?}", needs.key));
        }
        differing
    }
}

pub fn needs(tree: &dyn Files, checkout: &dyn Files, study: &Study) -> Needs {
    let project = Project { files: tree, ..study.project };
    let mut needs =
        Needs { steps: Some(Vec::new()), key: project.may_download.to_string(), ..Needs::default() };
    for (ecosystem, paths) in pinning_files(study) {
        let can_lend = !study.revisions.request.choices.no_borrow
            && study.folders.iter().any(|it| ecosystem.has_packages(it, project));
        if !can_lend && !project.may_download {
            continue;
        }
        let comparison =
            Comparison { ecosystem, paths: &paths, tree, checkout: can_lend.then_some(checkout), study };
        let differing = comparison.add_to(&mut needs);
        if !differing.is_empty() {
            let more = ecosystem.install(&differing, project);
            needs.steps = needs.steps.zip(more).map(|(steps, more)| [steps, more].concat());
            needs.files.extend(differing);
        }
    }
    needs
}

/// Whether every version that `narrow` allows is one that `wide` allows. Only `^1.2` and `>=1.2` are understood.
fn lies_within(narrow: &str, wide: &str) -> bool {
    let parse = |range: &str| {
        let (operator, version) = range.split_at(range.find(char::is_numeric)?);
        let digits: Vec<u64> = version.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        ["^", "~", ">=", "==", ""].into_iter().find(|it| *it == operator.trim()).map(|it| (it, digits))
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
