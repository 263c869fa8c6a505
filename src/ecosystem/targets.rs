//! What a command is to run, and the helpers with which each ecosystem turns that into arguments.

use crate::model::path::RepoPath;

/// With more files than this, their folder is named in their place.
const FILE_LIMIT: usize = 200;
/// A selector that no test has. A command with it loads its files and runs nothing.
pub const NO_TEST: &str = "no_such_test";

/// Which tests to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selection {
    /// All in the file.
    All,
    /// Those that the selectors pick.
    Tests,
    /// Those that are named after one of these data files.
    Cases(Vec<String>),
    /// Those that the runner's listing calls so.
    Listed(Vec<String>),
    /// All in the project that the file belongs to.
    Suite,
}

/// A test file to run.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: RepoPath,
    /// The selectors of its changed tests.
    pub selectors: Vec<String>,
    pub selection: Selection,
}

/// All of `targets` have the same kind of selection.
pub(super) fn is_suite(targets: &[&Target]) -> bool {
    targets.iter().any(|target| target.selection == Selection::Suite)
}

pub(super) fn listed<'t>(targets: &[&'t Target]) -> Option<&'t [String]> {
    if let Selection::Listed(names) = &targets.first()?.selection { Some(names) } else { None }
}

/// The targets' paths as typed in `cwd`, or their common folder if they are many.
pub(super) fn typed_paths(targets: &[&Target], cwd: &RepoPath) -> Vec<String> {
    if is_suite(targets) {
        return Vec::new();
    }
    let common = |first: &Target| {
        first.path.ancestors().find(|folder| targets.iter().all(|it| it.path.is_within(folder)))
    };
    match targets.first().filter(|_| targets.len() > FILE_LIMIT).and_then(|first| common(first)) {
        Some(folder) => vec![folder.seen_from(cwd)],
        None => targets.iter().map(|target| target.path.seen_from(cwd)).collect(),
    }
}

/// `targets` by the key that decides which command runs each.
pub(super) fn grouped<K: Ord>(
    targets: &[Target],
    key: impl Fn(&Target) -> Option<K>,
) -> std::collections::BTreeMap<K, Vec<&Target>> {
    let mut groups = std::collections::BTreeMap::<K, Vec<_>>::new();
    for target in targets {
        if let Some(key) = key(target) {
            groups.entry(key).or_default().push(target);
        }
    }
    groups
}

/// The selectors of all `targets`, if each is narrowed to its changed tests.
pub(super) fn selectors<'t>(targets: &[&'t Target]) -> Option<Vec<&'t str>> {
    let all: std::collections::BTreeSet<_> =
        targets.iter().flat_map(|it| &it.selectors).map(String::as_str).collect();
    targets.iter().all(|it| it.selection == Selection::Tests).then(|| all.into_iter().collect())
}

/// The names of the changed cases, if each of `targets` is narrowed to those.
pub(super) fn cases<'t>(targets: &[&'t Target]) -> Option<Vec<&'t str>> {
    let of = |target: &&'t Target| {
        if let Selection::Cases(cases) = &target.selection { Some(cases) } else { None }
    };
    let all: std::collections::BTreeSet<_> =
        targets.iter().map(of).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    Some(all.into_iter().map(String::as_str).collect())
}
