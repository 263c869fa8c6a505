//! JSON and TOML manifests, handled alike.

use serde_json::{Map, Value};

use super::{Dependencies, Division};
use crate::model::text::digest;

pub fn json(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(Value::is_object)
}

pub fn toml(text: &str) -> Option<Value> {
    toml::from_str(text).ok()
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

/// Red gets the new `test_parts`. It also gets the `needed` parts, though those count as the fix.
pub fn divide(
    (old, new): (&Value, &Value),
    test_parts: &[Vec<String>],
    needed: &[Vec<String>],
    write: impl Fn(&Value) -> Option<String>,
) -> Option<Division> {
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
    Some(Division { tests: (!tests.is_empty()).then(|| digest(tests)), fix, red: write(&red)? })
}

/// The keys under `table` that only the new manifest has.
pub fn added_keys((old, new): (&Value, &Value), table: &[&str]) -> Vec<Vec<String>> {
    let names = get(new, &keys(table)).into_iter().flat_map(entries);
    names
        .map(|(name, _)| keys(&[table, &[name.as_str()]].concat()))
        .filter(|path| get(old, path).is_none())
        .collect()
}
