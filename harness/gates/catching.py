"""Prove new tests: each is steady, and catches by behaviour a planted fault that the base's tests miss."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from harness.code.added_tests import alterations
from harness.code.source import SourceFile, read_source
from harness.code.writing import additions
from harness.code.writing.additions import NewTest
from harness.code.writing.flaws import Critic
from harness.formats.test_results import Results, Status
from harness.formats.text import clip, count, some
from harness.gates.lab import Lab, Tried
from harness.gates.suite_candidate import CandidateTests
from harness.gates.suite_trial import Trial
from harness.gates.verdict import Verdict
from harness.host.sandbox import OWN
from harness.languages import is_test_path, language_of
from harness.languages.mutation import Mutant
from harness.languages.runner import Selection
from harness.policy.goals import Catch
from harness.policy.states import GateStatus
from harness.testing.memory import BaseRecord
from harness.testing.runs import SuiteRun

# The two zones are never on the same day.
_OTHER_MACHINES: tuple[dict[str, str], ...] = (
    {"TZ": "Etc/GMT-14", "USER": "someone", "LOGNAME": "someone", "COLUMNS": "43"},
    {"TZ": "Etc/GMT+12", "LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"},
    {"PYTHONHASHSEED": "1"},
    {},
)
RUNS = len(_OTHER_MACHINES) + 2
"""A test is also run alone, and in the suite."""


class _New(NamedTuple):
    goal: Catch
    file: SourceFile
    test: NewTest

    @property
    def key(self) -> tuple[str, ...]:
        """Return what stays the same when the test is joined with others and formatted."""
        test, syntax = self.test, self.file.syntax
        imports = sorted(f"{one.name} {one.module} {one.original}" for one in test.imports)
        return self.file.path, test.group, *imports, *syntax.normal_form(syntax.parse(test.code.encode()))


class Catching(Trial):
    def __init__(self, tests: CandidateTests, lab: Lab) -> None:
        super().__init__(tests)
        self._lab = lab
        self._new: list[_New] = []
        self._caught: list[_New] = []
        self._caveats: list[str] = []

    async def problems(self) -> list[str]:
        """A part of a proposal gets only the steps that concern one test. Those are not done twice."""
        steps: list[Callable[[], Awaitable[list[str]]]] = [
            self._additions,
            self._flaws,
            self._each_alone,
            self._each_catches,
        ]
        if not self._candidate.is_part:
            steps += [self._on_other_machines, self._no_other_catches, self._in_the_suite]
        for step in steps:
            if problems := await step():
                return problems
        return []

    def verdict(self) -> Verdict:
        if self._candidate.is_part:
            return Verdict(self._tests.gate.name, GateStatus.PASS, f"{count(len(self._new), 'new test')} passed alone.")
        shown = f"{count(len(self._caught), 'new test')} caught a planted fault."
        if self._new and self._made_on_this_base == self._new:
            shown = f"{shown[:-1]} that the other tests miss, and passed {RUNS} times, alone and in the suite."
        verdict = super().verdict()
        return verdict._replace(output=f"{shown} {verdict.output}", caveats=self._caveats)

    def record(self) -> BaseRecord | None:
        return None if self._candidate.is_part else super().record()

    async def _in_the_suite(self) -> list[str]:
        if problems := await self._whole_suite({}):
            return problems
        seen = {
            file: self._lab.by_own_name(file, names, self._whole.results) for file, names in self._by_file().items()
        }
        absent = [goal.test for goal, file, _ in self._new if not (its := seen[file].get(goal.test)) or not its.passes]
        return [f"{some(absent)}: a run of the whole suite does not take it in."] if absent else []

    def _lined_up(self, run: SuiteRun, selection: Selection) -> Results:
        """A file's old tests are as they were, so one whose title differs on each run is known by its place."""
        by_file = (self._lab.by_own_name(file, names, run.results) for file, names in self._by_file().items())
        new = {one.name: one for found in by_file for one in found.values()}
        old = {name: one for name, one in run.results.items() if name not in new}
        return {**self._base.lined_up(replace(run, results=old), selection), **new}

    @property
    def _made_on_this_base(self) -> list[_New]:
        """An accept on a later base does not repeat what only concerns the test itself, or the earlier suite."""
        return [one for one in self._new if one.goal.base == self._candidate.head]

    def _by_file(self) -> dict[SourceFile, list[str]]:
        files = {one.file for one in self._new}
        return {file: [one.goal.test for one in self._new if one.file is file] for file in files}

    async def _additions(self) -> list[str]:
        paths, files = self._candidate.diff.paths, {}
        contents = await self._tests.read(paths)
        for path in paths:
            if not (is_test_path(path) and path in contents and (language := language_of(path)) and language.style):
                return [f"{path}: only tests may be added. Put it back as it was."]
            files[path], before = read_source(path, contents[path]), await self._lab.file(path)
            if altered := before and list(alterations(before, files[path])):
                return [f"{path}: {some(altered)}. Tests may only be added."]
        goals = {work.item.id: work.item.goal for work in self._candidate.works if isinstance(work.item.goal, Catch)}
        added = {path: additions.added_to(await self._lab.file(path), file) for path, file in files.items()}
        for item in (work.item for work in self._candidate.works if work.item.id in goals):
            goal, tests = goals[item.id], added.get(item.output, [])
            # The person may have renamed it.
            unclaimed = (one for one in tests if item.is_edited and all(one.name != its.test for its in goals.values()))
            if test := next(chain((one for one in tests if one.name == goal.test), unclaimed), None):
                tests.remove(test)
                self._new.append(_New(replace(goal, test=test.name), files[item.output], test))
            elif item.is_edited:
                self._caveats.append(f"Your edit has removed {goal.test}.")
            else:
                return [f"{item.output} has no new test named {goal.test}."]
        if recorded := sum(one.goal.is_recorded for one in self._new):
            self._caveats.append(
                f"The expected result of {count(recorded, 'test')} was recorded from the code. Check that it is right."
            )
        return []

    async def _flaws(self) -> list[str]:
        own_places = re.compile("|".join(re.escape(str(path)) for path in (self._tests.area.root, f"{OWN}/")))
        problems, critics = [], {file: Critic(file) for file in self._by_file()}
        for goal, file, test in self._new:
            flaw = critics[file].flaw_in(test.code, goal.fault.function, test.group)
            if flaw := flaw or (own_places.search(test.code) and "it holds a path of this machine."):
                problems.append(f"{goal.test}: {flaw}")
        return problems

    async def _each_alone(self) -> list[str]:
        impure = await self._lab.impure_lines() if self._made_on_this_base else {}

        async def problem(new: _New) -> str | None:
            if new.key in self._lab.steady:
                return None
            tried = await self._lab.try_out(await self._alone(new), [new.goal.test], watching=impure)
            for path, line in tried.lines_run:
                return f"{new.goal.test}: {await self._lab.why_impure(path, line)}"
            if not (complaint := _unless_all_pass(tried, [new.goal.test], "alone")):
                self._lab.steady.add(new.key)
            return complaint

        return await _gathered(map(problem, self._made_on_this_base))

    async def _each_catches(self) -> list[str]:
        async def problem(new: _New) -> str | None:
            name, fault = new.goal.test, new.goal.fault
            if not await self._lab.planted([fault]):
                self._caveats.append(f"The line whose fault {name} caught has changed since.")
                return None
            if (new.key, fault) not in self._lab.catching:
                tried = await self._lab.try_out(await self._alone(new), [name], fault=fault)
                if name not in tried.having(Status.FAILED):
                    return f"{name} does not fail with the fault that it is to catch, {fault}."
                self._lab.catching.add((new.key, fault))
            self._caught.append(new)
            return None

        return await _gathered(map(problem, self._new))

    async def _alone(self, new: _New) -> SourceFile:
        others = [name for name in self._by_file()[new.file] if name != new.goal.test]
        return additions.without_tests(new.file, others, await self._lab.file(new.file.path))

    async def _on_other_machines(self) -> list[str]:
        async def problem(file: SourceFile, names: list[str], env: dict[str, str]) -> str | None:
            tried = await self._lab.try_out(file, names, env=env)
            return _unless_all_pass(tried, names, "each time, and in another time zone or language")

        files = self._by_file().items() if self._made_on_this_base else ()
        return await _gathered(problem(file, names, env) for file, names in files for env in _OTHER_MACHINES)

    async def _no_other_catches(self) -> list[str]:
        """Find a test that sees a line's result without running it."""
        catcher = await self._catcher_of_one([one.goal.fault for one in self._made_on_this_base])
        return [f"{catcher} catches the same fault already."] if catcher else []

    async def _catcher_of_one(self, faults: Sequence[Mutant]) -> str | None:
        """Each has been tried by itself on the tests that run its line. For the others, a run with many mostly does.

        But a line takes one fault at a time, and some break only together, as by leaving a variable unused.
        """
        if not (together := list({one.place: one for one in faults}.values())):
            return None
        if (catcher := await self._lab.catcher(together, self._lab.results)) and (middle := len(together) // 2):
            catcher = await self._catcher_of_one(together[:middle]) or await self._catcher_of_one(together[middle:])
        return catcher or await self._catcher_of_one([one for one in faults if one not in together])


def _unless_all_pass(tried: Tried, names: Sequence[str], how: str) -> str | None:
    for name in sorted(set(names) - tried.having(Status.PASSED)):
        said = tried.results[name].text if name in tried.results else ""
        return f"{name} does not pass {how}.\n{clip(tried.trouble or said, 1500)}".strip()
    return None


async def _gathered(problems: Iterable[Awaitable[str | None]]) -> list[str]:
    return list(dict.fromkeys(filter(None, await asyncio.gather(*problems))))
