"""What a change must do to a repo's tests: the base's results against the candidate's, by name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec import Struct

from harness.formats.test_reports import Result, Results, Status
from harness.formats.text import clip

NO_FILE = "(other tests)"
"""The item of failing tests whose file cannot be told."""


class Goal(Enum):
    """What a change must do, besides breaking no test."""

    NOTHING_MORE = auto()
    ALL_PASS = auto()


class Mend(Struct, frozen=True):
    """The goal of an item of failing tests."""

    file: str


class Shortfall(Struct, frozen=True):
    test: Result
    """As the candidate left it or, if it did not run there, as it was on the base."""
    did_run: bool = True

    def __str__(self) -> str:
        name, text = self.test.name, clip(self.test.text, 1500)
        if not self.did_run:
            return f"{name} did not run. Do not remove, rename or skip tests."
        if self.test.status is Status.FAILED:
            return f"{name} failed:\n{text}"
        return f"{name} was skipped, and a skip is no pass. {text}".strip()


def item_of(result: Result) -> str:
    return result.file or NO_FILE


def is_shared(result: Result) -> bool:
    """Whether it stands for the tests of a whole folder, and not just for those of its file."""
    serves_a_folder = posixpath.basename(result.file) in ("__init__.py", "conftest.py")
    return result.hides_tests and (serves_a_folder or bool(result.package))


def failed(results: Results) -> list[Result]:
    return [result for result in results.values() if result.status is Status.FAILED]


@dataclass
class Baseline:
    """The tests on the base: one run of all of them, and whatever running some of them again has shown."""

    results: Results
    test_timeout: float
    flaky: set[str] = field(default_factory=set)
    _again: defaultdict[str, list[Status | None]] = field(default_factory=lambda: defaultdict(list))

    def saw_again(self, names: Collection[str], results: Results) -> None:
        """Take note of another run, which was to include `names`."""
        for name in names:
            seen = self._again[name]
            seen.append(results[name].status if name in results else None)
            if self.results[name].status is Status.FAILED:
                is_flaky = seen[-1] is not Status.FAILED
            else:
                # One that always fails alone needs the tests before it, and still counts in a run of all.
                is_flaky = None in seen or (Status.PASSED in seen and len(set(seen)) > 1)
            if is_flaky:
                self.flaky.add(name)

    def is_in_doubt(self, result: Result, reruns: int) -> bool:
        """Whether it should be run again, to make up `reruns`. One that hangs is too dear to run more than twice."""
        return result.name not in self.flaky and len(self._again[result.name]) < (1 if self.hangs(result) else reruns)

    def passed(self, name: str) -> bool:
        return name in self.results and self.results[name].status is Status.PASSED

    def failed_in(self, item: str, name: str) -> bool:
        return self.results[name].status is Status.FAILED and item_of(self.results[name]) == item

    def not_worth_running(self) -> set[str]:
        """Those that hang or are flaky, unless they hold a subtest that counts."""
        holders = {
            f"{result.package}.{result.name[len(result.package) + 1 :].partition('/')[0]}"
            for result in self.to_keep()
            if result.package
        }
        return {*self.flaky, *(result.name for result in self.failures if self.hangs(result))} - holders

    def hangs(self, result: Result) -> bool:
        return result.status is Status.FAILED and result.seconds >= self.test_timeout

    def patience_with_a_guess(self, files: Collection[str]) -> float:
        """The seconds for one test of `files`, or of any file. Many a changed word makes a loop endless."""
        own = (one for one in self.results.values() if one.file in files or not files)
        paces = (one.seconds for one in own if not self.hangs(one))
        return min(self.test_timeout, 0.5 + 5 * max(paces, default=0))

    @property
    def failures(self) -> list[Result]:
        return [result for result in failed(self.results) if result.name not in self.flaky]

    def by_item(self) -> dict[str, list[Result]]:
        items = defaultdict(list)
        for result in self.failures:
            items[item_of(result)].append(result)
        return dict(sorted(items.items()))

    def to_mend(self, goal: Goal | Mend) -> list[Result]:
        if isinstance(goal, Mend):
            return [result for result in self.failures if item_of(result) == goal.file]
        return self.failures if goal is Goal.ALL_PASS else []

    def to_keep(self) -> list[Result]:
        return [result for result in self.results.values() if result.passes and result.name not in self.flaky]


def unmended(base: Baseline, goal: Goal | Mend, after: Results) -> Iterator[Shortfall]:
    """The tests that were to be mended and do not pass, with those that their failure hid on the base."""
    wanted = base.to_mend(goal)
    revealed = [result for name, result in after.items() if name not in base.results]
    for before in wanted:
        hidden = [result for result in revealed if _could_hide(before, result)]
        if now := after.get(before.name):
            if now.status is not Status.PASSED:
                yield Shortfall(now)
        elif not (before.hides_tests and _ran_in_place_of(before, hidden, after)):
            yield Shortfall(before, did_run=False)
    for result in revealed:
        if result.status > Status.PASSED and any(_could_hide(before, result) for before in wanted):
            yield Shortfall(result)


def is_unloaded_by_unittest(result: Result) -> bool:
    return result.name.startswith("unittest.loader._FailedTest.") and bool(result.file)


def unreported_methods(source: str, results: Results) -> list[str]:
    reported = {name.rpartition(".")[2] for name in results}
    return [name for name in re.findall(r"(?m)^\s+(?:async )?def (test\w*)\(self\b", source) if name not in reported]


def _could_hide(failure: Result, result: Result) -> bool:
    if failure.hides_tests and failure.package:
        return result.package == failure.package
    if is_shared(failure):
        return result.file.startswith(posixpath.dirname(failure.file))
    return result.file == failure.file or (failure.hides_tests and not result.file)


def _ran_in_place_of(failure: Result, hidden: list[Result], after: Results) -> bool:
    """A failed teardown hid nothing, so there the file's other tests will do."""
    ran = hidden or [result for result in after.values() if _could_hide(failure, result)]
    # A Go package that did not build may have no tests.
    return any(result.status is not Status.SET_ASIDE for result in ran) or bool(failure.package and not failure.file)


def shortfalls(base: Baseline, goal: Goal | Mend, after: Results, changed: Collection[str]) -> list[Shortfall]:
    """All that is wrong with a run of every test on a candidate. Failures come first, as they explain the rest."""
    found = list(unmended(base, goal, after))
    for before in base.to_keep():
        now = after.get(before.name)
        if not now or now.passes < before.passes:
            found.append(Shortfall(now) if now and now.status is not Status.PASSED else Shortfall(before, False))
        elif now.status > before.status:
            found.append(Shortfall(now))
    gone = {one.test.file for one in found if not one.did_run}
    gone_packages = {one.test.package for one in found if not one.did_run} - {""}
    for result in failed(after):
        before_status = base.results[result.name].status if result.name in base.results else None
        explains = result.hides_tests and (result.file in gone or result.package in gone_packages or "" in gone)
        counts = goal is Goal.ALL_PASS or result.file in changed or explains or before_status is Status.SKIPPED
        if counts and before_status is not Status.FAILED and result.name not in base.flaky:
            found.append(Shortfall(result))
    if goal is Goal.ALL_PASS and _were_renamed(base, found, after):
        return []
    return sorted(dict.fromkeys(found), key=lambda one: not one.did_run)


def _were_renamed(base: Baseline, found: list[Shortfall], after: Results) -> bool:
    """With no item to hold it to names, a change may rename tests: as many new ones must pass as are gone."""
    if any(one.did_run or one.test.hides_tests for one in found):
        return False
    gone = sum(
        one.test.passes + (one.test.status is Status.FAILED) - (now.passes if (now := after.get(one.test.name)) else 0)
        for one in found
    )
    hiding = [result for result in base.failures if result.hides_tests]
    new = [result for name, result in after.items() if name not in base.results]
    return gone <= sum(result.passes for result in new if not any(_could_hide(one, result) for one in hiding))
