use std::io::Write;
use std::path::{Path, PathBuf};

use super::Format;
use crate::error::{Doing, Result};
use crate::exit::Exit;
use crate::model::evidence::Report;
use crate::model::settings::SETTINGS_LIMIT;
use crate::model::text::name_of;
use crate::render::json::{self, Document, Failure};
use crate::render::{annotations, markdown, terminal};
use crate::system::git::Repo;
use crate::system::{console, disk, environment};
use crate::workflow::Context;
use crate::workflow::status::{self, LoadedReport};

/// Write the verdict to a CI job's summary and outputs
///
/// Appends Markdown to the file that GITHUB_STEP_SUMMARY names, or else prints it. The Markdown
/// has every override near the top, the failing assertion and the next step. Appends verdict,
/// reason and gate to the file that GITHUB_OUTPUT names. In GitHub Actions it also annotates a gate
/// that failed or is unchecked, and each of the change's tests that passes without the fix. Runs
/// nothing, and exits 0 whatever the verdict.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof action-summary
  git regression-proof prove --json > \"$result\"; git regression-proof action-summary --result \"$result\"")]
pub struct ActionSummary {
    /// The --json output of the step before. If that is an error, it is reported instead of older evidence
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,
}

/// Whether the variable names a file.
fn append(variable: &str, text: &str) -> Result<bool> {
    let Some(path) = environment::variable(variable) else { return Ok(false) };
    std::fs::File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .doing("append to", &path)?;
    Ok(true)
}

/// `None` if the step gave a verdict.
fn failure_in(file: &Path) -> Result<Option<Failure>> {
    let bytes = disk::read_start(file, SETTINGS_LIMIT).doing("read", file.display())?;
    let killed = || json::ErrorSummary {
        code: Exit::Stopped.code(),
        message: "the step was stopped before it reported".to_owned(),
        help: None,
    };
    Ok(if bytes.is_empty() {
        Some(Failure { error: killed(), commit: None, branch: None })
    } else {
        serde_json::from_slice(&bytes).ok()
    })
}

/// Outputs are fixed words only, so nothing from the change can reach a later step.
fn publish(
    format: Format,
    [verdict, reason, gate]: [&str; 3],
    summary: &str,
    document: Document,
    log: &str,
) -> Result<Exit> {
    append("GITHUB_OUTPUT", &format!("verdict={verdict}\nreason={reason}\ngate={gate}\n"))?;
    match (append("GITHUB_STEP_SUMMARY", summary)?, format) {
        (_, Format::Json) => console::print_json(document)?,
        (true, Format::Text) => console::print(log)?,
        (false, Format::Text) => console::print_exactly(summary)?,
    }
    Ok(Exit::Done)
}

impl ActionSummary {
    pub fn run(&self, format: Format) -> Result<Exit> {
        if let Some(failure) = self.result.as_deref().map(failure_in).transpose()?.flatten() {
            let summary = markdown::error_summary(&failure.error.message, failure.error.help.as_deref());
            return publish(format, ["error", "", "failed"], &summary, Document::Failure(failure), "");
        }
        let repo = Repo::discover()?;
        let context = Context::open(&repo)?;
        let mut loaded = status::of_store(&context, None)?;
        if let gate @ Some(_) = loaded.stored.report.gate.clone().filter(|it| !it.applies()) {
            loaded = LoadedReport::fresh(&context, Report { gate, ..Report::default() });
        }
        loaded.find_commit(&context)?;
        let assessment = loaded.assess();
        let view = loaded.view(&assessment);
        let summary =
            markdown::body(&view, markdown::Options { issues: &[], excerpt: true, is_summary: true });
        if environment::in_github_actions() && format == Format::Text {
            console::print_exactly(&annotations::of(&view))?;
        }
        let outputs = [
            name_of(view.verdict),
            view.reason.clone().unwrap_or_default(),
            assessment.gate().map(name_of).unwrap_or_default(),
        ];
        publish(
            format,
            outputs.each_ref().map(String::as_str),
            &summary,
            json::judgement(&view, Some(summary.clone())),
            &terminal::status(&view, None),
        )
    }
}
