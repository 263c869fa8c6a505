//! Go modules.

use std::collections::BTreeSet;

use super::loan::{Borrowing, Lender, Loan};
use super::manifest::grouped;
use super::outline;
use super::targets::{self, selectors};
use super::{
    Build, Dependencies, Ecosystem, Language, Names, Packages, Project, Shortcuts, Sides, SplitFile, Target,
    TestBlock, Work, tasks,
};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{Channel, Format, Part, Step};
use crate::model::text::{digest, regex};
use crate::paths::{is_in_a_test_folder, test_by_name};

pub struct Go;

const LANGUAGE: Language = Language {
    extensions: &["go"],
    grammars: &[(&["go"], || tree_sitter_go::LANGUAGE.into())],
    tests_query: include_str!("queries/go.scm"),
    directives: &["//go:", "//export ", "//line ", "+build", "#cgo", "#include"],
    folder_modules: Names(&["*.go"]),
    // Projects keep generators and examples there.
    unbuilt_folders: Names(&["_*"]),
    manifests: Names(&["go.mod"]),
    lockfiles: &["go.sum", "go.work.sum"],
    workspace_files: Names(&["go.work"]),
    mixed_files: Names(&["go.mod", "go.sum"]),
    ..Language::EMPTY
};

/// Each directive of a `go.mod`, with blocks unfolded.
fn directives(text: &str) -> Vec<(&str, &str)> {
    let mut block = None;
    let mut found = Vec::new();
    for line in text.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        if let Some(verb) = line.strip_suffix('(') {
            block = Some(verb.trim());
        } else if line == ")" {
            block = None;
        } else if !line.is_empty() {
            found.extend(block.map(|verb| (verb, line)).or(line.split_once([' ', '\t'])));
        }
    }
    found
}

const BUILT_IN_TAGS: Names = Names(&[
    "go1.*", "linux", "darwin", "windows", "unix", "*bsd", "solaris", "aix", "plan9", "js", "wasi*", "wasm",
    "android", "ios", "amd64", "386", "arm", "arm64", "cgo", "race", "gc", "ignore",
]);

/// The project's own build tags that a file requires.
fn build_tags(source: &str) -> Vec<String> {
    let constraint = source.lines().find_map(|line| line.strip_prefix("//go:build "));
    let required = constraint
        .iter()
        .filter_map(|constraint| constraint.split("||").next())
        .flat_map(|all| all.split("&&"));
    let tags = required.map(|tag| tag.trim_matches([' ', '(', ')']));
    tags.filter(|tag| !tag.starts_with('!') && !BUILT_IN_TAGS.has(tag)).map(str::to_owned).collect()
}

const TEST_CALLS: &[&str] = &["go test", "gotestsum"];

fn module_of(path: &RepoPath, files: &dyn Files) -> RepoPath {
    files.nearest_folder_with(path, &["go.mod"]).unwrap_or_default()
}

fn is_test_data(path: &RepoPath) -> bool {
    path.folders().any(|folder| folder == "testdata")
}

/// `./...` passes over `testdata`, so a test there runs only if the project names its folder.
fn call_for_test_data(path: &RepoPath, files: &dyn Files) -> Option<tasks::Call> {
    let module = module_of(path, files);
    let folder = format!("./{}", path.parent().seen_from(&module));
    let names_it = |words: &[String]| words.iter().any(|word| word.trim_end_matches(['.', '/']) == folder);
    tasks::calls(&module, files, TEST_CALLS).into_iter().find(|call| names_it(&call.words))
}

fn part(cwd: &RepoPath, targets: &[&Target], project: Project) -> Part {
    let (first, is_apart) = (&targets[0].path, is_test_data(&targets[0].path));
    let call = match project.style {
        _ if is_apart => call_for_test_data(first, project.files),
        Style::Project | Style::Checked => tasks::calls(cwd, project.files, TEST_CALLS).into_iter().next(),
        _ => None,
    }
    .unwrap_or_default();
    // The race detector makes every build slow, so it waits until the tests have passed without it.
    let mut options = call.options(&[], if is_apart { &["-modfile"] } else { &[] });
    options.extend((project.style == Style::Checked).then(|| "-race".to_owned()));
    let sources = targets.iter().filter_map(|target| project.files.text(&target.path));
    let mut tags: BTreeSet<_> = sources.flat_map(|source| build_tags(&source)).collect();
    let listed = call.options(&[], &["-tags"]).join(",");
    tags.extend(
        listed.split([',', ' ', '=']).filter(|tag| !tag.is_empty() && *tag != "-tags").map(str::to_owned),
    );
    let tags = (!tags.is_empty()).then(|| format!("-tags={}", Vec::from_iter(tags).join(",")));
    let folder = |target: &&Target| {
        if targets::is_suite(targets) && !is_apart {
            "./...".to_owned()
        } else {
            target.path.parent().seen_from(cwd)
        }
    };
    let folders = targets.iter().map(folder);
    let packages: BTreeSet<_> =
        folders.map(|folder| if folder.starts_with('.') { folder } else { format!("./{folder}") }).collect();
    let go = |phase, words: &[&str]| {
        let variables =
            call.variables.iter().filter(|(name, _)| !["GOOS", "GOARCH"].contains(&name.as_str())).cloned();
        Step::new(phase, cwd, words).variables(variables).args(&tags).args(&options)
    };
    let picked = selectors(targets).map(|names| ["-run".to_owned(), format!("^({})$", names.join("|"))]);
    let test = go(Phase::Test, &["go", "test", "-count=1"])
        .hidden(["-json", "-vet=off"])
        .args(picked.into_iter().flatten())
        .args(&packages);
    // This compiles each package into Go's cache. An error is left for the test to report, so other packages still run.
    let build =
        go(Phase::Build, &["go", "list", "-e", "-test", "-export"]).hidden(["-f", "{{`` }}"]).args(&packages);
    Part { builds: vec![build], test: test.reporting(Channel::Stream(Format::GoJson)), is_incremental: true }
}

impl Ecosystem for Go {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        if !path.name().ends_with("_test.go")
            || is_test_data(path) && call_for_test_data(path, files).is_none()
        {
            return None;
        }
        let tests = outline::by_query(&LANGUAGE, path, &files.text(path)?, |test, _| {
            // A suite's method cannot be picked with `-run`.
            let selector = if test.source.starts_with("func (") { "" } else { test.name };
            TestBlock { selector: selector.to_owned(), ..outline::called(test.name) }
        })?;
        Some(tests).filter(|tests| !tests.is_empty())
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let module = |target: &Target| {
            Some((
                module_of(&target.path, project.files),
                is_test_data(&target.path).then(|| target.path.parent()),
            ))
        };
        targets::grouped(targets, module)
            .into_iter()
            .map(|((cwd, _), targets)| part(&cwd, &targets, project))
            .collect()
    }

    fn build(&self, work: &Work, project: Project) -> Option<Build> {
        let generated = project.ignored.iter().find(|path| path.extension() == "go")?;
        let module = project
            .files
            .nearest_folder_with(generated, &["go.mod"])
            .filter(|it| work.folders.iter().any(|folder| folder.is_within(it)))?;
        let step = Step::new(Phase::Build, &module, ["go", "generate", "./..."]);
        (!project.files.holding(&["//go:generate"]).is_empty())
            .then(|| Build { steps: vec![step], is_needed: false })
    }
}

impl Sides for Go {
    fn own_rule(&self, paths: &[&RepoPath], _files: &dyn Files) -> Vec<(RepoPath, bool)> {
        let side = |path: &&RepoPath| {
            let is_a_test = path.name().ends_with("_test.go");
            let is_only_named_so = path.extension() == "go"
                && test_by_name(path).is_some()
                && !is_in_a_test_folder(path)
                && !path.name().contains("help");
            (is_a_test || is_only_named_so).then(|| ((*path).clone(), is_a_test))
        };
        paths.iter().filter_map(side).collect()
    }

    /// Go does not mark what only tests need, so red gets every new module. An unused one is harmless.
    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        let additions: Vec<String> = if path.name() == "go.sum" {
            let known: BTreeSet<_> = old.lines().collect();
            new.lines().filter(|line| !known.contains(line)).map(str::to_owned).collect()
        } else {
            let module = |rest: &str| rest.split_whitespace().next().map(str::to_owned);
            let known: BTreeSet<_> =
                directives(old).into_iter().filter_map(|(_, rest)| module(rest)).collect();
            let is_new = |(verb, rest): &(&str, &str)| {
                ["require", "replace"].contains(verb)
                    && module(rest).is_some_and(|module| !known.contains(&module))
            };
            directives(new).into_iter().filter(is_new).map(|(verb, rest)| format!("{verb} {rest}")).collect()
        };
        let red = format!("{}\n{}\n", old.trim_end(), additions.join("\n"));
        (!additions.is_empty()).then(|| SplitFile { tests: None, fix: Some(digest(new)), red })
    }
}

impl Packages for Go {
    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let dependency = |(verb, rest): (&str, &str)| {
            let (module, version) = rest.trim().split_once([' ', '\t'])?;
            let group =
                [("require", ""), ("replace", "replaced")].into_iter().find(|(known, _)| *known == verb)?.1;
            Some((grouped(module, group), version.trim_start_matches(['=', '>', ' ']).to_owned()))
        };
        Some(directives(text).into_iter().filter_map(dependency).collect())
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        LANGUAGE
            .may_name_paths(name)
            .then(|| regex!(r#"(?m)(?:=>|^use|^)[ \t]+"?((?:\.\.)?/[^/\s"][^\s"]*)"#))
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let is_vendored = |path: &RepoPath| lender.files.has(&path.parent().join("go.mod"));
        let workspace = lender.ignored_named(&["go.work", "go.work.sum"]).map(Loan::Copy);
        let vendored = lender.ignored_named(&["vendor"]).filter(is_vendored).map(Loan::Copy);
        Borrowing { loans: workspace.chain(vendored).collect(), ..Borrowing::default() }
    }
}

impl Shortcuts for Go {
    fn has_checked_style(&self, targets: &[Target], project: Project) -> bool {
        let calls = tasks::calls(&module_of(&targets[0].path, project.files), project.files, TEST_CALLS);
        calls.iter().any(|call| !call.options(&["-race"], &[]).is_empty())
    }
}
