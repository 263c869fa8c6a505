//! How a JavaScript project builds what its tests import.

use std::collections::BTreeMap;

use serde_json::Value;

use super::command::with_programs;
use super::install::manager;
use super::scripts::{Script, is_a_build};
use super::{MANIFEST, packages};
use crate::ecosystem::manifest::{self, entries};
use crate::ecosystem::{Build, Names, Project, Work};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::Step;
use crate::model::text::starts_with_any;

/// A folder with its manifest.
type Package = (RepoPath, Value);

/// The repository's packages by name.
pub fn workspace(files: &dyn Files) -> BTreeMap<String, Package> {
    let manifests =
        files.paths().iter().filter(|path| path.name() == MANIFEST && !crate::paths::is_sample(path));
    let package = |path: &RepoPath| {
        let manifest = manifest::json(&files.text(path)?)?;
        Some((manifest["name"].as_str()?.to_owned(), (path.parent(), manifest)))
    };
    manifests.filter_map(package).collect()
}

fn build_script(manifest: &Value) -> Option<&str> {
    let names = entries(&manifest["scripts"]).map(|(name, _)| name.as_str()).filter(|name| is_a_build(name));
    names.min_by_key(|name| (*name != "build", *name != "compile", name.len()))
}

/// Whether what the package offers is made by a build.
fn is_built((folder, manifest): &Package, files: &dyn Files) -> bool {
    let offered = format!("{}{}", manifest["main"], manifest["exports"]);
    let scripts =
        offered.split('"').filter(|it| Names(&["*.js", "*.cjs", "*.mjs"]).has(it) && !it.contains('*'));
    scripts.filter_map(|script| folder.resolve(script)).any(|path| !files.has(&path))
}

/// The repository's packages that `package` needs, each after those that it needs itself.
fn dependencies_in_order(package: &Package, files: &dyn Files) -> Vec<Package> {
    let (members, mut seen, mut ordered) = (workspace(files), Vec::new(), Vec::new());
    let mut pending = vec![(package, false)];
    while let Some((next, has_its_dependencies)) = pending.pop() {
        if has_its_dependencies {
            ordered.push(next.clone());
        } else if !seen.contains(&&next.0) {
            seen.push(&next.0);
            pending.push((next, true));
            let named = ["dependencies", "devDependencies", "peerDependencies"]
                .into_iter()
                .flat_map(|it| entries(&next.1[it]));
            pending.extend(named.filter_map(|(name, _)| Some((members.get(name)?, false))));
        }
    }
    ordered.pop();
    ordered
}

pub fn of(work: &Work, project: Project) -> Option<Build> {
    let files = project.files;
    let above = work.folders.iter().map(|folder| packages(folder, files)).find(|found| !found.is_empty())?;
    let (own, top) = (above.first()?, above.last()?);
    // This links each package to its sources, so nothing else needs building.
    if top.1["scripts"]["postinstall"].as_str().is_some_and(|script| script.contains("preconstruct dev")) {
        let step = with_programs(Step::new(Phase::Build, &top.0, ["preconstruct", "dev"]));
        return Some(Build { steps: vec![step], is_needed: false });
    }
    let run = |folder: &RepoPath, script: &str| {
        Step::new(Phase::Build, folder, [manager(folder, project), "run", script])
    };
    let build = |(folder, manifest): &Package| Some(run(folder, build_script(manifest)?));
    let mut dependencies = dependencies_in_order(own, files);
    dependencies.retain(|package| is_built(package, files));
    let mut steps: Vec<_> = dependencies.iter().filter_map(build).collect();

    let is_needed = imports_a_build(work, own, files);
    let mut test_scripts = above.iter().map(|(folder, manifest)| (folder, Script::of("test", manifest)));
    match test_scripts.find(|(_, script)| !script.calls.is_empty() || !script.builds.is_empty()) {
        // What the test script builds first, the tests may well import.
        Some((folder, script)) if !script.builds.is_empty() => {
            steps.extend(script.builds.iter().map(|name| run(folder, name)));
        }
        // A package with no build script of its own is built from the top.
        _ if steps.len() < dependencies.len() => steps.extend(build(top)),
        _ if steps.is_empty() || is_needed => steps.extend(above.iter().find_map(build)),
        _ => {}
    }
    (!steps.is_empty()).then_some(Build { steps, is_needed })
}

/// The paths that start with a dot and that `source` imports.
fn relative_imports(source: &str) -> impl Iterator<Item = &str> {
    let imports = source
        .lines()
        .filter(|line| starts_with_any(line, &["import ", "} from "]) || line.contains("require("));
    imports.filter_map(|line| line.split(['\'', '"']).nth(1)).filter(|path| path.starts_with('.'))
}

/// Whether a changed test imports from a folder that git does not have, or imports its own built package.
fn imports_a_build(work: &Work, package: &Package, files: &dyn Files) -> bool {
    let is_a_build = |path: RepoPath| {
        if path == package.0 {
            is_built(package, files)
        } else {
            files.paths_within(&path.parent()).is_empty()
        }
    };
    work.tests.iter().take(20).any(|test| {
        let source = files.text(test).unwrap_or_default();
        relative_imports(&source).filter_map(|path| test.parent().resolve(path)).any(is_a_build)
    })
}
