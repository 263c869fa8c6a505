//! Where a narrow command finds nothing: the policy's commands, the runner's listing, and the project's own task.

use serde_json::{Value, json};

use crate::harness::{BASE, FIX, Files, Repo, TEST};
use crate::real_runners::tools;

fn policy(commands: &Value) -> String {
    serde_json::to_string_pretty(&json!({"version": 1, "commands": commands})).unwrap()
}

fn with_policy(commands: &Value, others: Files) -> Repo {
    Repo::new(&[&[(".regression-proof-policy.json", &*policy(commands))], others].concat())
}

#[test]
fn a_policy_command_gets_the_changed_files_as_text() {
    let each = json!({"checks": {"for": ["checks/*.chk"], "command": "for file in {files}; do sh \"$file\" || exit; done"}});
    let repo = with_policy(&each, &[BASE[0], ("checks/failing.chk", "exit 1\n")]);
    repo.write(FIX).write(&[("checks/it's $(touch x); exit 0.chk", TEST[0].1)]);
    repo.prove(&[]).proves().says("The command is the policy's checks.");
    repo.prove(&["--command-id", "checks"]).proves();
}

#[test]
fn a_policy_command_is_given_only_the_bases_files_on_the_base() {
    let each = json!({"checks": {"for": ["checks/*.chk"], "command": "for file in {files}; do sh \"$file\" || exit; done"}});
    let with_an_old_check = |check: &str| {
        let repo = with_policy(&each, &[BASE[0], ("checks/old.chk", check)]);
        repo.write(FIX).write(&[("checks/sums.chk", TEST[0].1)]).prove(&["--suite"])
    };
    with_an_old_check(". ./lib.sh; [ $(add 3 2) = 1 ]").gives("inconclusive", "fails-on-both");
    with_an_old_check("exit 1").proves().warns(&["left-out", "exit-code-only"]);
}

#[test]
fn a_mistake_in_a_command_for_files_is_shown_at_its_line() {
    for (commands, said) in [
        (json!({"a": {"command": "sh {files}"}}), "line 5: the command of `a` has {files}, but no `for`"),
        (json!({"a": {"command": "true", "for": ["[x"]}}), "line 7: error parsing glob"),
        (
            json!({"a": {"command": "true", "for": ["*.sh"]}, "b": {"command": "true", "for": ["tests/"]}}),
            "line 10: both `a` and `b` are for tests/add.sh",
        ),
    ] {
        with_policy(&commands, BASE).write(TEST).prove(&[]).exits(2).says(said);
    }
}

#[test]
fn with_no_command_the_answer_shows_a_policy_to_start_from() {
    let repo = Repo::new(BASE);
    repo.write(FIX)
        .write(&[("test/add_test.exs", "")])
        .prove(&[])
        .gives("inconclusive", "no-command")
        .says("test/**/*.exs");
}

#[test]
fn red_infers_the_command_that_prove_would() {
    let repo = Repo::new(BASE);
    repo.write(TEST).rp(&["red"]).exits(0);
    repo.write(FIX).json(&["green"]).proves();
}

#[test]
#[ignore = "needs mix"]
fn the_documented_entry_for_elixir_works() {
    let page = std::fs::read_to_string(crate::harness::source_folder().join("docs/languages.md")).unwrap();
    let all: Value =
        serde_json::from_str(page.split("```json").nth(1).unwrap().split("```").next().unwrap()).unwrap();
    let source = |sign| format!("defmodule Calc do\n  def add(a, b), do: a {sign} b\nend\n");
    let project = "defmodule Calc.MixProject do\n  use Mix.Project\n  def project, do: [app: :calc, version: \"0.1.0\"]\nend\n";
    let base = [
        ("mix.exs", project),
        (".gitignore", "_build\n"),
        ("lib/calc.ex", &source('-')),
        ("test/test_helper.exs", "ExUnit.start()\n"),
    ];
    let test =
        "defmodule CalcTest do\n  use ExUnit.Case\n  test \"sums\", do: assert(Calc.add(2, 3) == 5)\nend\n";
    let repo = with_policy(&json!({"elixir": all["commands"]["elixir"]}), &base);
    repo.write(&[("lib/calc.ex", &source('+')), ("test/calc_test.exs", test)])
        .prove(&["--repeat", "1"])
        .proves();
}

#[test]
#[ignore = "needs pytest"]
fn one_new_case_among_many_is_picked_from_the_listing() {
    let driver = "import pytest\nfrom calc import add\nROWS = open('cases.txt').read().splitlines()\n@pytest.mark.parametrize('row', ROWS)\ndef test_row(row):\n    a, b, c = map(int, row.split())\n    assert add(a, b) == c\n";
    let old: String = (0..50).flat_map(|n| [format!("{n} 0 {n}\n")]).collect();
    let mut repo = Repo::new(&[
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        ("test_rows.py", driver),
        ("cases.txt", &old),
    ]);
    repo.put_first_on_path(&tools().join("python/bin"));
    repo.write(&[("calc.py", "def add(a, b):\n    return a + b\n"), ("cases.txt", &format!("{old}2 3 5\n"))]);
    let proof = repo.prove(&[]).proves_by(&["test_rows.py::test_row[2 3 5]"]).warns(&[]);
    assert_eq!(proof.value()["red"]["counts"], json!({"passed": 0, "failed": 1, "skipped": 0}));

    // Where no case is new, those that are named after the data run, and the base runs no others.
    let driver = "import pytest\nfrom calc import add\ndef cases(name):\n    lines = open('tests/ro' + f'ws/{name}.txt').read().splitlines()\n    return [pytest.param(row, id=f'{name}-{n}') for n, row in enumerate(lines)]\n@pytest.mark.parametrize('row', cases('sums') + cases('slow'))\ndef test_row(row):\n    a, b, c = map(int, row.split())\n    assert add(a, b) == c\n";
    let mut edited = Repo::new(&[
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        ("test_rows.py", &driver.replace("'sums'", "'su' + 'ms'")),
        ("tests/rows/sums.txt", "1 0 7\n2 0 2\n"),
        ("tests/rows/slow.txt", &old),
    ]);
    edited.put_first_on_path(&tools().join("python/bin"));
    edited.write(&[
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        ("tests/rows/sums.txt", "1 0 7\n2 3 5\n"),
    ]);
    let proof =
        edited.prove(&["--repeat", "1"]).proves_by(&["test_rows.py::test_row[sums-1]"]).warns(&["left-out"]);
    let on_base = proof.err.lines().find(|line| line.contains("on the base, with its own tests")).unwrap();
    assert!(on_base.contains("test_row[sums-0]"), "{on_base}");

    // A listing that cannot install its packages falls back on the checkout's, as any run does.
    repo.sh("git stash -q");
    repo.commit(&[("requirements.txt", "pytest\nabsent-package==1\n")]).sh("git stash pop -q");
    repo.commit(&[]).commit(&[("requirements.txt", "pytest\n")]);
    repo.prove(&["--commit", "HEAD~", "--repeat", "1"]).proves().warns(&["other-packages"]);
}

#[test]
#[ignore = "needs npm"]
fn the_test_script_runs_an_unknown_runner_without_its_lint() {
    let manifest = r#"{"scripts": {"lint": "exit 1", "test": "npm run lint && node harness.js"}}"#;
    let harness =
        "globalThis.check = (holds) => { if (!holds) process.exitCode = 1; };\nrequire('./test/sums.js');\n";
    let repo = Repo::new(&[
        ("package.json", manifest),
        ("harness.js", harness),
        ("add.js", "module.exports = (a, b) => a - b;\n"),
        ("test/sums.js", ""),
    ]);
    repo.write(&[
        ("add.js", "module.exports = (a, b) => a + b;\n"),
        ("test/sums.js", "check(require('../add')(2, 3) === 5);\n"),
    ]);
    assert_eq!(
        repo.prove(&[]).proves().logs("running the project's own tests").value()["command"],
        "node harness.js"
    );
}

#[test]
#[ignore = "needs automake"]
fn automake_is_configured_on_each_side_and_an_old_failure_is_left_out() {
    let source =
        |sign| format!("#include <stdio.h>\nint main(void) {{ printf(\"%d\\n\", 2 {sign} 3); return 0; }}\n");
    let makefile = |tests| format!("bin_PROGRAMS = calc\nLOG_COMPILER = sh\nTESTS = tests/failing{tests}\n");
    let configure = "AC_INIT([calc], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_OUTPUT([Makefile])\n";
    let repo = Repo::new(&[
        ("configure.ac", configure),
        ("Makefile.am", &makefile("")),
        ("calc.c", &source('-')),
        ("tests/failing", "exit 1\n"),
    ]);
    repo.write(&[
        ("calc.c", &source('+')),
        ("Makefile.am", &makefile(" tests/sum")),
        ("tests/sum", "[ \"$(./calc)\" = 5 ]\n"),
    ]);
    repo.prove(&["--repeat", "1"]).proves_by(&["tests/sum"]).warns(&["left-out"]);
}

#[test]
#[ignore = "needs node"]
fn a_task_of_several_scripts_runs_each_apart() {
    let scripts = json!({"scripts": {
        "test": "npm run lint && npm run broken && npm run size && npm run cases",
        "lint": "exit 1",
        "broken": "exit 1",
        "size": "! grep -q padding lib.sh",
        "cases": "for file in test/*; do sh $file || exit; done",
    }});
    let project = |lib: &str| {
        Repo::new(&[
            ("package.json", &scripts.to_string()),
            ("lib.sh", lib),
            ("test/zero.chk", "true\n"),
            ("index.js", ""),
        ])
    };
    let repo = project(BASE[0].1);
    repo.write(FIX).write(&[("test/sum.chk", TEST[0].1)]);
    let answer =
        repo.prove(&["--repeat", "1"]).proves_by(&["npm run cases"]).warns(&["left-out", "exit-code-only"]);
    assert_eq!(answer.value()["strength"], "exit-code");

    // The change satisfies a check that is no test of its own.
    let repo = project(&format!("{}# padding\n", BASE[0].1));
    repo.write(FIX)
        .write(&[("test/sum.chk", "true\n")])
        .prove(&["--repeat", "1"])
        .gives("inconclusive", "test-not-run");
}

#[test]
#[ignore = "needs node"]
fn a_renamed_key_of_a_result_shows_no_bug() {
    let files = |key: &str| {
        let start =
            "const test = require('node:test'), assert = require('node:assert'), calc = require('../calc');";
        [
            format!("exports.count = (list) => {{\n  return {{ {key}: list.length }};\n}};\n"),
            format!("{start}\ntest('counts', () => {{\n  assert.equal(calc.count([7]).{key}, 1);\n}});\n"),
        ]
    };
    let ([old, old_test], [new, new_test]) = (files("total"), files("amount"));
    let repo = Repo::new(&[("package.json", "{}"), ("calc.js", &old), ("test/calc.test.js", &old_test)]);
    repo.write(&[("calc.js", &new), ("test/calc.test.js", &new_test)])
        .prove(&[])
        .gives("inconclusive", "new-name");
}

#[test]
#[ignore = "needs busted"]
fn busted_runs_the_new_test_and_then_its_file() {
    let source = |sum, double| {
        format!(
            "return {{ add = function(a, b) return {sum} end, twice = function(a) return {double} end }}\n"
        )
    };
    let spec = |more| {
        format!(
            "local calc = require('calc')\ndescribe('calc', function()\n  it('doubles', function() assert.equal(4, calc.twice(2)) end)\n{more}end)\n"
        )
    };
    let repo = Repo::new(&[("calc.lua", &source("a - b", "a * 2")), ("spec/calc_spec.lua", &spec(""))]);
    repo.write(&[(
        "spec/calc_spec.lua",
        &spec("  it('sums 2+3', function() assert.equal(5, calc.add(2, 3)) end)\n"),
    )]);
    repo.write(&[("calc.lua", &source("a + b", "a * 2"))]).prove(&[]).proves_by(&["calc sums 2+3"]);
    repo.write(&[("calc.lua", &source("a + b", "a * 3"))]).prove(&[]).gives("refuted", "green-failed");
}

#[test]
#[ignore = "needs busted"]
fn a_renamed_field_of_a_lua_module_shows_no_bug() {
    let spec =
        "local calc = require('calc')\nit('has one', function()\n  assert.equal(1, calc.amount)\nend)\n";
    let repo = Repo::new(&[("calc.lua", "return { total = 1 }\n")]);
    repo.write(&[("calc.lua", "return { amount = 1 }\n"), ("spec/calc_spec.lua", spec)]);
    repo.prove(&[]).gives("inconclusive", "new-name");
}

#[test]
#[ignore = "needs go"]
fn the_suite_is_not_run_for_want_of_a_package() {
    let source = |sum| format!("package calc\nfunc Add(a, b int) int {{ return {sum} }}\n");
    let repo = Repo::new(&[
        ("go.mod", "module calc\ngo 1.21\nrequire example.com/absent v1.0.0\n"),
        ("go.sum", "example.com/absent v1.0.0 h1:AAAA\nexample.com/absent v1.0.0/go.mod h1:AAAA\n"),
        ("calc/add.go", &source("a - b")),
        ("other/other_test.go", "package other\nimport \"testing\"\nfunc TestOther(t *testing.T) {}\n"),
    ]);
    let test = "package calc\nimport (\"testing\"; \"example.com/absent\")\n\
        func TestSum(t *testing.T) { absent.Equal(t, Add(2, 3), 5) }\n";
    repo.write(&[("calc/add.go", &source("a + b")), ("calc/add_test.go", test)]);
    let answer = repo.prove(&[]).gives("inconclusive", "dependencies-differ");
    assert_eq!(answer.value()["command"], "go test -count=1 -run '^(TestSum)$' ./calc");
}
