//! The pull request body and the CI summary.

use askama::Template;
use bstr::ByteSlice;

use super::escape::{self, BLOCK_BYTES};
use super::phrase::{Phrase, code};
use super::section::{END, START};
use super::view::{TestView, View, capitalised, outcome_words, result_words};
use crate::model::conclusion::TestResult;
use crate::model::run::{Outcome, Sighting};
use crate::model::text::name_of;

/// The line by which the tool knows its own Markdown.
pub const HEADING: &str = "## Regression Evidence";

/// Whether `text` holds a body. The heading alone could be a template's.
pub fn is_a_body(text: &[u8]) -> bool {
    let mut lines = text.lines();
    // A byte order mark may stand before the heading.
    lines.any(|line| line.ends_with(HEADING.as_bytes()) && line.len() < HEADING.len() + 4)
        && lines.any(|line| line.starts_with(b"| Regression test failed before fix "))
}

/// GitHub refuses a body of more than 65,536 characters.
const BODY_LIMIT: usize = 60_000;
const LISTED_TESTS: usize = 10;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    pub issues: &'a [u64],
    pub excerpt: bool,
    /// For a CI job: overrides come first, and the next step is included.
    pub is_summary: bool,
}

#[derive(Template)]
#[template(path = "body.md")]
struct Body<'a> {
    view: &'a View<'a>,
    options: Options<'a>,
    rows: Vec<(&'static str, Phrase)>,
    /// How many entries a list may have.
    room: usize,
}

impl Body<'_> {
    fn list(&self, phrases: &[Phrase]) -> Vec<String> {
        let more = (phrases.len() > self.room).then(|| format!("and {} more", phrases.len() - self.room));
        phrases.iter().take(self.room).map(Phrase::markdown).chain(more).collect()
    }

    fn listed_tests(&self) -> usize {
        self.room.min(LISTED_TESTS)
    }

    /// The name, and the results without and with the fix. The failure's place stands with its side.
    fn cells(test: &TestView) -> [String; 3] {
        let how = test
            .row
            .test
            .how
            .as_deref()
            .filter(|how| *how != "assertion" && !test.row.test.is_a_whole_step())
            .map(|how| format!(" with {}", Phrase::from(code(how)).table_cell()));
        let details: String =
            how.into_iter().chain(test.place().map(|place| format!(" at {}", place.table_cell()))).collect();
        let cell = |result: TestResult, has_the_failure: bool| {
            result_words(result) + if has_the_failure { &details } else { "" }
        };
        let red_failed =
            matches!(test.row.red, TestResult::Failed | TestResult::Flaky) && !test.fails_on_green();
        [
            Phrase::from(code(&test.name)).table_cell(),
            cell(test.row.red, red_failed)
                + &test.remark().map(|remark| format!(" ({remark})")).unwrap_or_default(),
            cell(test.row.green, test.fails_on_green()),
        ]
    }

    /// A line that was cut must not be pasted.
    fn rerun(&self) -> Option<&String> {
        self.view.rerun.as_ref().filter(|line| line.len() <= BLOCK_BYTES && self.room > 0)
    }
}

#[derive(Template)]
#[template(path = "error.md")]
struct ErrorSummary<'a> {
    message: &'a str,
    help: Option<&'a str>,
}

fn test_row(view: &View, outcome: Option<Outcome>, expected: Outcome) -> String {
    match outcome {
        _ if view.is_proven() => "Yes".to_owned(),
        None => "Not run".to_owned(),
        Some(found) if found == expected => format!(
            "Not established: it {}, but the verdict is {}",
            outcome_words(found),
            name_of(view.verdict)
        ),
        Some(found) => format!("No: it {}", outcome_words(found)),
    }
}

fn rows(view: &View) -> Vec<(&'static str, Phrase)> {
    let (report, [red, green]) = (view.assessment.report, view.assessment.outcomes());
    let yes_or_no = |holds: bool| if holds { "Yes" } else { "No" }.to_owned();
    let base = report
        .evidence
        .subject()
        .map(|subject| &subject.base)
        .or(report.review.as_ref().map(|review| &review.base));
    let sightings = view
        .assessment
        .found
        .red
        .telling_run()
        .map(|red| &red.run.sightings)
        .filter(|sightings| !sightings.is_empty());
    let matched = sightings.map(|sightings| match sightings.iter().all(Sighting::holds) {
        true if !view.is_proven() => "The patterns held".to_owned(),
        holds => yes_or_no(holds),
    });
    let review = view.review.as_ref();
    let dependencies = review.map(|review| {
        match (review.hints.dependencies.is_empty(), review.hints.unreadable_manifests.is_empty()) {
            (true, false) => "Unknown".to_owned(),
            (unchanged, _) => yes_or_no(!unchanged),
        }
    });
    let mut rows = vec![
        ("Base branch", base.map(|base| code(&base.name))),
        ("Regression test failed before fix", Some(test_row(view, red, Outcome::Failed))),
    ];
    rows.extend(matched.map(|matched| ("Red failure matched", Some(matched))));
    rows.extend([
        ("Regression test passed after fix", Some(test_row(view, green, Outcome::Passed))),
        ("Lockfile changed", review.map(|review| yes_or_no(!review.hints.lockfiles.is_empty()))),
        ("Dependencies changed", dependencies),
        ("Changed files", review.map(|review| review.hints.changed_files.to_string())),
        ("Diff evidence stale", review.map(|review| yes_or_no(review.is_stale))),
        ("Diff review hint", review.map(|review| capitalised(&name_of(review.level)))),
    ]);
    rows.into_iter()
        .map(|(label, value)| (label, value.unwrap_or("Not recorded".to_owned()).into()))
        .collect()
}

pub fn body(view: &View, options: Options) -> String {
    if view.needs_no_proof() && options.is_summary {
        return format!("{HEADING}\n\n{}\n", view.why.markdown());
    }
    let mut text = String::new();
    for room in [20, 3, 0] {
        text = format!(
            "{START}\n{}\n\n{END}\n",
            Body { view, options, rows: rows(view), room }.to_string().trim_end()
        );
        if text.len() < BODY_LIMIT {
            break;
        }
    }
    text
}

pub fn error_summary(message: &str, help: Option<&str>) -> String {
    format!("{}\n", ErrorSummary { message, help }.to_string().trim_end())
}
