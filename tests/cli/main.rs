//! The command line, from the outside, with real git.
//!
//! The tests in `real_runners` need more than Rust and git. `tests/run` installs that, and runs them too.
#![expect(
    clippy::unwrap_used,
    clippy::disallowed_methods,
    reason = "a test may panic, and writes its own files"
)]

mod action;
mod borrowing;
mod discovery;
mod faults;
mod harness;
mod maintainer;
mod outputs;
mod policy;
mod processes;
mod prove;
mod real_runners;
mod record;
mod repositories;
mod rust_projects;
mod safety;
mod verify_commits;
mod worktree;
