//! Turns the readers' ledgers into the results of one run.

use std::collections::HashSet;

use super::ledger::{Detail, Entry, Ledger, SKIP_REASONS, Session};
use crate::model::redact::{Redacted, Redactor};
use crate::model::results::{Counts, Failure, Key, Results, SCOPE_END, Status, Test, Trouble};

const NAME_WIDTH: usize = 1000;
const NAMED_PASSES: usize = 20_000;
const MESSAGE_BYTES: usize = 1000;

#[derive(Debug, Default)]
pub struct Reading {
    pub results: Results,
    /// The lines that show why tests failed.
    pub excerpt: Option<Redacted>,
}

pub fn tally(ledgers: Vec<Ledger>, redactor: &Redactor) -> Reading {
    let mut sessions = Vec::new();
    let mut excerpts = Vec::new();
    for (index, ledger) in ledgers.into_iter().enumerate() {
        let runner = ledger.runner;
        let (own, excerpt) = ledger.into_parts();
        sessions.extend(own.into_iter().map(|session| (index, runner, session)));
        excerpts.push(excerpt);
    }
    sessions.sort_by_key(|(_, _, session)| session.begin.or(session.end));

    let mut results = Results { own: Some(Vec::new()), ..Results::default() };
    let mut runners = Vec::new();
    let mut excerpt = Vec::new();
    let mut covered_until = 0;
    for (index, runner, session) in sessions {
        // A session inside another is a test's own output.
        if session.begin.or(session.end).is_some_and(|begin| begin < covered_until) {
            continue;
        }
        covered_until = session.end.unwrap_or(covered_until);
        if !runners.contains(&runner) {
            runners.push(runner);
            excerpt.append(&mut excerpts[index]);
        }
        add_session(&mut results, session, redactor);
    }
    results.merge_namesakes();
    let others = results.others.iter().map(|(_, counts)| *counts);
    let named: Counts = results.failures.iter().map(|test| test.counts).chain(others).sum();
    results.names_passes = named.passed >= results.total().passed && !results.uncounted_passes;
    results.runner = (!runners.is_empty()).then(|| runners.join(", "));
    let excerpt = (!excerpt.is_empty()).then(|| redactor.redact(&excerpt.join("\n")).narrowed());
    Reading { results, excerpt }
}

fn add_session(results: &mut Results, mut session: Session, redactor: &Redactor) {
    let unfinished = session.summary.is_none().then_some(Trouble::Crashed);
    let excuses = session.excused.iter().map(|(_, trouble)| *trouble);
    let troubles = results.trouble.into_iter().chain(session.trouble).chain(excuses).chain(unfinished);
    results.trouble = troubles.min_by_key(|trouble| *trouble == Trouble::NoTests);
    results.uncounted_passes |= session.uncounted_passes;
    results.was_retried |= session.was_retried;
    results.retries.extend(session.retries.iter().map(|name| redactor.redact(name)));
    results.unloaded.extend(session.unloaded.iter().map(|name| redactor.redact(name)));
    results.unloaded.sort();
    let reasons = session.skip_reasons.iter().take(SKIP_REASONS.saturating_sub(results.skip_reasons.len()));
    let redacted = |text: &str| redactor.redact(text).shortened(NAME_WIDTH);
    results.skip_reasons.extend(reasons.map(|(name, reason)| (redacted(name), redacted(reason))));
    results.own.take_if(|named| named.len() + session.entries.len() > NAMED_PASSES);
    let Some(mut summary) = session.summary else { return };

    let excused: HashSet<&str> = session.excused.iter().map(|(name, _)| &**name).collect();
    summary.failed = summary.failed.saturating_sub(u32::try_from(session.excused.len()).unwrap_or(u32::MAX));
    session.entries.retain(|entry| entry.status != Status::Failed || !excused.contains(&*entry.name));
    drop_imitations(&mut session.entries, summary);
    results.summaries.push(summary);

    session.entries.sort_unstable_by(|a, b| (&a.name, a.is_mention).cmp(&(&b.name, b.is_mention)));
    results.others.reserve(session.entries.iter().filter(|entry| entry.status != Status::Failed).count());
    // Each name is freed as soon as it is copied, so the names are never in memory twice.
    let mut entries = session.entries.into_iter().peekable();
    while let Some(first) = entries.next() {
        let name = first.name.clone();
        let namesakes = std::iter::from_fn(|| entries.next_if(|entry| entry.name == name));
        let (counts, how) = [first].into_iter().chain(namesakes).fold((Counts::default(), None), add_entry);
        let id = match session.scope.as_str() {
            "" => redactor.redact(&name),
            scope => redactor.redact(&format!("{scope}{SCOPE_END}{name}")),
        };
        let failure = session.details.remove(&name).map(|Detail { message, trace, in_set_up }| {
            let missing = super::missing::names(&message, redactor);
            let message =
                Some(redactor.redact(message.trim()).shortened(MESSAGE_BYTES)).filter(|it| !it.is_empty());
            Box::new(Failure { message, in_set_up, missing, trace, ..Failure::default() })
        });
        let test =
            Test { id: id.shortened(NAME_WIDTH), counts, how: how.map(|how| redactor.redact(&how)), failure };
        if counts.failed > 0 {
            results.failures.push(test);
            continue;
        }
        results.others.push((Key::of(&test.id), counts));
        results.own.iter_mut().for_each(|named| named.push(test.clone()));
    }
}

/// Mentions come last. One that repeats no failure overrules a pass.
fn add_entry((mut counts, how): (Counts, Option<Box<str>>), entry: Entry) -> (Counts, Option<Box<str>>) {
    if !entry.is_mention {
        counts += Counts::one(entry.status);
    } else if counts.failed == 0 {
        counts = Counts { passed: counts.passed.saturating_sub(1), failed: 1, ..counts };
    }
    (counts, how.or(entry.how))
}

/// The summary is the runner's last word: it allows only so many failures.
/// Names that were given twice are believed first, then listed ones, then later ones.
fn drop_imitations(entries: &mut Vec<Entry>, summary: Counts) {
    let failures = || entries.iter().rev().filter(|entry| entry.status == Status::Failed);
    let names = |mention| -> HashSet<&str> {
        failures().filter(|entry| entry.is_mention == mention).map(|entry| &*entry.name).collect()
    };
    let allowed = summary.failed as usize;
    if failures().count() <= allowed {
        return;
    }
    let (listed, reported) = (names(true), names(false));
    if listed.union(&reported).count() <= allowed {
        return;
    }
    let mut ranked: Vec<&str> = failures().map(|entry| &*entry.name).collect();
    ranked.sort_by_key(|name| (!listed.contains(name), !reported.contains(name)));
    let mut believed = HashSet::<Box<str>>::new();
    for name in ranked {
        if believed.len() < allowed {
            believed.insert(name.into());
        }
    }
    entries.retain(|entry| entry.status != Status::Failed || believed.contains(&entry.name));
}
