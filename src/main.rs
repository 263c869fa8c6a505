//! Parse, dispatch, print, exit.

use std::process::ExitCode;

use clap::Parser;
use git_regression_proof::commands::{Cli, Format, StopHook};
use git_regression_proof::error::Error;
use git_regression_proof::render::json;
use git_regression_proof::system::unix::memory;
use git_regression_proof::system::{console, environment};

fn main() -> ExitCode {
    memory::return_large_blocks_when_freed();
    let (format, result) = match Cli::try_parse() {
        Ok(cli) => (cli.format(), cli.run()),
        Err(mistake) if mistake.use_stderr() && is_the_stop_hook() => {
            let mut error = usage_error(&mistake);
            error.exit = StopHook::ON_ERROR;
            (if asks_for_json() { Format::Json } else { Format::Text }, Err(error))
        }
        Err(mistake) if mistake.use_stderr() && asks_for_json() => (Format::Json, Err(usage_error(&mistake))),
        Err(mistake) => mistake.exit(),
    };
    let exit = result.unwrap_or_else(|error| {
        let error = error.without_secrets(|text| environment::redactor().without_secrets(text));
        console::report(&error);
        if format == Format::Json {
            let _ = console::print_json(json::failure(&error, None, None));
        }
        error.exit
    });
    exit.code().into()
}

/// For when the arguments could not be parsed.
fn asks_for_json() -> bool {
    std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json")
}

fn is_the_stop_hook() -> bool {
    std::env::args_os().skip(1).find(|argument| argument != "--json").is_some_and(|it| it == "stop-hook")
}

fn usage_error(mistake: &clap::Error) -> Error {
    let text = mistake.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::usage(message).help("see `git regression-proof help`")
}
