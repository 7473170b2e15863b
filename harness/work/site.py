"""All that sources, workers and formats may read of one repo."""

from collections.abc import Callable, Mapping
from datetime import datetime, tzinfo
from time import time

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.commands import Command
from harness.declaration.lane import Gate, GatedLane
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.formats.text import lossy
from harness.gates.area import WorkArea
from harness.gates.candidate import read_context
from harness.gates.judge import Judge
from harness.host.browser.chromium import Browser
from harness.host.process import Finished
from harness.ledger.store import Ledger
from harness.policy.history import History

MAX_INPUT_BYTES = 1_000_000
Tell = Callable[[str, str, str], None]
"""It writes a kind, a title and a text to the transcript, if there is one."""


class Site(Struct, frozen=True):
    lane: GatedLane
    area: WorkArea
    judge: Judge
    ledger: Ledger
    history: History
    scripts: Mapping[str, File]
    context: Mapping[str, bytes]
    date: str
    """This is today's date in the workspace's zone."""
    tell: Tell
    prepared: bytes | None = None
    is_replay: bool = False
    browser: Browser | None = None
    """Only a run has one, so that each request is on record."""

    @classmethod
    async def open(
        cls,
        lane: GatedLane,
        zone: tzinfo,
        area: WorkArea,
        judge: Judge,
        ledger: Ledger,
        history: History,
        scripts: Mapping[str, File],
        tell: Tell,
    ) -> "Site":
        date = f"{datetime.fromtimestamp(time(), zone):%Y-%m-%d}"
        return cls(lane, area, judge, ledger, history, scripts, await read_context(lane, area), date, tell)

    @property
    def listing_gate(self) -> Gate:
        """The gate that the lane's key under `each` names."""
        assert self.lane.each
        return next(gate for gate in self.lane.gates if gate.name == self.lane.each.argument)

    async def run(self, label: str, command: Command, keep: int) -> Finished:
        """Run one of the lane's commands on a fresh copy of the base."""
        with self.area.checkout() as checkout:
            finished = await checkout.run_own(command, self.scripts, self.lane.budget.command_time, keep)
        self.tell("output", f"{label} {finished.status}", finished.output)
        return finished

    async def after_prepare(self) -> "Site | None":
        """Run `prepare`, and return the site with its output. Return None if it printed nothing: there is no work."""
        if not self.lane.prepare or self.prepared is not None:
            return self
        finished = await self.run("prepare", self.lane.prepare, MAX_INPUT_BYTES)
        if finished.code != 0:
            raise HarnessError(f"prepare {finished.brief}")
        if finished.is_cut:
            raise HarnessError("prepare printed more than 1 MB. Make it print less: nothing is cut silently.")
        prepared = lossy(finished.stdout).replace("\0", "\n").encode()
        return replace(self, prepared=prepared) if prepared.strip() else None
