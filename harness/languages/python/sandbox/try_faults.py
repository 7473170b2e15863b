"""Try many faults in one session of pytest, each in a fork that has the tests loaded. That saves most of a run."""

from __future__ import annotations

import gc
import json
import os
import signal
import tempfile
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from .reporter import Reporter


class TryFaults:
    """It reports no test. For each fault that it could try to the end, it logs the tests that failed."""

    def __init__(self, reporter: Reporter, plan: str) -> None:
        self._reporter = reporter
        self._functions: list[Any] = []
        self._has_failed = False
        with open(plan, encoding="utf-8") as file:
            self._plan = json.load(file)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._functions = [one for one in gc.get_objects() if type(one) is FunctionType]
        by_name = {one.nodeid: one for one in session.items}
        for number, fault in enumerate(self._plan["faults"]):
            items = [by_name[name] for name in fault["tests"] or by_name if name in by_name]
            failing = self._in_a_fork(items, fault) if items else None
            if failing and self._plan["stops_early"]:
                # The tests run here in another order, and without the others. That alone may be why one fails.
                up_to_it = items[: items.index(by_name[failing[0]]) + 1]
                failing = failing if self._in_a_fork(up_to_it, None) == [] else None
            if failing is not None:
                self._log(number, failing)
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A subtest's failure is told only here."""
        self._has_failed |= report.failed

    def _in_a_fork(self, items: list[pytest.Item], fault: dict[str, Any] | None) -> list[str] | None:
        """Return the tests that fail with a fault, or with none. Return None if that could not be found out."""
        self._reporter.between_tests()
        with tempfile.TemporaryFile("w+", encoding="utf-8") as answer:
            if child := os.fork():
                os.waitpid(child, 0)
                answer.seek(0)
                failing: list[str] | None = json.loads(answer.read() or "null")
                return failing
            try:
                if not fault or _plant(fault["path"], fault["source"], self._functions):
                    print(json.dumps(list(self._failing(items))), file=answer, flush=True)
            finally:
                os._exit(0)

    def _failing(self, items: list[pytest.Item]) -> Iterator[str]:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        for item, following in zip(items, [*items[1:], None]):  # noqa: B905 (the project's Python may be 3.8)
            self._reporter.between_tests()
            signal.setitimer(signal.ITIMER_REAL, self._plan["seconds"])
            self._has_failed = False
            reports = runtestprotocol(item, log=False, nextitem=following)
            if self._has_failed or any(report.failed for report in reports):
                yield item.nodeid
                if self._plan["stops_early"]:
                    return

    def _log(self, number: int, failing: list[str]) -> None:
        with open(os.environ["HARNESS_PROBES"], "a", encoding="utf-8") as log:
            log.write(json.dumps([number, failing]) + "\n")


def _plant(path: str, source: str, functions: list[Any]) -> bool:
    """Give a module's loaded functions the code that they have in a faulty source. Return whether it was loaded."""
    faulty = {
        _place(code): code for code in _codes_in(compile(source, os.path.abspath(path), "exec", dont_inherit=True))
    }
    namesakes = (one for one in functions if one.__code__.co_filename.endswith(os.path.basename(path)))
    loaded = [one for one in namesakes if os.path.realpath(one.__code__.co_filename) == os.path.realpath(path)]
    named = [one for one in loaded if one.__code__.co_name[0] != "<"]  # Two lambdas may share a line.
    for function in named:
        function.__code__ = faulty[_place(function.__code__)]
    return bool(named)


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _codes_in(inner)
