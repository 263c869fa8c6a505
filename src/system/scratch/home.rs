//! The new home folder that each step gets, so that nothing a run leaves there reaches another.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use crate::ecosystem::home::{CACHES, FILES, JVM_TOOLS, NAMED_OUTRIGHT, SharedCache, TOOLS};
use crate::model::text::shell_line;
use crate::system::environment::{self, Environment, JVM_OPTIONS};
use crate::system::sandbox::Sandbox;
use crate::system::unix::files;

const XDG_FOLDERS: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// When the rest of the real home is linked, folders are linked file by file until there are this many links.
const LINK_LIMIT: usize = 1000;

pub struct Home {
    /// Its path is always the same, since builds may hold it.
    pub folder: PathBuf,
    real: PathBuf,
    /// What it shares, by its place in the home folder.
    links: BTreeMap<PathBuf, PathBuf>,
    /// The real caches, which steps may write to.
    pub caches: Vec<PathBuf>,
}

impl Home {
    /// `has_file` tells the names of the project's files. `allowed` are the folders of `--allow-write`.
    pub fn plan(slot: &Sandbox, has_file: &dyn Fn(&str) -> bool, allowed: &[PathBuf]) -> Self {
        let real = environment::variable("HOME")
            .map(PathBuf::from)
            .or_else(files::account_home)
            .unwrap_or("/".into());
        let jvms = files::account_home().unwrap_or(real.clone());
        let mut home = Self {
            folder: slot.folder.join("home").into(),
            real,
            links: BTreeMap::new(),
            caches: Vec::new(),
        };
        for cache in CACHES {
            let place = place_of(cache);
            let usual = if cache.is_the_jvms { jvms.join(&place) } else { home.real_path(&place) };
            home.share_cache(cache, place, usual, (slot, has_file));
        }
        let tools = TOOLS.iter().map(|path| (PathBuf::from(path), home.real_path(path.as_ref())));
        let jvm_tools = JVM_TOOLS.iter().map(|path| (PathBuf::from(path), jvms.join(path)));
        let inside =
            allowed.iter().filter_map(|it| Some((it.strip_prefix(&home.real).ok()?.to_owned(), it.clone())));
        let shared = tools.chain(jvm_tools).chain(inside);
        let shared: Vec<_> =
            shared.filter(|(place, real)| !place.as_os_str().is_empty() && real.exists()).collect();
        home.links.extend(shared);
        home
    }

    fn share_cache(
        &mut self,
        cache: &SharedCache,
        place: PathBuf,
        usual: PathBuf,
        (slot, has_file): (&Sandbox, &dyn Fn(&str) -> bool),
    ) {
        let moved = cache.moved_by.iter().find_map(|(name, below)| {
            let value = environment::setting(name)?;
            Some(std::env::split_paths(&value).next()?.join(below)).filter(|path| path.is_absolute())
        });
        let mut real = moved.unwrap_or(usual);
        let is_wanted = !real.exists() && cache.wanted_by.iter().any(|name| has_file(name));
        let is_missing = is_wanted && files::create_folders(&real, 0o777).is_err();
        if is_missing || cache.is_for_builds && real.exists() && !files::can_write(&real) {
            real = slot.folder.as_std_path().join("caches").join(&place);
            let _ = slot.create_folder(&real);
        }
        if real.exists() {
            self.caches.push(real.clone());
            self.links.insert(place, real);
        }
    }

    /// Where the user really has what lies at `place` in a usual home folder.
    fn real_path(&self, place: &Path) -> PathBuf {
        let moved = XDG_FOLDERS.iter().find_map(|(name, usual)| {
            let below = place.strip_prefix(usual).ok()?;
            Some(Path::new(&environment::variable(name)?).join(below))
        });
        moved.unwrap_or_else(|| self.real.join(place))
    }

    /// Makes the folder anew. With `links_the_rest`, everything else in the real home can be read through it too.
    pub fn renew(&self, slot: &Sandbox, links_the_rest: bool) -> io::Result<()> {
        slot.remove(&self.folder)?;
        slot.create_folder(&self.folder)?;
        // A folder sorts before what it holds, and its link covers that.
        for (place, real) in &self.links {
            if !slot.is_blocked(self.folder.join(place)) {
                slot.link(self.folder.join(place), real)?;
            }
        }
        let is_free = |place: &str| !slot.is_blocked(self.folder.join(place));
        let is_for_this_system = |place: &str| place.starts_with("Library") == cfg!(target_os = "macos");
        for (place, text) in FILES.iter().filter(|(place, _)| is_for_this_system(place) && is_free(place)) {
            slot.write(self.folder.join(place), text)?;
        }
        // Tests may change git's settings, so those are a copy. Including the real file keeps its own includes working.
        let settings = self.real.join(".gitconfig");
        if let Ok(text) = std::fs::read(&settings) {
            let include =
                format!("[include]\npath = {}\n", serde_json::Value::from(settings.to_string_lossy()));
            let has_includes = text.windows("[include".len()).any(|it| it == b"[include");
            slot.write(
                self.folder.join(".gitconfig"),
                [if has_includes { include.as_bytes() } else { b"" }, &text].concat(),
            )?;
        }
        if links_the_rest { self.link_the_rest(slot) } else { Ok(()) }
    }

    /// Hidden folders are made anew as far as the limit allows, so that what a run adds to them is gone afterwards.
    fn link_the_rest(&self, slot: &Sandbox) -> io::Result<()> {
        let names = |folder: &Path| -> Vec<_> {
            folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .take(LINK_LIMIT)
                .map(|it| it.file_name())
                .collect()
        };
        let mut pending: VecDeque<PathBuf> = names(&self.real).into_iter().map(Into::into).collect();
        pending.extend(XDG_FOLDERS.iter().map(|(_, place)| place.into()));
        let mut count = pending.len();
        while let Some(place) = pending.pop_front() {
            let (real, new) = (self.real_path(&place), self.folder.join(&place));
            let is_made = new.symlink_metadata().ok().map(|found| found.is_dir());
            if is_made == Some(false) || slot.is_blocked(&new) || !real.exists() {
                continue;
            }
            let is_hidden_folder = place.to_string_lossy().starts_with('.') && real.is_dir();
            let inside = if is_hidden_folder || is_made.is_some() { names(&real) } else { Vec::new() };
            if is_made.is_some() || is_hidden_folder && count + inside.len() < LINK_LIMIT {
                slot.create_folder(&new)?;
                count += inside.len();
                let is_the_tools =
                    |name: &OsStr| slot.folder.parent().is_some_and(|cache| real.join(name) == cache);
                pending.extend(inside.iter().filter(|name| !is_the_tools(name)).map(|name| place.join(name)));
            } else {
                slot.link(new, real)?;
            }
        }
        Ok(())
    }

    pub fn enter(&self, environment: &mut Environment) {
        for (name, place) in NAMED_OUTRIGHT.iter().filter(|(name, _)| environment::setting(name).is_none()) {
            let real = self.real_path(place.as_ref());
            if real.exists() {
                environment.insert(name.into(), real.into());
            }
        }
        for (name, place) in XDG_FOLDERS {
            environment.entry(name.into()).and_modify(|value| *value = self.folder.join(place).into());
        }
        environment.insert("HOME".into(), self.folder.clone().into());
        let options = environment.entry(JVM_OPTIONS.into()).or_default();
        let separator = if options.is_empty() { "" } else { " " };
        options
            .push(format!("{separator}{}", shell_line(&[format!("-Duser.home={}", self.folder.display())])));
    }
}

fn place_of(cache: &SharedCache) -> PathBuf {
    // uv and Corepack use `.cache` on every system.
    let follows_the_system = !cache.path.ends_with("/uv") && !cache.path.ends_with("/corepack");
    match cache.path.strip_prefix(".cache/") {
        Some(name) if cfg!(target_os = "macos") && follows_the_system => {
            Path::new("Library/Caches").join(name)
        }
        _ => cache.path.into(),
    }
}
