//! Makes a copy equal to its source. Nothing is shared: a link or hard link would let tests write through.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{BorrowPlan, Scratch};
use crate::ecosystem;
use crate::ecosystem::loan::Made;
use crate::model::routes::Routes;
use crate::model::text::digest;
use crate::system::disk::{self, Stamp};
use crate::system::git::both;
use crate::system::unix::files as unix;
use crate::system::{console, signals};

/// A link to more than this, such as a data set, is left dangling.
const OUTSIDE_LIMIT_BYTES: u64 = 2 << 30;

type Entries = Vec<(PathBuf, Metadata)>;

/// What this run knows about the folders that it copies.
#[derive(Default)]
pub struct Copies {
    /// The state of each source, which is looked at once.
    sources: HashMap<Utf8PathBuf, u64>,
    /// What links lead to outside, each with the place for its copy.
    outside: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
    /// Those that the staged side has yet to copy.
    pending: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    used: HashSet<Utf8PathBuf>,
}

/// Written when a copy is complete. A file that changed after it was written by a test.
#[derive(Serialize, Deserialize)]
struct Receipt {
    source: u64,
    entries: usize,
    outside: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

impl Copies {
    pub fn want(&mut self, from: &Utf8Path, to: &Utf8Path) {
        self.outside.insert(from.to_owned(), to.to_owned());
        self.pending.push((from.to_owned(), to.to_owned()));
    }
}

/// `root` and all below it that is `wanted`, folders before their content. `None` if it is larger than `limit`.
fn list(root: &Path, wanted: impl Fn(&Path) -> bool, limit: u64) -> Option<Entries> {
    let (mut entries, mut bytes) = (Entries::new(), 0);
    entries.extend(root.symlink_metadata().ok().map(|found| (PathBuf::new(), found)));
    let mut done = 0;
    while let Some((folder, found)) = entries.get(done) {
        done += 1;
        bytes += found.len().max(4096);
        if bytes > limit {
            return None;
        }
        if found.is_dir() {
            let folder = folder.clone();
            let inside = root.join(&folder).read_dir().into_iter().flatten().flatten();
            let inside =
                inside.map(|it| (folder.join(it.file_name()), it)).filter(|(below, _)| wanted(below));
            entries.extend(inside.filter_map(|(below, entry)| Some((below, entry.metadata().ok()?))));
        }
    }
    Some(entries)
}

/// All of a copy. Each change of sides waits for this, so two threads share the folders at its top.
fn list_copy(root: &Path) -> Entries {
    let half = |wanted: u64| {
        let is_own = |below: &Path| below.iter().nth(1).is_some() || hash(&below) % 2 == wanted;
        list(root, is_own, u64::MAX).unwrap_or_default()
    };
    let (mut first, second) = both(|| half(0), || half(1));
    first.extend(second.into_iter().skip(1));
    first
}

/// For an entry at the top of a folder of packages. A cache there may hold code that was compiled from the fix.
fn is_a_cache(path: &Path) -> bool {
    ecosystem::PACKAGE_CACHES.iter().any(|name| path.ends_with(name)) || path.join("CACHEDIR.TAG").exists()
}

fn at(root: &Path, below: &Path) -> PathBuf {
    if below.as_os_str().is_empty() { root.to_owned() } else { root.join(below) }
}

impl Scratch<'_> {
    /// For a small file or folder, or one that is not there yet. `from` itself may be a link, and is followed.
    pub(super) fn copy_whole(
        &mut self,
        from: &Path,
        to: &Path,
        wanted: impl Fn(&Path) -> bool,
        plan: &BorrowPlan,
    ) -> io::Result<()> {
        let from = disk::resolved(from);
        let source = list(&from, wanted, u64::MAX).unwrap_or_default();
        let mut routes = plan.routes.clone();
        if let Some((from, to)) = Utf8Path::from_path(&from).zip(Utf8Path::from_path(to)) {
            routes.add(from, to);
        }
        // A build that is cut short must not pass for a whole one.
        let draft = self.files().folder.join("draft");
        self.files().remove(&draft)?;
        self.make_equal((&from, &source), (draft.as_ref(), to), Entries::new(), &routes)?;
        self.files().move_over(draft, to)
    }

    /// For installed packages, which are many: copies only what changed at the source or was changed by a test.
    pub(super) fn keep_equal(
        &mut self,
        from: Option<&Utf8Path>,
        to: &Utf8Path,
        overrides: &[(String, Made)],
        routes: &Routes,
    ) -> io::Result<()> {
        let on_top = to.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        on_top.filter(|path| is_a_cache(path)).try_for_each(|path| self.files().remove(path))?;
        let replaced: HashSet<_> = overrides.iter().map(|(name, _)| Path::new(name)).collect();
        let is_outside = from.is_some_and(|from| self.copies.outside.contains_key(from));
        let holds_the_cache = from.is_some_and(|from| self.files().folder.starts_with(from));
        let list_source = || {
            let Some(from) = from else { return Some(Entries::new()) };
            let is_disposable = |below: &Path| {
                let is_on_top = below.components().count() == 1;
                is_on_top && (below.ends_with(".git") || is_a_cache(&from.as_std_path().join(below)))
            };

            let wanted = |below: &Path| {
                !is_disposable(below) && !replaced.contains(below) && !ecosystem::is_never_read(below)
            };
            let limit = if is_outside { OUTSIDE_LIMIT_BYTES } else { u64::MAX };
            (!holds_the_cache).then(|| list(from.as_ref(), wanted, limit))?
        };
        let known = self.copies.sources.get(to).copied();
        let (listed, mut copy) = both(|| known.is_none().then(list_source), || list_copy(to.as_ref()));
        let state_of = |source: &Option<Entries>| {
            source
                .iter()
                .flatten()
                .filter(|(_, found)| !found.is_dir())
                .fold(hash(&(from, overrides)), |state, (path, found)| {
                    state.wrapping_add(hash(&(path, Stamp::of(found))))
                })
        };
        let state = known.unwrap_or_else(|| listed.as_ref().map_or(0, state_of));
        self.copies.sources.insert(to.to_owned(), state);
        self.copies.used.insert(to.to_owned());

        let receipt_file = self.files().folder.join("receipts").join(digest(to.as_str()));
        let receipt =
            std::fs::read(&receipt_file).ok().and_then(|it| serde_json::from_slice::<Receipt>(&it).ok());
        let finished = receipt_file.metadata().ok().map(|found| unix::changed_at(&found));

        let is_touched =
            |found: &Metadata| !found.is_dir() && finished.is_none_or(|at| unix::changed_at(found) >= at);
        let is_intact = |it: &Receipt| {
            it.source == state && it.entries == copy.len() && !copy.iter().any(|(_, it)| is_touched(it))
        };
        if let Some(receipt) = receipt.filter(is_intact) {
            receipt.outside.iter().for_each(|(from, to)| self.copies.want(from, to));
            return Ok(());
        }
        let Some(source) = listed.unwrap_or_else(list_source) else {
            console::progress(&format!(
                "a link leads to {}, which is too large to copy, so it dangles",
                from.unwrap_or(to)
            ));
            return self.files().remove(to);
        };
        if let Some(from) = from.filter(|_| copy.is_empty() && source.len() > 1) {
            console::progress(&format!(
                "copying {} into the scratch copy, once",
                from.strip_prefix(&self.repo.top).unwrap_or(from)
            ));
        }
        self.slot.note_growth()?;
        for (below, _) in copy.extract_if(.., |(_, found)| is_touched(found)) {
            self.files().remove(at(to.as_ref(), &below))?;
        }
        self.files().remove(&receipt_file)?;
        let mut routes = routes.clone();
        from.inspect(|from| routes.add(from, to));
        let wanted_before = self.copies.pending.len();
        self.make_equal((from.unwrap_or(to).as_ref(), &source), (to.as_ref(), to.as_ref()), copy, &routes)?;
        // The first of a name wins.
        for (name, made) in overrides.iter().rev() {
            match made {
                Made::File(text) | Made::Script(text) => self.files().write(to.join(name), text)?,
                Made::Link(target) => self.files().link(to.join(name), target)?,
            }
            matches!(made, Made::Script(_))
                .then(|| self.files().set_mode(to.join(name), 0o755))
                .transpose()?;
        }
        let entries = walkdir::WalkDir::new(to).into_iter().flatten().count();
        let receipt =
            Receipt { source: state, entries, outside: self.copies.pending[wanted_before..].to_vec() };
        // The clock of files ticks every few milliseconds, and the receipt must be later than the last of them.
        std::thread::sleep(std::time::Duration::from_millis(11));
        self.files().write(receipt_file, serde_json::to_vec(&receipt)?)
    }

    /// Writes below `to`, which holds `existing` and will be used at `used_at`.
    fn make_equal(
        &mut self,
        (from, source): (&Path, &Entries),
        (to, used_at): (&Path, &Path),
        existing: Entries,
        routes: &Routes,
    ) -> io::Result<()> {
        let by_path: HashMap<_, _> = source.iter().map(|(below, found)| (below, found)).collect();
        let mut equal = HashSet::new();
        for (below, found) in existing {
            let is_equal = |it: &&Metadata| {
                it.is_dir() && found.is_dir()
                    || it.is_file()
                        && found.is_file()
                        && it.len() == found.len()
                        && it.modified().ok() == found.modified().ok()
            };
            if by_path.get(&below).is_some_and(is_equal) {
                equal.insert(below);
            } else {
                self.files().remove(at(to, &below))?;
            }
        }
        to.parent().map(|parent| self.files().create_folder(parent)).transpose()?;
        let (mut files, mut twins, mut by_inode) = (Vec::new(), Vec::new(), HashMap::new());
        for (below, found) in source {
            let twin = (found.is_file() && unix::has_hard_links(found))
                .then(|| *by_inode.entry(unix::inode(found)).or_insert(below));
            if equal.contains(below) {
                continue;
            }
            let (original, copy) = (at(from, below), at(to, below));
            let is_a_launcher =
                found.len() < 64 << 10 && below.parent().is_some_and(|folder| folder.ends_with(".bin"));
            if found.is_dir() {
                self.files().create_folder(copy)?;
            } else if found.is_symlink() {
                let target =
                    self.route_link((&original, &at(used_at, below)), &original.read_link()?, routes);
                self.files().link(copy, target)?;
            } else if let Some(script) =
                (found.is_file() && is_a_launcher).then(|| std::fs::read_to_string(&original).ok()).flatten()
            {
                // Launchers may name the checkout.
                self.files().write(&copy, routes.rewrite(&script))?;
                self.files().set_mode(copy, unix::mode(found))?;
            } else if let Some(twin) = twin.filter(|twin| *twin != below) {
                twins.push((copy, at(to, twin)));
            } else if found.is_file() {
                files.push(below);
            }
        }
        let sandbox = self.files();
        let copy_all = |some: &[&PathBuf]| {
            some.iter().try_for_each(|below| match signals::received() {
                Some(_) => Err(io::ErrorKind::Interrupted.into()),
                None => sandbox.copy(&at(to, below), &at(from, below)),
            })
        };
        let (first, second) = files.split_at(files.len() / 2);
        let (first, second) = both(|| copy_all(first), || copy_all(second));
        first.and(second)?;
        twins.iter().try_for_each(|(copy, twin)| sandbox.hard_link(copy, twin))
    }

    /// Copies what links lead to, and then what the links in those copies lead to.
    pub(super) fn copy_link_targets(&mut self, routes: &Routes) -> io::Result<()> {
        let mut done = HashSet::new();
        while let Some((from, to)) = self.copies.pending.pop() {
            if done.insert(from.clone()) {
                self.keep_equal(Some(&from), &to, &[], routes)?;
            }
        }
        Ok(())
    }

    pub(super) fn drop_unused_copies(&self) -> io::Result<()> {
        let is_used = |folder: &Path| self.copies.used.iter().any(|used| used.starts_with(folder));
        self.files().prune(self.files().folder.join("outside"), is_used)
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
