//! Finds secrets by what they look like, and by the key that stands before them.

use std::ops::Range;

use regex::{Captures, Regex};

use crate::model::text::regex;

/// Where a pattern has a group, only the group is secret.
const SHAPES: &[&str] = &[
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z)",
    r"(?:gh[pousr]_|github_pat_|npm_|hf_|dop_v1_|shpat_)[A-Za-z0-9][A-Za-z0-9_]{29,}",
    r"(?:glpat-|xox[abeprs]-|xapp-|pypi-Ag|AIza|ya29\.|SG\.[A-Za-z0-9_-]{16,}\.)[A-Za-z0-9_-]{16,}",
    r"(?-u:\b)(?:sk-|[sr]k_(?:live|test)_|whsec_)[A-Za-z0-9_-]{20,}",
    r"(?-u:\b)(?:(?:AKIA|ASIA)[A-Z0-9]{16}|cio[A-Za-z0-9]{32})(?-u:\b)",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9/_-]+)",
    // Digits and a slash are a port and a path, as in `localhost:3000/@vite`.
    r#"://[^ \t\n/:@'"]*:([0-9]*[^ \t\n/'"0-9][^ \t\n'"]*|[0-9]+)@"#,
    r#"https?://([A-Za-z0-9_-]{16,}(?::[^ \t\n/'"]*)?)@"#,
    r#"(?i-u:authorization|cookie)(?:["']?: *|["'] *(?:=>|,) *)\[?["']?([^\n"'$]{8,})"#,
    r#"curl [^\n]*?(?:-u|--user) *['"]?[^ \n:]+:([^ \n'"$]{4,})"#,
    r#"(?:mysql|mariadb)[a-z]* (?:[^\n]*? )?-p['"]?([^ \n'"$]{4,})"#,
    r"Bearer +([A-Za-z0-9._~+/=-]{12,})",
    r#"(?:_PASS|_PWD|_KEY)=(?:"([^"\n$]{4,})"|'([^'\n]{4,})'|([^ \t\n"'$;&|)=][^ \t\n"';&|)]{3,}))"#,
    r#"(?:_PASS|_pass|[a-z]Pass)["']? *(?:=>|:|=) *["']([^"'\n$]{4,})["']"#,
    r"<(?i-u:[a-z]*(?:password|passphrase|secret|token|apikey))>([^<\n$]{4,})</",
    r#"[?&;]sig=([^ \t\n"'$&;]{6,})"#,
];

/// A key, then a separator, then a value in quotes or bare.
const KEYED: &str = concat!(
    r"(?i-u:(password|passwd|passphrase|pwd|secret|token|credentials?|(?:api|access|private|secret|signing|license)[_.-]?key)(?:[_.-]?(?:key|value|base|[0-9]+))?)",
    r#"(\\?["']?\]?[ \t]*(?:=>|:=|=|:)[ \t]*|["'],[ \t]*|[ \t]+)(?:[bru]|Some\(|String\()?"#,
    r#"(?:\\"([^"\n]+?)\\"|"((?:[^"\\\n]|\\.)+)"|'((?:[^'\\\n]|\\.)+)'|`([^`\n]+)`|([^ \t\n"'`=][^ \t\n"'`;&]*))"#,
);

/// What stands after a key in messages and in source code.
const PLAIN_VALUES: &[&str] =
    &["none", "null", "undefined", "true", "false", "required", "missing", "invalid", "expired", "string"];

fn last_group(found: &Captures) -> Range<usize> {
    found.iter().flatten().last().map(|part| part.range()).unwrap_or_default()
}

/// Whether nobody would have typed `value` as a word or a name.
pub fn looks_random(value: &str) -> bool {
    let has = |wanted: fn(&u8) -> bool| value.as_bytes().iter().any(wanted);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    !value.contains(' ') && (value.len() >= 8 && is_mixed || value.len() >= 24)
}

fn keyed_secret(text: &str, found: &Captures) -> Option<Range<usize>> {
    let (mut span, is_quoted) = (last_group(found), found.get(7).is_none());
    if !is_quoted {
        span.end = span.start + text[span.clone()].trim_end_matches([',', ')', '}', ']', '>', '.']).len();
    }
    let (key, separator, value) = (&found[1], &found[2], &text[span.clone()]);
    let before_key = &text[..found.get_match().start()];
    let before_name = before_key.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let prefix = before_key[before_name.len()..].to_ascii_lowercase();
    let is_option = prefix.starts_with('-');
    if value.len() < 4
        || value.starts_with(['$', '[', '<', '{'])
        || PLAIN_VALUES.contains(&&*value.to_ascii_lowercase())
        || !is_quoted && (value.starts_with(['-', ':']) || value.contains('(') && !looks_random(value))
    {
        return None;
    }
    let is_secret = if separator.trim().is_empty() {
        is_option
    } else if separator.contains(',') {
        // A pair, unless it is a list of names.
        is_quoted && looks_random(value)
    } else if key.eq_ignore_ascii_case("pwd") {
        !value.starts_with('/')
    } else if key.eq_ignore_ascii_case("token") {
        // Parsers print tokens too.
        let is_a_credential = ["access", "auth", "api", "refresh", "private", "session", "secret", "bearer"]
            .iter()
            .any(|word| prefix.contains(word));
        let is_a_variable = key == "TOKEN" && separator == "=";
        looks_random(value)
            || is_option
            || is_a_credential
            || is_a_variable
            || before_name.ends_with(['?', '&'])
    } else {
        // In `bad password: too short`, a sentence goes on.
        let starts_a_line =
            before_name.trim_end_matches([' ', '\t']).bytes().last().is_none_or(|last| last == b'\n');
        let ends_a_line = text[span.end..].bytes().next().is_none_or(|next| next == b'\n');
        let is_a_word = value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        is_quoted || !separator.ends_with(": ") || !is_a_word || starts_a_line && ends_a_line
    };
    is_secret.then_some(span)
}

fn keyed_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut at) = (Vec::new(), 0);
    while let Some(found) = regex!(KEYED).captures_at(text, at) {
        let secret = keyed_secret(text, &found);
        // What was taken for a value may be the next key.
        at = secret.as_ref().map_or(last_group(&found).start, |span| span.end);
        spans.extend(secret);
    }
    spans
}

/// Where the secrets are. Spans may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let shapes: &Regex = regex!(&SHAPES.join("|"));
    let mut spans = keyed_spans(text);
    for found in shapes.captures_iter(text) {
        // What leads up to a secret may hold another, such as a token for a user name.
        let (start, span) = (found.get_match().start(), last_group(&found));
        let lead = shapes.captures_iter(&text[start..span.start]).map(|inner| last_group(&inner));
        spans.extend(lead.map(|inner| start + inner.start..start + inner.end).chain([span]));
    }
    spans
}
