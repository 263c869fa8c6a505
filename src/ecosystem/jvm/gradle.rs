//! Gradle, with no daemon and no cached results.

use super::{Class, GRADLE_FILES, launcher};
use crate::ecosystem::manifest::{self, grouped};
use crate::ecosystem::{Dependencies, Project, SplitFile, blocks};
use crate::model::content::Files;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Channel, FOLDER, Format, Step};
use crate::model::text::{has_a_line_starting_with, regex};

const INIT_FILE: &str = "regression-proof.init.gradle";
const INIT_SCRIPT: &str = include_str!("../../../templates/reporters/init.gradle");

pub fn dependencies(name: &str, text: &str) -> Option<Dependencies> {
    let mut found = Dependencies::new();
    if GRADLE_FILES.contains(&name) {
        for it in
            regex!(r#"(?m)^\s*(\w+)[ (]+(?:\w+\()?["']([\w.-]+:[\w.-]+):?([^"']*)["']"#).captures_iter(text)
        {
            let is_main = ["implementation", "api", "compile"].contains(&&it[1]);
            found.insert(grouped(&it[2], if is_main { "" } else { &it[1] }), it[3].to_owned());
        }
    } else {
        let catalog = manifest::toml(text)?;
        manifest::add_table(&mut found, &catalog["libraries"], "");
        manifest::add_table(&mut found, &catalog["versions"], "version");
    }
    Some(found)
}

pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    let for_tests = regex!(
        r"(?m)^[ \t]*(?:test|\w+Test)(?:Fixtures)?(?:Implementation|Api|Compile|Runtime|AnnotationProcessor)\w*[ (][^{\n]*\n|^(?:tasks\.)?test *\{(?:.*\}\r?\n|(?s:.*?)\n\}\r?\n)"
    );
    blocks::divide(
        blocks::matching(for_tests),
        |line| ["dependencies {", "}"].contains(&line) || line.starts_with("//"),
        old,
        new,
    )
}

/// `None` if Gradle does not build this module.
pub fn root(module: &RepoPath, files: &dyn Files) -> Option<RepoPath> {
    let inside = module.join("a");
    files
        .nearest_folder_with(&inside, &["settings.gradle", "settings.gradle.kts"])
        .or_else(|| files.nearest_folder_with(&inside, GRADLE_FILES))
}

pub fn step(module: &RepoPath, source_set: &str, classes: &[Class], project: Project) -> Step {
    let root = root(module, project.files).unwrap_or_default();
    let is_android = GRADLE_FILES
        .iter()
        .filter_map(|name| project.files.text(&module.join(name)))
        .any(|text| has_a_line_starting_with(&text, &["android {", "android{"]));
    let task = match source_set {
        "commonTest" => "jvmTest",
        "test" if is_android => "testDebugUnitTest",
        name if name.ends_with("Test") => name,
        _ => "test",
    };
    let filters = classes.iter().flat_map(|Class { name, methods }| match &methods[..] {
        [] => vec![name.clone(), format!("{name}$*")],
        methods => methods.iter().map(|method| format!("{name}.{method}")).collect(),
    });
    let step = Step::new(
        Phase::Test,
        &root,
        launcher(
            &root,
            ["gradlew", "gradle", "gradle/wrapper/gradle-wrapper.properties", ".gradle"],
            project,
        ),
    )
    .args(["--no-daemon"])
    .args((!project.may_download).then_some("--offline"))
    .hidden([
        "--console=plain",
        "-Pkotlin.compiler.execution.strategy=in-process",
        "--init-script",
        &format!("{FOLDER}/{INIT_FILE}"),
    ])
    .args(["-p".to_owned(), module.seen_from(&root)].iter().filter(|_| root != *module))
    .args([if root == *module { format!(":{task}") } else { task.to_owned() }])
    .args(filters.flat_map(|filter| ["--tests".to_owned(), filter]))
    .reporting(Channel::Files(Format::Junit, "**/test-results/*/TEST-*.xml".to_owned()));
    Step { inputs: vec![(INIT_FILE.to_owned(), INIT_SCRIPT.to_owned())], ..step }
}
