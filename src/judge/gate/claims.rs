//! Whether a change claims to be a fix, and whether it is waived.

use super::prose;
use super::title::{self, Kind};
use crate::error::{Error, Result};
use crate::model::claim::{Claim, Description};
use crate::model::redact::Redactor;
use crate::model::settings::GatePolicy;
use crate::model::text::{head, regex};

/// How much of a title or a reason is kept.
const QUOTED_BYTES: usize = 300;

fn subject(message: &str) -> &str {
    message.trim_start().lines().next().unwrap_or_default().trim_end()
}

/// The words that close an issue, such as `Fixes #7`.
fn closing_words(text: &str, is_on_gitlab: bool) -> Option<&str> {
    if !text.contains(['#', '-', '/']) {
        return None;
    }
    let closing = regex!(
        r"(?-u)\b((?i:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)):?[ \t]+(?i:issues? +)?\[?(?:[\w./-]*#[0-9]+|(?i:gh)-[0-9]+|https?://[!-~]+/(?:issues|work_items)/[0-9]+|([A-Z][A-Z0-9_]+-[0-9]+))\b"
    );
    let closes = |found: &regex::Captures| {
        let implements = found[1].starts_with(['i', 'I']);
        // Elsewhere a ticket must fill its line, or `fixes UTF-8 input` would close one.
        let is_a_doubtful_ticket = found.get(2).is_some()
            && !text.lines().any(|line| line.trim().trim_end_matches('.') == &found[0]);
        is_on_gitlab || !(implements || is_a_doubtful_ticket)
    };
    closing.captures_iter(text).find(closes).and_then(|found| found.get(0)).map(|it| it.as_str())
}

impl Description {
    fn own_title(&self) -> Option<&str> {
        self.pull_request.as_ref().map(|it| it.title.trim()).filter(|it| !it.is_empty())
    }

    fn labels(&self) -> impl Iterator<Item = &String> {
        self.pull_request.iter().flat_map(|it| &it.labels)
    }

    fn first_subject(&self) -> Option<&str> {
        self.commit_messages.first().map(|it| subject(it))
    }

    /// With no pull request, the first commit's subject is the title.
    pub fn title(&self) -> Option<&str> {
        self.own_title().or(self.first_subject())
    }

    /// What the title says.
    pub fn kind(&self) -> Kind {
        self.title().map_or(Kind::Unknown, title::kind)
    }

    /// The first rule that applies decides.
    pub fn claim(&self, policy: &GatePolicy, redactor: &Redactor) -> Option<Claim> {
        let quoted = |text: &str| redactor.redact(head(&redactor.without_secrets(text), QUOTED_BYTES));
        let marks_a_bug = |label: &&String| match &policy.labels {
            Some(labels) => labels.iter().any(|it| is_the_same_label(it, label)),
            None => title::is_a_bug_label(label),
        };
        let says_fix = |title: &&str| match &policy.fix_pattern {
            Some(pattern) => pattern.0.is_match(title),
            None => title::kind(title) == Kind::Fix,
        };
        if let Some(label) = self.labels().find(marks_a_bug) {
            return Some(Claim::Label(quoted(label)));
        }
        if let Some(title) = self.own_title().filter(says_fix) {
            return Some(Claim::Title(quoted(title)));
        }
        let first = self.first_subject().filter(says_fix);
        let first_is_the_title = first.is_some() && self.own_title().is_none();
        if self.kind() == Kind::NewWork && !first_is_the_title {
            return None;
        }
        let mut later = self.commit_messages.iter().skip(1).map(|it| subject(it));
        if let Some(subject) = first.or_else(|| later.find(|it| title::has_the_type_fix(it))) {
            return Some(Claim::Subject(quoted(subject)));
        }
        let is_on_gitlab = self.pull_request.as_ref().is_some_and(|it| it.is_on_gitlab);
        let text = self.pull_request.as_ref().map(|it| format!("{}\n{}", it.title, prose::of(&it.text)));
        if let Some(words) = text.as_deref().and_then(|it| closing_words(it, is_on_gitlab)) {
            return Some(Claim::KeywordInText(quoted(words)));
        }
        let in_a_commit = self.commit_messages.iter().find_map(|it| closing_words(it, is_on_gitlab));
        in_a_commit.map(|words| Claim::KeywordInCommit(quoted(words)))
    }

    pub fn waiver_label(&self, policy: &GatePolicy) -> Option<&String> {
        self.labels()
            .find(|label| policy.waiver_label.as_ref().is_some_and(|it| is_the_same_label(it, label)))
    }

    /// The reason after `Regression-Proof: skip`. It is an error to give none.
    pub fn written_waiver(&self) -> Result<Option<&str>> {
        let in_text = self.pull_request.iter().flat_map(|it| reasons(&it.text, &prose::of(&it.text)));
        let in_commits = self.commit_messages.iter().flat_map(|it| reasons(it, it));
        let found =
            in_text.map(|it| (it, "the pull request's text")).chain(in_commits.map(|it| (it, "a commit")));
        match found.min_by_key(|(reason, _)| reason.is_empty()) {
            Some(("", place)) => {
                Err(Error::usage(format!("{place} has `Regression-Proof: skip` with no reason"))
                    .help("say why there can be no test, as in `Regression-Proof: skip needs real hardware`"))
            }
            found => Ok(found.map(|(reason, _)| reason)),
        }
    }
}

fn is_the_same_label(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

/// Waivers are looked for in `prose`, and quoted from `text`, so that a reason keeps its code.
fn reasons<'a>(text: &'a str, prose: &str) -> Vec<&'a str> {
    let waiver = regex!(r"(?im)^ *(?:[-*] )?Regression-Proof:[ \t]*skip(?:[ \t:,]+(.*?))?[ \t\r]*$");
    let reason =
        |found: regex::Captures| found.get(1).and_then(|it| text.get(it.range())).unwrap_or_default();
    // A template that shows the line has not waived anything.
    let is_a_placeholder =
        |reason: &str| reason.trim_matches(['<', '>', '[', ']', '`']).eq_ignore_ascii_case("reason");
    waiver.captures_iter(prose).map(reason).filter(|it| !is_a_placeholder(it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::claim::PullRequest;

    /// `request` is the title, the text and a label, with `|` between them.
    fn described(request: &str, commits: &[&str]) -> Description {
        let mut parts = request.split('|').map(str::to_owned);
        let (title, text) = (parts.next().unwrap(), parts.next().unwrap_or_default());
        let pull_request = PullRequest { title, text, labels: parts.collect(), is_on_gitlab: false };
        Description {
            pull_request: (!request.is_empty()).then_some(pull_request),
            commit_messages: commits.iter().map(|it| (*it).to_owned()).collect(),
        }
    }

    #[test]
    fn the_first_rule_that_applies_decides() {
        for (policy, request, commits, expected) in [
            ("{}", "feat: sums||kind/bug", &[][..], r#"{"label":"kind/bug"}"#),
            ("{}", "Fix sums||not-a-bug", &[], r#"{"title":"Fix sums"}"#),
            ("{}", "feat: sums|Closes #7", &["fix: sums"], "null"),
            ("{}", "", &["perf: sums", "fix: a slip\n\nFixes #7"], "null"),
            ("{}", "Sums", &["\ncalc: fix sums\r\n\nText"], r#"{"subject":"calc: fix sums"}"#),
            ("{}", "Sums", &["Add", "fix(calc): sums"], r#"{"subject":"fix(calc): sums"}"#),
            ("{}", "Sums", &["Add", "fix review comments"], "null"),
            ("{}", "Sums|This fixes #7.", &[], r#"{"keyword-in-text":"fixes #7"}"#),
            ("{}", "Sums|<!-- Fixes #7 --> `Fixes #8`", &[], "null"),
            ("{}", "", &["Sums\n\nCloses #7"], r#"{"keyword-in-commit":"Closes #7"}"#),
            (r#"{"labels": ["Defect"]}"#, "Sums||bug|defect", &[], r#"{"label":"defect"}"#),
            (r#"{"labels": []}"#, "Sums||bug", &[], "null"),
            (r#"{"fixPattern": "^Mend"}"#, "Fix sums", &["Fix sums"], "null"),
            (r#"{"fixPattern": "^perf"}"#, "", &["perf: sums"], r#"{"subject":"perf: sums"}"#),
        ] {
            let claim = described(request, commits)
                .claim(&serde_json::from_str(policy).unwrap(), &Redactor::default());
            assert_eq!(serde_json::to_string(&claim).unwrap(), expected, "{request} {commits:?}");
        }
    }

    #[test]
    fn closing_keywords_are_read_as_the_forges_read_them() {
        for (text, anywhere, on_gitlab) in [
            ("Resolves: https://example.com/a/b/-/issues/3", true, true),
            ("closing issue group/sub/project#12", true, true),
            ("FIXES GH-3", true, true),
            ("Sums\n\nFixes PROJ-12.", true, true),
            ("This fixes UTF-8 input", false, true),
            ("Implements #4", false, true),
            ("Fixes #\n\n1. Sums", false, false),
            ("prefixes #3, and a fix for #4", false, false),
            ("Closes https://example.com/a/b/pull/3", false, false),
            ("fix #12ab34 as a colour", false, false),
        ] {
            assert_eq!(
                [false, true].map(|it| closing_words(text, it).is_some()),
                [anywhere, on_gitlab],
                "{text}"
            );
        }
    }

    #[test]
    fn a_waiver_needs_a_reason_of_its_own() {
        for (text, expected) in [
            ("a\r\n\r\nRegression-Proof: skip needs `gpio` <!-- why -->\r\n", Some("needs `gpio`")),
            ("Regression-Proof: skip\nregression-proof: skip: é", Some("é")),
            ("```\nRegression-Proof: skip no hardware\n```", None),
            ("Regression-Proof: skip <reason>", None),
            ("Regression-Proof: skipped", None),
            ("> Regression-Proof: skip said the bot", None),
        ] {
            assert_eq!(described(&format!("Fix|{text}"), &[]).written_waiver().unwrap(), expected, "{text}");
        }
        assert!(described("Fix|Regression-Proof: skip <!-- why -->", &[]).written_waiver().is_err());
    }
}
