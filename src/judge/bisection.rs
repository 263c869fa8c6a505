//! The search of `bisect`, free of git. Commits are numbered from the merge base, 0, backwards in time.

use std::collections::BTreeMap;

use super::validity::is_as_declared;
use super::verdict::Status;
use super::{Found, Side, outcome_of};
use crate::model::job::Observation;
use crate::model::results::Test;
use crate::model::run::Outcome;
use crate::model::spec::Expect;

/// With this many commits skipped, a range is all that is worth finding.
const SKIP_LIMIT: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Good,
    Bad,
    Skipped,
}

/// Whether a run on an old commit shows the bug of `proof`.
pub fn mark(seen: &Observation, proof: &Found, expect: Option<Expect>) -> Mark {
    let (side, outcome) = (Side { runs: vec![seen] }, outcome_of(seen));
    let line = |test: &Test| test.failure.as_ref().and_then(|it| it.source.clone());
    let missing = |test: &Test| test.failure.iter().flat_map(|it| it.missing.clone()).collect::<Vec<_>>();
    let fails_alike = |then: &&Test| {
        let is_alike = |now: &Test| {
            now.id == then.id
                && now.how == then.how
                && missing(now) == missing(then)
                && line(now).zip(line(then)).is_none_or(|(a, b)| a == b)
        };
        seen.run.results.failures.iter().any(is_alike)
    };
    let red = proof.red.only(Outcome::Failed);
    let ends_alike = red.first().is_some_and(|red| {
        red.run.ending == seen.run.ending
            && red.run.missing.names == seen.run.missing.names
            && red.run.missing.files.is_empty() == seen.run.missing.files.is_empty()
    });
    match outcome {
        _ if expect.is_some_and(|expect| is_as_declared(expect, seen)) => Mark::Bad,
        Outcome::Passed if proof.flipped.is_empty() => Mark::Good,
        Outcome::Failed
            if proof.flipped.is_empty()
                && ends_alike
                && seen.run.sightings.iter().all(crate::model::run::Sighting::holds) =>
        {
            Mark::Bad
        }
        _ if proof.flipped.iter().any(fails_alike) => Mark::Bad,
        _ if !proof.flipped.is_empty()
            && proof
                .flipped
                .iter()
                .all(|test| side.status(&test.id, proof.red.results().next()) == Status::Passed) =>
        {
            Mark::Good
        }
        _ => Mark::Skipped,
    }
}

/// The oldest commit that is known to have the bug, and the newest before it that is known not to.
pub fn bounds(marks: &BTreeMap<usize, Mark>) -> (usize, Option<usize>) {
    let good = marks.iter().find(|(_, mark)| **mark == Mark::Good).map(|(at, _)| *at);
    let bad = marks.range(..good.unwrap_or(usize::MAX)).rfind(|(_, mark)| **mark == Mark::Bad);
    (bad.map_or(0, |(at, _)| *at), good)
}

/// The commit to try next, of `count`. It goes back in growing steps until the bug is gone, and then halves.
pub fn next(count: usize, marks: &BTreeMap<usize, Mark>) -> Option<usize> {
    let ((bad, good), oldest_tried) = (bounds(marks), marks.keys().next_back().copied().unwrap_or(0));
    if good.is_none() && oldest_tried + 1 < count {
        return Some((oldest_tried * 2 + 1).min(count - 1));
    }
    let tried: Vec<_> = marks.range(bad..=good.unwrap_or(usize::MAX)).map(|(at, _)| *at).collect();
    let gaps: Vec<_> =
        tried.windows(2).map(|pair| (pair[0], pair[1])).filter(|(from, to)| to - from > 1).collect();
    // Commits that do not load come in runs, so the gaps beside a known result are the most telling.
    let is_at_an_edge = |(from, to): &(usize, usize)| *from == bad || Some(*to) == good;
    let may_look_between = good.is_some() && tried.len() < SKIP_LIMIT;
    let widest = gaps
        .into_iter()
        .filter(|gap| is_at_an_edge(gap) || may_look_between)
        .max_by_key(|gap| (is_at_an_edge(gap), gap.1 - gap.0));
    widest.map(|(from, to)| usize::midpoint(from, to))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(count: usize, truth: impl Fn(usize) -> Mark) -> (usize, Option<usize>, usize) {
        let mut marks = BTreeMap::from([(0, Mark::Bad)]);
        while let Some(at) = next(count, &marks) {
            assert!(marks.insert(at, truth(at)).is_none());
        }
        (bounds(&marks).0, bounds(&marks).1, marks.len() - 1)
    }

    #[test]
    fn any_origin_among_a_thousand_commits_is_found_in_at_most_twenty_tries() {
        for origin in 0..1000 {
            let (bad, good, tries) = search(1000, |at| if at <= origin { Mark::Bad } else { Mark::Good });
            assert_eq!((bad, good), (origin, (origin < 999).then_some(origin + 1)));
            assert!(tries <= 20, "{origin}: {tries}");
        }
    }

    #[test]
    fn skipped_commits_widen_the_answer_only_where_they_hide_it() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..2000 {
            let (origin, from, length) = (random.usize(..299), random.usize(1..300), random.usize(..20));
            let is_skipped = |at| (from..from + length).contains(&at);
            let (bad, good, _) = search(320, |at| {
                if is_skipped(at) {
                    Mark::Skipped
                } else if at <= origin {
                    Mark::Bad
                } else {
                    Mark::Good
                }
            });
            assert!(bad <= origin && good > Some(origin) && (bad + 1..good.unwrap()).all(is_skipped));
        }
    }

    #[test]
    fn a_bug_as_old_as_the_code_that_loads_has_no_good_commit() {
        let (bad, good, tries) = search(5000, |at| if at <= 700 { Mark::Bad } else { Mark::Skipped });
        assert_eq!((bad, good), (700, None));
        assert!(tries < 25);
    }
}
