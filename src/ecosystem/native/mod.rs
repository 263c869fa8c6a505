//! C and C++, under CMake, Meson or Make. Each side builds in a folder of its own, never in the user's.

mod autoconf;
mod cmake;
mod make;
mod meson;

use camino::{Utf8Path, Utf8PathBuf};

use super::loan::{Borrowing, BuildFolder, Lender, Loan, Notices};
use super::manifest::grouped;
use super::{
    Build, Dependencies, Ecosystem, Language, Names, Packages, Project, Shortcuts, Sides, SplitFile, Target,
    TestBlock, Work, outline, targets,
};
use crate::model::content::Files;
use crate::model::host::Host;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{INHERITED, Part, SUPPORT, Step};
use crate::model::text::{contains_any, has_any_word, has_word, regex, words};
use crate::paths::{is_sample, test_by_name};

pub struct Native;

const LANGUAGE: Language = Language {
    extensions: &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"],
    // Most C++ is no valid C, and then no parser vouches for it.
    grammars: &[(&["c", "cc", "cpp", "cxx", "h", "hh", "hpp"], || tree_sitter_c::LANGUAGE.into())],
    manifests: Names(&["vcpkg.json", "conanfile.txt"]),
    lockfiles: &["conan.lock"],
    mixed_files: Names(&[
        cmake::LISTS,
        meson::BUILD,
        "GNUmakefile",
        "makefile",
        "Makefile",
        "Makefile.in",
        "Makefile.am",
    ]),
    build_files: Names(&[cmake::LISTS, meson::BUILD, "*akefile", "Makefile.*", "*.mk", "*.cmake"]),
    environment_marks: &["CMakeCache.txt"],
    test_calls: &["ctest", "meson test"],
    builds_for_any_language: true,
    ..Language::EMPTY
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tool {
    CMake,
    Meson,
    Make,
    Autoconf,
}

/// A project that is configured into a build folder.
struct Configured {
    root: RepoPath,
    /// Where each side builds.
    folder: RepoPath,
    /// The user's own build folder, which gives the options.
    users: Option<Utf8PathBuf>,
}

fn is_a_source(path: &RepoPath) -> bool {
    ["c", "cc", "cpp", "cxx"].contains(&path.extension())
}

/// As in `xmltest.cpp` and `testlex.c`.
fn says_test(name: &str) -> bool {
    let name = name.to_lowercase();
    let other_words = ["latest", "contest", "attest", "protest", "fastest", "shortest", "detest", "greatest"];
    name.contains("test") && !contains_any(&name, &other_words)
}

fn jobs() -> String {
    std::thread::available_parallelism().map_or(1, usize::from).to_string()
}

impl Tool {
    fn files(self) -> &'static [&'static str] {
        match self {
            Self::CMake => &[cmake::LISTS],
            Self::Meson => &[meson::BUILD],
            Self::Make => make::FILES,
            Self::Autoconf => autoconf::FILES,
        }
    }

    /// The top of the project that `path` is in.
    fn root(self, path: &RepoPath, files: &dyn Files) -> Option<RepoPath> {
        let mut holding =
            path.ancestors().filter(|folder| self.files().iter().any(|name| files.has(&folder.join(name))));
        if self == Self::Make {
            holding.find(|folder| make::test_rule(folder, files).is_some())
        } else {
            holding.last()
        }
    }

    fn configured(
        self,
        root: RepoPath,
        (host, checkout): (&dyn Host, &Utf8Path),
        files: &dyn Files,
    ) -> Configured {
        let source = checkout.join(root.as_str());
        let is_its_build = |folder: &Utf8PathBuf| {
            if self == Self::CMake {
                cmake::is_built_from(folder, &source, host)
            } else {
                meson::is_built_from(folder, &source, host)
            }
        };
        let inside = |folder: &Utf8Path| {
            host.list(folder).into_iter().map(|name| folder.join(name)).collect::<Vec<_>>()
        };
        let places = [
            source.clone(),
            source.join("build"),
            source.join("out"),
            source.join("out/build"),
            source.join(".."),
        ];
        let mut candidates = [source.join("build")]
            .into_iter()
            .chain(places.iter().flat_map(|it| inside(it).into_iter().take(500)));
        let users = candidates.find(is_its_build).and_then(|folder| host.real_path(&folder));
        // On macOS, `build` and Bazel's `BUILD` are one name.
        let folded = |path: &RepoPath| RepoPath::from(path.as_str().to_lowercase().as_str());
        let is_free = |folder: &RepoPath| {
            let name = folded(folder);
            !folder.is_top() && !files.paths().iter().any(|path| folded(path).is_within(&name))
        };
        let same_name =
            users.as_ref().and_then(|users| users.strip_prefix(checkout).ok()).map(RepoPath::from_path);
        let usual = root.join(if self == Self::CMake { "build" } else { "builddir" });
        Configured {
            folder: same_name
                .into_iter()
                .chain([usual])
                .find(is_free)
                .unwrap_or(root.join("regression-proof-build")),
            root,
            users,
        }
    }
}

/// The tool that the user has configured, else Make if it can test, since that is what a bare checkout runs.
fn tool_for(path: &RepoPath, project: Project) -> Option<(Tool, RepoPath)> {
    let found: Vec<_> = [Tool::CMake, Tool::Meson, Tool::Make, Tool::Autoconf]
        .into_iter()
        .filter_map(|tool| Some((tool, tool.root(path, project.files)?)))
        .collect();
    let rank = |(tool, root): &(Tool, RepoPath)| match tool {
        Tool::Make if make::mentions(root, path, project.files) => 1,
        Tool::Make => 3,
        Tool::Autoconf if project.is_installed(&root.join("config.status")) => 0,
        Tool::Autoconf => 2,
        _ if tool
            .configured(root.clone(), (project.host, project.checkout), project.files)
            .users
            .is_some() =>
        {
            0
        }
        _ => 2,
    };
    found.into_iter().min_by_key(rank)
}

/// Under `NDEBUG` a test that uses `assert` checks nothing, so the compiler first finds an `assert.h` that undoes it.
fn with_asserts(part: Part) -> Part {
    let folders = format!("{SUPPORT}/c{INHERITED}");
    let with_them = |step: Step| {
        step.hidden_variable("C_INCLUDE_PATH", &folders).hidden_variable("CPLUS_INCLUDE_PATH", &folders)
    };
    Part { builds: part.builds.into_iter().map(with_them).collect(), test: with_them(part.test), ..part }
}

/// Puts the tool's own wrappers of the compilers first on `PATH`. Old leaks are not the change's concern.
fn with_checks(part: Part) -> Part {
    let checked = |step: Step| step.hidden_variable("PATH", &format!("{SUPPORT}/checked{INHERITED}"));
    let test = checked(part.test).variables([("ASAN_OPTIONS".to_owned(), "detect_leaks=0".to_owned())]);
    with_asserts(Part { builds: part.builds.into_iter().map(checked).collect(), test, is_incremental: false })
}

/// With no `targets`, it builds and runs all tests.
fn part(tool: Tool, root: &RepoPath, targets: &[&Target], project: Project) -> Option<Part> {
    let configured = || {
        let usual = tool.configured(root.clone(), (project.host, project.checkout), project.files);
        // A configured build remembers its compiler.
        if project.style == Style::Checked {
            Configured { folder: root.join("build-with-sanitizers"), ..usual }
        } else {
            usual
        }
    };
    let part = match tool {
        Tool::CMake => cmake::part(&configured(), targets, project),
        Tool::Meson => meson::part(&configured(), targets, project),
        Tool::Make => make::part(root, project.files)?,
        Tool::Autoconf => autoconf::part(root, project)?,
    };
    let asserts = |target: &&Target| {
        project.files.text(&target.path).is_some_and(|it| has_any_word(&it, &["assert(", "assert ("]))
    };
    Some(match project.style {
        Style::Checked => with_checks(part),
        _ if targets.iter().any(asserts) => with_asserts(part),
        _ => part,
    })
}

/// Whether `source` is a program, or has tests that a framework's program runs.
fn runs_tests(source: &str) -> bool {
    let starts_a_test = |line: &str| {
        words(line).next().is_some_and(|first| line.starts_with(first) && first.contains("TEST"))
    };
    has_any_word(source, &["main(", "main (", "RUN_TEST("]) || source.lines().any(starts_a_test)
}

fn test_programs(paths: &[&RepoPath], files: &dyn Files) -> Vec<RepoPath> {
    let is_one = |path: &&&RepoPath| {
        let is_run_as_one =
            || Tool::Make.root(path, files).is_some_and(|root| make::runs_bare(&root, path, files));

        is_a_source(path)
            && (says_test(path.stem()) || is_run_as_one())
            && files.text(path).is_some_and(|source| runs_tests(&source))
    };
    paths.iter().filter(is_one).map(|path| (*path).clone()).collect()
}

/// Whether an option of this name decides if the tests are built.
fn builds_the_tests(option: &str) -> bool {
    regex!(r"(?i)^(?:[a-z0-9]+_){0,2}(?:(?:build|enable|with)[_-])?(?:unit[_-]?)?test(?:s|ing)?$")
        .is_match(option)
        && !contains_any(&option.to_lowercase(), &["fuzz", "cuda", "install", "perf", "gpu"])
}

impl Ecosystem for Native {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        if !is_a_source(path)
            || is_sample(path)
            || test_by_name(path).is_none() && test_programs(&[path], files).is_empty()
        {
            return None;
        }
        let source = files.text(path)?;
        let header = regex!(
            r#"(?m)^[ \t]*(?:(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+),\s*(\w+)\s*\)|(?:TEST_CASE|SCENARIO)\(\s*"([^"\\]*)")"#
        );
        let by_cmake = Tool::CMake.root(path, files).is_some();
        let is_discovered = std::cell::LazyCell::new(|| {
            by_cmake && !files.holding(&["catch_discover_tests", "doctest_discover_tests"]).is_empty()
        });
        let tests = outline::blocks(&source, header, |found| match found.get(3) {
            Some(title) if *is_discovered => TestBlock {
                name: format!("{}\n", title.as_str()),
                selector: title.as_str().to_owned(),
                ..TestBlock::default()
            },
            None if by_cmake => TestBlock {
                group: found[1].to_owned(),
                selector: format!("{}.{}", &found[1], &found[2]),
                ..outline::called(&found[2])
            },
            // The runner names only the program.
            _ => TestBlock::default(),
        });
        if tests.is_empty() {
            runs_tests(&source).then(|| vec![TestBlock::whole(&source)])
        } else {
            Some(tests)
        }
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let part = |((tool, root), targets): ((Tool, RepoPath), Vec<&Target>)| {
            part(tool, &root, if targets::is_suite(&targets) { &[] } else { &targets }, project)
        };
        targets::grouped(targets, |target| tool_for(&target.path, project))
            .into_iter()
            .filter_map(part)
            .collect()
    }

    fn task(&self, near: &RepoPath, project: Project) -> Vec<Part> {
        let has_sources = |root: &RepoPath| project.files.paths_within(root).iter().any(is_a_source);
        let found =
            tool_for(near, project).filter(|(_, root)| project.style != Style::Checked || has_sources(root));
        Vec::from_iter(found.and_then(|(tool, root)| part(tool, &root, &[], project)))
    }

    fn build(&self, work: &Work, project: Project) -> Option<Build> {
        let with_cmake = work.folders.iter().find_map(|folder| Tool::CMake.root(folder, project.files));
        let configured = with_cmake
            .map(|root| Tool::CMake.configured(root, (project.host, project.checkout), project.files));
        match configured.filter(|it| it.users.is_some()) {
            // An inferred test in C builds just what it needs.
            _ if work.typed.is_none() && work.tests.iter().any(is_a_source) => None,
            Some(build) => {
                let uses_it = |line: &str| {
                    has_word(line, build.folder.name()) && !has_any_word(line, &["cmake", "make", "ninja"])
                };
                Some(Build {
                    steps: cmake::part(&build, &[], project).builds,
                    is_needed: work.typed.is_some_and(uses_it),
                })
            }
            None => None,
        }
    }
}

impl Sides for Native {
    fn own_rule(&self, paths: &[&RepoPath], files: &dyn Files) -> Vec<(RepoPath, bool)> {
        test_programs(paths, files).into_iter().map(|path| (path, true)).collect()
    }

    fn sets_other_variables(&self, path: &RepoPath, old: &str, new: &str) -> bool {
        make::FILES.contains(&path.name()) && !make::exports(old).eq(make::exports(new))
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        match path.name() {
            cmake::LISTS => cmake::divide(old, new),
            meson::BUILD => meson::divide(old, new),
            _ => make::divide(old, new),
        }
    }
}

impl Packages for Native {
    fn dependencies(&self, name: &str, text: &str) -> Option<Dependencies> {
        if name == "conanfile.txt" {
            let packages = text
                .lines()
                .filter(|line| !line.starts_with('#'))
                .filter_map(|line| line.trim().split_once('/'));
            return Some(packages.map(|(name, version)| (name.to_owned(), version.to_owned())).collect());
        }
        let manifest = super::manifest::json(text)?;
        let dependency = |it: &serde_json::Value| {
            Some((
                grouped(it.as_str().or(it["name"].as_str())?, ""),
                it["version>="].as_str().unwrap_or("any").to_owned(),
            ))
        };
        Some(manifest["dependencies"].as_array().into_iter().flatten().filter_map(dependency).collect())
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let mut borrowing = Borrowing::default();
        for tool in [Tool::CMake, Tool::Meson] {
            let roots: std::collections::BTreeSet<_> =
                lender.folders.iter().filter_map(|folder| tool.root(folder, lender.files)).collect();
            for root in roots {
                let Configured { folder, users, .. } =
                    tool.configured(root, (lender.host, lender.checkout), lender.files);
                borrowing.loans.push(Loan::Build(BuildFolder::at(folder, Notices::Everything)));
                let fetched = users
                    .iter()
                    .filter(|_| lender.may_borrow)
                    .flat_map(|users| cmake::fetched(users, lender.host));
                let copy = |(name, from): (String, _)| Loan::Packages {
                    from: Some(from),
                    to: lender.scratch.join("support/cmake").join(name),
                    overrides: Vec::new(),
                };
                borrowing.loans.extend(fetched.map(copy));
            }
        }
        let subprojects = lender.ignored.iter().filter(|path| path.parent().name() == "subprojects");
        borrowing.loans.extend(subprojects.cloned().map(Loan::Copy));
        borrowing
    }
}

impl Shortcuts for Native {
    fn has_checked_style(&self, _targets: &[Target], _project: Project) -> bool {
        true
    }
}
