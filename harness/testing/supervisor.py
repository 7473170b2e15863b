"""The one supervisor: start a runner, follow its events, end a test that hangs, and go on with the rest."""

import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import BinaryIO

from msgspec.structs import replace

from harness.formats.duration import spell
from harness.formats.test_results import THE_RUN, Result, Status, by_name, without_colour
from harness.host import process_table
from harness.host.process import Finished, Watch
from harness.languages.runner import (
    GroupEnded,
    Launch,
    Runner,
    RunnerEvent,
    RunRefused,
    Selection,
    TestPaused,
    TestReported,
    TestStarted,
)
from harness.testing.runs import Limits, SuiteRun, failure_of_the_run

Start = Callable[[Launch, Selection, Watch, float], Awaitable[Finished]]
"""Runs one process in the sandbox, with a watch and a timeout."""

_FAILED_TESTS = 1
"""The exit code that reported failures account for."""
_HANGS_WAITED_FOR = 2
"""In one file. Its other tests are likely to be caught in the same loop."""
_MOST_LOSSES = 10
"""In one file, before the rest of it is given up. A test whose id varies could never be left out by name."""


@dataclass
class _Group:
    stand_in: Result | None = None
    tests: dict[str, Result] = field(default_factory=dict)
    last_news: float = field(default_factory=monotonic)
    is_paused: bool = False

    @property
    def at_work(self) -> list[Result]:
        return list(self.tests.values()) or ([self.stand_in] if self.stand_in and not self.is_paused else [])


class Supervisor:
    """One run of a selection. It takes a new process each time that a test hangs or takes its process with it."""

    def __init__(self, new_runner: Callable[[], Runner], log: BinaryIO, selection: Selection, limits: Limits) -> None:
        self._new_runner, self._log, self._selection, self._limits = new_runner, log, selection, limits
        self._results: list[Result] = []
        self._finished: set[str] = set()
        self._hangs, self._losses = Counter[str](), Counter[str]()
        self._seconds_hung = self._longest_pause = 0.0
        self._fault = ""
        self._is_stopped = False

    async def run(self, start: Start) -> SuiteRun:
        began, selection = monotonic(), self._selection
        while True:
            self._begin_process(selection)
            seconds_left = self._limits.run - (monotonic() - began)
            launch = self._runner.launch(selection)
            finished = await start(launch, selection, self._watch, seconds_left)
            self._end_process(finished)
            done = selection.leave_out.union(self._finished, (result.name for result in self._results))
            if self._fault or self._is_stopped or not self._is_cut_short or done == selection.leave_out:
                break
            selection = selection._replace(leave_out=done)
        results = by_name(self._results)
        return SuiteRun(
            results,
            monotonic() - began,
            finished.output,
            self._fault,
            lacks=self._runner.missing(results),
            may_have_stopped=self._is_stopped,
            passed_over=launch.passed_over,
            longest_pause=self._longest_pause,
        )

    def _begin_process(self, selection: Selection) -> None:
        self._runner, self._left_out = self._new_runner(), selection.leave_out
        self._groups: dict[str, _Group] = {}
        self._overdue: list[_Group] = []
        self._crashed_files: set[str] = set()
        self._other_lines: list[bytes] = []
        self._unread = b""
        self._has_a_failure = self._is_cut_short = False

    async def _watch(self, pid: int) -> str | None:
        """Return why to end the process. One that is overdue has until the next call to say where it is stuck."""
        if not self._overdue:
            self._catch_up()
            self._overdue = [group for group in self._groups.values() if self._is_overdue(group)]
            if self._overdue:
                process_table.send(process_table.leaves(pid), signal.SIGQUIT)
            if not self._is_stopped:
                return None
        return "was ended"

    def _is_overdue(self, group: _Group) -> bool:
        return bool(group.at_work) and monotonic() - group.last_news > self._limit_for(group)

    def _limit_for(self, group: _Group) -> float:
        limits = self._limits
        is_worth_a_wait = self._hangs[group.at_work[0].file] < _HANGS_WAITED_FOR
        can_afford_it = self._seconds_hung + limits.patience <= limits.run / 2
        patience = limits.patience if is_worth_a_wait and can_afford_it else 0
        return max(limits.test if group.tests else limits.between_tests, patience)

    def _end_process(self, finished: Finished) -> None:
        if self._overdue:
            stack = self._runner.stack(self._new_lines())
            for group, limit in [(group, self._limit_for(group)) for group in self._overdue]:
                self._hangs[group.at_work[0].file] += 1
                self._seconds_hung += limit
                text = f"{stack}TimeoutError: it did not finish in {limit:g} seconds."
                self._lose([replace(one, seconds=limit, timed_out=True) for one in group.at_work], text)
            return
        self._catch_up()
        if self._is_stopped:
            return
        for event in self._runner.last_events() if finished.code is not None else ():
            self._take(event)
        if finished.timed_out:
            unfinished = [one.name for group in self._groups.values() for one in group.at_work]
            self._fault = f"timed out after {spell(self._limits.run)}{f', in {unfinished[0]}' if unfinished else ''}."
        elif lost := [one for group in self._groups.values() for one in group.at_work if one.name != THE_RUN]:
            self._lose(lost, f"The process exited or crashed in the middle of it: it {finished.status}.")
        elif finished.code != 0 and not self._accounts_for(finished.code):
            output = "\n".join([*(line.decode(errors="replace") for line in self._other_lines), finished.output])
            self._keep(failure_of_the_run(finished.status, output.strip()))

    def _accounts_for(self, exit_code: int | None) -> bool:
        """Return whether a failing exit is explained. After a crash, the next process shows how the run ends."""
        return self._is_cut_short or (exit_code == _FAILED_TESTS and self._has_a_failure)

    def _new_lines(self) -> list[bytes]:
        *lines, self._unread = (self._unread + self._log.read()).split(b"\n")
        return lines

    def _catch_up(self) -> None:
        for line in self._new_lines():
            if not line.startswith(b"{"):
                self._other_lines.append(line)
            for event in self._runner.events(line):
                self._take(event)

    def _take(self, event: RunnerEvent) -> None:
        group, now = self._groups.setdefault(event.group, _Group()), monotonic()
        if group.at_work and not group.tests:
            self._longest_pause = max(self._longest_pause, now - group.last_news)
        group.last_news = now
        match event:
            case TestStarted(failure=failure) if failure.is_stand_in:
                self._lose_tests_of(group)
                group.stand_in, group.is_paused = failure, False
            case TestStarted(failure=failure):
                group.tests[failure.name] = failure
            case TestPaused(name=""):
                group.is_paused = True
            case TestPaused(name=name):
                group.tests.pop(name, None)
            case TestReported(result=result):
                group.tests.pop(result.name, None)
                self._has_a_failure |= result.status is Status.FAILED
                # The test that the file crashed in has been blamed, and the file's other tests are still to run.
                if not (result.is_stand_in and result.file in self._crashed_files):
                    self._keep(result)
            case GroupEnded():
                self._is_cut_short |= event.is_cut_short
                self._finished.update([event.finished] if event.finished and not group.tests else ())
                self._lose_tests_of(self._groups.pop(event.group))
            case RunRefused(reason=reason):
                self._fault = f"cannot be run: {reason}"

    def _lose_tests_of(self, group: _Group) -> None:
        self._lose(list(group.tests.values()), "The process exited or crashed in the middle of it.")
        group.tests.clear()

    def _lose(self, unfinished: list[Result], text: str) -> None:
        for result in unfinished:
            self._keep(replace(result, text=text))
            self._has_a_failure = True
            self._is_cut_short |= result.name != THE_RUN
            self._crashed_files.add(result.file)
            self._losses[result.file] += 1
            if self._losses[result.file] == _MOST_LOSSES and result.file:
                text = f"{_MOST_LOSSES} of its tests hung or crashed, so the rest were not run."
                self._keep(replace(result, name=result.file, text=text, is_stand_in=True, timed_out=False, parent=""))

    def _keep(self, result: Result) -> None:
        if result.name in self._left_out:  # A runner may report a test that it has passed over.
            return
        root = f"{self._runner.tree.root}/"
        text = without_colour(result.text).replace(f"file://{root}", "").replace(root, "")
        self._results.append(result := replace(result, text=text))
        self._is_stopped |= self._selection.stops_at(result)
