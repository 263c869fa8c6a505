name: git regression-proof
description: Show that a pull request's test fails without its fix and passes with it
branding:
  icon: check-circle
  color: green

inputs:
  gate:
    description: Fail only for a change that claims to be a fix and gets an answer that the policy refuses.
    default: "false"
  install:
    description: Let each side download and install its own dependencies.
    default: "false"
  command:
    description: The test command, for sh -c. By default it is inferred from the change.
  command-id:
    description: Take the command from the base's policy file.
  red-ref:
    description: The commit that has the test but not the fix. Without it, red is built from the change.
  green-ref:
    description: The commit that has the fix. By default the pull request's head, else HEAD.
  base:
    description: The branch that the change is for. By default the pull request's base.
  cwd:
    description: The folder to run in, from the top level.
  setup-command:
    description: Commands to run on each side before the test, one a line.
  setup-artifact-policy:
    description: What setup may change. One of ignored-only (the default), no-changes and allow-listed.
  allow-setup-change:
    description: Under allow-listed, globs that setup may also change, one a line.
  red-match:
    description: Regular expressions that red's output must match, one a line.
  red-not-match:
    description: Regular expressions that red's output must not match, one a line.
  red-contains:
    description: Texts that red's output must contain, one a line.
  expect:
    description: Declare that the bug is a build-error, a crash, a timeout or a new-name, or is intermittent.
  timeout-ms:
    description: The time limit of one run, in milliseconds.
  repeat:
    description: How often to run each side.
  junit:
    description: A glob of the JUnit XML files that the command writes.
  test:
    description: Globs of changed files that count as tests, one a line.
  fix:
    description: Globs of changed files that count as the fix, one a line.
  borrow:
    description: Globs of ignored files to copy from the checkout, one a line.
  allow-write:
    description: Folders outside the scratch copy that the tests may write to, one a line.
  no-borrow:
    description: Use nothing that is installed in the checkout.
    default: "false"
  old-tests:
    description: Show the base's tests that the change rewrote or deleted.
    default: "true"
  suite:
    description: Run the project's whole suite too, to find any test that the change breaks or drops.
    default: "false"
  hunks:
    description: Show which hunks of the fix the test pins.
    default: "false"
  hunks-budget-ms:
    description: The time that hunks may take in all, in milliseconds.
  advisory:
    description: Write the summary, but do not fail the job over the verdict.
    default: "false"
  only-build:
    description: Get the tool and prove nothing. On the default branch, this fills the cache for every pull request.
    default: "false"

outputs:
  verdict:
    description: One of proven, refuted, inconclusive, stale, missing (the gate ran nothing) and error.
    value: ${{ steps.proof.outputs.verdict }}
  reason:
    description: Why it is not proven, such as red-passed.
    value: ${{ steps.proof.outputs.reason }}
  gate:
    description: With the input gate, one of passed, failed, unchecked, waived and not-applicable. It is failed after any error.
    value: ${{ steps.proof.outputs.gate }}

runs:
  using: composite
  steps:
    - id: release
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" download
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
    - id: cache
      if: steps.release.outputs.installed != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/git-regression-proof/bin
        key: git-regression-proof-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.key }}
    - id: build
      if: steps.release.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" build
    # Saved now, before the change's tests could touch it.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/git-regression-proof/bin
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: proof
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        PROOF_BINARY: ${{ runner.temp }}/git-regression-proof/bin/git-regression-proof
        PULL_HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
        PULL_BASE: ${{ github.event.pull_request.base.ref || github.event.repository.default_branch }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_COMMAND_ID: ${{ inputs.command-id }}
        INPUT_RED_REF: ${{ inputs.red-ref }}
        INPUT_GREEN_REF: ${{ inputs.green-ref }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CWD: ${{ inputs.cwd }}
        INPUT_SETUP_COMMAND: ${{ inputs.setup-command }}
        INPUT_SETUP_ARTIFACT_POLICY: ${{ inputs.setup-artifact-policy }}
        INPUT_ALLOW_SETUP_CHANGE: ${{ inputs.allow-setup-change }}
        INPUT_RED_MATCH: ${{ inputs.red-match }}
        INPUT_RED_NOT_MATCH: ${{ inputs.red-not-match }}
        INPUT_RED_CONTAINS: ${{ inputs.red-contains }}
        INPUT_EXPECT: ${{ inputs.expect }}
        INPUT_TIMEOUT_MS: ${{ inputs.timeout-ms }}
        INPUT_REPEAT: ${{ inputs.repeat }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_FIX: ${{ inputs.fix }}
        INPUT_BORROW: ${{ inputs.borrow }}
        INPUT_ALLOW_WRITE: ${{ inputs.allow-write }}
        INPUT_NO_BORROW: ${{ inputs.no-borrow }}
        INPUT_OLD_TESTS: ${{ inputs.old-tests }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_HUNKS: ${{ inputs.hunks }}
        INPUT_HUNKS_BUDGET_MS: ${{ inputs.hunks-budget-ms }}
        INPUT_ADVISORY: ${{ inputs.advisory }}
        INPUT_ONLY_BUILD: ${{ inputs.only-build }}
