//! What a step's new home folder shares with the real one. All paths are from the home folder.

/// Toolchains, version managers and their settings. Steps only read them.
pub const TOOLS: &[&str] = &[
    ".asdf",
    ".bun",
    ".bundle",
    ".bunfig.toml",
    ".cabal",
    ".cache/Cypress",
    ".cache/ms-playwright",
    ".cache/puppeteer",
    ".cargo",
    ".composer",
    ".conda",
    ".condarc",
    ".config/composer",
    ".config/git",
    ".config/go/env",
    ".config/mise",
    ".config/pip",
    ".config/pnpm",
    ".config/pypoetry",
    ".config/uv",
    ".deno",
    ".docker",
    ".dotnet",
    ".fnm",
    ".gem",
    ".gemrc",
    ".ghcup",
    ".gitignore_global",
    ".goenv",
    ".jdks",
    ".jenv",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/gem",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv",
    ".local/share/virtualenvs",
    ".local/state/mise",
    ".luarocks",
    ".mix",
    ".netrc",
    ".nix-profile",
    ".nodenv",
    ".npmrc",
    ".nvm",
    ".opam",
    ".perlbrew",
    ".phpenv",
    ".pip",
    ".pixi",
    ".plenv",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".stack",
    ".tool-versions",
    ".volta",
    ".yarnrc",
    ".yarnrc.yml",
    "Library/Application Support/go/env",
    "Library/Java",
    "Library/Python",
    "perl5",
    "sdk",
];

/// The same, in the home folder that the JVM knows.
pub const JVM_TOOLS: &[&str] = &[".m2", ".sbt"];

/// Builds hold these folders' paths, so each is named outright. Through a link, everything would be built again.
pub const NAMED_OUTRIGHT: &[(&str, &str)] =
    &[("CARGO_HOME", ".cargo"), ("GOPATH", "go"), ("PNPM_HOME", PNPM_HOME), ("RUSTUP_HOME", ".rustup")];

/// Files that the new home starts with. In a home that it has never seen, Go starts a process for its telemetry.
pub const FILES: &[(&str, &str)] =
    &[(".config/go/telemetry/mode", "off"), ("Library/Application Support/go/telemetry/mode", "off")];

const PNPM_HOME: &str = if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" };

/// A package manager's download or build cache. Steps may write to it.
pub struct SharedCache {
    /// `.cache` stands for the system's usual folder of caches.
    pub path: &'static str,
    /// The variables that move it, the strongest first, each with what follows its value.
    pub moved_by: &'static [(&'static str, &'static str)],
    /// If the project has one of these files, the cache is made where there is none yet.
    pub wanted_by: &'static [&'static str],
    pub is_the_jvms: bool,
    /// It holds no downloads, so an empty one can stand in for one that is read-only.
    pub is_for_builds: bool,
}

const fn cache(
    path: &'static str,
    moved_by: &'static [(&'static str, &'static str)],
    wanted_by: &'static [&'static str],
) -> SharedCache {
    SharedCache { path, moved_by, wanted_by, is_the_jvms: false, is_for_builds: false }
}

const fn for_builds(mut cache: SharedCache) -> SharedCache {
    cache.is_for_builds = true;
    cache
}

const fn of_the_jvm(mut cache: SharedCache) -> SharedCache {
    cache.is_the_jvms = true;
    cache
}

const PYTHON: &[&str] = &["pyproject.toml", "requirements.txt", "setup.py"];
const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts"];

pub const CACHES: &[SharedCache] = &[
    cache(".bun/install/cache", &[("BUN_INSTALL_CACHE_DIR", "")], &["bun.lock", "bun.lockb"]),
    cache(".cache/composer", &[("COMPOSER_CACHE_DIR", "")], &["composer.json"]),
    cache(".cache/deno", &[("DENO_DIR", "")], &["deno.json", "deno.jsonc"]),
    cache(".cache/node/corepack", &[("COREPACK_HOME", "")], &[]),
    cache(".cache/node-gyp", &[], &[]),
    cache(".cache/pip", &[("PIP_CACHE_DIR", "")], PYTHON),
    cache(".cache/pnpm", &[], &["pnpm-lock.yaml"]),
    cache(".cache/pypoetry", &[("POETRY_CACHE_DIR", "")], &["poetry.lock"]),
    cache(".cache/uv", &[("UV_CACHE_DIR", "")], PYTHON),
    cache(".cache/yarn", &[("YARN_CACHE_FOLDER", "")], &["yarn.lock"]),
    cache(".cargo/.package-cache", &[("CARGO_HOME", ".package-cache")], &[]),
    cache(".cargo/.package-cache-mutate", &[("CARGO_HOME", ".package-cache-mutate")], &[]),
    cache(".cargo/git", &[("CARGO_HOME", "git")], &["Cargo.toml"]),
    cache(".cargo/registry", &[("CARGO_HOME", "registry")], &["Cargo.toml"]),
    cache(".conan2", &[("CONAN_HOME", "")], &[]),
    cache(".hex", &[("HEX_HOME", "")], &["mix.exs"]),
    cache(".npm", &[("npm_config_cache", ""), ("NPM_CONFIG_CACHE", "")], &["package.json"]),
    cache(".nuget", &[("NUGET_PACKAGES", "")], &[]),
    cache(".pub-cache", &[("PUB_CACHE", "")], &[]),
    cache(".yarn/berry", &[("YARN_GLOBAL_FOLDER", "")], &[".yarnrc.yml"]),
    cache(PNPM_HOME, &[("npm_config_store_dir", ""), ("PNPM_HOME", "")], &["pnpm-lock.yaml"]),
    cache("go/pkg/mod", &[("GOMODCACHE", ""), ("GOPATH", "pkg/mod")], &["go.mod"]),
    cache("go/pkg/sumdb", &[("GOPATH", "pkg/sumdb")], &["go.sum"]),
    for_builds(cache(".cache/ccache", &[("CCACHE_DIR", "")], &[])),
    for_builds(cache(".cache/go-build", &[("GOCACHE", "")], &["go.mod"])),
    for_builds(cache(".cache/sccache", &[("SCCACHE_DIR", "")], &[])),
    for_builds(cache(".ccache", &[], &[])),
    of_the_jvm(cache(".gradle", &[("GRADLE_USER_HOME", "")], GRADLE)),
    of_the_jvm(cache(".ivy2", &[], &[])),
    of_the_jvm(cache(".konan", &[], &[])),
    of_the_jvm(cache(".m2/repository", &[], &["pom.xml"])),
    of_the_jvm(cache(".m2/wrapper", &[], &["mvnw"])),
];

/// The file in which `go env -w` keeps variables, as `NAME=value`.
pub fn saved_variables_file(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let is_macos = cfg!(target_os = "macos");
    let in_home = || {
        Some(format!(
            "{}/{}",
            variable("HOME")?,
            if is_macos { "Library/Application Support" } else { ".config" }
        ))
    };
    // Go takes no notice of this variable on macOS.
    let configuration = variable("XDG_CONFIG_HOME").filter(|_| !is_macos).or_else(in_home);
    variable("GOENV").or(configuration.map(|folder| format!("{folder}/go/env")))
}
