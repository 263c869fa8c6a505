//! Finds processes that left the command's group, as daemons do. Only Linux lets us adopt them.

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, getpid, waitid, waitpid};

/// Orphans become our children instead of init's.
pub fn adopt() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Reaps orphans that have ended, so that a test which waits for one to vanish sees it go.
pub fn bury(command: Pid) {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if matches!(waitid(WaitId::All, options), Ok(Some(_))) {
        living(command);
    }
}

/// The orphans that still run. Those that have ended are reaped on the way.
pub fn living(command: Pid) -> Vec<Pid> {
    let own_session = session_of(getpid());
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        // Our own helpers, such as git, share our session.
        .filter(|&pid| pid != command && is_our_child(pid) && session_of(pid) != own_session)
        .filter(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)))
        .collect()
}

/// A session that began outside our PID namespace, as under `docker exec`, is 0, which rustix cannot hold.
fn session_of(pid: Pid) -> Option<nix::unistd::Pid> {
    nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid.as_raw_pid()))).ok()
}

fn is_our_child(pid: Pid) -> bool {
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}
