//! What the plan says about a change's fix and its tests, in the checkout and in the scratch copy alike.

use crate::ecosystem::changed_tests::ChangedTests;
use crate::ecosystem::names::NewNames;
use crate::ecosystem::{
    code, erasure, is_a_build_file, is_a_manifest, is_lockfile, only_declares_types, signs,
};
use crate::model::content::Diff;
use crate::model::lines::{changed_ranges, line_counts, lines};
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, Plan};
use crate::model::split::{Split, Why};
use crate::paths::{has_source_extension, is_sample, is_source};

/// Of more changed source files than this, only the most changed are checked to be loaded.
const CHECKED_SOURCES: usize = 5;
/// How many files of a large fix are searched for words.
const READ_FILES: usize = 200;
/// As in a hunk of `git diff`.
const CONTEXT_LINES: usize = 3;

/// Another operating system that the fix's hunks or their files' names have a word for.
fn other_platform(diff: Diff, fix: &[RepoPath]) -> Option<String> {
    let hunks = |path: &RepoPath| {
        let [old, new] = diff.texts(path);
        let (old, new) = (lines(&old), lines(&new));
        let around = |(removed, added): (std::ops::Range<usize>, std::ops::Range<usize>)| {
            let with_context =
                added.start.saturating_sub(CONTEXT_LINES)..new.len().min(added.end + CONTEXT_LINES);
            old[removed].concat() + &new[with_context].concat()
        };
        changed_ranges(&old, &new).into_iter().map(around).collect::<String>()
            + &path.name().replace('_', " ")
    };
    let text: String =
        fix.iter().filter(|path| has_source_extension(path)).take(READ_FILES).map(hunks).collect();
    signs::other_system(&text).map(str::to_owned)
}

/// The fixed files that a test could load, in groups to be broken one at a time.
fn sources(diff: Diff, fix: &[RepoPath]) -> Vec<Vec<RepoPath>> {
    // A broken manifest stops any runner, whether or not the test depends on what changed in it.
    let code: Vec<_> =
        fix.iter().filter(|path| !is_a_manifest(path) && !is_lockfile(path) && diff.new.has(path)).collect();
    let is_shipped = |path: &&&RepoPath| {
        let is_for_developers = path
            .folders()
            .next()
            .is_some_and(|top| ["doc", "docs", "fuzz"].contains(&top) || top.starts_with("bench"));
        let is_a_patch = ["patch", "diff"].contains(&path.extension());
        (has_source_extension(path) || is_a_patch)
            && !is_sample(path)
            && !is_for_developers
            && !only_declares_types(path)
    };
    let mut shipped: Vec<_> = code.iter().filter(is_shipped).map(|path| vec![(*path).clone()]).collect();
    if shipped.len() > CHECKED_SOURCES {
        shipped.sort_by_cached_key(|group| {
            let [old, new] = diff.texts(&group[0]);
            let (added, deleted) = line_counts(&old, &new);
            std::cmp::Reverse(added + deleted)
        });
        shipped.truncate(CHECKED_SOURCES);
    }
    shipped.extend((shipped.is_empty() && !code.is_empty()).then(|| code.into_iter().cloned().collect()));
    shipped
}

/// Such a test sees only that its program failed, so no error names what is missing.
fn new_programs(added: &[RepoPath], tests: &ChangedTests, diff: Diff) -> Vec<(String, ChangedTest)> {
    let name_of = |path: &RepoPath| match path.folders().last() {
        _ if path.name().starts_with("main.") => path.parent().name().to_owned(),
        Some("bin" | "exe") => path.stem().to_owned(),
        _ => path.name().to_owned(),
    };
    let programs = added
        .iter()
        .filter(|path| is_source(path, diff.new))
        .take(20)
        .map(name_of)
        .filter(|it| !it.is_empty());
    let with_its_tests = |name: String| {
        let starters = tests.own_where(|source| signs::starts_the_program(source, &name), diff.new);
        starters.into_iter().map(move |test| (name.clone(), test))
    };
    programs.flat_map(with_its_tests).collect()
}

/// `fix` is what red lacks, without documentation and comments.
pub fn gather(diff: Diff, split: &Split, tests: &ChangedTests, fix: Vec<RepoPath>) -> Plan {
    let names = NewNames::of(diff, &fix, &tests.paths);
    let source_names: Vec<_> =
        fix.iter().filter(|it| has_source_extension(it)).take(READ_FILES).map(RepoPath::name).collect();
    let adds_a_focus = |path: &RepoPath| {
        let [old, new] = diff.texts(path);
        signs::adds_a_focus(&old, &new)
    };
    let is_only_types = |path: &RepoPath| {
        diff.new.text(path).is_some_and(|new| {
            erasure::differs_only_in_types(path, &diff.old.text(path).unwrap_or_default(), &new)
        })
    };
    let is_added =
        |path: &&RepoPath| diff.changes.get(*path).is_some_and(crate::model::content::Change::is_added);
    let is_a_test = |path: &RepoPath| split.0[path].why != Why::TestSettings && !is_added(&path);
    let absent_on_red: Vec<_> = fix.iter().filter(is_added).cloned().collect();
    Plan {
        new_programs: new_programs(&absent_on_red, tests, diff),
        passed_over: tests.passed_over(),
        test_groups: tests.groups(&split.uncertain()),
        edits_no_test: tests.edits_no_test(),
        uncollected: tests.uncollected(),
        data_names: tests.data_names(),
        new_signatures: Vec::from_iter(names.signatures),
        other_platform: other_platform(diff, &fix),
        build_files: fix.iter().filter(|path| is_a_build_file(path)).cloned().collect(),
        edits_old_tests: tests.edits_old_tests(),
        may_focus: tests.paths.iter().any(adds_a_focus),
        deleted_test_files: tests.deleted_files(),
        kept_tests: tests.kept(),
        altered_tests: tests.altered(),
        unparsed: fix
            .iter()
            .take(READ_FILES)
            .filter(|path| code::no_longer_parses(path, diff))
            .cloned()
            .collect(),
        sources: sources(diff, &fix),
        changes_only_types: !fix.is_empty() && fix.iter().all(is_only_types),
        absent_on_red,
        new_names: Vec::from_iter(names.all),
        new_exports: Vec::from_iter(names.silent),
        tests: tests.own(),
        test_files: tests.paths.clone(),
        source_readers: tests.own_where(|source| signs::reads_as_text(source, &source_names), diff.new),
        mock_checkers: tests.own_where(signs::checks_only_a_mock, diff.new),
        edited_test_files: split.tests().into_iter().filter(is_a_test).collect(),
        fix,
        ..Plan::default()
    }
}
