"""`format: code`: the model rewrites a definition, and the harness finds it and puts it back."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from harness.code import prompts
from harness.code.codebase import Codebase
from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.prompts import Prompt
from harness.code.search import Guess, Search, smaller_repairs
from harness.code.source import SourceFile, read_source
from harness.code.splice import splice
from harness.code.suspects import Suspect, find_suspects
from harness.declaration.lane import Transform
from harness.errors import Unreadable
from harness.formats.text import as_utf8
from harness.gates.verdict import TurnedDown
from harness.languages.protocol import Kind
from harness.model.messages import Overflow
from harness.policy import globs
from harness.policy.items import WorkItem
from harness.work.formats.base import Ask, BadReply, Draft, Format, NeedsNothing, Source, required
from harness.work.formats.clearing import Clearing
from harness.work.formats.code_draft import CodeDraft, ReplyCap, as_source, fits

_TEMPERATURES = (0.4, 0.7, 0.8, 0.9)
"""For a suspect's turns. The likeliest answer is wanted first, and after that a different one."""
_ROOMY = 8000
"""Tokens of window, from which a model is shown more."""
_LEAST_GUESSES = 3
_GUESSING_SHARE = 1 / 4
"""Of the time that a reply took. Beyond that, another reply is the better bet."""


@dataclass
class CodeFormat(Format):
    takes_any_bytes = True
    _codebase: Codebase | None = None
    _searches: dict[str, Search] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._cap = ReplyCap(thinks=bool(self.lane.thinking))

    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        if item.failures:
            return Repair(self.lane, self._cap, await self._search_for(item))
        source = required(source)
        file = read_source(source.name, source.data)
        if item.findings:
            return Clearing(self.lane, self.site, self._cap, file, item, number_of_try)
        if not (item.text or file.definitions):
            raise NeedsNothing
        return Rewrite(self.lane, self._cap, file, item, number_of_try)

    async def _search_for(self, item: WorkItem) -> Search:
        if item.id not in self._searches:
            codebase = self._codebase = self._codebase or await self._open_codebase()
            if not (suspects := await asyncio.to_thread(find_suspects, codebase, item.id, item.failures)):
                raise Unreadable("its tests reach no definition in the files that `inputs` names.")
            self._searches[item.id] = Search(suspects)
        return self._searches[item.id]

    async def _open_codebase(self) -> Codebase:
        """For use in another thread, which waits there for each file that it turns out to need."""
        area, loop = self.site.area, asyncio.get_running_loop()

        def read(path: str) -> bytes | None:
            data = asyncio.run_coroutine_threadsafe(area.read([path]), loop).result().get(path)
            return as_utf8(data, self.lane.encoding) if data and self.lane.encoding else data

        is_input = globs.matcher(self.lane.inputs)
        return Codebase(filter(is_input, await area.files()), read)


class Repair(CodeDraft):
    """A try at failing tests, by way of one suspect."""

    def __init__(self, lane: Transform, cap: ReplyCap, search: Search) -> None:
        super().__init__(lane, cap, search.suspects[0].file)
        self._search = search
        self._turn: tuple[Suspect, int] | None = None
        self._reply_seconds = 0.0
        self._smaller: Iterator[Guess] = iter(())

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        search = self._search
        room = await ask.room()
        detail = 3 if room and room >= _ROOMY else 1
        self._turn = self._turn or search.next_turn(lambda one: fits(prompts.for_suspect(one, 0, detail), room))
        if not self._turn:
            raise Overflow(f"{search.suspects[0].target.full_name} is too long for the model's context window.")
        suspect, earlier_tries = self._turn
        self.source = as_source(suspect.file)
        prompt = prompts.for_suspect(suspect, earlier_tries, detail)
        sampling = {"temperature": _TEMPERATURES[min(earlier_tries, len(_TEMPERATURES) - 1)]}
        began = monotonic()
        reply, is_cut_off = await self._reply(ask, prompt, complaint, sampling, wants_tokens=True)
        self._reply_seconds = monotonic() - began
        search.note_tokens(suspect, reply.tokens)
        try:
            rewritten = splice(suspect.file, reply.text, suspect.target, is_cut_off=is_cut_off)
        except Unspliceable as error:
            raise BadReply(str(error)) from None
        search.note_rewrite(suspect, rewritten)
        self._smaller = smaller_repairs(suspect, rewritten)
        return rewritten.saved()

    def guesses(self, has_passed: bool) -> Iterator[tuple[Source, bytes]]:
        give_up = monotonic() + _GUESSING_SHARE * self._reply_seconds
        for number, guess in enumerate(self._smaller if has_passed else self._search.guesses(), 1):
            yield as_source(guess.before), guess.after.saved()
            if number >= _LEAST_GUESSES and monotonic() > give_up:
                return


class Rewrite(CodeDraft):
    """A try at what the lane's prompt or a finding asks of one file."""

    def __init__(self, lane: Transform, cap: ReplyCap, file: SourceFile, item: WorkItem, number_of_try: int) -> None:
        super().__init__(lane, cap, file)
        self._file, self._item, self._number = file, item, number_of_try

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        file, item = self._file, self._item
        target = file.at_line(item.line) if item.line and item.files[0] == file.path else None
        prompt = prompts.for_definitions(file, [target], item.line) if target else self._prompt(await ask.room())
        reply, is_cut_off = await self._reply(ask, prompt, complaint, {}, needs_the_items_text=True)
        named = set(re.findall(r"\w+", f"{self._lane.prompt} {item.text}"))
        try:
            return splice(file, reply.text, target, is_repair=False, is_cut_off=is_cut_off, may_add=named).saved()
        except Unspliceable as error:
            if error.flaw is Flaw.NO_CHANGE and not item.text:
                return self.source.data
            raise BadReply(str(error)) from None

    def _prompt(self, room: int | None) -> Prompt:
        """The whole file. If that is too long, each try takes the next stretch of its definitions."""
        file = self._file
        if fits(whole := prompts.for_file(file), room):
            return whole
        stretches: list[list[Definition]] = []
        for one in file.definitions:
            if one.kind is Kind.FUNCTION and not one.is_local:
                is_beside = bool(stretches) and stretches[-1][-1].scope == one.scope
                if is_beside and fits(prompts.for_definitions(file, [*stretches[-1], one]), room):
                    stretches[-1].append(one)
                elif fits(prompts.for_definitions(file, [one]), room):
                    stretches.append([one])
        return prompts.for_definitions(file, stretches[self._number % len(stretches)]) if stretches else whole
