//! Makefiles. Their `test` and `check` rules are tests, so weakening one proves nothing.

use super::{Division, Ecosystem};
use crate::model::path::RepoPath;
use crate::model::text::{digest, regex};

pub struct Make;

fn test_rules() -> &'static regex::Regex {
    regex!(r"(?m)^(?:tests?|check)(?:[-_][\w-]+)? *:(?:[^=\n].*)?(?:\n\t.*)*\n?")
}

impl Ecosystem for Make {
    fn divides(&self, path: &RepoPath) -> bool {
        ["Makefile", "makefile", "GNUmakefile"].contains(&path.name())
    }

    fn divide(&self, _path: &RepoPath, old: &str, new: &str) -> Option<Division> {
        let rules =
            |text| test_rules().find_iter(text).map(|rule| rule.as_str().trim_end()).collect::<Vec<_>>();
        let rest = |text| test_rules().replace_all(text, "").replace("\n\n", "\n").trim().to_owned();
        let new_rules = rules(new);
        if rules(old) == new_rules {
            return None;
        }
        // Each rule stays in its place, since the first rule is the default goal.
        let mut unplaced = new_rules.iter();
        let red = test_rules()
            .replace_all(old, |_: &regex::Captures| format!("{}\n", unplaced.next().unwrap_or(&"")));
        Some(Division {
            tests: Some(digest(new_rules.join("\n"))),
            fix: (rest(old) != rest(new)).then(|| digest(rest(new))),
            red: unplaced.fold(red.into_owned(), |red, rule| format!("{red}\n{rule}\n")),
        })
    }
}
