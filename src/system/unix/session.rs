//! Watches over a command in a session of its own, and sees to it that nothing outlives it.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::signals;
pub use super::strays::Strays;
use crate::model::run::Ending;

const TICK: Duration = Duration::from_millis(25);
/// How long a command may clean up after it is told to stop.
const GRACE: Duration = Duration::from_secs(2);
/// How long its background children get, first to finish by themselves and then to clean up.
const STRAGGLER_GRACE: Duration = Duration::from_millis(100);
const PIPE_BYTES: usize = 1 << 20;

/// A pipe that is large enough for a command to go on while its output is digested.
pub fn pipe() -> io::Result<(PipeReader, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&reader, PIPE_BYTES);
    Ok((reader, writer))
}

/// So that Ctrl-C at the terminal does not reach it.
pub fn in_a_new_group(command: &mut std::process::Command) -> io::Result<()> {
    command.process_group(0);
    Ok(())
}

/// Waits for the leader of a session, and then ends whatever it left running.
pub fn wait(child: &duct::Handle, timeout: Duration, strays: &Strays) -> io::Result<Ending> {
    let group = child.pids().first().and_then(|&pid| Pid::from_raw(pid.try_into().ok()?));
    let group = group.ok_or(io::ErrorKind::NotFound)?;
    let ending = supervise(child, group, timeout, strays);
    end_stragglers(group, strays);
    ending
}

/// Without a terminal, a password prompt fails at once instead of hanging.
#[expect(unsafe_code)]
pub fn in_a_new_session(command: &mut std::process::Command) -> io::Result<()> {
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    Ok(())
}

fn supervise(child: &duct::Handle, group: Pid, timeout: Duration, strays: &Strays) -> io::Result<Ending> {
    let started = Instant::now();
    let (ending, signal) = loop {
        let exited = child.wait_timeout(TICK.min(timeout))?;
        match (signals::received(), exited) {
            (Some(signal), _) => break (Ending::Interrupted, signal),
            (None, Some(output)) => {
                return Ok(output
                    .status
                    .code()
                    .map_or(Ending::Signalled(output.status.signal().unwrap_or(0)), Ending::Exited));
            }
            (None, None) if started.elapsed() >= timeout => break (Ending::TimedOut, Signal::TERM),
            (None, None) => strays.reap(group),
        }
    };
    let _ = kill_process_group(group, signal);
    if child.wait_timeout(GRACE)?.is_none() {
        let _ = kill_process_group(group, Signal::KILL);
        child.wait()?;
    }
    Ok(ending)
}

fn end_stragglers(group: Pid, strays: &Strays) {
    for (signal, patience) in
        [(None, STRAGGLER_GRACE), (Some(Signal::TERM), STRAGGLER_GRACE), (Some(Signal::KILL), GRACE)]
    {
        let started = Instant::now();
        while started.elapsed() < patience {
            let alive = strays.living(group);
            if alive.is_empty() && test_kill_process_group(group).is_err() {
                return;
            }
            if let Some(signal) = signal {
                let _ = kill_process_group(group, signal);
                for stray in alive {
                    let _ = rustix::process::kill_process(stray, signal);
                }
            }
            thread::sleep(TICK);
        }
    }
}

/// A process that escaped may hold the pipe open for ever, so its end of file is not waited for.
pub fn drain(mut output: PipeReader, take: &mut dyn FnMut(&[u8]), is_over: impl Fn() -> bool) {
    let mut buffer = vec![0; 128 << 10];
    let patience = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
    let mut left_after_the_end = 2 * PIPE_BYTES;
    while left_after_the_end > 0 {
        let was_over = is_over();
        if poll(&mut [PollFd::new(&output, PollFlags::IN)], Some(&patience)).unwrap_or(0) == 0 {
            if was_over {
                return;
            }
            take(&[]);
            continue;
        }
        match output.read(&mut buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(length) => {
                take(&buffer[..length]);
                left_after_the_end =
                    left_after_the_end.saturating_sub(if was_over { length.max(4096) } else { 0 });
            }
        }
    }
}
