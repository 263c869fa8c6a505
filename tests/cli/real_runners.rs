//! The real runners and package managers of Python, JavaScript and Go, as `tests/tools.sh` installs them.

use std::path::PathBuf;

use serde_json::json;

use crate::harness::{Files, Repo};

const PYPROJECT: &str = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n[project]\nname = 'calc'\nversion = '1'\n";
const PY_BUG: &str = "from ._version import V\ndef add(a, b):\n    return a - b\n";
const PY_OLD: &str = "from calc import add\ndef test_broken_for_years():\n    assert False\n";
const PY_NEW: &str = "import pytest\n@pytest.mark.parametrize('b', [0, 3], ids=['a - b', 'a - c'])\ndef test_sum(b):\n    assert add(2, b) == 2 + b\n";
const PY_FLIPPED: &[&str] = &["tests/test_calc.py::test_sum[a - c]"];
const JS_BUG: &str = "exports.add = (a, b) => a - b;\n";
const JS_FIX: &str = "exports.add = (a, b) => a + b;\n";

pub fn tools() -> PathBuf {
    std::env::var_os("PROOF_TOOLS").expect("run this through tests/run").into()
}

/// The test and the fix are written, in an environment that `install` made.
fn python(install: &str) -> Repo {
    let mut repo = Repo::new(&[
        ("pyproject.toml", PYPROJECT),
        (".gitignore", ".venv/\n__pycache__/\n*.egg-info/\n_version.py\nbuild/\nuv.lock\n"),
        ("src/calc/__init__.py", PY_BUG),
        ("src/calc/_version.py", "V = 1\n"),
        ("tests/test_calc.py", PY_OLD),
    ]);
    repo.write(&[
        ("src/calc/__init__.py", &PY_BUG.replace("a - b", "a + b")),
        ("tests/test_calc.py", &format!("{PY_OLD}{PY_NEW}")),
    ]);
    let environment = repo.path.join(".venv");
    repo.put_first_on_path(&environment.join("bin"));
    repo.set("VIRTUAL_ENV", environment).sh(install);
    repo
}

fn editable() -> Repo {
    python("uv venv -q && uv pip install -q \"$PYTEST_PIN\" -e .")
}

fn node(manifest: &str, files: Files) -> Repo {
    let repo = Repo::new(
        &[&[("package.json", manifest), (".gitignore", "node_modules/\ndist/\n"), ("add.js", JS_BUG)], files]
            .concat(),
    );
    repo.write(&[("add.js", JS_FIX)]);
    repo
}

#[test]
#[ignore = "needs pytest"]
fn pytest_runs_the_worktrees_code_however_it_is_started() {
    let repo = editable();
    repo.prove(&[]).proves_by(PY_FLIPPED);
    for start in [
        "pytest -q",
        "python -I -m pytest",
        ".venv/bin/pytest -v",
        "uv run pytest",
        ". .venv/bin/activate && pytest",
    ] {
        repo.prove(&["--repeat", "1", &format!("{start} -k sum")]).proves_by(PY_FLIPPED);
    }
    repo.prove(&["--repeat", "1", "--setup-command", "uv pip install -q -e .", "pytest -k sum"]).proves();
}

#[test]
#[ignore = "needs pytest"]
fn pip_installs_into_the_overlay_and_a_plain_install_is_shadowed() {
    let repo = python("python3 -m venv .venv && pip install -q \"$PYTEST_PIN\" .");
    repo.prove(&["--repeat", "1"]).proves_by(PY_FLIPPED);
    repo.sh("echo '# mine' >> .venv/bin/Activate.ps1");
    repo.prove(&[
        "--repeat",
        "1",
        "--setup-command",
        "python3 -m venv --without-pip .venv && pip install -q -e .",
    ])
    .proves_by(PY_FLIPPED);
}

#[test]
#[ignore = "needs pytest"]
fn an_upgrade_is_no_bug_fix_once_each_side_has_its_own_packages() {
    let module =
        |json: &str| format!("import itsdangerous, json\ndef encode(a):\n    return {json}.dumps(a)\n");
    for (venv, install) in
        [("python3 -m venv .venv", ".venv/bin/pip install"), ("uv venv -q", "uv pip install")]
    {
        let repo = Repo::new(&[
            (".gitignore", ".venv/\n__pycache__/\n"),
            ("requirements.txt", "itsdangerous==1.1.0\n"),
            ("requirements-test.txt", ""),
            ("requirements-lint.txt", "itsdangerous==0.24\n"),
            ("calc.py", &module("itsdangerous.json")),
        ]);
        repo.write(&[
            ("requirements.txt", "itsdangerous==2.2.0\n"),
            ("calc.py", &module("json")),
            ("test_calc.py", "import calc, pytest\ndef test_a():\n    assert calc.encode(1) == '1'\n"),
        ]);
        repo.sh(&format!("{venv} && {install} -q \"$PYTEST_PIN\" -r requirements.txt"));
        let before = repo.contents();
        // With a warm download cache, red's packages install offline.
        let first = repo.prove(&["--repeat", "1"]);
        let answer = if first.value()["reason"] == "dependencies-differ" { first.next(&repo) } else { first };
        answer.gives("refuted", "red-passed");
        repo.is_unchanged_since(&before);
    }
}

#[test]
#[ignore = "needs pytest"]
fn pytest_refusals_name_their_cause() {
    let repo = editable();
    let with_test = |test: &str| {
        repo.write(&[("tests/test_calc.py", &format!("import calc, pytest\n{test}"))])
            .prove(&["--repeat", "1"])
    };
    with_test("def test_a():\n    assert calc.add(2, 0) == 2\n").gives("refuted", "red-passed");
    repo.write(&[("src/calc/extra.py", "")]);
    with_test("import calc.extra\ndef test_a(): pass\n").gives("inconclusive", "new-name");
    with_test("def test_a(): pass\n@pytest.mark.skipif(calc.add(1, 1), reason='')\ndef test_b(): assert 0\n")
        .gives("inconclusive", "test-not-run");
}

#[test]
#[ignore = "needs pytest"]
fn moving_a_module_into_a_new_package_is_no_fix() {
    let test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        import calc\n";
    let repo = Repo::new(&[("calc.py", ""), ("test_a.py", test)]);
    repo.write(&[("test_a.py", &test.replace("calc", "maths.calc"))])
        .sh("mkdir maths && git mv calc.py maths");
    repo.prove(&[]).gives("inconclusive", "new-name");
}

#[test]
#[ignore = "needs pytest"]
fn a_flip_over_a_new_name_proves_nothing_unless_it_is_declared() {
    let test =
        "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self):\n        calc.new\n";
    let repo = Repo::new(&[("calc.py", "")]);
    repo.write(&[("calc.py", "new = 1"), ("test_a.py", test)]);
    let doubt = repo
        .prove(&["--repeat", "1"])
        .gives("inconclusive", "new-name")
        .says("over new, which only the change defines");
    assert_eq!(doubt.next(&repo).proves().value()["strength"], "declared");
}

#[test]
#[ignore = "needs pytest"]
fn django_runs_through_manage_py() {
    let mut repo = Repo::new(&[(".gitignore", "__pycache__")]);
    repo.put_first_on_path(&tools().join("python/bin"));
    repo.sh("django-admin startproject shop");
    repo.commit(&[("shop/shop/calc.py", "def add(a, b):\n    return a - b\n")]).sh("git branch -f main");
    let test = "from django.test import TestCase\nfrom .calc import add\nclass A(TestCase):\n    def test_a(self):\n        self.assertEqual(add(2, 3), 5)\n";
    repo.write(&[("shop/shop/calc.py", "def add(a, b):\n    return a + b\n"), ("shop/shop/tests.py", test)]);
    repo.prove(&["--repeat", "1"]).proves_by(&["shop.tests.A.test_a"]);
}

#[test]
#[ignore = "needs pytest"]
fn poetrys_environment_is_found_and_poetry_keeps_its_own() {
    let manifest = "[project]\nname = 'calc'\nversion = '1'\n[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n";
    let mut repo = Repo::new(&[
        ("pyproject.toml", manifest),
        (".gitignore", "poetry.lock"),
        ("src/calc/__init__.py", "N = 1"),
    ]);
    let test = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self):\n        assert calc.N == 2\n";
    repo.write(&[("src/calc/__init__.py", "N = 2"), ("tests/test_a.py", test)]);
    let outside = repo.outside.clone();
    repo.set("POETRY_CACHE_DIR", outside.join("poetry")).set("PYTHONUSERBASE", outside.join("user"));
    repo.sh("mkdir -p ../user/bin && ln -s \"$(command -v poetry)\" ../user/bin");
    let command = "poetry run python -m unittest tests/test_a.py";
    repo.prove(&["--repeat", "1", "--setup-command", "poetry install", command]).proves();
    repo.sh("poetry install");
    repo.prove(&["--repeat", "1"]).proves_by(&["tests.test_a.A.test_a"]);
    repo.prove(&["--repeat", "1", command]).proves();
}

#[test]
#[ignore = "needs pytest"]
fn unittest_counts_catch_a_skip_and_stale_bytecode_is_not_run() {
    let repo = Repo::new(&[("calc.py", "SUM = 1\n")]);
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_a(self): pass\n    @unittest.skipIf(calc.SUM == 9, '')\n    def test_sum(self): self.assertEqual(calc.SUM, 5)\n";
    repo.write(&[("test_calc.py", test), ("calc.py", "SUM = 1\n")])
        .rp(&["red", "python3 -m unittest"])
        .exits(0);
    repo.write(&[("calc.py", "SUM = 9\n")]).json(&["green"]).gives("inconclusive", "test-not-run");
    repo.write(&[("calc.py", "SUM = 5\n")]).json(&["green"]).proves_by(&["test_calc.T.test_sum"]);
    repo.prove(&[]).proves_by(&["test_calc.T.test_sum"]);
}

#[test]
#[ignore = "needs npm"]
fn each_javascript_runner_is_inferred_and_narrowed() {
    let body = "describe('calc', () => {\n  it('is broken', () => assert.fail());\n  NEW\n});\n";
    let new = "it('adds (2 + 3)', () => assert.equal(add(2, 3), 5));";
    let required = "const assert = require('assert'), { add } = require('../add');\n";
    let imported = "import assert from 'assert'; import { add } from '../add.js'; import { describe, it } from 'vitest';\n";
    for (tool, file, header, name) in [
        ("jest", "test/a.test.js", required, "calc › adds (2 + 3)"),
        ("mocha", "test/a.js", required, "calc adds (2 + 3)"),
        ("vitest", "test/a.test.ts", imported, "test/a.test.ts > calc > adds (2 + 3)"),
        (
            "node",
            "test/a.js",
            &format!("{required}const {{ describe, it }} = require('node:test');\n"),
            "calc > adds (2 + 3)",
        ),
    ] {
        let manifest = json!({"scripts": {"test": format!("{tool} && exit 9")}}).to_string();
        let repo = node(&manifest, &[(file, &format!("{header}{}", body.replace("NEW", "")))]);
        repo.write(&[(file, &format!("{header}{}", body.replace("NEW", new)))])
            .sh(&format!("cp -R '{}/runners/node_modules' .", tools().display()));
        repo.json(&["prove", "--repeat", "1"]).proves_by(&[name]);
    }
}

#[test]
#[ignore = "needs npm"]
fn a_tape_script_is_run_by_itself() {
    let repo = node("{}", &[]);
    let tape = tools().join("runners/node_modules/tape");
    repo.write(&[
        ("test/a.js", "require('tape')('adds', t => { t.equal(require('../add').add(2, 3), 5); t.end(); });"),
        ("node_modules/.keep", ""),
    ]);
    repo.sh(&format!("ln -s '{}' node_modules/tape", tape.display()));
    repo.prove(&["--repeat", "1"]).proves_by(&["adds"]);
}

#[test]
#[ignore = "needs npm"]
fn a_workspace_sibling_is_the_worktrees_own() {
    for (manager, version, install) in [
        ("npm", "1.0.0", "npm install --silent --offline --no-audit"),
        ("pnpm", "workspace:*", "pnpm install --silent --offline"),
    ] {
        let app =
            json!({"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"lib": version}})
                .to_string();
        let repo = node(
            r#"{"private": true, "workspaces": ["packages/*"]}"#,
            &[
                (".gitignore", "node_modules/\n*lock*\n"),
                ("pnpm-workspace.yaml", "packages: ['packages/*']\n"),
                ("packages/lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#),
                ("packages/lib/index.js", JS_BUG),
                ("packages/app/package.json", &app),
            ],
        );
        let test =
            "require('node:test')('adds', () => require('assert').equal(require('lib').add(2, 3), 5));";
        repo.write(&[("packages/lib/index.js", JS_FIX), ("packages/app/a.test.js", test)]).sh(install);
        repo.prove(&["--repeat", "1"]).proves_by(&["adds"]);
        repo.prove(&["--repeat", "1", "--cwd", "packages/app", &format!("{manager} test")]).proves();
        repo.prove(&[
            "--repeat",
            "1",
            "--setup-command",
            &format!("CI=true {install}"),
            "node --test packages/app/a.test.js",
        ])
        .proves();
    }
}

#[test]
#[ignore = "needs npm"]
fn yarns_global_cache_is_found_from_the_worktree() {
    let manifest = json!({
        "scripts": {"test": "node a.test.js"},
        "dependencies": {"two": "file:./two", "five": "file:./five"},
    });
    let mut repo = node(
        &manifest.to_string(),
        &[
            (".gitignore", ".yarn/\n.pnp.*\n"),
            ("two/package.json", r#"{"name": "two"}"#),
            ("two/index.js", "module.exports = 2;"),
            // A peer makes its path a virtual one.
            ("five/package.json", r#"{"name": "five", "peerDependencies": {"two": "*"}}"#),
            ("five/index.js", "module.exports = require('two') + 3;"),
        ],
    );
    let cache = repo.outside.join("yarn");
    repo.set("YARN_GLOBAL_FOLDER", cache).set("YARN_ENABLE_TELEMETRY", "0").set("YARN_ENABLE_NETWORK", "0");
    repo.sh(
        "touch yarn.lock && yarn install && git add yarn.lock package.json && git commit -qm lock && git branch -f main",
    );
    let test = "require('node:test')('adds', () => require('assert').equal(require('./add').add(require('two'), 3), require('five')));";
    repo.write(&[("a.test.js", test)]);
    repo.prove(&["--repeat", "1"]).proves_by(&["adds"]);
    repo.prove(&["--repeat", "1", "yarn test"]).proves_by(&["adds"]);
    repo.prove(&["yarn nosuch"]).gives("inconclusive", "did-not-load");
}

#[test]
#[ignore = "needs npm"]
fn an_inferred_runner_that_stops_before_any_test_refutes_nothing() {
    let repo = node(r#"{"scripts": {"test": "jest"}}"#, &[("jest.config.js", "throw 'no settings';")]);
    repo.write(&[("a.test.js", "it('adds', () => {});")])
        .sh(&format!("cp -R '{}/runners/node_modules' .", tools().display()));
    repo.json(&["prove"]).gives("inconclusive", "did-not-load");
}

#[test]
#[ignore = "needs npm"]
fn a_build_in_the_checkout_is_never_evidence() {
    let repo = node(r#"{"scripts": {"build": "mkdir -p dist && cp add.js dist"}}"#, &[]);
    repo.write(&[("a.test.js", "const { add } = require('./dist/add');\nrequire('node:test')('adds', () => require('assert').equal(add(2, 3), 5));")]).sh("npm run -s build");
    repo.prove(&["--repeat", "1"]).proves_by(&["adds"]).says("Each side was built with npm run build");
    repo.prove(&["--repeat", "1", "--borrow", "dist", "--setup-command", "true"])
        .gives("inconclusive", "fix-not-loaded");
}

#[test]
#[ignore = "needs npm"]
fn a_build_that_gave_no_proof_is_not_kept_for_the_next() {
    let repo = node(r#"{"scripts": {"build": "mkdir -p dist && cp add.js dist"}}"#, &[]);
    let test = |module: &str, sum: &str| {
        format!(
            "const {{ add }} = require('{module}');\nrequire('node:test')('adds', () => require('assert').equal({sum}));"
        )
    };
    repo.write(&[("a.test.js", &test("./dist/add", "add(2, 0), 2"))]).sh("npm run -s build");
    repo.prove(&["--repeat", "1"]).gives("refuted", "red-passed").says("Each side was built");
    repo.write(&[("a.test.js", &test("./add", "add(2, 3), 5"))]);
    let answer = repo.prove(&["--repeat", "1"]).proves_by(&["adds"]);
    assert!(!answer.out.contains("Each side was built"));
}

#[test]
#[ignore = "needs go"]
fn go_is_inferred_and_cannot_hide_a_skip() {
    let library = |result: &str| format!("package calc\nfunc Add(a, b int) int {{ return {result} }}\n");
    let test = "package calc\nimport \"testing\"\nfunc TestSum(t *testing.T) {\n t.Run(\"zero\", func(t *testing.T) {})\n t.Run(\"two three\", func(t *testing.T) {\n  if Add(0, 0) == 7 { t.Skip() }\n  if Add(2, 3) != 5 { t.Fatal() }\n })\n}\n";
    let mut repo =
        Repo::new(&[("go.mod", "module example.com/calc\ngo 1.19\n"), ("calc.go", &library("a - b"))]);
    repo.set("GOCACHE", tools().join("go-cache"))
        .write(&[("calc_test.go", test)])
        .rp(&["red", "go test ./..."])
        .exits(0);
    repo.write(&[("calc.go", &library("7"))]).json(&["green"]).proves_by(&["TestSum"]).warns(&["skipped"]);
    repo.write(&[("calc.go", &library("a + b"))])
        .json(&["green", "--repeat", "2"])
        .proves_by(&["TestSum/two_three"]);
    repo.prove(&["--repeat", "1"]).proves_by(&["TestSum/two_three"]);
    repo.write(&[
        ("../hi/go.mod", "module hi\n"),
        ("../hi/main.go", &format!("package main\nfunc main() {{ _ = {} }}\n", std::process::id())),
    ]);
    repo.rp(&["green", "cd ../hi && test -z \"$(go run . 2>&1)\""]).exits(0);
    repo.prove(&["--repeat", "1", "go test -json ./..."]).proves_by(&["TestSum/two_three"]);
}

#[test]
#[ignore = "needs go"]
fn a_go_test_under_testdata_runs_if_the_makefile_runs_it() {
    let library = |sign| format!("package calc\nfunc Add(a, b int) int {{ return a {sign} b }}\n");
    let (module, test) = (
        "module example.com/calc\ngo 1.19\n",
        "package apart\nimport (\"testing\"; \"example.com/calc\"; _ \"helper\")\nfunc TestSum(t *testing.T) { if calc.Add(2, 3) != 5 { t.Fatal() } }\n",
    );
    let mut repo = Repo::new(&[
        ("go.mod", module),
        ("calc.go", &library('-')),
        ("helper/go.mod", "module helper\n"),
        ("helper/helper.go", "package helper\n"),
        ("testdata/tests.mod", &format!("{module}require helper v0.0.0\nreplace helper => ./helper\n")),
        (
            "Makefile",
            "MOD := testdata/tests.mod\ntest:\n\tgo test ./...\n\tgo test ./testdata -modfile=$(MOD)\n",
        ),
    ]);
    repo.set("GOCACHE", tools().join("go-cache"))
        .write(&[("calc.go", &library('+')), ("testdata/calc_test.go", test)])
        .prove(&["--repeat", "1"])
        .proves_by(&["TestSum"]);
}

fn proves_a_sum(repo: &Repo, file: &str, header: &str, name: &str) {
    let body = "test('is broken', () => { throw new Error('old') });\nNEW\nif (test.run) test.run();\n";
    let new =
        "test('adds', (...t) => { if (calc.add(2, 3) !== 5) throw new Error('wrong sum'); t[0]?.pass?.() });";
    let source = |new| format!("{header}\nimport calc from '../add.cjs';\n{}", body.replace("NEW", new));
    repo.commit(&[(file, &source("")), ("add.cjs", JS_BUG)]).sh("git branch -f main");
    repo.write(&[(file, &source(new)), ("add.cjs", JS_FIX)])
        .json(&["prove", "--repeat", "1"])
        .proves_by(&[name]);
}

#[test]
#[ignore = "needs npm"]
fn ava_and_uvu_are_inferred() {
    for (header, name) in [("import test from 'ava';", "adds"), ("import { test } from 'uvu';", "adds")] {
        let repo = node("{}", &[]);
        repo.sh(&format!("cp -R '{}/runners/node_modules' .", tools().display()));
        proves_a_sum(&repo, "test/a.test.mjs", header, name);
    }
}

#[test]
#[ignore = "needs bun"]
fn bun_is_inferred() {
    proves_a_sum(&node("{}", &[]), "test/a.test.ts", "import { test } from 'bun:test';", "adds");
}

#[test]
#[ignore = "needs deno"]
fn deno_is_inferred() {
    let repo = Repo::new(&[("deno.json", "{}")]);
    proves_a_sum(&repo, "test/a.test.js", "const test = Deno.test;", "./test/a.test.js.adds");
}

#[test]
#[ignore = "needs bun, deno"]
fn a_runner_that_is_not_read_can_hide_neither_a_skip_nor_a_load_error() {
    for (command, test) in [
        ("bun test", "import { test } from 'bun:test';\ntest.skipIf(!calc.ready)('adds', check);"),
        ("deno test -A", "Deno.test({ name: 'adds', ignore: !calc.ready, fn: check });"),
    ] {
        let repo = Repo::new(&[("calc.mjs", "export const ready = true;")]);
        let test = format!(
            "import * as calc from './calc.mjs';\nconst check = () => {{ throw new Error('wrong') }};\n{test}"
        );
        repo.write(&[("calc.mjs", "export const ready = false;"), ("a.test.js", &test)]);
        repo.prove(&["--repeat", "1", command]).gives("inconclusive", "test-not-run");
        repo.write(&[
            ("new.mjs", "export function f() {}"),
            ("a.test.js", &format!("import './new.mjs';\n{}", test.replace("throw ", ""))),
        ]);
        repo.write(&[("calc.mjs", "export const ready = 1;")])
            .prove(&["--repeat", "1", command])
            .gives("inconclusive", "new-name");
    }
}

#[test]
#[ignore = "needs pytest"]
fn tests_that_the_project_leaves_out_run_only_if_the_change_writes_one() {
    let settings = ("pytest.ini", "[pytest]\npythonpath = .\naddopts = -m 'not slow'\nmarkers = slow\n");
    let old = "import calc, pytest\nWANTED = 1\n@pytest.mark.slow\ndef test_for_hours():\n    pass\n";
    for (mark, runs_slow_tests) in [("", false), ("@pytest.mark.slow\n", true)] {
        let new = format!("{}{mark}def test_a():\n    assert calc.A == WANTED\n", old.replace('1', "2"));
        let repo = Repo::new(&[settings, ("calc.py", "A = 1\n"), ("test_calc.py", old)]);
        let ran = repo.commit(&[("calc.py", "A = 2\n"), ("test_calc.py", &new)]).prove(&[]).proves();
        assert_eq!(ran.err.contains("-m ''"), runs_slow_tests, "{}", ran.err);
    }
}
