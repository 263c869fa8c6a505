//! `audit`: a loop over `prove --commit`.

use std::io::{BufRead, BufReader, Seek};

use bstr::ByteSlice;
use regex::Regex;

use super::Context;
use super::execute::Show;
use super::replay::{self, Aim, Workshop};
use super::status::Standing;
use crate::error::{Doing, Error, Result};
use crate::exit::Exit;
use crate::model::content::Id;
use crate::model::evidence::{Evidence, Litter, Report};
use crate::options::CommitOptions;
use crate::system::cache::Cache;
use crate::system::signals;

/// The `index`-th of `count` shares, from 1.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// The commits to judge, oldest first. They wait in a file, so that memory does not grow with the range.
pub struct Selection {
    log: std::fs::File,
    grep: Option<Regex>,
    shard: Shard,
}

impl Selection {
    pub fn new(context: &Context, range: &str, grep: Option<Regex>, shard: Shard) -> Result<Self> {
        let log = tempfile::tempfile().doing("create", "a temporary file")?;
        let listing = [
            "rev-list",
            "--reverse",
            "--topo-order",
            "--no-commit-header",
            "--encoding=UTF-8",
            "--format=%H %B%x00",
            "--end-of-options",
            range,
            "--",
        ];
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
        Ok(Self { log, grep, shard })
    }

    /// Each commit with its subject.
    pub fn commits(&self) -> Result<impl Iterator<Item = (Id, String)>> {
        (&self.log).rewind().doing("read", "a temporary file")?;
        let commit = |record: Vec<u8>| {
            let record = record.to_str_lossy();
            let (id, message) = record.trim_start().split_once(' ')?;
            let is_wanted = self.grep.as_ref().is_none_or(|grep| grep.is_match(message));
            Some((
                Id::parse(id).filter(|_| is_wanted)?,
                message.lines().next().unwrap_or_default().to_owned(),
            ))
        };
        Ok(BufReader::new(&self.log)
            .split(0)
            .map_while(Result::ok)
            .filter_map(commit)
            .skip(self.shard.index - 1)
            .step_by(self.shard.count))
    }
}

/// Gives each commit's standing, or its error, to `report`.
pub fn run(
    context: &Context,
    selection: &Selection,
    options: &CommitOptions,
    mut report: impl FnMut(&Id, &str, Result<Standing>) -> Result<()>,
) -> Result<()> {
    signals::catch()?;
    let mut workshop = Workshop::open(context, &Cache::of_user()?, Show::Nothing)?;
    for (commit, subject) in selection.commits()? {
        let replayed =
            replay::run(&mut workshop, &Aim::Audited(commit.to_string()), options, &mut Litter::new());
        signals::check()?;
        let standing = match replayed {
            // A mistake in the options or the policy would only repeat itself for every commit.
            Err(error @ Error { exit: Exit::Usage, .. }) => return Err(error),
            replayed => replayed.map(|(replay, review)| {
                Standing::fresh(Report {
                    evidence: Evidence::Replayed(replay),
                    review: Some(review),
                    ..Report::default()
                })
            }),
        };
        report(&commit, &subject, standing)?;
    }
    Ok(())
}
