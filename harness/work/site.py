"""All that sources, workers and formats may read of one repo."""

from collections.abc import Callable, Mapping
from datetime import datetime
from time import time

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.commands import Command
from harness.declaration.lane import GatedLane, ModelLane
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.formats.text import lossy
from harness.gates.area import WorkArea
from harness.gates.candidate import read_context
from harness.gates.judge import Judge
from harness.host.process import Finished
from harness.ledger.store import Ledger
from harness.policy.history import History
from harness.policy.launch import Cleared

MAX_INPUT_BYTES = 1_000_000
Tell = Callable[[str, str, str], None]
"""Writes to the transcript, if there is one: a kind, a title and a text."""


class Site(Struct, frozen=True):
    lane: GatedLane
    area: WorkArea
    judge: Judge
    ledger: Ledger
    history: History
    scripts: Mapping[str, File]
    context: Mapping[str, bytes]
    date: str
    """Today, in the workspace's zone."""
    tell: Tell
    prepared: bytes | None = None

    @classmethod
    async def open(
        cls,
        cleared: Cleared,
        area: WorkArea,
        judge: Judge,
        ledger: Ledger,
        history: History,
        scripts: Mapping[str, File],
        tell: Tell,
    ) -> "Site":
        lane = cleared.lane
        assert isinstance(lane, GatedLane)
        date = f"{datetime.fromtimestamp(time(), cleared.config.zone):%Y-%m-%d}" if isinstance(lane, ModelLane) else ""
        return cls(lane, area, judge, ledger, history, scripts, await read_context(lane, area), date, tell)

    async def run(self, label: str, command: Command, keep: int) -> Finished:
        """Run one of the lane's commands on a fresh copy of the base."""
        with self.area.checkout() as checkout:
            finished = await self.area.run_own(checkout, command, self.scripts, self.lane.budget.command_time, keep)
        self.tell("output", f"{label} {finished.status}", finished.output)
        return finished

    async def after_prepare(self) -> "Site | None":
        """None if `prepare` has nothing to show, and so there is no work."""
        if not (isinstance(self.lane, ModelLane) and self.lane.prepare) or self.prepared is not None:
            return self
        finished = await self.run("prepare", self.lane.prepare, MAX_INPUT_BYTES)
        if finished.code != 0:
            raise HarnessError(f"prepare {finished.brief}")
        if finished.is_cut:
            raise HarnessError("prepare printed more than 1 MB. Make it print less: nothing is cut silently.")
        prepared = lossy(finished.stdout).replace("\0", "\n").encode()
        return replace(self, prepared=prepared) if prepared.strip() else None
