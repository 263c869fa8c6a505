//! Finds the files of results that one run wrote.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::disk::Stamp;
use crate::error::{Error, Result};
use crate::runner::channel::Collector;

const FILE_LIMIT: u64 = 64 << 20;

pub struct ResultFiles {
    /// The part of the glob that has no wildcard, so that the search starts there.
    start: PathBuf,
    rest: GlobMatcher,
    depth: usize,
    before: BTreeMap<PathBuf, Stamp>,
}

impl ResultFiles {
    /// Notes the files that match before the run, since those do not count.
    pub fn watch(glob: &str, folder: &Path) -> Result<Self> {
        let wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
        let (fixed, rest) = glob.split_at(glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let matcher = GlobBuilder::new(rest)
            .literal_separator(true)
            .build()
            .map_err(|cause| Error::usage(format!("--junit: {cause}")))?;
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        let mut reports = Self {
            start: folder.join(fixed),
            rest: matcher.compile_matcher(),
            depth,
            before: BTreeMap::new(),
        };
        reports.before = reports.matching();
        Ok(reports)
    }

    /// The files that matched before the run, but for those that a project keeps as test data.
    pub fn earlier(&self) -> impl Iterator<Item = &PathBuf> {
        self.before
            .keys()
            .filter(|path| !path.strip_prefix(&self.start).unwrap_or(path).iter().any(|name| name == "src"))
    }

    fn matching(&self) -> BTreeMap<PathBuf, Stamp> {
        let walk = walkdir::WalkDir::new(&self.start).max_depth(self.depth).into_iter();
        let entries = walk
            .filter_entry(|entry| {
                entry.depth() == 0
                    || entry.file_name() != ".git"
                        && !crate::ecosystem::PACKAGE_FOLDERS.iter().any(|name| entry.file_name() == *name)
            })
            .flatten();
        entries
            .filter(|entry| {
                entry.file_type().is_file()
                    && entry.path().strip_prefix(&self.start).is_ok_and(|below| self.rest.is_match(below))
            })
            .filter_map(|entry| Some((entry.path().to_owned(), Stamp::at(entry.path())?)))
            .collect()
    }

    pub fn read_new(self, folder: &str, collector: &mut Collector) {
        for (path, _) in
            self.matching().into_iter().filter(|(path, stamp)| self.before.get(path) != Some(stamp))
        {
            let name = path.to_string_lossy();
            match File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file))) {
                Ok((size, _)) if size > FILE_LIMIT => {
                    collector.refuse(&name, "it is larger than the limit of 64 MiB");
                }
                Ok((_, file)) => collector.file(&name, folder, BufReader::new(file)),
                Err(cause) => collector.refuse(&name, &cause.to_string()),
            }
        }
    }
}
