"""The small buggy programs of programs.yaml."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from bench.yields.tasks import Task


def programs(unseen: bool) -> Iterator[Task]:
    for name, entry in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()).items():
        if entry.get("unseen", False) == unseen:
            right, (good, bad), path = entry["source"], entry["fault"], f"src/{name}.py"
            assert right.count(good) == 1, f"{name}: the fault needs one place to go"
            tests, held_out = (_test_file(name, right, entry[key].split("; ")) for key in ("tests", "held_out"))
            yield Task(name, {path: right.replace(good, bad)}, path, right, tests, held_out)


def _test_file(module: str, source: str, expressions: list[str]) -> str:
    scope: dict[str, object] = {}
    exec(source, scope)
    used = sorted(set(re.findall(r"\w+", " ".join(expressions))) & set(scope))
    tests = [
        f"    def test_{number}(self):\n        self.assertEqual({expression}, {eval(expression, scope)!r})\n"
        for number, expression in enumerate(expressions, 1)
    ]
    head = f"import unittest\n\nfrom {module} import {', '.join(used)}\n\n\nclass Tests(unittest.TestCase):\n"
    return head + "\n".join(tests)
