//! The cache folder: one locked slot for each checkout.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::environment::variable;
use super::{console, disk, signals};
use crate::error::{Doing, Error, Result};
use crate::model::text::{digest, regex};

const UNUSED_LIMIT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const LOCK: &str = "lock";

#[derive(Debug, Clone)]
pub struct Cache {
    pub folder: Utf8PathBuf,
}

/// A checkout's part of the cache. No other process uses it while this lives.
pub struct Slot {
    pub folder: Utf8PathBuf,
    pub lock: File,
}

impl Cache {
    pub fn of_user() -> Result<Self> {
        let absolute = |name| variable(name).map(Utf8PathBuf::from).filter(|path| path.is_absolute());
        let home = absolute("XDG_CACHE_HOME").or(absolute("HOME").map(|home| home.join(".cache")));
        let home = home.ok_or_else(|| {
            Error::usage("there is no cache folder for the scratch worktree")
                .help("set HOME or XDG_CACHE_HOME")
        })?;
        Ok(Self { folder: home.join("git-regression-proof") })
    }

    /// The folder with links resolved, as tests will see it, whether or not it exists yet.
    pub fn slot_folder(&self, checkout: &Utf8Path) -> Utf8PathBuf {
        let resolved = self.folder.ancestors().find_map(|above| {
            Some(above.canonicalize_utf8().ok()?.join(self.folder.strip_prefix(above).ok()?))
        });
        resolved.unwrap_or(self.folder.clone()).join(&digest(checkout.as_str())[..16])
    }

    /// Waits while another run has the slot.
    pub fn claim(&self, checkout: &Utf8Path) -> Result<Slot> {
        let folder = self.slot_folder(checkout);
        if folder.starts_with(checkout) {
            return Err(Error::usage(format!(
                "the cache folder {} is inside the checkout, where tests would find the fixed code",
                self.folder
            ))
            .help("set XDG_CACHE_HOME to a folder outside it"));
        }
        let mut has_waited = false;
        let lock = loop {
            // It holds copies of untracked files, so it is for this user alone.
            let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder).doing("create", &folder);
            made.map_err(|error| error.help("set XDG_CACHE_HOME to a folder that is writable and has room"))?;
            if let Some(lock) = try_lock(&folder).doing("lock", &folder)? {
                break lock;
            }
            if !std::mem::replace(&mut has_waited, true) {
                console::progress("waiting for another run in this checkout");
            }
            signals::check()?;
            std::thread::sleep(Duration::from_millis(50));
        };
        lock.set_modified(std::time::SystemTime::now()).doing("mark as used", &folder)?;
        Ok(Slot { folder, lock })
    }

    pub fn drop_unused(&self) {
        for entry in self.folder.read_dir_utf8().into_iter().flatten().flatten() {
            let used =
                entry.path().join(LOCK).metadata().or(entry.metadata()).and_then(|found| found.modified());
            let is_unused = used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > UNUSED_LIMIT));
            if is_unused
                && regex!("^[0-9a-f]{16}$").is_match(entry.file_name())
                && let Ok(Some(lock)) = try_lock(entry.path())
            {
                let _ = Slot { folder: entry.into_path(), lock }.remove();
            }
        }
    }
}

fn try_lock(folder: &Utf8Path) -> std::io::Result<Option<File>> {
    let path = folder.join(LOCK);
    let Some(file) = disk::if_present(File::options().read(true).append(true).create(true).open(&path))?
    else {
        return Ok(None);
    };
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
        // `clean` may have removed the file while we waited for it.
        Ok(()) => {
            Ok((path.metadata().map(|found| found.ino()).ok() == Some(file.metadata()?.ino()))
                .then_some(file))
        }
    }
}

impl Slot {
    /// Removes everything but the lock.
    pub fn empty(&self) -> Result<()> {
        for entry in self
            .folder
            .read_dir_utf8()
            .doing("read", &self.folder)?
            .flatten()
            .filter(|entry| entry.file_name() != LOCK)
        {
            disk::remove(entry.path().as_ref()).doing("remove", entry.path())?;
        }
        Ok(())
    }

    pub fn remove(self) -> Result<()> {
        self.empty()?;
        fs::remove_file(self.folder.join(LOCK)).doing("remove", &self.folder)?;
        // Another run may already have moved in.
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }
}
