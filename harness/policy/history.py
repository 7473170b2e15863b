"""Where an item stands, given what has become of it before and what the base holds now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct, field

from harness.policy.fence import FileChange
from harness.policy.goals import Goal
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


class Submission(Struct, frozen=True, gc=False):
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
    goal: Goal
    is_on_its_way: bool = False
    """It was accepted for a remote's base, and has not been seen there yet: its pull request is open."""
    origin: str | None = None


class History(Struct):
    """What the ledger knows of one lane's items in one repo."""

    recipe: str
    output_template: str = ""
    submissions: defaultdict[str, list[Submission]] = field(default_factory=lambda: defaultdict(list))
    """By item, newest first."""
    unchanged_at: dict[Key, float] = {}
    sent: set[Key] = set()
    failures: Counter[Key] = field(default_factory=Counter)
    tried: Counter[Key] = field(default_factory=Counter)
    """How many runs have worked on it and not finished it."""
    reasons: dict[str, str] = {}
    gone_at: dict[str, float] = {}
    """When an item was last found to have left its backlog. If it is listed again, it is new."""
    mended_by: dict[str, str] = {}
    """For an item that another's pending proposal mends too, the id of that proposal."""

    def standing(self, item: WorkItem, blob_at: BlobAt, lost: Collection[str]) -> Standing:
        """`lost` are the proposals for tasks that were accepted, and that the base no longer has."""
        submissions = self.since_it_was_listed(item.id)
        for submission in submissions:
            if submission.is_on_its_way and _is_for(item, submission, blob_at):
                reason = "it was delivered, and the base does not have it yet"
                return Standing(ItemState.ACCEPTED, reason, submission.proposal)
        if item.recurs is Recurs.EVERY_RUN:
            return Standing(ItemState.DUE, self.reasons.get(item.id, ""))
        if held := self._held(item, submissions, blob_at, lost):
            return held
        if proposal := self.mended_by.get(item.id):
            return Standing(ItemState.PENDING, "another item's proposal mends it too", proposal)
        replaced_at = next((submission.landed_at for submission in submissions if _replaces_the_output(submission)), 0)
        if item.key in self.sent or self.unchanged_at.get(item.key, 0) > replaced_at:
            return Standing(ItemState.DONE)
        reason = self.reasons.get(item.id) or (submissions[0].reason if submissions else "")
        return Standing(ItemState.PARKED if self.failures[item.key] >= PARK_AFTER else ItemState.DUE, reason)

    def since_it_was_listed(self, item_id: str) -> list[Submission]:
        submissions, gone_at = self.submissions.get(item_id, []), self.gone_at.get(item_id)
        if gone_at is None:
            return submissions
        return [one for one in submissions if one.landed_at > gone_at or one.state is ProposalState.PENDING]

    def forget(self, item_ids: Collection[str], at: float) -> None:
        """They have left their backlog."""
        self.gone_at |= dict.fromkeys(item_ids, at)
        for key in [key for key in self.tried if key[0] in item_ids] if item_ids else ():
            del self.tried[key]
            self.failures.pop(key, None)
            self.reasons.pop(key[0], None)

    def _held(
        self, item: WorkItem, submissions: Sequence[Submission], blob_at: BlobAt, lost: Collection[str]
    ) -> Standing | None:
        is_latest = True
        for submission in submissions:
            same_place = item.output in ("", submission.output) or self._differ_by_date(item.output, submission.output)
            is_same = submission.version == item.version and same_place
            if submission.state is ProposalState.PENDING and (is_same or item.is_task):
                return Standing(ItemState.PENDING, "", submission.proposal)
            if submission.is_refused and is_same and submission.recipe == self.recipe:
                return Standing(ItemState.REJECTED, submission.reason, submission.proposal)
            # An input that returns to an older content needs a new output.
            answers_it = (is_same and is_latest) or (same_place and _is_the_result(item, submission))
            if (
                submission.state is ProposalState.ACCEPTED
                and answers_it
                and _still_counts(item, submission, blob_at, lost)
            ):
                return Standing(ItemState.ACCEPTED, submission.reason, submission.proposal)
            is_latest = is_latest and not _replaces_the_output(submission)
        return None

    def _differ_by_date(self, output: str, other: str) -> bool:
        return undated(self.output_template, output) == undated(self.output_template, other)

    def turn(self, item: WorkItem) -> tuple[int, int]:
        """Return a sort key, by which new items go first, and those that most runs have tried go last."""
        return self.tried[item.key], self.failures[item.key]

    def same_result(self, item: WorkItem, result: str) -> Submission | None:
        """An earlier submission of this very output that is pending or was refused."""
        same = (
            submission
            for submission in self.submissions.get(item.id, ())
            if (submission.output, submission.result) == (item.output, result)
        )
        return next(
            (submission for submission in same if submission.is_refused or submission.state is ProposalState.PENDING),
            None,
        )

    def written(self) -> Iterator[tuple[str, str]]:
        """The path and blob of each output that the lane has proposed beside its input."""
        for item_id, submissions in self.submissions.items():
            for submission in submissions:
                if submission.output not in ("", item_id) and submission.files:
                    yield submission.output, submission.result


def _still_counts(item: WorkItem, submission: Submission, blob_at: BlobAt, lost: Collection[str]) -> bool:
    """Done means that the base has it."""
    if item.is_task:
        return item.recurs is not Recurs.WHILE_LISTED and submission.proposal not in lost
    if submission.files and submission.output:
        blob = blob_at(submission.output)
        return blob is not None and not submission.files[0].is_untouched(blob)
    was_backed_out = bool(submission.files) and all(file.is_untouched(blob_at(file.path)) for file in submission.files)
    return not was_backed_out


def _is_the_result(item: WorkItem, submission: Submission) -> bool:
    if submission.files and submission.output:
        return submission.output == item.id and submission.files[0].after == item.version
    return any(file.path == item.id and file.after == item.version for file in submission.files)


def _is_for(item: WorkItem, submission: Submission, blob_at: BlobAt) -> bool:
    """Whether a submission that the base lacks still answers the item as it is now."""
    if item.recurs is Recurs.EVERY_RUN:
        return all(blob_at(file.path) == file.before for file in submission.files)
    return submission.version == item.version or item.is_task


def _replaces_the_output(submission: Submission) -> bool:
    """A report has done so once it has landed, and a change once it is accepted."""
    return submission.state is ProposalState.ACCEPTED or (
        submission.state is ProposalState.PENDING and not submission.files
    )
