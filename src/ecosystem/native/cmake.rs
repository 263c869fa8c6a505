//! CMake with CTest. CMake itself says which targets hold the changed tests.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{Configured, builds_the_tests, jobs, says_test};
use crate::ecosystem::outline::escaped;
use crate::ecosystem::{Project, SplitFile, Target, blocks, targets};
use crate::model::host::Host;
use crate::model::job::Phase;
use crate::model::step::{Channel, Format, Part, RESULTS, SUPPORT, Step};
use crate::model::text::{has_any_word, is_in_a_word, regex};

pub const LISTS: &str = "CMakeLists.txt";

/// The rest of CMake's own variables follow from these.
const CHOSEN_BY_USERS: &[&str] = &[
    "CMAKE_BUILD_TYPE",
    "CMAKE_C_COMPILER",
    "CMAKE_C_FLAGS",
    "CMAKE_C_STANDARD",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CXX_FLAGS",
    "CMAKE_CXX_STANDARD",
    "CMAKE_TOOLCHAIN_FILE",
    "CMAKE_PREFIX_PATH",
];

/// Each entry's name, with its type and value.
fn cache(folder: &Utf8Path, host: &dyn Host) -> BTreeMap<String, (String, String)> {
    let text = host.text(&folder.join("CMakeCache.txt")).unwrap_or_default();
    let entry = |line: &str| {
        let (key, value) = line.split_once('=').filter(|_| !line.starts_with(['#', '/']))?;
        let (name, kind) = key.split_once(':')?;
        Some((name.to_owned(), (kind.to_owned(), value.to_owned())))
    };
    text.lines().filter_map(entry).collect()
}

pub fn is_built_from(folder: &Utf8Path, source: &Utf8Path, host: &dyn Host) -> bool {
    cache(folder, host)
        .get("CMAKE_HOME_DIRECTORY")
        .is_some_and(|(_, home)| host.real_path(home.as_ref()) == host.real_path(source))
}

/// The sources that `FetchContent` downloaded into the user's build, by name.
pub fn fetched(users: &Utf8Path, host: &dyn Host) -> Vec<(String, Utf8PathBuf)> {
    let folder = users.join("_deps");
    host.list(&folder)
        .iter()
        .filter_map(|entry| Some((entry.strip_suffix("-src")?.to_owned(), folder.join(entry))))
        .collect()
}

/// A command belongs to the tests if it is named so, or is about a program that is built from them.
pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    let programs = [old, new]
        .into_iter()
        .flat_map(|text| regex!(r"(?i)add_executable\s*\(\s*([\w.+-]+)([^)]*)").captures_iter(text));
    let names: Vec<_> = programs
        .filter(|found| says_test(&found[0]))
        .map(|found| regex::escape(&found[1]))
        .chain([r"(?:\w*_)?tests?(?:_\w*)?".to_owned()])
        .collect();
    let arguments = r"(?:[^()]|\([^()]*\))*\)[ \t]*\r?\n";
    let pattern = format!(
        r"(?im)^[ \t]*(?:(?:add|target|set|list)\w*\s*\(\s*(?:APPEND\s+)?(?:{})(?:[\s/]{arguments}|\)[ \t]*\r?\n)|(?:\w*_)?g?test\w*\s*\({arguments})",
        names.join("|")
    );
    blocks::divide(
        blocks::matching(&regex::Regex::new(&pattern).ok()?),
        |line| line.starts_with('#'),
        old,
        new,
    )
}

/// The options to configure with, and the project's other options, which each side leaves at its own default.
fn options(build: &Configured, project: Project) -> (Vec<String>, Vec<String>) {
    let scripts =
        project.files.paths().iter().filter(|path| {
            path.is_within(&build.root) && (path.name() == LISTS || path.extension() == "cmake")
        });
    let mut defaults = BTreeMap::new();
    for text in scripts.take(500).filter_map(|path| project.files.text(path)) {
        let declared = regex!(
            r#"(?i)\b(?:\w+_)?option\s*\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)|\bset\s*\(\s*(\w+)\s+"?([^\s"]*)"?\s+CACHE"#
        )
        .captures_iter(&text);
        defaults.extend(
            declared.map(|found| found.extract::<2>().1).map(|[name, value]| {
                (name.to_owned(), if value.is_empty() { "OFF" } else { value }.to_owned())
            }),
        );
    }
    defaults.retain(|name, _| !name.starts_with("CMAKE_"));
    let users = build.users.as_ref().map(|users| cache(users, project.host)).unwrap_or_default();
    let is_a_choice = |name: &str, kind: &str, value: &String| match defaults.get(name) {
        Some(default) => default != value,
        None if name.starts_with("CMAKE_") => CHOSEN_BY_USERS.contains(&name) && !value.is_empty(),
        None => kind == "UNINITIALIZED" || name.starts_with("BUILD_") && kind == "BOOL",
    };
    let source = format!("{}/", project.checkout.join(build.root.as_str()).as_str().trim_end_matches('/'));
    let chosen =
        users.iter().filter(|(name, (kind, value))| kind != "INTERNAL" && is_a_choice(name, kind, value));
    let mut chosen: BTreeMap<_, _> = chosen
        .map(|(name, (_, value))| (name.clone(), value.replace(&source, "")))
        .filter(|(_, value)| !value.contains(project.checkout.as_str()))
        .filter(|(name, _)| {
            project.style != crate::model::plan::Style::Checked || !name.ends_with("_COMPILER")
        })
        .collect();
    chosen.extend(
        defaults.keys().filter(|name| builds_the_tests(name)).map(|name| (name.clone(), "ON".to_owned())),
    );
    let generator = users
        .get("CMAKE_GENERATOR")
        .map(|(_, name)| name)
        .filter(|name| *name != "Unix Makefiles")
        .map(|name| format!("-G{}", name.trim_end_matches(" Multi-Config")));
    let unset =
        defaults.keys().filter(|name| !chosen.contains_key(*name)).map(|name| format!("-U{name}")).collect();
    (
        generator.into_iter().chain(chosen.iter().map(|(name, value)| format!("-D{name}={value}"))).collect(),
        unset,
    )
}

/// The name and file of each program that is built from any of `sources`. Empty if one of them is in none.
fn programs(folder: &Utf8Path, sources: &[String], host: &dyn Host) -> Vec<(String, String)> {
    let replies = folder.join(".cmake/api/v1/reply");
    let files = host.list(&replies).into_iter().filter(|name| name.starts_with("target-"));
    let targets: Vec<Value> = files
        .filter_map(|name| serde_json::from_str(&host.text(&replies.join(name))?).ok())
        .filter(|it: &Value| it["type"] == "EXECUTABLE")
        .collect();
    let has = |target: &Value, source: &String| {
        target["sources"].as_array().into_iter().flatten().any(|it| it["path"] == **source)
    };
    let is_complete = sources.iter().all(|source| targets.iter().any(|target| has(target, source)));
    let wanted =
        targets.iter().filter(|target| is_complete && sources.iter().any(|source| has(target, source)));
    wanted
        .filter_map(|target| {
            Some((target["name"].as_str()?.to_owned(), target["nameOnDisk"].as_str()?.to_owned()))
        })
        .collect()
}

/// The numbers of the tests that run one of `programs`. Where each test case is listed, only the `picked` ones.
fn numbers(
    folder: &Utf8Path,
    programs: &[(String, String)],
    picked: &[String],
    host: &dyn Host,
) -> Vec<String> {
    let listed: Value = host
        .ask(folder, "ctest", &["--show-only=json-v1"])
        .and_then(|it| serde_json::from_str(&it).ok())
        .unwrap_or_default();
    let runs_one = |test: &Value| {
        let mut words = test["command"].as_array().into_iter().flatten().filter_map(Value::as_str);
        words.any(|word| programs.iter().any(|(_, file)| word.ends_with(&format!("/{file}"))))
    };
    let tests: Vec<_> = listed["tests"]
        .as_array()
        .into_iter()
        .flatten()
        .zip(1..)
        .filter(|(test, _)| runs_one(test))
        .collect();
    let is_picked =
        |(test, _): &&(&Value, usize)| has_any_word(test["name"].as_str().unwrap_or_default(), picked);
    let is_listed_by_case = tests.iter().any(|it| is_picked(&it));
    tests
        .iter()
        .filter(|it| !is_listed_by_case || is_picked(it))
        .map(|(_, number)| number.to_string())
        .collect()
}

pub fn part(build: &Configured, targets: &[&Target], project: Project) -> Part {
    let (root, folder) = (&build.root, build.folder.seen_from(&build.root));
    let (chosen, unset) = options(build, project);
    let fetched = build.users.iter().flat_map(|users| fetched(users, project.host));
    let configure = Step::new(Phase::Build, root, ["cmake", "-S", ".", "-B", &folder])
        .args(chosen)
        .hidden(unset)
        .hidden([
            "--no-warn-unused-cli",
            &format!("-DFETCHCONTENT_FULLY_DISCONNECTED={}", if project.may_download { "OFF" } else { "ON" }),
        ])
        .hidden(fetched.map(|(name, _)| {
            format!("-DFETCHCONTENT_SOURCE_DIR_{}={SUPPORT}/cmake/{name}", name.to_uppercase())
        }));
    let configure = Step {
        inputs: vec![(format!("{folder}/.cmake/api/v1/query/codemodel-v2"), String::new())],
        ..configure
    };
    let sources: Vec<_> = targets.iter().map(|target| target.path.seen_from(root)).collect();
    let picked: Vec<_> = targets::selectors(targets).into_iter().flatten().map(str::to_owned).collect();
    let compile =
        Step::new(Phase::Build, root, ["cmake", "--build", &folder]).hidden(["--parallel", &jobs()]).later({
            let (folder, sources) = (folder.clone(), sources.clone());
            move |host, cwd| {
                programs(&cwd.join(&folder), &sources, host)
                    .into_iter()
                    .flat_map(|(name, _)| ["--target".to_owned(), name])
                    .collect()
            }
        });
    // GoogleTest reports each of its tests itself, also where CTest knows only the program.
    let filter = picked
        .iter()
        .map(|name| format!("{name}:*/{name}/*:{}", name.replace('.', "/*.")))
        .collect::<Vec<_>>()
        .join(":");
    let is_googletest = picked
        .iter()
        .all(|name| name.split('.').count() == 2 && name.chars().all(|it| is_in_a_word(it) || it == '.'));
    let titles = picked.iter().map(|title| escaped(title)).collect::<Vec<_>>().join("|");
    let test = Step::new(Phase::Test, root, ["ctest", "--test-dir", &folder, "--output-on-failure"])
        .hidden(["--output-junit", &format!("{RESULTS}/ctest.xml")])
        .hidden_variable("GTEST_OUTPUT", &format!("xml:{RESULTS}/"))
        .variables(Some(("GTEST_FILTER".to_owned(), filter)).filter(|_| is_googletest && !picked.is_empty()))
        .args(["-R".to_owned(), titles].iter().filter(|_| !is_googletest && !picked.is_empty()))
        .reporting(Channel::Files(Format::Junit, format!("{RESULTS}/*.xml")))
        .later(move |host, cwd| match programs(&cwd.join(&folder), &sources, host) {
            programs if programs.is_empty() => Vec::new(),
            programs => match numbers(&cwd.join(&folder), &programs, &picked, host) {
                numbers if numbers.is_empty() => vec![
                    "-R".to_owned(),
                    programs.iter().map(|(name, _)| escaped(name)).collect::<Vec<_>>().join("|"),
                ],
                numbers => vec!["-I".to_owned(), format!("0,0,0,{}", numbers.join(","))],
            },
        });
    Part { builds: vec![configure, compile], test, is_incremental: true }
}
