//! Findings about the change itself: its freshness, and what was taken for its fix.

use super::{Case, Explanation, PLACEHOLDER, SUGGESTED_FILES, say};
use crate::model::content::Id;
use crate::model::evidence::{Binding, Evidence, Method};
use crate::model::path::RepoPath;
use crate::model::split::Why;
use crate::render::invocation::Invocation;
use crate::render::phrase::{Phrase, code, listed};
use crate::split::classify::has_source_extension;

impl Case<'_> {
    pub(super) fn content_changed(&self, files: &[RepoPath]) -> Explanation {
        let moved = self
            .evidence
            .replay()
            .and_then(|replay| if let Binding::Branch(name) = &replay.binding { Some(name) } else { None });
        let what =
            moved.map_or("the checkout".to_owned(), |branch| code(branch.trim_start_matches("refs/heads/")));
        let why = if files.is_empty() {
            "the commit that green was measured from no longer exists.".to_owned()
        } else {
            format!("{what} differs from what green ran on: {}.", listed(files))
        };
        let mut next = Invocation::green_again(self.evidence);
        if let Some(replay) = self.evidence.replay().filter(|replay| replay.commit.is_some()) {
            // The old commit would only give the old evidence again.
            let mut renewed = replay.clone();
            renewed.commit = None;
            if matches!(renewed.method, Method::ProveCommit) || moved.is_none() {
                renewed.method = Method::Prove;
                renewed.subject.base.is_default |= matches!(replay.method, Method::ProveCommit);
            }
            next = Invocation::again(&Evidence::Replayed(Box::new(renewed))).with("--green-ref", moved);
        }
        say(why, "", &next)
    }

    pub(super) fn fix_not_loaded(&self) -> Explanation {
        let fix = self.evidence.replay().into_iter().flat_map(|replay| &replay.fix);
        let why = format!("red passed, and the command does not use the fixed files: {}.", listed(fix));
        let advice = format!(
            "It may run a stale build, an unrelated test, or a copy that is installed elsewhere or named by an absolute path. Build or install on each side with {}.",
            code("--setup-command")
        );
        if self.new_data().is_empty() {
            say(
                why,
                advice,
                &self.again.clone().with(
                    "--setup-command",
                    [self.probes.build_command.as_deref().unwrap_or("YOUR BUILD COMMAND")],
                ),
            )
        } else {
            self.offer_new_data(why, &advice)
        }
    }

    pub(super) fn red_passed(&self, why: &str) -> Explanation {
        let has_fix_already =
            self.evidence.red_subject().is_some_and(|red| !red.split.fix_without_documentation().is_empty());
        if has_fix_already {
            return say(
                "the test passes on the branch as it stands.",
                "If the fix is already written, let the tool build red.",
                &Invocation::by_proving(self.evidence),
            );
        }
        let doubtful = self.doubtful_tests();
        if !doubtful.is_empty() && self.new_data().is_empty() {
            return say(
                why,
                format!(
                    "These counted as test helpers: {}. If they are the fix, say {}. If not, make the test reproduce the bug.",
                    listed(&doubtful),
                    code("--fix")
                ),
                &Invocation::by_proving(self.evidence).with("--fix", doubtful.iter().take(SUGGESTED_FILES)),
            );
        }
        self.offer_new_data(
            why,
            &format!(
                "Make the test reproduce the bug. {} shows what was taken for the fix, and {} adds a file to it.",
                code("prove --dry-run"),
                code("--fix")
            ),
        )
    }

    pub(super) fn no_test(&self) -> Explanation {
        let mut advice = format!("Add one, mark one with {}, or name a command.", code("--test"));
        let replay = self.evidence.replay().filter(|replay| matches!(replay.method, Method::ProveCommit));
        if let Some(commit) = replay.and_then(|replay| replay.commit.as_ref()).map(Id::short) {
            let both = code(format!("prove --base {commit}~2 --green-ref {commit}"));
            advice = format!("{advice} If the commit before it has the test, {both} takes in both.");
        }
        say("the change has no test.", advice, &self.again.clone().running(PLACEHOLDER))
    }

    pub(super) fn no_fix(&self) -> Explanation {
        if self.evidence.replay().is_none() {
            let next = Invocation::green_again(self.evidence);
            return say(
                "tests and documentation aside, green is the same as red or as the base.",
                "Write the fix first.",
                &next,
            );
        }
        match self.evidence.subject().filter(|subject| subject.split.0.is_empty()) {
            Some(subject) => say(
                format!("nothing differs from the base, {}.", code(&subject.base.name)),
                "If the fix is already committed there, name its commit.",
                &Invocation::of("prove").with("--commit", ["HEAD"]),
            ),
            None => self.offer_new_data(
                "tests aside, green is the same as red or as the base.",
                &format!("If a fixed file was taken for a test, name it with {}.", code("--fix")),
            ),
        }
    }

    /// The files of the fix that may list which tests there are.
    pub(super) fn build_files(&self) -> Vec<&RepoPath> {
        let fix = self.evidence.replay().into_iter().flat_map(|replay| &replay.fix);
        fix.filter(|path| ["CMakeLists", "Makefile", "meson", "BUILD"].contains(&path.stem()))
            .take(SUGGESTED_FILES)
            .collect()
    }

    /// Source code in a place such as `fixtures/` or `helpers.py`, which a product may have too.
    fn doubtful_tests(&self) -> Vec<&RepoPath> {
        let placements = self.evidence.subject().into_iter().flat_map(|subject| &subject.split.0);
        let is_vague =
            |path: &&RepoPath| has_source_extension(path) && !path.as_str().to_lowercase().contains("test");
        placements
            .filter(|(_, it)| matches!(it.why, Why::TestFolder | Why::TestHelper))
            .map(|(path, _)| path)
            .filter(is_vague)
            .collect()
    }

    fn new_data(&self) -> Vec<RepoPath> {
        self.evidence.subject().map(|subject| subject.split.new_data()).unwrap_or_default()
    }

    fn offer_new_data(&self, why: impl Into<Phrase>, advice: &str) -> Explanation {
        let files = self.new_data();
        if files.is_empty() {
            return say(why, advice, &self.again);
        }
        let advice = format!(
            "{advice} These new files stayed on both sides: {}. If they are the fix, say {}.",
            listed(&files),
            code("--fix")
        );
        say(
            why,
            advice,
            &Invocation::by_proving(self.evidence).with("--fix", files.iter().take(SUGGESTED_FILES)),
        )
    }
}
