//! Imports point one way: each folder of `src` uses only those that `lib.rs` lists after it.

use std::fs::read_to_string;
use std::path::Path;

#[test]
fn no_folder_imports_one_that_stands_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = read_to_string(source.join("lib.rs")).unwrap();
    let layers: Vec<_> =
        lib.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    let level = |name: &str| layers.iter().position(|layer| *layer == name);
    let import = regex::Regex::new(r"\bcrate::(\w+)").unwrap();
    let (mut checked, mut upward) = (0, Vec::new());
    for entry in
        walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&source).unwrap();
        let Some(own) = level(path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")) else {
            continue;
        };
        for found in import.captures_iter(&read_to_string(entry.path()).unwrap()) {
            checked += 1;
            upward.extend(
                level(&found[1])
                    .filter(|used| *used < own)
                    .map(|_| format!("{} uses {}", path.display(), &found[1])),
            );
        }
    }
    assert!(checked > 0 && upward.is_empty(), "{upward:#?}");
}
