//! Calls a JavaScript test runner directly. `npm test` often chains lint, type checks and audits.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{outline, packages};
use crate::ecosystem::infer::typed_paths;
use crate::ecosystem::manifest::entries;
use crate::ecosystem::{Project, Target, TestBlock};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::spec::Command;
use crate::model::text::{quote, regex, shell_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tool {
    Vitest,
    Jest,
    Mocha,
    Ava,
    NodeTest,
    Tsd,
    /// A file that runs by itself, as with tape.
    Script,
}

impl Tool {
    /// The word that calls it in a script.
    fn word(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Ava => "ava",
            Self::NodeTest => "--test",
            Self::Tsd => "tsd",
            Self::Script => "node",
        }
    }

    fn is_called_by(self, word: &str) -> bool {
        word.rsplit('/')
            .next()
            .is_some_and(|name| name.trim_start_matches('_').trim_end_matches(".js") == self.word())
    }

    /// The words of the step that calls this tool in the package's main test script.
    fn step_in(self, manifest: &Value) -> Option<Vec<String>> {
        let mut scripts: Vec<_> = entries(&manifest["scripts"])
            .filter(|(name, _)| regex!("test|unit|spec|jest|mocha").is_match(name))
            .collect();
        scripts.sort_by_key(|(name, _)| (*name != "test", !name.contains("unit"), name.len()));
        let steps = scripts
            .into_iter()
            .filter_map(|(_, script)| script.as_str())
            .flat_map(|script| script.split(['&', ';', '|']));
        steps.filter_map(shlex::split).find(|words| words.iter().any(|word| self.is_called_by(word)))
    }

    fn is_configured_in(self, folder: &RepoPath, manifest: &Value, files: &dyn Files) -> bool {
        let stem =
            if self == Self::Mocha { ".mocharc".to_owned() } else { format!("{}.config", self.word()) };
        manifest.get(self.word()).is_some()
            || ["js", "ts", "mjs", "cjs", "mts", "json", "yml", "yaml"]
                .iter()
                .any(|kind| files.has(&folder.join(&format!("{stem}.{kind}"))))
    }

    fn is_declared_in(self, manifest: &Value) -> bool {
        ["devDependencies", "dependencies"].iter().any(|table| manifest[table].get(self.word()).is_some())
    }
}

fn tool_for(path: &RepoPath, source: &str, files: &dyn Files) -> Option<Tool> {
    let imported = regex!(
        r#"(?:from|require\(|import)\s*['"](node:test|vitest|@jest/globals|ava|tsd|tape|tap|uvu|@playwright/test|bun:test)['"/]"#
    );
    let runs_in_node = ["js", "mjs", "cjs"].contains(&path.extension());
    match imported.captures(source).as_ref().map(|found| &found[1]) {
        Some("node:test") => return Some(Tool::NodeTest),
        Some("vitest") => return Some(Tool::Vitest),
        Some("@jest/globals") => return Some(Tool::Jest),
        Some("ava") => return Some(Tool::Ava),
        Some("tsd") => return Some(Tool::Tsd),
        Some("tape" | "tap" | "uvu") => return runs_in_node.then_some(Tool::Script),
        Some(_) => return None,
        None => {}
    }
    let packages = packages(&path.parent(), files);
    let in_a_test_script = |(folder, manifest): &(RepoPath, Value)| {
        let mut scripts = entries(&manifest["scripts"]).filter_map(|(_, script)| script.as_str());
        scripts.any(|script| script.contains(" --test ") && script.contains(&path.seen_from(folder)))
    };
    if packages.iter().any(in_a_test_script) {
        return Some(Tool::NodeTest);
    }
    let tools = [Tool::Vitest, Tool::Jest, Tool::Mocha, Tool::Ava, Tool::NodeTest];
    let chosen = packages.iter().find_map(|(folder, manifest)| {
        let scripted = tools.into_iter().find(|tool| tool.step_in(manifest).is_some());
        scripted.or_else(|| {
            tools
                .into_iter()
                .find(|tool| tool.is_declared_in(manifest) || tool.is_configured_in(folder, manifest, files))
        })
    });
    let is_named_as_a_test = regex!(r"^test[.-]|[._-](?:test|spec)\.").is_match(path.name());
    let declares_tests = regex!(r"(?m)^\s*(?:describe|it|test|suite)[(.]").is_match(source);
    match chosen {
        Some(tool) if declares_tests || is_named_as_a_test && tool != Tool::NodeTest => Some(tool),
        _ => (runs_in_node && !declares_tests && (is_named_as_a_test || source.contains("assert")))
            .then_some(Tool::Script),
    }
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    let is_script = regex!(r"^[cm]?[jt]sx?$").is_match(path.extension());
    let is_support =
        regex!(r"(?i-u:(?:^|/)_*(?:fixtures?|mocks?|helpers?|snapshots?|support)_*[/.])|\.d\.ts$")
            .is_match(path.as_str());
    let is_named_as_a_test = regex!(r"\.(?:test|spec)\.").is_match(path.name());
    if !is_script || is_support && !is_named_as_a_test || !regex!("test|spec").is_match(path.as_str()) {
        return None;
    }
    let source = files.text(path)?;
    tool_for(path, &source, files)?;
    outline::tests(path, &source)
}

/// The folder whose settings govern a test, and the step of its test script.
type Home = (RepoPath, Vec<String>);

fn home(tool: Tool, path: &RepoPath, files: &dyn Files) -> Home {
    let packages = packages(&path.parent(), files);
    let lists_projects = |(folder, _): &&(RepoPath, Value)| {
        let config = ["ts", "js", "mts", "mjs"]
            .iter()
            .find_map(|kind| files.text(&folder.join(&format!("vitest.config.{kind}"))));
        tool == Tool::Vitest
            && config.is_some_and(|config| regex!(r"\b(?:projects|workspace):").is_match(&config))
    };
    let chosen = (packages.iter().rfind(lists_projects))
        .or_else(|| {
            packages.iter().find(|(folder, manifest)| {
                tool.step_in(manifest).is_some() || tool.is_configured_in(folder, manifest, files)
            })
        })
        .or_else(|| packages.iter().find(|(_, manifest)| tool.is_declared_in(manifest)))
        .or(packages.first());
    let step = |manifest| tool.step_in(manifest).filter(|_| tool != Tool::Script).unwrap_or_default();
    chosen.map(|(folder, manifest)| (folder.clone(), step(manifest))).unwrap_or_default()
}

/// From a script's step: its variables, and the options that decide how tests load.
fn carried_over(tool: Tool, step: &[String]) -> (String, Vec<String>) {
    let (mut variables, mut options) = (String::new(), Vec::new());
    let mut words = step.iter();
    let mut before_tool = true;
    while let Some(word) = words.next() {
        let option = word.split('=').next().unwrap_or_default();
        let takes_a_value = [
            "--config",
            "--require",
            "-r",
            "--import",
            "--loader",
            "--conditions",
            "--env",
            "--environment",
            "--ui",
            "--timeout",
            "--file",
        ]
        .contains(&option)
            || option == "-c" && tool != Tool::Mocha;
        let is_switch = option.starts_with("--experimental-") && !option.contains("coverage")
            || ["--expose-gc", "--globals", "--runInBand"].contains(&option);
        if tool.is_called_by(word) {
            before_tool = false;
        } else if let Some((name, value)) = word
            .split_once('=')
            .filter(|(name, _)| before_tool && regex!(r"^[A-Z_][A-Z0-9_]*$").is_match(name))
        {
            variables.extend([name, "=", &quote(value), " "]);
        } else if before_tool && tool != Tool::NodeTest {
            variables.extend(is_switch.then(|| format!("NODE_OPTIONS={} ", quote(word))));
        } else if takes_a_value || is_switch {
            options.push(word.clone());
            options.extend(words.by_ref().take(usize::from(takes_a_value && !word.contains('='))).cloned());
        }
    }
    (variables, options)
}

fn line(tool: Tool, cwd: &RepoPath, step: &[String], targets: &[&Target], project: Project) -> String {
    let paths = typed_paths(targets, cwd);
    let is_plug_and_play = cwd.ancestors().any(|folder| (project.is_installed)(&folder.join(".pnp.cjs")));
    let node: &[&str] = if is_plug_and_play { &["yarn", "node"] } else { &["node"] };
    if tool == Tool::Script {
        return targets
            .iter()
            .map(|target| shell_line(&[node, &[&target.path.seen_from(cwd)]].concat()))
            .collect::<Vec<_>>()
            .join(" && ");
    }
    let installed = cwd
        .ancestors()
        .map(|folder| folder.join("node_modules/.bin").join(tool.word()))
        .find(project.is_installed);
    let mut words: Vec<String> = match (tool, installed) {
        (Tool::NodeTest, _) => {
            let loader = step.iter().any(|word| word == "tsx").then_some("--import=tsx");
            node.iter().copied().chain(loader).map(str::to_owned).collect()
        }
        (_, Some(program)) => vec![program.seen_from(cwd)],
        (_, None) if is_plug_and_play => vec!["yarn".into(), tool.word().into()],
        (_, None) => vec![tool.word().into()],
    };
    let (variables, options) = carried_over(tool, step);
    words.extend((tool == Tool::Vitest).then(|| "run".to_owned()).into_iter().chain(options));
    // A failing test often leaves a server open, so runners are told to exit when they are done.
    let (naming, filter): (&[&str], _) = match tool {
        Tool::Vitest => (&["--reporter=verbose", "--coverage.enabled=false"], Some("--testNamePattern")),
        Tool::Jest => (&["--verbose", "--coverage=false", "--forceExit"], Some("--testNamePattern")),
        Tool::Mocha => (&["--reporter=spec", "--exit"], Some("--grep")),
        Tool::NodeTest => (&["--test"], Some("--test-name-pattern")),
        Tool::Ava => (&["--tap"], None),
        Tool::Tsd | Tool::Script => (&[], None),
    };
    words.extend(naming.iter().map(|&word| word.to_owned()));
    if let Some(filter) = filter.filter(|_| targets.iter().all(|target| target.is_narrow)) {
        let titles: BTreeSet<_> = targets.iter().flat_map(|target| target.selectors.clone()).collect();
        words.push(format!("{filter}={}", Vec::from_iter(titles).join("|")));
    }
    words.extend(paths.into_iter().filter(|_| tool != Tool::Tsd));
    variables + &shell_line(&words)
}

pub fn commands(targets: &[Target], project: Project) -> Vec<Command> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for target in targets {
        if let Some(tool) =
            project.files.text(&target.path).and_then(|source| tool_for(&target.path, &source, project.files))
        {
            groups.entry((tool, home(tool, &target.path, project.files))).or_default().push(target);
        }
    }
    let command = |((tool, (cwd, step)), targets): ((Tool, Home), Vec<&Target>)| Command {
        line: line(tool, &cwd, &step, &targets, project),
        cwd,
        calls_a_runner: !matches!(tool, Tool::Tsd | Tool::Script),
    };
    groups.into_iter().map(command).collect()
}
