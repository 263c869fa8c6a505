//! What the commands do. They differ only in the plan that they give the judge.

pub mod audit;
pub mod base;
mod checkout;
mod context;
mod execute;
mod facts;
mod harmless;
pub mod prove;
pub mod record;
mod request;
pub mod status;

pub use self::context::Context;
