//! What a side installed or built. A layer is either in the scratch copy or parked beside it, and moves by renaming.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::path::RepoPath;
use crate::system::sandbox::Sandbox;

const LIST: &str = "layers.json";
/// Borrowed packages wait under this key while a side's own take their place.
const BORROWED: &str = "borrowed";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LayerKind {
    /// A side's own packages.
    Install,
    /// The output of a build, which holds for exactly one tree.
    Build,
    /// The folders of build tools that can tell for themselves what changed.
    Incremental,
    /// Kept only until the sides change.
    Temporary,
}

#[derive(Debug, Serialize, Deserialize)]
struct Layer {
    key: String,
    kind: LayerKind,
    /// From the slot's folder.
    paths: Vec<RepoPath>,
    is_present: bool,
    #[serde(skip)]
    was_used: bool,
}

/// The most recently used comes last. A layer counts as present before it moves in and until it has
/// moved out, so the next run can finish a move that a kill cut short.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layers(Vec<Layer>);

fn parking(files: &Sandbox, key: &str) -> camino::Utf8PathBuf {
    files.folder.join("parked").join(key)
}

impl Layers {
    pub fn read(files: &Sandbox) -> Self {
        let stored = std::fs::read(files.folder.join(LIST)).ok();
        stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn write(&self, files: &Sandbox) -> io::Result<()> {
        files.write(files.folder.join(LIST), serde_json::to_vec(self)?)
    }

    pub fn is_present(&self, key: &str) -> bool {
        self.0.iter().any(|layer| layer.key == key && layer.is_present)
    }

    pub fn present_paths(&self, files: &Sandbox) -> Vec<PathBuf> {
        let present = self.0.iter().filter(|layer| layer.is_present);
        present.flat_map(|layer| &layer.paths).map(|path| path.under(&files.folder)).collect()
    }

    /// Another side whose incremental builds are parked, with where `path` is among them.
    pub fn parked_side(
        &self,
        files: &Sandbox,
        wanted: impl Fn(&str) -> bool,
    ) -> Option<(String, impl Fn(&Path) -> PathBuf)> {
        let is_parked = |layer: &&Layer| layer.kind == LayerKind::Incremental && !layer.is_present;
        let key = self.0.iter().rev().filter(is_parked).find(|layer| wanted(&layer.key))?.key.clone();
        let (parked, slot) = (parking(files, &key), files.folder.clone());
        Some((key, move |path: &Path| parked.as_std_path().join(path.strip_prefix(&slot).unwrap_or(path))))
    }

    pub fn park_all_but(&mut self, files: &Sandbox, wanted: &[String]) -> io::Result<()> {
        self.0.retain(|layer| layer.kind != LayerKind::Temporary);
        for layer in self.0.iter_mut().filter(|layer| layer.is_present && !wanted.contains(&layer.key)) {
            for path in &layer.paths {
                files.move_over(path.under(&files.folder), path.under(&parking(files, &layer.key)))?;
            }
            layer.is_present = false;
        }
        self.write(files)
    }

    pub fn restore(&mut self, files: &Sandbox, wanted: &[String]) -> io::Result<()> {
        self.0.sort_by_key(|layer| wanted.contains(&layer.key));
        for layer in self.0.iter_mut().filter(|layer| wanted.contains(&layer.key)) {
            for path in
                layer.paths.iter().filter(|_| !layer.is_present && layer.kind != LayerKind::Incremental)
            {
                files.move_over(path.under(&files.folder), path.under(&parking(files, BORROWED)))?;
            }
            (layer.is_present, layer.was_used) = (true, true);
        }
        self.write(files)?;
        for layer in self.0.iter().filter(|layer| layer.is_present) {
            for path in &layer.paths {
                files.move_over(path.under(&parking(files, &layer.key)), path.under(&files.folder))?;
            }
        }
        Ok(())
    }

    /// Brings back the borrowed packages that made room at `path`.
    pub fn restore_borrowed(files: &Sandbox, path: &Path) -> io::Result<()> {
        let inside = path.strip_prefix(&files.folder).unwrap_or(path);
        files.move_over(parking(files, BORROWED).as_std_path().join(inside), path)
    }

    /// Declares that `paths`, which are in the copy, are the layer `key`.
    pub fn add(&mut self, files: &Sandbox, key: &str, kind: LayerKind, paths: &[PathBuf]) -> io::Result<()> {
        let inside = paths.iter().filter_map(|path| path.strip_prefix(&files.folder).ok());
        let paths = inside.map(RepoPath::from_path).collect();
        self.0.retain(|layer| layer.key != key);
        files.remove(parking(files, key))?;
        self.0.push(Layer { key: key.to_owned(), kind, paths, is_present: true, was_used: true });
        // Two sides need two of a kind, and a check of red or green needs a third.
        let limit = if kind == LayerKind::Install { 2 } else { 4 };
        let is_too_many = self.0.iter().filter(|layer| layer.kind == kind).count() > limit;
        if let Some(oldest) = self.0.iter().position(|it| is_too_many && it.kind == kind && !it.is_present) {
            files.remove(parking(files, &self.0.remove(oldest).key))?;
        }
        self.write(files)
    }

    pub fn mark_unused(&mut self, kind: LayerKind) {
        self.0.iter_mut().filter(|layer| layer.kind == kind).for_each(|layer| layer.was_used = false);
    }

    pub fn drop_unused(&mut self, files: &Sandbox) -> io::Result<()> {
        self.0.retain(|layer| layer.was_used || layer.kind == LayerKind::Incremental);
        self.write(files)?;
        let is_known =
            |path: &Path| path.ends_with(BORROWED) || self.0.iter().any(|it| path.ends_with(&it.key));
        files.prune(files.folder.join("parked"), is_known)
    }
}
