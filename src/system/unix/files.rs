//! What Unix knows about a file beyond its content: its mode, its identity and who may use it.

use std::fs::{DirBuilder, Metadata, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

pub fn mode(found: &Metadata) -> u32 {
    found.permissions().mode()
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

pub fn inode(found: &Metadata) -> u64 {
    found.ino()
}

pub fn has_hard_links(found: &Metadata) -> bool {
    !found.is_dir() && found.nlink() > 1
}

pub fn bytes_on_disk(found: &Metadata) -> u64 {
    found.blocks() * 512
}

/// When it was last written or renamed. Unlike the usual time of a file, no program can set this.
pub fn changed_at(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}

pub fn can_run(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

pub fn can_write(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

/// `mode` is for the folders that do not exist yet.
pub fn create_folders(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(mode).create(path)
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Whether this is a real folder that nobody else can look into.
pub fn is_private_folder(path: &Path) -> bool {
    const FOR_OTHERS: u32 = 0o077;
    path.symlink_metadata()
        .is_ok_and(|it| it.is_dir() && it.uid() == user_id() && it.mode() & FOR_OTHERS == 0)
}

/// The home folder that the system has on record. The JVM uses it, whatever `HOME` says.
pub fn account_home() -> Option<PathBuf> {
    Some(nix::unistd::User::from_uid(user_id().into()).ok()??.dir)
}

/// Whether our stdout or stderr was redirected into this file.
pub fn is_own_output(path: &Path) -> bool {
    let identity = |found: rustix::fs::Stat| (found.st_dev, found.st_ino);
    let Ok(file) = rustix::fs::lstat(path).map(identity) else { return false };
    [io::stdout().as_fd(), io::stderr().as_fd()]
        .iter()
        .any(|stream| rustix::fs::fstat(stream).map(identity) == Ok(file))
}
