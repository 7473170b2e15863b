"""Drive pytest with a plugin that reports each file and test."""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from .reporter import ROOT, Reporter, is_own, skip_status
from .try_faults import TryFaults
from .variables import described

_OPTIONS = ("-qq", "--tb=short", "--color=no", "--maxfail=0", "--continue-on-collection-errors")
_OK, _NO_TESTS_COLLECTED = 0, 5
_FRAME = re.compile(r"(?m)^(.+):\d+: in .*\n(    .*\n)*")


def run(reporter: Reporter) -> bool:
    """Return whether pytest found nothing wrong but the failures that were reported."""
    files = reporter.wanted(reporter.files)
    if reporter.files and not files:
        return True
    options = [*_OPTIONS, f"--rootdir={ROOT}"]
    if os.environ.get("HARNESS_TERSE"):  # To rewrite assertions and quote the source takes longer than most tests do.
        options += ["--assert=plain", "--tb=native"]
    if int(pytest.__version__.partition(".")[0]) >= 6:
        options.append("--no-summary")
    if find_spec("xdist"):
        options.append("-n0")
    if find_spec("pytest_cov") and (files or reporter.leave_out):  # A part of the tests would miss a threshold.
        options.append("--no-cov")
    options += [f"--ignore={name}" for name in reporter.leave_out if os.path.isfile(name)]
    if Path("harness.yaml").exists():  # The repo is a workspace too, and its gates hold sample projects.
        options.append("--ignore=gates")
    plugins: list[object] = [_Plugin(reporter)]
    if plan := os.environ.get("HARNESS_FAULTS"):
        plugins.append(TryFaults(reporter, plan))
    code = pytest.main([*options, *files], plugins=plugins)
    return code in (_OK, _NO_TESTS_COLLECTED)


class _Plugin:
    """It takes each failure that it reports off pytest's count, so that none can hide another kind in the exit code."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._reports: list[Any] = []
        self._compared: tuple[object, ...] = ()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        file, unit = _file_of(collector), ""
        if os.path.isdir(file):
            file, unit = os.path.normpath(f"{file}/conftest.py"), os.path.normpath(f"/{file}").rstrip("/") + "/"
        elif isinstance(collector, pytest.File):
            self._reporter.start(file, file, is_stand_in=True)
        report = (yield).get_result()
        if not report.passed:
            text = _FRAME.sub(lambda frame: frame[0] if is_own(frame[1]) else "", report.longreprtext)
            self._reporter.report(file, file, report.outcome, text, is_stand_in=True, unit=unit)
        self._reporter.between_tests()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid not in self._reporter.leave_out]
        session.testsfailed = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._reports, failed_before = [], item.session.testsfailed
        self._reporter.start(item.nodeid, _file_of(item))
        if (yield).excinfo:
            return  # pytest is on its way out, and this test is to blame.
        item.session.testsfailed = failed_before
        own = [report for report in self._reports if not hasattr(report, "context")]  # The others are subtests'.
        status, texts = "passed", [_text(report) for report in self._reports if report.failed]
        faults = len(texts)
        if faults:
            status = "failed"
        elif not any(report.when == "call" and report.passed for report in own):
            is_marked = any((one.when == "setup" and one.skipped) or hasattr(one, "wasxfail") for one in own)
            status = skip_status(getattr(item, "function", None), is_marked)
            texts = [_reason(report.longrepr) for report in own if report.skipped]
        seconds = sum(report.duration for report in own)
        self._reporter.report(item.nodeid, _file_of(item), status, "\n\n".join(texts), seconds=seconds, faults=[faults])

    def pytest_assertrepr_compare(self, left: object, right: object) -> None:
        self._compared = (left, right)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, None]:
        report, compared, self._compared = (yield).get_result(), self._compared, ()
        if report.failed and call.excinfo:
            arguments = item.callspec.params if hasattr(item, "callspec") else {}
            is_an_assertion = isinstance(call.excinfo.value, AssertionError)
            with self._reporter.aside():
                report.harness_values = described(call.excinfo.tb, arguments, compared if is_an_assertion else ())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)


def _text(report: Any) -> str:
    return f"{getattr(report, 'harness_values', '')}{report.longreprtext}"


def _file_of(node: Any) -> str:
    return os.path.relpath(node.path if hasattr(node, "path") else str(node.fspath), ROOT)


def _reason(skip: object) -> str:
    return str(skip[-1]) if isinstance(skip, tuple) else "It is marked as an expected failure."
