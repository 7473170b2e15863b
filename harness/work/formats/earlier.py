"""What a lane has already made of an item, so that a long file is not paid for twice."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, ValidationError, convert, to_builtins

from harness.formats.text import as_utf8
from harness.host.state import short_hash
from harness.ledger import proposals
from harness.policy.doubts import Effort
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.work.site import Site


class Sides(NamedTuple):
    source: bytes
    output: bytes
    has_page_rules: bool


def last_sides(site: Site, item: WorkItem, encoding: str | None) -> Sides | None:
    """The input and output that were last proposed with this prompt and model. What was rejected does not count."""
    offers = [offer for offer in site.history.submissions.get(item.id, ()) if offer.recipe == site.history.recipe]
    if offers and offers[0].is_refused:
        offers = [offer for offer in offers if offer.state is ProposalState.ACCEPTED]
    if not offers:
        return None
    proposal = proposals.get(site.ledger, offers[0].proposal)
    [its] = [one for one in proposal.content.items if one.id == item.id]
    source, output = saved.sides(site.ledger, proposal, its)
    if not (source and output):
        return None
    return Sides(as_utf8(source, encoding), as_utf8(output, encoding), its.has_page_rules)


class Answer(Struct, frozen=True):
    """What the model has made of one text of a long file."""

    source: str
    """A hash of what it was asked."""
    text: str | None
    """It is None if the answer was turned down."""
    effort: Effort


class Progress(Struct, frozen=True):
    """The answers for a file that has not passed yet: one line of JSON for each batch. A later line overrules."""

    path: Path | None = None

    @classmethod
    def of(cls, memo: Path | None, site: Site, item: WorkItem) -> "Progress":
        return cls(memo and memo / short_hash(f"{site.area.repo_name}\n{item.id}\n{item.version}"))

    def read(self) -> dict[int, Answer]:
        answers: dict[int, Answer] = {}
        for line in self.path.read_bytes().splitlines() if self.path and self.path.exists() else ():
            with suppress(ValueError, ValidationError):  # A line that a crash cut short.
                answers |= convert(json.loads(line), dict[int, Answer], str_keys=True)
        return answers

    def add(self, answers: Mapping[int, Answer]) -> None:
        if self.path and answers:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="ascii") as file:
                file.write(f"\n{json.dumps(to_builtins(answers))}")

    def clear(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
