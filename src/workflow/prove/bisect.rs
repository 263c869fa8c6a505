//! `bisect`: runs a proof's tests on older commits, to find the one that brought the bug in.

use std::collections::BTreeMap;

use super::jobs::Jobs;
use super::revisions::{Aim, Revisions};
use super::{Prover, trees};
use crate::ecosystem::test_file::TestFile;
use crate::error::{Error, Result};
use crate::judge::bisection::{self as search, Mark};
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

struct Search<'s, 'a> {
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
        let mut search = Search {
            prover,
            jobs,
            proof: &proof,
            origin: Origin::default(),
            may_install: revisions.request.setup.is_empty(),
        };
        search.along(&revisions.merge_base, good.as_ref())?;
        Ok(search.origin)
    });
    prover.close()?;
    let origin = described(context, origin?, revisions.green.as_ref())?;
    loaded.stored.report = context.store.update(|report| report.origin = Some(origin))?;
    Ok(loaded)
}

fn described(context: &Context, mut origin: Origin, fix: Option<&Id>) -> Result<Origin> {
    let (git, Some(bad)) = (&context.repo.git, &origin.oldest_bad) else { return Ok(origin) };
    origin.subject = context.redactor.redact(&git.text(&[
        "rev-list",
        "-1",
        "--no-commit-header",
        "--format=%s",
        bad.as_str(),
    ])?);
    let (holds, lacks) = (format!("--contains={bad}"), fix.map(|fix| format!("--no-contains={fix}")));
    let list = [
        "for-each-ref",
        "--sort=version:refname",
        "--sort=creatordate",
        "--format=%(refname:lstrip=2)",
        &holds,
    ];
    let arguments: Vec<_> = list.into_iter().chain(lacks.as_deref()).chain(["refs/tags"]).collect();
    origin.affected_tags = git.text(&arguments)?.lines().map(str::to_owned).collect();
    Ok(origin)
}

impl Search<'_, '_> {
    /// Searches the first parents of `bad`, and then the branch that a merge brought in.
    fn along(&mut self, bad: &Id, good: Option<&Id>) -> Result<()> {
        let repo = self.prover.context.repo;
        let limit = good.map(|good| format!("^{good}"));
        let arguments: Vec<_> =
            ["rev-list", "--first-parent", bad.as_str()].into_iter().chain(limit.as_deref()).collect();
        let commits: Vec<_> =
            repo.git.text(&arguments)?.lines().filter_map(Id::parse).chain(good.cloned()).collect();
        let mut marks = BTreeMap::from([(0, Mark::Bad)]);
        if let Some(good) = good {
            let mark = self.try_commit(good)?;
            if mark == Mark::Bad && self.origin.last_good.is_none() {
                return Err(Error::usage(format!("the bug is already there in {}", good.short()))
                    .help("name an older commit, or leave --good out"));
            }
            marks.insert(commits.len() - 1, mark);
        }
        while let Some(at) = search::next(commits.len(), &marks) {
            marks.insert(at, self.try_commit(&commits[at])?);
        }
        let (oldest_bad, last_good) = search::bounds(&marks);
        if last_good.is_none() && self.origin.last_good.is_some() {
            return Ok(());
        }
        let is_exact = last_good == Some(oldest_bad + 1);
        self.origin.first_bad = is_exact.then(|| commits[oldest_bad].clone());
        (self.origin.oldest_bad, self.origin.last_good) =
            (Some(commits[oldest_bad].clone()), last_good.map(|at| commits[at].clone()));
        let merged = if is_exact { repo.find_commit(&format!("{}^2", commits[oldest_bad]))? } else { None };
        if let Some(merged) = merged
            && let Some(fork) = repo.find_merge_base(commits[oldest_bad + 1].as_str(), merged.as_str())?
            && self.try_commit(&merged)? == Mark::Bad
        {
            return self.along(&merged, Some(&fork));
        }
        Ok(())
    }

    fn try_commit(&mut self, commit: &Id) -> Result<Mark> {
        require_whole(self.prover.context.repo, commit, None)?;
        let on_red = &self.jobs.study.halves.red;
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
            (mark, done) = (search::mark(&seen, found, self.jobs.plan.expect), done + 1);
        }
        Ok(mark)
    }
}
