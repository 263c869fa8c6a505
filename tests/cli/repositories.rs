//! Repositories that are not the usual kind.

use serde_json::json;

use crate::harness::{BASE, FIX, RUN, Repo, TEST};

#[test]
fn what_cannot_work_gets_a_clear_error() {
    let repo = Repo::empty();
    assert_eq!(repo.status().exits(3).says("not a git repository").value()["error"]["code"], 3);
    repo.sh("git init -q -b trunk");
    repo.rp(&["red", "exit 1"]).exits(3).says("no commits");
    repo.commit(BASE).rp(&["red", "exit 1"]).exits(3).says("init --base");
    repo.rp(&["init", "--base=--output=x"]).exits(3).says("not a commit");
    repo.rp(&["prove", "--commit", "HEAD"]).exits(3).says("no parent");
    assert_eq!(repo.json(&["red", "--no-such-option"]).exits(2).value()["error"]["code"], 2);
}

#[test]
fn the_base_is_looked_for_in_order() {
    let repo = Repo::fixed();
    let base = || repo.json(&["prove", "--dry-run"]).value()["base"].clone();
    repo.sh("git update-ref refs/remotes/origin/dev main; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/dev");
    assert_eq!(base(), "origin/dev");
    repo.sh("git update-ref refs/remotes/upstream/master main");
    assert_eq!(base(), "upstream/master");
    repo.sh("git config regressionProof.base main");
    assert_eq!(base(), "main");
    repo.rp(&["init", "--base", "origin/dev"]).exits(0);
    assert_eq!(base(), "origin/dev");
}

#[test]
fn a_shallow_clone_works_or_is_told_how_to_deepen() {
    let mut repo = Repo::new(BASE);
    repo.sh("git switch -q main && git commit -q --allow-empty -m second && git switch -qC fix");
    repo.commit(TEST)
        .commit(FIX)
        .sh("for n in 1 3; do git clone -q --depth $n --no-single-branch \"file://$PWD\" ../depth$n; done");
    repo.path = repo.outside.join("depth1");
    repo.prove(&["--base", "origin/main", RUN]).exits(3).says("fetch-depth: 0");
    repo.path = repo.outside.join("depth3");
    repo.prove(&["--base", "origin/main", RUN]).proves();
}

#[test]
fn a_partial_clone_is_never_fetched_into() {
    let mut repo = Repo::fixed();
    repo.commit(&[]).sh("git config uploadpack.allowFilter true && git clone -q --filter=blob:none \"file://$PWD\" ../partial");
    repo.path = repo.outside.join("partial");
    let help = repo.prove(&["--base", "origin/main", RUN]).exits(3).value()["error"]["help"]
        .as_str()
        .unwrap()
        .to_owned();
    repo.sh(help.split('`').nth(1).unwrap());
    repo.prove(&["--base", "origin/main", RUN]).proves();
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_neither_stored_nor_fetched_and_a_pointer_is_no_red() {
    let repo = Repo::empty();
    repo.sh("git lfs install --skip-repo && git init -q -b main && git lfs track '*.bin'");
    let server = format!("[lfs]\nurl = file://{}/server\n", repo.outside.display());
    repo.commit(&[("table.bin", "old"), ("unused.bin", "unused"), (".lfsconfig", &server)]);
    repo.sh("cp -R .git ../server");
    let drop_object = |content| {
        repo.sh(&format!("rm $(grep -rlx {content} .git/lfs/objects)"));
    };
    repo.sh("git switch -qc fix && git cat-file blob :unused.bin > unused.bin && git add unused.bin");
    drop_object("unused");
    repo.write(&[("table.bin", "new"), ("tests/wanted.bin", "new")]);
    let test = "cmp table.bin tests/wanted.bin";
    repo.prove(&[&format!("grep -q oid unused.bin && {test}")])
        .gives("inconclusive", "no-fix")
        .next(&repo)
        .proves();
    repo.sh("cp -R ../server/lfs .git");
    repo.prove(&["--fix", "table.bin", &format!("grep -qx unused unused.bin && {test}")]).proves();
    drop_object("old");
    repo.prove(&["--fix", "table.bin", test]).exits(3).says("git lfs fetch");
}

#[test]
fn sha256_split_index_and_sparse_checkout_work() {
    let repo = Repo::empty();
    repo.sh("git init -q -b main --object-format=sha256 && git config core.splitIndex true");
    repo.commit(BASE).commit(&[("far/away", "x")]).sh("git sparse-checkout set --sparse-index tests");
    let proof = repo.write(TEST).write(FIX).prove(&[&format!("test -e far/away && {RUN}")]).proves().value();
    assert_eq!(proof["hints"]["changedFiles"], 2);
}

#[test]
fn index_flags_hide_no_edit() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = Repo::recorded(RUN);
        repo.sh(&format!("git update-index {flag} lib.sh"));
        repo.status().proves();
        repo.write(&[("lib.sh", "edited")]).status().gives("stale", "content-changed");
    }
}

#[test]
fn line_end_conversion_keeps_evidence_fresh_across_a_commit() {
    let repo = Repo::fixed();
    repo.write(&[("README.md", "more\r\n")])
        .sh("git config core.autocrlf input; git config core.safecrlf warn");
    repo.prove(&[RUN]).proves();
    repo.commit(&[]).status().proves();
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "APFS refuses names that are not UTF-8")]
fn any_file_name_works() {
    let repo = Repo::fixed();
    repo.sh(
        r#"for name in 'a\377' 'b\n"c' '*'; do echo x > "$(printf "tests/$name")"; done; git init -q nested"#,
    );
    let proof = repo.prove(&[&format!("[ $(cat tests/* | grep -c '^x$') = 3 ] && {RUN}")]).proves().value();
    assert_eq!(proof["split"]["tests"], json!(["tests/*", "tests/add.sh", "tests/a\\xff", "tests/b\n\"c"]));
    repo.sh("git add tests lib.sh && git commit -qm odd");
    repo.status().proves();
}

#[test]
fn a_submodule_is_on_both_sides_and_can_hold_the_fix() {
    let repo = Repo::new(&[("README.md", "")]);
    repo.sh("git init -q -b main ../lib");
    repo.write(&[("../lib/lib.sh", BASE[0].1)]).sh("cd ../lib && git add . && git commit -qm bug");
    repo.sh("git -c protocol.file.allow=always submodule -q add \"$OUTSIDE/lib\" lib && git commit -qm lib && git branch -f main && rm -rf ../lib");
    repo.write(&[("tests/add.sh", &TEST[0].1.replace("./lib.sh", "lib/lib.sh")), ("lib/lib.sh", FIX[0].1)]);
    assert_eq!(repo.prove(&[RUN]).proves().value()["split"]["fix"], json!(["lib/lib.sh"]));
    repo.sh("cd lib && git commit -qam fix");
    assert_eq!(
        repo.commit(&[]).prove(&["--commit", "HEAD", RUN]).proves().value()["split"]["fix"],
        json!(["lib"])
    );
    repo.write(&[("lib/lib.sh", "")]).status().gives("stale", "content-changed");
}

#[test]
fn a_shell_alias_in_a_linked_worktree_leaks_no_git_variables() {
    let repo = Repo::new(&[("sub/here", "")]);
    repo.sh("git config alias.red '!git regression-proof red'; git worktree add -q ../linked");
    let config = repo.read(".git/config");
    repo.sh("cd ../linked/sub && git red '[ -e here ] && mkdir $OUTSIDE/t && cd $OUTSIDE/t && git init -q && git config user.name leak; [ ! -d .git ]'");
    assert_eq!(repo.read(".git/config"), config);
}

#[test]
fn a_cache_inside_the_checkout_is_refused() {
    let mut repo = Repo::fixed();
    let inside = repo.path.join("cache");
    repo.set("XDG_CACHE_HOME", inside).prove(&[RUN]).exits(2).says("XDG_CACHE_HOME");
}
