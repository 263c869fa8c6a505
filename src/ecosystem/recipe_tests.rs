//! Small projects in each language, and the commands that are expected for them. No toolchain is needed.

use camino::{Utf8Path, Utf8PathBuf};

use super::changed_tests::ChangedTests;
use super::fixture::tree;
use super::javascript::JavaScript;
use super::ladder::Ladder;
use super::{Packages, Project};
use crate::model::content::{Change, Changes, Diff, Entry, Files, Id, Mode};
use crate::model::host::Host;
use crate::model::path::RepoPath;
use crate::model::plan::Style;
use crate::model::split::{Placement, Split, Why};
use crate::model::text::name_of;

/// A machine with nothing on it but these programs.
struct Bare(&'static [&'static str]);

impl Host for Bare {
    fn has_program(&self, name: &str) -> bool {
        self.0.contains(&name)
    }
    fn variable(&self, _: &str) -> Option<String> {
        None
    }
    fn text(&self, _: &Utf8Path) -> Option<String> {
        None
    }
    fn list(&self, _: &Utf8Path) -> Vec<String> {
        Vec::new()
    }
    fn real_path(&self, _: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }
    fn ask(&self, _: &Utf8Path, _: &str, _: &[&str]) -> Option<String> {
        None
    }
}

fn project<'a>(files: &'a dyn Files, host: &'a Bare) -> Project<'a> {
    Project {
        files,
        host,
        checkout: "/checkout".into(),
        ignored: &[],
        may_download: false,
        style: Style::Project,
    }
}

/// The commands for a change that adds the part of `test` between `«` and `»`, one a line.
fn recipes(others: &[(&str, &str)], (path, test): (&str, &str)) -> String {
    let (before, rest) = test.split_once('«').unwrap();
    let texts = [format!("{before}{}", rest.split_once('»').unwrap().1), test.replace(['«', '»'], "")];
    let [old, new] = texts.each_ref().map(|text| tree(&[others, &[(path, text)]].concat()));
    let entry = Some(Entry { mode: Mode::File, id: Id::parse(&"0".repeat(40)).unwrap() });
    let changes = Changes::from([(path.into(), Change { old: entry.clone(), new: entry })]);
    let split = Split(
        [(path.into(), Placement { why: Why::TestName, tests: Some(String::new()), fix: None })].into(),
    );
    let diff = Diff { changes: &changes, old: &old, new: &new };
    let tests = ChangedTests::find(diff, &split, &RepoPath::default(), &[]).with_readers(diff, &[]);
    let project = project(&new, &Bare(&[]));
    let fix: Vec<_> = others.iter().map(|(path, _)| RepoPath::from(*path)).collect();
    let commands = Ladder { tests: &tests, declared: &[], project, fix: &fix }.commands(false);
    commands
        .iter()
        .map(|it| format!("{} {}: {}", name_of(it.kind.scope), name_of(it.kind.style), it.shown().0))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn python() {
    let test = "def test_zero():\n    pass\n«def test_sum():\n    pass\n»";
    let tox = "[testenv]\nsetenv =\n    MODE = strict\ncommands =\n    flake8 calc\n    pytest -W error {posargs:tests}\n";
    insta::assert_snapshot!(recipes(&[("tox.ini", tox)], ("tests/test_calc.py", test)), @r"
    changed-tests project: MODE=strict python3 -m pytest -W error tests/test_calc.py::test_sum
    changed-tests plain: python3 -m pytest tests/test_calc.py::test_sum
    files project: MODE=strict python3 -m pytest -W error tests/test_calc.py
    files plain: python3 -m pytest tests/test_calc.py
    suite project: MODE=strict python3 -m pytest -W error
    suite plain: python3 -m pytest
    task project: MODE=strict pytest -W error tests
    no-test project: MODE=strict python3 -m pytest -W error tests/test_calc.py::no_such_test
    ");
    let driver =
        "import pytest\n@pytest.mark.parametrize('case', read('sums.txt'))\ndef test_case(case):\n    pass\n";
    insta::assert_snapshot!(recipes(&[("tests/test_cases.py", "def test_case():\n    pass\n")], ("tests/data/sums.txt", "1\n«2\n»")), @r"
    listed project: python3 -m pytest LISTED_TESTS
    suite project: python3 -m pytest
    listing project: python3 -m pytest --collect-only --quiet
    ");
    insta::assert_snapshot!(recipes(&[("tests/test_cases.py", driver)], ("tests/data/sums.txt", "1\n«2\n»")), @r"
    listed project: python3 -m pytest LISTED_TESTS
    changed-tests project: python3 -m pytest tests/test_cases.py::test_case
    files project: python3 -m pytest tests/test_cases.py
    suite project: python3 -m pytest
    no-test project: python3 -m pytest tests/test_cases.py::no_such_test
    listing project: python3 -m pytest tests/test_cases.py --collect-only --quiet
    ");
}

#[test]
fn javascript() {
    let test = "describe('add', () => {\n  it('zero', () => {});\n«  it('sums (two)', () => {});\n»});\n";
    let with = |scripts: &str| {
        recipes(&[("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#))], ("test/add.test.js", test))
    };
    insta::assert_snapshot!(with(r#""lint": "xo", "test": "npm run lint && mocha -g slow -i -r esm test""#), @r"
    changed-tests project: mocha -r esm --exit '--grep=sums \(two\)$' test/add.test.js
    files project: mocha -r esm --exit test/add.test.js
    suite project: mocha -r esm --exit test
    task project: mocha -g slow -i -r esm test
    no-test project: mocha -r esm --exit --grep=no_such_test test/add.test.js
    ");
    insta::assert_snapshot!(with(r#""test": "karma start""#), @r"
    task project: npm run test
    ");
}

#[test]
fn go() {
    let test = "package calc\nfunc TestZero(t *testing.T) {}\n«func TestSum(t *testing.T) {}\n»";
    let workflow = "jobs:\n  a:\n    env: {TZ: UTC}\n    steps:\n      - run: go test -race ./...\n  b:\n    env: {OTHER: 1}\n";
    insta::assert_snapshot!(recipes(&[("go.mod", "module calc"), (".github/workflows/ci.yml", workflow)], ("sums/add_test.go", test)), @r"
    changed-tests project: TZ=UTC go test -count=1 -run '^(TestSum)$' ./sums
    changed-tests plain: go test -count=1 -run '^(TestSum)$' ./sums
    files project: TZ=UTC go test -count=1 ./sums
    files plain: go test -count=1 ./sums
    files checked: TZ=UTC go test -count=1 -race ./sums
    suite project: TZ=UTC go test -count=1 ./...
    suite plain: go test -count=1 ./...
    no-test project: TZ=UTC go test -count=1 -run '^(no_such_test)$' ./sums
    ");
}

#[test]
fn rust() {
    let test = "#[test]\nfn zero() {}\n«#[test]\nfn sum() {}\n»";
    insta::assert_snapshot!(recipes(&[("Cargo.toml", "[package]"), ("src/lib.rs", "")], ("tests/add.rs", test)), @r"
    changed-tests project: cargo test --no-fail-fast --test add -- --exact sum
    files project: cargo test --no-fail-fast --test add
    suite project: cargo test --no-fail-fast --workspace
    no-test project: cargo test --no-fail-fast --test add -- no_such_test
    ");
}

#[test]
fn java() {
    let test = "class AddTest {\n  @Test void zero() { }\n«  @Test void sum() { }\n»  void helper() { }\n}\n";
    insta::assert_snapshot!(recipes(&[("build.gradle", "")], ("src/test/java/AddTest.java", test)), @r"
    changed-tests project: gradle --no-daemon --offline :test --tests AddTest.sum
    files project: gradle --no-daemon --offline :test --tests AddTest --tests 'AddTest$*'
    suite project: gradle --no-daemon --offline :test
    no-test project: gradle --no-daemon --offline :test --tests AddTest.no_such_test
    ");
}

#[test]
fn ruby() {
    let test = "class AddTest < Minitest::Test\n  def test_zero; end\n«  def test_sum; end\n»end\n";
    insta::assert_snapshot!(recipes(&[("Rakefile", "Rake::TestTask.new")], ("test/add_test.rb", test)), @r#"
    changed-tests project: ruby -Ilib -Itest test/add_test.rb -v -n '/^test_sum\b/'
    files project: ruby -Ilib -Itest test/add_test.rb -v
    suite project: ruby -Ilib -Itest -e 'Dir["./{test,spec}/**/{test_*,*_test,*_spec}.rb"].sort.each { |file| require file }' -- -v
    task project: rake test
    no-test project: ruby -Ilib -Itest test/add_test.rb -v -n /no_such_test/
    "#);
    let spec = "describe 'add' do\n  it { is_expected.to be }\n«  it 'sums' do\n  end\n»end\n";
    insta::assert_snapshot!(recipes(&[], ("spec/add_spec.rb", spec)), @r"
    changed-tests project: rspec spec/add_spec.rb:3
    files project: rspec spec/add_spec.rb
    suite project: rspec
    no-test project: rspec --dry-run spec/add_spec.rb
    ");
}

#[test]
fn php() {
    let test = "<?php\nclass AddTest {\n  public function testZero() {}\n«  /** @test */\n  public function sums() {}\n  #[Test]\n  public function adds() {}\n»}\n";
    let manifest = r#"{"scripts": {"test": ["phpstan analyse", "phpunit"]}}"#;
    insta::assert_snapshot!(recipes(&[("composer.json", manifest)], ("tests/AddTest.php", test)), @r"
    changed-tests project: phpunit --no-coverage --filter '/::(?:adds|sums)\b/' tests/AddTest.php
    files project: phpunit --no-coverage tests/AddTest.php
    suite project: phpunit --no-coverage
    task project: PATH=vendor/bin:$PATH; phpunit
    no-test project: phpunit --no-coverage --filter '/::(?:no_such_test)\b/' tests/AddTest.php
    one-test project: phpunit --no-coverage --filter '/::(?:adds)\b/' tests/AddTest.php
    one-test project: phpunit --no-coverage --filter '/::(?:sums)\b/' tests/AddTest.php
    ");
}

#[test]
fn perl() {
    insta::assert_snapshot!(recipes(&[], ("t/add.t", "use Test::More;\n«ok 1;\n»")), @r"
    files project: prove -lv t/add.t
    suite project: prove -lv --recurse
    ");
}

#[test]
fn shell() {
    insta::assert_snapshot!(recipes(&[], ("test/add.bats", "@test 'zero' {\n}\n«@test 'sum' {\n}\n»")), @r"
    changed-tests project: bats --tap --filter '^(sum)$' test/add.bats
    changed-tests plain: bats --tap --filter '^(sum)$' add.bats
    files project: bats --tap test/add.bats
    files plain: bats --tap add.bats
    suite project: bats --tap test
    suite plain: bats --tap .
    no-test project: bats --tap --filter '^(no_such_test)$' test/add.bats
    ");
}

#[test]
fn lua() {
    let test = "describe('add', function()\n  it('zero', function() end)\n«  it('sums 1+1', function() end)\n»end)\n";
    insta::assert_snapshot!(recipes(&[], ("spec/add_spec.lua", test)), @r"
    changed-tests project: busted --output=TAP '--filter=sums 1%+1$' spec/add_spec.lua
    files project: busted --output=TAP spec/add_spec.lua
    suite project: busted --output=TAP
    no-test project: busted --output=TAP --filter=no_such_test spec/add_spec.lua
    ");
}

#[test]
fn c() {
    let (source, test) =
        (("add.c", ""), ("tests/test_add.c", "int main(void) {\n«  return add(2, 3) != 5;\n»}\n"));
    insta::assert_snapshot!(recipes(&[source, ("Makefile", "check: lint test_add\n\t./test_add\n")], test), @r"
    files project: make -o lint check
    files checked: ASAN_OPTIONS=detect_leaks=0 make -o lint check
    ");
    insta::assert_snapshot!(recipes(&[source, ("configure.ac", ""), ("Makefile.am", "TESTS = test_add\n")], test), @r"
    files project: make check
    files checked: ASAN_OPTIONS=detect_leaks=0 make check
    ");
    insta::assert_snapshot!(recipes(&[source, ("CMakeLists.txt", "")], ("tests/sums.txt", "1\n«2\n»")), @r"
    task project: ctest --test-dir build --output-on-failure
    task checked: ASAN_OPTIONS=detect_leaks=0 ctest --test-dir build-with-sanitizers --output-on-failure
    ");
}

#[test]
fn of_two_lockfiles_the_one_whose_manager_is_installed_is_used() {
    let files = tree(&[("package.json", "{}"), ("package-lock.json", "{}"), ("yarn.lock", "")]);
    for (host, expected) in [(Bare(&["npm"]), "npm install"), (Bare(&["npm", "yarn"]), "yarn install")] {
        let steps = JavaScript.install(&["package.json".into()], project(&files, &host)).unwrap();
        assert!(steps[0].line().starts_with(expected), "{}", steps[0].line());
    }
}
