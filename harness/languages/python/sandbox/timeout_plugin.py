"""A pytest plugin, for a person's own command: a test fails after $TEST_TIMEOUT seconds.

This file is copied into the sandbox, and runs under the project's Python.
"""

import os
import signal
from collections.abc import Iterator

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call() -> "Iterator[None]":
    seconds = float(os.environ["TEST_TIMEOUT"])

    def give_up(*_: object) -> None:
        pytest.fail(f"It did not finish in {seconds:g} seconds.")

    earlier = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)  # Again and again, in case the code swallows it.
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, earlier)
