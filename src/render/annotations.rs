//! Workflow commands that make GitHub mark a test's line in the pull request.

use super::escape;
use super::view::View;

/// GitHub shows no more than this from one step.
const LIMIT: usize = 10;

fn data(text: &str) -> String {
    escape::for_ci_log(&escape::on_one_line(text)).replace('%', "%25")
}

/// One line for each of the change's tests that passes without the fix.
pub fn of(view: &View) -> String {
    let vacuous = view.assessment.conclusion.rows.iter().filter(|row| row.passes_on_both());
    let line = |(name, (path, line)): (&str, &(crate::model::path::RepoPath, usize))| {
        let file = data(path.as_str()).replace(':', "%3A").replace(',', "%2C");
        let message = data(&format!("{name} passes without the fix too, so it does not show the bug."));
        format!("::warning file={file},line={},title=Passes without the fix::{message}\n", line.max(&1))
    };
    vacuous.filter_map(|row| Some((row.test.name(), row.place.as_ref()?))).take(LIMIT).map(line).collect()
}
