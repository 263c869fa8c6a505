//! The commands of workflows and of Task's files.

use yaml_rust2::{Yaml, YamlLoader};

use super::{Call, Variables, shell, variable};
use crate::ecosystem::syntax::DEPTH_LIMIT;

pub fn calls(text: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    for document in YamlLoader::load_from_str(text).unwrap_or_default() {
        collect(&document, &Vec::new(), 0, &mut calls);
    }
    calls
}

/// A variable reaches only the commands at or below the place where it is set.
fn collect(node: &Yaml, inherited: &Variables, depth: usize, calls: &mut Vec<Call>) {
    let scalar = |value: &Yaml| match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(switch) => Some(switch.to_string()),
        _ => None,
    };
    let set_here = ["env", "variables"].into_iter().filter_map(|key| node[key].as_hash()).flatten();
    let set_here = set_here.filter_map(|(name, value)| variable(name.as_str()?, &scalar(value)?));
    let variables: Variables = inherited.iter().cloned().chain(set_here).collect();
    for commands in ["run", "script", "cmd", "cmds"].map(|key| &node[key]) {
        let lines: Vec<_> =
            commands.as_vec().into_iter().flatten().chain([commands]).filter_map(Yaml::as_str).collect();
        calls.extend(shell::calls(&lines.join("\n"), variables.clone()));
    }
    let below =
        node.as_vec().into_iter().flatten().chain(node.as_hash().into_iter().flat_map(|hash| hash.values()));
    for inner in below.filter(|_| depth < DEPTH_LIMIT) {
        collect(inner, &variables, depth + 1, calls);
    }
}
