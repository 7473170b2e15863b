"""Find and run unittest's tests, and report each file and test."""

from __future__ import annotations

import inspect
import os
import re
import sys
import traceback
import unittest
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

from .reporter import ROOT, Reporter, is_own, skip_status
from .variables import described

_HAS_TESTS = re.compile(rb"def load_tests\b|TestCase\)")
_PLAINLY_NAMED = re.compile(r"(tests?(_.*)?|.*_test)\.py")
_SPEAKS_OF_TESTS = re.compile(rb"(?m)unittest|TestCase|load_tests|def test|^class .*Test")
_WORST_FIRST = ("failed", "passed", "skipped", "set_aside")


def run(reporter: Reporter) -> bool:
    """Return whether the tests could be run."""
    suites = {}
    for file in reporter.wanted(reporter.files or list(_test_files())):
        reporter.start(file, file, is_stand_in=True)
        try:
            module = _import(file)
            tests = _tests_in(module, file)
        except BaseException as error:
            status = "skipped" if isinstance(error, unittest.SkipTest) else "failed"
            reporter.report(file, file, status, _traceback(sys.exc_info()), is_stand_in=True)
            continue
        if not tests and any(re.match("test_|Test[A-Z]", name) for name in _defined_in(module)):
            reporter.refuse(f"{file} holds tests for pytest, and {sys.executable} is not running pytest.")
            return False
        suites[file] = unittest.TestSuite(test for test in tests if name_of(file, test) not in reporter.leave_out)
    for file, suite in suites.items():
        reporter.start(file, file, is_stand_in=True)  # The file answers for the fixtures of its classes and module.
        suite.run(ReportingResult(reporter, file))
    return True


def _test_files() -> Iterator[str]:
    for folder, folders, names in os.walk("."):
        folders[:] = sorted(name for name in folders if _may_hold_tests(os.path.join(folder, name)))
        for name in sorted(names):
            path = os.path.normpath(os.path.join(folder, name))
            if _holds_tests(Path(path)):
                yield path


def _holds_tests(file: Path) -> bool:
    """A script such as `testpypi_upload.py` is named like a test only by chance, and to import it is to run it."""
    if file.name == "__init__.py":
        return bool(_HAS_TESTS.search(file.read_bytes()))
    if not _is_test_module(file.name):
        return False
    return bool(_PLAINLY_NAMED.fullmatch(file.name) or _SPEAKS_OF_TESTS.search(file.read_bytes()))


def _is_test_module(name: str) -> bool:
    return fnmatch(name, "test*.py") or fnmatch(name, "*_test.py")


def _tests_in(module: ModuleType, file: str) -> list[unittest.TestCase]:
    tests = list(flatten(unittest.TestLoader().loadTestsFromModule(module, pattern="test*.py")))
    if os.path.basename(file) != "__init__.py":
        return tests
    # A package's `load_tests` may discover its modules, which are run under their own names.
    return [test for test in tests if not _is_test_module(os.path.basename(inspect.getfile(type(test))))]


def _may_hold_tests(folder: str) -> bool:
    is_named_so = folder == "./src" or not {"test", "tests"}.isdisjoint(folder.split(os.sep))
    return is_named_so or os.path.exists(os.path.join(folder, "__init__.py"))


def _import(file: str) -> ModuleType:
    folder, name = os.path.split(os.path.abspath(file)[: -len(".py")])
    if name == "__init__":
        folder, name = os.path.split(folder)
    while folder != ROOT and os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if name in sys.modules and sys.modules[name].__file__ != os.path.abspath(file):
        del sys.modules[name]  # Two folders have a test file of this name.
        sys.path.insert(0, folder)
    return import_module(name)


def _defined_in(module: ModuleType) -> list[str]:
    return [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def name_of(file: str, test: unittest.TestCase) -> str:
    within_module = test.id().replace(f"{type(test).__module__}.", "", 1)
    return f"{file}::{within_module.replace('.', '::')}"


def _traceback(error: Any) -> str:
    """Format an error without the frames of unittest and of this driver."""
    summary = traceback.TracebackException(*error)
    summary.stack[:] = [frame for frame in summary.stack if is_own(frame.filename)]
    return "".join(summary.format())


class ReportingResult(unittest.TestResult):
    def __init__(self, reporter: Reporter, file: str) -> None:
        super().__init__()
        self._reporter, self._file = reporter, file
        self._test: unittest.TestCase | None = None
        self._outcomes: list[tuple[str, str]] = []
        self._began = 0.0

    def startTest(self, test: unittest.TestCase) -> None:
        self._test, self._outcomes, self._began = test, [], perf_counter()
        self._reporter.start(name_of(self._file, test), self._file)

    def stopTest(self, test: unittest.TestCase) -> None:
        if self._test is None:  # Python 3.12.1 does not start a test that it skips.
            return
        status = min((status for status, _ in self._outcomes), key=_WORST_FIRST.index, default="skipped")
        text = "\n".join(text for one, text in self._outcomes if one == status)
        facts = {"seconds": perf_counter() - self._began, "faults": [sum(one == "failed" for one, _ in self._outcomes)]}
        self._reporter.report(name_of(self._file, test), self._file, status, text, **facts)
        self._test = None

    def _note(self, test: unittest.TestCase, status: str, text: str = "") -> None:
        if self._test is None:
            self._reporter.report(name_of(self._file, test), self._file, status, text, is_stand_in=True)
        else:
            self._outcomes.append((status, text))

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._note(test, "passed")

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        with self._reporter.aside():
            self._note(test, "failed", described(err[2], {}) + _traceback(err))

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            with self._reporter.aside():
                values = described(err[2], getattr(subtest, "params", {}))
            self._note(test, "failed", f"{values}{subtest}\n{_traceback(err)}")
        else:
            self._note(test, "passed")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self._note(test, skip_status(getattr(test, getattr(test, "_testMethodName", ""), None)), reason)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note(test, "set_aside")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._note(test, "failed", "It is marked as an expected failure, and it passed.")
