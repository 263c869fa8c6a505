//! Whether a change should be held up.

use schemars::JsonSchema;
use serde::Serialize;

use super::hints::is_check_file;
use crate::error::{Error, Result};
use crate::model::evidence::GateRecord;
use crate::model::globs::Globs;
use crate::model::path::RepoPath;
use crate::model::redact::Redactor;
use crate::model::settings::{GatePolicy, POLICY_FILE};
use crate::model::text::regex;
use crate::paths::{is_about_the_project, is_documentation, lies_among_sources, may_be_product};
use crate::split::classify::by_name;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    NotApplicable,
    Waived,
    Failed,
    Passed,
}

impl super::Assessment<'_> {
    /// The verdict, reason and warnings on which the gate fails.
    pub fn gate_objections(&self) -> Vec<String> {
        use crate::model::text::name_of;
        let Some(GateRecord::Applies { fail_on, .. }) = &self.report.gate else { return Vec::new() };
        let names =
            [name_of(self.verdict())].into_iter().chain(self.finding().map(|it| name_of(it.reason())));
        names
            .chain(self.warnings.iter().map(|it| name_of(it.code)))
            .filter(|name| fail_on.contains(name))
            .collect()
    }

    pub fn gate(&self) -> Option<Gate> {
        let was_stopped =
            self.finding().is_some_and(|it| it.reason() == crate::model::finding::Reason::Interrupted);
        let could_run = self.exit_after_running() != crate::exit::Exit::CouldNotRun && !was_stopped;
        self.report.gate.as_ref().map(|record| match record {
            GateRecord::NoClaim | GateRecord::NoCode => Gate::NotApplicable,
            GateRecord::Waived(_) => Gate::Waived,
            GateRecord::Applies { .. } if self.gate_objections().is_empty() && could_run => Gate::Passed,
            GateRecord::Applies { .. } => Gate::Failed,
        })
    }
}

/// What the change says of itself.
#[derive(Debug, Default)]
pub struct Claims {
    pub commit_messages: Vec<String>,
    /// The pull request's title, then its text.
    pub description: String,
    pub is_labelled_a_bug: bool,
}

fn claims_a_fix(message: &str) -> bool {
    regex!(r"(?i-u)\A\s*(?:\[[ -\\^-~]*\] *)?(?:bug ?|hot)?fix(?:e[sd]|ing)?\b").is_match(message)
        || regex!(r"(?i-u)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:[\w.-]+/[\w.-]+)?(?:#|gh-|https?://[!-~]+/issues/)[0-9]").is_match(message)
}

fn waiver(message: &str) -> Option<&str> {
    let found = regex!(r"(?im)^Regression-Proof:[ \t]*skip(?:[ \t:,]+(.*?))?[ \t\r]*$").captures(message)?;
    Some(found.get(1).map_or("", |reason| reason.as_str()))
}

/// Decides, with nothing run, whether the change needs a proof.
pub fn screen<'a>(
    claims: &Claims,
    mut changed: impl Iterator<Item = &'a RepoPath>,
    policy: &GatePolicy,
    redactor: &Redactor,
) -> Result<GateRecord> {
    let skipped = Globs::new(&policy.skip_paths)?;
    let needs_no_proof = |path: &RepoPath| {
        let is_a_ci_file =
            is_check_file(path) || path.as_str().starts_with(".github/") || path.as_str() == POLICY_FILE;
        // Code that lies among fixtures may be the product's, which only the split can tell.
        let is_a_test = by_name(path).is_some() && !may_be_product(path);
        let is_in_the_manual = path.folders().next().is_some_and(|folder| ["doc", "docs"].contains(&folder));
        is_a_ci_file
            || is_a_test
            || is_documentation(path) && (is_about_the_project(path) || !lies_among_sources(path))
            || is_in_the_manual
            || skipped.matches(path)
    };
    let mut texts = claims.commit_messages.iter().chain([&claims.description]);
    if !policy.always && !claims.is_labelled_a_bug && !texts.any(|text| claims_a_fix(text)) {
        return Ok(GateRecord::NoClaim);
    }
    if changed.all(needs_no_proof) {
        return Ok(GateRecord::NoCode);
    }
    let reason = claims
        .commit_messages
        .iter()
        .filter_map(|message| waiver(message))
        .max_by_key(|reason| !reason.is_empty());
    match reason.filter(|_| policy.waivers) {
        Some("") => Err(Error::usage("a commit has the trailer `Regression-Proof: skip` with no reason")
            .help("say why there can be no test, as in `Regression-Proof: skip needs real hardware`")),
        Some(reason) => Ok(GateRecord::Waived(redactor.redact(reason))),
        None => Ok(GateRecord::Applies { fail_on: policy.fail_on.clone(), refused_waiver: reason.is_some() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_claimed_by_the_subject_or_a_closing_keyword() {
        for (message, expected) in [
            ("fix(lexer)!: strings", true),
            ("Fixed a crash", true),
            ("[core] Hotfix for sums", true),
            ("Sum properly\n\nCloses owner/repo#12", true),
            ("Resolves: https://example.com/a/b/issues/3", true),
            ("fixtures: add one", false),
            ("fixup! Add sums", false),
            ("Add a prefix\n\nfix later, see #3", false),
        ] {
            assert_eq!(claims_a_fix(message), expected, "{message}");
        }
    }
}
