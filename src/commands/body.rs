use std::path::PathBuf;

use super::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::options::RefOption;
use crate::render::{json, markdown, terminal};
use crate::system::git::Repo;
use crate::system::{console, output_file};
use crate::workflow::{Context, status};

/// Print Markdown for the pull request
///
/// Runs nothing. The Markdown is truthful whatever the verdict, and the exit code is 0 only if the
/// claim is proven. A file that holds this Markdown is no part of the change.
#[derive(Debug, clap::Args)]
#[command(after_long_help = "Examples:
  git regression-proof body --issue 123 --output pr-body.md
  git regression-proof body --excerpt | gh pr create --title 'Fix the lexer' --body-file -")]
pub struct Body {
    /// End with "Fixes #N" (repeatable)
    #[arg(long = "issue", value_name = "N", value_parser = issue_number)]
    issues: Vec<u64>,

    /// Put the Markdown in this file, in place of its earlier section or else at the end
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Include the failing assertion, with secrets removed
    #[arg(long)]
    excerpt: bool,

    #[command(flatten)]
    about: RefOption,
}

fn issue_number(text: &str) -> Result<u64, &'static str> {
    text.strip_prefix('#')
        .unwrap_or(text)
        .parse()
        .ok()
        .filter(|&number| number > 0)
        .ok_or("give the issue's number, such as 123")
}

impl Body {
    pub fn run(&self, format: Format) -> Result<Exit> {
        let repo = Repo::discover()?;
        let context = Context::open(&repo)?;
        let mut loaded = status::of_store(&context, self.about.name.as_deref())?;
        loaded.find_commit(&context)?;
        let assessment = loaded.assess();
        let view = loaded.view(&assessment);
        let text = markdown::body(
            &view,
            markdown::Options { issues: &self.issues, excerpt: self.excerpt, is_summary: false },
        );
        if let Some(file) = &self.output {
            output_file::write(&repo, file, &text)?;
            console::progress(&format!("wrote {}", file.display()));
        }
        match format {
            Format::Json => console::print_json(json::judgement(&view, Some(text)))?,
            Format::Text if self.output.is_none() => console::print_exactly(&text)?,
            Format::Text => {}
        }
        if format == Format::Text && !view.is_proven() {
            console::tell(&terminal::status(&view, None));
        }
        Ok(assessment.exit())
    }
}
