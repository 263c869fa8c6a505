//! The settings that keep a step from downloading. Every step gets them all, since one tool often starts another.

use crate::model::job::Phase;

pub const SETTINGS: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("COMPOSER_DISABLE_NETWORK", "1"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("DENO_NO_UPDATE_CHECK", "1"),
    // Go would fetch a private module past the proxy.
    ("GONOPROXY", "none"),
    ("GOPROXY", "off"),
    ("HEX_OFFLINE", "1"),
    ("MISE_AUTO_INSTALL", "false"),
    // pnpm empties the lower-case name for its scripts, so a pnpm inside one would fetch the pinned version.
    ("NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("PIP_NO_INDEX", "1"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("UV_OFFLINE", "1"),
    ("UV_PYTHON_DOWNLOADS", "never"),
    ("YARN_ENABLE_NETWORK", "0"),
    ("npm_config_manage_package_manager_versions", "false"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("pnpm_config_offline", "true"),
    ("pnpm_config_pm_on_fail", "ignore"),
];

/// The discard port of this machine, where nothing listens.
const DEAD_PROXY: &str = "http://127.0.0.1:9";

/// For downloads that no setting turns off, such as a build script's own.
const NO_NETWORK: &[(&str, &str)] = &[
    ("ALL_PROXY", DEAD_PROXY),
    ("GIT_ALLOW_PROTOCOL", "file"),
    ("HTTPS_PROXY", DEAD_PROXY),
    ("HTTP_PROXY", DEAD_PROXY),
    ("NO_PROXY", ""),
    ("all_proxy", DEAD_PROXY),
    ("http_proxy", DEAD_PROXY),
    ("https_proxy", DEAD_PROXY),
    ("no_proxy", ""),
];

/// Tests keep their network.
pub fn variables(phase: Phase) -> impl Iterator<Item = (&'static str, &'static str)> {
    SETTINGS.iter().chain(NO_NETWORK.iter().filter(move |_| phase != Phase::Test)).copied()
}
