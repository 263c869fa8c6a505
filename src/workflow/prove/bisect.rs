//! `bisect`: runs a proof's tests on older commits, to find the one that brought the bug in.

mod tags;

use std::collections::HashMap;

use super::jobs::Jobs;
use super::revisions::{Aim, Revisions};
use super::{Prover, trees};
use crate::ecosystem::test_file::TestFile;
use crate::error::{Error, Result};
use crate::judge::bisection::{self, Mark, Search};
use crate::judge::{Assessment, repeats};
use crate::model::content::{Files, Id, Mode};
use crate::model::evidence::{Binding, Method, Origin};
use crate::model::finding::Verdict;
use crate::model::job::{Attempt, JobId, Phase, Role};
use crate::model::path::RepoPath;
use crate::model::spec::Expect;
use crate::model::text::name_of;
use crate::split::classify::by_name;
use crate::split::transplant::transplant;
use crate::split::{Edit, Edits};
use crate::system::cache::Cache;
use crate::system::git::objects::{Objects, require_whole};
use crate::system::{console, signals};
use crate::workflow::Context;
use crate::workflow::execute::Show;
use crate::workflow::request::options_of;
use crate::workflow::status::{self, LoadedReport};

const TAG_LIMIT: usize = 10;

struct Bisector<'s, 'a> {
    /// What each commit that was run showed, by its id.
    marks: HashMap<String, Mark>,
    prover: &'s mut Prover<'a>,
    jobs: Jobs<'s>,
    proof: &'s Assessment<'s>,
    origin: Origin,
    /// False once an offline install has failed, as it would for other old commits.
    may_install: bool,
}

pub fn run(context: &Context, good: Option<&str>, may_download: bool) -> Result<LoadedReport> {
    signals::catch()?;
    let (repo, mut loaded) = (context.repo, status::of_store(context, None)?);
    let proof = loaded.assess();
    let evidence = &proof.report.evidence;
    let Some((green, choices)) =
        evidence.green.as_ref().zip(evidence.choices()).filter(|_| proof.verdict() == Verdict::Proven)
    else {
        let message = format!(
            "bisect needs a proof, whose test shows the bug, and the evidence is {}",
            name_of(proof.verdict())
        );
        return Err(Error::not_proven(message).help("run `git regression-proof prove` first"));
    };
    if repo.is_shallow {
        return Err(Error::repository(
            "this clone is shallow, so the commit that brought the bug in may be missing",
        )
        .help("run `git fetch --unshallow`"));
    }
    let mut options = options_of(choices, context)?;
    options.worktree.install |= may_download;
    options.base.base = (evidence.method != Method::ProveCommit).then(|| green.content.anchor.to_string());
    let aim = match (&evidence.method, &evidence.commit) {
        (Method::ProveCommit, Some(commit)) => Aim::Commit(commit.to_string()),
        (_, Some(commit)) if evidence.binding != Binding::Checkout => Aim::Ref(commit.to_string()),
        _ => Aim::Checkout,
    };
    let (revisions, cache) = (Revisions::resolve(context, &aim, &options)?, Cache::of_user()?);
    let good = good.map(|name| repo.commit(name)).transpose()?;
    if let Some(good) = &good
        && (*good == revisions.merge_base || !repo.is_ancestor(good, &revisions.merge_base)?)
    {
        let message = format!(
            "--good {} is not older than the merge base, {}",
            good.short(),
            revisions.merge_base.short()
        );
        return Err(
            Error::usage(message).help("name a commit in the history of the base, or leave --good out")
        );
    }
    let (mut prover, mut artifacts) =
        (Prover::open(context, &cache, Show::Nothing)?, proof.report.artifacts.clone());
    let change = revisions.change(context, &mut artifacts, Some(&prover.scratch.objects()))?;
    let origin = prover.with_jobs(&revisions, &change, &artifacts, |prover, jobs| {
        let mut bisector = Bisector {
            marks: HashMap::from([(revisions.merge_base.to_string(), Mark::Bad)]),
            prover,
            jobs,
            proof: &proof,
            origin: Origin::default(),
            may_install: revisions.request.setup.is_empty(),
        };
        bisector.search(&revisions, good.as_ref())?;
        Ok(bisector.origin)
    });
    prover.close()?;
    let origin = described(context, origin?)?;
    loaded.stored.report = context.store.update(|report| report.origin = Some(origin))?;
    Ok(loaded)
}

fn described(context: &Context, mut origin: Origin) -> Result<Origin> {
    let (git, Some(bad)) = (&context.repo.git, &origin.oldest_bad) else { return Ok(origin) };
    origin.subject = context.redactor.redact(&git.text(&[
        "rev-list",
        "-1",
        "--no-commit-header",
        "--format=%s",
        bad.as_str(),
    ])?);
    Ok(origin)
}

impl Bisector<'_, '_> {
    /// The first parents from `end` back, without those that `older` holds.
    fn line(&self, end: &Id, older: Option<&Id>) -> Result<Vec<Id>> {
        let limit = older.map(|older| format!("^{older}"));
        let arguments: Vec<_> =
            ["rev-list", "--first-parent", end.as_str()].into_iter().chain(limit.as_deref()).collect();
        Ok(self.prover.context.repo.git.text(&arguments)?.lines().filter_map(Id::parse).collect())
    }

    /// The same, and then the newest one that `older` does hold.
    fn line_down_to(&self, end: &Id, older: &Id) -> Result<Vec<Id>> {
        let mut line = self.line(end, Some(older))?;
        let last = line.last().map_or(end.to_string(), |last| format!("{last}^"));
        line.extend(self.prover.context.repo.find_commit(&last)?);
        Ok(line)
    }

    fn search(&mut self, revisions: &Revisions, good: Option<&Id>) -> Result<()> {
        let start = &revisions.merge_base;
        if let Some(good) = good
            && self.try_commit(good)? == Mark::Bad
        {
            return Err(Error::usage(format!("the bug is already there in {}", good.short()))
                .help("name an older commit, or leave --good out"));
        }
        let line = good.map_or_else(|| self.line(start, None), |good| self.line_down_to(start, good))?;
        let mut search = Search::new(line.len());
        self.try_tags(&line, (revisions.green.as_ref(), good), &mut search)?;
        let (mut bad, mut last_good) = self.along(&line, search)?;
        // The culprit may be a merge, of a branch that holds a merge in turn.
        while let Some(parent) = &last_good
            && let Some(inner) = self.on_the_merged_branch(&bad, parent)?
        {
            (bad, last_good) = (inner.0, Some(inner.1));
        }
        let parent = self.prover.context.repo.find_commit(&format!("{bad}^"))?;
        self.origin.first_bad = (last_good.is_some() && last_good == parent).then(|| bad.clone());
        (self.origin.oldest_bad, self.origin.last_good) = (Some(bad), last_good);
        Ok(())
    }

    /// Tries the newest tags, until the test passes on one and where that left the `line`.
    fn try_tags(
        &mut self,
        line: &[Id],
        (fix, good): (Option<&Id>, Option<&Id>),
        search: &mut Search,
    ) -> Result<()> {
        for (number, tag) in
            tags::newest_first(self.prover.context.repo, line, fix, good)?.into_iter().enumerate()
        {
            if number == TAG_LIMIT {
                self.origin.has_untried_tags = true;
                break;
            }
            let mark = self.try_commit(&tag.commit)?;
            self.origin.tried_tags.insert(0, tag.name.clone());
            if mark == Mark::Bad {
                self.origin.affected_tags.insert(0, tag.name);
            }
            let at = self.line(&line[0], Some(&tag.commit))?.len();
            // A release from a side branch may have a fix of its own, so its start is run too.
            if let Some(fork) = line.get(at).filter(|fork| **fork == tag.commit || mark == Mark::Good) {
                let mark = self.try_commit(fork)?;
                search.note(at, mark);
                if mark == Mark::Good {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The oldest commit of `line` that has the bug, and the newest before it that does not.
    fn along(&mut self, line: &[Id], mut search: Search) -> Result<(Id, Option<Id>)> {
        while let Some(at) = search.choose() {
            search.note(at, self.try_commit(&line[at])?);
        }
        let (bad, good) = search.bounds();
        Ok((line[bad].clone(), good.map(|at| line[at].clone())))
    }

    /// If `merge` brought the bug into `good`: the commit of its branch that has it first, and that one's parent.
    fn on_the_merged_branch(&mut self, merge: &Id, good: &Id) -> Result<Option<(Id, Id)>> {
        let repo = self.prover.context.repo;
        let is_its_parent = |parent: &Id, child: &Id| Ok::<_, Error>(repo.first_parent(child)? == *parent);
        let Some(merged) = repo.find_commit(&format!("{merge}^2"))? else { return Ok(None) };
        if !is_its_parent(good, merge)? || self.try_commit(&merged)? != Mark::Bad {
            return Ok(None);
        }
        let line = self.line_down_to(&merged, good)?;
        Ok(match self.along(&line, Search::new(line.len()))? {
            (bad, Some(parent)) if is_its_parent(&parent, &bad)? => Some((bad, parent)),
            _ => None,
        })
    }

    fn try_commit(&mut self, commit: &Id) -> Result<Mark> {
        if let Some(known) = self.marks.get(commit.as_str()) {
            return Ok(*known);
        }
        require_whole(self.prover.context.repo, commit, None)?;
        let on_red = &self.jobs.study.sides.red;
        let own: Vec<_> =
            self.jobs.plan.tests.iter().map(|test| test.path.clone()).chain(on_red.keys().cloned()).collect();
        let whole_files = self.with_todays(commit, &|path| own.contains(path))?;
        let mut mark = self.try_with(commit, &whole_files)?;
        // The other tests in those files may use code that came later.
        if mark == Mark::Skipped {
            let single_tests = self.transplanted(commit)?;
            if !single_tests.is_empty() {
                mark = self.try_with(commit, &whole_files.into_iter().chain(single_tests).collect())?;
            }
        }
        // The tests may need today's helpers too.
        if mark == Mark::Skipped {
            let with_helpers =
                self.with_todays(commit, &|path| own.contains(path) || by_name(path).is_some())?;
            mark = self.try_with(commit, &with_helpers)?;
        }
        signals::check()?;
        self.marks.insert(commit.to_string(), mark);
        self.origin.tried += 1;
        self.origin.skipped.extend((mark == Mark::Skipped).then(|| commit.clone()));

        let said = match mark {
            Mark::Good => "does not have the bug",
            Mark::Bad => "has the bug",
            Mark::Skipped => "is skipped, since the tests do not load there or fail in another way",
        };
        console::progress(&format!(
            "commit {} [{:.1} s]: {} {said}",
            self.origin.tried,
            self.prover.since.elapsed().as_secs_f32(),
            commit.short()
        ));
        Ok(mark)
    }

    /// The edits that give `commit` green's version of those `tests`.
    fn with_todays(&self, commit: &Id, tests: &dyn Fn(&RepoPath) -> bool) -> Result<Edits> {
        Ok(trees::tests_onto(commit, &self.jobs.trees.green, &self.prover.scratch, self.jobs.study, tests)?
            .red)
    }

    /// The edits that put only the tests which show the bug into the files that `commit` has.
    fn transplanted(&self, commit: &Id) -> Result<Edits> {
        let objects = Objects::open(&self.prover.scratch.git)?;
        let (old, new) = (objects.files_of(commit, std::iter::empty()), self.jobs.study.diff.new);
        let own: Vec<_> =
            self.proof.found.flipped.iter().filter_map(|it| self.jobs.plan.own(&it.id)).collect();
        let edit = |path: &RepoPath| {
            let mut wanted = TestFile::read(path, new)?.tests;
            wanted.retain(|test| own.iter().any(|it| it.path == *path && it.lines == test.lines));
            let (old_text, old_tests) = (old.text(path)?, TestFile::read(path, &old)?.tests);
            let text = transplant((&old_text, &old_tests), (&new.text(path)?, &wanted))?;
            (!wanted.is_empty()).then(|| (path.clone(), Edit::Write(Mode::File, text.into_bytes())))
        };
        let edits = self.jobs.plan.test_files.iter().filter_map(edit).collect();
        objects.check().map(|()| edits)
    }

    fn try_with(&mut self, commit: &Id, edits: &Edits) -> Result<Mark> {
        let (tree, found) = (self.prover.scratch.compose(commit, edits)?, &self.proof.found);
        let git = self.prover.scratch.git.clone();
        let objects = Objects::open(&git)?;
        let files = objects.files_of(&tree, std::iter::empty());
        let timeout_ms = repeats::time_limit_ms(
            &self.jobs.plan,
            &self.proof.report.evidence.runs,
            JobId { role: Role::Red, attempt: found.attempt },
        );
        let runs = if self.jobs.plan.expect == Some(Expect::Intermittent) { found.red.runs.len() } else { 1 };
        let (mut installs, mut mark, mut done) = (self.may_install, Mark::Good, 0);
        while mark == Mark::Good && done < runs {
            let id = JobId { role: Role::MergeBase, attempt: Attempt { installs, ..found.attempt } };
            let job = self.jobs.job_on(tree.clone(), &tree, id, timeout_ms, &self.prover.scratch)?;
            let seen = self.prover.execute(&self.jobs, &job, &files, ("", Show::Nothing))?;
            // Where a commit's own packages cannot be had, the checkout's may still show the same failure.
            if seen.stopped_in == Phase::Install && installs {
                (installs, self.may_install) = (false, self.jobs.study.revisions.request.may_download);
                continue;
            }
            (mark, done) = (bisection::mark(&seen, found, self.jobs.plan.expect), done + 1);
        }
        Ok(mark)
    }
}
