//! Findings about the change itself: its freshness, and what was taken for its fix.

use super::{Case, Explanation, SUGGESTED_FILES, say};
use crate::model::content::Id;
use crate::model::evidence::{Binding, Method};
use crate::model::path::RepoPath;
use crate::model::plan::{Scope, TestKind};
use crate::model::spec::Expect;
use crate::model::split::Why;
use crate::paths::has_source_extension;
use crate::render::invocation::Invocation;
use crate::render::phrase::{code, listed};

impl<'a> Case<'a> {
    fn prove_from_the_base(&self, green: Option<&str>) -> Invocation {
        let base = self
            .evidence
            .subject()
            .map(|it| &it.base)
            .filter(|base| !base.is_default && self.evidence.method != Method::ProveCommit);
        Invocation::of("prove")
            .with("--base", base.map(|base| &base.name))
            .with("--green-ref", green)
            .choosing(self.evidence)
    }

    pub(super) fn prove_the_same_commit(&self) -> Invocation {
        self.prove_from_the_base(self.evidence.commit.as_ref().map(Id::short))
    }

    pub(super) fn content_changed(&self, files: &[RepoPath]) -> Explanation<'a> {
        let moved =
            if let Binding::Branch(name) = &self.evidence.binding { Some(name.as_str()) } else { None };
        let what =
            moved.map_or("The checkout".to_owned(), |branch| code(branch.trim_start_matches("refs/heads/")));
        let why = match files {
            [] => "The commit that the change was measured from no longer exists.".to_owned(),
            _ => format!("{what} has changed since the tests ran: {}.", listed(files)),
        };
        // The old commit would only give the old evidence again.
        say(
            why,
            "",
            if self.evidence.commit.is_some() {
                self.prove_from_the_base(moved)
            } else {
                self.green_again.clone()
            },
        )
    }

    pub(super) fn missed_file(&self, file: &RepoPath) -> Explanation<'a> {
        let why = format!(
            "Without the fix, the test fails only because {} is missing, which the change adds.",
            code(file)
        );
        if has_source_extension(file) {
            let advice = format!(
                "Show the bug through code that the base has too. If only tests use that file, add {}. If the missing module is the bug, declare that.",
                code(format!("--test {file}"))
            );
            return say(why, advice, self.expecting(Expect::NewName));
        }
        if self.evidence.choices().is_some_and(|it| !it.fix_globs.is_empty()) {
            let advice = format!(
                "Show the bug through code that the base has too. If only tests use that file, add {}. If its absence is the bug, declare that.",
                code(format!("--test {file}"))
            );
            return say(why, advice, self.expecting(Expect::BuildError));
        }
        let advice = format!(
            "If only tests use that file, count it as one. If its absence is the bug, add {} instead.",
            code("--expect build-error")
        );
        say(why, advice, self.prove.clone().with("--test", [file]))
    }

    pub(super) fn unclear_split(&self, files: &[RepoPath]) -> Explanation<'a> {
        say(
            format!(
                "The answer depends on whether these files are tests or part of the fix: {}.",
                listed(files)
            ),
            format!("If only tests use them, write {} in place of {}.", code("--test"), code("--fix")),
            self.prove.clone().with("--fix", files.iter().take(SUGGESTED_FILES)),
        )
    }

    pub(super) fn fix_not_loaded(&self, files: &[RepoPath]) -> Explanation<'a> {
        say(
            format!(
                "The test passes without the fix, but it never loads these changed files: {}.",
                listed(files)
            ),
            format!(
                "Add a test that uses them. If the tests run a built or installed copy of the code, make that on each side with {}.",
                code("--setup-command")
            ),
            self.with_the_inferred_command().unwrap_or_else(|| self.again.clone()),
        )
    }

    pub(super) fn new_tests_not_run(&self, unused: &[RepoPath]) -> Explanation<'a> {
        if !self.plan.uncollected.is_empty() && unused.is_empty() {
            let why = format!(
                "No runner collects this new function, and nothing calls it: {}.",
                listed(&self.plan.uncollected)
            );
            return say(
                why,
                "If it is the test, give it the name, mark and place that the runner looks for.",
                &self.again,
            );
        }
        let files = self.build_files();
        let why = format!(
            "The change's tests did not run without the fix: {}.",
            listed(if unused.is_empty() { &self.plan.test_files } else { unused })
        );
        let needs_types = self.plan.changes_only_types
            || !self.plan.tests.is_empty() && self.plan.tests.iter().all(|test| test.kind == TestKind::Types);
        match self.with_the_inferred_command() {
            _ if needs_types && self.plan.kind(self.found.attempt).scope != Scope::TypeCheck => say(
                "The change is to types alone, and the command runs no type checker.",
                "Name the command that checks the types.",
                self.again.asking_for_a_command(),
            ),
            _ if !files.is_empty() => say(
                why,
                format!("If these files register them, they are needed on both sides: {}.", listed(&files)),
                self.again.clone().with("--test", files),
            ),
            Some(narrower) => say(why, "Use the command that runs them.", narrower),
            None => say(
                why,
                "They may be skipped, filtered out, or in a source file that the base lacks. Name a command that runs them.",
                self.again.asking_for_a_command(),
            ),
        }
    }

    pub(super) fn red_passed(&self, why: &str) -> Explanation<'a> {
        if self.evidence.red.as_ref().is_some_and(|red| !red.split.fix_without_documentation().is_empty()) {
            return say(
                "The test passes on the branch as it stands.",
                "If the fix is already written, let the tool take it away.",
                &self.prove,
            );
        }
        let advice = format!(
            "Make the test reproduce the bug. {} shows what was taken for the fix.",
            code("prove --dry-run")
        );
        self.offer_helpers_as_the_fix(why, &advice)
    }

    pub(super) fn no_test(&self) -> Explanation<'a> {
        let mut advice = format!(
            "Add one that shows the bug, mark one with {}, or name a command. If the change cures a test that was failing, {} finds it.",
            code("--test"),
            code("--suite")
        );
        if let Some(commit) = self
            .evidence
            .commit
            .as_ref()
            .filter(|_| self.evidence.method == Method::ProveCommit)
            .map(Id::short)
        {
            let both = code(format!("prove --base {commit}~2 --green-ref {commit}"));
            advice = format!("{advice} If the commit before it has the test, {both} takes in both.");
        }
        say(
            if self.plan.test_files.is_empty() {
                "The change has no test."
            } else {
                "The change adds or edits no test."
            },
            advice,
            &self.again,
        )
    }

    pub(super) fn no_fix(&self) -> Explanation<'a> {
        if !self.plan.fix.is_empty() && !self.evidence.is_recorded() {
            let why = format!(
                "The change is only to how the tests are built and run: {}.",
                listed(&self.plan.build_files)
            );
            return say(
                why,
                "That could turn a test off unseen. Name a command whose runner names its tests.",
                self.again.asking_for_a_command(),
            );
        }
        let why = "Only tests, comments or documentation changed. There is no fix to prove yet.";
        match self.evidence.subject() {
            _ if self.evidence.is_recorded() => say(why, "Write the fix first.", &self.green_again),
            Some(subject) if subject.split.0.is_empty() && self.evidence.method == Method::Prove => say(
                format!("Nothing differs from the base, {}.", code(&subject.base.name)),
                "If the fix is already committed there, name its commit.",
                Invocation::of("prove")
                    .with("--commit", [self.evidence.commit.as_ref().map_or("HEAD", Id::short)])
                    .choosing(self.evidence),
            ),
            _ => self.offer_helpers_as_the_fix(
                why,
                &format!("Write the fix, or name the fixed file with {}.", code("--fix")),
            ),
        }
    }

    /// The files of the fix that may list which tests there are.
    pub(super) fn build_files(&self) -> Vec<&RepoPath> {
        self.plan.build_files.iter().take(SUGGESTED_FILES).collect()
    }

    /// Code in a place such as `fixtures/` or `helpers.py`, and new data, may be the product's after all.
    fn offer_helpers_as_the_fix(&self, why: &str, advice: &str) -> Explanation<'a> {
        let placements = self.evidence.subject().into_iter().flat_map(|subject| &subject.split.0);
        let is_vague =
            |path: &RepoPath| has_source_extension(path) && !path.as_str().to_lowercase().contains("test");
        let files: Vec<_> = placements
            .filter(|(path, it)| {
                matches!(it.why, Why::NewData | Why::TestData | Why::Unclear)
                    || matches!(it.why, Why::TestFolder | Why::TestHelper) && is_vague(path)
            })
            .map(|(path, _)| path)
            .collect();
        if files.is_empty() {
            return say(why, advice, &self.again);
        }
        say(
            why,
            format!(
                "{advice} These files were on both sides: {}. If they are the fix, say so.",
                listed(&files)
            ),
            self.prove.clone().with("--fix", files.iter().take(SUGGESTED_FILES)),
        )
    }
}
