# shellcheck shell=bash
# Installs the pinned test runners under target/tools, and puts them on PATH. Source it at the top level.

export PROOF_TOOLS="$PWD/target/tools"
export PYTEST_PIN=pytest==9.2.0
python_pins=("$PYTEST_PIN" uv==0.14.0 poetry==2.5.4 django==5.2.20)
node_pins=(jest@30.5.2 vitest@3.2.7 mocha@11.8.0 tape@5.12.0 pnpm@10.34.10 @yarnpkg/cli-dist@4.19.0)

# once NAME COMMAND...: runs the command, unless it has succeeded with the same words before.
once() {
    local stamp="$PROOF_TOOLS/$1.done"
    shift
    [[ -e $stamp && $(<"$stamp") == "$*" ]] && return
    "$@"
    echo "$*" >"$stamp"
}

# need PROGRAM PACKAGE: a program that is not on PATH comes from conda-forge.
need() {
    PATH="$PATH:$PROOF_TOOLS/$1/bin"
    command -v "$1" >/dev/null && return
    if ! command -v micromamba >/dev/null; then
        echo "$1 is missing. Install it, or install micromamba and run this again." >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$PROOF_TOOLS/$1" --channel conda-forge "$2"
}

install_python_tools() {
    python3 -m venv "$PROOF_TOOLS/python"
    "$PROOF_TOOLS/python/bin/pip" install --quiet --disable-pip-version-check "$@"
}

mkdir -p "$PROOF_TOOLS/bin"
need python3 python=3.12
need npm nodejs=22
need go go-nocgo=1.26.3
need git-lfs git-lfs=3.7.0
once python install_python_tools "${python_pins[@]}"
once node npm install --silent --no-audit --no-fund --prefix "$PROOF_TOOLS/node" "${node_pins[@]}"
ln -sf "$PROOF_TOOLS"/python/bin/{uv,poetry} "$PROOF_TOOLS"/node/node_modules/.bin/{pnpm,yarn} "$PROOF_TOOLS/bin"
export PATH="$PROOF_TOOLS/bin:$PATH" UV_CACHE_DIR="$PROOF_TOOLS/uv-cache" UV_LINK_MODE=copy
export GOCACHE="$PROOF_TOOLS/go-cache" GOTELEMETRY=off npm_config_cache="$PROOF_TOOLS/npm-cache"
