//! What a title or a label says about the kind of a change.

use crate::model::text::regex;

/// Types of Conventional Commits for work that is no fix, whichever issue it closes.
const NEW_WORK: &[&str] = &["feat", "feature", "refactor", "perf"];
/// The other types. They look like areas, but `style: fix indentation` is about no bug.
const UPKEEP: &[&str] = &["build", "chore", "ci", "doc", "docs", "revert", "style", "test", "tests"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Fix,
    NewWork,
    Upkeep,
    Unknown,
}

impl Kind {
    /// For the `feat` of `feat(lexer): …`, or of the branch `feat/lexer`.
    pub fn of_type(word: &str) -> Self {
        let is_among = |types: &[&str]| types.iter().any(|it| it.eq_ignore_ascii_case(word));
        if is_among(NEW_WORK) {
            Self::NewWork
        } else if is_among(UPKEEP) {
            Self::Upkeep
        } else {
            Self::Unknown
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap_or_default()
}

fn starts_with_a_word_for_fix(text: &str) -> bool {
    let word = first_word(text);
    let rest = &text[word.len()..];
    match word.to_lowercase().as_str() {
        // `Fixed-width columns` and `bug-report.md` only begin like one.
        "fixed" | "bug" if rest.starts_with('-') => {
            first_word(&rest[1..]).to_lowercase().starts_with("fix")
                || !rest[1..].starts_with(char::is_alphabetic)
        }
        "fix" | "fixes" | "fixed" | "fixing" | "bug" | "bugfix" | "bugfixes" | "hotfix" => true,
        _ => false,
    }
}

/// A tag such as `[core]`: what it holds, and what follows it.
fn tag(text: &str) -> Option<(&str, &str)> {
    [('[', ']'), ('(', ')'), ('【', '】')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.split_once(close))
}

/// An area such as `net/http:`, `a, b:` or `lexer(strings)!:`: its name, and what follows it.
fn area(text: &str) -> Option<(&str, &str)> {
    let colon = text
        .match_indices(':')
        .map(|(at, _)| at)
        .find(|at| !text[..*at].ends_with(':') && !text[at + 1..].starts_with([':', '/']))?;
    let name = text[..colon].split(['(', '!']).next().unwrap_or_default().trim_end();
    name.split(", ").all(|part| !part.contains(' ')).then_some((name, &text[colon + 1..]))
}

pub fn kind(title: &str) -> Kind {
    let mut rest = title;
    // Each turn takes off one thing that may stand before the first real word.
    while !rest.is_empty() {
        if rest.starts_with('🐛') || rest.starts_with(":bug:") || starts_with_a_word_for_fix(rest) {
            return Kind::Fix;
        }
        let (name, after) = if let Some((inside, after)) = tag(rest) {
            if starts_with_a_word_for_fix(inside.trim_start()) || is_a_bug_label(inside) {
                return Kind::Fix;
            }
            (inside, after)
        } else if let Some(mark) =
            regex!(r"(?-u)^(?:#[0-9]+|[A-Za-z][A-Za-z0-9]*-[0-9]+\b|WIP\b|:[a-z_]+:)").find(rest)
        {
            ("", &rest[mark.end()..])
        } else if let Some(after) = rest.strip_prefix(|it: char| !it.is_alphanumeric()) {
            ("", after)
        } else if let Some(parts) = area(rest) {
            parts
        } else {
            break;
        };
        match Kind::of_type(name) {
            Kind::Unknown => rest = after,
            known => return known,
        }
    }
    Kind::Unknown
}

/// Whether it is `fix: …` as Conventional Commits write it, and not just `fix review comments`.
pub fn has_the_type_fix(subject: &str) -> bool {
    area(subject).is_some_and(|(name, _)| name.eq_ignore_ascii_case("fix"))
}

pub fn is_a_bug_label(label: &str) -> bool {
    let label = label.to_lowercase();
    let words: Vec<_> = label.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    match words[..] {
        [.., "not" | "non" | "no", "bug"] | [.., "not", "a", "bug"] => false,
        [.., "bug" | "bugfix"] | [.., "bug", "fix"] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIXES: &[&str] = &[
        "fix(lexer)!: strings",
        "Fixed a crash",
        "Fixed #123 -- Kept the order",
        "BUG: wrong sums",
        "Bug-fix for sums",
        "Hotfix/sums",
        "🐛 Wrong sums",
        ":bug: Wrong sums",
        "[Bugfix] Wrong sums",
        "[type: bug] Wrong sums",
    ];
    const OTHERS: &[&str] = &[
        "fixtures: add one",
        "fixup! Add sums",
        "Fixed-width columns",
        "fix_imports takes a list",
        "Add a command: fix",
        "Debug output for sums",
        "Revert \"fix: sums\"",
        "[not a bug] Sums",
        "style: fix indentation",
        "refactor(lexer): fix names",
        "See https://fix.example",
    ];
    const PREFIXES: &[&str] = &[
        "calc: ",
        "net/http: ",
        "a, b: ",
        "Foo::Bar: ",
        "[core] ",
        "[a][b]",
        "(ui) ",
        "PROJ-12 ",
        "gh-9: ",
        "#12 - ",
        "Draft: ",
        "WIP ",
        "🔧 ",
        ":wrench: ",
        "  ",
        "größe: ",
    ];

    #[test]
    fn areas_tags_and_tickets_before_a_title_do_not_change_its_kind() {
        let mut random = fastrand::Rng::with_seed(20);
        for _ in 0..2000 {
            let prefix: String =
                (0..random.usize(..4)).map(|_| random.choice(PREFIXES).unwrap().to_owned()).collect();
            let [fix, other] =
                [FIXES, OTHERS].map(|titles| format!("{prefix}{}", random.choice(titles).unwrap()));
            assert_eq!(kind(&fix), Kind::Fix, "{fix}");
            assert_ne!(kind(&other), Kind::Fix, "{other}");
            assert_eq!(kind(&format!("{prefix}feat(a)!: fix it")), Kind::NewWork, "{prefix}");
        }
    }

    #[test]
    fn a_label_must_end_in_the_word() {
        for label in ["bug", "Type: Bug", "kind/bug", "C-bug", "type::bug", "bug 🐛", "pr-bugfix", "bug fix"]
        {
            assert!(is_a_bug_label(label), "{label}");
        }
        for label in ["debug", "not-a-bug", "closed: Not a bug", "non-bug", "bug-bounty", "fix", ""] {
            assert!(!is_a_bug_label(label), "{label}");
        }
    }
}
