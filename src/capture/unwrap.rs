//! For runners whose output is a stream of results: hands each line to their reader, and passes on what it wraps.

use bstr::ByteSlice;

use crate::runner::channel::Collector;

/// A longer line is no result.
const LINE_LIMIT: usize = 1 << 20;

pub struct Unwrapper<'c, 'f> {
    collector: &'c mut Collector<'f>,
    pending: Vec<u8>,
}

impl<'c, 'f> Unwrapper<'c, 'f> {
    pub fn new(collector: &'c mut Collector<'f>) -> Self {
        Self { collector, pending: Vec::new() }
    }

    pub fn feed(&mut self, bytes: &[u8], take: &mut dyn FnMut(&[u8])) {
        self.pending.extend_from_slice(bytes);
        let whole = memchr::memrchr(b'\n', &self.pending).map_or(0, |at| at + 1);
        let whole = if self.pending.len() - whole > LINE_LIMIT { self.pending.len() } else { whole };
        let mut text = String::new();
        for line in self.pending[..whole].lines_with_terminator() {
            text.push_str(&self.collector.line(&line.to_str_lossy()));
        }
        self.pending.drain(..whole);
        take(text.as_bytes());
    }
}
