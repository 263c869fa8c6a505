//! The private repository's own files. Writing them directly brings no templates or hooks along.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;

use camino::Utf8Path;

use crate::ecosystem;
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::model::text::quote;
use crate::system::git::{Repo, lfs};
use crate::system::sandbox::Sandbox;

/// Its name changes with the slot's layout, so that an older slot is emptied.
const FORMAT_FILE: &str = "object-format-3";

/// The user's settings that decide what a checked-out file looks like.
const SHARED_SETTINGS: &[&str] = &[
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.excludesfile",
    "core.attributesfile",
];

/// Whether the objects there are of another kind than this repository's.
pub fn is_foreign(git_dir: &Utf8Path, repo: &Repo) -> bool {
    !fs::read_to_string(git_dir.join(FORMAT_FILE)).is_ok_and(|format| format == repo.object_format)
}

/// Once a run. Only the index stays from the last one, so no object outlives the untracked file that it came from.
pub fn lay_out(files: &Sandbox, git_dir: &Utf8Path, repo: &Repo) -> Result<()> {
    let write = |name: &str, content: &[u8]| {
        files.write(git_dir.join(name), content).doing("write", git_dir.join(name))
    };
    // Without its index git writes every file again, and so fills in pointers that LFS has since fetched.
    let stock = lfs::stock(repo).to_string();
    let has_same_stock = fs::read_to_string(git_dir.join("lfs-stock")).is_ok_and(|known| known == stock);
    let stays =
        |path: &std::path::Path| path.ends_with("index") && has_same_stock || path.ends_with(FORMAT_FILE);
    files
        .prune(git_dir, stays)
        .and_then(|()| files.create_folder(git_dir.join("refs")))
        .doing("clear", git_dir)?;
    write("lfs-stock", stock.as_bytes())?;
    write("HEAD", b"ref: refs/heads/none\n")?;
    write("config", config(git_dir, repo).as_bytes())?;
    write("objects/info/alternates", format!("{}\n", repo.objects).as_bytes())?;
    if is_foreign(git_dir, repo) {
        write(FORMAT_FILE, repo.object_format.as_bytes())?;
    }
    for name in ["shallow", "info/attributes"] {
        fs::read(repo.common_dir.join(name)).ok().map(|content| write(name, &content)).transpose()?;
    }
    let installed: String = ecosystem::installed().flat_map(|glob| ["\n", glob]).collect();
    write("info/exclude", &[fs::read(&repo.exclude).unwrap_or_default(), installed.into_bytes()].concat())?;
    // Builds take their version from `git describe`, and some tests compare with a branch.
    let refs =
        ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    write("packed-refs", &repo.git.output(&refs)?)
}

/// Before each side, since a setup command may have changed any of these.
pub fn reset(files: &Sandbox, git_dir: &Utf8Path, root: &Utf8Path, repo: &Repo) -> Result<()> {
    files.remove(git_dir.join("index.lock")).doing("unlock", git_dir)?;
    files.write(git_dir.join("config"), config(git_dir, repo)).doing("write to", git_dir)?;
    files.write(root.join(".git"), format!("gitdir: {git_dir}\n")).doing("write to", root)
}

/// On the checkout's `branch`, since tests and builds may ask for its name.
pub fn set_head(files: &Sandbox, git_dir: &Utf8Path, branch: Option<&str>, commit: &Id) -> Result<()> {
    let on_branch = branch.map(|name| files.write(git_dir.join("HEAD"), format!("ref: {name}\n")));
    let written = on_branch
        .unwrap_or(Ok(()))
        .and_then(|()| files.write(git_dir.join(branch.unwrap_or("HEAD")), format!("{commit}\n")));
    written.doing("write to", git_dir)
}

pub fn borrow_objects(files: &Sandbox, git_dir: &Utf8Path, objects: &Utf8Path) -> Result<()> {
    let path = git_dir.join("objects/info/alternates");
    if fs::read_to_string(&path).is_ok_and(|known| known.lines().any(|line| line == objects)) {
        return Ok(());
    }
    // Both sides are composed at once. `writeln!` would write in two parts, between which the other's line can come.
    let line = format!("{objects}\n");
    files.append_to(&path).and_then(|mut file| file.write_all(line.as_bytes())).doing("write", &path)
}

fn config(git_dir: &Utf8Path, repo: &Repo) -> String {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n"));
    let mut config =
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nbare = false\nfsync = none\n".to_owned();
    // Files get the line ends that the checkout's have, so git itself converts none on the way out.
    let converts = repo.setting("core.autocrlf").is_some_and(|value| value != "false");
    let _ = writeln!(config, "eol = lf\nautocrlf = {}", if converts { "input" } else { "false" });
    if repo.object_format != "sha1" {
        let _ = writeln!(
            config,
            "repositoryformatversion = 1\n[extensions]\nobjectformat = {}",
            repo.object_format
        );
    }
    for (key, value) in lfs::offline_settings(git_dir) {
        let _ = writeln!(config, "[lfs]\n{key} = {}", quoted(&value));
    }
    for (name, value) in &repo.settings {
        let Some((section, key)) = name.rsplit_once('.') else { continue };
        let _ = match section.strip_prefix("filter.") {
            // git-crypt only reads its keys, which are in the user's repository.
            Some(filter) if filter.starts_with("git-crypt") && key != "required" => {
                let command = format!("GIT_DIR={} {value}", quote(repo.git_dir.as_str()));
                writeln!(config, "[filter {}]\n{key} = {}", quoted(filter), quoted(&command))
            }
            // Another filter may fail without them. Files that the checkout has are then copied from there.
            Some(filter) if key != "required" => {
                writeln!(config, "[filter {}]\n{key} = {}", quoted(filter), quoted(value))
            }
            None if SHARED_SETTINGS.contains(&name.as_str()) => {
                writeln!(config, "[{section}]\n{key} = {}", quoted(value))
            }
            _ => Ok(()),
        };
    }
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_that_are_borrowed_at_the_same_time_each_get_a_line() {
        let temporary = tempfile::tempdir().unwrap();
        let git_dir = Utf8Path::from_path(temporary.path()).unwrap();
        let files = Sandbox::open(git_dir).unwrap();
        files.create_folder(git_dir.join("objects/info")).unwrap();
        let borrow = |side: &str| {
            for number in 0..500 {
                borrow_objects(&files, git_dir, Utf8Path::new(&format!("/{side}{number}"))).unwrap();
            }
        };
        crate::system::git::both(|| borrow("red"), || borrow("green"));
        let listed = fs::read_to_string(git_dir.join("objects/info/alternates")).unwrap();
        assert_eq!(listed.lines().filter(|line| line.matches('/').count() == 1).count(), 1000);
    }
}
