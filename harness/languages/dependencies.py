"""What a project asks to have installed, and what an environment holds."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Protocol

_VERSION = re.compile(r"(\^|~|=|==|)v?(\d+(?:\.\d+)*)(\.[xX*])*")
_COMPARISON = re.compile(r"(?:[<>]=?|[!~=]=)\d+(\.\d+){2}")


class Files(Protocol):
    """A folder on this machine."""

    def read(self, name: str) -> str:
        """Return one of its files, or nothing if there is none."""

    def glob(self, pattern: str) -> list[str]:
        """Return its paths that match, ignored ones included."""

    def is_folder(self, path: str) -> bool: ...


class Pin(NamedTuple):
    """One statement of a lockfile or a manifest about what is to be installed."""

    name: str
    wanted: str
    """All that it says of the package. Where this differs, the pin has changed."""
    versions: str = ""
    """The versions that it allows, as a PEP 440 specifier. It is empty if that cannot be told."""
    is_required: bool = False
    """Every installation has it, in one of these versions."""


class Package(NamedTuple):
    name: str
    version: str
    path: str
    """What its installation made in the environment. Its time tells when that was."""


class Dependencies(Protocol):
    pin_files: Sequence[str]
    """Globs for the lockfiles and manifests."""
    follow_the_tree: bool = False
    """Whether the toolchain picks each version as it builds, so that no environment can be out of date."""

    @abstractmethod
    def pins(self, path: str, text: str) -> Iterable[Pin]:
        """Read one of `pin_files`. It may raise any error for a file that is malformed."""

    def is_environment(self, folder: Files, name: str) -> bool:
        """Return whether a folder is one that this language's packages are installed in."""
        return False

    def installed(self, environment: Files) -> Iterable[Package]:
        """List an environment's packages. Of two with one name, the project gets the first."""
        return ()

    def is_only_in_a_copy(self, failure: str, environment: Files) -> bool:
        """Return whether a failing test lacks a part of the project that only an installed copy of it has."""
        return False

    def missing(self, failure: str, declared: Collection[str]) -> str | None:
        """Return the one of the `declared` packages that a failing test could not load, if there is one."""
        return None


def lines_as_pins(text: str) -> list[Pin]:
    """Read a file of which every line counts."""
    return [Pin("", line.strip()) for line in text.splitlines() if line.strip()]


def from_semver(written: str) -> str:
    """Translate a range as npm and Poetry write it. One with alternatives, or a tag or an address, allows all."""
    parts = re.sub(r"(?<=[<>=^~])\s+", "", written).replace(",", " ").split()
    if all(map(_COMPARISON.fullmatch, parts)):
        return ",".join(parts)
    if not (len(parts) == 1 and (found := _VERSION.fullmatch(parts[0]))):
        return ""
    operator, version, _ = found.groups()
    numbers = version.split(".")
    if operator == "^":
        fixed = next((place + 1 for place, number in enumerate(numbers) if int(number)), len(numbers))
    elif operator == "~" or len(numbers) < 3:
        fixed = 2
    else:
        return f"=={version}"
    return f">={version},=={'.'.join(numbers[:fixed])}.*"
