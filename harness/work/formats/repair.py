"""The two ways to ask for a repair without tools: about one definition, and about several at once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from harness.code import prompts
from harness.code.agreement import most_agreed_first
from harness.code.flaws import Flaw, Unspliceable
from harness.code.overview import Overview, Run, close_up, companions
from harness.code.parts import Missing, Part, Span
from harness.code.prompts import Prompt
from harness.code.search import Search
from harness.code.splice import splice_parts
from harness.code.suspects import Suspect
from harness.code.versions import Rewrites
from harness.declaration.lane import Transform
from harness.gates.verdict import TurnedDown
from harness.work.formats.base import Ask, BadReply, Source
from harness.work.formats.code_draft import CHARACTERS_A_TOKEN, CodeDraft, ReplyCap, as_source, fits, is_large

_TEMPERATURES = (0.4, 0.7, 0.8, 0.9)
"""For a suspect's turns. The likeliest answer is wanted first, and after that a different one."""
_ROOMY = 8000
"""Tokens of window, from which a model is shown more."""
_LEAST_GUESSES = 3
_GUESSING_SHARE = 1 / 4
"""Of the time that a reply took. Beyond that, another reply is the better bet."""
_LARGEST_VIEW = 100_000
"""Bytes of code. Even in a window that holds more, a model overlooks what is in the middle."""
_SAMPLES = 3
_LARGEST_FAILURES = 20_000
"""Characters of tests, their helpers and their output."""


def fits_alone(suspect: Suspect, room: int) -> bool:
    """A loose statement or an import means little by itself, so it is shown only among several."""
    return not isinstance(suspect.target, Span) and fits(_about(suspect, 0, room, is_alone=False), room)


def _about(
    suspect: Suspect, earlier_tries: int, room: int, is_alone: bool, others: Sequence[Suspect] = (), tried: str = ""
) -> Prompt:
    if is_large(room) and (runs := close_up(suspect, others)):
        return prompts.for_one(runs, [suspect, *others], tried, _failures_size(room))
    return prompts.for_suspect(suspect, earlier_tries, 3 if room >= _ROOMY else 1, is_alone)


def _failures_size(room: int) -> int:
    return min(room * CHARACTERS_A_TOKEN // 5, _LARGEST_FAILURES)


class OneDefinition(CodeDraft):
    """A try by way of the suspect whose turn it is. A capable model is also shown the next few."""

    def __init__(
        self, lane: Transform, cap: ReplyCap, search: Search, suspects: Sequence[Suspect], room: int, setbacks: str
    ) -> None:
        self._search, self._room = search, room
        self._suspect, self._earlier_tries = search.next_turn(is_slow=not is_large(room))
        self._others: list[Suspect] = []
        if is_large(room) and not isinstance(self._suspect.target, Missing):
            uncleared = [one for one in suspects if not search.is_acquitted(one)]
            self._others = companions(self._suspect, uncleared, search.asked_for)
        self._prompt = _about(self._suspect, self._earlier_tries, room, len(suspects) == 1, self._others, setbacks)
        if not fits(self._prompt, room):
            self._others, self._prompt = [], _about(self._suspect, self._earlier_tries, room, len(suspects) == 1)
        self._reply_seconds = 0.0
        super().__init__(lane, cap, self._suspect.file)

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        search, suspect, prompt = self._search, self._suspect, self._prompt
        sampling = {"temperature": _TEMPERATURES[min(self._earlier_tries, len(_TEMPERATURES) - 1)]}
        began = monotonic()
        reply, is_cut_off = await self._reply(ask, prompt, complaint, sampling, wants_tokens=True, thinking=False)
        self._reply_seconds = monotonic() - began
        search.note_tokens(suspect, reply.tokens)
        # What a small model writes for a constant is most often an example.
        runs = close_up(suspect, self._others) if is_large(self._room) else []
        shown = [part for run in runs for part in run.parts] or [Part(suspect.file, suspect.target)]
        if is_large(self._room):
            search.note_names(reply.text)
        try:
            changed = splice_parts(shown, reply.text, is_cut_off=is_cut_off)
        except Unspliceable as error:
            if is_large(self._room) and error.flaw in (Flaw.NO_DEFINITION, Flaw.NO_CHANGE) and not is_cut_off:
                for one in (suspect, *self._others):
                    search.acquit(one)
            raise BadReply(str(error)) from None
        for rewritten in changed:
            if rewritten.path == suspect.file.path:
                search.note_rewrite(suspect, rewritten)
        originals = {part.file.path: as_source(part.file) for part in shown}
        (self.source, output), *self.other_files = [(originals[after.path], after.saved()) for after in changed]
        return output

    def guesses(self) -> Iterator[tuple[Source, bytes]]:
        give_up = monotonic() + _GUESSING_SHARE * self._reply_seconds
        for number, guess in enumerate(self._search.guesses(), 1):
            yield as_source(guess.before), guess.after.saved()
            if number >= _LEAST_GUESSES and monotonic() > give_up:
                return


@dataclass
class Survey:
    """What the wide tries at one item hand on to each other."""

    suspects: Sequence[Suspect]
    search: Search
    overview: Overview
    turns: int = 0
    flaw: str = ""
    """Why the code of the last reply could not be used, if it could not."""

    def next_view(self, room: int) -> list[Run]:
        """The first view is short. The next fills half of the window, and then every other one moves on.

        While a capable model says where to look, the code that would only fill the window is left out.
        """
        full = min(room * CHARACTERS_A_TOKEN // (2 if is_large(room) else 3), _LARGEST_VIEW)
        turn, self.turns = self.turns, self.turns + 1
        moves_on = turn > 0 and turn % 2 == 0
        is_led = is_large(room) and not moves_on and any(map(self.overview.has, self.search.asked_for))
        fifths = 2 if not turn else 3 if is_led else 5
        return self.overview.view(full * fifths // 5, full * 3 // 4, self.search.asked_for, moves_on)


class _Sample(NamedTuple):
    reply: str
    rewrites: Rewrites


class SeveralDefinitions(CodeDraft):
    """A try that shows as much as fits, from any files. Each sample after the first is a further step."""

    def __init__(self, lane: Transform, cap: ReplyCap, survey: Survey, room: int, setbacks: str) -> None:
        self._survey, self._is_large = survey, is_large(room)
        self._thinks = self._is_large and survey.turns > 0
        runs = survey.next_view(room)
        self._parts = [part for run in runs for part in run.parts]
        # A small model copies the wrong change that it is shown.
        tried = "\n\n".join(filter(None, (setbacks, survey.flaw))) if self._is_large else ""
        self._prompt = prompts.for_several(
            runs, survey.suspects, tried, _failures_size(room) if self._is_large else None
        )
        self._samples: list[_Sample] = []
        super().__init__(lane, cap, survey.suspects[0].file)

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        if complaint or not self._samples:
            reply, is_cut_off = await self._reply(
                ask,
                self._prompt,
                complaint,
                {},
                samples=1 if complaint else _SAMPLES,
                thinking=self._thinks,
            )
            self._samples[:0] = self._usable([(reply.text, is_cut_off), *((text, False) for text in reply.others)])
        self.last_reply, rewrites = self._samples.pop(0)
        self._survey.overview.keep_in_view(self._parts, (after for _, after in rewrites))
        (self.source, output), *self.other_files = [(as_source(before), after.saved()) for before, after in rewrites]
        return output

    def goes_on(self, passed: bytes | None) -> bool:
        return passed is None and bool(self._samples)

    def _usable(self, replies: Sequence[tuple[str, bool]]) -> list[_Sample]:
        """Splice each reply, which may be cut off. Return the different changes, best first, or raise `BadReply`."""
        survey, samples, errors = self._survey, [], []
        parts = [
            *self._parts,
            *(Part(one.file, one.target) for one in survey.suspects if isinstance(one.target, Missing)),
        ]
        originals = {part.file.path: part.file for part in parts}
        tests = " ".join(one.test or one.test_lines for suspect in survey.suspects for one in suspect.evidence)
        lacking = {name for name in re.findall(r"\w+", tests) if not survey.overview.has(name)}
        for text, is_cut_off in replies:
            try:
                changed = splice_parts(parts, text, is_cut_off=is_cut_off, may_add=lacking)
                samples.append(_Sample(text, [(originals[after.path], after) for after in changed]))
            except Unspliceable as error:
                errors.append(error)
                if error.flaw is Flaw.NO_DEFINITION and not self._is_large:
                    survey.search.note_names(text)
        if self._is_large:  # It may mend one fault, and say where to look for another.
            survey.search.note_names("\n".join(text for text, is_cut_off in replies))
        has_flawed_code = not samples and errors[0].flaw is not Flaw.NO_DEFINITION
        survey.flaw = f"The last reply could not be used. {errors[0]}" if has_flawed_code else ""
        if not samples:
            raise BadReply(str(errors[0]))
        return most_agreed_first(samples, lambda sample: sample.rewrites)
