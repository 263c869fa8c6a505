//! The tags that `bisect` may try.

use std::cmp::Reverse;

use crate::error::Result;
use crate::model::content::Id;
use crate::system::git::Repo;

pub struct Tag {
    pub name: String,
    pub commit: Id,
}

/// The tags that hold no `fix` and are not as old as `good`, the newest first. `line` is the history, the newest first.
pub fn newest_first(repo: &Repo, line: &[Id], fix: Option<&Id>, good: Option<&Id>) -> Result<Vec<Tag>> {
    // Only a commit has a committer, so of each pair of fields the one about a tag object is empty.
    let format = "--format=%(committerdate:unix)%(*committerdate:unix) %(refname:lstrip=2) %(objectname) %(*objectname)";
    let limits = [fix.map(|it| format!("--no-contains={it}")), good.map(|it| format!("--no-merged={it}"))];
    let list = ["for-each-ref", "--sort=-version:refname", format];
    let arguments: Vec<_> =
        list.into_iter().chain(limits.iter().flatten().map(String::as_str)).chain(["refs/tags"]).collect();
    let dated = |row: &str| {
        let mut fields = row.trim_end().split(' ');
        let (date, name) = (fields.next()?.parse::<i64>().ok()?, fields.next()?.to_owned());
        Some((date, Tag { name, commit: Id::parse(fields.next_back()?)? }))
    };
    let mut tags: Vec<_> = repo.git.text(&arguments)?.lines().filter_map(dated).collect();
    // The commit's date counts and not the tag's, since an old release can be tagged late.
    let places: std::collections::HashMap<_, _> = line.iter().map(Id::as_str).zip(0_usize..).collect();
    tags.sort_by_key(|(date, tag)| (Reverse(*date), places.get(tag.commit.as_str()).copied()));
    Ok(tags.into_iter().map(|(_, tag)| tag).collect())
}
