//! What every command in a repository starts from: the store, the config, the base and the policy.

use crate::error::{Doing, Error, Result};
use crate::model::content::Id;
use crate::model::evidence::Base;
use crate::model::redact::Redactor;
use crate::model::settings::{Config, POLICY_FILE, Policy, SETTINGS_LIMIT, too_large};
use crate::system::git::{Repo, both};
use crate::system::store::Store;
use crate::system::{disk, environment};

pub struct Context<'a> {
    pub repo: &'a Repo,
    pub store: Store<'a>,
    pub config: Config,
    pub redactor: Redactor,
}

fn base_called(name: &str, default: Option<(String, Id)>) -> Base {
    Base { name: name.to_owned(), is_default: default.is_some_and(|(usual, _)| usual == name) }
}

impl<'a> Context<'a> {
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let store = Store::open(repo)?;
        Ok(Self {
            repo,
            config: store.config()?.unwrap_or_default(),
            store,
            redactor: environment::redactor(),
        })
    }

    fn named_base<'n>(&'n self, given: Option<&'n str>) -> Option<&'n str> {
        given.or(self.config.base.as_deref()).or(self.repo.setting("regressionproof.base"))
    }

    /// The base and its tip.
    pub fn base(&self, given: Option<&str>) -> Result<(Base, Id)> {
        let named = self.named_base(given);
        let (default, tip) =
            both(|| self.repo.default_base(), || named.map(|name| self.repo.commit(name)).transpose());
        match (named.zip(tip?), default?) {
            (Some((name, tip)), default) => Ok((base_called(name, default), tip)),
            (None, Some((name, tip))) => Ok((Base { name, is_default: true }, tip)),
            (None, None) => Err(self.repo.no_base()),
        }
    }

    /// The base, and where `HEAD` left it.
    pub fn merge_base(&self, given: Option<&str>) -> Result<(Base, Id)> {
        // Recording is meant to cost next to nothing, and this saves a round of git calls.
        if let Some(name) = self.named_base(given) {
            let (default, found) =
                both(|| self.repo.default_base(), || self.repo.find_merge_base(name, "HEAD"));
            if let Some(merge_base) = found? {
                return Ok((base_called(name, default?), merge_base));
            }
        }
        let (base, tip) = self.base(given)?;
        let merge_base = self.repo.merge_base((&base.name, &tip), "HEAD")?;
        Ok((base, merge_base))
    }

    /// Stores `base`, and keeps the other settings.
    pub fn store_base(&self, base: &Base) -> Result<()> {
        self.store.write_config(&Config { base: Some(base.name.clone()), ..self.config.clone() })
    }

    /// What `init` does, if it has not been run. A base from git's config stays there, so that it can be changed there.
    pub fn init_once(&self, base: Option<&Base>) -> Result<()> {
        if self.store.config()?.is_some() {
            return self.store.prepare();
        }
        let base = base.filter(|_| self.repo.setting("regressionproof.base").is_none());
        self.store.write_config(&Config { base: base.map(|base| base.name.clone()), ..Config::default() })
    }

    pub fn checkout_policy(&self) -> Result<Policy> {
        let path = self.repo.top.join(POLICY_FILE);
        let bytes = disk::if_present(disk::read_start(path.as_ref(), SETTINGS_LIMIT + 1))
            .doing("read", POLICY_FILE)?;
        bytes.map_or(Ok(Policy::default()), |bytes| Policy::parse(&bytes))
    }

    /// `None` only if `commit` has no policy file. One that cannot be read is an error.
    pub fn policy_in(&self, commit: &Id) -> Result<Option<Policy>> {
        let listed =
            self.repo.git.text(&["ls-tree", "--format=%(objectsize)", commit.as_str(), "--", POLICY_FILE])?;
        if listed.is_empty() {
            return Ok(None);
        }
        let in_base = |error: Error| error.within(&format!("in the base, commit {}", commit.short()));
        if listed.parse().is_ok_and(|size: usize| size > SETTINGS_LIMIT) {
            return Err(in_base(too_large(POLICY_FILE)));
        }
        Policy::parse(&self.repo.git.output(&["cat-file", "blob", &format!("{commit}:{POLICY_FILE}")])?)
            .map(Some)
            .map_err(in_base)
    }
}
