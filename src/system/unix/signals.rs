//! Ctrl-C and its kin. They set a flag, so that children are ended and the report stays whole.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::error::{Doing, Error, Result};

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// A second signal changes nothing: git forwards the first, so one Ctrl-C can arrive twice.
pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal.unsigned_abs() as usize)
            .doing("catch", "signals")?;
    }
    Ok(())
}

pub fn received() -> Option<Signal> {
    Signal::from_named_raw(RECEIVED.load(Ordering::Relaxed).try_into().ok()?)
}

pub fn check() -> Result<()> {
    received().map_or(Ok(()), |_| Err(Error::interrupted()))
}
