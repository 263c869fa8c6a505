//! Refs become ids here, once, and only ids are passed on.

use std::process::Output;

use bstr::ByteSlice;

use super::Repo;
use crate::error::{Error, Result};
use crate::model::content::Id;
use crate::model::text::quote;
use crate::system::console;

const DEEPEN: &str = "run `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`; in GitLab CI, set `GIT_DEPTH: 0`";

/// The id that git printed. Its warning of an ambiguous name is passed on.
fn answer(output: &Output) -> Option<Id> {
    if output.status.success() && output.stderr.contains_str("is ambiguous") {
        console::progress(output.stderr.to_str_lossy().trim());
    }
    Id::parse(output.stdout.to_str_lossy().trim()).filter(|_| output.status.success())
}

pub struct LikelyBases {
    /// The default branches of `upstream`, of `origin` and of the clone, each with its tip.
    pub defaults: Vec<(String, Id)>,
    /// The branch that it tracks, if that has another name.
    pub tracked: Option<(String, Id)>,
}

impl Repo {
    /// `None` if `name` is no commit here.
    pub fn find_commit(&self, name: &str) -> Result<Option<Id>> {
        let verify = |revision: &str| {
            self.git
                .attempt(&["rev-parse", "--verify", "--end-of-options", revision])
                .map(|output| answer(&output))
        };
        // `:/text` would take the suffix for part of its text.
        let named = if name.starts_with(":/") {
            verify(name)?.map(|id| id.to_string())
        } else {
            Some(name.to_owned())
        };
        named.map_or(Ok(None), |name| verify(&format!("{name}^{{commit}}")))
    }

    pub fn commit(&self, name: &str) -> Result<Id> {
        self.find_commit(name)?.ok_or_else(|| self.unknown(name))
    }

    fn unknown(&self, name: &str) -> Error {
        if name == "HEAD" || matches!(self.find_commit("HEAD"), Ok(None)) {
            return Error::repository("the current branch has no commits yet")
                .help("commit the code that has the bug first");
        }
        let branch = name.strip_prefix("origin/").unwrap_or(name);
        let fetch = format!("git fetch origin {}", quote(&format!("{branch}:refs/remotes/origin/{branch}")));
        let help = match self.find_commit(&format!("origin/{name}")) {
            Ok(Some(_)) => format!("did you mean `origin/{name}`?"),
            _ if self.is_shallow => {
                format!("this clone is shallow: {DEEPEN}. To get one branch, run `{fetch}`")
            }
            _ => format!("only local refs are used: check the spelling, or fetch it, as in `{fetch}`"),
        };
        Error::repository(format!("`{name}` is not a commit in this repository")).help(help)
    }

    /// The full name of the branch that `name` stands for, if it stands for one.
    pub fn branch(&self, name: &str) -> Result<Option<String>> {
        let output =
            self.git.attempt(&["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name])?;
        Ok(Some(output.stdout.to_str_lossy().trim().to_owned()).filter(|full| full.starts_with("refs/")))
    }

    /// The full name. `None` while `HEAD` is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        // Only the reftable format keeps `HEAD` elsewhere, and reading the file spares a call of git.
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        if head.is_empty() || head.contains("/.invalid") {
            let output = self.git.attempt(&["symbolic-ref", "--quiet", "HEAD"])?;
            return Ok(output.status.success().then(|| output.stdout.to_str_lossy().trim().to_owned()));
        }
        Ok(head.strip_prefix("ref: ").map(|name| name.trim().to_owned()))
    }

    pub fn first_parent(&self, commit: &Id) -> Result<Id> {
        self.find_commit(&format!("{commit}^"))?.ok_or_else(|| {
            let error =
                Error::repository(format!("commit {} has no parent to compare it with", commit.short()));
            error.help(if self.is_shallow { DEEPEN } else { "name a later commit" })
        })
    }

    /// The branches that a change on `branch`, given by its full name, could be for.
    pub fn likely_bases(&self, branch: Option<&str>) -> Result<LikelyBases> {
        let remote = ["upstream", "origin"].into_iter().flat_map(|remote| {
            ["HEAD", "main", "master"].map(|name| format!("refs/remotes/{remote}/{name}"))
        });
        let wanted: Vec<_> =
            remote.chain(["refs/heads/main".to_owned(), "refs/heads/master".to_owned()]).collect();
        let format = "--format=%(refname) %(objectname) %(symref) %(upstream)";
        let arguments: Vec<_> = ["for-each-ref", format]
            .into_iter()
            .chain(wanted.iter().map(String::as_str))
            .chain(branch)
            .collect();
        let listed = self.git.text(&arguments)?;
        let row = |name: &str| {
            listed
                .lines()
                .map(|line| line.split(' ').collect::<Vec<_>>())
                .find(|row| row[0] == name && row.len() == 4)
        };
        let short = |full: &str| full.splitn(3, '/').nth(2).map(str::to_owned);
        let mut defaults: Vec<(String, Id)> = Vec::new();
        // Each remote has one default branch, and so has the clone itself.
        for names in wanted.chunks(3) {
            let found = names.iter().find_map(|name| row(name));
            defaults.extend(found.and_then(|row| {
                short(if row[2].is_empty() { row[0] } else { row[2] }).zip(Id::parse(row[1]))
            }));
        }
        let own_name = branch.and_then(short).unwrap_or_default();
        let has_another_name = |full: &&str| {
            let name = if full.starts_with("refs/remotes/") {
                full.splitn(4, '/').nth(3)
            } else {
                full.splitn(3, '/').nth(2)
            };
            name.is_some_and(|name| name != own_name)
        };
        let upstream = branch.and_then(row).map(|row| row[3]).filter(has_another_name);
        let local_default =
            defaults.first().and_then(|(name, _)| name.split_once('/')).map(|(_, name)| name.to_owned());
        let local_default = local_default.filter(|name| !["main", "master"].contains(&name.as_str()));
        if let Some(name) = local_default {
            defaults.extend(self.find_commit(&format!("refs/heads/{name}"))?.map(|tip| (name, tip)));
        }
        let upstream =
            upstream.filter(|full| defaults.iter().all(|(name, _)| short(full).as_ref() != Some(name)));
        let tip = upstream.map(|full| self.find_commit(full)).transpose()?.flatten();
        Ok(LikelyBases { defaults, tracked: upstream.and_then(short).zip(tip) })
    }

    pub fn is_ancestor(&self, older: &Id, newer: &Id) -> Result<bool> {
        Ok(self
            .git
            .attempt(&["merge-base", "--is-ancestor", older.as_str(), newer.as_str()])?
            .status
            .success())
    }

    /// The local branches whose tips `end` holds and `start` does not, by their full names, the newest first.
    pub fn branches_between(&self, start: &Id, end: &str) -> Result<Vec<(String, Id)>> {
        let (merged, not_merged) = (format!("--merged={end}"), format!("--no-merged={start}"));
        let listed = self.git.text(&[
            "for-each-ref",
            "--sort=-committerdate",
            "--format=%(objectname) %(refname)",
            &merged,
            &not_merged,
            "refs/heads",
        ])?;
        Ok(listed
            .lines()
            .filter_map(|line| {
                line.split_once(' ').and_then(|(id, name)| Some((name.to_owned(), Id::parse(id)?)))
            })
            .collect())
    }

    pub fn no_base(&self) -> Error {
        if matches!(self.find_commit("HEAD"), Ok(None)) {
            return self.unknown("HEAD");
        }
        let name_one = "name it: `git regression-proof init --base BRANCH`";
        let error = Error::repository(
            "cannot tell which branch this change is for: there is no main, master or remote default branch",
        );
        error.help(if self.is_shallow {
            format!("this clone is shallow: {DEEPEN}. Or {name_one}")
        } else {
            name_one.to_owned()
        })
    }

    /// `other` is an id, or `HEAD` for the checkout, which during a merge holds the other branch too.
    pub fn find_merge_base(&self, base: &str, other: &str) -> Result<Option<Id>> {
        let merging = (other == "HEAD" && self.git_dir.join("MERGE_HEAD").exists()).then_some("MERGE_HEAD");
        let arguments: Vec<_> =
            ["merge-base", "--end-of-options", base, other].into_iter().chain(merging).collect();
        let output = self.git.attempt(&arguments)?;
        Ok(answer(&output))
    }

    pub fn merge_base(&self, (name, base): (&str, &Id), other: &str) -> Result<Id> {
        if let Some(id) = self.find_merge_base(base.as_str(), other)? {
            return Ok(id);
        }
        self.commit(other)?;
        Err(if self.is_shallow {
            Error::repository(format!("this clone is too shallow to find where the change left `{name}`"))
                .help(DEEPEN)
        } else {
            Error::repository(format!("the change shares no history with `{name}`"))
                .help("name the right branch: `git regression-proof init --base BRANCH`")
        })
    }
}
