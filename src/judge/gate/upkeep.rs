//! Signs that a change which says "fix" cures no bug that a test could show.
//!
//! They are guesses, so all they do is turn a hold-up for a missing proof into `unchecked`.

use super::scope::Depth;
use super::title::{self, Kind};
use crate::ecosystem::Names;
use crate::model::claim::{Claim, Upkeep};
use crate::model::text::words;

/// Words for what people fix that is no bug, or none that a test here could show.
#[rustfmt::skip]
const SUBJECTS: Names = Names(&[
    // Wording
    "typo", "typos", "*spell*", "wording", "doc", "docs", "docstring*", "documentation",
    // Types
    "types", "typing*", "typecheck*", "hint", "hints", "annotation*", "mypy", "pyright", "phpstan",
    // What a linter or a compiler complains of
    "lint*", "*lint", "clippy", "flake8", "rubocop", "staticcheck",
    "warning", "warnings", "deprecat*", "unused", "redundant*", "unnecessary",
    // The project's own tools
    "build", "builds", "compil*", "ci",
    // The same behaviour, in a better way
    "simplify", "refactor*", "perf", "performance", "faster", "optimi*",
    // Systems that the gate does not run on
    "windows", "msvc", "mingw", "cygwin", "android", "*bsd",
]);

/// How a title begins whose change closes a request, and not a bug report.
const VERBS_OF_NEW_WORK: &[&str] = &["add", "adds", "added", "support", "implement", "remove", "document"];

/// The first word of `title` that names other work than a bug fix.
fn word_for_other_work(title: &str) -> Option<String> {
    let lowered = title.to_lowercase();
    let first = words(&lowered)
        .next()
        .filter(|first| VERBS_OF_NEW_WORK.contains(first) || title::kind(title) == Kind::Upkeep);
    first.or_else(|| words(&lowered).find(|word| SUBJECTS.has(word))).map(str::to_owned)
}

/// The more that a change does to the product's logic, the more it takes to doubt its claim.
pub fn sign(claim: &Claim, title: &str, depth: Depth) -> Option<Upkeep> {
    let (subject, only_closes_an_issue) = match claim {
        // These are a maintainer's word.
        Claim::Label(_) | Claim::Always => return None,
        Claim::Title(text) | Claim::Subject(text) => (&**text, false),
        Claim::KeywordInText(_) | Claim::KeywordInCommit(_) => ("", true),
    };
    let worded = || word_for_other_work(subject).or_else(|| word_for_other_work(title)).map(Upkeep::Word);
    match depth {
        Depth::NoCode | Depth::NoBehaviour | Depth::NoProductCode => Some(Upkeep::NoProductCode),
        Depth::Wording => Some(Upkeep::Wording),
        Depth::Sweep => Some(Upkeep::Sweep),
        Depth::Ordinary if only_closes_an_issue => Some(Upkeep::OnlyClosesAnIssue),
        Depth::Ordinary | Depth::Narrow => worded(),
        Depth::OneSwap | Depth::SyntaxError => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Depth::*;
    use super::*;
    use crate::model::redact::Redactor;

    #[test]
    fn the_more_logic_a_change_touches_the_more_it_takes_to_doubt_it() {
        let word = |word: &str| Some(Upkeep::Word(word.to_owned()));
        let [titled, closing, labelled] = [Claim::Title, Claim::KeywordInText, Claim::Label];
        for (claim, title, depth, expected) in [
            (titled, "Fix sums", NoProductCode, Some(Upkeep::NoProductCode)),
            (titled, "Fix sums", Wording, Some(Upkeep::Wording)),
            (titled, "Fix sums", Sweep, Some(Upkeep::Sweep)),
            (titled, "Fix sums", Ordinary, None),
            (titled, "fix(types): sums", Ordinary, word("types")),
            (titled, "Fix ESLint errors", Narrow, word("eslint")),
            (titled, "Fix ESLint errors", OneSwap, None),
            (titled, "Fix `build_tree` for empty input", Ordinary, None),
            (titled, "Fix a missing content type, and add a test", Narrow, None),
            (titled, "fix: add the carry", Narrow, None),
            (closing, "Sum properly", Ordinary, Some(Upkeep::OnlyClosesAnIssue)),
            (closing, "Sum properly", Narrow, None),
            (closing, "Add products", Narrow, word("add")),
            (closing, "chore: inline sums", Narrow, word("chore")),
            (labelled, "Fix a typo", NoProductCode, None),
        ] {
            assert_eq!(sign(&claim(Redactor::default().redact(title)), title, depth), expected, "{title}");
        }
    }
}
