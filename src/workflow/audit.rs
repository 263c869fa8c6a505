//! `audit`: a loop over `prove --commit`, or over `prove --green-ref` for branches.

use std::io::{BufRead, BufReader, Seek, Write};

use bstr::ByteSlice;
use regex::Regex;

use super::Context;
use super::execute::Show;
use super::prove::{Aim, Prover};
use super::status::LoadedReport;
use crate::error::{Doing, Error, Result};
use crate::judge::gate::merge;
use crate::model::content::Id;
use crate::options::CommitOptions;
use crate::system::cache::Cache;
use crate::system::signals;

/// The `index`-th of `count` shares, from 1.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// What counts as one change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Unit {
    Commit,
    Merge,
    Branch,
}

/// The commits to judge, oldest first. They wait in a file, so that memory does not grow with the range.
pub struct Selection {
    unit: Unit,
    log: std::fs::File,
    grep: Option<Regex>,
    shard: Shard,
}

/// A commit to judge.
pub struct Entry {
    pub commit: Id,
    pub branch: Option<String>,
    pub subject: String,
}

impl Selection {
    /// The local and remote branches whose names match `glob`.
    pub fn of_branches(context: &Context, glob: &str, grep: Option<Regex>, shard: Shard) -> Result<Self> {
        let matcher = globset::Glob::new(glob)
            .map_err(|cause| Error::usage(format!("--branches: {cause}")))?
            .compile_matcher();
        let format = "--format=%(objectname) %(refname) %(symref) %(contents:subject)";
        let listed = context.repo.git.text(&[
            "for-each-ref",
            format,
            "refs/heads",
            "refs/remotes",
            "refs/pull",
            "refs/merge-requests",
        ])?;
        let mut log = tempfile::tempfile().doing("create", "a temporary file")?;
        for line in listed.lines() {
            let [commit, full, "", subject] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { continue };
            let name = full
                .strip_prefix("refs/heads/")
                .or(full.strip_prefix("refs/remotes/"))
                .unwrap_or(&full["refs/".len()..]);
            if matcher.is_match(name) || matcher.is_match(full) {
                write!(log, "{commit} {name} {subject}\0").doing("write", "a temporary file")?;
            }
        }
        if log.stream_position().doing("read", "a temporary file")? == 0 {
            return Err(Error::usage(format!("--branches {glob} matches no branch"))
                .help("`git branch --all` lists them; a remote one is named as in `origin/pr/*`"));
        }
        Ok(Self { unit: Unit::Branch, log, grep, shard })
    }

    /// `ranges` are as `git rev-list` takes them. With `by_merges`, a merge stands for the commits that it brought in.
    pub fn new(
        context: &Context,
        ranges: &[String],
        by_merges: bool,
        grep: Option<Regex>,
        shard: Shard,
    ) -> Result<Self> {
        let log = tempfile::tempfile().doing("create", "a temporary file")?;
        let listing = [
            "rev-list",
            "--reverse",
            "--topo-order",
            "--no-commit-header",
            "--encoding=UTF-8",
            "--format=%H %B%x00",
        ];
        let options =
            listing.into_iter().chain(by_merges.then_some("--first-parent")).chain(["--end-of-options"]);
        let listing: Vec<_> = options.chain(ranges.iter().map(String::as_str)).chain(["--"]).collect();
        let listed =
            context.repo.git.write_into(log.try_clone().doing("share", "a temporary file")?, &listing);
        let deepen = if context.repo.is_shallow {
            "; this clone is shallow, so run `git fetch --unshallow` first"
        } else {
            ""
        };
        listed.map_err(|error| {
            error.help(format!(
                "give a range of local commits, such as `main~5..main` or `v1.0..main`{deepen}"
            ))
        })?;
        Ok(Self { unit: if by_merges { Unit::Merge } else { Unit::Commit }, log, grep, shard })
    }

    pub fn entries(&self) -> Result<impl Iterator<Item = Entry>> {
        (&self.log).rewind().doing("read", "a temporary file")?;
        let commit = |record: Vec<u8>| {
            let record = record.to_str_lossy();
            let (id, message) = record.trim_start().split_once(' ')?;
            let (branch, message) = if self.unit == Unit::Branch {
                message.split_once(' ').map(|(name, rest)| (Some(name.to_owned()), rest))?
            } else {
                (None, message)
            };
            let is_wanted = self.grep.as_ref().is_none_or(|grep| grep.is_match(message));
            let subject = message.lines().next().unwrap_or_default().to_owned();
            let title = (self.unit == Unit::Merge && subject.to_lowercase().contains("merge"))
                .then(|| merge::pull_request(message, subject.contains(['#', '\''])).title);
            let subject = title.filter(|it| !it.is_empty()).unwrap_or(subject);
            Some(Entry { commit: Id::parse(id).filter(|_| is_wanted)?, branch, subject })
        };
        Ok(BufReader::new(&self.log)
            .split(0)
            .map_while(Result::ok)
            .filter_map(commit)
            .skip(self.shard.index - 1)
            .step_by(self.shard.count))
    }
}

/// Gives each entry's evidence, or its error, to `show`.
pub fn run(
    context: &Context,
    selection: &Selection,
    options: &CommitOptions,
    has_a_gate: bool,
    mut show: impl FnMut(&Entry, Result<LoadedReport>) -> Result<()>,
) -> Result<()> {
    signals::catch()?;
    let cache = Cache::of_user()?;
    let mut prover = Prover::open(context, &cache, Show::Nothing)?;
    for entry in selection.entries()? {
        let proved = prover.audit(
            &entry.branch.clone().map_or_else(|| Aim::Commit(entry.commit.to_string()), Aim::Ref),
            options,
            has_a_gate,
        );
        signals::check()?;
        // A mistake in the options or the policy would only repeat itself for every commit.
        show(&entry, proved?.map(|report| LoadedReport::fresh(context, report)))?;
    }
    prover.close()
}
