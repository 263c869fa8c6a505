//! The cache folder: one locked slot for each checkout, and a limit on their size.

use std::collections::HashSet;
use std::fs::{File, TryLockError};

use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::variable;
use super::sandbox::Sandbox;
use super::unix::files::{self as unix, inode};
use super::{console, disk, signals};
use crate::error::{Doing, Error, Result};
use crate::model::text::digest;

const UNUSED_LIMIT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// Measuring a slot takes a walk over all its files, so a figure is trusted for this long unless packages were copied.
const SIZE_LIFETIME: Duration = Duration::from_secs(60);
/// It holds the checkout's path, and its time is that of the last use.
const LOCK: &str = "lock";
const SIZE: &str = "size";
const SLOT_NAME_LENGTH: usize = 16;

#[derive(Debug, Clone)]
pub struct Cache {
    pub folder: Utf8PathBuf,
}

/// A checkout's part of the cache. No other process uses it while this lives.
pub struct Slot {
    pub files: Sandbox,
    pub lock: File,
}

impl Cache {
    pub fn of_user() -> Result<Self> {
        let absolute = |name| variable(name).map(Utf8PathBuf::from).filter(|path| path.is_absolute());
        let home = absolute("XDG_CACHE_HOME").or(absolute("HOME").map(|home| home.join(".cache")));
        let usual = home.map(|home| home.join("git-regression-proof"));
        let is_writable = |folder: &Utf8PathBuf| {
            folder
                .ancestors()
                .find(|above| above.exists())
                .is_some_and(|it| it.is_dir() && unix::can_write(it.as_ref()))
        };
        usual.filter(is_writable).map_or_else(Self::temporary, |folder| Ok(Self { folder }))
    }

    /// For a home folder that is read-only, as in a coding agent's sandbox.
    fn temporary() -> Result<Self> {
        let folder = std::env::temp_dir().join(format!("git-regression-proof-{}", unix::user_id()));
        // Anyone can make a folder of this name first, and would then see and change the scratch copy.
        let is_private = unix::create_folders(&folder, 0o700).is_ok() && unix::is_private_folder(&folder);
        let folder = Utf8PathBuf::try_from(folder).ok().filter(|_| is_private).ok_or_else(|| {
            Error::repository(
                "there is no private folder for the scratch copy, in the cache or among temporary files",
            )
            .help("set XDG_CACHE_HOME to a folder that is writable and has room")
        })?;
        Ok(Self { folder })
    }

    /// The folder with links resolved, as tests will see it, whether or not it exists yet.
    pub fn slot_folder(&self, checkout: &Utf8Path) -> Utf8PathBuf {
        let resolved = disk::resolved(self.folder.as_ref()).try_into().unwrap_or(self.folder.clone());
        resolved.join(&digest(checkout.as_str())[..SLOT_NAME_LENGTH])
    }

    /// Waits while another run has the slot. The checkout is the first of `worktrees`.
    pub fn claim(&self, worktrees: &[Utf8PathBuf]) -> Result<Slot> {
        let folder = self.slot_folder(&worktrees[0]);
        if worktrees.iter().any(|top| folder.starts_with(top)) {
            let message = format!(
                "the cache folder {} is inside the checkout, where tests would find the fixed code",
                self.folder
            );
            return Err(Error::usage(message).help("set XDG_CACHE_HOME to a folder outside it"));
        }
        let mut has_waited = false;
        let slot = loop {
            // It holds copies of untracked files, so it is for this user alone.
            let files = Sandbox::create(&folder, 0o700).doing("create", &folder);
            let files = files.map_err(|error| {
                error.help("set XDG_CACHE_HOME to a folder that is writable and has room")
            })?;
            if let Some(slot) = Slot::try_lock(files).doing("lock", &folder)? {
                break slot;
            }
            if !std::mem::replace(&mut has_waited, true) {
                console::progress("waiting for another run in this checkout");
            }
            signals::check()?;
            std::thread::sleep(Duration::from_millis(50));
        };
        let note_use = || {
            slot.lock.set_len(0)?;
            std::io::Write::write_all(&mut &slot.lock, worktrees[0].as_str().as_bytes())
        };
        note_use().doing("mark as used", &folder)?;
        Ok(slot)
    }

    /// Drops the slots of checkouts that are gone or long unused, then the least recently used to fit `limit_mb`.
    pub fn trim(&self, limit_mb: u64) {
        let mut slots = Vec::new();
        for entry in self.folder.read_dir_utf8().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_a_slot = name.len() == SLOT_NAME_LENGTH
                && name.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
            if !is_a_slot || entry.path().is_symlink() {
                continue;
            }
            let lock = entry.path().join(LOCK);
            let used = lock.metadata().or(entry.metadata()).and_then(|found| found.modified());
            let used = used.unwrap_or(SystemTime::UNIX_EPOCH);
            let checkout = std::fs::read_to_string(lock).unwrap_or_default();
            let is_gone = !checkout.is_empty() && !Utf8Path::new(&checkout).exists();
            let is_wanted = !is_gone && !used.elapsed().is_ok_and(|age| age > UNUSED_LIMIT);
            if is_wanted || !drop_slot(entry.path()) {
                slots.push((used, size_of(entry.path(), used), entry.into_path()));
            }
        }
        slots.sort();
        let mut total: u64 = slots.iter().map(|(_, size, _)| size).sum();
        for (index, (_, size, folder)) in slots.iter().enumerate() {
            if total > limit_mb.saturating_mul(1_000_000) && drop_slot(folder) {
                total -= size;
                if index + 1 == slots.len() {
                    console::progress("removed the scratch copy, since it alone is larger than cacheLimitMb");
                }
            }
        }
    }
}

/// False if it is in use.
fn drop_slot(folder: &Utf8Path) -> bool {
    Sandbox::open(folder).and_then(Slot::try_lock).ok().flatten().is_some_and(|slot| slot.remove().is_ok())
}

/// The disk space that `folder` takes. Hard links count once.
pub fn disk_usage(folder: &Utf8Path) -> u64 {
    let mut seen = HashSet::new();
    let found = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.path().symlink_metadata().ok());
    found
        .filter(|it| !unix::has_hard_links(it) || seen.insert(inode(it)))
        .map(|it| unix::bytes_on_disk(&it))
        .sum()
}

fn size_of(slot: &Utf8Path, used: SystemTime) -> u64 {
    let note = slot.join(SIZE);
    let is_current =
        note.metadata().and_then(|found| found.modified()).is_ok_and(|at| at + SIZE_LIFETIME > used);
    let known = is_current.then(|| std::fs::read_to_string(&note).ok()?.parse().ok()).flatten();
    known.unwrap_or_else(|| {
        let size = disk_usage(slot);
        let _ = Sandbox::open(slot).and_then(|files| files.write(note, size.to_string()));
        size
    })
}

impl Slot {
    fn try_lock(files: Sandbox) -> std::io::Result<Option<Self>> {
        let path = files.folder.join(LOCK);
        let Some(lock) = disk::if_present(files.append_to(&path))? else { return Ok(None) };
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
            // `clean` may have removed the file while we waited for it.
            Ok(()) => {
                let is_current =
                    path.metadata().map(|found| inode(&found)).ok() == Some(inode(&lock.metadata()?));
                Ok(is_current.then_some(Self { files, lock }))
            }
        }
    }

    /// Has the slot measured again when the cache is next trimmed.
    pub fn note_growth(&self) -> std::io::Result<()> {
        self.files.remove(self.files.folder.join(SIZE))
    }

    /// Removes everything but the lock.
    pub fn empty(&self) -> Result<()> {
        self.files.prune(&self.files.folder, |path| path.ends_with(LOCK)).doing("empty", &self.files.folder)
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "a handle cannot remove its own folder, and this one is empty"
    )]
    pub fn remove(self) -> Result<()> {
        self.empty()?;
        self.files.remove(self.files.folder.join(LOCK)).doing("remove", &self.files.folder)?;
        // Another run may already have moved in.
        let _ = std::fs::remove_dir(&self.files.folder);
        Ok(())
    }
}
