"""Find which of a base's failures are faults of the set-up, so that no model is sent to mend them."""

import asyncio
import os
import posixpath
import shutil
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.declaration.lane import Gate
from harness.errors import Refused
from harness.formats.test_results import Result
from harness.formats.text import count
from harness.gates import suite_run
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.pins import MountedPins
from harness.gates.suite_trial import RERUNS_TO_LIST
from harness.gates.verdict import SetupFault
from harness.host import ignored, mounts
from harness.host.ignored import Ignored
from harness.host.repo import Repo
from harness.host.secrets import Vault
from harness.languages.runner import Selection
from harness.policy import lacks
from harness.testing.baseline import Baseline, Lack
from harness.testing.runs import Limits, SuiteRun

_SECONDS_FOR_A_TEST = 60


class Unmounted(SetupFault):
    """Tests pass with these ignored paths of the checkout, and fail without them."""

    paths: Sequence[str] = ()

    @classmethod
    def of(cls, paths: Sequence[str], symptom: str) -> "Unmounted":
        fault = cls(f"{symptom} only for want of files that git ignores. Add to the lane's mounts: {', '.join(paths)}")
        fault.paths = paths
        return fault


class SetupFaults:
    def __init__(self, area: WorkArea, gate: Gate, base: Candidate, pins: MountedPins, vault: Vault) -> None:
        self._area, self._gate, self._unchanged, self._pins, self._vault = area, gate, base, pins, vault

    async def explain_an_unusable_base(self) -> None:
        """Raise `Unmounted` if an ignored file is all that keeps the tests from running."""
        limits = Limits(_SECONDS_FOR_A_TEST, _SECONDS_FOR_A_TEST, self._gate.timeout)

        async def runs_with(paths: Sequence[str]) -> bool:
            run = await self._run_with(paths, Selection(), limits)
            return any(one.passes for one in run.results.values())

        if (paths := (await self._unmounted()).harmless) and await runs_with(paths):
            raise Unmounted.of(await _fewest(paths, runs_with), "the tests cannot run")

    async def examine(self, base: Baseline) -> None:
        """Raise a fault that the lane must mend first, and note on the base which failures are no work for a model."""
        if not (failures := [one for one in base.failures if not one.timed_out]):
            return
        unmounted = await self._unmounted()
        if unmounted.harmless:
            await self._try_with(unmounted.harmless, base, failures)
        untracked = await self._untracked()
        for failure in failures:
            if lack := await self._lack(failure.text, unmounted.secrets, untracked):
                base.lacks[failure.name] = lack
        if base.lacks and not any(one.passes for one in base.results.values()) and not base.failures:
            raise SetupFault(f"no test can run in the sandbox: {next(iter(base.lacks.values())).reason}")

    async def _try_with(self, paths: Sequence[str], base: Baseline, failures: Sequence[Result]) -> None:
        selection = base.around(failures)

        async def mended_by(paths: Sequence[str]) -> list[Result]:
            run = await self._run_with(paths, selection, base.limits(selection))
            return [] if run.fault else [one for one in failures if _is_mended(one, run)]

        if not (mended := await mended_by(paths)):
            return
        await base.look_for_flakiness(mended, RERUNS_TO_LIST)
        explained = base.record.flaky | base.record.order_dependent
        if names := {one.name for one in mended} - explained:

            async def is_enough(paths: Sequence[str]) -> bool:
                return names <= {one.name for one in await mended_by(paths)}

            raise Unmounted.of(await _fewest(paths, is_enough), f"the base has {count(len(names), 'failure')}")

    async def _run_with(self, paths: Sequence[str], selection: Selection, limits: Limits) -> SuiteRun:
        """Run the base's own code with more mounts. Only the outcomes are used, and nothing that it prints."""
        area = self._area
        more = await mounts.resolve(paths, area.repo, area.state.root, self._vault.paths)
        return await suite_run.run(area.with_mounts(more), self._gate, self._unchanged, selection, limits)

    async def _unmounted(self) -> Ignored:
        area = self._area
        if not (repo := self._checkout):
            return Ignored([], [])
        taken = {*area.in_tree, *await area.files()}
        folders = {posixpath.dirname(path) for path in taken}
        paths = [path for path in await ignored.ignored_in(repo) if path not in taken and path not in folders]
        if area.environment:  # The checkout's packages are not those of this base.
            paths = [path for path in paths if not ignored.is_environment(area.root, path)]
        harmless, secrets = await asyncio.to_thread(ignored.sort_out, area.root, paths)
        mountable = []
        for path in harmless:
            with suppress(Refused):
                await mounts.resolve([path], area.repo, area.state.root, self._vault.paths)
                mountable.append(path)
        return Ignored(mountable, secrets)

    async def _untracked(self) -> list[str]:
        if not (repo := self._checkout):
            return []
        return await repo.git.fields("ls-files", "-z", "--others", "--exclude-standard")

    @property
    def _checkout(self) -> Repo | None:
        repo, lane = self._area.repo, self._area.lane
        return None if not repo or repo.is_bare or (lane and lane.in_folder) else repo

    async def _lack(self, failure: str, secrets: Collection[str], untracked: Collection[str]) -> Lack | None:
        if absent := await self._pins.absent(failure):
            reason = (
                f"{absent.file} asks for {absent.name}, which the sandbox does not have. "
                "Install it, and see that the lane's mounts and env.PATH name the environment."
            )
            if absent.is_required:
                raise SetupFault(reason)
            return Lack(reason)
        if environment := self._pins.copy_that_has(failure):
            raise SetupFault(
                f"the tests need a module that only the copy of the project in {environment} has, and a copy would "
                "not hold a change. Install the project as editable, and mount what that builds."
            )
        if path := next(lacks.among(untracked, failure), None):
            return Lack(f"it needs {path}, which is not committed. Commit it, or have git ignore it and mount it.")
        if lacks.needs_the_network(failure):
            return Lack("it needs the network or a server, and the sandbox has neither.", can_be_mended=False)
        return next((Lack(reason) for reason in (*self._secrets(failure, secrets), *self._left_outside(failure))), None)

    def _secrets(self, failure: str, secrets: Collection[str]) -> Iterator[str]:
        for path in lacks.among(secrets, failure):
            yield f"it needs {path}, which may hold secrets. Add that to the lane's mounts if it holds none."
        for path in (path for path in secrets if ".env" in posixpath.basename(path)):
            for variable in lacks.variables_in(ignored.head_of(self._area.root / path)):
                if variable not in self._area.env and lacks.names(failure, variable):
                    yield f"it needs {variable} from {path}, which is not mounted. Set a test value in the lane's env."

    def _left_outside(self, failure: str) -> Iterator[str]:
        for name in lacks.not_found(failure):
            found = name if os.path.isabs(name) else None if "/" in name else shutil.which(name)
            is_the_trees = not found or Path(found).is_relative_to(self._area.root)
            if found and not is_the_trees and os.path.exists(found) and not mounts.is_system(Path(found).resolve()):
                yield f"it needs {found}. Add that to the lane's mounts, and a program's folder to env.PATH."


def _is_mended(failure: Result, run: SuiteRun) -> bool:
    """A file that did not load is not reported once it does, but its tests are."""
    if failure.name in run.results or not failure.is_stand_in:
        return failure.name in run.results and not run.results[failure.name].failures
    return any(failure.could_hide(one) and not one.is_stand_in for one in run.results.values())


async def _fewest(
    paths: Sequence[str], is_enough: Callable[[Sequence[str]], Awaitable[bool]], given: Sequence[str] = ()
) -> list[str]:
    """Return those of `paths` that are needed besides `given`, by halving. All of them together are enough."""
    if len(paths) == 1:
        return list(paths)
    first, second = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    for half in (first, second):
        if await is_enough([*given, *half]):
            return await _fewest(half, is_enough, given)
    needed = await _fewest(first, is_enough, [*given, *second])
    return [*needed, *await _fewest(second, is_enough, [*given, *needed])]
