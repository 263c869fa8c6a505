//! Everything that people and programs read, made from an assessment. Nothing here does I/O.

pub mod annotations;
pub mod cause;
pub mod escape;
mod explain;
pub mod gate;
mod invocation;
pub mod json;
pub mod man;
pub mod markdown;
mod notes;
mod origin;
pub mod phrase;
pub mod section;
pub mod stop_hook;
pub mod terminal;
pub mod view;

pub const PROGRAM: &str = "git regression-proof";
