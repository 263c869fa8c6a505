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

    /// The default branch of `upstream` or `origin`, else local `main` or `master`.
    pub fn default_base(&self) -> Result<Option<(String, Id)>> {
        let remote = ["upstream", "origin"].into_iter().flat_map(|remote| {
            ["HEAD", "main", "master"].map(|name| format!("refs/remotes/{remote}/{name}"))
        });
        let wanted: Vec<_> =
            remote.chain(["refs/heads/main".to_owned(), "refs/heads/master".to_owned()]).collect();
        let arguments: Vec<_> = ["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]
            .into_iter()
            .chain(wanted.iter().map(String::as_str))
            .collect();
        let listed = self.git.text(&arguments)?;
        Ok(wanted.iter().find_map(|name| {
            let (id, target) = listed
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '))?;
            let full = if target.is_empty() { name } else { target };
            Some((full.splitn(3, '/').nth(2)?.to_owned(), Id::parse(id)?))
        }))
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
