//! Finds the evidence to show, and what it must be compared with.

use super::{Context, checkout, harmless};
use crate::error::Result;
use crate::judge::{Assessment, Now, assess};
use crate::model::content::{Changes, Content, Id};
use crate::model::evidence::{Binding, Report};
use crate::render::view::{Circumstances, View};
use crate::system::git::snapshot;
use crate::system::store::Stored;

/// A report, with the content as it is now.
pub struct LoadedReport {
    pub stored: Stored,
    pub now: Now,
    pub circumstances: Circumstances,
}

impl LoadedReport {
    pub fn assess(&self) -> Assessment<'_> {
        assess(&self.stored.report, self.stored.damage.as_deref(), &self.now)
    }

    pub fn view<'a>(&'a self, assessment: &'a Assessment<'a>) -> View<'a> {
        View::new(assessment, &self.circumstances)
    }

    /// For a report whose green and review were made from content that has not changed since.
    pub fn fresh(context: &Context, report: Report) -> Self {
        let green = report.evidence.green.as_ref().map(|subject| subject.content.changes.clone());
        let review = report.review.as_ref().map(|review| review.content.changes.clone());
        let stored = Stored::from(report);
        Self {
            circumstances: circumstances(context, &stored, &stored.report.evidence.binding),
            stored,
            now: Now { green, review },
        }
    }

    /// Names the commit that the evidence is about, if the checkout's content has been committed.
    pub fn find_commit(&mut self, context: &Context) -> Result<()> {
        let (repo, evidence) = (context.repo, &self.stored.report.evidence);
        let tip = self.circumstances.other_branch.as_deref().unwrap_or("HEAD");
        if let Some((green, tip)) =
            evidence.green.as_ref().filter(|_| evidence.commit.is_none()).zip(repo.find_commit(tip)?)
        {
            let committed = snapshot::between(&repo.git, &green.content.anchor, &tip)
                .is_ok_and(|it| it == green.content.changes);
            self.circumstances.commit = committed.then_some(tip);
        }
        Ok(())
    }
}

fn circumstances(context: &Context, stored: &Stored, binding: &Binding) -> Circumstances {
    let log = |side| {
        Some(context.store.log_path(side))
            .filter(|path| context.keeps_logs && stored.is_latest && path.exists())
            .map(String::from)
    };
    let other_branch = if let Binding::Branch(name) = binding { Some(name.clone()) } else { None };
    Circumstances {
        is_elsewhere: *binding != Binding::Checkout,
        other_branch,
        logs: [log("red"), log("green")],
        ..Circumstances::default()
    }
}

/// The evidence about `wanted`, or else the latest that was made on the current branch.
pub fn of_store(context: &Context, wanted: Option<&str>) -> Result<LoadedReport> {
    let repo = context.repo;
    let Some(name) = wanted else {
        let (stored, is_this_branchs) = context.store.read_for_this_branch()?;
        let loaded = of(context, stored, None)?;
        // Evidence is bound to content, so it survives a new branch or a merge.
        let evidence = &loaded.stored.report.evidence;
        let still_holds = evidence.binding == Binding::Checkout
            && evidence.green.as_ref().map(|it| &it.content.changes) == loaded.now.green.as_ref();
        return if is_this_branchs || still_holds {
            Ok(loaded)
        } else {
            of(context, Report::default().into(), None)
        };
    };
    let (commit, branch) = (repo.commit(name)?, repo.branch(name)?);
    let is_about_it = |report: &Report| match &branch {
        Some(branch) => report.is_about() == Some(branch) || report.evidence.commit.as_ref() == Some(&commit),
        None => report.evidence.commit.as_ref() == Some(&commit) || was_made_from(context, report, &commit),
    };
    let stored = context.store.find(is_about_it)?.unwrap_or_else(|| Report::default().into());
    let elsewhere = match branch {
        branch if branch.is_some() && branch == repo.current_branch()? => None,
        Some(branch) => Some(Binding::Branch(branch)),
        None => Some(Binding::Commit),
    };
    let mut loaded = of(context, stored, elsewhere.as_ref())?;
    loaded.circumstances.asked_for = Some(name.to_owned());
    loaded.circumstances.commit = (elsewhere == Some(Binding::Commit)).then_some(commit);
    Ok(loaded)
}

fn was_made_from(context: &Context, report: &Report, commit: &Id) -> bool {
    let green = report.evidence.green.as_ref().map(|green| &green.content);
    green.is_some_and(|then| {
        snapshot::between(&context.repo.git, &then.anchor, commit).is_ok_and(|now| now == then.changes)
    })
}

/// With `elsewhere`, evidence that was made from a checkout is compared with that instead.
pub fn of(context: &Context, stored: Stored, elsewhere: Option<&Binding>) -> Result<LoadedReport> {
    let report = &stored.report;
    let bound =
        |binding: &Binding| elsewhere.filter(|_| *binding == Binding::Checkout).unwrap_or(binding).clone();
    let binding = bound(&report.evidence.binding);
    let of_green = report.evidence.green.as_ref().map(|subject| (&subject.content, binding.clone()));
    let of_review = report.review.as_ref().map(|review| (&review.content, bound(&review.binding)));
    let look = |it: &Option<(&Content, Binding)>| {
        it.as_ref().map_or(Ok(None), |(content, binding)| changes_now(context, report, content, binding))
    };
    let mut green = look(&of_green)?;
    let [green_key, review_key] =
        [&of_green, &of_review].map(|it| it.as_ref().map(|(content, binding)| (&content.anchor, binding)));
    let review = if green_key == review_key { green.clone() } else { look(&of_review)? };
    if let Some((proven, now)) =
        report.evidence.green.as_ref().zip(green.as_mut()).filter(|(it, now)| it.content.changes != **now)
    {
        let tip = if let Binding::Branch(name) = &binding { context.repo.find_commit(name)? } else { None };
        if harmless::are_all_edits(context.repo, proven, now, tip.as_ref())? {
            now.clone_from(&proven.content.changes);
        }
    }
    Ok(LoadedReport {
        now: Now { green, review },
        circumstances: circumstances(context, &stored, &binding),
        stored,
    })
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
            checkout::look(repo, &then.anchor, &mut report.artifacts.clone(), None).map(|mut snapshot| {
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
