//! Builds the commits that are run, each when it is first needed.

use std::collections::HashMap;

use super::study::Study;
use crate::ecosystem::is_lockfile;
use crate::error::Result;
use crate::model::content::{Change, Changes, Diff, Files, Id, Mode};
use crate::model::evidence::{Method, Remarks};
use crate::model::job::{Role, Unsure};
use crate::model::path::RepoPath;
use crate::model::plan::{HunkPlace, Plan};
use crate::model::split::Why;
use crate::paths::is_documentation;
use crate::split::hunks::Hunks;
use crate::split::{Edit, Edits, Rules, SplitChange, all_of, divide};
use crate::system::git::objects::Objects;
use crate::system::git::{both, snapshot};
use crate::system::scratch::Scratch;

/// Ends a shell script, and is a syntax error in everything else.
const BROKEN: &str = "exit 97\n)(}{ broken on purpose by git regression-proof\n<?php )(";

/// Commits in the private repository.
pub struct Trees {
    pub green: Id,
    pub red: Id,
    /// Whether red has a manifest that no lockfile was made for, so that tools will rewrite the lockfile.
    pub may_rewrite_lockfiles: bool,
    /// How to make the others: from which commit, and with which edits.
    recipes: Vec<(Role, Id, Edits)>,
    made: HashMap<usize, Id>,
}

impl Trees {
    /// Also notes in `plan` and `remarks` how a given red commit differs from the others.
    pub fn build(scratch: &Scratch, study: &Study, plan: &mut Plan, remarks: &mut Remarks) -> Result<Self> {
        let (revisions, base) = (study.revisions, &study.revisions.merge_base);
        let (start, edits) = revisions
            .green
            .as_ref()
            .map_or_else(|| (base, all_of(study.diff.changes)), |it| (it, Edits::new()));
        let on_red = &study.sides.red;
        let (green, red) = both(|| scratch.compose(start, &edits), || scratch.compose(base, on_red));
        let (green, red) = (green?, red?);
        let mut trees = Self {
            green,
            red,
            may_rewrite_lockfiles: study.sides.has_grafted_manifest(),
            recipes: Vec::new(),
            made: HashMap::new(),
        };
        trees.recipes.push((Role::Base, base.clone(), Edits::new()));
        if let (Method::VerifyCommits { red }, Some(green)) = (&revisions.method, &revisions.green) {
            let between = tests_onto(red, green, scratch, study, |_| true)?;
            let given = scratch.compose(red, &between.red)?;
            let fix = between.split.fix();
            let extras = snapshot::between(&scratch.git, &trees.red, &given)?.into_keys();
            remarks.red_extras = extras
                .filter(|path| !is_documentation(path) && !is_lockfile(path) || fix.contains(path))
                .collect();
            remarks.grafted_tests = between.split.tests();
            // Breaking the code in one commit and restoring it in the next is no fix.
            plan.fix = between
                .split
                .fix_without_documentation()
                .into_iter()
                .filter(|_| !plan.fix.is_empty())
                .collect();
            plan.sources.retain(|files| files.iter().any(|file| fix.contains(file)));
            trees.may_rewrite_lockfiles |= between.has_grafted_manifest();
            let base_with_tests = std::mem::replace(&mut trees.red, given);
            let is_a_helper = |path: &RepoPath| remarks.red_extras.contains(path) && !fix.contains(path);
            let helpers: Edits =
                all_of(study.diff.changes).into_iter().filter(|(path, _)| is_a_helper(path)).collect();
            plan.has_merge_base = !remarks.red_extras.is_empty() || revisions.later_base.is_some();
            plan.has_merge_base_helpers = !helpers.is_empty() && revisions.later_base.is_none();
            trees.recipes.push((Role::MergeBaseWithHelpers, base_with_tests.clone(), helpers));
            trees.recipes.push(match &revisions.later_base {
                Some(later) => {
                    (Role::MergeBase, later.clone(), tests_onto(later, green, scratch, study, |_| true)?.red)
                }
                None => (Role::MergeBase, base_with_tests, Edits::new()),
            });
        } else {
            plan.uncertain = study.sides.split.uncertain();
        }
        plan.build_files.retain(|path| {
            plan.fix.contains(path) && study.diff.changes.contains_key(path) && !plan.uncertain.contains(path)
        });
        for unsure in [Unsure::Files, Unsure::FilesAndBuildFiles] {
            let (mut old, mut other) = (Edits::new(), Edits::new());
            for path in plan.unsure(unsure) {
                let change = &study.diff.changes[&path];
                let (before, after) = (Edit::to(change.old.as_ref()), Edit::to(change.new.as_ref()));
                let is_new_on_red = plan.uncertain.contains(&path);
                old.insert(
                    path.clone(),
                    on_red.get(&path).filter(|_| !is_new_on_red).unwrap_or(&before).clone(),
                );
                other.insert(path, if is_new_on_red { before } else { after });
            }
            trees.recipes.push((Role::GreenWithOld(unsure), trees.green.clone(), old));
            trees.recipes.push((Role::RedTheOtherWay(unsure), trees.red.clone(), other));
        }
        let broken = |files: &[RepoPath]| -> Edits {
            let mode = |path| {
                study
                    .diff
                    .changes
                    .get(path)
                    .map_or(Some(Mode::File), |it| Some(it.new.as_ref()?.mode))
                    .filter(|mode| mode.is_file())
            };
            // The comments at its top may keep a file out of the build, as Go's constraints do.
            let text = |path| {
                let source = study.diff.new.text(path).unwrap_or_default();
                let top = source
                    .split_inclusive('\n')
                    .take_while(|line| line.starts_with("//") || line.trim().is_empty());
                top.chain([BROKEN]).collect::<String>()
            };
            files
                .iter()
                .filter_map(|path| Some((path.clone(), Edit::Write(mode(path)?, text(path).into()))))
                .collect()
        };
        for (group, files) in plan.test_groups.iter().enumerate() {
            trees.recipes.push((Role::BrokenTests(group), trees.red.clone(), broken(files)));
        }
        let sources = plan
            .sources
            .iter()
            .enumerate()
            .map(|(group, files)| (Role::BrokenFix(group), trees.green.clone(), broken(files)));
        trees.recipes.extend(sources.collect::<Vec<_>>());
        Ok(trees)
    }

    pub fn add(&mut self, role: Role, edits: Edits) {
        self.recipes.push((role, self.green.clone(), edits));
    }

    pub fn has(&self, role: Role) -> bool {
        self.recipes.iter().any(|(made_for, ..)| *made_for == role)
    }

    pub fn of(&mut self, role: Role, scratch: &Scratch) -> Result<Id> {
        let Some(at) = self.recipes.iter().position(|(made_for, ..)| *made_for == role) else {
            return Ok(if role.has_the_fix() { self.green.clone() } else { self.red.clone() });
        };
        if !self.made.contains_key(&at) {
            self.made.insert(at, scratch.compose(&self.recipes[at].1, &self.recipes[at].2)?);
        }
        Ok(self.made[&at].clone())
    }

    /// Adds a tree for each hunk of the fix, with that hunk undone.
    pub fn add_hunks(&mut self, scratch: &Scratch, fix: &[RepoPath]) -> Result<Vec<HunkPlace>> {
        let (changes, objects) =
            both(|| snapshot::between(&scratch.git, &self.red, &self.green), || Objects::open(&scratch.git));
        let (changes, objects) = (changes?, objects?);
        let (old, new) = (objects.before(&self.red, &changes), objects.after(&self.green, &changes));
        let mut places = Vec::new();
        let is_code =
            |path: &RepoPath| !is_lockfile(path) && path.ancestors().any(|above| fix.contains(&above));
        for (path, change) in changes.iter().filter(|(path, _)| is_code(path)) {
            let text = |files: &dyn Files| String::from_utf8(files.read(path)?).ok();
            let undone = match (text(&old), text(&new), &change.new) {
                (Some(old), Some(new), Some(entry)) if old != new => {
                    let hunks = Hunks::new(&old, &new);
                    let lines = hunks.first_lines().into_iter().enumerate();
                    lines
                        .map(|(index, line)| {
                            (line, Edit::Write(entry.mode, hunks.without(index).into_bytes()))
                        })
                        .collect()
                }
                _ => vec![(1, Edit::to(change.old.as_ref()))],
            };
            for (line, edit) in undone {
                self.add(Role::WithoutHunk(places.len()), Edits::from([(path.clone(), edit)]));
                places.push(HunkPlace { path: path.clone(), line });
            }
        }
        Ok(places)
    }
}

/// How to give the commit `old` the tests of `green`, among the files that are `wanted`.
///
/// A file that the whole change puts on red stays there, even if `old` already had a version of it.
pub fn tests_onto(
    old: &Id,
    green: &Id,
    scratch: &Scratch,
    study: &Study,
    wanted: impl Fn(&RepoPath) -> bool,
) -> Result<SplitChange> {
    let mut rules = study.revisions.request.rules();
    let on_red =
        study.sides.split.0.iter().filter(|(_, it)| it.fix.is_none() && it.why != Why::OnlyTestsChanged);
    rules.settled = on_red.map(|(path, placement)| (path.clone(), placement.why)).collect();
    let changes: Changes =
        snapshot::between(&scratch.git, old, green)?.into_iter().filter(|(path, _)| wanted(path)).collect();
    let objects = Objects::open(&scratch.git)?;
    let sides = divide(
        Diff { changes: &changes, old: &objects.before(old, &changes), new: &objects.after(green, &changes) },
        &rules,
    );
    objects.check().map(|()| sides)
}

/// The edits that give green the base's tests. Red is the old code with the new tests, so this is red of the reverse change.
pub fn old_tests(study: &Study) -> Edits {
    let changes: Changes =
        study.diff.changes.iter().map(|(path, change)| (path.clone(), Change::reversed(change))).collect();
    let side = |path: &RepoPath, why: Why| match why {
        Why::TestsAndFix | Why::OnlyTestsChanged => None,
        // Whatever new code may need stays.
        Why::NewData | Why::NewDocumentation | Why::LocalEdit => Some(Why::NotATest),
        Why::TestSettings if is_lockfile(path) => Some(Why::NotATest),
        why => Some(why),
    };
    let settled = study
        .sides
        .split
        .0
        .iter()
        .filter_map(|(path, it)| Some((path.clone(), side(path, it.why)?)))
        .collect();
    divide(
        Diff { changes: &changes, old: study.diff.new, new: study.diff.old },
        &Rules { settled, ..Rules::default() },
    )
    .red
}
