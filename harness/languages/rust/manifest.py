"""The parts of a `Cargo.toml` that say where code and tests are."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import msgspec
from msgspec import Struct

MANIFEST = "Cargo.toml"
Read = Callable[[str], str]
"""Returns a file's text, or nothing if there is no such file."""


class Table(Struct, frozen=True):
    """What a manifest says of its package, or of one target."""

    name: str = ""
    path: str = ""
    harness: bool = True
    doctest: bool = True


class Workspace(Struct, frozen=True, rename="kebab"):
    default_members: list[str] | None = None


class Manifest(Struct, frozen=True):
    package: Table | None = None
    workspace: Workspace | None = None
    lib: Table = Table()
    bin: list[Table] = []
    test: list[Table] = []
    example: list[Table] = []
    bench: list[Table] = []

    @property
    def crate_name(self) -> str:
        """What other crates call its library."""
        return self.lib.name or (self.package.name.replace("-", "_") if self.package else "")


def manifest_in(folder: str, read: Read) -> Manifest:
    return _parsed(read(posixpath.join(folder, MANIFEST)))


@lru_cache(256)
def _parsed(text: str) -> Manifest:
    import tomlkit  # Unlike tomllib, it reads TOML 1.1, as cargo does.

    with suppress(tomlkit.exceptions.TOMLKitError, msgspec.ValidationError):  # Cargo will say what is wrong.
        return msgspec.convert(tomlkit.parse(text).unwrap(), Manifest)
    return Manifest()


def package_folder(path: str, read: Read) -> str:
    """Return the folder of the nearest manifest above a file."""
    folder = posixpath.dirname(path)
    while folder.strip("/") and not read(posixpath.join(folder, MANIFEST)):
        folder = posixpath.dirname(folder)
    return folder
