//! The JavaScript test runners, and which of them a file is for.

use serde_json::Value;

use super::{outline, packages, scripts};
use crate::ecosystem::TestBlock;
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::regex;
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

#[expect(clippy::option_option, reason = "a file may import no runner, or one that cannot be inferred")]
fn imported(source: &str) -> Option<Option<Tool>> {
    let found = regex!(r#"(?:from|require\(|import)\s*['"](node:test|vitest|@jest/globals|ava|tsd|tape|tap|uvu|@playwright/test|bun:test)['"]|\b(Deno\.test)\b"#).captures(source)?;
    Some(match found.extract::<1>().1[0] {
        "node:test" => Some(Tool::NodeTest),
        "@jest/globals" => Some(Tool::Jest),
        "tsd" => Some(Tool::Types),
        "bun:test" => Some(Tool::Bun),
        "Deno.test" => Some(Tool::Deno),
        name => BY_PROGRAM.into_iter().find(|tool| tool.program() == name),
    })
}

fn declares_tests_at_the_top(source: &str) -> bool {
    regex!(r"(?m)^(?:describe|it|test)\(").is_match(source)
}

/// `None` if it is no test file.
pub fn tool_for(path: &RepoPath, source: &str, files: &dyn Files) -> Option<Tool> {
    if path.name().contains(".test-d.") || path.folders().any(|folder| folder == "test-d") {
        return Some(Tool::Types);
    }
    let is_named_as_a_test = regex!(r"^tests?[.-]|[._-](?:test|spec)s?\.").is_match(path.name());
    let declares_tests =
        regex!(r"(?m)^\s*(?:await )?(?:describe|it|test|suite|t\.test|Deno\.test)[(.]").is_match(source);
    let is_a_helper = !is_named_as_a_test
        && regex!(r"(?m)^(?:export |module\.exports|exports\.)").is_match(source)
        && !declares_tests_at_the_top(source);
    if is_a_helper {
        return None;
    }
    if let Some(tool) = imported(source) {
        return tool.filter(|_| {
            is_named_as_a_test
                || declares_tests
                || !path.name().contains("setup") && !path.name().contains("config")
        });
    }
    let packages = packages(&path.parent(), files);
    let mut is_named_by_a_script = false;
    let chosen = packages.iter().find_map(|(folder, manifest)| {
        let file = path.seen_from(folder);
        let scripted = scripts::calls_for(None, &file, manifest).into_iter().next();
        is_named_by_a_script = scripted.as_ref().is_some_and(|call| call.names(&file));
        let tools = [Tool::Vitest, Tool::Jest, Tool::Mocha, Tool::Ava];
        scripted.map(|call| call.tool).or_else(|| {
            tools
                .into_iter()
                .find(|it| it.is_declared_in(manifest) || it.is_configured_in(folder, manifest, files))
        })
    });
    let is_in_deno =
        || path.parent().ancestors().any(|folder| Tool::Deno.is_configured_in(&folder, &Value::Null, files));
    // Tests that a helper declares look like any call.
    let calls_a_helper = regex!(r"(?m)^[\w.]*(?:[Tt]est|[Ss]uite|\.run|require\()[^=\n]*\(").is_match(source)
        && !regex!("(?i)setup|config|hook").is_match(path.name());
    let has_no_globals = matches!(chosen, None | Some(Tool::NodeTest | Tool::Tape | Tool::Tap | Tool::Uvu));
    let runs_in_node = ["js", "mjs", "cjs"].contains(&path.extension());
    let only_checks_types = !runs_in_node
        && !declares_tests
        && regex!(r"expectType|assertType|@ts-expect-error").is_match(source);
    match chosen {
        _ if only_checks_types => Some(Tool::Types),
        Some(tool) if declares_tests || is_named_by_a_script && calls_a_helper => Some(tool),
        Some(tool) if !has_no_globals && (is_named_as_a_test || calls_a_helper) => Some(tool),
        None if is_named_as_a_test && is_in_deno() => Some(Tool::Deno),
        _ => (runs_in_node
            && !declares_tests
            && has_no_globals
            && (is_named_as_a_test || is_named_by_a_script || source.contains("assert")))
        .then_some(Tool::Script),
    }
}

pub fn tests_in(path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
    let is_a_script = super::is_a_module(path);
    let is_named_as_a_helper =
        regex!(r"(?i-u:(?:^|/)_*(?:mocks?|helpers?|support)_*[/.])|\.d\.ts$").is_match(path.as_str());
    let is_support = is_sample(path)
        || is_named_as_a_helper && !files.text(path).is_some_and(|it| declares_tests_at_the_top(&it));
    let is_named_as_a_test = regex!(r"\.(?:test|spec|test-d)\.").is_match(path.name());
    if !is_a_script
        || is_support && (!is_named_as_a_test || path.folders().any(|it| it.contains("fixture")))
        || test_by_name(path).is_none() && !path.as_str().contains("test")
    {
        return None;
    }
    let source = files.text(path)?;
    if tool_for(path, &source, files)? == Tool::Types {
        return Some(vec![TestBlock { checks_types: true, ..TestBlock::whole(&source) }]);
    }
    outline::tests(path, &source)
}
