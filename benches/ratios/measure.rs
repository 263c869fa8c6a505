//! Timing, and the repositories and baselines that several groups share.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::harness::{BASE, FIX, Repo, TEST};

pub const TOOL: &str = "git regression-proof";

fn seconds(repo: &Repo, line: &str) -> f64 {
    let started = Instant::now();
    let status =
        repo.command("sh").args(["-c", line]).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert!(status.success(), "{line}");
    started.elapsed().as_secs_f64()
}

/// The medians of runs that take turns, after one of each to warm up.
pub fn medians(rounds: usize, jobs: [(&Repo, &str); 2]) -> [f64; 2] {
    let timings: Vec<_> = (0..=rounds).map(|_| jobs.map(|(repo, line)| seconds(repo, line))).collect();
    [0, 1].map(|job| {
        let mut own: Vec<_> = timings[1..].iter().map(|pair| pair[job]).collect();
        own.sort_by(f64::total_cmp);
        own[rounds / 2]
    })
}

pub fn row(work: &str, [ours, baseline]: [f64; 2], limit: f64) {
    let ratio = ours / baseline;
    println!(
        "| {work} | {ours:.3} s | {baseline:.3} s | {ratio:.2} | {limit}{} |",
        if ratio > limit { " (missed)" } else { "" }
    );
}

pub fn compare(work: &str, repo: &Repo, rounds: usize, (ours, baseline): (&str, &str), limit: f64) {
    row(work, medians(rounds, [(repo, ours), (repo, baseline)]), limit);
}

/// The most that the tool's own process held, in MB. Linux only.
pub fn peak_memory(repo: &Repo, arguments: &[&str]) -> f64 {
    let mut tool = repo.spawn(arguments);
    let mut peak_kb = 0.0;
    while tool.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", tool.id())).unwrap_or_default();
        peak_kb = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
            .unwrap_or(peak_kb);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak_kb * 1024.0 / 1e6
}

/// The shell project among `files` others of 2 KB, of which `changed` are edited.
pub fn large(files: usize, changed: usize) -> Repo {
    let repo = Repo::empty();
    let write = |count, text: &str| {
        for n in 0..count {
            repo.write(&[(
                &format!("src/{}/{}/{n}.c", n % 25, n % 500),
                &format!("{text}{}", format!("int line{n};\n").repeat(140)),
            )]);
        }
    };
    write(files, "");
    repo.write(BASE).sh("git init -q -b main && git config gc.auto 0 && git add -A && git commit -qm base && git repack -adq && git switch -qc fix");
    write(changed, "int edited;\n");
    // Git reads a file again while it is no older than the index, so the baseline gets a settled one.
    repo.write(TEST).write(FIX).sh("sleep 1.1; git status");
    repo
}

/// `source` has a bug on `main` and its fix in the checkout.
pub fn revert_and_rerun(command: &str, source: &str) -> String {
    format!(
        "{command} && cp {source} ../fixed && git show main:{source} > {source} && ! {command} && cp ../fixed {source}"
    )
}
