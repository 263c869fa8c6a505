//! Stand-ins for the user's Python environments. Their editable installs point at the scratch copy.
//!
//! A virtual environment is copied. A Python of the machine gets an overlay: an empty virtual environment that sees
//! its packages through a `.pth` file, so that installers write into the overlay.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{PROJECT_FILES, PYPROJECT};
use crate::ecosystem::loan::{Borrowing, Lender, Loan, Made};
use crate::ecosystem::manifest;
use crate::model::host::Host;
use crate::model::path::RepoPath;
use crate::model::routes::Routes;
use crate::model::text::{quote, regex, shell_line};

/// The current folder is taken off the import path first, so that no file of the project runs.
const DESCRIBE: &str = r"
import sys
sys.path = [folder for folder in sys.path if folder]
import json, os, site, sysconfig
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
print(json.dumps({
    'prefix': sys.prefix,
    'interpreter': os.path.realpath(sys.executable),
    'library': 'python%d.%d' % sys.version_info[:2] + 't' * ('t' in sys.abiflags),
    'sites': user + site.getsitepackages(),
    'scripts': [site.getuserbase() + '/bin' for _ in user] + [sysconfig.get_path('scripts')],
}))";

const BYTECODE: &str = "pycache";

#[derive(Deserialize)]
struct Environment {
    prefix: Utf8PathBuf,
    interpreter: Utf8PathBuf,
    /// The folder under `lib`, such as `python3.12`.
    library: String,
    sites: Vec<Utf8PathBuf>,
    scripts: Vec<Utf8PathBuf>,
    #[serde(skip)]
    is_copied: bool,
    /// The real folder, where `prefix` is a link.
    #[serde(skip)]
    real_prefix: Utf8PathBuf,
}

impl Environment {
    fn virtual_at(folder: &Utf8Path, host: &dyn Host) -> Option<Self> {
        ["pyvenv.cfg", "conda-meta"].iter().find_map(|mark| host.real_path(&folder.join(mark)))?;
        let is_library = |name: &String| {
            let site = folder.join("lib").join(name).join("site-packages");
            name.starts_with("py")
                && host
                    .real_path(&site)
                    .is_some_and(|real| real.parent().is_some_and(|it| it.ends_with(name)))
        };
        let library = host.list(&folder.join("lib")).into_iter().find(is_library)?;
        Some(Self {
            prefix: folder.to_owned(),
            interpreter: host.real_path(&folder.join("bin/python"))?,
            sites: vec![folder.join("lib").join(&library).join("site-packages")],
            scripts: vec![folder.join("bin")],
            library,
            is_copied: true,
            real_prefix: host.real_path(folder)?,
        })
    }

    fn on_path(folder: &Utf8Path, host: &dyn Host) -> Option<Self> {
        let found: Self =
            serde_json::from_str(&host.ask(folder, "python3", &["-B", "-c", DESCRIBE])?).ok()?;
        // A conda installation holds all its other environments too.
        let is_virtual = host.real_path(&found.prefix.join("pyvenv.cfg")).is_some();
        let copied = is_virtual.then(|| Self::virtual_at(&found.prefix, host)).flatten();
        Some(copied.unwrap_or(Self { real_prefix: found.prefix.clone(), ..found }))
    }
}

pub fn borrow(lender: &Lender) -> Borrowing {
    let (mut borrowing, host) = (Borrowing::default(), lender.host);
    // Else Python would write bytecode into the user's environment.
    let bytecode = lender.scratch.join(BYTECODE);
    borrowing.set("PYTHONPYCACHEPREFIX", &bytecode);
    // Hard links would let tests write into uv's cache, and so into the user's environments.
    borrowing.set("UV_LINK_MODE", "copy");
    borrowing.loans.push(Loan::Compiled {
        folder: bytecode.join(lender.worktree.as_str().trim_start_matches('/')),
        extension: "py",
    });
    // With its own folder for bytecode, Python would else compile even its standard library for every run.
    borrowing.variables.extend([
        ("PYTHONDONTWRITEBYTECODE", None),
        ("VIRTUAL_ENV", None),
        ("UV_PROJECT_ENVIRONMENT", None),
        // Each of these would send an install past the copy, into the user's own Python.
        ("PIP_PREFIX", None),
        ("PIP_PYTHON", None),
        ("PIP_TARGET", None),
        ("PIP_USER", None),
        ("UV_PYTHON", None),
        ("UV_SYSTEM_PYTHON", None),
    ]);

    let named = |variable| {
        Environment::virtual_at(&host.real_path(&lender.checkout.join(host.variable(variable)?))?, host)
    };
    let may_use =
        |environment: &Environment| lender.may_borrow || !environment.prefix.starts_with(lender.checkout);
    let own = (named("UV_PROJECT_ENVIRONMENT").filter(may_use))
        .or_else(|| in_checkout(lender))
        .or_else(|| named("VIRTUAL_ENV").is_none().then(|| managed(lender))?.filter(may_use));
    let is_a_project = || {
        own.is_none() && lender.has_file(|name| PROJECT_FILES.contains(&name) || name == "requirements.txt")
    };
    let active = named("VIRTUAL_ENV")
        .or_else(|| is_a_project().then(|| Environment::on_path(lender.checkout, host))?)
        .filter(may_use);

    let own_overlay = own.as_ref().map(|own| add_overlay(own, "project", lender, &mut borrowing));
    if let Some(overlay) = &own_overlay {
        borrowing.set("UV_PROJECT_ENVIRONMENT", overlay);
        borrowing.set("UV_NO_SYNC", "1");
    }
    let other = active.filter(|active| {
        own.as_ref().is_none_or(|own| host.real_path(&own.prefix) != host.real_path(&active.prefix))
    });
    if let Some(overlay) =
        other.map(|other| add_overlay(&other, "active", lender, &mut borrowing)).or(own_overlay)
    {
        borrowing.set("VIRTUAL_ENV", &overlay);
        borrowing.path.push(overlay.join("bin"));
    }

    let is_generated = |path: &&RepoPath| {
        // Other generated modules may hold the fix, so they are borrowed only once green turns out to need them.
        path.extension() == "egg-info"
            || path.extension() == "py" && path.stem().contains("version")
            || path.extension() == "so"
    };
    borrowing.loans.extend(lender.ignored.iter().filter(is_generated).cloned().map(Loan::Copy));
    borrowing
}

/// Poetry and Pipenv keep a project's environment elsewhere, and only they know where.
fn managed(lender: &Lender) -> Option<Environment> {
    let said = lender.folders.first()?.ancestors().find_map(|folder| {
        let has = |name| lender.files.has(&folder.join(name));
        let uses_poetry = has("poetry.lock")
            || lender.files.text(&folder.join(PYPROJECT)).is_some_and(|text| text.contains("poetry"));
        let ask =
            |program, arguments| lender.host.ask(&lender.checkout.join(folder.as_str()), program, arguments);
        if has("Pipfile") {
            ask("pipenv", &["--venv"])
        } else {
            uses_poetry.then(|| ask("poetry", &["--no-plugins", "env", "info", "--path"]))?
        }
    })?;
    Environment::virtual_at(said.trim().into(), lender.host)
}

/// The checkout's environment that is nearest to the work.
fn in_checkout(lender: &Lender) -> Option<Environment> {
    let distance = |path: &RepoPath| {
        let is_above_the_work = lender.folders.iter().any(|folder| folder.is_within(&path.parent()));
        (!is_above_the_work, std::cmp::Reverse(path.folders().count()), path.name() != ".venv")
    };
    let environment = |path: &RepoPath| {
        Some((distance(path), Environment::virtual_at(&lender.checkout.join(path.as_str()), lender.host)?))
    };
    // pixi keeps its environments two folders down.
    let on_path = lender.host.variable("PATH").unwrap_or_default();
    let on_path = on_path
        .split(':')
        .filter_map(|folder| Utf8Path::new(folder).parent()?.strip_prefix(lender.checkout).ok());
    let deeper = on_path.map(RepoPath::from_path).chain([".pixi/envs/default".into()]);
    let candidates =
        lender.ignored.iter().cloned().chain(deeper.filter(|path| lender.may_borrow && !path.is_top()));
    let nearest = candidates.filter_map(|path| environment(&path)).min_by_key(|(distance, _)| *distance);
    nearest.map(|(_, environment)| environment).or_else(|| {
        // A worktree inside the main checkout shares that one's.
        let mut above =
            lender.checkout.ancestors().skip(1).take_while(|it| lender.routes.copy_of(it.as_ref()).is_some());
        above
            .find_map(|folder| Environment::virtual_at(&folder.join(".venv"), lender.host))
            .filter(|_| lender.may_borrow)
    })
}

fn add_overlay(
    environment: &Environment,
    label: &str,
    lender: &Lender,
    borrowing: &mut Borrowing,
) -> Utf8PathBuf {
    let at = match environment.prefix.strip_prefix(lender.checkout) {
        Ok(relative) if !relative.as_str().is_empty() => lender.worktree.join(relative),
        _ => lender.scratch.join(format!("python-{label}")),
    };
    let mut routes = lender.routes.clone();
    for prefix in [&environment.prefix, &environment.real_prefix] {
        routes.add(prefix, if environment.is_copied { &at } else { prefix });
    }
    let mut files = vec![
        ("lib64".to_owned(), Made::Link("lib".into())),
        (".gitignore".to_owned(), Made::File("*\n".into())),
    ];
    if !environment.is_copied {
        let home = environment.interpreter.parent().unwrap_or(&environment.prefix);
        files.push((
            "pyvenv.cfg".to_owned(),
            Made::File(format!("home = {home}\ninclude-system-site-packages = false\n")),
        ));
    }
    // An environment with an interpreter of its own needs the copy of that.
    if !environment.is_copied || !environment.interpreter.starts_with(&environment.real_prefix) {
        for name in ["python", "python3", &environment.library] {
            files.push((format!("bin/{name}"), Made::Link(environment.interpreter.clone())));
        }
    }
    files.extend(scripts(environment, &at, &routes, lender.host));
    let site = format!("lib/{}/site-packages", environment.library);
    let in_site = site_files(environment, routes, lender, borrowing);
    files.extend(in_site.into_iter().map(|(name, made)| (format!("{site}/{name}"), made)));
    let from = environment.is_copied.then(|| environment.real_prefix.clone());
    borrowing.loans.push(Loan::Packages { from, to: at.clone(), overrides: files });
    at
}

/// Console scripts name their interpreter, so each is written again for the overlay's.
fn scripts(
    environment: &Environment,
    at: &Utf8Path,
    routes: &Routes,
    host: &dyn Host,
) -> Vec<(String, Made)> {
    let header = regex!(r"\A#!(?:.*/python[0-9.]*(?: .*)?|/bin/sh\n'''exec' .*python.*\n' ''')\n");
    // A shebang line cannot hold a space, so `sh` starts Python, to which these lines are a string.
    let launcher =
        format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n", quote(at.join("bin/python").as_str()));
    let is_in_another_environment = |script: &Utf8Path| {
        let home = host.real_path(script).and_then(|real| Some(real.parent()?.parent()?.to_owned()));
        home.is_some_and(|home| {
            host.real_path(&home.join("pyvenv.cfg")).is_some()
                && Some(home) != host.real_path(&environment.prefix)
        })
    };
    // Several Pythons can share one `bin`, as under Homebrew.
    let is_for_another_python = |header: &str| {
        let named = regex!(r#"/[^\s'"]*/python[0-9.]*"#)
            .find(header)
            .and_then(|it| host.real_path(it.as_str().as_ref()));
        !environment.is_copied && named.is_some_and(|it| it != environment.interpreter)
    };
    let mut scripts = Vec::new();
    for folder in &environment.scripts {
        for name in host.list(folder) {
            let path = folder.join(&name);
            let text = host.text(&path).unwrap_or_default();
            let made = match header.find(&text) {
                // As pipx leaves them. They have their own packages.
                Some(old) if is_in_another_environment(&path) || is_for_another_python(old.as_str()) => {
                    continue;
                }
                Some(old) if !text.contains("from __future__") => {
                    Made::Script(format!("{launcher}{}", &text[old.end()..]))
                }
                Some(old) => {
                    scripts.push((format!("bin/.{name}.py"), Made::File(text[old.end()..].to_owned())));
                    let words = [at.join("bin/python"), at.join(format!("bin/.{name}.py"))];
                    Made::Script(format!("#!/bin/sh\nexec {} \"$@\"\n", shell_line(&words)))
                }
                None if !environment.is_copied || text.is_empty() => continue,
                None => Made::Script(routes.rewrite(&text)),
            };
            scripts.push((format!("bin/{name}"), made));
        }
    }
    scripts
}

/// Points each absolute path in `text` at its copy. An editable install of another project is copied too.
fn relocated(
    text: &str,
    is_editable: bool,
    routes: &mut Routes,
    lender: &Lender,
    borrowing: &mut Borrowing,
) -> String {
    let paths = regex!(r#"(?m)^(/.+)$|["'](/[^"'\n]+)["']"#).captures_iter(text);
    for named in paths.filter(|_| is_editable).map(|found| Utf8PathBuf::from(found.extract::<1>().1[0])) {
        let Some(real) = lender.host.real_path(&named).filter(|_| routes.copy_of(named.as_ref()).is_none())
        else {
            continue;
        };
        let copy = routes.copy_of(real.as_ref()).and_then(|copy| copy.try_into().ok()).unwrap_or_else(|| {
            let to = routes.place_for(&real);
            borrowing.loans.push(Loan::Packages { from: Some(real), to: to.clone(), overrides: Vec::new() });
            to
        });
        routes.add(&named, &copy);
    }
    routes.rewrite(text)
}

fn site_files(
    environment: &Environment,
    mut routes: Routes,
    lender: &Lender,
    borrowing: &mut Borrowing,
) -> Vec<(String, Made)> {
    let host = lender.host;
    let (mut files, mut import_roots) = (Vec::new(), Vec::new());
    for site in &environment.sites {
        for name in host.list(site) {
            let path = site.join(&name);
            match path.extension() {
                Some("pth" | "start") => {
                    let absolute = |line: &str| {
                        let is_path =
                            !(line.trim().is_empty() || line.starts_with("import") || line.starts_with('#'));
                        is_path
                            .then(|| host.real_path(&site.join(line)))
                            .flatten()
                            .map_or(line.to_owned(), String::from)
                            + "\n"
                    };
                    let text: String = host.text(&path).unwrap_or_default().lines().map(absolute).collect();
                    let names_a_project =
                        environment.is_copied && !text.contains("site-packages") && !text.contains("/usr/");
                    files.push((
                        name,
                        Made::File(relocated(&text, names_a_project, &mut routes, lender, borrowing)),
                    ));
                }
                Some("py") if name.contains("editable") => {
                    let text = host.text(&path).unwrap_or_default();
                    files.push((
                        name,
                        Made::File(relocated(&text, !text.contains("ninja"), &mut routes, lender, borrowing)),
                    ));
                }
                Some("dist-info") => import_roots.extend(copied_from_checkout(&path, lender)),
                _ if environment.is_copied => {}
                _ => {
                    let copy =
                        host.real_path(&path).and_then(|target| lender.routes.copy_of(target.as_ref()));
                    files.extend(copy.and_then(|copy| Some((name, Made::Link(copy.try_into().ok()?)))));
                }
            }
        }
    }
    // `python -I` and a cleared environment ignore the variable that says the same.
    let bytecode = serde_json::Value::from(lender.scratch.join(BYTECODE).as_str());
    let first = import_roots.iter().map(|root| root.as_str()).collect::<serde_json::Value>();
    let borrowed =
        environment.sites.iter().filter(|_| !environment.is_copied).flat_map(|site| [site.as_str(), "\n"]);
    // `.pth` files are read in the order of their names, and the others may import from these folders.
    let text = format!(
        "import sys; sys.pycache_prefix = {bytecode}; sys.path[:0] = {first}\n{}",
        borrowed.collect::<String>()
    );
    files.push(("0-borrowed.pth".to_owned(), Made::File(text)));
    files
}

/// A plain `pip install .` left a copy of the fixed code. The worktree's own must come before it.
fn copied_from_checkout(metadata: &Utf8Path, lender: &Lender) -> Option<Utf8PathBuf> {
    let origin = manifest::json(&lender.host.text(&metadata.join("direct_url.json"))?)?;
    let folder = origin["url"].as_str()?.strip_prefix("file://")?;
    let folder = percent_encoding::percent_decode_str(folder).decode_utf8().ok()?;
    let copy = Utf8PathBuf::try_from(lender.routes.copy_of(Utf8Path::new(&folder).as_ref())?).ok()?;
    let project = copy.strip_prefix(lender.worktree).ok()?;
    let source = RepoPath::from(project.as_str()).join("src");
    let has_source_folder =
        lender.files.paths().iter().any(|path| path.extension() == "py" && path.is_within(&source));
    let root = lender.worktree.join(if has_source_folder { source.as_str() } else { project.as_str() });
    (origin["dir_info"].is_object() && origin["dir_info"]["editable"] != true).then_some(root)
}
