"""Run a lane's linters and formatters in the sandbox."""

import os
import posixpath
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import cache
from time import monotonic
from typing import NamedTuple

from harness.errors import Unreadable
from harness.formats.text import clip, unix_lines
from harness.gates.area import WorkArea
from harness.gates.checkout import Checkout
from harness.gates.verdict import CutShort, GateError
from harness.host import files
from harness.host.sandbox import start_fault
from harness.languages.linting import Checker, Formatter, Linter, Output, Reported
from harness.languages.trees import Edit
from harness.policy.lint_rules import LintFinding

_MAX_BYTES = 100_000_000
_LONGEST_OUTPUT = 3000


class Bench:
    """A throwaway copy of one tree, on which checkers run until a common deadline."""

    def __init__(self, area: WorkArea, checkout: Checkout, timeout: float, is_base: bool) -> None:
        self._area, self._checkout, self._is_base = area, checkout, is_base
        self._deadline = monotonic() + timeout

    @classmethod
    @asynccontextmanager
    async def open(cls, area: WorkArea, head: str, tree: str, timeout: float) -> AsyncIterator["Bench"]:
        async with area.gate_checkout() as checkout:
            checkout.reset(head, tree)
            await checkout.worktree()
            # A linter's cache may take a file of the same size and second for the same file, as mypy's does.
            for file in await area.private.git.changed_files(area.base.commit, tree):
                if file.after and (path := checkout.file(file.path)):
                    os.utime(path, (0, int(file.after[:7], 16)))
            yield cls(area, checkout, timeout, is_base=tree == head)

    async def findings(self, linters: Iterable[Linter]) -> list[LintFinding]:
        """Run each linter on the whole tree. Raises `Unreadable` if one cannot check it."""
        reported: list[Reported] = []
        for linter in linters:
            try:
                reported += await linter.check(self._shell(linter))
            except Unreadable as error:
                said = clip(str(error), _LONGEST_OUTPUT)
                raise Unreadable(f"{linter.name} could not check the tree:\n{said}") from None
        return sorted(self._with_their_lines(reported))

    async def fixes(self, linter: Linter, path: str, code: bytes) -> list[tuple[LintFinding, Sequence[Edit]]]:
        """Return the findings that a file has with this content, each with its safe fix if it has one."""
        self._write(path, code)
        reported = await linter.check_file(self._shell(linter), path)
        pairs = zip(self._with_their_lines(reported), reported, strict=True)
        return [(finding, one.fix) for finding, one in pairs if finding.path == path]

    async def formatted(self, formatter: Formatter, path: str, code: bytes) -> bytes:
        """Return what the formatter makes of a file with this content. Raises `Unreadable` if it fails."""
        self._write(path, code)
        try:
            await formatter.format(shell := self._shell(formatter), path)
        except Unreadable as error:
            said = clip(str(error), _LONGEST_OUTPUT)
            raise Unreadable(f"{formatter.name} could not format {path}:\n{said}") from None
        return shell.read(path)

    async def try_formatters(self, formatters: Iterable[Formatter]) -> None:
        """Raise what would keep a formatter from formatting any file, such as a plugin that it lacks."""
        root = (await self._checkout.worktree()).path
        for formatter in formatters:
            (root / (path := f"harness_empty{formatter.suffixes[0]}")).unlink(missing_ok=True)
            (root / path).touch()
            await self.formatted(formatter, path, formatter.least_file)

    def _shell(self, checker: Checker) -> "_Shell":
        return _Shell(self._checkout, checker, self._deadline, self._is_base)

    def _write(self, path: str, code: bytes) -> None:
        if not (file := self._checkout.file(path)):
            raise Unreadable(f"{path} is not a plain file.")
        file.write_bytes(code)

    def _with_their_lines(self, reported: Sequence[Reported]) -> list[LintFinding]:
        @cache
        def lines_of(path: str) -> list[str]:
            return _as_text(_read(self._checkout, path)).split("\n")

        root = self._area.root
        paths = ((one, posixpath.relpath(root / one.path, root)) for one in reported)
        return [LintFinding.of(one._replace(path=path), lines_of(path)) for one, path in paths]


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
        return _read(self.checkout, path)


def _read(checkout: Checkout, path: str) -> bytes:
    return files.read(file, _MAX_BYTES).data if (file := checkout.file(path)) else b""


def _as_text(data: bytes) -> str:
    return unix_lines(data.decode(errors="replace"))
