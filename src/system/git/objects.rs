//! Reads files out of commits, through one long-lived `git cat-file`.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};

use bstr::ByteSlice;

use super::command::{Git, fields};
use crate::error::{Error, Result};
use crate::model::content::{Changes, Entry, FILE_LIMIT, Files, Id, Mode};
use crate::model::path::RepoPath;

pub struct Objects {
    git: Git,
    conversation: RefCell<(PipeWriter, BufReader<PipeReader>)>,
    process: duct::Handle,
    failure: RefCell<Option<Error>>,
}

impl Objects {
    pub fn open(git: &Git) -> Result<Self> {
        let (process, requests, answers) = git.converse(&["cat-file", "--batch-command", "-z"])?;
        Ok(Self {
            git: git.clone(),
            conversation: RefCell::new((requests, BufReader::new(answers))),
            process,
            failure: RefCell::default(),
        })
    }

    /// Sends one request. The answer's first line gives the id, type and size.
    fn ask(&self, verb: &str, name: &[u8]) -> Option<(Id, usize)> {
        let (requests, answers) = &mut *self.conversation.borrow_mut();
        // The answer for a missing object repeats its name, which would put us out of step.
        if name.contains(&b'\n') {
            return None;
        }
        requests.write_all(&[verb.as_bytes(), b" ", name, b"\0"].concat()).ok()?;
        let mut line = Vec::new();
        answers.read_until(b'\n', &mut line).ok()?;
        let (id, size) = line.to_str().ok()?.trim_end().split_once(" blob ")?;
        Some((Id::parse(id)?, size.parse().ok()?))
    }

    fn blob(&self, name: &[u8]) -> Option<Vec<u8>> {
        let (id, _) = self.ask("info", name).filter(|(_, size)| *size <= FILE_LIMIT)?;
        let (_, size) = self.ask("contents", id.as_str().as_bytes())?;
        let mut bytes = vec![0; size + 1];
        self.conversation.borrow_mut().1.read_exact(&mut bytes).ok()?;
        bytes.pop();
        Some(bytes)
    }

    /// Whether git still answers. If it died, files that were reported missing may not be.
    pub fn check(&self) -> Result<()> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        match self.process.try_wait() {
            Ok(None) => Ok(()),
            _ if crate::system::signals::received().is_some() => crate::system::signals::check(),
            _ => Err(Error::repository("git cat-file stopped, so an object is missing or damaged")
                .help("run `git fsck`")),
        }
    }

    /// `changed` gives ids that are already known, which spares git a walk down the tree for each.
    pub fn files_of<'a>(
        &'a self,
        commit: &Id,
        changed: impl Iterator<Item = (&'a RepoPath, Option<&'a Entry>)>,
    ) -> CommitFiles<'a> {
        CommitFiles {
            objects: self,
            commit: commit.clone(),
            known: changed.collect(),
            paths: OnceCell::new(),
        }
    }

    pub fn before<'a>(&'a self, commit: &Id, changes: &'a Changes) -> CommitFiles<'a> {
        self.files_of(commit, changes.iter().map(|(path, change)| (path, change.old.as_ref())))
    }

    pub fn after<'a>(&'a self, commit: &Id, changes: &'a Changes) -> CommitFiles<'a> {
        self.files_of(commit, changes.iter().map(|(path, change)| (path, change.new.as_ref())))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait().map(drop));
    }
}

pub struct CommitFiles<'a> {
    objects: &'a Objects,
    commit: Id,
    known: HashMap<&'a RepoPath, Option<&'a Entry>>,
    paths: OnceCell<Vec<RepoPath>>,
}

impl CommitFiles<'_> {
    fn name(&self, path: &RepoPath) -> Option<Vec<u8>> {
        match self.known.get(path) {
            Some(entry) => entry.filter(|entry| entry.mode.is_file()).map(|entry| entry.id.as_str().into()),
            None => Some([self.commit.as_str().as_bytes(), b":", &path.to_bytes()].concat()),
        }
    }
}

impl Files for CommitFiles<'_> {
    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        self.objects.blob(&self.name(path)?)
    }

    fn check(&self) -> Result<()> {
        self.objects.check()
    }

    fn holding(&self, words: &[&str]) -> Vec<RepoPath> {
        let found = self.objects.git.grep(words, Some(self.commit.as_str()));
        found.map_err(|error| self.objects.failure.replace(Some(error))).unwrap_or_default()
    }

    fn has(&self, path: &RepoPath) -> bool {
        self.name(path).is_some_and(|name| self.objects.ask("info", &name).is_some())
    }

    fn paths(&self) -> &[RepoPath] {
        self.paths.get_or_init(|| {
            let listed = self
                .objects
                .git
                .output(&["ls-tree", "-r", "-z", "--name-only", self.commit.as_str()])
                .map_err(|error| self.objects.failure.replace(Some(error)))
                .unwrap_or_default();
            let mut paths: Vec<_> = fields(&listed).map(RepoPath::from_bytes).collect();
            paths.sort();
            paths
        })
    }
}

/// The submodules of a commit, with the commit that each is at.
pub fn submodules(git: &Git, commit: &Id) -> Result<Vec<(RepoPath, Id)>> {
    let listed = git.output(&["ls-tree", "-r", "-d", "-z", commit.as_str()])?;
    let submodule = |line: &[u8]| {
        let (id, path) = line
            .strip_prefix(Mode::Submodule.octal().as_bytes())?
            .strip_prefix(b" commit ")?
            .split_once_str("\t")?;
        Some((RepoPath::from_bytes(path), Id::parse(id.to_str().ok()?)?))
    };
    Ok(fields(&listed).filter_map(submodule).collect())
}

/// A partial clone lacks old files, and fetching them is the user's decision.
pub fn require_whole(repo: &super::Repo, commit: &Id, only: Option<&Changes>) -> Result<()> {
    if !repo.is_partial() {
        return Ok(());
    }
    let listed = repo.git.text(&[
        "rev-list",
        "--objects",
        "--no-object-names",
        "--missing=print",
        "--no-walk",
        commit.as_str(),
    ])?;
    let mut missing = listed.lines().filter_map(|line| line.strip_prefix('?'));
    let needed: Option<std::collections::HashSet<_>> = only.map(|changes| {
        changes.values().filter_map(|change| Some(change.old.as_ref()?.id.as_str())).collect()
    });
    if missing.any(|id| needed.as_ref().is_none_or(|needed| needed.contains(id))) {
        return Err(Error::repository(format!(
            "this partial clone lacks files of commit {}, and the tool never fetches",
            commit.short()
        ))
        .help(format!("fetch them: `git archive {} >/dev/null`", commit.short())));
    }
    Ok(())
}
