"""How a file names other files."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol

from harness.languages.trees import Edit, Node


class Import(NamedTuple):
    name: str
    """What the importing file calls it."""
    module: str
    original: str
    """What the module calls it. It is empty for the module as a whole."""
    text: str
    """What `Imports.add` needs in order to import only this."""
    node: Node | None = None
    provides: Collection[str] = ()
    """The methods that need it, though their callers never name it."""


class Sources(Protocol):
    """The files among which an import is resolved."""

    def in_folder(self, folder: str) -> list[str]: ...

    def ending_in(self, module: str) -> list[str]:
        """Return the files whose `module_of` is `module`, or ends in it after a slash."""

    def read(self, path: str) -> bytes | None:
        """Return any file of the repo, such as a manifest."""


class Imports(Protocol):
    @abstractmethod
    def read(self, root: Node, *, in_functions: bool = False) -> Iterator[Import]: ...

    @abstractmethod
    def module_of(self, path: str) -> str:
        """Return a path as it is imported, with slashes."""

    @abstractmethod
    def resolve(self, one: Import, path: str, sources: Sources) -> list[str]:
        """Return the sources that an import in the file `path` may mean."""

    @abstractmethod
    def implicit(self, path: str, sources: Sources) -> list[str]:
        """Return the sources whose names a file can use with no import."""

    @abstractmethod
    def standard(self, name: str) -> Import | None:
        """Return the import that a model forgot, when it wrote `math.sqrt` or `strings.Join`."""

    @abstractmethod
    def is_of_itself(self, one: Import, path: str) -> bool:
        """Return whether an import names the very file, as one does in a test that a reply echoes."""

    @abstractmethod
    def add(self, root: Node, code: bytes, new: Import) -> Edit: ...

    @abstractmethod
    def drop(self, unused: Iterable[Import], code: bytes) -> list[Edit]:
        """Return edits that remove these imports, if the compiler refuses unused ones."""

    @abstractmethod
    def exported(self, definition: str, name: str, code: bytes) -> str:
        """Return a new definition for the file `code`, written so that other files can import it."""
