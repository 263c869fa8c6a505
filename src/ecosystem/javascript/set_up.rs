//! The files that a runner's settings or the test scripts have it load before the tests.

use super::{MANIFEST, is_a_module};
use crate::ecosystem::Names;
use crate::ecosystem::manifest::{self, entries};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::regex;

const SETTINGS: Names =
    Names(&[MANIFEST, ".mocharc*", "jest.config.*", "vitest.config.*", "vite.config.*", "ava.config.*"]);

fn in_settings(text: &str) -> Vec<String> {
    let setting = regex!(
        r#"(?:setupFiles\w*|global(?:Setup|Teardown)|\brequire|\bfile)["']? *:\s*(\[[^\]]*|[^\s,}]+)"#
    );
    let values = setting.captures_iter(text).map(|found| found.extract::<1>().1[0]);
    values.flat_map(|value| value.split(['"', '\''])).map(str::to_owned).collect()
}

/// A script names the product's files too, so only its options count.
fn in_manifest(text: &str) -> Vec<String> {
    let manifest = manifest::json(text).unwrap_or_default();
    let scripts = entries(&manifest["scripts"]).filter(|(name, _)| name.starts_with("test"));
    let options = scripts
        .filter_map(|(_, script)| script.as_str())
        .flat_map(|script| script.split([' ', '=']).zip(script.split([' ', '=']).skip(1)))
        .filter(|(option, _)| ["--require", "-r", "--import", "--file", "--preload"].contains(option))
        .map(|(_, file)| file.to_owned());
    let settings = ["jest", "mocha", "ava"].map(|runner| in_settings(&manifest[runner].to_string()));
    options.chain(settings.concat()).collect()
}

/// Those of `paths` that are loaded so.
pub fn among(paths: &[&RepoPath], files: &dyn Files) -> Vec<RepoPath> {
    let modules: Vec<_> = paths.iter().filter(|path| is_a_module(path)).collect();
    let may_name_one = |user: &&RepoPath| {
        SETTINGS.has(user.name()) && modules.iter().any(|path| path.is_within(&user.parent()))
    };
    let named_by = |user: &RepoPath| {
        let text = files.text(user).unwrap_or_default();
        let named = if user.name() == MANIFEST { in_manifest(&text) } else { in_settings(&text) };
        let folder = user.parent();
        named.into_iter().filter_map(move |it| folder.resolve(it.trim_start_matches("<rootDir>/")))
    };
    if modules.is_empty() {
        return Vec::new();
    }
    files.paths().iter().filter(may_name_one).flat_map(named_by).filter(|it| paths.contains(&it)).collect()
}
