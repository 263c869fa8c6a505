//! Ruby, with RSpec, Minitest or test-unit.

use super::loan::{Borrowing, Lender, Loan};
use super::{
    Dependencies, Ecosystem, Language, Names, Packages, Pins, Project, Selection, Shortcuts, Sides,
    SplitFile, Target, TestBlock, blocks, outline, targets,
};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{Channel, Format, Part, RESULTS, Step};
use crate::model::text::{contains_any, has_any_word, is_in_a_word, quoted, regex, words};
use crate::paths::is_sample;

const LOCKFILE: &str = "Gemfile.lock";

/// What Rake's test task does by default.
const LOAD_ALL_TESTS: &str =
    r#"Dir["./{test,spec}/**/{test_*,*_test,*_spec}.rb"].sort.each { |file| require file }"#;

const TEST_FILES: Names = Names(&["test_*.rb", "spec_*.rb", "tc_*.rb", "*_test.rb", "*_spec.rb"]);

pub struct Ruby;

const LANGUAGE: Language = Language {
    extensions: &["rb"],
    grammars: &[(&["rb"], || tree_sitter_ruby::LANGUAGE.into())],
    tests_query: include_str!("queries/ruby.scm"),
    directives: &["frozen_string_literal", "coding:"],
    is_interpreted: true,
    manifests: Names(&["Gemfile", "*.gemspec"]),
    lockfiles: &[LOCKFILE],
    test_settings: Names(&[".rspec"]),
    mixed_files: Names(&["Gemfile", "*.gemspec", "Rakefile"]),
    installed: &[".bundle", "**/vendor/bundle"],
    test_calls: &["rspec", "rake"],
    ..Language::EMPTY
};

fn home(path: &RepoPath, files: &dyn Files) -> RepoPath {
    let above_the_tests = path
        .ancestors()
        .filter(|folder| ["spec", "test"].contains(&folder.name()))
        .last()
        .map(|folder| folder.parent());
    above_the_tests.or_else(|| files.nearest_folder_with(path, &["Gemfile", "Rakefile"])).unwrap_or_default()
}

fn is_rspec(path: &RepoPath, source: &str) -> bool {
    path.stem().ends_with("_spec") && !contains_any(source, &["minitest", ".must_"])
}

/// The folders that the project's Rakefile or runner script puts on the load path.
fn load_path(cwd: &RepoPath, files: &dyn Files) -> Vec<String> {
    let scripts: String = ["Rakefile", "run-test.rb", "test/run-test.rb", "test/run.rb"]
        .iter()
        .filter_map(|name| files.text(&cwd.join(name)))
        .collect();
    let lines = scripts.lines().filter(|line| has_any_word(line, &[".libs", "$LOAD_PATH", "$:"]));
    let named = lines.flat_map(quoted);
    let is_a_folder = |name: &&str| name.starts_with(is_in_a_word) && !name.contains(['#', ' ']);
    let mut folders = vec!["lib", "test"];
    folders.extend(named.filter(is_a_folder).filter(|name| !["lib", "test"].contains(name)));
    folders.into_iter().map(|folder| format!("-I{folder}")).collect()
}

fn step(cwd: &RepoPath, targets: &[&Target], by_rspec: bool, project: Project) -> Step {
    let lockfile = cwd
        .ancestors()
        .map(|folder| folder.join(LOCKFILE))
        .find(|path| project.files.has(path) || project.ignored.contains(path));
    let has_a_gemfile = cwd.ancestors().any(|folder| project.files.has(&folder.join("Gemfile")));
    // Without a lockfile, Bundler would insist on every gem that the project lists.
    let is_bundled =
        has_a_gemfile && (lockfile.is_some() || project.may_download) == (project.style == Style::Project);
    let step = Step::new(Phase::Test, cwd, ["bundle", "exec"].iter().filter(|_| is_bundled));
    if by_rspec {
        let picks_none = targets[0].selectors == [targets::NO_TEST];
        let picked = targets.iter().filter(|_| !targets::is_suite(targets)).map(|target| {
            let lines =
                target.selectors.iter().filter(|_| target.selection == Selection::Tests && !picks_none);
            [target.path.seen_from(cwd)].into_iter().chain(lines.cloned()).collect::<Vec<_>>().join(":")
        });
        let file = format!("{RESULTS}/rspec.json");
        return step
            .args(["rspec"])
            .args(picks_none.then_some("--dry-run"))
            .hidden(["--no-fail-fast", "--format=progress", "--format=json", "--out", &file])
            .args(picked)
            .reporting(Channel::Files(Format::RspecJson, file));
    }
    let picked = targets::selectors(targets).map(|names| ["-n".to_owned(), format!("/{}/", names.join("|"))]);
    step.args(["ruby"])
        .args(load_path(cwd, project.files))
        .args(if targets::is_suite(targets) {
            ["-e", LOAD_ALL_TESTS, "--"].map(str::to_owned).to_vec()
        } else {
            targets::typed_paths(&targets[..1], cwd)
        })
        .args(["-v"])
        .args(picked.into_iter().flatten())
        .reporting(Channel::Console)
}

fn rake_test(near: &RepoPath, project: Project) -> Option<Step> {
    let folder = project.files.nearest_folder_with(near, &["Rakefile"])?;
    let rakefile = project.files.text(&folder.join("Rakefile"))?;
    let defines_it = |line: &str| words(line).take(2).eq(["task", "test"]);
    let has_one = contains_any(&rakefile, &["TestTask", "load_tasks"]) || rakefile.lines().any(defines_it);
    let is_bundled = project.is_installed(&folder.join(LOCKFILE));
    has_one.then(|| {
        Step::new(Phase::Test, &folder, ["bundle", "exec"].iter().filter(|_| is_bundled))
            .args(["rake", "test"])
    })
}

impl Ecosystem for Ruby {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        if !TEST_FILES.has(path.name()) || is_sample(path) {
            return None;
        }
        let source = files.text(path)?;
        let by_rspec = is_rspec(path, &source);
        let named = |name: &str| match outline::title(name) {
            Some(title) if by_rspec => TestBlock { name: format!("{title}\n"), ..TestBlock::default() },
            // Some frameworks put underscores for the spaces.
            Some(title) => {
                TestBlock { selector: title.replace(|it| !is_in_a_word(it), "."), ..TestBlock::default() }
            }
            None if name.starts_with("test") => TestBlock {
                selector: format!("^{}\\b", name.trim_end_matches(['?', '!'])),
                ..outline::called(name)
            },
            None => TestBlock::default(),
        };
        let mut tests = outline::by_query(&LANGUAGE, path, &source, |test, _| named(test.name))?;
        for test in tests.iter_mut().filter(|_| by_rspec) {
            test.selector = test.lines.0.to_string();
        }
        // Its examples may all be shared ones.
        tests.extend(
            (tests.is_empty() && by_rspec && source.contains("describe")).then(|| TestBlock::whole(&source)),
        );
        Some(tests).filter(|tests| !tests.is_empty())
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let key = |target: &Target| {
            let by_rspec = is_rspec(&target.path, &project.files.text(&target.path)?);
            Some((home(&target.path, project.files), (!by_rspec).then(|| target.path.clone())))
        };
        targets::grouped(targets, key)
            .into_iter()
            .map(|((cwd, alone), targets)| step(&cwd, &targets, alone.is_none(), project).into())
            .collect()
    }

    fn task(&self, near: &RepoPath, project: Project) -> Vec<Part> {
        Vec::from_iter(rake_test(near, project).map(Part::from))
    }
}

impl Sides for Ruby {
    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        let for_tests = if path.name() == "Rakefile" {
            regex!(r"(?m)^(?:Rake::TestTask|RSpec::Core::RakeTask).*?(?: do\b(?s:.*?)\nend\r?)?\n|^ENV\[.*\n")
        } else {
            regex!(
                r"(?m)^group .*:(?:test|development)(?s:.*?)\nend\r?\n|^.*(?:add_development_dependency|groups?: .*:(?:test|development)).*\n"
            )
        };
        blocks::divide(blocks::matching(for_tests), |line| line.starts_with('#'), old, new)
    }
}

impl Packages for Ruby {
    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let declared = regex!(r#"(?m)^\s*(?:gem|\w+\.add_\w*dependency)[ (]+["']([^"']+)["'],? *([^#\n)]*)"#)
            .captures_iter(text);
        Some(
            declared
                .map(|found| {
                    (
                        found[1].to_owned(),
                        Some(found[2].replace(['"', '\''], ""))
                            .filter(|it| !it.is_empty())
                            .unwrap_or("any".to_owned()),
                    )
                })
                .collect(),
        )
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        (name == "Gemfile").then(|| regex!(r#"path(?::| *=>) *["']([^"']+)"#))
    }

    fn is_pinning(&self, path: &RepoPath) -> bool {
        [LOCKFILE, "Gemfile"].contains(&path.name())
    }

    /// Only a lockfile pins. The project's own gem changes with its version, and is never installed.
    fn pins(&self, _path: &RepoPath, text: &str) -> Option<Pins> {
        let remote = text.split("\n\n").filter(|section| !section.starts_with("PATH"));
        // A gem is indented by four spaces, and what it depends on by six.
        let gems =
            remote.flat_map(str::lines).filter_map(|line| line.strip_prefix("    ")?.strip_suffix(')'));
        let pins = gems.filter(|gem| !gem.starts_with(' ')).filter_map(|gem| gem.split_once(" ("));
        Some(pins.map(|(name, version)| (name.to_owned(), version.to_owned())).collect())
    }

    fn has_packages(&self, folder: &RepoPath, project: Project) -> bool {
        !project.may_download
            || folder.ancestors().any(|above| project.is_installed(&above.join("vendor/bundle")))
    }

    fn install(&self, pinning: &[RepoPath], project: Project) -> Option<Vec<Step>> {
        let bundle = |words: &[&str]| Step {
            changes_packages_with: Some("vendor/bundle"),
            ..Step::new(Phase::Install, &pinning[0].parent(), ["bundle"]).args(words)
        };
        // The machine's own gems are the user's, so nothing is installed among them.
        let (folder, install) = (["config", "set", "--local", "path", "vendor/bundle"], ["install"]);
        Some(if project.may_download {
            vec![bundle(&folder), bundle(&install)]
        } else {
            vec![bundle(&["check"])]
        })
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let has_a_gemfile = |folder: RepoPath| lender.files.has(&folder.join("Gemfile"));
        let gems = lender.ignored.iter().filter_map(|path| match path.name() {
            "vendor" => has_a_gemfile(path.parent()).then(|| path.join("bundle")),
            "bundle" => has_a_gemfile(path.parent().parent()).then(|| path.clone()),
            _ => None,
        });
        let settings = lender.ignored_named(&[".bundle", LOCKFILE]).map(Loan::Copy);
        Borrowing {
            loans: gems.map(|path| lender.packages(&path, Vec::new())).chain(settings).collect(),
            ..Borrowing::default()
        }
    }
}

impl Shortcuts for Ruby {}
