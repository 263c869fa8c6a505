# shellcheck shell=bash
# Installs the real test runners under target/tools, and puts them on PATH. Source it at the top level.
# What cannot be installed is added to `missing`. With PROOF_USE_APT=1, Debian's packages are installed too.

export PROOF_TOOLS="$PWD/target/tools"
export PYTEST_PIN=pytest==9.2.0
python_pins=("$PYTEST_PIN" uv==0.14.0 poetry==2.5.4 django==5.2.20 maturin==1.17.3 pre-commit==4.3.0)
node_pins=(jest@30.5.2 vitest@5.1.2 mocha@12.0.3 ava@8.6.0 uvu@0.5.6 tape@5.12.0 typescript@7.1.2 pnpm@10.34.10 @yarnpkg/cli-dist@4.19.0)
missing=()

# once NAME COMMAND...: runs the command, unless it has succeeded with the same words before.
once() {
    local stamp="$PROOF_TOOLS/$1.done"
    shift
    [[ -e $stamp && $(<"$stamp") == "$*" ]] && return
    "$@" && echo "$*" >"$stamp"
}

has() {
    command -v "$1" >/dev/null
}

from_conda() {
    has micromamba && once "conda-$1" micromamba create --yes --quiet --prefix "$PROOF_TOOLS/$1" --channel conda-forge "$2" </dev/null
}

from_debian() {
    local as_root=()
    [[ ${PROOF_USE_APT:-} == 1 ]] && has apt-get || return
    [[ $EUID == 0 ]] || as_root=(sudo)
    [[ -n ${has_package_lists:-} ]] || "${as_root[@]}" apt-get update --quiet=2
    has_package_lists=1
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 --no-install-recommends "$@" </dev/null >/dev/null
}

# need PROGRAM CONDA-PACKAGE [DEBIAN-PACKAGE...]: either kind of package may be empty.
need() {
    PATH="$PATH:$PROOF_TOOLS/$1/bin"
    has "$1" || { [[ -n ${3:-} ]] && from_debian "${@:3}"; } || { [[ -n $2 ]] && from_conda "$1" "$2"; } || missing+=("$1")
}

install_python_tools() {
    python3 -m venv "$PROOF_TOOLS/python" && "$PROOF_TOOLS/python/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# The newest vitest and ava need a recent Node.js.
has_a_recent_node() {
    has npm && node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 100 + minor < 2220 ? 1 : 0)'
}

mkdir -p "$PROOF_TOOLS/bin"
PATH="$PROOF_TOOLS/bin:$PATH"
need python3 python=3.12
need go go-nocgo=1.26.3
need git-lfs git-lfs=3.7.0
need make make
need cmake cmake=3.31.8
need meson meson meson
need mvn maven maven default-jdk-headless
need gradle gradle=9.3.1
need ruby ruby ruby
need rspec '' ruby-rspec ruby-test-unit ruby-minitest
need phpunit '' phpunit
need composer '' composer
need prove perl
need bats bats-core bats
need busted '' lua-busted
need automake automake automake autoconf
need mix '' elixir
need bun bun=1.3.11
need deno deno=2.8.0
[[ -e /usr/include/gtest/gtest.h ]] || from_debian libgtest-dev g++ || missing+=(gtest)

has_a_recent_node || { from_conda node nodejs=24.16.0 && PATH="$PROOF_TOOLS/node/bin:$PATH"; } || true
if has_a_recent_node && once node-runners npm install --silent --no-audit --no-fund --prefix "$PROOF_TOOLS/runners" "${node_pins[@]}"; then
    ln -sf "$PROOF_TOOLS"/runners/node_modules/.bin/{pnpm,yarn} "$PROOF_TOOLS/bin"
else
    missing+=(npm)
fi
if has python3 && once python install_python_tools "${python_pins[@]}"; then
    ln -sf "$PROOF_TOOLS"/python/bin/{uv,poetry,maturin,pre-commit} "$PROOF_TOOLS/bin"
else
    missing+=(pytest)
fi
export PATH UV_CACHE_DIR="$PROOF_TOOLS/uv-cache" UV_LINK_MODE=copy GRADLE_USER_HOME="$PROOF_TOOLS/gradle-home"
export GOCACHE="$PROOF_TOOLS/go-cache" npm_config_cache="$PROOF_TOOLS/npm-cache"
