//! Puts the body into a file that may already hold its author's text.

use std::ops::Range;

use super::markdown::HEADING;
use crate::model::path::RepoPath;
use crate::model::text::regex;

pub const START: &str = "<!-- regression-proof:start -->";
pub const END: &str = "<!-- regression-proof:end -->";
/// The last line of a body that has no marks, as format 1 wrote it.
const UNMARKED_END: &str =
    "- This is evidence about one test command. It is no proof that the fix is correct or complete.";

/// Each line without its line end and byte order mark, with the bytes that it takes up.
fn lines(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    text.split_inclusive('\n').scan(0, |at, line| {
        *at += line.len();
        let line = line.trim_start_matches('\u{feff}');
        Some((line.trim_end(), *at - line.len()..*at))
    })
}

fn from_to(text: &str, first: &str, last: &str) -> Option<Range<usize>> {
    let mut start = None;
    lines(text).find_map(|(line, range)| {
        if line == first {
            start = Some(range.start);
        }
        start.filter(|_| line == last).map(|start| start..range.end)
    })
}

/// `text` with `body` in place of its section. `None` if it has none.
pub fn replace(text: &str, body: &str) -> Option<String> {
    let section = from_to(text, START, END).or_else(|| {
        let mut section = from_to(text, HEADING, UNMARKED_END)?;
        let is_repeated = |line: &str| line.starts_with("Fixes #") && body.lines().any(|new| new == line);
        let after = lines(&text[section.end..]).take_while(|(line, _)| line.is_empty() || is_repeated(line));
        section.end += after.filter(|(line, _)| !line.is_empty()).last().map_or(0, |(_, range)| range.end);
        Some(section)
    })?;
    Some([&text[..section.start], &with_line_ends_of(text, body), &text[section.end..]].concat())
}

pub fn append(text: &str, body: &str) -> String {
    let line_ends = text.bytes().rev().take_while(u8::is_ascii_whitespace).filter(|&byte| byte == b'\n');
    let gap = "\n".repeat(if text.is_empty() { 0 } else { 2_usize.saturating_sub(line_ends.count()) });
    format!("{text}{}", with_line_ends_of(text, &(gap + body)))
}

fn with_line_ends_of(text: &str, addition: &str) -> String {
    if text.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition.to_owned() }
}

/// Whether Markdown can be added to this file without breaking whatever reads it.
pub fn is_prose(name: &RepoPath, text: &str) -> bool {
    let looks_like_code = |line: &&str| {
        regex!(r"[;{}(\[\\]$|^\t|^(?:export )?[\w.-]+ *[:+?<>=~]?=|^[\w.]+\(.*\)$|^(?:import|def|FROM|RUN) |^[\w.-]+:$")
            .is_match(line)
    };
    let filled: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let is_mostly_words = filled.iter().copied().filter(looks_like_code).count() * 3 < filled.len().max(1);
    let has_sentences = filled.is_empty()
        || filled
            .iter()
            .any(|line| regex!(r"^(?:[#*>-]+ )?\pL[\pL'’()]*[,:]? \pL+[,.]?(?: |$)").is_match(line));
    let is_for_a_tool = regex!(
        r"^\.?(?:[A-Z]\w*file|CMakeLists|requirements.*|constraints|robots|CODEOWNERS|\w+rc|.*ignore)$"
    )
    .is_match(name.name().trim_end_matches(".txt"));
    !text.contains('\0')
        && !is_for_a_tool
        && !text.starts_with("#!")
        && match &*name.extension().to_lowercase() {
            "md" | "markdown" | "mdx" => true,
            "" | "txt" | "text" | "rst" | "tmp" => is_mostly_words && has_sentences,
            // A temporary file, or a hidden one such as `.pr-body`.
            _ => ["", "tmp"].contains(&name.stem()) && is_mostly_words && has_sentences,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(words: &str) -> String {
        format!("{START}\n{HEADING}\n\n{words}\n{END}\n")
    }

    #[test]
    fn only_the_section_changes_whatever_stands_around_it() {
        let pieces =
            ["Why.\n", "\n", "## Notes\n", "é\r\n", "Fixes #7\n", "## Regression Evidence\n", "<!-- x -->\n"];
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..500 {
            let mut text = || (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (before, after): (String, String) = (text(), text());
            let first = append(&before, &body("old")) + &after;
            let second = replace(&first, &body("new")).unwrap();
            assert!(second.starts_with(&before) && second.ends_with(&after), "{second:?}");
            assert_eq!(second.replace("\r\n", "\n"), first.replace("\r\n", "\n").replace("old", "new"));
        }
    }

    #[test]
    fn an_unmarked_section_is_replaced_and_its_issue_is_not_lost() {
        let old = format!("\u{feff}{HEADING}\n\nold\n\n## Notes\n\n{UNMARKED_END}\n\nFixes #1\n\nMine.\n");
        assert_eq!(
            replace(&old, &body("Fixes #1")).unwrap(),
            format!("\u{feff}{}\nMine.\n", body("Fixes #1"))
        );
        assert!(replace(&old, &body("new")).unwrap().ends_with("\nFixes #1\n\nMine.\n"));
        assert_eq!(replace(&format!("{HEADING}\n\nPaste it here.\n"), "new"), None);
    }

    #[test]
    fn code_and_settings_are_no_prose() {
        for (name, text, expected) in [
            ("pr.md", "x = 1\n", true),
            ("PR_EDITMSG", "Fix the sum\n\nIt was wrong.\n", true),
            ("tmp.x7Kq", "Fix the sum\n", true),
            ("new.py", "# A comment in words.\n", false),
            ("run", "#!/bin/sh\necho a b\n", false),
            (".env", "A=1\nB=two words\n", false),
            ("Makefile", "all:\n\tcc a.c\n", false),
            ("requirements.txt", "a\nb\n", false),
            ("Procfile", "web: node server\n", false),
            ("token", "abcdef123456\n", false),
            (".nvmrc", "v20.1.0\n", false),
            ("notes.txt", "fix: the sum was wrong\n", true),
        ] {
            assert_eq!(is_prose(&name.into(), text), expected, "{name}");
        }
    }
}
