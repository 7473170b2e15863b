"""Run the tests with a hook in them, and read what it saw."""

import posixpath
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import msgspec

from harness.declaration.lane import Gate
from harness.gates import suite_run
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, untouched
from harness.languages.watching import Hook, Seen, Warned
from harness.testing.baseline import Baseline
from harness.testing.runs import Limits

_FOLDER = ".harness-watch"
_SLOWDOWN = 4
"""A hook that sees every call makes the tests slower."""

Entry = TypeVar("Entry", Seen, Warned)


class Watched(NamedTuple):
    area: WorkArea
    lines: Collection[str]
    """What the hooks and any probes have logged."""
    fault: str
    """Why the run did not get to its end, if it did not."""

    def entries(self, kind: type[Entry]) -> list[Entry]:
        found = []
        for line in sorted(self.lines):
            with suppress(msgspec.DecodeError):
                entry = msgspec.json.decode(unquote(line), type=kind)
                found.append(entry._replace(path=posixpath.relpath(self.area.root / entry.path, self.area.root)))
        return found


class Watcher(NamedTuple):
    """A `tests_ran` gate's tests."""

    area: WorkArea
    gate: Gate
    base: Callable[[str], Awaitable[Baseline]]

    async def on_the_base(self, head: str, hooks: Collection[Hook]) -> Watched:
        return await self.run(untouched(head), hooks)

    async def run(self, candidate: Candidate, hooks: Collection[Hook], probed: Mapping[str, bytes] = {}) -> Watched:
        area, base = self.area, await self.base(candidate.head)
        aids = [hook(area.env, str(area.root / _FOLDER)) for hook in hooks]
        files = {f"{_FOLDER}/{name}": data for aid in aids for name, data in aid.files.items()}
        env = {"HARNESS_WATCH_LOG": str(suite_run.PROBE_LOG), "HARNESS_WATCH_ROOT": str(area.root)}
        env |= {name: value for aid in aids for name, value in aid.env.items()}
        usual = base.limits(selection := base.whole())
        limits = Limits(_SLOWDOWN * usual.test, _SLOWDOWN * usual.between_tests, self.gate.timeout)
        run = await suite_run.run(area, self.gate, candidate, selection, limits, {**files, **probed}, env=env)
        return Watched(area, run.probes_hit, run.explanation if run.fault else "")
