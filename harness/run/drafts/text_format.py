from harness.formats.text import encode, unix_lines
from harness.run.drafts.base import Ask, Draft, Question


class Text(Draft):
    async def attempt(self, ask: Ask, feedback: str) -> bytes:
        instruction = "Reply with the resulting text and nothing else."
        self.last_reply = text = await ask(Question(self.text, None, instruction, self.last_reply, feedback))
        # Servers trim replies, and a file should not lose its final newline to that.
        if self.text.endswith("\n") and not text.endswith("\n"):
            text += "\n"
        if not self.source.in_place:
            return text.encode()
        return self.source.data if unix_lines(text).strip() == self.text.strip() else encode(text, self.source.data)


FORMAT = Text
