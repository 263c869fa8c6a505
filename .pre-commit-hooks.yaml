- id: regression-proof
  name: git regression-proof
  description: Holds up a push of a fix whose test does not show the bug.
  # pre-commit names the commit that is pushed, or only its branch if the remote has none of its history.
  entry: sh -c 'exec git regression-proof prove --gate --if-stale --quiet --green-ref "${PRE_COMMIT_TO_REF:-${PRE_COMMIT_LOCAL_BRANCH:-HEAD}}" "$@"' --
  language: system
  minimum_pre_commit_version: "3.2.0"
  stages: [pre-push]
  always_run: true
  pass_filenames: false
