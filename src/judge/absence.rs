//! A red that fails only because a file of the fix is absent shows no bug.

use super::outcome;
use crate::model::path::RepoPath;
use crate::model::run::{Outcome, Run};
use crate::runner::symptoms;

/// The one of `absent` that `output` complains of, unless another test fails an assertion.
pub fn missed_file<'a>(
    run: &Run,
    output: &str,
    absent: impl Iterator<Item = &'a RepoPath>,
) -> Option<RepoPath> {
    let mut absent = absent.peekable();
    let has_other_cause = run.results.total().failed > 1
        && run.results.failures.iter().any(|test| test.how.as_deref() == Some("assertion"));
    if absent.peek().is_none() || has_other_cause || outcome(run) != Outcome::Failed {
        return None;
    }
    let complaints: Vec<_> = symptoms::complaints_of_absence(output).take(100).collect();
    absent.find(|path| complaints.iter().any(|line| symptoms::names_file(line, path))).cloned()
}
