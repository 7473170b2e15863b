"""What the tries of `add-tests` share: within a run, a test file and a function."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.code.writing.additions import NewTest
from harness.code.writing.homes import Home
from harness.code.writing.targets import Target
from harness.declaration.lane import AddTests
from harness.gates.lab import Lab
from harness.languages.mutation import Mutant
from harness.work.possible_bugs import Sign
from harness.work.workers.protocol import WorkerContext
from harness.work.workers.sharing import Sharing
from harness.work.workers.track_record import TrackRecord

ENOUGH_TESTS = 20
"""A person reads about this many at a go. The rest of a test file's work waits for a later night."""


@dataclass
class Offered:
    """The tests of one file that have gone to the judge."""

    tests: list[NewTest] = field(default_factory=list)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Night(NamedTuple):
    """What all the tries of a run share."""

    lane: AddTests
    context: WorkerContext
    record: TrackRecord
    sharing: Sharing
    offered: defaultdict[str, Offered]
    """By test file."""
    load_troubles: dict[str, str]
    """Why no test can load a source or a test file, if none can, by its path."""
    refused: Collection[str]
    """The digests of the tests that the person has turned down."""
    told: set[tuple[str, str, str]]
    """The source, the public function and the test of each possible bug."""


@dataclass
class Function:
    """What all the tries at one function share."""

    lab: Lab
    target: Target
    home: Home
    faults: Sequence[Mutant]
    neighbours: str
    """The text of other files whose tests' names must not be used again."""
    surviving: Callable[[Sequence[Mutant], bool], Awaitable[list[Mutant] | None]] | None = None
    """It keeps the faults that the base's tests miss. That is dear, so it is done once, and as late as can be."""
    last_reply: str = ""
    complaint: str = ""
    offered: Sequence[NewTest] = ()
    """The tests that its last try gave to the judge."""
    signs: set[Sign] = field(default_factory=set)
    """What has suggested that it has a bug."""

    @property
    def unreached(self) -> list[Mutant]:
        return [one for one in self.faults if not self.lab.reach.is_reached(one.path, one.line)]
