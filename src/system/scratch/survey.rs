//! What the checkout has that git's trees do not: ignored files, empty folders, unusual modes and a branch.

use std::collections::{BTreeSet, HashMap};

use crate::error::Result;
use crate::model::path::RepoPath;
use crate::system::git::{Repo, both, fields};
use crate::system::unix;

/// The modes that git itself gives files, under the usual umasks.
const USUAL_MODES: [u32; 4] = [0o644, 0o755, 0o664, 0o775];

#[derive(Debug, Default)]
pub struct Survey {
    /// Outermost only. Environments and nested repositories count too, since no change holds them.
    pub ignored: Vec<RepoPath>,
    pub(super) empty_folders: Vec<RepoPath>,
    pub(super) modes: Vec<(RepoPath, u32)>,
    /// The full name.
    pub(super) branch: Option<String>,
}

impl Survey {
    pub fn of(repo: &Repo) -> Result<Self> {
        let ((ignored, branch), listed) = both(
            || (repo.ignored(), repo.current_branch()),
            || repo.list(&["-t", "--cached", "--others", "--directory"]),
        );
        let (mut survey, mut ignored) =
            (Self { branch: branch?, ..Self::default() }, BTreeSet::from_iter(ignored?));
        let (listed, mut environments, mut pending) = (listed?, HashMap::new(), Vec::new());
        let lines: Vec<_> = fields(&listed).collect();
        let path = |line: &[u8]| RepoPath::from_bytes(line[2..].strip_suffix(b"/").unwrap_or(&line[2..]));
        let modes_of = |lines: &[&[u8]]| {
            lines.iter().filter_map(|line| unusual_mode(repo, path(line))).collect::<Vec<_>>()
        };
        let (first, second) =
            both(|| modes_of(&lines[..lines.len() / 2]), || modes_of(&lines[lines.len() / 2..]));
        survey.modes = [first, second].concat();
        pending.extend(lines.iter().filter(|line| line[0] == b'?').map(|line| path(line)));
        while let Some(path) = pending.pop() {
            let on_disk = path.under(&repo.top);
            let is_folder = !on_disk.is_symlink() && on_disk.is_dir();
            let probe = if is_folder { path.join("*") } else { path.clone() };
            if repo.environment_around(&probe, &mut environments).is_some()
                || is_folder && on_disk.join(".git").exists()
            {
                ignored.insert(path);
            } else if is_folder && !ignored.contains(&path) {
                let names = on_disk.read_dir().into_iter().flatten().flatten();
                let below: Vec<_> =
                    names.map(|it| path.join(RepoPath::from_path(it.file_name()).as_str())).collect();
                survey.modes.extend(below.iter().filter_map(|path| unusual_mode(repo, path.clone())));
                survey.empty_folders.extend(below.is_empty().then_some(path));
                pending.extend(below);
            }
        }
        let is_empty = |path: &RepoPath| {
            path.under(&repo.top).read_dir().is_ok_and(|mut entries| entries.next().is_none())
        };
        let (empty, filled): (Vec<_>, _) = ignored.into_iter().partition(is_empty);
        survey.empty_folders.extend(empty);
        survey.ignored = filled;
        // The repository's other worktrees are never borrowed.
        let others = repo.worktrees();
        survey.ignored.retain(|path| !others.iter().any(|top| top.starts_with(path.under(&repo.top))));
        Ok(survey)
    }
}

fn unusual_mode(repo: &Repo, path: RepoPath) -> Option<(RepoPath, u32)> {
    let found = path.under(&repo.top).symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some((path, unix::files::mode(&found) & 0o777)).filter(|(_, mode)| !USUAL_MODES.contains(mode))
}
