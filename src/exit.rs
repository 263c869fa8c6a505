//! The exit codes.

/// How the process ends. The numbers are public interface.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    NotProven = 1,
    Usage = 2,
    Repository = 3,
    CouldNotRun = 4,
    Stopped = 5,
}

impl Exit {
    pub fn code(self) -> u8 {
        self as u8
    }
}
