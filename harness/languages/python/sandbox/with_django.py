"""Run a Django project's own command for its tests, which sets up the databases, and report each file and test."""

from __future__ import annotations

import os
import runpy
import sys
import unittest
from importlib import import_module
from itertools import groupby
from typing import Any

from .reporter import ROOT, Reporter
from .with_unittest import ReportingResult, flatten, name_of


def run(reporter: Reporter, script: str) -> bool:
    """Return whether the command ended well. It is told of no failure that has been reported."""
    runner = import_module("django.test.runner").DiscoverRunner  # A project's own runner extends this one.
    build_all = runner.build_suite

    def build_suite(self: Any, *args: Any, **options: Any) -> unittest.TestSuite:
        self.parallel = 0
        return unittest.TestSuite(test for test in flatten(build_all(self, *args, **options)) if _take(test, reporter))

    def run_suite(self: Any, suite: unittest.TestSuite, **options: Any) -> unittest.TestResult:
        for file, tests in groupby(flatten(suite), _file_of):
            reporter.start(file, file, is_stand_in=True)
            unittest.TestSuite(tests).run(ReportingResult(reporter, file))
        reporter.between_tests()
        return unittest.TestResult()

    runner.build_suite, runner.run_suite = build_suite, run_suite
    sys.argv = [os.path.abspath(script), *(["test", "--noinput"] if script.endswith("manage.py") else [])]
    os.chdir(os.path.dirname(sys.argv[0]))
    sys.path.insert(0, os.getcwd())
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        return not end.code
    return True


def _take(test: unittest.TestCase, reporter: Reporter) -> bool:
    """Return whether a test is to be run. What stands for a module that did not load is reported at once."""
    file = _file_of(test)
    if file in reporter.leave_out or (reporter.files and file not in reporter.files):
        return False
    if _is_a_module(test):
        error = getattr(test, "_exception", None)
        reporter.report(file, file, "failed" if error else "skipped", str(error or ""), is_stand_in=True)
        return False
    return name_of(file, test) not in reporter.leave_out


def _is_a_module(test: unittest.TestCase) -> bool:
    return type(test).__module__ == "unittest.loader"


def _file_of(test: unittest.TestCase) -> str:
    if not _is_a_module(test):
        return os.path.relpath(sys.modules[type(test).__module__].__file__ or "", ROOT)
    stem = test._testMethodName.replace(".", "/")
    paths = [os.path.join(folder, stem + end) for folder in sys.path for end in (".py", "/__init__.py")]
    return os.path.relpath(next(filter(os.path.isfile, paths), paths[0]), ROOT)
