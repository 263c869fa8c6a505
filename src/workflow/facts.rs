//! What the plan says about a change's fix and its tests, in the checkout and in the scratch copy alike.

use crate::ecosystem::changed_tests::ChangedTests;
use crate::ecosystem::{is_a_build_file, is_lockfile, owner_of_manifest};
use crate::model::content::Diff;
use crate::model::lines::{changed_ranges, line_counts, lines};
use crate::model::path::RepoPath;
use crate::model::plan::{ChangedTest, Plan};
use crate::model::split::{Split, Why};
use crate::model::text::{has_word, regex};
use crate::paths::{has_source_extension, is_sample, is_source};
use crate::split::code;

/// Of more changed source files than this, only the most changed are checked to be loaded.
const CHECKED_SOURCES: usize = 5;
/// As in a hunk of `git diff`.
const CONTEXT_LINES: usize = 3;
/// Each system as Rust calls it, with the words for it in source code.
const SYSTEMS: &[(&str, &[&str])] = &[
    (
        "windows",
        &[
            "Windows",
            "windows",
            "WINDOWS",
            "win32",
            "_WIN32",
            "WIN32",
            "isWindows",
            "is_windows",
            "mswin",
            "'nt'",
            "\"nt\"",
        ],
    ),
    ("macos", &["macos", "macOS", "darwin", "Darwin", "__APPLE__"]),
    ("linux", &["linux", "Linux", "__linux__"]),
    ("freebsd", &["freebsd", "FreeBSD", "__FreeBSD__", "openbsd", "OpenBSD"]),
];

fn versions(path: &RepoPath, diff: Diff) -> [String; 2] {
    [diff.old, diff.new].map(|files| files.text(path).unwrap_or_default())
}

/// Another operating system that the fix's hunks or their files' names have a word for.
fn other_platform(diff: Diff, fix: &[RepoPath]) -> Option<String> {
    let hunks = |path: &RepoPath| {
        let [old, new] = versions(path, diff);
        let (old, new) = (lines(&old), lines(&new));
        let around = |(removed, added): (std::ops::Range<usize>, std::ops::Range<usize>)| {
            let with_context =
                added.start.saturating_sub(CONTEXT_LINES)..new.len().min(added.end + CONTEXT_LINES);
            old[removed].concat() + &new[with_context].concat()
        };
        // A slice has windows too.
        changed_ranges(&old, &new).into_iter().map(around).collect::<String>().replace(".windows(", "")
            + &path.name().replace('_', " ")
    };
    let text: String = fix.iter().filter(|path| has_source_extension(path)).take(200).map(hunks).collect();
    let is_named = |(name, words): &&(&str, &[&str])| {
        *name != std::env::consts::OS && words.iter().any(|word| has_word(&text, word))
    };
    SYSTEMS.iter().find(is_named).map(|(_, words)| words[0].to_owned())
}

/// Whether the change adds something like `.only` to its tests.
fn may_focus(diff: Diff, test_files: &[RepoPath]) -> bool {
    let count = |text: &str| {
        [".only", "only:", "fit(", "fit ", "fdescribe", "fcontext", "focus"]
            .map(|mark| text.matches(mark).count())
    };
    test_files
        .iter()
        .map(|path| versions(path, diff))
        .any(|[old, new]| count(&new).iter().zip(count(&old)).any(|(now, then)| *now > then))
}

/// The fixed files that a test could load, in groups to be broken one at a time.
fn sources(diff: Diff, fix: &[RepoPath]) -> Vec<Vec<RepoPath>> {
    // A broken manifest stops any runner, whether or not the test depends on what changed in it.
    let code: Vec<_> = fix
        .iter()
        .filter(|path| owner_of_manifest(path).is_none() && !is_lockfile(path) && diff.new.has(path))
        .collect();
    let is_shipped = |path: &&&RepoPath| {
        let is_for_developers =
            path.folders().next().is_some_and(|top| regex!("^(?:docs?|bench.*|fuzz)$").is_match(top));
        let is_a_patch = ["patch", "diff"].contains(&path.extension());
        (has_source_extension(path) || is_a_patch)
            && !is_sample(path)
            && !is_for_developers
            && !regex!(r"\.d\.[cm]?ts$|\.pyi$").is_match(path.name())
    };
    let mut shipped: Vec<_> = code.iter().filter(is_shipped).map(|path| vec![(*path).clone()]).collect();
    if shipped.len() > CHECKED_SOURCES {
        shipped.sort_by_cached_key(|group| {
            let [old, new] = versions(&group[0], diff);
            let (added, deleted) = line_counts(&old, &new);
            std::cmp::Reverse(added + deleted)
        });
        shipped.truncate(CHECKED_SOURCES);
    }
    shipped.extend((shipped.is_empty() && !code.is_empty()).then(|| code.into_iter().cloned().collect()));
    shipped
}

fn reads_as_text(test: &str, fix: &[RepoPath]) -> bool {
    let reads = regex!(
        r"\b(?:open|read_text|read_bytes|readFile(?:Sync)?|ReadFile|read_to_string|include_str|File\.read|file_get_contents|Files\.read\w+|grep|cat)\b"
    );
    let names_a_source =
        |line: &str| fix.iter().take(50).any(|path| has_source_extension(path) && line.contains(path.name()));
    test.contains("getsource(")
        || test.lines().any(|line| {
            names_a_source(line) && (reads.is_match(line) || line.contains("Path(") && reads.is_match(test))
        })
}

fn checks_only_a_mock(test: &str) -> bool {
    let checks = regex!(r"\bassert|\.assert_|\bexpect\(|\bverify\(|\.should").split(test).skip(1);
    let is_about_calls = regex!(
        r"^_?(?:called|any_call|has_calls|not_called|awaited)|^[^;\n]*(?:toHaveBeen(?:Nth|Last)?Called|toBeCalled|\.call(?:ed|_count|Count|_args)|\.mock\.calls|have_received)"
    );
    let mut checks = checks.peekable();
    checks.peek().is_some() && checks.all(|check| is_about_calls.is_match(check))
}

/// Such a test sees only that its program failed, so no error names what is missing.
fn new_programs(added: &[RepoPath], tests: &ChangedTests, diff: Diff) -> Vec<(String, ChangedTest)> {
    let starts_one = regex!(
        r"\b(?:spawn|exec|subprocess|Command|system|popen|Open3|cargo_bin|CARGO_BIN_EXE|ProcessBuilder)"
    );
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
        let is_in_a_string = |source: &str| {
            ["/", "\"", "'", "EXE_"].iter().any(|mark| has_word(source, &format!("{mark}{name}")))
        };
        let starters =
            tests.own_where(|source| starts_one.is_match(source) && is_in_a_string(source), diff.new);
        starters.into_iter().map(move |test| (name.clone(), test))
    };
    programs.flat_map(with_its_tests).collect()
}

/// `fix` is what red lacks, without documentation and comments.
pub fn gather(diff: Diff, split: &Split, tests: &ChangedTests, fix: Vec<RepoPath>) -> Plan {
    let (new_names, new_exports) = code::new_names(diff, &fix, &tests.paths);
    let is_only_types = |path: &RepoPath| {
        diff.new.text(path).is_some_and(|new| {
            code::differs_only_in_types(path, &diff.old.text(path).unwrap_or_default(), &new)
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
        new_signatures: code::new_signatures(diff, &fix),
        other_platform: other_platform(diff, &fix),
        build_files: fix.iter().filter(|path| is_a_build_file(path)).cloned().collect(),
        edits_old_tests: tests.edits_old_tests(),
        may_focus: may_focus(diff, &tests.paths),
        deleted_test_files: tests.deleted_files(),
        kept_tests: tests.kept(),
        sources: sources(diff, &fix),
        changes_only_types: !fix.is_empty() && fix.iter().all(is_only_types),
        absent_on_red,
        new_names,
        new_exports,
        tests: tests.own(),
        test_files: tests.paths.clone(),
        source_readers: tests.own_where(|source| reads_as_text(source, &fix), diff.new),
        mock_checkers: tests.own_where(checks_only_a_mock, diff.new),
        edited_test_files: split.tests().into_iter().filter(is_a_test).collect(),
        fix,
        ..Plan::default()
    }
}
