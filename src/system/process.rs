//! Starts commands.

#![expect(clippy::disallowed_methods, reason = "this is one of the two places that start programs")]

use std::ffi::{OsStr, OsString};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::environment::{self, Environment};
use super::unix::confinement::confined;
use super::unix::files;
use super::unix::session::{self, Strays};
use crate::error::{Doing, Error, Result};
use crate::model::run::Ending;
use crate::model::text::{quote, shell_line};

const ANSWER_TIME: Duration = Duration::from_secs(20);
/// What shells exit with for a program that is not there.
const NOT_FOUND: i32 = 127;
/// Starts the name of each step's own temporary folder.
pub const TEMPORARY_PREFIX: &str = "rp-";
pub struct Launch<'a> {
    /// The program and its arguments.
    pub argv: &'a [OsString],
    pub folder: &'a Path,
    pub environment: &'a Environment,
    pub timeout: Duration,
    /// Where it may write, beside its own temporary folder. `None` lets it write anywhere.
    pub writable: Option<&'a [PathBuf]>,
}

/// The words that have `sh` run a line.
pub fn shell(line: &str) -> Vec<OsString> {
    // macOS takes these away from `sh` as it starts.
    let is_protected = |name: &str| cfg!(target_os = "macos") && name.starts_with("DYLD_");
    let variables =
        environment::inherited().iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let exports = variables.filter(|(name, _)| is_protected(name));
    let exports: Vec<_> = exports.map(|(name, value)| format!("export {name}={}; ", quote(value))).collect();
    ["sh", "-c", "--", &(exports.concat() + line)].map(OsString::from).to_vec()
}

/// The file that a shell in `folder` would run for `program`.
pub fn find_program(program: &OsStr, folder: &Path, environment: &Environment) -> Option<PathBuf> {
    if Path::new(program).components().count() > 1 {
        return Some(folder.join(program)).filter(|file| files::can_run(file));
    }
    let path = std::env::split_paths(environment.get(OsStr::new("PATH"))?);
    path.map(|place| folder.join(place).join(program)).find(|file| files::can_run(file))
}

/// `take` gets stdout and stderr as they come, and an empty slice now and then while both are silent.
pub fn run(launch: &Launch, take: &mut dyn FnMut(&[u8])) -> Result<Ending> {
    let name = launch.argv[0].to_string_lossy();
    let Some(program) = find_program(&launch.argv[0], launch.folder, launch.environment) else {
        take(format!("{name}: command not found\n").as_bytes());
        return Ok(Ending::Exited(NOT_FOUND));
    };
    let failed = |cause: io::Error| Error::could_not_run(format!("cannot run {name}: {cause}"));
    let (output, writer) = session::pipe().map_err(failed)?;
    let strays = Strays::adopt();
    let temporary = temporary_folder().doing("create", "a temporary folder")?;
    let start = |argv: Vec<OsString>| {
        // The expression holds the pipe's writing end, so it must not outlive this statement.
        duct::cmd(&argv[0], &argv[1..])
            .dir(launch.folder)
            .full_env(environment_of(launch, temporary.path()))
            .stdin_null()
            .stderr_to_stdout()
            .stdout_file(writer)
            .unchecked()
            .before_spawn(session::in_a_new_session)
            .start()
    };
    let argv = [&[program.into()], &launch.argv[1..]].concat();
    let started = match launch.writable {
        Some(folders) => confined(&[folders, &[temporary.path().to_owned()]].concat(), argv, start),
        None => start(argv),
    };
    let child = match started {
        // A script's interpreter is missing.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            take(format!("{name}: {cause}\n").as_bytes());
            return Ok(Ending::Exited(NOT_FOUND));
        }
        started => started.map_err(failed)?,
    };
    thread::scope(|scope| {
        let supervisor = scope.spawn(|| {
            let _watchdog = Watchdog::over(&child, temporary.path());
            session::wait(&child, launch.timeout, &strays)
        });
        session::drain(output, take, || supervisor.is_finished());
        supervisor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
    .map_err(failed)
}

fn environment_of(launch: &Launch, temporary: &Path) -> Environment {
    let mut environment = launch.environment.clone();
    environment.insert("PWD".into(), launch.folder.into());
    environment.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), temporary.into())));
    // The JVM ignores those. Its options are set wherever it has been given a home.
    if let Some(options) = environment.get_mut(OsStr::new(environment::JVM_OPTIONS)) {
        options.push(format!(" {}", shell_line(&[format!("-Djava.io.tmpdir={}", temporary.display())])));
    }
    environment
}

/// Whether the system lets a confined command write inside `folder`, and nowhere else.
pub fn can_confine(folder: &Path) -> bool {
    let (Ok(allowed), Ok(forbidden)) = (tempfile::tempdir_in(folder), tempfile::tempdir_in(folder)) else {
        return false;
    };
    let [inside, outside] = [&allowed, &forbidden].map(|it| it.path().join("probe"));
    let argv = [
        "sh".as_ref(),
        "-c".as_ref(),
        r#"true >"$0"; true >"$1""#.as_ref(),
        inside.as_os_str(),
        outside.as_os_str(),
    ];
    let start =
        |argv: Vec<OsString>| duct::cmd(&argv[0], &argv[1..]).stdin_null().stderr_null().unchecked().run();
    let ran = confined(&[allowed.path().to_owned(), "/dev".into()], argv.map(OsString::from).to_vec(), start);
    ran.is_ok() && inside.exists() && !outside.exists()
}

/// What one run leaves here never reaches another. The path is short, since that of a socket must be.
fn temporary_folder() -> io::Result<tempfile::TempDir> {
    let usual = Some(std::env::temp_dir()).filter(|folder| folder.as_os_str().len() <= 24);
    let create = |folder: &Path| tempfile::TempDir::with_prefix_in(TEMPORARY_PREFIX, folder.canonicalize()?);
    usual
        .and_then(|folder| create(&folder).ok())
        .map_or_else(|| create("/tmp".as_ref()).or_else(|_| create(&std::env::temp_dir())), Ok)
}

/// Ends the command's group and removes its temporary folder if the tool itself is killed, which closes the pipe that it reads.
struct Watchdog {
    shell: duct::Handle,
    _lifeline: io::PipeWriter,
}

impl Watchdog {
    fn over(child: &duct::Handle, temporary: &Path) -> Option<Self> {
        let (reader, lifeline) = io::pipe().ok()?;
        let script = format!("read -r _; kill -s KILL -- -{}; rm -rf -- \"$0\"", child.pids().first()?);
        let shell = duct::cmd("sh", ["-c".as_ref(), script.as_ref(), temporary.as_os_str()])
            .stdin_file(reader)
            .stdout_null()
            .stderr_null()
            .unchecked();
        let apart = shell.before_spawn(session::in_a_new_group);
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
    let program = find_program(program.as_ref(), folder, environment::inherited())?;
    // A question is no reason to download the program that would answer it.
    let mut environment = environment::inherited().clone();
    environment
        .extend(crate::ecosystem::offline::SETTINGS.iter().map(|&(name, value)| (name.into(), value.into())));
    let asked = duct::cmd(program, arguments)
        .dir(folder)
        .full_env(environment)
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
