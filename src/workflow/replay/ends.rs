//! The two ends of the change, and the orders that apply to it.

use camino::Utf8Path;

use crate::error::Result;
use crate::model::content::{Changes, Id};
use crate::model::evidence::{Base, Binding, Litter, Method};
use crate::options::CommitOptions;
use crate::system::git::snapshot;
use crate::workflow::orders::Orders;
use crate::workflow::{Context, checkout};

/// What to prove. Refs are as the user typed them.
#[derive(Debug, Clone)]
pub enum Aim {
    Checkout,
    /// A ref, against the base.
    Ref(String),
    /// A commit, against its first parent.
    Commit(String),
    /// The same, for evidence that is not stored.
    Audited(String),
    Pair {
        red: String,
        green: String,
    },
}

impl Aim {
    fn green(&self) -> Option<&str> {
        match self {
            Self::Checkout => None,
            Self::Ref(green) | Self::Commit(green) | Self::Audited(green) | Self::Pair { green, .. } => {
                Some(green)
            }
        }
    }
}

pub struct Ends {
    pub method: Method,
    pub base: Base,
    pub merge_base: Id,
    /// The merge base of green, where green has taken in commits of the base that red lacks.
    pub later_base: Option<Id>,
    /// `None` for the checkout.
    pub green: Option<Id>,
    pub orders: Orders,
    pub policy_from_checkout: bool,
}

impl Ends {
    pub fn resolve(context: &Context, aim: &Aim, options: &CommitOptions) -> Result<Self> {
        let (repo, given_base) = (context.repo, options.base.base.as_deref());
        let green = aim.green().map(|name| repo.commit(name)).transpose()?;
        let (method, base, merge_base, base_tip) = if let (Aim::Commit(_) | Aim::Audited(_), Some(commit)) =
            (aim, &green)
        {
            let parent = repo.first_parent(commit)?;
            // The parent may be part of the same pull request, so the base's policy is the safer one.
            let tip = match context.base(given_base) {
                Err(error) if given_base.is_some() => return Err(error),
                found => found.map_or(parent.clone(), |(_, tip)| tip),
            };
            (Method::ProveCommit, Base { name: parent.short().to_owned(), is_default: true }, parent, tip)
        } else {
            let (base, tip) = context.base(given_base)?;
            let red = if let Aim::Pair { red, .. } = aim { Some(repo.commit(red)?) } else { None };
            // From red and not from green, so that a fix which is already merged can be verified.
            let merge_base = repo
                .merge_base((&base.name, &tip), red.as_ref().or(green.as_ref()).map_or("HEAD", Id::as_str))?;
            (red.map_or(Method::Prove, |red| Method::VerifyCommits { red }), base, merge_base, tip)
        };
        let later_base = match (&method, &green) {
            // A red that is merged is followed by its own fix on the base.
            (Method::VerifyCommits { red }, Some(green)) if *red != merge_base => {
                let later = repo.merge_base((&base.name, &base_tip), green.as_str())?;
                Some(later).filter(|later| *later != merge_base && later != green)
            }
            _ => None,
        };
        let (policy, is_the_bases) = match context.policy_in(&base_tip)? {
            Some(policy) => (policy, true),
            None => (context.checkout_policy()?, false),
        };
        let orders = Orders::new(context, &policy, &options.run, &options.red, &options.worktree)?;
        if green.is_none() && orders.setup.is_empty() {
            orders.require_folder(repo)?;
        }
        Ok(Self {
            method,
            base,
            merge_base,
            later_base,
            green,
            orders,
            policy_from_checkout: !is_the_bases && policy.exists(),
        })
    }

    /// The commits whose files are needed.
    pub fn commits(&self) -> impl Iterator<Item = &Id> {
        let red = if let Method::VerifyCommits { red } = &self.method { Some(red) } else { None };
        [&self.merge_base].into_iter().chain(&self.later_base).chain(&self.green).chain(red)
    }

    /// From the merge base to green. Uncommitted files are written to `objects`.
    pub fn changes(
        &self,
        context: &Context,
        litter: &mut Litter,
        objects: Option<&Utf8Path>,
    ) -> Result<Changes> {
        match &self.green {
            Some(green) => snapshot::between(&context.repo.git, &self.merge_base, green),
            None => Ok(checkout::look_for_a_copy(context.repo, &self.merge_base, litter, objects)?.changes),
        }
    }

    /// A ref that is checked out, unedited, is the checkout.
    pub fn binding(
        &self,
        context: &Context,
        aim: &Aim,
        changes: &Changes,
        litter: &mut Litter,
    ) -> Result<Binding> {
        let repo = context.repo;
        Ok(match (aim, aim.green()) {
            (Aim::Audited(_), _) => Binding::Commit,
            (_, None) => Binding::Checkout,
            _ if repo.find_commit("HEAD")? == self.green
                && checkout::look(repo, &self.merge_base, litter, None)?.changes == *changes =>
            {
                Binding::Checkout
            }
            (_, Some(name)) => repo.branch(name)?.map_or(Binding::Commit, Binding::Branch),
        })
    }
}
