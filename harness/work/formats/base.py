"""What every format is made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from harness.declaration.lane import Transform
from harness.errors import Unreadable
from harness.formats import user_schemas
from harness.formats.schema import Schema, parse_json
from harness.formats.text import decode
from harness.gates.verdict import TurnedDown
from harness.host import alarm
from harness.model.messages import Reply
from harness.model.outline import outline
from harness.policy.doubts import Doubt
from harness.policy.goals import Goal
from harness.policy.items import WorkItem
from harness.work.site import Site

_VALIDATION_SECONDS = 1


class Source(NamedTuple):
    name: str
    data: bytes
    """It is UTF-8, whatever the lane's `encoding`."""
    in_place: bool


class Question(NamedTuple):
    source: str
    data: str
    schema: Schema | None = None
    instruction: str = ""
    last_reply: str = ""
    feedback: str = ""
    sampling: Mapping[str, float] = {}
    stop: Sequence[str] = ()
    max_tokens: int | None = None
    needs_the_items_text: bool = True
    is_rewritten: bool = False
    """The reply is a new version of the data. So no date is given, and no complaint comes after the data: a small model
    would translate them too."""
    earlier_answer: str | None = None
    """In a revision, what to show of the output that was sent back. By default, all of it."""
    closing: str = ""
    """An instruction to give after the data, in place of one before it. A small model obeys best what it read last."""
    wants_tokens: bool = False
    samples: int = 1
    thinking: bool | None = None
    """It holds where the lane does not say."""

    def full_instruction(self) -> str:
        return self.instruction or f"Reply with JSON of this shape: {outline(self.schema or {})}"


class Ask(Protocol):
    is_revising: bool
    """The person has sent an earlier answer back with a note."""

    async def __call__(self, question: Question) -> str: ...

    async def reply_to(self, question: Question) -> Reply: ...

    async def room(self) -> int | None:
        """Return the tokens of the window that are left for a question and its reply, if the server says."""


class BadReply(Exception):
    """Told to the model, as a gate's output would be."""


class NeedsNothing(Exception):
    """The item is fine as it is."""


class PassedOver(NeedsNothing):
    """The file matches `inputs`, but is not the kind of thing that the lane is for. No run complains of that."""


class Draft(ABC):
    """One try at one item, over all of its attempts."""

    known_tags: Sequence[str] = ()
    """The gates may take these tags of its output as the person's own."""
    goal: Goal | None = None
    """What the latest attempt claims, if that is less than the item's goal."""
    other_files: Sequence[tuple[Source, bytes]] = ()
    """The files besides `source` that the latest attempt has changed."""

    def __init__(self, source: Source, schema: Schema) -> None:
        self.source = source
        self.schema = schema
        self.text = decode(source.data)
        self.last_reply = ""
        if not self.text.strip():
            raise Unreadable("it is empty.")

    @abstractmethod
    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        """Return the finished file. `complaint` is why the last attempt was turned down."""

    def guesses(self) -> Iterator[tuple[Source, bytes]]:
        """Yield other files to try in place of one that failed, which need no model."""
        return iter(())

    def goes_on(self, passed: bytes | None) -> bool:
        """Return whether there is another step. `passed` is the file as this step left it, if that passed."""
        return False

    def doubts(self, output: bytes) -> Sequence[Doubt]:
        """Return the parts of the finished file that a person should read first."""
        return ()

    def end(self, complaint: TurnedDown | None) -> None:  # noqa: B027
        """Hear the gates' last word on the try, which is None if it passed."""

    async def ask_about_the_whole(self, ask: Ask, complaint: TurnedDown | None, instruction: str = "") -> str:
        feedback = complaint.output if complaint else ""
        question = Question(self.source.name, self.text, self.schema or None, instruction, self.last_reply, feedback)
        self.last_reply = await ask(question)
        return self.last_reply


@dataclass
class Format(ABC):
    """Made once for each repo of a run, so it may keep what it learns of the base."""

    lane: Transform
    site: Site
    is_afresh: bool
    takes_any_bytes: ClassVar[bool] = False
    """It finds a file's encoding for itself, where the lane names none."""

    @abstractmethod
    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        """Start a try on the item's own file, if it has one. The first may raise `Unreadable` or `NeedsNothing`."""

    @property
    def memo(self) -> Path | None:
        """Return a folder that lasts from run to run, until the lane's prompt or model changes."""
        return None if self.is_afresh else self.site.ledger.state.memo(self.lane.name, self.site.history.recipe)


def required(source: Source | None) -> Source:
    if source is None:
        raise Unreadable("it names no file that the lane may change.")
    return source


def json_reply(reply: str) -> Any:
    try:
        return parse_json(reply)
    except Unreadable as error:
        raise BadReply(f"Reply with JSON only: {error}") from None


def require_valid(value: Any, schema: Schema) -> None:
    with alarm.limit(_VALIDATION_SECONDS, "checking the reply against the schema"):
        if problems := user_schemas.problems(value, schema):
            raise BadReply("\n".join(problems[:20]))
