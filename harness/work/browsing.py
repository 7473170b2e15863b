"""A lane's browser, with all that it reaches and is refused on record."""

from functools import partial
from pathlib import Path

from harness.declaration.lane import GatedLane
from harness.formats.urls import Origin
from harness.host import mounts
from harness.host.browser import programs
from harness.host.browser.chromium import Browser
from harness.host.browser.traffic import Traffic
from harness.host.sandbox import Sandbox
from harness.ledger.events import PageOpened, SiteAsked
from harness.ledger.journal import Journal

_NAMED_IN_LEDGER = 50


async def browser_for(lane: GatedLane, journal: Journal, bwrap: str, folder: Path) -> Browser:
    """Its sandbox has none of the lane's files, mounts or variables."""
    if lane.needs_browser:
        programs.find()  # Refuse now, and not once the model has been asked.
    bare = await mounts.resolve((), None, journal.ledger.state.root, journal.vault.paths)
    sandbox = Sandbox(bwrap, mounts=bare, memory=lane.budget.command_memory << 20)
    timeout = lane.budget.command_time
    return Browser(lane.sites, sandbox, folder, timeout, partial(_announce, journal), partial(record, journal))


def _announce(journal: Journal, url: str, origin: Origin) -> None:
    journal.record(SiteAsked(journal.vault.mask(url), str(origin)))
    journal.tell("note", f"{url} asks {origin}")


def record(journal: Journal, url: str, traffic: Traffic) -> None:
    mask = journal.vault.mask
    refused, failed = ([mask(str(miss)) for miss in misses] for misses in (traffic.refused, traffic.failed))
    unnamed = len(refused[_NAMED_IN_LEDGER:]) + len(failed[_NAMED_IN_LEDGER:])
    journal.record(
        PageOpened(mask(url), traffic.reached, refused[:_NAMED_IN_LEDGER], failed[:_NAMED_IN_LEDGER], unnamed)
    )
    lines = [f"reached {place}: {requests}" for place, requests in traffic.reached.items()]
    lines += [*(f"refused {miss}" for miss in refused), *(f"failed {miss}" for miss in failed)]
    journal.tell("note", f"the requests for {url}", "\n".join(lines))
