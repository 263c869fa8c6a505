//! Every call that only Unix has.

pub mod confinement;
pub mod files;
pub mod memory;
pub mod session;
pub mod signals;
mod strays;
