//! Drops the body of private keys from the stream. A later cut could lose the line that marks one.

use std::borrow::Cow;

use crate::model::redact::MASK;
use crate::model::text::regex;

const MARK: &str = "PRIVATE KEY";

#[derive(Default)]
pub struct KeyMask {
    in_key: bool,
}

impl KeyMask {
    pub fn mask<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if !self.in_key && memchr::memmem::find(text.as_bytes(), MARK.as_bytes()).is_none() {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let begin = line.contains(MARK).then(|| line.rfind("-----BEGIN ")).flatten();
            if let Some(at) = begin.filter(|&at| !line[at..].contains("-----END ")) {
                self.in_key = true;
                masked.extend([&line[..at], MASK, "\n"]);
            } else if self.in_key && line.contains("-----END ") {
                self.in_key = false;
            } else if !(self.in_key && could_be_in_a_key(line)) {
                // A key that never ends must not hide the test results after it.
                self.in_key = false;
                masked.push_str(line);
            }
        }
        masked.into()
    }
}

/// Runners put their own marks around quoted text, such as `E   ` or `# `.
fn could_be_in_a_key(line: &str) -> bool {
    regex!(r"[A-Za-z0-9+/]{32}|^[^A-Za-z0-9]*(?:E +)?[A-Za-z0-9+/=]*(?:\\n)?[^A-Za-z0-9]*$|(?:Proc-Type|DEK-Info|Version|Comment): ")
        .is_match(line)
}
