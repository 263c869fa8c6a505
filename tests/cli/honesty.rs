//! Changes that look like proven fixes and are none, and real fixes that look like tests.

use crate::harness::{Files, Repo};

const BUG: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const FIX: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");

fn test(imports: &str, condition: &str) -> String {
    format!(
        "import unittest, {imports}\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert {condition}\n"
    )
}

fn reason(base: Files, change: Files) -> String {
    let answer = Repo::new(base).write(change).prove(&["--repeat", "1"]).value();
    answer["reason"].as_str().unwrap_or("proven").to_owned()
}

#[test]
#[ignore = "needs python3"]
fn a_new_row_in_a_shared_table_must_pass_too() {
    let table = test("calc, cases", "all(calc.add(a, b) == c for a, b, c in cases.ROWS)");
    let base =
        [BUG, ("tests/__init__.py", ""), ("cases.py", "ROWS = [(0, 0, 0)]"), ("tests/test_table.py", &table)];
    let new = test("calc", "calc.add(1, 2) == 3");
    for (row, expected) in [("(2, 2, 5)", "fails-on-both"), ("(2, 2, 4)", "proven")] {
        assert_eq!(
            reason(&base, &[FIX, ("cases.py", &format!("ROWS = [{row}]")), ("tests/test_new.py", &new)]),
            expected
        );
    }
}

#[test]
#[ignore = "needs python3"]
fn editing_what_only_tests_use_proves_nothing() {
    for (path, module) in [
        ("builders.py", "builders"),
        ("testhelpers/__init__.py", "testhelpers"),
        ("pkg/_testing.py", "pkg._testing"),
    ] {
        let (helper, test) = (
            |value| format!("def want():\n    return {value}\n"),
            test(&format!("calc, {module}"), &format!("calc.add(0, 0) == {module}.want()")),
        );
        assert_eq!(
            reason(
                &[BUG, ("pkg/__init__.py", ""), (path, &helper(1))],
                &[(path, &helper(0)), ("test_a.py", &test)]
            ),
            "no-fix"
        );
    }
}

#[test]
#[ignore = "needs python3"]
fn a_module_that_the_product_imports_is_the_fix_whatever_its_name() {
    let (api, bucket) =
        (("api.py", "from ab_test import bucket\n"), |value| format!("def bucket():\n    return {value}\n"));
    assert_eq!(
        reason(
            &[api, ("ab_test.py", &bucket(1))],
            &[("ab_test.py", &bucket(2)), ("test_a.py", &test("api", "api.bucket() == 2"))]
        ),
        "proven"
    );
}

#[test]
#[ignore = "needs python3"]
fn a_new_method_is_new_though_the_file_had_its_name() {
    let old = "def wait(): pass\nclass Calc:\n    size = 1\n";
    let change = [
        ("calc.py", &*format!("{old}    def wait(self): return 1\n")),
        ("test_a.py", &test("calc", "calc.Calc().wait()")),
    ];
    assert_eq!(reason(&[("calc.py", old)], &change), "new-name");
}

#[test]
#[ignore = "needs python3"]
fn a_new_name_that_a_child_process_misses_shows_no_bug_and_hides_none() {
    let child = "subprocess.run([sys.executable, '-c', 'import calc; calc.triple(2)']).returncode == 0";
    let with_triple = format!("{}def triple(a):\n    return 3 * a\n", FIX.1);
    for (first, second, expected) in [
        ("in_a_child()", "in_a_child()", "new-name"),
        (child, "calc.triple(2) == 6", "new-name"),
        ("in_a_child()", "calc.triple(2) == 6", "new-name"),
        ("in_a_child()", "calc.add(1, 2) == 3", "proven"),
        (child, "calc.add(1, 2) == 3\n        calc.triple(2)", "proven"),
    ] {
        let tests = test("calc, subprocess, sys", first)
            + &format!(
                "    def test_too(self):\n        assert {second}\ndef in_a_child():\n    return {child}\n"
            );
        assert_eq!(reason(&[BUG], &[("calc.py", &with_triple), ("test_a.py", &tests)]), expected, "{second}");
    }
}

#[test]
#[ignore = "needs python3"]
fn a_new_name_that_a_helper_file_hands_to_a_child_process_shows_no_bug() {
    let tests = test("calc, subprocess, sys", "subprocess.run([sys.executable, '-c', CODE]).returncode == 0")
        + "    def test_too(self):\n        assert calc.triple(2) == 6\nfrom tests.snippets import CODE\n";
    let with_triple = format!("{}def triple(a):\n    return 3 * a\n", BUG.1);
    let snippets = ("tests/snippets.py", "CODE = 'import calc; calc.triple(2)'\n");
    let change = [("calc.py", &*with_triple), snippets, ("tests/test_a.py", &tests)];
    assert_eq!(reason(&[BUG, ("tests/__init__.py", "")], &change), "new-name");
}

#[test]
#[ignore = "needs npm"]
fn a_new_export_that_set_up_code_reads_as_undefined_shows_no_bug() {
    let test = "const { test, beforeEach } = require('node:test'), calc = require('./calc');\nlet max;\n\
                beforeEach(() => { max = calc.limit; });\n\
                test('caps', () => {\n  require('assert').strictEqual(max, 10);\n});\n";
    let base = [("package.json", r#"{"scripts": {"test": "node --test"}}"#), ("calc.js", "exports.a = 1;\n")];
    let change = [("calc.js", "exports.a = 1;\nexports.limit = 10;\n"), ("calc.test.js", test)];
    assert_eq!(reason(&base, &change), "new-name");
}

#[test]
#[ignore = "needs go"]
fn deleting_a_test_and_its_import_is_no_test() {
    let source = |sign: &str| format!("package calc\n\nfunc Add(a, b int) int {{ return a {sign} b }}\n");
    let kept =
        "package calc\n\nimport (\n\t\"testing\"\n)\n\nfunc TestZero(t *testing.T) {\n\tAdd(0, 0)\n}\n";
    let old = kept.replace("import (\n", "import (\n\t\"fmt\"\n")
        + "\nfunc TestPrint(t *testing.T) {\n\tfmt.Println(Add(1, 2))\n}\n";
    let base = [("go.mod", "module calc\n"), ("calc.go", &source("-")), ("calc_test.go", &old)];
    assert_eq!(reason(&base, &[("calc.go", &source("+")), ("calc_test.go", kept)]), "no-test");
}

#[test]
#[ignore = "needs rspec"]
fn new_ruby_methods_and_failing_set_up_show_no_bug() {
    let library = |more: &str| format!("module Calc\n  def self.add(a{more}\nend\n");
    for (more, body) in [
        (") = a\n  def self.small? = true", "  it('is') { expect(Calc.small?).to eq true }"),
        (", b = 0) = a", "  before do\n    Calc.add(1, 2)\n  end\n  it('is') { expect(1).to eq 1 }"),
    ] {
        let spec = format!("require 'calc'\nRSpec.describe Calc do\n{body}\nend\n");
        assert_eq!(
            reason(
                &[("lib/calc.rb", &library(") = a"))],
                &[("lib/calc.rb", &library(more)), ("spec/a_spec.rb", &spec)]
            ),
            "new-name"
        );
    }
}

#[test]
fn a_path_in_borrowed_settings_leads_into_the_copy() {
    let repo = Repo::fixed();
    repo.sh("printf '.env\\ndev.db\\n' >> .git/info/exclude; echo keep > dev.db; echo \"DB='$PWD/dev.db'\" > .env");
    repo.prove(&[". ./.env && echo lost > \"$DB\" && sh tests/add.sh"]).proves();
}

fn node_test(body: &str) -> String {
    format!(
        "const assert = require('assert'), calc = require('./calc');\nrequire('node:test')('it', () => {{\n  {body}\n}});\n"
    )
}

#[test]
#[ignore = "needs npm"]
fn what_green_leaves_outside_the_copy_proves_nothing() {
    let library = |body| {
        format!(
            "const fs = require('fs'), state = process.env.OUTSIDE + '/state';\nexports.run = () => {body};\n"
        )
    };
    let base = [("package.json", "{}"), ("calc.js", &library("!fs.existsSync(state)"))];
    let test = "const { test } = require('node:test');\ntest('it', () => require('assert')(require('./calc').run()));\n";
    assert_eq!(
        reason(&base, &[("calc.js", &library("!fs.writeFileSync(state, '')")), ("a.test.js", test)]),
        "write-refused"
    );
}

#[test]
#[ignore = "needs npm"]
fn a_new_program_or_option_is_a_new_name() {
    let parser = |options| {
        format!("exports.parse = args => require('util').parseArgs({{ args, options: {options} }});")
    };
    let base = [("package.json", "{}"), ("calc.js", &parser("{}"))];
    let starts_it = "const ran = require('child_process').spawnSync('node', ['bin/tool.js']);\n  assert.equal(ran.status, 0);";
    for (fix, body) in [
        (("bin/tool.js", "console.log(5)"), starts_it),
        (("calc.js", &parser("{ fast: { type: 'boolean' } }")), "calc.parse(['--fast']);"),
    ] {
        assert_eq!(reason(&base, &[fix, ("a.test.js", &node_test(body))]), "new-name");
    }
}

#[test]
#[ignore = "needs npm"]
fn the_makefiles_variables_reach_any_runner_and_a_test_that_cannot_run_is_named() {
    let repo = Repo::new(&[
        ("package.json", "{}"),
        ("Makefile", "export TZ := Asia/Tokyo\ntest:\n\tnode --test\n"),
        ("calc.js", "exports.hour = date => date.getHours();"),
    ]);
    repo.write(&[
        ("calc.js", "exports.hour = date => date.getUTCHours();"),
        ("a.test.js", &node_test("assert.equal(calc.hour(new Date(0)), 0);")),
        ("test/calc_test.exs", "assert false"),
    ]);
    repo.prove(&["--repeat", "1"]).proves().warns(&["skipped"]).says("did not run: test/calc_test.exs");
}

#[test]
#[ignore = "needs npm"]
fn a_test_that_is_expected_to_fail_proves_nothing() {
    let repo =
        Repo::new(&[("package.json", r#"{"scripts": {"test": "jest"}}"#), ("calc.js", "exports.n = 5;")]);
    repo.sh("echo node_modules > .git/info/exclude; cp -R \"$PROOF_TOOLS/runners/node_modules\" .");
    repo.write(&[
        ("calc.js", "exports.n = 4;"),
        ("a.test.js", "test.failing('it', () => expect(require('./calc').n).toBe(5));"),
    ]);
    repo.prove(&["--repeat", "1"]).gives("inconclusive", "test-not-run");
}

#[test]
#[ignore = "needs python3"]
fn a_file_that_a_script_makes_from_changed_data_is_not_borrowed() {
    let library = |more| format!("import limits\ndef cap():\n    return limits.N{more}\n");
    let repo = Repo::new(&[
        (".gitignore", "limits.py\n__pycache__\n"),
        ("make.sh", "echo \"N = $(cat max.txt)\" > limits.py"),
        ("max.txt", "2"),
        ("calc.py", &library(" + 1")),
    ]);
    repo.write(&[
        ("max.txt", "3"),
        ("calc.py", &library("")),
        ("test_a.py", &test("calc", "calc.cap() == 3")),
    ]);
    repo.sh("sh make.sh");
    repo.prove(&["--repeat", "1"]).gives("inconclusive", "worktree-incomplete");
}

#[test]
#[ignore = "needs python3"]
fn a_test_that_a_later_namesake_hides_is_not_blamed() {
    let old = test("calc", "calc.add(1, 0) == 1");
    let both = old.replace("    def", "    def test_it(self):\n        assert calc.add(1, 2) == 3\n    def");
    assert_eq!(reason(&[BUG, ("test_a.py", &old)], &[FIX, ("test_a.py", &both)]), "test-not-run");
}

#[test]
fn a_script_that_skips_itself_with_the_fix_proves_nothing() {
    let script = ". ./lib.sh\n[ $n != 0 ] || { echo 'SKIP: not supported'; exit; }\n[ $n = 5 ]\n";
    assert_eq!(reason(&[("lib.sh", "n=4")], &[("lib.sh", "n=0"), ("tests/sum.sh", script)]), "test-not-run");
}

#[test]
fn a_path_through_the_checkout_to_a_folder_beside_it_stays_as_it_is() {
    let mut repo = Repo::fixed();
    let beside = repo.path.join("../shared");
    repo.write(&[("../shared/n", "")]);
    repo.set("SHARED", beside).prove(&["test -e \"$SHARED/n\" && sh tests/add.sh"]).proves();
}

#[test]
#[ignore = "needs make"]
fn an_assert_in_a_test_counts_even_where_the_build_turns_asserts_off() {
    let makefile =
        |flags| format!("CFLAGS = {flags}\ncheck: test_add\n\t./test_add\ntest_add: test_add.c add.c\n");
    let (bug, fix) = ("int add(int a, int b) { return a - b; }", "int add(int a, int b) { return a + b; }");
    let test =
        ("test_add.c", "#include <assert.h>\nint add(int, int);\nint main() { assert(add(2, 3) == 5); }\n");
    let (plain, optimised) = (("Makefile", &*makefile("")), ("Makefile", &*makefile("-DNDEBUG")));
    assert_eq!(reason(&[optimised, ("add.c", bug)], &[("add.c", fix), test]), "proven");
    assert_eq!(reason(&[plain, ("add.c", bug)], &[optimised, test]), "fails-on-both");
}

#[test]
#[ignore = "needs rspec"]
fn shared_examples_and_examples_without_a_title_are_followed() {
    let library = |body| format!("def size(text) = {body}\n");
    let shared = |more| {
        format!(
            "RSpec.shared_examples 'sizes' do\n  it('counts') {{ expect(size('a')).to eq 1 }}\n{more}end\n"
        )
    };
    let spec = "require 'calc'\nDir['./spec/support/*.rb'].each { require _1 }\nRSpec.describe 'size' do\n  it_behaves_like 'sizes'\nend\n";
    let base = [
        ("lib/calc.rb", &*library("text.size")),
        ("spec/support/sizes.rb", &shared("")),
        ("spec/calc_spec.rb", spec),
    ];
    let change = [
        ("lib/calc.rb", &*library("text.to_s.size")),
        ("spec/support/sizes.rb", &shared("  it { expect(size(nil)).to eq 0 }\n")),
    ];
    assert_eq!(reason(&base, &change), "proven");
}
