//! The one handle through which the tool writes. No link can lead a write or a deletion out of its folder.

use std::fs::File;
use std::io::{self, Write};

use std::path::Path;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use cap_std::fs::{Dir, OpenOptions, Permissions};

use super::disk::if_present;
use super::unix::files;

/// Its methods take whole paths, which must lie in its folder.
#[derive(Debug)]
pub struct Sandbox {
    dir: Dir,
    pub folder: Utf8PathBuf,
}

impl Sandbox {
    pub fn open(folder: &Utf8Path) -> io::Result<Self> {
        Ok(Self {
            dir: Dir::open_ambient_dir(folder, cap_std::ambient_authority())?,
            folder: folder.to_owned(),
        })
    }

    /// `mode` is for the folders that do not exist yet.
    pub fn create(folder: &Utf8Path, mode: u32) -> io::Result<Self> {
        files::create_folders(folder.as_ref(), mode)?;
        Self::open(folder)
    }

    fn inside<'p>(&self, path: &'p Path) -> io::Result<&'p Path> {
        match path.strip_prefix(&self.folder) {
            Ok(inside) if inside.as_os_str().is_empty() => Ok(Path::new(".")),
            Ok(inside) => Ok(inside),
            Err(_) => Err(io::Error::other(format!("it is outside {}", self.folder))),
        }
    }

    /// Whether a link or a file stands where a folder above `path` should be.
    pub fn is_blocked(&self, path: impl AsRef<Path>) -> bool {
        let mut above = path.as_ref().ancestors().skip(1).take_while(|above| *above != self.folder);
        above.any(|above| above.symlink_metadata().is_ok_and(|found| !found.is_dir()))
    }

    pub fn create_folder(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.dir.create_dir_all(self.inside(path.as_ref())?)
    }

    /// Makes room for a new entry at `path`.
    fn clear<'p>(&self, path: &'p Path) -> io::Result<&'p Path> {
        self.remove(path)?;
        path.parent().map(|parent| self.create_folder(parent)).transpose()?;
        self.inside(path)
    }

    /// Never the file that was there, which could be a link.
    pub fn create_file(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let path = self.clear(path.as_ref())?;
        Ok(self.dir.open_with(path, OpenOptions::new().write(true).create_new(true))?.into_std())
    }

    pub fn append_to(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let path = path.as_ref();
        path.parent().map(|parent| self.create_folder(parent)).transpose()?;
        let options = OpenOptions::new().read(true).append(true).create(true).clone();
        Ok(self.dir.open_with(self.inside(path)?, &options)?.into_std())
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.create_file(path)?.write_all(content.as_ref())
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> io::Result<()> {
        self.dir.symlink_contents(target, self.clear(path.as_ref())?)
    }

    pub fn hard_link(&self, path: &Path, twin: &Path) -> io::Result<()> {
        self.dir.hard_link(self.inside(twin)?, &self.dir, self.inside(path)?)
    }

    /// Copies to a `path` that is free, on Linux with a reflink where the disk has them. Build tools need the time kept.
    pub fn copy(&self, path: &Path, from: &Path) -> io::Result<()> {
        let mut source = File::open(from)?;
        let (found, options) = (source.metadata()?, OpenOptions::new().write(true).create_new(true).clone());
        let mut copy = self.dir.open_with(self.inside(path)?, &options)?.into_std();
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(found.permissions())?;
        copy.set_modified(found.modified()?)
    }

    /// Replaces a file at `to`, but no folder.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        to.as_ref().parent().map(|parent| self.create_folder(parent)).transpose()?;
        self.dir.rename(self.inside(from.as_ref())?, &self.dir, self.inside(to.as_ref())?)
    }

    /// Replaces whatever is at `to`. Does nothing if there is nothing to move.
    pub fn move_over(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        if self.is_blocked(&from) || self.is_blocked(&to) || from.as_ref().symlink_metadata().is_err() {
            return Ok(());
        }
        self.remove(&to)?;
        self.rename(from, to)
    }

    pub fn set_mode(&self, path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
        let permissions = Permissions::from_std(files::permissions(mode));
        self.dir.set_permissions(self.inside(path.as_ref())?, permissions)
    }

    pub fn set_modified(&self, path: impl AsRef<Path>, time: SystemTime) -> io::Result<()> {
        self.dir.open(self.inside(path.as_ref())?)?.into_std().set_modified(time)
    }

    /// Removes whatever is at `path`, read-only folders too. A link is removed, and not what it leads to.
    pub fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = self.inside(path.as_ref())?;
        match if_present(self.dir.symlink_metadata(path))? {
            Some(found) if found.is_dir() => self.dir.remove_dir_all(path).or_else(|_| {
                self.make_writable(path)?;
                self.dir.remove_dir_all(path)
            }),
            Some(_) => self.dir.remove_file(path),
            None => Ok(()),
        }
    }

    fn make_writable(&self, folder: &Path) -> io::Result<()> {
        self.set_mode(self.folder.as_std_path().join(folder), 0o700)?;
        for entry in self.dir.read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                self.make_writable(&folder.join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    /// Removes the entries of `folder` that `stays` does not want.
    pub fn prune(&self, folder: impl AsRef<Path>, stays: impl Fn(&Path) -> bool) -> io::Result<()> {
        let entries = folder.as_ref().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|path| !stays(path)).try_for_each(|path| self.remove(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_operation_follows_a_link_out_of_the_folder() {
        let temporary = tempfile::tempdir().unwrap();
        let outer = Sandbox::open(Utf8Path::from_path(temporary.path()).unwrap()).unwrap();
        let (mine, inner) =
            (outer.folder.join("mine/file"), Sandbox::create(&outer.folder.join("in"), 0o700).unwrap());
        outer.write(&mine, "precious").unwrap();
        for target in [outer.folder.join("mine"), "../mine".into()] {
            inner.link(inner.folder.join("link"), target).unwrap();
            let through = inner.folder.join("link/file");
            assert!(inner.is_blocked(&through));
            assert!(inner.write(&through, "").is_err() && inner.remove(&through).is_err());
            assert!(inner.append_to(&through).is_err() && inner.set_mode(&through, 0).is_err());
            assert!(inner.rename(&through, inner.folder.join("moved")).is_err());
        }
        assert!(inner.remove(&mine).is_err() && inner.remove(inner.folder.join("../mine")).is_err());
        inner.remove(inner.folder.join("link")).unwrap();
        assert_eq!(std::fs::read_to_string(mine).unwrap(), "precious");
    }
}
