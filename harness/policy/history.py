"""Where an item stands, given what has become of it before and what the base holds now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct, field

from harness.policy.fence import FileChange
from harness.policy.items import Recurs, WorkItem, undated
from harness.policy.states import ProposalState

PARK_AFTER = 3
Key = tuple[str, str]
BlobAt = Callable[[str], str | None]


class ItemState(StrEnum):
    DUE = "due"
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    PARKED = "parked"
    DONE = "done"
    """It needed no proposal."""
    LEFT_OUT = "left_out"


class Standing(Struct, frozen=True, gc=False):
    state: ItemState
    reason: str = ""
    proposal: str | None = None


class Offer(Struct, frozen=True, gc=False):
    """One item, in one proposal."""

    proposal: str
    landed_at: float
    state: ProposalState
    reason: str
    is_refused: bool
    """The person turned it down or undid it."""
    recipe: str
    title: str
    version: str
    output: str
    """If it has one, that is the only one of its `files`."""
    result: str
    files: Sequence[FileChange]
    made_on: str
    merged_as: str | None
    """The commit that an accept moved the base to."""
    is_on_its_way: bool = False
    """It was accepted for a remote's base, and has not been seen there yet: its pull request is open."""


class History(Struct):
    """What the ledger knows of one lane's items in one repo."""

    recipe: str
    output_template: str = ""
    offers: defaultdict[str, list[Offer]] = field(default_factory=lambda: defaultdict(list))
    """By item, newest first."""
    unchanged_at: dict[Key, float] = {}
    sent: set[Key] = set()
    failures: Counter[Key] = field(default_factory=Counter)
    tried: set[Key] = set()
    reasons: dict[str, str] = {}
    gone_at: dict[str, float] = {}
    """When an item was last found to have left its backlog. If it is listed again, it is new."""

    def standing(self, item: WorkItem, blob_at: BlobAt, lost: Collection[str]) -> Standing:
        """`lost` are the proposals for tasks that were accepted, and that the base no longer has."""
        offers = self.since_it_was_listed(item.id)
        for offer in offers:
            if offer.is_on_its_way and _is_for(item, offer, blob_at):
                reason = "it was delivered, and the base does not have it yet"
                return Standing(ItemState.ACCEPTED, reason, offer.proposal)
        if item.recurs is Recurs.EVERY_RUN:
            return Standing(ItemState.DUE, self.reasons.get(item.id, ""))
        if held := self._held(item, offers, blob_at, lost):
            return held
        replaced_at = next((offer.landed_at for offer in offers if _replaces_the_output(offer)), 0)
        if item.key in self.sent or self.unchanged_at.get(item.key, 0) > replaced_at:
            return Standing(ItemState.DONE)
        reason = self.reasons.get(item.id) or (offers[0].reason if offers else "")
        return Standing(ItemState.PARKED if self.failures[item.key] >= PARK_AFTER else ItemState.DUE, reason)

    def since_it_was_listed(self, item_id: str) -> list[Offer]:
        offers, gone_at = self.offers.get(item_id, []), self.gone_at.get(item_id)
        if gone_at is None:
            return offers
        return [one for one in offers if one.landed_at > gone_at or one.state is ProposalState.PENDING]

    def forget(self, item_ids: Collection[str], at: float) -> None:
        """They have left their backlog."""
        self.gone_at |= dict.fromkeys(item_ids, at)
        for key in [key for key in self.tried if key[0] in item_ids] if item_ids else ():
            self.tried.remove(key)
            self.failures.pop(key, None)
            self.reasons.pop(key[0], None)

    def _held(self, item: WorkItem, offers: Sequence[Offer], blob_at: BlobAt, lost: Collection[str]) -> Standing | None:
        is_latest = True
        for offer in offers:
            same_place = item.output in ("", offer.output) or self._differ_by_date(item.output, offer.output)
            is_same = offer.version == item.version and same_place
            if offer.state is ProposalState.PENDING and (is_same or item.is_task):
                return Standing(ItemState.PENDING, "", offer.proposal)
            if offer.is_refused and is_same and offer.recipe == self.recipe:
                return Standing(ItemState.REJECTED, offer.reason, offer.proposal)
            # An input that returns to an older content needs a new output.
            answers_it = (is_same and is_latest) or (same_place and _is_the_result(item, offer))
            if offer.state is ProposalState.ACCEPTED and answers_it and _still_counts(item, offer, blob_at, lost):
                return Standing(ItemState.ACCEPTED, offer.reason, offer.proposal)
            is_latest = is_latest and not _replaces_the_output(offer)
        return None

    def _differ_by_date(self, output: str, other: str) -> bool:
        return undated(self.output_template, output) == undated(self.output_template, other)

    def turn(self, item: WorkItem) -> tuple[bool, int]:
        """A sort key: new items go first, and those that have failed most go last."""
        return item.key in self.tried, self.failures[item.key]

    def same_result(self, item: WorkItem, result: str) -> Offer | None:
        """An earlier offer of this very output that is pending or was refused."""
        same = (
            offer for offer in self.offers.get(item.id, ()) if (offer.output, offer.result) == (item.output, result)
        )
        return next((offer for offer in same if offer.is_refused or offer.state is ProposalState.PENDING), None)

    def written(self) -> Iterator[tuple[str, str]]:
        """The path and blob of each output that the lane has proposed beside its input."""
        for item_id, offers in self.offers.items():
            for offer in offers:
                if offer.output not in ("", item_id) and offer.files:
                    yield offer.output, offer.result


def _still_counts(item: WorkItem, offer: Offer, blob_at: BlobAt, lost: Collection[str]) -> bool:
    """Done means that the base has it."""
    if item.is_task:
        return item.recurs is not Recurs.WHILE_LISTED and offer.proposal not in lost
    if offer.files and offer.output:
        blob = blob_at(offer.output)
        return blob is not None and not offer.files[0].is_untouched(blob)
    was_backed_out = bool(offer.files) and all(file.is_untouched(blob_at(file.path)) for file in offer.files)
    return not was_backed_out


def _is_the_result(item: WorkItem, offer: Offer) -> bool:
    if offer.files and offer.output:
        return offer.output == item.id and offer.files[0].after == item.version
    return any(file.path == item.id and file.after == item.version for file in offer.files)


def _is_for(item: WorkItem, offer: Offer, blob_at: BlobAt) -> bool:
    """Whether an offer that the base lacks still answers the item as it is now."""
    if item.recurs is Recurs.EVERY_RUN:
        return all(blob_at(file.path) == file.before for file in offer.files)
    return offer.version == item.version or item.is_task


def _replaces_the_output(offer: Offer) -> bool:
    """A report has done so once it has landed, and a change once it is accepted."""
    return offer.state is ProposalState.ACCEPTED or (offer.state is ProposalState.PENDING and not offer.files)
