//! The evidence folder. A kill at any moment leaves the old file or the new one.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, BufWriter, Read, Write};

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::disk::{self, if_present};
use super::git::Repo;
use super::sandbox::Sandbox;
use crate::error::{Doing, Error, Result};
use crate::model::evidence::{FORMAT_VERSION, Report};
use crate::model::settings::{Config, EVIDENCE_FOLDER, SETTINGS_LIMIT};

const EXCLUDE_LINE: &str = "/.regression-proof/";
const REPORT_LIMIT: u64 = 256 << 20;

pub struct Store<'a> {
    repo: &'a Repo,
    pub folder: Utf8PathBuf,
}

/// The report, or an empty one and why the stored one cannot be read.
pub struct Stored {
    pub report: Report,
    pub damage: Option<String>,
}

impl<'a> Store<'a> {
    /// A cloned repository must not be able to supply evidence or commands.
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let folder = repo.top.join(EVIDENCE_FOLDER);
        if repo.tracks_evidence {
            return Err(Error::repository(format!(
                "{EVIDENCE_FOLDER} is tracked by git, so it cannot be trusted"
            ))
            .help(format!("run `git rm -r {EVIDENCE_FOLDER}` at the top level")));
        }
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return Err(Error::repository(format!("{EVIDENCE_FOLDER} is a link or a file, not a folder"))
                .help(format!("run `rm {EVIDENCE_FOLDER}` at the top level")));
        }
        Ok(Self { repo, folder })
    }

    /// `None` if there is no config file.
    pub fn config(&self) -> Result<Option<Config>> {
        let path = self.folder.join("config.json");
        let bytes = if_present(disk::read_start(path.as_ref(), SETTINGS_LIMIT + 1)).doing("read", &path)?;
        bytes.map(|bytes| Config::parse(&bytes)).transpose()
    }

    pub fn write_config(&self, config: &Config) -> Result<()> {
        let _lock = self.lock()?;
        self.replace("config.json", |file| serde_json::to_writer_pretty(file, config))
    }

    pub fn read(&self) -> Result<Stored> {
        let path = self.folder.join("report.json");
        let parsed =
            if_present(File::open(&path)).doing("read", &path)?.map(|file| parse(&file, &path)).transpose();
        Ok(match parsed {
            Ok(report) => Stored { report: report.unwrap_or_default(), damage: None },
            Err(damage) => Stored { report: Report::default(), damage: Some(damage) },
        })
    }

    /// Reads, changes and writes the report under one lock.
    pub fn update(&self, change: impl FnOnce(&mut Report)) -> Result<Report> {
        let _lock = self.lock()?;
        let Stored { mut report, damage } = self.read()?;
        if damage.is_some() {
            let names =
                (1..u32::MAX).map(|number| self.folder.join(format!("report.unreadable-{number}.json")));
            if let Some(kept) = names.into_iter().find(|name| !name.exists()) {
                self.files()?
                    .copy(kept.as_ref(), self.folder.join("report.json").as_ref())
                    .doing("keep the unreadable report as", &kept)?;
            }
        }
        change(&mut report);
        report.evidence.trim();
        self.replace("report.json", |file| serde_json::to_writer(file, &report))?;
        Ok(report)
    }

    pub fn is_excluded(&self) -> bool {
        fs::read(&self.repo.exclude).is_ok_and(|bytes| has_exclude_line(&bytes))
    }

    /// Creates the folder, and hides it from git.
    pub fn prepare(&self) -> Result<()> {
        if !self.is_excluded() {
            self.exclude().doing("add a line to", &self.repo.exclude)?;
        }
        self.files().map(drop)
    }

    fn files(&self) -> Result<Sandbox> {
        Sandbox::create(&self.folder, 0o777).doing("create", &self.folder)
    }

    #[expect(clippy::disallowed_methods, reason = "this line is all that the tool adds to the repository")]
    fn exclude(&self) -> io::Result<()> {
        self.repo.exclude.parent().map(fs::create_dir_all).transpose()?;
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(&self.repo.exclude)?;
        file.lock()?;
        let mut known = Vec::new();
        file.read_to_end(&mut known)?;
        if has_exclude_line(&known) {
            return Ok(());
        }
        let separator = if known.is_empty() || known.ends_with(b"\n") { "" } else { "\n" };
        file.write_all(format!("{separator}{EXCLUDE_LINE}\n").as_bytes())
    }

    fn lock(&self) -> Result<File> {
        self.prepare()?;
        File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder)).doing("lock", &self.folder)
    }

    fn replace(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<File>) -> serde_json::Result<()>,
    ) -> Result<()> {
        let (path, draft) = (self.folder.join(name), self.folder.join("draft"));
        let files = self.files()?;
        let write = || {
            let mut file = BufWriter::new(files.create_file(&draft)?);
            fill(&mut file)?;
            file.write_all(b"\n")?;
            file.into_inner()?.sync_data()?;
            files.rename(&draft, &path)
        };
        write().inspect_err(|_| drop(files.remove(&draft))).doing("write", &path)
    }

    pub fn log_path(&self, side: &str) -> Utf8PathBuf {
        self.folder.join(format!("logs/{side}.log"))
    }

    pub fn open_log(&self, side: &str) -> Result<File> {
        self.files()?.append_to(self.log_path(side)).doing("write", self.log_path(side))
    }

    pub fn remove_logs(&self, sides: &[&str]) -> Result<()> {
        let files = self.files()?;
        sides
            .iter()
            .map(|side| self.log_path(side))
            .try_for_each(|log| files.remove(&log).doing("remove", &log))
    }

    pub fn remove(&self) -> Result<()> {
        Sandbox::open(&self.repo.top).and_then(|top| top.remove(&self.folder)).doing("remove", &self.folder)
    }
}

fn has_exclude_line(bytes: &[u8]) -> bool {
    bytes.lines().any(|line| line.trim_with(|c| c == '/' || c == ' ') == EVIDENCE_FOLDER.as_bytes())
}

fn parse(file: &File, path: &Utf8Path) -> Result<Report, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let newer = |version| format!("its format version is {version}, and this program reads {FORMAT_VERSION}");
    if file.metadata().is_ok_and(|found| found.len() > REPORT_LIMIT) {
        return Err("it is larger than the limit of 256 MiB".to_owned());
    }
    match serde_json::from_reader::<_, Report>(BufReader::new(file)) {
        Ok(report) if report.version == FORMAT_VERSION => Ok(report),
        Ok(report) => Err(newer(report.version)),
        Err(cause) => {
            match File::open(path).ok().and_then(|file| serde_json::from_reader(BufReader::new(file)).ok()) {
                Some(Versioned { version }) if version != FORMAT_VERSION => Err(newer(version)),
                _ => Err(cause.to_string()),
            }
        }
    }
}
