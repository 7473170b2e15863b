"""A `lint` gate: hold a candidate to the project's linters and formatter, as far as its base keeps to them."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from functools import cached_property, partial

from harness.checks.subject import Problem
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats import line_changes
from harness.formats.text import count, lossy, unix_lines
from harness.gates import tidy
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.changes import changed_files
from harness.gates.checkers import Bench
from harness.gates.run_time_types import RunTimeTypes
from harness.gates.verdict import CutShort, GateError, Verdict
from harness.policy import lint_rules
from harness.policy.fence import Changed
from harness.policy.goals import AllPass, Clear
from harness.policy.lint_rules import Checkers, LintFinding


class Lint:
    """One gate in one work area. It remembers the findings of each base."""

    def __init__(self, area: WorkArea, gate: Gate, types: RunTimeTypes) -> None:
        self._types = types
        self._area = area
        self._gate = gate
        self._bases: dict[str, Sequence[LintFinding]] = {}
        self._lock = asyncio.Lock()

    async def base(self, head: str) -> Sequence[LintFinding]:
        async with self._lock:
            if head not in self._bases:
                try:
                    async with self._bench(head, head) as bench:
                        found = await bench.findings(self._checkers.linters)
                        await bench.try_formatters(self._checkers.formatters)
                except (Unreadable, CutShort) as error:
                    raise GateError(f"on the base, {error}") from None
                self._bases[head] = found
        return self._bases[head]

    async def tidied(self, candidate: Candidate) -> Candidate:
        """Return the candidate in the project's layout, and with the safe fixes of the findings that it adds."""
        on_the_base = await self.base(candidate.head)
        contents = {}
        async with self._bench(candidate.head, candidate.tree) as bench:
            for path, before, after in await changed_files(self._area, candidate):
                if not after:
                    continue
                code = await self._with_fixes(bench, Changed(path, before, after), on_the_base)
                for formatter in self._checkers.formatters_of(path):
                    code = await tidy.formatted(bench, formatter, path, before or b"", code)
                if code != after:
                    contents[path] = code
        return await tidy.with_files(self._area, candidate, contents) if contents else candidate

    async def _with_fixes(self, bench: Bench, file: Changed, on_the_base: Sequence[LintFinding]) -> bytes:
        path, before, after = file
        linters = self._checkers.linters_of(path)
        mending = partial(tidy.fixed, bench, linters, path, after or b"")
        code = await mending(partial(lint_rules.added, on_the_base))
        # The project's command may leave this file out, and so have missed its old findings.
        may_be_old = code != after and all(one.path != path for one in on_the_base)
        if before and may_be_old and (old := await tidy.findings_in(bench, linters, path, before)):
            return await mending(partial(lint_rules.added, old))
        return code

    async def safely_fixed(self, path: str, code: bytes, wanted: Collection[LintFinding]) -> tuple[bytes, set[str]]:
        """Return a file of the base after the linters' own fixes of some findings, and the ids that are then gone."""
        head, linters = self._area.base.commit, self._checkers.linters_of(path)
        ids, kinds = {one.id for one in wanted}, {one.kind for one in wanted}
        async with self._bench(head, head) as bench:
            fixed = await tidy.fixed(bench, linters, path, code, lambda found: [f for f in found if f.kind in kinds])
            if fixed != code:
                with suppress(Unreadable):
                    left = [found for linter in linters for found, _ in await bench.fixes(linter, path, fixed)]
                    return fixed, ids - {one.id for one in left}
        return code, set()

    async def verdict(self, candidate: Candidate) -> Verdict:
        before = after = await self.base(candidate.head)
        changed = await changed_files(self._area, candidate)
        to_clear = {one for goal in candidate.goals if isinstance(goal, Clear) for one in goal.findings}
        # Other work may need to remove a function, or to write one that the type checker passes over.
        is_strict = bool(to_clear) or AllPass() in candidate.goals
        complaints = [
            complaint
            for path, old, new in changed
            for complaint in lint_rules.silencing(path, _text(old), _text(new), self._checkers.linters, is_strict)
        ]
        try:
            if changed:
                async with self._bench(candidate.head, candidate.tree) as bench:
                    after = await bench.findings(self._checkers.linters)
                    complaints += await self._out_of_layout(bench, changed)
            complaints += lint_rules.left(before, _comparable(before, after, changed), to_clear)
        except Unreadable as error:
            complaints.append(str(error))
        caveats: list[str] = []
        if to_clear and not complaints:
            complaints, caveats = await self._types.review(candidate.head, changed)
            for path, old, new in changed:
                caveats += lint_rules.lost_handling(path, lossy(old or b""), lossy(new or b""))
        if complaints:
            return Verdict.from_problems(self._gate.name, list(map(Problem, complaints)))
        unseen = sorted(to_clear - {one.id for one in before})
        caveats += [f"The base no longer has the finding {one}." for one in unseen]
        caveats += [f"A linter cannot see past {one.path}:{one.line}." for one in after if one.is_fatal][:1]
        return Verdict.from_problems(self._gate.name, [], self._tally(before, after))._replace(caveats=caveats)

    @cached_property
    def _checkers(self) -> Checkers:
        try:
            return lint_rules.chosen_checkers(self._area.env)
        except Unreadable as error:
            raise GateError(str(error)) from None

    def _bench(self, head: str, tree: str) -> AbstractAsyncContextManager[Bench]:
        return Bench.open(self._area, head, tree, self._gate.timeout)

    async def _out_of_layout(self, bench: Bench, changed: Sequence[Changed]) -> list[str]:
        return [
            f"{path} is not laid out as {formatter.name} has it. Run {formatter.name} on it."
            for path, before, after in changed
            for formatter in self._checkers.formatters_of(path)
            if after
            and not await tidy.is_formatted(bench, formatter, path, after)
            and await tidy.is_formatted(bench, formatter, path, before or b"")
        ]

    def _tally(self, before: Sequence[LintFinding], after: Sequence[LintFinding]) -> str:
        linters, formatters = (" and ".join(checker.name for checker in some) for some in self._checkers)
        none_new = "the changed lines add none" if lint_rules.added(before, after) else "none is new"
        sentences = [
            linters and f"{linters}: {count(len(before), 'finding')} before, {len(after)} after, and {none_new}.",
            formatters and f"{formatters}: no file has lost its layout.",
        ]
        return " ".join(filter(None, sentences))


def _comparable(
    before: Sequence[LintFinding], after: Sequence[LintFinding], changed: Sequence[Changed]
) -> Sequence[LintFinding]:
    """Leave out the old findings that a change has only brought to light, by mending what stopped a linter."""
    if {one.id for one in before if one.is_fatal} <= {one.id for one in after}:
        return after
    old_ids = {one.id for one in before}
    touched = {path: line_changes.touched(old or b"", new or b"") for path, old, new in changed}
    return [one for one in after if one.id in old_ids or one.line in touched.get(one.path, ())]


def _text(data: bytes | None) -> str | None:
    return None if data is None else unix_lines(lossy(data))
