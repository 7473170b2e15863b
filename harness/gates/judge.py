"""The one judge, for a run, an accept, a calibration and a replay: the fence, then each gate in order."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.checks import table
from harness.checks.subject import Problem
from harness.declaration.lane import Gate, Scope
from harness.errors import Loss
from harness.formats import keys, patch
from harness.formats.text import lossy
from harness.gates import linking, program
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.gates.deprecations import DeprecationWatch
from harness.gates.lint import Lint
from harness.gates.mounted import Mounted
from harness.gates.run_time_types import RunTimeTypes
from harness.gates.verdict import GateError, Passed, SetupFault, TurnedDown, Verdict
from harness.gates.watching import Watcher
from harness.host import alarm
from harness.host.capture import MASK
from harness.host.deadline import Deadline
from harness.host.process import CannotStart, meanwhile
from harness.host.secrets import Vault
from harness.policy.digest import digest
from harness.policy.fence import Diff, Fence
from harness.policy.goals import StopWarning
from harness.policy.lint_rules import LintFinding
from harness.policy.states import GateStatus

if TYPE_CHECKING:
    from harness.gates.suite import Suite
    from harness.testing.baseline import Baseline

FENCE = "fence"
Report = Callable[[str, Verdict], None]
"""It is called with each verdict, and with the item's id if the candidate has just one."""


class Judge:
    def __init__(self, gates: Sequence[Gate], area: WorkArea, vault: Vault, report: Report | None = None) -> None:
        self.deadline = Deadline()
        self.slowest = 0.0
        """The longest time, in seconds, that a passing candidate has taken."""
        self._gates = gates
        self._area = area
        self._vault = vault
        self._report = report or (lambda *_: None)
        self._mounted = Mounted(area)
        self._suites: dict[str, Suite] = {}
        watchers = [Watcher(area, gate, partial(self._baseline, gate)) for gate in gates if gate.runs_tests]
        self._types = RunTimeTypes(next(iter(watchers), None))
        self._warnings = {watcher.gate.name: DeprecationWatch(watcher) for watcher in watchers}
        self._lints = {gate.name: Lint(area, gate, self._types) for gate in gates if gate.runs_linters}
        self._known: dict[tuple[object, ...], Verdict] = {}

    async def __call__(
        self, candidate: Candidate, fence: Fence | None = None, *, tidies: bool = False
    ) -> Passed | TurnedDown:
        """Judge a candidate. With `tidies`, it is tidied once it reaches a lint gate, and then judged from the start.

        So a try that fails an earlier gate never pays for a formatter, and what passes is exactly what was judged.
        A translated page's links are tidied first of all.
        """
        if tidies:
            candidate = await linking.linked(self._area, candidate)
        if fence and (faults := await self._fence_faults(candidate, fence)):
            self._report(_label(candidate), Verdict(FENCE, GateStatus.FAIL, output := "\n".join(faults[:20])))
            return TurnedDown(FENCE, output, loss=Loss.FENCE)
        verdicts, began = [], monotonic()
        for gate in self._gates:
            if tidies and gate.runs_linters and (tidied := await self.tidied(candidate)) is not candidate:
                return await self(tidied, fence)
            verdicts.append(verdict := await self._once(gate, candidate))
            if verdict.status is GateStatus.FAIL:
                return TurnedDown(gate.name, verdict.output, verdict.problems)
            if error := verdict.error:
                raise type(error)(f'the gate "{gate.name}" had an error: {verdict.output}', error.item)
        self.slowest = max(self.slowest, monotonic() - began)
        return Passed(candidate, verdicts)

    async def tidied(self, candidate: Candidate) -> Candidate:
        """Return the candidate as the project's formatter and its linters' safe fixes leave the changed lines.

        It is the same object if they change nothing. Whatever goes wrong is left for the lint gate to report.
        """
        for lint in self._lints.values() if candidate.diff.files else ():
            with suppress(GateError, CannotStart):
                candidate = await lint.tidied(candidate)
        return candidate

    async def compared(self, passed: Passed) -> Passed:
        """Add to a repair's evidence where it differs from the old code. Nothing that goes wrong here can stop it."""
        gates, verdicts = {gate.name: gate for gate in self._gates}, []
        for verdict in passed.verdicts:
            if verdict.mended and not passed.candidate.adds_tests:
                from harness.gates.comparing import compare

                with suppress(GateError, CannotStart):
                    tests = await self._suite(gates[verdict.gate]).tests_of(passed.candidate)
                    verdict = verdict._replace(comparison=await compare(tests, verdict.mended, self.deadline.left))
            verdicts.append(verdict)
        return replace(passed, verdicts=verdicts)

    async def overrule(self, candidate: Candidate) -> Passed:
        """Run every gate, and let none refuse. Only the person may ask for this, so no run calls it."""
        verdicts = [await self._once(gate, candidate) for gate in self._gates]
        passes = [verdict for verdict in verdicts if verdict.status is GateStatus.PASS]
        return Passed(candidate, passes, [verdict.gate for verdict in verdicts if verdict not in passes])

    async def prepare(self) -> None:
        """Raise what is wrong with the gates' set-up, so that no model call is wasted."""
        for gate in self._gates:
            if gate.runs_tests:
                await self.ready_suite(gate)
            elif gate.runs_linters:
                await self.lint_findings(gate)
            elif gate.runs_in_sandbox:
                await self._mounted.require_fit_for_the_base()

    async def ready_suite(self, gate: Gate) -> "Suite":
        """One that has run on the base, and found tests there."""
        await self._mounted.require_fit_for_the_base()
        with self._on_the_base(gate):
            await self._suite(gate).base(self._area.base.commit)
        return self._suite(gate)

    async def lint_findings(self, gate: Gate) -> Sequence[LintFinding]:
        """Return what the gate's linters find on the base."""
        await self._mounted.require_fit_for_the_base()
        with self._on_the_base(gate):
            return await self._lints[gate.name].base(self._area.base.commit)

    async def warnings(self, gate: Gate) -> Sequence[LintFinding]:
        """Return the deprecation warnings to mend, of those that the gate's tests raise on the base."""
        await self._mounted.require_fit_for_the_base()
        with self._on_the_base(gate):
            return await self._warnings[gate.name].to_mend()

    async def safely_fixed(
        self, gate_name: str, path: str, code: bytes, wanted: Sequence[LintFinding]
    ) -> tuple[bytes, set[str]]:
        return await self._lints[gate_name].safely_fixed(path, code, wanted)

    async def types_seen(self, path: str, line: int) -> str:
        return await self._types.summary(self._area.base.commit, path, line)

    def mask(self, text: str) -> str:
        return self._vault.mask(text)

    @contextmanager
    def _on_the_base(self, gate: Gate) -> Iterator[None]:
        """Report and name a gate's error that comes before any candidate."""
        try:
            yield
        except SetupFault as fault:
            fault.args = (self._vault.mask(str(fault)),)
            raise
        except (GateError, CannotStart) as error:
            verdict = Verdict(gate.name, GateStatus.ERROR, self._vault.mask(str(error)))
            self._report("", verdict)
            raise GateError(f'the gate "{gate.name}" had an error: {verdict.output}') from None

    def _suite(self, gate: Gate) -> "Suite":
        from harness.gates.suite import Suite

        if gate.name not in self._suites:
            self._suites[gate.name] = Suite(self._area, gate, self._vault, self._mounted.pins)
        return self._suites[gate.name]

    async def _baseline(self, gate: Gate, head: str) -> "Baseline":
        return await self._suite(gate).base(head)

    async def verdict(self, gate: Gate, candidate: Candidate) -> Verdict:
        """Run one gate on the candidate. The gate's own error becomes a verdict too."""
        began = monotonic()
        try:
            verdict = await self._verdict(gate, candidate)
        except (GateError, CannotStart, alarm.TooSlow, RecursionError) as error:
            if self.deadline.left <= 0:
                raise TimeoutError from None
            cause = error if isinstance(error, GateError) else GateError(str(error))
            verdict = Verdict(gate.name, GateStatus.ERROR, str(error), error=cause)
        output, *caveats = map(self._vault.mask, (verdict.output, *verdict.caveats))
        verdict = verdict._replace(output=output, caveats=caveats, seconds=round(monotonic() - began, 3))
        self._report(_label(candidate), verdict)
        return verdict

    async def _once(self, gate: Gate, candidate: Candidate) -> Verdict:
        """Return the gate's verdict, from memory if it has seen the same candidate before."""
        ids = tuple(work.item.id for work in candidate.works)
        # A gate of the tree is shown no input or output, so an agent's other words do not change its verdict.
        shown = [] if gate.scope is Scope.TREE else [work.subject for work in candidate.works]
        key = (
            gate.name,
            candidate.head,
            candidate.tree,
            candidate.is_part,
            ids,
            repr(candidate.goals),
            digest([[one.input, one.output] for one in shown]),
        )
        if key in self._known:
            return self._known[key]
        verdict = await self.verdict(gate, candidate)
        if verdict.status is GateStatus.PASS or not candidate.is_guess:  # A guess is given less time than a reply.
            self._known[key] = verdict
        return verdict

    async def _verdict(self, gate: Gate, candidate: Candidate) -> Verdict:
        # A sample for calibration has a base of its own, for which the mounts were never meant.
        depends_on_mounts = gate.runs_in_sandbox and candidate.head == self._area.base.commit
        if depends_on_mounts and (objections := await self._mounted.objections(candidate.diff)):
            return Verdict.from_problems(gate.name, list(map(Problem, objections)))
        if gate.runs_tests:
            if any(isinstance(goal, StopWarning) for goal in candidate.goals):
                return await self._warnings[gate.name].verdict(candidate, self._suite(gate).verdict)
            return await self._suite(gate).verdict(candidate)
        if gate.runs_linters:
            return await self._lints[gate.name].verdict(candidate)
        if gate.scope is Scope.TREE:
            return await self._on_one(gate, candidate, candidate.works[0])
        (first, its_part), *others = _views(gate, candidate)
        # The first runs alone, since a tree that fails for one item often fails for all.
        verdict = await self._on_one(gate, its_part, first)
        if verdict.status is not GateStatus.PASS:
            return _naming(first, verdict) if others else verdict
        steps: Iterable[Awaitable[Verdict]] = (self._on_another(gate, its_part, work) for work, its_part in others)
        async with AsyncExitStack() as stack:
            if gate.check is None:  # Programs run side by side, and their verdicts are read in order.
                steps = [await stack.enter_async_context(meanwhile(step)) for step in steps]
            for step in steps:
                if (verdict := await step).status is not GateStatus.PASS:
                    break
        return verdict

    async def _on_another(self, gate: Gate, candidate: Candidate, work: Work) -> Verdict:
        """Judge an item after the first, and name it in a failure or an error."""
        try:
            verdict = await self._on_one(gate, candidate, work)
        except GateError as error:
            raise type(error)(f"{work.item.id}: {error}", work.item.id) from None
        return verdict if verdict.status is GateStatus.PASS else _naming(work, verdict)

    async def _on_one(self, gate: Gate, candidate: Candidate, work: Work) -> Verdict:
        if gate.check is None:
            return await program.verdict(self._area, gate, candidate, work)
        await asyncio.sleep(0)  # A long row of checks must not keep a stop waiting.
        pages = await linking.pages_for(gate, self._area, candidate)
        with alarm.limit(min(gate.timeout, self.deadline.left), "it"):
            problems = table.problems(replace(work.subject, patch=candidate.diff.patch, pages=pages), gate)
        return Verdict.from_problems(gate.name, problems)

    async def _fence_faults(self, candidate: Candidate, fence: Fence) -> list[str]:
        diff = candidate.diff
        faults = list(fence.faults(diff, await self._area.private.filtered(candidate.head, diff.paths)))
        texts = (patch.added_text(diff.patch), *(work.subject.output for work in candidate.works))
        if any(map(self._vault.finds, texts)):
            faults.append("It holds the value of one of the workspace's secrets. Remove that.")
        if _writes_the_mask_over_a_key(diff.patch):
            faults.append(f"It writes {MASK} where a key was hidden from you. Leave that line as it was.")
        return faults


def _writes_the_mask_over_a_key(its_patch: bytes) -> bool:
    if MASK.encode() not in patch.added_text(its_patch):
        return False
    removed = "\n".join(lossy(line[1:]) for line in patch.edited_lines(its_patch) if line.startswith(b"-"))
    return keys.masked(removed, MASK) != removed


def _naming(work: Work, verdict: Verdict) -> Verdict:
    return verdict._replace(output=f"{work.item.id}: {verdict.output}")


def _label(candidate: Candidate) -> str:
    return candidate.works[0].item.id if len(candidate.works) == 1 else ""


def _views(gate: Gate, candidate: Candidate) -> Iterator[tuple[Work, Candidate]]:
    """Yield each item with the whole tree, and with its own file as the change.

    A gate that may look at the tree too gets the whole change with the first item.
    """
    diff = candidate.diff
    patches = patch.by_file(diff.patch)
    # Git gives two patches for a file that has become a link.
    pairs = zip(diff.files, patches, strict=True) if len(patches) == len(diff.files) else ()
    by_path = {file.path: (file, its_patch) for file, its_patch in pairs}
    owned = {work.item.output for work in candidate.works}
    for number, work in enumerate(candidate.works):
        if (number == 0 and gate.scope is not Scope.ITEM) or work.item.output not in by_path:
            yield work, candidate
            continue
        # What the person has added belongs to no item, and goes with the first.
        unowned = sorted(by_path.keys() - owned) if number == 0 else []
        files, its_patches = zip(*(by_path[path] for path in (work.item.output, *unowned)), strict=True)
        yield work, replace(candidate, diff=Diff(diff.tree, files, b"".join(its_patches)))
