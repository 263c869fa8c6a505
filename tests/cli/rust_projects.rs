//! Real cargo projects.

use serde_json::json;

use crate::harness::Repo;

const MANIFEST: &str = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const BUG: &str = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n";
const FIX: &str = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n";
const TEST: &str =
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn sum() { assert_eq!(super::add(2, 3), 5); }\n}\n";

fn project(files: &[(&str, &str)]) -> Repo {
    Repo::new(
        &[&[("Cargo.toml", MANIFEST), (".gitignore", "target/\nCargo.lock\n"), ("src/lib.rs", BUG)], files]
            .concat(),
    )
}

#[test]
fn an_inline_test_is_grafted_and_the_users_build_is_neither_used_nor_harmed() {
    let repo = project(&[]);
    repo.commit(&[("src/lib.rs", &format!("{FIX}{TEST}"))]).sh("cargo test --lib");
    for _ in 0..2 {
        let split = &repo.prove(&["--repeat", "1"]).proves_by(&["tests::sum"]).value()["split"];
        assert_eq!([&split["tests"], &split["fix"]], [&json!(["src/lib.rs"]); 2]);
    }
}

#[test]
fn the_sides_share_compiled_dependencies_and_each_has_its_own_code() {
    let manifest = format!("{MANIFEST}[dependencies]\nfive = {{ path = \"../five\" }}\n");
    let repo = project(&[
        ("../five/Cargo.toml", &MANIFEST.replace("calc", "five")),
        ("../five/src/lib.rs", "pub const FIVE: i32 = 5;"),
        ("Cargo.toml", &manifest),
    ]);
    repo.write(&[
        ("src/lib.rs", FIX),
        ("tests/sum.rs", "#[test]\nfn sum() { assert_eq!(calc::add(2, 3), five::FIVE); }\n"),
    ]);
    for _ in 0..2 {
        repo.prove(&[]).proves_by(&["sum"]);
    }
    let shared = |name: &str| {
        repo.try_sh(&format!("find \"$XDG_CACHE_HOME\" -name 'lib{name}-*.rlib' -links 2"))
            .out
            .lines()
            .count()
    };
    assert_eq!((shared("five"), shared("calc")), (2, 0));
}

#[test]
fn a_recorded_red_and_green_may_share_a_file_but_not_change_its_tests() {
    let repo = project(&[]);
    repo.write(&[("src/lib.rs", &format!("{BUG}{TEST}"))]).rp(&["red", "cargo test -q --lib"]).exits(0);
    repo.write(&[("src/lib.rs", &format!("{FIX}{TEST}"))]).json(&["green"]).proves_by(&["tests::sum"]);
    repo.write(&[("src/lib.rs", &format!("{BUG}{}", TEST.replace('5', "-1")))])
        .json(&["green"])
        .gives("stale", "tests-changed");
    assert_eq!(
        repo.json(&["green", "cargo test --lib nosuch"]).exits(1).value()["green"]["outcome"],
        "no-tests"
    );
}

#[test]
fn a_doc_test_is_one_test_wherever_the_fix_moves_it() {
    let repo = project(&[]);
    repo.write(&[(
        "src/lib.rs",
        &format!("\n\n/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n{FIX}"),
    )]);
    repo.prove(&["--repeat", "1"]).proves_by(&["src/lib.rs - add"]);
}

#[test]
fn red_gets_a_new_dev_dependency_even_with_a_tracked_lockfile() {
    let manifest = format!("{MANIFEST}[features]\nmath = []\n");
    let repo = project(&[
        ("../five/Cargo.toml", &MANIFEST.replace("calc", "five")),
        ("../five/src/lib.rs", "pub const FIVE: i32 = 5;"),
        ("Cargo.toml", &manifest),
        ("src/lib.rs", "#[cfg(feature = \"math\")]\npub mod math;\n#[test]\nfn unrelated() {}\n"),
        ("src/math.rs", BUG),
        (".gitignore", "target/"),
    ]);
    repo.sh("cargo generate-lockfile --offline && git add -A && git commit -qm lock && git branch -f main");
    let with_helper = format!(
        "{}[dev-dependencies]\nfive = {{ path = \"../five\" }}\n",
        manifest.replace("0.1.0", "0.1.1")
    );
    repo.write(&[
        ("Cargo.toml", &with_helper),
        ("src/math.rs", &format!("{FIX}{}", TEST.replace('5', "five::FIVE"))),
    ])
    .sh("cargo generate-lockfile --offline");
    repo.prove(&["--repeat", "1"]).proves_by(&["math::tests::sum"]);
    repo.prove(&["--repeat", "1", "cargo test --lib"]).gives("inconclusive", "test-not-run");
}

#[test]
fn an_old_failure_does_not_block_a_change_to_test_data() {
    let tests = "#[test] fn cases() { assert_eq!(calc::add(2, 3).to_string(), include_str!(\"sum.txt\")); }\n#[test] fn broken() { panic!() }\n";
    let repo = project(&[("tests/all.rs", tests), ("tests/sum.txt", "-1")]);
    repo.write(&[("src/lib.rs", FIX), ("tests/sum.txt", "5")])
        .prove(&["--repeat", "1"])
        .proves_by(&["cases"])
        .says("--test all -- --exact cases");
}

#[test]
fn a_file_that_cannot_build_on_red_does_not_hide_one_that_fails_there() {
    let test =
        |function: &str| format!("#[test] fn {function}s() {{ assert_eq!(calc::{function}(2, 3), 5); }}");
    let repo = project(&[]);
    repo.write(&[
        ("src/lib.rs", &format!("{FIX}{}", FIX.replace("add", "sum"))),
        ("tests/new.rs", &test("sum")),
        ("tests/old.rs", &test("add")),
    ]);
    repo.prove(&["--repeat", "1"]).proves_by(&["adds"]);
}

#[test]
fn a_test_of_a_new_function_needs_the_declaration() {
    let repo = project(&[]);
    repo.write(&[(
        "src/lib.rs",
        &format!("{BUG}{}{}", FIX.replace("add", "plus"), TEST.replace("add", "plus")),
    )]);
    repo.prove(&["--repeat", "1"])
        .gives("inconclusive", "new-name")
        .says("only over plus")
        .next(&repo)
        .proves();
    repo.prove(&["--repeat", "1", "--expect", "build-error"]).proves();
}
