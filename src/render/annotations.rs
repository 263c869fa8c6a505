//! Workflow commands that make GitHub show the gate's answer, and mark a test's line, in the pull request.

use super::escape;
use super::view::View;
use crate::judge::gate::Gate;

/// GitHub shows no more than this from one step.
const LIMIT: usize = 10;

fn data(text: &str) -> String {
    escape::for_ci_log(&escape::on_one_line(text)).replace('%', "%25")
}

pub fn of(view: &View) -> String {
    gate(view).unwrap_or_default() + &vacuous_tests(view)
}

/// A check that is green says nothing by itself, so one that could not tell must stand out too.
fn gate(view: &View) -> Option<String> {
    let command = match view.assessment.gate()? {
        Gate::Failed => "error title=The gate failed",
        Gate::Unchecked => "warning title=This fix is unchecked",
        Gate::Passed | Gate::Waived | Gate::NotApplicable => return None,
    };
    let error = view.error.iter().map(|error| format!("The error: {error}"));
    let rest = view.gate.iter().chain(&view.ways_out).map(super::phrase::Phrase::plain);
    let lines: Vec<_> = [view.why.plain()].into_iter().chain(error).chain(rest).map(|it| data(&it)).collect();
    Some(format!("::{command}::{}\n", lines.join("%0A")))
}

/// One line for each of the change's tests that passes without the fix.
fn vacuous_tests(view: &View) -> String {
    let vacuous = view.assessment.conclusion.rows.iter().filter(|row| row.passes_on_both());
    let line = |(name, (path, line)): (&str, &(crate::model::path::RepoPath, usize))| {
        let file = data(path.as_str()).replace(':', "%3A").replace(',', "%2C");
        let message = data(&format!("{name} passes without the fix too, so it does not show the bug."));
        format!("::warning file={file},line={},title=Passes without the fix::{message}\n", line.max(&1))
    };
    vacuous.filter_map(|row| Some((row.test.name(), row.place.as_ref()?))).take(LIMIT).map(line).collect()
}
