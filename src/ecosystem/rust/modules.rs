//! Follows `mod x;` declarations from a file up to its crate root.

use std::collections::HashMap;

use super::cfg::Gate;
use super::items::{Body, Kind, parse_file};
use crate::ecosystem::syntax::DEPTH_LIMIT;
use crate::model::content::Files;
use crate::model::path::RepoPath;

/// Where a file stands in its crate.
#[derive(Debug, Clone, Default)]
pub struct Lineage {
    pub root: RepoPath,
    /// The module's path, with a closing `::` unless it is the root.
    pub prefix: String,
    pub gate: Gate,
}

pub struct Modules<'a> {
    files: &'a dyn Files,
    /// For each file that was read, the files that it declares.
    declared: HashMap<RepoPath, HashMap<RepoPath, (String, Gate)>>,
    /// For each folder that was searched, the files that could declare a module from afar.
    searched: HashMap<RepoPath, Vec<RepoPath>>,
}

impl<'a> Modules<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, declared: HashMap::new(), searched: HashMap::new() }
    }

    pub fn lineage(&mut self, path: &RepoPath) -> Lineage {
        let mut lineage = Lineage { root: path.clone(), ..Lineage::default() };
        for _ in 0..DEPTH_LIMIT {
            let Some((parent, prefix, gate)) = self.declaration(&lineage.root) else { break };
            lineage =
                Lineage { root: parent, prefix: prefix + &lineage.prefix, gate: gate.and(&lineage.gate) };
        }
        lineage
    }

    fn declaration(&mut self, path: &RepoPath) -> Option<(RepoPath, String, Gate)> {
        if ["lib.rs", "main.rs", "build.rs"].contains(&path.name()) {
            return None;
        }
        let folders: Vec<_> = path.parent().ancestors().take(4).collect();
        let usual = folders.iter().flat_map(|folder| {
            [
                folder.join("mod.rs"),
                format!("{folder}.rs").as_str().into(),
                folder.join("lib.rs"),
                folder.join("main.rs"),
            ]
        });
        self.first_to_declare(path, usual).or_else(|| {
            let unusual: Vec<_> =
                folders.iter().take(2).flat_map(|folder| self.declaring_files_in(folder)).collect();
            self.first_to_declare(path, unusual.into_iter())
        })
    }

    fn declaring_files_in(&mut self, folder: &RepoPath) -> Vec<RepoPath> {
        let files = self.files;
        let declares = |path: &&RepoPath| {
            files.text(path).is_some_and(|source| source.contains("mod ") && source.contains(';'))
        };
        let search = || {
            files
                .paths()
                .iter()
                .filter(|path| path.extension() == "rs" && path.parent() == *folder)
                .filter(declares)
                .cloned()
                .collect()
        };
        self.searched.entry(folder.clone()).or_insert_with(search).clone()
    }

    fn first_to_declare(
        &mut self,
        path: &RepoPath,
        candidates: impl Iterator<Item = RepoPath>,
    ) -> Option<(RepoPath, String, Gate)> {
        candidates.filter(|candidate| candidate != path).find_map(|candidate| {
            let declared =
                self.declared.entry(candidate.clone()).or_insert_with(|| declared_by(&candidate, self.files));
            declared.get(path).cloned().map(|(prefix, gate)| (candidate, prefix, gate))
        })
    }
}

fn declared_by(file: &RepoPath, files: &dyn Files) -> HashMap<RepoPath, (String, Gate)> {
    let mut declared = HashMap::new();
    if let Some(body) = files.text(file).and_then(|source| parse_file(&source)) {
        // A crate root of any name keeps its modules beside it; other files keep them in a folder.
        for folder in [file.parent(), file.parent().join(file.stem())] {
            collect(&body, (&folder, &file.parent()), "", &body.gate, &mut declared);
        }
    }
    declared
}

/// Modules lie in `folder`. A `#[path]` starts at `origin`.
fn collect(
    body: &Body,
    (folder, origin): (&RepoPath, &RepoPath),
    prefix: &str,
    gate: &Gate,
    declared: &mut HashMap<RepoPath, (String, Gate)>,
) {
    for item in body.items.iter().filter(|item| item.kind == Kind::Module) {
        let name = item.name.trim_start_matches("r#");
        let (prefix, gate) = (format!("{prefix}{}::", item.name), gate.clone().and(&item.gate));
        let paths = match (&item.body, &item.path_attribute) {
            (Some(inside), _) => {
                let below = folder.join(name);
                collect(inside, (&below, &below), &prefix, &gate, declared);
                continue;
            }
            (None, Some(path)) => origin.resolve(path).into_iter().collect(),
            (None, None) => vec![folder.join(&format!("{name}.rs")), folder.join(name).join("mod.rs")],
        };
        for path in paths {
            // A file that is also compiled outside tests is no test module.
            let (_, known) = declared.entry(path).or_insert((prefix.clone(), gate.clone()));
            known.only_in_tests &= gate.only_in_tests;
        }
    }
}
