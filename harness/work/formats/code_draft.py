"""What every try at a piece of code shares: how the model is asked, and how much it may write."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from harness.code.prompts import Prompt
from harness.code.source import SourceFile
from harness.declaration.lane import Transform
from harness.gates.verdict import TurnedDown
from harness.model.messages import CutOff, Reply
from harness.work.formats.base import Ask, Draft, Question, Source

SAMPLING = {"top_p": 0.95}
CHARACTERS_A_TOKEN = 3
_LARGE_ROOM = 16_000
_SLACK, _SLACK_IF_LARGE = 250, 4000
"""The tokens that a reply may take besides its code."""
_PROSE = re.compile(r"\W*[A-Z\d]|\s*`")
"""Code with no fence begins with a keyword, in lower case."""


def is_large(room: int | None) -> bool:
    """Return whether a window is one that only a capable model, on a fast machine, is served with."""
    return room is None or room >= _LARGE_ROOM


@dataclass
class ReplyCap:
    """Ends a weak model's rambling early. A model that thinks first needs all the room that there is."""

    thinks: bool
    slack: int = _SLACK

    def for_prompt(self, prompt: Prompt, room: int | None) -> int | None:
        slack = _SLACK_IF_LARGE if is_large(room) else self.slack
        return None if self.thinks else slack + 3 * prompt.answer_size // 2 // CHARACTERS_A_TOKEN

    def note_cut(self, reply: str) -> None:
        """Give more room to a model that explained itself at length, and was cut off before its code was whole."""
        preamble, *fenced = reply.split("```")
        if len(fenced) < 2 and len(preamble) // CHARACTERS_A_TOKEN > self.slack // 2 and _PROSE.match(preamble):
            self.slack = min(4 * self.slack, _SLACK_IF_LARGE)


def as_source(file: SourceFile) -> Source:
    return Source(file.path, file.saved(), in_place=True)


class CodeDraft(Draft):
    def __init__(self, lane: Transform, cap: ReplyCap, file: SourceFile) -> None:
        self._lane, self._cap = lane, cap
        self.source = as_source(file)
        self.last_reply = ""

    async def _reply(
        self,
        ask: Ask,
        prompt: Prompt,
        complaint: TurnedDown | None,
        sampling: Mapping[str, float],
        *,
        needs_the_items_text: bool = False,
        wants_tokens: bool = False,
        samples: int = 1,
        thinking: bool | None = None,
    ) -> tuple[Reply, bool]:
        """What the model wrote, and whether it was cut off."""
        thinks = thinking and self._lane.thinking is not False
        question = Question(
            prompt.source or self.source.name,
            prompt.material,
            closing=prompt.request,
            last_reply=self.last_reply,
            feedback=complaint.output if complaint else "",
            sampling={key: value for key, value in {**SAMPLING, **sampling}.items() if key not in self._lane.sampling},
            max_tokens=None if thinks else self._cap.for_prompt(prompt, await ask.room()),
            needs_the_items_text=needs_the_items_text,
            wants_tokens=wants_tokens,
            samples=samples,
            thinking=thinking,
        )
        try:
            reply = await ask.reply_to(question)
        except CutOff as error:
            if not error.text.strip():
                self._cap.thinks |= not thinks
                raise
            self._cap.note_cut(error.text)
            self.last_reply = error.text
            return Reply(error.text), True
        self.last_reply = reply.text
        return reply, False


def fits(prompt: Prompt, room: int | None) -> bool:
    return (
        room is None or (len(prompt.material) + len(prompt.request) + prompt.answer_size) // CHARACTERS_A_TOKEN < room
    )
