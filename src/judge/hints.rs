//! Review hints. They advise, and never change the verdict.

use std::collections::{BTreeMap, BTreeSet};

use super::generated::Generated;
use crate::ecosystem::{Dependencies, Ecosystem, is_lockfile, owner_of_manifest};
use crate::model::content::{Change, Changes, Diff, Entry, Files};
use crate::model::hints::{DependencyChange, Hints, Level};
use crate::model::lines::line_counts;
use crate::model::path::RepoPath;
use crate::model::redact::Redactor;
use crate::model::settings::POLICY_FILE;
use crate::model::split::Split;
use crate::model::text::decode;

/// How far into a file git looks for a NUL byte.
const BINARY_PROBE_BYTES: usize = 8000;

/// What makes a change need a closer look.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    Policy,
    CheckFiles,
    DeletedTests,
    VeryLarge,
    Large,
    Dependencies,
    Lockfiles,
    Unlocked,
    Unreadable,
    Generated,
    Binary,
}

pub fn concerns(hints: &Hints) -> Vec<Concern> {
    let lines = hints.added_lines + hints.deleted_lines;
    let is_very_large = hints.changed_files > 30 || lines > 1000;
    [
        (Concern::Policy, hints.policy_changed),
        (Concern::CheckFiles, !hints.check_files.is_empty()),
        (Concern::DeletedTests, !hints.deleted_tests.is_empty()),
        (Concern::VeryLarge, is_very_large),
        (Concern::Large, !is_very_large && (hints.changed_files > 10 || lines > 300)),
        (Concern::Dependencies, !hints.dependencies.is_empty()),
        (Concern::Lockfiles, !hints.lockfiles.is_empty()),
        (Concern::Unlocked, !hints.unlocked_manifests.is_empty()),
        (Concern::Unreadable, !hints.unreadable_manifests.is_empty()),
        (Concern::Generated, !hints.generated.is_empty()),
        (Concern::Binary, !hints.binary.is_empty()),
    ]
    .into_iter()
    .filter_map(|(concern, holds)| holds.then_some(concern))
    .collect()
}

pub fn level(hints: &Hints) -> Level {
    let level = |concern: Concern| match concern {
        Concern::Policy | Concern::CheckFiles | Concern::DeletedTests | Concern::VeryLarge => Level::High,
        _ => Level::Medium,
    };
    concerns(hints).into_iter().map(level).max().unwrap_or(Level::Low)
}

pub fn is_check_file(path: &RepoPath) -> bool {
    let folders = [
        ".github/workflows/",
        ".github/actions/",
        ".circleci/",
        ".buildkite/",
        ".gitlab/ci/",
        ".ci/",
        ".forgejo/",
        ".woodpecker",
    ];
    let names = [
        ".gitattributes",
        ".gitlab-ci.yml",
        ".travis.yml",
        "Jenkinsfile",
        "azure-pipelines.yml",
        "appveyor.yml",
        "action.yml",
        "bitbucket-pipelines.yml",
    ];
    folders.iter().any(|folder| path.as_str().starts_with(folder)) || names.contains(&path.name())
}

/// Empty for a missing file, a link or a submodule. `None` for a file that is too large to read.
fn bytes(path: &RepoPath, entry: Option<&Entry>, files: &dyn Files) -> Option<Vec<u8>> {
    if entry.is_some_and(|entry| entry.mode.is_file()) { files.read(path) } else { Some(Vec::new()) }
}

/// Both ends of each file that moved without an edit.
fn exact_moves(changes: &Changes) -> BTreeSet<&RepoPath> {
    let mut added = BTreeMap::<_, Vec<_>>::new();
    for (path, change) in changes.iter().filter(|(_, change)| change.is_added()) {
        added.entry(change.new.as_ref().map(|entry| entry.id.as_str())).or_default().push(path);
    }

    let deleted = changes.iter().filter(|(_, change)| change.is_deleted());
    deleted
        .filter_map(|(path, change)| {
            Some([path, added.get_mut(&change.old.as_ref().map(|entry| entry.id.as_str()))?.pop()?])
        })
        .flatten()
        .collect()
}

pub fn gather(diff: Diff, split: &Split, redactor: &Redactor) -> Hints {
    let moves = exact_moves(diff.changes);
    let mut hints = Hints { changed_files: diff.changes.len() - moves.len() / 2, ..Hints::default() };
    let mut generated = Generated::new(diff.old);

    for (path, change) in diff.changes {
        let versions =
            [bytes(path, change.old.as_ref(), diff.old), bytes(path, change.new.as_ref(), diff.new)];
        let is_binary = versions.iter().any(|version| {
            version.as_ref().is_none_or(|bytes| bytes.iter().take(BINARY_PROBE_BYTES).any(|&byte| byte == 0))
        });
        let [old, new] = versions.map(|version| version.map(|bytes| decode(&bytes)));
        let was_moved = moves.contains(path);
        let is_test = split.0.get(path).is_some_and(|placement| placement.tests.is_some());

        hints.policy_changed |= path.as_str() == POLICY_FILE;
        hints.check_files.extend(is_check_file(path).then(|| path.clone()));
        hints.deleted_tests.extend((is_test && change.is_deleted() && !was_moved).then(|| path.clone()));
        if is_lockfile(path) {
            hints.lockfiles.push(path.clone());
        } else if generated.includes(path, new.as_deref().unwrap_or_default()) {
            hints.generated.push(path.clone());
        } else if let (Some(old), Some(new), false) = (&old, &new, is_binary || was_moved) {
            let (added, deleted) = line_counts(old, new);
            hints.added_lines += added;
            hints.deleted_lines += deleted;
        }
        hints.binary.extend(
            (is_binary && !is_lockfile(path) && owner_of_manifest(path).is_none()).then(|| path.clone()),
        );
        if let Some(ecosystem) = owner_of_manifest(path) {
            let manifest = Manifest { ecosystem, path, change };
            manifest.compare([old, new], diff, redactor, &mut hints);
        }
    }
    hints
}

struct Manifest<'a> {
    ecosystem: &'a dyn Ecosystem,
    path: &'a RepoPath,
    change: &'a Change,
}

impl Manifest<'_> {
    fn compare(&self, [old, new]: [Option<String>; 2], diff: Diff, redactor: &Redactor, hints: &mut Hints) {
        let parse = |text: Option<String>, is_absent| {
            if is_absent {
                Some(Dependencies::new())
            } else {
                self.ecosystem.dependencies(self.path.name(), &text?)
            }
        };
        let (Some(old), Some(new)) =
            (parse(old, self.change.is_added()), parse(new, self.change.is_deleted()))
        else {
            return hints.unreadable_manifests.push(self.path.clone());
        };
        let names: BTreeSet<_> =
            old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
        let lockfiles = || {
            self.path.parent().ancestors().flat_map(|folder| {
                self.ecosystem.language().lockfiles.iter().map(move |name| folder.join(name))
            })
        };
        if !names.is_empty()
            && !lockfiles().any(|lockfile| diff.changes.contains_key(&lockfile))
            && lockfiles().any(|lockfile| diff.old.has(&lockfile))
        {
            hints.unlocked_manifests.push(self.path.clone());
        }
        hints.dependencies.extend(names.into_iter().map(|name| DependencyChange {
            manifest: self.path.clone(),
            name: name.clone(),
            old: old.get(name).map(|requirement| redactor.redact(requirement)),
            new: new.get(name).map(|requirement| redactor.redact(requirement)),
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystem::fixture::tree;
    use crate::split::fixture::split_of;

    fn hints(old: &[(&str, &str)], new: &[(&str, &str)]) -> Hints {
        let (old, new) = (tree(old), tree(new));
        let (changes, split) = split_of(&old, &new);
        gather(Diff { changes: &changes, old: &old, new: &new }, &split, &Redactor::default())
    }

    #[test]
    fn each_manifest_names_what_was_bumped_and_nothing_else() {
        for (name, text) in [
            (
                "package.json",
                "\u{feff}{\"scripts\": {\"x\": \"V\"},\r\n\"dependencies\": {\"a\": \"V\", \"b\": \"1\"}}",
            ),
            ("Cargo.toml", "[package]\nversion = 'V'\n[dependencies]\nb = '1'\na = { version = 'V' }\n"),
            ("pyproject.toml", "[project]\nversion = 'V'\ndependencies = ['b', 'A >= V']\n"),
            ("requirements.txt", "# V\r\nb\r\na==V # why\r\n"),
            ("go.mod", "module m\ngo 1.V\nrequire (\n\tb v1\n\ta vV // indirect\n)\n"),
        ] {
            let found = hints(&[(name, &text.replace('V', "1"))], &[(name, &text.replace('V', "2"))]);
            assert_eq!(
                found.dependencies.iter().map(|change| &*change.name).collect::<Vec<_>>(),
                ["a"],
                "{name}"
            );
            assert_eq!(level(&found), Level::Medium);
        }
    }

    #[test]
    fn a_dependency_with_a_table_reads_version_first_in_any_order() {
        let manifest = |table| format!("[dependencies]\na = {{ {table} }}");
        let old = manifest("path = 'a', optional = true, version = '1'");
        let changes = |new| hints(&[("Cargo.toml", &old)], &[("Cargo.toml", &manifest(new))]).dependencies;
        assert_eq!(changes("version = '1', optional = true, path = 'a'"), []);
        assert_eq!(
            changes("path = 'a', version = '2'")[0].old.as_deref(),
            Some("1, optional = true, path = \"a\"")
        );
    }

    #[test]
    fn a_manifest_that_does_not_parse_is_named() {
        assert_eq!(
            hints(&[("package.json", "{}")], &[("package.json", "{,")]).unreadable_manifests,
            ["package.json".into()]
        );
    }

    #[test]
    fn a_manifest_without_its_lockfile_is_noted() {
        let found = hints(
            &[("go.mod", "require a v1"), ("go.sum", "")],
            &[("go.mod", "require a v2"), ("go.sum", "")],
        );
        assert_eq!(found.unlocked_manifests, ["go.mod".into()]);
    }

    #[test]
    fn only_the_base_can_declare_a_file_generated() {
        let new = [(".gitattributes", "*.c linguist-generated"), ("x/a.h", "1"), ("b.c", "1")];
        let found = hints(&[(".gitattributes", "*.h linguist-generated")], &new);
        assert_eq!((found.generated.clone(), level(&found)), (vec!["x/a.h".into()], Level::High));
    }

    #[test]
    fn a_moved_test_is_not_a_deleted_one() {
        let found = hints(&[("tests/a.sh", "a"), ("tests/b.sh", "b")], &[("tests/c.sh", "a")]);
        assert_eq!((found.deleted_tests, found.changed_files), (vec!["tests/b.sh".into()], 2));
    }
}
