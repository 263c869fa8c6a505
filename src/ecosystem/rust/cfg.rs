//! What `#[cfg(…)]` attributes demand.

use std::collections::BTreeSet;

use crate::ecosystem::syntax::DEPTH_LIMIT;
use crate::model::text::regex;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gate {
    pub only_in_tests: bool,
    /// One set of features that opens the gate.
    pub features: BTreeSet<String>,
}

impl Gate {
    /// The gate of one attribute, such as `#[cfg(all(test, feature = "x"))]`.
    pub fn of(attribute: &str) -> Self {
        let mut tokens =
            regex!(r#""[^"]*"|\w+|[(),=]"#).find_iter(attribute).map(|token| token.as_str()).peekable();
        if tokens.peek() == Some(&"cfg") { predicate(&mut tokens, 0) } else { Self::default() }
    }

    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.only_in_tests |= other.only_in_tests;
        self.features.extend(other.features.iter().cloned());
        self
    }
}

fn predicate<'a>(tokens: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Gate {
    let word = tokens.next().unwrap_or_default();
    if tokens.next_if_eq(&"=").is_some() {
        let feature =
            tokens.next().filter(|_| word == "feature").map(|value| value.trim_matches('"').to_owned());
        return Gate { only_in_tests: false, features: feature.into_iter().collect() };
    }
    if depth > DEPTH_LIMIT || tokens.next_if_eq(&"(").is_none() {
        return Gate { only_in_tests: ["test", "doctest"].contains(&word), ..Gate::default() };
    }
    let mut parts = Vec::new();
    while tokens.peek().is_some() && tokens.next_if_eq(&")").is_none() {
        if tokens.next_if_eq(&",").is_none() {
            parts.push(predicate(tokens, depth + 1));
        }
    }
    match word {
        "cfg" | "all" => parts.iter().fold(Gate::default(), Gate::and),
        "any" => Gate {
            // `any(test, feature = "test-utils")` lends a crate's helpers to other tests.
            only_in_tests: parts.iter().any(|part| part.only_in_tests)
                && parts
                    .iter()
                    .all(|part| part.only_in_tests || part.features.iter().any(|it| it.starts_with("test"))),
            features: parts
                .into_iter()
                .min_by_key(|part| (!part.only_in_tests, part.features.is_empty()))
                .unwrap_or_default()
                .features,
        },
        _ => Gate::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gate_that_needs_test_makes_test_code() {
        for (attribute, expected) in [
            ("#[cfg(test)]", true),
            ("#![cfg(all(unix, test))]", true),
            ("#[cfg(not(test))]", false),
            ("#[cfg(any(test, feature = \"x\"))]", false),
            ("#[cfg(any(test, feature = \"test-utils\"))]", true),
            ("#[cfg(feature = \"test\")]", false),
            ("#[cfg_attr(test, derive(Debug))]", false),
        ] {
            assert_eq!(Gate::of(attribute).only_in_tests, expected, "{attribute}");
        }
    }
}
