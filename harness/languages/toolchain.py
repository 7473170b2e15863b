"""How `init` recognises a project, and finds what its tests need."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.languages.dependencies import Dependencies, Files

DOWNLOADS = "/run/harness/downloads"
"""The sandbox's folder in which `setup` may keep what does not belong in the tree."""


class Project(Files, Protocol):
    """A repo on this machine, and what a lane is found to need for it."""

    root: Path
    files: list[str]
    mounts: list[str]
    path: list[str]
    """The folders that go ahead of the system's on PATH."""
    env: dict[str, str]
    advice: list[str]
    generated: list[str]
    """The ignored files that a build or an installation has written among the sources."""

    def at(self, folder: str) -> Files:
        """Return another folder of this machine, by its path from the checkout."""

    def which(self, program: str, folders: Sequence[str] | None = None) -> Path | None:
        """Find a program in some folders of the checkout, or else on the person's PATH."""

    async def ask(self, *argv: str, **env: str) -> list[str]:
        """Run a toolchain in the repo and return its lines, or none if it is missing or fails."""

    def use(self, program: Path, home: Path | None = None) -> None:
        """Bring a program into the sandbox, with the folder that it is installed in if it needs one."""

    async def use_tool(self, name: str) -> str:
        """Bring in a package manager from the person's PATH, and return the word that starts it in the sandbox."""

    def use_script_interpreter(self) -> None:
        """Bring in what the shipped scripts run under."""


class Install(NamedTuple):
    """A lane's `setup`."""

    command: str
    inputs: list[str]
    outputs: list[str]

    @classmethod
    def of_downloads(cls, command: str, inputs: Sequence[str]) -> "Install":
        """Describe a command that only fills a cache in `DOWNLOADS`. An empty file is its output in the tree."""
        return cls(f"{command} && touch .downloaded", list(inputs), [".downloaded"])


class Toolchain(Protocol):
    """How a project is recognised, and what its tests need in the sandbox."""

    name: str
    gate: str
    """The name of the tests gate that ships for it."""
    manifests: Sequence[str]
    protected: Sequence[str]
    """Globs for files that are not tests, but may serve them or decide how they run. `init` lets no lane write them."""
    sources_lie_anywhere: bool
    """Whether every folder holds sources, rather than a few at the top."""
    variables: Collection[str]
    """The variables that `fit` sets. A shipped lane that has one is fitted to its repo."""
    dependencies: Dependencies

    @abstractmethod
    async def fit(self, project: Project) -> None:
        """Have the sandbox use the environment that the checkout has."""

    @abstractmethod
    async def fit_to_install(self, project: Project) -> Install | None:
        """Have the sandbox build an environment for each base, and return how. None means that it needs no packages."""
