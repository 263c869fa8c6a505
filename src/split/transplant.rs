//! Moves single tests into an older version of their file, for a commit on which today's whole file does not load.

use crate::ecosystem::TestBlock;

/// A test file's text and its tests.
pub type Outlined<'a> = (&'a str, &'a [TestBlock]);

/// Each of the `wanted` tests takes the place of its namesake in `old`, or follows the last test of its group.
/// `None` if a test has no such place.
pub fn transplant((old, old_tests): Outlined, (new, wanted): Outlined) -> Option<String> {
    let lines = |text: &str| text.lines().map(|line| format!("{line}\n")).collect::<Vec<_>>();
    let (mut result, new) = (lines(old), lines(new));
    let range = |test: &TestBlock| test.lines.0.saturating_sub(1)..test.lines.1;
    for test in wanted {
        let in_its_group = || old_tests.iter().filter(|other| other.group == test.group);
        let namesake = in_its_group().find(|other| other.name == test.name);
        let place = range(namesake.or_else(|| in_its_group().next_back())?);
        // Each old line keeps its index, so the places of the other tests stay true.
        if namesake.is_some() {
            result.get_mut(place.clone())?.iter_mut().for_each(String::clear);
        }
        result.get_mut(place.last()?)?.extend(new.get(range(test))?.iter().map(String::as_str));
    }
    Some(result.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_replaces_its_namesake_or_follows_its_group() {
        let test = |group: &str, name: &str, line| TestBlock {
            group: group.to_owned(),
            name: name.to_owned(),
            lines: (line, line),
            ..TestBlock::default()
        };
        let old = ("A {\nold a\n}\nB {\nold b\n}", &[test("A", "a", 2), test("B", "b", 5)][..]);
        let moved = |wanted: &[TestBlock]| transplant(old, ("use newer\nnew b\nnew c\n", wanted));
        assert_eq!(
            moved(&[test("A", "c", 3), test("B", "b", 2)]).unwrap(),
            "A {\nold a\nnew c\n}\nB {\nnew b\n}\n"
        );
        assert_eq!(moved(&[test("C", "c", 3)]), None);
    }
}
