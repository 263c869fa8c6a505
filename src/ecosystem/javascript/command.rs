//! Calls a JavaScript test runner directly, with the options and variables of the project's own scripts.

use serde_json::{Value, json};

use super::scripts::{self, Call};
use super::tool::{Tool, tool_for};
use super::{MANIFEST, packages};
use crate::ecosystem::manifest::entries;
use crate::ecosystem::outline::escaped;
use crate::ecosystem::targets::{NO_TEST, cases, grouped, is_suite, listed, selectors, typed_paths};
use crate::ecosystem::{Project, Target};
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, Style};
use crate::model::step::{CACHES, Channel, FOLDER, Format, INHERITED, Part, RESULTS, SUPPORT, Step};
use crate::model::text::contains_any;

/// The folder whose settings govern a test, and the calls that run it there.
fn home(tool: Tool, target: &Target, project: Project) -> (RepoPath, Vec<Call>) {
    let path = &target.path;
    let packages = packages(&path.parent(), project.files);
    let calls = |(folder, manifest): &(RepoPath, Value)| {
        scripts::calls_for(Some(tool), &path.seen_from(folder), manifest)
    };
    let has_settings = |package: &&(RepoPath, Value)| {
        !calls(package).is_empty() || tool.is_configured_in(&package.0, &package.1, project.files)
    };
    let mut homes = packages.iter().filter(has_settings);
    // In a monorepo the settings may only work from the top.
    let chosen = if project.style == Style::Everything { homes.next_back() } else { homes.next() };
    let chosen = chosen
        .or_else(|| packages.iter().find(|(_, manifest)| tool.is_declared_in(manifest)))
        .or(packages.first());
    let mut found = chosen.filter(|_| tool != Tool::Script).map(calls).unwrap_or_default();
    for call in found.iter_mut().filter(|_| !is_suite(&[target])) {
        call.paths.clear();
    }
    found.sort();
    found.dedup();
    found.truncate(if project.style == Style::Project { usize::MAX } else { 1 });
    found.extend(found.is_empty().then(|| Call::plain(tool)));
    let deno = (tool == Tool::Deno)
        .then(|| project.files.nearest_folder_with(path, &["deno.json", "deno.jsonc"]))
        .flatten();
    (deno.or(chosen.map(|(folder, _)| folder.clone())).unwrap_or_default(), found)
}

/// The words that start an installed `program`. One that is not installed fails by its name, and is never downloaded.
pub fn installed(program: &str, cwd: &RepoPath, project: Project) -> Vec<String> {
    let is_plug_and_play = cwd.ancestors().any(|folder| project.is_installed(&folder.join(".pnp.cjs")));
    let in_packages = cwd.ancestors().map(|folder| folder.join("node_modules/.bin").join(program));
    let packages = packages(cwd, project.files);
    // A runner's own repository tests with itself.
    let own =
        packages.iter().find_map(|(folder, manifest)| folder.resolve(manifest["bin"][program].as_str()?));
    let found = in_packages.into_iter().find(|path| project.is_installed(path));
    match (own, found) {
        _ if ["bun", "deno"].contains(&program) => vec![program.to_owned()],
        (Some(own), _) => vec!["node".to_owned(), own.seen_from(cwd)],
        (None, Some(found)) => vec![found.seen_from(cwd)],
        _ if is_plug_and_play => vec!["yarn".to_owned(), program.to_owned()],

        _ => vec![program.to_owned()],
    }
}

/// As in a script, the programs of the packages at and above `cwd` come first on `PATH`.
pub fn with_programs(step: Step) -> Step {
    let above = step.cwd.folders().count() + usize::from(!step.cwd.is_top()) + 3;
    let folders: Vec<_> =
        (0..=above).map(|ups| format!("{}/{}node_modules/.bin", FOLDER, "../".repeat(ups))).collect();
    step.hidden_variable("PATH", &format!("{}{}", folders.join(":"), INHERITED))
}

fn launcher(call: &Call, cwd: &RepoPath, first: &Target, project: Project) -> Vec<String> {
    match (&call.launcher[..], call.tool) {
        ([], Tool::NodeTest) => [installed("node", cwd, project), vec!["--test".to_owned()]].concat(),
        ([], tool @ (Tool::Bun | Tool::Deno)) => vec![tool.program().to_owned(), "test".to_owned()],
        ([], Tool::Tap | Tool::Tape | Tool::Uvu)
            if call.options.is_empty() && first.path.extension().ends_with("js") =>
        {
            installed("node", cwd, project)
        }
        ([], tool) => installed(tool.program(), cwd, project),
        ([first, rest @ ..], _) if !first.contains('/') => {
            [installed(first, cwd, project), rest.to_vec()].concat()
        }
        (launcher, _) => launcher.to_vec(),
    }
}

/// What picks the tests of `targets` by their titles. A listing has a test's file and groups before its title.
fn title_pattern(targets: &[&Target]) -> Option<String> {
    let title_of = |name: &String| {
        format!("{}$", escaped(name.rsplit(['>', '›', '\t']).next().unwrap_or(name).trim_start()))
    };
    selectors(targets)
        .map(|all| all.join("|"))
        .or(listed(targets).map(|all| all.iter().map(title_of).collect::<Vec<_>>().join("|")))
        .or(cases(targets).map(|all| all.iter().map(|it| escaped(it)).collect::<Vec<_>>().join("|")))
}

fn paths(call: &Call, cwd: &RepoPath, targets: &[&Target]) -> Vec<String> {
    let file_of = |name: &String| {
        name.split('\t').next().and_then(|it| it.split(" > ").next()).unwrap_or_default().to_owned()
    };
    match listed(targets) {
        Some(names) => {
            names.iter().map(file_of).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
        }
        None if is_suite(targets) => call.paths.clone(),
        None => typed_paths(targets, cwd),
    }
}

fn step(call: &Call, cwd: &RepoPath, targets: &[&Target], project: Project) -> Step {
    let (tool, mut start) = (call.tool, launcher(call, cwd, targets[0], project));
    let is_plain_node = start.last().is_some_and(|word| word == "node");
    start.extend((tool == Tool::Vitest).then(|| "run".to_owned()));
    let step = with_programs(
        Step::new(Phase::Test, cwd, start).variables(call.variables.clone()).args(&call.options),
    );
    // Node keeps the runner's own code compiled here, by its content.
    let step = step.hidden_variable("NODE_COMPILE_CACHE", &format!("{CACHES}/node"));
    let (titles, paths) = (title_pattern(targets), paths(call, cwd, targets));
    let picking = |option: &str| titles.iter().map(|titles| format!("{option}={titles}")).collect::<Vec<_>>();
    let file = format!("{RESULTS}/results");
    let in_a_file = |format| Channel::Files(format, file.clone());
    match tool {
        Tool::Vitest => {
            let settings = cwd.ancestors().flat_map(|folder| {
                ["vitest.config.ts", "vitest.config.mts", "vitest.config.js", "vite.config.ts"]
                    .map(|it| folder.join(it))
            });
            let checks_types = settings
                .into_iter()
                .any(|path| project.files.text(&path).is_some_and(|text| text.contains("typecheck")));
            step.args(["--coverage.enabled=false"])
                .args(checks_types.then_some("--typecheck.enabled=false"))
                .hidden([
                    "--passWithNoTests",
                    "--reporter=default",
                    "--reporter=json",
                    &format!("--outputFile.json={file}"),
                ])
                .args(picking("--testNamePattern"))
                .args(paths)
                .reporting(in_a_file(Format::JestJson))
        }
        // A failing test often leaves a server open, so runners are told to exit when they are done.
        Tool::Jest => {
            step.args(["--coverage=false", "--forceExit"])
                .hidden([
                    "--watchAll=false",
                    "--passWithNoTests",
                    "--json",
                    &format!("--outputFile={file}"),
                    &format!("--cacheDirectory={CACHES}/jest"),
                ])
                .args(picking("--testNamePattern"))
                .args(paths.iter().map(|path| {
                    if path.contains(['(', '[', '+', '$']) { escaped(path) } else { path.clone() }
                }))
                .reporting(in_a_file(Format::JestJson))
        }
        Tool::Mocha => step
            .args(["--exit"])
            .hidden(["--no-bail", &format!("--reporter={SUPPORT}/mocha.cjs")])
            .args(picking("--grep"))
            .args(paths)
            .reporting_events(),
        Tool::NodeTest => {
            let reporters = ["spec", &format!("{SUPPORT}/node.cjs")]
                .map(|it| [format!("--test-reporter={it}"), "--test-reporter-destination=stdout".to_owned()]);
            // It would skip the groups around a test that is named after a case.
            let picking = picking("--test-name-pattern").into_iter().filter(|_| selectors(targets).is_some());
            // From version 21 on, Node takes each path for a glob.
            let is_a_glob = project.style == Style::Project && !is_suite(targets);
            let paths =
                paths.iter().map(|path| if is_a_glob { path.replace('[', "[[]") } else { path.clone() });
            step.hidden(reporters.concat()).args(picking).args(paths).reporting_events()
        }
        Tool::Ava => {
            let matching =
                |selector: &&str| format!("--match=*{}*", selector.trim_end_matches('$').replace('\\', ""));
            step.args(["--tap"])
                .args(selectors(targets).iter().flatten().map(matching))
                .args(paths)
                .reporting(Channel::Console)
        }
        Tool::Bun => {
            let paths = paths.iter().map(|path| format!("./{path}"));
            step.hidden(["--reporter=junit", &format!("--reporter-outfile={file}")])
                .args(picking("--test-name-pattern"))
                .args(paths)
                .reporting(in_a_file(Format::Junit))
        }
        Tool::Deno => {
            let allowed = call.options.is_empty().then_some("--allow-all");
            step.args(allowed)
                .args((!project.may_download).then_some("--cached-only"))
                .hidden([format!("--junit-path={file}")])
                .args(paths)
                .reporting(in_a_file(Format::Junit))
        }
        Tool::Uvu if !is_plain_node => {
            let pattern = format!("^{}$", escaped(targets[0].path.name()));
            step.args([targets[0].path.parent().seen_from(cwd), pattern]).reporting(Channel::Console)
        }
        Tool::Tap if !is_plain_node => step
            .args(["--reporter=tap", "--disable-coverage", "--allow-empty-coverage"])
            .args(paths)
            .reporting(Channel::Console),
        Tool::Tap | Tool::Tape | Tool::Uvu => step.args(paths).reporting(Channel::Console),
        Tool::Script | Tool::Types => step.args(paths),
    }
}

pub fn commands(targets: &[Target], project: Project) -> Vec<Part> {
    let key = |target: &Target| {
        let tool = tool_for(&target.path, &project.files.text(&target.path)?, project.files)
            .filter(|tool| *tool != Tool::Types)?;
        let runs_alone = matches!(tool, Tool::Script | Tool::Tap | Tool::Tape | Tool::Uvu);
        let has_a_command = !(runs_alone && is_suite(&[target]));
        has_a_command.then(|| (home(tool, target, project), runs_alone.then(|| target.path.clone())))
    };
    let groups = grouped(targets, key);
    groups
        .iter()
        .flat_map(|(((cwd, calls), _), targets)| {
            calls.iter().map(|call| step(call, cwd, targets, project).into())
        })
        .collect()
}

/// jest and vitest report every test that a filter leaves out, with its name.
pub fn listing(targets: &[Target], project: Project) -> Vec<Part> {
    let reports_all = |part: &Part| matches!(part.test.results, Channel::Files(Format::JestJson, _));
    let filtered = |part: Part| part.test.args([format!("--testNamePattern={NO_TEST}")]).into();
    commands(targets, project).into_iter().filter(reports_all).map(filtered).collect()
}

/// tsd where the tests use it, else tsc on the changed tests with the nearest settings.
pub fn type_check(tests: &[ChangedTest], project: Project) -> Option<Part> {
    let tests: Vec<_> =
        tests.iter().filter(|test| super::LANGUAGE.typed_files.has(test.path.name())).cloned().collect();
    let first = &tests.first()?.path;
    let reporting = |step: Step| {
        Some(with_programs(step).reporting(Channel::Stream(Format::Diagnostics(tests.clone()))).into())
    };
    let paths = |cwd: &RepoPath| {
        tests.iter().map(|test| test.path.seen_from(cwd)).collect::<std::collections::BTreeSet<_>>()
    };
    if contains_any(&project.files.text(first)?, &["from 'tsd'", "from \"tsd\""]) {
        let cwd = project.files.nearest_folder_with(first, &[MANIFEST])?;
        return reporting(
            Step::new(Phase::Test, &cwd, installed("tsd", &cwd, project))
                .args(paths(&cwd).into_iter().flat_map(|path| ["--files".to_owned(), path])),
        );
    }
    let cwd = project.files.nearest_folder_with(first, &["tsconfig.test.json", "tsconfig.json"])?;
    let settings = ["tsconfig.test.json", "tsconfig.json"]
        .into_iter()
        .find(|name| project.files.has(&cwd.join(name)))?;
    let has_tsc = |(_, manifest): &(RepoPath, Value)| {
        entries(&manifest["devDependencies"])
            .chain(entries(&manifest["dependencies"]))
            .any(|(name, _)| name == "typescript")
    };
    if !packages(&cwd, project.files).iter().any(has_tsc) && installed("tsc", &cwd, project) == ["tsc"] {
        return None;
    }
    let options = json!({"noEmit": true, "composite": false, "incremental": false, "emitDeclarationOnly": false, "skipLibCheck": true, "rootDir": "/"});
    let own = json!({"extends": format!("./{settings}"), "compilerOptions": options, "files": paths(&cwd), "include": ["**/*.d.ts"]});
    let name = "tsconfig.regression-proof.json";
    let step = Step::new(Phase::Test, &cwd, installed("tsc", &cwd, project)).args(["--noEmit"]).hidden([
        "--pretty",
        "false",
        "--project",
        name,
    ]);
    reporting(Step { inputs: vec![(name.to_owned(), own.to_string())], ..step })
}
