//! The two ends of the change, and the request that applies to it.

use camino::Utf8Path;

use crate::error::Result;
use crate::model::content::{Changes, Id};
use crate::model::evidence::{Base, Binding, Method, RunArtifacts};
use crate::model::settings::GatePolicy;
use crate::options::CommitOptions;
use crate::system::git::snapshot::{self, Snapshot};
use crate::workflow::base::Start;
use crate::workflow::request::Request;
use crate::workflow::{Context, checkout};

/// What to prove. Refs are as the user typed them.
#[derive(Debug, Clone)]
pub enum Aim {
    Checkout,
    /// A ref, against the base.
    Ref(String),
    /// A commit, against its first parent.
    Commit(String),
    Pair {
        red: String,
        green: String,
    },
}

impl Aim {
    fn green(&self) -> Option<&str> {
        match self {
            Self::Checkout => None,
            Self::Ref(green) | Self::Commit(green) | Self::Pair { green, .. } => Some(green),
        }
    }
}

pub struct Revisions {
    pub method: Method,
    pub base: Base,
    pub merge_base: Id,
    /// The merge base of green, where green has taken in commits of the base that red lacks.
    pub later_base: Option<Id>,
    /// `None` for the checkout.
    pub green: Option<Id>,
    /// The full name of the branch that green is.
    pub branch: Option<String>,
    pub request: Request,
    pub policy_from_checkout: bool,
    /// Only ever the base's, so that a change cannot open its own gate.
    pub gate: GatePolicy,
}

impl Revisions {
    pub fn resolve(context: &Context, aim: &Aim, options: &CommitOptions) -> Result<Self> {
        let (repo, given_base) = (context.repo, options.base.base.as_deref());
        let green = aim.green().map(|name| repo.commit(name)).transpose()?;
        let branch = match aim.green() {
            Some(name) if Id::parse(name).is_none() => repo.branch(name)?,
            Some(_) => None,
            None => repo.current_branch()?,
        };
        let (method, start) = if let (Aim::Commit(_), Some(commit)) = (aim, &green) {
            let parent = repo.first_parent(commit)?;
            // The parent may be part of the same pull request, so the base's policy is the safer one.
            let tip = match context.base(given_base) {
                Err(error) if given_base.is_some() => return Err(error),
                found => found.map_or(parent.clone(), |(_, tip)| tip),
            };
            (
                Method::ProveCommit,
                Start {
                    base: Base { name: parent.short().to_owned(), is_default: true },
                    tip,
                    merge_base: parent,
                },
            )
        } else {
            let red = if let Aim::Pair { red, .. } = aim { Some(repo.commit(red)?) } else { None };
            // From red and not from green, so that a fix which is already merged can be verified.
            let start = context.start_of(
                given_base,
                red.as_ref().or(green.as_ref()).map_or("HEAD", Id::as_str),
                branch.as_deref(),
            )?;
            (red.map_or(Method::Prove, |red| Method::VerifyCommits { red }), start)
        };
        let Start { base, tip, merge_base } = start;
        let later_base = match (&method, &green) {
            // If red is already merged, the base holds the fix too.
            (Method::VerifyCommits { red }, Some(green)) if *red != merge_base => {
                Some(repo.merge_base((&base.name, &tip), green.as_str())?)
                    .filter(|later| *later != merge_base && later != green)
            }
            _ => None,
        };
        let (policy, is_the_bases) = context.policy_for(Some(&tip))?;
        let request = Request::new(context, &policy, &options.run, &options.red, &options.worktree)?;
        if green.is_none() && request.setup.is_empty() {
            request.require_folder(repo)?;
        }
        let (policy_from_checkout, gate) = (
            !is_the_bases && policy.exists(),
            if is_the_bases { policy.gate } else { GatePolicy::default() },
        );
        Ok(Self { method, base, merge_base, later_base, green, branch, request, policy_from_checkout, gate })
    }

    /// The commits whose files are needed.
    pub fn commits(&self) -> impl Iterator<Item = &Id> {
        let red = if let Method::VerifyCommits { red } = &self.method { Some(red) } else { None };
        [&self.merge_base].into_iter().chain(&self.later_base).chain(&self.green).chain(red)
    }

    /// Green's commit, or `HEAD`.
    pub fn tip(&self) -> &str {
        self.green.as_ref().map_or("HEAD", Id::as_str)
    }

    /// From the merge base to green. Uncommitted files are written to `objects`.
    pub fn change(
        &self,
        context: &Context,
        artifacts: &mut RunArtifacts,
        objects: Option<&Utf8Path>,
    ) -> Result<Snapshot> {
        match &self.green {
            Some(green) => Ok(Snapshot {
                changes: snapshot::between(&context.repo.git, &self.merge_base, green)?,
                ..Snapshot::default()
            }),
            None => checkout::look_for_a_copy(context.repo, &self.merge_base, artifacts, objects),
        }
    }

    /// A ref that is checked out, unedited, is the checkout.
    pub fn binding(
        &self,
        context: &Context,
        changes: &Changes,
        artifacts: &mut RunArtifacts,
    ) -> Result<Binding> {
        let repo = context.repo;
        let is_the_checkout = self.green.is_none()
            || repo.find_commit("HEAD")? == self.green
                && checkout::look(repo, &self.merge_base, artifacts, None)?.changes == *changes;
        Ok(if is_the_checkout {
            Binding::Checkout
        } else {
            self.branch.clone().map_or(Binding::Commit, Binding::Branch)
        })
    }

    /// The nearest other local branch whose tip the change holds, with more on top of it.
    pub fn stacked_on(&self, context: &Context, changes: &Changes) -> Result<Option<String>> {
        if self.method != Method::Prove {
            return Ok(None);
        }
        for (name, tip) in context.repo.branches_between(&self.merge_base, self.tip())? {
            if Some(&name) != self.branch.as_ref()
                && snapshot::between(&context.repo.git, &self.merge_base, &tip)? != *changes
            {
                return Ok(name.strip_prefix("refs/heads/").map(str::to_owned));
            }
        }
        Ok(None)
    }
}
