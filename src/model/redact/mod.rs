//! Removes secrets. Text that was not through here cannot be stored.

mod shapes;

use std::fmt::{self, Write};
use std::ops::{Deref, Range};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{digest, head, replace_folder, tail};

pub const MASK: &str = "[redacted]";

/// Shorter values, such as `1` and `true`, occur everywhere and hide nothing.
const SHORTEST_SECRET: usize = 6;

const ELLIPSES: [&str; 2] = ["...", "…"];

/// Text without secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Redacted(Box<str>);

impl Redacted {
    /// The last whole lines that fit in `limit` bytes.
    #[must_use]
    pub fn last_lines(&self, limit: usize) -> Self {
        let whole = self.0.trim_end();
        let kept = tail(whole, limit);
        let from_a_line_start = kept.split_once('\n').filter(|_| kept.len() < whole.len());
        Self(from_a_line_start.map_or(kept, |(_, rest)| rest).into())
    }

    /// The first lines, each cut to a width that can be read.
    #[must_use]
    pub fn narrowed(&self) -> Self {
        Self(self.0.lines().take(40).map(|line| head(line, 300)).collect::<Vec<_>>().join("\n").into())
    }

    /// What stands before the byte `end`.
    #[must_use]
    pub fn up_to(&self, end: usize) -> Self {
        Self(head(&self.0, end).into())
    }

    /// At most about `limit` bytes. Texts that differ stay different.
    #[must_use]
    pub fn shortened(self, limit: usize) -> Self {
        if self.0.len() <= limit {
            return self;
        }
        Self(format!("{}… ({})", head(&self.0, limit), &digest(self.0.as_bytes())[..8]).into())
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Redactor {
    values: Vec<String>,
    escaped: Vec<Regex>,
    home: Option<String>,
    /// The folder that the tests run in. It differs between runs, so it is no part of a name.
    root: Option<String>,
}

/// Matches `secret` as URLs, JSON, HTML and string literals write it. `None` if they all leave it alone.
fn escaped_forms(secret: &str) -> Option<Regex> {
    let form = |character: char| {
        if character.is_ascii_alphanumeric() {
            return character.to_string();
        }
        let encoded = character.to_string().bytes().fold(String::new(), |mut all, byte| {
            let _ = write!(all, r"(?:%(?:25)?|\\x){byte:02x}");
            all
        });
        let (plain, space) =
            (regex::escape(&character.to_string()), if character == ' ' { r"|\+" } else { "" });
        format!(r"(?:\\*{plain}|(?i-u:{encoded}|\\u[0-9a-f]{{4}}|&#?[0-9a-z]+;){space})")
    };
    let can_be_escaped = |character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character);
    (secret.len() <= 200 && secret.contains(can_be_escaped))
        .then(|| Regex::new(&secret.chars().map(form).collect::<String>()).ok())?
}

/// The start of `secret` before an ellipsis, and its end after one, as runners print a long value.
fn abbreviations<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let starts = text.match_indices(head(secret, SHORTEST_SECRET)).filter_map(move |(at, _)| {
        let shared = text[at..].chars().zip(secret.chars()).take_while(|(a, b)| a == b);
        let end = at + shared.map(|(c, _)| c.len_utf8()).sum::<usize>();
        ELLIPSES.iter().any(|mark| text[end..].starts_with(mark)).then_some(at..end)
    });
    let ends = text.match_indices(tail(secret, SHORTEST_SECRET)).filter_map(move |(at, found)| {
        let end = at + found.len();
        let shared = text[..end].chars().rev().zip(secret.chars().rev()).take_while(|(a, b)| a == b);
        let start = end - shared.map(|(c, _)| c.len_utf8()).sum::<usize>();
        ELLIPSES.iter().any(|mark| text[..start].ends_with(mark)).then_some(start..end)
    });
    starts.chain(ends)
}

fn names_a_secret(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    let last_word = name.rsplit('_').next().unwrap_or_default();
    let says_where = ["FILE", "PATH", "DIR", "SOCK", "URL", "HELPER", "TYPE"].contains(&last_word);
    let anywhere = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY"];
    let at_the_end = ["PASS", "PWD", "AUTH", "DSN", "COOKIE"];
    let has_a_telling_word = name.split('_').any(|word| ["KEY", "PAT", "PW"].contains(&word));
    // Whoever knows a webhook's address can use it.
    name.contains("WEBHOOK")
        || !says_where
            && name != "PWD"
            && (anywhere.iter().any(|word| name.contains(word))
                || at_the_end.contains(&last_word)
                || has_a_telling_word)
}

impl Redactor {
    pub fn new(environment: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut redactor = Self::default();
        for (name, value) in environment {
            if name == "HOME" && value.len() > 1 {
                redactor.home = Some(value.trim_end_matches('/').to_owned());
            } else if names_a_secret(&name) {
                redactor.learn(&value);
                redactor.learn_parts_of(&value);
            } else {
                redactor.learn_parts_of(&value);
            }
        }
        redactor
    }

    /// Learns the secrets in a `.env` file. A plain word there is a stand-in, and hiding it would garble names.
    pub fn learn_from_settings(&mut self, text: &str) {
        let settings =
            text.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
        for (name, value) in settings {
            let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
            if names_a_secret(name.trim()) && shapes::looks_random(value) {
                self.learn(value);
            }
            self.learn_parts_of(value);
        }
    }

    /// Learns the secrets inside a URL or a connection string.
    fn learn_parts_of(&mut self, value: &str) {
        let mut parts: Vec<&str> = Vec::new();
        if value.contains("://") && value.contains('@') {
            parts.extend(shapes::find(value).into_iter().map(|span| &value[span]));
        }
        let is_secret = |key: &str| {
            let key = key.to_ascii_uppercase();
            names_a_secret(&key) || ["KEY", "PWD", "SIG", "SIGNATURE"].iter().any(|end| key.ends_with(end))
        };
        let pairs = value.split([';', '&', '?', ' ']).filter_map(|pair| pair.split_once('='));
        parts.extend(pairs.filter(|(key, _)| is_secret(key)).map(|(_, value)| value.trim_end_matches('=')));
        parts
            .into_iter()
            .filter(|it| !it.starts_with('/') && shapes::looks_random(it))
            .for_each(|it| self.learn(it));
    }

    fn learn(&mut self, secret: &str) {
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SECRET);
        for line in lines {
            self.values.push(line.to_owned());
            self.escaped.extend(escaped_forms(line));
        }
    }

    /// For the output of `command` in `root`: a secret that the command holds may be echoed bare.
    #[must_use]
    pub fn for_output_of(&self, command: &str, root: &str) -> Self {
        let mut redactor = Self { root: Some(root.to_owned()), ..self.clone() };
        for span in shapes::find(command) {
            redactor.learn(&command[span]);
        }
        redactor
    }

    /// Where the secrets are, by their start. Spans may overlap.
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let known = self.values.iter().flat_map(|value| text.match_indices(value.as_str()));
        let cut_short = self.values.iter().flat_map(|value| abbreviations(text, value));
        let mut spans: Vec<_> = known
            .map(|(at, value)| at..at + value.len())
            .chain(cut_short)
            .chain(self.escaped.iter().flat_map(|forms| forms.find_iter(text)).map(|found| found.range()))
            .chain(shapes::find(text))
            .collect();
        spans.sort_by_key(|span| span.start);
        spans
    }

    /// The last place at or before `at` where a cut divides no secret.
    pub fn safe_cut(&self, text: &str, at: usize) -> usize {
        // A secret is known by what stands before it, such as `PASSWORD=`, so that stays with it.
        const LEAD: usize = 256;
        let cut = self.spans(text).iter().rev().fold(at, |cut, span| {
            let start = span.start.saturating_sub(LEAD);
            if (start..span.end).contains(&cut) { start } else { cut }
        });
        head(text, cut).len()
    }

    /// Keeps the names of folders, for text that is shown but not stored.
    pub fn without_secrets(&self, text: &str) -> String {
        let mut clean = String::with_capacity(text.len());
        let mut done = 0;
        for span in self.spans(text) {
            if span.start >= done {
                clean.push_str(&text[done..span.start]);
                clean.push_str(MASK);
            }
            done = done.max(span.end);
        }
        clean + &text[done..]
    }

    pub fn redact(&self, text: &str) -> Redacted {
        let mut clean = self.without_secrets(text);
        for (folder, sign) in [(&self.root, "."), (&self.home, "~")] {
            if let Some(folder) = folder.as_deref().filter(|folder| clean.contains(folder)) {
                clean = replace_folder(&clean, folder, sign);
            }
        }
        Redacted(clean.into())
    }

    pub fn restore_home(&self, text: &Redacted) -> String {
        text.replace("~/", &format!("{}/", self.home.as_deref().unwrap_or("~")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor() -> Redactor {
        let environment =
            [("HOME", "/home/a"), ("DB_PASSWORD", "correct horse"), ("SSH_AUTH_SOCK", "/run/agent")];
        let mut redactor =
            Redactor::new(environment.map(|(name, value)| (name.to_owned(), value.to_owned())));
        redactor.learn_from_settings("export PAY_SECRET='a1b2c3d4e5f6' # live\nSECRET_KEY=testing\n");
        redactor
    }

    #[test]
    fn secrets_go_and_their_surroundings_stay() {
        for (text, expected) in [
            ("postgres://app:p@ss@db/x", "postgres://app:[redacted]@db/x"),
            ("https://0123456789abcdef0123:x-oauth-basic@host", "https://[redacted]@host"),
            ("git://a.glpat-0123456789abcdef:x@host", "git://a.[redacted]:[redacted]@host"),
            ("curl -d A_KEY=abcd -u bob:topsecret", "curl -d A_KEY=[redacted] -u bob:[redacted]"),
            ("Authorization: Basic dXNlcjpwYXNz", "Authorization: [redacted]"),
            ("API_TOKEN='a b c' make", "API_TOKEN='[redacted]' make"),
            ("curl -s -u bob:topsecret x", "curl -s -u bob:[redacted] x"),
            ("aws_secret_access_key = abcd/efgh", "aws_secret_access_key = [redacted]"),
            ("run --password hunter22 -v", "run --password [redacted] -v"),
            ("'correct ...t horse' or 'correct…'", "'[redacted]...[redacted]' or '[redacted]…'"),
            ("Settings(user='a', password='x y z')", "Settings(user='a', password='[redacted]')"),
            ("{User:app Password:hunter}", "{User:app Password:[redacted]}"),
            (r#"{\"apiKey\": \"abcd\"}"#, r#"{\"apiKey\": \"[redacted]\"}"#),
            ("{:token=>\"a1b2c3d4e5\"}", "{:token=>\"[redacted]\"}"),
            ("  password: letmein", "  password: [redacted]"),
            (
                "java -Ddb.password=swordfish --api-key abcd",
                "java -Ddb.password=[redacted] --api-key [redacted]",
            ),
            (r#"{"authorization"=>["Basic dXNlcjpw"]}"#, r#"{"authorization"=>["[redacted]"]}"#),
            ("('X-Api-Key', 'a1b2c3d4e5')", "('X-Api-Key', '[redacted]')"),
            ("got a1b2c3d4e5f6, not testing", "got [redacted], not testing"),
            ("bad token password=hunter2", "bad token password=[redacted]"),
            ("db://app:a/b@host/x", "db://app:[redacted]@host/x"),
            ("?q=correct+horse&r=correct%20horse", "?q=[redacted]&r=[redacted]"),
            ("got correct horse in /home/a/x", "got [redacted] in ~/x"),
        ] {
            assert_eq!(&*redactor().redact(text), expected);
        }
    }

    #[test]
    fn ordinary_text_is_untouched() {
        for text in [
            "TOKEN=$TOKEN make",
            "['password', 'username']",
            "test_token[a=b]",
            "unexpected token: RPAREN",
            "Token(kind='NUMBER', token='IDENT')",
            "invalid password: too short",
            "assert password == expected",
            "password = read_password()",
            "auth::token::parses_a_header",
            "tests/test_token.py::test_password[case12-abc]",
            "http://localhost:3000/@vite/client",
            "/run/agent",
            "correctly ... a horse",
            "task-runner-for-the-long-name",
            "/home/ab",
        ] {
            assert_eq!(&*redactor().redact(text), text);
        }
    }

    #[test]
    fn a_secret_in_the_command_is_removed_from_its_output() {
        let redactor = redactor().for_output_of("MY_SECRET=swordfish make", "/w");
        assert_eq!(&*redactor.redact("saw swordfish at /w/a"), "saw [redacted] at ./a");
    }

    #[test]
    fn no_context_and_no_safe_cut_lets_a_secret_through() {
        let token = format!("ghp_{}", "aB3d".repeat(9));
        let pieces =
            [" ", "\n", "é", "://", "\"", "Bearer ", "KEY=", "x", &token, "correct horse", &"y ".repeat(200)];
        let mut random = fastrand::Rng::with_seed(3);
        let redactor = redactor();
        for _ in 0..500 {
            let text: String = (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (before, after) = text.split_at(redactor.safe_cut(&text, random.usize(..=text.len())));
            let clean = format!("{}{}", redactor.redact(before), redactor.redact(after));
            assert!(!clean.contains("aB3d") && !clean.contains("horse"), "{text:?}");
        }
    }
}
