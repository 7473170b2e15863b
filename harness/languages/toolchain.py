"""How `init` recognises a project, and finds what its tests need."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Protocol


class Project(Protocol):
    """A repo on this machine, and what a lane is found to need for it."""

    root: Path
    files: list[str]
    mounts: list[str]
    path: list[str]
    """The folders that go ahead of the system's on PATH."""
    env: dict[str, str]
    advice: list[str]

    def read(self, name: str) -> str:
        """Return a file of the checkout, or nothing if there is none."""

    def glob(self, pattern: str) -> list[str]:
        """Return the checkout's paths that match, ignored ones included."""

    def is_folder(self, path: str) -> bool: ...

    def which(self, program: str, folders: Sequence[str] | None = None) -> Path | None:
        """Find a program in some folders of the checkout, or else on the person's PATH."""

    async def ask(self, *argv: str, **env: str) -> list[str]:
        """Run a toolchain in the repo and return its lines, or none if it is missing or fails."""

    def use(self, program: Path, home: Path | None = None) -> None:
        """Bring a program into the sandbox, with the folder that it is installed in if it needs one."""

    def use_script_interpreter(self) -> None:
        """Bring in what the shipped scripts run under."""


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

    @abstractmethod
    async def fit(self, project: Project) -> None: ...
