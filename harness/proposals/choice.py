"""Which parts of a proposal the person means."""

import os
import shlex
from collections.abc import Collection, Sequence

from harness.errors import HarnessError, UsageError
from harness.formats.text import some
from harness.ledger.proposals import AnyProposal
from harness.policy.goals import Catch
from harness.policy.items import parents


def named_parts(proposal: AnyProposal, names: Sequence[str], available: Collection[str]) -> list[str]:
    """A name is an item's id, a changed file, a folder of either, or an entry's title. A file's means only that."""
    by_name: dict[str, set[str]] = {}
    items = ((item.id, proposal.parts_of_item(item)) for item in proposal.content.items if not item.taken_out)
    for name, parts in (*items, *((part, [part]) for part in (*proposal.fates, *available))):
        for key in (name, *parents(name.lstrip("/")), "."):
            by_name.setdefault(key, set()).update(parts)
    tests = (item for item in proposal.content.items if not item.taken_out)
    by_name |= {item.goal.test: {item.output} for item in tests if isinstance(item.goal, Catch)}
    by_name |= {label.title: {label.id} for label in proposal.entries.values()}
    by_name |= {part: {part} for part in (*proposal.fates, *available)}
    chosen: set[str] = set()
    for name in names:
        meant = by_name.get(name) or by_name.get(os.path.normpath(name).removeprefix(f"{proposal.content.repo}/"))
        if not meant:
            raise UsageError(f"{proposal.id} does not hold {name}. It holds {some(available or proposal.fates)}.")
        if not (open_parts := {part for part in meant if part in available}):
            raise HarnessError(f"{name} is already {proposal.fates[min(meant)].state} in {proposal.id}.")
        chosen |= open_parts
    return sorted(chosen)


def without_spared(proposal: AnyProposal, parts: Collection[str], spared: Sequence[str]) -> list[str]:
    """Return the parts that do not wait for a revision, or raise if all do."""
    if not (rest := sorted(set(parts).difference(spared))):
        raise HarnessError(
            f"you sent {some(spared)} back, and `harness run {proposal.lane}` will revise that. Nothing was changed. "
            f"To take it as it is: harness accept {proposal.id} --only {shlex.quote(spared[0])}"
        )
    return rest
