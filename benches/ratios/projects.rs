//! Proofs with real runners and builds, beside doing them by hand.

use crate::harness::Repo;
use crate::measure::{TOOL, compare, revert_and_rerun};

const ONCE: (&str, f64) = ("--repeat 1", 1.25);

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

pub fn builds() {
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

pub fn projects() {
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
