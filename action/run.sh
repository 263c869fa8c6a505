#!/usr/bin/env bash
# The Action's main step. Inputs come from the environment, and are only ever passed on as arguments.
set -euo pipefail

[[ ${INPUT_ONLY_BUILD:-} != true ]] || exit 0

arguments=(--json)

value() {
    [[ -z $2 ]] || arguments+=("--$1=$2")
}

lines() {
    local line
    while IFS= read -r line; do
        value "$1" "${line%$'\r'}"
    done <<<"$2"
}

# Anything but true or false is passed on, so that the tool refuses it by name.
switch() {
    case $2 in
    true) arguments+=("--$1") ;;
    false) ;;
    *) value "$1" "$2" ;;
    esac
}

is_commit() {
    git rev-parse --quiet --verify --end-of-options "$1^{commit}" >/dev/null 2>&1
}

# In a CI checkout, most branches exist only as remote ones.
ref() {
    if [[ -n $2 ]] && ! is_commit "$2" && is_commit "origin/$2"; then
        value "$1" "origin/$2"
    else
        value "$1" "$2"
    fi
}

subcommand=prove
[[ -z ${INPUT_RED_REF:-} ]] || subcommand=verify-commits
ref red-ref "${INPUT_RED_REF:-}"
# HEAD is GitHub's merge commit, where the test could pass thanks to the base's newer commits.
ref green-ref "${INPUT_GREEN_REF:-${PULL_HEAD:-HEAD}}"
# In a merge queue, the changes ahead of this one are part of its base.
ref base "${INPUT_BASE:-${QUEUE_BASE:-${PULL_BASE:+origin/$PULL_BASE}}}"
value command-id "${INPUT_COMMAND_ID:-}"
value cwd "${INPUT_CWD:-}"
value setup-artifact-policy "${INPUT_SETUP_ARTIFACT_POLICY:-}"
value expect "${INPUT_EXPECT:-}"
value timeout-ms "${INPUT_TIMEOUT_MS:-}"
value repeat "${INPUT_REPEAT:-}"
value junit "${INPUT_JUNIT:-}"
value hunks-budget-ms "${INPUT_HUNKS_BUDGET_MS:-}"
lines setup-command "${INPUT_SETUP_COMMAND:-}"
lines allow-setup-change "${INPUT_ALLOW_SETUP_CHANGE:-}"
lines red-match "${INPUT_RED_MATCH:-}"
lines red-not-match "${INPUT_RED_NOT_MATCH:-}"
lines red-contains "${INPUT_RED_CONTAINS:-}"
lines test "${INPUT_TEST:-}"
lines fix "${INPUT_FIX:-}"
lines borrow "${INPUT_BORROW:-}"
lines allow-write "${INPUT_ALLOW_WRITE:-}"
switch gate "${INPUT_GATE:-}"
switch install "${INPUT_INSTALL:-}"
switch no-borrow "${INPUT_NO_BORROW:-}"
switch old-tests "${INPUT_OLD_TESTS:-true}"
switch suite "${INPUT_SUITE:-}"
switch hunks "${INPUT_HUNKS:-}"
[[ -z ${INPUT_COMMAND:-} ]] || arguments+=(-- "$INPUT_COMMAND")

# The tests may be those of an Action, which would take these for its own.
binary=$PROOF_BINARY advisory=${INPUT_ADVISORY:-}
unset PROOF_BINARY PULL_HEAD PULL_BASE QUEUE_BASE "${!INPUT_@}"

result=$(mktemp "$RUNNER_TEMP/regression-proof.XXXXXX")
code=0
"$binary" "$subcommand" "${arguments[@]}" >"$result" || code=$?
"$binary" action-summary --result "$result"

# An error fails even an advisory job, or nobody would notice it.
if [[ $advisory == true ]] && grep -q '^{"version":[0-9]*,"verdict":' "$result"; then
    exit 0
fi
exit "$code"
