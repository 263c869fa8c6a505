//! Output for a person at a terminal. `system::console` strips the colour where it is unwanted.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use askama::Template;

use super::escape;
use super::json::{Check, CheckState, DryRun};
use super::phrase::{Phrase, code};
use super::view::{ReviewView, TestView, View, capitalised, result_words};
use crate::model::content::Id;
use crate::model::finding::Verdict;
use crate::model::text::{counted, head, name_of};

const LISTED_TESTS: usize = 8;
/// Of those, how many also say where and how they failed.
const DETAILED_TESTS: usize = 2;

/// Where the names of tests begin, in their table.
const LAST_COLUMN: usize = 34;

/// Commits by verdict and reason.
pub type Totals = BTreeMap<(String, String), u64>;

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub fn bold(text: &str) -> String {
    paint(Style::new().bold(), text)
}

fn colour(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Proven => AnsiColor::Green,
        Verdict::Refuted => AnsiColor::Red,
        Verdict::Inconclusive | Verdict::Stale | Verdict::Incompatible | Verdict::Missing => {
            AnsiColor::Yellow
        }
    };
    colour.on_default().bold()
}

fn badge(verdict: impl Borrow<Verdict>) -> String {
    paint(colour(*verdict.borrow()), &capitalised(&name_of(verdict.borrow())))
}

fn check_mark(state: impl Borrow<CheckState>) -> String {
    let (colour, word) = match state.borrow() {
        CheckState::Ok => (AnsiColor::Green, "ok     "),
        CheckState::Advice => (AnsiColor::Yellow, "advice "),
        CheckState::Problem => (AnsiColor::Red, "problem"),
    };
    paint(colour.on_default().bold(), word)
}

fn caution(text: &str) -> String {
    paint(AnsiColor::Yellow.on_default().bold(), text)
}

#[derive(Template)]
#[template(path = "status.txt")]
struct Status<'a> {
    view: &'a View<'a>,
    tests: Vec<TestView<'a>>,
}

impl Status<'_> {
    fn notes(&self) -> Vec<Phrase> {
        let view = self.view;
        let review = view.review.iter().filter(|review| !review.is_stale);
        let reasons = review.flat_map(|review| review.reasons_beside_overrides().into_iter().take(5));
        view.overrides.iter().chain(&view.extra_checks).cloned().chain(reasons).collect()
    }
}

#[derive(Template)]
#[template(path = "hints.txt")]
struct Hints<'a> {
    review: &'a ReviewView<'a>,
    level: String,
    files: String,
    base: Phrase,
}

#[derive(Template)]
#[template(path = "dry-run.txt")]
struct DryRunView<'a> {
    plan: &'a DryRun,
}

#[derive(Template)]
#[template(path = "doctor.txt")]
struct Doctor<'a> {
    checks: &'a [Check],
}

#[derive(Template)]
#[template(path = "audit-totals.txt")]
struct AuditTotals<'a> {
    heading: &'a str,
    totals: &'a Totals,
    total: u64,
}

fn lines(template: &impl Template) -> String {
    template.to_string().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// Breaks `text` between words. A row of a table goes on below its last column, and a command stays whole.
fn wrapped(text: &str, width: Option<usize>) -> String {
    let Some(width) = width else { return text.to_owned() };
    let wrap = |line: &str| {
        if line.starts_with("  command ") {
            return format!("{line}\n");
        }
        let column =
            head(line, LAST_COLUMN).rfind("  ").filter(|_| line.starts_with(' ')).map_or(0, |at| at + 2);
        let fits_below = line.split(' ').all(|word| column + word.chars().count() <= width);
        let indent = " ".repeat(if fits_below { column } else { column.min(4) });
        let options = textwrap::Options::new(width)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(line, options) + "\n"
    };
    text.lines().map(wrap).collect()
}

/// `width` is that of the terminal, if the text goes to one.
pub fn status(view: &View, width: Option<usize>) -> String {
    if view.needs_no_proof() {
        return wrapped(&format!("{}\n", view.why.styled()), width);
    }
    let answer = wrapped(&lines(&Status { view, tests: view.tests(LISTED_TESTS) }), width);
    format!("{answer}{} {}\n", bold("Next:"), escape::on_lines(&view.next))
}

pub fn hints(view: &View) -> String {
    let base = view
        .assessment
        .report
        .review
        .as_ref()
        .map(|review| code(&review.base.name))
        .unwrap_or_default()
        .into();
    let render = |review: &ReviewView| {
        lines(&Hints {
            review,
            level: capitalised(&name_of(review.level)),
            files: counted(review.hints.changed_files, "file"),
            base,
        })
    };
    view.review.as_ref().map(render).unwrap_or_default()
}

pub fn dry_run(plan: &DryRun) -> String {
    lines(&DryRunView { plan })
}

pub fn doctor(checks: &[Check]) -> String {
    lines(&Doctor { checks })
}

/// The `answer` has the colour of the verdict that it is `like`.
pub fn audit_row(
    commit: &Id,
    (answer, like): (&str, Option<Verdict>),
    reason: &str,
    subject: &str,
) -> String {
    let word = format!("{answer:<14}");
    let subject = escape::on_one_line(head(subject, 100));
    format!(
        "{}  {}  {reason:<19}  {subject}\n",
        commit.short(),
        paint(like.map(colour).unwrap_or_default(), &word)
    )
}

pub fn audit_totals(totals: &Totals, is_of_the_gate: bool) -> String {
    let heading =
        if is_of_the_gate { "Changes  Gate            Reason" } else { "Commits  Verdict         Reason" };
    lines(&AuditTotals { heading, totals, total: totals.values().sum() })
}

#[cfg(test)]
mod tests {
    use super::wrapped;

    #[test]
    fn a_sentence_breaks_between_words_and_a_row_below_its_last_column() {
        assert_eq!(wrapped("one two well-known", Some(14)), "one two\nwell-known\n");
        assert_eq!(wrapped("  note  one two three", Some(16)), "  note  one two\n        three\n");
    }

    #[test]
    fn a_name_that_is_too_long_for_its_column_starts_further_left() {
        assert_eq!(wrapped("  failed  a_long_name", Some(16)), "  failed\n    a_long_name\n");
    }

    #[test]
    fn a_command_and_piped_text_stay_whole() {
        assert_eq!(wrapped("  command  pytest -k one", Some(12)), "  command  pytest -k one\n");
        assert_eq!(wrapped("one two three\n", None), "one two three\n");
    }
}
