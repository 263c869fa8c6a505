//! Maven. It is never asked for more than the tests need, so nothing is installed into `~/.m2`.

use super::{Class, POM, launcher, pom};
use crate::ecosystem::Project;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::step::{Channel, Format, Step};

/// Plug-ins that check style, licences or coverage, or that rewrite the sources.
const SKIPPED: &[&str] = &[
    "animal.sniffer",
    "checkstyle",
    "detekt",
    "enforcer",
    "fmt",
    "formatter",
    "impsort",
    "jacoco",
    "japicmp",
    "ktlint",
    "license",
    "maven.javadoc",
    "pmd",
    "rat",
    "sortpom",
    "spotbugs",
    "spotless.apply",
    "spotless.check",
];

/// Maven ends before the JVM's slower compiler pays off. The tests get a JVM of their own.
const QUICK_START: &str = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1";

pub fn step(module: &RepoPath, classes: &[Class], project: Project) -> Step {
    let lists_it = |root: &RepoPath, inner: &RepoPath| {
        let modules = pom::modules(&project.files.text(&root.join(POM)).unwrap_or_default());
        modules.iter().any(|module| root.resolve(module).as_ref() == Some(inner))
    };
    let root = module
        .ancestors()
        .skip(1)
        .fold(module.clone(), |inner, above| if lists_it(&above, &inner) { above } else { inner });
    let picked = classes.iter().map(|Class { name, methods }| {
        let name = name.rsplit('.').next().unwrap_or_default();
        let has_inner_classes =
            || project.files.holding(&["@Nested", "Enclosed"]).iter().any(|path| path.stem() == name);
        if !methods.is_empty() {
            format!("{name}#{}", methods.join("+"))
        } else if has_inner_classes() {
            format!("{name},{name}$*")
        } else {
            name.to_owned()
        }
    });
    // Some modules can use another only as a jar.
    let goal = if project.style == Style::Everything && root != *module { "package" } else { "test" };
    let with_upstream = [
        "-pl".to_owned(),
        module.seen_from(&root),
        "-am".to_owned(),
        "-Dsurefire.failIfNoSpecifiedTests=false".to_owned(),
    ];
    Step::new(
        Phase::Test,
        &root,
        launcher(&root, ["mvnw", "mvn", ".mvn/wrapper/maven-wrapper.properties", ".m2"], project),
    )
    .hidden_variable(
        "MAVEN_OPTS",
        &format!("{QUICK_START} {}", project.host.variable("MAVEN_OPTS").unwrap_or_default()),
    )
    .args(["-B"])
    .args((!project.may_download).then_some("--offline"))
    .args(with_upstream.iter().filter(|_| root != *module))
    .hidden(SKIPPED.iter().map(|plugin| format!("-D{plugin}.skip=true")))
    .hidden([
        "-DfailIfNoTests=false",
        "-DtrimStackTrace=false",
        "-Dsurefire.rerunFailingTestsCount=0",
        "-Dmaven.build.cache.enabled=false",
    ])
    .args((!classes.is_empty()).then(|| format!("-Dtest={}", picked.collect::<Vec<_>>().join(","))))
    .args([goal])
    // A project may name another folder for the reports.
    .reporting(Channel::Files(Format::Junit, "**/TEST-*.xml".to_owned()))
}
