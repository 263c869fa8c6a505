//! The names that a fix brings in. A test that fails only for want of one of them shows no bug.
//!
//! Grammars agree on what they call a definition and its parts, so one walk serves every language.

use std::collections::{BTreeSet, HashMap, HashSet};

use tree_sitter::Node;

use super::syntax::{parse, text, walk};
use super::{Names, grammar_of, language_of};
use crate::model::content::{Diff, Files};
use crate::model::path::RepoPath;
use crate::model::text::{has_word, is_in_a_word, words};

/// How many files of a change are read, and how many names are kept.
const FILE_LIMIT: usize = 200;
const NAME_LIMIT: usize = 2000;

const FUNCTIONS: Names = Names(&["*function*", "*method*", "lambda", "constructor_declaration"]);
const CLASSES: Names = Names(&["class", "class_definition", "class_declaration"]);
const KEYS: Names = Names(&["pair", "field"]);
const DEFINITIONS: Names = Names(&[
    "*_definition",
    "*_declaration",
    "*_declarator",
    "*_item",
    "*_spec",
    "*assignment*",
    "class",
    "enum_*",
    "export_specifier",
    "method",
    "module",
    "singleton_method",
]);
/// Where there is no grammar, a function is known by the word before its name.
const FUNCTION_WORDS: &[&str] = &["def", "defp", "fn", "fun", "func", "function", "sub"];
/// Ruby makes methods with these calls.
const ACCESSOR_WORDS: &[&str] = &["attr_accessor", "attr_reader", "attr_writer"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Module,
    Class,
    Function,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// With the number of its parameters.
    Function(usize),
    /// A getter or a field of a JavaScript class.
    Property,
    /// The key of a literal.
    Key,
    Other,
}

#[derive(Debug, Clone, Copy)]
struct Definition<'s> {
    name: &'s str,
    place: Place,
    kind: Kind,
}

/// The `b` of `a.b`, `A::b` or `b?`. `None` for what does not end in a name, such as `a[0]` or `"b"`.
fn last_name(written: &str) -> Option<&str> {
    let written = written.trim_end_matches(['?', '!', '=', ':']);
    written.rsplit(|it| !is_in_a_word(it)).next().filter(|name| !name.is_empty())
}

fn definition<'s>(node: Node, place: Place, source: &'s str) -> Option<Definition<'s>> {
    let written = text(node, source);
    if node.kind() == "shorthand_property_identifier" {
        return Some(Definition { name: written, place, kind: Kind::Key });
    }
    if node.child_count() == 0 || !DEFINITIONS.has(node.kind()) && !KEYS.has(node.kind()) {
        return None;
    }
    let named = ["alias", "name", "key", "left", "declarator"]
        .into_iter()
        .find_map(|it| node.child_by_field_name(it));
    let named = named.or_else(|| node.named_child(0).filter(|_| node.kind() == "assignment_statement"))?;
    let is_a_getter = written.trim_start_matches("static ").starts_with("get ");
    let kind = if is_a_getter || node.kind() == "public_field_definition" {
        Kind::Property
    } else if FUNCTIONS.has(node.kind()) {
        Kind::Function(node.child_by_field_name("parameters").map_or(0, |it| it.named_child_count()))
    } else if KEYS.has(node.kind()) {
        Kind::Key
    } else {
        Kind::Other
    };
    Some(Definition { name: last_name(text(named, source))?, place, kind })
}

/// The functions whose names follow one of `keywords` on a line.
fn announced_by<'s>(keywords: &[&str], source: &'s str) -> Vec<Definition<'s>> {
    let on_line = |line| words(line).skip_while(|word| !keywords.contains(word)).nth(1);
    let function = |name| Definition { name, place: Place::Class, kind: Kind::Function(0) };
    source.lines().filter_map(on_line).map(function).collect()
}

fn definitions<'s>(path: &RepoPath, source: &'s str) -> Vec<Definition<'s>> {
    let Some(tree) = grammar_of(path).and_then(|(_, grammar)| parse(grammar, source)) else {
        return announced_by(FUNCTION_WORDS, source);
    };
    let mut found = announced_by(ACCESSOR_WORDS, source);
    // The functions and classes around the current node, each with where it ends.
    let mut around: Vec<(usize, Place)> = Vec::new();
    walk(tree.root_node(), |node| {
        around.truncate(around.partition_point(|(end, _)| *end > node.start_byte()));
        found.extend(definition(node, around.last().map_or(Place::Module, |(_, place)| *place), source));
        if node.child_count() > 0 && CLASSES.has(node.kind()) {
            around.push((node.end_byte(), Place::Class));
        } else if FUNCTIONS.has(node.kind()) && node.child_by_field_name("body").is_some() {
            around.push((node.end_byte(), Place::Function));
        }
        true
    });
    found
}

/// The words of `source`, without each `b` of `a.b`. A member that is only read is defined elsewhere.
fn free_words(source: &str) -> impl Iterator<Item = &str> {
    let is_a_member = |number: usize, piece: &str| number > 0 && piece.starts_with(is_in_a_word);
    let pieces = source.split('.').enumerate();
    pieces.flat_map(move |(number, piece)| words(piece).skip(usize::from(is_a_member(number, piece))))
}

/// One version of a file of the fix.
struct Version<'s> {
    words: HashSet<&'s str>,
    definitions: Vec<Definition<'s>>,
}

impl<'s> Version<'s> {
    fn of(path: &RepoPath, source: &'s str) -> Self {
        Self { words: words(source).collect(), definitions: definitions(path, source) }
    }

    /// What it defines and `other` does not even mention.
    fn unknown_to(&self, other: &Self) -> impl Iterator<Item = &Definition<'s>> {
        self.definitions.iter().filter(|it| !other.words.contains(it.name))
    }

    /// What it defines outside functions more often than `other`. A new method may have the name of an old variable.
    fn defined_more_often_than(&self, other: &Self) -> Vec<&'s str> {
        let mut surplus = HashMap::<_, isize>::new();
        for (version, step) in [(self, 1), (other, -1)] {
            for definition in version.definitions.iter().filter(|it| it.place != Place::Function) {
                *surplus.entry(definition.name).or_default() += step;
            }
        }
        surplus.into_iter().filter(|(_, surplus)| *surplus > 0).map(|(name, _)| name).collect()
    }

    fn signatures(&self) -> HashSet<(&'s str, Kind)> {
        let functions = self.definitions.iter().filter(|it| matches!(it.kind, Kind::Function(_)));
        functions.map(|it| (it.name, it.kind)).collect()
    }
}

/// The change's test files.
struct Tests<'t> {
    /// Each with its new text.
    files: &'t [(&'t RepoPath, String)],
    old_words: HashSet<&'t str>,
    words: HashSet<&'t str>,
}

impl Tests<'_> {
    /// RSpec calls `valid?` as `be_valid`, and `has_key?` as `have_key`.
    fn call(&self, name: &str) -> bool {
        let forms = [name.to_owned(), format!("be_{name}"), name.replacen("has_", "have_", 1)];
        forms.iter().any(|form| self.words.contains(form.as_str()))
    }

    fn have_stopped_using(&self, name: &str) -> bool {
        self.old_words.contains(name) && !self.words.contains(name)
    }

    /// Whether they take `wanted` from the fix, and do not just have a variable or a string that is called so.
    fn take(&self, wanted: &Definition) -> bool {
        let name = wanted.name;
        self.files.iter().filter(|(_, source)| has_word(source, name)).any(|(path, source)| {
            let outside_quotes = source.lines().flat_map(|line| line.split(['"', '\'']).step_by(2));
            let is_only_text =
                wanted.kind == Kind::Key && !outside_quotes.into_iter().any(|it| has_word(it, name));
            let is_their_own = || definitions(path, source).iter().any(|it| it.name == name);
            has_word(source, &format!(".{name}")) || !is_only_text && !is_their_own()
        })
    }
}

#[derive(Debug, Default)]
pub struct NewNames {
    /// Those that the change's tests use, and that only its fix has.
    pub all: BTreeSet<String>,
    /// Those of them that may read as `undefined` or `nil` without the fix, so that no error names them.
    pub silent: BTreeSet<String>,
    /// The functions whose parameters the fix changes.
    pub signatures: BTreeSet<String>,
}

impl NewNames {
    pub fn of(diff: Diff, fix: &[RepoPath], test_files: &[RepoPath]) -> Self {
        let (old_tests, new_tests) = (texts(test_files, diff.old), texts(test_files, diff.new));
        let (old_fix, new_fix) = (texts(fix, diff.old), texts(fix, diff.new));
        let tests = Tests { files: &new_tests, old_words: words_in(&old_tests), words: words_in(&new_tests) };
        let mut found = Self::default();
        for ((path, old), (_, new)) in old_fix.iter().zip(&new_fix) {
            found.add(path, (old, new), &tests);
        }
        // A name may only have moved from one file to another.
        let known = words_in(&old_fix);
        found
            .silent
            .retain(|name| !known.contains(name.as_str()) && !tests.old_words.contains(name.as_str()));
        found
    }

    fn add(&mut self, path: &RepoPath, (old_source, source): (&str, &str), tests: &Tests) {
        let (old, new) = (Version::of(path, old_source), Version::of(path, source));
        let written = free_words(source).chain(new.definitions.iter().map(|it| it.name));
        // With no changed test, the command may run any that the project has.
        let is_used = |name: &&str| tests.files.is_empty() || tests.words.contains(name);
        let added = written.filter(|name| !old.words.contains(name) && !name.starts_with(char::is_numeric));
        let redefined = new.defined_more_often_than(&old).into_iter().filter(|name| tests.call(name));
        let room = NAME_LIMIT.saturating_sub(self.all.len());
        self.all.extend(added.filter(is_used).chain(redefined).take(room).map(str::to_owned));

        // A compiler would name what is missing.
        if language_of(path).is_interpreted {
            let renames_one = old.unknown_to(&new).any(|lost| tests.have_stopped_using(lost.name));
            let is_offered = |it: &Definition| it.place == Place::Module || it.kind == Kind::Property;
            let used = new.unknown_to(&old).filter(|it| tests.words.contains(it.name)).take(NAME_LIMIT);
            let silent = used.filter(|it| renames_one || is_offered(it) && tests.take(it));
            self.silent.extend(silent.map(|it| it.name.to_owned()));
        }

        let changed = &new.signatures() - &old.signatures();
        self.signatures.extend(changed.into_iter().map(|(name, _)| name.to_owned()));
    }
}

fn texts<'p>(paths: &'p [RepoPath], files: &dyn Files) -> Vec<(&'p RepoPath, String)> {
    paths.iter().take(FILE_LIMIT).map(|path| (path, files.text(path).unwrap_or_default())).collect()
}

fn words_in<'t>(files: &'t [(&RepoPath, String)]) -> HashSet<&'t str> {
    files.iter().flat_map(|(_, source)| words(source)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystem::fixture::tree;
    use crate::model::content::Changes;

    /// Each pair is a file's old and new text.
    fn found(extension: &str, fix: (&str, &str), test: (&str, &str)) -> NewNames {
        let [source, test_file] = ["calc", "test_calc"].map(|stem| format!("{stem}.{extension}"));
        let old = tree(&[(&source, fix.0), (&test_file, test.0)]);
        let new = tree(&[(&source, fix.1), (&test_file, test.1)]);
        let diff = Diff { changes: &Changes::new(), old: &old, new: &new };
        NewNames::of(diff, &[source.as_str().into()], &[test_file.as_str().into()])
    }

    #[test]
    fn a_name_is_new_if_the_fix_defines_it_and_not_if_it_only_uses_it() {
        for (extension, old, new, test, is_new) in [
            ("py", "def f(): pass", "def size(): pass", "size()", true),
            ("py", "class A:\n  def f(size): pass", "class A:\n  def size(a): pass", "A().size()", true),
            ("py", "def f(a): pass", "def f(a): a.size()", "f(b.size)", false),
            ("py", "def f(): return size", "def f():\n  size = 1\n  return size", "size = f()", false),
            (
                "js",
                "const size = 1; module.exports = {}",
                "const size = 1; module.exports = { size }",
                "a.size",
                true,
            ),
            ("rb", "class A; def f; @size; end; end", "class A\n attr_reader :size\nend", "a.size", true),
            (
                "rb",
                "class A; def f; size; end; end",
                "class A; def size?; end; end",
                "is_expected.to be_size",
                true,
            ),
            ("java", "class A { int f(int size) {} }", "class A { int size() {} }", "a.size()", true),
            ("pm", "my %a = (size => 1);", "sub size { 1 }", "$a->size", true),
        ] {
            assert_eq!(found(extension, (old, new), ("", test)).all.contains("size"), is_new, "{new}");
        }
    }

    #[test]
    fn a_name_that_reads_as_nothing_is_known_wherever_it_is_offered_or_renamed() {
        for (extension, (old, new), (old_test, test), is_silent) in [
            ("js", ("", "exports.size = 1"), ("", "eq(calc.size, 1)"), true),
            ("js", ("", "module.exports = { size: 1 }"), ("", "const { size } = require('./calc')"), true),
            ("js", ("class A {}", "class A { get size() {} }"), ("", "eq(a.size, 1)"), true),
            ("js", ("f = () => ({ count: 1 })", "f = () => ({ size: 1 })"), ("f().count", "f().size"), true),
            ("lua", ("local M = {}", "local M = {}\nM.size = 1"), ("", "eq(calc.size, 1)"), true),
            ("rb", ("def f; { count: 1 }; end", "def f; { size: 1 }; end"), ("f[:count]", "f[:size]"), true),
            ("rs", ("fn count() {}", "fn size() {}"), ("fn count() {}", "fn size() {}"), false),
            // A missing field of a result, a missing row of a table and a private constant are ordinary fixes.
            ("js", ("f = () => ({})", "f = () => ({ size: 1 })"), ("", "f().size"), false),
            ("js", ("const units = {}", "const units = { size: 1 }"), ("", "eq(unit('size'), 1)"), false),
            ("js", ("", "const size = 1"), ("", "const size = 2; eq(f(size), 1)"), false),
        ] {
            assert_eq!(
                found(extension, (old, new), (old_test, test)).silent.contains("size"),
                is_silent,
                "{new}"
            );
        }
    }

    #[test]
    fn a_function_with_more_parameters_has_a_new_signature() {
        let signatures = |new| found("py", ("def f(a, b=(1, 2)): pass", new), ("", "")).signatures;
        assert_eq!(signatures("def f(a, b, c): pass"), BTreeSet::from(["f".to_owned()]));
        assert!(signatures("def f(a, b=3): pass").is_empty());
    }
}
