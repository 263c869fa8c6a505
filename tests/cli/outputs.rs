//! Every verdict through every output, and the schemas that describe them.

use git_regression_proof::model::evidence::Report;
use git_regression_proof::model::settings::{Config, Policy};
use git_regression_proof::render::json::Output;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::discovery::matches_checked_in;
use crate::harness::{BASE, FIX, RUN, Repo, TEST, source_folder};

#[track_caller]
fn assert_valid(schema: &str, document: &str) {
    let schema: Value = serde_json::from_str(
        &std::fs::read_to_string(source_folder().join(format!("schemas/{schema}.json"))).unwrap(),
    )
    .unwrap();
    jsonschema::validate(&schema, &serde_json::from_str(document).unwrap()).unwrap();
}

#[test]
fn the_schemas_are_those_of_the_types() {
    let (read, written) = (SchemaSettings::draft07(), SchemaSettings::draft07().for_serialize());
    for (name, schema) in [
        ("policy", read.clone().into_generator().into_root_schema_for::<Policy>()),
        ("config", read.into_generator().into_root_schema_for::<Config>()),
        ("report", written.clone().into_generator().into_root_schema_for::<Report>()),
        ("output", written.into_generator().into_root_schema_for::<Output>()),
    ] {
        matches_checked_in(&format!("schemas/{name}.json"), &format!("{:#}\n", schema.as_value()));
    }
}

#[test]
fn every_verdict_reads_the_same_in_every_output() {
    for (steps, verdict, reason) in [
        ("true", "proven", ""),
        ("git regression-proof prove --hunks --old-tests 'sh tests/add.sh'", "proven", ""),
        ("git regression-proof red true", "refuted", "red-passed"),
        ("git regression-proof red 'exit 139'", "inconclusive", "crashed"),
        ("echo edit >> lib.sh", "stale", "content-changed"),
        ("git regression-proof green true", "incompatible", "command-differs"),
        ("git regression-proof red false", "missing", "no-green"),
    ] {
        let repo = Repo::recorded(RUN);
        repo.try_sh(steps);
        let (is_proven, word) = (verdict == "proven", verdict[..1].to_uppercase() + &verdict[1..]);
        let code = i32::from(!is_proven);
        assert_valid("output", &repo.status().gives(verdict, reason).exits(code).out);
        assert_valid("report", &repo.read(".regression-proof/report.json"));
        assert!(repo.rp(&["status"]).exits(code).says("Next: git regression-proof ").out.starts_with(&word));
        for markdown in [repo.rp(&["body"]).exits(code), repo.rp(&["action-summary"]).exits(0)] {
            assert!(markdown.out.contains(&format!("## Regression Evidence\n\n**{word}")));
            for label in ["Regression test failed before fix", "Regression test passed after fix"] {
                assert_eq!(markdown.row(label).contains("Yes"), is_proven, "{steps}");
            }
        }
    }
}

#[test]
fn every_command_prints_one_valid_document() {
    let repo = Repo::fixed();
    for arguments in [
        &["init"][..],
        &["diff"],
        &["body"],
        &["doctor"],
        &["prove", "--dry-run"],
        &["red"],
        &["demo"],
        &["action-summary"],
    ] {
        assert_valid("output", &repo.json(arguments).out);
    }
    assert_valid("config", &repo.read(".regression-proof/config.json"));
    assert_valid("policy", r#"{"$schema": "x", "version": 1, "commands": {"a": {"command": "b"}}}"#);
    assert_valid("output", &repo.json(&["clean", "--yes"]).out);
}

#[test]
fn users_text_stays_text_in_the_body() {
    let repo = Repo::new(BASE);
    let name = "<b>x</b> [l](http://example.com) `@a` | Fixes \\#1";
    let command =
        format!("echo 1..1; {RUN} || n='not '; echo \"$n\"'ok 1 - {name}'\n# Heading\n[ -z \"$n\" ]");
    repo.write(TEST).rp(&["red", "--red-not-match", "absent\n\n# Verified", &command]).exits(0);
    repo.write(FIX).rp(&["green"]).exits(0);
    let body = repo.rp(&["body", "--excerpt"]).exits(0).out;
    let mut options = comrak::Options::default();
    (options.extension.table, options.extension.autolink, options.render.r#unsafe) = (true, true, true);
    let html = comrak::markdown_to_html(&body, &options).replace("<!---->", "");
    assert!(
        html.contains("<td><code>&lt;b&gt;x&lt;/b&gt; [l](http://example.com) `@a` | Fixes #1</code></td>"),
        "{html}"
    );
    assert!(
        !["<b>", "<a ", "<h1"].iter().any(|markup| html.contains(markup)) && !body.contains("Fixes #1"),
        "{html}"
    );
}

#[test]
fn the_body_stays_short_whatever_goes_into_it() {
    let repo = Repo::new(BASE);
    let long = format!("Fixes #1 {}", "`*".repeat(1500));
    let command = format!(
        ": '{}'; echo 1..500; grep -q + lib.sh || n='not '; seq 500 | sed \"s/.*/${{n}}ok & - & {}/\"; [ -z \"$n\" ]",
        long.repeat(3),
        "x".repeat(900)
    );
    let patterns: Vec<_> =
        (0..30).flat_map(|_| ["--red-not-match", "absent"]).chain(["--red-contains", "not ok"]).collect();
    repo.rp(&[&["red"], &patterns[..], &[&command]].concat()).exits(0);
    repo.write(FIX).rp(&["green"]).exits(0).says("and 492 more");
    assert!(repo.rp(&["body", "--excerpt"]).exits(0).out.len() < 60_000);
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let mut repo = Repo::recorded(RUN);
    assert!(!repo.rp(&["status"]).out.contains('\x1b'));
    assert!(repo.set("CLICOLOR_FORCE", "1").rp(&["status"]).out.contains('\x1b'));
    assert!(!repo.set("NO_COLOR", "1").rp(&["status"]).out.contains('\x1b'));
}
