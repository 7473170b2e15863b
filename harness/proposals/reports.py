"""What a report holds: the facts that lead it, and the text of each part."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.formats.text import clip, count, lossy, one_line, unix_lines
from harness.ledger import proposals
from harness.ledger.events import ProposedItem, Report
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.entries import Entry, Label, Listed
from harness.proposals import saved

_MOST_FACTS = 40
_LONGEST_FACT = 500
_END_OF_FACTS = re.compile(r"\n--- *(?:\n|$)")


class Reported(NamedTuple):
    """An entry of a list, or the whole output of an item that has none."""

    title: str
    text: str
    files: tuple[str, ...]


def facts_in(prepared: bytes | None) -> str:
    """Return what `prepare` printed ahead of a line of three dashes, or else the start of what it printed."""
    lines = _END_OF_FACTS.split(unix_lines(lossy(prepared or b"")).strip("\n"), maxsplit=1)[0].rstrip().split("\n")
    rest = [f"[and {count(len(lines) - _MOST_FACTS, 'more line')}]"] if len(lines) > _MOST_FACTS else []
    return "\n".join([*(clip(line, _LONGEST_FACT) for line in lines[:_MOST_FACTS]), *rest])


def start_of(found: str, filed: Path) -> str:
    """Return as much of what a source found as leads a report, and where the rest is."""
    facts = facts_in(found.encode())
    return facts if facts == found else f"{facts}\nAll of it is in {filed}"


def of_lane(ledger: Ledger, lane: str, repo: str | None) -> list[AnyProposal]:
    """Return the lane's reports on a repo, oldest first."""
    landed = proposals.landed(ledger, lane)
    return [one for one in landed if isinstance(one.content, Report) and one.content.repo == repo]


def listed(ledger: Ledger, report: AnyProposal, item: ProposedItem) -> Listed:
    return Listed(item.id, saved.sides(ledger, report, item)[1])


def labelled(ledger: Ledger, report: AnyProposal, item: ProposedItem) -> list[tuple[Label, Entry]]:
    return list(zip(item.entries, listed(ledger, report, item).entries, strict=False))


def output_of(ledger: Ledger, report: AnyProposal, item: ProposedItem, parts: Collection[str]) -> bytes:
    """Return an item's output, with only those of its entries that are among `parts`."""
    if all(label.id in parts for label in item.entries):
        return saved.sides(ledger, report, item)[1]
    chosen = (entry for label, entry in labelled(ledger, report, item) if label.id in parts)
    return listed(ledger, report, item).holding(chosen)


def text_of(ledger: Ledger, report: AnyProposal, parts: Collection[str]) -> str:
    return saved.as_report({item.id: output_of(ledger, report, item, parts) for item in report.items_with(parts)})


def reported(ledger: Ledger, report: AnyProposal, parts: Collection[str]) -> Iterator[Reported]:
    """Yield each thing that these parts report. A list that was decided as a whole still has its entries."""
    for item in report.items_with(parts):
        whole = listed(ledger, report, item)
        chosen = [entry for label, entry in zip(item.entries, whole.entries, strict=False) if label.id in parts]
        yield from (Reported(one.title, one.text, one.files) for one in (chosen if item.entries else whole.entries))
        if not whole.entries and (text := lossy(saved.sides(ledger, report, item)[1]).strip()):
            yield Reported(item.title or one_line(text.partition("\n")[0].lstrip("# ")), text, item.files)


def titles(ledger: Ledger, report: AnyProposal) -> list[str]:
    """Return the title of each entry that the report has had, whatever became of it."""
    labels = (label for revision in report.revisions for item in revision.content.items for label in item.entries)
    return [label.title for label in labels] or [one.title for one in reported(ledger, report, report.fates)]
