"""A `lint` gate: run the lane's linters in the sandbox, and hold a candidate's findings to the base's."""

import asyncio
import os
import posixpath
from collections.abc import Sequence
from functools import cache
from time import monotonic
from typing import NamedTuple

from harness.checks.subject import Problem
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats.text import clip, count, unix_lines
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.checkout import Checkout
from harness.gates.verdict import CutShort, GateError, Verdict
from harness.host import files
from harness.host.sandbox import start_fault
from harness.languages.linting import Checker, Linter, Output, Reported
from harness.policy import lint_rules
from harness.policy.goals import Clear
from harness.policy.lint_rules import LintFinding

_MAX_BYTES = 100_000_000
_LONGEST_LINE = 500


class Lint:
    """One gate in one work area. It remembers the findings of each base."""

    def __init__(self, area: WorkArea, gate: Gate) -> None:
        self._area = area
        self._gate = gate
        self._bases: dict[str, Sequence[LintFinding]] = {}
        self._lock = asyncio.Lock()

    async def base(self, head: str) -> Sequence[LintFinding]:
        async with self._lock:
            if head not in self._bases:
                try:
                    self._bases[head] = await self._findings(head, head)
                except (Unreadable, CutShort) as error:
                    raise GateError(f"on the base, {error}") from None
        return self._bases[head]

    async def verdict(self, candidate: Candidate) -> Verdict:
        before = await self.base(candidate.head)
        to_clear = {goal.finding for goal in candidate.goals if isinstance(goal, Clear)}
        complaints = await self._silencing(candidate)
        try:
            after = await self._findings(candidate.head, candidate.tree) if candidate.diff.files else before
            complaints += lint_rules.left(before, after, to_clear)
        except Unreadable as error:
            complaints.append(str(error))
        if complaints:
            return Verdict.from_problems(self._gate.name, list(map(Problem, complaints)))
        names = " and ".join(linter.name for linter in self._linters())
        tally = f"{names}: {count(len(before), 'finding')} before, {len(after)} after, and none is new."
        unseen = sorted(to_clear - {one.id for one in before})
        caveats = [f"The base no longer has the finding {one}." for one in unseen]
        return Verdict.from_problems(self._gate.name, [], tally)._replace(caveats=caveats)

    def _linters(self) -> list[Linter]:
        try:
            return lint_rules.chosen_linters(self._area.env)
        except Unreadable as error:
            raise GateError(str(error)) from None

    async def _silencing(self, candidate: Candidate) -> list[str]:
        async def text(mode: str, blob: str) -> str | None:
            is_plain_file = mode.startswith("100")
            return _as_text((await self._area.private.git.read([blob]))[0]) if is_plain_file else None

        complaints: list[str] = []
        for file in candidate.diff.files:
            before, after = await text(file.old_mode, file.old_blob), await text(file.new_mode, file.new_blob)
            complaints += lint_rules.silencing(file.path, before, after, self._linters())
        return complaints

    async def _findings(self, head: str, tree: str) -> list[LintFinding]:
        """Run each linter on a tree. Raises `Unreadable` if one cannot check it."""
        reported: list[Reported] = []
        async with self._area.gate_checkout() as checkout:
            checkout.reset(head, tree)
            await self._stamp(checkout, tree)
            deadline = monotonic() + self._gate.timeout
            for linter in self._linters():
                try:
                    reported += await linter.check(_Shell(checkout, linter, deadline, tree == head))
                except Unreadable as error:
                    raise Unreadable(f"{linter.name} could not check the tree:\n{clip(str(error), 3000)}") from None
            return self._with_their_lines(checkout, reported)

    async def _stamp(self, checkout: Checkout, tree: str) -> None:
        """Give each file that is not the base's a time that follows from its content.

        A linter's cache may take a file of the same size and second for the same file, as mypy's does.
        """
        await checkout.worktree()
        for file in await self._area.private.git.changed_files(self._area.base.commit, tree):
            if file.after and (path := checkout.file(file.path)):
                os.utime(path, (0, int(file.after[:7], 16)))

    def _with_their_lines(self, checkout: Checkout, reported: Sequence[Reported]) -> list[LintFinding]:
        @cache
        def lines_of(name: str) -> list[str]:
            return _as_text(files.read(path, _MAX_BYTES).data).split("\n") if (path := checkout.file(name)) else []

        root = self._area.root
        found = set()
        for one in reported:
            name, line = posixpath.relpath(root / one.path, root), max(one.line, 1)
            source = "".join(lines_of(name)[line - 1 : line])
            found.add(LintFinding(name, line, one.rule, one.message, source[:_LONGEST_LINE]))
        return sorted(found)


class _Shell(NamedTuple):
    checkout: Checkout
    checker: Checker
    deadline: float
    is_base: bool

    async def __call__(self, command: str) -> Output:
        timeout = max(self.deadline - monotonic(), 1)
        finished = await self.checkout.run(command, timeout=timeout, keep=_MAX_BYTES, fills_cache=self.is_base)
        if start_fault(finished):
            raise GateError(
                f"{self.checker.program} is not in the sandbox. Add its folder to the lane's mounts and env.PATH."
            )
        if finished.code is None:
            raise CutShort(f"{self.checker.name} {finished.status}")
        if finished.is_cut:
            raise Unreadable(f"it printed more than {_MAX_BYTES // 1_000_000} MB.")
        return Output(finished.code, _as_text(finished.stdout), _as_text(finished.stderr))

    def read(self, path: str) -> bytes:
        return files.read(file, _MAX_BYTES).data if (file := self.checkout.file(path)) else b""


def _as_text(data: bytes) -> str:
    return unix_lines(data.decode(errors="replace"))
