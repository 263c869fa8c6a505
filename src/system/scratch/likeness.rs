//! Makes the tracked files like the checkout's where git alone would not: links, modes, line ends and filters.

use std::collections::{BTreeSet, HashMap};
use std::io;

use bstr::ByteSlice;

use super::{BorrowPlan, Scratch};
use crate::error::{Doing, Result};
use crate::model::content::{Id, Mode};
use crate::model::path::RepoPath;
use crate::model::text::regex;
use crate::system::disk::Stamp;
use crate::system::git::snapshot::Snapshot;
use crate::system::git::{Git, fields, quoted};
use crate::system::unix;

/// Files that the next run removes first: they are untracked in the checkout, or are not as git wrote them.
const NOT_FOR_LATER: &str = "not-for-later";

/// The output of `ls-files --stage`.
pub struct Tracked(Vec<u8>);

impl Tracked {
    pub fn list(git: &Git) -> Result<Self> {
        git.output(&["ls-files", "-z", "--stage"]).map(Self)
    }

    /// The id and path of each entry whose mode starts with `mode`.
    fn entries(&self, mode: &str) -> impl Iterator<Item = (&[u8], RepoPath)> {
        fields(&self.0).filter(move |line| line.starts_with(mode.as_bytes())).filter_map(|line| {
            let (header, path) = line.split_once_str("\t")?;
            Some((header.get(7..header.len() - 2)?, RepoPath::from_bytes(path)))
        })
    }

    pub fn files(&self) -> impl Iterator<Item = RepoPath> {
        self.entries("100").map(|(_, path)| path)
    }

    pub fn ids_of(&self, wanted: impl Fn(&RepoPath) -> bool) -> HashMap<RepoPath, Id> {
        let entries = self.entries("").filter(|(_, path)| wanted(path));
        entries.filter_map(|(id, path)| Some((path, Id::parse(id.to_str().ok()?)?))).collect()
    }
}

impl Scratch<'_> {
    pub(super) fn match_the_checkout(&mut self, plan: &BorrowPlan, tracked: &Tracked) -> Result<()> {
        let converted = self.converted_files(tracked)?;
        let adjusted = self.adjust(plan, tracked, converted).doing("prepare", &self.root)?;
        self.remove_next_time(adjusted.iter().filter(|path| !path.under(&self.root).is_symlink()))?;
        self.accepted
            .extend(adjusted.into_iter().map(|path| (path.clone(), Stamp::at(&path.under(&self.root)))));
        Ok(())
    }

    fn adjust(
        &mut self,
        plan: &BorrowPlan,
        tracked: &Tracked,
        converted: Vec<(RepoPath, bool)>,
    ) -> io::Result<Vec<RepoPath>> {
        let mut adjusted = Vec::new();
        for (_, path) in tracked.entries(Mode::Link.octal()) {
            let (original, copy) = (path.under(&self.repo.top), path.under(&self.root));
            let Ok(target) = copy.read_link() else { continue };
            let routed = self.route_link((&original, &copy), &target, &plan.routes);
            if routed != target {
                self.files().link(&copy, routed)?;
                adjusted.push(path);
            }
        }
        let rewrite = |path: &RepoPath, change: &dyn Fn(Vec<u8>) -> Vec<u8>| {
            let copy = path.under(&self.root);
            let (old, mode) = (std::fs::read(&copy)?, unix::files::mode(&copy.metadata()?));
            let new = change(old.clone());
            (new != old)
                .then(|| self.files().write(&copy, new).and_then(|()| self.files().set_mode(&copy, mode)))
                .transpose()
        };
        for (path, is_the_checkouts) in converted {
            let own = std::fs::read(path.under(&self.repo.top))?;
            let like_own = |bytes: Vec<u8>| match is_the_checkouts {
                true => own.clone(),
                false if own.contains_str("\r\n") && !bytes.contains(&b'\r') && self.converts_line_ends() => {
                    bytes.replace("\n", "\r\n")
                }
                false => bytes,
            };
            adjusted.extend(rewrite(&path, &like_own)?.map(|()| path));
        }
        let is_a_file = |path: &RepoPath| {
            let copy = path.under(&self.root);
            !self.files().is_blocked(&copy) && copy.symlink_metadata().is_ok_and(|found| found.is_file())
        };
        for path in plan.manifests_to_route.iter().filter(|path| is_a_file(path)) {
            let routed = |bytes: Vec<u8>| plan.routes.rewrite(&bytes.to_str_lossy()).into_bytes();
            adjusted.extend(rewrite(path, &routed)?.map(|()| path.clone()));
        }
        for (path, mode) in self.survey.modes.iter().filter(|(path, _)| is_a_file(path)) {
            let copy = path.under(&self.root);
            // Whether a file can be run is the tree's own business.
            if (unix::files::mode(&copy.metadata()?) ^ mode) & 0o100 == 0 {
                self.files().set_mode(copy, *mode)?;
                adjusted.push(path.clone());
            }
        }
        Ok(adjusted)
    }

    fn converts_line_ends(&self) -> bool {
        self.repo.setting("core.autocrlf") == Some("true") || self.repo.setting("core.eol") == Some("crlf")
    }

    /// The files whose size differs from the checkout's, each with whether git takes the two for the same.
    fn converted_files(&self, tracked: &Tracked) -> Result<Vec<(RepoPath, bool)>> {
        let attributes = [self.repo.top.join(".gitattributes"), self.repo.common_dir.join("info/attributes")];
        let declares_some = |file| {
            std::fs::read_to_string(file)
                .is_ok_and(|text| regex!(r"\s(?:text|eol|ident|working-tree)").is_match(&text))
        };
        let is_a_conversion = |(name, value): &(String, String)| {
            name == "core.autocrlf" && value != "false"
                || name.starts_with("filter.") && !name.starts_with("filter.lfs.")
        };
        if !self.repo.settings.iter().any(is_a_conversion) && !attributes.iter().any(declares_some) {
            return Ok(Vec::new());
        }
        let size = |path: &RepoPath, root| {
            path.under(root)
                .symlink_metadata()
                .ok()
                .filter(std::fs::Metadata::is_file)
                .map(|found| found.len())
        };
        let differs = |path: &RepoPath| {
            size(path, &self.repo.top).is_some_and(|own| size(path, &self.root) != Some(own))
        };
        let candidates: Vec<_> = tracked.entries("100").filter(|(_, path)| differs(path)).collect();
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let paths = candidates.iter().flat_map(|(_, path)| quoted(path).into_iter().chain([b'\n'])).collect();
        let (git, _storage) = crate::system::git::lfs::storing_elsewhere(self.repo, Some(&self.objects()))?;
        let ids = git.feed(&["hash-object", "--stdin-paths"], paths)?;
        let compared = candidates.into_iter().zip(ids.lines()).map(|((id, path), own)| (path, id == own));
        Ok(compared.filter(|(_, is_same)| *is_same || self.converts_line_ends()).collect())
    }

    /// Has the next run remove `paths` from the copy before it does anything else.
    pub fn remove_next_time<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> Result<()> {
        let listed: Vec<u8> = paths.flat_map(|path| path.to_bytes().into_iter().chain([0])).collect();
        let list = self.files().folder.join(NOT_FOR_LATER);
        let append = || io::Write::write_all(&mut self.files().append_to(&list)?, &listed);
        if listed.is_empty() { Ok(()) } else { append().doing("write", &list) }
    }

    /// A runner's cache holds what it compiled, so it must not outlive an untracked file that went into it.
    pub fn clear_caches_of_lost_files(&self, change: &Snapshot) -> Result<()> {
        let caches = self.files().folder.join(super::RUNNER_CACHES);
        let list = caches.join("made-from");
        let ids = change
            .untracked
            .iter()
            .filter_map(|path| Some(change.changes.get(path)?.new.as_ref()?.id.as_str()));
        let now: BTreeSet<_> = ids.collect();
        if std::fs::read_to_string(&list).is_ok_and(|then| then.lines().any(|id| !now.contains(id))) {
            self.files().remove(&caches).doing("remove", &caches)?;
        }
        self.files().write(&list, Vec::from_iter(now).join("\n")).doing("write", &list)
    }

    pub(super) fn forget_the_last_run(&self) -> io::Result<()> {
        let list = self.files().folder.join(NOT_FOR_LATER);
        let listed = std::fs::read(&list).unwrap_or_default();
        let paths: BTreeSet<_> =
            fields(&listed).map(|path| RepoPath::from_bytes(path).under(&self.root)).collect();
        paths
            .iter()
            .filter(|path| !self.files().is_blocked(path))
            .try_for_each(|path| self.files().remove(path))?;
        self.files().remove(list)
    }
}
