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
    for (path, module, expected) in [
        ("builders.py", "builders", "no-fix"),
        ("testhelpers/__init__.py", "testhelpers", "unclear-split"),
        ("pkg/_testing.py", "pkg._testing", "unclear-split"),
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
            expected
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
