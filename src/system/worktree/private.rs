//! The private repository's own files. Writing them directly brings no templates or hooks along.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;

use camino::Utf8Path;

use crate::ecosystem;
use crate::error::{Doing, Result};
use crate::model::content::Id;
use crate::system::disk;
use crate::system::git::{Repo, lfs};

/// The user's settings that decide what a checked-out file looks like.
const SHARED_SETTINGS: &[&str] = &[
    "core.autocrlf",
    "core.eol",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.excludesfile",
    "core.attributesfile",
];

fn write(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    let replace = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        disk::remove(path.as_ref())?;
        fs::write(path, content)
    };
    replace().doing("write", path)
}

/// Whether the objects there are of another kind than this repository's.
pub fn is_foreign(git_dir: &Utf8Path, repo: &Repo) -> bool {
    !fs::read_to_string(git_dir.join("object-format")).is_ok_and(|format| format == repo.object_format)
}

/// Once a run. Only the index and the objects stay from the last one.
pub fn lay_out(git_dir: &Utf8Path, repo: &Repo) -> Result<()> {
    // Without its index git writes every file again, and so fills in pointers that LFS has since fetched.
    let stock = lfs::stock(repo).to_string();
    let has_same_stock = fs::read_to_string(git_dir.join("lfs-stock")).is_ok_and(|known| known == stock);
    let stays =
        |name: &str| name == "index" && has_same_stock || ["objects", "object-format"].contains(&name);
    let leftovers = git_dir.read_dir_utf8().into_iter().flatten().flatten();
    for entry in leftovers.filter(|entry| !stays(entry.file_name())) {
        disk::remove(entry.path().as_ref()).doing("remove", entry.path())?;
    }
    write(&git_dir.join("lfs-stock"), stock)?;
    fs::create_dir_all(git_dir.join("refs")).doing("create", git_dir)?;
    write(&git_dir.join("HEAD"), "ref: refs/heads/none\n")?;
    write(&git_dir.join("config"), config(git_dir, repo))?;
    write(&git_dir.join("objects/info/alternates"), format!("{}\n", repo.objects))?;
    if is_foreign(git_dir, repo) {
        write(&git_dir.join("object-format"), &repo.object_format)?;
    }
    for name in ["shallow", "info/attributes"] {
        if let Ok(content) = fs::read(repo.common_dir.join(name)) {
            write(&git_dir.join(name), content)?;
        }
    }
    let installed: String = ecosystem::installed().flat_map(|glob| ["\n", glob]).collect();
    write(
        &git_dir.join("info/exclude"),
        [fs::read(&repo.exclude).unwrap_or_default(), installed.into_bytes()].concat(),
    )?;
    // Builds take their version from `git describe`, and some tests compare with a branch.
    write(
        &git_dir.join("packed-refs"),
        repo.git.output(&[
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ])?,
    )
}

/// Before each side, since a setup command may have changed any of these.
pub fn reset(git_dir: &Utf8Path, root: &Utf8Path, repo: &Repo, commit: &Id) -> Result<()> {
    disk::remove(git_dir.join("index.lock").as_ref()).doing("unlock", git_dir)?;
    write(&git_dir.join("config"), config(git_dir, repo))?;
    set_head(git_dir, commit)?;
    write(&root.join(".git"), format!("gitdir: {git_dir}\n"))
}

pub fn set_head(git_dir: &Utf8Path, commit: &Id) -> Result<()> {
    write(&git_dir.join("HEAD"), format!("{commit}\n"))
}

pub fn borrow_objects(git_dir: &Utf8Path, objects: &Utf8Path) -> Result<()> {
    let path = git_dir.join("objects/info/alternates");
    if fs::read_to_string(&path).is_ok_and(|known| known.lines().any(|line| line == objects)) {
        return Ok(());
    }
    fs::File::options()
        .append(true)
        .open(&path)
        .and_then(|mut file| writeln!(file, "{objects}"))
        .doing("write", &path)
}

fn config(git_dir: &Utf8Path, repo: &Repo) -> String {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n"));
    let mut config = "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nbare = false\n".to_owned();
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
            // A filter may need keys that only the user's repository has.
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
