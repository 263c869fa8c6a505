//! Nothing of the user's changes, and no secret is kept.

use crate::harness::{BASE, FIX, RUN, Repo, TEST};

/// Writes through every link that it can find, and so into whatever they lead to.
const VANDAL: &str = r#"for link in $(find . .. -maxdepth 5 -name .git -prune -o -type l -print | grep -v ' '); do
    if [ -d "$link" ]; then rm -f "$link/file"; echo x > "$link/new"; else echo x > "$link"; fi
done 2>/dev/null; git checkout -q -- $(git ls-files -s | grep -v ^120 | cut -f2); "#;

#[test]
fn no_tree_of_links_lets_a_run_change_anything_outside_the_cache() {
    let places = [
        "link",
        "data/link",
        "tests/link",
        "node_modules",
        "node_modules/dep/link",
        "swap",
        ".venv",
        "out/link",
    ];
    let targets = [
        "data",
        "data/file",
        "$PWD",
        "$PWD/data",
        "$PWD/data/file",
        "$PWD/data/absent",
        "$PWD/swap",
        "$OUTSIDE/sibling",
        "$OUTSIDE/sibling/file",
        "$OUTSIDE/absent",
        "$OUTSIDE/alias/data",
        "$OUTSIDE/other/data",
        "$OUTSIDE/hop",
        "../sibling",
        "../../sibling",
        "../../../sibling",
        "data/../../sibling",
        "../other/data",
        "$OUTSIDE",
    ];
    let mut random = fastrand::Rng::with_seed(10);
    for _ in 0..12 {
        let repo = Repo::new(&[BASE, &[("data/file", "mine"), ("../sibling/file", "mine")]].concat());
        repo.sh(r#"git worktree add -q --detach ../other && ln -s "$PWD" ../alias && ln -s sibling ../hop && ln -s "$PWD/data" ../sibling/back"#);
        let mut script = String::new();
        for step in 0..6 {
            let (place, target) =
                (places[random.usize(..places.len())], targets[random.usize(..targets.len())]);
            script.extend([format!(
                "rm -rf {place}; mkdir -p $(dirname {place}); ln -s \"{target}\" {place}\n"
            )]);
            if step == 2 {
                script += "git add -A && git commit -q --allow-empty -m links && git branch -f main\n";
                script += "[ ! -L swap ] || { rm swap; mkdir -p swap/node_modules; echo {} > swap/package.json; }\n";
            }
        }
        repo.try_sh(&script);

        repo.write(TEST).write(FIX).write(&[("out/ignored", "mine")]).sh("git status");
        let before = repo.all_contents();
        let answer =
            repo.json(&["prove", "--repeat", "1", "--borrow", "*", &format!("{VANDAL}{RUN}")]).value();
        assert!(answer["red"].is_object() && answer["green"].is_object(), "{script}{answer}");
        assert!(before == repo.all_contents(), "{script}");
    }
}

#[test]
fn variables_that_name_any_worktree_lead_into_the_copy() {
    let mut repo = Repo::fixed();
    repo.sh(r#"git worktree add -q --detach ../other && ln -s "$PWD" ../alias"#);
    let (path, outside) = (repo.path.display().to_string(), repo.outside.clone());
    repo.set("OTHER", outside.join("other"))
        .set("ALIAS", outside.join("alias/tests"))
        .set("URL", format!("db:///{path}/c"));
    let before = repo.all_contents();
    repo.prove(&[&format!(r#"touch "$OTHER/a" "$ALIAS/b" "${{URL#db:///}}" && ls a tests/b c && {RUN}"#)])
        .proves();
    assert!(before == repo.all_contents());
}

#[test]
fn only_declared_siblings_come_along_and_as_copies() {
    let repo = Repo::fixed();
    let manifest = format!(
        r#"{{"scripts": {{"deploy": "cp a ../site"}}, "dependencies": {{"a": "file:../a", "b": "file:{}/b"}}}}"#,
        repo.outside.display()
    );
    repo.write(&[
        ("package.json", &manifest),
        ("../a/index.js", ""),
        ("../b/index.js", ""),
        ("../site/index.html", ""),
    ]);
    repo.sh("git add package.json && git commit -qm manifest && git branch -f main");
    let before = repo.all_contents();
    let declared = r#"$(sed 's/.*file:\(.*\)".*/\1/' package.json)"#;
    repo.prove(&[&format!(
        "rm ../a/index.js {declared}/index.js; test ! -e ../site && test -d ../a && {RUN}"
    )])
    .proves();
    assert!(before == repo.all_contents());
}

#[test]
fn what_a_side_writes_deep_in_the_packages_never_reaches_the_other() {
    let repo = Repo::fixed();
    repo.write(&[("node_modules/a/lib/cache", ""), ("node_modules/a/lib/gone", "")]);
    let cached = "cd node_modules/a/lib; [ -s cache ] || { rm gone || exit 127; cp ../../../lib.sh cache; }; . ./cache; [ $(add 2 3) = 5 ]";
    repo.prove(&[cached]).proves();
    repo.prove(&[cached]).proves();
}

#[test]
fn the_copy_of_packages_keeps_their_hard_links() {
    let repo = Repo::fixed();
    repo.write(&[("node_modules/a/big", "x")]).sh("ln node_modules/a/big node_modules/twin");
    repo.prove(&[&format!(
        "[ node_modules/twin -ef node_modules/a/big ] && echo y > node_modules/twin && {RUN}"
    )])
    .proves();
}

#[test]
fn an_environment_that_is_not_ignored_is_no_part_of_the_change() {
    let repo = Repo::fixed();
    repo.write(&[("env/pyvenv.cfg", ""), ("env/lib/a.py", "")]);
    assert_eq!(repo.prove(&[RUN]).proves().value()["hints"]["changedFiles"], 2);
}

#[test]
fn the_cache_keeps_no_untracked_file_that_is_gone() {
    let repo = Repo::fixed();
    repo.write(&[("notes.env", "my-own-words")]).prove(&[RUN]).proves();
    let blob = repo.sh("git hash-object notes.env && rm notes.env && git checkout -q lib.sh").out;
    repo.prove(&[RUN]).gives("inconclusive", "no-fix");
    repo.sh(&format!(
        r#"cd "$XDG_CACHE_HOME"/*/* && ! grep -r my-own-words . && ! git --git-dir git cat-file -e {blob}"#
    ));
}

#[test]
fn the_cache_drops_checkouts_that_are_gone_and_then_the_least_recently_used() {
    let repo = Repo::fixed();
    repo.sh("mkdir node_modules && head -c 2000000 /dev/urandom > node_modules/big && for n in a b c; do cp -R . ../$n; done");
    let slots_after = |checkout: &str| {
        repo.sh(&format!("cd ../{checkout} && git regression-proof prove --repeat 1 '{RUN}'"));
        repo.sh(r#"for lock in "$XDG_CACHE_HOME"/*/*/lock; do basename "$(cat "$lock")"; done | sort | tr -d '\n'"#).out
    };
    assert_eq!([slots_after("a"), slots_after("b")], ["a", "ab"]);
    repo.write(&[("../c/.regression-proof/config.json", r#"{"cacheLimitMb": 5}"#)]);
    assert_eq!(slots_after("c"), "bc");
    repo.sh("rm -rf ../c");
    assert_eq!(slots_after("a"), "ab");
}

#[test]
fn body_output_keeps_the_authors_text_and_refuses_other_files() {
    let repo = Repo::fixed();
    repo.write(&[("pr.md", "\u{feff}My words.\r\n"), ("new.py", "x = 1\n")]).prove(&[RUN]).proves();
    repo.sh("for n in 1 2; do git regression-proof body -o pr.md && echo More. >> pr.md || exit; done");
    let text = repo.read("pr.md");
    assert!(
        text.starts_with("\u{feff}My words.\r\n\r\n<!--") && text.ends_with("-->\r\nMore.\nMore.\n"),
        "{text}"
    );
    assert_eq!(text.matches("## Regression Evidence").count(), 1);
    for file in ["README.md", "lib.sh", "new.py"] {
        repo.isolated(&["body", "-o", file]).exits(2).says("was not written");
    }
}

#[test]
fn unresolved_conflicts_are_named_and_nothing_runs() {
    let repo = Repo::fixed();
    repo.commit(&[]).sh("git switch -q main");
    repo.commit(&[("lib.sh", "other\n")]).sh("git switch -q fix && ! git merge -q main");
    for subcommand in ["prove", "red", "green"] {
        repo.json(&[subcommand, RUN]).exits(3).says("unresolved conflicts: lib.sh");
    }
}

#[test]
fn an_error_does_not_echo_a_secret() {
    let token = format!("ghp_{}", "aB3d".repeat(9));
    let refusal = Repo::fixed().json(&["red", "--red-match", &format!("({token}"), RUN]).exits(2);
    assert!(refusal.out.contains("[redacted]") && !(refusal.out + &refusal.err).contains(&token));
}

#[test]
fn a_hook_in_the_config_does_not_run() {
    let repo = Repo::fixed();
    repo.sh(r#"git config --global hook.mine.event post-index-change && git config --global hook.mine.command 'touch "$OUTSIDE/hooked"'"#);
    repo.json(&["prove", RUN]).proves();
    assert!(!repo.outside.join("hooked").exists());
}

#[test]
fn each_run_has_a_short_temporary_folder_of_its_own() {
    let mut repo = Repo::fixed();
    let long = repo.outside.join("t".repeat(100));
    let command = format!(
        r#"[ ${{#TMPDIR}} -lt 50 ] && mkdir "$TMPDIR/made" && echo "$TMPDIR" > "$OUTSIDE/last" && {RUN}"#
    );
    repo.set("TMPDIR", long).sh(r#"mkdir "$TMPDIR""#);
    repo.prove(&[&command]).proves();
    repo.sh(r#"test ! -e "$(cat ../last)""#);
}
