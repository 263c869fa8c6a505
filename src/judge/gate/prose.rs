//! The part of a pull request's text in which its author speaks. Comments and code hold templates and examples.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::model::text::regex;

fn fill(text: &mut String, range: Range<usize>, filler: char) {
    let filled: String =
        text[range.clone()].bytes().map(|it| if it == b'\n' { '\n' } else { filler }).collect();
    text.replace_range(range, &filled);
}

/// `markdown` with its code and comments blotted out. Every other byte keeps its place.
pub fn of(markdown: &str) -> String {
    let mut prose = markdown.to_owned();
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => fill(&mut prose, range, '`'),
            // The parser takes the rest of a line after a comment or a tag for HTML, though its author meant code.
            Event::Html(_) => {
                for span in regex!("`[^`<>\n]+`").find_iter(&markdown[range.clone()]) {
                    fill(&mut prose, range.start + span.start()..range.start + span.end(), '`');
                }
            }
            _ => {}
        }
    }
    if prose.contains('<') {
        // A comment that begins a line and is never closed hides all the rest.
        let hidden =
            regex!(r"(?ms)^ {0,3}<!--.*?(?:-->|\z)|<!--.*?-->|<pre[ >].*?</pre>|<code[ >].*?</code>");
        for range in hidden.find_iter(&prose).map(|it| it.range()).collect::<Vec<_>>() {
            fill(&mut prose, range, ' ');
        }
    }
    prose
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_reader_sees_as_prose_is_left() {
        let hidden = [
            "<!-- é HIDDEN -->",
            "<!--\r\n```\r\nHIDDEN\r\n\r\n-->",
            "Say `HIDDEN` or ``a ` HIDDEN``.",
            "```text\nHIDDEN\n~~~\nHIDDEN\n```",
            "~~~~\n```\nHIDDEN\n~~~~",
            "Log:\n\n    HIDDEN",
            "> ```\n> HIDDEN\n> ```",
            "<pre>\nHIDDEN\n</pre>",
        ];
        let shown = [
            "SHOWN é",
            "Open with `<!--`. SHOWN",
            "<!-- a --> SHOWN <!-- b -->",
            "One ` and SHOWN",
            "<b>SHOWN</b>",
        ];
        let (parts, mut random) = ([&hidden[..], &shown].concat(), fastrand::Rng::with_seed(20));
        for _ in 0..500 {
            let text = (0..random.usize(1..6))
                .map(|_| *random.choice(&parts).unwrap())
                .collect::<Vec<_>>()
                .join("\n\n");
            let prose = of(&text);
            assert!(!prose.contains("HIDDEN") && prose.len() == text.len(), "{text}");
            assert!(prose.match_indices("SHOWN").eq(text.match_indices("SHOWN")), "{text}");
        }
        assert_eq!(of("a\n<!-- b\n\nc").trim_end(), "a");
    }
}
