//! Finds Python tests, and runs them with pytest, unittest or Django.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::PROJECT_FILES;
use crate::ecosystem::infer::typed_paths;
use crate::ecosystem::syntax::{DEPTH_LIMIT, children, field, parse, text};
use crate::ecosystem::{Project, Target, TestBlock};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::spec::Command;
use crate::model::text::{regex, shell_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tool {
    Pytest,
    Unittest,
    Django,
}

/// `prefix` is `None` inside a class that runners do not collect by itself, such as a mixin.
fn collect(block: Node, prefix: Option<&str>, source: &str, depth: usize, tests: &mut Vec<TestBlock>) {
    for statement in children(block) {
        let definition = statement.child_by_field_name("definition").unwrap_or(statement);
        let name = field(definition, "name", source);
        match (definition.kind(), definition.child_by_field_name("body")) {
            ("function_definition", _) if name.starts_with("test") => tests.push(TestBlock {
                name: name.to_owned(),
                selector: prefix.map(|prefix| format!("{prefix}{name}")).unwrap_or_default(),
                source: text(statement, source).trim_end().to_owned(),
                checks_types: false,
            }),
            ("class_definition", Some(body)) if depth < DEPTH_LIMIT => {
                let is_collected =
                    name.starts_with("Test") || field(definition, "superclasses", source).contains("Test");
                let inner = prefix.filter(|_| is_collected).map(|prefix| format!("{prefix}{name}::"));
                collect(body, inner.as_deref(), source, depth + 1, tests);
            }
            _ => {}
        }
    }
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    let is_in_tests = path.as_str().contains("test") && path.name() != "conftest.py";
    if path.extension() != "py" || !is_in_tests {
        return None;
    }
    let source = files.text(path)?;
    let mut tests = Vec::new();
    collect(parse(tree_sitter_python::LANGUAGE, &source)?.root_node(), Some(""), &source, 0, &mut tests);
    let is_named_as_one = path.name().starts_with("test_") || path.name().ends_with("_test.py");
    (is_named_as_one || tests.iter().any(|test| !test.selector.is_empty())).then_some(tests)
}

/// pytest runs unittest's tests too, but only a project that speaks of it will have it installed.
fn needs_pytest(path: &RepoPath, project: Project) -> bool {
    let source = project.files.text(path).unwrap_or_default();
    let lists = [
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "dev-requirements.txt",
        "test-requirements.txt",
    ];
    let speaks_of_it = |folder: RepoPath| {
        ["conftest.py", "pytest.ini"].iter().any(|name| project.files.has(&folder.join(name)))
            || (project.is_installed)(&folder.join(".venv/bin/pytest"))
            || PROJECT_FILES
                .iter()
                .chain(&lists)
                .filter_map(|name| project.files.text(&folder.join(name)))
                .any(|text| text.contains("pytest"))
    };
    !regex!(r"unittest|TestCase").is_match(&source)
        || regex!(r"(?m)\bpytest\b|^(?:async )?def test").is_match(&source)
        || path.parent().ancestors().any(speaks_of_it)
}

fn django_site(path: &RepoPath, files: &dyn Files) -> Option<RepoPath> {
    let site = files.nearest_folder_with(path, &["manage.py"])?;
    files.text(&site.join("manage.py"))?.contains("django").then_some(site)
}

pub fn commands(targets: &[Target], project: Project) -> Vec<Command> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for target in targets {
        let home = project.files.nearest_folder_with(&target.path, PROJECT_FILES).unwrap_or_default();
        let place = if needs_pytest(&target.path, project) {
            (home, Tool::Pytest)
        } else if let Some(site) = django_site(&target.path, project.files) {
            (site, Tool::Django)
        } else {
            (home, Tool::Unittest)
        };
        groups.entry(place).or_default().push(target);
    }
    let command = |((cwd, tool), targets): ((RepoPath, Tool), Vec<&Target>)| {
        let runner: &[&str] = match tool {
            Tool::Pytest => &["python3", "-m", "pytest"],
            Tool::Unittest => &["python3", "-m", "unittest", "-v"],
            Tool::Django => &["python3", "manage.py", "test", "--noinput", "--verbosity=2"],
        };
        let dotted = |id: String| {
            id.trim_end_matches(".py").replacen(".py::", ".", 1).replace("::", ".").replace('/', ".")
        };
        let mut words: Vec<String> = runner.iter().map(|&word| word.to_owned()).collect();
        let (narrow, whole): (Vec<&Target>, Vec<&Target>) =
            targets.iter().partition(|target| target.is_narrow);
        for target in narrow {
            let file = target.path.seen_from(&cwd);
            let ids = target.selectors.iter().map(|selector| format!("{file}::{selector}"));
            words.extend(ids.map(|id| if tool == Tool::Pytest { id } else { dotted(id) }));
        }
        let files = whole.iter().map(|target| target.path.seen_from(&cwd));
        match tool {
            Tool::Pytest => words.extend(typed_paths(&whole, &cwd)),
            Tool::Unittest => words.extend(files),
            Tool::Django => words.extend(files.map(dotted)),
        }
        Command { line: shell_line(&words), cwd, calls_a_runner: true }
    };
    groups.into_iter().map(command).collect()
}
