//! Go modules.

use std::collections::{BTreeMap, BTreeSet};

use super::loan::{Lender, Loan, Plan};
use super::manifest::grouped;
use super::syntax::{children, field, parse, text};
use super::{Dependencies, Division, Ecosystem, Project, Target, TestBlock};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::spec::Command;
use crate::model::text::{digest, regex, shell_line};

pub struct Go;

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

/// The project's own build tags that a file requires.
fn build_tags(source: &str) -> Vec<String> {
    let constraint = regex!(r"(?m)^//go:build (.*)$").captures(source).map(|found| found[1].to_owned());
    let built_in = regex!(
        r"^(?:go1\..*|linux|darwin|windows|unix|\w+bsd|solaris|aix|plan9|js|wasi.*|wasm|android|ios|amd64|386|arm\d*|cgo|race|gc|ignore)$"
    );
    let required = constraint
        .iter()
        .filter_map(|constraint| constraint.split("||").next())
        .flat_map(|all| all.split("&&"));
    let tags = required.map(|tag| tag.trim_matches([' ', '(', ')']));
    tags.filter(|tag| !tag.starts_with('!') && !built_in.is_match(tag)).map(str::to_owned).collect()
}

impl Ecosystem for Go {
    fn is_manifest(&self, name: &str) -> bool {
        name == "go.mod"
    }

    fn lockfiles(&self) -> &'static [&'static str] {
        &["go.sum", "go.work.sum"]
    }

    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let dependency = |(verb, rest): (&str, &str)| {
            let (module, version) = rest.trim().split_once([' ', '\t'])?;
            let group =
                [("require", ""), ("replace", "replaced")].into_iter().find(|(known, _)| *known == verb)?.1;
            Some((grouped(module, group), version.trim_start_matches(['=', '>', ' ']).to_owned()))
        };
        Some(directives(text).into_iter().filter_map(dependency).collect())
    }

    fn may_name_paths(&self, name: &str) -> bool {
        ["go.mod", "go.work"].contains(&name)
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        self.may_name_paths(name).then(|| regex!(r#"(?m)(?:=>|^use|^)[ \t]+"?((?:\.\.)?/[^/\s"][^\s"]*)"#))
    }

    fn divides(&self, path: &RepoPath) -> bool {
        ["go.mod", "go.sum"].contains(&path.name())
    }

    /// Go does not mark what only tests need, so red gets every new module. An unused one is harmless.
    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<Division> {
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
        (!additions.is_empty()).then(|| Division { tests: None, fix: Some(digest(new)), red })
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        if !path.name().ends_with("_test.go") || path.folders().any(|folder| folder == "testdata") {
            return None;
        }
        let source = files.text(path)?;
        let tree = parse(tree_sitter_go::LANGUAGE, &source)?;
        let tests: Vec<_> = children(tree.root_node())
            .into_iter()
            .filter_map(|node| {
                let name = field(node, "name", &source);
                let is_test = name != "TestMain"
                    && ["Test", "Example", "Fuzz"].iter().any(|kind| name.starts_with(kind));
                // A suite's method cannot be picked with `-run`.
                let selector = if node.kind() == "function_declaration" { name } else { "" };
                (is_test && node.kind() != "type_declaration").then(|| TestBlock {
                    name: name.to_owned(),
                    selector: selector.to_owned(),
                    source: text(node, &source).to_owned(),
                    checks_types: false,
                })
            })
            .collect();
        Some(tests).filter(|tests| !tests.is_empty())
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Command> {
        let mut modules = BTreeMap::<_, Vec<_>>::new();
        for target in targets {
            modules
                .entry(project.files.nearest_folder_with(&target.path, &["go.mod"]).unwrap_or_default())
                .or_default()
                .push(target);
        }
        let command = |(cwd, targets): (RepoPath, Vec<&Target>)| {
            let joined =
                |items: BTreeSet<String>, separator| items.into_iter().collect::<Vec<_>>().join(separator);
            let mut words = ["go", "test", "-v", "-count=1"].map(str::to_owned).to_vec();
            let tags: BTreeSet<_> = targets
                .iter()
                .filter_map(|it| project.files.text(&it.path))
                .flat_map(|source| build_tags(&source))
                .collect();
            if !tags.is_empty() {
                words.extend(["-tags".to_owned(), joined(tags, ",")]);
            }
            if targets.iter().all(|target| target.is_narrow) {
                let names = targets.iter().flat_map(|target| target.selectors.clone()).collect();
                words.extend(["-run".to_owned(), format!("^({})$", joined(names, "|"))]);
            }
            let packages: BTreeSet<_> =
                targets.iter().map(|target| target.path.parent().seen_from(&cwd)).collect();
            words.extend(
                packages
                    .into_iter()
                    .map(|folder| if folder.starts_with('.') { folder } else { format!("./{folder}") }),
            );
            Command { line: shell_line(&words), cwd, calls_a_runner: true }
        };
        modules.into_iter().map(command).collect()
    }

    fn borrow(&self, lender: &Lender) -> Plan {
        let is_vendored = |path: &RepoPath| lender.files.has(&path.parent().join("go.mod"));
        let workspace = lender.ignored_named(&["go.work", "go.work.sum"]).map(Loan::Copy);
        let vendored = lender.ignored_named(&["vendor"]).filter(is_vendored).map(Loan::Copy);
        Plan { loans: workspace.chain(vendored).collect(), ..Plan::default() }
    }
}
