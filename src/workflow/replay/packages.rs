//! Both sides run with the checkout's packages. This finds where that, and not the fix, could explain the result.

use std::collections::BTreeSet;

use super::session::Session;
use crate::ecosystem::{Dependencies, owner_of_manifest};
use crate::error::Result;
use crate::judge::{Finding, Verdict};
use crate::model::content::Files;
use crate::model::evidence::Replay;
use crate::model::path::RepoPath;
use crate::model::run::Outcome;
use crate::model::spec::Command;
use crate::system::disk::CheckoutFiles;
use crate::system::git::objects::Objects;

/// What one manifest declares.
struct Declared {
    red: Dependencies,
    green: Dependencies,
    checkout: Dependencies,
}

impl Declared {
    fn a_side_differs(&self) -> bool {
        self.red != self.checkout || self.green != self.checkout
    }

    /// Old code may break on a package that the change bumps or removes, with no bug of its own.
    fn red_lacks_what_the_change_replaces(&self) -> bool {
        self.red.iter().any(|(name, wanted)| {
            self.green.get(name) != Some(wanted) && self.checkout.get(name) != Some(wanted)
        })
    }
}

pub fn compare(
    session: &Session,
    command: &Command,
    objection: Option<&Finding>,
    replay: &mut Replay,
) -> Result<()> {
    let is_suspect = match objection {
        _ if !session.orders.setup.is_empty() => return Ok(()),
        Some(Finding::NoResult(_, Outcome::DidNotLoad)) => Declared::a_side_differs,
        Some(finding) if finding.reason().verdict() == Verdict::Refuted => Declared::a_side_differs,
        None if replay.fix.iter().any(|path| owner_of_manifest(path).is_some()) => {
            Declared::red_lacks_what_the_change_replaces
        }
        _ => return Ok(()),
    };
    let differing = nearby_manifests(session, command, is_suspect)?;
    replay.probes.install_command = differing.first().and_then(|manifest| {
        owner_of_manifest(manifest)?.install_command(manifest, &command.cwd, session.study.project)
    });
    replay.probes.differing_manifests = differing.into_iter().collect();
    Ok(())
}

/// The suspect manifests at and above the changed files and the command's folder.
fn nearby_manifests(
    session: &Session,
    command: &Command,
    is_suspect: fn(&Declared) -> bool,
) -> Result<BTreeSet<RepoPath>> {
    let folders = session.study.diff.changes.keys().map(RepoPath::parent).chain([command.cwd.clone()]);
    let near: BTreeSet<_> = folders.flat_map(|folder| folder.ancestors()).collect();
    let objects = Objects::open(&session.workshop.scratch.git)?;
    let [red, green] =
        [&session.trees.red, &session.trees.green].map(|tree| objects.files_of(tree, std::iter::empty()));
    let checkout = CheckoutFiles::new(session.workshop.context.repo);
    let mut suspects = BTreeSet::new();
    for ecosystem in crate::ecosystem::ECOSYSTEMS
        .iter()
        .filter(|it| it.is_manifest("package.json") || it.is_manifest("Pipfile"))
    {
        let manifests = red.paths().iter().chain(green.paths());
        for path in
            manifests.filter(|path| ecosystem.is_manifest(path.name()) && near.contains(&path.parent()))
        {
            let read = |files: &dyn Files| {
                files
                    .text(path)
                    .and_then(|text| ecosystem.dependencies(path.name(), &text))
                    .unwrap_or_default()
            };
            let declared = Declared { red: read(&red), green: read(&green), checkout: read(&checkout) };
            suspects.extend(is_suspect(&declared).then(|| path.clone()));
        }
    }
    Ok(suspects)
}
