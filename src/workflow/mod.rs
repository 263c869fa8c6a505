//! What the commands do. They differ only in the trees that they hand to `execute`.

pub mod audit;
mod checkout;
mod context;
mod execute;
mod orders;
pub mod record;
pub mod replay;
pub mod status;

pub use self::context::Context;
