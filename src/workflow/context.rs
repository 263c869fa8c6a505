//! What every command in a repository starts from: the store, the config and the policy.

use std::sync::OnceLock;

use crate::error::{Doing, Error, Result};
use crate::model::content::Id;
use crate::model::evidence::Base;
use crate::model::path::RepoPath;
use crate::model::redact::Redactor;
use crate::model::settings::{Config, POLICY_FILE, Policy, SETTINGS_LIMIT, too_large};
use crate::model::text::decode;
use crate::system::git::Repo;
use crate::system::store::Store;
use crate::system::{disk, environment};

pub struct Context<'a> {
    pub repo: &'a Repo,
    pub store: Store<'a>,
    pub config: Config,
    pub redactor: Redactor,
    /// False where the evidence is not stored.
    pub keeps_logs: bool,
    /// Also knows the secrets in the `.env` files of every folder. Finding those takes time, so only runs get it.
    pub output_redactor: OnceLock<Redactor>,
}

fn checked(policy: Policy) -> Result<Policy> {
    if policy.exists() {
        policy.check_fail_on(&crate::judge::public_names())?;
    }
    Ok(policy)
}

impl<'a> Context<'a> {
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let (store, mut redactor) = (Store::open(repo)?, environment::redactor());
        for name in [".env", ".env.local", ".env.test", ".env.test.local"] {
            let settings = disk::read_start(repo.top.join(name).as_ref(), SETTINGS_LIMIT).unwrap_or_default();
            redactor.learn_from_settings(&decode(&settings));
        }
        Ok(Self {
            repo,
            config: store.config()?.unwrap_or_default(),
            store,
            redactor,
            keeps_logs: true,
            output_redactor: OnceLock::new(),
        })
    }

    /// Reads the `.env` files among the checkout's `paths` and `ignored` files, and in its ignored folders.
    pub fn learn_secrets(&self, paths: &[RepoPath], ignored: &[RepoPath]) {
        let is_for_settings = |path: &&RepoPath| path.name().starts_with(".env") || path.extension() == "env";
        let in_folders: Vec<_> = ignored.iter().map(|folder| folder.join(".env")).collect();
        let mut redactor = self.redactor.clone();
        for path in paths.iter().chain(ignored).chain(&in_folders).filter(is_for_settings) {
            let settings = disk::read_start(&path.under(&self.repo.top), SETTINGS_LIMIT).unwrap_or_default();
            redactor.learn_from_settings(&decode(&settings));
        }
        self.output_redactor.get_or_init(|| redactor);
    }

    pub fn output_redactor(&self) -> &Redactor {
        self.output_redactor.get().unwrap_or(&self.redactor)
    }

    /// Stores `base`, and keeps the other settings.
    pub fn store_base(&self, base: &Base) -> Result<()> {
        self.store.write_config(&Config { base: Some(base.name.clone()), ..self.config.clone() })
    }

    /// What `init` does, if it has not been run, but for storing a base: that may differ from branch to branch.
    pub fn init_once(&self) -> Result<()> {
        if self.store.config()?.is_some() {
            self.store.prepare()
        } else {
            self.store.write_config(&Config::default())
        }
    }

    pub fn checkout_policy(&self) -> Result<Policy> {
        let path = self.repo.top.join(POLICY_FILE);
        let bytes = disk::if_present(disk::read_start(path.as_ref(), SETTINGS_LIMIT + 1))
            .doing("read", POLICY_FILE)?;
        bytes.map_or(Ok(Policy::default()), |bytes| Policy::parse(&bytes))
    }

    /// The policy that a proof goes by, checked, and whether it is that of the base at `tip`.
    pub fn policy_for(&self, tip: Option<&Id>) -> Result<(Policy, bool)> {
        let Some((policy, tip)) = tip.map(|tip| self.policy_in(tip)).transpose()?.flatten().zip(tip) else {
            return Ok((checked(self.checkout_policy()?)?, false));
        };
        let in_base = |error: Error| error.within(&format!("in the base, commit {}", tip.short()));
        Ok((checked(policy).map_err(in_base)?, true))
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
