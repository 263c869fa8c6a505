//! The real tools of Java, C, C++, Ruby, PHP, Perl and the shell, with no command given.

use crate::harness::{BASE, FIX, Files, Repo, TEST};

const ONCE: &[&str] = &["--repeat", "1"];
const JUNIT: &str = "<dependency>\n<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope>\n</dependency>\n";
const JAVA_TEST: &str = "package calc;\n\npublic class CalcTest {\n    @org.junit.Test\n    public void sums() {\n        org.junit.Assume.assumeTrue(Calc.add(0, 0) == 0);\n        org.junit.Assert.assertEquals(5, Calc.add(2, 3));\n    }\n}\n";

fn java(sum: &str) -> String {
    format!(
        "package calc;\npublic class Calc {{ public static int add(int a, int b) {{ return {sum}; }} }}\n"
    )
}

fn c(sum: &str) -> String {
    format!("int add(int a, int b) {{ return {sum}; }}\n")
}

fn changed(base: Files, change: Files) -> Repo {
    let repo = Repo::new(base);
    repo.write(change);
    repo
}

#[test]
#[ignore = "needs mvn"]
fn maven_tests_one_module_with_the_fix_in_another_and_sees_a_skip() {
    let pom = |name: &str, more: &str| {
        format!(
            "<project>\n<modelVersion>4.0.0</modelVersion><groupId>proof.calc</groupId><artifactId>{name}</artifactId><version>1-SNAPSHOT</version>\n<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>\n{more}</project>\n"
        )
    };
    let app = |more: &str| {
        pom(
            "app",
            &format!(
                "<dependencies>\n<dependency><groupId>proof.calc</groupId><artifactId>core</artifactId><version>1-SNAPSHOT</version></dependency>\n{more}</dependencies>\n"
            ),
        )
    };
    let source = "core/src/main/java/calc/Calc.java";
    let all =
        pom("all", "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>");
    let repo = changed(
        &[
            ("pom.xml", &all),
            ("core/pom.xml", &pom("core", "")),
            ("app/pom.xml", &app("")),
            (".gitignore", "target/\n"),
            (source, &java("a - b")),
        ],
        &[
            ("app/pom.xml", &app(JUNIT)),
            (source, &java("a + b")),
            ("app/src/test/java/calc/CalcTest.java", JAVA_TEST),
        ],
    );
    repo.sh("mvn -q -B test");
    let proof = repo
        .prove(ONCE)
        .proves_by(&["calc.CalcTest.sums"])
        .says("Dependency junit:junit (test) 4.13.2 was added")
        .value();
    assert_eq!(
        (&proof["split"]["fix"], &proof["tests"][0]["failure"]["line"]),
        (&serde_json::json!([source]), &7.into())
    );
    repo.write(&[(source, &java("7"))])
        .prove(&["--repeat", "1", "mvn -B test"])
        .gives("inconclusive", "all-skipped");
}

#[test]
#[ignore = "needs gradle"]
fn gradle_downloads_only_when_allowed_and_leaves_no_daemon() {
    let (build, source) =
        ("plugins { id 'java' }\nrepositories { mavenCentral() }\n", "lib/src/main/java/calc/Calc.java");
    let with_junit =
        |version| format!("{build}dependencies {{\n    testImplementation 'junit:junit:{version}'\n}}\n");
    let repo = changed(
        &[("settings.gradle", "include 'lib'\n"), ("lib/build.gradle", build), (source, &java("a - b"))],
        &[
            ("lib/build.gradle", &with_junit("0.0.1")),
            (source, &java("a + b")),
            ("lib/src/test/java/calc/CalcTest.java", JAVA_TEST),
        ],
    );
    repo.prove(ONCE)
        .gives("inconclusive", "dependencies-differ")
        .says("prove --repeat 1 --install")
        .says("Could not resolve");
    repo.write(&[("lib/build.gradle", &with_junit("4.13.2"))])
        .prove(&["--repeat", "1", "--install"])
        .proves_by(&["calc.CalcTest.sums"]);
    assert_eq!(repo.try_sh("pgrep -f \"[G]radleDaemon.*$OUTSIDE\"").code, Some(1));
}

#[test]
#[ignore = "needs cmake"]
fn cmake_takes_the_users_options_and_builds_only_the_changed_test() {
    let lists = |sources: &str, tests: &[&str]| {
        let programs = tests.iter().flat_map(|it| [format!("add_executable({it} tests/{it}.c)\ntarget_link_libraries({it} calc)\nadd_test(NAME {it} COMMAND {it})\n")]);
        format!(
            "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nadd_library(calc {sources})\noption(EXTRAS \"\" OFF)\nif(EXTRAS)\nenable_testing()\n{}endif()\n",
            programs.collect::<String>()
        )
    };
    let test = "#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(2, 3) == 5); }\n";
    let repo = changed(
        &[
            ("CMakeLists.txt", &lists("add.c", &["broken"])),
            ("add.c", &c("a - b")),
            ("tests/broken.c", "no C at all"),
            (".gitignore", "out/\n"),
        ],
        &[
            ("CMakeLists.txt", &lists("add.c more.c", &["broken", "sums"])),
            ("add.c", &c("a + b")),
            ("more.c", "int more;\n"),
            ("tests/sums.c", test),
        ],
    );
    repo.sh("cmake -S . -B out -DEXTRAS=ON");
    repo.prove(&[]).proves_by(&["sums"]);
    repo.write(&[("add.c", &c("a * b"))]).prove(ONCE).gives("inconclusive", "fails-on-both");
    repo.write(&[("add.c", &c("b + a")), ("tests/broken.c", "int main(void) {}")])
        .prove(&["--repeat", "1", "ctest --test-dir out"])
        .proves_by(&["sums"]);
}

#[test]
#[ignore = "needs cmake, gtest"]
fn googletest_names_each_test_inside_one_program() {
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(calc CXX)\nfind_package(GTest REQUIRED)\n\
        include(CMakeDependentOption)\ncmake_dependent_option(CALC_BUILD_TESTS \"\" OFF \"UNIX\" OFF)\nif(CALC_BUILD_TESTS)\n\
        enable_testing()\nadd_executable(all_tests calc_test.cc add.cc)\ntarget_link_libraries(all_tests GTest::gtest_main)\nadd_test(NAME everything COMMAND all_tests)\nendif()\n";
    let old = "#include <gtest/gtest.h>\nint add(int, int);\nTEST(Calc, Broken) { FAIL(); }\n";
    let new =
        format!("{old}TEST(Calc, Sums) {{\n  if (add(0, 0)) GTEST_SKIP();\n  EXPECT_EQ(add(2, 3), 5);\n}}\n");
    let repo = changed(
        &[("CMakeLists.txt", lists), ("add.cc", &c("a - b")), ("calc_test.cc", old)],
        &[("add.cc", &c("a + b")), ("calc_test.cc", &new)],
    );
    repo.prove(ONCE).proves_by(&["Calc.Sums", "everything"]);
    repo.write(&[("add.cc", &c("7"))]).prove(ONCE).exits(1);
}

#[test]
#[ignore = "needs meson"]
fn meson_runs_the_test_that_the_change_registers() {
    let old = "project('calc', 'c')\ncalc = static_library('calc', 'add.c')\ntest('broken', find_program('false'))\n";
    let new = format!("{old}test('sums', executable('sums', 'tests/sums.c', link_with: calc))\n");
    let test = ("tests/sums.c", "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n");
    let repo = changed(
        &[("meson.build", old), ("add.c", &c("a - b"))],
        &[("meson.build", &new), ("add.c", &c("a + b")), test],
    );
    assert!(repo.prove(ONCE).proves().value()["failToPass"][0].as_str().unwrap().ends_with("sums"));
}

#[test]
#[ignore = "needs make"]
fn make_finds_a_test_of_any_name_and_tells_a_build_error_from_a_failure() {
    let driver =
        |check: &str| format!("int add(int, int), plus(int, int);\nint main(void) {{ return {check}; }}\n");
    let makefile = "all: add.o\n\ntest: driver\n\t./driver\n\ndriver: driver.o add.o\n";
    let repo = changed(
        &[("Makefile", makefile), ("add.c", &c("a - b")), ("driver.c", &driver("0"))],
        &[("add.c", &c("a + b")), ("driver.c", &driver("add(2, 3) != 5"))],
    );
    repo.prove(ONCE).proves().warns(&["exit-code-only"]);
    repo.write(&[("add.c", &c("a + b").replace("add", "plus")), ("driver.c", &driver("plus(2, 3) != 5"))]);
    repo.prove(ONCE).gives("inconclusive", "new-name").says("only over plus");
}

#[test]
#[ignore = "needs rspec"]
fn each_ruby_runner_is_narrowed_and_cannot_hide_a_skip() {
    let library = |sum: &str| format!("def add(a, b)\n  {sum}\nend\n");
    let class = |framework: &str, parent: &str| {
        format!(
            "require '{framework}'\nrequire 'calc'\nclass CalcTest < {parent}\n  def test_broken\n    flunk\n  end\nNEW\nend\n"
        )
    };
    let method = |skip: &str| {
        format!("  def test_sum\n    {skip} if add(0, 0) == 7\n    assert_equal 5, add(2, 3)\n  end")
    };
    let spec = "require 'calc'\nRSpec.describe 'calc' do\n  it('is broken') { raise }\nNEW\nend\n".to_owned();
    let example =
        "  it 'sums' do\n    skip if add(0, 0) == 7\n    expect(add(2, 3)).to eq 5\n  end".to_owned();
    for (path, old, new, name) in [
        ("spec/calc_spec.rb", spec, example, "calc sums"),
        (
            "test/calc_test.rb",
            class("minitest/autorun", "Minitest::Test"),
            method("skip"),
            "CalcTest#test_sum",
        ),
        ("test/test_calc.rb", class("test/unit", "Test::Unit::TestCase"), method("omit"), "test_sum"),
    ] {
        let repo = changed(
            &[("lib/calc.rb", &library("a - b")), (path, &old.replace("NEW", ""))],
            &[("lib/calc.rb", &library("a + b")), (path, &old.replace("NEW", &new))],
        );
        repo.prove(ONCE).proves_by(&[name]).warns(&[]);
        assert_eq!(
            repo.write(&[("lib/calc.rb", &library("7"))]).prove(ONCE).value()["verdict"],
            "inconclusive"
        );
    }
}

#[test]
#[ignore = "needs phpunit, composer"]
fn composers_autoloader_loads_the_copys_code() {
    let class = |sum: &str| {
        format!(
            "<?php\nnamespace Calc;\nclass Sum {{ public static function of($a, $b) {{ return {sum}; }} }}\n"
        )
    };
    let test = "<?php\nclass SumTest extends PHPUnit\\Framework\\TestCase {\n    public function testSum(): void\n    {\n        $this->assertSame(5, Calc\\Sum::of(2, 3));\n    }\n}\n";
    let settings = [
        ("composer.json", r#"{"autoload": {"psr-4": {"Calc\\": "src/"}}}"#),
        ("phpunit.xml", r#"<phpunit bootstrap="vendor/autoload.php"/>"#),
        (".gitignore", "vendor/\n"),
    ];
    let repo = changed(
        &[&settings[..], &[("src/Sum.php", &class("$a - $b"))]].concat(),
        &[("src/Sum.php", &class("$a + $b")), ("tests/SumTest.php", test)],
    );
    repo.sh("composer dump-autoload --quiet --optimize");
    assert_eq!(repo.prove(ONCE).proves_by(&["SumTest.testSum"]).value()["tests"][0]["failure"]["line"], 5);
}

#[test]
#[ignore = "needs prove"]
fn perl_tests_run_under_prove() {
    let module = |sum: &str| format!("package Calc;\nsub add {{ $_[0] {sum} $_[1] }}\n1;\n");
    let test = "use Test::More;\nuse Calc;\nsubtest zero => sub { is Calc::add(2, 0), 2; done_testing };\nis Calc::add(2, 3), 5, 'sums';\ndone_testing;\n";
    changed(&[("lib/Calc.pm", &module("-"))], &[("lib/Calc.pm", &module("+")), ("t/calc.t", test)])
        .prove(ONCE)
        .proves_by(&["sums"]);
    let dies = test.replace("is Calc::add(2, 3), 5, 'sums'", "Calc::add(2, 3) == 5 or die");
    changed(&[("lib/Calc.pm", &module("-"))], &[("lib/Calc.pm", &module("+")), ("t/calc.t", &dies)])
        .prove(ONCE)
        .proves()
        .says("it crashed");
    let dies_in_a_subtest = test.replace("is Calc::add(2, 0), 2;", "Calc::add(2, 3) == 5 or die; pass;");
    let dies_in_a_subtest =
        dies_in_a_subtest.replace("\ndone_testing", "\nSKIP: { skip 'needs a GPU', 1 }\ndone_testing");
    let with_a_new_name = test.replace("is Calc::add(2, 0), 2", "is(Calc->plus(2, 0), 2)");
    let prove = |fix: &str, test: &str| {
        changed(&[("lib/Calc.pm", &module("-"))], &[("lib/Calc.pm", fix), ("t/calc.t", test)]).prove(ONCE)
    };
    prove(&module("+"), &dies_in_a_subtest).proves_by(&["zero"]);
    let only_skips =
        test.replace("is Calc::add(2, 0), 2;", "Calc::add(2, 3) == 5 or die; SKIP: { skip 'later', 1 }");
    prove(&module("+"), &only_skips).gives("inconclusive", "test-not-run");
    let (with_plus, calls_plus) =
        (module("-") + "sub plus { $_[1] + $_[2] }\n1;\n", with_a_new_name.replace("(2, 3)", "(5, 0)"));
    prove(&with_plus, &calls_plus).gives("inconclusive", "new-name");
    let twice =
        [("lib/Calc.pm", &*with_plus), ("t/a.t", &calls_plus), ("t/b.t", &calls_plus.replace("zero", "nil"))];
    changed(&[("lib/Calc.pm", &module("-"))], &twice).prove(ONCE).gives("inconclusive", "new-name");
}

#[test]
#[ignore = "needs bats"]
fn bats_runs_only_the_changed_test() {
    let old = "@test \"is broken\" {\n  false\n}\n";
    let new = format!("{old}@test \"adds (2 + 3)\" {{\n  . ./lib.sh\n  [ \"$(add 2 3)\" = 5 ]\n}}\n");
    changed(&[BASE, &[("test/calc.bats", old)]].concat(), &[FIX[0], ("test/calc.bats", &new)])
        .prove(ONCE)
        .proves_by(&["adds (2 + 3)"])
        .warns(&[]);
}

#[test]
fn a_test_script_runs_by_its_interpreter_and_a_script_that_runs_others_does_not() {
    let repo = changed(BASE, &[TEST, FIX, &[("tests/run-all.sh", "touch \"$OUTSIDE/ran\"")]].concat());
    assert_eq!(repo.prove(&[]).proves().value()["command"], "sh tests/add.sh");
    assert!(!repo.outside.join("ran").exists());
}

#[test]
fn a_tool_that_is_not_installed_is_named() {
    let repo = changed(BASE, &[FIX[0], ("tests/add.sh", "#!/usr/bin/env nosuchshell\n")]);
    repo.prove(&[]).gives("inconclusive", "not-started").exits(4).says("nosuchshell: command not found");
}
