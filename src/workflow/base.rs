//! Finds the branch that a change is for, and where the change left it.

use super::Context;
use crate::error::Result;
use crate::model::content::Id;
use crate::model::evidence::Base;
use crate::system::git::both;

pub struct Start {
    pub base: Base,
    pub tip: Id,
    pub merge_base: Id,
}

impl Context<'_> {
    fn named_base<'n>(&'n self, given: Option<&'n str>) -> Option<&'n str> {
        given.or(self.config.base.as_deref()).or(self.repo.setting("regressionproof.base"))
    }

    /// The named base, or else the default branch, with its tip.
    pub fn base(&self, given: Option<&str>) -> Result<(Base, Id)> {
        let named = self.named_base(given);
        let (defaults, tip) =
            both(|| self.repo.likely_bases(None), || named.map(|name| self.repo.commit(name)).transpose());
        match (named.zip(tip?), defaults?.defaults.into_iter().next()) {
            (Some((name, tip)), usual) => {
                Ok((Base { name: name.to_owned(), is_default: usual.is_some_and(|(it, _)| it == name) }, tip))
            }
            (None, Some((name, tip))) => Ok((Base { name, is_default: true }, tip)),
            (None, None) => Err(self.repo.no_base()),
        }
    }

    /// Where `end`, an id or `HEAD`, left its base. `branch` is the full name of the branch at `end`.
    ///
    /// With no named base, that is the nearest of the branch that it tracks and the default branches.
    pub fn start_of(&self, given: Option<&str>, end: &str, branch: Option<&str>) -> Result<Start> {
        let repo = self.repo;
        if self.named_base(given).is_some() {
            let (base, tip) = self.base(given)?;
            return Ok(Start { merge_base: repo.merge_base((&base.name, &tip), end)?, base, tip });
        }
        let likely = repo.likely_bases(branch)?;
        let usual = likely.defaults.first().map(|(name, _)| name.clone());
        let mut candidates: Vec<_> = likely.defaults.into_iter().chain(likely.tracked).collect();
        // Work on a default branch itself is for the one that it was taken from.
        let is_itself = |name: &str| branch.and_then(|it| it.strip_prefix("refs/heads/")) == Some(name);
        if candidates.iter().any(|(name, _)| !is_itself(name)) {
            candidates.retain(|(name, _)| !is_itself(name));
        }
        let mut starts: Vec<Start> = Vec::new();
        for (name, tip) in &candidates {
            let is_new = starts.iter().all(|start| start.tip != *tip);
            let merge_base = if is_new { repo.find_merge_base(tip.as_str(), end)? } else { None };
            let base = Base { name: name.clone(), is_default: usual.as_ref() == Some(name) };
            starts.extend(merge_base.map(|merge_base| Start { base, tip: tip.clone(), merge_base }));
        }
        let mut nearest: Option<Start> = None;
        for start in starts {
            let is_nearer = match &nearest {
                Some(known) => {
                    known.merge_base != start.merge_base
                        && repo.is_ancestor(&known.merge_base, &start.merge_base)?
                }
                None => true,
            };
            nearest = if is_nearer { Some(start) } else { nearest };
        }
        match (nearest, candidates.first()) {
            (Some(start), _) => Ok(start),
            (None, Some((name, tip))) => {
                Err(repo.merge_base((name, tip), end).err().unwrap_or_else(|| repo.no_base()))
            }
            (None, None) => Err(repo.no_base()),
        }
    }

    /// The base, and where the checkout left it.
    pub fn merge_base(&self, given: Option<&str>) -> Result<(Base, Id)> {
        let start = self.start_of(given, "HEAD", self.repo.current_branch()?.as_deref())?;
        Ok((start.base, start.merge_base))
    }
}
