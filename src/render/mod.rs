//! Everything that people and programs read, made from an assessment. Nothing here does I/O.

pub mod escape;
mod explain;
mod invocation;
pub mod json;
pub mod man;
pub mod markdown;
mod notes;
pub mod phrase;
pub mod section;
pub mod terminal;
pub mod view;

use serde::Serialize;

pub const PROGRAM: &str = "git regression-proof";

/// The public name of an enum's variant, such as `red-passed`.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}
