"""Every kind of event. Where a field's name on the disk differs, `field(name=...)` gives it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct, field

from harness.errors import Cause
from harness.policy.differences import Comparison
from harness.policy.doubts import Doubt
from harness.policy.entries import Label
from harness.policy.fence import FileChange
from harness.policy.goals import AllPass, Goal
from harness.policy.items import Limits
from harness.policy.ladder import Step
from harness.policy.origin import PERSON
from harness.policy.states import Decider, GateStatus, ItemStatus, ProposalState

Key = tuple[str, str]


class Event(Struct, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = ""
    """An event with none is named for the state that it moves its subject to."""
    IS_DETAIL: ClassVar[bool] = False
    """A detail reaches the disk with the next event. Any other is there before `append` returns."""


class Detail(Event, frozen=True):
    IS_DETAIL = True


# Runs


class RunStarted(Event, frozen=True):
    TYPE = "run.started"
    trigger: str
    mode: str
    pid: int = 0
    ticks: int = 0
    boot: str = ""
    version: str | None = None
    """Of its lane."""


class RunEnded(Event, frozen=True):
    TYPE = "run.ended"
    reason: str = ""
    exit_code: int | None = None
    duration: float | None = field(name="duration_s", default=None)
    model: str | None = None
    tokens: int = 0
    cause: Cause | None = None
    waiting: Sequence[str] = ()
    """The repos that the queue had no room for."""


class StopAsked(Event, frozen=True):
    TYPE = "run.stop"
    origin: str = PERSON


class SlotTaken(Event, frozen=True):
    TYPE = "run.slot"
    slot: float


class ProcessStarted(Event, frozen=True):
    TYPE = "run.process"
    pid: int
    ticks: int
    boot: str


class SecretUsed(Event, frozen=True):
    TYPE = "run.secret"
    name: str
    consumer: str


class ModelChosen(Detail, frozen=True):
    TYPE = "run.model"
    name: str
    model: str
    url: str
    fallback: bool


class RepoOpened(Detail, frozen=True):
    TYPE = "run.input"
    number: int
    repo: str | None
    branch: str
    commit: str


class WorkPlanned(Detail, frozen=True):
    TYPE = "run.plan"
    repo: str | None
    items: int
    done: int
    complete: int
    later: int
    left_out: Mapping[str, str]


class ToolUsed(Detail, frozen=True):
    TYPE = "run.tool"
    tool: str
    status: str
    arguments: str
    child: bool


class SiteAsked(Event, frozen=True):
    """A page's first request to a site is about to leave. This much outlasts a run that is killed meanwhile."""

    TYPE = "run.site"
    url: str
    site: str


class PageOpened(Event, frozen=True):
    """What became of the browser's requests for one page."""

    TYPE = "run.page"
    url: str
    reached: Mapping[str, int]
    """How many were answered, by "ORIGIN at IP-ADDRESS"."""
    refused: Sequence[str]
    failed: Sequence[str]
    unnamed: int = 0
    """How many more were refused or failed."""


class StepTried(Detail, frozen=True):
    """One try of a repair."""

    TYPE = "run.step"
    model: str
    item: str
    step: Step
    seconds: float
    """The time that the model worked for it."""
    has_passed: bool


class GateRan(Detail, frozen=True):
    TYPE = "run.gate"
    gate: str
    status: GateStatus
    item: str
    output: str = field(name="words")
    seconds: float = 0


class ItemFinished(Detail, frozen=True):
    TYPE = "run.item"
    repo: str | None
    id: str = field(name="path")
    version: str = field(name="blob")
    output: str
    status: ItemStatus
    reason: str = field(name="words")
    result: str
    tries: int = 1
    losses: Mapping[str, int] = {}
    """How many of its tries ended at each gate, or for each other cause."""
    branch: str | None = None
    """It is set if a glob matched the base."""
    origin: str | None = None
    tokens: int = 0
    seconds: float = 0
    """These two are set if it has limits of its own, which hold over all runs."""


class ItemsRecorded(Event, frozen=True):
    """What later runs must know of the items that did not land."""

    TYPE = "run.items"
    repo: str | None
    recipe: str
    unchanged: Sequence[Key]
    failed: Sequence[Key]
    unfinished: Sequence[Key]
    reasons: Mapping[str, str] = {}
    gone: Sequence[str] = ()
    branch: str | None = None
    """It is set if a glob matched the base."""


class StillFound(Detail, frozen=True):
    """A run has had nothing new to propose for a repo, although its source still finds something there."""

    TYPE = "run.found"
    repo: str | None
    text: str
    is_failure: bool


class ItemsParked(Detail, frozen=True):
    TYPE = "run.parked"
    count: int
    ids: Sequence[str] = field(name="paths")
    branch: str | None = None
    """It is set if a glob matched the base."""


# Proposals

UNSTATED_GOAL = AllPass()
"""This very object marks an item that was stored without a goal. `older_formats` fills that in."""


class TakenOut(Struct, frozen=True):
    """Why an item's part is no longer in the file that it shared with others."""

    state: ProposalState
    reason: str | None = None


class ProposedItem(Struct, frozen=True, array_like=True, gc=False):
    """One work item, and what the gates passed for it."""

    id: str
    version: str
    output: str
    """The one file that is its output, or none if it owns the whole change."""
    result: str
    """The id of the output's content."""
    evidence: str = ""
    """The stem of the files that keep what the gates were shown."""
    title: str = ""
    files: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    """The tests that a gate saw it turn from red to green."""
    text: str = ""
    input: str = ""
    """The file that the gates were shown as its input."""
    known_tags: tuple[str, ...] = ()
    is_edited: bool = False
    is_held: bool = False
    """Its lane's effect was not sent, and waits for the person to accept it."""
    goal: Goal = UNSTATED_GOAL
    taken_out: TakenOut | None = None
    entries: tuple[Label, ...] = ()
    """If its output is a JSON report with a list, these are its parts, in the list's order."""
    doubts: Sequence[Doubt] = ()
    """The parts of its output that most need a person's eye, the most suspect first."""
    has_page_rules: bool = False
    """It was made by a release that translates a page's titles and mends its links. The first two did neither."""


class Evidence(Struct, frozen=True):
    gate: str
    item: str
    output: str = field(name="words")
    caveats: Sequence[str] = ()
    """What the gate's pass does not show."""
    comparison: Comparison | None = None


class Content(Event, frozen=True, kw_only=True, tag_field="kind"):
    """One revision of a proposal. The first is recorded as it lands."""

    KIND: ClassVar[str]
    digest: str
    title: str = ""
    summary: str = ""
    lane_kind: str = ""
    model: str | None = None
    by_fallback: bool = False
    recipe: str = ""
    verdicts: Sequence[Evidence] = ()
    items: Sequence[ProposedItem] = field(name="parts", default=())
    repo: str | None = None
    in_folder: bool = False
    base_branch: str = ""
    base_is_remote: bool = False
    base_is_matched: bool = False
    """A glob matched its base, so it belongs to that branch, and goes when that does."""
    base: str = ""
    added: int = 0
    removed: int = 0
    judged_whole: bool = False
    also_mends: Sequence[str] = ()
    """The other test files that fail on the base, and were seen to pass with it."""
    facts: str = ""
    """What `prepare` found, for a report. No model has had a hand in it."""
    origin: str | None = None
    """Whose intent its items were. Releases before 0.3.0 did not record that."""

    @property
    def noun(self) -> str:
        """Return what the person knows it as."""
        return self.KIND

    @property
    def matched_branch(self) -> str | None:
        return self.base_branch if self.base_is_matched else None

    def is_for(self, repo: str | None, branch: str | None) -> bool:
        """Return whether it is part of a repo's history, or of that of one `branch` that a glob matched there."""
        return self.repo == repo and (self.base_branch == branch if branch else not self.base_is_matched)


class Change(Content, frozen=True, kw_only=True, tag="change"):
    KIND = "change"
    repo: str
    branch: str
    commit: str
    files: Sequence[FileChange]


class Report(Content, frozen=True, tag="report"):
    KIND = "report"
    is_a_form: bool = False
    """Its text is a filled-in form."""

    @property
    def noun(self) -> str:
        return "form" if self.is_a_form else self.KIND


class Note(Content, frozen=True, tag="memory"):
    """Its text is the `summary`."""

    KIND = "memory"


class Decision(Event, frozen=True, omit_defaults=True):
    """A step on a proposal. It is recorded twice where it touches git or a file: as an intent, and as a fact."""

    fates: Mapping[str, ProposalState] | None = None
    """The new state of each part that it concerns. Format 1 has none."""
    by: Decider | None = None
    reason: str | None = None
    before: str | None = None
    after: str | None = None
    """The base's commits."""
    files: Sequence[FileChange] = ()
    """What an accept did to the base."""
    only: Sequence[str] | None = None
    rest: str | None = None
    """The digest of what it turned down of a change."""
    overruled: Sequence[str] = ()
    memory_file: str | None = field(name="file", default=None)
    sends: Sequence[str] = ()
    """What an accept has to send: the ids of the items that were held, and `ON_ACCEPT`."""
    is_remote: bool = False
    """The base is a remote's, so the accept moved nothing: `after` is the commit to deliver."""
    subject: str | None = None
    """What the person chose to call the commit of an accept."""
    base_is_gone: bool = False
    """The parts went with their branch, so their items are not due again."""


class Revised(Event, frozen=True):
    TYPE = "proposal.revised"
    content: Change | Report
    by: Decider | None
    """The person, for an edit. Otherwise a run."""
    parts: Sequence[str]
    """Those that are now pending."""
    absorbs: str | None = None
    """The tip of the person's own commits on the branch, which the new commit holds."""
    overruled: Sequence[str] = ()
    """The gates that the person's edit did not pass."""


class RevisionAsked(Event, frozen=True):
    TYPE = "proposal.revise"
    notes: Mapping[str, str]
    """By item."""
    parts: Sequence[str] = ()
    """Those that the person sent back. Without any, all that the items own."""

    @property
    def note(self) -> str:
        return "\n".join(dict.fromkeys(self.notes.values()))


class RevisionWithdrawn(Event, frozen=True):
    """The person has undone their latest send-back, or else all of them for some parts or some tests."""

    TYPE = "proposal.withdrawn"
    parts: Sequence[str] = ()
    tests: Sequence[str] = ()


class RevisionFailed(Event, frozen=True):
    TYPE = "proposal.unrevised"
    reason: str


class BranchRebuilt(Event, frozen=True):
    TYPE = "proposal.branch"
    commit: str
    paths: Sequence[str]


class GateRanAgain(Event, frozen=True):
    TYPE = "proposal.gate"
    gate: str
    status: GateStatus


# Effects

ON_ACCEPT = "(on_accept)"
"""In place of an item's id, for the effect that sends all of an accept."""


class EffectPlanned(Event, frozen=True, omit_defaults=True):
    command: str | list[str]
    payload: str
    """Its digest."""
    owner: str
    """The scratch folder whose life marks the sender's."""
    repo: str | None = None
    item: str = field(name="path", default="")
    version: str = field(name="blob", default="")
    retracts: str | None = None
    proposal: str | None = None
    accept: int = 0
    """The number of the event that it follows from, if the person's accept sends it."""
    variables: Mapping[str, str] = {}
    form: str = ""
    """The lane's `form`, if that is sent in place of a command."""


class EffectMoved(Event, frozen=True, omit_defaults=True):
    reason: str = ""
    by: Decider | None = None


# Lanes, gates and the workspace


class TaskAsked(Event, frozen=True):
    TYPE = "lane.asked"
    text: str
    repo: str | None
    origin: str = PERSON
    limits: Limits | None = None


class TaskWithdrawn(Event, frozen=True):
    TYPE = "lane.withdrawn"
    origin: str = PERSON


class ContentReturned(Event, frozen=True):
    """A grant was given this many bytes of a diff, a report or a reason."""

    TYPE = "grant.read"
    origin: str
    size: int


class AskOwed(Event, frozen=True):
    """The person has asked a peer's lane for a task, which is still to be delivered."""

    TYPE = "peer.asked"
    peer: str
    lane: str
    text: str
    repo: str | None


class AskDelayed(Event, frozen=True):
    TYPE = "peer.delayed"
    reason: str


class AskClosed(Event, frozen=True):
    TYPE = "peer.closed"
    was_delivered: bool


class LaneResumed(Event, frozen=True):
    TYPE = "lane.resumed"


class LaneApproved(Event, frozen=True):
    TYPE = "lane.approved"
    digest: str
    terms: dict[str, Any]
    files: Mapping[str, str] | None = None
    """The digest of each file of the workspace. Format 1 has none."""


class VersionKept(Event, frozen=True):
    TYPE = "lane.version"
    files: Mapping[str, tuple[str, bool]]
    """The digest of each, and whether it is executable."""


class GateCalibrated(Event, frozen=True):
    TYPE = "gate.calibrated"
    gate: str
    live: bool
    good: int
    bad: int
    false_alarms: Mapping[str, str]
    misses: Sequence[str]
    flaky: Sequence[str]
    errors: Mapping[str, str]
    shortcomings: Sequence[str]


class Paused(Event, frozen=True):
    TYPE = "workspace.paused"
    paused: bool


class Notified(Event, frozen=True):
    TYPE = "workspace.notified"
    failure: str = ""


class Installed(Event, frozen=True):
    """What `install` last handed to a scheduler."""

    TYPE = "workspace.installed"
    scheduler: str | None = None
    zone: str = ""
    schedules: Mapping[str, str] = {}
    since: Mapping[str, float] = {}
    """When each lane got its present schedule. Missed slots are counted from then."""


class Moved(Event, frozen=True):
    """A repo has a new path, or a branch of it a new name."""

    TYPE = "workspace.moved"
    repo: str
    to: str
    branch: str | None = None
