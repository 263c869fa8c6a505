// A reporter for mocha. It also prints each result, since mocha takes only one reporter.
const { write, failure } = require("./events.cjs");

const print = process.stdout.write.bind(process.stdout);

/** @param {import("node:events").EventEmitter} runner */
module.exports = function Reporter(runner) {
  runner.on("pass", (test) => {
    write({ name: test.fullTitle(), status: "passed", retried: test.currentRetry() > 0 });
    print(`ok      ${test.fullTitle()}\n`);
  });
  runner.on("pending", (test) => write({ name: test.fullTitle(), status: "skipped" }));
  runner.on("fail", (test, error) => {
    const isHook = test.type === "hook";
    const current = isHook && !test.title.startsWith('"before all"') ? test.ctx?.currentTest : undefined;
    if (isHook && !current) {
      write({ error: String(error?.stack ?? error) });
    } else {
      write(failure((current ?? test).fullTitle(), error, isHook && test.title.startsWith('"before')));
    }
    print(`FAILED  ${test.fullTitle()}\n${error?.stack ?? error}\n`);
  });
  runner.once("end", () => write({ end: "mocha" }));
};
