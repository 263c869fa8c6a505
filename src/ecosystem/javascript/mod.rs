//! JavaScript and TypeScript projects.

mod build;
mod command;
mod imports;
mod install;
mod lockfiles;
mod outline;
mod plug_and_play;
mod scripts;
mod set_up;
mod task;
mod tool;

use serde_json::Value;
use tree_sitter::Node;

use super::loan::{Borrowing, Lender, Loan, Made};
use super::manifest::{self, add_table, added_keys, entries, keys};
use super::syntax::{all_children, text};
use super::{
    Build, Dependencies, Ecosystem, Language, Names, Packages, Pins, Project, Shortcuts, Sides, SplitFile,
    Target, TestBlock, Work,
};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::plan::ChangedTest;
use crate::model::step::{Part, Step};
use crate::model::text::{digest, regex, starts_with_any};

const MANIFEST: &str = "package.json";

/// The scripts that test or check a package, with or without `pre` or `post` before them.
const CHECKING_SCRIPTS: Names =
    Names(&["test*", "check*", "verify*", "lint*", "spec*", "unit*", "e2e*", "ci"]);
/// The kinds of node that declare a type.
const TYPE_DECLARATIONS: &[&str] = &[
    "type_alias_declaration",
    "interface_declaration",
    "ambient_declaration",
    "function_signature",
    "method_signature",
];

pub struct JavaScript;

const LANGUAGE: Language = Language {
    extensions: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"],
    grammars: &[
        (&["ts", "cts", "mts"], || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        (&["js", "jsx", "cjs", "mjs", "tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
    ],
    tests_query: include_str!("../queries/javascript.scm"),
    directives: &[
        "/// <",
        "///<",
        "//# ",
        "@ts-",
        "@jsx",
        "@flow",
        "@vite",
        "@jest-",
        "@type",
        "@satisfies",
        "__PURE__",
        "webpack",
        "eslint-",
    ],
    is_interpreted: true,
    folder_modules: Names(&["index.*"]),
    tool_scripts: Names(&["*.config.*", "gulpfile.*", "Gulpfile.*", "gruntfile.*", "Gruntfile.*"]),
    typed_files: Names(&["*.ts", "*.tsx", "*.cts", "*.mts"]),
    declaration_files: Names(&["*.d.ts", "*.d.cts", "*.d.mts"]),
    type_assertions: &["expectTypeOf", "assertType", "expectType", "@ts-expect-error", "assertEqual<"],
    pinning_folders: &["patches", "prisma"],
    manifests: Names(&[MANIFEST]),
    lockfiles: &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ],
    test_settings: Names(&[
        "jest.*",
        "vitest.*",
        ".mocharc.*",
        "ava.config.*",
        "karma.conf.*",
        "playwright.config.*",
        "setupTests.*",
    ]),
    mixed_files: Names(&[MANIFEST, "vite.config.*"]),
    // With no slash, a link to shared packages is covered too.
    installed: &["node_modules", ".nyc_output/", ".turbo/", ".eslintcache", "*.tsbuildinfo"],
    test_calls: &[
        "vitest",
        "jest",
        "mocha",
        "ava",
        "--test",
        "npm test",
        "run test",
        "yarn test",
        "pnpm test",
        "bun test",
        "deno test",
    ],
    ..Language::EMPTY
};

/// The manifests at and above `folder`, innermost first, each with its folder.
fn packages(folder: &RepoPath, files: &dyn Files) -> Vec<(RepoPath, Value)> {
    folder
        .ancestors()
        .filter_map(|folder| Some((folder.clone(), manifest::json(&files.text(&folder.join(MANIFEST))?)?)))
        .collect()
}

/// pnpm can inject copies of workspace packages, which hold the fix. Each becomes a link to the side's own.
fn injected_packages(modules: &RepoPath, lender: &Lender) -> Vec<(String, Made)> {
    let store = modules.join(".pnpm");
    let injected = |entry: String| {
        let (name, source) = entry.split_once("@file+")?;
        let package = modules.parent().resolve(&source.split('_').next()?.replace('+', "/"))?;
        let copy = format!(".pnpm/{entry}/node_modules/{}", name.replace('+', "/"));
        lender
            .files
            .has(&package.join(MANIFEST))
            .then(|| (copy, Made::Link(lender.worktree.join(package.as_str()))))
    };
    lender.host.list(&lender.checkout.join(store.as_str())).into_iter().filter_map(injected).collect()
}

fn is_a_module(path: &RepoPath) -> bool {
    LANGUAGE.is_source(path)
}

impl Ecosystem for JavaScript {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        tool::tests_in(path, files)
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        command::commands(targets, project)
    }

    fn task(&self, near: &RepoPath, project: Project) -> Vec<Part> {
        task::parts(near, project)
    }

    fn build(&self, work: &Work, project: Project) -> Option<Build> {
        build::of(work, project)
    }
}

impl Sides for JavaScript {
    fn set_up_files(&self, paths: &[&RepoPath], files: &dyn Files) -> Vec<RepoPath> {
        set_up::among(paths, files)
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        if path.name() != MANIFEST {
            // The settings may use imports from anywhere in the file, so red gets all of it.
            let differ = outline::test_settings(old) != outline::test_settings(new);
            return differ.then(|| SplitFile { tests: Some(digest(new)), fix: None, red: new.to_owned() });
        }
        let (old_text, new_text) = (old, new);
        let (old, new) = (&manifest::json(old)?, &manifest::json(new)?);
        let mut test_parts = ["jest", "mocha", "ava", "tap"].map(|tool| keys(&[tool])).to_vec();
        let scripts = entries(&old["scripts"]).chain(entries(&new["scripts"])).map(|(name, _)| name);
        test_parts.extend(
            scripts
                .filter(|name| {
                    CHECKING_SCRIPTS.has(name.trim_start_matches("pre").trim_start_matches("post"))
                })
                .map(|name| keys(&["scripts", name])),
        );
        // Packages for development are no fix. Where they changed together with the product's, red gets only the new ones.
        let for_the_product = |text| {
            let mut all = self.dependencies(MANIFEST, text)?;
            all.retain(|name, _| !name.ends_with(" (dev)"));
            Some(all)
        };
        if for_the_product(old_text) == for_the_product(new_text) {
            test_parts.push(keys(&["devDependencies"]));
        }
        let added = added_keys((old, new), &["devDependencies"]);
        manifest::divide((old, new), &test_parts, &added, |parts| {
            manifest::graft_json(old_text, new_text, parts)
        })
    }

    fn types_in<'a>(&self, node: Node<'a>, source: &str) -> Vec<Node<'a>> {
        let declares_a_type = |kind: &str| TYPE_DECLARATIONS.contains(&kind);
        let whole_if = |holds: bool| Vec::from_iter(holds.then_some(node));
        match node.kind() {
            "export_statement" | "import_statement" => whole_if(
                starts_with_any(text(node, source), &["export type ", "import type "])
                    || node.child_by_field_name("declaration").is_some_and(|it| declares_a_type(it.kind())),
            ),
            "type_arguments"
            | "type_parameters"
            | "implements_clause"
            | "readonly"
            | "accessibility_modifier" => vec![node],
            // The value comes first.
            "as_expression" | "satisfies_expression" | "non_null_expression" => {
                all_children(node).into_iter().skip(1).collect()
            }
            "optional_parameter" | "public_field_definition" => {
                all_children(node).into_iter().filter(|it| it.kind() == "?").collect()
            }
            kind => whole_if(kind.ends_with("_annotation") || declares_a_type(kind)),
        }
    }
}

impl Packages for JavaScript {
    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let manifest = manifest::json(text)?;
        let mut dependencies = Dependencies::new();
        for (table, group) in [
            ("dependencies", ""),
            ("devDependencies", "dev"),
            ("peerDependencies", "peer"),
            ("optionalDependencies", "optional"),
            ("overrides", "override"),
            ("resolutions", "override"),
        ] {
            add_table(&mut dependencies, &manifest[table], group);
        }
        add_table(&mut dependencies, &manifest["pnpm"]["overrides"], "override");
        Some(dependencies)
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        (name == MANIFEST).then(|| regex!(r#""(?:file|link|portal):([^"]+)""#))
    }

    fn is_pinning(&self, path: &RepoPath) -> bool {
        path.name() == MANIFEST || lockfiles::is_pinning(path)
    }

    fn pins(&self, path: &RepoPath, text: &str) -> Option<Pins> {
        match path.name() {
            MANIFEST => self.dependencies(MANIFEST, text).map(manifest::without_groups),
            _ => lockfiles::pins(path, text),
        }
    }

    fn own_packages(&self, files: &dyn Files) -> Vec<String> {
        build::workspace(files).into_keys().collect()
    }

    fn has_packages(&self, folder: &RepoPath, project: Project) -> bool {
        folder.ancestors().any(|above| {
            ["node_modules", ".pnp.cjs"].iter().any(|name| project.is_installed(&above.join(name)))
        })
    }

    fn install(&self, pinning: &[RepoPath], project: Project) -> Option<Vec<Step>> {
        install::steps(pinning, project)
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let mut borrowing = Borrowing::default();
        let is_for_a_package =
            |path: &RepoPath| path.parent().is_top() || lender.files.has(&path.parent().join(MANIFEST));
        borrowing.loans.extend(
            lender
                .ignored_named(&["node_modules"])
                .filter(is_for_a_package)
                .map(|path| lender.packages(&path, injected_packages(&path, lender))),
        );
        let is_yarns = |path: &&RepoPath| {
            path.name().starts_with(".pnp.") || path.name() == ".yarn" || path.parent().name() == ".yarn"
        };
        borrowing.loans.extend(lender.ignored.iter().filter(is_yarns).cloned().map(|path| {
            if plug_and_play::MAPS.contains(&path.name()) {
                Loan::Relocated { path, relocate: plug_and_play::relocate }
            } else {
                Loan::Copy(path)
            }
        }));

        // pnpm would reinstall before a script, and task runners would replay the other side's result.
        borrowing.set("pnpm_config_verify_deps_before_run", "false");
        borrowing.set("TURBO_FORCE", "true");
        borrowing.set("pnpm_config_package_import_method", "clone-or-copy");
        borrowing.set("NX_SKIP_NX_CACHE", "true");
        borrowing
    }
}

impl Shortcuts for JavaScript {
    fn listing(&self, targets: &[Target], project: Project) -> Vec<Part> {
        command::listing(targets, project)
    }

    fn type_check(&self, tests: &[ChangedTest], project: Project) -> Option<Part> {
        command::type_check(tests, project)
    }

    fn without_imports(&self, path: &RepoPath, source: &str, names: &[String]) -> Option<String> {
        is_a_module(path).then(|| imports::without(path, source, names))?
    }
}
