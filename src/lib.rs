//! The parts of `git regression-proof`. This is no public API: the command line is the interface.
//!
//! Imports point down this list, which `tests/layers.rs` checks, and everything below `system` is pure.

pub mod commands;
pub mod workflow;

pub mod system;

pub mod render;

pub mod legacy;

pub mod judge;

pub mod split;

pub mod capture;
pub mod ecosystem;

pub mod runner;

pub mod options;
pub mod paths;

pub mod model;

pub mod error;
pub mod exit;

/// Property tests try the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
