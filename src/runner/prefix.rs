//! Task runners put a label before each line that a task prints.

use crate::model::text::regex;

/// The label, and the line as the task printed it.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let start = &line.as_bytes()[..line.len().min(80)];
    memchr::memchr3(b':', b']', b'|', start)?;
    // As in `calc:test: `, `packages/calc test: `, `[calc] `, `[calc]: ` and `calc-1  | `.
    let label = regex!(
        r"(?-u)^(?:\[[!-\\^-~]{1,60}\]:?|[\w@./-]{1,60}(?:[: #][A-Za-z][\w:-]{0,30})?:|[\w.-]{1,40} +\|)(?: |$)"
    );
    Some(line.split_at(label.find(line)?.end())).map(|(label, rest)| (label.trim_end(), rest))
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_of_task_runners_are_split_off_and_places_in_files_are_not() {
        for label in
            ["calc:test:", "@a/calc:test:unit:", "packages/calc test:", "[0]", "[calc]:", "calc-1  |"]
        {
            assert_eq!(super::split(&format!("{label}   ok 1")), Some((label, "  ok 1")));
            assert_eq!(super::split(label), Some((label, "")));
        }
        assert_eq!(super::split("calc.c:12: error"), None);
    }
}
