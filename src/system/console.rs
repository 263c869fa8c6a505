//! Results go to stdout; progress and commands' output go to stderr.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal, Write};

use std::sync::atomic::{AtomicBool, Ordering};

use miette::{GraphicalReportHandler, GraphicalTheme};

use super::environment::in_github_actions;
use crate::error::{Doing, Error, Result};
use crate::render::escape;
use crate::render::json::Document;

fn for_log(text: &str) -> String {
    if in_github_actions() { escape::for_ci_log(text) } else { text.to_owned() }
}

fn write(mut stream: impl Write, text: &str) -> Result<()> {
    checked(stream.write_all(text.as_bytes()).and_then(|()| stream.flush()))
}

fn checked(written: io::Result<()>) -> Result<()> {
    match written {
        // The reader has seen enough, as `head` does.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to", "standard output"),
    }
}

pub fn print_json(document: Document) -> Result<()> {
    let mut stream = io::BufWriter::new(io::stdout().lock());
    checked(document.write(&mut stream).and_then(|()| stream.flush()))
}

/// Markdown and scripts, which must arrive byte for byte.
pub fn print_exactly(text: &str) -> Result<()> {
    write(io::stdout().lock(), text)
}

/// Text for a person. It keeps its colour only on a terminal that wants colour.
pub fn print(text: &str) -> Result<()> {
    write(anstream::stdout().lock(), &for_log(text))
}

/// There is nowhere to report a failure of stderr.
pub fn tell(text: &str) {
    let _ = write(anstream::stderr().lock(), &for_log(text));
}

pub fn blank_line() {
    tell("\n");
}

/// That of the terminal, if results go to one.
pub fn width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0))
}

pub fn is_on_a_terminal() -> bool {
    io::stderr().is_terminal()
}

pub const PROGRESS_MARK: &str = "==> ";

static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// For `--quiet`.
pub fn hide_progress(is_quiet: bool) {
    IS_QUIET.store(is_quiet, Ordering::Relaxed);
}

pub fn progress(text: &str) {
    if IS_QUIET.load(Ordering::Relaxed) {
        return;
    }
    let style = anstyle::Style::new().bold().fg_color(Some(anstyle::AnsiColor::Blue.into()));
    let mut line = format!("{PROGRESS_MARK}{}", escape::on_one_line(text));
    // A line that wrapped would break within words.
    let width = terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| usize::from(width.0));
    if let Some(width) = width.filter(|width| line.chars().count() > *width) {
        line = line.chars().take(width.saturating_sub(1)).chain(['…']).collect();
    }
    tell(&format!("{style}{line}{style:#}\n"));
}

pub fn report(error: &Error) {
    let mut text = String::new();
    // Wrapping would break the commands in the help.
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode()).with_wrap_lines(false);
    let _ = handler.render_report(&mut text, error);
    tell(&text);
}

/// `None` if there is no terminal to ask on.
pub fn confirm(question: &str) -> Option<bool> {
    io::stdin().is_terminal().then(|| {
        tell(&format!("{question} [y/N] "));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).is_ok()
            && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    })
}

/// Shows a command's output as it comes. In GitHub Actions, workflow commands are off meanwhile.
pub struct Relay {
    token: Option<String>,
    is_mid_line: bool,
}

impl Relay {
    pub fn open() -> Self {
        let random = || RandomState::new().hash_one(0);
        let mut relay = Self {
            token: in_github_actions().then(|| format!("{:016x}{:016x}", random(), random())),
            is_mid_line: false,
        };
        if let Some(token) = relay.token.clone() {
            relay.show(format!("::stop-commands::{token}\n").as_bytes());
        }
        relay
    }

    pub fn show(&mut self, bytes: &[u8]) {
        let _ = io::stderr().write_all(bytes);
        self.is_mid_line = !bytes.ends_with(b"\n");
    }

    pub fn end_line(&mut self) {
        if self.is_mid_line {
            self.show(b"\n");
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.end_line();
        if let Some(token) = self.token.take() {
            self.show(format!("::{token}::\n").as_bytes());
        }
    }
}
