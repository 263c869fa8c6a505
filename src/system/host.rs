//! The machine, as ecosystems see it.

use camino::{Utf8Path, Utf8PathBuf};

use super::{disk, environment, process};
use crate::model::host::Host;

const TEXT_LIMIT: usize = 2 << 20;

pub struct Machine {
    /// False under `--dry-run`.
    pub may_run: bool,
}

impl Host for Machine {
    fn variable(&self, name: &str) -> Option<String> {
        environment::variable(name)
    }

    fn text(&self, path: &Utf8Path) -> Option<String> {
        let is_small = path.metadata().ok()?.len() <= TEXT_LIMIT as u64;
        String::from_utf8(is_small.then(|| disk::read_start(path.as_ref(), TEXT_LIMIT).ok())??).ok()
    }

    fn list(&self, folder: &Utf8Path) -> Vec<String> {
        let mut names: Vec<_> = folder
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_owned())
            .collect();
        names.sort();
        names
    }

    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        path.canonicalize_utf8().ok()
    }

    fn ask(&self, folder: &Utf8Path, program: &str, arguments: &[&str]) -> Option<String> {
        self.may_run.then(|| process::ask(program, arguments, folder.as_ref()))?
    }
}
