import re

from harness.formats.text import encode, unix_lines
from harness.gates.verdict import TurnedDown
from harness.policy.items import WorkItem
from harness.work.formats.base import Ask, Draft, Format, Source, required

_WRAPPERS = (
    re.compile(r"\s*<(?P<tag>data[\w-]*)(?: from=[^>\n]*)?>\n?(?P<text>.*?)\n?</(?P=tag)>\s*", re.DOTALL),
    re.compile(r"\s*(?P<fence>`{3,}|~{3,})[^`\n]*\n(?P<text>.*?)\n(?P=fence)\s*", re.DOTALL),
)


def _is_one_block(found: re.Match[str]) -> bool:
    """Return whether the text is one code block, and does not merely begin with one and end with another."""
    fence = found.groupdict().get("fence")
    inner = re.findall(rf"^{fence}(.*)", found["text"], re.MULTILINE) if fence else []
    return len(inner) % 2 == 0 and all(label.strip() for label in inner[::2])


def unwrapped(reply: str, source: str) -> str:
    """Strip the code fence or data frame that a model puts round a whole file, unless the source has one too."""
    for wrapper in (*_WRAPPERS, _WRAPPERS[0]):
        if (found := wrapper.fullmatch(reply)) and _is_one_block(found) and not wrapper.fullmatch(source):
            reply = found["text"]
    return reply


class TextDraft(Draft):
    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        reply = await self.ask_about_the_whole(ask, complaint, "Reply with the resulting text and nothing else.")
        text = unwrapped(reply, self.text)
        # Servers trim replies, and a file should not lose its final newline to that.
        if self.text.endswith("\n") and not text.endswith("\n"):
            text += "\n"
        if not self.source.in_place:
            return text.encode()
        return self.source.data if unix_lines(text).strip() == self.text.strip() else encode(text, self.source.data)


class TextFormat(Format):
    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        return TextDraft(required(source), self.lane.schema or {})
