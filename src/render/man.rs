//! The man pages. Commands and options come from clap, and the rest from `templates/man`.

use askama::Template;
use clap::{Arg, Command};

const NAME: &str = "git-regression-proof";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Page {
    pub name: String,
    pub section: u8,
    pub roff: String,
}

/// All fields are roff.
struct Entry {
    name: String,
    about: String,
    synopsis: String,
    paragraphs: Vec<String>,
    options: Vec<(String, String)>,
    examples: Vec<String>,
}

#[derive(Template)]
#[template(path = "man/top.roff", escape = "none")]
struct Top<'a> {
    commands: &'a [Entry],
}

#[derive(Template)]
#[template(path = "man/command.roff", escape = "none")]
struct Subcommand<'a> {
    command: &'a Entry,
}

#[derive(Template)]
#[template(path = "man/policy.roff", escape = "none")]
struct Policy;

#[derive(Template)]
#[template(path = "man/trust.roff", escape = "none")]
struct Trust;

#[derive(Template)]
#[template(path = "man/verdicts.roff", escape = "none")]
struct Verdicts;

/// Hyphens and quotes are escaped so that a command can be copied from the page.
fn roff(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\e")
        .replace('-', r"\-")
        .replace('\'', r"\(aq")
        .replace('~', r"\(ti")
        .replace('^', r"\(ha");
    let styled: String = escaped
        .split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { part.to_owned() } else { format!(r"\fB{part}\fR") })
        .collect();
    if styled.starts_with('.') { format!(r"\&{styled}") } else { styled }
}

fn value(argument: &Arg) -> Option<String> {
    let name = argument.get_value_names().filter(|_| argument.get_action().takes_values())?.first()?;
    Some(format!(r"\fI{}\fR", roff(name)))
}

fn usage(argument: &Arg) -> String {
    let flags: Vec<_> = argument
        .get_short()
        .map(|short| format!("-{short}"))
        .into_iter()
        .chain(argument.get_long().map(|long| format!("--{long}")))
        .collect();
    let flags = (!flags.is_empty()).then(|| format!(r"\fB{}\fR", roff(&flags.join(", "))));
    flags.into_iter().chain(value(argument)).collect::<Vec<_>>().join(" ")
}

fn description(argument: &Arg) -> String {
    let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let (help, stated) = help
        .split_once(" [default: ")
        .map_or((&*help, None), |(help, default)| (help, default.strip_suffix(']')));
    let takes_values = argument.get_action().takes_values();
    let choices: Vec<_> = argument
        .get_possible_values()
        .iter()
        .filter(|_| takes_values)
        .map(|choice| format!("`{}`", choice.get_name()))
        .collect();
    let choices = (!choices.is_empty()).then(|| format!(" One of {}.", choices.join(", ")));
    let default = stated.or(argument
        .get_default_values()
        .first()
        .filter(|_| takes_values)
        .and_then(|default| default.to_str()));
    roff(&format!(
        "{help}.{}{}",
        choices.unwrap_or_default(),
        default.map(|default| format!(" Default: {default}.")).unwrap_or_default()
    ))
}

fn entry(command: &Command) -> Entry {
    let text =
        |styled: Option<&clap::builder::StyledStr>| styled.map(ToString::to_string).unwrap_or_default();
    let (positionals, options): (Vec<_>, Vec<_>) =
        command.get_arguments().filter(|it| it.get_id() != "help").partition(|it| it.is_positional());
    let required = options.iter().filter(|option| option.is_required_set()).map(|option| usage(option));
    let operands = positionals
        .iter()
        .map(|it| if it.is_required_set() { usage(it) } else { format!("[{}]", usage(it)) });
    Entry {
        name: roff(command.get_name()),
        about: roff(&text(command.get_about())),
        synopsis: required
            .chain([r"[\fIOPTIONS\fR]".to_owned()])
            .chain(operands)
            .collect::<Vec<_>>()
            .join(" "),
        paragraphs: text(command.get_long_about()).split("\n\n").skip(1).map(roff).collect(),
        options: positionals
            .iter()
            .chain(&options)
            .map(|argument| (usage(argument), description(argument)))
            .collect(),
        examples: text(command.get_after_long_help()).lines().skip(1).map(|line| roff(line.trim())).collect(),
    }
}

pub fn pages(mut program: Command) -> Vec<Page> {
    program.build();
    let subcommands = || program.get_subcommands().filter(|command| command.get_name() != "help");
    let commands: Vec<_> = subcommands().map(entry).collect();
    let page = |suffix: &str, section, body: String| {
        let name = format!("{NAME}{suffix}");
        let title = format!(
            ".TH \"{}\" {section} \"\" \"{} {VERSION}\" \"Git Manual\"\n.nh\n.ad l\n",
            roff(&name.to_uppercase()),
            roff(NAME)
        );
        Page { name, section, roff: format!("{title}{body}\n") }
    };
    let mut pages = vec![
        page("", 1, Top { commands: &commands }.to_string()),
        page("-policy", 5, Policy.to_string()),
        page("-trust", 7, Trust.to_string()),
        page("-verdicts", 7, Verdicts.to_string()),
    ];
    pages.extend(subcommands().zip(&commands).map(|(named, command)| {
        page(&format!("-{}", named.get_name()), 1, Subcommand { command }.to_string())
    }));
    pages
}
