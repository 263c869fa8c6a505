//! Digests a command's output as it streams by, in bounded memory.

mod keys;
mod lines;
mod patterns;
mod unwrap;

use self::keys::KeyMask;
use self::lines::Batcher;
use self::patterns::Watch;
pub use self::unwrap::Unwrapper;
use crate::model::redact::{Redacted, Redactor};
use crate::model::results::{Results, Trouble};
use crate::model::run::{Ending, Missing, Run, Sighting};
use crate::model::spec::Pattern;
use crate::model::text::{head, tail};
use crate::runner::{Readers, Reading, missing, signature, symptoms};

/// How much of each end of the output is searched for a compiler's or shell's error.
const END_BYTES: usize = 64 << 10;
const EXCERPT_BYTES: usize = 4 << 10;
/// Text that may be the start of a secret is held back from the log until the rest has come.
const LOG_HOLD_BYTES: usize = 16 << 10;

pub type Log<'a> = &'a mut dyn FnMut(&Redacted);

pub struct Capture<'a> {
    batcher: Batcher,
    digest: Digest<'a>,
}

struct Digest<'a> {
    redactor: &'a Redactor,
    watch: Watch<'a>,
    keys: KeyMask,
    readers: Readers,
    /// Whether the last batch ended inside a line.
    is_mid_line: bool,
    start: String,
    end: String,
    bytes: usize,
    log: Option<Log<'a>>,
    unlogged: String,
}

pub struct Captured {
    pub results: Results,
    pub sightings: Vec<Sighting>,
    pub excerpt: Option<Redacted>,
    /// The last part of the output.
    pub end: Redacted,
    pub missing: Missing,
    pub signature: Option<String>,
}

impl Captured {
    pub fn into_run(self, ending: Ending, duration_ms: u64) -> Run {
        let Self { results, sightings, excerpt, missing, signature, .. } = self;
        Run {
            results: results.into(),
            sightings,
            excerpt,
            missing,
            signature,
            duration_ms,
            ..Run::ended(ending)
        }
    }
}

impl<'a> Capture<'a> {
    pub fn new(patterns: &'a [Pattern], redactor: &'a Redactor, log: Option<Log<'a>>) -> Self {
        let digest = Digest {
            redactor,
            watch: Watch::new(patterns),
            keys: KeyMask::default(),
            readers: Readers::default(),
            is_mid_line: false,
            start: String::new(),
            end: String::new(),
            bytes: 0,
            log,
            unlogged: String::new(),
        };
        Self { batcher: Batcher::default(), digest }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.batcher.feed(bytes, |text| self.digest.take(text, false));
    }

    /// What was `reported` through the runner's own channel replaces what the output says about single tests.
    pub fn finish(mut self, ending: Ending, reported: Option<Reading>) -> Captured {
        self.batcher.finish(|text| self.digest.take(text, true));
        let Digest { redactor, watch, readers, start, end, bytes, .. } = self.digest;
        let mut reading = readers.finish(redactor);
        let ends = if bytes <= END_BYTES { end } else { format!("{start}\n{end}") };
        let mut symptom = None;
        if reading.results.runner.is_none() {
            symptom = symptoms::find(&ends, ending == Ending::Exited(0));
            reading.results.skips_mentioned = symptoms::skips_mentioned(&ends);
        } else if ending != Ending::Exited(0) && reading.results.total().failed == 0 {
            symptom = symptoms::build_error(&ends);
        }
        reading.results.trouble = reading.results.trouble.or(symptom.map(|(trouble, _)| trouble));
        if let Some(reported) = reported {
            let is_xml = reported.results.runner.as_deref() == Some(crate::runner::junit::NAME);
            // Some runners write a load error into the XML as a failing test.
            let is_load_error = is_xml && reading.results.runner.is_some()
                || reported.results.total().ran() == 0 && reported.results.trouble.is_none();
            if !(is_load_error && reading.results.trouble.is_some() && reading.results.total().failed == 0) {
                (reading, symptom) = (reported, None);
            }
        }

        let end = redact_end(redactor, &ends, bytes > END_BYTES);
        let shows_failures = reading.results.total().failed > 0
            || reading.results.trouble == Some(Trouble::DidNotLoad) && symptom.is_none();
        let excerpt = match (reading.excerpt.filter(|_| shows_failures), symptom) {
            (Some(assertions), _) => assertions,
            (None, Some((_, at))) if at + EXCERPT_BYTES < ends.len() && bytes <= END_BYTES => {
                let line_start = ends[..at].rfind('\n').map_or(0, |newline| newline + 1);
                redactor.redact(&ends[line_start..]).narrowed()
            }
            (None, _) => end.last_lines(EXCERPT_BYTES),
        };
        let is_quiet_pass = ending == Ending::Exited(0) && reading.results.total().failed == 0;
        Captured {
            signature: (!is_quiet_pass).then(|| signature::of(tail(&end, 2000))),
            missing: if is_quiet_pass {
                Missing::default()
            } else {
                missing::all(&format!("{excerpt}\n{end}"), redactor)
            },
            results: reading.results,
            sightings: watch.finish(redactor),
            excerpt: Some(excerpt).filter(|excerpt| !excerpt.is_empty()),
            end,
        }
    }
}

/// The start of a window that was cut may hold the rest of a secret, so it is left out.
fn redact_end(redactor: &Redactor, ends: &str, was_cut: bool) -> Redacted {
    let window = redactor.redact(tail(ends, END_BYTES));
    if was_cut { window.last_lines(window.len() / 2) } else { window }
}

impl Digest<'_> {
    fn take(&mut self, text: &str, is_last: bool) {
        self.watch.search(text, is_last);
        let text = &*self.keys.mask(text);

        let mut line_start = 0;
        let unfinished = (!text.ends_with('\n') && !text.is_empty()).then_some(text.len());
        for line_end in memchr::memchr_iter(b'\n', text.as_bytes()).chain(unfinished) {
            if line_start > 0 || !self.is_mid_line {
                self.readers.line(&text[line_start..line_end]);
            }
            line_start = line_end + 1;
        }
        self.is_mid_line = unfinished.is_some();

        if self.bytes == 0 {
            self.start = head(text, END_BYTES).to_owned();
        }
        self.bytes += text.len();
        self.end =
            format!("{}{}", tail(&self.end, END_BYTES.saturating_sub(text.len())), tail(text, END_BYTES));
        self.write_log(text, is_last);
    }

    fn write_log(&mut self, text: &str, is_last: bool) {
        let Some(log) = &mut self.log else { return };
        self.unlogged.push_str(text);
        let mut cut = self.unlogged.len();
        if self.is_mid_line && !is_last {
            cut = self.redactor.safe_cut(&self.unlogged, cut.saturating_sub(LOG_HOLD_BYTES));
            if self.unlogged.len() - cut > 64 * LOG_HOLD_BYTES {
                cut = self.unlogged.len();
            }
        }
        log(&self.redactor.redact(&self.unlogged[..cut]));
        self.unlogged.drain(..cut);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::spec::PatternKind;

    fn found(pattern: &str, output: &[u8], piece: usize) -> bool {
        let patterns = [Pattern::new(PatternKind::Match, pattern).unwrap()];
        let redactor = Redactor::default();
        let mut capture = Capture::new(&patterns, &redactor, None);
        output.chunks(piece).for_each(|bytes| capture.feed(bytes));
        capture.finish(Ending::Exited(1), None).sightings[0].found
    }

    #[test]
    fn patterns_see_through_colour_and_carriage_returns() {
        assert!(found("^a b$", b"x\r\n\x1b]broken\na \x1b[31mb\x1b[0m\r\n", 1));
    }

    #[test]
    fn a_batch_boundary_neither_hides_a_match_nor_makes_one() {
        for before in lines::BATCH_BYTES - 8..lines::BATCH_BYTES + 2 {
            let output = ["x".repeat(before), "néedle".into(), "x".repeat(100)].concat();
            assert!(found("néedle", output.as_bytes(), 4096));
            assert!(!found("^n|^é|^e|e$|é$|n$|^$", output.as_bytes(), 4096));
        }
    }

    #[test]
    fn a_secret_in_an_endless_line_reaches_neither_log_nor_excerpt() {
        let token = format!("ghp_{}", "aB3d".repeat(9));
        let output = format!("{token} {}", "y".repeat(977)).repeat(900);
        let (redactor, mut log) = (Redactor::default(), String::new());
        let mut write = |text: &Redacted| log.push_str(text);
        let mut capture = Capture::new(&[], &redactor, Some(&mut write));
        output.as_bytes().chunks(5000).for_each(|bytes| capture.feed(bytes));
        let excerpt = capture.finish(Ending::Exited(1), None).excerpt.unwrap();
        assert_eq!(log, output.replace(&token, "[redacted]"));
        assert!(!excerpt.contains("aB3d"));
    }
}
