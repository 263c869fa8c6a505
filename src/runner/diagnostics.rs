//! A type checker's errors, as test results: a changed test fails if an error lies in it.

use super::channel::Case;
use super::ledger::Detail;
use crate::model::plan::ChangedTest;
use crate::model::results::Status;
use crate::model::text::regex;

const ERROR_LIMIT: usize = 10_000;

/// The file, line and message of each error.
#[derive(Default)]
pub struct Diagnostics(Vec<(String, usize, String)>);

impl Diagnostics {
    pub fn line<'l>(&mut self, line: &'l str) -> &'l str {
        let error = regex!(r"^\s*(\S.*?\.\w+)[(:]([0-9]+)[0-9,:)]*(?: -)? +(?:error|✖) ?(.*)").captures(line);
        if let Some(found) = error.filter(|_| self.0.len() < ERROR_LIMIT) {
            self.0.push((
                found[1].to_owned(),
                found[2].parse().unwrap_or(0),
                found[3].trim_start_matches([':', ' ']).to_owned(),
            ));
        }
        line
    }

    /// Errors outside the `tests` count for their file. `None` if the checker failed before it checked types.
    pub fn into_cases(self, tests: &[ChangedTest], exited_zero: bool) -> Option<Vec<Case>> {
        // After an error in its settings or in syntax, a checker stops, and its silence about a test means nothing.
        let has_stopped = self.0.iter().any(|(file, _, message)| {
            regex!(r"\.(?:json|toml|ini|cfg)$").is_match(file)
                || regex!(r"^TS1(?:00[0-9]|109|12[68]|1[346][0-9]|43[45]):|\[syntax\]$").is_match(message)
        });
        if has_stopped || self.0.is_empty() && !exited_zero {
            return None;
        }
        let name = |test: &ChangedTest| match test.title() {
            "" => test.path.to_string(),
            title if test.group.is_empty() => format!("{} > {title}", test.path),
            title => format!("{} > {} > {title}", test.path, test.group),
        };
        let mut cases: Vec<_> = tests.iter().map(|test| (name(test), None)).collect();
        for (file, line, message) in self.0 {
            let file = file.rsplit("../").next().unwrap_or_default();
            let is_the_file = |test: &&ChangedTest| {
                test.path.as_str().ends_with(file) || file.ends_with(test.path.as_str())
            };
            let owner =
                tests.iter().filter(is_the_file).find(|test| (test.lines.0..=test.lines.1).contains(&line));
            // An error in the imports keeps every test of the file from being checked.
            let is_an_import =
                regex!(r"exported member|Cannot find module|attr-defined\]$").is_match(&message);
            let in_the_file = tests.iter().filter(is_the_file).filter(|_| is_an_import && owner.is_none());
            let mut owners: Vec<_> = owner.into_iter().chain(in_the_file).map(name).collect();
            owners.extend(owners.is_empty().then(|| file.to_owned()));
            for owner in owners {
                let detail = Detail {
                    message: format!("TypeCheckError: {message}"),
                    trace: format!("{file}:{line}"),
                    in_set_up: false,
                };
                match cases.iter_mut().find(|(name, _)| *name == owner) {
                    Some((_, known)) => drop(known.get_or_insert(detail)),
                    None => cases.push((owner, Some(detail))),
                }
            }
        }
        let case = |(name, detail): (String, Option<Detail>)| {
            let status = if detail.is_some() { Status::Failed } else { Status::Passed };
            Case { name, status, detail: detail.unwrap_or_default(), was_retried: false }
        };
        Some(cases.into_iter().map(case).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::path::RepoPath;
    use crate::model::plan::TestKind;

    #[test]
    fn a_test_passes_only_if_the_checker_got_as_far_as_types() {
        let (name, group, path) = ("narrows".to_owned(), String::new(), RepoPath::from_bytes(b"a.test.ts"));
        let tests = [ChangedTest { kind: TestKind::Types, name, group, path, lines: (3, 5), is_new: true }];
        for (error, expected) in [
            ("a.test.ts(4,1): error TS2322: Type 'string' is not assignable.", Some(Status::Failed)),
            ("b.ts(4,1): error TS2322: Type 'string' is not assignable.", Some(Status::Passed)),
            ("tsconfig.json(1,30): error TS5101: Option 'baseUrl' is deprecated.", None),
            ("b.ts(9,2): error TS1005: ';' expected.", None),
            ("b.py:9: error: Invalid syntax  [syntax]", None),
        ] {
            let mut diagnostics = Diagnostics::default();
            diagnostics.line(error);
            assert_eq!(
                diagnostics.into_cases(&tests, false).map(|cases| cases[0].status),
                expected,
                "{error}"
            );
        }
    }
}
