//! How a side of a JavaScript project installs its own packages.

use super::command::with_programs;
use super::{MANIFEST, lockfiles};
use crate::ecosystem::Project;
use crate::model::job::Phase;
use crate::model::path::RepoPath;
use crate::model::step::Step;

/// The program that runs the scripts of the package in `folder`.
pub fn manager(folder: &RepoPath, project: Project) -> &'static str {
    let locked = lockfiles::nearest(folder, project).map(|(manager, _)| manager);
    locked.filter(|manager| project.host.has_program(manager)).unwrap_or("npm")
}

pub fn steps(pinning: &[RepoPath], project: Project) -> Option<Vec<Step>> {
    let package = project.files.nearest_folder_with(pinning.first()?, &[MANIFEST])?;
    let (manager, locked_in) = lockfiles::nearest(&package, project).unzip();
    let folder = locked_in.clone().unwrap_or(package);
    let is_berry =
        project.files.text(&folder.join("yarn.lock")).is_some_and(|text| text.contains("__metadata:"));
    let manifest = project.files.text(&folder.join(MANIFEST)).unwrap_or_default();
    let applies_patches = manifest.contains("patch-package");
    let words: &[&str] = match manager.unwrap_or("npm") {
        // A package that has another side's patch must be unpacked anew.
        "npm" if applies_patches && locked_in.is_some() => &["npm", "ci", "--no-audit", "--no-fund"],
        "npm" => &["npm", "install", "--no-save", "--no-audit", "--no-fund"],
        // Hard links would let tests write into the user's store.
        "pnpm" => &[
            "pnpm",
            "install",
            "--no-frozen-lockfile",
            "--config.confirmModulesPurge=false",
            "--package-import-method=clone-or-copy",
        ],
        "yarn" if is_berry => &["yarn", "install"],
        "yarn" => &["yarn", "install", "--pure-lockfile", "--non-interactive", "--check-files"],
        _ if project.may_download => &["bun", "install", "--no-save", "--backend=copyfile"],
        _ => return None,
    };
    let step =
        Step { changes_packages_with: Some("node_modules"), ..Step::new(Phase::Install, &folder, words) };
    let step = step.hidden_variable("YARN_ENABLE_IMMUTABLE_INSTALLS", "false");
    if project.may_download {
        return Some(vec![step]);
    }
    // Install scripts may download things.
    let offline = if is_berry {
        step.args(["--mode=skip-build"])
    } else {
        step.args(["--offline", "--ignore-scripts"])
    };
    let after = [
        (applies_patches, &["patch-package"][..]),
        (pinning.iter().any(|path| path.extension() == "prisma"), &["prisma", "generate"]),
    ];
    let after = after
        .into_iter()
        .filter(|(is_needed, _)| *is_needed)
        .map(|(_, words)| with_programs(Step::new(Phase::Install, &folder, words)));

    Some([offline].into_iter().chain(after).collect())
}
