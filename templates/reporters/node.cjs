// A reporter for `node --test`.
const { write, failure } = require("./events.cjs");

/** @param {any} test */
const isMarked = (test) => test.skip !== undefined || test.todo !== undefined || Boolean(test.expectFailure);

/** @param {AsyncIterable<{ type: string, data: any }>} source */
module.exports = async function* report(source) {
  /** @type {string[]} */
  const groups = [];
  let lastError = "";
  for await (const { type, data } of source) {
    if (type === "test:start") groups.splice(data.nesting, groups.length, data.name);
    if (type === "test:stderr") lastError = (lastError + data.message).slice(-4000);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const name = [...groups.slice(0, data.nesting), data.name].join(" > ");
    const error = data.details?.error;
    // A file that has no tests, or does not load, is reported as a test that is named after it.
    const isFile = data.nesting === 0 && /\.[cm]?[jt]sx?$/.test(name) && (data.file ?? name).endsWith(name);
    if (isFile || data.details?.type === "suite") {
      if (error && error.failureType !== "subtestsFailed") {
        write({ error: isFile ? lastError : String(error.cause?.stack ?? error), crashed: Boolean(error.signal), file: name });
      }
    } else if (isMarked(data) || error?.failureType === "cancelledByParent") {
      write({ name, status: "skipped", message: [data.skip, data.todo].find((it) => typeof it === "string") });
    } else if (!error) {
      write({ name, status: "passed", retried: data.details?.attempt > 0 });
    } else if (error.failureType !== "subtestsFailed") {
      write(failure(name, error.cause ?? error, error.failureType === "hookFailed"));
    }
  }
  write({ end: "node:test" });
  yield "";
};
