//! Keeps users' text as text in Markdown, terminals and CI logs.

use std::fmt::Write;

use crate::model::text::{head, regex};

const SPAN_BYTES: usize = 400;
pub const BLOCK_BYTES: usize = 6000;

/// Characters that move the cursor, reorder text or end a line.
fn is_invisible(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn visible(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_invisible(character) && !kept.contains(&character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn on_one_line(text: &str) -> String {
    visible(text, &[])
}

pub fn on_lines(text: &str) -> String {
    visible(text, &['\n', '\t'])
}

fn cut(text: &str, limit: usize) -> String {
    if text.len() > limit { format!("{}…", head(text, limit)) } else { text.to_owned() }
}

/// Closing keywords and workflow commands are found in the raw text, where backticks protect nothing.
fn acts_even_in_code(text: &str) -> bool {
    regex!(r"(?mi-u)(?:clos|fix|resolv|implement)[a-z]*:?\s+(?:issues?\s+)?(?:[!-~]*#[0-9]|gh-[0-9]|https?://)|##\[|^\s*::").is_match(text)
}

/// GitHub's parser stops counting a run of backticks at 80, so a longer one fences nothing.
fn needs_entities(text: &str) -> bool {
    acts_even_in_code(text) || text.contains("<!-- regression-proof") || text.contains(&"`".repeat(32))
}

fn entities(text: &str) -> String {
    text.chars().fold(String::new(), |mut html, character| {
        // The comment keeps an address from being linked.
        let _ = match character {
            '@' => write!(html, "<!---->&#x40;"),
            _ if character.is_ascii_punctuation() => write!(html, "&#x{:x};", u32::from(character)),
            _ => write!(html, "{character}"),
        };
        html
    })
}

fn backticks(text: &str, at_least: usize) -> String {
    "`".repeat(
        text.split(|character| character != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(at_least),
    )
}

/// One line of text, for a paragraph or a list.
pub fn span(text: &str) -> String {
    let text = cut(text, SPAN_BYTES);
    if needs_entities(&text) || text.trim().is_empty() {
        return format!("<code>{}</code>", entities(&text));
    }
    in_backticks(&text)
}

/// The same for a job's summary, where a closing keyword closes nothing.
pub fn span_in_a_summary(text: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || " #:/.-_".contains(it);
    let is_only_words = text.starts_with(char::is_alphabetic) && text.chars().all(is_plain);
    if is_only_words { in_backticks(&cut(text, SPAN_BYTES)) } else { span(text) }
}

fn in_backticks(text: &str) -> String {
    let padding = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{0}{padding}{text}{padding}{0}", backticks(text, 1))
}

/// A pipe ends a table's cell even inside backticks.
pub fn cell(text: &str) -> String {
    if text.contains('|') { format!("<code>{}</code>", entities(&cut(text, SPAN_BYTES))) } else { span(text) }
}

/// Any text, as a block of its own.
pub fn block(text: &str, language: &str) -> String {
    let text = cut(&on_lines(text), BLOCK_BYTES);
    if needs_entities(&text) {
        return format!("<pre><code>{}\n</code></pre>", entities(&text));
    }
    format!("{0}{language}\n{text}\n{0}", backticks(&text, 3))
}

/// Breaks the two forms of a GitHub Actions workflow command.
pub fn for_ci_log(text: &str) -> String {
    regex!(r"(?m)^(\s*:):").replace_all(&text.replace("##[", "## ["), "$1 :").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text of the only code element, if the page holds no other markup.
    fn shown(markdown: &str) -> Option<String> {
        let mut options = comrak::Options::default();
        (options.extension.table, options.extension.autolink, options.extension.strikethrough) =
            (true, true, true);
        options.render.r#unsafe = true;
        let html = comrak::markdown_to_html(markdown, &options).replace("<!---->", "");
        let code = regex!(r"\A(?:</?(?:p|pre|table|thead|tr|th)>|\n|x )*<code[^>]*>([^<]*)</code>(?:</?(?:p|pre|table|thead|tr|th)>|\n)*\z").captures(&html)?;
        let decoded =
            regex!(r"&(#?\w+);").replace_all(&code[1], |entity: &regex::Captures| match &entity[1] {
                "lt" => "<".to_owned(),
                "gt" => ">".to_owned(),
                "quot" => "\"".to_owned(),
                "amp" => "&".to_owned(),
                number => char::from_u32(u32::from_str_radix(&number[2..], 16).unwrap()).unwrap().to_string(),
            });
        Some(decoded.into_owned())
    }

    #[test]
    fn any_text_renders_as_typed_and_does_nothing() {
        let pieces = [
            "`",
            "```",
            " ",
            "\\",
            "|",
            "*",
            "__a__",
            "<b>",
            "&amp;",
            "[l](u)",
            "a@b.cc",
            "www.a.cc",
            "Fixes #1",
            "##[x]",
            "::x::",
            "\n",
            "# ",
            "</pre>",
            &"`".repeat(70),
        ];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let line = on_one_line(&text);
            for (markdown, expected) in [
                (format!("x {}", span(&line)), line.clone()),
                (format!("| {} |\n|-|", cell(&line)), line.clone()),
                (block(&text, "sh"), format!("{text}\n")),
            ] {
                assert_eq!(shown(&markdown), Some(expected), "{markdown}");
                assert!(!acts_even_in_code(&markdown), "{markdown}");
            }
        }
    }
}
