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
use crate::model::evidence::{Binding, FORMAT_VERSION, Report};
use crate::model::settings::{Config, EVIDENCE_FOLDER, SETTINGS_LIMIT};
use crate::model::text::digest;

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
    /// Whether it is the last that was made in this checkout, so that the logs are its own.
    pub is_latest: bool,
}

impl From<Report> for Stored {
    fn from(report: Report) -> Self {
        Self { report, damage: None, is_latest: true }
    }
}

/// The stop hook's last answer. It lies beside the report, which stays the agent's.
#[derive(Deserialize, serde::Serialize)]
pub struct HookAnswer {
    /// A digest of all that the answer depends on.
    pub question: String,
    pub objection: Option<String>,
}

const HOOK_ANSWER: &str = "stop-hook.json";

/// Reports that a later one on another branch, or about another, has replaced.
const EARLIER: &str = "earlier";
const EARLIER_LIMIT: usize = 200;

fn short_digest(name: Option<&str>) -> String {
    digest(name.unwrap_or_default())[..12].to_owned()
}

fn name_when_earlier(report: &Report) -> String {
    format!("{}-{}.json", short_digest(report.made_on.as_deref()), short_digest(report.is_about()))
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
        self.write_file("config.json", |file| serde_json::to_writer_pretty(file, config))
    }

    /// `None` also if it is damaged, since it can be made again.
    pub fn hook_answer(&self) -> Option<HookAnswer> {
        serde_json::from_slice(
            &disk::read_start(self.folder.join(HOOK_ANSWER).as_ref(), SETTINGS_LIMIT).ok()?,
        )
        .ok()
    }

    pub fn keep_hook_answer(&self, answer: &HookAnswer) -> Result<()> {
        let _lock = self.lock()?;
        self.write_file(HOOK_ANSWER, |file| serde_json::to_writer(file, answer))
    }

    /// The latest report, whichever branch it was made on.
    pub fn read(&self) -> Result<Stored> {
        self.read_file(&self.folder.join("report.json"))
    }

    fn read_file(&self, path: &Utf8Path) -> Result<Stored> {
        let parsed =
            if_present(File::open(path)).doing("read", path)?.map(|file| parse(&file, path)).transpose();
        let (report, damage) = parsed.map_or_else(|damage| (None, Some(damage)), |report| (report, None));
        Ok(Stored {
            report: report.unwrap_or_default(),
            damage,
            is_latest: path.parent() == Some(&self.folder),
        })
    }

    /// The newest first.
    fn earlier_files(&self) -> Vec<Utf8PathBuf> {
        let entries = self.folder.join(EARLIER).read_dir_utf8().into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .map(|entry| (entry.metadata().and_then(|it| it.modified()).ok(), entry.into_path()))
            .collect();
        files.sort();
        files.into_iter().rev().map(|(_, path)| path).collect()
    }

    fn here(&self) -> Result<String> {
        Ok(self.repo.current_branch()?.unwrap_or("HEAD".to_owned()))
    }

    /// The newest report that is `wanted`, with the checkout's artifacts as they are now.
    pub fn find(&self, wanted: impl Fn(&Report) -> bool) -> Result<Option<Stored>> {
        self.find_among(self.read()?, &self.earlier_files(), wanted).map(Result::ok)
    }

    /// Gives `latest` back if none is wanted.
    fn find_among(
        &self,
        latest: Stored,
        files: &[Utf8PathBuf],
        wanted: impl Fn(&Report) -> bool,
    ) -> Result<Result<Stored, Stored>> {
        if wanted(&latest.report) {
            return Ok(Ok(latest));
        }
        for file in files {
            let mut earlier = self.read_file(file)?;
            if earlier.damage.is_none() && wanted(&earlier.report) {
                earlier.report.artifacts = latest.report.artifacts;
                return Ok(Ok(earlier));
            }
        }
        Ok(Err(latest))
    }

    /// The latest report that was made on the current branch, or is about it. Else the latest of all, and false.
    pub fn read_for_this_branch(&self) -> Result<(Stored, bool)> {
        let (here, latest) = (self.here()?, self.read()?);
        if latest.report.made_on.as_ref().is_none_or(|made_on| *made_on == here) {
            return Ok((latest, true));
        }
        let mut files = self.earlier_files();
        files.retain(|file| file.file_name().is_some_and(|name| name.contains(&short_digest(Some(&here)))));
        let found = match self.find_among(latest, &files, |report| report.made_on.as_ref() == Some(&here))? {
            Err(latest) => self.find_among(latest, &files, |report| report.is_about() == Some(&here))?,
            found => found,
        };
        Ok(found.map_or_else(|latest| (latest, false), |found| (found, true)))
    }

    /// Changes this branch's report under one lock. Another branch's is taken over only if it was recorded in the checkout.
    pub fn update(&self, change: impl FnOnce(&mut Report)) -> Result<Report> {
        let _lock = self.lock()?;
        let (Stored { mut report, is_latest, damage }, is_this_branchs) = self.read_for_this_branch()?;
        let is_another = !is_this_branchs && report.evidence.binding != Binding::Checkout;
        if is_another {
            report = Report { artifacts: report.artifacts, ..Report::default() };
        }
        let known = (is_latest && is_this_branchs && damage.is_none())
            .then(|| report.made_on.is_some().then(|| name_when_earlier(&report)));
        change(&mut report);
        self.write_report(report, known)
    }

    /// Stores new evidence. That of other branches is kept.
    pub fn replace(&self, report: Report) -> Result<Report> {
        let _lock = self.lock()?;
        self.write_report(report, None)
    }

    /// `known` is the name under which the latest report would be kept, if it has just been read.
    #[expect(clippy::option_option, reason = "a report of format 1 has no such name")]
    fn write_report(&self, mut report: Report, known: Option<Option<String>>) -> Result<Report> {
        report.evidence.trim();
        let (files, path) = (self.files()?, self.folder.join("report.json"));
        let name_of_latest = match known {
            Some(name) => name,
            None => match self.read()? {
                Stored { damage: Some(_), .. } => {
                    let names = (1..u32::MAX)
                        .map(|number| self.folder.join(format!("report.unreadable-{number}.json")));
                    let kept = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
                    files
                        .copy(kept.as_ref(), path.as_ref())
                        .map(|()| None)
                        .doing("keep the unreadable report as", &kept)?
                }
                Stored { report, .. } => report.made_on.is_some().then(|| name_when_earlier(&report)),
            },
        };
        report.made_on = Some(self.here()?);
        let (own_name, earlier) = (name_when_earlier(&report), self.folder.join(EARLIER));
        if let Some(kept) = name_of_latest.filter(|name| *name != own_name).map(|name| earlier.join(name)) {
            let keep = || {
                self.earlier_files()
                    .iter()
                    .skip(EARLIER_LIMIT)
                    .chain([&kept])
                    .try_for_each(|file| files.remove(file))?;
                files.create_folder(&earlier).and_then(|()| files.copy(kept.as_ref(), path.as_ref()))
            };
            keep().doing("keep the other branch's report as", &kept)?;
        }
        self.write_file("report.json", |file| serde_json::to_writer(file, &report))?;
        files.remove(earlier.join(own_name)).doing("clear", &earlier).map(|()| report)
    }

    pub fn is_excluded(&self) -> bool {
        fs::read(&self.repo.exclude).is_ok_and(|bytes| has_exclude_line(&bytes))
            || self.folder.join(".gitignore").exists()
    }

    /// Creates the folder, and hides it from git.
    pub fn prepare(&self) -> Result<()> {
        let files = self.files()?;
        // Where `.git` is read-only, the folder hides itself.
        if !self.is_excluded() && self.exclude().is_err() {
            files.write(self.folder.join(".gitignore"), "*\n").doing("write to", &self.folder)?;
        }
        Ok(())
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

    fn write_file(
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
    let reopened = || File::open(path).map(BufReader::new).map_err(serde_json::Error::io);
    let cause = match serde_json::from_reader::<_, Report>(BufReader::new(file)) {
        Ok(report) if report.version == FORMAT_VERSION => return Ok(report),
        read => read.err().map(|cause| cause.to_string()).unwrap_or_default(),
    };
    match reopened().and_then(serde_json::from_reader) {
        Ok(Versioned { version }) if version != FORMAT_VERSION => {
            let stored = reopened().and_then(serde_json::from_reader).map_err(|cause| cause.to_string())?;
            crate::legacy::open(version, stored)
                .ok_or_else(|| newer(version))?
                .map_err(|cause| cause.to_string())
        }
        _ => Err(cause),
    }
}
