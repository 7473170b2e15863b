"""A fault, the tests that show it, and the tests that no side is shown."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.yields.confined import confined
from tests.support.world import write

PYTHON = "/usr/bin/python3"
"""Ours has pytest and its plugins. With the system's, every side runs plain unittest."""
TEST_SECONDS = 10
Files = Mapping[str, str]


@dataclass(frozen=True)
class Task:
    name: str
    sources: Files
    """Under `src/`, with the fault in them."""
    path: str
    right: str
    """The file at `path`, without the fault."""
    tests: str
    held_out: str
    is_planted: bool = False

    @property
    def wrong(self) -> str:
        return self.sources[self.path]

    @property
    def line(self) -> int:
        pairs = zip(self.wrong.split("\n"), self.right.split("\n"), strict=True)
        return next(number for number, (wrong, right) in enumerate(pairs, 1) if wrong != right)

    def failure(self, changed: Files, tests: str | None = None) -> str:
        """What the first test to fail says, or nothing if they pass."""
        with tempfile.TemporaryDirectory() as folder:
            write(folder, {**self.sources, **changed, "test_it.py": tests or self.tests})
            command = confined(Path(folder), ["sh", "-c", command_for("test_it")])
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode == 0 and re.search(r"\nRan [1-9].*\n\nOK", done.stderr):
            return ""
        told = re.findall(r"(?m)^ +self\.assert.*|^[\w.]*(?:Error|Exception).*", done.stderr)
        return "\n".join(line.strip()[:300] for line in told[:4]) or "The test fails, or never ends."


def command_for(module: str) -> str:
    unittest = f"{PYTHON} -B -m unittest --failfast {module}"
    return f"ulimit -v 2000000; PYTHONPATH=src timeout {TEST_SECONDS} {unittest}"
