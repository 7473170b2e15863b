"""A test runner builds a command, and turns what that writes to `$HARNESS_EVENTS` into events for the supervisor."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from harness.formats.test_results import Result, Results, Status


class Tree(NamedTuple):
    """The files that are being tested."""

    root: str
    """Where the sandbox has them."""
    paths: Collection[str]
    read: Callable[[str], str]
    """Returns a file's text, or nothing if there is no such file."""


class Selection(NamedTuple):
    """The tests that are wanted. A runner may run more."""

    files: frozenset[str] = frozenset()
    """With none, all files are wanted."""
    leave_out: frozenset[str] = frozenset()
    """The names of tests, files and units that need not run."""
    stop_on: frozenset[str] = frozenset()
    """The run may stop once one of these tests has failed."""

    @property
    def is_whole(self) -> bool:
        return not (self.files or self.leave_out)

    def stops_at(self, result: Result) -> bool:
        return result.status is Status.FAILED and result.name in self.stop_on

    def as_json(self) -> bytes:
        return json.dumps({key: sorted(names) for key, names in self._asdict().items() if names}).encode()


class _Event(Struct, frozen=True, gc=False, tag_field="event"):
    group: str
    """Names one strand of the run, such as a package or a file, among those that go on side by side."""


class TestStarted(_Event, frozen=True, tag="started"):
    """A test is now on the clock. A stand-in takes the clock for whatever its group does between tests."""

    failure: Result
    """What to report if it never ends."""


class TestPaused(_Event, frozen=True, tag="paused"):
    """A test, or with no name its whole group, is off the clock and has no result yet."""

    name: str = ""


class TestReported(_Event, frozen=True, tag="reported"):
    result: Result


class GroupEnded(_Event, frozen=True, tag="ended"):
    """A group is over. A test that is still on its clock has ended its process."""

    finished: str = ""
    """The file or unit that need not run again, if all of its results are in."""
    is_cut_short: bool = False
    """Some of its tests never began."""


class RunRefused(_Event, frozen=True, tag="refused"):
    """The runner cannot run these tests at all."""

    reason: str


RunnerEvent = TestStarted | TestPaused | TestReported | GroupEnded | RunRefused
_DECODER: msgspec.json.Decoder[RunnerEvent] = msgspec.json.Decoder(RunnerEvent)


class Launch(NamedTuple):
    script: str
    """For `sh`, at the root of the tree."""
    files: Mapping[str, bytes] = {}
    """Files that must be put in the tree first."""
    passed_over: Sequence[str] = ()
    """The steps of the project's own test script that it leaves out."""


class Aid(NamedTuple):
    """What helps a runner that a person's own command starts."""

    env: Mapping[str, str] = {}
    files: Mapping[str, bytes] = {}


class Runner(ABC):
    """One process of a test runner. It exits with 1 for failures that it has reported, and else as it likes."""

    programs: ClassVar[Path | None] = None
    """A folder that the sandbox sees as `$HARNESS_RUNNER`."""
    tries_faults_at_once: ClassVar[bool] = False
    """Whether it follows the plan in `HARNESS_FAULTS`, which `gates/lab.py` writes."""
    names_tests_to_probes: ClassVar[bool] = False
    """Where `$HARNESS_PROBES` names the probes' log, it writes each test's name there, and has the probes fire anew."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @abstractmethod
    def launch(self, selection: Selection) -> Launch:
        """Raises `Unreadable` for a project that it cannot test. The selection is also in `$HARNESS_TESTS`."""

    @abstractmethod
    def by_hand(self) -> str:
        """Return the shell command with which a person would run the tests, with a comment on how to run fewer."""

    def events(self, line: bytes) -> Iterable[RunnerEvent]:
        """Read a line. Unless a runner has a format of its own, that is an event as JSON."""
        try:
            return [_DECODER.decode(line)]
        except (msgspec.DecodeError, UnicodeError):
            return []

    def last_events(self) -> Iterable[RunnerEvent]:
        """Return what can be told only once the process has ended by itself."""
        return ()

    def stack(self, lines: Sequence[bytes]) -> str:
        """Return where in the project a test was stuck, from the lines that were written after a SIGQUIT."""
        return ""

    def missing(self, results: Results) -> str:
        """Return what the sandbox lacks, if the results of a base show that the fault is in the set-up."""
        return ""

    @classmethod
    def aid(cls, env: Mapping[str, str], folder: str) -> Aid:
        """`env` is the lane's, and `folder` is where the sandbox will have the aid's files."""
        return Aid()

    def read_report(self, report: str, errors: str) -> list[Result] | None:
        """Read what a person's own command printed, or return None if that is not in this runner's own format."""
        return None
