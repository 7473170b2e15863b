"""Run the selected tests, and write an event as each file and test starts and ends."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from .reporter import Reporter

_FAILED_OUTSIDE_TESTS = 70


def main(prefers_pytest: bool, imports_from_src: bool, django_script: str) -> None:
    reporter = Reporter()
    faulthandler.register(signal.SIGQUIT, reporter.log, all_threads=False)
    reporter.between_tests()
    uses_pytest = prefers_pytest and _load_pytest()
    if django_script and not uses_pytest and find_spec("django"):
        run = partial(import_module(".with_django", __package__).run, script=django_script)
    else:
        run = import_module(".with_pytest" if uses_pytest else ".with_unittest", __package__).run
    sys.path[:1] = [os.path.abspath("src"), os.getcwd()] if imports_from_src else [os.getcwd()]
    has_succeeded = run(reporter)
    reporter.between_tests()
    sys.exit(0 if has_succeeded else _FAILED_OUTSIDE_TESTS)


def _load_pytest() -> bool:
    """Import pytest before the project is on the path, so that no file of the project can stand in for it."""
    spec = find_spec("pytest")
    if spec is None:
        return False
    # uv compiles nothing, and to compile pytest takes longer than most tests do.
    if not os.path.exists(spec.cached or ""):
        sys.pycache_prefix, sys.dont_write_bytecode = os.environ["HARNESS_CACHE"] + "/pytest", False
    import_module("pytest")
    for plugin in import_module("_pytest.config").default_plugins:
        import_module(f"_pytest.{plugin}")
    sys.pycache_prefix, sys.dont_write_bytecode = None, True
    return True
