//! What a JavaScript project pins, how a side installs that, and how it builds what its tests import.

use std::collections::BTreeMap;

use serde_json::Value;

use super::command::with_programs;
use super::scripts::{Script, is_a_build};
use super::{MANIFEST, packages};
use crate::ecosystem::manifest::{self, entries};
use crate::ecosystem::{Build, Pins, Project, Work};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::Step;
use crate::model::text::{digest, regex};

const MANAGERS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

/// The package manager, and the folder with its lockfile.
pub fn manager(folder: &RepoPath, files: &dyn Files) -> (&'static str, Option<RepoPath>) {
    let found = folder
        .ancestors()
        .find_map(|above| Some((MANAGERS.iter().find(|(name, _)| files.has(&above.join(name)))?.1, above)));
    found.map_or(("npm", None), |(manager, folder)| (manager, Some(folder)))
}

pub fn is_pinning(path: &RepoPath) -> bool {
    MANAGERS.iter().any(|(name, _)| *name == path.name())
        || path.name() == "pnpm-workspace.yaml"
        || path.extension() == "prisma"
        || path.extension() == "patch" && path.parent().name() == "patches"
}

/// For a file other than a manifest.
pub fn pins(path: &RepoPath, text: &str) -> Option<Pins> {
    let pairs = |pattern: &regex::Regex| {
        pattern.captures_iter(text).map(|found| (found[1].to_owned(), found[2].to_owned())).collect()
    };
    Some(match (path.name(), path.extension()) {
        (_, "prisma") => Pins::from([("@prisma/client".to_owned(), digest(text))]),
        (name, "patch") => {
            let package = regex!(r"^(@?[^@]+?)(?:[@+][0-9]|-npm-|\.patch)")
                .captures(name)
                .map_or(name.to_owned(), |it| it[1].replace('+', "/").replace("__", "/"));
            Pins::from([(package, format!("patch {}", digest(text)))])
        }
        ("pnpm-workspace.yaml", _) => pairs(regex!(r#"(?m)^ +['"]?([@\w][\w@/.-]*)['"]?: +(\S+)"#)),
        ("pnpm-lock.yaml", _) => pairs(regex!(r#"(?m)^  ['"]?/?(@?[^@\s'"]+)[@/]([0-9][^\s:'"(]*)"#)),
        ("yarn.lock", _) => pairs(regex!(r#"(?m)^"?(@?[^@\s"]+)@.*:\n  version:? "?([^"\n]+)"#)),
        ("bun.lock", _) => pairs(regex!(r#": \["(@?[^@"]+)@([^"]+)""#)),
        ("bun.lockb", _) => Pins::from([("*".to_owned(), digest(text))]),
        _ => {
            let lock = manifest::json(text)?;
            let new = entries(&lock["packages"])
                .filter_map(|(path, package)| Some((path.rsplit_once("node_modules/")?.1, package)));
            let old = entries(&lock["dependencies"]).map(|(name, package)| (name.as_str(), package));
            new.chain(old)
                .filter_map(|(name, package)| {
                    Some((name.to_owned(), package["version"].as_str()?.to_owned()))
                })
                .collect()
        }
    })
}

pub fn steps(pinning: &[RepoPath], project: Project) -> Option<Vec<Step>> {
    let package = project.files.nearest_folder_with(pinning.first()?, &[MANIFEST])?;
    let (manager, locked_in) = manager(&package, project.files);
    let folder = locked_in.clone().unwrap_or(package);
    let is_berry =
        project.files.text(&folder.join("yarn.lock")).is_some_and(|text| text.contains("__metadata:"));
    let manifest = project.files.text(&folder.join(MANIFEST)).unwrap_or_default();
    let applies_patches = manifest.contains("patch-package");
    let words: &[&str] = match manager {
        // A package that has another side's patch must be unpacked anew.
        "npm" if applies_patches && locked_in.is_some() => &["npm", "ci", "--no-audit", "--no-fund"],
        "npm" => &["npm", "install", "--no-save", "--no-audit", "--no-fund"],
        // Hard links would let tests write into the user's store.
        "pnpm" => &[
            "pnpm",
            "install",
            "--no-frozen-lockfile",
            "--config.confirmModulesPurge=false",
            "--package-import-method=clone-or-copy",
        ],
        "yarn" if is_berry => &["yarn", "install"],
        "yarn" => &["yarn", "install", "--pure-lockfile", "--non-interactive", "--check-files"],
        _ if project.may_download => &["bun", "install", "--no-save", "--backend=copyfile"],
        _ => return None,
    };
    let step =
        Step { changes_packages_with: Some("node_modules"), ..Step::new(Phase::Install, &folder, words) };
    let step = step.hidden_variable("YARN_ENABLE_IMMUTABLE_INSTALLS", "false");
    if project.may_download {
        return Some(vec![step]);
    }
    // Install scripts may download things.
    let offline = if is_berry {
        step.args(["--mode=skip-build"])
    } else {
        step.args(["--offline", "--ignore-scripts"])
    };
    let after = [
        (applies_patches, &["patch-package"][..]),
        (pinning.iter().any(|path| path.extension() == "prisma"), &["prisma", "generate"]),
    ];
    let after = after
        .into_iter()
        .filter(|(is_needed, _)| *is_needed)
        .map(|(_, words)| with_programs(Step::new(Phase::Install, &folder, words)));

    Some([offline].into_iter().chain(after).collect())
}

/// The repository's packages by name, each with its folder and manifest.
pub fn workspace(files: &dyn Files) -> BTreeMap<String, (RepoPath, Value)> {
    let manifests =
        files.paths().iter().filter(|path| path.name() == MANIFEST && !crate::paths::is_sample(path));
    let package = |path: &RepoPath| {
        let manifest = manifest::json(&files.text(path)?)?;
        Some((manifest["name"].as_str()?.to_owned(), (path.parent(), manifest)))
    };
    manifests.filter_map(package).collect()
}

fn build_script(manifest: &Value) -> Option<String> {
    let names = entries(&manifest["scripts"]).map(|(name, _)| name).filter(|name| is_a_build(name));
    names.min_by_key(|name| (*name != "build", *name != "compile", name.len())).cloned()
}

/// Whether what the package offers is made by a build.
fn is_built((folder, manifest): &(RepoPath, Value), files: &dyn Files) -> bool {
    let offered = format!("{}{}", manifest["main"], manifest["exports"]);
    let entries = regex!(r#""([^"*]+\.[cm]?js)""#)
        .captures_iter(&offered)
        .filter_map(|found| folder.resolve(&found[1]));
    entries.into_iter().any(|path| !files.has(&path))
}

pub fn build(work: &Work, project: Project) -> Option<Build> {
    let above =
        work.folders.iter().map(|folder| packages(folder, project.files)).find(|found| !found.is_empty())?;
    let run = |folder: &RepoPath, script: &str| {
        let (manager, _) = manager(folder, project.files);
        Step::new(
            Phase::Build,
            folder,
            [if project.host.has_program(manager) { manager } else { "npm" }, "run", script],
        )
    };
    // What the test script builds first, the tests may well import.
    let before_tests = above
        .iter()
        .map(|(folder, manifest)| (folder, Script::of("test", manifest)))
        .find(|(_, it)| !it.calls.is_empty() || !it.builds.is_empty());
    let (members, mut steps, mut seen) = (workspace(project.files), Vec::new(), Vec::new());
    let mut lacks_a_script = false;
    // Depth first, so that each package is built after those that it depends on.
    let mut pending: Vec<_> = work
        .folders
        .iter()
        .filter_map(|folder| packages(folder, project.files).into_iter().next())
        .take(1)
        .map(|it| (it, false))
        .collect();
    while let Some((package, is_ready)) = pending.pop() {
        if is_ready && package.0 != above[0].0 && is_built(&package, project.files) {
            lacks_a_script |=
                build_script(&package.1).map(|script| steps.push(run(&package.0, &script))).is_none();
        } else if !is_ready && !seen.contains(&package.0) {
            seen.push(package.0.clone());
            let tables =
                ["dependencies", "devDependencies", "peerDependencies"].map(|table| package.1[table].clone());
            pending.push((package, true));
            pending.extend(
                tables
                    .iter()
                    .flat_map(entries)
                    .filter_map(|(name, _)| Some((members.get(name)?.clone(), false))),
            );
        }
    }
    let (top, top_manifest) = above.last()?;
    let links_sources = top_manifest["scripts"]["postinstall"]
        .as_str()
        .is_some_and(|script| script.contains("preconstruct dev"));
    if links_sources {
        return Some(Build {
            steps: vec![with_programs(Step::new(Phase::Build, top, ["preconstruct", "dev"]))],
            is_needed: false,
        });
    }
    let own: Vec<_> = match before_tests.filter(|(_, script)| !script.builds.is_empty()) {
        Some((folder, script)) => script.builds.iter().map(|name| run(folder, name)).collect(),
        None if lacks_a_script => Vec::from_iter(build_script(top_manifest).map(|script| run(top, &script))),
        None if !steps.is_empty() && !imports_a_build(work, &above[0], project.files) => Vec::new(),
        None => Vec::from_iter(
            above.iter().find_map(|(folder, manifest)| Some(run(folder, &build_script(manifest)?))),
        ),
    };
    steps.extend(own);
    (!steps.is_empty()).then(|| Build { steps, is_needed: imports_a_build(work, &above[0], project.files) })
}

/// Whether a changed test imports from a folder that git does not have, or imports its own built package.
fn imports_a_build(work: &Work, package: &(RepoPath, Value), files: &dyn Files) -> bool {
    let is_absent = |path: RepoPath| {
        let folder = path.parent();
        let from = files.paths().partition_point(|known| *known < folder);
        !folder.is_top()
            && !files.paths()[from..]
                .iter()
                .take_while(|it| it.as_str().starts_with(folder.as_str()))
                .any(|it| it.is_within(&folder))
    };
    work.tests.iter().take(20).any(|test| {
        let source = files.text(test).unwrap_or_default();
        regex!(r#"(?m)(?:^import .*from |^\} from |require\()['"](\.[^'"]*)['"]"#).captures_iter(&source).any(
            |found| {
                test.parent().resolve(&found[1]).is_some_and(|path| {
                    if path == package.0 { is_built(package, files) } else { is_absent(path) }
                })
            },
        )
    })
}
