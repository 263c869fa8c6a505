//! Builds the commits that are run, each when it is first needed.

use std::collections::HashMap;

use super::study::Study;
use crate::ecosystem::{code, is_lockfile};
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
        let (start, edits) = match &revisions.green {
            Some(commit) => (commit, Edits::new()),
            None => (base, all_of(study.diff.changes)),
        };
        let on_red = &study.sides.red;
        let (green, red) = both(|| scratch.compose(start, &edits), || scratch.compose(base, on_red));
        let mut trees = Self {
            green: green?,
            red: red?,
            may_rewrite_lockfiles: study.sides.has_grafted_manifest(),
            recipes: vec![(Role::Base, base.clone(), Edits::new())],
            made: HashMap::new(),
        };
        if let (Method::VerifyCommits { red }, Some(green)) = (&revisions.method, &revisions.green) {
            trees.use_the_given_red((red, green), scratch, study, plan, remarks)?;
        } else {
            plan.uncertain = study.sides.split.uncertain();
        }
        let is_in_the_fix =
            |path: &RepoPath| plan.fix.contains(path) && study.diff.changes.contains_key(path);
        plan.build_files.retain(|path| is_in_the_fix(path) && !plan.uncertain.contains(path));
        for unsure in [Unsure::Files, Unsure::FilesAndBuildFiles] {
            trees.add_controls_for(unsure, study, plan);
        }
        for (group, files) in plan.test_groups.iter().enumerate() {
            trees.recipes.push((Role::BrokenTests(group), trees.red.clone(), broken(files, study.diff)));
        }
        for (group, files) in plan.sources.iter().enumerate() {
            trees.add(Role::BrokenFix(group), broken(files, study.diff));
        }
        Ok(trees)
    }

    /// For `verify-commits`. The red that `prove` would use becomes a control, since the given one may hold more.
    fn use_the_given_red(
        &mut self,
        (red, green): (&Id, &Id),
        scratch: &Scratch,
        study: &Study,
        plan: &mut Plan,
        remarks: &mut Remarks,
    ) -> Result<()> {
        let between = tests_onto(red, green, scratch, study, |_| true)?;
        let base_with_tests = std::mem::replace(&mut self.red, scratch.compose(red, &between.red)?);
        self.may_rewrite_lockfiles |= between.has_grafted_manifest();

        let fix = between.split.fix();
        let could_matter =
            |path: &RepoPath| !is_documentation(path) && !is_lockfile(path) || fix.contains(path);
        remarks.red_extras = snapshot::between(&scratch.git, &base_with_tests, &self.red)?
            .into_keys()
            .filter(could_matter)
            .collect();
        remarks.grafted_tests = between.split.tests();
        // Breaking the code in one commit and restoring it in the next is no fix.
        if !plan.fix.is_empty() {
            plan.fix = between.split.fix_without_documentation();
        }
        plan.sources.retain(|files| files.iter().any(|file| fix.contains(file)));

        let later_base = &study.revisions.later_base;
        let mut helpers = all_of(study.diff.changes);
        helpers.retain(|path, _| remarks.red_extras.contains(path) && !fix.contains(path));
        plan.has_merge_base = !remarks.red_extras.is_empty() || later_base.is_some();
        plan.has_merge_base_helpers = !helpers.is_empty() && later_base.is_none();
        self.recipes.push((Role::MergeBaseWithHelpers, base_with_tests.clone(), helpers));
        self.recipes.push(match later_base {
            Some(later) => {
                (Role::MergeBase, later.clone(), tests_onto(later, green, scratch, study, |_| true)?.red)
            }
            None => (Role::MergeBase, base_with_tests, Edits::new()),
        });
        Ok(())
    }

    /// Red has the new version of an uncertain file, and the old version of a build file.
    fn add_controls_for(&mut self, unsure: Unsure, study: &Study, plan: &Plan) {
        let (mut for_green, mut for_red) = (Edits::new(), Edits::new());
        for path in plan.unsure(unsure) {
            let change = &study.diff.changes[&path];
            let (old, new) = (Edit::to(change.old.as_ref()), Edit::to(change.new.as_ref()));
            if plan.uncertain.contains(&path) {
                for_green.insert(path.clone(), old.clone());
                for_red.insert(path, old);
            } else {
                for_green.insert(path.clone(), study.sides.red.get(&path).cloned().unwrap_or(old));
                for_red.insert(path, new);
            }
        }
        self.add(Role::GreenWithOld(unsure), for_green);
        self.recipes.push((Role::RedTheOtherWay(unsure), self.red.clone(), for_red));
    }

    /// Adds a tree that is green with `edits`.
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

/// The edits that keep `files` from loading.
fn broken(files: &[RepoPath], diff: Diff) -> Edits {
    let edit = |path: &RepoPath| {
        let mode =
            diff.changes.get(path).map_or(Some(Mode::File), |change| Some(change.new.as_ref()?.mode))?;
        let text = code::broken(&diff.new.text(path).unwrap_or_default());
        mode.is_file().then(|| (path.clone(), Edit::Write(mode, text.into_bytes())))
    };
    files.iter().filter_map(edit).collect()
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
