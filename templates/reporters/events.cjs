// Reports each test's result to git regression-proof, one JSON object a line.
const fs = require("node:fs");

// Taken out of the environment, so that a runner inside a test does not report.
const path = process.env.REGRESSION_PROOF_EVENTS;
delete process.env.REGRESSION_PROOF_EVENTS;

/** @param {object} event */
exports.write = (event) => {
  if (path) fs.appendFileSync(path, `${JSON.stringify(event)}\n`);
};

/**
 * @param {string} name
 * @param {any} error
 * @param {boolean} inSetUp
 */
exports.failure = (name, error, inSetUp) => {
  const message = error?.message === undefined ? String(error) : `${error.name ?? "Error"}: ${error.message}`;
  return { name, status: "failed", message, trace: String(error?.stack ?? ""), inSetUp };
};
