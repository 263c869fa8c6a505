- id: regression-proof
  name: git regression-proof
  description: Holds up a push of a fix whose test does not show the bug.
  entry: git regression-proof prove --gate --if-stale --quiet
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
