//! Builds red's version of a Rust file: the old code with the new test items.

use std::collections::HashMap;
use std::ops::Range;

use super::items::{Body, Docs, parse_file};
use crate::ecosystem::SplitFile;
use crate::ecosystem::syntax::splice;
use crate::model::text::digest;

type Edits = Vec<(Range<usize>, String)>;

/// `None` if the tests did not change, so that the whole file is the fix.
pub fn divide(old: &str, new: &str) -> Option<SplitFile> {
    let may_hold_tests =
        |source: &str| ["test", "```", "~~~", "quickcheck", "bench"].iter().any(|word| source.contains(word));
    if !may_hold_tests(old) && !may_hold_tests(new) {
        return None;
    }
    let (old_body, new_body) = (parse_file(old)?, parse_file(new)?);
    let new_tests = tests_of(&new_body);
    if tests_of(&old_body) == new_tests {
        return None;
    }
    if new_body.gate.only_in_tests {
        return Some(SplitFile { tests: Some(digest(new)), fix: None, red: new.to_owned() });
    }
    let mut edits = Edits::new();
    graft(&old_body, &new_body, new, &mut edits);
    let red = splice(old, edits);
    let new_code = code_of(&new_body, new);
    let fix = (code_of(&parse_file(&red)?, &red) != new_code).then(|| digest(new_code));
    Some(SplitFile { tests: Some(digest(new_tests)), fix, red })
}

/// The tests in a form that layout, comments and the code around them do not alter.
fn tests_of(body: &Body) -> String {
    fn collect(body: &Body, in_tests: bool, tests: &mut String) {
        tests.push_str(&body.docs.examples);
        for item in &body.items {
            let in_tests = in_tests || item.is_test_code();
            tests.extend([item.docs.examples.as_str(), if in_tests { item.tokens.as_str() } else { "" }]);
            item.body.iter().for_each(|inside| collect(inside, in_tests, tests));
        }
    }
    let mut tests = String::new();
    collect(body, body.gate.only_in_tests, &mut tests);
    tests
}

/// Doc comments count as code, since macros turn them into help texts and error messages.
fn code_of(body: &Body, source: &str) -> String {
    let mut code = format!("{}{}", body.attributes, written(&body.docs, source));
    for item in body.items.iter().filter(|item| !item.is_test_code()) {
        code.extend([written(&item.docs, source), item.tokens.clone()]);
        code.extend(item.body.iter().map(|inside| format!("{{{}}}", code_of(inside, source))));
    }
    code
}

fn written(docs: &Docs, source: &str) -> String {
    docs.ranges.iter().flat_map(|range| [source[range.clone()].trim_end(), "\n"]).collect()
}

fn graft_docs(old: &Docs, new: &Docs, at: usize, new_source: &str, edits: &mut Edits) {
    if old.examples != new.examples {
        edits.extend(old.ranges.iter().map(|range| (range.clone(), String::new())));
        edits.push((at..at, written(new, new_source)));
    }
}

/// A test item follows the code that it follows in the new file, since the order of macros matters.
fn graft(old: &Body, new: &Body, new_source: &str, edits: &mut Edits) {
    graft_docs(&old.docs, &new.docs, old.open, new_source, edits);
    let (old_tests, old_code): (Vec<_>, Vec<_>) = old.items.iter().partition(|item| item.is_test_code());
    edits.extend(old_tests.iter().map(|item| (item.range.clone(), String::new())));
    let old_code: HashMap<_, _> = old_code.into_iter().map(|item| (&item.key, item)).collect();

    let mut place = old.start;
    for item in &new.items {
        if item.is_test_code() {
            edits.push((place..place, format!("\n{}\n", &new_source[item.range.clone()])));
        } else if let Some(counterpart) = old_code.get(&item.key) {
            graft_docs(&counterpart.docs, &item.docs, counterpart.range.start, new_source, edits);
            if let (Some(old), Some(new)) = (&counterpart.body, &item.body) {
                graft(old, new, new_source, edits);
            }
            place = place.max(counterpart.range.end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squeezed(text: &str) -> String {
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn red_has_the_old_code_and_the_new_tests() {
        for (old, new, red) in [
            (
                "fn f() { 1 }",
                "fn f() { 2 } #[test] fn t() { \"}\" }",
                "fn f() { 1 } #[test] fn t() { \"}\" }",
            ),
            (
                "#[cfg(test)] mod t { fn a() {} } fn f() { 1 }",
                "#[cfg(test)] mod t { fn b() {} } fn f() { 2 }",
                "#[cfg(test)] mod t { fn b() {} } fn f() { 1 }",
            ),
            (
                "#![no_std] mod a { impl S { fn f() { 1 } } }",
                "#![no_std] #[cfg(test)] mod x; mod a { impl S { fn f() { 2 } #[cfg(test)] fn g() {} } }",
                "#![no_std] #[cfg(test)] mod x; mod a { impl S { fn f() { 1 } #[cfg(test)] fn g() {} } }",
            ),
            (
                "/// Old.\n#[inline]\nfn f() { 1 }",
                "/// ```\n/// f();\n/// ```\n#[inline]\nfn f() { 2 }",
                "/// ``` /// f(); /// ``` #[inline] fn f() { 1 }",
            ),
            (
                "fn f() { 1 }",
                "#[cfg(not(test))] fn g() {} fn f() { 2 } proptest! { #[test] fn p() {} }",
                "fn f() { 1 } proptest! { #[test] fn p() {} }",
            ),
        ] {
            let division = divide(old, new).unwrap();
            assert_eq!(squeezed(&division.red), red);
            assert!(division.fix.is_some(), "{new}");
        }
    }

    #[test]
    fn a_change_to_tests_alone_has_no_fix() {
        assert!(
            divide("fn f() {}", "// Note.\nfn f() {\n}\n#[tokio::test]\nasync fn t() {}")
                .unwrap()
                .fix
                .is_none()
        );
        assert!(divide("fn f() {}", "/// ```\n/// f();\n/// ```\nfn f() {}").unwrap().fix.is_none());
    }

    #[test]
    fn a_version_in_fenced_toml_is_no_doc_test() {
        assert!(divide("//! ```toml\n//! a = 1\n//! ```\n", "//! ```toml\n//! a = 2\n//! ```\n").is_none());
    }

    #[test]
    fn no_arrangement_of_items_lets_the_fix_into_red() {
        let shapes = [
            "fn f#() { CODE }",
            "/// ```\n/// TEST\n/// ```\nfn d#() { CODE }",
            "#[test]\nfn t#() { TEST(\"} #[cfg(test)]\") }",
            "mod m# { const C: u8 = CODE; #[cfg(all(test, unix))] mod t { use TEST; } }",
            "// #[test]\nimpl S# { fn g() { CODE } }",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let mut items: Vec<_> = (0..6)
                .map(|n| {
                    shapes[random.usize(..5)]
                        .replacen("#(", &format!("{n}("), 1)
                        .replace("# {", &format!("{n} {{"))
                })
                .collect();
            items.push("#[test] fn last() { TEST }".to_owned());
            let version =
                |items: &[String], code, test| items.join("\n").replace("CODE", code).replace("TEST", test);
            let old = version(&items, "BUG", "OLD");
            random.shuffle(&mut items);
            let new = version(&items, "FIX", "NEW");
            let red = divide(&old, &new).unwrap().red;
            let count = |text: &str, word| text.matches(word).count();
            assert_eq!(
                ["BUG", "NEW", "FIX", "OLD"].map(|word| count(&red, word)),
                [count(&old, "BUG"), count(&new, "NEW"), 0, 0],
                "{red}"
            );
        }
    }
}
