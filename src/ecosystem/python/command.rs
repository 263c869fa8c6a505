//! Runs Python tests as the project does: with pytest, unittest, or a script of its own such as Django's.

use super::outline::{pytest_setting, settings_above};
use super::{PROJECT_FILES, has_installed};
use crate::ecosystem::targets::{cases, grouped, is_suite, listed, typed_paths};
use crate::ecosystem::tasks::{self, Call};
use crate::ecosystem::{Project, Selection, Target};
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, Style};
use crate::model::step::{Channel, Format, INHERITED, Part, SUPPORT, Step};
use crate::model::text::{contains_any, has_a_line_starting_with, has_word, is_in_a_word, starts_with_any};

const REPORTER: &str = "regression_proof_events";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Tool {
    Pytest,
    Unittest,
    Script(RepoPath),
}

/// A script that sets things up and then runs unittest's tests by their dotted names.
fn runner_script(path: &RepoPath, project: Project) -> Option<RepoPath> {
    let names = ["runtests.py", "run_tests.py", "manage.py"];
    let scripts = path.parent().ancestors().flat_map(|folder| names.map(|name| folder.join(name)));
    scripts.into_iter().find(|script| {
        project.files.text(script).is_some_and(|text| {
            !text.contains("pytest")
                && (text.contains("django") || text.contains("unittest") && text.contains("argv"))
        })
    })
}

fn tool_for(path: &RepoPath, home: &RepoPath, project: Project) -> Tool {
    let source = project.files.text(path).unwrap_or_default();
    let is_a_plain_class = |line: &str| {
        line.starts_with("class Test") && (!line.contains('(') || contains_any(line, &["()", "(object)"]))
    };
    let needs_pytest = has_word(&source, "pytest")
        || has_a_line_starting_with(&source, &["def test", "async def test"])
        || source.lines().any(is_a_plain_class);
    let settings = settings_above(path, project.files);
    let has_a_conftest =
        path.parent().ancestors().any(|folder| project.files.has(&folder.join("conftest.py")));
    let is_installed = has_installed(home, "pytest", project);
    let is_set_up_for_it =
        contains_any(&settings, &["[pytest", "[tool.pytest", "[tool:pytest"]) || has_a_conftest;
    match runner_script(path, project) {
        _ if needs_pytest || is_set_up_for_it && is_installed != Some(false) => Tool::Pytest,
        Some(script) => Tool::Script(script),
        None if is_installed.unwrap_or(settings.contains("pytest")) => Tool::Pytest,
        None => Tool::Unittest,
    }
}

/// The first call of a runner that the project's tasks make. Other variables may switch to other code, so they come last.
fn project_call(cwd: &RepoPath, project: Project, runners: &[&str]) -> Call {
    let mut calls = tasks::calls(cwd, project.files, runners)
        .into_iter()
        .filter(|call| call.words.len() > 1 || !call.variables.is_empty());
    let first = calls.next().unwrap_or_default();
    match project.style {
        Style::Project => first,
        Style::Plain | Style::Checked => Call::default(),
        Style::Everything => calls
            .find(|call| call.variables != first.variables)
            .map(|call| Call { words: first.words, ..call })
            .unwrap_or_default(),
    }
}

/// The options of the interpreter, such as `-W error`, and those of the runner after it.
fn interpreter_and_runner(call: &Call, runners: &[&str]) -> (Vec<String>, Call) {
    let at = call.words.iter().position(|word| runners.iter().any(|it| word.ends_with(it))).unwrap_or(0);
    let part = |words: &[String]| Call { variables: Vec::new(), words: words.to_vec() };
    (part(&call.words[..at]).options(&["-b", "-bb"], &["-W", "-X"]), part(&call.words[at..]))
}

/// The commands of tox's default environment, run in the project's own.
pub fn tox(near: &RepoPath, project: Project) -> Option<Part> {
    let folder = project.files.nearest_folder_with(near, &["tox.ini"])?;
    let mut calls = tasks::tox_calls(&project.files.text(&folder.join("tox.ini"))?);
    let is_a_test = |line: String| {
        let only_reports = line.starts_with("coverage ") && !line.starts_with("coverage run");
        let is_other_work = tasks::lints(&line) || has_word(&line, "install") || only_reports;
        // tox would fill in what stands in braces.
        !line.is_empty() && !is_other_work && !line.contains('{')
    };
    calls.retain(|call| is_a_test(call.words.join(" ")));
    let line =
        |call: &Call| Step::new(Phase::Test, &folder, &call.words).variables(call.variables.clone()).line();
    (!calls.is_empty()).then(|| {
        Step::shell(Phase::Test, &calls.iter().map(line).collect::<Vec<_>>().join(" && "), &folder).into()
    })
}

fn pytest(cwd: &RepoPath, targets: &[&Target], project: Project) -> Step {
    let runners = ["pytest", "py.test"];
    let call = project_call(cwd, project, &runners);
    let (for_python, rest) = interpreter_and_runner(&call, &runners);
    let options = rest.options(
        &["--strict-markers", "--doctest-modules", "--runslow", "--run-slow"],
        &["-W", "-p", "-o", "-c", "--import-mode", "--ds", "--asyncio-mode", "--rootdir"],
    );
    let takes_overrides = project.style != Style::Plain && !is_suite(targets);
    let defaults =
        if takes_overrides { pytest_setting("addopts", cwd, project.files) } else { String::new() };
    let has_default = |starts: &[&str]| defaults.split_whitespace().any(|word| starts_with_any(word, starts));
    let is_narrow =
        targets.iter().all(|target| !target.selectors.is_empty() && target.selection != Selection::All);
    let overrides = [
        (has_default(&["--cov"]), &["--no-cov"][..]),
        // Starting the workers takes longer than a few tests do.
        (
            has_default(&["-n", "--numprocesses"]) && targets.iter().all(|it| it.selection != Selection::All),
            &["-n0"],
        ),
        (has_default(&["-x", "--maxfail", "--exitfirst"]), &["--maxfail=0"]),
        // The project leaves some tests out by default, and the changed one may be among them.
        // In a whole file, those may take hours or need a network, so they come in only if that one did not run.
        (
            has_default(&["-m"])
                && (is_narrow
                    || targets.iter().any(|it| !it.selectors.is_empty())
                        && project.style == Style::Everything),
            &["-m", ""],
        ),
    ];
    let (narrow, whole): (Vec<&Target>, Vec<_>) =
        targets.iter().partition(|target| target.selection == Selection::Tests);
    let ids = narrow
        .iter()
        .flat_map(|target| target.selectors.iter().map(|it| format!("{}::{it}", target.path.seen_from(cwd))));
    let is_a_keyword = |case: &&str| {
        case.chars().all(|it| is_in_a_word(it) || ".+-".contains(it))
            && !["", "and", "or", "not"].contains(case)
    };
    let keywords = cases(targets).filter(|all| all.iter().all(is_a_keyword));
    Step::new(Phase::Test, cwd, ["python3"])
        .variables(call.variables)
        .args(for_python)
        .args(["-m", "pytest"])
        .hidden(["-p", REPORTER, "--continue-on-collection-errors"])
        .hidden_variable("PYTHONPATH", &format!("{SUPPORT}{INHERITED}"))
        .args(options)
        .args(overrides.into_iter().filter(|(is_needed, _)| *is_needed).flat_map(|(_, words)| words))
        .args(
            listed(targets).map_or_else(|| ids.chain(typed_paths(&whole, cwd)).collect(), <[String]>::to_vec),
        )
        .args(keywords.into_iter().flat_map(|all| ["-k".to_owned(), all.join(" or ")]))
}

/// `script` is `None` for plain unittest.
fn unittest(cwd: &RepoPath, script: Option<&RepoPath>, targets: &[&Target], project: Project) -> Step {
    let runners = [script.map_or("unittest", RepoPath::name)];
    let call = project_call(cwd, project, &runners);
    let (for_python, rest) = interpreter_and_runner(&call, &runners);
    let start: Vec<String> = match script {
        Some(script) if script.name() == "manage.py" => {
            vec![script.seen_from(cwd), "test".into(), "--noinput".into()]
        }
        Some(script) => vec![script.seen_from(cwd)],
        None if is_suite(targets) => {
            let folder = targets[0].path.parent();
            let is_a_package = folder.is_within(cwd) && project.files.has(&folder.join("__init__.py"));
            let start = if is_a_package { ".".to_owned() } else { folder.seen_from(cwd) };
            ["-m", "unittest", "discover", "-v", "-s", &start].map(str::to_owned).to_vec()
        }
        None => ["-m", "unittest", "-v"].map(str::to_owned).to_vec(),
    };
    let dotted = |target: &&Target| {
        let module = target.path.seen_from(cwd).trim_end_matches(".py").replace('/', ".");
        match target.selection {
            Selection::Tests => {
                target.selectors.iter().map(|it| format!("{module}.{}", it.replace("::", "."))).collect()
            }
            Selection::Suite => Vec::new(),
            _ => vec![module],
        }
    };
    Step::new(Phase::Test, cwd, ["python3"])
        .variables(call.variables)
        .args(for_python)
        .hidden([format!("{SUPPORT}/{REPORTER}.py")])
        .args(start)
        .args(rest.options(&[], &["--settings"]))
        .args(targets.iter().flat_map(dotted))
}

pub fn commands(targets: &[Target], project: Project) -> Vec<Part> {
    let place = |target: &Target| {
        let home = project.files.nearest_folder_with(&target.path, PROJECT_FILES).unwrap_or_default();
        Some(match tool_for(&target.path, &home, project) {
            // Names start from the script's folder, unless that is a package itself.
            Tool::Script(script) if !project.files.has(&script.parent().join("__init__.py")) => {
                (script.parent(), Tool::Script(script))
            }
            tool => (home, tool),
        })
    };
    let step = |((cwd, tool), targets): ((RepoPath, Tool), Vec<&Target>)| match &tool {
        Tool::Pytest => pytest(&cwd, &targets, project),
        Tool::Unittest => unittest(&cwd, None, &targets, project),
        Tool::Script(script) => unittest(&cwd, Some(script), &targets, project),
    };
    grouped(targets, place).into_iter().map(|group| step(group).reporting_events().into()).collect()
}

pub fn type_check(tests: &[ChangedTest], project: Project) -> Option<Part> {
    let tests: Vec<_> =
        tests.iter().filter(|test| ["py", "pyi"].contains(&test.path.extension())).cloned().collect();
    let home = project.files.nearest_folder_with(&tests.first()?.path, PROJECT_FILES).unwrap_or_default();
    let settings = settings_above(&tests[0].path, project.files);
    let has_own_file = |tool: &str| {
        [format!("{tool}.ini"), format!(".{tool}.ini"), format!("{tool}config.json")]
            .iter()
            .any(|name| project.files.has(&home.join(name)))
    };
    let mut checkers = [
        ("mypy", &["python3", "-m", "mypy", "--check-untyped-defs", "--no-incremental", "--no-pretty"][..]),
        ("pyright", &["pyright"]),
    ];
    checkers.sort_by_key(|(tool, _)| !settings.contains(tool) && !has_own_file(tool));
    let is_there =
        |tool: &str| has_installed(&home, tool, project).unwrap_or_else(|| project.host.has_program(tool));
    let (_, words) = checkers.into_iter().find(|(tool, _)| is_there(tool))?;
    let paths: std::collections::BTreeSet<_> = tests.iter().map(|test| test.path.seen_from(&home)).collect();
    Some(
        Step::new(Phase::Test, &home, words)
            .args(paths)
            .reporting(Channel::Stream(Format::Diagnostics(tests)))
            .into(),
    )
}
