//! Finding the test and its checker where the change holds no plain test function.

use crate::harness::Repo;

const ONCE: &[&str] = &["--repeat", "1"];

#[test]
#[ignore = "needs pytest"]
fn a_changed_case_runs_the_driver_of_its_folder_and_no_other() {
    let driver = |folder: &str, rest: &str| {
        format!(
            "import glob, pytest, calc\n@pytest.mark.parametrize('case', glob.glob('tests/cases/{folder}/*'))\ndef test_case(case):\n    assert eval(open(case).read()){rest}\n"
        )
    };
    let mut repo = Repo::new(&[
        (".gitignore", "__pycache__\n"),
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        ("tests/test_results.py", &driver("results", "")),
        ("tests/test_syntax.py", &driver("syntax", " != 'sums'")),
        ("tests/cases/results/sums.py", "calc.add(2, 0) == 2"),
        ("tests/cases/syntax/one.py", "1"),
    ]);
    repo.put_first_on_path(&crate::real_runners::tools().join("python/bin"));
    repo.write(&[
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        ("tests/cases/results/sums.py", "calc.add(2, 3) == 5"),
    ]);
    repo.prove(ONCE).proves_by(&["tests/test_results.py::test_case[tests/cases/results/sums.py]"]);
}

/// `first` takes only arrays on the base. The new test passes it a string.
fn typescript(fixed: &str) -> Repo {
    let test =
        |rest: &str| format!("import {{ test }} from 'vitest';\nimport {{ first }} from './first';\n{rest}");
    let settings =
        r#"{"compilerOptions": {"strict": true, "module": "preserve", "moduleResolution": "bundler"}}"#;
    let repo = Repo::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"scripts": {"test": "vitest"}, "devDependencies": {"typescript": "*"}}"#),
        ("tsconfig.json", settings),
        ("first.ts", "export const first = (all: string[]) => all[0];\n"),
    ]);
    repo.sh("cp -R \"$PROOF_TOOLS/runners/node_modules\" .");
    repo.write(&[
        ("first.ts", fixed),
        ("first.test.ts", &test("test('takes a string', () => {\n  first('a');\n});\n")),
    ]);
    repo
}

#[test]
#[ignore = "needs npm"]
fn a_fix_to_types_alone_is_proven_by_the_type_checker() {
    let repo = typescript("export const first = (all: ArrayLike<string>) => all[0];\n");
    repo.prove(ONCE).proves_by(&["first.test.ts > takes a string"]);
}

#[test]
#[ignore = "needs npm"]
fn a_fix_to_types_beside_other_edits_is_not_refuted() {
    let repo = typescript("export const first = (all: ArrayLike<string>) => Array.from(all)[0];\n");
    let doubt = repo.prove(ONCE).gives("inconclusive", "did-not-load").says("the type checker rejects it");
    assert_eq!(doubt.next(&repo).proves().value()["strength"], "declared");
    repo.write(&[("first.ts", "export const first = (all: string[]) => Array.from(all)[0];\n")]);
    repo.prove(ONCE).gives("refuted", "red-passed");
}

#[test]
#[ignore = "needs pytest"]
fn a_package_that_the_user_adds_after_a_failure_reaches_a_side_with_its_own() {
    let library = |sign| format!("import helper\ndef add(a, b):\n    return a {sign} b\n");
    let repo = Repo::new(&[
        (".gitignore", ".venv/\n__pycache__/\n"),
        ("requirements.txt", "iniconfig\n"),
        ("calc.py", &library('-')),
    ]);
    repo.commit(&[
        ("calc.py", &library('+')),
        ("test_calc.py", "import calc\ndef test_a():\n    assert calc.add(2, 3) == 5\n"),
    ]);
    repo.commit(&[("requirements.txt", "pluggy\n")]).sh("uv venv -q && uv pip install -q \"$PYTEST_PIN\"");
    let prove = || repo.prove(&["--repeat", "1", "--commit", "HEAD~"]);
    prove().gives("inconclusive", "did-not-load").logs("pip install");
    repo.sh("cd .venv/lib/python*/site-packages && touch helper.py");
    prove().proves();
}

#[test]
#[ignore = "needs pytest"]
fn a_dependency_that_later_moved_to_another_manifest_still_serves() {
    let library = |sign| format!("import pluggy\ndef add(a, b):\n    return a {sign} b\n");
    let mut repo = Repo::new(&[
        ("pyproject.toml", ""),
        ("setup.py", "setup(install_requires=['pluggy>=0.1'])"),
        ("calc.py", &library('-')),
    ]);
    repo.put_first_on_path(&crate::real_runners::tools().join("python/bin"));
    repo.commit(&[
        ("calc.py", &library('+')),
        ("test_calc.py", "import calc\ndef test_a():\n    assert calc.add(2, 3) == 5\n"),
    ]);
    repo.sh("git rm -q setup.py");
    repo.commit(&[("pyproject.toml", "[project]\nname = 'calc'\ndependencies = ['pluggy>=1.0']\n")]);
    repo.prove(&["--repeat", "1", "--commit", "HEAD~"]).proves().warns(&[]);
}
