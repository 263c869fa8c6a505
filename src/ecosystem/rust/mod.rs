//! Cargo projects, whose tests often stand in the file that they test.

mod cfg;
mod command;
mod graft;
mod items;
mod modules;

use camino::{Utf8Path, Utf8PathBuf};

use self::modules::Modules;
use super::loan::{Borrowing, BuildFolder, Lender, Loan, Notices};
use super::manifest::{self, add_table, added_keys, entries, keys};
use super::{
    Dependencies, Ecosystem, Language, Names, Packages, Project, Shortcuts, Sides, SplitFile, Target,
    TestBlock,
};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::step::{Channel, Format, Part};
use crate::model::text::regex;
use crate::paths::test_by_name;

const MANIFEST: &str = "Cargo.toml";

pub struct Rust;

const LANGUAGE: Language = Language {
    extensions: &["rs"],
    grammars: &[(&["rs"], || tree_sitter_rust::LANGUAGE.into())],
    folder_modules: Names(&["mod.rs"]),
    manifests: Names(&[MANIFEST]),
    lockfiles: &["Cargo.lock"],
    test_settings: Names(&["nextest.toml"]),
    mixed_files: Names(&[MANIFEST, "*.rs"]),
    inline_test_marks: &["#[cfg(test)]", "#[test]"],
    installed: &["/target/"],
    ..Language::EMPTY
};

impl Ecosystem for Rust {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        command::tests_in(path, files)
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        command::commands(targets, project)
    }
}

impl Sides for Rust {
    fn own_rule(&self, paths: &[&RepoPath], files: &dyn Files) -> Vec<(RepoPath, bool)> {
        let mut modules = Modules::new(files);
        let side = |path: &&RepoPath| {
            let (lineage, package) =
                (modules.lineage(path), files.nearest_folder_with(path, &[MANIFEST]).unwrap_or_default());
            let is_shipped =
                ["src/lib.rs", "src/main.rs"].iter().any(|root| lineage.root == package.join(root))
                    && test_by_name(&package.join("a")).is_none();
            let is_a_test = lineage.gate.only_in_tests || path.is_within(&package.join("tests"));
            // A mock that is compiled with the product may still serve only tests.
            (is_a_test || is_shipped && test_by_name(path).is_some()).then(|| ((*path).clone(), is_a_test))
        };
        paths.iter().filter(|path| path.extension() == "rs").filter_map(side).collect()
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        if path.name() == MANIFEST { divide_manifest(old, new) } else { graft::divide(old, new) }
    }
}

impl Packages for Rust {
    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let manifest = manifest::toml(text)?;
        let mut dependencies = Dependencies::new();
        let platforms = entries(&manifest["target"]).map(|(platform, tables)| (platform.as_str(), tables));
        for (place, tables) in
            [("", &manifest), ("workspace", &manifest["workspace"])].into_iter().chain(platforms)
        {
            for (table, kind) in
                [("dependencies", ""), ("dev-dependencies", "dev"), ("build-dependencies", "build")]
            {
                add_table(&mut dependencies, &tables[table], format!("{kind} {place}").trim());
            }
        }
        for (_, patches) in entries(&manifest["patch"]) {
            add_table(&mut dependencies, patches, "patch");
        }
        Some(dependencies)
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        (name == MANIFEST).then(|| regex!(r#"\b(?:path|workspace)\s*=\s*["']([^"']+)"#))
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let mut borrowing = Borrowing::default();
        let Some(workspace) = workspace(lender) else { return borrowing };
        let (target, lockfile) = (workspace.join("target"), workspace.join("Cargo.lock"));
        let configured = ["CARGO_BUILD_BUILD_DIR", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]
            .iter()
            .find_map(|name| lender.host.variable(name))
            .map(Utf8PathBuf::from);
        let users = lender.checkout.join(configured.as_deref().map_or(target.as_str(), Utf8Path::as_str));
        // A shared folder would leave red's binaries to the user's next `cargo test`.
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            borrowing.set(name, lender.worktree.join(target.as_str()));
        }
        let from = lender.host.real_path(&users).filter(|_| lender.may_borrow);
        let build = BuildFolder {
            path: target,
            seed: from,
            is_worth_copying: speeds_up_a_build,
            // rustc writes these under another name, and then renames them.
            is_never_edited: |path| {
                path.starts_with("debug/deps")
                    && path.extension().is_some_and(|it| it == "rlib" || it == "rmeta")
            },
            notices: Notices::Everything,
        };
        borrowing.loans.push(Loan::Build(build));
        borrowing.loans.extend(lender.ignored_named(&["Cargo.lock"]).map(Loan::Copy));
        borrowing.loans.push(Loan::Keep(lockfile));
        borrowing
    }
}

impl Shortcuts for Rust {
    fn listing(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let list = Channel::Stream(Format::List { before: "", after: ": test" });
        let listing =
            |part: Part| Part { test: part.test.args(["--", "--list"]).reporting(list.clone()), ..part };
        command::commands(targets, project).into_iter().map(listing).collect()
    }
}

fn divide_manifest(old_text: &str, new_text: &str) -> Option<SplitFile> {
    let (old, new) = (&manifest::toml(old_text)?, &manifest::toml(new_text)?);
    let mut test_parts = vec![keys(&["dev-dependencies"]), keys(&["test"])];
    for (platform, _) in entries(&old["target"]).chain(entries(&new["target"])) {
        test_parts.push(keys(&["target", platform, "dev-dependencies"]));
    }
    let inherited = added_keys((old, new), &["workspace", "dependencies"]);
    manifest::divide((old, new), &test_parts, &inherited, |parts| {
        manifest::graft_toml(old_text, new_text, parts)
    })
}

/// The outermost folder with a manifest, above where the work is.
fn workspace(lender: &Lender) -> Option<RepoPath> {
    let outermost =
        |folder: &RepoPath| folder.ancestors().filter(|above| lender.files.has(&above.join(MANIFEST))).last();
    let any = || lender.files.paths().iter().find(|path| path.name() == MANIFEST).map(RepoPath::parent);
    lender.folders.iter().find_map(outermost).or_else(any)
}

/// Compiled dependencies. The project's own binaries are large, and are rebuilt in any case.
fn speeds_up_a_build(path: &std::path::Path) -> bool {
    let Some(path) = Utf8Path::from_path(path) else { return false };
    match path.iter().collect::<Vec<_>>()[..] {
        [".rustc_info.json" | "debug"] | ["debug", "deps"] | ["debug", ".fingerprint" | "build", ..] => true,
        ["debug", "deps", _] => path.extension().is_some_and(|extension| extension != "o"),
        _ => false,
    }
}
