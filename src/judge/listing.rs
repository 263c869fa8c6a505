//! Picks the change's tests from what the runner says that it has.

use super::inquiry::{Asking, Inquiry};
use crate::model::job::{Attempt, Role};
use crate::model::plan::Scope;
use crate::model::results::{Results, Test};
use crate::model::text::has_any_word;

/// A listing that gives more tests than this narrows nothing.
const LISTED_LIMIT: usize = 200;

impl<'a> Inquiry<'a> {
    /// What the runner lists on the tree of `role`. `None` if it cannot be asked.
    fn listing(&self, role: Role, attempt: Attempt) -> Asking<Option<&'a Results>> {
        let Some(listing) = self.at_scope(attempt.omitting_nothing(), Scope::Listing) else {
            return Ok(None);
        };
        Ok(self.once(role, listing)?.results().next())
    }

    /// The tests that the runner lists with the change's test files and not with the base's, or else those that are
    /// named after a changed data file.
    pub fn listed_tests(&self, attempt: Attempt) -> Asking<Vec<&'a Test>> {
        let Some(now) = self.listing(Role::Green, attempt)?.filter(|it| it.named().next().is_some()) else {
            return Ok(Vec::new());
        };
        let then = self.listing(Role::OldTests, attempt)?;
        let new = now.named().filter(|test| then.is_some_and(|it| it.counts_of(&test.id).is_none()));
        let named_after_data = now.named().filter(|test| has_any_word(&test.id, &self.plan.data_names));
        let choices: [Vec<_>; 2] = [new.collect(), named_after_data.collect()];
        Ok(choices.into_iter().find(|tests| (1..=LISTED_LIMIT).contains(&tests.len())).unwrap_or_default())
    }

    /// Those of the listed tests that the base has.
    pub fn listed_on_base(&self, attempt: Attempt) -> Asking<Vec<&'a Test>> {
        let (mut tests, then) = (self.listed_tests(attempt)?, self.listing(Role::OldTests, attempt)?);
        tests.retain(|test| then.is_some_and(|it| it.counts_of(&test.id).is_some()));
        Ok(tests)
    }
}
