//! Which Python files hold tests, and where the tests are in them.

use super::{LANGUAGE, PROJECT_FILES};
use crate::ecosystem::outline::{self, Found};
use crate::ecosystem::{Names, TestBlock, manifest};
use crate::model::content::Files;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::text::{contains_any, has_word};
use crate::paths::is_sample;

/// Where projects keep the files that only a type checker reads.
const TYPE_TESTS: &[&str] = &["test*/typing/*", "test*/type*check*/*", "test*/mypy/*", "test*/pyright/*"];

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

/// Whether runners collect this class by itself. A mixin's tests run only under the names of other classes.
fn is_collected(class: &Found) -> bool {
    let is_named_so = class.name.starts_with("Test") || class.name.contains("Test") && !class.head.is_empty();
    (is_named_so || class.head.contains("Test")) && !class.name.contains("Mixin")
}

fn named(test: Found, classes: &[Found]) -> TestBlock {
    let checks_values = has_word(test.source, "assert") || contains_any(test.source, &[".assert", "raises"]);
    let checks_types = contains_any(test.source, LANGUAGE.type_assertions) && !checks_values;
    let mut block = TestBlock { name: test.name.to_owned(), checks_types, ..TestBlock::default() };
    if classes.iter().all(is_collected) {
        block.group = classes.last().map(|class| class.name.to_owned()).unwrap_or_default();
        block.selector = classes.iter().chain([&test]).map(|it| it.name).collect::<Vec<_>>().join("::");
    }
    block
}

/// A setting of pytest's, from the files in `folder`. A list is joined with spaces.
pub fn pytest_setting(key: &str, folder: &RepoPath, files: &dyn Files) -> String {
    let in_file = |name: &&str| {
        let path = folder.join(name);
        let text = files.text(&path).filter(|text| text.contains(key))?;
        if path.extension() != "toml" {
            return manifest::ini_value(&text, &["pytest", "tool:pytest"], key);
        }
        let file = manifest::toml(&text)?;
        let tables = [&file["tool"]["pytest"]["ini_options"], &file["tool"]["pytest"], &file["pytest"]];
        let value = tables.into_iter().find_map(|table| table.get(key))?;
        Some(manifest::strings(value).chain(value.as_str()).collect::<Vec<_>>().join(" "))
    };
    PROJECT_FILES.iter().filter_map(in_file).collect::<Vec<_>>().join(" ")
}

/// Whether pytest's `python_files` takes this name.
fn is_configured_as_one(path: &RepoPath, files: &dyn Files) -> bool {
    let listed: Vec<_> =
        path.parent().ancestors().map(|folder| pytest_setting("python_files", &folder, files)).collect();
    let globs = listed.iter().flat_map(|list| list.split_whitespace()).map(|glob| format!("**/{glob}"));
    Globs::new(globs).is_ok_and(|globs| globs.matches(path))
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    if path.extension() != "py" || ["conftest.py", "__init__.py"].contains(&path.name()) {
        return None;
    }
    let is_named_as_one =
        Names(&["test*.py", "*_test.py", "*_tests.py"]).has(path.name()) && path.stem() != "testing";

    let is_about_types =
        |source: &str| contains_any(source, LANGUAGE.type_assertions) || Names(TYPE_TESTS).has(path.as_str());
    let source = files
        .text(path)
        .filter(|source| is_named_as_one || source.contains("def test") || is_about_types(source))?;
    let mut tests = outline::by_query(&LANGUAGE, path, &source, named)?;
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
