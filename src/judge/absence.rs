//! A red that fails only over a name or a file that the change adds shows no bug.

use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::model::redact::Redacted;
use crate::model::results::{Test, Trouble};
use crate::model::run::Run;
use crate::model::text::has_word;
use crate::paths::has_source_extension;

/// Stands among the new names for a test that failed before its body began.
pub const SET_UP: &str = "";

/// The file of the fix that red's output says is missing, unless another test fails an assertion.
pub fn missed_file<'a>(plan: &'a Plan, run: &Run) -> Option<&'a RepoPath> {
    if run.results.total().failed > 1 && run.results.failures.iter().any(Test::failed_an_assertion) {
        return None;
    }
    missed_among(&plan.absent_on_red, run)
}

pub fn missed_among<'a>(paths: &'a [RepoPath], run: &Run) -> Option<&'a RepoPath> {
    let is_named =
        |path: &RepoPath| run.missing.files.iter().any(|named| named.rsplit('/').next() == Some(path.name()));
    paths.iter().find(|path| missed_as_a_module(path, run) || is_named(path))
}

pub fn is_a_module(path: &RepoPath) -> bool {
    has_source_extension(path)
}

/// A module is named without its extension, or by the first of its folders that is missing.
pub fn missed_as_a_module(path: &RepoPath, run: &Run) -> bool {
    run.missing.modules().any(|module| {
        let last = module.rsplit(['.', '/']).next().unwrap_or_default();
        module.ends_with(path.name()) || last == path.stem() || path.folders().any(|folder| folder == last)
    })
}

fn among<'a>(plan: &'a Plan, missing: &[Redacted]) -> impl Iterator<Item = &'a str> {
    plan.new_names.iter().map(String::as_str).filter(move |name| missing.iter().any(|it| &**it == *name))
}

fn missed_module<'a>(plan: &'a Plan, run: &Run) -> Option<&'a str> {
    let modules = plan.absent_on_red.iter().filter(|path| is_a_module(path));
    modules.into_iter().find(|path| missed_as_a_module(path, run)).map(RepoPath::as_str)
}

/// The names and modules that only the change has, and that a run as a whole says are missing.
pub fn new_names(plan: &Plan, run: &Run) -> Vec<String> {
    among(plan, &run.missing.names).chain(missed_module(plan, run)).map(str::to_owned).collect()
}

/// The new name over which `test` failed in `run`, or [`SET_UP`].
pub fn new_name<'a>(plan: &'a Plan, run: &Run, test: &'a Test) -> Option<&'a str> {
    let starts = |(_, starter): &&(String, crate::model::plan::ChangedTest)| {
        starter.name.is_empty() || starter.is_called(&test.id)
    };
    if let Some((program, _)) = plan.new_programs.iter().find(starts) {
        return Some(program);
    }
    let Some(failure) = &test.failure else {
        return among(plan, &run.missing.names).next().filter(|_| !test.failed_an_assertion());
    };
    let is_on_its_line = |name: &str| failure.source.as_ref().is_some_and(|line| has_word(line, name));
    // JavaScript reads a missing name as `undefined`, and fails on whatever is done with that.
    let exported =
        plan.new_exports.iter().find(|name| is_on_its_line(name) || failure.undefined_in.contains(name));
    let new_parameter = plan
        .new_names
        .iter()
        .chain(&plan.new_signatures)
        .find(|name| failure.has_wrong_arguments && is_on_its_line(name));
    let is_the_only_one = run.results.failures.len() == 1;
    // A missing name that no test is seen to use may be the cause of any failure.
    let belongs_to_no_test = |name: &str| {
        let mut failures = run.results.failures.iter().filter_map(|it| it.failure.as_ref());
        failures.all(|it| it.missing.iter().all(|missing| &**missing != name))
    };
    let may_be_the_cause = |name: &&str| match run.results.trouble {
        _ if is_the_only_one => true,
        None => belongs_to_no_test(name),
        Some(Trouble::Crashed) => !test.failed_an_assertion(),
        Some(_) => false,
    };
    let anywhere = among(plan, &run.missing.names).find(may_be_the_cause);
    let module = missed_module(plan, run).filter(|_| is_the_only_one || !test.failed_an_assertion());
    let used = exported.or(new_parameter).map(String::as_str);
    among(plan, &failure.missing)
        .next()
        .or(anywhere)
        .or(module)
        .or(used)
        .or(failure.in_set_up.then_some(SET_UP))
}
