//! Finds processes that left the command's group, as daemons do. Only Linux lets us adopt them.

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, getpid, waitid, waitpid};

const PEEK: WaitIdOptions = WaitIdOptions::EXITED.union(WaitIdOptions::NOHANG).union(WaitIdOptions::NOWAIT);

pub struct Strays {
    /// Children from before the run, such as a database that was started ahead of `exec`.
    inherited: Vec<Pid>,
}

impl Strays {
    /// From now on, orphans become our children instead of init's.
    pub fn adopt() -> Self {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(getpid()));
        let has_children = waitid(WaitId::All, PEEK).is_ok();
        Self { inherited: if has_children { children_in_other_sessions().collect() } else { Vec::new() } }
    }

    /// Reaps orphans that have ended, so that a test which waits for one to vanish sees it go.
    pub fn reap(&self, command: Pid) {
        if matches!(waitid(WaitId::All, PEEK), Ok(Some(_))) {
            self.living(command);
        }
    }

    /// The orphans that still run. Those that have ended are reaped on the way.
    pub fn living(&self, command: Pid) -> Vec<Pid> {
        children_in_other_sessions()
            .filter(|&pid| pid != command && matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)))
            .filter(|pid| !self.inherited.contains(pid))
            .collect()
    }
}

/// Our own helpers, such as git, share our session.
fn children_in_other_sessions() -> impl Iterator<Item = Pid> {
    let own_session = session_of(getpid());
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .filter(move |&pid| waitid(WaitId::Pid(pid), PEEK).is_ok() && session_of(pid) != own_session)
}

/// A session that began outside our PID namespace, as under `docker exec`, is 0, which rustix cannot hold.
fn session_of(pid: Pid) -> Option<nix::unistd::Pid> {
    nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid.as_raw_pid()))).ok()
}
