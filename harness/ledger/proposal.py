"""A proposal: its revisions, and the fate of each part of it.

A part is the least that can be decided: a file of a change, an item of a report, or an entry of that item's list.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeGuard, TypeVar

from msgspec import Struct, to_builtins

from harness.formats.text import count, one_line, some
from harness.ledger.events import Change, Content, Decision, Event, ProposedItem, RevisionAsked
from harness.ledger.runs import timestamp
from harness.ledger.store import Ledger
from harness.policy.differences import Comparison
from harness.policy.entries import Label
from harness.policy.fence import FileChange
from harness.policy.items import ITS_OWN_TEXT, PREPARED, WHOLE_REPO
from harness.policy.states import Decider, ProposalState, Topic, overall

C = TypeVar("C", bound=Content, covariant=True)
_WHOLE_NOTE = "(note)"


class Fate(NamedTuple):
    state: ProposalState = ProposalState.PENDING
    decision: Decision = Decision()
    seq: int = 0
    at: float = 0

    @property
    def is_refusal(self) -> bool:
        was_undone = self.state is ProposalState.UNDONE and self.decision.by is Decider.PERSON
        return was_undone or self.state is ProposalState.REJECTED


class SendBack(NamedTuple):
    seq: int
    earlier: RevisionAsked | None
    """The request that it added to."""


class Revision(NamedTuple, Generic[C]):
    content: C
    note: str = ""
    """What the person asked of it."""
    is_edit: bool = False
    overruled: Sequence[str] = ()
    """The gates that an edit did not pass."""


def parts_of(content: Content) -> list[str]:
    if isinstance(content, Change):
        return [file.path for file in content.files]
    return [part for item in content.items for part in _parts_in_a_report(item)] or [_WHOLE_NOTE]


def _parts_in_a_report(item: ProposedItem) -> list[str]:
    return [label.id for label in item.entries] or [item.id]


class Proposal(Struct, Generic[C], frozen=True, dict=True):
    id: str
    lane: str
    run: str
    """The run that made its latest revision."""
    landed_at: float
    revisions: Sequence[Revision[C]]
    fates: Mapping[str, Fate]
    seq: int
    """Its latest event that changed what the person would see."""
    step: ProposalState = ProposalState.LANDING
    """Its state in the ledger, which may be a step that is under way."""
    decision: Decision = Decision()
    """The latest. While a step is under way, its intent."""
    accepts: Mapping[str, Decision] = {}
    """The latest accept of each part, also if that was undone."""
    request: RevisionAsked | None = None
    """A revision that is still to be made."""
    send_backs: Sequence[SendBack] = ()
    """Those that make up that request, oldest first."""
    failed_request: str = ""
    """Why the latest could not be."""
    commits: Sequence[str] = ()
    """All that the harness has put at the tip of its branch. The last belongs there now."""
    on_branch: Sequence[str] = ()
    """The parts that this commit holds."""

    @property
    def content(self) -> C:
        return self.revisions[-1].content

    @cached_property
    def state(self) -> ProposalState:
        if self.step in (ProposalState.LANDING, ProposalState.DROPPED):
            return self.step
        return overall(fate.state for fate in self.fates.values())

    @cached_property
    def files(self) -> Mapping[str, FileChange]:
        return {file.path: file for file in self.content.files} if isinstance(self.content, Change) else {}

    @cached_property
    def entries(self) -> Mapping[str, Label]:
        return {label.id: label for item in self.content.items for label in item.entries}

    @property
    def paths(self) -> list[str]:
        return list(self.files)

    @property
    def title(self) -> str:
        names = self.paths or [item.id for item in self.content.items if item.id not in (WHOLE_REPO, PREPARED)]
        return one_line(self.content.title or some(names, 2) or f"A report from {self.lane}")

    @property
    def size(self) -> str:
        if self.entries:
            return count(len(self.fates), "item")
        return f"+{self.content.added} -{self.content.removed}" if self.files else count(self.content.added, "line")

    @property
    def fixed_tests(self) -> list[str]:
        """Those that it turns from red to green. Where a gate was overruled, nothing shows that it does."""
        return [] if self.overruled else [test for item in self.content.items for test in item.tests]

    @property
    def overruled(self) -> list[str]:
        """The gates that the person has overruled, to accept it or to edit it."""
        by_accepts = {gate for accept in self.accepts.values() for gate in accept.overruled}
        return sorted(by_accepts.union(self.revisions[-1].overruled))

    @property
    def tally(self) -> dict[ProposalState, int]:
        """How many parts are in each state."""
        counts = Counter(fate.state for fate in self.fates.values())
        return {state: counts[state] for state in ProposalState if counts[state]}

    def parts(self, *states: ProposalState) -> list[str]:
        return [part for part, fate in self.fates.items() if fate.state in states]

    def parts_of_item(self, item: ProposedItem) -> list[str]:
        if not self.files:
            return _parts_in_a_report(item)
        return [item.output] if item.output else self.paths

    @property
    def input_files(self) -> list[str]:
        return list(filter(None, map(input_file, self.content.items)))

    def files_of(self, item: ProposedItem) -> tuple[FileChange, ...]:
        return (self.files[item.output],) if self.files and item.output else tuple(self.files.values())

    def fate_of(self, item: ProposedItem) -> Fate:
        if item.taken_out:
            return Fate(item.taken_out.state, Decision(by=Decider.PERSON, reason=item.taken_out.reason))
        if len(parts := self.parts_of_item(item)) == 1:
            return self.fates[parts[0]]
        fates = [self.fates[part] for part in parts]
        state = overall(fate.state for fate in fates)
        return next(fate for fate in fates if fate.state is state)

    def items_with(self, parts: Iterable[str]) -> list[ProposedItem]:
        wanted = set(parts)
        items = (item for item in self.content.items if not item.taken_out)
        return [item for item in items if not wanted.isdisjoint(self.parts_of_item(item))]

    @cached_property
    def sent_back(self) -> list[str]:
        """The pending parts that the person has asked to have revised."""
        if not (request := self.request):
            return []
        pending = self.parts(ProposalState.PENDING)
        noted = (item for item in self.items_with(pending) if item.id in request.notes)
        owned = {part for item in noted for part in self.parts_of_item(item)}
        named = owned.intersection(request.parts or owned)
        return [part for part in pending if part in named]

    def spared(self, names: Sequence[str] = ()) -> list[str]:
        """Return the parts that an accept of `names` leaves to be revised: all that were sent back and are not named.

        If the whole proposal was sent back, an accept can only mean that the person has changed their mind.
        """
        if len(sent_back := self.sent_back) == len(self.fates):
            return []
        named = {*names, *(item.output for item in self.content.items if item.id in names)}
        return [part for part in sent_back if part not in named]

    @property
    def goals(self) -> list[str]:
        """What was to be shown, once for each different goal. A report changes nothing, and so has none."""
        if not self.files:
            return []
        return list(dict.fromkeys(str(item.goal) for item in self.content.items))

    @property
    def caveats(self) -> dict[str, Sequence[str]]:
        """What each gate's pass does not show."""
        return {verdict.gate: verdict.caveats for verdict in self.content.verdicts if verdict.caveats}

    @property
    def comparison(self) -> Comparison | None:
        """Where it differs from the old code beyond the tests, if the two could be compared."""
        return next((verdict.comparison for verdict in self.content.verdicts if verdict.comparison), None)

    def gate_evidence(self) -> dict[str, str]:
        """The last line that each gate printed, such as a test suite's count."""
        return {verdict.gate: verdict.output.strip().rpartition("\n")[2] for verdict in self.content.verdicts}

    def standing_passes(self) -> dict[str, str]:
        """Return the evidence of the gates that have not failed it since, and been overruled."""
        return {gate: line for gate, line in self.gate_evidence().items() if gate not in self.overruled}

    def record(self, ledger: Ledger, event: Event, step: ProposalState | None = None, run: str = "") -> None:
        ledger.append(event, self.id, self.lane, run or self.run, (Topic.PROPOSAL, step) if step else None)

    def decide(self, ledger: Ledger, decision: Decision) -> None:
        states = {**{part: fate.state for part, fate in self.fates.items()}, **(decision.fates or {})}
        self.record(ledger, decision, overall(states[part] for part in self.fates))

    def document(self) -> dict[str, Any]:
        content = self.content
        return {
            "id": self.id,
            "kind": content.KIND,
            "lane": self.lane,
            "run": self.run,
            "origin": content.origin,
            "state": self.state,
            "title": content.title or self.title,
            "revision": len(self.revisions),
            "revise": self.request and self.request.note,
            "edited": any(revision.is_edit for revision in self.revisions),
            "repo": content.repo,
            "branch": content.branch if isinstance(content, Change) else None,
            "base": content.base_branch if content.repo and not content.in_folder else None,
            "commit": self.commits[-1] if self.commits else None,
            "files": self.paths,
            "items": [document for item in content.items for document in self._item_documents(item)],
            "facts": content.facts,
            "accepted_only": self.decision.only,
            "overruled": self.overruled,
            "caveats": [caveat for caveats in self.caveats.values() for caveat in caveats],
            "comparison": to_builtins(self.comparison),
            "added": content.added,
            "removed": content.removed,
            "model": content.model,
            "fallback": content.by_fallback,
            "landed_at": timestamp(self.landed_at),
            "reason": self.decision.reason,
        }

    def _item_documents(self, item: ProposedItem) -> Iterator[dict[str, Any]]:
        for label in item.entries or [Label(item.id, item.title, item.is_edited)]:
            fate = self.fates[label.id] if item.entries else self.fate_of(item)
            yield {
                "id": label.id,
                "title": label.title,
                "origin": self.content.origin,
                "state": fate.state,
                "reason": fate.decision.reason,
                "files": self.parts_of_item(item) if self.files else [],
                "goal": to_builtins(item.goal),
                "tests": item.tests,
                "edited": label.is_edited,
            }


def is_change(proposal: Proposal[Content]) -> TypeGuard[Proposal[Change]]:
    return isinstance(proposal.content, Change)


def input_file(item: ProposedItem) -> str | None:
    """Return the file that an item was made from, if its input was one."""
    return None if item.input in ("", PREPARED, ITS_OWN_TEXT) else item.input
