//! Has the system refuse every write outside some folders: Landlock on Linux, `sandbox-exec` on macOS.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

/// Calls `start` with the words that run `argv` so that it can write only below `writable`.
#[cfg(target_os = "linux")]
pub fn confined<T: Send>(
    writable: &[PathBuf],
    argv: Vec<OsString>,
    start: impl FnOnce(Vec<OsString>) -> io::Result<T> + Send,
) -> io::Result<T> {
    // Landlock binds one thread and what it starts, so the tool itself stays free.
    std::thread::scope(|scope| {
        let thread = scope
            .spawn(|| restrict_this_thread(writable).map_err(io::Error::other).and_then(|()| start(argv)));
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(target_os = "linux")]
fn restrict_this_thread(writable: &[PathBuf]) -> Result<(), landlock::RulesetError> {
    use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr};

    let writing = AccessFs::from_write(ABI::V3);
    Ruleset::default()
        // The first version refuses every move between two folders, which build tools need.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writing)?
        .create()?
        .add_rules(landlock::path_beneath_rules(writable, writing))?
        .restrict_self()
        .map(drop)
}

/// Calls `start` with the words that run `argv` so that it can write only below `writable`.
#[cfg(not(target_os = "linux"))]
pub fn confined<T>(
    writable: &[PathBuf],
    argv: Vec<OsString>,
    start: impl FnOnce(Vec<OsString>) -> io::Result<T>,
) -> io::Result<T> {
    // The folders are passed as parameters, so their names need no escaping.
    let allowed: Vec<_> = (0..writable.len()).map(|at| format!("(subpath (param \"P{at}\"))")).collect();
    let profile =
        format!("(version 1) (allow default) (deny file-write*) (allow file-write* {})", allowed.join(" "));
    let mut words: Vec<OsString> = vec!["/usr/bin/sandbox-exec".into(), "-p".into(), profile.into()];
    for (at, folder) in writable.iter().enumerate() {
        words.extend(["-D".into(), format!("P{at}={}", folder.display()).into()]);
    }
    words.extend(argv);
    start(words)
}
