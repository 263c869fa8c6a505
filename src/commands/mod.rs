//! The command line: one file for each subcommand, with its arguments and its wiring.

mod action_summary;
mod audit;
mod bisect;
mod body;
mod clean;
mod completions;
mod demo;
mod diff;
mod doctor;
mod green;
mod init;
mod man_pages;
mod prove;
mod red;
mod status;
mod stop_hook;
mod verify_commits;

use clap::{Parser, Subcommand};

pub use self::stop_hook::StopHook;
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::Assessment;
use crate::render::json::{self, Document};
use crate::render::{PROGRAM, escape, terminal};
use crate::system::console;
use crate::workflow::status::LoadedReport;

/// Show that a test fails without a change and passes with it
#[derive(Debug, Parser)]
#[command(
    name = "git-regression-proof",
    bin_name = PROGRAM,
    version,
    max_term_width = 100,
    after_help = "Start with `git regression-proof prove`, then paste the output of `git regression-proof body`."
)]
pub struct Cli {
    /// Print one JSON document on stdout, whatever the verdict, errors included
    #[arg(long, global = true, display_order = 100)]
    json: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Prove(prove::Prove),
    Red(red::Red),
    Green(green::Green),
    Status(status::Status),
    Body(body::Body),
    Diff(diff::Diff),
    VerifyCommits(verify_commits::VerifyCommits),
    Audit(audit::Audit),
    Bisect(bisect::Bisect),
    ActionSummary(action_summary::ActionSummary),
    StopHook(stop_hook::StopHook),
    Init(init::Init),
    Doctor(doctor::Doctor),
    Clean(clean::Clean),
    Demo(demo::Demo),
    InstallManPages(man_pages::InstallManPages),
    Completions(completions::Completions),
}

impl Cli {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { Format::Text }
    }

    pub fn run(&self) -> Result<Exit> {
        let format = self.format();
        match &self.command {
            Command::Prove(command) => command.run(format),
            Command::Red(command) => command.run(format),
            Command::Green(command) => command.run(format),
            Command::Status(command) => command.run(format),
            Command::Bisect(command) => command.run(format),
            Command::Body(command) => command.run(format),
            Command::Diff(command) => command.run(format),
            Command::VerifyCommits(command) => command.run(format),
            Command::Audit(command) => command.run(format),
            Command::ActionSummary(command) => command.run(format),
            Command::StopHook(command) => command.run(format),
            Command::Init(command) => command.run(format),
            Command::Doctor(_) => doctor::run(format),
            Command::Clean(command) => command.run(format),
            Command::Demo(_) => demo::run(format),
            Command::InstallManPages(command) => command.run(format),
            Command::Completions(command) => command.run(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    fn print<'a>(self, text: impl FnOnce() -> String, document: impl FnOnce() -> Document<'a>) -> Result<()> {
        match self {
            Self::Text => console::print(&text()),
            Self::Json => console::print_json(document()),
        }
    }

    fn verdict<'a>(
        self,
        loaded: &'a LoadedReport,
        exit: impl FnOnce(&Assessment<'a>) -> Exit,
    ) -> Result<Exit> {
        let assessment = loaded.assess();
        let view = loaded.view(&assessment);
        self.print(|| terminal::status(&view, console::width()), || json::judgement(&view, None))?;
        Ok(exit(&assessment))
    }

    /// The verdict after commands have run, set apart from their output.
    fn verdict_after_running(
        self,
        loaded: &LoadedReport,
        is_quiet: bool,
        exit: impl FnOnce(&Assessment) -> Exit,
    ) -> Result<Exit> {
        if !is_quiet && !loaded.stored.report.evidence.runs.is_empty() {
            console::blank_line();
        }
        self.verdict(loaded, exit)
    }

    fn done(self, what: &str) -> Result<Exit> {
        self.print(|| escape::on_lines(what) + "\n", || Document::Done { done: what.to_owned() })?;
        Ok(Exit::Done)
    }
}
