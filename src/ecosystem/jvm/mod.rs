//! Java, Kotlin, Groovy and Scala, under Maven or Gradle.

mod gradle;
mod maven;
mod pom;

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::loan::{Borrowing, BuildFolder, Lender, Loan, Notices};
use super::{
    Dependencies, Ecosystem, Language, Names, Packages, Project, Selection, Shortcuts, Sides, SplitFile,
    Target, TestBlock, outline, targets,
};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::step::Part;
use crate::model::text::{contains_any, has_word, is_in_a_word, regex, starts_with_any};
use crate::paths::test_by_name;

const POM: &str = "pom.xml";
const GRADLE_FILES: &[&str] = &["build.gradle", "build.gradle.kts"];

const TEST_CLASSES: Names = Names(&["*Test", "*Tests", "*Spec", "*Suite", "*IT"]);

pub struct Jvm;

const LANGUAGE: Language = Language {
    extensions: &["java", "kt", "groovy", "scala"],
    grammars: &[(&["java"], || tree_sitter_java::LANGUAGE.into())],
    tests_query: include_str!("../queries/java.scm"),
    manifests: Names(&[POM, "build.gradle", "build.gradle.kts", "libs.versions.toml"]),
    lockfiles: &["gradle.lockfile"],
    mixed_files: Names(&[POM, "build.gradle", "build.gradle.kts"]),
    installed: &[".gradle", ".kotlin"],
    test_calls: &["mvn", "mvnw", "gradle", "gradlew"],
    ..Language::EMPTY
};

/// A class to run, with its methods. With none, all of them run.
struct Class {
    name: String,
    methods: Vec<String>,
}

fn is_a_source(path: &RepoPath) -> bool {
    LANGUAGE.is_source(path)
}

/// Such as `main` or `integrationTest`.
fn source_set(path: &RepoPath) -> Option<&str> {
    let mut below = path.folders().skip_while(|folder| *folder != "src").skip(1);
    below.next().filter(|_| {
        below.next().is_some_and(|it| ["java", "kotlin", "groovy", "scala", "resources"].contains(&it))
    })
}

fn is_abstract(path: &RepoPath, source: &str) -> bool {
    let declares = |line: &str, keyword: &str| has_word(line, &format!("{keyword} {}", path.stem()));
    source
        .lines()
        .any(|line| declares(line, "interface") || declares(line, "class") && has_word(line, "abstract"))
}

/// A file may hold several, and in Kotlin none of them need have the file's name.
fn classes_with_tests(source: &str) -> Vec<String> {
    let classes: Vec<_> = regex!(r"(?m)^(?:\w+ +)*class +(\w+)").captures_iter(source).collect();
    let ends = classes.iter().skip(1).map(|next| next.get_match().start()).chain([source.len()]);
    let holds_tests = |(class, end): &(&regex::Captures, usize)| {
        let text = &source[class.get_match().start()..*end];
        !class[0].contains("abstract ")
            && (regex!(r"@[\w.]*Test").is_match(text) || TEST_CLASSES.has(&class[1]))
    };
    classes.iter().zip(ends).filter(holds_tests).map(|(class, _)| class[1].to_owned()).collect()
}

/// The classes through which the tests in `path` run: its own, or those that extend it.
fn concrete_classes(path: &RepoPath, files: &dyn Files, depth: usize) -> Vec<String> {
    let source = files.text(path).unwrap_or_default();
    if !is_abstract(path, &source) {
        let package = source.lines().find_map(|line| line.strip_prefix("package ")?.split([';', ' ']).next());
        let package = package.map(|name| format!("{name}.")).unwrap_or_default();
        let mut names = classes_with_tests(&source);
        names.extend(names.is_empty().then(|| path.stem().to_owned()));
        return names.iter().map(|name| format!("{package}{name}")).collect();
    }
    let extends_it = |other: &RepoPath| {
        let source = files.text(other).unwrap_or_default();
        let is_a_base = |(at, name): (usize, &str)| {
            let follows_a_keyword =
                Names(&["*extends", "*implements", "*:", "*,"]).has(source[..at].trim_end());
            follows_a_keyword && !source[at + name.len()..].starts_with(is_in_a_word)
        };
        source.match_indices(path.stem()).any(is_a_base)
    };
    let heirs = files
        .holding(&[path.stem()])
        .into_iter()
        .filter(|other| depth < 4 && other != path && is_a_source(other) && extends_it(other));
    heirs.flat_map(|heir| concrete_classes(&heir, files, depth + 1)).collect()
}

/// The project's wrapper, unless it would have to download its distribution and may not.
fn launcher(
    root: &RepoPath,
    [wrapper, program, settings, downloads]: [&str; 4],
    project: Project,
) -> Vec<String> {
    let home = project.host.variable("HOME").unwrap_or_default();
    let downloads = project
        .host
        .variable("GRADLE_USER_HOME")
        .filter(|_| program == "gradle")
        .unwrap_or(format!("{home}/{downloads}"));
    let has_its_jar = project.files.has(&root.join(&settings.replace(".properties", ".jar")));
    let settings = project.files.text(&root.join(settings)).unwrap_or_default();
    let is_whole = has_its_jar || settings.contains("only-script");
    let address = settings.lines().find(|line| line.starts_with("distributionUrl"));
    let distribution = address.and_then(|it| it.trim_end().rsplit('/').next()?.strip_suffix(".zip"));
    let is_downloaded = distribution.is_some_and(|name| {
        let folders = [name, name.trim_end_matches("-bin")]
            .map(|name| Utf8Path::new(&downloads).join("wrapper/dists").join(name));
        let is_unpacked =
            |folder: &Utf8Path| project.host.list(folder).iter().any(|name| !name.contains(".zip"));
        folders
            .iter()
            .any(|folder| project.host.list(folder).iter().any(|hash| is_unpacked(&folder.join(hash))))
    });
    if project.files.has(&root.join(wrapper)) && (is_whole && is_downloaded || project.may_download) {
        vec!["sh".to_owned(), wrapper.to_owned()]
    } else {
        vec![program.to_owned()]
    }
}

/// A project may have both builds. The one whose output is in the checkout is the one in use.
fn is_built_by_maven(module: &RepoPath, project: Project) -> bool {
    let has_gradle = GRADLE_FILES.iter().any(|name| project.files.has(&module.join(name)));
    let prefers_gradle = || {
        project.is_installed(&module.join("build")) && !project.is_installed(&module.join("target"))
            || !project.host.has_program("mvn")
    };
    project.files.has(&module.join(POM)) && !(has_gradle && prefers_gradle())
}

fn module_of(path: &RepoPath, files: &dyn Files) -> Option<RepoPath> {
    let above_src = path.ancestors().filter(|folder| folder.name() == "src").last().map(|src| src.parent());
    let with_a_build = files.nearest_folder_with(
        path,
        &[POM, GRADLE_FILES[0], GRADLE_FILES[1], "settings.gradle", "settings.gradle.kts"],
    )?;
    // A Gradle module needs no build file of its own.
    Some(
        above_src
            .filter(|module| module.is_within(&with_a_build) && !files.has(&with_a_build.join(POM)))
            .unwrap_or(with_a_build),
    )
}

impl Ecosystem for Jvm {
    fn language(&self) -> &'static Language {
        &LANGUAGE
    }

    fn tests_in(&self, path: &RepoPath, files: &dyn Files) -> Option<Vec<TestBlock>> {
        let is_among_tests =
            source_set(path).map_or(test_by_name(path).is_some(), |set| set.to_lowercase().contains("test"));
        if !is_a_source(path) || !is_among_tests || path.folders().any(|folder| folder == "resources") {
            return None;
        }
        let (source, module) = (files.text(path)?, module_of(path, files)?);
        let (is_abstract, is_nested) =
            (is_abstract(path, &source), source.contains("@Nested") || source.contains("Enclosed"));
        let is_named_after_its_file =
            !is_abstract && !is_nested && classes_with_tests(&source).len() <= 1 && path.extension() != "kt";
        let named = |method: &str| TestBlock {
            name: method.to_owned(),
            group: if is_named_after_its_file { path.stem() } else { "" }.to_owned(),
            selector: if is_nested { "" } else { method }.to_owned(),
            ..TestBlock::default()
        };
        let mut tests = if LANGUAGE.grammar(path).is_some() {
            outline::by_query(&LANGUAGE, path, &source, |test, _| named(test.name))?
        } else {
            let marked = regex!(
                r"(?m)^[ \t]*(?:@.*\n[ \t]*)*@(?:[\w.]+\.)?(?:|Parameterized|Repeated)Test(?:Factory)?\b(?s:.*?)\b(?:void|fun|def) +(?:`([^`]+)`|(\w+)) *\("
            );
            outline::blocks(&source, marked, |found| named(found.extract::<1>().1[0]))
        };
        // Gradle reports a test by its display name, which only running it tells.
        let is_renamed = |test: &&mut TestBlock| {
            contains_any(&test.source, &["@DisplayName", "@Parameterized", "@Repeated", "@TestFactory"])
        };
        tests
            .iter_mut()
            .filter(|test| is_renamed(test) && !files.has(&module.join(POM)))
            .for_each(|test| test.name.clear());
        tests.retain(|test| {
            let mut annotations =
                test.source.lines().map(str::trim_start).take_while(|line| line.starts_with('@'));
            !annotations.any(|line| starts_with_any(line, &["@Before", "@After", "@DataProvider"]))
        });
        // Such a class may inherit its tests, or declare them as Kotest and Spock do.
        let has_a_base =
            source.contains("extends") || source.lines().any(|line| Names(&["*class *:*(*"]).has(line));
        let is_named_as_one = TEST_CLASSES.has(path.stem()) && !is_abstract && has_a_base;
        if tests.is_empty() { is_named_as_one.then(|| vec![TestBlock::whole(&source)]) } else { Some(tests) }
    }

    fn commands(&self, targets: &[Target], project: Project) -> Vec<Part> {
        let key = |target: &Target| {
            Some((
                module_of(&target.path, project.files)?,
                source_set(&target.path).unwrap_or("test").to_owned(),
            ))
        };
        let part = |((module, source_set), targets): ((RepoPath, String), Vec<&Target>)| {
            let classes = targets.iter().flat_map(|target| {
                let methods =
                    if target.selection == Selection::Tests { target.selectors.clone() } else { Vec::new() };
                concrete_classes(&target.path, project.files, 0)
                    .into_iter()
                    .map(move |name| Class { name, methods: methods.clone() })
            });
            let is_suite = targets::is_suite(&targets);
            let classes: Vec<_> = if is_suite { Vec::new() } else { classes.collect() };
            // Each start of these tools costs seconds, so one step builds and tests. With no report, it did not build.
            let step = if is_built_by_maven(&module, project) {
                maven::step(&module, &classes, project)
            } else {
                gradle::step(&module, &source_set, &classes, project)
            };
            (is_suite || !classes.is_empty()).then(|| step.into())
        };
        targets::grouped(targets, key).into_iter().filter_map(part).collect()
    }
}

impl Sides for Jvm {
    fn own_rule(&self, paths: &[&RepoPath], _files: &dyn Files) -> Vec<(RepoPath, bool)> {
        let side = |path: &&RepoPath| {
            let set = source_set(path)?.to_lowercase();
            // A test may have a whole project as its data.
            let is_a_sample = path
                .folders()
                .take_while(|folder| *folder != "src")
                .any(|it| ["test", "tests", "testdata", "fixtures"].contains(&it));
            (set.contains("test") || set.ends_with("main") && !is_a_sample)
                .then(|| ((*path).clone(), set.contains("test")))
        };
        paths.iter().filter_map(side).collect()
    }

    fn divide(&self, path: &RepoPath, old: &str, new: &str) -> Option<SplitFile> {
        if path.name() == POM { pom::divide(old, new) } else { gradle::divide(old, new) }
    }
}

impl Packages for Jvm {
    fn dependencies(&self, name: &str, text: &str) -> Option<Dependencies> {
        if name == POM { pom::dependencies(text) } else { gradle::dependencies(name, text) }
    }

    fn borrow(&self, lender: &Lender) -> Borrowing {
        let sources = lender.files.paths().iter().filter(|path| is_a_source(path));
        let folders: BTreeSet<_> =
            sources.filter_map(|path| path.ancestors().filter(|it| it.name() == "src").last()).collect();
        let modules: BTreeSet<_> =
            folders.iter().filter_map(|src| module_of(&src.join("a"), lender.files)).collect();
        let mut outputs = BTreeSet::new();
        for module in &modules {
            outputs.extend(lender.files.has(&module.join(POM)).then(|| module.join("target")));
            if let Some(root) = gradle::root(module, lender.files) {
                outputs.extend([module.join("build"), root.join(".gradle")]);
            }
        }
        let is_tracked = |folder: &RepoPath| !lender.files.paths_within(folder).is_empty();
        let build = |path: RepoPath| {
            // Maven may keep a class into which a changed constant was compiled.
            let notices = if path.name() == "target" { Notices::Nothing } else { Notices::Edits };
            Loan::Build(BuildFolder::at(path, notices))
        };
        let mut borrowing = Borrowing {
            loans: outputs.into_iter().filter(|it| !is_tracked(it)).map(build).collect(),
            ..Borrowing::default()
        };
        borrowing.loans.extend(lender.ignored_named(&["local.properties"]).map(Loan::Copy));
        if !modules.is_empty() {
            // A daemon would outlive the run, and a cached result is no run.
            let inherited = lender.host.variable("GRADLE_OPTS").unwrap_or_default();
            borrowing.set(
                "GRADLE_OPTS",
                format!("{inherited} -Dorg.gradle.daemon=false -Dorg.gradle.caching=false").trim_start(),
            );
        }
        borrowing
    }
}

impl Shortcuts for Jvm {
    fn usual_reports(&self, cwd: &RepoPath, files: &dyn Files) -> Option<&'static str> {
        let has_a_build = [POM, "settings.gradle", "settings.gradle.kts"]
            .iter()
            .chain(GRADLE_FILES)
            .any(|name| files.has(&cwd.join(name)));
        has_a_build.then_some("**/{surefire-reports,failsafe-reports,test-results/*}/TEST-*.xml")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystem::fixture::tree;

    #[test]
    fn a_mark_on_a_class_hides_none_of_its_tests() {
        let methods = "  @BeforeMethod\n  public void start() {\n  }\n  MARK public void one() {\n  }\n  MARK public void two() {\n  }\n";
        for (on_the_class, on_methods) in
            [("@Test(groups = {\"a\"})", ""), ("@SpringBootTest\n@Slow", "@Test")]
        {
            let source = format!(
                "{on_the_class}\npublic class ATest {{\n{}}}\n",
                methods.replace("MARK ", &format!("{on_methods} "))
            );
            let files = tree(&[("pom.xml", ""), ("src/test/java/ATest.java", &source)]);
            let tests = Jvm.tests_in(&"src/test/java/ATest.java".into(), &files).unwrap();
            assert_eq!(tests.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["one", "two"], "{source}");
        }
    }

    #[test]
    fn every_class_with_tests_in_a_file_is_run() {
        let source = "class ATest {\n  @Test fun a() {}\n}\ndata class Row(val a: Int)\nclass Edges {\n  @Test fun b() {}\n}\n";
        assert_eq!(classes_with_tests(source), ["ATest", "Edges"]);
    }
}
