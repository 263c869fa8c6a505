//! The pull request that a CI job is for, from what GitHub Actions and GitLab CI give a job.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::environment::{in_github_actions, variable};
use crate::error::{Error, Result};
use crate::model::claim::PullRequest;
use crate::model::text::decode;

/// Why a CI job runs.
#[derive(Debug, PartialEq, Eq)]
pub enum Trigger {
    PullRequest(PullRequest),
    MergeQueue,
    Other,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Event {
    pull_request: Option<Request>,
    merge_group: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object for the pull request")]
struct Request {
    title: Option<String>,
    body: Option<String>,
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object for a label")]
struct Label {
    name: String,
}

pub fn trigger() -> Result<Trigger> {
    if !in_github_actions() {
        return Ok(on_gitlab());
    }
    if variable("GITHUB_EVENT_NAME").is_some_and(|it| it == "merge_group") {
        return Ok(Trigger::MergeQueue);
    }
    let Some(path) = variable("GITHUB_EVENT_PATH") else { return Ok(on_gitlab()) };
    // To go on without the title and the labels would let a fix through unseen.
    std::fs::read(&path)
        .map_err(|cause| cause.to_string())
        .and_then(|bytes| on_github(&decode(&bytes)))
        .map_err(|cause| {
            Error::usage(format!("cannot read the event file {path}, which GITHUB_EVENT_PATH names: {cause}"))
                .help("run the job again; in a container, mount that file too, or unset the variable")
        })
}

fn on_github(event: &str) -> Result<Trigger, String> {
    Ok(match serde_json::from_str(event).map_err(|cause| cause.to_string())? {
        Event { pull_request: Some(request), .. } => Trigger::PullRequest(PullRequest {
            title: request.title.unwrap_or_default(),
            text: request.body.unwrap_or_default(),
            labels: request.labels.into_iter().flatten().map(|label| label.name).collect(),
            is_on_gitlab: false,
        }),
        Event { merge_group: Some(_), .. } => Trigger::MergeQueue,
        Event { .. } => Trigger::Other,
    })
}

fn on_gitlab() -> Trigger {
    let parts = ["EVENT_TYPE", "TITLE", "DESCRIPTION", "LABELS"]
        .map(|it| variable(&format!("CI_MERGE_REQUEST_{it}")));
    match parts {
        [Some(kind), ..] if kind == "merge_train" => Trigger::MergeQueue,
        [_, None, None, None] => Trigger::Other,
        [_, title, text, labels] => Trigger::PullRequest(PullRequest {
            title: title.unwrap_or_default(),
            text: text.unwrap_or_default(),
            labels: labels.iter().flat_map(|it| it.split(',')).map(str::to_owned).collect(),
            is_on_gitlab: true,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_is_cut_or_has_another_shape_is_an_error() {
        let event = r#"{"action": "edited", "pull_request": {"title": "Fix", "body": null, "labels": [{"name": "bug"}]}}"#;
        let expected =
            PullRequest { title: "Fix".into(), labels: vec!["bug".into()], ..PullRequest::default() };
        assert_eq!(on_github(event), Ok(Trigger::PullRequest(expected)));
        assert!((0..event.len()).all(|end| on_github(&event[..end]).is_err()));
        for other in ["[]", "null", r#"{"pull_request": 1}"#, r#"{"pull_request": {"labels": ["bug"]}}"#] {
            assert!(on_github(other).is_err(), "{other}");
        }
        assert_eq!(on_github(r#"{"ref": "refs/heads/main"}"#), Ok(Trigger::Other));
    }
}
