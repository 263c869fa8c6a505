//! What a project takes from outside its checkout: path dependencies, and files in the folders above a nested worktree.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::ECOSYSTEMS;
use super::loan::{Lender, Loan};
use crate::model::path::RepoPath;
use crate::model::routes::normalised;

/// How many folders above the checkout have a stand-in above the copy.
const LEVELS: usize = 3;
/// Tools look for these in every folder above the current one.
const SEARCHED_UPWARD: &[&str] =
    &["node_modules", ".cargo/config.toml", ".env", ".npmrc", ".nvmrc", ".python-version", ".tool-versions"];

/// The paths that a manifest names as dependencies.
fn declared(name: &str, text: &str) -> Vec<String> {
    let patterns = ECOSYSTEMS.iter().filter_map(|ecosystem| ecosystem.path_dependency(name));
    let found = patterns.flat_map(|pattern| pattern.captures_iter(text));
    found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())).collect()
}

/// The place that is to the copy as `path` is to the checkout.
fn beside(path: &Utf8Path, lender: &Lender) -> Option<Utf8PathBuf> {
    let levels = lender.checkout.ancestors().zip(lender.worktree.ancestors()).skip(1).take(LEVELS);
    let place =
        levels.into_iter().find_map(|(own, stand_in)| Some(stand_in.join(path.strip_prefix(own).ok()?)))?;
    (!lender.worktree.starts_with(&place)).then_some(place)
}

/// Copies of the folders that manifests declare as dependencies, and the manifests that name one by an absolute path.
pub fn path_dependencies(lender: &Lender) -> (Vec<Loan>, Vec<RepoPath>) {
    let has_some = |name: &str| ECOSYSTEMS.iter().any(|ecosystem| ecosystem.language().may_name_paths(name));
    let (mut pending, mut absolute) = (Vec::new(), Vec::new());
    for path in lender.files.paths().iter().chain(lender.ignored).filter(|path| has_some(path.name())) {
        let text = lender.files.text(path).or_else(|| lender.host.text(&lender.checkout.join(path.as_str())));
        let Some(text) = text.filter(|text| {
            text.contains("../") || text.contains("\"/") || text.contains(" /") || text.contains(":/")
        }) else {
            continue;
        };
        for named in declared(path.name(), &text) {
            absolute.extend(named.starts_with('/').then(|| path.clone()));
            pending.push(lender.checkout.join(path.parent().as_str()).join(named));
        }
    }
    let (mut seen, mut loans) = (BTreeSet::new(), Vec::<Loan>::new());
    while let Some(named) = pending.pop() {
        let Ok(folder) = Utf8PathBuf::try_from(normalised(named.as_ref())) else { continue };
        let names = lender.host.list(&folder);
        if folder.starts_with(lender.checkout)
            || lender.checkout.starts_with(&folder)
            || names.is_empty()
            || !seen.insert(folder.clone())
        {
            continue;
        }
        for name in names.iter().filter(|name| has_some(name)) {
            let text = lender.host.text(&folder.join(name)).unwrap_or_default();
            pending.extend(declared(name, &text).iter().map(|named| folder.join(named)));
        }
        // A package may inherit from the workspace around it, so its whole repository comes along.
        let mut around = folder.ancestors().take_while(|above| !lender.checkout.starts_with(above));
        let whole =
            around.find(|above| lender.host.real_path(&above.join(".git")).is_some()).unwrap_or(&folder);
        let to = beside(whole, lender).unwrap_or_else(|| lender.routes.place_for(whole));
        let overlaps = |loan: &Loan, wider: bool| matches!(loan, Loan::Packages { to: other, .. } if if wider { to.starts_with(other) } else { other.starts_with(&to) });
        if !loans.iter().any(|loan| overlaps(loan, true)) {
            loans.retain(|loan| !overlaps(loan, false));
            loans.push(Loan::Packages { from: lender.host.real_path(whole), to, overrides: Vec::new() });
        }
    }
    absolute.dedup();
    (loans, absolute)
}

/// For a worktree inside another: what tools would find on their way up through that one.
pub fn files_above(lender: &Lender) -> Vec<Loan> {
    let mut loans = Vec::new();
    let is_in_a_worktree =
        |folder: &&Utf8Path| lender.may_borrow && lender.routes.copy_of(folder.as_ref()).is_some();
    for (level, folder) in lender.checkout.ancestors().skip(1).take_while(is_in_a_worktree).enumerate() {
        let Some(stand_in) = lender.worktree.ancestors().nth((level + 1).min(LEVELS)) else { break };
        for name in SEARCHED_UPWARD {
            let (from, to) = (lender.host.real_path(&folder.join(name)), stand_in.join(name));
            let is_taken =
                loans.iter().any(|loan| matches!(loan, Loan::Packages { to: other, .. } if *other == to));
            loans.extend((from.is_some() && !is_taken).then(|| Loan::Packages {
                from,
                to,
                overrides: Vec::new(),
            }));
        }
    }
    loans
}
