//! The git command line.

mod command;
pub mod lfs;
pub mod objects;
mod refs;
mod repo;
pub mod snapshot;

pub use self::command::{Git, both, fields, quoted};
pub use self::repo::Repo;
