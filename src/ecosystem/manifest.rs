//! JSON and TOML manifests, handled alike.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item};

use super::{Dependencies, Pins, SplitFile};
use crate::model::text::digest;

pub fn json(text: &str) -> Option<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok().filter(Value::is_object)
}

/// JSON that may have comments and trailing commas.
pub fn lenient_json(text: &str) -> Option<Value> {
    CstRootNode::parse(text, &jsonc_parser::ParseOptions::default()).ok()?.to_serde_value()
}

pub fn toml(text: &str) -> Option<Value> {
    toml::from_str(text.trim_start_matches('\u{feff}')).ok()
}

/// The value of `key` in the first of `sections` that has it, without comment lines.
pub fn ini_value(text: &str, sections: &[&str], key: &str) -> Option<String> {
    let options = ini::ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        enabled_indented_mutiline_value: true,
        ..Default::default()
    };
    let text: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])).collect();
    let file = ini::Ini::load_from_str_opt(&text.join("\n"), options).ok()?;
    sections.iter().find_map(|section| file.get_from(Some(*section), key)).map(str::to_owned)
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The same text for the same value, in whatever order its keys were written.
fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// The key of a dependency: its name, and its group unless that is the main one.
pub fn grouped(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name} ({group})") }
}

pub fn without_groups(dependencies: Dependencies) -> Pins {
    let name = |key: &str| key.split(" (").next().unwrap_or_default().to_owned();
    dependencies.into_iter().map(|(key, requirement)| (name(&key), requirement)).collect()
}

/// Adds a table of `name = requirement`.
pub fn add_table(dependencies: &mut Dependencies, table: &Value, group: &str) {
    for (name, requirement) in entries(table) {
        dependencies.insert(grouped(name, group), readable(requirement));
    }
}

/// The version, then the other keys in order: `1.2, features = ["a"], optional = true`.
fn readable(requirement: &Value) -> String {
    let Some(table) = requirement.as_object() else {
        return requirement.as_str().map_or_else(|| canonical(requirement), str::to_owned);
    };
    let mut others: Vec<_> = table
        .iter()
        .filter(|(key, _)| *key != "version")
        .map(|(key, value)| format!("{key} = {}", canonical(value)))
        .collect();
    others.sort();
    table.get("version").map(readable).into_iter().chain(others).collect::<Vec<_>>().join(", ")
}

fn get<'a>(value: &'a Value, keys: &[String]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

fn put(value: &mut Value, keys: &[String], part: Option<&Value>) {
    let (Some((key, deeper)), Some(object)) = (keys.split_first(), value.as_object_mut()) else { return };
    if let Some(part) = part.filter(|_| deeper.is_empty()) {
        object.insert(key.clone(), part.clone());
    } else if deeper.is_empty() {
        object.shift_remove(key);
    } else {
        let inner = object.entry(key).or_insert_with(|| Map::new().into());
        put(inner, deeper, part);
        if inner.as_object().is_some_and(Map::is_empty) {
            object.shift_remove(key);
        }
    }
}

pub fn keys(path: &[&str]) -> Vec<String> {
    path.iter().map(|&key| key.to_owned()).collect()
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), json_input(it))).collect())
        }
    }
}

/// `old` with the `parts` that `new` has, and every other byte as it was.
pub fn graft_json(old: &str, new: &str, parts: &[&Vec<String>]) -> Option<String> {
    let (root, new) = (CstRootNode::parse(old, &jsonc_parser::ParseOptions::default()).ok()?, json(new)?);
    for part in parts {
        let (key, above) = part.split_last()?;
        let object = above.iter().fold(root.object_value()?, |object, key| object.object_value_or_set(key));
        match (object.get(key), get(&new, part)) {
            (Some(known), Some(value)) => known.set_value(json_input(value)),
            (Some(known), None) => known.remove(),
            (None, Some(value)) => drop(object.append(key, json_input(value))),
            (None, None) => {}
        }
    }
    Some(root.to_string())
}

pub fn graft_toml(old: &str, new: &str, parts: &[&Vec<String>]) -> Option<String> {
    let (mut red, new) = (old.parse::<DocumentMut>().ok()?, new.parse::<DocumentMut>().ok()?);
    for part in parts {
        let (key, above) = part.split_last()?;
        let mut table = red.as_table_mut() as &mut dyn toml_edit::TableLike;
        for key in above {
            let mut implicit = toml_edit::Table::new();
            implicit.set_implicit(true);
            table = table.entry(key).or_insert(Item::Table(implicit)).as_table_like_mut()?;
        }
        match part.iter().try_fold(new.as_item(), |item, key| item.get(key)) {
            Some(item) => table.insert(key, item.clone()),
            None => table.remove(key),
        };
    }
    let text = red.to_string();
    Some(if old.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

/// Red gets the new `test_parts`. It also gets the `needed` parts, though those count as the fix.
pub fn divide(
    (old, new): (&Value, &Value),
    test_parts: &[Vec<String>],
    needed: &[Vec<String>],
    write: impl Fn(&[&Vec<String>]) -> Option<String>,
) -> Option<SplitFile> {
    let differs = |part: &&Vec<String>| get(old, part) != get(new, part);
    let (mut red, mut tests, mut new_code) = (old.clone(), String::new(), new.clone());
    for part in test_parts.iter().filter(differs) {
        put(&mut red, part, get(new, part));
        put(&mut new_code, part, None);
        tests.extend([part.join("."), get(new, part).map(canonical).unwrap_or_default()]);
    }
    let fix = (red != *new).then(|| digest(canonical(&new_code)));
    for part in needed.iter().filter(differs) {
        put(&mut red, part, get(new, part));
    }
    if red == *old {
        return None;
    }
    Some(SplitFile {
        tests: (!tests.is_empty()).then(|| digest(tests)),
        fix,
        red: write(&test_parts.iter().chain(needed).filter(differs).collect::<Vec<_>>())?,
    })
}

/// The keys under `table` that only the new manifest has.
pub fn added_keys((old, new): (&Value, &Value), table: &[&str]) -> Vec<Vec<String>> {
    let names = get(new, &keys(table)).into_iter().flat_map(entries);
    names
        .map(|(name, _)| keys(&[table, &[name.as_str()]].concat()))
        .filter(|path| get(old, path).is_none())
        .collect()
}
