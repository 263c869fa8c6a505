//! A red that fails only over a name or a file that the change adds shows no bug.

use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::model::results::Test;
use crate::model::run::Run;
use crate::model::text::has_word;

/// Stands among the new names for a test that failed before its body began.
pub const SET_UP: &str = "";

/// The file of the fix that red's output says is missing, unless another test fails an assertion.
pub fn missed_file<'a>(plan: &'a Plan, run: &Run) -> Option<&'a RepoPath> {
    let is_an_assertion = |test: &Test| test.how.as_deref() == Some("assertion");
    if run.results.total().failed > 1 && run.results.failures.iter().any(is_an_assertion) {
        return None;
    }
    missed_among(&plan.absent_on_red, run)
}

pub fn missed_among<'a>(paths: &'a [RepoPath], run: &Run) -> Option<&'a RepoPath> {
    // A module is named without its extension, or by the first of its folders that is missing.
    let means = |named: &str, path: &RepoPath| match named.strip_prefix("module ") {
        Some(module) => {
            let last = module.rsplit(['.', '/']).next().unwrap_or_default();
            module.ends_with(path.name())
                || last == path.stem()
                || path.folders().any(|folder| folder == last)
        }
        None => named.rsplit('/').next() == Some(path.name()),
    };
    paths.iter().find(|path| run.missing.files.iter().any(|named| means(named, path)))
}

/// The new names over which every one of `flipped` fails. Empty if any of them fails for another reason.
/// With no named test, it is the run as a whole that is asked.
pub fn new_names<'a>(plan: &'a Plan, run: &Run, flipped: &[&Test]) -> Vec<&'a str> {
    let among = |missing: &[crate::model::redact::Redacted]| {
        plan.new_names.iter().find(|name| missing.iter().any(|it| **it == ***name)).map(String::as_str)
    };
    if flipped.is_empty() {
        return Vec::from_iter(among(&run.missing.names));
    }
    let cause = |test: &&Test| {
        if let Some((program, _)) = plan
            .new_programs
            .iter()
            .find(|(_, starter)| starter.name.is_empty() || starter.is_called(&test.id))
        {
            return Some(program.as_str());
        }
        let Some(failure) = &test.failure else {
            return among(&run.missing.names).filter(|_| test.how.as_deref() != Some("assertion"));
        };
        // JavaScript reads a missing name as `undefined`, and fails on whatever is done with that.
        let uses = |name: &&String| {
            failure.source.as_ref().is_some_and(|line| has_word(line, name))
                || failure.undefined_in.iter().any(|it| **it == ***name)
        };
        // Ruby takes a keyword that it does not know for one more argument.
        let has_too_many =
            failure.message.as_ref().is_some_and(|it| it.contains("wrong number of arguments"));
        let used = if has_too_many { &plan.new_names } else { &plan.new_exports }
            .iter()
            .find(uses)
            .map(String::as_str);
        // The cause of the only failure may stand anywhere in the output.
        let anywhere = among(&run.missing.names).filter(|_| run.results.failures.len() == 1);
        among(&failure.missing).or(anywhere).or(used).or(failure.in_set_up.then_some(SET_UP))
    };
    let mut names: Vec<_> = flipped.iter().map(cause).collect::<Option<_>>().unwrap_or_default();
    names.sort_unstable();
    names.dedup();
    names
}
