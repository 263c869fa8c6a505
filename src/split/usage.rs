//! Which side a changed file is on, going by who uses it.

use std::collections::HashMap;

use super::classify::{
    Mentions, by_name, has_source_extension, is_about_the_project, is_documentation, is_sample, is_source,
};
use super::code;
use crate::ecosystem::{ECOSYSTEMS, is_lockfile, owner_of_manifest};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::split::Why;
use crate::model::text::{has_word, regex};

const STAND_IN_WORDS: &[&str] =
    &["mock", "mocks", "fake", "fakes", "stub", "stubs", "factories", "expectations", "expected", "golden"];
/// A product may have such files too, so these count only outside its folders.
const HELPER_WORDS: &[&str] = &[
    "assertions",
    "builders",
    "factory",
    "cases",
    "fixture",
    "fixtures",
    "helper",
    "helpers",
    "support",
    "testdata",
    "testing",
    "testlib",
    "testutil",
    "testutils",
];
const PRODUCT_FOLDERS: &[&str] = &[
    "src",
    "lib",
    "app",
    "bin",
    "migrations",
    "migrate",
    "templates",
    "locale",
    "locales",
    "static",
    "public",
    "assets",
];
const TOOL_FOLDERS: &[&str] =
    &["scripts", "script", "tools", "bench", "benches", "benchmark", "benchmarks", "docs", "doc", "fuzz"];
/// Past this many files, a search for each would take longer than the tests.
const SEARCH_LIMIT: usize = 300;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    #[default]
    None,
    /// A folder above it is named, so it may be read with others.
    ItsFolder,
    Itself,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Data,
    /// Source code that is named like a mock or a helper, or holds nothing but literals.
    StandIn,
    /// It lies in a folder such as `fixtures`, which a product may have too.
    AmongTests,
    /// It has the name of a test, as `ab_test.py` has, but holds none.
    NamedAsATest,
    /// The test runner loads it.
    SetUp,
}

fn test_folder(path: &RepoPath) -> Option<(usize, &str)> {
    path.folders().enumerate().find(|(depth, _)| {
        let folder: Vec<_> = path.folders().take(depth + 1).chain(["a.x"]).collect();
        by_name(&folder.join("/").as_str().into()).is_some()
    })
}

/// Whether only its folder makes this a test, and the product could have a folder of that name.
pub fn may_be_product(path: &RepoPath) -> bool {
    let is_vague = |(depth, folder): (usize, &str)| {
        let is_a_library =
            depth > 0 && ["test", "testing", "test-utils", "test_utils", "testutil"].contains(&folder);
        !folder.to_lowercase().contains("test") && !folder.starts_with("__")
            || is_a_library && !path.as_str().contains("src/test/")
    };
    by_name(path) == Some(Why::TestFolder) && test_folder(path).is_some_and(is_vague)
}

pub fn lies_among_sources(path: &RepoPath) -> bool {
    path.folders().any(|folder| PRODUCT_FOLDERS.contains(&folder))
}

fn is_in_the_product(path: &RepoPath, files: &dyn Files) -> bool {
    lies_among_sources(path)
        || path.parent().ancestors().any(|folder| !folder.is_top() && files.has(&folder.join("__init__.py")))
}

fn is_named_as_a_stand_in(path: &RepoPath, files: &dyn Files) -> bool {
    let stem = regex!("([a-z])([A-Z])").replace_all(path.name(), "${1}_$2").to_lowercase();
    let has_one_of = |words: &[&str]| stem.split(['_', '-', '.']).any(|word| words.contains(&word));
    has_one_of(STAND_IN_WORDS)
        || path.folders().any(|folder| STAND_IN_WORDS.contains(&folder))
        || has_one_of(HELPER_WORDS) && path.extension() != "go" && !is_in_the_product(path, files)
}

/// As `testUtils.js` and `testhelpers/` are. Nothing outside a Go module can use its `internal` packages either.
fn may_serve_only_tests(path: &RepoPath) -> bool {
    regex!(r"(?:^|[/_.-])[Tt]est(?:ing|s|[_-]?(?i:util|help|support|kit|lib|tool|common|data|fixture)\w*)(?:[/_.-]|$)").is_match(path.as_str())
        || path.extension() == "go" && path.folders().any(|folder| folder == "internal")
}

fn is_an_entry_point(path: &RepoPath) -> bool {
    ["index", "__init__", "__main__", "main", "lib", "mod"].contains(&path.stem())
}

fn kind_of(path: &RepoPath, files: &dyn Files) -> Option<Kind> {
    let is_a_setting = path.name().starts_with('.')
        || path.as_str().starts_with('.')
        || path.extension().is_empty() && !is_sample(path);
    if by_name(path).is_some() {
        let holds_no_test = || {
            !regex!(r#"\b(?:def test|class Test|assert|fixture)|\b(?:it|test|describe|expect) *[(.'"]"#)
                .is_match(&files.text(path).unwrap_or_default())
        };
        let is_only_named_so = test_folder(path).is_none()
            && ["py", "js", "mjs", "cjs", "ts", "rb"].contains(&path.extension())
            && holds_no_test();
        may_be_product(path).then_some(Kind::AmongTests).or(is_only_named_so.then_some(Kind::NamedAsATest))
    } else if is_source(path, files) {
        let holds_only_literals = || !is_an_entry_point(path) && code::holds_only_literals(path, files);
        (is_named_as_a_stand_in(path, files) || may_serve_only_tests(path) || holds_only_literals())
            .then_some(Kind::StandIn)
    } else {
        let is_known = is_a_setting
            || owner_of_manifest(path).is_some()
            || is_lockfile(path)
            || path.stem() == "CMakeLists";
        // No test reads a changelog, and most changes have one.
        let may_be_read = path.stem().eq_ignore_ascii_case("readme")
            || path.as_str().starts_with("doc") && !path.parent().is_top();
        (!is_known && (!is_about_the_project(path) || may_be_read)).then_some(Kind::Data)
    }
}

/// A candidate, with the words of which any line that uses it has one.
struct Wanted<'a> {
    path: &'a RepoPath,
    kind: Kind,
    names: Vec<String>,
    folders: Vec<&'a str>,
}

impl<'a> Wanted<'a> {
    fn new(path: &'a RepoPath, kind: Kind, files: &dyn Files) -> Self {
        let module =
            if is_an_entry_point(path) { path.folders().last().unwrap_or_default() } else { path.stem() };
        let mut names = vec![
            if has_source_extension(path) && kind != Kind::Data { module } else { path.name() }.to_owned(),
        ];
        if path.extension() == "go" {
            let source = files.text(path).unwrap_or_default();
            names = regex!(r"(?m)^(?:type|func|var|const) (\w+)")
                .captures_iter(&source)
                .map(|it| it[1].to_owned())
                .collect();
        }
        let folders = match kind {
            Kind::AmongTests => test_folder(path).map(|(_, folder)| folder).into_iter().collect(),
            Kind::Data => path.folders().filter(|folder| !["src", "lib", "app"].contains(folder)).collect(),
            Kind::StandIn | Kind::NamedAsATest | Kind::SetUp => {
                path.folders().filter(|folder| STAND_IN_WORDS.contains(folder)).collect()
            }
        };
        Self { path, kind, names, folders }
    }

    fn use_in(&self, line: &str, user: &RepoPath) -> Use {
        let imports = || {
            regex!(r"\b(?:import|require|require_relative|from|include|use|source|load)\b|^\s*\. ")
                .is_match(line)
        };
        let names_a_folder = self.folders.iter().any(|folder| {
            let is_in_a_path = line.contains(&format!("{folder}/")) || line.contains(&format!("/{folder}"));
            let is_quoted =
                ['"', '\'', '`'].iter().any(|mark| line.contains(&format!("{mark}{folder}{mark}")));
            let handles_paths =
                || regex!(r"(?i)path|join|dir|glob|open|read|embed|walk|resource").is_match(line);
            has_word(line, folder)
                && (is_in_a_path || is_quoted && handles_paths() || self.kind != Kind::Data && imports())
        });
        let is_named = self.names.iter().any(|name| has_word(line, name));
        let is_used_without_imports =
            ["go", "java", "kt", "cs", "rs", "php"].contains(&self.path.extension());
        let is_itself = match self.kind {
            // Code often points its reader at a document, and takes its own description from one.
            Kind::Data if is_about_the_project(self.path) && by_name(user).is_none() => {
                is_named
                    && regex!(r"(?i)embed|include|open|read[^m]").is_match(line)
                    && !regex!(r"\bdoc\b|__doc__|description").is_match(line)
            }
            Kind::Data if is_about_the_project(self.path) => {
                is_named && (names_a_folder || self.path.parent().is_top())
            }
            Kind::Data => {
                let is_in_a_pattern =
                    || ["*", "}"].iter().any(|it| line.contains(&format!("{it}.{}", self.path.extension())));
                is_named || names_a_folder && is_documentation(self.path) && is_in_a_pattern()
            }
            Kind::AmongTests => is_named && names_a_folder,
            Kind::StandIn if is_used_without_imports => is_named,
            Kind::SetUp if owner_of_manifest(user).is_some() => {
                is_named && regex!(r#"^\s*"(?:main|bin|import|require|default|\.[^"]*)""#).is_match(line)
            }
            Kind::NamedAsATest | Kind::SetUp => is_named && imports(),
            Kind::StandIn => {
                let is_in_a_string = self.names.iter().any(|name| {
                    regex!(r#"["'`][^"'`\s]*["'`]"#).find_iter(line).any(|it| has_word(it.as_str(), name))
                });
                is_named
                    && (imports() || is_in_a_string)
                    && (self.folders.is_empty() || names_a_folder || user.parent() == self.path.parent())
            }
        };
        if is_itself {
            Use::Itself
        } else if names_a_folder {
            Use::ItsFolder
        } else {
            Use::None
        }
    }
}

/// The part of a file that is the product's, and the part that is tests.
fn parts<'t>(user: &RepoPath, text: &'t str, files: &dyn Files) -> (&'t str, &'t str) {
    let is_a_tool = user.folders().any(|folder| TOOL_FOLDERS.contains(&folder))
        && !is_in_the_product(user, files)
        || is_sample(user)
        || regex!(
            r"\.config\.|^\.|^(?:setup|noxfile|conf|tasks)\.py$|^(?i:makefile|gulpfile|gruntfile|rakefile)"
        )
        .is_match(user.name());
    match () {
        () if by_name(user).is_some() || is_named_as_a_stand_in(user, files) => ("", text),
        () if is_a_tool => ("", ""),
        () => text.split_at(text.find("#[cfg(test)]").or(text.find("#[test]")).unwrap_or(text.len())),
    }
}

fn candidates<'a>(paths: &[&'a RepoPath], files: &dyn Files) -> Vec<Wanted<'a>> {
    let set_up: Vec<_> = ECOSYSTEMS.iter().flat_map(|it| it.set_up_files(paths, files)).collect();
    let kind = |path| {
        (by_name(path).is_none() && set_up.contains(path))
            .then_some(Kind::SetUp)
            .or_else(|| kind_of(path, files))
    };
    let (documents, others): (Vec<_>, Vec<_>) =
        paths.iter().copied().partition(|path| is_about_the_project(path));
    let all =
        others.into_iter().chain(documents).filter_map(|path| Some(Wanted::new(path, kind(path)?, files)));
    all.take(SEARCH_LIMIT).collect()
}

/// The side of each of `paths` for which use says something else than the name, or casts doubt on it.
pub fn sides(paths: &[&RepoPath], files: &dyn Files, mentions: &Mentions) -> HashMap<RepoPath, Why> {
    let wanted = candidates(paths, files);
    if wanted.is_empty() {
        return HashMap::new();
    }
    let clues: Vec<&str> =
        wanted.iter().flat_map(|it| it.names.iter().map(String::as_str).chain(it.folders.clone())).collect();
    let Ok(any_clue) = aho_corasick::AhoCorasick::new(&clues) else { return HashMap::new() };
    let mut uses: Vec<_> = wanted
        .iter()
        .map(|it| (Use::None, if mentions.names(it.path) { Use::Itself } else { Use::None }))
        .collect();
    let could_be_a_user = |path: &RepoPath| {
        has_source_extension(path)
            || by_name(path).is_some()
            || owner_of_manifest(path).is_some()
            || path.folders().any(|it| it == "bin")
    };
    for user in files.holding(&clues).iter().filter(|path| could_be_a_user(path)) {
        let text = files.text(user).unwrap_or_default();
        let (product, tests) = parts(user, &text, files);
        let is_a_manifest = owner_of_manifest(user).is_some();
        for (part, is_tests) in [(product, false), (tests, true)] {
            let is_a_comment = |line: &&str| regex!(r"^\s*(?://[/! ]|# |/?\*[ *])").is_match(line);
            for line in part
                .lines()
                .filter(|line| line.len() < 2000 && any_clue.is_match(line))
                .filter(|line| !is_a_comment(line))
            {
                for (it, (by_product, by_tests)) in
                    wanted.iter().zip(&mut uses).filter(|(it, _)| it.path != user)
                {
                    let found = it.use_in(line, user);
                    // Manifests name test folders to leave them out, and the README to publish it.
                    if !is_a_manifest
                        || found == Use::Itself && it.kind != Kind::AmongTests && !is_documentation(it.path)
                    {
                        let known = if is_tests { &mut *by_tests } else { &mut *by_product };
                        *known = found.max(*known);
                    }
                }
            }
        }
    }
    // Only tests use a library's top module too. If there is nothing else, that is the product.
    let has_another_product = |path: &RepoPath| {
        let is_product = |other: &RepoPath| {
            has_source_extension(other) && by_name(other).is_none() && !is_named_as_a_stand_in(other, files)
        };
        files.paths().iter().any(|other| other != path && is_product(other))
    };
    let side = |it: &Wanted, used: (Use, Use)| match (it.kind, used) {
        // Constants and test utilities in a package may be there for the package's users.
        (Kind::StandIn, (Use::None, Use::Itself))
            if (is_in_the_product(it.path, files) || may_serve_only_tests(it.path))
                && !is_named_as_a_stand_in(it.path, files) =>
        {
            has_another_product(it.path).then_some(Why::Unclear)
        }
        (Kind::StandIn, (Use::None, Use::Itself)) => has_another_product(it.path).then_some(Why::TestHelper),
        (Kind::NamedAsATest | Kind::SetUp, (Use::Itself, _)) => Some(Why::ReadByProduct),
        (Kind::SetUp, _) => Some(Why::TestSettings),
        (Kind::StandIn | Kind::NamedAsATest, _) | (Kind::AmongTests, (Use::None, _)) => None,
        (Kind::Data, (by_product, by_tests)) if is_about_the_project(it.path) => match (by_product, by_tests)
        {
            (Use::Itself, _) => Some(Why::ReadByProduct),
            (_, Use::Itself) if it.path.stem().eq_ignore_ascii_case("readme") => Some(Why::NewDocumentation),
            (_, Use::Itself) => Some(Why::TestData),
            _ => None,
        },
        (Kind::Data, (Use::ItsFolder, Use::None) | (Use::None, Use::None | Use::ItsFolder))
            if is_documentation(it.path) && !is_sample(it.path) && !is_in_the_product(it.path, files) =>
        {
            None
        }
        (Kind::Data, (Use::ItsFolder, Use::Itself)) | (Kind::AmongTests, (Use::ItsFolder, _)) => {
            Some(Why::Unclear)
        }
        (_, (Use::Itself | Use::ItsFolder, _)) => Some(Why::ReadByProduct),
        (_, (_, Use::Itself)) if is_in_the_product(it.path, files) && !is_sample(it.path) => {
            Some(Why::Unclear)
        }
        (_, (_, Use::Itself)) => Some(Why::TestData),
        _ if is_in_the_product(it.path, files) && !is_sample(it.path) => {
            (!is_documentation(it.path)).then_some(Why::ReadByProduct)
        }
        (_, (_, Use::ItsFolder)) => {
            Some(if is_sample(it.path) || it.path.folders().any(|folder| folder.contains("data")) {
                Why::TestData
            } else {
                Why::Unclear
            })
        }
        _ => None,
    };
    wanted.iter().zip(uses).filter_map(|(it, used)| Some((it.path.clone(), side(it, used)?))).collect()
}
