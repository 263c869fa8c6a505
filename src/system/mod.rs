//! All I/O: git, processes, files, the environment and the console.

pub mod borrow;
pub mod cache;
pub mod console;
pub mod disk;
pub mod environment;
pub mod git;
pub mod host;
pub mod junit;
mod mirror;
pub mod output_file;
pub mod process;
pub mod signals;
pub mod store;
mod strays;
pub mod worktree;
