//! `body --output`: one of the few writes to a file that the user names.

use std::fs;
use std::io::Write;
use std::path::Path;

use super::disk::if_present;
use super::git::Repo;
use crate::error::{Doing, Error, Result};
use crate::model::content::FILE_LIMIT;
use crate::model::path::RepoPath;
use crate::paths::has_source_extension;
use crate::render::section;

#[allow(clippy::disallowed_methods, reason = "the user named this file")]
pub fn write(repo: &Repo, typed: &Path, body: &str) -> Result<()> {
    let path = repo.cwd.under(&repo.top).join(typed);
    let Some(found) =
        if_present(path.metadata()).doing("read", typed.display())?.filter(fs::Metadata::is_file)
    else {
        return fs::write(&path, body).doing("write", typed.display());
    };
    let refuse = |cause: &str| {
        Error::usage(format!("{} {cause}, so the body was not written to it", typed.display()))
            .help("name a new file, such as `--output pr-body.md`")
    };
    if found.len() > FILE_LIMIT as u64 {
        return Err(refuse("is larger than the limit of 8 MiB"));
    }
    let path = path.canonicalize().doing("read", typed.display())?;
    let old = String::from_utf8(fs::read(&path).doing("read", typed.display())?)
        .map_err(|_| refuse("is not UTF-8 text"))?;
    let name = RepoPath::from(&*path.file_name().unwrap_or_default().to_string_lossy());
    let new = match section::replace(&old, body).filter(|_| !has_source_extension(&name)) {
        Some(replaced) => replaced,
        None if repo.is_tracked_anywhere(&path)? => {
            return Err(refuse("is tracked by git and has no Regression Evidence section"));
        }
        None if !old.is_empty() && !section::is_prose(&name, &old) => {
            return Err(refuse("holds something other than prose"));
        }
        None => section::append(&old, body),
    };
    // A full disk or a kill must not cost the author's text.
    let replace = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        draft.write_all(new.as_bytes())?;
        draft.as_file().set_permissions(found.permissions())?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    replace().doing("write", typed.display())
}
