"""Hold a base and its candidates to the sources from which the mounted files were built."""

import asyncio
from collections.abc import Collection

from harness.formats.text import some
from harness.gates.area import WorkArea
from harness.host.ignored import contents_of, head_of, is_environment
from harness.host.on_disk import OnDisk
from harness.host.repo import Repo
from harness.policy import ignored
from harness.policy.fence import Diff


def _is_on_disk(committed: bytes, on_disk: bytes) -> bool:
    return committed.splitlines() == on_disk.splitlines()


class MountedProducts:
    """The ignored files and folders that a lane mounts, such as a compiled extension. No gate builds them again."""

    def __init__(self, area: WorkArea) -> None:
        self._area = area
        self._sources: dict[str, set[str]] | None = None

    async def fault(self) -> str | None:
        """Return which product was built from other sources than the base's, if one was."""
        area = self._area
        if not area.repo or area.repo.is_bare:
            return None
        for product, sources in (await self._sources_by_product()).items():
            is_the_checkouts = area.in_tree[product].is_relative_to(area.repo.path)
            if is_the_checkouts and (stale := await self._changed_since_the_build(area.repo, product, sources)):
                return (
                    f"the mount {product} was not built from {some(stale)} as {area.base.branch} has it, so the tests "
                    f"would run other code. Commit your edits or check out {area.base.branch}, and build it again."
                )
        return None

    async def objections(self, diff: Diff) -> list[str]:
        """Say which of a change's files the tests would not see."""
        built = {path: product for product, sources in (await self._sources_by_product()).items() for path in sources}
        return [
            f"{path}: the tests use {built[path]}, which is built from it and is not built again here. "
            "Put it back as it was: a change to it cannot be tested."
            for path in diff.paths
            if path in built
        ]

    async def _sources_by_product(self) -> dict[str, set[str]]:
        if self._sources is None:
            tracked = await self._area.files() if self._area.in_tree else {}
            self._sources = await asyncio.to_thread(self._find_sources, tracked)
        return self._sources

    def _find_sources(self, tracked: Collection[str]) -> dict[str, set[str]]:
        found = {}
        for name, path in self._area.in_tree.items():
            if path.is_file():
                found[name] = ignored.sources_of_file(name, head_of(path), tracked)
            elif name not in tracked and not is_environment(path.parent, path.name):  # A submodule is tracked.
                found[name] = ignored.sources_of_folder(name, contents_of(path), tracked)
        return found

    async def _changed_since_the_build(self, repo: Repo, product: str, sources: Collection[str]) -> list[str]:
        checkout, area = OnDisk(repo.path), self._area
        on_the_base = await area.read(sorted(sources))
        if edited := [path for path, data in on_the_base.items() if not _is_on_disk(data, checkout.data(path))]:
            return edited
        parts = [f"{product}/{name}" for name in contents_of(repo.path / product)]
        built = max(map(checkout.written, parts or [product]))
        touched = [path for path in on_the_base if checkout.written(path) > built]
        # A switch of branches and back touches a file too. The reflog, which counts whole seconds, knows better.
        at_the_build = f"HEAD@{{{int(built) - 1} +0000}}"
        if not touched or (then := await repo.git.attempt("rev-parse", "-q", "--verify", at_the_build)).code != 0:
            return touched
        blobs = await repo.git.look_up([f"{then.stdout.decode().strip()}:{path}" for path in touched])
        entries = await area.files()
        return [path for path, blob in zip(touched, blobs, strict=True) if not blob or blob[0] != entries[path].blob]
