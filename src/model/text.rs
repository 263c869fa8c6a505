//! Operations on text that several layers need.

use std::borrow::Cow;
use std::fmt::Write;

use sha2::{Digest, Sha256};

/// A regex literal that is compiled on first use.
macro_rules! regex {
    ($pattern:expr $(,)?) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a built-in pattern is valid"));
        &*COMPILED
    }};
}
pub(crate) use regex;

/// A file's text as an editor shows it: no byte order mark, and `\n` line ends.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// A byte that is not UTF-8 is kept as this code point plus the byte.
const ESCAPE: u32 = 0x10_FF00;

pub fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPE)?).ok()
}

/// Any bytes as text, from which [`exact_bytes`] gives them back.
pub fn exact_text(bytes: &[u8]) -> String {
    let escape = |byte: u8| char::from_u32(ESCAPE + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        if chunk.valid().is_ascii() {
            text.push_str(chunk.valid());
        } else {
            for character in chunk.valid().chars() {
                match escaped_byte(character) {
                    Some(_) => text.extend(character.to_string().bytes().filter_map(escape)),
                    None => text.push(character),
                }
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

pub fn exact_bytes(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// The same bytes, for the system.
pub fn exact_os_string(text: &str) -> std::ffi::OsString {
    bstr::ByteVec::into_os_string_lossy(exact_bytes(text))
}

pub fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_a_word(character)).filter(|word| !word.is_empty())
}

/// Whether `text` holds `part`, and not just as the start or end of a longer word.
pub fn has_word(text: &str, part: &str) -> bool {
    let stands_alone = |(at, _): (usize, &str)| {
        let runs_in = part.starts_with(is_in_a_word) && text[..at].ends_with(is_in_a_word);
        !(runs_in || part.ends_with(is_in_a_word) && text[at + part.len()..].starts_with(is_in_a_word))
    };
    !part.is_empty() && text.match_indices(part).any(stands_alone)
}

pub fn has_any_word(text: &str, parts: &[impl AsRef<str>]) -> bool {
    parts.iter().any(|part| has_word(text, part.as_ref()))
}

/// What stands between each pair of quotes, of either kind.
pub fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'']).skip(1).step_by(2)
}

pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

pub fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// Whether some line of `text` starts with one of `starts`, with nothing before it.
pub fn has_a_line_starting_with(text: &str, starts: &[&str]) -> bool {
    text.lines().any(|line| starts_with_any(line, starts))
}

/// The public name of an enum's variant, such as `red-passed`.
pub fn name_of(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}

/// 128 bits of SHA-256, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().take(16).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// One word for `sh`.
pub fn quote(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=,+@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// A line for `sh` that keeps the boundaries between `words`.
pub fn shell_line<S: AsRef<str>>(words: &[S]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// At most `limit` bytes from the start.
pub fn head(text: &str, limit: usize) -> &str {
    let end = (0..=limit.min(text.len())).rfind(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or(0)]
}

/// At most `limit` bytes from the end.
pub fn tail(text: &str, limit: usize) -> &str {
    let start = (text.len().saturating_sub(limit)..=text.len()).find(|&at| text.is_char_boundary(at));
    &text[start.unwrap_or(0)..]
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The candidate that `typed` most resembles.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = head(typed, 200).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &head(name, 200).to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Replaces the folder `from` wherever it stands whole, so `/a/b` spares `/a/bc` and `/x/a/b`.
pub fn replace_folder(text: &str, from: &str, to: &str) -> String {
    replace_folders(text, &[(from, to)])
}

/// The same for several, in one pass. The first that fits wins.
pub fn replace_folders(text: &str, pairs: &[(&str, &str)]) -> String {
    let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for (start, _) in text.match_indices('/') {
        let fits = |(from, _): &&(&str, &str)| {
            text[start..].strip_prefix(from).is_some_and(|rest| !rest.starts_with(in_name))
        };
        let follows_an_option = || matches!(text.as_bytes()[..start], [b'-', _] | [.., b' ', b'-', _]);
        let starts_a_path = !text[..start].ends_with(in_name) || follows_an_option();
        if let Some((from, to)) = pairs.iter().find(fits).filter(|_| start >= done && starts_a_path) {
            replaced.extend([&text[done..start], to]);
            done = start + from.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_words_survive_the_shell_line() {
        let alphabet: Vec<char> = "ab '\"\\$`\n*~#é;(".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut word =
                || (0..random.usize(..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let words: Vec<String> = vec![word(), word(), word()];
            assert_eq!(shlex::split(&shell_line(&words)), Some(words));
        }
    }

    /// Patterns are compiled on first use, which for some would be on a user's machine.
    #[test]
    fn every_built_in_pattern_is_valid() {
        let literal = regex::Regex::new(r##"regex!\(\s*(?:r#"(.*?)"#|r?"([^"]*)")\s*\)"##).unwrap();
        let sources =
            walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter().flatten();
        let texts: Vec<_> = sources.filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect();
        let patterns: Vec<_> = texts
            .iter()
            .flat_map(|text| literal.captures_iter(text))
            .map(|found| found.extract::<1>().1[0])
            .collect();
        assert!(patterns.len() > 50);
        assert_eq!(
            patterns.into_iter().filter(|pattern| regex::Regex::new(pattern).is_err()).collect::<Vec<_>>(),
            [""; 0]
        );
    }

    #[test]
    fn a_folder_is_replaced_only_where_it_stands_whole() {
        assert_eq!(replace_folder("/a/b/c /a/bc /x/a/b '/a/b'", "/a/b", "~"), "~/c /a/bc /x/a/b '~'");
    }

    #[test]
    fn files_saved_on_windows_read_like_clean_ones() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb"), "a\nb");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0b\0"), "a\nb");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((head("aéb", 2), tail("aéb", 2)), ("a", "b"));
    }
}
