//! All I/O: git, processes, files, the environment and the console.

pub mod cache;
pub mod console;
pub mod disk;
pub mod environment;
pub mod git;
pub mod host;
pub mod output_file;
pub mod process;
pub mod pull_request;
pub mod result_files;
pub mod sandbox;
pub mod scratch;
pub mod store;
pub mod unix;

pub use self::unix::signals;
