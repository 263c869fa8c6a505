#!/usr/bin/env node
// Starts the binary from the package for this platform, and ends as it ends.
"use strict";

const { spawn } = require("node:child_process");

const name = `git-regression-proof-${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`git-regression-proof: ${message}`);
  process.exit(4);
}

/** @returns {string} */
function binary() {
  if (process.platform === "win32") {
    fail("on Windows this tool needs WSL. Install and run it there, with a checkout inside WSL.");
  }
  try {
    return require.resolve(`${name}/git-regression-proof`);
  } catch {
    return fail(
      `the package ${name} is not installed. There are builds for Linux and macOS on x64 and arm64. ` +
        "On those, install again without --omit=optional.",
    );
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
/** @type {NodeJS.Signals[]} */
const signals = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];
for (const signal of signals) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exitCode = code ?? 5;
});
