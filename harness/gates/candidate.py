"""What is judged, and the one way to build what a gate is shown of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from harness.checks.subject import Subject
from harness.declaration.lane import Gate, GatedLane
from harness.errors import Refused, Unreadable
from harness.gates.area import WorkArea
from harness.ledger.events import ProposedItem
from harness.policy.fence import Diff
from harness.policy.goals import Catch, Goal
from harness.policy.items import PREPARED


class Work(NamedTuple):
    """One item's input and output."""

    item: ProposedItem
    subject: Subject


class Candidate(Struct, frozen=True):
    head: str
    """The commit that the change is made on."""
    diff: Diff
    works: Sequence[Work]
    """There is always at least one."""
    is_guess: bool = False
    """It is one of many long shots, so a test that it slows down is not waited for."""
    is_part: bool = False
    """It will be judged again with the rest of its proposal, so what is slow can wait. It cannot land as it is."""

    @property
    def adds_tests(self) -> bool:
        return any(isinstance(goal, Catch) for goal in self.goals)

    @property
    def goals(self) -> list[Goal]:
        return [work.item.goal for work in self.works]

    @property
    def tree(self) -> str:
        return self.diff.tree if self.diff.files else self.head


def untouched(head: str) -> Candidate:
    """Return a commit as a candidate that changes nothing, and is for no item."""
    return Candidate(head, Diff(head), [Work(ProposedItem("", "", "", ""), Subject(b""))])


def shown(lane: GatedLane, item: ProposedItem, source: bytes, output: bytes, context: Mapping[str, bytes]) -> Work:
    output_name = item.output if item.output not in ("", PREPARED) else "output.txt"
    subject = Subject(
        output=output,
        output_name="output.json" if lane.format == "json" else output_name,
        input=source,
        input_name=item.input or "input.txt",
        encoding=lane.encoding,
        context=context,
        known_tags=item.known_tags,
        predates_page_rules=not item.has_page_rules,
    )
    return Work(item, subject)


async def read_context(lane: GatedLane, area: WorkArea) -> Mapping[str, bytes]:
    context = await area.read(lane.context)
    if missing := [name for name in lane.context if name not in context]:
        raise Refused(
            f"context names {missing[0]}, which is not a file on {area.base.branch}. Commit it, or correct that."
        )
    for gate in (gate for gate in lane.gates if "glossary" in gate.options):
        _require_a_usable_glossary(gate, context)
    return context


def _require_a_usable_glossary(gate: Gate, context: Mapping[str, bytes]) -> None:
    """Refuse now what the gate would hold against every translation."""
    from harness.checks.translation.terms import read_glossary  # Its package loads the Markdown parser.

    try:
        read_glossary(gate, context, gate.options.get("language"))
    except Unreadable as error:
        raise Refused(f'The gate "{gate.name}" cannot use {error}') from None
