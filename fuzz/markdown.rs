//! Any text renders as one piece of code, and as nothing else.
#![no_main]

use git_regression_proof::render::escape;

const OWN_TAGS: &[&str] = &["p>", "pre>", "table>", "thead>", "tr>", "th>", "code>", "!---->"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut options = comrak::Options::default();
    (options.extension.table, options.extension.autolink, options.extension.strikethrough) =
        (true, true, true);
    options.render.r#unsafe = true;
    let line = escape::on_one_line(text);
    for markdown in [
        format!("x {}", escape::span(&line)),
        format!("| {} |\n|-|", escape::cell(&line)),
        escape::block(text, ""),
    ] {
        let html = comrak::markdown_to_html(&markdown, &options);
        let mut tags = html.split('<').skip(1).map(|tag| tag.trim_start_matches('/'));
        assert!(tags.all(|tag| OWN_TAGS.iter().any(|own| tag.starts_with(own))), "{html}");
        assert_eq!(html.matches("<code>").count(), 1, "{html}");
        assert_eq!(escape::for_ci_log(&markdown), markdown);
    }
});
