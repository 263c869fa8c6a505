//! What a change does to the tests that are not its own, and what is checked before a proof or a blame.

use serde_json::json;

use crate::harness::{BASE, FIX, Files, Repo, VACUOUS};

const BUG: &str = "export const add = (a, b) => a - b;\nexport const twice = (a) => a * 2;\n";
const FIXED: &str = "export const add = (a, b) => a + b;\nexport const twice = (a) => a * 2;\n";
const FIXED_BUT_BROKEN: &str = "export const add = (a, b) => a + b;\nexport const twice = (a) => a * 3;\n";
const HEAD: &str = "import { test } from 'node:test';\nimport assert from 'node:assert';\nimport { add, twice } from '../calc.js';\n";
const TWICE: &str = "test('doubles', () => assert.equal(twice(2), 4));\n";
const SUM: &str = "test('sums', () => assert.equal(add(2, 3), 5));\n";

/// A project with the test `doubles`, whose change gives it `source` and `tests`.
fn calc(others: Files, source: &str, tests: &str) -> Repo {
    let (manifest, old_tests) =
        (r#"{"type": "module", "scripts": {"test": "node --test"}}"#, format!("{HEAD}{TWICE}"));
    let repo = Repo::new(
        &[&[("package.json", manifest), ("calc.js", BUG), ("test/calc.test.js", &old_tests)], others]
            .concat(),
    );
    repo.write(&[("calc.js", source), ("test/calc.test.js", &format!("{HEAD}{tests}"))]);
    repo
}

#[test]
#[ignore = "needs npm"]
fn a_fix_that_breaks_the_test_beside_its_own_is_refuted() {
    let broken = calc(&[], FIXED_BUT_BROKEN, &format!("{TWICE}{SUM}"));
    assert_eq!(broken.prove(&[]).gives("refuted", "green-failed").value()["passToFail"], json!(["doubles"]));
    broken.rp(&["status"]).says("with the fix     failed (exit 1; node:test: 1 failed, 1 passed");
    let proof = calc(&[], FIXED, &format!("{TWICE}{SUM}")).prove(&[]).proves_by(&["sums"]).warns(&[]);
    assert_eq!(proof.value()["otherTests"], json!({"passed": 1, "isSuite": false, "wasCutShort": false}));
}

#[test]
#[ignore = "needs npm"]
fn a_test_that_is_deleted_skipped_or_weakened_is_named_and_a_renamed_one_is_not() {
    for (source, old, warnings) in [
        (FIXED, String::new(), &["drops-tests"][..]),
        (FIXED, TWICE.replace("test(", "test.skip("), &["drops-tests", "skipped"]),
        (
            FIXED_BUT_BROKEN,
            TWICE.replace("equal(twice(2), 4", "ok(twice(2)"),
            &["rewrites-tests", "passes-without-fix"],
        ),
        (FIXED, TWICE.replace("doubles", "is twice as much"), &[]),
    ] {
        calc(&[], source, &format!("{old}{SUM}")).prove(&[]).proves_by(&["sums"]).warns(warnings);
    }
}

#[test]
#[ignore = "needs npm"]
fn the_suite_finds_a_broken_test_far_away_and_proves_a_fix_that_has_no_test() {
    let far = format!("{HEAD}{}", TWICE.replace("doubles", "far away"));
    let repo = calc(&[("test/far.test.js", &far)], FIXED_BUT_BROKEN, SUM);
    repo.prove(&[]).proves();
    assert_eq!(
        repo.prove(&["--suite"]).gives("refuted", "green-failed").value()["passToFail"],
        json!(["far away"])
    );

    let repo = calc(&[("test/far.test.js", &format!("{HEAD}{SUM}"))], FIXED, TWICE);
    repo.prove(&[]).gives("inconclusive", "no-test").says("--suite");
    repo.prove(&["--suite"]).proves_by(&["sums"]);
}

#[test]
#[ignore = "needs npm"]
fn a_new_name_does_not_hide_the_bug_and_proves_nothing_alone() {
    let (source, half) = (
        format!("{FIXED}export const half = (a) => a / 2;\n"),
        "import { half } from '../calc.js';\ntest('halves', () => assert.equal(half(4), 2));\n",
    );
    let proof = calc(&[], &source, &format!("{TWICE}{SUM}{half}")).prove(&[]).proves_by(&["sums"]);
    assert_eq!(proof.value()["newCode"], json!(["halves"]));
    calc(&[], &source, &format!("{TWICE}{half}")).prove(&[]).gives("inconclusive", "new-name");
}

#[test]
#[ignore = "needs npm"]
fn a_test_that_is_expected_to_fail_or_never_collected_decides_nothing() {
    let never_called = format!("{TWICE}function checkSum() {{\n  assert.equal(add(2, 3), 5);\n}}\n");
    calc(&[], FIXED, &never_called).prove(&[]).gives("inconclusive", "test-not-run").says("checkSum");
    let marked = format!("{TWICE}test('zero', {{ todo: true }}, () => assert.equal(add(2, 3), -1));\n");
    calc(&[], FIXED, &marked).prove(&[]).gives("inconclusive", "test-not-run");
}

#[test]
fn runs_settle_a_file_that_could_be_test_or_fix() {
    let test = (
        "tests/add.sh",
        ". ./lib.sh\nread -r a b sum < data/sums.txt\n[ \"$(add \"$a\" \"$b\")\" = \"$sum\" ]\n",
    );
    let with = |data: &str, change: Files| {
        let repo = Repo::new(&[BASE, &[test, ("data/sums.txt", data)]].concat());
        repo.write(change).write(&[("data/sums.txt", "2 3 5\n")]).prove(&[])
    };
    with("2 0 2\n", FIX).proves();
    with("2 0 2\n", &[]).gives("inconclusive", "no-fix");
    // The old pair works and so does the new, but neither half with the other.
    with("2 3 -1\n", FIX).gives("inconclusive", "unclear-split");
}

#[test]
fn a_product_file_that_is_named_like_a_test_is_part_of_the_fix() {
    let (library, test) = (("lib.sh", ". ./ab_test.sh\nadd() { sum \"$@\"; }\n"), crate::harness::TEST[0]);
    let repo = Repo::new(&[library, test, ("ab_test.sh", "sum() { echo $(($1 + $2)); }\n")]);
    repo.write(&[
        ("lib.sh", &library.1.replace("sum", "plus")),
        ("ab_test.sh", "plus() { echo $(($1 + $2)); }\n"),
    ]);
    repo.prove(&[]).gives("inconclusive", "no-test");
}

#[test]
fn a_fix_for_another_system_is_not_refuted() {
    let repo = Repo::new(BASE);
    repo.write(VACUOUS).write(&[("lib.sh", &format!("{}[ \"$OS\" != Windows ] || EOL=crlf\n", BASE[0].1))]);
    repo.prove(&[]).gives("inconclusive", "other-platform");
}

#[test]
#[ignore = "needs make"]
fn an_exit_code_that_is_not_the_tests_doing_proves_nothing() {
    let makefile = "check:\n\t! grep -q TODO lib.sh\n\tsh tests/add.sh\n";
    let repo = Repo::new(&[
        ("Makefile", makefile),
        ("lib.sh", "add() { echo $(($1 + $2)); }; TODO=1\n"),
        VACUOUS[0],
    ]);
    repo.write(FIX).write(crate::harness::TEST).prove(&["make check"]).gives("inconclusive", "test-not-run");

    let repo = Repo::new(&[BASE, &[("Makefile", "check:\n\tsh tests/add.sh\n"), VACUOUS[0]]].concat());
    repo.write(crate::harness::TEST).write(&[("Makefile", ".IGNORE:\ncheck:\n\tsh tests/add.sh\n")]);
    repo.prove(&["make check"]).gives("inconclusive", "no-fix");
}

#[test]
#[ignore = "needs make"]
fn a_read_past_the_end_shows_under_the_sanitizers() {
    let source = |end| {
        format!(
            "int sum(const int *all, int n) {{ volatile int seen = 0; for (int i = 0; i {end} n; i++) seen = all[i]; return n; }}\n"
        )
    };
    let makefile =
        "check: test_sum\n\t./test_sum\ntest_sum: test_sum.c sum.c\n\tcc -o test_sum test_sum.c sum.c\n";
    let repo = Repo::new(&[
        ("Makefile", makefile),
        (".gitignore", "test_sum\n"),
        ("sum.c", &source("<=")),
        ("test_sum.c", "int main(void) { return 0; }\n"),
    ]);
    let test =
        "int sum(const int *, int);\nint main(void) { int all[2] = {1, 2}; return sum(all, 2) != 2; }\n";
    repo.write(&[("sum.c", &source("<")), ("test_sum.c", test)])
        .prove(&[])
        .proves()
        .logs("with extra checks");
}

#[test]
#[ignore = "needs go"]
fn a_crash_in_the_changes_own_test_is_its_failure() {
    let source =
        |body| format!("package calc\nimport \"os\"\nfunc Add(a, b int) int {{ _ = os.Args; {body} }}\n");
    let repo =
        Repo::new(&[("go.mod", "module calc\ngo 1.21\n"), ("add.go", &source("os.Exit(3); return 0"))]);
    let test =
        "package calc\nimport \"testing\"\nfunc TestSum(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\n";
    repo.write(&[("add.go", &source("return a + b")), ("add_test.go", test)])
        .prove(&[])
        .proves_by(&["TestSum"])
        .says("it crashed");
}
