"""A long file, sent as objects of texts by key, in batches that fit the model's window."""

import asyncio
import json
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import ClassVar

from harness.checks.subject import Problem
from harness.checks.translation import scripts
from harness.errors import Unreadable
from harness.formats.tokens import confidence_by_key
from harness.gates.verdict import TurnedDown
from harness.host.state import short_hash
from harness.model.messages import CutOff, Overflow, Unusable
from harness.policy.doubts import Doubt, Effort, suspects
from harness.work.formats.base import Ask, BadReply, Draft, Question, Source, json_reply
from harness.work.formats.earlier import Answer, Progress

Texts = Mapping[int, str]

_MOST_TEXTS = (20, 4, 1)
"""The size of a batch, by how often its texts have been asked for already."""
_LEAST_BYTES, _MOST_BYTES = 200, 3000
# A translation may take several times the tokens of its source, so the source gets about a sixth of the window.
_BYTES_PER_FREE_TOKEN = 0.6
# No language takes more, so a reply that does has fallen into a loop.
_MOST_TOKENS_PER_BYTE, _SPARE_TOKENS = 3, 300
_CONTEXT_CHARACTERS = 200
_MOST_COMPLAINTS = 8
_SIZE_OF_A_WORD_OR_TWO = 12
"""It is added to both sides, since a short text may well double."""
_ONE_FOR_EACH = "Reply with one text for each key, and with no other key."
# Where a text that is too long is cut, best first: after a sentence, between words, or anywhere outside a slot.
_CUTS = (
    re.compile(r"(?<=[.!?])\s+(?![^\[]{0,200}\])|(?<=[。！？])"),
    re.compile(r"\s+"),
    re.compile(r"(?<=\D)(?=[^\d}])"),
)


class KeyedDraft(Draft):
    """A text's key is the number of its cue or part, which is also how a gate names the place of a problem."""

    unit: ClassVar[str]
    rules: ClassVar[str] = ""

    def __init__(self, source: Source, progress: Progress) -> None:
        super().__init__(source, {})
        self.shown: Texts = {}
        self.done: dict[int, str] = {}
        self.earlier: Texts = {}
        """What the lane made of each text last time, for a revision to show."""
        self._progress = progress
        self._faults: list[Problem] = []
        self._efforts = defaultdict[int, Effort](Effort)
        self._confidence: dict[int, float] = {}
        """Of the texts that are being asked for, some of which may come in pieces."""
        self._most_bytes = _MOST_BYTES
        self._thinks = False
        """The model has spent a whole reply on thinking, so its replies cannot be capped."""

    @abstractmethod
    def fit(self, number: int, reply: str) -> str:
        """Return the reply as the file takes it, or raise `Unreadable`."""

    @abstractmethod
    def assemble(self) -> bytes: ...

    @abstractmethod
    def lines_in(self, data: bytes) -> Mapping[int, range]:
        """Return the lines, counted from 0, that each text has in the source or in a finished file."""

    def places_of(self, key: int) -> Sequence[int]:
        """Return the cues or parts that a text fills."""
        return [key]

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        if complaint is None:
            self._resume()
            problems: Sequence[Problem] = []
        elif self._missing():  # The last attempt made no file.
            problems = self._faults or [Problem(complaint.output)]
        else:
            problems = self._forget_faulty(complaint)
        self._faults = []
        if missing := self._missing():
            await self._ask_for(missing, ask, problems)
        return self.assemble()

    def end(self, complaint: TurnedDown | None) -> None:
        if complaint is None:
            self._progress.clear()
        elif not self._missing():
            self._forget_faulty(complaint)

    def doubts(self, output: bytes) -> list[Doubt]:
        if not (found := suspects({key: effort for key, effort in self._efforts.items() if key in self.done})):
            return []
        old, new = self.lines_in(self.source.data), self.lines_in(output)
        return [
            Doubt(self._name_of(key), (old[key].start, old[key].stop), (new[key].start, new[key].stop), signs)
            for key, signs in found.items()
            if key in new
        ]

    def _name_of(self, key: int) -> str:
        first, *others = self.places_of(key)
        return f"{self.unit}s {first} to {others[-1]}" if others else f"{self.unit} {first}"

    def _missing(self) -> list[int]:
        return [number for number in self.shown if number not in self.done]

    def _resume(self) -> None:
        for key, answer in self._progress.read().items():
            if key in self.shown and answer.source == short_hash(self.shown[key]):
                self._efforts[key] = answer.effort
                if answer.text is not None:
                    self.done[key] = answer.text

    def _save(self, keys: Iterable[int]) -> None:
        self._progress.add(
            {key: Answer(short_hash(self.shown[key]), self.done.get(key), self._efforts[key]) for key in keys}
        )

    def _forget_faulty(self, complaint: TurnedDown) -> list[Problem]:
        """Drop only the texts that a complaint names, and return its problems with keys for places."""
        keys = {place: key for key in self.shown for place in self.places_of(key)}
        named = re.compile(rf"(?<=\b{self.unit} )\d+")
        problems = [
            Problem(
                named.sub(lambda place: str(keys.get(int(place[0]), place[0])), problem.text),
                tuple(keys.get(place, place) for place in problem.places),
            )
            for problem in complaint.problems or [Problem(complaint.output)]
        ]
        faulty = self.shown.keys() & {key for problem in problems for key in problem.places}
        if not faulty or not all(problem.places for problem in problems):
            faulty = set(self.shown)
        self.done = {key: text for key, text in self.done.items() if key not in faulty}
        self._save(faulty)
        return problems

    async def _ask_for(self, missing: Sequence[int], ask: Ask, problems: Sequence[Problem]) -> None:
        if (room := await ask.room()) is not None:
            self._most_bytes = max(_LEAST_BYTES, min(int(room * _BYTES_PER_FREE_TOKEN), _MOST_BYTES))
        await self._each(ask, self._batches(missing), problems)
        if self._faults:
            raise BadReply("\n".join(fault.text for fault in self._faults))

    def _batches(self, numbers: Sequence[int]) -> Iterator[list[int]]:
        def most_texts(number: int) -> int:
            return _MOST_TEXTS[min(self._efforts[number].tries, len(_MOST_TEXTS) - 1)]

        for most, alike in groupby(sorted(numbers, key=most_texts, reverse=True), most_texts):
            batch: list[int] = []
            size = 0
            for number in alike:
                its_size = len(self.shown[number].encode())
                if batch and (len(batch) == most or size + its_size > self._most_bytes):
                    yield batch
                    batch, size = [], 0
                batch.append(number)
                size += its_size
            yield batch

    async def _each(self, ask: Ask, batches: Iterable[Sequence[int]], problems: Sequence[Problem]) -> None:
        # One batch's error must not cancel the others, whose answers are kept.
        for error in await asyncio.gather(
            *(self._batch(ask, one, problems) for one in batches), return_exceptions=True
        ):
            if error:
                raise error

    async def _batch(self, ask: Ask, batch: Sequence[int], problems: Sequence[Problem]) -> None:
        """Ask for some texts. What does not fit the window is halved until it does: first the batch, then its text."""
        texts = {number: self.shown[number] for number in batch}
        try:
            replies = await (self._ask_once if len(batch) > 1 else self._in_pieces)(ask, texts, problems)
        except BadReply as error:
            self._faults.append(Problem(str(error), tuple(batch)))
            replies = {}
        except (Overflow, Unusable) as error:
            if len(batch) > 1 and isinstance(error, Overflow | CutOff):
                await self._each(ask, (batch[: len(batch) // 2], batch[len(batch) // 2 :]), problems)
                return
            self._keep(batch, {})
            raise
        else:
            if lacking := [number for number in batch if number not in replies]:
                self._faults.append(Problem(_ONE_FOR_EACH, tuple(lacking)))
        self._keep(batch, replies)

    def _keep(self, batch: Sequence[int], replies: Texts) -> None:
        for number in batch:
            self._note_effort(number, replies.get(number))
        for number, reply in replies.items():
            try:
                self.done[number] = self.fit(number, reply)
            except Unreadable as error:
                self._faults.append(Problem(f"{self.unit} {number}: {error}", (number,)))
        self._save(batch)

    def _note_effort(self, number: int, reply: str | None) -> None:
        source = self.shown[number]
        self._efforts[number] = Effort(
            tries=self._efforts[number].tries + 1,
            growth=None if reply is None else _size(reply) / _size(source),
            confidence=self._confidence.pop(number, None),
            is_copy=reply == source and " " in source and any(map(str.islower, scripts.words(source))),
        )

    async def _in_pieces(self, ask: Ask, texts: Texts, problems: Sequence[Problem]) -> Texts:
        """Ask for one text, in as many pieces as the window takes."""
        [(number, text)] = texts.items()
        if len(text.encode()) <= self._most_bytes:
            try:
                return await self._ask_once(ask, texts, problems)
            except (Overflow, CutOff):
                if len(text.encode()) <= _LEAST_BYTES:
                    raise
        head, gap, tail = _halved(text)
        pieces = [(await self._in_pieces(ask, {number: piece}, problems))[number].strip() for piece in (head, tail)]
        return {number: (gap or " ").join(pieces) if pieces[0][-1:].isascii() else "".join(pieces)}

    async def _ask_once(self, ask: Ask, texts: Texts, problems: Sequence[Problem]) -> Texts:
        question = self._question(texts, problems)
        try:
            reply = await ask.reply_to(question)
        except CutOff as error:
            if error.text.strip() or not question.max_tokens:
                raise
            self._thinks = True
            reply = await ask.reply_to(question._replace(max_tokens=None))
        confidence = confidence_by_key(reply.tokens)
        for number in texts:
            if (its := confidence.get(str(number))) is not None:
                self._confidence[number] = min(its, self._confidence.get(number, 1))
        return self._texts_in(reply.text, texts)

    def _question(self, texts: Texts, problems: Sequence[Problem]) -> Question:
        order, field = list(self.shown), f"{self.unit}s"
        first, last = order.index(min(texts)), order.index(max(texts))
        before = " ".join(self.shown[key] for key in order[max(first - 2, 0) : first])
        after = " ".join(self.shown[key] for key in order[last + 1 : last + 3])
        # The texts come first, since a small model starts to translate at the top.
        data = {field: texts, "before": before[-_CONTEXT_CHARACTERS:], "after": after[:_CONTEXT_CHARACTERS]}
        keys, size = list(map(str, texts)), sum(len(text.encode()) for text in texts.values())
        properties = {key: {"type": "string"} for key in keys}
        relevant = [one.text for one in problems if not one.places or not texts.keys().isdisjoint(one.places)]
        return Question(
            self.source.name,
            json.dumps(data, ensure_ascii=False),
            {"type": "object", "properties": properties, "required": keys, "additionalProperties": False},
            f'Reply with one JSON object that has the same keys as "{field}", each with the new text of that '
            f'{self.unit} alone. "before" and "after" are only context. {self.rules}'.rstrip(),
            feedback="\n".join(list(dict.fromkeys(relevant))[:_MOST_COMPLAINTS]),
            is_rewritten=True,
            wants_tokens=True,
            max_tokens=None if self._thinks else _SPARE_TOKENS + _MOST_TOKENS_PER_BYTE * size,
            earlier_answer=json.dumps({key: self.earlier.get(key, "") for key in texts}, ensure_ascii=False),
        )

    def _texts_in(self, reply: str, asked: Texts) -> Texts:
        value = json_reply(reply)
        if isinstance(value, dict) and isinstance(value.get(f"{self.unit}s"), dict):
            value = value[f"{self.unit}s"]  # A server with no grammar lets the model copy the question's shape.
        if not (isinstance(value, dict) and value.keys() <= set(map(str, asked))):
            raise BadReply(_ONE_FOR_EACH)
        given = {number: text for number in asked if isinstance(text := value.get(str(number)), str)}
        if not given:
            raise BadReply(_ONE_FOR_EACH)
        # The text before one that is missing may have swallowed it.
        suspects = {number for number, following in pairwise(asked) if following not in given}
        return {number: text.replace("\0", "") for number, text in given.items() if number not in suspects}


def _size(text: str) -> float:
    return scripts.size(text) + _SIZE_OF_A_WORD_OR_TWO


def _halved(text: str) -> tuple[str, str, str]:
    """Two halves, and the white space that was between them."""
    middle = len(text) // 2
    for pattern in _CUTS:
        if cuts := [cut for cut in pattern.finditer(text) if middle / 3 < cut.start() and cut.end() < middle * 5 / 3]:
            best = min(cuts, key=lambda cut: abs(cut.start() - middle))
            return text[: best.start()], best[0], text[best.end() :]
    return text[:middle], "", text[middle:]
