"""What every try at a piece of code shares: how the model is asked, and how much it may write."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.code.prompts import Prompt
from harness.code.source import SourceFile
from harness.declaration.lane import Transform
from harness.gates.verdict import TurnedDown
from harness.model.messages import CutOff, Reply
from harness.work.formats.base import Ask, Draft, Question, Source

# A penalty on words that were used already suits prose. Code must repeat its names.
SAMPLING = {"top_p": 0.95, "presence_penalty": 0}
CHARACTERS_A_TOKEN = 3


@dataclass
class ReplyCap:
    """Ends a weak model's rambling early. A model that thinks first needs all the room that there is."""

    thinks: bool

    def for_prompt(self, prompt: Prompt) -> int | None:
        return None if self.thinks else 250 + 3 * prompt.answer_size // 2 // CHARACTERS_A_TOKEN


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
    ) -> tuple[Reply, bool]:
        """What the model wrote, and whether it was cut off."""
        question = Question(
            self.source.name,
            prompt.material,
            closing=prompt.request,
            last_reply=self.last_reply,
            feedback=complaint.output if complaint else "",
            sampling={key: value for key, value in {**SAMPLING, **sampling}.items() if key not in self._lane.sampling},
            max_tokens=self._cap.for_prompt(prompt),
            needs_the_items_text=needs_the_items_text,
            wants_tokens=wants_tokens,
        )
        try:
            reply = await ask.reply_to(question)
        except CutOff as error:
            if not error.text.strip():
                self._cap.thinks = True
                raise
            self.last_reply = error.text
            return Reply(error.text), True
        self.last_reply = reply.text
        return reply, False


def fits(prompt: Prompt, room: int | None) -> bool:
    return (
        room is None or (len(prompt.material) + len(prompt.request) + prompt.answer_size) // CHARACTERS_A_TOKEN < room
    )
