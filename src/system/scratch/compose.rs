//! Makes the commits that are run, in the private repository and without a checkout.
//!
//! A submodule becomes an ordinary folder, read from the checkout's own copy. So it needs no network.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::{Scratch, private};
use crate::error::{Error, Result};
use crate::model::content::{Id, Mode};
use crate::model::path::RepoPath;
use crate::model::text::quote;
use crate::split::{Edit, Edits};
use crate::system::git::objects::submodules;
use crate::system::git::{fields, quoted};

const HEADER: &str =
    "commit refs/regression-proof/side\nmark :1\ncommitter git-regression-proof <> 0 +0000\ndata 0\n";

/// No ref is written, so that several commits can be made at once.
const FOOTER: &[u8] = b"\nget-mark :1\nreset refs/regression-proof/side\n";

fn instruction(words: &str, path: &RepoPath) -> Vec<u8> {
    [words.as_bytes(), b" ", &quoted(path), b"\n"].concat()
}

impl Scratch<'_> {
    /// `start` with `edits` made, and its submodules filled in.
    pub fn compose(&self, start: &Id, edits: &Edits) -> Result<Id> {
        let mut script = Vec::new();
        // Removals first, since a file may give way to a folder; then submodules, since edits may lie inside.
        let folders = self.filled_submodules(start, edits)?;
        let is_inside = |path: &RepoPath| path.parent().ancestors().any(|above| folders.contains_key(&above));
        let removals = |inside| {
            edits.iter().filter(move |(path, edit)| **edit == Edit::Remove && is_inside(path) == inside)
        };
        script.extend(removals(false).flat_map(|(path, _)| instruction("D", path)));
        script.extend(folders.iter().flat_map(|(path, tree)| instruction(&format!("M 040000 {tree}"), path)));
        script.extend(removals(true).flat_map(|(path, _)| instruction("D", path)));
        for (path, edit) in edits.iter().filter(|(path, _)| !folders.contains_key(path)) {
            match edit {
                Edit::Remove => {}
                Edit::Set(entry) => {
                    script.extend(instruction(&format!("M {} {}", entry.mode.octal(), entry.id), path));
                }
                Edit::Write(mode, bytes) => {
                    script.extend(instruction(&format!("M {} inline", mode.octal()), path));
                    script.extend([format!("data {}\n", bytes.len()).as_bytes(), bytes, b"\n"].concat());
                }
            }
        }
        if script.is_empty() {
            return Ok(start.clone());
        }
        let input = [format!("{HEADER}from {start}\n").as_bytes(), &script, FOOTER].concat();
        let answer = self.git.feed(&["fast-import", "--quiet", "--force"], input)?;
        Id::parse(answer.to_str_lossy().trim())
            .ok_or_else(|| Error::repository("git fast-import made no commit"))
    }

    /// The tree of each submodule that the checkout has, nested ones too.
    fn filled_submodules(&self, start: &Id, edits: &Edits) -> Result<BTreeMap<RepoPath, Id>> {
        let may_have_some =
            self.repo.top.join(".gitmodules").exists() || self.repo.git_dir.join("modules").exists();
        let mut pending = if may_have_some { submodules(&self.git, start)? } else { Vec::new() };
        pending.retain(|(path, _)| !edits.contains_key(path));
        for (path, edit) in edits {
            if let Edit::Set(entry) = edit
                && entry.mode == Mode::Submodule
            {
                pending.push((path.clone(), entry.id.clone()));
            }
        }
        let mut trees = BTreeMap::new();
        while let Some((path, commit)) = pending.pop() {
            if let Some(tree) = self.submodule_tree(&path, &commit, start)? {
                let nested = submodules(&self.git, &commit)?
                    .into_iter()
                    .map(|(below, commit)| (path.join(below.as_str()), commit));
                pending.extend(nested.filter(|(path, _)| !edits.contains_key(path)));
                trees.insert(path, tree);
            }
        }
        Ok(trees)
    }

    /// `None` for a submodule that the user never checked out. It is empty on both sides.
    fn submodule_tree(&self, path: &RepoPath, commit: &Id, start: &Id) -> Result<Option<Id>> {
        let objects = match self.repo.submodule(path)? {
            Some(submodule) => submodule.objects,
            // Git keeps the repository of a submodule that was removed.
            None => self.repo.git_dir.join("modules").join(self.submodule_name(path, start)?).join("objects"),
        };
        if !objects.exists() {
            return Ok(None);
        }
        private::borrow_objects(self.files(), &self.git_dir, &objects)?;
        let found = self.git.attempt(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])?;
        Id::parse(found.stdout.to_str_lossy().trim()).map(Some).ok_or_else(|| {
            Error::repository(format!("the submodule {path} lacks commit {}", commit.short()))
                .help(format!("fetch it: `git -C {} fetch origin {commit}`", quote(path.as_str())))
        })
    }

    fn submodule_name(&self, path: &RepoPath, start: &Id) -> Result<String> {
        let listed = self.git.attempt(&[
            "config",
            "-z",
            "--blob",
            &format!("{start}:.gitmodules"),
            "--get-regexp",
            r"\.path$",
        ])?;
        let name = |entry: &[u8]| {
            let (key, value) = entry.to_str().ok()?.split_once('\n')?;
            let name =
                key.strip_prefix("submodule.")?.strip_suffix(".path").filter(|_| value == path.as_str())?;
            RepoPath::default().resolve(name).map(|name| name.as_str().to_owned())
        };
        Ok(fields(&listed.stdout).find_map(name).unwrap_or_else(|| path.as_str().to_owned()))
    }
}
