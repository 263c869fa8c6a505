//! Turns bytes into batches of plain text: no colour, and `\n` line ends.

use std::borrow::Cow;

use bstr::ByteSlice;

/// Work is done on batches, so that its cost does not depend on how the command writes.
pub const BATCH_BYTES: usize = 256 << 10;
const ESCAPE: u8 = 0x1b;

#[derive(Default)]
pub struct Batcher {
    pending: Vec<u8>,
}

impl Batcher {
    /// A batch ends with a line, unless one line fills it.
    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(&str)) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= BATCH_BYTES {
            let cut = memchr::memrchr(b'\n', &self.pending)
                .map_or_else(|| mid_line_cut(&self.pending), |at| at + 1);
            take(&plain(&self.pending[..cut]));
            self.pending.drain(..cut);
        }
    }

    pub fn finish(self, take: impl FnOnce(&str)) {
        take(&plain(&self.pending));
    }
}

/// A place near the end that divides no character, colour code or CRLF.
fn mid_line_cut(bytes: &[u8]) -> usize {
    let mut near_the_end = bytes.len() - 64..bytes.len();
    let last_escape = near_the_end.clone().rfind(|&at| bytes[at] == ESCAPE);
    last_escape.or_else(|| near_the_end.rfind(|&at| bytes[at] & 0xc0 != 0x80)).unwrap_or(bytes.len())
}

/// Nearly all sequences are colours. Skipping those here is several times faster than a full parser.
fn colour_code(bytes: &[u8]) -> Option<usize> {
    let parameters = bytes.strip_prefix(b"\x1b[")?;
    let length = parameters.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b';'))?;
    (parameters[length] == b'm').then_some(length + 3)
}

fn plain(bytes: &[u8]) -> Cow<'_, str> {
    let text = bytes.to_str_lossy();
    if memchr::memchr2(ESCAPE, b'\r', bytes).is_none() {
        return text;
    }
    let mut plain = String::with_capacity(text.len());
    let mut done = 0;
    for at in memchr::memchr2_iter(ESCAPE, b'\r', text.as_bytes()) {
        if at < done {
            continue;
        }
        plain.push_str(&text[done..at]);
        let rest = &text.as_bytes()[at..];
        if rest[0] == b'\r' {
            plain.extend((rest.get(1) != Some(&b'\n')).then_some('\n'));
            done = at + 1;
        } else if let Some(length) = colour_code(rest) {
            done = at + length;
        } else {
            // Line by line, because an unterminated sequence would swallow all that follows.
            done = at + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            plain.extend(anstream::adapter::strip_str(&text[at..done]));
        }
    }
    (plain + &text[done..]).into()
}
