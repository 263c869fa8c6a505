//! What a Python project pins, how a side installs that, and how it builds its extension modules.

use serde_json::Value;

use super::{PROJECT_FILES, PYPROJECT, has_installed};
use crate::ecosystem::manifest::{self, entries};
use crate::ecosystem::{Build, Pins, Project, Work};
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::Step;
use crate::model::text::contains_any;

/// How a project tells setuptools to compile something.
const EXTENSION_MARKS: &[&str] =
    &["Extension(", "cythonize", "ext_modules", "ext-modules", "rust_extensions"];

pub const LOCKFILES: &[&str] = &["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock"];

pub fn locked(name: &str, text: &str) -> Option<Pins> {
    if name == "Pipfile.lock" {
        let lock = manifest::json(text)?;
        let packages = entries(&lock["default"]).chain(entries(&lock["develop"]));
        return Some(
            packages.map(|(name, package)| (name.clone(), package["version"].to_string())).collect(),
        );
    }
    let lock = manifest::toml(text)?;
    let packages = ["package", "packages"].into_iter().filter_map(|key| lock[key].as_array()).flatten();
    let is_the_projects_own = |package: &Value| {
        ["editable", "virtual", "directory"].iter().any(|it| package["source"].get(it).is_some())
    };
    let pin = |package: &Value| {
        Some((package["name"].as_str()?.to_lowercase(), package["version"].as_str()?.to_owned()))
    };
    Some(packages.filter(|package| !is_the_projects_own(package)).filter_map(pin).collect())
}

/// `pip install`, through uv where that is there, since the environments that it makes have no pip.
fn pip(phase: Phase, folder: &RepoPath, project: Project) -> Step {
    let step = match (project.host.has_program("uv"), project.may_download) {
        (true, true) => Step::new(phase, folder, ["uv", "pip", "install"]),
        (true, false) => Step::new(phase, folder, ["uv", "pip", "install", "--offline"]),
        (false, true) => Step::new(phase, folder, ["python3", "-m", "pip", "install"]),
        (false, false) => Step::new(
            phase,
            folder,
            ["python3", "-m", "pip", "install", "--no-index", "--no-build-isolation"],
        ),
    };
    Step { changes_packages_with: Some("pyvenv.cfg"), ..step }
}

pub fn steps(pinning: &[RepoPath], project: Project) -> Option<Vec<Step>> {
    let home = project.files.nearest_folder_with(pinning.first()?, PROJECT_FILES).unwrap_or_default();
    let locked_in = |name: &str| home.ancestors().find(|folder| project.files.has(&folder.join(name)));
    let is_bare = has_installed(&home, "python", project).is_none();
    let into_the_environment = |folder: &RepoPath, words: &[&str]| Step {
        changes_packages_with: Some("pyvenv.cfg"),
        ..Step::new(Phase::Install, folder, words)
    };
    if let Some(folder) = locked_in("uv.lock").filter(|_| project.host.has_program("uv")) {
        let step = into_the_environment(&folder, &["uv", "sync", "--frozen", "--inexact", "--active"]);
        let step = step.args((!is_bare).then_some("--no-install-workspace"));
        return Some(vec![step.args((!project.may_download).then_some("--offline"))]);
    }
    // These have no offline mode.
    for (lockfile, words) in [
        ("poetry.lock", &["poetry", "install", "--no-interaction"][..]),
        ("Pipfile.lock", &["pipenv", "sync", "--dev"]),
        ("pdm.lock", &["pdm", "sync"]),
    ] {
        if let Some(folder) = locked_in(lockfile).filter(|_| project.host.has_program(words[0])) {
            return project.may_download.then(|| vec![into_the_environment(&folder, words)]);
        }
    }
    let lists = pinning.iter().filter(|path| {
        path.extension() == "txt" && project.files.has(path) && !path.as_str().contains("doc")
    });
    // Lists for linters, or for another Python, may pin other versions than the tests' own.
    let mut lists: Vec<_> = lists.collect();
    let is_for_tests = |path: &&RepoPath| {
        let mut words = path.stem().split(['-', '_']).filter(|word| *word != "requirements");
        matches!((words.next(), words.next()), (Some("test" | "tests" | "testing"), None))
    };
    if lists.iter().any(is_for_tests) {
        lists.retain(|path| is_for_tests(path) || ["requirements", "base", "common"].contains(&path.stem()));
    }
    let mut arguments: Vec<_> =
        lists.into_iter().flat_map(|path| ["-r".to_owned(), path.seen_from(&home)]).collect();
    let manifest =
        project.files.text(&home.join(PYPROJECT)).and_then(|text| manifest::toml(&text)).unwrap_or_default();
    let is_a_package = manifest.get("project").is_some() || project.files.has(&home.join("setup.py"));
    if is_a_package && (is_bare || pinning.iter().any(|path| PROJECT_FILES.contains(&path.name()))) {
        let for_tests = |table: &Value| {
            ["test", "tests", "testing", "dev"]
                .into_iter()
                .find(|name| table.get(name).is_some() && project.may_download)
        };
        let extra = for_tests(&manifest["project"]["optional-dependencies"])
            .map(|name| format!("[{name}]"))
            .unwrap_or_default();
        arguments.extend(["-e".to_owned(), format!(".{extra}")]);
        let group = for_tests(&manifest["dependency-groups"]).into_iter();
        arguments.extend(
            group.flat_map(|name| manifest::strings(&manifest["dependency-groups"][name])).map(str::to_owned),
        );
    }
    arguments.extend((is_bare && project.may_download).then(|| "pytest".to_owned()));
    (!arguments.is_empty()).then(|| vec![pip(Phase::Install, &home, project).args(arguments)])
}

pub fn is_native_source(path: &RepoPath) -> bool {
    ["c", "h", "cc", "cpp", "hpp", "pyx", "pxd", "pxi", "rs", "f90"].contains(&path.extension())
}

pub fn build(work: &Work, project: Project) -> Option<Build> {
    let home = work.folders.iter().find_map(|folder| {
        folder
            .ancestors()
            .find(|it| project.files.has(&it.join("setup.py")) || project.files.has(&it.join(PYPROJECT)))
    })?;
    let text = |name| project.files.text(&home.join(name)).unwrap_or_default();
    let (setup, manifest) = (text("setup.py"), text(PYPROJECT));
    let settings = manifest::toml(&manifest).unwrap_or_default();
    let named = settings["build-system"]["build-backend"].as_str().unwrap_or_default();
    let backend = ["maturin", "mesonpy", "scikit_build_core"].into_iter().find(|it| named.starts_with(it));
    if backend.is_none() && ![&setup, &manifest].iter().any(|text| contains_any(text, EXTENSION_MARKS)) {
        return None;
    }
    let mut steps = Vec::new();
    // Some projects translate their Cython files before `setup.py` sees them.
    let is_cython = |path: &&RepoPath| path.extension() == "pyx" && path.is_within(&home);
    if backend.is_none() && !setup.contains("cythonize") && !setup.contains(".pyx") {
        let is_compiled = |path: &&RepoPath| setup.contains(&format!("{}.c", path.stem()));
        let sources = project.files.paths().iter().filter(is_cython).filter(is_compiled);
        steps.extend(sources.map(|path| {
            let language = setup.contains(&format!("{}.cpp", path.stem())).then_some("--cplus");
            Step::new(Phase::Build, &home, ["python3", "-m", "cython"])
                .args(language)
                .args([path.seen_from(&home)])
        }));
    }
    let has_its_tools = |module| has_installed(&home, module, project) != Some(false);
    steps.push(match backend {
        None if !setup.is_empty() && has_its_tools("setuptools") => {
            Step::new(Phase::Build, &home, ["python3", "setup.py", "build_ext", "--inplace"])
        }
        _ => {
            let is_isolated = !has_its_tools(backend.unwrap_or("setuptools"));
            pip(Phase::Build, &home, project).args((!is_isolated).then_some("--no-build-isolation")).args([
                "--no-deps",
                "--force-reinstall",
                "-e",
                ".",
            ])
        }
    });
    // These two keep the package's modules in a build folder that belongs to the checkout.
    let is_tied_to_the_checkout = matches!(backend, Some("mesonpy" | "scikit_build_core"));
    Some(Build {
        steps,
        is_needed: is_tied_to_the_checkout
            || work.differing.iter().any(|path| is_native_source(path) && path.is_within(&home)),
    })
}
