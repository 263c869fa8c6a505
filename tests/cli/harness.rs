//! Throwaway repositories with a home and a cache of their own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-regression-proof");

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// A shell library whose `add` subtracts, with a test and a fix.
pub const BASE: Files =
    &[("lib.sh", "add() { echo $(($1 - $2)); }\n"), ("README.md", "calc\n"), (".gitignore", "out/\n")];
pub const TEST: Files =
    &[("tests/add.sh", ". ./lib.sh\n[ \"$(add 2 3)\" = 5 ] || { echo 'wrong sum'; exit 1; }\n")];
/// Passes with or without the fix.
pub const VACUOUS: Files = &[("tests/add.sh", ". ./lib.sh\n[ \"$(add 2 0)\" = 2 ]\n")];
pub const FIX: Files = &[("lib.sh", "add() { echo $(($1 + $2)); }\n")];
pub const RUN: &str = "sh tests/add.sh";

pub fn source_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Repo {
    _temporary: tempfile::TempDir,
    /// The folder around the repository. Commands know it as `$OUTSIDE`.
    pub outside: PathBuf,
    pub path: PathBuf,
    pub env: BTreeMap<String, OsString>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Repo {
    /// `files` are committed on `main`, and the branch `fix` is checked out.
    pub fn new(files: Files) -> Self {
        let repo = Self::empty();
        repo.sh("git init -q -b main");
        repo.commit(files).sh("git switch -q -c fix");
        repo
    }

    /// The shell library with its test and fix, uncommitted.
    pub fn fixed() -> Self {
        let repo = Self::new(BASE);
        repo.write(TEST).write(FIX);
        repo
    }

    /// The shell library, with its test committed as the branch `red` and its fix on top.
    pub fn with_red_commit() -> Self {
        let repo = Self::new(BASE);
        repo.commit(TEST).sh("git branch red");
        repo.commit(FIX);
        repo
    }

    /// The shell library, with red and green recorded.
    pub fn recorded(command: &str) -> Self {
        let repo = Self::new(BASE);
        repo.write(TEST).rp(&["red", command]).exits(0);
        repo.write(FIX).rp(&["green", command]).exits(0);
        repo
    }

    pub fn empty() -> Self {
        // The usual prefix would make it a hidden folder.
        let temporary = tempfile::TempDir::with_prefix("proof-test-").unwrap();
        let outside = temporary.path().canonicalize().unwrap();
        let path = outside.join("my repo");
        fs::create_dir(&path).unwrap();
        fs::write(outside.join("gitconfig"), "[user]\nname = test\nemail = test@example.com\n").unwrap();
        let is_inherited = |name: &str| {
            !["GIT_", "GITHUB_", "PYTHON", "CARGO_TARGET", "VIRTUAL_ENV", "CI", "NO_COLOR", "XDG_"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let mut repo = Self {
            _temporary: temporary,
            outside: outside.clone(),
            path,
            env: inherited.filter(|(name, _)| is_inherited(name)).collect(),
        };
        repo.put_first_on_path(Path::new(BINARY).parent().unwrap());
        repo.set("GIT_CONFIG_GLOBAL", outside.join("gitconfig")).set("GIT_CONFIG_NOSYSTEM", "1");
        // The home folder is the test's own. Toolchains and download caches stay where they are.
        let home = PathBuf::from(&repo.env["HOME"]);
        for (name, usual) in
            [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("npm_config_userconfig", ".npmrc")]
        {
            repo.env.entry(name.to_owned()).or_insert_with(|| home.join(usual).into());
        }
        fs::create_dir(outside.join("home")).unwrap();
        repo.set("HOME", outside.join("home"));
        repo.set("XDG_CACHE_HOME", outside.join("cache")).set("OUTSIDE", outside);
        repo
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    pub fn put_first_on_path(&mut self, folder: &Path) {
        let path = std::env::join_paths(
            [folder.to_owned()].into_iter().chain(std::env::split_paths(&self.env["PATH"])),
        );
        self.set("PATH", path.unwrap());
    }

    pub fn write(&self, files: Files) -> &Self {
        for (name, text) in files {
            let path = self.path.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self
    }

    pub fn commit(&self, files: Files) -> &Self {
        self.write(files).sh("git add -A && git commit -q --allow-empty -m change");
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.path).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub fn try_sh(&self, line: &str) -> Ran {
        Ran::of(self.command("sh").args(["-c", line]))
    }

    #[track_caller]
    pub fn sh(&self, line: &str) -> Ran {
        self.try_sh(line).exits(0)
    }

    pub fn rp(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command("git").arg("regression-proof").args(arguments))
    }

    pub fn json(&self, arguments: &[&str]) -> Ran {
        self.rp(&[&["--json"], arguments].concat())
    }

    pub fn status(&self) -> Ran {
        self.json(&["status"])
    }

    /// Runs a command of commit mode, and demands that it leaves the repository alone.
    #[track_caller]
    pub fn isolated(&self, arguments: &[&str]) -> Ran {
        let before = self.contents();
        let ran = self.json(arguments);
        self.is_unchanged_since(&before);
        ran
    }

    #[track_caller]
    pub fn prove(&self, arguments: &[&str]) -> Ran {
        self.isolated(&[&["prove"], arguments].concat())
    }

    #[track_caller]
    pub fn verify(&self, arguments: &[&str]) -> Ran {
        self.isolated(&[&["verify-commits", "--red-ref", "red"], arguments, &[RUN]].concat())
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(BINARY).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Every file, `.git` and ignored ones too, but the two places that the tool may write.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        Self::contents_of(&self.path)
    }

    /// The same for everything around the repository too, but the cache.
    pub fn all_contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        Self::contents_of(&self.outside)
    }

    fn contents_of(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
        let is_the_tools =
            |name: &std::ffi::OsStr| name == ".regression-proof" || name == "git-regression-proof";
        let walk =
            walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| !is_the_tools(entry.file_name()));
        let files = walk
            .flatten()
            .filter(|entry| !entry.file_type().is_dir() && !entry.path().ends_with("info/exclude"));
        let content = |path: &Path| {
            path.read_link()
                .map(|target| target.into_os_string().into_vec())
                .or_else(|_| fs::read(path))
                .unwrap()
        };
        files.map(|entry| (entry.path().to_owned(), content(entry.path()))).collect()
    }

    #[track_caller]
    pub fn is_unchanged_since(&self, before: &BTreeMap<PathBuf, Vec<u8>>) {
        let after = self.contents();
        let changed: Vec<_> = before
            .keys()
            .chain(after.keys())
            .filter(|path| before.get(*path) != after.get(*path))
            .take(5)
            .collect();
        assert!(changed.is_empty(), "the repository changed: {changed:?}");
    }

    /// Waits until a command has written its process id to `$OUTSIDE/pid`.
    pub fn pid(&self) -> String {
        let read = || fs::read_to_string(self.outside.join("pid")).ok().filter(|pid| pid.ends_with('\n'));
        eventually(|| read().is_some());
        read().unwrap().trim().to_owned()
    }

    pub fn is_alive(&self, pid: &str) -> bool {
        self.try_sh(&format!("ps -o stat= -p {pid} | grep -qv Z")).code == Some(0)
    }
}

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("it never came about");
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    fn transcript(&self) -> String {
        format!(
            "\n--- stderr\n{}\n--- stdout\n{}",
            git_regression_proof::model::text::tail(&self.err, 4000),
            self.out
        )
    }

    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("stdout is not JSON{}", self.transcript()))
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.transcript());
        self
    }

    #[track_caller]
    pub fn gives(self, verdict: &str, reason: &str) -> Self {
        let value = self.value();
        assert_eq!(
            (value["verdict"].as_str(), value["reason"].as_str().unwrap_or_default()),
            (Some(verdict), reason),
            "{}",
            self.transcript()
        );
        self
    }

    #[track_caller]
    pub fn proves(self) -> Self {
        self.gives("proven", "").exits(0)
    }

    #[track_caller]
    pub fn proves_by(self, tests: &[&str]) -> Self {
        let proven = self.proves();
        assert_eq!(proven.value()["failToPass"], serde_json::json!(tests));
        proven
    }

    /// Looks in the answer, or in the error that took its place, but never in the echoed command or its output.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let error = self.err.rfind('×').map_or("", |at| &self.err[at..]);
        assert!(self.out.contains(words) || error.contains(words), "no {words:?}{}", self.transcript());
        self
    }

    /// Looks in stderr.
    #[track_caller]
    pub fn logs(self, words: &str) -> Self {
        assert!(self.err.contains(words), "no {words:?}{}", self.transcript());
        self
    }

    #[track_caller]
    pub fn warns(self, codes: &[&str]) -> Self {
        let value = self.value();
        let found: Vec<_> =
            value["warnings"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect();
        assert_eq!(found, codes, "{}", self.transcript());
        self
    }

    /// Pastes the suggested command into a shell.
    #[track_caller]
    pub fn next(&self, repo: &Repo) -> Self {
        let line = self.value()["next"].as_str().unwrap().replacen(
            "git regression-proof",
            "git regression-proof --json",
            1,
        );
        repo.try_sh(&line)
    }

    /// A row of the body's table.
    pub fn row(&self, label: &str) -> &str {
        self.out
            .lines()
            .find_map(|line| line.strip_prefix(&format!("| {label} | "))?.strip_suffix(" |"))
            .unwrap()
    }
}
