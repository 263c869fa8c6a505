//! Python projects.

mod command;
mod doctest;
mod environment;
mod imports;
mod install;
mod outline;
mod typing;

use serde_json::Value;

pub use self::install::is_native_source;

use super::loan::{Borrowing, Lender};
use super::manifest::{self, add_table, entries, grouped, keys, strings};
use super::{
    Build, Dependencies, Ecosystem, Language, Names, Packages, Pins, Project, Shortcuts, Sides, SplitFile,
    Target, TestBlock, Work,
};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::plan::ChangedTest;
use crate::model::step::{Part, Step};
use crate::model::text::{is_in_a_word, quoted, regex};

const PYPROJECT: &str = "pyproject.toml";
/// Files that mark the top of a project.
const PROJECT_FILES: &[&str] = &[
    PYPROJECT,
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
];

/// Words in the names of lists of packages that tests do not need.
const OTHER_WORK: Names = Names(&["doc", "docs", "build", "lint", "typing", "release", "publish", "bench*"]);

pub struct Python;

const LANGUAGE: Language = Language {
    extensions: &["py", "pyi", "pyx"],
    grammars: &[(&["py", "pyi"], || tree_sitter_python::LANGUAGE.into())],
    tests_query: include_str!("../queries/python.scm"),
    directives: &[
        "type:",
        "cython:",
        "distutils:",
        "pragma",
        "noqa",
        "mypy:",
        "pyright:",
        "fmt:",
        "coding:",
        "coding=",
    ],
    is_interpreted: true,
    folder_modules: Names(&["__init__.py"]),
    package_marks: &["__init__.py"],
    tool_scripts: Names(&["setup.py", "noxfile.py", "conf.py", "tasks.py"]),
    declaration_files: Names(&["*.pyi"]),
    type_assertions: &["assert_type("],
    pinning_folders: &["requirements"],
    reflection_marks: &["__doc__", "getdoc"],
    manifests: Names(&[
        PYPROJECT,
        "Pipfile",
        "setup.cfg",
        "setup.py",
        "*requirements*.txt",
        "*requirements*.in",
    ]),
    manifest_folders: &["requirements"],
    lockfiles: install::LOCKFILES,
    test_settings: Names(&[
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "tox.ini",
        "noxfile.py",
        "mypy.ini",
        ".mypy.ini",
        "pyrightconfig.json",
        "*requirements*test*.txt",
        "*requirements*dev*.txt",
        "*test*requirements*.txt",
        "*dev*requirements*.txt",
    ]),
    mixed_files: Names(&[PYPROJECT, "setup.cfg", "*.py"]),
    installed: &[
        "__pycache__/",
        ".pytest_cache/",
        ".venv",
        "/venv/",
        "*.egg-info/",
        ".hypothesis/",
        ".mypy_cache/",
        ".ruff_cache/",
        ".tox/",
        ".nox/",
    ],
    environment_marks: &["pyvenv.cfg", "conda-meta"],
    ..Language::EMPTY
};

impl Ecosystem for Python {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        outline::tests_in(path, files)
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        command::commands(targets, project)
    }

    fn task(&self, near: &RepoPath, project: Project) -> Vec<Part> {
        Vec::from_iter(command::tox(near, project))
    }

    fn build(&self, work: &Work, project: Project) -> Option<Build> {
        install::build(work, project)
    }
}

impl Sides for Python {
    /// unittest takes any `test*.py`, but `testing.py` and `testclient.py` are often the product.
    fn own_rule(&self, paths: &[&RepoPath], files: &dyn Files) -> Vec<(RepoPath, bool)> {
        let holds_tests = |source: String| {
            source.contains("TestCase")
                && source.lines().any(|line| Names(&["def test*(self)*"]).has(line.trim()))
        };
        let candidates =
            paths.iter().filter(|path| path.extension() == "py" && path.name().starts_with("test"));
        candidates
            .filter(|path| {
                crate::paths::test_by_name(path).is_none() && files.text(path).is_some_and(holds_tests)
            })
            .map(|&path| (path.clone(), true))
            .collect()
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        if path.name() == "setup.cfg" {
            return super::blocks::divide(
                super::blocks::matching(regex!(
                    r"(?m)^\[(?:tool:pytest|mypy.*)\].*(?:\n(?:[^\[\n].*)?$)*\n?"
                )),
                |line| line.starts_with('#'),
                old,
                new,
            );
        }
        if path.name() != PYPROJECT {
            return doctest::divide(old, new);
        }
        let versions = (&manifest::toml(old)?, &manifest::toml(new)?);
        let mut test_parts = [
            &["tool", "pytest"][..],
            &["tool", "mypy"],
            &["tool", "pyright"],
            &["dependency-groups"],
            &["tool", "uv", "dev-dependencies"],
            &["tool", "poetry", "group"],
        ]
        .map(keys)
        .to_vec();
        test_parts.extend(
            ["test", "tests", "testing", "dev"]
                .map(|extra| keys(&["project", "optional-dependencies", extra])),
        );
        manifest::divide(versions, &test_parts, &[], |parts| manifest::graft_toml(old, new, parts))
    }

    fn is_a_docstring(&self, node: tree_sitter::Node) -> bool {
        node.kind() == "expression_statement"
            && node.child_count() == 1
            && node.child(0).is_some_and(|it| it.kind() == "string")
    }

    fn types_in<'a>(&self, node: tree_sitter::Node<'a>, source: &str) -> Vec<tree_sitter::Node<'a>> {
        typing::types_in(node, source)
    }
}

impl Packages for Python {
    fn dependencies(&self, name: &str, text: &str) -> Option<Dependencies> {
        let mut dependencies = Dependencies::new();
        match name {
            PYPROJECT => add_pyproject(&mut dependencies, &manifest::toml(text)?),
            "Pipfile" => {
                let pipfile = manifest::toml(text)?;
                add_table(&mut dependencies, &pipfile["packages"], "");
                add_table(&mut dependencies, &pipfile["dev-packages"], "dev");
            }
            "setup.cfg" => {
                let required =
                    manifest::ini_value(text, &["options"], "install_requires").unwrap_or_default();
                add_requirements(&mut dependencies, required.lines(), "");
            }
            "setup.py" => {
                let lists = regex!(r#"(?is)\w*(?:require|dep)\w*\s*=\s*\[((?:[^\]"']|"[^"]*"|'[^']*')*)\]"#)
                    .captures_iter(text);
                let lists: Vec<_> = lists.map(|found| found[1].to_owned()).collect();
                add_requirements(&mut dependencies, lists.iter().flat_map(|list| quoted(list)), "");
            }
            _ => add_requirements(&mut dependencies, text.lines(), ""),
        }
        Some(dependencies)
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        let pattern =
            || regex!(r#"(?m)\bpath\s*=\s*["']([^"']+)|^(?:-e +)?((?:\.\.)?/[^\s\[]+)|file://(/[^\s"'\[]+)"#);
        LANGUAGE.manifests.has(name).then(pattern)
    }

    fn is_pinning(&self, path: &RepoPath) -> bool {
        let is_for_other_work = path.stem().split(['-', '_']).any(|word| OTHER_WORK.has(word));
        !is_for_other_work && (LANGUAGE.is_a_manifest(path) || install::LOCKFILES.contains(&path.name()))
    }

    fn pins(&self, path: &RepoPath, text: &str) -> Option<Pins> {
        if install::LOCKFILES.contains(&path.name()) {
            return install::locked(path.name(), text);
        }
        let mut declared = self.dependencies(path.name(), text)?;
        declared.retain(|name, _| !name.ends_with(" (build)"));
        Some(manifest::without_groups(declared))
    }

    /// Without an environment of its own, a project has the packages of the machine's Python.
    fn has_packages(&self, folder: &RepoPath, project: Project) -> bool {
        !project.may_download || has_installed(folder, "python", project).is_some()
    }

    fn install(&self, pinning: &[RepoPath], project: Project) -> Option<Vec<Step>> {
        install::steps(pinning, project)
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        environment::borrow(lender)
    }

    /// Python trusts bytecode whose source has the same size and the same second.
    fn compiled_forms(&self, path: &RepoPath) -> Option<(RepoPath, String)> {
        (path.extension() == "py").then(|| (path.parent().join("__pycache__"), format!("{}.", path.stem())))
    }
}

impl Shortcuts for Python {
    fn listing(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let by_pytest = command::commands(targets, project)
            .into_iter()
            .filter(|part| part.test.line().contains("-m pytest"));
        by_pytest.map(|part| part.test.args(["--collect-only", "--quiet"]).into()).collect()
    }

    fn type_check(&self, tests: &[ChangedTest], project: Project) -> Option<Part> {
        command::type_check(tests, project)
    }

    fn without_imports(&self, path: &RepoPath, source: &str, names: &[String]) -> Option<String> {
        (path.extension() == "py").then(|| imports::without(source, names))?
    }
}

/// Whether the project's environment has this module or program. `None` if it has no environment that can be seen.
fn has_installed(folder: &RepoPath, name: &str, project: Project) -> Option<bool> {
    let active = project.host.variable("VIRTUAL_ENV").map(camino::Utf8PathBuf::from);
    let own = folder
        .ancestors()
        .flat_map(|above| [".venv", "venv"].map(|it| project.checkout.join(above.join(it).as_str())));
    let environment =
        active.into_iter().chain(own).find(|it| project.host.real_path(&it.join("pyvenv.cfg")).is_some())?;
    let sites = project
        .host
        .list(&environment.join("lib"))
        .into_iter()
        .map(|it| environment.join("lib").join(it).join("site-packages"));
    let sees_the_machines =
        project.host.text(&environment.join("pyvenv.cfg"))?.contains("include-system-site-packages = true");
    Some(
        sees_the_machines
            || sites
                .chain([environment.join("bin")])
                .any(|it| project.host.real_path(&it.join(name)).is_some()),
    )
}

fn add_pyproject(dependencies: &mut Dependencies, manifest: &Value) {
    let (project, poetry) = (&manifest["project"], &manifest["tool"]["poetry"]);
    add_requirements(dependencies, strings(&project["dependencies"]), "");
    add_requirements(dependencies, strings(&manifest["build-system"]["requires"]), "build");
    add_requirements(dependencies, strings(&manifest["tool"]["uv"]["dev-dependencies"]), "dev");
    for (group, list) in
        entries(&project["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]))
    {
        add_requirements(dependencies, strings(list), group);
    }
    add_table(dependencies, &poetry["dependencies"], "");
    add_table(dependencies, &poetry["dev-dependencies"], "dev");
    for (group, tables) in entries(&poetry["group"]) {
        add_table(dependencies, &tables["dependencies"], group);
    }
}

fn add_requirements<'a>(dependencies: &mut Dependencies, lines: impl Iterator<Item = &'a str>, group: &str) {
    for line in lines {
        let line = line.split(" #").next().unwrap_or_default().trim().trim_end_matches('\\');
        let line = line.trim_start_matches("-e ").trim_start();
        if line.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            let name_end = line.find(|it| !is_in_a_word(it) && it != '.' && it != '-').unwrap_or(line.len());
            let (name, range) = line.split_at(name_end);
            let name = name.to_lowercase().replace(['_', '.'], "-");
            let requirement = if range.trim().is_empty() { "*".to_owned() } else { range.replace(' ', "") };
            // One package can be listed once for each platform.
            let known = dependencies.entry(grouped(&name, group)).or_default();
            known.extend([if known.is_empty() { "" } else { " or " }, &requirement]);
        }
    }
}
