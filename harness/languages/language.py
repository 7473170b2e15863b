"""What the harness must know of a language.

A home subclasses this protocol, and those of its parts. No member has a default that suits only some languages, and
mypy names each one that a home leaves out.
"""

from abc import abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple, Protocol

from harness.languages.bug_tests import BugTests
from harness.languages.cases import Cases
from harness.languages.cheats import Cheats
from harness.languages.imports import Imports
from harness.languages.linting import Lints
from harness.languages.packages import Packages
from harness.languages.probes import Probed, Prober
from harness.languages.runner import Runner
from harness.languages.style import Style
from harness.languages.syntax import Syntax
from harness.languages.toolchain import Toolchain
from harness.languages.watching import CallWatch, Deprecations


class EmbeddedTest(NamedTuple):
    source: str
    want: str
    options: tuple[tuple[int, bool], ...]
    is_example: bool = True
    """An example is a test only if the suite runs it. Code that is compiled only for tests always is one."""


class Language(Protocol):
    name: str
    suffixes: tuple[str, ...]
    test_globs: Sequence[str]
    """A glob with no slash is for a file's own name."""
    is_bundled: bool
    """Whether builds write files in this language, from many that people wrote."""
    syntax: Syntax
    imports: Imports
    cases: Cases
    bug_tests: BugTests
    cheats: Cheats
    prober: Prober
    toolchain: Toolchain
    runners: Mapping[str, type[Runner]]
    """By the name that a gate's `runner` gives."""
    lints: Lints | None
    deprecations: Deprecations | None
    """How to see its deprecation warnings, if it raises any as its code runs."""
    call_watch: CallWatch | None
    """How to log a function's calls, if its old and new versions can be compared."""
    packages: Packages | None
    """A language has none if its packages are not installed into the repo."""
    style: type[Style] | None
    """How its tests are written, if `add-tests` can write them."""

    @abstractmethod
    def dialect(self, suffix: str) -> "Language":
        """Return the language with the grammar for one of its suffixes."""

    @abstractmethod
    def planted_failures(self, source: bytes) -> bytes:
        """Return tests to append to a test file. They fail unless the code under test has disarmed its assertions."""

    @abstractmethod
    def names_a_test_library(self, code: bytes) -> bool:
        """Return whether some lines mention a library whose assertions they could disarm."""

    @abstractmethod
    def meaning(self, code: bytes) -> Hashable:
        """Return a value that is equal for versions of a file that differ only in comments, docs and layout.

        A comment that the toolchain obeys counts as meaning. Code that does not parse has its bytes as its meaning.
        """

    @abstractmethod
    def embedded_tests(self, code: bytes) -> Mapping[str, Sequence[EmbeddedTest]]:
        """Return the tests that lie inside a source file, in order, by the qualified name of what holds them."""

    def with_probes(
        self, code: bytes, changed_lines: Collection[int], log: str, label: str, any_part: bool = False
    ) -> Probed:
        """Return the file with a probe for each statement that holds one of `changed_lines`, which count from 1.

        A line that opens a function has run only if that function has, unless `any_part` of it is to count.
        When a probe first runs, it appends the line `label:number` to `log`. Each file needs a label of its own.
        A line is left out if it holds only comments, docs, types or brackets, or cannot be probed safely.
        """
        return self.prober.insert(self.syntax, code, changed_lines, log, label, any_part)
