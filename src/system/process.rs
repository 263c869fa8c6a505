//! Runs a command in a session of its own, and sees to it that nothing outlives the run.
#![expect(clippy::disallowed_methods, reason = "this is one of the two places that start programs")]

use std::io::{self, PipeReader, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::environment::Environment;
use super::signals;
use super::strays::Strays;
use crate::error::{Error, Result};
use crate::model::run::Ending;
use crate::model::text::quote;

const TICK: Duration = Duration::from_millis(25);
/// How long a command may clean up after it is told to stop.
const GRACE: Duration = Duration::from_secs(2);
/// How long its background children get, first to finish by themselves and then to clean up.
const STRAGGLER_GRACE: Duration = Duration::from_millis(100);
const ANSWER_TIME: Duration = Duration::from_secs(20);
const PIPE_BYTES: usize = 1 << 20;

pub struct Launch<'a> {
    pub line: &'a str,
    pub folder: &'a Path,
    pub environment: &'a Environment,
    pub timeout: Duration,
}

/// `take` gets stdout and stderr as they come, and an empty slice now and then while both are silent.
pub fn run(launch: &Launch, take: &mut dyn FnMut(&[u8])) -> Result<Ending> {
    let failed = |cause: io::Error| Error::could_not_run(format!("cannot run the command with sh: {cause}"));
    let (output, writer) = io::pipe().map_err(failed)?;
    let strays = Strays::adopt();
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&output, PIPE_BYTES);
    let mut environment = launch.environment.clone();
    environment.insert("PWD".into(), launch.folder.into());
    let temporary = temporary_folder()
        .map_err(|cause| Error::repository(format!("cannot create a temporary folder: {cause}")))?;
    environment.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), temporary.path().into())));
    // macOS takes these away from `sh` as it starts.
    let protected = environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let exports = protected.filter(|(name, _)| cfg!(target_os = "macos") && name.starts_with("DYLD_"));
    let line: String = exports
        .map(|(name, value)| format!("export {name}={}; ", quote(value)))
        .chain([launch.line.to_owned()])
        .collect();
    // The expression holds the pipe's writing end, so it must not outlive this statement.
    let child = duct::cmd("sh", ["-c", "--", &line])
        .dir(launch.folder)
        .full_env(environment)
        .stdin_null()
        .stderr_to_stdout()
        .stdout_file(writer)
        .unchecked()
        .before_spawn(in_a_new_session)
        .start()
        .map_err(failed)?;
    let group = child.pids().first().and_then(|&pid| Pid::from_raw(pid.try_into().ok()?));
    let group = group.ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;

    thread::scope(|scope| {
        let supervisor = scope.spawn(|| {
            let watchdog = Watchdog::over(group, temporary.path());
            let ending = supervise(&child, group, launch.timeout, &strays);
            end_stragglers(group, &strays);
            drop(watchdog);
            ending
        });
        drain(output, take, || supervisor.is_finished());
        supervisor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
    .map_err(failed)
}

/// What one run leaves here never reaches another. The path is short, since that of a socket must be.
fn temporary_folder() -> io::Result<tempfile::TempDir> {
    let usual = Some(std::env::temp_dir()).filter(|folder| folder.as_os_str().len() <= 24);
    let create = |folder: &Path| tempfile::TempDir::with_prefix_in("rp-", folder.canonicalize()?);
    usual
        .and_then(|folder| create(&folder).ok())
        .map_or_else(|| create("/tmp".as_ref()).or_else(|_| create(&std::env::temp_dir())), Ok)
}

/// Without a terminal, a password prompt fails at once instead of hanging.
#[expect(unsafe_code, clippy::unnecessary_wraps)]
fn in_a_new_session(command: &mut std::process::Command) -> io::Result<()> {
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
            (None, None) => strays.bury(group),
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
fn drain(mut output: PipeReader, take: &mut dyn FnMut(&[u8]), is_over: impl Fn() -> bool) {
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

/// Ends the command's group and removes its temporary folder if the tool itself is killed, which closes the pipe that it reads.
struct Watchdog {
    shell: duct::Handle,
    _lifeline: io::PipeWriter,
}

impl Watchdog {
    fn over(group: Pid, temporary: &Path) -> Option<Self> {
        let (reader, lifeline) = io::pipe().ok()?;
        let script = format!("read -r _; kill -s KILL -- -{}; rm -rf -- \"$0\"", group.as_raw_nonzero());
        let shell = duct::cmd("sh", ["-c".as_ref(), script.as_ref(), temporary.as_os_str()])
            .stdin_file(reader)
            .stdout_null()
            .stderr_null()
            .unchecked();
        let apart = shell.before_spawn(|command| {
            command.process_group(0);
            Ok(())
        });
        Some(Self { shell: apart.start().ok()?, _lifeline: lifeline })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.shell.kill().and_then(|()| self.shell.wait().map(drop));
    }
}

/// What a program prints, for a quick question. `None` if it fails or takes too long.
pub fn ask(program: &str, arguments: &[&str], folder: &Path) -> Option<String> {
    let mut answer = tempfile::tempfile().ok()?;
    let asked = duct::cmd(program, arguments)
        .dir(folder)
        .stdin_null()
        .stderr_null()
        .stdout_file(answer.try_clone().ok()?);
    let asked = asked.start().ok()?;
    if asked.wait_timeout(ANSWER_TIME).ok()?.is_none() {
        return asked.kill().ok().and(None);
    }
    answer.rewind().ok()?;
    Some(io::read_to_string(answer).ok()?.trim_end().to_owned())
}
