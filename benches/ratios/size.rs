//! Many files, many tests and much output.

use crate::harness::{BASE, BINARY, FIX, RUN, Repo};
use crate::measure::{TOOL, compare, large, medians, peak_memory, row};

pub fn packages() {
    let repo = Repo::fixed();
    repo.sh("echo node_modules >> .git/info/exclude; mkdir -p node_modules/0/lib && cd node_modules && head -c 4000000 /dev/urandom | split -b 10000 - 0/lib/ && for n in $(seq 99); do cp -R 0 $n; done");
    let first = format!("XDG_CACHE_HOME=\"$OUTSIDE/cache$$\" {TOOL} prove --repeat 1 '{RUN}'");
    compare("First `prove`, 400 MB of packages", &repo, 3, (&first, "cp -a node_modules ../copy$$"), 1.0);
}

pub fn prove() {
    let repo = large(50_000, 10);
    let prove = format!("{TOOL} prove --repeat 1 '{RUN}'");
    repo.sh(&format!("{prove} && sleep 1.1"));
    compare("`status`, 50,000 files", &repo, 15, (&format!("{TOOL} status"), "git status"), 2.0);
    compare("Warm `prove`, 50,000 files", &repo, 7, (&prove, "git status"), 12.0);
}

fn cargo_output(tests: usize, result: &str) -> String {
    let counts = if result == "ok" { format!("{tests} passed; 0") } else { format!("0 passed; {tests}") };
    format!(
        "echo running {tests} tests; seq {tests} | sed 's/.*/test some::module::a_test_with_a_long_name_& ... {result}/'; echo 'test result: {result}. {counts} failed'"
    )
}

pub fn output() {
    let repo = Repo::fixed();
    let streams = [
        (
            "log lines",
            "yes '2026-01-01 12:00:00 INFO request handled in 12 ms status=200 path=/a/b'".to_owned(),
        ),
        ("test results", cargo_output(9_000_000, "ok")),
        (
            "coloured lines",
            "yes \"$(printf '  \\033[32m✓\\033[39m handles a request \\033[2m(12 ms)\\033[22m')\"".to_owned(),
        ),
        ("one line", "tr '\\0' x < /dev/zero".to_owned()),
    ];
    for (kind, stream) in streams {
        repo.sh(&format!("({stream}) | head -c 500000000 > ../stream"));
        let grep = "cat ../stream | grep -cE '(FAILED|PASSED|[0-9]+ (passed|failed))' | cat";
        // On one endless line grep takes minutes, which makes no baseline.
        if kind != "one line" {
            compare(
                &format!("500 MB of {kind}"),
                &repo,
                3,
                (&format!("'{BINARY}' green 'cat ../stream'; true"), grep),
                5.0,
            );
        }
        println!(
            "| Memory, 500 MB of {kind} | {:.1} MB | | | 32 MB |",
            peak_memory(&repo, &["green", "cat ../stream"])
        );
    }
    repo.write(BASE).write(&[
        ("../red", &format!("{}; exit 1", cargo_output(100_000, "FAILED"))),
        ("../green", &cargo_output(100_000, "ok")),
    ]);
    let command = "grep -q + lib.sh && exec sh \"$OUTSIDE/green\"; sh \"$OUTSIDE/red\"";
    let red = peak_memory(&repo, &["red", "--json", command]);
    println!(
        "| Memory, 100,000 tests from fail to pass | {:.1} MB | | | 32 MB |",
        red.max(peak_memory(repo.write(FIX), &["green", "--json"]))
    );
    let one_failure = cargo_output(100_000, "ok").replace(
        "; echo 'test result: ok. 100000 passed; 0",
        " | sed '1s/ok$/FAILED/'; echo 'test result: FAILED. 99999 passed; 1",
    );
    repo.write(&[("../red", &format!("{one_failure}; exit 1"))]);
    println!(
        "| Memory, `prove` on 100,000 tests of which one flips | {:.1} MB | | | 32 MB |",
        peak_memory(&repo, &["prove", "--json", command])
    );
    repo.status().proves();
}

pub fn scaling() {
    let prove = format!("{TOOL} prove --repeat 1 '{RUN}'");
    row(
        "10 times the files (50,000), warm `prove`",
        medians(5, [(&large(50_000, 10), &prove), (&large(5000, 10), &prove)]),
        10.0,
    );
    row(
        "10 times the changed files (5,000), warm `prove`",
        medians(3, [(&large(5000, 5000), &prove), (&large(5000, 500), &prove)]),
        10.0,
    );
    let repo = Repo::fixed();
    repo.sh(&format!("({}) > ../many; ({}) > ../few; yes 'a line of output from a test' | head -c 500000000 > ../long; head -c 50000000 ../long > ../short", cargo_output(100_000, "ok"), cargo_output(10_000, "ok")));
    let green = |file| format!("{TOOL} green 'cat ../{file}'");
    compare("10 times the tests (100,000), `green`", &repo, 5, (&green("many"), &green("few")), 10.0);
    compare("10 times the output (500 MB), `green`", &repo, 3, (&green("long"), &green("short")), 10.0);
}
