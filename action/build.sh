#!/usr/bin/env bash
# Builds the binary from the Action's own checkout, or writes the key under which it is cached.
set -euo pipefail
# Not in the workspace, whose rust-toolchain and .cargo/config.toml belong to the change.
cd "$(dirname "$0")/.."

case $1 in
key)
    sources=$(find Cargo.toml Cargo.lock src templates -type f -exec shasum -a 256 {} + | LC_ALL=C sort | shasum -a 256)
    echo "key=${ImageOS:-}-${sources%% *}" >>"$GITHUB_OUTPUT"
    ;;
build)
    cargo install --locked --force --path . --root "$RUNNER_TEMP/git-regression-proof"
    ;;
esac
