"""Plant faults that no side is shown, with the benchmark's own planter, and score a side's tests on them."""

import json
import os
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bench.new_tests.subject import Coverage, Files, Subject
from bench.yields.faults import faults

_SEEDS = 40
_MOST_PLANTED = 300


class Fault(NamedTuple):
    path: str
    line: int
    text: str
    """The line, with the fault in it."""

    def planted_in(self, subject: Subject) -> Files:
        lines = subject.sources[self.path].split(b"\n")
        lines[self.line - 1] = self.text.encode("latin-1")
        return {self.path: b"\n".join(lines)}


class Gain(NamedTuple):
    caught: int
    lines: int
    branches: int
    failing: int
    """The new tests and files that fail on the sound code. They are left out of the other counts."""


def missed_by_the_suite(subject: Subject) -> list[Fault]:
    if not (kept := subject.home / "faults.json").exists():
        planted = (fault for seed in range(_SEEDS) for fault in faults(subject.sources, seed))
        distinct = sorted({Fault(one.path, one.line, _line(one.wrong, one.line)) for one in planted})
        chosen = random.Random(0).sample(distinct, min(len(distinct), _MOST_PLANTED))
        caught = _caught(subject, chosen, {}, [subject.tests_folder], subject.published)
        kept.write_text(json.dumps(sorted(set(chosen) - caught), indent=1))
    return [Fault(*row) for row in json.loads(kept.read_text())]


def _line(code: bytes, number: int) -> str:
    return code.split(b"\n")[number - 1].decode("latin-1")


def _caught(
    subject: Subject, planted: Sequence[Fault], added: Files, tests: Sequence[str], run: Coverage
) -> set[Fault]:
    def is_caught(fault: Fault) -> bool:
        is_reached = (fault.path, fault.line) not in run.missed_lines
        return is_reached and subject.fails({**added, **fault.planted_in(subject)}, tests, run)

    if subject.fails(added, tests, run):
        raise SystemExit(f"The tests of {subject.home.name} fail now and then with no fault, so none can be counted.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {fault for fault, found in zip(planted, pool.map(is_caught, planted), strict=True) if found}


def gain(subject: Subject, added: Files) -> Gain:
    """Score the test files that a side wrote or added to."""
    if not added:
        return Gain(0, 0, 0, 0)
    before = subject.published
    # The second run leaves out what failed in the first, so that it earns no coverage.
    after = subject.coverage(added, subject.coverage(added, before.failing).failing)
    # Among the old tests, a new one runs as it would for the owner.
    caught = _caught(subject, missed_by_the_suite(subject), added, [subject.tests_folder], after)
    new_lines, new_branches = after.lines - before.lines, after.branches - before.branches
    return Gain(len(caught), len(new_lines), len(new_branches), len(after.failing) - len(before.failing))
