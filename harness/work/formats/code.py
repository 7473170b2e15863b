"""`format: code`: the model rewrites definitions, and the harness finds them and puts them back."""

import re
from dataclasses import dataclass

from harness.code import prompts
from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.prompts import Prompt
from harness.code.source import SourceFile, read_source
from harness.code.splice import splice
from harness.declaration.lane import Transform
from harness.gates.verdict import TurnedDown
from harness.languages.syntax import Kind
from harness.model.messages import Overflow
from harness.policy.items import WorkItem
from harness.work.formats.base import Ask, BadReply, Draft, Format, NeedsNothing, Source, required
from harness.work.formats.clearing import Clearing
from harness.work.formats.code_draft import CodeDraft, ReplyCap, fits

_MOST_AT_ONCE = 50
"""Definitions in one request. Of more, a model does the first ones and stops."""


@dataclass
class CodeFormat(Format):
    takes_any_bytes = True

    def __post_init__(self) -> None:
        self._cap = ReplyCap(thinks=bool(self.lane.thinking))

    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        source = required(source)
        file = read_source(source.name, source.data)
        if item.findings:
            return Clearing(self.lane, self.site, self._cap, file, item, number_of_try)
        if not (item.text or file.definitions):
            raise NeedsNothing
        return Rewrite(self.lane, self._cap, file, item)


class Rewrite(CodeDraft):
    """A try at what the lane's prompt or a finding asks of one file. It gives all of the file, or nothing."""

    def __init__(self, lane: Transform, cap: ReplyCap, file: SourceFile, item: WorkItem) -> None:
        super().__init__(lane, cap, file)
        self._base, self._item = file, item
        self._file, self._done = file, 0
        """A long file as it stands, with this many of its definitions done. A bad reply does not lose those."""

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        file, item, room = self._base, self._item, await ask.room()
        target = file.at_line(item.line) if item.line and item.files[0] == file.path else None
        whole = prompts.for_file(file)
        if target:
            prompt = prompts.for_definitions(file, [target], item.line)
            file = await self._rewritten(ask, complaint, file, prompt, target)
        elif (fits(whole, room) and len(file.definitions) <= _MOST_AT_ONCE) or not _pieces(file):
            file = await self._rewritten(ask, complaint, file, whole)
        else:
            file = await self._in_stretches(ask, complaint, room)
        if file.code == self._base.code and item.text:
            raise BadReply(Flaw.NO_CHANGE.value)
        return file.saved()

    async def _in_stretches(self, ask: Ask, complaint: TurnedDown | None, room: int | None) -> SourceFile:
        pieces = _pieces(self._base)
        while self._done < len(pieces):
            stretch = self._stretch(pieces[self._done : self._done + _MOST_AT_ONCE], room)
            self.last_reply = ""
            self._file = await self._rewritten(ask, complaint, self._file, prompts.for_stretch(self._base, stretch))
            self._done += len(stretch)
        file, self._file, self._done = self._file, self._base, 0
        return file

    def _stretch(self, pieces: list[Definition], room: int | None) -> list[Definition]:
        """Return as many of the pieces as fit and share a scope."""
        stretch: list[Definition] = []
        for one in pieces:
            if one.scope != pieces[0].scope or not fits(prompts.for_stretch(self._base, [*stretch, one]), room):
                break
            stretch.append(one)
        if not stretch:
            raise Overflow(f"{pieces[0].full_name} is too long for the model's context window.")
        return stretch

    async def _rewritten(
        self, ask: Ask, complaint: TurnedDown | None, file: SourceFile, prompt: Prompt, target: Definition | None = None
    ) -> SourceFile:
        reply, is_cut_off = await self._reply(ask, prompt, complaint, {}, needs_the_items_text=True)
        if is_cut_off and not target:  # What it did not reach would count as done.
            raise BadReply("The reply was cut off. Write only the definitions that you change, and nothing else.")
        if prompts.NO_CHANGE in prompt.request and reply.text.strip().startswith(prompts.NO_CHANGE):
            return file
        named = set(re.findall(r"\w+", f"{self._lane.prompt} {self._item.text}"))
        try:
            return splice(
                file, reply.text, target, is_repair=False, is_cut_off=is_cut_off, may_add=named, may_drop=named
            )
        except Unspliceable as error:
            if error.flaw is Flaw.NO_CHANGE:
                return file
            raise BadReply(str(error)) from None


def _pieces(file: SourceFile) -> list[Definition]:
    return [one for one in file.definitions if one.kind is Kind.FUNCTION and not one.is_local]
