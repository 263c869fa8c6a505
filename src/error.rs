//! Errors: the cause, what to do, and the exit code.

use std::fmt::{self, Display};
use std::ops::Range;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};

use crate::exit::Exit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
    pub help: Option<String>,
    place: Option<Box<Place>>,
}

/// Where in a file the mistake is.
#[derive(Debug)]
struct Place {
    source: NamedSource<String>,
    span: Range<usize>,
}

impl Error {
    fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), help: None, place: None }
    }

    pub fn not_proven(message: impl Into<String>) -> Self {
        Self::new(Exit::NotProven, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn repository(message: impl Into<String>) -> Self {
        Self::new(Exit::Repository, message)
    }

    pub fn could_not_run(message: impl Into<String>) -> Self {
        Self::new(Exit::CouldNotRun, message)
    }

    pub fn interrupted() -> Self {
        Self::new(Exit::Stopped, "interrupted").help("run the same command again")
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Errors quote options, and end up in CI summaries.
    #[must_use]
    pub fn without_secrets(self, redact: impl Fn(&str) -> String) -> Self {
        Self { message: redact(&self.message), help: self.help.as_deref().map(redact), ..self }
    }

    /// Says where the error arose, before its message.
    #[must_use]
    pub fn within(mut self, place: &str) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Points at `span` of a file's text. The message gains the line, for readers of JSON.
    #[must_use]
    pub fn at(mut self, file: &str, text: &str, span: Range<usize>) -> Self {
        let line = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        self.message = format!("{file}, line {line}: {}", self.message);
        let source = NamedSource::new(file, text.to_owned());
        self.place = Some(Box::new(Place { source, span }));
        self
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.place.as_ref()?.source)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let label = LabeledSpan::at(self.place.as_ref()?.span.clone(), "here");
        Some(Box::new(std::iter::once(label)))
    }
}

/// Names the action and the file in an I/O error.
pub trait Doing<T> {
    fn doing(self, action: &str, what: impl Display) -> Result<T>;
}

impl<T> Doing<T> for std::io::Result<T> {
    fn doing(self, action: &str, what: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let error = Error::repository(format!("cannot {action} {what}: {cause}"));
            if cause.kind() == std::io::ErrorKind::StorageFull {
                error.help("free some disk space, then run the same command again")
            } else {
                error
            }
        })
    }
}
