//! Meson. Its introspection files say which tests run the changed programs.

use camino::Utf8Path;
use serde_json::Value;

use super::{Configured, builds_the_tests, says_test};
use crate::ecosystem::manifest::strings;
use crate::ecosystem::{Project, SplitFile, Target, blocks};
use crate::model::host::Host;
use crate::model::job::Phase;
use crate::model::step::{Channel, Format, Part, Step};
use crate::model::text::regex;

pub const BUILD: &str = "meson.build";

fn info(folder: &Utf8Path, name: &str, host: &dyn Host) -> Value {
    host.text(&folder.join(format!("meson-info/{name}.json")))
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default()
}

pub fn is_built_from(folder: &Utf8Path, source: &Utf8Path, host: &dyn Host) -> bool {
    info(folder, "meson-info", host)["directories"]["source"]
        .as_str()
        .is_some_and(|home| host.real_path(home.as_ref()) == host.real_path(source))
}

pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    let calls = regex!(
        r"(?m)^[ \t]*(?:\w+ *= *)?(?:test|executable|subdir)\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)[ \t]*\r?\n"
    );
    let for_tests = |text: &str| {
        calls.find_iter(text).filter(|call| says_test(call.as_str())).map(|call| call.range()).collect()
    };
    blocks::divide(for_tests, |line| line.starts_with('#'), old, new)
}

/// The name of each test that needs a program built from any of `sources`, with the files to build for it.
fn tests(cwd: &Utf8Path, folder: &str, sources: &[String], host: &dyn Host) -> Vec<(String, Vec<String>)> {
    let folder = cwd.join(folder);
    let (targets, tests) = (info(&folder, "intro-targets", host), info(&folder, "intro-tests", host));
    let target = |id: &str| targets.as_array().into_iter().flatten().find(|it| it["id"] == id);
    let is_changed = |target: &Value| {
        let mut own =
            target["target_sources"].as_array().into_iter().flatten().flat_map(|it| strings(&it["sources"]));
        own.any(|path| sources.iter().any(|source| cwd.join(source) == path))
    };
    let wanted = |test: &Value| {
        let needed: Vec<_> = strings(&test["depends"]).filter_map(target).collect();
        let files = needed
            .iter()
            .flat_map(|it| strings(&it["filename"]))
            .filter_map(|path| Some(Utf8Path::new(path).strip_prefix(&folder).ok()?.to_string()));
        Some((test["name"].as_str()?.to_owned(), files.collect()))
            .filter(|_| needed.iter().any(|it| is_changed(it)))
    };
    tests.as_array().into_iter().flatten().filter_map(wanted).collect()
}

pub fn part(build: &Configured, targets: &[&Target], project: Project) -> Part {
    let (root, folder) = (&build.root, build.folder.seen_from(&build.root));
    let typed = build
        .users
        .as_ref()
        .and_then(|users| project.host.text(&users.join("meson-private/cmd_line.txt")))
        .unwrap_or_default();
    let options = typed.split("[properties]").next().unwrap_or_default();
    let chosen = options.lines().filter_map(|line| line.split_once(" = "));
    let chosen =
        chosen.filter(|(name, value)| *name != "wrap_mode" && !value.contains(project.checkout.as_str()));
    let chosen: Vec<_> = chosen.map(|(name, value)| format!("-D{name}={value}")).collect();
    let declared: String = ["meson.options", "meson_options.txt"]
        .iter()
        .filter_map(|name| project.files.text(&root.join(name)))
        .collect();
    let switched_on = regex!(r"option\(\s*'([\w-]+)'[^)]*value *: *(false|'disabled')")
        .captures_iter(&declared)
        .filter(|it| builds_the_tests(&it[1]))
        .map(|it| format!("-D{}={}", &it[1], if &it[2] == "false" { "true" } else { "enabled" }));
    let wrap_mode = if project.may_download { "default" } else { "nodownload" };
    let set_up = Step::new(Phase::Build, root, ["meson", "setup", &folder])
        .args(
            switched_on
                .filter(|option| !chosen.iter().any(|it| it.split('=').next() == option.split('=').next())),
        )
        .args(&chosen)
        .hidden([format!("--wrap-mode={wrap_mode}")])
        .later({
            // A kept build remembers its mode, and takes no other unless it is told to start again.
            let typed_then = format!("{folder}/meson-private/cmd_line.txt");
            move |host, cwd| {
                let has_another = host
                    .text(&cwd.join(&typed_then))
                    .is_some_and(|it| !it.contains(&format!("wrap_mode = {wrap_mode}")));
                Vec::from_iter(has_another.then(|| "--wipe".to_owned()))
            }
        });
    let sources: Vec<_> = targets.iter().map(|target| target.path.seen_from(root)).collect();
    let ninja = || Step::new(Phase::Build, root, ["ninja", "-C", &folder]);
    let compile = ninja().later({
        let (folder, sources) = (folder.clone(), sources.clone());
        move |host, cwd| {
            tests(cwd, &folder, &sources, host).into_iter().flat_map(|(_, files)| files).collect()
        }
    });
    let builds = vec![set_up, ninja().args(["build.ninja"]), compile];
    let test = Step::new(Phase::Test, root, ["meson", "test", "-C", &folder, "--print-errorlogs"])
        .hidden((!targets.is_empty()).then_some("--no-rebuild"))
        .reporting(Channel::Files(Format::Junit, format!("{folder}/meson-logs/testlog.junit.xml")))
        .later(move |host, cwd| {
            tests(cwd, &folder, &sources, host).into_iter().map(|(name, _)| name).collect()
        });
    Part { builds, test, is_incremental: true }
}
