//! The data that every other layer shares. Nothing here does I/O.

pub mod claim;
pub mod conclusion;
pub mod content;
pub mod evidence;
pub mod finding;
pub mod globs;
pub mod hints;
pub mod host;
pub mod job;
pub mod lines;
pub mod path;
pub mod plan;
pub mod redact;
pub mod results;
pub mod routes;
pub mod run;
pub mod settings;
pub mod spec;
pub mod split;
pub mod step;
pub mod text;
