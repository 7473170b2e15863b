"""What both drivers share: the selection, and the log of events."""

from __future__ import annotations

import inspect
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from json import dumps, load
from os import write
from typing import Any

ROOT = os.getcwd()
_LONGEST_TEXT = 60_000
# A skip that the code under test has no say in: one with no condition, or with one on the platform.
_SET_ASIDE = re.compile(
    r"^\s*@[\w.]*\b(skip\b|expectedFailure|xfail\b(?!\((?!reason|strict))"
    r"|(skipif|skipIf|skipUnless|xfail)\(\s*(not )?(sys|os|platform)\.)",
    re.MULTILINE,
)


class Reporter:
    running = ""
    """The name of the test that is under way."""

    def __init__(self) -> None:
        with open(os.environ["HARNESS_TESTS"], encoding="utf-8") as file:
            selection = load(file)
        self.files: list[str] = selection.get("files", [])
        self.leave_out: set[str] = set(selection.get("leave_out", ()))
        self.log = os.open(os.environ["HARNESS_EVENTS"], os.O_WRONLY | os.O_APPEND)
        probes = os.environ.get("HARNESS_PROBES")
        self._probes = os.open(probes, os.O_WRONLY | os.O_APPEND) if probes else None

    def wanted(self, files: list[str]) -> list[str]:
        return [file for file in files if os.path.exists(file) and file not in self.leave_out]

    def start(self, name: str, file: str, is_stand_in: bool = False) -> None:
        Reporter.running = name
        self._send("started", failure={"name": name, "status": "failed", "file": file, "is_stand_in": is_stand_in})
        self._tell_the_probes(name)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """The project's code that runs meanwhile is not put down to the test."""
        self._tell_the_probes("")
        yield
        self._tell_the_probes(self.running)

    def _tell_the_probes(self, test: str) -> None:
        if self._probes is not None:
            write(self._probes, f"@{test}\n".encode(errors="replace"))
            for fired in getattr(sys, "harness_probes", ()):
                fired.clear()

    def between_tests(self) -> None:
        self.start("(the test run)", "", is_stand_in=True)

    def report(self, name: str, file: str, status: str, text: str, **facts: object) -> None:
        if len(text) > _LONGEST_TEXT:
            text = f"{text[: _LONGEST_TEXT // 2]}\n...\n{text[-_LONGEST_TEXT // 2 :]}"
        self._send("reported", result={"name": name, "status": status, "file": file, "text": text, **facts})

    def refuse(self, reason: str) -> None:
        self._send("refused", reason=reason)

    def _send(self, event: str, **fields: object) -> None:
        line = dumps({"event": event, "group": "", **fields}, ensure_ascii=False)
        write(self.log, f"{line}\n".encode(errors="replace"))


def is_own(path: str) -> bool:
    return os.path.isfile(path) and os.path.abspath(path).startswith(ROOT + os.sep) and "site-packages" not in path


def skip_status(test: Any, is_marked: bool = False) -> str:
    """`is_marked` says that a mark of pytest's brought the skip about, and not the test's body."""
    if is_marked or getattr(test, "__unittest_skip__", False):
        with suppress(OSError, TypeError):
            decorators = inspect.getsource(test).partition("def ")[0]
            return "set_aside" if _SET_ASIDE.search(decorators) else "skipped"
    return "skipped"
