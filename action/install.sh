#!/usr/bin/env bash
# Gets the Action's binary: from the release that was built from these sources, or else by building them.
set -euo pipefail
# Not in the workspace, whose rust-toolchain and .cargo/config.toml belong to the change.
cd "$(dirname "$0")/.."

case $(uname -s) in
Linux) system=unknown-linux-musl ;;
Darwin) system=apple-darwin ;;
*)
    echo "git regression-proof runs on Linux and macOS, and on Windows it needs WSL. Give this job a Linux or macOS runner." >&2
    exit 1
    ;;
esac

# Small Linux images lack shasum, which needs Perl, and older macOS lacks sha256sum. Both print the same.
sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)

digest_of_the_sources() {
    find Cargo.toml Cargo.lock src templates -type f -exec "${sha256[@]}" {} + | LC_ALL=C sort | "${sha256[@]}" | cut -d ' ' -f 1
}

# Fails only if the archive is damaged. Where there is none for these sources, it installs nothing.
download() {
    local version name url
    version=$(sed -n '1,/^version/s/^version = "\(.*\)"/\1/p' Cargo.toml)
    name="git-regression-proof-$(uname -m | sed s/arm64/aarch64/)-$system-v$version"
    url="$RELEASES/v$version/$name.tar.gz"
    cd "$(mktemp -d "$RUNNER_TEMP/regression-proof.XXXXXX")"
    if ! curl --fail --silent --location --retry 2 --max-time 120 --remote-name "$url"; then
        echo "There is no archive at $url, so the tool is built from source."
    elif ! curl --fail --silent --location --retry 2 --max-time 120 --output expected "$url.sha256" ||
        [[ $("${sha256[@]}" "$name.tar.gz") != "$(<expected)" ]]; then
        echo "The archive at $url does not match its checksum, and is not used." >&2
        return 1
    elif tar -xzf "$name.tar.gz" && [[ $(<"$name/sources.sha256") != "$1" ]]; then
        echo "Release $version was built from other sources than this commit's, so the tool is built from source."
    else
        mkdir -p "$root/bin"
        cp "$name/git-regression-proof" "$root/bin"
        echo "installed=true" >>"$GITHUB_OUTPUT"
    fi
}

root="${RUNNER_TEMP:-}/git-regression-proof"
case $1 in
digest) digest_of_the_sources ;;
checksum) cd "$(dirname "$2")" && "${sha256[@]}" "$(basename "$2")" ;;
download)
    digest=$(digest_of_the_sources)
    echo "key=${ImageOS:-}-$digest" >>"$GITHUB_OUTPUT"
    download "$digest"
    ;;
build) cargo install --locked --force --path . --root "$root" ;;
esac
