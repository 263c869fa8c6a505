//! Finds Rust tests, and the package, target and features that they need.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::MANIFEST;
use super::cfg::Gate;
use super::items::{Body, Kind, parse_file};
use super::modules::Modules;
use crate::ecosystem::manifest::{self, strings};
use crate::ecosystem::targets::{NO_TEST, listed};
use crate::ecosystem::{Project, Selection, Target, TestBlock, tasks};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{Channel, Part, Step};
use crate::model::text::{contains_any, has_any_word, regex};

/// Starts the selector of a doc test.
const DOC: &str = "doc ";

fn collect(body: &Body, source: &str, prefix: &str, gate: &Gate, tests: &mut Vec<(TestBlock, Gate)>) {
    let line = |at: usize| memchr::memchr_iter(b'\n', &source.as_bytes()[..at]).count() + 1;
    let block = |name: &str, selector: String, written: &str, range: &std::ops::Range<usize>| TestBlock {
        name: name.to_owned(),
        group: prefix
            .rsplit("::")
            .nth(1)
            .filter(|_| !selector.starts_with(DOC))
            .unwrap_or_default()
            .to_owned(),
        selector,
        source: written.to_owned(),
        lines: (line(range.start), line(range.end)),
        checks_types: false,
    };
    if !body.docs.examples.is_empty() {
        tests.push((block("", DOC.to_owned(), &body.docs.examples, &(0..body.start)), gate.clone()));
    }
    for item in &body.items {
        let (gate, written) = (gate.clone().and(&item.gate), &source[item.range.clone()]);
        let mut add = |name: &str, source| {
            tests.push((block(name, format!("{prefix}{name}"), source, &item.range), gate.clone()));
        };
        match item.kind {
            Kind::TestFunction => add(&item.name, written),
            Kind::TestMacro => {
                let heads: Vec<_> =
                    regex!(r"\bfn\s+(\w+)").captures_iter(written).filter_map(|found| found.get(1)).collect();
                let ends = heads.iter().skip(1).map(regex::Match::start).chain([written.len()]);
                heads
                    .iter()
                    .zip(ends)
                    .for_each(|(name, end)| add(name.as_str(), &written[name.start()..end]));
            }
            Kind::Module | Kind::Other => {}
        }
        if !item.docs.examples.is_empty() {
            let name = item.name.split('<').next().unwrap_or_default();
            tests.push((block(name, format!("{DOC}{name}"), &item.docs.examples, &item.range), gate.clone()));
        }
        if let Some(inside) = &item.body {
            let prefix = if item.kind == Kind::Module {
                format!("{prefix}{}::", item.name)
            } else {
                prefix.to_owned()
            };
            collect(inside, source, &prefix, &gate, tests);
        }
    }
}

fn gated_tests(path: &RepoPath, files: &dyn Files) -> Option<(Vec<(TestBlock, Gate)>, Gate)> {
    let source = files.text(path)?;
    let body = parse_file(&source)?;
    let mut tests = Vec::new();
    collect(&body, &source, "", &body.gate, &mut tests);
    Some((tests, body.gate))
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    if path.extension() != "rs" {
        return None;
    }
    let package = files.nearest_folder_with(path, &[MANIFEST])?;
    let (tests, _) = gated_tests(path, files)?;
    // An integration test may have a harness of its own, or tests that macros write.
    let is_integration_test = path.parent() == package.join("tests");
    (is_integration_test || !tests.is_empty()).then(|| tests.into_iter().map(|(test, _)| test).collect())
}

/// Whether the function is one test of its own name. Other attributes make several from it.
fn is_plain(source: &str) -> bool {
    contains_any(source, &["#[test]", "#[tokio::test"])
        && !has_any_word(source, &["rstest", "test_case", "test_matrix"])
        && !regex!(r"#\[(?:\w+::)*(?:rstest|test_case|test_matrix)").is_match(source)
}

/// One `cargo test`.
#[derive(Default)]
struct Invocation {
    targets: BTreeSet<Vec<String>>,
    features: BTreeSet<String>,
    filters: BTreeSet<String>,
    is_wide: bool,
    /// Whether some filter is only a part of its tests' names.
    is_inexact: bool,
    may_have_own_harness: bool,
}

impl Invocation {
    fn into_part(mut self, cwd: &RepoPath, is_for_docs: bool, project: Project) -> Part {
        let manifest = project
            .files
            .text(&cwd.join(MANIFEST))
            .and_then(|text| manifest::toml(&text))
            .unwrap_or_default();
        let calls = if project.style == Style::Project {
            tasks::calls(cwd, project.files, &["cargo test", "nextest"])
        } else {
            Vec::new()
        };
        let has_features =
            manifest["features"].as_object().is_some_and(|all| all.keys().any(|name| name != "default"));
        let says_all = calls.iter().any(|call| call.words.iter().any(|word| word == "--all-features"));
        let is_always_optimised =
            !calls.is_empty() && calls.iter().all(|call| !call.options(&["--release"], &[]).is_empty());
        let takes_all = has_features && (says_all || project.style == Style::Everything);
        let listed = calls
            .iter()
            .map(|call| call.options(&[], &["--features", "-F"]).join(","))
            .max_by_key(String::len)
            .unwrap_or_default();
        self.features.extend(
            listed
                .split([',', ' ', '='])
                .filter(|name| manifest["features"].get(name).is_some())
                .map(str::to_owned),
        );
        let features = if takes_all {
            vec!["--all-features".to_owned()]
        } else {
            self.features
                .iter()
                .take(1)
                .flat_map(|_| ["--features".to_owned(), Vec::from_iter(self.features.clone()).join(",")])
                .collect()
        };
        let cargo = |phase, option| {
            let step = Step::new(phase, cwd, ["cargo", "test", option])
                .variables(calls.first().into_iter().flat_map(|it| it.variables.clone()));
            step.args(is_always_optimised.then_some("--release"))
                .args(&features)
                .args(self.targets.iter().flatten())
        };
        let filters = ["--"]
            .into_iter()
            .chain((!self.is_inexact).then_some("--exact"))
            .chain(self.filters.iter().map(String::as_str));
        let results = if self.may_have_own_harness { Channel::None } else { Channel::Console };
        let test =
            cargo(Phase::Test, "--no-fail-fast").args(filters.filter(|_| !self.is_wide)).reporting(results);
        // Cargo cannot build doc tests without running them.
        Part {
            builds: Vec::from_iter((!is_for_docs).then(|| cargo(Phase::Build, "--no-run"))),
            test,
            is_incremental: true,
        }
    }
}

/// The option that picks the target whose root file is `root`, and the features that it requires.
fn cargo_target(
    root: &RepoPath,
    package: &RepoPath,
    manifest: &Value,
    files: &dyn Files,
) -> (Vec<String>, Vec<String>) {
    let relative = root.seen_from(package);
    let is_at =
        |table: &Value| table["path"].as_str().and_then(|path| package.resolve(path)).as_ref() == Some(root);
    let stem = relative.strip_suffix("/main.rs").or(relative.strip_suffix(".rs"));
    let in_folder =
        |folder: &str| stem?.strip_prefix(folder)?.strip_prefix('/').filter(|name| !name.contains('/'));
    for (kind, folder) in
        [("test", "tests"), ("bin", "src/bin"), ("example", "examples"), ("bench", "benches")]
    {
        let implied = in_folder(folder).map(str::to_owned);
        let mut tables = manifest[kind].as_array().into_iter().flatten();
        let table = tables
            .find(|table| is_at(table) || implied.is_some() && table["name"].as_str() == implied.as_deref());
        if let Some(name) = table.and_then(|table| table["name"].as_str()).map(str::to_owned).or(implied) {
            let required = table.into_iter().flat_map(|table| strings(&table["required-features"]));
            return (vec![format!("--{kind}"), name], required.map(str::to_owned).collect());
        }
    }
    let has_library = manifest.get("lib").is_some() || files.has(&package.join("src/lib.rs"));
    let option = match relative.as_str() {
        "src/main.rs" => "--bins",
        _ if has_library && !relative.starts_with("tests/") => "--lib",
        _ => "--tests",
    };
    (vec![option.to_owned()], Vec::new())
}

pub fn commands(targets: &[Target], project: Project) -> Vec<Part> {
    let files = project.files;
    let mut modules = Modules::new(files);
    // Cargo cannot run doc tests together with other targets.
    let mut invocations = BTreeMap::<(RepoPath, bool), Invocation>::new();
    for target in targets {
        let Some(package) = files.nearest_folder_with(&target.path, &[MANIFEST]) else { continue };
        if matches!(target.selection, Selection::Suite | Selection::Listed(_)) {
            // One command tests the whole workspace.
            let first = invocations.keys().next().filter(|_| target.selection == Selection::Suite).cloned();
            let invocation = invocations.entry(first.unwrap_or((package, false))).or_default();
            invocation.filters.extend(listed(&[target]).into_iter().flatten().cloned());
            invocation.is_wide = invocation.filters.is_empty();
            invocation
                .targets
                .insert(vec![if invocation.is_wide { "--workspace" } else { "--tests" }.to_owned()]);
            continue;
        }
        let manifest =
            files.text(&package.join(MANIFEST)).and_then(|text| manifest::toml(&text)).unwrap_or_default();
        let lineage = modules.lineage(&target.path);
        let (option, required) = cargo_target(&lineage.root, &package, &manifest, files);
        let (tests, file_gate) = gated_tests(&target.path, files).unwrap_or_default();
        let mut wanted: Vec<_> = tests
            .into_iter()
            .filter(|(test, _)| target.selectors.contains(&test.selector))
            .map(|(test, gate)| (test.selector, gate, is_plain(&test.source)))
            .collect();
        if wanted.is_empty() {
            wanted.push((
                target.selectors.iter().find(|it| *it == NO_TEST).cloned().unwrap_or_default(),
                file_gate,
                false,
            ));
        }
        for (selector, gate, is_plain) in wanted {
            let documented = selector.strip_prefix(DOC);
            let invocation = invocations.entry((package.clone(), documented.is_some())).or_default();
            invocation.may_have_own_harness |= selector.is_empty();
            invocation.is_wide |= target.selection != Selection::Tests;
            invocation.is_inexact |= !is_plain || documented.is_some();
            invocation.features.extend(gate.and(&lineage.gate).features.into_iter().chain(required.clone()));
            invocation.targets.insert(if documented.is_some() {
                vec!["--doc".to_owned()]
            } else {
                option.clone()
            });
            invocation.filters.insert(match documented {
                Some("") => target.path.name().to_owned(),
                Some(item) => item.to_owned(),
                None => format!("{}{selector}", lineage.prefix),
            });
        }
    }
    invocations.into_iter().map(|((cwd, is_for_docs), it)| it.into_part(&cwd, is_for_docs, project)).collect()
}
