//! JavaScript and TypeScript projects.

mod command;
mod outline;
mod plug_and_play;

use serde_json::Value;

use super::loan::{Lender, Loan, Made, Plan};
use super::manifest::{self, add_table, added_keys, entries, keys};
use super::{Dependencies, Division, Ecosystem, Project, Target, TestBlock};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::spec::Command;
use crate::model::text::{digest, quote, regex};

const MANIFEST: &str = "package.json";

pub struct JavaScript;

/// The manifests at and above `folder`, innermost first, each with its folder.
fn packages(folder: &RepoPath, files: &dyn Files) -> Vec<(RepoPath, Value)> {
    folder
        .ancestors()
        .filter_map(|folder| Some((folder.clone(), manifest::json(&files.text(&folder.join(MANIFEST))?)?)))
        .collect()
}

/// The manager, and how it installs without writing a lockfile.
fn package_manager(folder: &RepoPath, files: &dyn Files) -> (&'static str, &'static str) {
    let by_lockfile = [
        ("pnpm-lock.yaml", ("pnpm", "install --frozen-lockfile --config.confirmModulesPurge=false")),
        ("yarn.lock", ("yarn", "install --frozen-lockfile")),
        ("package-lock.json", ("npm", "ci")),
    ];
    let is_present = |lockfile| folder.ancestors().any(|above| files.has(&above.join(lockfile)));
    by_lockfile
        .into_iter()
        .find(|(lockfile, _)| is_present(lockfile))
        .map_or(("npm", "install --no-package-lock"), |(_, manager)| manager)
}

/// pnpm can inject copies of workspace packages, which hold the fix. Each becomes a link to the side's own.
fn injected_packages(modules: &RepoPath, lender: &Lender) -> Vec<(String, Made)> {
    let store = modules.join(".pnpm");
    let injected = |entry: String| {
        let found = regex!(r"^(@?[^@]+)@file\+([^_]+)").captures(&entry)?;
        let package = modules.parent().resolve(&found[2].replace('+', "/"))?;
        let copy = format!(".pnpm/{entry}/node_modules/{}", found[1].replace('+', "/"));
        lender
            .files
            .has(&package.join(MANIFEST))
            .then(|| (copy, Made::Link(lender.worktree.join(package.as_str()))))
    };
    lender.host.list(&lender.checkout.join(store.as_str())).into_iter().filter_map(injected).collect()
}

impl Ecosystem for JavaScript {
    fn is_manifest(&self, name: &str) -> bool {
        name == MANIFEST
    }

    fn lockfiles(&self) -> &'static [&'static str] {
        &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"]
    }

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

    fn installed(&self) -> &'static [&'static str] {
        // With no slash, a link to shared packages is covered too.
        &["node_modules", ".nyc_output/", ".turbo/", ".eslintcache", "*.tsbuildinfo"]
    }

    fn is_test_setting(&self, name: &str) -> bool {
        ["jest.", "vitest.", ".mocharc.", "ava.config.", "karma.conf.", "playwright.config.", "setupTests."]
            .iter()
            .any(|start| name.starts_with(start))
    }

    fn divides(&self, path: &RepoPath) -> bool {
        path.name() == MANIFEST || path.name().starts_with("vite.config.")
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<Division> {
        if path.name() != MANIFEST {
            // The settings may use imports from anywhere in the file, so red gets all of it.
            let differ = outline::test_settings(old) != outline::test_settings(new);
            return differ.then(|| Division { tests: Some(digest(new)), fix: None, red: new.to_owned() });
        }
        let (old, new) = (&manifest::json(old)?, &manifest::json(new)?);
        let mut test_parts = ["jest", "mocha", "ava", "tap"].map(|tool| keys(&[tool])).to_vec();
        let scripts = entries(&old["scripts"]).chain(entries(&new["scripts"])).map(|(name, _)| name);
        test_parts.extend(
            scripts
                .filter(|name| {
                    regex!(r"^(?:pre|post)?(?:test|check|verify|lint|spec|unit|e2e|ci$)").is_match(name)
                })
                .map(|name| keys(&["scripts", name])),
        );
        // Red can have new development packages only with the whole lockfile, or `npm ci` would refuse it.
        let mut expected = self.dependencies(MANIFEST, &new.to_string())?;
        let known = self.dependencies(MANIFEST, &old.to_string())?;
        expected.retain(|name, _| known.contains_key(name) || !name.ends_with(" (dev)"));
        if expected == known {
            test_parts.extend(added_keys((old, new), &["devDependencies"]));
        }
        manifest::divide((old, new), &test_parts, &[], |red| serde_json::to_string_pretty(red).ok())
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        command::tests_in(path, files)
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Command> {
        command::commands(targets, project)
    }

    fn install_command(&self, _manifest: &RepoPath, cwd: &RepoPath, project: Project) -> Option<String> {
        let (manager, install) = package_manager(cwd, project.files);
        Some(format!("{manager} {install}"))
    }

    fn build_command(&self, cwd: &RepoPath, files: &dyn Files) -> Option<String> {
        let (folder, _) = packages(cwd, files)
            .into_iter()
            .rfind(|(_, manifest)| manifest["scripts"]["build"].is_string())?;
        let (manager, _) = package_manager(&folder, files);
        let change_folder =
            if folder == *cwd { String::new() } else { format!("cd {} && ", quote(&folder.seen_from(cwd))) };
        Some(format!("{change_folder}{manager} run build"))
    }

    fn borrow(&self, lender: &Lender) -> Plan {
        let mut plan = Plan::default();
        let is_for_a_package =
            |path: &RepoPath| path.parent().is_top() || lender.files.has(&path.parent().join(MANIFEST));
        plan.loans.extend(
            lender
                .ignored_named(&["node_modules"])
                .filter(is_for_a_package)
                .map(|path| lender.packages(&path, injected_packages(&path, lender))),
        );
        let is_yarns = |path: &&RepoPath| {
            path.name().starts_with(".pnp.") || path.name() == ".yarn" || path.parent().name() == ".yarn"
        };
        plan.loans.extend(lender.ignored.iter().filter(is_yarns).cloned().map(|path| {
            if plug_and_play::MAPS.contains(&path.name()) {
                Loan::Relocated { path, relocate: plug_and_play::relocate }
            } else {
                Loan::Copy(path)
            }
        }));

        // pnpm would reinstall before a script, and task runners would replay the other side's result.
        plan.set("pnpm_config_verify_deps_before_run", "false");
        plan.set("TURBO_FORCE", "true");
        plan.set("NX_SKIP_NX_CACHE", "true");
        plan
    }
}
