"""What a source gives."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from harness.policy.history import Standing
from harness.policy.items import WorkItem
from harness.work.site import Site


class Listing(NamedTuple):
    items: Sequence[WorkItem]
    obstacles: Mapping[str, str] = {}
    """These say, by id, why an item could not be worked on if it were due."""
    unlisted: Mapping[str, str] = {}
    """These say why something, such as a malformed line, could not be made an item."""
    remark: str = ""
    outdated: Mapping[str, str] = {}
    """These say, by id, why an item is due again though its output was accepted and its input is unchanged."""
    watched: Mapping[str, Standing] = {}
    """These say where each thing stands that is no item itself, but gives one when it changes."""
    found: Mapping[str, str] = {}
    """These hold, by id, all that the source found of an item, to be filed with its report."""


def argument(site: Site) -> Any:
    """Return the value that the lane gives its key under `each`."""
    assert site.lane.each
    return site.lane.each.argument
