//! Where red does not load over names that only the change defines, the tests lose what needs those names.

use super::study::Study;
use crate::ecosystem::{ECOSYSTEMS, imports};
use crate::judge::new_names;
use crate::model::content::Mode;
use crate::model::job::{Attempt, Observation, Role};
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::split::{Edit, Edits};

#[derive(Default)]
pub struct Omissions {
    /// Test files without their imports of the new names.
    pub edits: Edits,
    /// Test files that go back to the base's version.
    pub files: Vec<RepoPath>,
}

/// What an import calls a missing name, which may be a module's path.
fn as_imported(name: &str) -> String {
    let path = RepoPath::from(name);
    imports::module_of(&path).0.to_owned()
}

/// What each earlier red of `attempt` stumbled over.
pub fn of(attempt: Attempt, seen: &[Observation], plan: &Plan, study: &Study) -> Omissions {
    let is_earlier = |seen: &&Observation| {
        let other = seen.job.attempt;
        seen.job.role == Role::Red
            && other.omitting_nothing() == attempt.omitting_nothing()
            && other.omissions < attempt.omissions
    };
    let earlier = || seen.iter().filter(is_earlier).map(|seen| &seen.run);
    let names: Vec<_> =
        earlier().flat_map(|run| new_names(plan, run)).map(|name| as_imported(&name)).collect();
    let mut omissions = Omissions::default();
    for path in plan.test_files.iter().filter(|_| attempt.omissions > 0) {
        let source = study.diff.new.text(path).unwrap_or_default();
        let mode = study.diff.changes[path].new.as_ref().map_or(Mode::File, |entry| entry.mode);
        let edited = ECOSYSTEMS.iter().find_map(|it| it.without_imports(path, &source, &names));
        if edited.is_none() && earlier().any(|run| run.missing.test_files.contains(path)) {
            omissions.files.push(path.clone());
        } else if let Some(edited) = edited.filter(|edited| *edited != source) {
            omissions.edits.insert(path.clone(), Edit::Write(mode, edited.into_bytes()));
        }
    }
    omissions
}
