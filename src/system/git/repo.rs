//! The user's repository: where it is, and what it holds.

use std::collections::HashMap;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use super::command::{Git, both, fields};
use crate::ecosystem;
use crate::error::{Error, Result};
use crate::model::path::RepoPath;
use crate::model::settings::EVIDENCE_FOLDER;
use crate::system::environment::{self, Environment};

const LAYOUT: &[&str] = &[
    "rev-parse",
    "--path-format=absolute",
    "--show-toplevel",
    "--git-dir",
    "--git-common-dir",
    "--git-path",
    "objects",
    "--git-path",
    "info/exclude",
    "--is-shallow-repository",
    "--show-object-format",
    "--show-prefix",
    "--local-env-vars",
];
const SETTINGS: &str = r"^(regressionproof\.|filter\.|core\.|extensions\.partialclone|remote\..*\.promisor)";

#[derive(Debug)]
pub struct Repo {
    pub top: Utf8PathBuf,
    pub git_dir: Utf8PathBuf,
    pub common_dir: Utf8PathBuf,
    pub objects: Utf8PathBuf,
    pub exclude: Utf8PathBuf,
    pub is_shallow: bool,
    pub object_format: String,
    pub tracks_evidence: bool,
    /// The user's current folder.
    pub cwd: RepoPath,
    /// The variables that tell git where a repository is.
    pub git_variables: Vec<String>,
    pub settings: Vec<(String, String)>,
    pub git: Git,
}

impl Repo {
    /// The repository that git would use here. Later calls name it outright, whatever the folder.
    pub fn discover() -> Result<Self> {
        let mut repo = Self::open(Utf8Path::new("."), std::env::vars_os().collect())?;
        // A `!` alias starts at the top level, and says where the user really is.
        if let Some(prefix) = environment::variable("GIT_PREFIX").filter(|_| repo.cwd.is_top()) {
            repo.cwd =
                repo.cwd.resolve(&prefix).filter(|cwd| cwd.under(&repo.top).is_dir()).unwrap_or_default();
        }
        Ok(repo)
    }

    pub fn open(folder: &Utf8Path, mut environment: Environment) -> Result<Self> {
        environment.retain(|name, _| !name.to_string_lossy().ends_with("_PATHSPECS"));
        let parameters = environment.get(std::ffi::OsStr::new("GIT_CONFIG_PARAMETERS")).cloned();
        let git = Git::new(folder, environment);
        let evidence = format!(":(top,icase,literal){EVIDENCE_FOLDER}");
        let ((layout, settings), tracked) = both(
            || both(|| git.attempt(LAYOUT), || git.attempt(&["config", "-z", "--get-regexp", SETTINGS])),
            || git.attempt(&["ls-files", "-z", "--", &evidence]),
        );
        let layout = layout?;
        if !layout.status.success() {
            let message = layout.stderr.to_str_lossy().trim().trim_start_matches("fatal: ").to_owned();
            return Err(Error::repository(message).help("run this in the working tree of a git repository"));
        }
        let lines: Vec<_> = layout.stdout.split_str("\n").collect();
        let unusable = || {
            Error::repository("the repository's own path is not UTF-8, or holds a line break")
                .help("move it, or rename the folder")
        };
        let [paths @ .., shallow @ (b"true" | b"false"), format, prefix] =
            lines.get(..8).ok_or_else(unusable)?
        else {
            return Err(unusable());
        };
        let path = |index: usize| paths[index].to_str().map(Utf8PathBuf::from).map_err(|_| unusable());
        let (top, git_dir) = (path(0)?, path(1)?);
        let git_variables: Vec<_> = lines[8..].iter().map(|name| name.to_str_lossy().into_owned()).collect();
        let mut environment = environment::without(&git_variables);
        environment.extend(parameters.map(|value| ("GIT_CONFIG_PARAMETERS".into(), value)));
        let setting = |entry: &[u8]| {
            let entry = entry.to_str_lossy();
            let (name, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            (name.to_owned(), value.to_owned())
        };
        Ok(Self {
            git: Git::new(&top, environment).with("GIT_DIR", &git_dir).with("GIT_WORK_TREE", &top),
            top,
            git_dir,
            common_dir: path(2)?,
            objects: path(3)?,
            exclude: path(4)?,
            is_shallow: *shallow == b"true",
            object_format: format.to_str_lossy().into_owned(),
            tracks_evidence: !tracked?.stdout.is_empty(),
            cwd: RepoPath::from_bytes(prefix.strip_suffix(b"/").unwrap_or(prefix)),
            git_variables,
            settings: fields(&settings?.stdout).map(setting).collect(),
        })
    }

    /// The checked-out submodule at `path`.
    pub fn submodule(&self, path: &RepoPath) -> Result<Option<Self>> {
        let folder = self.top.join(path.as_str());
        folder
            .join(".git")
            .exists()
            .then(|| Self::open(&folder, environment::without(&self.git_variables)))
            .transpose()
    }

    /// `name` is in lower case.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().rev().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn is_partial(&self) -> bool {
        self.settings.iter().any(|(name, _)| name.ends_with(".promisor") || name == "extensions.partialclone")
    }

    /// `ls-files -z`, with what is installed taken as ignored even where no `.gitignore` says so.
    pub fn list(&self, options: &[&str]) -> Result<Vec<u8>> {
        let own = format!("/{EVIDENCE_FOLDER}/");
        let excludes = ecosystem::installed()
            .map(|glob| glob as &str)
            .chain([own.as_str()])
            .flat_map(|glob| ["-x", glob]);
        let arguments: Vec<_> = ["ls-files", "-z", "--exclude-standard"]
            .into_iter()
            .chain(excludes)
            .chain(options.iter().copied())
            .collect();
        self.git.output(&arguments)
    }

    /// Whether the repository that holds `file`, which need not be this one, tracks it.
    pub fn is_tracked_anywhere(&self, file: &std::path::Path) -> Result<bool> {
        let Some(file) = Utf8Path::from_path(file) else { return Ok(false) };
        let git = if file.starts_with(&self.top) && self.git_dir != self.top.join(".git") {
            self.git.clone()
        } else {
            Git::new(file.parent().unwrap_or(file), environment::without(&self.git_variables))
        };
        Ok(!git.attempt(&["ls-files", "--", &format!(":(literal){file}")])?.stdout.is_empty())
    }

    /// The top levels of all the repository's worktrees, this one first.
    pub fn worktrees(&self) -> Vec<Utf8PathBuf> {
        let linked =
            self.common_dir.join("worktrees").read_dir_utf8().into_iter().flatten().flatten().filter_map(
                |entry| {
                    let git_file = std::fs::read_to_string(entry.path().join("gitdir")).ok()?;
                    entry.path().join(git_file.trim_end()).parent()?.canonicalize_utf8().ok()
                },
            );
        let main =
            self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")).map(Utf8Path::to_owned);
        [self.top.clone()]
            .into_iter()
            .chain(main.into_iter().chain(linked).filter(|top| *top != self.top))
            .collect()
    }

    /// The environment that holds the untracked `path`. Like ignored files, it is no part of a change.
    pub fn environment_around(
        &self,
        path: &RepoPath,
        known: &mut HashMap<RepoPath, bool>,
    ) -> Option<RepoPath> {
        let is_one = |folder: &RepoPath| {
            ecosystem::environment_marks().any(|mark| folder.join(mark).under(&self.top).exists())
        };
        let is_a_link = path.under(&self.top).is_symlink();
        path.ancestors()
            .skip(usize::from(!is_a_link))
            .filter(|folder| !folder.is_top())
            .find(|folder| *known.entry(folder.clone()).or_insert_with(|| is_one(folder)))
    }

    /// The tracked and untracked files, each after a letter that tells its state.
    pub fn listing(&self) -> Result<Vec<u8>> {
        self.list(&["-v", "--cached", "--others"])
    }

    /// The files of a [`Self::listing`], sorted.
    pub fn paths_in(&self, listing: &[u8]) -> Vec<RepoPath> {
        let mut environments = HashMap::new();
        let path = |line: &[u8]| {
            let path = RepoPath::from_bytes(line.get(2..)?);
            (line[0] != b'?' || self.environment_around(&path, &mut environments).is_none()).then_some(path)
        };
        let mut paths: Vec<_> = fields(listing).filter_map(path).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// The ignored files and folders, outermost only, without the evidence.
    pub fn ignored(&self) -> Result<Vec<RepoPath>> {
        let listed = self.list(&["--others", "--ignored", "--directory"])?;
        let paths = fields(&listed).map(|path| RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path)));
        let all: std::collections::BTreeSet<_> =
            paths.filter(|path| !path.is_within(&EVIDENCE_FOLDER.into())).collect();
        Ok(all
            .iter()
            .filter(|path| !path.parent().ancestors().any(|above| all.contains(&above)))
            .cloned()
            .collect())
    }
}
