//! The command line, from the outside, with real git.
//!
//! An ignored test names the tools that it needs beyond Rust and git. `tests/run` installs those, and runs it too.
#![expect(
    clippy::unwrap_used,
    clippy::disallowed_methods,
    reason = "a test may panic, and writes its own files"
)]

mod action;
mod bisect;
mod borrowing;
mod confinement;
mod daily_use;
mod discovery;
mod faults;
mod gate;
mod harness;
mod honesty;
mod hooks;
mod inference;
mod ladder;
mod languages;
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
mod stop_hook;
mod table;
mod transcripts;
mod verify_commits;
mod worktree;
