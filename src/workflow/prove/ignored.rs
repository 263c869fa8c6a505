//! Which ignored files may be copied to both sides. One that was made from the fix would carry it into red.

use std::collections::HashSet;

use camino::Utf8Path;

use super::study::Study;
use crate::ecosystem::{self, Names};
use crate::model::content::Files;
use crate::model::path::RepoPath;
use crate::model::text::{decode, has_word, head, words};
use crate::paths::{has_source_extension, is_documentation};
use crate::system::disk;

const OUTPUT_FOLDERS: &[&str] = &["dist", "build", "lib", "esm", "cjs", "umd"];
const READ_BYTES: usize = 1 << 20;

/// What a generator could have read that is not the same on every side as in the checkout.
pub struct Inputs<'a> {
    differing: &'a [RepoPath],
    /// Words that only the fix has.
    new_words: HashSet<String>,
    /// The text of the scripts that read changed data, and of changed generators. What they name, they may write.
    recipes: String,
}

fn recipes(differing: &[RepoPath], files: &dyn Files) -> String {
    let is_data = |path: &&RepoPath| {
        !has_source_extension(path) && !is_documentation(path) && ecosystem::owner_of_manifest(path).is_none()
    };
    let data: Vec<_> = differing.iter().filter(is_data).take(200).map(RepoPath::name).collect();
    let readers = if data.is_empty() { Vec::new() } else { files.holding(&data) };
    let says_generator = |word: &str| Names(&["gen", "codegen", "generat*", "codegenerat*"]).has(word);
    let generators =
        differing.iter().filter(|it| it.as_str().split(['/', '_', '.', '-']).any(says_generator));
    let is_a_script = |path: &&RepoPath| !path.name().ends_with("ignore") && !is_documentation(path);
    readers
        .iter()
        .chain(generators)
        .filter(is_a_script)
        .take(200)
        .filter_map(|path| files.text(path))
        .collect()
}

impl<'a> Inputs<'a> {
    pub fn new(differing: &'a [RepoPath], study: &Study) -> Self {
        let text = |files: &dyn Files| {
            study.plan.fix.iter().take(200).filter_map(|path| files.text(path)).collect::<String>()
        };
        let (old, new) = (text(study.diff.old), text(study.diff.new));
        let known: HashSet<_> = words(&old).collect();
        // The words of new code are mostly those of any code, so only names from a schema or a long one count.
        let schemas: String = study
            .plan
            .fix
            .iter()
            .filter(|path| ecosystem::is_generator_input(path))
            .filter_map(|path| study.diff.new.text(path))
            .collect();
        let is_telling = |word: &&str| {
            !known.contains(word)
                && word.starts_with(char::is_alphabetic)
                && (word.len() >= 12 || words(&schemas).any(|it| it == *word))
        };
        let new_words = words(&new).filter(is_telling).map(str::to_owned).collect();
        Self { differing, new_words, recipes: recipes(differing, study.diff.new) }
    }

    /// Whether anything at or below the ignored `path` may have been made from these.
    pub fn may_have_made(&self, path: &RepoPath, checkout: &Utf8Path) -> bool {
        let has_a_schema = self.differing.iter().any(ecosystem::is_generator_input);
        let stems: HashSet<_> = self
            .differing
            .iter()
            .filter(|it| has_source_extension(it) || !it.stem().is_empty())
            .map(|it| it.stem().to_lowercase())
            .collect();
        // A bundle shows neither the names of its sources nor, once minified, their words.
        let is_beside_a_source =
            self.differing.iter().any(|it| has_source_extension(it) && it.is_within(&path.parent()));
        let is_their_output = is_beside_a_source && OUTPUT_FOLDERS.contains(&path.name());
        disk::paths_under(path, checkout).any(|file| {
            if is_their_output && has_source_extension(&file) {
                return true;
            }
            if ecosystem::is_compiled(&file) {
                return self.differing.iter().any(|it| ecosystem::is_compiled_into(it, &file));
            }
            let stem = file.stem().to_lowercase();

            let text = || {
                disk::read_start(&file.under(checkout), READ_BYTES)
                    .map(|bytes| decode(&bytes))
                    .unwrap_or_default()
            };
            let names_its_source =
                |text: &str| self.differing.iter().take(200).any(|it| head(text, 1000).contains(it.name()));
            stems.contains(ecosystem::input_stem(&stem))
                || !file.name().starts_with('.')
                    && file.name().contains('.')
                    && has_word(&self.recipes, file.name())
                || has_source_extension(&file)
                    && (has_a_schema || {
                        let text = text();
                        names_its_source(&text) || words(&text).any(|it| self.new_words.contains(it))
                    })
        })
    }
}
