//! The JavaScript test runners, and which of them a file is for.

use serde_json::Value;

use super::{LANGUAGE, outline, packages, scripts};
use crate::ecosystem::{Names, TestBlock, imports};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::{contains_any, has_a_line_starting_with, has_any_word, has_word, regex};
use crate::paths::{is_sample, test_by_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Vitest,
    Jest,
    Mocha,
    Ava,
    NodeTest,
    Uvu,
    Tap,
    Tape,
    Bun,
    Deno,
    /// A file that runs by itself.
    Script,
    /// A file that only a type checker reads.
    Types,
}

const BY_PROGRAM: [Tool; 7] =
    [Tool::Vitest, Tool::Jest, Tool::Mocha, Tool::Ava, Tool::Uvu, Tool::Tap, Tool::Tape];

impl Tool {
    pub fn program(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Ava => "ava",
            Self::Uvu => "uvu",
            Self::Tap => "tap",
            Self::Tape => "tape",
            Self::Bun => "bun",
            Self::Deno => "deno",
            Self::NodeTest | Self::Script | Self::Types => "node",
        }
    }

    /// The runner that the last of `words` starts.
    pub fn called_by(words: &[String]) -> Option<Self> {
        let words: Vec<_> = words.iter().map(|word| word.rsplit('/').next().unwrap_or_default()).collect();
        match words[..] {
            [.., "--test"] => Some(Self::NodeTest),
            [.., "bun", "test"] => Some(Self::Bun),
            [.., "deno", "test"] => Some(Self::Deno),
            [.., "react-scripts" | "craco" | "tsdx", "test"] => Some(Self::Jest),
            [.., last] => {
                let name = last.trim_start_matches('_').split('.').next();
                BY_PROGRAM.into_iter().find(|tool| {
                    name == Some(tool.program())
                        && (!last.contains('.') || last.ends_with("js"))
                        && !last.contains("config")
                })
            }
            [] => None,
        }
    }

    pub fn is_configured_in(self, folder: &RepoPath, manifest: &Value, files: &dyn Files) -> bool {
        let has = |stem: &str| {
            ["js", "ts", "mjs", "cjs", "mts", "json", "jsonc", "yml", "yaml"]
                .iter()
                .any(|kind| files.has(&folder.join(&format!("{stem}.{kind}"))))
        };
        match self {
            Self::Mocha => has(".mocharc") || manifest.get("mocha").is_some(),
            Self::Deno => has("deno"),
            _ => has(&format!("{}.config", self.program())) || manifest.get(self.program()).is_some(),
        }
    }

    pub fn is_declared_in(self, manifest: &Value) -> bool {
        ["devDependencies", "dependencies"].iter().any(|table| manifest[table].get(self.program()).is_some())
    }
}

/// The modules by which a file says what runs it. `None` is a runner that cannot be inferred.
const BY_IMPORT: &[(&str, Option<Tool>)] = &[
    ("@playwright/test", None),
    ("node:test", Some(Tool::NodeTest)),
    ("vitest", Some(Tool::Vitest)),
    ("@jest/globals", Some(Tool::Jest)),
    ("bun:test", Some(Tool::Bun)),
    ("ava", Some(Tool::Ava)),
    ("tape", Some(Tool::Tape)),
    ("tap", Some(Tool::Tap)),
    ("uvu", Some(Tool::Uvu)),
    ("tsd", Some(Tool::Types)),
];
const TEST_FILES: Names = Names(&[
    "test.*",
    "tests.*",
    "test-*",
    "tests-*",
    "*.test.*",
    "*.tests.*",
    "*.spec.*",
    "*.specs.*",
    "*_test.*",
    "*_tests.*",
    "*_spec.*",
    "*-test.*",
    "*-tests.*",
    "*-spec.*",
    "*-specs.*",
]);
const HELPER_NAMES: &[&str] = &["mock", "mocks", "helper", "helpers", "support"];

/// A script among the tests.
struct File<'a> {
    path: &'a RepoPath,
    source: &'a str,
}

impl File<'_> {
    fn imports(&self, module: &str) -> bool {
        let quoted = [format!("'{module}'"), format!("\"{module}\"")];
        self.source.lines().any(|line| has_any_word(line, &quoted) && imports::may_import(line))
    }

    fn is_named_as_a_test(&self) -> bool {
        TEST_FILES.has(self.path.name())
    }

    fn declares_tests_at_the_top(&self) -> bool {
        has_a_line_starting_with(self.source, &["describe(", "it(", "test("])
    }

    fn declares_tests(&self) -> bool {
        let goes_on_as_a_call = |line: &str, function: &str| {
            line.strip_prefix(function).is_some_and(|it| it.starts_with(['(', '.']))
        };
        let mut lines = self.source.lines().map(|line| line.trim_start().trim_start_matches("await "));
        lines.any(|line| {
            ["describe", "it", "test", "suite", "t.test", "Deno.test"]
                .iter()
                .any(|it| goes_on_as_a_call(line, it))
        })
    }

    fn is_a_helper(&self) -> bool {
        let exports = has_a_line_starting_with(self.source, &["export ", "module.exports", "exports."]);
        exports && !self.is_named_as_a_test() && !self.declares_tests_at_the_top()
    }

    fn is_named_as_set_up(&self) -> bool {
        contains_any(&self.path.name().to_lowercase(), &["setup", "config", "hook"])
    }

    /// Tests that a helper declares look like any call.
    fn calls_a_helper(&self) -> bool {
        let call = regex!(r"(?m-u)^[\w.]*(?:[Tt]est|[Ss]uite|\.run|require\()(?u:[^=\n])*\(");
        !self.is_named_as_set_up() && call.is_match(self.source)
    }

    fn runs_in_node(&self) -> bool {
        ["js", "mjs", "cjs"].contains(&self.path.extension())
    }

    /// The runner of the nearest package that has one, and whether a script of that package names this file.
    fn packages_tool(&self, files: &dyn Files) -> (Option<Tool>, bool) {
        for (folder, manifest) in packages(&self.path.parent(), files) {
            let file = self.path.seen_from(&folder);
            if let Some(call) = scripts::calls_for(None, &file, &manifest).first() {
                return (Some(call.tool), call.names(&file));
            }
            let is_used = |tool: &Tool| {
                tool.is_declared_in(&manifest) || tool.is_configured_in(&folder, &manifest, files)
            };
            if let Some(tool) = [Tool::Vitest, Tool::Jest, Tool::Mocha, Tool::Ava].into_iter().find(is_used) {
                return (Some(tool), false);
            }
        }
        (None, false)
    }

    /// For a file that imports no runner.
    fn implied_tool(&self, files: &dyn Files) -> Option<Tool> {
        let (chosen, is_named_by_a_script) = self.packages_tool(files);
        let has_globals = !matches!(chosen, None | Some(Tool::NodeTest | Tool::Tape | Tool::Tap | Tool::Uvu));
        let is_in_deno =
            || self.path.parent().ancestors().any(|it| Tool::Deno.is_configured_in(&it, &Value::Null, files));
        if chosen.is_none() && self.is_named_as_a_test() && is_in_deno() {
            Some(Tool::Deno)
        } else if self.declares_tests() {
            chosen
        } else if !self.runs_in_node() && contains_any(self.source, LANGUAGE.type_assertions) {
            Some(Tool::Types)
        } else if has_globals {
            chosen.filter(|_| self.is_named_as_a_test() || self.calls_a_helper())
        } else if is_named_by_a_script && self.calls_a_helper() {
            chosen
        } else {
            let checks_something =
                self.is_named_as_a_test() || is_named_by_a_script || self.source.contains("assert");
            (self.runs_in_node() && checks_something).then_some(Tool::Script)
        }
    }
}

/// `None` if it is no test file.
pub fn tool_for(path: &RepoPath, source: &str, files: &dyn Files) -> Option<Tool> {
    let file = File { path, source };
    if path.name().contains(".test-d.") || path.folders().any(|folder| folder == "test-d") {
        return Some(Tool::Types);
    }
    if file.is_a_helper() {
        return None;
    }
    let imported = BY_IMPORT
        .iter()
        .find(|(module, _)| source.contains(module) && file.imports(module))
        .map(|(_, tool)| *tool);
    match imported.or(has_word(source, "Deno.test").then_some(Some(Tool::Deno))) {
        Some(tool) => {
            tool.filter(|_| file.is_named_as_a_test() || file.declares_tests() || !file.is_named_as_set_up())
        }
        None => file.implied_tool(files),
    }
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    if !LANGUAGE.is_source(path) || test_by_name(path).is_none() && !path.as_str().contains("test") {
        return None;
    }
    let source = files.text(path)?;
    let is_named_as_a_helper = LANGUAGE.declaration_files.has(path.name())
        || path
            .folders()
            .chain([path.stem()])
            .any(|name| HELPER_NAMES.contains(&&*name.trim_matches('_').to_lowercase()));
    let is_support = is_sample(path)
        || is_named_as_a_helper && !File { path, source: &source }.declares_tests_at_the_top();
    let is_plainly_a_test = contains_any(path.name(), &[".test.", ".spec.", ".test-d."])
        && !path.folders().any(|it| it.contains("fixture"));
    if is_support && !is_plainly_a_test {
        return None;
    }
    if tool_for(path, &source, files)? == Tool::Types {
        return Some(vec![TestBlock { checks_types: true, ..TestBlock::whole(&source) }]);
    }
    outline::tests(path, &source)
}
