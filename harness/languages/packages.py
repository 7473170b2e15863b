"""How a language's installed packages are found, so that a model can be shown what a new version offers."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol


class Installed(Protocol):
    """The files that `setup` has built for a base, by their paths from the repo's root."""

    @property
    def outputs(self) -> Collection[str]: ...

    def names_in(self, folder: str) -> list[str]:
        """Return the names in a folder, in order. There are none if it is no folder."""

    def files_in(self, folder: str, pass_over: Collection[str]) -> list[str]:
        """Return the paths below a folder, shallowest first, without entering a folder named in `pass_over`."""

    def read(self, path: str) -> bytes:
        """Return a file, or nothing if there is none."""


class Package(NamedTuple):
    name: str
    version: str
    """It is empty if the package does not say."""
    path: str
    """Its folder, or its one file."""


class Packages(Protocol):
    bare_declarations: Collection[str]
    """The types of node that declare a name with no body or value, as a file of types does."""

    @abstractmethod
    def name_of(self, module: str) -> str | None:
        """Return the package that an import's module may belong to. A relative import has none."""

    @abstractmethod
    def named_in(self, output: str) -> list[str]:
        """Return the packages that a failure passed through."""

    @abstractmethod
    def find(self, name: str, folder: str, installed: Installed) -> Package | None:
        """Return the package that a file in `folder` gets by that name."""

    @abstractmethod
    def sources(self, package: Package, installed: Installed) -> Sequence[str]:
        """Return the files that best say what a package offers, with the one that an import loads first."""
