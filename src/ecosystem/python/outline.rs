//! Which Python files hold tests, and where the tests are in them.

use tree_sitter::Node;

use super::PROJECT_FILES;
use crate::ecosystem::TestBlock;
use crate::ecosystem::syntax::{DEPTH_LIMIT, children, field, lines, parse, text};
use crate::model::content::Files;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::text::regex;
use crate::paths::is_sample;

/// The text of the files that could configure the tests at `path`, the nearest first.
pub fn settings_above(path: &RepoPath, files: &dyn Files) -> String {
    let lists = [
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "dev-requirements.txt",
        "test-requirements.txt",
    ];
    let names = || PROJECT_FILES.iter().chain(&lists);
    let paths = path.parent().ancestors().flat_map(|folder| names().map(move |name| folder.join(name)));
    paths.filter_map(|path| files.text(&path)).collect::<Vec<_>>().join("\n")
}

/// `prefix` is `None` inside a class that runners do not collect by itself, such as a mixin.
fn collect(block: Node, prefix: Option<&str>, source: &str, depth: usize, tests: &mut Vec<TestBlock>) {
    for statement in children(block) {
        let definition = statement.child_by_field_name("definition").unwrap_or(statement);
        let name = field(definition, "name", source);
        match (definition.kind(), definition.child_by_field_name("body")) {
            ("function_definition", _) if name.starts_with("test") => {
                let written = text(statement, source).trim_end();
                tests.push(TestBlock {
                    name: name.to_owned(),
                    group: prefix
                        .and_then(|prefix| prefix.rsplit("::").nth(1))
                        .unwrap_or_default()
                        .to_owned(),
                    selector: prefix.map(|prefix| format!("{prefix}{name}")).unwrap_or_default(),
                    source: written.to_owned(),
                    lines: lines(statement),
                    checks_types: written.contains("assert_type(")
                        && !regex!(r"\bassert[ A-Z]|raises").is_match(written),
                });
            }
            ("class_definition", Some(body)) if depth < DEPTH_LIMIT => {
                let bases = field(definition, "superclasses", source);
                let is_collected = name.starts_with("Test")
                    || bases.contains("Test")
                    || name.contains("Test") && !bases.is_empty();
                let inner = prefix
                    .filter(|_| is_collected && !name.contains("Mixin"))
                    .map(|prefix| format!("{prefix}{name}::"));
                collect(body, inner.as_deref(), source, depth + 1, tests);
            }
            _ => {}
        }
    }
}

/// Whether pytest's `python_files` takes this name.
fn is_configured_as_one(path: &RepoPath, files: &dyn Files) -> bool {
    let settings = settings_above(path, files);
    let listed = regex!(r#"(?m)^python_files *=(.*(?:\n[ \t\]"'].*)*)"#).captures(&settings);
    let globs =
        listed.iter().flat_map(|found| found[1].split(|c: char| c.is_whitespace() || "[],\"'".contains(c)));
    Globs::new(globs.filter(|glob| !glob.is_empty()).map(|glob| format!("**/{glob}")))
        .is_ok_and(|globs| globs.matches(path))
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    if path.extension() != "py" || ["conftest.py", "__init__.py"].contains(&path.name()) {
        return None;
    }
    let is_named_as_one = path.name().starts_with("test") && path.stem() != "testing"
        || path.name().ends_with("_test.py")
        || path.name().ends_with("_tests.py");
    let is_about_types = |source: &str| {
        source.contains("assert_type(")
            || regex!(r"^test(?:s|ing)?/(?:typing|type_?check\w*|mypy|pyright)/").is_match(path.as_str())
    };
    let source = files
        .text(path)
        .filter(|source| is_named_as_one || source.contains("def test") || is_about_types(source))?;
    let mut tests = Vec::new();
    collect(parse(tree_sitter_python::LANGUAGE, &source)?.root_node(), Some(""), &source, 0, &mut tests);
    // A later function of the same name takes its place, so no runner will name this one.
    let mut later = std::collections::HashSet::new();
    for test in
        tests.iter_mut().rev().filter(|it| !it.selector.is_empty() && !later.insert(it.selector.clone()))
    {
        test.name.push_str(" (hidden by a later test of that name)");
    }
    let has_some = tests.iter().any(|test| !test.selector.is_empty());
    let only_checks_types = tests.is_empty() && is_about_types(&source);
    // A sample that some driver reads may well look like a test.
    let is_one = if is_sample(path) {
        is_named_as_one
            && has_some
            && source.contains("import")
            && !path.folders().any(|it| it.contains("example"))
    } else if is_named_as_one {
        has_some || path.name().starts_with("test_") || path.name().ends_with("_test.py")
    } else {
        let is_for_unittest = source.contains("TestCase") && path.as_str().contains("test");
        only_checks_types || has_some && (is_for_unittest || is_configured_as_one(path, files))
    };
    if only_checks_types {
        tests.push(TestBlock { checks_types: true, ..TestBlock::whole(&source) });
    }
    is_one.then_some(tests)
}
