//! Python projects.

mod command;
mod doctest;
mod environment;

use serde_json::Value;

use super::loan::{Lender, Plan};
use super::manifest::{self, add_table, entries, grouped, keys, strings};
use super::{Dependencies, Division, Ecosystem, Project, Target, TestBlock};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::spec::Command;
use crate::model::text::{quote, regex};

const PYPROJECT: &str = "pyproject.toml";
/// Files that mark the top of a project.
const PROJECT_FILES: &[&str] = &[PYPROJECT, "setup.py", "setup.cfg", "pytest.ini", "tox.ini"];

pub struct Python;

impl Ecosystem for Python {
    fn is_manifest(&self, name: &str) -> bool {
        is_requirements_list(name) || [PYPROJECT, "Pipfile", "setup.cfg"].contains(&name)
    }

    fn lockfiles(&self) -> &'static [&'static str] {
        &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml"]
    }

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
                let required = regex!(r"(?m)^install_requires *=(.*(?:\n[ \t].*)*)").captures(text);
                add_requirements(&mut dependencies, required.iter().flat_map(|found| found[1].lines()), "");
            }
            _ => add_requirements(&mut dependencies, text.lines(), ""),
        }
        Some(dependencies)
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        let pattern =
            || regex!(r#"(?m)\bpath\s*=\s*["']([^"']+)|^(?:-e +)?((?:\.\.)?/[^\s\[]+)|file://(/[^\s"'\[]+)"#);
        self.is_manifest(name).then(pattern)
    }

    fn installed(&self) -> &'static [&'static str] {
        &[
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
        ]
    }

    fn environment_marks(&self) -> &'static [&'static str] {
        &["pyvenv.cfg", "conda-meta"]
    }

    fn is_test_setting(&self, name: &str) -> bool {
        ["pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "noxfile.py"].contains(&name)
    }

    /// unittest takes any `test*.py`, but `testing.py` and `testclient.py` are often the product.
    fn test_modules(&self, paths: &[&RepoPath], files: &dyn Files) -> Vec<RepoPath> {
        let holds_tests = |source: String| {
            source.contains("TestCase") && regex!(r"(?m)^\s+def test\w*\(self\)").is_match(&source)
        };
        let candidates =
            paths.iter().filter(|path| path.extension() == "py" && path.name().starts_with("test"));
        candidates
            .filter(|path| files.text(path).is_some_and(holds_tests))
            .map(|&path| path.clone())
            .collect()
    }

    fn divides(&self, path: &RepoPath) -> bool {
        [PYPROJECT, "setup.cfg"].contains(&path.name()) || path.extension() == "py"
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<Division> {
        if path.name() == "setup.cfg" {
            return super::blocks::divide(
                regex!(r"(?m)^\[tool:pytest\].*(?:\n(?:[^\[\n].*)?$)*\n?"),
                old,
                new,
            );
        }
        if path.name() != PYPROJECT {
            return doctest::divide(old, new);
        }
        let versions = (&manifest::toml(old)?, &manifest::toml(new)?);
        manifest::divide(versions, &[keys(&["tool", "pytest"])], &[], |red| toml::to_string(red).ok())
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        command::tests_in(path, files)
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Command> {
        command::commands(targets, project)
    }

    fn install_command(&self, manifest: &RepoPath, cwd: &RepoPath, project: Project) -> Option<String> {
        let is_locked_by_uv = cwd.ancestors().any(|above| project.files.has(&above.join("uv.lock")));
        let has = |name| cwd.ancestors().any(|above| (project.is_installed)(&above.join(name)));
        // The environments that uv makes have no pip.
        let installer = if has(".venv") && !has(".venv/bin/pip") { "uv pip" } else { "python3 -m pip" };
        let pip =
            |option, path: &RepoPath| format!("{installer} install {option} {}", quote(&path.seen_from(cwd)));
        Some(match manifest.name() {
            name if is_requirements_list(name) => pip("-r", manifest),
            "Pipfile" => "pipenv sync --dev".to_owned(),
            _ if is_locked_by_uv => "uv sync --frozen".to_owned(),
            _ => pip("-e", &manifest.parent()),
        })
    }

    /// Python trusts bytecode whose source has the same size and the same second.
    fn compiled_forms(&self, path: &RepoPath) -> Option<(RepoPath, String)> {
        (path.extension() == "py").then(|| (path.parent().join("__pycache__"), format!("{}.", path.stem())))
    }

    fn borrow(&self, lender: &Lender) -> Plan {
        environment::plan(lender)
    }
}

fn is_requirements_list(name: &str) -> bool {
    name.contains("requirements")
        && name.rsplit_once('.').is_some_and(|(_, kind)| ["txt", "in"].contains(&kind))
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
        if let Some(found) = regex!(r"^(?:-e +)?([A-Za-z0-9][\w.-]*)(.*)$").captures(line) {
            let name = found[1].to_lowercase().replace(['_', '.'], "-");
            let requirement =
                if found[2].trim().is_empty() { "*".to_owned() } else { found[2].replace(' ', "") };
            // One package can be listed once for each platform.
            let known = dependencies.entry(grouped(&name, group)).or_default();
            known.extend([if known.is_empty() { "" } else { " or " }, &requirement]);
        }
    }
}
