"""Reports each test's result to git regression-proof, one JSON object a line.

pytest loads this with `-p`. Run as a script, it runs another script or module that uses unittest.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
import traceback
import unittest
from typing import Any

# Taken out of the environment, so that a run of pytest inside a test does not report.
PATH = os.environ.pop("REGRESSION_PROOF_EVENTS", None)
OWNER = os.getpid()
SET_UP = ("in setUp\n", "in setUpClass\n", "in setUpTestData\n", "in asyncSetUp\n", "def setUp(")


def write(event: dict[str, Any]) -> None:
    if PATH and os.getpid() == OWNER:
        with open(PATH, "a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")


def failure(name: str, message: str, trace: str, in_set_up: bool) -> dict[str, Any]:
    in_set_up = in_set_up or any(mark in trace for mark in SET_UP)
    return {"name": name, "status": "failed", "message": message[:2000], "trace": trace[-20000:], "inSetUp": in_set_up}


def reason_for_skip(report: Any) -> str:
    return str(report.longrepr[2]).replace("Skipped: ", "", 1) if isinstance(report.longrepr, tuple) else ""


class Pytest:
    """A test has up to three phases, and any number of subtests and retries. It is reported once."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.starts: dict[str, int] = {}
        self.events: dict[str, dict[str, Any]] = {}

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            write({"error": str(report.longrepr)[-4000:], "file": report.nodeid})
        elif report.skipped:
            write({"name": report.nodeid, "status": "skipped", "message": reason_for_skip(report)})

    def name_of(self, nodeid: str) -> str:
        try:
            return str(self.config.cwd_relative_nodeid(nodeid))
        except (OSError, TypeError, ValueError):
            # A test that lies outside the root folder has no path in its id.
            return nodeid

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items if self.config.option.collectonly else []:
            write({"name": self.name_of(item.nodeid), "status": "skipped"})

    def pytest_runtest_setup(self, item: Any) -> None:
        # The flaky plug-in reports only a test's last try.
        self.starts[item.nodeid] = self.starts.get(item.nodeid, 0) + 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = self.name_of(report.nodeid)
        event = self.events.setdefault(report.nodeid, {"name": name, "status": "skipped"})
        is_the_call = report.when == "call" and not hasattr(report, "context")
        if self.starts.get(report.nodeid, 0) > 1:
            event["retried"] = True
        if report.outcome == "rerun":
            event["retried"] = True
        elif report.failed and event["status"] != "failed":
            crash = getattr(report.longrepr, "reprcrash", None)
            trace = str(report.longrepr)
            entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", [])
            places = "".join(f"\n{getattr(entry, 'reprfileloc', '')}" for entry in entries[:20])
            errors = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
            message = crash.message if crash else "\n".join(errors) or trace
            event.update(failure(event["name"], message, trace + places, report.when == "setup"))
        elif report.skipped and event["status"] == "skipped":
            event["message"] = reason_for_skip(report)
        elif report.passed and is_the_call and not hasattr(report, "wasxfail") and event["status"] == "skipped":
            event["status"] = "passed"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.starts.pop(nodeid, None)
        event = self.events.get(nodeid)
        if event and not event.get("retried"):
            write(self.events.pop(nodeid))

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        for event in self.events.values():
            write(event)
        interrupted, internal_error = 2, 3
        if exitstatus not in (interrupted, internal_error):
            write({"end": "pytest"})


def pytest_configure(config: Any) -> None:
    if not getattr(pytest_configure, "has_run", False):
        pytest_configure.__dict__["has_run"] = True
        config.pluginmanager.register(Pytest(config))


def watch_unittest() -> None:
    """Wraps the methods that every result class of unittest ends up calling."""
    events: dict[str, dict[str, Any]] = {}

    def note(test: Any, status: str, error: Any | None = None, reason: str = "") -> None:
        name = getattr(test, "test_case", test).id()
        trace = "".join(traceback.format_exception(*error)) if error else ""
        if type(test).__name__ in ("_FailedTest", "_ErrorHolder") and status == "failed":
            write({"error": trace[-4000:]})
        elif events.get(name, {}).get("status") != "failed":
            message = "".join(traceback.format_exception_only(*error[:2])) if error else status
            other = {"name": name, "status": status, "message": reason}
            events[name] = failure(name, message, trace, False) if status == "failed" else other

    def finish() -> None:
        for name in list(events):
            write(events.pop(name))
        write({"end": "unittest"})

    def wrap(method: str, listener: Any) -> None:
        original = getattr(unittest.TestResult, method)

        def wrapper(self: Any, *arguments: Any) -> Any:
            # A test may run tests of its own, but with a plain result.
            if isinstance(self, unittest.TextTestResult):
                listener(*arguments)
            return original(self, *arguments)

        setattr(unittest.TestResult, method, wrapper)

    wrap("addSuccess", lambda test: note(test, "passed"))
    wrap("addSkip", lambda test, reason: note(test, "skipped", reason=str(reason)))
    wrap("addExpectedFailure", lambda test, _: note(test, "skipped"))
    wrap("addUnexpectedSuccess", lambda test: note(test, "failed"))
    wrap("addError", lambda test, error: note(test, "failed", error))
    wrap("addFailure", lambda test, error: note(test, "failed", error))
    wrap("addSubTest", lambda test, _, error: note(test, "failed", error) if error else None)
    wrap("stopTestRun", finish)


def main() -> None:
    watch_unittest()
    if sys.argv[1] == "-m":
        sys.argv, sys.path[0] = sys.argv[2:], os.getcwd()
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = sys.argv[1:], os.path.dirname(os.path.abspath(sys.argv[1]))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
