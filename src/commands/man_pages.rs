use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, Format};
use crate::error::{Doing, Result};
use crate::exit::Exit;
use crate::render::man;

/// Install the man pages
///
/// Git answers `git regression-proof --help` with a man page, and cargo installs none. This writes
/// them to DIR/man1, DIR/man5 and DIR/man7. The default is ../share/man from the binary, where man
/// looks by itself when the binary's folder is on PATH.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof install-man-pages
  git regression-proof install-man-pages /usr/local/share/man")]
pub struct InstallManPages {
    /// The folder that holds man1 and the others
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl InstallManPages {
    #[expect(clippy::disallowed_methods, reason = "the user chose this folder")]
    pub fn run(&self, format: Format) -> Result<Exit> {
        let beside_binary = || {
            std::env::current_exe()
                .map(|binary| binary.ancestors().nth(2).unwrap_or(&binary).join("share/man"))
        };
        let folder =
            self.folder.clone().map_or_else(beside_binary, Ok).doing("find", "the binary's folder")?;
        let pages = man::pages(Cli::command());
        for page in &pages {
            let section = folder.join(format!("man{}", page.section));
            let path = section.join(format!("{}.{}", page.name, page.section));
            let written = std::fs::create_dir_all(section).and_then(|()| std::fs::write(&path, &page.roff));
            written.doing("write", path.display()).map_err(|error| {
                error.help("name a folder that you can write to, such as ~/.local/share/man")
            })?;
        }
        format.done(&format!(
            "Installed {} pages in {}. Try: git help regression-proof",
            pages.len(),
            folder.display()
        ))
    }
}
