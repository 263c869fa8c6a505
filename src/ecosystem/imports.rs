//! Whether a line of source code imports something. This goes by the words that most languages share, so it is a guess.

use super::language_of;
use crate::model::path::RepoPath;
use crate::model::text::{has_any_word, has_word, quoted, starts_with_any, words};
use crate::paths::has_source_extension;

const STATEMENTS: &[&str] = &["import ", "use ", "source ", ". ", "//go:embed "];

/// What an import calls the file, and the folder that this name is in.
pub fn module_of(path: &RepoPath) -> (&str, RepoPath) {
    match path.folders().last() {
        Some(folder) if language_of(path).folder_modules.has(path.name()) => (folder, path.parent().parent()),
        _ if has_source_extension(path) => {
            (path.name().rsplit_once('.').map_or(path.name(), |(name, _)| name), path.parent())
        }
        _ => (path.name(), path.parent()),
    }
}

/// The file that `python -m MODULE` runs.
pub fn file_of(module: &str) -> String {
    module.replace('.', "/") + ".py"
}

fn is_a_statement(line: &str) -> bool {
    let line = line.trim_start();
    starts_with_any(line, STATEMENTS) || line.starts_with("from ") && line.contains(" import ")
}

/// Whether `line` has the form of an import of anything.
pub fn may_import(line: &str) -> bool {
    let calls_a_loader = words(line).any(|word| starts_with_any(word, &["require", "include"]))
        || has_any_word(line, &["import", "load", "autoload", "from"]);
    // One line of Go's list of imports: a path, perhaps after a name for it.
    let is_listed =
        line.ends_with('"') && line.split_whitespace().count() <= 2 && !line.contains([':', '=', '(', '\'']);
    is_a_statement(line) || calls_a_loader || is_listed
}

/// Whether `line` imports the module `name`: by a statement, or by a path in quotes that ends in it.
pub fn imports_module(line: &str, name: &str) -> bool {
    if !line.contains(['"', '\'']) {
        return is_a_statement(line) && has_word(line, name);
    }
    let ends_in_it = |path: &str| {
        let last = path.rsplit('/').next().unwrap_or(path);
        let (stem, ending) = last.rsplit_once('.').unwrap_or((last, ""));
        // Lua writes dots between folders.
        let is_dotted = !path.contains('/') && line.contains("require");
        last == name || stem == name || is_dotted && ending == name
    };
    may_import(line) && quoted(line).any(ends_in_it)
}

/// Whether `line` imports an installed `package`, or a part of it.
pub fn imports_package(line: &str, package: &str) -> bool {
    if line.contains(['"', '\'']) {
        let is_it = |path: &str| {
            path.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        return may_import(line) && quoted(line).any(is_it);
    }
    // Python's packages are often named like their module, with the language's name in front.
    let module = package.trim_start_matches("python-").replace('-', "_");
    let imported = words(line).nth(1).unwrap_or_default().to_lowercase();
    is_a_statement(line) && (imported == module || imported == module.trim_start_matches("py"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_told_from_a_mention() {
        for (line, is_one) in [
            ("from pkg import calc", true),
            ("const a = require('../lib/calc.js')", true),
            ("\tsums \"example.org/m/calc\"", true),
            ("local a = require 'lib.calc'", true),
            ("  autoload :Calc, \"lib/calc\"", true),
            ("print('calc')", false),
            ("name: \"calc\"", false),
            ("import calculus", false),
        ] {
            assert_eq!(imports_module(line, "calc"), is_one, "{line}");
        }
        for (line, package, is_one) in [
            ("import fp from 'lodash/fp'", "lodash", true),
            ("import a from 'lodash-es'", "lodash", false),
            ("from yaml.nodes import Node", "pyyaml", true),
            ("import dateutil", "python-dateutil", true),
            ("a = dateutil", "python-dateutil", false),
        ] {
            assert_eq!(imports_package(line, package), is_one, "{line}");
        }
    }
}
