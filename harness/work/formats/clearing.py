"""Work through the findings of one rule in one file: first with the linter's own fixes, then a piece at a time."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from harness.code.findings import Piece, piece_at
from harness.code.flaws import Unspliceable
from harness.code.source import SourceFile, read_source
from harness.declaration.lane import Transform
from harness.formats import line_changes
from harness.formats.text import as_utf8, clip
from harness.gates.verdict import TurnedDown
from harness.model.messages import Overflow
from harness.policy.goals import Clear, StopWarning
from harness.policy.items import WorkItem
from harness.policy.lint_rules import LintFinding
from harness.work.formats.base import Ask, BadReply
from harness.work.formats.code_draft import CodeDraft, ReplyCap, fits
from harness.work.site import Site

_MOST_STEPS = 20
"""For the model, in one proposal. The rest are due once that is accepted."""
_LONGEST_COMPLAINT = 1000
_SAMPLING = ({"temperature": 0.2}, {"temperature": 0.7})
"""The likeliest answer is wanted first, and after that a different one."""


class Clearing(CodeDraft):
    """Each step is judged together with those that passed before it, so one bad reply costs only its own findings."""

    def __init__(self, lane: Transform, site: Site, cap: ReplyCap, file: SourceFile, item: WorkItem, turn: int) -> None:
        super().__init__(lane, cap, file)
        self._site, self._item, self._base, self._file = site, item, file, file
        start = turn * _MOST_STEPS % len(item.findings)
        self._waiting = [*item.findings[start:], *item.findings[:start]]
        self._cleared: list[str] = []
        self._step: Sequence[LintFinding] = ()
        self._steps_left, self._turn = _MOST_STEPS, turn
        self._may_use_the_fixer, self._is_the_fixers = turn == 0 and isinstance(item.goal, Clear), False

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        if self._may_use_the_fixer and not ask.is_revising and (fixed := await self._by_the_fixer()):
            return fixed
        if self._is_the_fixers:  # The model is not to answer for what it did not write.
            self._is_the_fixers, self._step, complaint = False, (), None
        self._begin(self._step or self._next_step())
        file = self._file
        for first in {self._piece(self._base, one).lines: one for one in self._step}.values():
            file = await self._by_the_model(ask, complaint, file, first)
        return file.saved()

    def goes_on(self, passed: bytes | None) -> bool:
        if passed is not None:
            code = as_utf8(passed, self._lane.encoding) if self._lane.encoding else passed
            self._file = read_source(self._file.path, code)
            self._cleared += dict.fromkeys(one.id for one in self._step)
        if passed is not None or not self._is_the_fixers:
            self._waiting = [one for one in self._waiting if one not in self._step]
        self._steps_left -= not self._is_the_fixers
        self._step, self._is_the_fixers, self.last_reply = (), False, ""
        return bool(self._waiting and self._steps_left)

    def _begin(self, step: Sequence[LintFinding]) -> None:
        assert isinstance(self._item.goal, Clear | StopWarning)
        first, *others = dict.fromkeys([*self._cleared, *(one.id for one in step)])
        self._step, self.goal = step, replace(self._item.goal, finding=first, others=tuple(others))

    async def _by_the_fixer(self) -> bytes | None:
        self._may_use_the_fixer = False
        file, each = self._file, self._lane.each
        if self._lane.encoding or not each:  # With an encoding, the linter would not be given the file's own bytes.
            return None
        code, ids = await self._site.judge.safely_fixed(each.argument, file.path, file.saved(), self._waiting)
        if not ids:
            return None
        self._is_the_fixers = True
        self._begin([one for one in self._waiting if one.id in ids])
        return code

    def _next_step(self) -> list[LintFinding]:
        """Return the findings of the next piece. Lines that read the same share an id, so their pieces go together."""
        twins = [one for one in self._waiting if one.id == self._waiting[0].id]
        pieces = [self._piece(self._base, one).lines for one in twins]
        near = [one for one in self._waiting if any(one.line in lines for lines in pieces)]
        inside = {one for one in near if self._piece(self._base, one).lines in pieces} | set(twins)
        elsewhere = {one.id for one in self._waiting if one not in inside}
        return [one for one in self._waiting if one in inside and one.id not in elsewhere]

    def _piece(self, file: SourceFile, finding: LintFinding) -> Piece:
        changes = line_changes.hunks(self._base.code, file.code) if file is not self._base else ()
        # A warning is mostly mended where it stands. Every other try allows for more, as do several in one function.
        holder = self._base.at_line(finding.line)
        is_alone = holder and {one.line for one in self._item.findings if one.line in holder.lines} == {finding.line}
        is_local = isinstance(self._item.goal, StopWarning) and self._turn % 2 == 0 and bool(is_alone)
        return piece_at(file, line_changes.moved(finding.line, changes), finding.rule, is_local)

    async def _by_the_model(
        self, ask: Ask, complaint: TurnedDown | None, file: SourceFile, finding: LintFinding
    ) -> SourceFile:
        piece, on_the_base = self._piece(file, finding), self._piece(self._base, finding)
        notes = _described([one for one in self._step if one.line in on_the_base.lines] or [finding])
        known = file.language.deprecations.equivalents if file.language.deprecations else {}
        equivalents = [one for words, one in known.items() if words in "".join(notes)]
        notes += [f"Put `{one.code}` in place of that one call, and keep all that is around it." for one in equivalents]
        if piece.is_about_types and (seen := await self._site.judge.types_seen(file.path, on_the_base.lines[0])):
            notes.append(f"When the tests run, {seen}.")
        if not fits(prompt := piece.prompt(notes), await ask.room()):
            raise Overflow(f"the code at {file.path}:{finding.line} is too long for the model's context window.")
        sampling = _SAMPLING[bool(complaint or self._turn)]
        complaint = complaint and replace(complaint, output=clip(complaint.output, _LONGEST_COMPLAINT))
        reply, is_cut_off = await self._reply(ask, prompt, complaint, sampling)
        try:
            return piece.rewritten(reply.text, is_cut_off, [one.imports for one in equivalents])
        except Unspliceable as error:
            raise BadReply(str(error)) from None


def _described(findings: Collection[LintFinding]) -> list[str]:
    return list(dict.fromkeys(f"On the line: {one.source.strip()}\n{one.rule}: {one.message}" for one in findings))
