use indicatif::{ProgressBar, ProgressStyle};
use regex::{Regex, RegexBuilder};

use super::Format;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::judge::gate::{Doubt, Gate};
use crate::model::claim::Upkeep;
use crate::model::finding::Verdict;
use crate::model::text::name_of;
use crate::options::CommitOptions;
use crate::render::json;
use crate::render::terminal::{self, Totals};
use crate::render::view::View;
use crate::system::console;
use crate::system::git::Repo;
use crate::workflow::Context;
use crate::workflow::audit::{self, Entry, Selection, Shard};

/// Prove each commit in a range, or each branch, or see what the gate would have said of them
///
/// Does what prove --commit does for each commit, oldest first, and ends with the totals. Test
/// output is not shown. It exits 0 whatever the verdicts, goes on after a commit that cannot be
/// judged, and leaves the checkout's evidence alone. With --json it prints one document a line.
///
/// With --branches it does what prove --green-ref does for each matching branch, local or remote.
///
/// With --gate it gives the gate's answer, and runs tests only where the gate would. In a range it
/// follows first parents, so a merge is one change, whose title is read from the merge's message.
/// Labels are not in the history, so they neither claim nor waive.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof audit --gate main~60..main
  git regression-proof audit --grep '(?i)^fix' main~100..main
  git regression-proof audit --branches 'origin/pr/*'
  git regression-proof audit --json --shard 2/4 v1.0..main > shard-2.jsonl")]
pub struct Audit {
    /// The commits, as git rev-list takes them
    #[arg(value_name = "RANGE", required_unless_present = "branches")]
    range: Option<String>,

    /// Judge each branch whose name matches, against the base, instead of a range
    #[arg(long, value_name = "GLOB")]
    branches: Option<String>,

    /// Give the gate's answer for each merged change, or each branch
    #[arg(long)]
    gate: bool,

    /// Only commits whose message matches this regular expression
    #[arg(long, value_name = "RE", allow_hyphen_values = true)]
    grep: Option<String>,

    /// Only the K-th of N shares of the commits, for a CI matrix
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<Shard>,

    #[command(flatten)]
    options: CommitOptions,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard = text
        .split_once('/')
        .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }));
    shard
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or("give K/N with K from 1 to N, such as 2/4")
}

/// The verdict's reason, or why the gate ran nothing, or the warnings that it held a proof up for.
fn reason_of(view: &View) -> String {
    match &view.assessment.report.gate {
        Some(gate) if !gate.applies() => name_of(gate),
        _ if matches!(view.assessment.gate_doubt(), Some(Doubt::Upkeep(_))) => Upkeep::NAME.to_owned(),
        _ => view.reason.clone().unwrap_or_else(|| view.assessment.gate_objections().join(", ")),
    }
}

/// The verdict whose colour a row takes.
fn colour_of(gate: Option<Gate>, verdict: Verdict) -> Option<Verdict> {
    match gate {
        Some(Gate::NotApplicable | Gate::Waived) => None,
        Some(Gate::Passed) => Some(Verdict::Proven),
        Some(Gate::Unchecked) => Some(Verdict::Inconclusive),
        Some(Gate::Failed) => Some(Verdict::Refuted),
        None => Some(verdict),
    }
}

/// One commit's line, and the answer and reason that it is counted under.
fn row_of(context: &Context, entry: &Entry, view: Result<&View, &Error>) -> (String, (String, String)) {
    let title = entry.branch.iter().chain([&entry.subject]).cloned().collect::<Vec<_>>().join(": ");
    let (answer, colour, reason, remark) = match view {
        Ok(view) => {
            let gate = view.assessment.gate();
            let answer = gate.map_or_else(|| name_of(view.verdict), name_of);
            (answer, colour_of(gate, view.verdict), reason_of(view), title)
        }
        Err(error) => {
            ("error".to_owned(), Some(Verdict::Refuted), String::new(), format!("{title} ({error})"))
        }
    };
    let row =
        terminal::audit_row(&entry.commit, (&answer, colour), &reason, &context.redactor.redact(&remark));
    (row, (answer, reason))
}

impl Audit {
    /// What to audit, and the options with the words that are left for the command.
    fn selection(&self, context: &Context, grep: Option<Regex>) -> Result<(Selection, CommitOptions)> {
        let (shard, mut options) = (self.shard.unwrap_or(Shard { index: 1, count: 1 }), self.options.clone());
        if let Some(glob) = &self.branches {
            options.run.command.splice(..0, self.range.clone());
            return Ok((Selection::of_branches(context, glob, grep, shard)?, options));
        }
        // A range may have several parts, as in `^main a b`. What names no commit begins the command.
        let names_commits = |word: &str| {
            context
                .repo
                .git
                .output(&["rev-parse", "--quiet", "--no-flags", "--end-of-options", word, "--"])
                .is_ok()
        };
        let has_only_limits = self.range.as_ref().is_some_and(|range| range.starts_with('^'));
        let is_a_part = |word: &&String| {
            (has_only_limits || word.starts_with('^') || word.contains("..")) && names_commits(word)
        };
        let parts = options.run.command.iter().take_while(is_a_part).count();
        let ranges: Vec<_> =
            self.range.clone().into_iter().chain(options.run.command.drain(..parts)).collect();
        Ok((Selection::new(context, &ranges, self.gate, grep, shard)?, options))
    }

    pub fn run(&self, format: Format) -> Result<Exit> {
        let grep = self.grep.as_deref().map(|pattern| RegexBuilder::new(pattern).multi_line(true).build());
        let grep =
            grep.transpose().map_err(|cause| Error::usage(format!("invalid pattern for --grep: {cause}")))?;
        console::hide_progress(true);
        let repo = Repo::discover()?;
        let context = Context { keeps_logs: false, ..Context::open(&repo)? };
        let (selection, options) = self.selection(&context, grep)?;
        let total = selection.entries()?.count() as u64;
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} commits, {elapsed}")
            .unwrap_or(ProgressStyle::default_bar());
        let bar = ProgressBar::new(total).with_style(style);
        bar.enable_steady_tick(std::time::Duration::from_secs(1));

        let mut totals = Totals::new();
        let audited = audit::run(&context, &selection, &options, self.gate, |entry, loaded| {
            let assessment = loaded.as_ref().map(|loaded| (loaded, loaded.assess()));
            let mut view = assessment.as_ref().map(|(loaded, assessment)| loaded.view(assessment));
            // Nothing is stored, so there is no body to print yet.
            if let Some(proven) = view.as_mut().ok().filter(|view| view.is_proven()) {
                proven.next = proven.rerun.clone().unwrap_or_default();
            }
            let view = view.as_ref().map_err(|error| **error);
            let (row, counted_under) = row_of(&context, entry, view);
            *totals.entry(counted_under).or_default() += 1;
            bar.inc(1);
            let done = bar.position();
            bar.suspend(|| match format {
                Format::Text => console::print(&row),
                Format::Json => {
                    console::tell(&format!("{done}/{total}  {row}"));
                    console::print_json(match view {
                        Ok(view) => json::judgement(view, None),
                        Err(error) => json::failure(error, Some(entry.commit.clone()), entry.branch.clone()),
                    })
                }
            })
        });
        bar.finish_and_clear();
        audited?;
        match format {
            Format::Text => console::print(&terminal::audit_totals(&totals, self.gate))?,
            Format::Json => console::tell(&terminal::audit_totals(&totals, self.gate)),
        }
        Ok(Exit::Done)
    }
}
