//! Stand-ins for the user's Python environments.
//!
//! An overlay is an empty virtual environment that sees the user's packages through a `.pth` file.
//! Its editable installs point at the worktree, and installers write into it, not into the user's.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::{PROJECT_FILES, PYPROJECT};
use crate::ecosystem::loan::{Host, Lender, Loan, Made, Plan};
use crate::ecosystem::manifest;
use crate::model::path::RepoPath;
use crate::model::text::{quote, regex, replace_folder};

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
}

impl Environment {
    fn virtual_at(folder: &Utf8Path, host: &dyn Host) -> Option<Self> {
        host.real_path(&folder.join("pyvenv.cfg"))?;
        let library = host.list(&folder.join("lib")).into_iter().find(|name| name.starts_with("py"))?;
        Some(Self {
            prefix: folder.to_owned(),
            interpreter: host.real_path(&folder.join("bin/python"))?,
            sites: vec![folder.join("lib").join(&library).join("site-packages")],
            scripts: vec![folder.join("bin")],
            library,
        })
    }

    fn on_path(host: &dyn Host) -> Option<Self> {
        let found: Self =
            serde_json::from_str(&host.ask(&RepoPath::default(), "python3", &["-B", "-c", DESCRIBE])?)
                .ok()?;
        Some(Self::virtual_at(&found.prefix, host).unwrap_or(found))
    }
}

pub fn plan(lender: &Lender) -> Plan {
    let (mut plan, host) = (Plan::default(), lender.host);
    // Else Python would write bytecode into the user's environment.
    let bytecode = lender.scratch.join(BYTECODE);
    plan.set("PYTHONPYCACHEPREFIX", &bytecode);
    plan.loans.push(Loan::Compiled {
        folder: bytecode.join(lender.worktree.as_str().trim_start_matches('/')),
        extension: "py",
    });
    plan.variables.extend([("VIRTUAL_ENV", None), ("UV_PROJECT_ENVIRONMENT", None)]);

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
    let active =
        named("VIRTUAL_ENV").or_else(|| is_a_project().then(|| Environment::on_path(host))?).filter(may_use);

    let own_overlay = own.as_ref().map(|own| add_overlay(own, "project", lender, &mut plan));
    if let Some(overlay) = &own_overlay {
        plan.set("UV_PROJECT_ENVIRONMENT", overlay);
        plan.set("UV_NO_SYNC", "1");
    }
    let other = active.filter(|active| {
        own.as_ref().is_none_or(|own| host.real_path(&own.prefix) != host.real_path(&active.prefix))
    });
    if let Some(overlay) = other.map(|other| add_overlay(&other, "active", lender, &mut plan)).or(own_overlay)
    {
        plan.set("VIRTUAL_ENV", &overlay);
        plan.path.push(overlay.join("bin"));
        plan.fixes_dependencies = true;
    }

    let is_generated = |path: &&RepoPath| {
        path.extension() == "egg-info"
            || path.extension() == "py" && lender.files.has(&path.parent().join("__init__.py"))
    };
    plan.loans.extend(lender.ignored.iter().filter(is_generated).cloned().map(Loan::Copy));
    plan
}

/// Poetry and Pipenv keep a project's environment elsewhere, and only they know where.
fn managed(lender: &Lender) -> Option<Environment> {
    let said = lender.folders.first()?.ancestors().find_map(|folder| {
        let has = |name| lender.files.has(&folder.join(name));
        let uses_poetry = has("poetry.lock")
            || lender.files.text(&folder.join(PYPROJECT)).is_some_and(|text| text.contains("poetry"));
        let ask = |program, arguments| lender.host.ask(&folder, program, arguments);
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
    lender
        .ignored
        .iter()
        .filter_map(environment)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, environment)| environment)
}

fn add_overlay(environment: &Environment, label: &str, lender: &Lender, plan: &mut Plan) -> Utf8PathBuf {
    let at = match environment.prefix.strip_prefix(lender.checkout) {
        Ok(relative) if !relative.as_str().is_empty() => lender.worktree.join(relative),
        _ => lender.scratch.join(format!("python-{label}")),
    };
    let home = environment.interpreter.parent().unwrap_or(&environment.prefix);
    let settings = lender.host.text(&environment.prefix.join("pyvenv.cfg"));
    let mut files = vec![
        (
            "pyvenv.cfg".to_owned(),
            Made::File(settings.unwrap_or(format!("home = {home}\ninclude-system-site-packages = false\n"))),
        ),
        ("lib64".to_owned(), Made::Link("lib".into())),
    ];
    for name in ["python", "python3", &environment.library] {
        files.push((format!("bin/{name}"), Made::Link(environment.interpreter.clone())));
    }
    files.extend(scripts(environment, &at, lender.host));
    let site = format!("lib/{}/site-packages", environment.library);
    files.extend(
        site_files(environment, lender).into_iter().map(|(name, made)| (format!("{site}/{name}"), made)),
    );
    plan.loans.push(Loan::Overlay { of: environment.prefix.clone(), at: at.clone(), files });
    at
}

/// Console scripts name their interpreter, so each is written again for the overlay's.
fn scripts(environment: &Environment, at: &Utf8Path, host: &dyn Host) -> Vec<(String, Made)> {
    let is_virtual = host.real_path(&environment.prefix.join("pyvenv.cfg")).is_some();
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
    let mut scripts = Vec::new();
    for folder in &environment.scripts {
        for name in host.list(folder) {
            let path = folder.join(&name);
            let text = host.text(&path).unwrap_or_default();
            let made = match header.find(&text) {
                // As pipx leaves them. They have their own packages.
                Some(_) if is_in_another_environment(&path) => continue,
                Some(old) if !text.contains("from __future__") => {
                    Made::Script(format!("{launcher}{}", &text[old.end()..]))
                }
                Some(_) => Made::Script(format!(
                    "#!/bin/sh\nexec {} {} \"$@\"\n",
                    quote(at.join("bin/python").as_str()),
                    quote(path.as_str())
                )),
                None if !is_virtual => continue,
                // Only programs are linked. Tools overwrite scripts in place, which would reach the user's.
                None if text.is_empty() => Made::Link(path),
                None => Made::Script(replace_folder(&text, environment.prefix.as_str(), at.as_str())),
            };
            scripts.push((format!("bin/{name}"), made));
        }
    }
    scripts
}

fn site_files(environment: &Environment, lender: &Lender) -> Vec<(String, Made)> {
    let host = lender.host;
    // The environment may lie in the checkout, and paths into it must stay.
    let relocate = |text: &str| {
        let shielded = replace_folder(text, environment.prefix.as_str(), "\0");
        replace_folder(&shielded, lender.checkout.as_str(), lender.worktree.as_str())
            .replace('\0', environment.prefix.as_str())
    };
    let (mut files, mut import_roots) = (Vec::new(), Vec::new());
    for site in &environment.sites {
        for name in host.list(site) {
            let path = site.join(&name);
            match path.extension() {
                Some("pth") => {
                    let text = host.text(&path).unwrap_or_default();
                    let absolute = |line: &str| {
                        let is_path =
                            !(line.trim().is_empty() || line.starts_with("import") || line.starts_with('#'));
                        if is_path {
                            host.real_path(&site.join(line)).map_or(line.to_owned(), String::from)
                        } else {
                            line.to_owned()
                        }
                    };
                    files.push((
                        name,
                        Made::File(text.lines().map(|line| relocate(&absolute(line)) + "\n").collect()),
                    ));
                }
                Some("py") if name.contains("editable") => {
                    files.push((name, Made::File(relocate(&host.text(&path).unwrap_or_default()))));
                }
                Some("dist-info") => import_roots.extend(copied_from_checkout(&path, lender)),
                _ => {
                    let target = host.real_path(&path).filter(|target| {
                        !target.starts_with(&environment.prefix) && target.starts_with(lender.checkout)
                    });
                    files.extend(target.map(|target| (name, Made::Link(relocate(target.as_str()).into()))));
                }
            }
        }
    }
    // `.pth` files are read in the order of their names, and the others may import from these folders.
    let folders = import_roots.iter().chain(&environment.sites).flat_map(|folder| [folder.as_str(), "\n"]);
    // `python -I` and a cleared environment ignore the variable that says the same.
    let bytecode = serde_json::Value::from(lender.scratch.join(BYTECODE).as_str());
    let text = format!("import sys; sys.pycache_prefix = {bytecode}\n{}", folders.collect::<String>());
    files.push(("0-borrowed.pth".to_owned(), Made::File(text)));
    files
}

/// A plain `pip install .` left a copy of the fixed code. The worktree's own must come before it.
fn copied_from_checkout(metadata: &Utf8Path, lender: &Lender) -> Option<Utf8PathBuf> {
    let origin = manifest::json(&lender.host.text(&metadata.join("direct_url.json"))?)?;
    let folder = origin["url"].as_str()?.strip_prefix("file://")?;
    let folder = percent_encoding::percent_decode_str(folder).decode_utf8().ok()?;
    let project = Utf8Path::new(&folder).strip_prefix(lender.checkout).ok()?;
    let source = RepoPath::from(project.as_str()).join("src");
    let has_source_folder =
        lender.files.paths().iter().any(|path| path.extension() == "py" && path.is_within(&source));
    let root = lender.worktree.join(if has_source_folder { source.as_str() } else { project.as_str() });
    (origin["dir_info"].is_object() && origin["dir_info"]["editable"] != true).then_some(root)
}
