//! Yarn's Plug'n'Play map, which finds the global cache by paths relative to the project.

use camino::Utf8Path;
use regex::Captures;

use crate::model::path::RepoPath;
use crate::model::text::regex;

pub const MAPS: &[&str] = &[".pnp.cjs", ".pnp.js", ".pnp.data.json"];

/// The map of a project in `from`, for its copy in `to`. Paths inside the project stay as they are.
pub fn relocate(map: &str, from: &Utf8Path, to: &Utf8Path) -> String {
    let [from, to] = [from, to].map(|folder| RepoPath::from(folder.as_str().trim_matches('/')));
    // In a virtual path, a number says how many folders to go up from `.yarn`.
    let location =
        regex!(r#"("packageLocation": ")(?:(\./\.yarn/__virtual__/[^/"]+/)([0-9]{1,3})/|\.\./)([^"]*)""#);
    let relocated = |found: &Captures| {
        let ups = found.get(3).map_or(Some(1), |ups| ups.as_str().parse::<usize>().ok()?.checked_sub(1));
        let outside = format!("{}{}", "../".repeat(ups.filter(|&ups| ups > 0)?), &found[4]);
        let path = from.resolve(&outside)?.seen_from(&to);
        Some(match found.get(2) {
            Some(name) => {
                let below = path.trim_start_matches("../");
                let ups = (path.len() - below.len()) / "../".len() + 1;
                format!("{}{}{ups}/{below}/\"", &found[1], name.as_str())
            }
            None => format!("{}{path}/\"", &found[1]),
        })
    };
    location.replace_all(map, |found: &Captures| relocated(found).unwrap_or(found[0].to_owned())).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_leave_the_project_are_rewritten() {
        for (old, new) in [
            ("./", "./"),
            ("./packages/a/", "./packages/a/"),
            ("./.yarn/__virtual__/a-1/1/packages/a/", "./.yarn/__virtual__/a-1/1/packages/a/"),
            ("./.yarn/__virtual__/a-1/0/cache/a.zip/", "./.yarn/__virtual__/a-1/0/cache/a.zip/"),
            ("../../.yarn/a.zip/a/", "../../../.yarn/a.zip/a/"),
            ("./.yarn/__virtual__/a-1/3/.yarn/a.zip/a/", "./.yarn/__virtual__/a-1/4/.yarn/a.zip/a/"),
        ] {
            let map = |path| format!(r#"  "packageLocation": "{path}",\"#);
            assert_eq!(relocate(&map(old), "/u/code/app/".into(), "/u/.cache/w/app".into()), map(new));
        }
    }
}
