"""The deprecation warnings that a `tests_ran` gate's tests raise, and the proof that a change has ended some."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence

from harness.checks.subject import Problem
from harness.formats.text import count, lossy, one_line, unix_lines
from harness.gates.candidate import Candidate
from harness.gates.changes import changed_files
from harness.gates.suite_run import PROBE_LOG
from harness.gates.verdict import GateError, Verdict
from harness.gates.watching import Watched, Watcher
from harness.languages import LANGUAGES, is_test_path, language_of
from harness.languages.linting import Reported
from harness.languages.watching import Warned
from harness.policy import warning_rules
from harness.policy.fence import Changed
from harness.policy.goals import StopWarning
from harness.policy.lint_rules import LintFinding
from harness.policy.states import GateStatus
from harness.policy.warning_rules import Warnings

_HOOKS = [language.deprecations.hook for language in LANGUAGES if language.deprecations]
_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}")


class DeprecationWatch:
    """It remembers the warnings of each base."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._area = watcher, watcher.area
        self._bases: dict[str, Warnings] = {}
        self._lock = asyncio.Lock()

    async def to_mend(self) -> list[LintFinding]:
        """Return those of the base's warnings that its sources cause, and that nobody means them to."""
        warnings = await self._base(self._area.base.commit)
        expected, tracked = {one.id for one in warnings.expected}, await self._area.files()
        return [
            one
            for one in warnings.raised
            if one.path in tracked and not is_test_path(one.path)
            if one.id not in expected and not warning_rules.is_deliberate(one)
        ]

    async def verdict(self, candidate: Candidate, of_the_tests: Callable[[Candidate], Awaitable[Verdict]]) -> Verdict:
        ids = {one for goal in candidate.goals if isinstance(goal, StopWarning) for one in goal.findings}
        before, changed = await self._base(candidate.head), await changed_files(self._area, candidate)
        targets = [one for one in before.raised if one.id in ids]
        if complaints := [complaint for file in changed for complaint in warning_rules.silencing(file, targets)]:
            return self._failed(complaints)
        if (passed := await of_the_tests(candidate)).status is not GateStatus.PASS:
            return passed
        if (watched := await self._watcher.run(candidate, _HOOKS)).fault:
            return self._failed([watched.fault])
        after = await self._warnings(watched, candidate.tree)
        left = list(warning_rules.left(before, after, ids, changed))
        if complaints := left or await self._dodged(candidate, changed, targets):
            return self._failed(complaints)
        tally = f"{count(len(before.raised), 'deprecation warning')} before, and {len(after.raised)} after."
        caveats = [f"The base no longer raises {one}." for one in sorted(ids - {one.id for one in targets})]
        return passed._replace(output=f"{passed.output} {tally}", caveats=[*passed.caveats, *caveats])

    def _failed(self, complaints: Sequence[str]) -> Verdict:
        return Verdict.from_problems(self._watcher.gate.name, list(map(Problem, complaints)))

    async def _dodged(
        self, candidate: Candidate, changed: Sequence[Changed], targets: Sequence[LintFinding]
    ) -> list[str]:
        """Name each warning whose line no longer runs. Probes can move lines, so they have a run of their own."""
        unchanged = await self._contents({one.path for one in targets} - {*candidate.diff.paths}, candidate.head)
        files = [*changed, *(Changed(path, code, code) for path, code in unchanged.items())]
        reach = warning_rules.Reach(files, targets, str(PROBE_LOG))
        return list(reach.faults((await self._watcher.run(candidate, (), reach.probed)).lines if reach.probed else ()))

    async def _base(self, head: str) -> Warnings:
        async with self._lock:
            if head not in self._bases:
                watched = await self._watcher.on_the_base(head, _HOOKS)
                if watched.fault:
                    raise GateError(f"the warnings of the base could not be seen. {watched.fault}")
                self._bases[head] = await self._warnings(watched, head)
        return self._bases[head]

    async def _warnings(self, watched: Watched, tree: str) -> Warnings:
        """One whose place is in a library has no line. It is no item, but a change may not add one."""
        entries = [one for one in watched.entries(Warned) if language_of(one.path)]
        contents = await self._contents({one.path for one in entries}, tree)
        lines = {path: unix_lines(lossy(data)).split("\n") for path, data in contents.items()}
        found = {True: set[LintFinding](), False: set[LintFinding]()}
        for one in entries:
            message = one_line(_ADDRESS.sub("0x", one.message), 500)
            reported = Reported(one.path, one.line, one_line(one.category, 100), message)
            found[one.is_expected].add(LintFinding.of(reported, lines.get(one.path, ())))
        return Warnings(raised=sorted(found[False]), expected=sorted(found[True]))

    async def _contents(self, paths: set[str], tree: str) -> Mapping[str, bytes]:
        private = self._area.private
        blobs = {path: entry.blob for path, entry in (await private.files(tree)).items() if path in paths}
        return dict(zip(blobs, await private.git.read(list(blobs.values())), strict=True))
