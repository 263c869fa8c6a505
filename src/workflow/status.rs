//! Finds out what the stored evidence must be compared with.

use super::{Context, checkout};
use crate::error::Result;
use crate::judge::{Assessment, Now, assess};
use crate::model::content::{Changes, Content};
use crate::model::evidence::{Binding, Report};
use crate::system::git::snapshot;
use crate::system::store::Stored;

/// A report, with the content as it is now.
pub struct Standing {
    pub stored: Stored,
    pub now: Now,
}

impl Standing {
    pub fn assess(&self) -> Assessment<'_> {
        assess(&self.stored.report, self.stored.damage.as_deref(), &self.now)
    }

    /// For a report whose green and review were made from content that has not changed since.
    pub fn fresh(report: Report) -> Self {
        let green = report.evidence.green_subject().map(|subject| subject.content.changes.clone());
        let review = report.review.as_ref().map(|review| review.content.changes.clone());
        Self { stored: Stored { report, damage: None }, now: Now { green, review } }
    }
}

pub fn of_store(context: &Context) -> Result<Standing> {
    of(context, context.store.read()?)
}

pub fn of(context: &Context, stored: Stored) -> Result<Standing> {
    let report = &stored.report;
    let binding = report.evidence.replay().map_or(&Binding::Checkout, |replay| &replay.binding);
    let of_green = report.evidence.green_subject().map(|subject| (&subject.content, binding));
    let of_review = report.review.as_ref().map(|review| (&review.content, &review.binding));
    let look = |bound: Option<(&Content, &Binding)>| {
        bound.map_or(Ok(None), |(content, binding)| changes_now(context, report, content, binding))
    };
    let green = look(of_green)?;
    let [green_key, review_key] =
        [of_green, of_review].map(|bound| bound.map(|(content, binding)| (&content.anchor, binding)));
    let review = if green_key == review_key { green.clone() } else { look(of_review)? };
    Ok(Standing { now: Now { green, review }, stored })
}

/// `None` if the anchor no longer exists.
fn changes_now(
    context: &Context,
    report: &Report,
    then: &Content,
    binding: &Binding,
) -> Result<Option<Changes>> {
    let repo = context.repo;
    let now = match binding {
        Binding::Checkout => {
            checkout::look(repo, &then.anchor, &mut report.litter.clone(), None).map(|mut snapshot| {
                // The author's description may have been there before the body was added to it.
                let described = then.changes.iter().filter(|(path, _)| snapshot.bodies.contains(path));
                snapshot.changes.extend(described.map(|(path, change)| (path.clone(), change.clone())));
                snapshot.changes
            })
        }
        Binding::Branch(name) => match repo.find_commit(name)? {
            Some(tip) => snapshot::between(&repo.git, &then.anchor, &tip),
            None => Ok(then.changes.clone()),
        },
        Binding::Commit => Ok(then.changes.clone()),
    };
    match now {
        Err(_) if repo.find_commit(then.anchor.as_str())?.is_none() => Ok(None),
        now => now.map(Some),
    }
}
