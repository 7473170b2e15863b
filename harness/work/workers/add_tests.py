"""Write tests for one function at a time: find its faults that no test catches, ask the model, and sift the reply."""

import asyncio
import posixpath
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from harness.code.codebase import Codebase
from harness.code.source import SourceFile
from harness.code.writing.homes import Home
from harness.code.writing.targets import targets_in
from harness.code.writing.usage import Usage
from harness.declaration.lane import AddTests
from harness.formats.text import lossy
from harness.gates import new_tests
from harness.gates.lab import Lab
from harness.languages import is_test_path
from harness.policy.goals import Catch
from harness.policy.items import WorkItem
from harness.work.caught import Caught
from harness.work.sources_to_test import codebase_of, lab_of
from harness.work.workers.protocol import Assignment, LeftOut, Try, Unchanged, WorkerContext
from harness.work.workers.sharing import MOST_SHARING, Sharing
from harness.work.workers.tests_state import Function, Night, Offered
from harness.work.workers.tests_try import TestsTry
from harness.work.workers.track_record import TrackRecord

_MOST_USERS = 12


class TestsWorker:
    asks_again = False

    def __init__(self, lane: AddTests, context: WorkerContext) -> None:
        self.attempts = lane.budget.attempts
        self._places = max(model.concurrency for model in lane.models)
        memo = context.site.ledger.state.memo(lane.name, context.site.history.recipe)
        refused = {one.result for its in context.site.history.submissions.values() for one in its if one.is_refused}
        record = TrackRecord(memo / "expectations")
        self._night = Night(lane, context, record, Sharing(self._places), defaultdict(Offered), {}, refused, set())
        self._functions: dict[str, Function | None] = {}
        self._usages: dict[str, Usage] = {}
        self._caught: Caught | None = None
        self._codebase: Codebase | None = None
        self._opening = asyncio.Lock()

    @property
    def width(self) -> int:
        """Each of the model's places can be full, while as many functions again are made ready or sifted."""
        return 2 * self._places * (MOST_SHARING if self._night.record.is_trusted else 1)

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        return {}

    @asynccontextmanager
    async def start(self, assignment: Assignment, number: int) -> AsyncIterator[Try]:
        item = assignment.item
        if item.id not in self._functions:
            self._functions[item.id] = await self._opened(assignment)
        yield TestsTry(self._night, self._functions[item.id], assignment, number)

    async def _opened(self, assignment: Assignment) -> Function | None:
        site, item = self._night.context.site, assignment.item
        goal = item.goal
        assert isinstance(goal, Catch)
        async with self._opening:
            if not self._codebase:
                await self._note_resumed_tests()
            lab, codebase = await lab_of(site), self._codebase or await codebase_of(site)
            self._codebase = codebase
        source, example = codebase.file(goal.fault.path), codebase.file(item.output) or codebase.file(item.files[-1])
        targets = (
            (one for one in targets_in(source) if one.function.full_name == goal.fault.function) if source else iter(())
        )
        if not (example and (target := next(targets, None))):
            return None
        self._caught = self._caught or Caught(lab)
        beside = (path for path in await site.area.files() if posixpath.dirname(path) == posixpath.dirname(item.output))
        is_one_namespace = example.syntax.methods_stand_apart
        neighbours = "".join(
            lossy(codebase.read(path) or b"") for path in beside if is_one_namespace and is_test_path(path)
        )
        home = Home(target.file, item.output, example, codebase, self._usage_of(target.file, example, lab, codebase))
        if assignment.revising:
            return Function(lab, target, home, [goal.fault], neighbours)
        return Function(lab, target, home, goal.faults, neighbours, partial(self._caught.surviving, target))

    async def _note_resumed_tests(self) -> None:
        """Tonight's tests must not take the names or the faults of those that an earlier run finished."""
        context = self._night.context
        for work in context.resumed.values():
            path = work.candidate.works[0].item.output
            self._night.offered[path].tests += await new_tests.added_by(context.site.area, work.candidate)

    def _usage_of(self, source: SourceFile, example: SourceFile, lab: Lab, codebase: Codebase) -> Usage:
        """Read the tests that run the most of a source, and the source's own calls."""
        if source.path not in self._usages:
            reaching = Counter(lab.reach.lines_by_test_file(source.path, lab.results))
            tests = [codebase.file(path) for path, lines in reaching.most_common(_MOST_USERS) if lines]
            kin = (one for one in tests if one and one.language.style is source.language.style)
            self._usages[source.path] = Usage(source, list(dict.fromkeys([example, *kin, source])), codebase)
        return self._usages[source.path]
