//! Read access to the machine, outside any tree.

use camino::{Utf8Path, Utf8PathBuf};

pub trait Host {
    fn variable(&self, name: &str) -> Option<String>;
    /// `None` if it is no text file, or a very large one.
    fn text(&self, path: &Utf8Path) -> Option<String>;
    /// The names in a folder, sorted.
    fn list(&self, folder: &Utf8Path) -> Vec<String>;
    /// With links followed. `None` if nothing is there.
    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf>;
    /// What a program prints when it is run in `folder`. `None` if it fails.
    fn ask(&self, folder: &Utf8Path, program: &str, arguments: &[&str]) -> Option<String>;

    fn has_program(&self, name: &str) -> bool {
        let path = self.variable("PATH").unwrap_or_default();
        path.split(':').any(|folder| self.real_path(&Utf8Path::new(folder).join(name)).is_some())
    }
}
