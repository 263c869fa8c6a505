//! How a commit or the checkout differs from an anchor. The user's index and objects are only read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bstr::ByteSlice;
use camino::Utf8Path;

use super::command::{Git, both, fields, quoted};
use super::{Repo, lfs};
use crate::error::{Doing, Error, Result};
use crate::model::content::{Change, Changes, Entry, Id, Mode};
use crate::model::path::RepoPath;
use crate::system::unix;

const RAW: [&str; 5] = ["--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];

#[derive(Debug, Default)]
pub struct Snapshot {
    pub changes: Changes,
    pub untracked: BTreeSet<RepoPath>,
    /// Files whose edits the user has told git to overlook.
    pub local: BTreeSet<RepoPath>,
    /// New files that hold the tool's Markdown, and so are left out of `changes`.
    pub bodies: BTreeSet<RepoPath>,
    /// Files with unresolved conflicts.
    pub conflicted: BTreeSet<RepoPath>,
    /// The checkout's [`Repo::listing`]. Empty for a commit.
    pub listing: Vec<u8>,
}

impl Snapshot {
    /// Conflict markers would fail a test on either side.
    pub fn require_no_conflicts(&self) -> Result<()> {
        if self.conflicted.is_empty() {
            return Ok(());
        }
        let files: Vec<_> = self.conflicted.iter().take(20).map(ToString::to_string).collect();
        Err(Error::repository(format!("these files have unresolved conflicts: {}", files.join(", ")))
            .help("resolve them and `git add` them, then run the same command again"))
    }
}

fn entry(mode: &str, id: &str) -> Option<Entry> {
    Some(Entry { mode: Mode::from_octal(mode)?, id: Id::parse(id)? })
}

/// Git gives an id of zeros for a file that it has not hashed.
fn is_hashed(entry: &Entry) -> bool {
    entry.id.as_str().bytes().any(|digit| digit != b'0')
}

fn parse_raw(output: &[u8]) -> Changes {
    let mut fields = fields(output);
    let next = || {
        let (header, path) = (fields.next()?.to_str_lossy(), fields.next()?);
        let [old_mode, new_mode, old_id, new_id, ..] =
            header.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some((
            RepoPath::from_bytes(path),
            Change { old: entry(old_mode, old_id), new: entry(new_mode, new_id) },
        ))
    };
    std::iter::from_fn(next).collect()
}

pub fn between(git: &Git, old: &Id, new: &Id) -> Result<Changes> {
    Ok(parse_raw(
        &git.output(&[&["diff-tree", "-r"], &RAW[..], &[old.as_str(), new.as_str(), "--"]].concat())?,
    ))
}

/// From `tree` to the index.
pub fn of_index(git: &Git, tree: &Id) -> Result<Changes> {
    Ok(parse_raw(&git.output(&[&["diff-index", "--cached"], &RAW[..], &[tree.as_str(), "--"]].concat())?))
}

/// With `objects`, the files that git does not have yet are written to that private folder.
pub fn of_checkout(repo: &Repo, anchor: &Id, objects: Option<&Utf8Path>) -> Result<Snapshot> {
    let (git, _storage) = lfs::storing_elsewhere(repo, objects)?;
    let (diff, listed) = both(
        || git.output(&[&["diff-index"], &RAW[..], &[anchor.as_str(), "--"]].concat()),
        || repo.listing(),
    );
    let mut snapshot = Snapshot { changes: parse_raw(&diff?), listing: listed?, ..Snapshot::default() };
    // Each file that must be looked at on disk, with its mode if the index has one.
    let mut unread: BTreeMap<RepoPath, Option<Mode>> = BTreeMap::new();
    let (mut flagged, mut environments) = (BTreeSet::new(), HashMap::new());
    for line in fields(&snapshot.listing).filter(|line| !line.starts_with(b"H") && !line.ends_with(b"/")) {
        let path = RepoPath::from_bytes(line.get(2..).unwrap_or_default());
        match line[0] {
            b'?' if repo.environment_around(&path, &mut environments).is_some() => continue,
            b'M' => drop(snapshot.conflicted.insert(path.clone())),
            b'?' => drop(snapshot.untracked.insert(path.clone())),
            // Outside a sparse checkout, a missing file is not a deleted one.
            b'S' | b's' if path.under(&repo.top).symlink_metadata().is_err() => continue,
            // Under assume-unchanged and skip-worktree, git does not look at the file.
            _ => drop(flagged.insert(path.clone())),
        }
        unread.insert(path, None);
    }
    let overlooked: BTreeMap<_, _> = index_entries(repo, &flagged)?.into_iter().collect();
    for (path, indexed) in overlooked.clone() {
        unread.insert(path.clone(), Some(indexed.mode));
        snapshot.changes.entry(path).or_insert(Change { old: Some(indexed.clone()), new: Some(indexed) });
    }
    for (path, new) in snapshot.changes.iter().filter_map(|(path, change)| Some((path, change.new.as_ref()?)))
    {
        if !is_hashed(new) || new.mode == Mode::Submodule {
            unread.insert(path.clone(), Some(new.mode));
        }
    }

    let (submodules, files): (Vec<_>, Vec<_>) =
        unread.into_iter().partition(|(_, mode)| *mode == Some(Mode::Submodule));
    for (path, new) in hash(repo, &git, files, objects)? {
        if overlooked.get(&path).is_some_and(|indexed| new.as_ref() != Some(indexed)) {
            snapshot.local.insert(path.clone());
        }
        snapshot.changes.entry(path).or_insert(Change { old: None, new: None }).new = new;
    }
    for (path, _) in submodules {
        add_submodule(repo, &path, objects, &mut snapshot)?;
    }
    snapshot.changes.retain(|_, change| change.old != change.new);
    Ok(snapshot)
}

fn index_entries(repo: &Repo, paths: &BTreeSet<RepoPath>) -> Result<Vec<(RepoPath, Entry)>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let parse = |line: &[u8]| {
        let (header, path) = line.split_once_str("\t")?;
        let mut words = header.to_str().ok()?.split(' ');
        Some((RepoPath::from_bytes(path), entry(words.next()?, words.next()?)?))
    };
    Ok(fields(&repo.git.output(&["ls-files", "-z", "--stage"])?)
        .filter_map(parse)
        .filter(|(path, _)| paths.contains(path))
        .collect())
}

/// A submodule counts as the commit that it is at, and the files in it that differ from that.
fn add_submodule(
    repo: &Repo,
    path: &RepoPath,
    objects: Option<&Utf8Path>,
    snapshot: &mut Snapshot,
) -> Result<()> {
    let Some(submodule) = repo.submodule(path)? else { return Ok(()) };
    let head = submodule.commit("HEAD")?;
    let inside = of_checkout(&submodule, &head, objects)?;
    if let Some(change) = snapshot.changes.get_mut(path) {
        change.new = Some(Entry { mode: Mode::Submodule, id: head });
    }
    snapshot
        .changes
        .extend(inside.changes.into_iter().map(|(below, change)| (path.join(below.as_str()), change)));
    snapshot.untracked.extend(inside.untracked.iter().map(|below| path.join(below.as_str())));
    Ok(())
}

fn hash(
    repo: &Repo,
    git: &Git,
    files: Vec<(RepoPath, Option<Mode>)>,
    objects: Option<&Utf8Path>,
) -> Result<Vec<(RepoPath, Option<Entry>)>> {
    let trusts_modes = repo.setting("core.filemode") != Some("false");
    let (mut input, mut modes, mut link_files) = (Vec::new(), Vec::new(), None);
    for (index, (path, indexed)) in files.iter().enumerate() {
        let on_disk = path.under(&repo.top);
        let mode = on_disk.symlink_metadata().ok().and_then(|found| match found.file_type() {
            kind if kind.is_symlink() => Some(Mode::Link),
            kind if !kind.is_file() => None,
            _ if !trusts_modes => indexed.or(Some(Mode::File)),
            _ => Some(if unix::files::mode(&found) & 0o100 == 0 { Mode::File } else { Mode::Executable }),
        });
        modes.push(mode);
        if on_disk.is_symlink() {
            // `hash-object` follows links, so it is given a file that holds the link's target.
            let folder = match &mut link_files {
                Some(folder) => folder,
                None => link_files.insert(tempfile::tempdir().doing("create", "a temporary folder")?),
            };
            let file = folder.path().join(index.to_string());
            #[expect(clippy::disallowed_methods, reason = "the folder is new, and holds no link")]
            on_disk
                .read_link()
                .and_then(|target| std::fs::write(&file, target.as_os_str().as_encoded_bytes()))
                .doing("read the link", path)?;
            input.extend(
                quoted(&RepoPath::from_bytes(file.as_os_str().as_encoded_bytes())).into_iter().chain([b'\n']),
            );
        } else if mode.is_some() {
            input.extend(quoted(path).into_iter().chain([b'\n']));
        }
    }
    let listed = match objects {
        _ if input.is_empty() => Vec::new(),
        Some(objects) => git
            .clone()
            .with("GIT_OBJECT_DIRECTORY", objects)
            .feed(&["hash-object", "-w", "--stdin-paths"], input)?,
        None => git.feed(&["hash-object", "--stdin-paths"], input)?,
    };
    let mut ids = listed.lines().filter_map(|line| Id::parse(line.to_str().ok()?));
    let mut hashed = |mode| {
        ids.next()
            .map(|id| Entry { mode, id })
            .ok_or_else(|| Error::repository("git hash-object left out a file"))
    };
    files
        .into_iter()
        .zip(modes)
        .map(|((path, _), mode)| Ok((path, mode.map(&mut hashed).transpose()?)))
        .collect()
}
