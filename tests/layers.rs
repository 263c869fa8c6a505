//! The rules that hold between the folders of `src`.

use std::fs::read_to_string;
use std::path::Path;

/// Each folder uses only those that `lib.rs` lists after it.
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

/// Words that only make sense for one language or its tools.
const LANGUAGE_WORDS: &str = r#"\.(?:py|pyi|go|rs|js|ts|rb|java|php|lua)\b"|"(?:py|go|rs|js|ts|rb|java|php|lua)"|(?i:node_modules|__init__|pytest|vitest|cargo|gradle|maven|prisma)"#;

#[test]
fn only_ecosystems_runners_and_path_rules_name_a_language() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (words, mut found) = (regex::Regex::new(LANGUAGE_WORDS).unwrap(), Vec::new());
    for entry in
        walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&source).unwrap();
        let may_name_one = ["ecosystem", "runner", "paths.rs"].iter().any(|it| path.starts_with(it));
        if may_name_one || path.iter().any(|name| name == "tests" || name == "tests.rs") {
            continue;
        }
        let text = read_to_string(entry.path()).unwrap();
        let code = text.lines().take_while(|line| *line != "#[cfg(test)]");
        // Help texts and comments may give examples, and the build gives the tool's own version.
        let is_an_example =
            |line: &str| line.trim_start().starts_with("//") || line.contains("git regression-proof ");
        let code = code.filter(|line| !is_an_example(line) && !line.contains("env!(\"CARGO_"));
        found.extend(
            code.filter(|line| words.is_match(line))
                .map(|line| format!("{}: {}", path.display(), line.trim())),
        );
    }
    assert!(found.is_empty(), "{found:#?}");
}
