//! PHP, with PHPUnit or Pest. Composer's autoloader finds code from its own folder, so a copy of it loads the copy's.

use super::loan::{Borrowing, Lender};
use super::manifest::{self, keys};
use super::{
    Dependencies, Ecosystem, Language, Names, Packages, Pins, Project, Shortcuts, Sides, SplitFile, Target,
    TestBlock, outline, targets, tasks,
};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Channel, Format, Part, RESULTS, Step};
use crate::model::text::regex;
use crate::paths::is_sample;

const MANIFEST: &str = "composer.json";
const LOCKFILE: &str = "composer.lock";

pub struct Php;

const LANGUAGE: Language = Language {
    extensions: &["php"],
    grammars: &[(&["php"], || tree_sitter_php::LANGUAGE_PHP.into())],
    tests_query: include_str!("queries/php.scm"),
    reflection_marks: &["getDocComment"],
    manifests: Names(&[MANIFEST]),
    lockfiles: &[LOCKFILE],
    test_settings: Names(&["phpunit*.xml*"]),
    mixed_files: Names(&[MANIFEST]),
    installed: &[".phpunit.cache", ".phpunit.result.cache"],
    test_calls: &["phpunit", "pest", "composer test"],
    ..Language::EMPTY
};

fn step(target: &Target, project: Project) -> Step {
    let settings = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml", MANIFEST];
    let cwd = settings
        .iter()
        .find_map(|name| project.files.nearest_folder_with(&target.path, &[name]))
        .unwrap_or_default();
    let manifest = project.files.text(&cwd.join(MANIFEST)).unwrap_or_default();
    let name = if manifest.contains("\"pestphp/pest\"") { "pest" } else { "phpunit" };
    let installed = format!("vendor/bin/{name}");
    let will_be_installed = project.may_download && manifest.contains(&format!("/{name}\""));
    let program =
        if will_be_installed || project.is_installed(&cwd.join(&installed)) { &installed } else { name };
    // The listing and the filter write a data set's name in different ways.
    let loosely = |name: &String| {
        crate::model::text::words(name.rsplit("::").next().unwrap_or(name))
            .collect::<Vec<_>>()
            .join(r"\b.*\b")
    };
    let listed =
        targets::listed(&[target]).map(|names| names.iter().map(loosely).collect::<Vec<_>>().join("|"));
    let methods = targets::selectors(&[target])
        .map(|names| names.join("|"))
        .or(listed)
        .map(|names| format!(r"/::(?:{names})\b/"));
    let cases = targets::cases(&[target]).map(|names| {
        format!("/{}/", names.iter().map(|it| outline::escaped(it)).collect::<Vec<_>>().join("|"))
    });
    let file = format!("{RESULTS}/phpunit.xml");
    Step::new(Phase::Test, &cwd, [program, "--no-coverage"])
        .hidden(["--log-junit", &file])
        .args(methods.or(cases).into_iter().flat_map(|filter| ["--filter".to_owned(), filter]))
        .args(targets::typed_paths(&[target], &cwd))
        .reporting(Channel::Files(Format::Junit, file))
}

/// `composer test`, without what lints. If it is a list of other scripts, each runs apart.
fn composer_test(near: &RepoPath, project: Project) -> Option<Vec<Step>> {
    let folder = project.files.nearest_folder_with(near, &[MANIFEST])?;
    let manifest = manifest::json(&project.files.text(&folder.join(MANIFEST))?)?;
    let commands: Vec<_> = manifest::strings(manifest["scripts"].get("test")?).collect();
    let kept: Vec<_> = commands.iter().copied().filter(|command| !tasks::lints(command)).collect();
    let run = |script: &str| Step::new(Phase::Test, &folder, ["composer", script]);
    let as_a_script = |command: &&str| {
        command.strip_prefix('@').filter(|name| manifest["scripts"].get(name).is_some()).map(run)
    };
    let as_typed = |command: &&str| match command.strip_prefix('@') {
        Some(call) if call.starts_with("php ") => call.to_owned(),
        Some(script) => format!("composer {script}"),
        None => (*command).to_owned(),
    };
    Some(match kept.iter().map(as_a_script).collect::<Option<Vec<_>>>() {
        Some(apart) if !commands.is_empty() => apart,
        _ if kept.len() == commands.len() => vec![run("test")],
        _ => {
            let line = kept.iter().map(as_typed).collect::<Vec<_>>().join(" && ");
            vec![Step::shell(Phase::Test, &format!("PATH=vendor/bin:$PATH; {line}"), &folder)]
        }
    })
}

impl Ecosystem for Php {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        let source = (path.name().ends_with("Test.php") && !is_sample(path)).then(|| files.text(path))??;
        let mut tests = outline::by_query(&LANGUAGE, path, &source, |test, _| TestBlock {
            group: path.stem().to_owned(),
            ..outline::called(test.name)
        })?;
        // A provider is found by name, in an annotation that stands above the test.
        for test in &mut tests {
            let above: Vec<_> = source.lines().take(test.lines.0 - 1).collect();
            let annotations =
                above.iter().rev().take_while(|line| line.trim_start().starts_with(['*', '#', '/']));
            test.source.extend(annotations.filter(|line| line.contains("ataProvider")).copied());
        }
        (!source.contains("abstract class"))
            .then(|| if tests.is_empty() { vec![TestBlock::whole(&source)] } else { tests })
    }

    /// PHPUnit before version 10 takes one file at a time.
    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        targets.iter().map(|target| step(target, project).into()).collect()
    }

    fn task(&self, near: &RepoPath, project: Project) -> Vec<Part> {
        composer_test(near, project).unwrap_or_default().into_iter().map(Part::from).collect()
    }

    /// A map of classes that was made in the checkout lacks those that only another tree has.
    fn build(&self, work: &super::Work, project: Project) -> Option<super::Build> {
        let folder = work
            .folders
            .iter()
            .find_map(|folder| project.files.nearest_folder_with(&folder.join("a"), &[MANIFEST]))?;
        let step = Step::new(Phase::Build, &folder, ["composer", "dump-autoload", "--dev", "--no-scripts"]);
        let is_needed =
            work.differing.iter().any(|path| path.name() == MANIFEST) && project.host.has_program("composer");
        self.has_packages(&folder, project).then(|| super::Build {
            steps: vec![Step { changes_packages_with: Some("autoload.php"), ..step }],
            is_needed,
        })
    }
}

impl Sides for Php {
    fn divide(&self, _path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        let for_tests = [keys(&["require-dev"]), keys(&["autoload-dev"]), keys(&["scripts", "test"])];
        manifest::divide((&manifest::json(old)?, &manifest::json(new)?), &for_tests, &[], |parts| {
            manifest::graft_json(old, new, parts)
        })
    }
}

impl Packages for Php {
    fn dependencies(&self, _name: &str, text: &str) -> Option<Dependencies> {
        let (manifest, mut found) = (manifest::json(text)?, Dependencies::new());
        manifest::add_table(&mut found, &manifest["require"], "");
        manifest::add_table(&mut found, &manifest["require-dev"], "dev");
        Some(found)
    }

    fn path_dependency(&self, name: &str) -> Option<&'static regex::Regex> {
        (name == MANIFEST).then(|| regex!(r#""url":\s*"(\.\./[^"*]+)""#))
    }

    fn is_pinning(&self, path: &RepoPath) -> bool {
        [MANIFEST, LOCKFILE].contains(&path.name())
    }

    fn pins(&self, path: &RepoPath, text: &str) -> Option<Pins> {
        if path.name() == MANIFEST {
            return Some(
                manifest::without_groups(self.dependencies(MANIFEST, text)?)
                    .into_iter()
                    .filter(|(name, _)| name.contains('/'))
                    .collect(),
            );
        }
        let lock = manifest::json(text)?;
        let packages =
            ["packages", "packages-dev"].into_iter().filter_map(|key| lock[key].as_array()).flatten();
        Some(
            packages
                .filter_map(|it| Some((it["name"].as_str()?.to_owned(), it["version"].as_str()?.to_owned())))
                .collect(),
        )
    }

    fn has_packages(&self, folder: &RepoPath, project: Project) -> bool {
        folder.ancestors().any(|above| project.is_installed(&above.join("vendor/autoload.php")))
    }

    fn install(&self, pinning: &[RepoPath], _project: Project) -> Option<Vec<Step>> {
        let step =
            Step::new(Phase::Install, &pinning[0].parent(), ["composer", "install", "--no-interaction"]);

        Some(vec![Step { changes_packages_with: Some("autoload.php"), ..step }])
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let vendored =
            lender.ignored_named(&["vendor"]).filter(|path| lender.files.has(&path.parent().join(MANIFEST)));
        let locks = lender.ignored_named(&[LOCKFILE]).map(super::loan::Loan::Copy);
        Borrowing {
            loans: vendored.map(|path| lender.packages(&path, Vec::new())).chain(locks).collect(),
            ..Borrowing::default()
        }
    }
}

impl Shortcuts for Php {
    fn listing(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let list = Channel::Stream(Format::List { before: " - ", after: "" });
        targets
            .iter()
            .map(|target| step(target, project).args(["--list-tests"]).reporting(list.clone()).into())
            .collect()
    }
}
