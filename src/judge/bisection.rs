//! The search of `bisect`, free of git. Commits are numbered from the newest, 0, backwards in time.

use std::collections::BTreeMap;

use super::validity::is_as_declared;
use super::verdict::Status;
use super::{Found, Side, outcome_of};
use crate::model::job::Observation;
use crate::model::results::Test;
use crate::model::run::{Outcome, Sighting};
use crate::model::spec::Expect;

/// With this many commits skipped, a range is all that is worth finding.
const SKIP_LIMIT: usize = 24;
/// How often to look, between two failures, for a time when the bug was gone.
const SPOT_CHECKS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Good,
    Bad,
    Skipped,
}

/// Whether a run on an old commit shows the bug of `proof`. A failure with another message is another bug.
pub fn mark(seen: &Observation, proof: &Found, expect: Option<Expect>) -> Mark {
    let (side, outcome) = (Side { runs: vec![seen] }, outcome_of(seen));
    let red = proof.red.telling_run();
    let passes = |test: &&Test| side.status(&test.id, red.map(|red| &*red.run.results)) == Status::Passed;
    let fails_alike =
        |then: &&Test| seen.run.results.failure(&then.id).is_some_and(|now| is_the_same_failure(then, now));
    let ends_alike = |red: &&Observation| {
        let is_told_by_its_output = !matches!(outcome, Outcome::Crashed | Outcome::TimedOut);
        // A pattern that the user gave says better than the whole output what the bug is.
        let has_a_pattern = seen.run.sightings.iter().any(|it| it.found);
        let says_the_same = red.run.signature.is_none() || red.run.signature == seen.run.signature;
        (outcome_of(red), red.run.ending, &red.run.missing.names)
            == (outcome, seen.run.ending, &seen.run.missing.names)
            && seen.run.sightings.iter().all(Sighting::holds)
            && (says_the_same || has_a_pattern || !is_told_by_its_output)
    };
    let is_good =
        if proof.flipped.is_empty() { outcome == Outcome::Passed } else { proof.flipped.iter().all(passes) };
    let names_no_failure =
        !proof.flipped.iter().any(|test| red.is_some_and(|red| red.run.results.has_failure(&test.id)));
    let is_told_by_its_end = names_no_failure || expect.is_some_and(|expect| is_as_declared(expect, seen));
    if is_good {
        Mark::Good
    } else if proof.flipped.iter().any(fails_alike)
        || is_told_by_its_end && outcome != Outcome::Passed && proof.red.runs.iter().any(ends_alike)
    {
        Mark::Bad
    } else {
        Mark::Skipped
    }
}

fn is_the_same_failure(then: &Test, now: &Test) -> bool {
    let place = |test: &Test| test.failure.as_ref().map(|it| (it.source.clone(), it.missing.clone()));
    match then.signature() {
        Some(signature) => now.signature() == Some(signature) && now.how == then.how,
        // Format 2 stored no signature.
        None => now.how == then.how && place(now) == place(then),
    }
}

/// What is known of a line of commits, of which the newest has the bug.
pub struct Search {
    count: usize,
    marks: BTreeMap<usize, Mark>,
    spot_checks: usize,
}

impl Search {
    pub fn new(count: usize) -> Self {
        Self { count, marks: BTreeMap::from([(0, Mark::Bad)]), spot_checks: 0 }
    }

    pub fn note(&mut self, at: usize, mark: Mark) {
        self.marks.entry(at).or_insert(mark);
    }

    /// The oldest commit that is known to have the bug, and the newest before it that is known not to.
    pub fn bounds(&self) -> (usize, Option<usize>) {
        let good = self.marks.iter().find(|(_, mark)| **mark == Mark::Good).map(|(at, _)| *at);
        let bad = self.marks.range(..good.unwrap_or(usize::MAX)).rfind(|(_, mark)| **mark == Mark::Bad);
        (bad.map_or(0, |(at, _)| *at), good)
    }

    /// The commit to try next.
    pub fn choose(&mut self) -> Option<usize> {
        self.step_back().or_else(|| self.narrow()).or_else(|| self.spot_check())
    }

    /// Goes back in growing steps, so that the newest time without the bug is the likeliest to be met.
    fn step_back(&self) -> Option<usize> {
        let end = self.bounds().1.unwrap_or(self.count - 1);
        let steps = std::iter::successors(Some(1_usize), |at| at.checked_mul(2)?.checked_add(1));
        steps.take_while(|at| *at < end).chain([end]).find(|at| !self.marks.contains_key(at))
    }

    /// The runs of untried commits from `from` to `to`, each by the two tried ones around it.
    fn gaps(&self, from: usize, to: usize) -> Vec<(usize, usize)> {
        let tried: Vec<_> = self.marks.range(from..=to).map(|(at, _)| *at).collect();
        tried.windows(2).map(|pair| (pair[0], pair[1])).filter(|(from, to)| to - from > 1).collect()
    }

    fn narrow(&self) -> Option<usize> {
        let (bad, good) = self.bounds();
        let end = good.unwrap_or(usize::MAX);
        // Commits that are skipped come in runs, so the gaps beside a known result are the most telling.
        let is_at_an_edge = |(from, to): &(usize, usize)| *from == bad || *to == end;
        let may_look_between = good.is_some() && self.marks.range(bad..=end).count() < SKIP_LIMIT;
        let gaps = self.gaps(bad, end).into_iter().filter(|gap| is_at_an_edge(gap) || may_look_between);
        gaps.max_by_key(|gap| (gap.0 == bad, is_at_an_edge(gap), gap.1 - gap.0))
            .map(|(from, to)| usize::midpoint(from, to))
    }

    /// A bug that was fixed and came back fails on both sides of a gap.
    fn spot_check(&mut self) -> Option<usize> {
        let widest = self.gaps(0, self.bounds().0).into_iter().max_by_key(|(from, to)| to - from);
        let (from, to) = widest.filter(|_| self.spot_checks < SPOT_CHECKS)?;
        self.spot_checks += 1;
        Some(usize::midpoint(from, to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tags` are known at the start. It gives the bounds, and the number of other commits that were tried.
    fn search(count: usize, tags: &[usize], truth: impl Fn(usize) -> Mark) -> (usize, Option<usize>, usize) {
        let (mut search, mut tries) = (Search::new(count), 0);
        for at in tags {
            search.note(*at, truth(*at));
        }
        while let Some(at) = search.choose() {
            assert!(at < count && !search.marks.contains_key(&at));
            search.note(at, truth(at));
            tries += 1;
        }
        (search.bounds().0, search.bounds().1, tries)
    }

    fn bad_if(holds: bool) -> Mark {
        if holds { Mark::Bad } else { Mark::Good }
    }

    #[test]
    fn any_origin_among_a_thousand_commits_is_found_in_at_most_25_tries() {
        for (origin, tags) in (0..1000).flat_map(|origin| [(origin, &[][..]), (origin, &[40, 600, 990])]) {
            let (bad, good, tries) = search(1000, tags, |at| bad_if(at <= origin));
            assert_eq!((bad, good), (origin, (origin < 999).then_some(origin + 1)));
            assert!(tries <= 25, "{origin}: {tries}");
        }
        assert_eq!(search(1, &[], |_| Mark::Bad), (0, None, 0));
    }

    #[test]
    fn a_bug_that_came_back_is_traced_to_its_return() {
        let mut random = fastrand::Rng::with_seed(20);
        for _ in 0..2000 {
            let (back, length) = (random.usize(..500), random.usize(1..100));
            let gone = back + 1..=back + length;
            let truth = |at| bad_if(!gone.contains(&at) && at < 900);
            assert_eq!(search(1000, &[random.usize(gone.clone())], truth).0, back);
        }
        // With no tag, the spot checks find a long enough time without the bug.
        assert_eq!(search(31, &[], |at| bad_if(!(10..14).contains(&at) && at < 26)).0, 9);
    }

    #[test]
    fn skipped_commits_widen_the_answer_only_where_they_hide_it() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..2000 {
            let (origin, from, length) = (random.usize(..299), random.usize(1..300), random.usize(..20));
            let is_skipped = |at| (from..from + length).contains(&at);
            let (bad, good, _) =
                search(320, &[], |at| if is_skipped(at) { Mark::Skipped } else { bad_if(at <= origin) });
            assert!(bad <= origin && good > Some(origin) && (bad + 1..good.unwrap()).all(is_skipped));
        }
    }

    #[test]
    fn the_search_goes_on_between_a_skipped_commit_and_the_last_failure() {
        for (origin, passing) in (0..990).flat_map(|origin| [(origin, 0), (origin, 1), (origin, 9)]) {
            let truth = |at| if at > origin + passing { Mark::Skipped } else { bad_if(at <= origin) };
            let (bad, good, tries) = search(1000, &[], truth);
            assert_eq!((bad, good), (origin, (passing > 0).then_some(origin + 1)));
            assert!(tries <= 25, "{origin}: {tries}");
        }
    }
}
