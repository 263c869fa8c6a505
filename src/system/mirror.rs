//! Makes a copy equal to its source. Nothing is shared: a link or hard link would let tests write through.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use camino::Utf8Path;

use super::{disk, signals};
use crate::model::text::replace_folder;

pub struct Mirror<'a> {
    pub checkout: &'a Utf8Path,
    pub worktree: &'a Utf8Path,
    /// Takes a path below the folder that is copied.
    pub wanted: &'a dyn Fn(&Path) -> bool,
}

impl Mirror<'_> {
    /// `from` itself may be a link, and is followed. Files that are already equal are left alone.
    pub fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        match disk::if_present(from.metadata())? {
            Some(source) => self.entry(from, to, Path::new(""), &source),
            None => Ok(()),
        }
    }

    fn entry(&self, from: &Path, to: &Path, below: &Path, source: &Metadata) -> io::Result<()> {
        let existing = disk::if_present(to.symlink_metadata())?;
        if source.is_dir() {
            if !existing.is_some_and(|existing| existing.is_dir()) {
                disk::remove(to)?;
                fs::create_dir(to)?;
            }
            self.folder(from, to, below)
        } else if source.is_symlink() {
            let target = self.relocated(from, from.read_link()?);
            if to.read_link().ok().as_ref() == Some(&target) {
                return Ok(());
            }
            disk::remove(to)?;
            symlink(target, to)
        } else {
            let is_equal = existing.is_some_and(|it| {
                it.is_file() && it.len() == source.len() && it.modified().ok() == source.modified().ok()
            });
            if is_equal || !source.is_file() { Ok(()) } else { self.file(from, to, source) }
        }
    }

    fn folder(&self, from: &Path, to: &Path, below: &Path) -> io::Result<()> {
        if signals::received().is_some() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let mut names = HashSet::new();
        for entry in from.read_dir()? {
            let (entry, name) = entry.map(|entry| (entry.metadata(), entry.file_name()))?;
            let below = below.join(&name);
            if (self.wanted)(&below) {
                self.entry(&from.join(&name), &to.join(&name), &below, &entry?)?;
                names.insert(name);
            }
        }
        to.read_dir()?
            .flatten()
            .filter(|entry| !names.contains(&entry.file_name()))
            .try_for_each(|extra| disk::remove(&extra.path()))
    }

    /// Build tools go by the times of files, so those are kept.
    fn file(&self, from: &Path, to: &Path, source: &Metadata) -> io::Result<()> {
        disk::remove(to)?;
        // pnpm's launchers name the checkout.
        let is_launcher =
            from.parent().is_some_and(|folder| folder.ends_with(".bin")) && source.len() < 64 << 10;
        match is_launcher.then(|| fs::read_to_string(from).ok()).flatten() {
            Some(script) => {
                fs::write(to, replace_folder(&script, self.checkout.as_str(), self.worktree.as_str()))?;
            }
            None => drop(reflink_copy::reflink_or_copy(from, to)?),
        }
        fs::set_permissions(to, source.permissions())?;
        File::open(to)?.set_modified(source.modified()?)
    }

    /// A link into the checkout must lead into the worktree, and one that leaves it must still arrive.
    fn relocated(&self, link: &Path, target: PathBuf) -> PathBuf {
        let mut resolved = PathBuf::new();
        for part in link.parent().unwrap_or(link).join(&target).components() {
            match part {
                Component::ParentDir => drop(resolved.pop()),
                part => resolved.push(part),
            }
        }
        match resolved.strip_prefix(self.checkout) {
            Ok(_) if target.is_relative() => target,
            Ok(inside) => self.worktree.as_std_path().join(inside),
            Err(_) if target.is_relative() && !link.starts_with(self.checkout) => target,
            Err(_) => resolved,
        }
    }
}
