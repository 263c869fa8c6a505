//! The benchmark. `benches/run` starts it, and `docs/measurements.md` has the method.
#![expect(clippy::unwrap_used, clippy::print_stdout, clippy::disallowed_methods, reason = "it is a script")]

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/cli/harness.rs"]
mod harness;

use std::process::Stdio;
use std::time::{Duration, Instant};

use git_regression_proof::system::process::{self, Launch};
use git_regression_proof::system::sandbox::Sandbox;
use git_regression_proof::system::scratch::Home;
use harness::{BASE, BINARY, FIX, RUN, Repo, TEST};

const TOOL: &str = "git regression-proof";
const ONCE: (&str, f64) = ("--repeat 1", 1.25);

fn seconds(repo: &Repo, line: &str) -> f64 {
    let started = Instant::now();
    let status =
        repo.command("sh").args(["-c", line]).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    assert!(status.success(), "{line}");
    started.elapsed().as_secs_f64()
}

/// The medians of runs that take turns, after one of each to warm up.
fn medians(rounds: usize, jobs: [(&Repo, &str); 2]) -> [f64; 2] {
    let timings: Vec<_> = (0..=rounds).map(|_| jobs.map(|(repo, line)| seconds(repo, line))).collect();
    [0, 1].map(|job| {
        let mut own: Vec<_> = timings[1..].iter().map(|pair| pair[job]).collect();
        own.sort_by(f64::total_cmp);
        own[rounds / 2]
    })
}

fn row(work: &str, [ours, baseline]: [f64; 2], limit: f64) {
    let ratio = ours / baseline;
    println!(
        "| {work} | {ours:.3} s | {baseline:.3} s | {ratio:.2} | {limit}{} |",
        if ratio > limit { " (missed)" } else { "" }
    );
}

fn compare(work: &str, repo: &Repo, rounds: usize, (ours, baseline): (&str, &str), limit: f64) {
    row(work, medians(rounds, [(repo, ours), (repo, baseline)]), limit);
}

/// The shell project among `files` others of 2 KB, of which `changed` are edited.
fn large(files: usize, changed: usize) -> Repo {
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

fn record() {
    let repo = Repo::recorded(RUN);
    compare(
        "`green` around a 0.5 s command",
        &repo,
        15,
        (&format!("{TOOL} green 'sleep 0.5'"), "sh -c 'sleep 0.5'"),
        1.08,
    );
    let [failing, passing] =
        ["1", "0"].map(|code| format!("{TOOL} green 'echo wrong sum; exit {code}'; true"));
    compare("A failing `green`", &repo, 15, (&failing, &passing), 1.5);
}

fn daily() {
    let mut repo = large(5000, 10);
    repo.commit(&[]).sh(&format!("{TOOL} prove '{RUN}' && sleep 1.1"));
    let status = format!("{TOOL} status");
    compare(
        "`prove --if-stale`, fresh",
        &repo,
        15,
        (&format!("{TOOL} prove --if-stale '{RUN}'"), &status),
        2.0,
    );
    compare("`prove --gate`, not a fix", &repo, 15, (&format!("{TOOL} prove --gate"), &status), 2.0);
    let hook = format!("{TOOL} stop-hook '{RUN}' < ../input");
    repo.write(&[("../input", "{}")]);
    compare("`stop-hook`, nothing changed", &repo, 15, (&hook, &status), 2.0);
    repo.sh(&format!("git switch -qc docs main && echo more >> README.md && git commit -qam 'Fix a typo' && {TOOL} diff; sleep 1.1; git status"));
    compare(
        "`prove --gate`, a fix to documentation",
        &repo,
        15,
        (&format!("{TOOL} prove --gate"), &format!("{status}; true")),
        2.0,
    );
    repo.sh(&format!("git switch -q fix && sleep 1.1 && git status && {TOOL} prove '{RUN}'"));
    compare("`body`", &repo, 15, (&format!("{TOOL} body"), &status), 2.0);
    let outside = repo.outside.clone();
    repo.set("PROOF_BINARY", BINARY).set("RUNNER_TEMP", outside).set("INPUT_COMMAND", RUN);
    let action = format!("bash '{}/action/run.sh'", harness::source_folder().display());
    compare(
        "The Action's script",
        &repo,
        7,
        (&action, &format!("{TOOL} prove --green-ref HEAD '{RUN}'")),
        1.5,
    );

    let repo = Repo::new(FIX);
    let history = "for n in $(seq 1000); do [ $n != 317 ] || sed -i.old s/+/-/ lib.sh; echo N=$n >> lib.sh; git commit -qam $n; done; rm lib.sh.old";
    repo.sh(&format!("{history}; git branch -f main"));
    repo.write(TEST).write(FIX).json(&["prove"]).proves();
    println!("| `bisect`, 1,000 commits | {} tried | | | 25 |", repo.json(&["bisect"]).value()["tried"]);
}

/// Each round edits the fix by adding `line` to it, with a new number for `%s`.
fn after_an_edit(
    work: &str,
    repo: &Repo,
    (source, line): (&str, &str),
    (options, command): (&str, &str),
    limit: f64,
) {
    let edit = format!("printf '{line}\\n' $$ >> {source}");
    compare(
        work,
        repo,
        5,
        (
            &format!("{edit} && {TOOL} prove {options}"),
            &format!("{edit} && {}", revert_and_rerun(command, source)),
        ),
        limit,
    );
}

fn builds() {
    let types: String = (0..300).flat_map(|n| [format!("#[derive(Debug, serde::Serialize, serde::Deserialize)] pub struct S{n} {{ a: u8, b: String }}\n")]).collect();
    let library = |sign| format!("{types}pub fn add(a: u8, b: u8) -> u8 {{ a {sign} b }}\n");
    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n[dependencies]\nserde = { version = '1', features = ['derive'] }\n";
    let rust = Repo::new(&[
        ("Cargo.toml", manifest),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", &library('*')),
    ]);
    rust.write(&[
        ("tests/a.rs", "#[test] fn adds() { assert_eq!(calc::add(2, 3), 5) }"),
        ("src/lib.rs", &library('+')),
    ])
    .sh("cargo test");
    let edit = ("src/lib.rs", "pub const N%s: u8 = 0;");
    after_an_edit(
        "After an edit, cargo, `--repeat 1`",
        &rust,
        edit,
        ("--repeat 1", "cargo test --test a"),
        0.6,
    );
    after_an_edit("After an edit, cargo, default", &rust, edit, ("", "cargo test --test a"), 0.75);

    let source = |sign| {
        format!(
            "#include <regex>\nbool is(const char *a) {{ return std::regex_match(a, std::regex(a)); }}\nint add(int a, int b) {{ return a {sign} b; }}\n"
        )
    };
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(calc CXX)\nenable_testing()\nadd_executable(sums tests/sums.cc add.cc)\nadd_test(NAME sums COMMAND sums)\n";
    let cmake = Repo::new(&[("CMakeLists.txt", lists), (".gitignore", "build\n"), ("add.cc", &source('-'))]);
    cmake
        .write(&[
            ("tests/sums.cc", "int add(int, int);\nint main() { return add(2, 3) != 5; }\n"),
            ("add.cc", &source('+')),
        ])
        .sh("cmake -B build");
    after_an_edit(
        "After an edit, CMake, `--repeat 1`",
        &cmake,
        ("add.cc", "int n%s;"),
        ("--repeat 1", "(cmake --build build && ctest --test-dir build)"),
        0.75,
    );

    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version><properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>";
    let class = |sign| format!("class Calc {{ static int add(int a, int b) {{ return a {sign} b; }} }}\n");
    let (maven, source) =
        (Repo::new(&[("pom.xml", pom), (".gitignore", "target\n")]), "src/main/java/Calc.java");
    for n in 0..500 {
        let body = "long count(java.util.List<String> all) { return all.stream().map(String::trim).filter(it -> it.isEmpty()).count(); }";
        maven.write(&[(&format!("src/main/java/C{n}.java"), &format!("class C{n} {{ {body} }}"))]);
    }
    maven.commit(&[(source, &class('-'))]).sh("git branch -f main");
    let test = "public class CalcTest {\n  @org.junit.Test public void sums() { org.junit.Assert.assertEquals(5, Calc.add(2, 3)); }\n}\n";
    maven.write(&[(source, &class('+')), ("src/test/java/CalcTest.java", test)]).sh("mvn -q -B test");
    after_an_edit(
        "After an edit, Maven, `--repeat 1`",
        &maven,
        (source, "class N%s {}"),
        ("--repeat 1", "mvn -o -B test -Dtest=CalcTest"),
        0.75,
    );
}

/// What the tool adds around each step, how long a slow test takes, and how many runs a refutation needs.
fn steps() {
    const ROUNDS: u32 = 200;
    let repo = Repo::fixed();
    let slot = Sandbox::open(repo.outside.as_path().try_into().unwrap()).unwrap();
    let (home, argv) = (Home::plan(&slot, &|_| true, &[]), ["true".into()]);
    let writable: Vec<_> =
        ["/dev", "/tmp"].into_iter().map(Into::into).chain([repo.outside.clone()]).collect();
    let [enclosed, bare] = [true, false].map(|is_enclosed| {
        let started = Instant::now();
        for _ in 0..ROUNDS {
            let mut environment = std::env::vars_os().collect();
            if is_enclosed {
                home.renew(&slot, false).unwrap();
                home.enter(&mut environment);
            }
            let (writable, timeout) = (is_enclosed.then_some(&writable[..]), Duration::from_secs(10));
            process::run(
                &Launch { argv: &argv, folder: &repo.path, environment: &environment, timeout, writable },
                &mut |_| (),
            )
            .unwrap();
        }
        started.elapsed().as_secs_f64() * 1000.0 / f64::from(ROUNDS)
    });
    println!("| What confinement and the new home add to a step | {:.1} ms | | | 5 ms |", enclosed - bare);

    repo.write(&[("tests/add.sh", &format!("sleep 4\n{}", TEST[0].1))]);
    compare(
        "Default `prove`, a test of 4 s",
        &repo,
        1,
        (&format!("{TOOL} prove"), &revert_and_rerun(RUN, "lib.sh")),
        2.3,
    );

    let repo = Repo::new(BASE);
    let write_all = |text| {
        for n in 0..30 {
            repo.write(&[(&format!("lib/{n}.sh"), &format!("f{n}() {{ {text}; }}\n"))]);
        }
    };
    write_all("true");
    repo.commit(&[]).sh("git branch -f main");
    write_all(":");
    let answer = repo
        .write(&[("tests/load.sh", "set -e\nfor file in lib/*.sh; do . \"./$file\"; done\n")])
        .json(&["prove"])
        .gives("refuted", "red-passed");
    println!("| Refuting a change of 30 files | {} runs | | | 20 |", answer.err.matches(" s]").count());
}

fn packages() {
    let repo = Repo::fixed();
    repo.sh("echo node_modules >> .git/info/exclude; mkdir -p node_modules/0/lib && cd node_modules && head -c 4000000 /dev/urandom | split -b 10000 - 0/lib/ && for n in $(seq 99); do cp -R 0 $n; done");
    let first = format!("XDG_CACHE_HOME=\"$OUTSIDE/cache$$\" {TOOL} prove --repeat 1 '{RUN}'");
    compare("First `prove`, 400 MB of packages", &repo, 3, (&first, "cp -a node_modules ../copy$$"), 1.0);
}

fn prove() {
    let repo = large(50_000, 10);
    let prove = format!("{TOOL} prove --repeat 1 '{RUN}'");
    repo.sh(&format!("{prove} && sleep 1.1"));
    compare("`status`, 50,000 files", &repo, 15, (&format!("{TOOL} status"), "git status"), 2.0);
    compare("Warm `prove`, 50,000 files", &repo, 7, (&prove, "git status"), 12.0);
}

/// `source` has a bug on `main` and its fix in the checkout.
fn revert_and_rerun(command: &str, source: &str) -> String {
    format!(
        "{command} && cp {source} ../fixed && git show main:{source} > {source} && ! {command} && cp ../fixed {source}"
    )
}

fn by_hand(work: &str, repo: &Repo, source: &str, (options, limit): (&str, f64)) {
    let plan = repo.json(&["prove", "--dry-run"]).value();
    compare(
        work,
        repo,
        9,
        (&format!("{TOOL} prove {options}"), &revert_and_rerun(plan["command"].as_str().unwrap(), source)),
        limit,
    );
}

fn projects() {
    let mut python = Repo::new(&[
        (
            "pyproject.toml",
            "[build-system]\nrequires = ['setuptools']\n[project]\nname = 'calc'\nversion = '1'\n",
        ),
        ("src/calc/__init__.py", "def add(a, b):\n    return a - b\n"),
    ]);
    python.write(&[
        ("src/calc/__init__.py", "def add(a, b):\n    return sum((a, b))\n"),
        ("tests/test_a.py", "from calc import add\ndef test_a():\n    assert add(2, 3) == 5\n"),
    ]);
    let environment = python.path.join(".venv");
    python.put_first_on_path(&environment.join("bin"));
    python.set("VIRTUAL_ENV", environment).sh("uv venv -q && uv pip install -q \"$PYTEST_PIN\" -e .");
    by_hand("Warm `prove`, pytest", &python, "src/calc/__init__.py", ONCE);
    by_hand("Default `prove`, pytest (six runs against two)", &python, "src/calc/__init__.py", ("", 3.3));
    by_hand(
        "Warm `prove`, pytest, no bytecode",
        python.set("PYTHONDONTWRITEBYTECODE", "1"),
        "src/calc/__init__.py",
        ONCE,
    );

    let node = Repo::new(&[("package.json", "{}"), ("add.js", "export const add = (a, b) => a - b;")]);
    let test = "import { test, expect } from 'vitest'; import { add } from './add.js'; test('adds', () => expect(add(2, 3)).toBe(5));";
    node.write(&[("add.js", "export const add = (a, b) => a + b;"), ("add.test.js", test)])
        .sh("cp -R \"$PROOF_TOOLS/runners/node_modules\" .");
    by_hand("Warm `prove`, vitest", &node, "add.js", ONCE);

    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n[dependencies]\nregex = '1'\nserde = { version = '1', features = ['derive'] }\nserde_json = '1'\n";
    let rust = Repo::new(&[
        ("Cargo.toml", manifest),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 { a * b }"),
    ]);
    rust.commit(&[("tests/a.rs", "#[test] fn adds() { assert_eq!(calc::add(2, 3), 5) }")])
        .commit(&[("src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 { a + b }")]);
    rust.sh("cargo test");
    by_hand("Warm `prove`, cargo", &rust, "src/lib.rs", ONCE);
    let fresh = |side| {
        format!(
            "git worktree add -f --detach ../w {side} && cp Cargo.lock ../w && (cd ../w; cargo test --test a; true) && git worktree remove -f ../w"
        )
    };
    let first = format!("rm -rf \"$XDG_CACHE_HOME\" && {TOOL} prove --repeat 1");
    compare(
        "First `prove`, built crate",
        &rust,
        1,
        (&first, &format!("{} && {}", fresh("HEAD"), fresh("HEAD~"))),
        0.2,
    );
}

/// The most that the tool's own process held, in MB. Linux only.
fn peak_memory(repo: &Repo, arguments: &[&str]) -> f64 {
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

fn cargo_output(tests: usize, result: &str) -> String {
    let counts = if result == "ok" { format!("{tests} passed; 0") } else { format!("0 passed; {tests}") };
    format!(
        "echo running {tests} tests; seq {tests} | sed 's/.*/test some::module::a_test_with_a_long_name_& ... {result}/'; echo 'test result: {result}. {counts} failed'"
    )
}

fn output() {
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

fn scaling() {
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

fn audit() {
    let repo = large(5000, 0);
    repo.sh("for n in $(seq 201); do echo \"n=$n\" > lib.sh; echo \". ./lib.sh; [ \\$n = $n ]\" > tests/add.sh; git add -A; git commit -qm $n; done");
    let arguments = |range| ["audit", range, "--repeat", "1", RUN];
    let audit = format!("{TOOL} audit HEAD~20.. --repeat 1 '{RUN}'");
    let one_by_one =
        format!("for n in $(seq 19 -1 0); do {TOOL} prove --commit HEAD~$n --repeat 1 '{RUN}' || exit; done");
    assert_eq!(repo.json(&arguments("HEAD~20..")).out.matches(r#""verdict":"proven""#).count(), 20);
    compare("`audit`, 20 commits", &repo, 3, (&audit, &one_by_one), 1.0);
    let [many, few] = ["HEAD~200..", "HEAD~20.."].map(|range| peak_memory(&repo, &arguments(range)));
    println!(
        "| Memory, `audit` of 10 times the commits (200) | {many:.1} MB | {few:.1} MB | {:.2} | |",
        many / few
    );
}

fn main() {
    let groups: [(&str, fn()); 10] = [
        ("steps", steps),
        ("record", record),
        ("daily", daily),
        ("builds", builds),
        ("packages", packages),
        ("prove", prove),
        ("projects", projects),
        ("output", output),
        ("scaling", scaling),
        ("audit", audit),
    ];
    let asked: Vec<_> = std::env::args_os().skip(1).filter(|word| word != "--bench").collect();
    println!("| Work | Tool | Baseline | Ratio | At most |\n|---|---:|---:|---:|---:|");
    for (name, group) in groups {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            group();
        }
    }
}
