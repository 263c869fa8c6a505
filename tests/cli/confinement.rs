//! What the tool chooses to run writes only to the scratch copy, has a new home, and downloads nothing.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::harness::{BASE, FIX, RUN, Repo, TEST};

/// The shell library with its fix, and a test that first runs `line`.
fn with_a_test_that(line: &str) -> Repo {
    let repo = Repo::new(BASE);
    repo.write(FIX).write(&[("tests/add.sh", &format!("{line}\n{}", TEST[0].1))]).sh("mkdir ../data");
    repo
}

#[test]
fn a_write_elsewhere_is_refused_until_its_folder_is_allowed() {
    let repo = with_a_test_that("touch \"$OUTSIDE/data/report\" || exit 1");
    let before = repo.all_contents();
    let answer = repo.prove(&[]).gives("inconclusive", "write-refused").says("--allow-write");
    assert_eq!(repo.all_contents(), before);
    answer.next(&repo).proves();
    assert!(repo.outside.join("data/report").exists());
}

#[test]
fn neither_the_checkout_nor_the_home_folder_is_offered() {
    for target in ["my repo/README.md", "home/report"] {
        let repo = with_a_test_that(&format!("echo lost >\"$OUTSIDE/{target}\" || exit 1"));
        let answer = repo.prove(&[]).gives("inconclusive", "write-refused").value();
        assert_eq!(answer["next"], "git regression-proof prove");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_can_change_its_own_settings_as_a_browser_does() {
    with_a_test_that("echo browser > /proc/self/comm || exit").prove(&[]).proves();
}

#[test]
fn a_typed_command_is_not_confined() {
    with_a_test_that("touch \"$OUTSIDE/data/report\" || exit 1").prove(&[RUN]).proves();
}

#[test]
fn a_folder_to_allow_must_exist_and_lie_outside_the_checkout() {
    let repo = Repo::fixed();
    for (folder, cause) in [
        ("../nothing", "is not a folder"),
        ("lib.sh", "is not a folder"),
        (".", "your checkout"),
        ("tests", "your checkout"),
        ("..", "your checkout"),
    ] {
        repo.prove(&["--allow-write", folder]).exits(2).says(cause);
    }
}

#[test]
fn each_run_has_a_new_home_with_gits_settings() {
    let mut repo = with_a_test_that(
        "[ ! -e ~/.seen ] && touch ~/.seen && [ \"$(git config user.name)\" = me ] && git config --global a.b c || exit 1",
    );
    repo.env.remove("GIT_CONFIG_GLOBAL");
    repo.write(&[("../home/.gitconfig", "[user]\nname = me\n"), ("../home/.seen", "")]);
    let before = repo.all_contents();
    repo.prove(&[]).proves();
    repo.prove(&[RUN]).proves();
    assert_eq!(repo.all_contents(), before);
}

#[test]
fn a_test_that_needs_the_real_home_reads_it_and_adds_nothing() {
    let repo =
        with_a_test_that("cat ~/.calc/settings && [ ! -e ~/.calc/seen ] && touch ~/.calc/seen || exit 1");
    repo.write(&[("../home/.calc/settings", "mine\n")]);
    let before = repo.all_contents();
    repo.prove(&[]).proves().says("real home folder");
    repo.prove(&[RUN]).proves();
    assert_eq!(repo.all_contents(), before);
}

#[test]
fn a_package_cache_is_shared_even_if_the_home_starts_empty() {
    let mut repo = with_a_test_that("echo run >>~/.npm/log");
    repo.env.remove("npm_config_cache");
    repo.write(&[("package.json", "{}")]).prove(&["--repeat", "1"]).proves();
    assert!(repo.read("../home/.npm/log").starts_with("run\nrun\n"));
}

#[test]
#[ignore = "needs mvn"]
fn the_jvm_gets_the_new_home_too() {
    let program = "class A { public static void main(String[] a) { \
        System.exit(System.getProperty(\"user.home\").equals(System.getenv(\"HOME\")) ? 0 : 9); } }";
    with_a_test_that("java tests/A.java || exit 1")
        .write(&[("tests/A.java", program)])
        .prove(&["--repeat", "1", RUN])
        .proves();
}

#[test]
#[ignore = "needs cmake"]
fn a_build_downloads_only_under_install() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let lists = format!(
        "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()\n\
         file(DOWNLOAD http://{}/a ${{CMAKE_BINARY_DIR}}/a STATUS said TIMEOUT 1)\nmessage(FATAL_ERROR ${{said}})\n",
        server.local_addr().unwrap()
    );
    let repo = Repo::new(&[("CMakeLists.txt", &lists), ("calc.c", "int a;\n")]);
    repo.write(&[("calc.c", "int b;\n"), ("tests/unit.c", "int main(void) {}\n")]);
    let answer = repo.prove(&[]).gives("inconclusive", "dependencies-differ");
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    answer.next(&repo);
    assert!(server.accept().is_ok());
}

#[test]
#[ignore = "needs npm"]
fn a_package_manager_inside_a_script_does_not_fetch_its_pinned_version() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let manifest = r#"{"packageManager": "pnpm@8.13.0", "scripts": {"test": "A=1 pnpm run sums", "sums": "sh test/sum.chk"}}"#;
    let registry =
        format!("registry=http://{}\nfetch-retries=0\nfetch-timeout=1000\n", server.local_addr().unwrap());
    let repo =
        Repo::new(&[BASE[0], ("package.json", manifest), ("pnpm-lock.yaml", ""), (".npmrc", &registry)]);
    repo.write(FIX).write(&[("test/sum.chk", TEST[0].1)]).prove(&["--repeat", "1"]).proves();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs python3"]
fn an_environment_that_holds_only_the_tool_is_not_borrowed() {
    let mut repo =
        with_a_test_that("[ \"$(command -v python3)\" != \"$OUTSIDE/uvx/bin/python3\" ] || exit 1");
    repo.sh("python3 -m venv --without-pip ../uvx && cp \"$(command -v git-regression-proof)\" ../uvx/bin");
    repo.put_first_on_path(&repo.outside.join("uvx/bin"));
    repo.prove(&[]).proves();
}

#[test]
#[ignore = "needs unshare"]
fn it_works_where_home_and_git_are_read_only() {
    let mut repo = Repo::fixed();
    repo.env.remove("XDG_CACHE_HOME");
    let lock = r#"for d in "$HOME" .git; do mount --bind "$d" "$d" && mount -o remount,ro,bind "$d" || exit 9; done"#;
    let line = format!(
        "mkdir ../tmp; TMPDIR=$OUTSIDE/tmp unshare -rm sh -c '{lock}; git regression-proof prove --json'"
    );
    repo.try_sh(&line).proves();
    assert_eq!(repo.sh("git status --short").out, " M lib.sh\n?? tests/\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_system_without_landlock_works_and_says_so() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    const LANDLOCK_CREATE_RULESET: i64 = 444;
    const ENOSYS: u32 = 38;

    // The filter binds only this thread and what it starts.
    let without_landlock = || {
        let (calls, machine) =
            ([(LANDLOCK_CREATE_RULESET, Vec::new())], std::env::consts::ARCH.try_into().unwrap());
        let filter =
            SeccompFilter::new(calls.into(), SeccompAction::Allow, SeccompAction::Errno(ENOSYS), machine);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        let repo = with_a_test_that("touch \"$OUTSIDE/data/report\" || exit 1");
        repo.prove(&[]).proves().says("cannot confine");
        repo.rp(&["doctor"]).exits(0).says("cannot confine");
    };
    std::thread::spawn(without_landlock).join().unwrap();
}

#[test]
fn secrets_are_known_inside_settings_and_from_any_folder() {
    let secrets = ["Zq70kXw93mPt4r", "Zq71kXw93mPt4r", "Zq72kXw93mPt4r", "Zq73kXw93mPt4r"];
    let mut repo = Repo::new(&[BASE[0], (".gitignore", ".env\n"), ("api/app.sh", "")]);
    repo.set("GH_PAT_CI", secrets[0]).set("STORAGE", format!("AccountName=a;AccountKey={}==;", secrets[1]));
    let settings = format!("DB_URL=postgres://app:{}@db/main\nDB_PW={}\n", secrets[2], secrets[3]);
    repo.write(FIX).write(TEST).write(&[("api/.env", &settings), ("../leak", &secrets.join(" "))]);
    repo.prove(&[&format!("cat \"$OUTSIDE/leak\"; {RUN}")]).proves();
    let stored = repo.sh("cat .regression-proof/report.json .regression-proof/logs/*").out;
    assert!(stored.contains("[redacted]") && !stored.contains("kXw93"), "{stored}");
}
