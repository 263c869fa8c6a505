//! The commands of tox and nox.

use super::{Call, Variables, shell, variable};
use crate::ecosystem::manifest::ini_value;
use crate::model::text::regex;

/// The commands of tox's default environment. A line with a condition is for some environments only.
pub fn tox_calls(text: &str) -> Vec<Call> {
    let value =
        |keys: [&str; 2]| keys.iter().find_map(|key| ini_value(text, &["testenv"], key)).unwrap_or_default();
    let variables = value(["setenv", "set_env"])
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter_map(|(name, value)| variable(name.trim(), value))
        .collect();
    let commands = regex!(r"(?m)^[\w!,{}.-]+: .*$|\{posargs:?((?:[^{}]|\{\w+\})*)\}")
        .replace_all(&value(["commands"; 2]), "$1")
        .into_owned();
    shell::calls(
        &commands.replace("{envpython}", "python").replace("{toxinidir}", ".").replace("{tox_root}", "."),
        variables,
    )
}

pub fn nox_calls(text: &str) -> Vec<Call> {
    let of_session = |session: &str| {
        let settings =
            regex!(r#"["']([A-Z][A-Z0-9_]*)["']\]? *[:=] *(["'][^"']*["'])"#).captures_iter(session);
        let variables: Variables = settings.filter_map(|found| variable(&found[1], &found[2])).collect();
        let call = |run: regex::Captures| {
            let arguments = run[1].split("env=").next().unwrap_or_default();
            let quoted = arguments.split(['"', '\'']).skip(1).step_by(2);
            Call { variables: variables.clone(), words: quoted.map(str::to_owned).collect() }
        };
        regex!(r"(?s)\.run\((.*?)\)\n").captures_iter(session).map(call).collect::<Vec<_>>()
    };
    text.split("\ndef ").flat_map(of_session).collect()
}
