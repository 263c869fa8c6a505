//! Edits since a proof that cannot sway it, such as an entry in the changelog.

use crate::ecosystem::is_a_manifest;
use crate::error::Result;
use crate::model::content::{Changes, Files, Id, differing};
use crate::model::evidence::Subject;
use crate::model::path::RepoPath;
use crate::paths::{has_source_extension, is_about_the_project};
use crate::split::classify::by_name;
use crate::system::disk::CheckoutFiles;
use crate::system::git::Repo;
use crate::system::git::objects::Objects;

/// Whether `now` differs from what was proven only in documents that nothing reads. `tip` is `None` for the checkout.
pub fn are_all_edits(repo: &Repo, proven: &Subject, now: &Changes, tip: Option<&Id>) -> Result<bool> {
    let (then, choices) = (&proven.content, &proven.choices);
    let commands: Vec<_> =
        choices.command.iter().map(|it| &it.command).chain(&choices.setup_commands).collect();
    let is_a_document = |path: &RepoPath| {
        is_about_the_project(path)
            && proven.split.0.get(path).is_none_or(|it| it.why.is_documentation())
            && !commands.iter().any(|line| line.contains(path.name()))
    };
    let edited = differing(&then.changes, now);
    if edited.is_empty() || !edited.iter().all(is_a_document) {
        return Ok(edited.is_empty());
    }
    let objects = Objects::open(&repo.git)?;
    let new: Box<dyn Files> = match tip {
        Some(tip) => Box::new(objects.after(tip, now)),
        None => Box::new(CheckoutFiles::new(repo)),
    };
    // The product or a test may read even a README. A package's manifest only ships it.
    let holders = new.holding(&edited.iter().map(RepoPath::name).collect::<Vec<_>>());
    let may_read_it =
        |path: &RepoPath| (has_source_extension(path) || by_name(path).is_some()) && !is_a_manifest(path);
    new.check().map(|()| !holders.iter().any(may_read_it))
}
