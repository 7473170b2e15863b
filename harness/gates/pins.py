"""Hold a base and its candidates to the pins of the environment that they are tested in."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.formats.text import some
from harness.gates.area import WorkArea
from harness.host.on_disk import OnDisk
from harness.languages import LANGUAGES, is_test_path
from harness.languages.dependencies import Dependencies
from harness.policy import dependencies, globs
from harness.policy.dependencies import Installed, Pins
from harness.policy.fence import SUBMODULE, Diff

_ALL = [language.toolchain.dependencies for language in LANGUAGES]
_FOR_THE_DOCS = re.compile(r"(?!.*(test|dev))(.*[/_.-])?(docs?|rtd|readthedocs|sphinx|mkdocs)([_.-][^/]*)?\.(txt|in)")
"""Such a list of requirements is for another environment, which builds the docs."""
_REMEDY = "or give the lane a `setup`, which builds an environment for each base."


class Environment(NamedTuple):
    mount: str
    folder: OnDisk
    packages: Mapping[str, Installed]


class Absent(NamedTuple):
    """A package that the base declares, and that no mount holds."""

    name: str
    file: str
    is_required: bool


def _pin_files(kind: Dependencies, paths: Collection[str]) -> list[str]:
    """A manifest among the tests, or in a copy of another's package, is only data."""
    matching = filter(globs.matcher([*kind.pin_files, "!node_modules/", "!vendor/"]), paths)
    return [path for path in matching if "/" not in path or not is_test_path(path)]


def _naming(packages: Collection[str]) -> str:
    return f" ({some(names)})" if (names := list(filter(None, packages))) else ""


class MountedPins:
    def __init__(self, area: WorkArea) -> None:
        self._area = area
        self._setup = area.lane.setup if area.lane else None
        self._on_the_base: dict[Dependencies, dict[str, Pins]] = {}

    async def fault(self) -> str | None:
        """Return how the base's pins differ from those of the mounted environment, if they do."""
        if self._setup or not (repo := self._area.repo):
            return None
        checkout, branch = OnDisk(repo.path), self._area.base.branch
        for kind in (kind for kind in self._in_use if not kind.follow_the_tree):
            for path, pins in (await self._pins(kind)).items():
                if _FOR_THE_DOCS.fullmatch(path):
                    continue
                mount, packages = self._environment_for(kind, path)
                theirs = pins if repo.is_bare else await self._in_checkout(kind, path, checkout)
                differing = dependencies.changed(pins, theirs)
                if not all(dependencies.is_met_exactly(pins.get(name, ()), packages.get(name)) for name in differing):
                    return (
                        f"{path} on {branch} has other pins than in your checkout{_naming(differing)}, so the tests "
                        f"would run against the wrong packages. Commit it or check out {branch}, and install its "
                        f"packages; {_REMEDY}"
                    )
                binding = dependencies.binding(pins, (await self._pins(kind)).values(), packages)
                if unmet := list(dependencies.unmet(binding, checkout.written(path), packages)):
                    return (
                        f"{mount} does not hold what {path} on {branch} asks for: {some(unmet)}. "
                        f"Install the project's packages again; {_REMEDY}"
                    )
        return None

    async def objections(self, diff: Diff) -> list[str]:
        """Say which of a change's files would need another environment."""
        if not (self._setup or self._in_use):
            return []
        changed = dict.fromkeys(filter(globs.matcher(self._setup.inputs), diff.paths), "") if self._setup else {}
        by_path = {file.path: file for file in diff.files if SUBMODULE not in (file.old_mode, file.new_mode)}
        for kind in _ALL:
            for path in _pin_files(kind, by_path):
                blobs = by_path[path].before, by_path[path].after
                sides = [(await self._area.private.git.read([blob]))[0] if blob else b"" for blob in blobs]
                if names := dependencies.changed(*(dependencies.read(kind, path, side) for side in sides)):
                    changed[path] = _naming(names)
        return [
            f"{path}: it changes what is installed{names}, and the gates have only the base's packages. "
            "Put it back as it was: a change of pins cannot be tested here."
            for path, names in changed.items()
        ]

    async def absent(self, failure: str) -> Absent | None:
        """Return the package that a failing test lacks, if the base declares it."""
        for kind in self._in_use:
            installed = {name for one in self._environments[kind].values() for name in one.packages}
            for path, pins in (await self._pins(kind)).items():
                if name := kind.missing(failure, pins.keys() - installed):
                    return Absent(name, path, any(pin.is_required for pin in pins[name]))
        return None

    def copy_that_has(self, failure: str) -> str | None:
        """Return the environment in which the project is installed with a part that a failing test lacks."""
        environments = ((kind, one) for kind in self._in_use for one in self._environments[kind].values())
        return next((one.mount for kind, one in environments if kind.is_only_in_a_copy(failure, one.folder)), None)

    @cached_property
    def _in_use(self) -> list[Dependencies]:
        """The kinds of package that the gates depend on. A command of one's own may test any language."""
        gates = self._area.lane.gates if self._area.lane else ()
        runners = {gate.runner for gate in gates if gate.runs_tests}
        return [
            kind
            for kind, language in zip(_ALL, LANGUAGES, strict=True)
            if self._environments[kind] or not runners.isdisjoint([None, *language.runners])
        ]

    @cached_property
    def _environments(self) -> dict[Dependencies, dict[str, Environment]]:
        """The mounted environments, by the folder of the repo that each serves."""
        found: dict[Dependencies, dict[str, Environment]] = {kind: {} for kind in _ALL}
        for mount, folder in self._mounts_in_order_of_use():
            served = "" if os.path.isabs(mount) else posixpath.dirname(mount)
            for kind in _ALL:
                if served not in found[kind] and kind.is_environment(folder, mount):
                    packages = reversed(list(kind.installed(folder)))
                    installed = {one.name: Installed(one.version, folder.written(one.path)) for one in packages}
                    found[kind][served] = Environment(mount, folder, installed)
        return found

    def _mounts_in_order_of_use(self) -> Iterator[tuple[str, OnDisk]]:
        """Of two Pythons, such as the project's and a linter's, the tests get the first on the PATH."""
        area = self._area
        on_path = [area.root / folder for folder in area.env.get("PATH", "").split(":")]

        def place(mount: str) -> int:
            holds = (number for number, folder in enumerate(on_path) if folder.is_relative_to(area.root / mount))
            return next(holds, len(on_path))

        outside = [mount for mount in (area.lane.mounts if area.lane else ()) if os.path.isabs(mount)]
        for mount in sorted([*area.in_tree, *outside], key=place):
            yield mount, OnDisk(area.in_tree.get(mount, Path(mount)))

    def _environment_for(self, kind: Dependencies, pin_file: str) -> tuple[str, Mapping[str, Installed]]:
        folder = posixpath.dirname(pin_file.removeprefix("requirements/"))
        found = self._environments[kind].get(folder)
        return (found.mount, found.packages) if found else ("", {})

    async def _pins(self, kind: Dependencies) -> dict[str, Pins]:
        if kind not in self._on_the_base:
            contents = await self._area.read(_pin_files(kind, await self._area.files()))
            self._on_the_base[kind] = {path: dependencies.read(kind, path, data) for path, data in contents.items()}
        return self._on_the_base[kind]

    async def _in_checkout(self, kind: Dependencies, path: str, checkout: OnDisk) -> Pins:
        data = checkout.data(path)
        is_the_same = self._area.private.blob_id(data) == (await self._area.files())[path].blob
        return self._on_the_base[kind][path] if is_the_same else dependencies.read(kind, path, data)
