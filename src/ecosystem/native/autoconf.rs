//! A project whose Makefile `configure` writes.

use super::{jobs, make};
use crate::ecosystem::Project;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::{Part, Step};

pub const FILES: &[&str] = &["configure", "configure.ac"];

/// The options with which the user configured the checkout, which the log of that repeats.
fn users_options(root: &RepoPath, project: Project) -> Vec<String> {
    let log = project.host.text(&project.checkout.join(root.join("config.log").as_str())).unwrap_or_default();
    let typed =
        log.lines().find_map(|line| line.strip_prefix("  $ ")).and_then(shlex::split).unwrap_or_default();
    let is_a_choice =
        |word: &String| ["--enable", "--disable", "--with"].iter().any(|it| word.starts_with(it));
    typed.into_iter().filter(|word| is_a_choice(word) && !word.contains(project.checkout.as_str())).collect()
}

pub fn part(root: &RepoPath, project: Project) -> Option<Part> {
    let files = project.files;
    let rule = if files.has(&root.join("Makefile.am")) {
        "check".to_owned()
    } else {
        make::test_rule(root, files)?.name
    };
    let step = |words: &[&str]| Step::new(Phase::Build, root, words);
    let generate = (!files.has(&root.join("configure"))).then(|| step(&["autoreconf", "--install"]));
    let configure = step(&["./configure"]).args(users_options(root, project));
    let builds = generate.into_iter().chain([configure, step(&["make"]).hidden(["-j", &jobs()])]).collect();
    Some(Part { builds, test: Step::new(Phase::Test, root, ["make", &rule]), is_incremental: false })
}
