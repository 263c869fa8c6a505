//! The files beside `package.json` that say which packages are installed.

use yaml_rust2::{Yaml, YamlLoader};

use crate::ecosystem::manifest::{self, entries};
use crate::ecosystem::{ANY_PACKAGE, Pins, Project};
use crate::model::path::RepoPath;
use crate::model::text::digest;

const MANAGERS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

/// The package manager whose lockfile is the nearest, and the folder of that. Of several there, an installed one wins.
pub fn nearest(folder: &RepoPath, project: Project) -> Option<(&'static str, RepoPath)> {
    let manager_in = |above: &RepoPath| {
        let locking = MANAGERS.iter().filter(|(name, _)| project.files.has(&above.join(name)));
        locking.map(|(_, manager)| *manager).min_by_key(|manager| !project.host.has_program(manager))
    };
    folder.ancestors().find_map(|above| Some((manager_in(&above)?, above)))
}

pub fn is_pinning(path: &RepoPath) -> bool {
    MANAGERS.iter().any(|(name, _)| *name == path.name())
        || path.name() == "pnpm-workspace.yaml"
        || path.extension() == "prisma"
        || path.extension() == "patch" && path.parent().name() == "patches"
}

/// `@a/b@1.0` as its name and what follows that.
fn name_and_version(package: &str) -> Option<(String, String)> {
    let at = package.get(1..)?.find('@')? + 1;
    Some((package[..at].to_owned(), package[at + 1..].to_owned()))
}

/// patch-package, pnpm and Yarn each name a patch in their own way.
fn patched_package(file: &str) -> String {
    let is_before_the_version =
        |(at, mark): &(usize, &str)| *at > 0 && file[at + mark.len()..].starts_with(char::is_numeric);
    let version = file.match_indices(['@', '+']).find(is_before_the_version).map(|(at, _)| at);
    let name = &file[..version.or(file.find("-npm-")).unwrap_or(file.len())];
    name.trim_end_matches(".patch").replace('+', "/").replace("__", "/")
}

fn mapping(node: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    node.as_hash().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str()?, value)))
}

fn of_pnpm(text: &str) -> Option<Pins> {
    let pin = |(key, _): (&str, &Yaml)| {
        // Its peers stand in brackets. Before version 6 they followed an underscore, and the version a slash.
        let package = key.trim_start_matches('/').split('(').next()?;
        let old_form =
            || package.rsplit_once('/').map(|(name, version)| (name.to_owned(), version.to_owned()));
        name_and_version(package).or_else(old_form)
    };
    let documents = YamlLoader::load_from_str(text).ok()?;
    Some(documents.iter().flat_map(|it| mapping(&it["packages"])).filter_map(pin).collect())
}

fn of_pnpm_workspace(text: &str) -> Option<Pins> {
    let documents = YamlLoader::load_from_str(text).ok()?;
    let settings = documents.first().unwrap_or(&Yaml::Null);
    let catalogs = mapping(&settings["catalogs"]).map(|(_, catalog)| catalog);
    let tables =
        ["catalog", "overrides", "patchedDependencies"].map(|key| &settings[key]).into_iter().chain(catalogs);
    let version = |value: &Yaml| value.as_str().map_or_else(|| format!("{value:?}"), str::to_owned);
    Some(tables.flat_map(mapping).map(|(name, value)| (name.to_owned(), version(value))).collect())
}

/// Yarn 1 writes no YAML, but in both forms a package's version stands on the line below its name.
fn of_yarn(text: &str) -> Pins {
    let pin = |(package, below): (&str, &str)| {
        let version = below.strip_prefix("  version")?.trim_matches([':', ' ', '"']);
        Some((name_and_version(package.trim_start_matches('"'))?.0, version.to_owned()))
    };
    text.lines().zip(text.lines().skip(1)).filter_map(pin).collect()
}

fn of_bun(text: &str) -> Option<Pins> {
    let lock = manifest::lenient_json(text)?;
    Some(
        entries(&lock["packages"])
            .filter_map(|(_, package)| name_and_version(package[0].as_str()?))
            .collect(),
    )
}

fn of_npm(text: &str) -> Option<Pins> {
    let lock = manifest::json(text)?;
    let new = entries(&lock["packages"])
        .filter_map(|(path, package)| Some((path.rsplit_once("node_modules/")?.1, package)));
    let old = entries(&lock["dependencies"]).map(|(name, package)| (name.as_str(), package));
    let pins = new
        .chain(old)
        .filter_map(|(name, package)| Some((name.to_owned(), package["version"].as_str()?.to_owned())));
    Some(pins.collect())
}

/// `None` if the file cannot be parsed.
pub fn pins(path: &RepoPath, text: &str) -> Option<Pins> {
    let only = |package: &str, version: String| Some(Pins::from([(package.to_owned(), version)]));
    match (path.name(), path.extension()) {
        (_, "prisma") => only("@prisma/client", digest(text)),
        (name, "patch") => only(&patched_package(name), format!("patch {}", digest(text))),
        ("pnpm-workspace.yaml", _) => of_pnpm_workspace(text),
        ("pnpm-lock.yaml", _) => of_pnpm(text),
        ("yarn.lock", _) => Some(of_yarn(text)),
        ("bun.lock", _) => of_bun(text),
        ("bun.lockb", _) => only(ANY_PACKAGE, digest(text)),
        _ => of_npm(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_lockfile_gives_the_package_and_its_version() {
        for (name, text) in [
            ("pnpm-lock.yaml", "packages:\n    '@a/b@1.2.0(c@3.0.0)':\n        dev: true\n"),
            ("pnpm-lock.yaml", "packages:\n  /@a/b/1.2.0:\n    dev: true\n"),
            ("pnpm-workspace.yaml", "packages: [apps/*]\ncatalogs:\n  old: {'@a/b': 1.2.0}\n"),
            ("yarn.lock", "\"@a/b@^1.0\", \"@a/b@^1.1\":\n  version \"1.2.0\"\n"),
            ("yarn.lock", "__metadata:\n  version: 8\n\n\"@a/b@npm:^1.0\":\n  version: 1.2.0\n"),
            ("bun.lock", r#"{"packages": {"@a/b": ["@a/b@1.2.0", "", {}],},}"#),
            ("package-lock.json", r#"{"packages": {"node_modules/@a/b": {"version": "1.2.0"}}}"#),
        ] {
            assert_eq!(
                pins(&name.into(), text),
                Some(Pins::from([("@a/b".into(), "1.2.0".into())])),
                "{text}"
            );
        }
        for file in ["@a+b+1.2.0.patch", "@a__b@1.2.0.patch", "@a__b.patch"] {
            assert_eq!(patched_package(file), "@a/b");
        }
    }
}
