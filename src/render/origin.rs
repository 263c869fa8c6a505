//! What `bisect` found, in words that claim only what it ran.

use super::phrase::{Phrase, code, listed};
use crate::model::evidence::Origin;

pub fn of(origin: &Origin) -> Phrase {
    let bad = origin.oldest_bad.as_ref().map(|bad| code(bad.short())).unwrap_or_default();
    let subject = code(&origin.subject);
    let found = match (&origin.first_bad, &origin.last_good) {
        (Some(_), _) => format!("The bug came in with commit {bad} ({subject})."),
        (None, Some(good)) => format!(
            "The bug came in after commit {} and no later than {bad} ({subject}). The commits between cannot be tested.",
            code(good.short())
        ),
        (None, None) => format!(
            "The test fails as far back as commit {bad}. It passed on no commit that was tried, so where the bug came in is not known."
        ),
    };
    format!("{found}{}", tags(origin)).into()
}

fn tags(origin: &Origin) -> String {
    let affected = listed(&origin.affected_tags);
    match (origin.affected_tags.is_empty(), origin.tried_tags.is_empty()) {
        (true, _) => String::new(),
        // Format 2 took them from the history.
        (false, true) => format!(" It is inferred to be in {affected}."),
        (false, false) if origin.has_untried_tags => {
            format!(" The test fails on {affected}. Older tags were not tried.")
        }
        (false, false) => format!(" The test fails on {affected}."),
    }
}
